"""Tells kinds of value apart. Only types are asked, because a proxy may answer any question by running code."""

import dis
import functools
import io
import socket
import sqlite3
import subprocess
import sys
import threading
from collections.abc import AsyncIterator, Awaitable, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from jazz_nb.common.libraries import is_library_file
from jazz_nb.values.adapters import adapter_for, once_per_type

ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes})
CachedFunction: Any = type(functools.cache(len))

_HEAP_TYPE = 1 << 9  # Py_TPFLAGS_HEAPTYPE
_LIVE: list[tuple[Any, str]] = [
    (io.IOBase, "a file handle"),
    ((socket.socket, sqlite3.Connection, sqlite3.Cursor, Connection), "a connection"),
    ((subprocess.Popen, threading.Thread, Awaitable), "a process, a thread or a task"),
]


def library(kind: type) -> str:
    return str(getattr(kind, "__module__", "")).partition(".")[0]


def is_a(value: object, module: str, *classes: str) -> bool:
    """Like `isinstance`, without importing the library."""
    if loaded := sys.modules.get(module):
        for name in classes:
            if (kind := getattr(loaded, name, None)) and issubclass(type(value), kind):
                return True
    return False


def is_module(value: object) -> bool:
    return issubclass(type(value), ModuleType)


def is_closed_file(value: Any) -> bool:
    with suppress(ValueError):  # it has been detached
        return type(value) in (io.TextIOWrapper, io.BufferedReader, io.BufferedWriter) and bool(value.closed)
    return False


def mapped_file(value: Any) -> str:
    """The file that a write to this array would reach, if any."""
    return adapter.file(value) if (adapter := adapter_for(type(value))) else ""


def is_table(value: Any) -> bool:
    """Whether it is a frame, a column or an array."""
    adapter = adapter_for(type(value))
    return adapter is not None and adapter.is_table


def is_definition(value: object) -> bool:
    return type(value) is FunctionType or issubclass(type(value), type)


def is_static(kind: type) -> bool:
    """Whether a class is compiled into Python or into an extension."""
    return not kind.__flags__ & _HEAP_TYPE


@once_per_type
def is_plain_class(kind: type) -> bool:
    """Whether it is a class from a cell, whose instances have all that they hold in their attributes."""
    own = kind.__mro__[:-1]
    special = ("__slots__", "__getstate__", "__reduce__", "__reduce_ex__")
    return bool(own) and all(
        is_from_cell(base)
        and not any(name in special or type(member) is functools.cached_property for name, member in vars(base).items())
        for base in own
    )


def is_users_module(name: object) -> bool:
    """Whether a module that is loaded is the user's own, and not part of Python or of an installed package."""
    module = sys.modules.get(name) if isinstance(name, str) and name != "__main__" else None
    file = vars(module).get("__file__") if is_module(module) else None
    return isinstance(file, str) and not is_library_file(file)


def is_importable(definition: Any) -> bool:
    """Whether a function or a class can be found again by its name, unlike one from a cell."""
    if definition.__module__ == "__main__":
        return False
    found: Any = sys.modules.get(definition.__module__)
    if isinstance(definition, type) and is_static(definition):
        return True
    for part in definition.__qualname__.split("."):
        found = getattr(found, part, None)
    return found is definition


def is_from_cell(kind: type) -> bool:
    return library(kind) in ("__main__", "builtins") and not is_importable(kind)


def is_own_class(kind: type) -> bool:
    return is_from_cell(kind) or is_users_module(kind.__module__)


def has_identity(value: object) -> bool:
    """Whether it matters that two variables share this value, and not just equal ones."""
    kind = type(value)
    if is_definition(value):
        return not is_importable(value)
    if kind is BuiltinFunctionType or is_module(value):
        return False
    return kind.__hash__ in (None, object.__hash__) or is_from_cell(kind)


def live_part(kind: type) -> str | None:
    """What to call a value that is tied to this process, or None for any other."""
    if kind in (io.StringIO, io.BytesIO):
        return None
    return next((phrase for kinds, phrase in _LIVE if issubclass(kind, kinds)), None)


def is_stream(kind: type) -> bool:
    """Whether looking at the content could use it up."""
    return issubclass(kind, Iterator | AsyncIterator) and not (issubclass(kind, io.IOBase) or is_from_cell(kind))


def globals_used(value: object, namespace: dict[str, Any]) -> set[str]:
    """The variables that calling this value, or one of its methods, may read."""
    names: set[str] = set()
    met: set[int] = set()
    pending: list[Any] = [value]
    while pending:
        item = pending.pop()
        kind = type(item)
        if kind in ATOMS or id(item) in met:
            continue
        met.add(id(item))
        if kind is CodeType:
            names |= globals_loaded(item)
        elif kind is FunctionType:
            pending.append(vars(item).get("__wrapped__"))
            if item.__globals__ is namespace:
                pending += [item.__code__, *(part for part in closed_over(item) if callable(part))]
        elif kind in (MethodType, staticmethod, classmethod):
            pending.append(item.__func__)
        elif kind is CachedFunction:
            pending.append(item.__wrapped__)
        elif kind in (functools.partial, functools.cached_property):
            pending.append(item.func)
        elif kind is property:
            pending += [item.fget, item.fset]
        elif issubclass(kind, type):
            pending += [member for base in item.__mro__ if is_from_cell(base) for member in vars(base).values()]
        elif is_from_cell(kind):
            pending.append(kind)
    return names


def closed_over(function: FunctionType) -> Iterator[object]:
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:  # not assigned yet
            yield None


def nested(code: CodeType) -> Iterator[CodeType]:
    """Yield the code, and that of each function or class that it defines."""
    yield code
    for constant in code.co_consts:
        if type(constant) is CodeType:
            yield from nested(constant)


@functools.lru_cache(maxsize=1024)
def globals_loaded(code: CodeType) -> frozenset[str]:
    steps = (step for each in nested(code) for step in dis.get_instructions(each))
    return frozenset(step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"))


def names_used(code: CodeType) -> set[str]:
    """Return the code's names and short texts: its globals, attributes, imports, queries and paths."""
    parts = (part for each in nested(code) for part in (*each.co_names, *each.co_consts))
    return {part for part in parts if type(part) is str and len(part) < 10_000}
