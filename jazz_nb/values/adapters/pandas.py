"""pandas. A frame's cells are in its block manager, and so are those of any subclass.

A manager is hashed column by column, since equal frames can be laid out differently. Where pandas copies on write, a
large one is held for nothing.
"""

import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from itertools import chain
from typing import Any

from jazz_nb.common import prompts
from jazz_nb.common.swap import Replacement
from jazz_nb.data_notes import pandas as notes
from jazz_nb.data_notes.watching import Watch
from jazz_nb.values.adapter import ROWS, Adapter, Columns, Entries, Facet, Layout, Leaf
from jazz_nb.values.display import (
    EDGE_ROWS,
    LONGEST_TEXT,
    MOST_COLUMNS,
    MOST_ITEMS,
    MOST_ROWS,
    Options,
    UsersOptions,
    rows_shown,
    wrap_method,
)

SMALL_FRAME = 1 << 22  # bytes, up to which a frame is really copied, since a write can get round copy-on-write

_ROWS = {"display.max_rows": MOST_ROWS, "display.min_rows": 2 * EDGE_ROWS}
_TEXT = _ROWS | {
    "display.max_columns": MOST_COLUMNS,
    "display.max_colwidth": LONGEST_TEXT,
    "display.max_seq_items": MOST_ITEMS,
    "display.width": sys.maxsize,
    "display.large_repr": "truncate",
    "display.show_dimensions": "truncate",
}
_STYLER = {"styler.render.max_rows": MOST_ROWS}


def _flat(options: Entries, prefix: str = "") -> Entries:
    entries: Entries = {}
    for name, value in options.items():
        if type(value) is dict:
            entries |= _flat(value, f"{prefix}{name}.")
        else:
            entries[prefix + name] = value
    return entries


class Frames(Adapter):
    library = "pandas"
    types = ("DataFrame", "Series")
    is_table = True
    own = ("_mgr", "_name", "_attrs", "_flags", "_typ", "_metadata", "_cache", "_cacher", "_item_cache", "_is_copy")
    facets = (
        Facet(
            "pandas' options",
            "pandas",
            lambda it: _flat(it._config.config._global_config),
            lambda it, new: [it.set_option(name, value) for name, value in new.items()],
        ),
    )

    def describe(self, frame: Any) -> Layout:
        if frame.ndim == 1:
            return Layout(frame.shape, frame.dtype)
        index = [level for level in frame.index.names if level is not None]
        return Layout(frame.shape, names=frame.columns, dtypes=frame.dtypes, index=index)

    def survey(self, frame: Any) -> Iterator[tuple[object, int]]:
        for _, column in frame.items():
            is_text = column.dtype == object and set(map(type, column.head(100).dropna())) == {str}
            yield "str" if is_text else column.dtype, int(column.isna().sum())

    def digest(self, frame: Any) -> Iterable[object]:
        return frame._mgr, vars(frame).get("_name"), frame.attrs, frame.flags.allows_duplicate_labels

    def parts(self, frame: Any) -> Iterator[object]:
        yield from (frame.attrs, frame.flags)
        for block in frame._mgr.blocks:
            if block.dtype == object:
                yield from block.values.flat

    def size(self, frame: Any) -> int:
        return sum(block.values.nbytes for block in frame._mgr.blocks)

    def cost(self, frame: Any) -> int:
        return 0 if self._is_shared(frame) else self.size(frame)

    def hold(self, frame: Any) -> Any:
        return self._copy(frame._mgr, deep=not self._is_shared(frame))

    def rewind(self, frame: Any, manager: Any) -> None:
        vars(frame)["_mgr"] = self._copy(manager, deep=not self._copies_on_write())
        vars(frame).get("_item_cache", {}).clear()

    def widen(self, users: UsersOptions) -> Iterator[Replacement]:
        def context(table: Any) -> Any:
            return _context(users, _TEXT | {"display.max_rows": rows_shown(table)})

        pandas = self.module
        users.note(_options(_TEXT | _STYLER))
        for kind in (pandas.DataFrame, pandas.Series, pandas.Index):
            yield wrap_method(context, kind, "__repr__")
        yield wrap_method(lambda _: _context(users, _ROWS), pandas.DataFrame, "_repr_html_")

    def watches(self) -> Iterable[Watch]:
        return notes.watches(self.module)

    def labels(self, frame: Any) -> list[object]:
        return notes.labels(frame.keys())

    def _copy(self, manager: Any, deep: bool) -> Any:
        copy = manager.copy(deep=deep)
        copy.axes = [axis[:] for axis in manager.axes]  # a mere view would share its `freq`
        return copy

    def _is_shared(self, frame: Any) -> bool:
        """Whether the frame is held by a copy that shares its memory, and yet does not see a change to it."""
        return self._copies_on_write() and self.size(frame) > SMALL_FRAME

    def _copies_on_write(self) -> bool:
        return int(self.module.__version__.partition(".")[0]) >= 3 or self.module.options.mode.copy_on_write is True


