"""Takes one fingerprint.

A value is walked as pickle would walk it, and each part's digest is made from a label and the digests of its own parts:

    {"a": [1, 2]}  ->  hash("dict", digest("a"), hash("list", digest(1), digest(2)))

The *part's* state machine, within one walk:

    unseen --> on the path ------------------> done
               if met again, it is a cycle,    if met again, its digest
               hashed as its distance          is reused

The path is a list, and not Python's stack, so that a digest does not depend on how deep the caller is.

A part with no content to read is known by its type alone, and the fingerprint is then partial. Such parts are files,
connections, iterators (which reading would use up) and whatever raises. A library's object that holds one is known by
its type as a whole, since the rest of it is a client's inner state, which differs each time.

The walk sees every part of a value, so it also notices what the value can *reach*: globals, modules and files.
"""

import io
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum
from itertools import chain
from pathlib import PurePath
from types import CodeType, FunctionType
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
import xxhash

from jazz_nb.values import handles, kinds
from jazz_nb.values.adapter import UNREAD, Columns, without_caches
from jazz_nb.values.adapters import adapter_for, exact_adapter_for
from jazz_nb.values.fingerprints import marks
from jazz_nb.values.fingerprints.streams import stream

LONG = 64  # items, from which a container is streamed
DEEPEST = 200_000  # parts on the path. An object can make up a new part whenever it is asked for its state
MOST_TEXTS = 200
LONGEST_PATH = 1_000
LONGEST_PLAN = 1 << 16  # bytes of a native object's state that are searched for paths

# What Python and libraries note on a class as it is used or pickled, and where it was written.
_BOOKKEEPING = (
    "__dict__", "__weakref__", "__module__", "__slotnames__", "__slots__", "__firstlineno__", "__static_attributes__",
    "__annotat", "__classdictcell__", "__abstractmethods__", "_abc_", "__pydantic_", "__signature__",
)  # fmt: skip
_CONTAINER_LIBRARIES = ("collections", "types")  # whose objects hold the user's values, and no inner state
_PRINTABLE = re.compile(r"[^\x00-\x1f\x7f\ufffd]+")

_hash = xxhash.xxh3_128_digest

Content = tuple[str, Iterable[object]]  # a label, and parts


@dataclass
class ValueReading:
    """A value's fingerprint, and what was noticed in it."""

    fingerprint: str = ""
    columns: list[str] = field(default_factory=list)  # a digest of each, if it is a frame
    names: set[str] = field(default_factory=set)  # that its functions use, as globals or otherwise
    globals: set[str] = field(default_factory=set)  # those that are read from the namespace, and its classes there
    modules: set[str] = field(default_factory=set)  # from which it, or its parts, come
    texts: set[str] = field(default_factory=set)  # short ones, which may be the names of files
    sources: set[str] = field(default_factory=set)  # those that a library's handle holds, and so may read
    handles: set[int] = field(default_factory=set)  # the ids of its handles and iterators, and of clients that hold one
    opaque: list[str] = field(default_factory=list)  # a mark for each other object in it that cannot be read
    hides_data: bool = False  # some part that cannot be read is not a handle, such as a queue or an iterator


@dataclass(slots=True)
class _Part:
    """A part on the path."""

    value: Any
    in_library: bool = False  # it is a library's object, or inside one
    in_table: bool = False
    is_ordered: bool = True
    is_adapted: bool = False  # its own parts are made for the walk, and may be large
    label: str = ""
    rest: Iterator[object] = iter(())  # noqa: RUF009
    digests: list[bytes] = field(default_factory=list)


class _Attributes(dict[str, Any]):
    """An object's attributes, whose order does not count."""


class _NoContent(Exception):
    """The part can be known only by its type."""


