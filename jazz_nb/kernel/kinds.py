"""Tells kinds of value apart. Only types are asked, because a proxy may answer any question by running code."""

import dis
import functools
import io
import os
import socket
import sqlite3
import subprocess
import sys
import sysconfig
import threading
from collections.abc import AsyncIterator, Awaitable, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes})
CachedFunction: Any = type(functools.cache(len))

_HEAP_TYPE = 1 << 9  # Py_TPFLAGS_HEAPTYPE
_INSTALLED = (
    *(f"{folder}{os.sep}" for folder in (sysconfig.get_path("stdlib"), Path(__file__).parents[1])),
    "<frozen ",
)
_TABLES = {
    ("numpy", "ndarray"),
    *((library, kind) for library in ("pandas", "polars") for kind in ("DataFrame", "Series")),
    *(("pyarrow", kind) for kind in ("Table", "RecordBatch", "Array", "ChunkedArray")),
}
_LIVE: list[tuple[Any, str]] = [
    (io.IOBase, "a file handle"),
    ((socket.socket, sqlite3.Connection, sqlite3.Cursor, Connection), "a connection"),
    ((subprocess.Popen, threading.Thread, Awaitable), "a process, a thread or a task"),
]


def library(kind: type) -> str:
    return str(getattr(kind, "__module__", "")).partition(".")[0]


def is_a(value: object, module: str, *classes: str) -> bool:
    """Like `isinstance`, without importing the library."""
    if loaded := sys.modules.get(module):
        for name in classes:
            if (kind := getattr(loaded, name, None)) and issubclass(type(value), kind):
                return True
    return False


def is_module(value: object) -> bool:
    return issubclass(type(value), ModuleType)


def is_closed_file(value: Any) -> bool:
    with suppress(ValueError):  # it has been detached
        return type(value) in (io.TextIOWrapper, io.BufferedReader, io.BufferedWriter) and bool(value.closed)
    return False


def is_file(value: object) -> bool:
    return issubclass(type(value), io.IOBase) and hasattr(value, "name")


def mapped_file(value: Any) -> str:
    """The file that a write to this array would reach, if any."""
    is_mapped = is_a(value, "numpy", "memmap") and value.mode in ("r+", "w+")
    return os.fspath(value.filename or "") if is_mapped else ""


def is_frame(value: object) -> bool:
    is_arrow = is_a(value, "pyarrow", "Table", "RecordBatch")
    return is_arrow or is_a(value, "pandas", "DataFrame") or is_a(value, "polars", "DataFrame")


def is_table(value: Any) -> bool:
    """Whether it is a frame, a column or an array."""
    kind: type = type(value)
    return _is_table(kind)


@functools.lru_cache(maxsize=256)
def _is_table(kind: type) -> bool:
    return any((library(base), base.__name__) in _TABLES for base in kind.__mro__)


def columns_of(frame: Any) -> list[Any]:
    if is_a(frame, "pandas", "DataFrame"):
        return [column for _, column in frame.items()]
    return list(frame.get_columns() if is_a(frame, "polars", "DataFrame") else frame.columns)


def is_plain_instance(value: Any) -> bool:
    """Whether it is an instance of a class from a cell, with all that it holds in its attributes."""
    kind: type = type(value)
    return _is_plain_class(kind)


@functools.lru_cache(maxsize=256)
def _is_plain_class(kind: type) -> bool:
    own = kind.__mro__[:-1]
    special = ("__slots__", "__getstate__", "__reduce__", "__reduce_ex__")
    return bool(own) and all(
        is_from_cell(base)
        and not any(name in special or type(member) is functools.cached_property for name, member in vars(base).items())
        for base in own
    )


def is_users_module(name: object) -> bool:
    """Whether a module that is loaded is the user's own, and not part of Python or of an installed package."""
    module = sys.modules.get(name) if isinstance(name, str) and name != "__main__" else None
    file = vars(module).get("__file__") if is_module(module) else None
    return isinstance(file, str) and not is_installed(file)


def is_installed(file: str) -> bool:
    return "site-packages" in file or "dist-packages" in file or file.startswith(_INSTALLED)


def is_importable(definition: Any) -> bool:
    """Whether a function or a class can be found again by its name, unlike one from a cell."""
    if definition.__module__ == "__main__":
        return False
    found: Any = sys.modules.get(definition.__module__)
    if isinstance(definition, type) and not definition.__flags__ & _HEAP_TYPE:  # it is written in C
        return True
    for part in definition.__qualname__.split("."):
        found = getattr(found, part, None)
    return found is definition


def is_from_cell(kind: type) -> bool:
    return library(kind) in ("__main__", "builtins") and not is_importable(kind)


def has_identity(value: object) -> bool:
    """Whether it matters that two variables share this value, and not just equal ones."""
    kind = type(value)
    if kind is FunctionType or issubclass(kind, type):
        return not is_importable(value)
    if kind is BuiltinFunctionType or is_module(value):
        return False
    return kind.__hash__ in (None, object.__hash__) or is_from_cell(kind)


def live_part(kind: type) -> str | None:
    """What to call a value that is tied to this process, or None for any other."""
    if kind in (io.StringIO, io.BytesIO):
        return None
    return next((phrase for kinds, phrase in _LIVE if issubclass(kind, kinds)), None)


def is_stream(kind: type) -> bool:
    """Whether looking at the content could use it up."""
    return issubclass(kind, Iterator | AsyncIterator) and not (issubclass(kind, io.IOBase) or is_from_cell(kind))


def globals_used(value: object, namespace: dict[str, Any]) -> set[str]:
    """The variables that calling this value, or one of its methods, may read."""
    names: set[str] = set()
    met: set[int] = set()
    pending: list[Any] = [value]
    while pending:
        item = pending.pop()
        kind = type(item)
        if kind in ATOMS or id(item) in met:
            continue
        met.add(id(item))
        if kind is CodeType:
            names |= globals_loaded(item)
        elif kind is FunctionType:
            pending.append(vars(item).get("__wrapped__"))
            if item.__globals__ is namespace:
                pending += [item.__code__, *(part for part in closed_over(item) if callable(part))]
        elif kind in (MethodType, staticmethod, classmethod):
            pending.append(item.__func__)
        elif kind is CachedFunction:
            pending.append(item.__wrapped__)
        elif kind in (functools.partial, functools.cached_property):
            pending.append(item.func)
        elif kind is property:
            pending += [item.fget, item.fset]
        elif issubclass(kind, type):
            pending += [member for base in item.__mro__ if is_from_cell(base) for member in vars(base).values()]
        elif is_from_cell(kind):
            pending.append(kind)
    return names


def closed_over(function: FunctionType) -> Iterator[object]:
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:  # not assigned yet
            yield None


def nested(code: CodeType) -> Iterator[CodeType]:
    """Yield the code, and that of each function or class that it defines."""
    yield code
    for constant in code.co_consts:
        if type(constant) is CodeType:
            yield from nested(constant)


@functools.lru_cache(maxsize=1024)
def globals_loaded(code: CodeType) -> frozenset[str]:
    steps = (step for each in nested(code) for step in dis.get_instructions(each))
    return frozenset(step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"))


def names_used(code: CodeType) -> set[str]:
    """Return the code's names and short texts: its globals, attributes, imports, queries and paths."""
    parts = (part for each in nested(code) for part in (*each.co_names, *each.co_consts))
    return {part for part in parts if type(part) is str and len(part) < 10_000}
