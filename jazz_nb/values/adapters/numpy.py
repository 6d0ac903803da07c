"""NumPy. An array can be changed through any view of it, so it is held by a copy."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import xxhash

from jazz_nb.common.swap import Replacement
from jazz_nb.values.adapter import ROWS, Adapter, Entries, Facet
from jazz_nb.values.display import EDGE_ROWS, MOST_COLUMNS, Options, UsersOptions, rows_shown

CHUNK = 1 << 20  # bytes of an array that are hashed at a time, where that needs a copy

_WIDE = {"linewidth": sys.maxsize, "threshold": sys.maxsize}


class _Arrays(Adapter):
    is_table = True

    def digest(self, array: Any) -> Iterator[object]:
        numpy = self.module
        yield type(array).__name__, array.dtype, array.shape
        array = self._plain(array)
        if array.dtype.names:  # the padding between fields holds anything
            yield from (array[name] for name in array.dtype.names)
        elif array.dtype.hasobject:
            yield from self._cells(array)
        else:
            hasher = xxhash.xxh3_128()
            flags = ["external_loop", "buffered", "zerosize_ok"]
            for chunk in numpy.nditer(array, flags, order="C", buffersize=CHUNK // (array.itemsize or 1) + 1):
                hasher.update(numpy.ascontiguousarray(chunk).view("u1"))
            yield hasher.digest()

    def parts(self, array: Any) -> Iterator[object]:
        for cells in self._cells(self._plain(array)) if array.dtype.hasobject else ():
            yield from cells

    def base(self, array: Any) -> object:
        return array.base

    def file(self, array: Any) -> str:
        is_mapped = isinstance(array, self.module.memmap) and array.mode in ("r+", "w+")
        return os.fspath(array.filename or "") if is_mapped else ""

    def size(self, array: Any) -> int:
        return int(array.nbytes)

    def cost(self, array: Any) -> int:
        if not array.flags.writeable:
            return 0
        return sys.maxsize if self.file(array) else self.size(array)  # to rewind it would write to the file

    def hold(self, array: Any) -> Any:
        return self._plain(array).copy() if array.flags.writeable else None

    def rewind(self, array: Any, state: Any) -> None:
        with suppress(ValueError, AttributeError):  # it was resized or frozen, which its fingerprint will show
            if array.shape != state.shape:
                array.resize(state.shape, refcheck=True)
            self._plain(array)[...] = state

    def _plain(self, array: Any) -> Any:
        """Return a view of the cells in which no subclass has a say."""
        return self.module.ndarray.view(array, self.module.ndarray)

    def _cells(self, array: Any) -> Iterator[list[object]]:
        return (array.flat[start : start + ROWS].tolist() for start in range(0, array.size, ROWS))


class MaskedArrays(_Arrays):
    library = "numpy"
    types = ("MaskedArray",)
    own = ("_mask", "_fill_value", "_sharedmask", "_isfield", "_baseclass", "_optinfo", "_basedict")

    def digest(self, array: Any) -> Iterator[object]:
        yield from super().digest(array)
        yield self.module.ma.getmaskarray(array)
        yield array.view().fill_value  # the array itself would store the default

    def parts(self, array: Any) -> Iterator[object]:
        yield from (array._mask, array._fill_value)
        yield from super().parts(array)


def _read_seed(random: Any) -> Entries:
    kind, key, *rest = random.get_state()
    return {"state": (kind, key.tolist(), *rest)}


class Arrays(_Arrays):
    library = "numpy"
    types = ("ndarray", "memmap", "matrix", "recarray")
    own = ("_mmap", "filename", "offset", "mode", "_getitem")
    facets = (
        Facet("NumPy's options", "numpy", lambda it: it.get_printoptions(), lambda it, new: it.set_printoptions(**new)),
        Facet(
            "the seed of numpy.random",
            "numpy.random",
            _read_seed,
            lambda it, new: it.set_state(new["state"]),
            is_a_generator=True,
        ),
    )

    def widen(self, users: UsersOptions) -> Iterator[Replacement]:
        """NumPy's options cannot leave out rows and keep columns, and its methods cannot be replaced.

        So this replaces the private function that both `str` and `repr` have ended in since NumPy 1.14.
        """
        numpy = self.module
        printer = sys.modules[numpy.array2string.__wrapped__.__globals__["__name__"]]
        render = printer._array2string

        def text(array: Any, options: Options, *rest: Any, **named: Any) -> Any:
            is_table = array.ndim == 2 and array.shape[1] <= MOST_COLUMNS
            asked = {**options, "linewidth": numpy.get_printoptions()["linewidth"]}  # `repr` has taken a little off
            if not is_table or users.overrides(_WIDE, asked) != _WIDE:
                return render(array, options, *rest, **named)
            wide = {**options, **_WIDE}
            if len(array) <= rows_shown(array):
                return render(array, wide, *rest, **named)
            edges = numpy.concatenate([array[:EDGE_ROWS], array[-EDGE_ROWS:]])
            lines = render(edges, wide, *rest, **named).split("\n")
            indent = lines[-1].partition("[")[0]
            return "\n".join([*lines[:EDGE_ROWS], f"{indent}...", *lines[EDGE_ROWS:]])

        current = numpy.get_printoptions()
        users.note({name: current[name] for name in _WIDE})
        yield printer, "_array2string", text


class Scalars(Adapter):
    library = "numpy"
    types = ("int[0-9]*", "uint[0-9]*", "float16", "float32", "float64", "bool", "bool_", "str_", "datetime64")
    is_scalar = True

    def digest(self, scalar: Any) -> Iterable[object]:
        return scalar.dtype.str, scalar.tobytes()


class Dtypes(Adapter):
    library = "numpy"
    types = ("*DType",)

    def digest(self, dtype: Any) -> Iterable[object]:
        return str(dtype), dict(dtype.metadata or {})


class Generators(Adapter):
    """Of random numbers."""

    library = "numpy"
    types = ("Generator", "RandomState", "BitGenerator")

    def parts(self, generator: Any) -> Iterable[object]:
        return [generator.bit_generator] if hasattr(generator, "bit_generator") else ()

    def hold(self, generator: Any) -> Any:
        return None if self.parts(generator) else generator.__getstate__()

    def rewind(self, generator: Any, state: Any) -> None:
        generator.__setstate__(state)


class Others(Adapter):
    library = "numpy"
