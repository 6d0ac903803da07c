"""NumPy, whose options cannot leave out rows and keep columns, and whose methods cannot be replaced."""

import sys
from collections.abc import Iterator
from typing import Any

from jazz_nb.kernel.swap import Replacement
from jazz_nb.kernel.tables.options import EDGE_ROWS, MOST_COLUMNS, Options, UsersOptions, rows_shown

_WIDE = {"linewidth": sys.maxsize, "threshold": sys.maxsize}


def numpy(module: Any, users: UsersOptions) -> Iterator[Replacement]:
    """Replaces the private function that both `str` and `repr` have ended in since NumPy 1.14."""
    printer = sys.modules[module.array2string.__wrapped__.__globals__["__name__"]]
    render = printer._array2string

    def text(array: Any, options: Options, *rest: Any, **named: Any) -> Any:
        is_table = array.ndim == 2 and array.shape[1] <= MOST_COLUMNS
        asked = {**options, "linewidth": module.get_printoptions()["linewidth"]}  # `repr` has taken a little off
        if not is_table or users.overrides(_WIDE, asked) != _WIDE:
            return render(array, options, *rest, **named)
        wide = {**options, **_WIDE}
        if len(array) <= rows_shown(array):
            return render(array, wide, *rest, **named)
        edges = module.concatenate([array[:EDGE_ROWS], array[-EDGE_ROWS:]])
        lines = render(edges, wide, *rest, **named).split("\n")
        indent = lines[-1].partition("[")[0]
        return "\n".join([*lines[:EDGE_ROWS], f"{indent}...", *lines[EDGE_ROWS:]])

    current = module.get_printoptions()
    users.note({name: current[name] for name in _WIDE})
    yield printer, "_array2string", text
