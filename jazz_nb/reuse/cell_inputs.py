"""Whether the cells that a recorded run read or was told of are still the same."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from jazz_nb.common.formatting import digest
from jazz_nb.loop.ports import Notebook
from jazz_nb.record import cells
from jazz_nb.record.events import SeenCell
from jazz_nb.record.state import State

CellVerdict = Literal["same", "edited", "changed", "unknown"]  # it has `changed` if only the answer is out of date

_OF_CELLS = re.compile(
    r"(?i)\b(cells?|bugs?|(my|your|this|the) (code|function)|above(?! \W*(\d|(the )?(average|mean|median))))\b"
)


def compared(state: State, notebook: Notebook | None, has_code: bool) -> Iterator[tuple[str, CellVerdict]]:
    """Yield each such input, in words, with its verdict.

    A run is told of all the cells whatever it is asked. They count if it has no code, or if it speaks of cells.
    """
    opened = state.opened
    if state.edits:
        stand = not notebook or cells.edits_stand(state.edits, opened, notebook.cells, notebook.above)
        yield "the cell that it edited", "same" if stand else "edited"
        return
    if notebook and state.ended and (not has_code or _OF_CELLS.search(f"{opened.prompt}\n{state.ended.answer}")):
        if not cells.is_still_above(opened, notebook.above):
            yield "the cell above", "changed"
        yield from ((f"the cell `{then.title}`", "changed") for then in opened.cells if _is_edited(then, notebook))
    for then in dict.fromkeys(state.cells_read):
        yield f"the cell `{then.title}`", _of_outputs(then, notebook) if notebook else "unknown"
    if _may_be_about_the_error(state):
        failures = opened.failures
        name = f"the {failures[-1].error} of the cell `{failures[-1].title}`"
        yield name, _of_failures(failures, notebook) if notebook else "unknown"


def _is_edited(then: SeenCell, notebook: Notebook) -> bool:
    """With ids, a cell that is missing has only yet to run."""
    cell = next(cells.successors(then, notebook.cells), None)
    return digest(cell.source) != then.source if cell else not (then.cell_id and notebook.has_ids)


def _may_be_about_the_error(state: State) -> bool:
    """A run is told the last traceback whatever it is asked, and most have nothing to do with it."""
    opened = state.opened
    answer = state.ended.answer if state.ended else ""
    return bool(opened.failures) and (opened.follows_a_failure or opened.failures[-1].error in answer)


def _of_outputs(then: SeenCell, notebook: Notebook) -> CellVerdict:
    cell = next(cells.successors(then, notebook.cells), None)
    if cell is None:
        # Ids tell an edited cell from one that has not run, such as a cell further down. Without them it may be either.
        return "unknown" if then.cell_id and notebook.has_ids else "edited"
    now = cells.seen(cell, notebook.outputs(cell))
    if now.source != then.source:
        return "edited"
    if not (now.shown and then.shown):
        return "unknown"
    return "same" if now.shown == then.shown else "changed"


def _of_failures(then: Sequence[SeenCell], notebook: Notebook) -> CellVerdict:
    """A new error makes `why?` another question. One that has been mended makes no new run, or Run All would."""
    known = [(cell.source, cell.shown) for cell in then]
    now = [(cell.source, cell.shown) for cell in map(cells.seen, cells.failed(notebook.cells))]
    if now and now[-1] not in known:
        return "edited"
    return "same" if now[-1:] == known[-1:] else "unknown"
