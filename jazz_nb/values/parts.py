"""The mutable parts of a value. Two variables that have one in common can be changed through each other.

The parts are found level by level, so the outer ones come first. An object is opened by its adapter, or as a container,
or by its attributes. One that can be opened in none of these ways, or not wholly, is *sealed*.
"""

import gc
import weakref
from array import array
from collections import defaultdict, deque
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from types import (
    BuiltinFunctionType,
    CellType,
    FunctionType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

from jazz_nb.values import kinds
from jazz_nb.values.adapters import adapter_for, once_per_type

MOST = 100_000  # parts that are looked for
SEARCHED = 10_000  # parts of each variable, when all variables are searched
ITEMS_PER_PART = 10  # that a search looks at. Most items are numbers or texts
SEARCHED_FOR_TEXTS = 1_000  # parts of a value
MOST_TEXTS = 200  # that are taken from those
LONGEST_TEXT = 10_000  # characters of each

_VIEWS: tuple[type, ...] = (type({}.keys()), type({}.values()), type({}.items()), MappingProxyType)
_MUTABLE = frozenset({list, dict, set, deque, bytearray, CellType})
_BUILT_IN = _MUTABLE | {tuple, frozenset, *_VIEWS}
_CONTAINERS = (dict, list, set, tuple, frozenset, deque, bytearray, CellType, SimpleNamespace, partial)

GONE = object()  # in place of a table that has been freed

Parts = dict[int, Any]  # by id
Opener = Callable[[Any], Iterable[object]]


def parts_of(value: object, most: int = MOST) -> Parts:
    """Return the value and its parts, and the arrays that they are views of. At most `most` are looked for."""
    met = _reach(value, _inside_or_under, most, most_items=ITEMS_PER_PART * most)
    return {key: part for key, part in met.items() if _is_mutable(part) and not kinds.is_definition(part)}


def all_parts_of(value: object, leaves: Container[int]) -> tuple[Parts, bool]:
    """Return the parts that a pickle would have, with the functions and classes from cells, and whether that is all.

    The objects whose ids are in `leaves` are not opened.
    """
    met = _reach(value, _inside_or_defining, MOST, leaves)
    return {key: part for key, part in met.items() if _is_mutable(part)}, len(met) < MOST


def contents_of(value: object) -> Iterable[object]:
    """Return the value, and what containers and the user's own objects in it hold. A library's object is not opened."""
    return _reach(value, _inside_if_users, SEARCHED, most_items=ITEMS_PER_PART * SEARCHED).values()


def texts_in(value: object) -> list[str]:
    """Return the first strings of a value, at any depth: itself, its items or its attributes. A table has none."""
    texts: list[str] = []
    level = [value]
    room = SEARCHED_FOR_TEXTS
    while level:
        room -= len(level)
        texts += (part[:LONGEST_TEXT] for part in level if type(part) is str)
        opened = {id(part): part for part in level if type(part) not in kinds.ATOMS and not kinds.is_table(part)}
        level = [*islice(_next_level([*opened.values()], _inside), room)]
    return texts[:MOST_TEXTS]


class Index:
    """Tells which variables have a part in common. Each is searched once, when it is first asked about."""

    def __init__(self, variables: Mapping[str, Any]) -> None:
        self.variables = variables
        self._ids: dict[str, array[int]] = {}

    def holders(self, ids: Set[int]) -> set[str]:
        """Return the variables that have one of these parts."""
        return {name for name in self.variables if ids and not ids.isdisjoint(self.ids_in(name))}

    def sharers(self, values: Mapping[str, Any]) -> dict[str, list[str]]:
        """Return, for each of these values, the other variables that have a part in common with it."""
        owners: dict[int, list[str]] = defaultdict(list)
        for name, value in values.items():
            for key in parts_of(value, SEARCHED):
                owners[key].append(name)
        found: dict[str, list[str]] = {name: [] for name in values}
        for other in self.variables if owners else ():
            for name in {name for key in owners.keys() & self.ids_in(other) for name in owners[key]} - {other}:
                found[name].append(other)
        return found

    def ids_in(self, name: str) -> Sequence[int]:
        if name not in self._ids:
            self._ids[name] = array("Q", parts_of(self.variables[name], SEARCHED))
        return self._ids[name]


def base_of(part: object) -> object:
    """Return the value whose memory this one is a view of, if any."""
    return adapter.base(part) if (adapter := adapter_for(type(part))) else None


def attributes_of(part: object) -> dict[Any, object]:
    """Return an object's attributes by their names, and what is in its slots by their descriptors."""
    kind = type(part)
    found = dict(object.__getattribute__(part, "__dict__")) if kind.__dictoffset__ else {}
    for slot in slots_of(kind):
        with suppress(AttributeError):  # it is empty
            found[slot] = slot.__get__(part)
    return found


@once_per_type
def slots_of(kind: type) -> list[MemberDescriptorType]:
    members = (member for base in kind.__mro__ if "__slots__" in vars(base) for member in vars(base).values())
    return [member for member in members if type(member) is MemberDescriptorType]


def is_sealed(part: object) -> bool:
    """Whether the part has state that neither its attributes, its items nor its adapter would give."""
    kind = type(part)
    if kind in _BUILT_IN or kinds.is_definition(part):
        return False
    if (adapter := adapter_for(kind)) and adapter.parts(part) is not None:
        return False
    return not _is_open(kind) or _has_native_state(kind)


def _reach(
    value: object, opener: Opener, most: int, leaves: Container[int] = (), most_items: int | None = None
) -> Parts:
    met: Parts = {}
    level: Iterable[object] = [value]
    while True:
        fresh = []
        for part in islice(level, most_items):
            kind = type(part)
            if kind not in kinds.ATOMS and id(part) not in met and (kind in _BUILT_IN or not _is_constant(kind)):
                met[id(part)] = part
                fresh.append(part)
                if len(met) == most:
                    return met
        if not fresh:
            return met
        level = _next_level([part for part in fresh if id(part) not in leaves], opener)


def _next_level(level: list[Any], opener: Opener) -> Iterator[object]:
    yield from gc.get_referents(*(part for part in level if type(part) in _BUILT_IN))
    for part in level:
        if type(part) not in _BUILT_IN:
            with suppress(Exception):  # any object can be in a namespace
                yield from opener(part)


def _inside(part: Any) -> Iterable[object]:
    kind: Any = type(part)
    adapter = adapter_for(kind)
    if adapter and (inside := adapter.parts(part)) is not None:
        return chain(adapter.added_attributes(part).values(), inside)
    if kind is FunctionType:
        return () if kinds.is_importable(part) else [*(part.__closure__ or ()), part.__defaults__, vars(part)]
    if kind is MethodType:
        return [part.__self__]
    if issubclass(kind, type):
        members = vars(part).items() if kinds.is_from_cell(part) else ()
        data = (member for name, member in members if not name.startswith(("__", "_abc_")))
        return [member for member in data if not hasattr(type(member), "__get__")]
    if not _is_open(kind):
        return ()
    if issubclass(kind, _CONTAINERS):
        return gc.get_referents(part)
    incidental = adapter.incidental if adapter else ()
    return [each for key, each in attributes_of(part).items() if getattr(key, "__name__", key) not in incidental]


def _inside_or_under(part: object) -> Iterable[object]:
    return chain([base_of(part)], _inside(part))


def _inside_if_users(part: object) -> Iterable[object]:
    kind = type(part)
    return _inside(part) if issubclass(kind, _CONTAINERS) or kinds.is_own_class(kind) else ()


def _inside_or_defining(part: Any) -> Iterable[object]:
    classes: Iterable[type] = part.__bases__ if issubclass(type(part), type) else [type(part)]
    return chain([kind for kind in classes if kinds.is_from_cell(kind)], _inside(part))


def _is_mutable(part: object) -> bool:
    kind = type(part)
    if kind in _BUILT_IN:
        return kind in _MUTABLE
    if kinds.is_definition(part):
        return kinds.has_identity(part)
    return kinds.has_identity(part) or (_is_open(kind) and kind.__dictoffset__ != 0) or kinds.is_table(part)


@once_per_type
def _is_constant(kind: Any) -> bool:
    """Whether it is as good as a number, as a date or a decimal is."""
    if kind in _BUILT_IN or kind is MethodType or kind.__hash__ in (None, object.__hash__):
        return False
    adapter = adapter_for(kind)
    can_be_opened = _is_open(kind) and (kind.__dictoffset__ or slots_of(kind) or issubclass(kind, _CONTAINERS))
    return not (can_be_opened or (adapter and adapter.is_table))


@once_per_type
def _is_open(kind: Any) -> bool:
    """An object that pickles itself in its own way, as a logger does, may lead to all that the process holds."""
    if kinds.live_part(kind) or issubclass(kind, ModuleType):
        return False
    return kind.__reduce__ is object.__reduce__ or issubclass(kind, _CONTAINERS) or kinds.is_from_cell(kind)


@once_per_type
def _has_native_state(kind: type) -> bool:
    """Whether it is, or inherits from, a class that is not written in Python and is no plain container."""
    bases = (base for base in kind.__mro__[:-1] if not (base in _CONTAINERS or kinds.library(base) == "collections"))
    return any(kinds.is_static(base) or type(vars(base).get("__new__")) is BuiltinFunctionType for base in bases)


class Weak:
    """Stands for a table without keeping it alive."""

    def __init__(self, table: object) -> None:
        self._reference = weakref.ref(table)

    @staticmethod
    def get(value: object) -> object:
        """Return the table that a `Weak` stands for, or `GONE`, and any other value as it is."""
        if type(value) is not Weak:
            return value
        table = value._reference()
        return GONE if table is None else table
