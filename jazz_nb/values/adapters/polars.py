"""polars. A clone shares a table's memory and sees no change to it, so a table is held for nothing."""

import io
import os
from collections.abc import Iterable, Iterator
from typing import Any

import psutil

from jazz_nb.common.swap import Replacement
from jazz_nb.data_notes import polars as notes
from jazz_nb.data_notes.watching import Watch
from jazz_nb.values.adapter import ROWS, Adapter, Columns, Layout, Leaf
from jazz_nb.values.display import (
    LONGEST_TEXT,
    MOST_COLUMNS,
    MOST_ITEMS,
    Options,
    UsersOptions,
    rows_shown,
    wrap_method,
)

LARGEST_PLAN = 32 << 20  # bytes, with the frames in memory that it starts from

_FOREIGN = (b"://", b"PythonScan", b"PythonDataset", b"PipeWithSchema")

# Each option's keyword, and the environment variable in which polars keeps it.
_OPTIONS = {
    "tbl_rows": "POLARS_FMT_MAX_ROWS",
    "tbl_cols": "POLARS_FMT_MAX_COLS",
    "tbl_width_chars": "POLARS_TABLE_WIDTH",
    "fmt_str_lengths": "POLARS_FMT_STR_LEN",
    "fmt_table_cell_list_len": "POLARS_FMT_TABLE_CELL_LIST_LEN",
}


class Frames(Leaf):
    library = "polars"
    types = ("DataFrame", "Series")
    is_table = True
    own = ("_df", "_s")

    def describe(self, table: Any) -> Layout:
        if isinstance(table, self.module.Series):
            return Layout(table.shape, table.dtype)
        return Layout(table.shape, names=table.columns, dtypes=table.dtypes)

    def survey(self, frame: Any) -> Iterable[tuple[object, int]]:
        return [(column.dtype, column.null_count()) for column in frame.get_columns()]

    def digest(self, table: Any) -> Iterator[object]:
        if isinstance(table, self.module.DataFrame):
            yield table.columns
            yield Columns(column.alias("") for column in table.get_columns())
        else:
            yield table.name, str(table.dtype)
            for start in range(0, len(table), ROWS):
                yield from self._cells(table.slice(start, ROWS))

    def size(self, table: Any) -> int:
        return int(table.estimated_size())

    def hold(self, table: Any) -> Any:
        return {name: inner.clone() for name, inner in vars(table).items() if name in self.own}

    def rewind(self, table: Any, state: Any) -> None:
        vars(table).update({name: inner.clone() for name, inner in state.items()})

    def widen(self, users: UsersOptions) -> Iterator[Replacement]:
        def context(table: Any) -> Any:
            wanted = {
                "tbl_rows": rows_shown(table),
                "tbl_cols": MOST_COLUMNS,
                "tbl_width_chars": 65_535,  # the most that it takes
                "fmt_str_lengths": LONGEST_TEXT,
                "fmt_table_cell_list_len": MOST_ITEMS,
            }
            return self.module.Config(**users.overrides(wanted, _options()))

        users.note(_options())
        for kind in (self.module.DataFrame, self.module.Series):
            yield wrap_method(context, kind, "__str__")

    def watches(self) -> Iterable[Watch]:
        return notes.watches(self.module)

    def labels(self, table: Any) -> list[object]:
        return list(table.columns) if isinstance(table, self.module.DataFrame) else []

    def _cells(self, column: Any) -> Iterator[object]:
        """Take a column apart into flat ones, and yield polars' own hashes of their cells."""
        polars = self.module
        kind = column.dtype
        if kind == polars.Object:
            yield column.to_list()
        elif kind == polars.Struct:
            for flat in (column.is_null(), *column.drop_nulls().struct.unnest()):
                yield from self._cells(flat)
        elif kind in (polars.List, polars.Array):
            lengths = (column.list if kind == polars.List else column.arr).len()
            yield from self._cells(lengths)
            yield from self._cells(column.filter(lengths > 0).explode())
        else:
            if kind == polars.Categorical:  # its codes depend on what the process has seen before
                column = column.cast(polars.String)
            yield column.hash().rechunk().to_frame("").write_ipc_stream(None).getvalue()


class LazyFrames(Leaf):
    library = "polars"
    types = ("LazyFrame",)
    is_lazy = True

    def describe(self, frame: Any) -> Layout | None:
        """Give up if one of the plan's sources is remote or written in Python.

        polars asks the sources for the schema, and only the serialized plan says beforehand what they are.
        """
        if 3 * psutil.Process().memory_info().rss > psutil.virtual_memory().available:
            return None  # to serialize a plan copies the frames in it before a byte is written
        check = _PlanCheck()
        frame.serialize(check)
        if check.is_foreign:
            return None
        schema = frame.collect_schema()
        return Layout(names=schema.names(), dtypes=schema.dtypes())


class Catalogues(Adapter):
    """They only give names to frames."""

    library = "polars"
    types = ("SQLContext",)
    is_lazy = True


class _PlanCheck(io.RawIOBase):
    """A file that notes whether the plan written to it has a source that is remote, or written in Python."""

    def __init__(self) -> None:
        self.is_foreign = False
        self._size = 0
        self._tail = b""

    def write(self, data: Any) -> int:
        self._size += len(data)
        if self._size > LARGEST_PLAN:
            self.is_foreign = True  # for all that is known
            raise ValueError("the plan is too large to check")
        text = self._tail + bytes(data)
        self.is_foreign = self.is_foreign or any(mark in text for mark in _FOREIGN)
        self._tail = text[-20:]
        return len(data)


def _options() -> Options:
    return {keyword: os.environ.get(variable) for keyword, variable in _OPTIONS.items()}
