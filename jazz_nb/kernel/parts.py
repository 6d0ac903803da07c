"""The mutable parts of a value. Two variables that have one in common can be changed through each other."""

import gc
import weakref
from collections import defaultdict, deque
from collections.abc import Container, Iterable, Mapping
from types import CellType, FunctionType, MethodType
from typing import Any

from jazz_nb.kernel import kinds

MOST = 100_000  # parts that are looked for. The outer ones come first
SEARCHED = 10_000  # parts of each variable, when all variables are searched
SAMPLE = 1_000  # cells of an array, by which it is told whether any of them is an object with parts
SEARCHED_FOR_TEXTS = 1_000  # parts of a value
MOST_TEXTS = 200  # that are taken from those
LONGEST_TEXT = 10_000  # characters of each

_BUILT_IN = frozenset({list, dict, set, tuple, frozenset, deque, bytearray, CellType})

GONE = object()  # in place of a table that has been freed

Parts = dict[int, Any]  # by id


def parts_of(value: object, most: int = MOST, leaves: Container[int] = ()) -> Parts:
    """Return the value and its parts, at most about `most`. The objects whose ids are in `leaves` are not opened."""
    met: Parts = {}
    level = [value]
    while level and len(met) < most:
        fresh = {id(part): part for part in level[: 10 * most] if type(part) not in kinds.ATOMS}
        opened = [part for key, part in fresh.items() if key not in met and (part is value or key not in leaves)]
        met |= fresh
        level = [] if len(met) >= most else _inside(opened)
    return {key: part for key, part in met.items() if _is_mutable(part)}


def texts_in(value: object) -> list[str]:
    """Return the first strings of a value, at any depth: itself, its items or its attributes. A table has none."""
    texts: list[str] = []
    level = [value]
    room = SEARCHED_FOR_TEXTS
    while level := level[:room]:
        room -= len(level)
        texts += (part[:LONGEST_TEXT] for part in level if type(part) is str)
        opened = {id(part): part for part in level if type(part) not in kinds.ATOMS and not kinds.is_table(part)}
        level = _inside([*opened.values()])
    return texts[:MOST_TEXTS]


def _is_mutable(part: object) -> bool:
    kind = type(part)
    if kind in _BUILT_IN:
        return kind not in (tuple, frozenset)
    return kinds.has_identity(part) and not (kind is FunctionType or issubclass(kind, type))


def _inside(level: list[Any]) -> list[Any]:
    found: list[Any] = gc.get_referents(*(part for part in level if type(part) in _BUILT_IN))
    for part in level:
        if type(part) not in _BUILT_IN:
            found += _inside_object(part)
    return found


def _inside_object(part: Any) -> Iterable[object]:
    kind: Any = type(part)
    if kinds.is_a(part, "numpy", "ndarray"):
        return [part.base, *_cells(part)]
    if kinds.is_a(part, "pandas", "DataFrame", "Series"):
        return [cell for block in part._mgr.blocks if block.dtype == object for cell in _cells(block.values)]
    if kind is FunctionType:
        return () if kinds.is_importable(part) else [*(part.__closure__ or ()), part.__defaults__, vars(part)]
    if issubclass(kind, type) and kinds.is_from_cell(part):
        return [member for name, member in vars(part).items() if type(member) in _BUILT_IN and name[:2] != "__"]
    if kind is MethodType:
        return [part.__self__]
    if kinds.is_a(part, "numpy.random", "Generator"):
        return [part.bit_generator]
    if issubclass(kind, type) or kinds.is_module(part) or kinds.is_table(part) or kinds.live_part(kind):
        return ()
    if issubclass(kind, dict | list | set | tuple | deque):
        return gc.get_referents(part)
    # An object that pickles itself in its own way, as a logger does, may lead to all that the process holds.
    is_open = kind.__reduce__ is object.__reduce__ or kinds.is_from_cell(kind)
    return [object.__getattribute__(part, "__dict__")] if is_open and kind.__dictoffset__ else ()


def _cells(array: Any) -> list[object]:
    if array.dtype != object:
        return []
    sample = array.flat[:: array.size // SAMPLE + 1]
    return [] if kinds.ATOMS.issuperset(map(type, sample)) else array.flat[: 10 * MOST].tolist()


def sharers(values: Mapping[str, Any], others: Mapping[str, Any]) -> dict[str, list[str]]:
    """Return, for each of these variables, those of the others that have a part in common with it."""
    owners: dict[int, list[str]] = defaultdict(list)
    for name, value in values.items():
        for key in parts_of(value, SEARCHED):
            owners[key].append(name)
    found: dict[str, list[str]] = {name: [] for name in values}
    for other, value in others.items() if owners else ():
        for name in {name for key in owners.keys() & parts_of(value, SEARCHED).keys() for name in owners[key]}:
            found[name] += [other] if other != name else []
    return found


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
