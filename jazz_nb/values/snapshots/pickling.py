"""Pickles one variable so that it fits back among the others.

Theory of operation
-------------------
cloudpickle would give each function a private copy of the globals that it mentions, and each container a private copy
of the variables that it holds. Here both are references, which pickle calls persistent ids:

    In the value                    In the pickle              On loading
    the namespace                   ""                         the namespace that is being restored
    another variable's value        what `variable_of` says    what `value_of` gives for that
    a function from a cell          its code and its source    a function whose globals are that namespace
    a file, a connection, a thread  nothing: `dump` raises `Refused`

The invariant is that a restored function sees the live globals, as the original did. With `rate = 2` and
`def scale(x): return x * rate`, the snapshot of `scale` holds no 2, and setting `rate` after a restore changes what
`scale` returns.

A pickle names the functions that rebuild it by module and name. Those at the end of this file are thus part of the
store's format, and so are the former names in `_MOVED`.
"""

import dataclasses
import functools
import linecache
import pickle
import warnings
from collections.abc import Callable
from contextlib import suppress
from types import CellType, CodeType, FunctionType
from typing import IO, Any

import cloudpickle  # type: ignore[import-untyped]

from jazz_nb.common.errors import StoreError
from jazz_nb.record.changes import CLOSED_FILE
from jazz_nb.store.signed_files import Draft, Refused
from jazz_nb.values import kinds
from jazz_nb.values.adapters import adapter_for

_NAMESPACE = ""  # no variable has this name
_MOVED = {  # the modules that earlier snapshots name, and what they are called now. Add a row when one moves
    "jazz_nb.kernel.keep.pickling": __name__,
    "jazz_nb.kernel.snapshots.pickling": __name__,
    "jazz_nb.kernel.audit.taps": "jazz_nb.observe.audit.events",  # after `from os import stat`
    "jazz_nb.kernel.execute": "jazz_nb.execution.execute",
    "jazz_nb.kernel.figures": "jazz_nb.execution.plots",  # after `from matplotlib.pyplot import show`
    "jazz_nb.kernel.plots": "jazz_nb.execution.plots",
    "jazz_nb.core.events": "jazz_nb.record.events",  # this and the next two, for a function that `@tool` has marked
    "jazz_nb.runtime.tools.functions": "jazz_nb.tools.functions",
    "jazz_nb.runtime.tools.marking": "jazz_nb.tools.signatures",
}
_ATTRIBUTES = (
    "__name__", "__qualname__", "__module__", "__doc__",
    "__defaults__", "__kwdefaults__", "__annotations__", "__dict__",
)  # fmt: skip


def dump(
    value: object, draft: Draft | IO[bytes], namespace: dict[str, Any], variable_of: Callable[[object], object]
) -> set[str]:
    """Pickle a value, and return the packages that loading will need. A part that `variable_of` names is not copied."""
    if kinds.is_closed_file(value):
        raise Refused(CLOSED_FILE)
    if phrase := kinds.live_part(type(value)):
        raise Refused(f"it is {phrase}")
    if kinds.is_stream(type(value)):
        raise Refused("it is a generator or an iterator")
    pickler = _Pickler(draft, namespace, variable_of)
    try:
        with warnings.catch_warnings(action="ignore"):
            pickler.dump(value)
    except (Refused, StoreError):
        raise
    except Exception as error:
        raise Refused.because("it cannot be pickled", error) from None
    return pickler.packages


def load(file: IO[bytes], namespace: dict[str, Any], value_of: Callable[[Any], object]) -> object:
    """Unpickle what `dump` wrote. That runs code, so the file must have been verified."""

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, name: object) -> object:
            return namespace if name == _NAMESPACE else value_of(name)

        def find_class(self, module: str, name: str) -> Any:
            return super().find_class(_MOVED.get(module, module), name)

    return Unpickler(file).load()


def _with_added_attributes(value: Any) -> tuple[object, ...] | None:
    """Return how to pickle a value that has attributes which its own pickle may leave out. None for any other."""
    adapter = adapter_for(type(value))
    added = adapter.added_attributes(value) if adapter else {}
    if not (attributes := {name: part for name, part in added.items() if _can_be_pickled(part)}):
        return None
    make, arguments, state, items, pairs = (*value.__reduce_ex__(4), None, None, None)[:5]
    return make, arguments, (state, attributes), items, pairs, _set_state_and_attributes


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(
        self, draft: Draft | IO[bytes], namespace: dict[str, Any], variable_of: Callable[[object], object]
    ) -> None:
        super().__init__(draft, protocol=5)  # the first that writes an array straight from its memory
        self.packages: set[str] = set()
        self._namespace = namespace
        self._variable_of = variable_of

    def persistent_id(self, value: object) -> object:
        return _NAMESPACE if value is self._namespace else self._variable_of(value)

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if phrase := kinds.live_part(kind):
            raise Refused(f"it holds {phrase}")
        if kinds.mapped_file(value):  # a copy would look the same, and write nowhere
            raise Refused("it is mapped to a file")
        if kind is FunctionType and value.__globals__ is self._namespace:
            state = {name: getattr(value, name) for name in _ATTRIBUTES}
            arguments = value.__code__, self._namespace, value.__closure__, _source(value.__code__)
            return _function, arguments, state, None, None, _set_attributes
        if value is dataclasses.MISSING:  # a copy would read as a field's default
            return getattr, (dataclasses, "MISSING")
        if kind is CellType:  # filled afterwards, since it may hold the function that holds it
            return _cell, (), _cell_state(value), None, None, _set_attributes
        if kind is kinds.CachedFunction and not kinds.is_importable(value):
            return _cached, (value.__wrapped__, value.cache_parameters())
        if kind is functools.cached_property:  # has a lock before Python 3.12
            return kind, (value.func,), {"attrname": value.attrname}
        if recipe := _with_added_attributes(value):
            return recipe
        if kinds.is_definition(value):
            self.packages.add(kinds.library(value))
        return super().reducer_override(value)


def _can_be_pickled(part: object) -> bool:
    with suppress(Exception):  # any object can be an attribute
        return bool(cloudpickle.dumps(part))
    return False


def _source(code: CodeType) -> list[str]:
    entry: Any = linecache.cache.get(code.co_filename, ())
    return entry[2] if len(entry) == 4 else []


def _cell_state(cell: CellType) -> dict[str, object]:
    try:
        return {"cell_contents": cell.cell_contents}
    except ValueError:
        return {}


# Snapshots refer to the functions below by their module and name. If either changes, `find_class` has to know.


def _function(
    code: CodeType, namespace: dict[str, Any], closure: tuple[CellType, ...] | None, source: list[str]
) -> FunctionType:
    if source:
        linecache.cache.setdefault(code.co_filename, (sum(map(len, source)), None, source, code.co_filename))
    return FunctionType(code, namespace, closure=closure)


def _cell() -> CellType:
    return CellType()


def _cached(function: Callable[..., object], parameters: dict[str, Any]) -> object:
    return functools.lru_cache(**parameters)(function)


def _set_state_and_attributes(target: Any, both: tuple[object, dict[str, object]]) -> None:
    state, attributes = both
    if state is not None:
        target.__setstate__(state)
    vars(target).update(attributes)


def _set_attributes(target: object, attributes: dict[str, object]) -> None:
    for name, value in attributes.items():
        setattr(target, name, value)
