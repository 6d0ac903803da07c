"""Today's scheme of fingerprints. It is the first scheme's walk, with these differences:

- Bulk is hashed at the speed of memory: a table by its buffers, and a long container as one stream.
- The order of a dict counts, since code can see it.
- A figure is known by what it shows, and a function from the user's own module by its code.
- What is incidental to an object, such as a cache or the time that a fit took, does not count.

The walk sees every part of a value, so it also notices what the value can *reach*: globals, modules and files.
"""

import datetime
import importlib.util
import os
import pickle
import re
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import PurePath
from types import FunctionType
from typing import Any
from uuid import UUID

import xxhash

from jazz_nb.core.changes import PARTIAL
from jazz_nb.kernel import kinds
from jazz_nb.kernel.fingerprints import arrow, incidental
from jazz_nb.kernel.fingerprints.first_scheme import FirstWalk

WHOLE = "="

LONG = 64  # items, from which a container is streamed
ROWS = 1 << 16  # that are converted at a time, so that little memory is added
LONGEST_STREAM = 1 << 28  # bytes. A stream repeats what is shared, and so may be far longer than its value
MOST_TEXTS = 200
LONGEST_PATH = 1_000
LONGEST_PLAN = 1 << 16  # bytes of a native object's state that are searched for paths

_SIMPLE = (datetime.date, datetime.time, datetime.timedelta, Decimal, UUID)
_PRINTABLE = re.compile(r"[^\x00-\x1f\x7f\ufffd]+")


@dataclass
class ValueReading:
    """A value's fingerprint, and what was noticed in it."""

    fingerprint: str = ""
    columns: list[str] = field(default_factory=list)  # a digest of each, if it is a table
    names: set[str] = field(default_factory=set)  # that its functions use, as globals or otherwise
    globals: set[str] = field(default_factory=set)  # those of them that are read from the namespace
    modules: set[str] = field(default_factory=set)  # from which it, or its parts, come
    texts: set[str] = field(default_factory=set)  # short ones, which may be the names of files
    sources: set[str] = field(default_factory=set)  # those that a library's handle holds, and so may read


