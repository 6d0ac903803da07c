"""Which runs and cells came before a run, and still counted when it began.

A cell may have been executed many times, and a run may have been undone. An export has each piece of work once.
"""

import math
from contextlib import suppress

from jazz_nb.common.errors import StoreError
from jazz_nb.record.cells import PastCell
from jazz_nb.store import past_cells
from jazz_nb.views.transcript import Transcript

Past = dict[PastCell, Transcript | None]  # in order, each agent cell with its run


def chain_to(run: Transcript) -> list[Transcript]:
    """Return the runs that it follows, oldest first, and then itself. Of one cell's runs, only the latest counts."""
    found = {run.folder.id: run}
    waiting = [run]
    while waiting:
        later = waiting.pop()
        for follows in {later.state.opened.follows, _latest(later).state.opened.follows}.difference(found):
            if follows and follows < run.folder.id and (earlier := _read(run, follows)):
                found[follows] = earlier
                waiting.append(earlier)
    latest = {_cell_of(found[each]): each for each in sorted(found)}
    return [found[each] for each in sorted(latest.values())]


def undone_at(run: Transcript) -> float:
    """Return when its latest execution was undone, which is the last thing on record, or else infinity."""
    latest = run if run.state.undo else _latest(run)
    return latest.record.at if latest.state.undo else math.inf


def past_of(run: Transcript) -> Past:
    """Return the cells that had been executed, less the agent's that had been undone."""
    past = {cell: _read(run, cell.run) if cell.run else None for cell in past_cells.read(run.folder)}
    return {cell: earlier for cell, earlier in past.items() if not (earlier and undone_at(earlier) <= run.started)}


def put_back(earlier: Transcript, later: Transcript) -> set[str]:
    """Return the variables that a run updated, and that the next execution of its request found as they were before."""
    then, now = earlier.state.run_changes, later.state.run_changes
    updated = then.read.intersection(then.changed) if later.state.opened.key == earlier.state.opened.key != "" else ()
    return {name for name in updated if now.before.get(name) == then.before[name]}


def _latest(run: Transcript) -> Transcript:
    """Return the newest run that reproduced it, or else itself."""
    newest = max((folder.id for folder in run.folder.reproductions()), default=None)
    return (_read(run, newest) if newest else None) or run


def _cell_of(run: Transcript) -> object:
    opened = run.state.opened
    return (opened.key, opened.origin.cell_id) if opened.origin.cell_id and opened.key else run.folder.id


def _read(run: Transcript, other: str) -> Transcript | None:
    with suppress(StoreError):
        return Transcript.read(run.folder.sibling(other))
    return None
