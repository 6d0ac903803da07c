"""Fingerprints by content.

Pickles will not do: their bytes differ for equal sets and frames. So a value is walked as pickle would walk it, and
each part's digest is made from the digests of its own parts.
"""

import math
import sys
import warnings
from collections.abc import Iterable, Mapping
from enum import Enum
from types import CodeType, FunctionType
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
import xxhash

from jazz_nb.kernel.snapshots import kinds

OBJECT = 256  # visiting an object is charged as hashing this many bytes
CHUNK = 1 << 20  # of an array that must be copied to be hashed

# What Python and libraries note on a class as it is used or pickled, and where it was written.
_BOOKKEEPING = (
    *(
        "__dict__",
        "__weakref__",
        "__module__",
        "__slotnames__",
        "__slots__",
        "__firstlineno__",
        "__static_attributes__",
    ),
    *("__annotat", "__abstractmethods__", "_abc_", "__pydantic_", "__signature__"),
)


class TooLarge(BaseException):
    """Passes the handlers that turn every failure into a marker."""


class _NoContent(Exception):
    pass


def fingerprint(value: object, namespace: dict[str, Any] | None = None) -> str:
    """Equal for equal values, in any process. What has no content to hash is known by its type alone."""
    return Walk(namespace).fingerprint(value)