class Walk(FirstWalk):
    """`earlier` has the values that were read before, by id, so that a table among them is not hashed again."""

    def __init__(self, namespace: dict[str, Any] | None, earlier: Mapping[int, tuple[object, ValueReading]]) -> None:
        super().__init__(namespace)
        self._earlier = earlier
        self._reading = ValueReading()
        self._in_table = False

    def read(self, value: object) -> ValueReading:
        digest = self.fingerprint(value)
        self._reading.fingerprint = (WHOLE if self.complete else PARTIAL) + digest
        return self._reading

    def _hash_content(self, value: Any) -> bytes:
        kind = type(value)
        if value is self._namespace:
            return super()._hash_content(value)
        if kind is dict and len(value) >= LONG and (digest := self._hash_stream(value)):
            return digest
        if kind is dict and not self._in_library:
            return self._hash_sequence("dict", [part for pair in value.items() for part in pair])
        if kind in (set, frozenset) and len(value) >= LONG and set(map(type, value)) in ({int}, {str}):
            return self._hash_sequence(kind.__name__, sorted(value))
        if kind is incidental.Attributes:
            return super()._hash_content(dict(value))
        if kinds.is_table(value):
            return self._hash_table(value)
        if kinds.is_module(value):
            return self._hash_module(value)
        if kinds.is_a(value, "matplotlib.artist", "Artist"):
            self.complete = False
            return self._hash_parts("artist", kind, [self._digest(part) for part in incidental.shown_by(value)])
        if issubclass(kind, PurePath):
            self._notice_text(str(value))
        self._reading.modules.add(str(kind.__module__))
        return super()._hash_content(value)

    def _hash_sequence(self, label: str, items: Any) -> bytes:
        streamed = self._hash_stream(items) if len(items) >= LONG else None
        return self._hash_parts(label, streamed) if streamed else super()._hash_sequence(label, items)

    def _hash_stream(self, container: object) -> bytes | None:
        """Hash a container as pickle writes it. None if it has a set, whose order is chance, or a cycle."""
        stream = _Stream()
        try:
            _Streamer(stream, self._digest).dump(container)
        except (_NoStream, ValueError, RecursionError, pickle.PicklingError):
            return None
        return stream.hasher.digest()

    def _hash_definition(self, value: Any) -> bytes:
        self._reading.modules.add(str(value.__module__))
        if type(value) is FunctionType and value.__globals__ is self._namespace:
            self._reading.globals |= kinds.globals_loaded(value.__code__)
            self._reading.names |= kinds.names_used(value.__code__)
        # A module that was edited and not reloaded still has its old code, whatever its file says.
        if type(value) is FunctionType and kinds.is_importable(value) and kinds.is_users_module(value.__module__):
            return self._hash_parts("import", value.__module__, value.__qualname__, value.__code__)
        return super()._hash_definition(value)

    def _hash_module(self, module: Any) -> bytes:
        name = module.__name__
        self._reading.modules.add(name)
        members = vars(module) if kinds.is_users_module(name) else {}
        own = [each.__code__ for each in members.values() if type(each) is FunctionType and each.__module__ == name]
        return self._hash_parts("module", name, own)

    def _hash_type_alone(self, value: Any) -> bytes:
        with suppress(Exception):
            attributes = [*getattr(value, "__dict__", {}).values()] if not kinds.is_from_cell(type(value)) else []
            for part in (value, *attributes):
                path = part.name if kinds.is_file(part) else part
                if type(path) is str or issubclass(type(path), PurePath):
                    self._reading.sources.add(os.fspath(path)[:LONGEST_PATH])
        return super()._hash_type_alone(value)

    def _unordered(self, members: dict[str, Any]) -> dict[str, Any]:
        return incidental.Attributes(members)

    def _state(self, value: Any, state: Any) -> Any:
        if type(state) is bytes and len(state) <= LONGEST_PLAN:  # a native object, such as the plan of a lazy frame
            texts = _PRINTABLE.findall(state.decode(errors="replace"))
            self._reading.sources.update(
                texts, (text[1:] for text in texts)
            )  # a length before it may look like a letter
        return incidental.content_of(value, state)

    def _hash_atom(self, value: Any) -> bytes:
        if type(value) is str and len(value) <= LONGEST_PATH:
            self._notice_text(value)
        return super()._hash_atom(value)

    def _notice_text(self, text: str) -> None:
        if not self._in_table and len(self._reading.texts) < MOST_TEXTS and ("." in text or "/" in text):
            self._reading.texts.add(text)

    # Tables

    def _hash_table(self, table: Any) -> bytes:
        if id(table) in self._earlier:
            reading = self._earlier[id(table)][1]
            if reading.fingerprint.startswith(WHOLE) and not reading.globals:
                return bytes.fromhex(reading.fingerprint.removeprefix(WHOLE))
        outer = self._in_table
        self._in_table = True
        try:
            return self._hash_frame(table) if kinds.is_frame(table) else self._hash_series(table)
        finally:
            self._in_table = outer

    def _hash_frame(self, frame: Any) -> bytes:
        if kinds.is_a(frame, "pandas", "DataFrame"):
            labels = frame.columns, frame.index, frame.attrs
            columns = [self._hash_column(column) for _, column in frame.items()]
        else:
            labels = (
                list(frame.schema.names() if kinds.library(type(frame)) == "polars" else frame.schema.names),
                (),
                (),
            )
            columns = [self._hash_cells(column) for column in kinds.columns_of(frame)]
        if len(self._path) == 1:
            self._reading.columns = [column[:6].hex() for column in columns]
        return self._hash_parts("frame", type(frame), *labels, b"".join(columns))

    def _hash_series(self, series: Any) -> bytes:
        if kinds.is_a(series, "numpy", "ndarray") or kinds.is_a(series, "pandas", "Series"):
            return super()._hash_content(series)
        return self._hash_parts("series", getattr(series, "name", ""), self._hash_cells(series))

    def _hash_cells(self, column: Any) -> bytes:
        """Hash a column of Arrow's or of polars'."""
        pieces = (column.slice(start, ROWS) for start in range(0, len(column), ROWS))
        if kinds.library(type(column)) == "pyarrow":
            return self._hash_parts("arrow", str(column.type), arrow.digest(pieces))
        if column.dtype.is_object() or not importlib.util.find_spec("pyarrow"):
            cells = b"".join(self._hash_sequence("cells", piece.to_list()) for piece in pieces)
        else:
            cells = arrow.digest(piece.to_arrow() for piece in pieces)
        return self._hash_parts("polars", str(column.dtype), cells)

    def _hash_pandas(self, value: Any) -> bytes:
        if not kinds.is_a(value, "pandas", "Index"):
            return super()._hash_pandas(value)
        steps = _steps_of(value)
        return super()._hash_pandas(value) if steps is None else self._hash_parts("range", value.name, *steps)

    def _hash_column(self, column: Any) -> bytes:
        if kinds.is_a(column.array, "pandas.arrays", "ArrowExtensionArray"):
            return self._hash_parts(str(column.dtype), self._hash_cells(column.array.__arrow_array__()))
        if kinds.is_a(column.array, "pandas.arrays", "StringArray"):
            return self._hash_parts(str(column.dtype), self._hash_array(sys.modules["numpy"].asarray(column.array)))
        return super()._hash_column(column)

    def _hash_array(self, array: Any) -> bytes:
        if array.dtype.kind != "O":
            return super()._hash_array(array)
        pieces = (array.flat[start : start + ROWS].tolist() for start in range(0, array.size, ROWS))
        return self._hash_parts("objects", array.shape, b"".join(self._hash_sequence("", piece) for piece in pieces))


