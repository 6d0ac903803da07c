"""Arrow and DuckDB, which have no display options. Their rows are fetched and laid out here."""

import builtins
import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partialmethod
from typing import Any

from jazz_nb.core import scene_texts
from jazz_nb.core.text import clip
from jazz_nb.kernel.keep.kinds import is_a
from jazz_nb.kernel.tables.options import EDGE_ROWS, LONGEST_TEXT, MOST_ROWS, Replacement, UsersOptions

_MAKES_ARROW = re.compile(r"arrow|\bp[aq]\.|_table\(")
_print = print


@dataclass(frozen=True, slots=True)
class _Grid:
    names: Sequence[str]
    rows: Sequence[Sequence[object]]
    footer: str = ""

    def text(self) -> str:
        lines = [" | ".join(map(_cell, row)) for row in [self.names, *self.rows]]
        return "\n".join([*lines, self.footer] if self.footer else lines)

    def markup(self) -> str:
        def line(row: Sequence[object], tag: str) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(_cell(cell))}</{tag}>" for cell in row) + "</tr>"

        body = "".join(line(row, "td") for row in self.rows)
        return f'<table class="dataframe">{line(self.names, "th")}{body}</table>{self.footer}'


def duckdb(module: Any, users: UsersOptions) -> Iterator[Replacement]:
    def text(relation: Any) -> str:
        return _of_relation(relation).text()

    def bundle(relation: Any, **_: object) -> dict[str, str]:
        grid = _of_relation(relation)
        return {"text/plain": grid.text(), "text/html": grid.markup()}

    kind = module.DuckDBPyRelation
    yield kind, "__repr__", text
    yield kind, "__str__", text
    yield kind, "_repr_mimebundle_", bundle
    yield kind, "show", partialmethod(kind.show, max_width=10 * LONGEST_TEXT, max_col_width=LONGEST_TEXT)


def arrow(shell: Any, code: str) -> Iterator[Replacement]:
    """Arrow's types are closed to change, so its tables are caught on their way to a display, or to `print`."""
    represent = shell.display_formatter.format

    def formatted(value: object, *rest: Any, **named: Any) -> Any:
        if _is_arrow(value):
            return {"text/plain": _of_arrow(value).text()}, {}
        return represent(value, *rest, **named)

    yield shell.display_formatter, "format", formatted
    # Only where it may be needed: a compiler such as Numba knows the real `print` by its identity.
    if _MAKES_ARROW.search(code) or any(map(_is_arrow, list(shell.user_ns.values()))):
        yield builtins, "print", _print_with_arrow


def _print_with_arrow(*values: object, **named: Any) -> None:
    _print(*(_of_arrow(value).text() if _is_arrow(value) else value for value in values), **named)


def _is_arrow(value: object) -> bool:
    return is_a(value, "pyarrow", "Table", "RecordBatch")


def _of_arrow(table: Any) -> _Grid:
    def rows(part: Any) -> list[Sequence[object]]:
        return list(zip(*(column.to_pylist() for column in part.columns), strict=True))

    names = [f"{field.name} ({field.type})" for field in table.schema]
    if len(table) <= MOST_ROWS:
        return _Grid(names, rows(table))
    edges = [*rows(table[:EDGE_ROWS]), ["..."], *rows(table[-EDGE_ROWS:])]
    return _Grid(names, edges, scene_texts.TABLE_SIZE.format(rows=len(table), columns=len(names)))


def _of_relation(relation: Any) -> _Grid:
    """Its rows are not counted, which could take a whole scan."""
    names = [f"{name} ({kind})" for name, kind in zip(relation.columns, relation.types, strict=True)]
    rows = relation.limit(MOST_ROWS + 1).project("columns(*)::varchar").fetchall()
    if len(rows) <= MOST_ROWS:
        return _Grid(names, rows)
    return _Grid(names, rows[: 2 * EDGE_ROWS], scene_texts.FIRST_ROWS.format(shown=2 * EDGE_ROWS, least=MOST_ROWS))


def _cell(value: object) -> str:
    return "NULL" if value is None else clip(str(value), LONGEST_TEXT).replace("\n", "\\n")
