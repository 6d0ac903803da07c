"""The fingerprints of store format 1. Journals hold them, so no digest here may ever change.

A value is walked as pickle would walk it, and each part's digest is made from a label and the digests of its own parts:

    {"a": [1, 2]}  ->  hash("dict", sorted([digest("a") + hash("list", digest(1), digest(2))]))

The *part's* state machine, within one walk:

    unseen --> on the path ------------------> done
               if met again, it is a cycle,    if met again, its digest
               hashed as its distance          is reused

A part with no content to read is known by its type alone, and the walk is then not `complete`. Such parts are files,
connections, iterators (which reading would use up) and whatever raises. A library's object that holds one is known by
its type as a whole.
"""

import sys
import warnings
from collections.abc import Iterable
from enum import Enum
from types import CodeType, FunctionType
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
import xxhash

from jazz_nb.kernel import kinds

CHUNK = 1 << 20  # of an array that must be copied to be hashed

# What Python and libraries note on a class as it is used or pickled, and where it was written.
_BOOKKEEPING = (
    "__dict__", "__weakref__", "__module__", "__slotnames__", "__slots__", "__firstlineno__", "__static_attributes__",
    "__annotat", "__abstractmethods__", "_abc_", "__pydantic_", "__signature__",
)  # fmt: skip


class _NoContent(Exception):
    """The part can be known only by its type."""


