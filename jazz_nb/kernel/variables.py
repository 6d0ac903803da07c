"""Describing the user's variables and cells, without reading their data or running their code."""

import inspect
import math
import re
from collections.abc import Callable, Collection, Iterable
from itertools import islice
from types import FunctionType
from typing import Any

from jazz_nb.core.formatting import clip, one_line, plural
from jazz_nb.kernel import secret_variables
from jazz_nb.kernel.shell import Namespace, users_shell
from jazz_nb.runtime.secrets import mask

Labeller = Callable[[object], str]

MOST_COLUMNS = 60
LONGEST_NAME = 80
LONGEST_VALUE = 8_000  # characters that `{name}` may put into a prompt
MOST_CELLS = 500  # of a frame or a container that `{name}` spells out

# `shape` and `columns` are cheap in these libraries. On a lazy or remote frame they can start a job.
_EAGER = {"numpy", "pandas", "polars", "pyarrow", "scipy", "torch", "xarray"}
_CONTAINERS = (list, tuple, set, frozenset, dict)


def visible(namespace: Namespace) -> Namespace:
    """Return the variables of a namespace, without dunder names and what IPython put there."""
    shell = users_shell()
    hidden = shell.user_ns_hidden if shell else {}
    return {
        name: value
        for name, value in list(namespace.items())
        if isinstance(name, str) and not name.startswith("__") and not (name in hidden and hidden[name] is value)
    }


def cells(namespace: Namespace) -> list[str]:
    """The source of the cells that were run, newest first. A cell that was run twice counts once."""
    shell = users_shell()
    if shell is None or namespace is not shell.user_ns:
        return []
    ours = re.compile(r"^\s*(%%?agent\b|%(re)?load_ext jazz_nb\s*\Z)", re.MULTILINE)
    sources = (source.strip() for source in reversed(shell.history_manager.input_hist_raw))
    return [source for source in dict.fromkeys(sources) if source and not ours.search(source)]


def label(name: object) -> str:
    """A column's name or a key as Python writes it, which shows stray spaces, and tells 1 from '1'."""
    if isinstance(name, str):
        return repr(clip(mask(str.__str__(name)), LONGEST_NAME))
    return clip(mask(repr(name)), LONGEST_NAME)


def _bare_label(name: object) -> str:
    return clip(str(name), LONGEST_NAME)


def _dtype_label(dtype: object) -> str:
    """Return a dtype's name, without the members of an enum, which are a column's contents."""
    return re.sub(r"(?is)\b(enum)\(.*", r"\1", str(dtype))


def column_list(names: Collection[object], types: Iterable[object] | None = None, labeller: Labeller = label) -> str:
    shown = [labeller(name) for name in islice(names, MOST_COLUMNS)]
    if types is not None:
        shown = [f"{name} ({_dtype_label(dtype)})" for name, dtype in zip(shown, types, strict=False)]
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
    if issubclass(kind, _CONTAINERS):
        return f"{kind.__name__} of {plural(len(value), 'item')}"
    name = type_name(kind)
    if not is_eager(value):
        return name
    if not hasattr(kind, "columns"):
        return f"{name}, shape {tuple(value.shape)}, {_dtype_label(value.dtype)}"
    if name.startswith("pyarrow."):
        columns = column_list(value.schema.names, value.schema.types, labeller)
    else:
        columns = column_list(value.columns, value.dtypes, labeller)
    rows, width = value.shape
    index = [labeller(level) for level in getattr(getattr(value, "index", None), "names", ()) if level is not None]
    indexed = f", indexed by {', '.join(index)}" if index else ""
    return f"{name}, {plural(rows, 'row')} × {plural(width, 'column')}{indexed}: {columns}"


def is_eager(value: object) -> bool:
    """Whether a value is an array or a table whose shape is known without computing anything."""
    libraries = {base.__module__.partition(".")[0] for base in type(value).__mro__}
    return bool(libraries & _EAGER) and hasattr(type(value), "shape")


def value_as_text(namespace: Namespace, path: str) -> str | None:
    """What `{path}` stands for in a prompt, or None if it names nothing."""
    name, *attributes = path.split(".")
    try:
        value = visible(namespace)[name]
        for attribute in attributes:
            value = getattr(value, attribute)
        secret_variables.notice({path: value})
        if _is_large(value):
            text = None
        elif is_eager(value) and hasattr(value, "to_string"):
            text = value.to_string()
        else:
            text = str(value)
    except Exception:
        return None
    return text if text is not None and len(text) <= LONGEST_VALUE else f"`{path}` ({describe(value)})"


def _is_large(value: Any) -> bool:
    if is_eager(value):
        return math.prod(value.shape) > MOST_CELLS
    if isinstance(value, (str, bytes, *_CONTAINERS)):
        return len(value) > (LONGEST_VALUE if isinstance(value, str | bytes) else MOST_CELLS)
    return False
