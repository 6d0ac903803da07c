"""Which runs and cells came before a run, and still counted when it began.

A cell may have been executed many times, and a run may have been undone. An export has each piece of work once.
"""

from contextlib import suppress

from jazz_nb.common.errors import StoreError
from jazz_nb.record.cells import PastCell
from jazz_nb.store import past_cells
from jazz_nb.views.transcript import Transcript

Past = dict[PastCell, Transcript | None]  # in order, each agent cell with its run


def original_id(run: Transcript) -> str:
    """Return the id by which later runs know it. A reproduction is deleted at its cell's next execution."""
    return run.folder.reproduces or run.folder.id


def chain_to(run: Transcript) -> list[Transcript]:
    """Return the runs that it follows and then itself, with only the latest execution of each cell."""
    latest = {_cell_of(run): run}
    while follows := run.state.opened.follows:
        before = [cell.run for cell in past_cells.read(run.folder) if cell.run]  # in case that one has been deleted
        earlier = next(filter(None, (_read(run, each) for each in [follows, *before[-1:]])), None)
        if earlier is None or earlier.folder.id >= run.folder.id:
            break
        latest.setdefault(_cell_of(earlier), run := earlier)
    return list(latest.values())[::-1]


def past_of(run: Transcript) -> Past:
    """Return the cells that had been executed, less the agent's that had been undone."""
    past: Past = {}
    for cell in past_cells.read(run.folder):
        earlier = _read(run, cell.run) if cell.run else None
        if not (earlier and earlier.state.undo and earlier.record.at <= run.started):  # an undo is the last record
            past[cell] = earlier
    return past


def put_back(earlier: Transcript, later: Transcript) -> set[str]:
    """Return the variables that a run updated, and that the next execution of its request found as they were before."""
    then, now = earlier.state.run_changes, later.state.run_changes
    updated = then.read.intersection(then.changed) if later.state.opened.key == earlier.state.opened.key != "" else ()
    return {name for name in updated if now.before.get(name) == then.before[name]}


def _cell_of(run: Transcript) -> object:
    opened = run.state.opened
    return (opened.key, opened.origin.cell_id) if opened.origin.cell_id and opened.key else original_id(run)


def _read(run: Transcript, other: str) -> Transcript | None:
    with suppress(StoreError):
        return Transcript.read(run.folder.sibling(other))
    return None
