"""DuckDB, which takes its display options only as arguments of `show`."""

import io
from collections.abc import Iterator
from contextlib import redirect_stdout
from functools import partialmethod
from typing import Any

from jazz_nb.kernel.swap import Replacement
from jazz_nb.kernel.tables.options import LONGEST_TEXT, MOST_ROWS, UsersOptions

_WIDE = {"max_width": 10 * LONGEST_TEXT, "max_col_width": LONGEST_TEXT, "max_rows": MOST_ROWS}


def duckdb(module: Any, users: UsersOptions) -> Iterator[Replacement]:
    kind = module.DuckDBPyRelation
    yield kind, "show", partialmethod(kind.show, **_WIDE)
    yield kind, "__repr__", _render
    yield kind, "__str__", _render
    yield kind, "_repr_mimebundle_", lambda relation, **_: {"text/plain": _render(relation)}


def _render(relation: Any) -> str:
    with redirect_stdout(io.StringIO()) as text:
        relation.show()
    return text.getvalue()
