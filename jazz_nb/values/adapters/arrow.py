"""Arrow. Its tables never change, so there is nothing to hold. They are hashed from their buffers.

Equal columns can differ in their chunks, their offsets and the bytes under a null. So a column is taken apart into
*streams* that have none of these: which cells are null, how long the others are, and their bytes. A nested column has
further streams for its children. Each stream has its own hasher, so it does not matter where the pieces end.
"""

import importlib
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import xxhash

from jazz_nb.values.adapter import ROWS, Columns, Layout, Leaf

Streams = dict[str, xxhash.xxh3_128]


class Tables(Leaf):
    library = "pyarrow"
    types = ("Table", "RecordBatch")
    is_table = True

    def describe(self, table: Any) -> Layout:
        return Layout(table.shape, names=table.schema.names, dtypes=table.schema.types)

    def survey(self, table: Any) -> Iterable[tuple[object, int]]:
        return [(column.type, column.null_count) for column in table.columns]

    def digest(self, table: Any) -> Iterable[object]:
        schema = table.schema.serialize().to_pybytes()  # which has all the metadata
        return type(table).__name__, Columns(table.columns), schema

    def size(self, table: Any) -> int:
        return int(table.get_total_buffer_size())


class Arrays(Leaf):
    library = "pyarrow"
    types = ("*Array",)
    is_table = True

    def describe(self, column: Any) -> Layout:
        return Layout((len(column),), column.type)

    def digest(self, column: Any) -> Iterable[object]:
        streams: Streams = defaultdict(xxhash.xxh3_128)
        for start in range(0, len(column), ROWS):
            piece = column.slice(start, ROWS)
            for array in getattr(piece, "chunks", [piece]):
                _feed(streams, "", array)
        schema = self.module.schema([("", column.type)])
        return schema.serialize().to_pybytes(), [(name, streams[name].digest()) for name in sorted(streams)]

    def size(self, column: Any) -> int:
        return int(column.get_total_buffer_size())


class Datasets(Leaf):
    library = "pyarrow"
    types = ("Dataset",)
    is_lazy = True

    def describe(self, dataset: Any) -> Layout:
        return Layout(names=dataset.schema.names, dtypes=dataset.schema.types)


class Fragments(Leaf):
    library = "pyarrow"
    types = ("ParquetFileFragment",)

    def digest(self, fragment: Any) -> Iterable[object]:
        make, (*source, groups) = fragment.__reduce__()  # a whole file's row groups are listed once it has been read
        is_whole = groups is None or len(groups) == fragment.metadata.num_row_groups
        return make, source, None if is_whole else groups


def _feed(streams: Streams, name: str, array: Any) -> None:
    pyarrow = importlib.import_module("pyarrow")
    compute = importlib.import_module("pyarrow.compute")
    types = pyarrow.types
    if not len(array):
        return
    array = array.storage if isinstance(array, pyarrow.ExtensionArray) else array
    if types.is_dictionary(array.type):
        if array.type.ordered:
            _feed(streams, f"{name}/order", array.dictionary)
        array = array.dictionary_decode()
    if str(array.type) in ("string", "string_view", "large_string", "binary", "binary_view"):
        array = array.cast(pyarrow.large_binary())
    nulls = _values(array.is_null().cast(pyarrow.uint8())) if array.null_count else bytes(len(array))
    streams[f"{name}/nulls"].update(nulls)
    if array.null_count == len(array):
        return
    array = array.drop_null() if array.null_count else array
    kind = array.type
    if types.is_large_binary(kind):
        streams[f"{name}/lengths"].update(_values(compute.binary_length(array)))
        offsets = memoryview(array.buffers()[1])[: 8 * (array.offset + len(array) + 1)].cast("q")
        streams[name].update(memoryview(array.buffers()[2] or b"")[offsets[array.offset] : offsets[-1]])
    elif types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        streams[f"{name}/lengths"].update(_values(array.value_lengths()))
        _feed(streams, f"{name}/items", array.flatten())
    elif types.is_struct(kind):
        for number, child in enumerate(array.flatten()):
            _feed(streams, f"{name}/{number}", child)
    elif types.is_boolean(kind):
        streams[name].update(_values(array.cast(pyarrow.uint8())))
    elif types.is_primitive(kind) or types.is_decimal(kind) or types.is_fixed_size_binary(kind):
        streams[name].update(_values(array))
    else:
        streams[name].update("".join(f"{cell!a}," for cell in array.to_pylist()).encode())


def _values(array: Any) -> memoryview:
    """Return the bytes of an array whose cells have one width."""
    width = array.type.bit_width // 8
    return memoryview(array.buffers()[1])[array.offset * width : (array.offset + len(array)) * width]
