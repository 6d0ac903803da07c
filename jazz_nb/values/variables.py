"""Describing the user's variables and cells, without reading their data or running their code."""

import inspect
import math
import re
from collections.abc import Callable, Collection, Iterable
from datetime import date, time, timedelta
from enum import Enum
from functools import reduce
from itertools import islice
from numbers import Number
from pathlib import PurePath
from types import FunctionType, NoneType
from typing import Any

from jazz_nb.common.formatting import clip, one_line, plural
from jazz_nb.common.shell import Namespace, users_shell
from jazz_nb.masking import in_variables
from jazz_nb.masking.secrets import mask
from jazz_nb.values.adapter import Layout
from jazz_nb.values.adapters import adapter_for
from jazz_nb.values.handles import is_database

Labeller = Callable[[object], str]

MOST_COLUMNS = 60
LONGEST_NAME = 80
LONGEST_VALUE = 8_000  # characters that `{name}` may put into a prompt
MOST_CELLS = 500  # of a frame or a container that `{name}` spells out

_CONTAINERS = (list, tuple, set, frozenset, dict)
_PLAIN = (str, bytes, Number, date, time, timedelta, PurePath, Enum, NoneType)


def visible(namespace: Namespace) -> Namespace:
    """Return the variables of a namespace, without dunder names and what IPython put there."""
    shell = users_shell()
    hidden = shell.user_ns_hidden if shell else {}
    return {
        name: value
        for name, value in list(namespace.items())
        if isinstance(name, str) and not name.startswith("__") and not (name in hidden and hidden[name] is value)
    }


def executed(namespace: Namespace) -> list[str]:
    """The source of each cell that was executed on these variables, oldest first."""
    shell = users_shell()
    return list(shell.history_manager.input_hist_raw) if shell and namespace is shell.user_ns else []


def cells(namespace: Namespace) -> list[str]:
    """The source of the cells that were run, newest first. A cell that was run twice counts once."""
    ours = re.compile(r"^\s*(%%?agent\b|%(re)?load_ext jazz_nb\s*\Z)", re.MULTILINE)
    sources = (source.strip() for source in reversed(executed(namespace)))
    return [source for source in dict.fromkeys(sources) if source and not ours.search(source)]


def label(name: object) -> str:
    """A column's name or a key as Python writes it, which shows stray spaces, and tells 1 from '1'."""
    if isinstance(name, str):
        return repr(clip(mask(str.__str__(name)), LONGEST_NAME))
    return clip(mask(repr(name)), LONGEST_NAME)


def _bare_label(name: object) -> str:
    return clip(str(name), LONGEST_NAME)


def dtype_label(dtype: object) -> str:
    """Return a dtype's name, without the members of an enum, which are a column's contents."""
    return re.sub(r"(?is)\b(enum)\(.*", r"\1", str(dtype))


def column_list(names: Collection[object], types: Iterable[object] | None = None, labeller: Labeller = label) -> str:
    shown = [labeller(name) for name in islice(names, MOST_COLUMNS)]
    if types is not None:
        shown = [f"{name} ({dtype_label(dtype)})" for name, dtype in zip(shown, types, strict=False)]
    if len(names) > MOST_COLUMNS:
        shown.append(f"and {len(names) - MOST_COLUMNS:,} more")
    return ", ".join(shown)


def type_name(kind: type) -> str:
    library = kind.__module__.partition(".")[0]
    return kind.__name__ if library in ("builtins", "__main__") else f"{library}.{kind.__name__}"


def describe(value: Any, labeller: Labeller = _bare_label) -> str:
    """Return a value's type and shape, in words.

    A `{name}` in a prompt gets the default wording, so a change to that makes recorded runs stale.
    """
    try:
        return _describe(value, labeller)
    except Exception:  # any object can be in a namespace
        return type(value).__name__


def _describe(value: Any, labeller: Labeller) -> str:
    kind = type(value)
    if kind is FunctionType:
        summary = one_line((value.__doc__ or "").strip().partition("\n")[0], 100)
        return f"function({', '.join(inspect.signature(value).parameters)}) {summary}".rstrip()
    if issubclass(kind, type):
        return "class"
    if issubclass(kind, str | bytes):
        return f"{kind.__name__} of {plural(len(value), 'character' if isinstance(value, str) else 'byte')}"
    name = type_name(kind)
    layout = layout_of(value) if is_eager(value) else None
    if layout is None:
        return f"{kind.__name__} of {plural(len(value), 'item')}" if issubclass(kind, _CONTAINERS) else name
    if layout.names is None:
        return f"{name}, shape {layout.shape}, {dtype_label(layout.dtype)}"
    rows, width = layout.shape
    indexed = f", indexed by {', '.join(map(labeller, layout.index))}" if layout.index else ""
    columns = column_list(layout.names, layout.dtypes, labeller)
    return f"{name}, {plural(rows, 'row')} × {plural(width, 'column')}{indexed}: {columns}"


def layout_of(value: object) -> Layout | None:
    adapter = adapter_for(type(value))
    return adapter.describe(value) if adapter else None


def is_eager(value: object) -> bool:
    """Whether a value is an array or a table whose shape is known. To ask a lazy or remote one can start a job."""
    adapter = adapter_for(type(value))
    return adapter is not None and not adapter.is_lazy and hasattr(type(value), "shape")


def value_as_text(namespace: Namespace, path: str) -> str | None:
    """What `{path}` stands for in a prompt, or None if it names nothing."""
    try:
        value = _value_at(namespace, path)
        in_variables.notice({path: value})
        if _is_large(value) or is_database(value):
            text = None
        elif is_eager(value) and hasattr(value, "to_string"):
            text = value.to_string()
        else:
            text = str(value)
    except Exception:
        return None
    return text if text is not None and len(text) <= LONGEST_VALUE else f"`{path}` ({describe(value)})"


def is_plain(namespace: Namespace, path: str) -> bool:
    """Whether `{path}` gives a value that code may have copied, and not a table or an object to work on."""
    try:
        value = _value_at(namespace, path)
    except Exception:
        return True
    return isinstance(value, (*_PLAIN, *_CONTAINERS)) and not _is_large(value)


def _value_at(namespace: Namespace, path: str) -> Any:
    name, *attributes = path.split(".")
    return reduce(getattr, attributes, visible(namespace)[name])


def _is_large(value: Any) -> bool:
    if is_eager(value):
        return math.prod(value.shape) > MOST_CELLS
    if isinstance(value, (str, bytes, *_CONTAINERS)):
        return len(value) > (LONGEST_VALUE if isinstance(value, str | bytes) else MOST_CELLS)
    return False
