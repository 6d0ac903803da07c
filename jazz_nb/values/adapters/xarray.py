"""xarray. A variable on disk keeps its cells once they have been read, and that must not count as a change."""

from collections.abc import Iterable
from typing import Any

from jazz_nb.values.adapter import UNREAD, Adapter, Leaf

LARGEST_READ = 1 << 26  # bytes of a variable on disk that are read to compare it


class Variables(Adapter):
    library = "xarray"
    types = ("Variable", "IndexVariable")

    def digest(self, variable: Any) -> Iterable[object]:
        return variable.dims, variable.attrs, variable.encoding, self._cells(variable)

    def _cells(self, variable: Any) -> object:
        if variable.chunks:  # they would have to be computed. The array's name is a digest of how
            return variable.data.name, UNREAD
        if type(variable._data).__name__ != "MemoryCachedArray":
            return variable.data
        if variable.nbytes > LARGEST_READ or "://" in str(variable.encoding.get("source")):
            return variable.shape, variable.dtype, UNREAD
        return variable[...].to_numpy()  # the selection keeps what is read, and the variable does not


class Datasets(Adapter):
    library = "xarray"
    types = ("Dataset", "DataArray")
    incidental = ("_cache", "_close")

    def digest(self, data: Any) -> Iterable[object]:
        if isinstance(data, self.module.DataArray):
            return data.name, data.variable, dict(data.coords.variables), list(data.xindexes)
        return dict(data.variables), set(data.coords), list(data.xindexes), data.attrs, data.encoding


class Files(Leaf):
    """What reads a variable's cells from its file."""

    library = "xarray"
    types = ("BackendArray",)


class Others(Adapter):
    library = "xarray"
