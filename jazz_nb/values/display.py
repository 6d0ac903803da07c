"""How much of a table is shown, and which display options may be overridden to show it."""

import math
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from functools import wraps
from typing import Any

from jazz_nb.common.swap import Replacement

Options = Mapping[str, Any]

MOST_ROWS = 60
MOST_CELLS = 1_000  # in which any number of rows is shown, such as the types of a wide table
EDGE_ROWS = 5  # at each end of a longer table

# Far past where a result is offloaded. They keep one freak table from taking minutes to lay out.
MOST_COLUMNS = 2_000
MOST_ITEMS = 2_000  # of a list in a cell, or of an index
LONGEST_TEXT = 50_000


def rows_shown(table: Any) -> int:
    """Return the most rows to show of a table."""
    is_small = len(table) <= MOST_ROWS or math.prod(table.shape) <= MOST_CELLS
    return max(len(table), MOST_ROWS) if is_small else 2 * EDGE_ROWS


class UsersOptions:
    """The display options as a run first found them. One that differs later was set by the agent, and holds."""

    def __init__(self) -> None:
        self._found: dict[str, Any] = {}

    def note(self, options: Options) -> None:
        self._found = {**options, **self._found}

    def overrides(self, wanted: Options, current: Options) -> dict[str, Any]:
        """Return those of the `wanted` options that the agent has not set itself."""
        return {name: value for name, value in wanted.items() if current[name] == self._found[name]}


def wrap_method(context: Callable[[Any], AbstractContextManager[object]], kind: type, name: str) -> Replacement:
    """Return a replacement for a method, which runs it inside the context for its table."""
    method = getattr(kind, name)

    @wraps(method)
    def replaced(table: object) -> object:
        with context(table):
            return method(table)

    return kind, name, replaced
