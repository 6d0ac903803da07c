"""The Markdown around the running cell. A kernel is never sent any, so it comes from the notebook as last saved."""

import json
import os
import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

from jazz_nb.core.cells import ExecutedCell
from jazz_nb.core.events import Json
from jazz_nb.runtime.secrets import mask

LARGEST_NOTEBOOK = 50 << 20  # bytes
REACH = 8  # cells above

_EMBEDDED = re.compile(r"(data:[\w/+.-]{1,60});base64,[\w+/=]+")


def markdown_near(shell: Any, running: ExecutedCell, earlier: Sequence[ExecutedCell]) -> list[str]:
    """Return the Markdown cells a little above the running cell and right below it, in the notebook's order.

    A cell that was typed since the last save is not in the file. It is taken to follow the newest that is.
    """
    saved = _saved_cells(shell)
    places = (_place_of(cell, saved) for cell in [running, *reversed(earlier)])
    place = next((place for place in places if place is not None), None)
    if place is None:
        return []
    below = takewhile(lambda cell: cell["cell_type"] == "markdown", saved[place + 1 :])
    near = [*saved[max(0, place - REACH) : place], *below]
    texts = (_EMBEDDED.sub(r"\1", _source(cell)) for cell in near if cell["cell_type"] == "markdown")
    return list(filter(None, texts))


def _saved_cells(shell: Any) -> list[Json]:
    named = Path(shell.user_ns.get("__vsc_ipynb_file__") or os.environ.get("JPY_SESSION_NAME", ""))
    # An older server names it from its own root. The kernel starts in the notebook's folder.
    path = named if named.is_absolute() else Path(shell.starting_dir, named.name)
    if path.suffix != ".ipynb" or not path.is_file() or path.stat().st_size > LARGEST_NOTEBOOK:
        return []
    cells: list[Json] = json.loads(path.read_bytes())["cells"]
    return cells


def _place_of(executed: ExecutedCell, saved: Sequence[Json]) -> int | None:
    code = {place: cell for place, cell in enumerate(saved) if cell["cell_type"] == "code"}
    by_id = (place for place, cell in code.items() if executed.cell_id and cell.get("id") == executed.cell_id)
    by_source = (place for place, cell in code.items() if _source(cell) == executed.source)
    return next(by_id, next(by_source, None))


def _source(cell: Json) -> str:
    return mask("".join(cell["source"]).strip())
