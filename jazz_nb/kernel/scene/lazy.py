"""The columns of lazy frames, from their plans. No plan is run."""

import io
from functools import partial
from typing import Any

import psutil

from jazz_nb.kernel.kinds import is_a
from jazz_nb.kernel.scene.deadline import Deadline
from jazz_nb.kernel.variables import column_list

LARGEST_PLAN = 32 << 20  # bytes, with the frames in memory that it starts from

_FOREIGN = (b"://", b"PythonScan", b"PythonDataset", b"PipeWithSchema")


def columns(value: Any, deadline: Deadline) -> str | None:
    """Return the columns of a lazy frame.

    None if this is no lazy frame, or if finding them would need the network or the user's code.
    """
    if is_a(value, "duckdb", "DuckDBPyRelation"):
        return column_list(value.columns, value.types)
    if is_a(value, "pyarrow.dataset", "Dataset"):
        return column_list(value.schema.names, value.schema.types)
    if is_a(value, "polars", "LazyFrame") and _has_room_for_a_copy():
        return deadline.attempt(partial(_polars, value))
    return None


def _polars(frame: Any) -> str | None:
    """Return the columns of a polars plan, unless one of its sources is remote or written in Python.

    Polars asks the sources for the schema, and only the serialized plan says beforehand what they are.
    """
    check = _PlanCheck()
    frame.serialize(check)
    if check.is_foreign:
        return None
    schema = frame.collect_schema()
    return column_list(schema.names(), schema.dtypes())


def _has_room_for_a_copy() -> bool:
    """Whether there is memory to serialize a plan, which copies the frames in it before a byte is written."""
    return 3 * psutil.Process().memory_info().rss < psutil.virtual_memory().available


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