class Walk:
    """`namespace` is not hashed where a value refers to it.

    `earlier` has the values that were read before, by id, so that a table among them is not hashed again.
    """

    def __init__(self, namespace: dict[str, Any] | None, earlier: Mapping[int, tuple[object, ValueReading]]) -> None:
        self._namespace = namespace
        self._earlier = earlier
        self._reading = ValueReading()
        self._is_whole = True
        self._path: list[_Part] = []
        self._depths: dict[int, int] = {}  # of the parts on the path, by id
        self._done: dict[int, tuple[object, bytes]] = {}  # holds the object, so that its id is not reused

    def read(self, value: object) -> ValueReading:
        top = _Part(None, rest=iter([value]))
        self._path = [top]
        with warnings.catch_warnings(action="ignore"):
            while not top.digests:
                try:
                    self._advance(self._path[-1])
                except Exception:  # any object can be in a namespace
                    self._give_up()
        self._reading.fingerprint = marks.written(top.digests[0], self._is_whole, self._reading.opaque)
        return self._reading

    # The path

    def _advance(self, part: _Part) -> None:
        """Go into the next of a part's own parts that has no digest yet. If none is left, it has its own."""
        for inner in part.rest:
            if (digest := self._known(inner, part)) is None:
                return self._enter(inner, part)
            part.digests.append(digest)
        if len(self._path) == 1:
            return None
        if type(part.value) is Columns and self._are_the_values_own(part):
            self._reading.columns = [digest[:6].hex() for digest in part.digests]
        return self._leave(
            _hash(part.label.encode() + b"".join(part.digests if part.is_ordered else sorted(part.digests)))
        )

    def _are_the_values_own(self, columns: _Part) -> bool:
        """Whether these columns are not those of a frame in a cell, or in an attribute."""
        outermost = next(part for part in self._path if type(part.value) is Columns)
        return outermost is columns and kinds.is_table(self._path[1].value) and not self._reading.columns

    def _known(self, value: Any, outer: _Part) -> bytes | None:
        key = id(value)
        if type(value) in kinds.ATOMS:
            if type(value) is str and not outer.in_table:
                self._notice_text(value)
            return _hash_atom(value)
        if key in self._done:
            return self._done[key][1]
        if key in self._depths:
            return _hash(b"cycle %d" % (len(self._path) - self._depths[key]))
        if key in self._earlier and kinds.is_table(value):
            reading = self._earlier[key][1]
            if not (marks.is_partial(reading.fingerprint) or reading.globals):
                return bytes.fromhex(marks.digest_of(reading.fingerprint))
        return None

    def _enter(self, value: object, outer: _Part) -> None:
        part = _Part(value, outer.in_library, outer.in_table)
        self._depths[id(value)] = len(self._path)
        self._path.append(part)
        if len(self._path) > DEEPEST:
            raise _NoContent
        part.label, rest = self._content(part)
        part.rest = iter(rest)

    def _leave(self, digest: bytes) -> None:
        value = self._path.pop().value
        del self._depths[id(value)]
        self._path[-1].digests.append(digest)
        if not self._path[-1].is_adapted:
            self._done[id(value)] = value, digest

    def _give_up(self) -> None:
        """Hash only the type of the part that cannot be read. Inside a library's object, do so for that object."""
        dropped = [self._path[-1].value]
        while self._path[-2].in_library:
            del self._depths[id(self._path.pop().value)]
            dropped.append(self._path[-1].value)
        value = dropped[-1]
        self._is_whole = False
        self._reading.hides_data |= not handles.is_handle(value)
        if any(map(_stands_for_something_else, dropped)):
            self._reading.handles.add(id(value))
        else:
            self._reading.opaque.append(marks.of_object(value))
        self._notice_sources(value)
        self._leave(_hash(f"some {type(value).__module__}.{type(value).__qualname__}".encode()))

    # What each kind of value consists of

    def _content(self, part: _Part) -> Content:
        value = part.value
        kind = type(value)
        if value is self._namespace:
            return "namespace", ()
        if value is UNREAD:
            self._is_whole = False
            return "unread", ()
        if kind in (list, tuple):
            return kind.__name__, _streamed(value) or value
        if kind is Columns:
            return "columns", value
        if kind is dict and (streamed := _streamed(value)):
            return "dict", streamed
        if kind is dict and not part.in_library:
            return "dict", [*chain.from_iterable(value.items())]
        if kind in (dict, _Attributes):
            part.is_ordered = False
            return "attributes", [*value.items()]
        if kind in (set, frozenset):
            if len(value) >= LONG and set(map(type, value)) in ({int}, {str}):
                return kind.__name__, _streamed(sorted(value)) or sorted(value)
            part.is_ordered = False
            return kind.__name__, [*value]
        if kind in (bytearray, memoryview):
            return kind.__name__, [_hash(value)]
        if kind is CodeType:
            names = value.co_names, value.co_varnames, value.co_freevars
            arguments = value.co_argcount, value.co_posonlyargcount, value.co_kwonlyargcount, value.co_flags & 0xF
            return "code", (value.co_code, value.co_exceptiontable, value.co_consts, names, arguments)
        if kind is kinds.CachedFunction:
            return "cached", [value.__wrapped__]
        if kinds.is_module(value):
            return self._of_module(value)
        if kinds.is_definition(value):
            return self._of_definition(value)
        return self._of_object(part)

    def _of_module(self, module: Any) -> Content:
        name = module.__name__
        self._reading.modules.add(name)
        members = vars(module) if kinds.is_users_module(name) else {}
        own = [each.__code__ for each in members.values() if type(each) is FunctionType and each.__module__ == name]
        return "module", (name, own)

    def _of_definition(self, value: Any) -> Content:
        """A function or a class is known by its name if it can be imported, and otherwise by its code."""
        is_function = type(value) is FunctionType
        self._reading.modules.add(str(value.__module__))
        if is_function and value.__globals__ is self._namespace:
            self._reading.globals |= kinds.globals_loaded(value.__code__)
            self._reading.names |= kinds.names_used(value.__code__)
        if kinds.is_importable(value):
            # A module that was edited and not reloaded still has its old code, whatever its file says.
            code = [value.__code__] if is_function and kinds.is_users_module(value.__module__) else []
            return "import", (value.__module__, value.__qualname__, *code)
        if is_function:
            defaults = value.__defaults__, value.__kwdefaults__
            return "def", (value.__name__, value.__code__, defaults, [*kinds.closed_over(value)], vars(value))
        if self._namespace and value.__name__ in self._namespace and self._namespace[value.__name__] is value:
            self._reading.globals.add(value.__name__)  # so a snapshot refers to it by name
        members = {name: member for name, member in vars(value).items() if not name.startswith(_BOOKKEEPING)}
        if issubclass(value, Enum):
            members = {name: member for name, member in members.items() if not name.startswith("_")}
            members |= {name: member.value for name, member in value.__members__.items()}
        fields = vars(value).get("__annotations__") or None, vars(value).get("__pydantic_fields__")
        return "class", (value.__name__, value.__bases__, _Attributes(members), fields)

    def _of_object(self, part: _Part) -> Content:
        value = part.value
        kind = type(value)
        self._reading.modules.add(str(kind.__module__))
        if kinds.live_part(kind) or kinds.is_stream(kind):
            raise _NoContent
        if issubclass(kind, PurePath) and not part.in_table:
            self._notice_text(str(value))
        adapter = adapter_for(kind)
        added = [_Attributes(attributes)] if adapter and (attributes := adapter.added_attributes(value)) else []
        if is_table := bool(adapter and adapter.is_table):  # a cell that cannot be read does not hide the others
            part.in_library, part.in_table = False, True
        if adapter and exact_adapter_for(kind) and (content := adapter.digest(value)) is not None:
            part.is_adapted = True
            return adapter.library, chain(content, added)
        if not (is_table or kinds.is_from_cell(kind) or kinds.library(kind) in _CONTAINER_LIBRARIES):
            part.in_library = True
        return "object", (kind, *self._pickled(value), *added)

    def _pickled(self, value: Any) -> Iterable[object]:
        """Return what pickle would save of an object."""
        kind: Any = type(value)
        reducer = cloudpickle.Pickler.dispatch_table.get(kind)
        recipe = reducer(value) if reducer else kind.__reduce_ex__(value, 4)
        if isinstance(recipe, str):  # the name of a global
            return [recipe]
        make, arguments, state, items, pairs = (*recipe, None, None, None)[:5]
        if issubclass(kind, set | frozenset):  # pickle lists its items in the order that chance gave them
            arguments = set(value)
        if type(state) is bytes and len(state) <= LONGEST_PLAN:  # a native object, such as the plan of a lazy frame
            texts = _PRINTABLE.findall(state.decode(errors="replace"))
            self._reading.sources.update(texts, (text[1:] for text in texts))  # a length may look like a letter
        pairs = dict(pairs or ()) if kind.__eq__ is dict.__eq__ else list(pairs or ())
        return make, arguments, _trimmed(value, state), list(items or ()), pairs

    # What the value can reach

    def _notice_text(self, text: str) -> None:
        if len(text) <= LONGEST_PATH and len(self._reading.texts) < MOST_TEXTS and ("." in text or "/" in text):
            self._reading.texts.add(text)

    def _notice_sources(self, value: Any) -> None:
        with suppress(Exception):
            attributes = [*getattr(value, "__dict__", {}).values()] if not kinds.is_from_cell(type(value)) else []
            for part in (value, *attributes):
                path: Any = getattr(part, "name", None) if issubclass(type(part), io.IOBase) else part
                if type(path) is str or issubclass(type(path), PurePath):
                    self._reading.sources.add(os.fspath(path)[:LONGEST_PATH])