class FirstWalk:
    """Takes a fingerprint, and hashes each object once. `namespace` is not hashed where a value refers to it."""

    def __init__(self, namespace: dict[str, Any] | None) -> None:
        self.complete = True  # no part was known by its type alone
        self._namespace = namespace
        self._done: dict[int, tuple[object, bytes]] = {}  # holds the object, so that its id is not reused
        self._path: dict[int, int] = {}  # the parts being walked: id -> depth
        self._in_library = False

    def fingerprint(self, value: object) -> str:
        with warnings.catch_warnings(action="ignore"):
            return self._digest(value).hex()

    def _digest(self, value: Any) -> bytes:
        kind = type(value)
        key = id(value)
        if kind in kinds.ATOMS:
            return self._hash_atom(value)
        if key in self._done:
            return self._done[key][1]
        if key in self._path:
            return _hash(b"cycle %d" % (len(self._path) - self._path[key]))
        self._path[key] = len(self._path)
        try:
            digest = self._hash_content(value)
        except Exception:
            # The rest of an object that holds a lock or a socket is a client's inner state, which differs each time.
            if self._in_library:
                raise
            digest = self._hash_type_alone(value)
        finally:
            del self._path[key]
        self._done[key] = value, digest
        return digest

    def _hash_type_alone(self, value: Any) -> bytes:
        self.complete = False
        return _hash(f"some {type(value).__module__}.{type(value).__qualname__}".encode())

    def _hash_content(self, value: Any) -> bytes:
        kind = type(value)
        if value is self._namespace:
            return _hash(b"namespace")
        if kind in (list, tuple):
            return self._hash_sequence(kind.__name__, value)
        if kind is dict:
            return self._hash_unordered("dict", (self._digest(key) + self._digest(item) for key, item in value.items()))
        if issubclass(kind, set | frozenset):
            return self._hash_unordered(kind.__name__, map(self._digest, value))
        if kind in (bytearray, memoryview):
            return self._hash_buffer(value)
        if kinds.is_module(value):
            return self._hash_parts("module", value.__name__)
        if kind is CodeType:
            names = value.co_names, value.co_varnames, value.co_freevars
            arguments = value.co_argcount, value.co_posonlyargcount, value.co_kwonlyargcount, value.co_flags & 0xF
            return self._hash_parts("code", value.co_code, value.co_exceptiontable, value.co_consts, names, arguments)
        if kind is FunctionType or issubclass(kind, type):
            return self._hash_definition(value)
        if kind is kinds.CachedFunction:
            return self._hash_parts("cached", value.__wrapped__)
        if kinds.is_a(value, "numpy", "ndarray") and not kinds.is_a(value, "numpy.ma", "MaskedArray"):
            return self._hash_array(value)
        if kinds.is_a(value, "numpy", "dtype"):
            return self._hash_parts("dtype", str(value))
        if kinds.is_a(value, "pandas", "DataFrame", "Series", "Index", "Categorical"):
            return self._hash_pandas(value)
        if kinds.live_part(kind) or kinds.is_stream(kind):
            raise _NoContent
        if kinds.is_a(value, "matplotlib.artist", "Artist"):  # its state changes whenever it is drawn or loaded
            raise _NoContent
        return self._hash_instance(value)

    def _hash_definition(self, value: Any) -> bytes:
        """Hash a function or a class: by its name if it can be imported, and otherwise by its code."""
        if kinds.is_importable(value):
            return self._hash_parts("import", value.__module__, value.__qualname__)
        return self._hash_body(value)

    def _hash_body(self, value: Any) -> bytes:
        if type(value) is FunctionType:
            defaults = value.__defaults__, value.__kwdefaults__
            return self._hash_parts(
                "def", value.__name__, value.__code__, defaults, [*kinds.closed_over(value)], vars(value)
            )
        members = {name: member for name, member in vars(value).items() if not name.startswith(_BOOKKEEPING)}
        if issubclass(value, Enum):
            members = {name: member for name, member in members.items() if not name.startswith("_")}
            members |= {name: member.value for name, member in value.__members__.items()}
        fields = vars(value).get("__annotations__") or None, vars(value).get("__pydantic_fields__")
        return self._hash_parts("class", value.__name__, value.__bases__, self._unordered(members), fields)

    def _hash_instance(self, value: Any) -> bytes:
        """Hash an object by what pickle would save of it."""
        kind: Any = type(value)
        outer = self._in_library
        self._in_library = self._in_library or not kinds.is_from_cell(kind)
        try:
            reducer = cloudpickle.Pickler.dispatch_table.get(kind)
            recipe = reducer(value) if reducer else kind.__reduce_ex__(value, 4)
            if isinstance(recipe, str):
                return self._hash_parts("global", kind, recipe)
            make, arguments, state, items, pairs = (*recipe, None, None, None)[:5]
            pairs = dict(pairs or ()) if kind.__eq__ is dict.__eq__ else list(pairs or ())
            return self._hash_parts(
                "object", kind, make, arguments, self._state(value, state), list(items or ()), pairs
            )
        finally:
            self._in_library = outer

    def _unordered(self, members: dict[str, Any]) -> dict[str, Any]:
        """Return a dict whose order does not count."""
        return members

    def _state(self, value: Any, state: Any) -> Any:
        """Return what counts of the state that pickle would save."""
        return state

    def _hash_array(self, array: Any) -> bytes:
        numpy = sys.modules["numpy"]
        header = self._hash_parts("array", array.dtype, array.shape)
        array = numpy.asarray(array)
        if array.dtype.names:  # the padding between fields holds anything
            return _hash(header + self._hash_parts("fields", *(array[name] for name in array.dtype.names)))
        if array.dtype.hasobject:
            return _hash(header + self._hash_sequence("cells", array.ravel().tolist()))
        hasher = xxhash.xxh3_128(header)
        flags = ["external_loop", "buffered", "zerosize_ok"]
        for chunk in numpy.nditer(array, flags, order="C", buffersize=CHUNK // (array.itemsize or 1) + 1):
            hasher.update(numpy.ascontiguousarray(chunk).view("u1"))
        return hasher.digest()

    def _hash_pandas(self, value: Any) -> bytes:
        """Hash column by column, since equal frames can be laid out differently."""
        if kinds.is_a(value, "pandas", "DataFrame"):
            columns = b"".join(self._hash_column(column) for _, column in value.items())
            return self._hash_parts("frame", value.columns, value.index, value.attrs, columns)
        if kinds.is_a(value, "pandas", "Series"):
            return self._hash_parts("series", value.name, value.index, value.attrs, self._hash_column(value))
        if kinds.is_a(value, "pandas", "Categorical"):
            return self._hash_parts("categorical", value.categories, value.ordered, value.codes)
        levels = b"".join(self._hash_column(value.get_level_values(level)) for level in range(value.nlevels))
        return self._hash_parts("index", list(value.names), levels)

    def _hash_column(self, column: Any) -> bytes:
        dtype = column.dtype
        if kinds.is_a(dtype, "numpy", "dtype"):
            return self._hash_array(column.to_numpy())
        if kinds.is_a(dtype, "pandas", "CategoricalDtype"):
            return self._hash_pandas(column.array)
        if kinds.is_a(dtype, "pandas", "DatetimeTZDtype", "PeriodDtype"):
            return _hash(str(dtype).encode() + self._hash_array(column.array.asi8))
        plain = getattr(dtype, "numpy_dtype", None)
        numeric = plain is not None and plain.kind in "biuf"
        cells = column.to_numpy(plain, na_value=0) if numeric else column.to_numpy(object, na_value=None)
        return _hash(str(dtype).encode() + self._hash_array(column.array.isna()) + self._hash_array(cells))

    def _hash_atom(self, value: Any) -> bytes:
        kind = type(value)
        if kind is bytes:
            return self._hash_buffer(value)
        if kind is str:
            return _hash(value.encode(errors="surrogatepass"), seed=1)
        return _hash((hex(value) if kind is int else repr(value)).encode(), seed=2)  # `repr` refuses huge integers

    def _hash_buffer(self, buffer: Any) -> bytes:
        return _hash(buffer, seed=3)

    def _hash_parts(self, label: str, *parts: object) -> bytes:
        return _hash(label.encode() + b"".join(map(self._digest, parts)))

    def _hash_sequence(self, label: str, items: Any) -> bytes:
        hasher = xxhash.xxh3_128(label.encode())
        for item in items:
            hasher.update(self._digest(item))
        return hasher.digest()

    def _hash_unordered(self, label: str, digests: Iterable[bytes]) -> bytes:
        return _hash(label.encode() + b"".join(sorted(digests)))


_hash = xxhash.xxh3_128_digest