class Walk:
    """Raises `TooLarge` rather than hash more than `budget` bytes, and trusts `known` for tables, by their ids."""

    def __init__(
        self, namespace: dict[str, Any] | None, known: Mapping[int, str] | None = None, budget: float = math.inf
    ) -> None:
        self.complete = True  # no part was known by its type alone
        self._namespace, self._known, self._budget = namespace, known or {}, budget
        self._done: dict[int, tuple[object, bytes]] = {}  # holds the object, so that its id is not reused
        self._path: dict[int, int] = {}
        self._in_library = False

    def fingerprint(self, value: object) -> str:
        with warnings.catch_warnings(action="ignore"):
            return self._digest(value).hex()

    def _digest(self, value: Any) -> bytes:
        kind, key = type(value), id(value)
        self._spend(OBJECT)
        if kind in kinds.ATOMS:
            return self._atom(value)
        if key in self._done:
            return self._done[key][1]
        if key in self._path:
            return _hash(b"cycle %d" % (len(self._path) - self._path[key]))
        if key in self._known and kinds.is_table(value):
            return bytes.fromhex(self._known[key])
        self._path[key] = len(self._path)
        try:
            digest = self._content(value)
        except Exception:
            # The rest of an object that holds a lock or a socket is a client's inner state, which differs each time.
            if self._in_library:
                raise
            self.complete = False
            digest = _hash(f"some {kind.__module__}.{kind.__qualname__}".encode())
        finally:
            del self._path[key]
        self._done[key] = value, digest
        return digest

    def _content(self, value: Any) -> bytes:
        kind = type(value)
        if value is self._namespace:
            return _hash(b"namespace")
        if kind in (list, tuple):
            return self._sequence(kind.__name__, value)
        if kind is dict:
            return self._unordered("dict", (self._digest(key) + self._digest(item) for key, item in value.items()))
        if issubclass(kind, set | frozenset):
            return self._unordered(kind.__name__, map(self._digest, value))
        if kind in (bytearray, memoryview):
            return self._buffer(value)
        if kinds.is_module(value):
            return self._of("module", value.__name__)
        if kind is CodeType:
            names = value.co_names, value.co_varnames, value.co_freevars
            arguments = value.co_argcount, value.co_posonlyargcount, value.co_kwonlyargcount, value.co_flags & 0xF
            return self._of("code", value.co_code, value.co_exceptiontable, value.co_consts, names, arguments)
        if kind is FunctionType or issubclass(kind, type):
            return self._definition(value)
        if kind is kinds.Cached:
            return self._of("cached", value.__wrapped__)
        if kinds.is_a(value, "numpy", "ndarray") and not kinds.is_a(value, "numpy.ma", "MaskedArray"):
            return self._array(value)
        if kinds.is_a(value, "numpy", "dtype"):
            return self._of("dtype", str(value))
        if kinds.is_a(value, "pandas", "DataFrame", "Series", "Index", "Categorical"):
            return self._pandas(value)
        if kinds.live_part(kind) or kinds.is_stream(kind):
            raise _NoContent
        if kinds.is_a(value, "matplotlib.artist", "Artist"):  # its state changes whenever it is drawn or loaded
            raise _NoContent
        return self._instance(value)

    def _definition(self, value: Any) -> bytes:
        if kinds.is_importable(value):
            return self._of("import", value.__module__, value.__qualname__)
        if type(value) is FunctionType:
            defaults = value.__defaults__, value.__kwdefaults__
            return self._of("def", value.__name__, value.__code__, defaults, [*kinds.closed_over(value)], vars(value))
        members = {name: member for name, member in vars(value).items() if not name.startswith(_BOOKKEEPING)}
        if issubclass(value, Enum):
            members = {name: member for name, member in members.items() if not name.startswith("_")}
            members |= {name: member.value for name, member in value.__members__.items()}
        fields = vars(value).get("__annotations__") or None, vars(value).get("__pydantic_fields__")
        return self._of("class", value.__name__, value.__bases__, members, fields)

    def _instance(self, value: Any) -> bytes:
        kind: Any = type(value)
        outer, self._in_library = self._in_library, self._in_library or not kinds.is_from_cell(kind)
        try:
            reducer = cloudpickle.Pickler.dispatch_table.get(kind)
            recipe = reducer(value) if reducer else kind.__reduce_ex__(value, 4)
            if isinstance(recipe, str):
                return self._of("global", kind, recipe)
            make, arguments, state, items, pairs = (*recipe, None, None, None)[:5]
            pairs = dict(pairs or ()) if kind.__eq__ is dict.__eq__ else list(pairs or ())
            return self._of("object", kind, make, arguments, state, list(items or ()), pairs)
        finally:
            self._in_library = outer

    def _array(self, array: Any) -> bytes:
        numpy = sys.modules["numpy"]
        header = self._of("array", array.dtype, array.shape)
        array = numpy.asarray(array)
        self._afford(array.nbytes)
        if array.dtype.names:  # the padding between fields holds anything
            return _hash(header + self._of("fields", *(array[name] for name in array.dtype.names)))
        if array.dtype.hasobject:
            return _hash(header + self._sequence("cells", array.ravel().tolist()))
        self._spend(array.nbytes)
        hasher = xxhash.xxh3_128(header)
        flags = ["external_loop", "buffered", "zerosize_ok"]
        for chunk in numpy.nditer(array, flags, order="C", buffersize=CHUNK // (array.itemsize or 1) + 1):
            hasher.update(numpy.ascontiguousarray(chunk).view("u1"))
        return hasher.digest()

    def _pandas(self, value: Any) -> bytes:
        """Column by column, since equal frames can be laid out differently."""
        self._afford(value.size * 8)
        if kinds.is_a(value, "pandas", "DataFrame"):
            columns = b"".join(self._column(column) for _, column in value.items())
            return self._of("frame", value.columns, value.index, value.attrs, columns)
        if kinds.is_a(value, "pandas", "Series"):
            return self._of("series", value.name, value.index, value.attrs, self._column(value))
        if kinds.is_a(value, "pandas", "Categorical"):
            return self._of("categorical", value.categories, value.ordered, value.codes)
        levels = b"".join(self._column(value.get_level_values(level)) for level in range(value.nlevels))
        return self._of("index", list(value.names), levels)

    def _column(self, column: Any) -> bytes:
        dtype = column.dtype
        if kinds.is_a(dtype, "numpy", "dtype"):
            return self._array(column.to_numpy())
        if kinds.is_a(dtype, "pandas", "CategoricalDtype"):
            return self._pandas(column.array)
        if kinds.is_a(dtype, "pandas", "DatetimeTZDtype", "PeriodDtype"):
            return _hash(str(dtype).encode() + self._array(column.array.asi8))
        plain = getattr(dtype, "numpy_dtype", None)
        numeric = plain is not None and plain.kind in "biuf"
        cells = column.to_numpy(plain, na_value=0) if numeric else column.to_numpy(object, na_value=None)
        return _hash(str(dtype).encode() + self._array(column.array.isna()) + self._array(cells))

    def _atom(self, value: Any) -> bytes:
        kind = type(value)
        if kind is bytes:
            return self._buffer(value)
        if kind is str:
            self._spend(len(value))
            return _hash(value.encode(errors="surrogatepass"), seed=1)
        return _hash((hex(value) if kind is int else repr(value)).encode(), seed=2)  # `repr` refuses huge integers

    def _buffer(self, buffer: Any) -> bytes:
        self._spend(len(buffer))
        return _hash(buffer, seed=3)

    def _of(self, label: str, *parts: object) -> bytes:
        return _hash(label.encode() + b"".join(map(self._digest, parts)))

    def _sequence(self, label: str, items: Any) -> bytes:
        self._afford(len(items) * OBJECT)
        hasher = xxhash.xxh3_128(label.encode())
        for item in items:
            hasher.update(self._digest(item))
        return hasher.digest()

    def _unordered(self, label: str, digests: Iterable[bytes]) -> bytes:
        return _hash(label.encode() + b"".join(sorted(digests)))

    def _afford(self, cost: int) -> None:
        if cost > self._budget:
            raise TooLarge

    def _spend(self, cost: int) -> None:
        self._budget -= cost
        if self._budget < 0:
            raise TooLarge


_hash = xxhash.xxh3_128_digest
