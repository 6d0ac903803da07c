"""DuckDB. A relation is a query, whose rows are in the database. So it has no content to hash or to hold."""

import io
from collections.abc import Iterator
from contextlib import redirect_stdout
from functools import partialmethod
from typing import Any

from jazz_nb.common.swap import Replacement
from jazz_nb.values.adapter import Layout, Leaf
from jazz_nb.values.display import LONGEST_TEXT, MOST_ROWS, UsersOptions

_WIDE = {"max_width": 10 * LONGEST_TEXT, "max_col_width": LONGEST_TEXT, "max_rows": MOST_ROWS}


class Relations(Leaf):
    library = "duckdb"
    types = ("DuckDBPyRelation",)
    is_lazy = True

    def describe(self, relation: Any) -> Layout:
        return Layout(names=relation.columns, dtypes=relation.types)

    def widen(self, users: UsersOptions) -> Iterator[Replacement]:
        """DuckDB takes its display options only as arguments of `show`."""
        kind = self.module.DuckDBPyRelation
        yield kind, "show", partialmethod(kind.show, **_WIDE)
        yield kind, "__repr__", _render
        yield kind, "__str__", _render
        yield kind, "_repr_mimebundle_", lambda relation, **_: {"text/plain": _render(relation)}


def _render(relation: Any) -> str:
    with redirect_stdout(io.StringIO()) as text:
        relation.show()
    return text.getvalue()
