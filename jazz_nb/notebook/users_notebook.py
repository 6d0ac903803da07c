"""The notebook as it stands when a request is made."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from typing import Any

from jazz_nb.common.formatting import one_line
from jazz_nb.common.libraries import shown_without_libraries
from jazz_nb.common.shell import Namespace, users_shell
from jazz_nb.masking.secrets import mask
from jazz_nb.notebook import origin
from jazz_nb.notebook.cell_log import log_of, readable
from jazz_nb.record.cells import OURS, CellOutput, ExecutedCell, PastCell
from jazz_nb.record.events import Json
from jazz_nb.scene import SECONDS
from jazz_nb.scene.deadline import Deadline

LARGEST_NOTEBOOK = 50 << 20  # bytes
REACH = 8  # cells above

_EMBEDDED = re.compile(r"(data:[\w/+.-]{1,60});base64,[\w+/=]+")


class KernelNotebook:
    """Implements `loop.ports.Notebook`, whose members are described there."""

    def __init__(self, shell: Any, with_agent_cells: bool) -> None:
        self._shell = shell
        self._log = log_of(shell)
        # `labextension/src/lab/asking.ts` sends this along with an agent cell.
        self._above: Json = (getattr(shell, "parent_header", {}).get("metadata") or {}).get("jazz_nb_above", {})
        self._log.notice_secrets(self._above.get("source", ""))
        self._with_agent_cells = with_agent_cells

    @cached_property
    def cells(self) -> list[ExecutedCell]:
        real = (cell for cell in self._log.cells() if not cell.is_a_dry_run)
        cells = [cell for cell in real if self._with_agent_cells or not cell.is_agents]
        if not (above := self.above):
            return cells
        others = [cell for cell in cells if cell.number != above.number and cell.cell_id != above.cell_id]
        return sorted([*others, above], key=lambda cell: cell.number or math.inf)

    @cached_property
    def above(self) -> ExecutedCell | None:
        """The front end knows its text and its id. It also knows its error, where the log was not there to hear it."""
        typed = mask(self._above.get("source", ""))
        if not (source := OURS.sub("", typed).strip()):
            return None
        unrun = ExecutedCell(0, source, is_whole=False)
        cell = next((cell for cell in self._log.cells() if cell.source == source), unrun)
        if cell.number:
            self._log.identify(cell.number, self._above["id"])
        error = cell.error or ("" if cell.is_whole else one_line(readable(self._above["error"]), 300))
        return replace(cell, cell_id=self._above["id"], error=error, typed=typed)

    @property
    def has_ids(self) -> bool:
        return bool(self._log.running.cell_id)

    def outputs(self, cell: ExecutedCell) -> list[CellOutput]:
        return self._log.outputs(cell.number)

    def traceback(self, cell: ExecutedCell) -> str:
        errors = [output.data["text/plain"] for output in self.outputs(cell) if output.kind == "error"]
        return shown_without_libraries(errors[-1]) if errors else cell.error

    def past_cells(self, runs: Mapping[int, str]) -> list[PastCell]:
        """Return all that has been executed. `runs` has the run that each cell made, by the cell's number."""
        values = self._shell.history_manager.output_hist
        return [
            PastCell(number=cell.number, run=runs[cell.number])
            if cell.number in runs
            else cell.model_copy(update={"gave_a_value": cell.number in values})
            for cell in self._log.executions()
            if cell.number in runs or (cell.source.strip() and not ExecutedCell(cell.number, cell.source).is_agents)
        ]

    def markdown(self) -> list[str]:
        running = self._log.running
        return Deadline(SECONDS).attempt(lambda: _markdown_near(running, self.cells)) or []


def notebook_of(namespace: Namespace, with_agent_cells: bool = True) -> KernelNotebook | None:
    """Return the notebook, if these are its variables. An agent that was given others has no business with it."""
    shell = users_shell()
    return KernelNotebook(shell, with_agent_cells) if shell and namespace is shell.user_ns else None


# A kernel is never sent any Markdown, so that comes from the notebook as it was last saved.


def _markdown_near(running: ExecutedCell, earlier: Sequence[ExecutedCell]) -> list[str]:
    """Return the Markdown cells a little above the running cell and right below it, in the notebook's order.

    A cell that was typed since the last save is not in the file. It is taken to follow the newest that is.
    """
    saved = _saved_cells()
    places = (_place_of(cell, saved) for cell in [running, *reversed(earlier)])
    place = next((place for place in places if place is not None), None)
    if place is None:
        return []
    below = takewhile(lambda cell: cell["cell_type"] == "markdown", saved[place + 1 :])
    near = [*saved[max(0, place - REACH) : place], *below]
    texts = (_EMBEDDED.sub(r"\1", _source(cell)) for cell in near if cell["cell_type"] == "markdown")
    return list(filter(None, texts))


def _saved_cells() -> list[Json]:
    path = origin.path()
    if not path or path.suffix != ".ipynb" or not path.is_file() or path.stat().st_size > LARGEST_NOTEBOOK:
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