class Managers(Adapter):
    library = "pandas"
    types = ("BlockManager", "SingleBlockManager")

    def digest(self, manager: Any) -> Iterable[object]:
        if manager.ndim == 1:
            return manager.axes, manager.blocks[0].values
        return Columns(manager.iget(number).blocks[0].values for number in range(len(manager.items))), manager.axes


class Indexes(Leaf):
    library = "pandas"
    types = (
        "Index",
        "RangeIndex",
        "DatetimeIndex",
        "TimedeltaIndex",
        "PeriodIndex",
        "MultiIndex",
        "IntervalIndex",
        "CategoricalIndex",
    )
    incidental = ("_cache",)

    def digest(self, index: Any) -> Iterable[object]:
        if isinstance(index, self.module.MultiIndex):
            return list(index.names), list(index.levels), list(index.codes)
        return index.name, getattr(index, "freq", None), self._steps(index) or index._values

    def labels(self, index: Any) -> list[object]:
        return notes.labels(index)

    def _steps(self, index: Any) -> tuple[int, int, int] | None:
        """Return the length, the start and the step of an index of evenly spaced integers, however it is stored."""
        if str(index.dtype) != "int64":
            return None
        start = int(index[0]) if len(index) else 0
        step = int(index[1]) - start if len(index) > 1 else 0
        if not isinstance(index, self.module.RangeIndex):
            values = index.to_numpy()
            pieces = (values[first : first + ROWS + 1] for first in range(0, len(values), ROWS))
            if abs(step) >= 1 << 62 or not all((piece[1:] - piece[:-1] == step).all() for piece in pieces):
                return None
        return len(index), start, step


class ExtensionArrays(Adapter):
    """Those whose pickled state differs where their cells are equal."""

    library = "pandas"
    types = (
        "Arrow*Array",
        "BooleanArray",
        "FloatingArray",
        "IntegerArray",
        "DatetimeArray",
        "TimedeltaArray",
        "StringArray",
        "Categorical",
        "IntervalArray",
    )
    incidental = ("_cache",)

    def digest(self, array: Any) -> Iterable[object]:
        if isinstance(array, self.module.arrays.ArrowExtensionArray):
            return str(array.dtype), array.__arrow_array__()
        if isinstance(array, self.module.arrays.StringArray):  # texts, where pyarrow is not installed
            return str(array.dtype), array._ndarray
        if isinstance(array, self.module.Categorical):
            return array.codes, array.categories, array.ordered
        if isinstance(array, self.module.arrays.IntervalArray):
            return array.closed, array.left, array.right
        if array.dtype.kind in "mM":
            return str(array.dtype), array.asi8
        return str(array.dtype), array.isna(), array.to_numpy(array.dtype.numpy_dtype, na_value=0)


class Stylers(Adapter):
    library = "pandas.io.formats.style"
    types = ("Styler",)

    def widen(self, users: UsersOptions) -> Iterator[Replacement]:
        """A Styler has no text of its own, and its HTML has up to a quarter of a million cells."""

        def text(table: Any) -> str:
            with _context(users, {"styler.render.max_rows": rows_shown(table.data)}):
                lines: str = table.to_string(delimiter=" | ").rstrip("\n")
            size = prompts.TABLE_SIZE.format(rows=len(table.index), columns=len(table.columns))
            return f"{lines}\n{size}" if len(table.index) > MOST_ROWS else lines

        yield self.module.Styler, "__repr__", text
        yield wrap_method(lambda _: _context(users, _STYLER), self.module.Styler, "_repr_html_")


class Groupings(Adapter):
    library = "pandas"
    types = ("DataFrameGroupBy", "SeriesGroupBy")
    incidental = ("_cache",)

    def labels(self, grouping: Any) -> list[object]:
        """Return its table's columns, and its groups if those are known. One that failed to be made has neither."""
        table, grouper = vars(grouping).get("obj"), vars(grouping).get("_grouper")
        return [*getattr(table, "columns", ()), *getattr(grouper, "_cache", {}).get("indices", ())]


class Others(Adapter):
    library = "pandas"
    incidental = ("_cache", "_observed_grouper_cache")


def _context(users: UsersOptions, wanted: Options) -> Any:
    overrides = users.overrides(wanted, _options(wanted))
    if "display.max_rows" not in overrides:  # the two only make sense together
        overrides.pop("display.min_rows", None)
    return sys.modules["pandas"].option_context(*chain(*overrides.items())) if overrides else nullcontext()


def _options(names: Options) -> Options:
    return {name: sys.modules["pandas"].get_option(name) for name in names}
