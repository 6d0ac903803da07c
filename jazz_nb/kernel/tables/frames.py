"""pandas and polars, which are widened through their own options."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import wraps
from itertools import chain
from typing import Any

from jazz_nb.core import prompts
from jazz_nb.kernel.swap import Replacement
from jazz_nb.kernel.tables.options import (
    EDGE_ROWS,
    LONGEST_TEXT,
    MOST_COLUMNS,
    MOST_ITEMS,
    MOST_ROWS,
    Options,
    UsersOptions,
    rows_shown,
)

_PANDAS_ROWS = {"display.max_rows": MOST_ROWS, "display.min_rows": 2 * EDGE_ROWS}
_PANDAS_TEXT = _PANDAS_ROWS | {
    "display.max_columns": MOST_COLUMNS,
    "display.max_colwidth": LONGEST_TEXT,
    "display.max_seq_items": MOST_ITEMS,
    "display.width": sys.maxsize,
    "display.large_repr": "truncate",
    "display.show_dimensions": "truncate",
}
_STYLER = {"styler.render.max_rows": MOST_ROWS}

# Each option's keyword, and the environment variable in which polars keeps it.
_POLARS = {
    "tbl_rows": "POLARS_FMT_MAX_ROWS",
    "tbl_cols": "POLARS_FMT_MAX_COLS",
    "tbl_width_chars": "POLARS_TABLE_WIDTH",
    "fmt_str_lengths": "POLARS_FMT_STR_LEN",
    "fmt_table_cell_list_len": "POLARS_FMT_TABLE_CELL_LIST_LEN",
}


def pandas(module: Any, users: UsersOptions) -> Iterator[Replacement]:
    def context(table: Any) -> Any:
        return _pandas_context(users, _PANDAS_TEXT | {"display.max_rows": rows_shown(table)})

    users.note(_pandas_options(_PANDAS_TEXT | _STYLER))
    for kind in (module.DataFrame, module.Series, module.Index):
        yield _wrap_method(context, kind, "__repr__")
    yield _wrap_method(lambda _: _pandas_context(users, _PANDAS_ROWS), module.DataFrame, "_repr_html_")


def styler(module: Any, users: UsersOptions) -> Iterator[Replacement]:
    """A Styler has no text of its own, and its HTML has up to a quarter of a million cells."""

    def text(table: Any) -> str:
        with _pandas_context(users, {"styler.render.max_rows": rows_shown(table.data)}):
            lines: str = table.to_string(delimiter=" | ").rstrip("\n")
        size = prompts.TABLE_SIZE.format(rows=len(table.index), columns=len(table.columns))
        return f"{lines}\n{size}" if len(table.index) > MOST_ROWS else lines

    yield module.Styler, "__repr__", text
    yield _wrap_method(lambda _: _pandas_context(users, _STYLER), module.Styler, "_repr_html_")


def polars(module: Any, users: UsersOptions) -> Iterator[Replacement]:
    def context(table: Any) -> Any:
        wanted = {
            "tbl_rows": rows_shown(table),
            "tbl_cols": MOST_COLUMNS,
            "tbl_width_chars": 65_535,  # the most that it takes
            "fmt_str_lengths": LONGEST_TEXT,
            "fmt_table_cell_list_len": MOST_ITEMS,
        }
        return module.Config(**users.overrides(wanted, _polars_options()))

    users.note(_polars_options())
    for kind in (module.DataFrame, module.Series):
        yield _wrap_method(context, kind, "__str__")


def _wrap_method(context: Callable[[Any], AbstractContextManager[object]], kind: type, name: str) -> Replacement:
    """Return a replacement for a method, which runs it inside the context for its table."""
    method = getattr(kind, name)

    @wraps(method)
    def replaced(table: object) -> object:
        with context(table):
            return method(table)

    return kind, name, replaced


def _pandas_context(users: UsersOptions, wanted: Options) -> Any:
    overrides = users.overrides(wanted, _pandas_options(wanted))
    if "display.max_rows" not in overrides:  # the two only make sense together
        overrides.pop("display.min_rows", None)
    return sys.modules["pandas"].option_context(*chain(*overrides.items())) if overrides else nullcontext()


def _pandas_options(names: Options) -> Options:
    return {name: sys.modules["pandas"].get_option(name) for name in names}


def _polars_options() -> Options:
    return {keyword: os.environ.get(variable) for keyword, variable in _POLARS.items()}
