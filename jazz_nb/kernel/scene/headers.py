"""Finding a table's header among its first rows.

A file does not say whether it has one, and a first row of data must not be sent as if it were. So a row counts as
the header only if nothing in it looks like data, and it looks unlike the rows below, in a column or as a whole.
"""

import re
from collections import Counter
from collections.abc import Sequence
from enum import IntEnum
from itertools import pairwise

from jazz_nb.core import prompts
from jazz_nb.core.formatting import plural
from jazz_nb.kernel.variables import column_list

Cells = Sequence[str]

SAMPLE = 100  # rows
FEWEST_FOR_CATEGORIES = 8

_MISSING = {"", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"}
_VALUE = re.compile(r"[\W_]*\d[\d\W_eETZ]*|(?i:true|false)|\S+@\S+\.\w+|\w+://\S+")
_YEAR = re.compile(r"(19|20)\d\d")


class _Form(IntEnum):
    """From the most like a column's name to the least."""

    WORDS = 0
    WITH_DIGITS = 1
    VALUE = 2  # a number, a date, a boolean or an address


def describe(rows: Sequence[Cells]) -> list[str]:
    """Return phrases on where the header is and what it names, or else on how many columns there are."""
    if not any(map(_count_filled, rows)):
        return []
    width = usual_width(rows)
    start = next((index for index, row in enumerate(rows) if _spans(row, width)), None)
    if start is None or not _is_header(rows[start], [row for row in rows[start + 1 :] if len(row) == width]):
        return [prompts.NO_HEADER.format(columns=plural(width, "column"))]
    title = [prompts.TITLE.format(lines=plural(start, "row"))] if start else []
    return [*title, prompts.COLUMNS.format(names=column_list(rows[start]))]


def usual_width(rows: Sequence[Cells]) -> int:
    widths = Counter(len(row) for row in rows if row)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _count_filled(row: Cells) -> int:
    return sum(1 for cell in row if cell.strip())


def _spans(row: Cells, width: int) -> bool:
    """Whether the row is the table's. A title has fewer cells, or is padded with empty ones."""
    if len(row) != width:
        return False
    has_unnamed_index = not row[0].strip() and _count_filled(row) == width - 1
    return _count_filled(row) > (0 if has_unnamed_index else width / 2)


def _is_header(row: Cells, below: Sequence[Cells]) -> bool:
    columns = [
        (name.strip(), [other[index].strip() for other in below if _is_given(other[index])])
        for index, name in enumerate(row)
        if _is_given(name)
    ]
    values = [name for name, _ in columns if _form(name) is _Form.VALUE]
    if any(name in cells for name, cells in columns):
        return False
    if values:
        return _are_years(values)
    if below and _is_lowercase(row) and not any(map(_is_lowercase, below)):
        return True
    return any(_stands_out(name, cells) for name, cells in columns if cells)


def _is_lowercase(row: Cells) -> bool:
    """Whether its cells are all written as a program's names are."""
    return all(cell.strip().isidentifier() and cell.islower() for cell in row if cell)


def _is_given(cell: str) -> bool:
    return cell.strip().lower() not in _MISSING


def _are_years(names: Sequence[str]) -> bool:
    """Whether they are three or more years at even steps, as in a table with a column for each."""
    if len(names) < 3 or not all(map(_YEAR.fullmatch, names)):
        return False
    steps = {int(later) - int(earlier) for earlier, later in pairwise(names)}
    return len(steps) == 1 and steps != {0}


def _stands_out(name: str, cells: Sequence[str]) -> bool:
    """Whether a cell is unlike those below it: by its form, or by not recurring in a column of categories."""
    are_categories = len(cells) >= FEWEST_FOR_CATEGORIES and min(Counter(cells).values()) > 1
    return are_categories or _form(name) < min(map(_form, cells))


def _form(cell: str) -> _Form:
    if _VALUE.fullmatch(cell[:200]):
        return _Form.VALUE
    return _Form.WITH_DIGITS if re.search(r"\d", cell) else _Form.WORDS
