"""What is in a folder and in a namespace, found without the package."""

import io
import linecache
import sqlite3
from collections import deque
from pathlib import Path
from types import FunctionType, ModuleType

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa


def run_cell(source, namespace):
    name = f"<cell {hash(source)}>"
    linecache.cache[name] = (len(source), None, source.splitlines(True), name)  # as IPython keeps a cell's source
    exec(compile(source, name, "exec", dont_inherit=True), namespace)
    return namespace


def tree(root):
    """Each path under a folder, but for the store's, with what is there."""
    found = {}
    for path in Path(root).iterdir():
        if path.is_symlink():
            found[path] = str(path.readlink())
        elif path.is_file():
            found[path] = path.stat().st_mode, path.read_bytes()
        elif path.name not in (".jazz", "__pycache__"):
            found |= {path: path.stat().st_mode, **tree(path)}
    return found


def contents(namespace):
    return {name: content(value) for name, value in namespace.items() if not name.startswith("_")}


def differing(before, after):
    return {key for key in before.keys() | after.keys() if before.get(key) != after.get(key)}


def content(value, within=()):
    """Plain data that is equal for equal values, in any kernel."""
    if id(value) in within:
        return "a cycle"
    state = _state(value)
    if isinstance(state, list):
        state = [content(part, (*within, id(value))) for part in state]
    return type(value).__name__, state


def _state(value):
    """A value's content, or a list of the parts that make it up."""
    match value:
        case None | str() | bytes() | bytearray() | int() | float() | Path() | np.generic() | np.dtype():
            return repr(value)
        case ModuleType():
            return value.__name__
        case dict():
            return [*value, *value.values(), *getattr(value, "__dict__", {}).values()]
        case list() | tuple() | deque():
            return [*value, *getattr(value, "__dict__", {}).values()]
        case set() | frozenset():
            return sorted(value, key=repr)
        case np.ma.MaskedArray():
            return value.tolist()
        case np.ndarray():
            items = value.tolist() if value.dtype == object else value.tobytes()
            return [value.dtype, value.shape, value.flags.writeable, items, getattr(value, "unit", None)]
        case pd.DataFrame():
            own = [getattr(value, name, None) for name in value._metadata]
            return [value.attrs, own, *(column for _, column in value.items())]
        case pd.Series():
            return [value.name, str(value.dtype), value.index.name, value.index.to_numpy(), value.to_numpy()]
        case pl.DataFrame() | pa.Table():
            return str(value)
        case np.random.Generator():
            return [value.bit_generator.state]
        case io.StringIO():
            return value.closed or value.getvalue()
        case sqlite3.Connection():
            is_in_memory = not value.execute("pragma database_list").fetchone()[2]
            return is_in_memory and list(value.iterdump())
        case FunctionType() if value.__module__ == "__main__":
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            return [value.__code__.co_code, value.__defaults__, *cells]
        case type() if value.__module__ == "__main__":
            return [part for name, part in sorted(vars(value).items()) if isinstance(part, list) and name[0] != "_"]
    return _state_of_object(value)


def _state_of_object(value):
    match type(value).__module__.partition(".")[0], type(value).__name__:
        case _, "DuckDBPyConnection":
            return value.cursor().execute("from t").fetchall()
        case _, "Workbook":
            return list(value.active.values)
        case _, "list_iterator":
            return value.__length_hint__()
        case "scipy", _:
            return [value.toarray()]
        case "__main__" | "sklearn", _:
            names = sorted(getattr(value, "__slots__", None) or vars(value))
            return [{name: getattr(value, name) for name in names}]
    return None
