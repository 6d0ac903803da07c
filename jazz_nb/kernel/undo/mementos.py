"""A value's state, held in memory so that an unforeseen change can be taken back.

A deep copy would give back an equal value, which nothing else refers to. A memento has the shallow state of each of the
value's mutable parts instead, and writes each state back into its part. A frame costs next to nothing where pandas
copies on write. A value with very many parts is held as a pickle.
"""

import copy
import io
import pickle
import random
import sys
from collections import OrderedDict, deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from types import CellType
from typing import Any, Self

from jazz_nb.kernel import kinds, parts

SMALL_FRAME = 1 << 22  # bytes, up to which a frame is really copied, since a write can get round copy-on-write

PartState = tuple[Any, Any]  # a part, and what it holds


@dataclass(frozen=True)
class Memento:
    value: object
    states: tuple[PartState, ...] = ()
    pickled: bytes | None = None
    cost: int = 0  # bytes that it adds while the value is unchanged
    weight: int = 0  # and once nothing else refers to the value

    @classmethod
    def of(cls, value: object, room: int) -> Self:
        """Hold as much of the value's state as fits in `room` bytes: all of it, or only the object."""
        found = list(parts.parts_of(value).values())
        weight = sys.getsizeof(value) if not found else sum(map(_weight, found[: parts.MOST]))
        with suppress(Exception):  # any object can be in a namespace
            if len(found) >= parts.MOST // 2 and not kinds.is_table(value):
                pickled = _pickle(value, room)
                return cls(value, pickled=pickled, cost=len(pickled), weight=sys.maxsize)
            if (cost := sum(_weight(part) for part in found if not _is_free(part))) <= room:
                return cls(value, tuple((part, _take(part)) for part in found), cost=cost, weight=weight)
        return cls(value, weight=weight)

    def rewind(self) -> None:
        for part, state in self.states:
            _put(part, state)

    @cached_property
    def old_value(self) -> object:
        """The object that has the old state, once the memento is rewound."""
        return self.value if self.pickled is None else pickle.loads(self.pickled)


@contextmanager
def rewound(mementos: list[Memento]) -> Iterator[None]:
    """Give the values their old state, for the length of the block."""
    held = {id(part): (part, state) for memento in reversed(mementos) for part, state in memento.states}
    present = [(part, _take(part, exactly=True)) for part, _ in held.values()]
    try:
        for part, state in held.values():
            _put(part, state)
        yield
    finally:
        for part, state in present:
            _put(part, state, exactly=True)


def _take(part: Any, exactly: bool = False) -> Any:
    """Return a part's state. With `exactly`, it is only set aside, and the part will not change meanwhile."""
    if kinds.is_a(part, "pandas", "DataFrame", "Series"):
        twin = part if exactly else part.copy(deep=not _is_free(part))
        return twin._mgr, twin.attrs if exactly else copy.deepcopy(twin.attrs), vars(twin).get("_name")
    if kinds.is_a(part, "polars", "DataFrame", "Series"):
        return dict(vars(part if exactly else part.clone()))
    if kinds.is_a(part, "numpy", "ndarray"):
        return part.copy() if part.flags.writeable and not kinds.is_a(part, "numpy", "memmap") else None
    if kinds.is_a(part, "numpy.random", "BitGenerator", "RandomState") or isinstance(part, random.Random):
        return part.__getstate__()
    if isinstance(part, dict):
        return list(part.items()) if isinstance(part, OrderedDict) else dict.copy(part)
    if isinstance(part, list | set | deque):
        return list(part)
    if isinstance(part, bytearray):
        return bytes(part)
    if type(part) is CellType:
        with suppress(ValueError):
            return [part.cell_contents]
    return None  # an object's attributes are a part of their own


def _put(part: Any, state: Any, exactly: bool = False) -> None:
    if state is None:
        return
    if kinds.is_a(part, "pandas", "DataFrame", "Series"):
        manager, part.attrs, name = state
        vars(part)["_mgr"] = manager if exactly else manager.copy(deep=not _copies_on_write())
        vars(part).update({"_name": name} if part.ndim == 1 else {})
        vars(part).get("_item_cache", {}).clear()
    elif kinds.is_a(part, "polars", "DataFrame", "Series"):
        vars(part).update({name: inner if exactly else inner.clone() for name, inner in state.items()})
    elif kinds.is_a(part, "numpy", "ndarray"):
        with suppress(ValueError, AttributeError):  # it was resized or frozen, which its fingerprint will show
            if part.shape != state.shape:
                part.resize(state.shape, refcheck=True)
            part[...] = state
    elif type(part) is CellType:
        (part.cell_contents,) = state
    elif isinstance(part, dict | set):
        base: Any = next(kind for kind in (OrderedDict, dict, set) if isinstance(part, kind))
        base.clear(part)
        base.update(part, state)
    elif isinstance(part, list | deque | bytearray):
        base = next(kind for kind in (list, deque, bytearray) if isinstance(part, kind))
        base.clear(part)
        base.extend(part, state)
    else:
        part.__setstate__(state)


def _is_free(part: Any) -> bool:
    """Whether a copy of the part shares its memory, and yet does not see a change to it."""
    if kinds.is_a(part, "pandas", "DataFrame", "Series"):
        return _copies_on_write() and _weight(part) > SMALL_FRAME
    return kinds.is_table(part) and not kinds.is_a(part, "numpy", "ndarray")


def _copies_on_write() -> bool:
    pandas = sys.modules["pandas"]
    return int(pandas.__version__.partition(".")[0]) >= 3 or pandas.options.mode.copy_on_write is True


def _weight(part: Any) -> int:
    if type(part) in (list, dict, set) or not kinds.is_table(part):
        return sys.getsizeof(part) if isinstance(part, list | dict | set | deque | bytearray) else 0
    if kinds.is_a(part, "pandas", "DataFrame", "Series"):
        return sum(block.values.nbytes for block in part._mgr.blocks)
    return int(part.estimated_size() if kinds.library(type(part)) == "polars" else part.nbytes)


def _pickle(value: object, room: int) -> bytes:
    class Bounded(io.BytesIO):
        def write(self, data: Any) -> int:
            if self.tell() + memoryview(data).nbytes > room:
                raise MemoryError
            return super().write(data)

    pickle.dump(value, file := Bounded(), pickle.HIGHEST_PROTOCOL)
    return file.getvalue()