def _trimmed(value: object, state: Any) -> Any:
    """Return an object's pickled state, without its caches and whatever else is no content."""
    kind = type(value)
    adapter = adapter_for(kind)
    incidental = adapter.incidental if adapter else ()

    def trim(attributes: Any) -> Any:
        if type(attributes) is not dict:
            return attributes
        content = _Attributes(each for each in without_caches(kind, attributes).items() if each[0] not in incidental)
        return content or None  # as they are until somebody has looked at them

    state = adapter.trim(value, state) if adapter else state
    return tuple(map(trim, state)) if type(state) is tuple else trim(state)


def _streamed(container: Any) -> list[object] | None:
    return stream(container) if len(container) >= LONG else None


def _stands_for_something_else(value: object) -> bool:
    """Whether it is a handle, an iterator or a query, and not data that happens to be unreadable."""
    kind = type(value)
    adapter = adapter_for(kind)
    return bool(
        handles.is_handle(value) or kinds.live_part(kind) or kinds.is_stream(kind) or (adapter and adapter.is_lazy)
    )


def _hash_atom(value: Any) -> bytes:
    kind = type(value)
    if kind is bytes:
        return _hash(value, seed=3)
    if kind is str:
        return _hash(value.encode(errors="surrogatepass"), seed=1)
    return _hash((hex(value) if kind is int else repr(value)).encode(), seed=2)  # `repr` refuses huge integers
