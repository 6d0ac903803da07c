"""Whether the cells that a recorded run read, or whose error it was told, still show the same."""

from collections.abc import Iterator, Sequence
from typing import Literal

from jazz_nb.loop.ports import Notebook
from jazz_nb.record import cells
from jazz_nb.record.events import SeenCell
from jazz_nb.record.state import State

CellVerdict = Literal["same", "changed", "unknown"]


def compared(state: State, notebook: Notebook | None) -> Iterator[tuple[str, CellVerdict]]:
    """Yield each such input, in words, with its verdict."""
    for then in dict.fromkeys(state.cells_read):
        yield f"the cell `{then.title}`", _of_outputs(then, notebook) if notebook else "unknown"
    if _may_be_about_the_error(state):
        failures = state.opened.failures
        name = f"the {failures[-1].error} of the cell `{failures[-1].title}`"
        yield name, _of_failures(failures, notebook) if notebook else "unknown"


def _may_be_about_the_error(state: State) -> bool:
    """A run is told the last traceback whatever it is asked, and most have nothing to do with it."""
    opened = state.opened
    answer = state.ended.answer if state.ended else ""
    return bool(opened.failures) and (opened.follows_a_failure or opened.failures[-1].error in answer)


def _of_outputs(then: SeenCell, notebook: Notebook) -> CellVerdict:
    cell = next(cells.successors(then, notebook.cells), None)
    if cell is None:
        # Ids tell an edited cell from one that has not run, such as a cell further down. Without them it may be either.
        return "unknown" if then.cell_id and notebook.has_ids else "changed"
    now = cells.seen(cell, notebook.outputs(cell))
    if now.source != then.source:
        return "changed"
    if not (now.shown and then.shown):
        return "unknown"
    return "same" if now.shown == then.shown else "changed"


def _of_failures(then: Sequence[SeenCell], notebook: Notebook) -> CellVerdict:
    """A new error makes `why?` another question. One that has been mended makes no new run, or Run All would."""
    known = [(cell.source, cell.shown) for cell in then]
    now = [(cell.source, cell.shown) for cell in map(cells.seen, cells.failed(notebook.cells))]
    if now and now[-1] not in known:
        return "changed"
    return "same" if now[-1:] == known[-1:] else "unknown"
