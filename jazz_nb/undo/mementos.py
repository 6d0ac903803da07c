"""A value's state, held in memory so that an unforeseen change can be taken back.

Theory of operation
-------------------
A deep copy would give back an equal value, which nothing else refers to. A memento has the shallow state of each of the
value's mutable parts instead, and writes each state back into its part. The invariant is that a memento can give the
old value back, or says that it is not enough. Each part is held in the cheapest way that will do:

    a frame that copies on write     by a copy that shares its memory, for nothing
    a handle, such as a connection   not at all. It is judged by what is done through it
    any other part                   by a copy of its attributes and its items

A value that is too large, or has a sealed part (`values.parts`), needs a copy on disk (`holding`).
"""

import sys
from collections import OrderedDict, deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from types import CellType
from typing import Any, NamedTuple, Self

from jazz_nb.values import kinds, parts
from jazz_nb.values.adapter import Adapter
from jazz_nb.values.adapters import adapter_for, once_per_type
from jazz_nb.values.fingerprints import ValueReading


class PartState(NamedTuple):
    attributes: dict[Any, object]
    content: Any  # its items, its members or the value in its cell
    held: Any = None  # by its adapter


@dataclass(frozen=True)
class Memento:
    value: object
    states: tuple[tuple[Any, PartState], ...] = ()
    is_enough: bool = False  # to give the old value back, whatever a step does to it
    cost: int = 0  # bytes that it adds while the value is unchanged
    weight: int = 0  # and once nothing else refers to the value

    @classmethod
    def of(cls, value: object, room: int, reading: ValueReading) -> Self:
        """Hold what can be held of a value in `room` bytes. Its `reading` tells the handles in it from the data."""
        with suppress(Exception):  # any object can be in a namespace
            if not reading.opaque:
                return cls._holding(value, room, reading.handles)
        return cls(value, weight=sys.getsizeof(value))

    @classmethod
    def _holding(cls, value: object, room: int, handles: set[int]) -> Self:
        met, is_all = parts.all_parts_of(value, leaves=handles)
        if not (is_all or kinds.is_table(value)):
            return cls(value, weight=sys.maxsize)
        found = [part for key, part in met.items() if key not in handles and not _is_live(type(part))]
        cost = sum(map(_cost, found))
        weight = sum(map(_size, found)) or sys.getsizeof(value)
        if cost > room:
            return cls(value, weight=weight)
        is_whole = is_all and not any(map(parts.is_sealed, found))
        return cls(
            value,
            states=tuple((part, _take(part)) for part in found),
            is_enough=is_whole or bool(handles),  # a value with a handle cannot be copied to disk either
            cost=cost,
            weight=weight,
        )

    def rewind(self) -> None:
        for part, state in self.states:
            _put(part, state)


@contextmanager
def rewound(mementos: list[Memento]) -> Iterator[None]:
    """Give the values their old state, for the length of the block."""
    held = {id(part): (part, state) for memento in reversed(mementos) for part, state in memento.states}
    present = [(part, _take(part)) for part, _ in held.values()]
    try:
        for part, state in held.values():
            _put(part, state)
        yield
    finally:
        for part, state in present:
            _put(part, state)
            _put_attributes(part, state.attributes)  # the very objects, where its adapter has put in copies


_NO_ADAPTER = Adapter()
_is_live = once_per_type(kinds.live_part)


def _adapter(part: object) -> Adapter:
    return adapter_for(type(part)) or _NO_ADAPTER


def _size(part: object) -> int:
    return _adapter(part).size(part) or _size_of_items(part)


def _cost(part: object) -> int:
    return _adapter(part).cost(part) or _size_of_items(part)


def _size_of_items(part: object) -> int:
    return sys.getsizeof(part) if issubclass(type(part), list | dict | set | deque | bytearray) else 0


def _take(part: Any) -> PartState:
    kind = type(part)
    if issubclass(kind, type):
        return PartState({}, dict(vars(part)))
    content: Any = None
    if issubclass(kind, dict):
        content = list(OrderedDict.items(part)) if issubclass(kind, OrderedDict) else dict(dict.items(part))
    elif issubclass(kind, list | set | deque):
        content = list(part)
    elif issubclass(kind, bytearray):
        content = bytes(part)
    elif kind is CellType:
        with suppress(ValueError):  # not assigned yet
            content = [part.cell_contents]
    return PartState(parts.attributes_of(part), content, _adapter(part).hold(part))


def _put(part: Any, state: PartState) -> None:
    _put_attributes(part, state.attributes)
    if state.content is not None:
        _put_content(part, state.content)
    if state.held is not None:
        _adapter(part).rewind(part, state.held)


def _put_content(part: Any, content: Any) -> None:
    kind = type(part)
    if issubclass(kind, type):
        _put_members(part, content)
    elif kind is CellType:
        (part.cell_contents,) = content
    else:
        base: Any = next(each for each in (OrderedDict, dict, set, list, deque, bytearray) if issubclass(kind, each))
        base.clear(part)
        (base.update if issubclass(kind, dict | set) else base.extend)(part, content)


def _put_attributes(part: object, attributes: dict[Any, object]) -> None:
    kind = type(part)
    if kind.__dictoffset__ and not issubclass(kind, type):
        own = object.__getattribute__(part, "__dict__")
        own.clear()
        own.update({name: each for name, each in attributes.items() if type(name) is str})
    for slot in parts.slots_of(kind):
        if slot in attributes:
            slot.__set__(part, attributes[slot])
        else:
            with suppress(AttributeError):
                slot.__delete__(part)


def _put_members(kind: type, members: dict[str, object]) -> None:
    for name in vars(kind).keys() - members.keys():
        type.__delattr__(kind, name)
    for name, member in members.items():
        if name not in vars(kind) or vars(kind)[name] is not member:
            type.__setattr__(kind, name, member)
