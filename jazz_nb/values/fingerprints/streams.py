"""Hashes a long container as pickle writes it. That is done in C, and is many times faster than a walk."""

import datetime
import gc
import pickle
from decimal import Decimal
from itertools import compress
from typing import Any
from uuid import UUID

import xxhash

from jazz_nb.values import kinds
from jazz_nb.values.adapters import exact_adapter_for

LONGEST = 1 << 28  # bytes. A stream repeats what is shared, and so may be far longer than its value
DEEPEST = 30  # levels, which pickle has room for wherever it is called from

_SIMPLE = (datetime.date, datetime.time, datetime.timedelta, Decimal, UUID)


def stream(container: object) -> list[object] | None:
    """Return a digest of the container's plain data, followed by the objects in it that are left to walk.

    None if it has a set, whose order is chance, or a cycle, or is deep.
    """
    file = _Hashed()
    streamer = _Streamer(file)
    try:
        streamer.dump(container)
    except Exception:  # any object can be in it
        return None
    return [file.hasher.digest(), *streamer.others] if _is_shallow(container, streamer.opened) else None


def _is_shallow(container: object, opened: set[type]) -> bool:
    level = [container]
    for _ in range(DEEPEST):
        inside = gc.get_referents(*level)
        if not (level := [*compress(inside, map(opened.__contains__, map(type, inside)))]):
            return True
    return False


class _Hashed:
    def __init__(self) -> None:
        self.hasher = xxhash.xxh3_128()
        self._length = 0

    def write(self, data: bytes) -> None:
        self._length += len(data)
        if self._length > LONGEST:
            raise OverflowError
        self.hasher.update(data)


class _Streamer(pickle.Pickler):
    """Writes plain data, and a placeholder for anything else."""

    def __init__(self, file: _Hashed) -> None:
        super().__init__(file, protocol=3)  # the last in which a set names its type, and so can be noticed
        self.fast = True  # no memo, so equal objects are written alike whether or not they are the same object
        self.others: list[object] = []
        self.opened: set[type] = {list, tuple, dict}  # the types whose items are in the stream
        self._definitions: dict[int, int] = {}  # where each class or function is among the others, by id

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if value is set or value is frozenset:
            raise pickle.PicklingError
        if value is bytes or (issubclass(kind, _SIMPLE) and not kinds.is_from_cell(kind)):
            return NotImplemented
        if kinds.is_definition(value):
            return bytes, (self._place_of(value),)
        if (adapter := exact_adapter_for(kind)) and adapter.is_scalar:
            return bytes, tuple(adapter.digest(value) or ())
        if kinds.is_plain_class(kind):
            self.opened.add(kind)
            return bytes, (self._place_of(kind), vars(value))
        self.others.append(value)
        return bytes, ()

    def _place_of(self, definition: object) -> int:
        if id(definition) not in self._definitions:
            self._definitions[id(definition)] = len(self.others)
            self.others.append(definition)
        return self._definitions[id(definition)]
