"""What a person can check of a value: its size, its columns and their types, or its keys."""

import re
from collections.abc import Sized
from contextlib import suppress
from typing import Any

from jazz_nb.core.changes import Column, Outline
from jazz_nb.core.formatting import clip, printable
from jazz_nb.kernel import kinds
from jazz_nb.kernel.fingerprints import Reader
from jazz_nb.kernel.scene.namespace import looks_secret
from jazz_nb.runtime.secrets import mask

MOST_COLUMNS = 500
MOST_KEYS = 50
LONGEST_TEXT = 60

_COLUMN_KINDS = {
    "text": r"str|string|large_string|string_view|utf8",
    "integer": r"u?int64",
    "float": r"float64|double",
    "boolean": r"bool|boolean",
}


def outline_of(name: str, value: Any, reader: Reader) -> Outline:
    kind = type(value).__name__
    with suppress(Exception):  # any object can be in a namespace
        if kinds.is_frame(value):
            index = [
                _label(level) for level in getattr(getattr(value, "index", None), "names", ()) if level is not None
            ]
            return Outline(
                kind=kind, shape=(len(value),), unit="row", columns=_columns(value, reader), index=tuple(index)
            )
        if kinds.is_table(value):
            element = value.dtype if hasattr(value, "dtype") else value.type
            return Outline(kind=f"{_label(element)} {kind}", shape=getattr(value, "shape", (len(value),)), unit="value")
        if _is_short(value) and not looks_secret(name) and len(text := repr(value)) <= LONGEST_TEXT:
            return Outline(kind=kind, text=printable(mask(text)))
        keys = _keys(
            value if isinstance(value, dict) else vars(value) if kinds.is_plain_instance(value) else {}, reader
        )
        if isinstance(value, Sized) and kinds.library(type(value)) in ("builtins", "collections"):
            unit = "character" if isinstance(value, str) else "item"
            return Outline(kind=kind, shape=(len(value),), unit=unit, keys=keys)
        return Outline(kind=kind, keys=keys)
    return Outline(kind=kind)


def _is_short(value: Any) -> bool:
    if type(value) in (list, tuple):
        return len(value) <= 10 and all(type(item) in kinds.ATOMS and _is_short(item) for item in value)
    if type(value) in (str, bytes):
        return len(value) <= LONGEST_TEXT
    return type(value) in kinds.ATOMS or kinds.is_a(value, "numpy", "number", "bool_")


def _keys(mapping: dict[Any, Any], reader: Reader) -> dict[str, str]:
    if len(mapping) > MOST_KEYS or not kinds.ATOMS.issuperset(map(type, mapping)):
        return {}
    return {_label(key): reader.read(item).fingerprint[:5] for key, item in mapping.items()}


def _columns(frame: Any, reader: Reader) -> tuple[Column, ...]:
    if frame.shape[1] > MOST_COLUMNS:
        return ()
    names = frame.schema.names if kinds.library(type(frame)) == "pyarrow" else frame.columns
    return tuple(
        Column(name=_label(name), kind=_kind_of(column), digest=digest, missing=_missing(column))
        for name, column, digest in zip(names, kinds.columns_of(frame), reader.read(frame).columns, strict=True)
    )


def _kind_of(column: Any) -> str:
    dtype = re.sub(r"(?is)\b(enum)\(.*", r"\1", str(column.dtype if hasattr(column, "dtype") else column.type))
    if dtype == "object" and set(map(type, column.head(100).dropna())) == {str}:
        return "text"
    return next((word for word, dtypes in _COLUMN_KINDS.items() if re.fullmatch(dtypes, dtype.lower())), _label(dtype))


def _missing(column: Any) -> int:
    if hasattr(column, "isna"):
        return int(column.isna().sum())
    return int(column.null_count() if callable(column.null_count) else column.null_count)


def _label(name: object) -> str:
    return printable(clip(mask(str(name)), LONGEST_TEXT))