def _steps_of(index: Any) -> tuple[int, int, int] | None:
    """Return the length, the start and the step of an index of evenly spaced integers, however it is stored."""
    if not (kinds.is_a(index.dtype, "numpy", "dtype") and index.dtype == "int64"):
        return None
    start = int(index[0]) if len(index) else 0
    step = int(index[1]) - start if len(index) > 1 else 0
    if not kinds.is_a(index, "pandas", "RangeIndex"):
        values = index.to_numpy()
        pieces = (values[first : first + ROWS + 1] for first in range(0, len(values), ROWS))
        if abs(step) >= 1 << 62 or not all((piece[1:] - piece[:-1] == step).all() for piece in pieces):
            return None
    return len(index), start, step


class _NoStream(Exception):
    """The container has to be walked."""


class _Stream:
    def __init__(self) -> None:
        self.hasher = xxhash.xxh3_128()
        self._length = 0

    def write(self, data: bytes) -> None:
        self._length += len(data)
        if self._length > LONGEST_STREAM:
            raise _NoStream
        self.hasher.update(data)


class _Streamer(pickle.Pickler):
    """Writes plain data in C, and stands a digest in for anything else."""

    def __init__(self, stream: _Stream, digest: Callable[[object], bytes]) -> None:
        super().__init__(stream, protocol=3)  # the last in which a set names its type, and so can be noticed
        self.fast = True  # no memo, so equal objects are written alike whether or not they are the same object
        self._digest = digest

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if value is set or value is frozenset:
            raise _NoStream
        if value is bytes or issubclass(kind, _SIMPLE):
            return NotImplemented
        if kind.__module__ == "numpy" and kind.__name__.startswith(("int", "uint", "float", "bool", "str", "date")):
            return bytes, (value.dtype.str, value.tobytes())
        if kinds.is_plain_instance(value):
            return bytes, (self._digest(kind), vars(value))
        return bytes, (self._digest(value),)
