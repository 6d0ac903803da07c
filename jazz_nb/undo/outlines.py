"""What a person can check of a value: its size, its columns and their types, or its keys."""

import re
from collections.abc import Iterable, Sized
from contextlib import suppress
from itertools import repeat
from typing import Any

from jazz_nb.common.formatting import clip, printable
from jazz_nb.masking.names import is_private
from jazz_nb.masking.secrets import mask
from jazz_nb.record.changes import Column, Outline
from jazz_nb.values import kinds
from jazz_nb.values.adapter import Adapter
from jazz_nb.values.adapters import adapter_for
from jazz_nb.values.fingerprints import Reader
from jazz_nb.values.variables import dtype_label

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
        if (adapter := adapter_for(type(value))) and adapter.is_table and (layout := adapter.describe(value)):
            if layout.names is None:
                return Outline(kind=f"{_label(layout.dtype)} {kind}", shape=layout.shape, unit="value")
            columns = _columns(value, layout.names, adapter, reader) if len(layout.names) <= MOST_COLUMNS else ()
            index = tuple(map(_label, layout.index))
            return Outline(kind=kind, shape=layout.shape[:1], unit="row", columns=columns, index=index)
        if _is_short(value) and not is_private(name) and len(text := repr(value)) <= LONGEST_TEXT:
            return Outline(kind=kind, text=printable(mask(text)))
        keys = _keys(value, reader)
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
    adapter = adapter_for(type(value))
    return type(value) in kinds.ATOMS or (adapter is not None and adapter.is_scalar)


def _keys(value: Any, reader: Reader) -> dict[str, str]:
    """Return a short digest of each item of a dict, or of each attribute of a plain object."""
    mapping = value if isinstance(value, dict) else vars(value) if kinds.is_plain_class(type(value)) else {}
    if len(mapping) > MOST_KEYS or not kinds.ATOMS.issuperset(map(type, mapping)):
        return {}
    return {_label(key): reader.read(item).fingerprint[:5] for key, item in mapping.items()}


def _columns(frame: Any, names: Iterable[object], adapter: Adapter, reader: Reader) -> tuple[Column, ...]:
    digests = reader.read(frame).columns or repeat("")  # a subclass may have been hashed as a whole
    return tuple(
        Column(name=_label(name), kind=_kind_of(dtype), digest=digest, missing=missing)
        for name, (dtype, missing), digest in zip(names, adapter.survey(frame), digests, strict=False)
    )


def _kind_of(dtype: object) -> str:
    name = dtype_label(dtype)
    return next((word for word, dtypes in _COLUMN_KINDS.items() if re.fullmatch(dtypes, name.lower())), _label(name))


def _label(name: object) -> str:
    return printable(clip(mask(str(name)), LONGEST_TEXT))
