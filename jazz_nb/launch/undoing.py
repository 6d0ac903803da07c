"""Undoes a run: all of what can be taken back, or nothing. `kernel.undo` has the theory."""

import os
from collections.abc import Mapping
from contextlib import ExitStack, closing

from jazz_nb.core import effects
from jazz_nb.core.changes import StepChanges
from jazz_nb.core.errors import Refusal
from jazz_nb.core.events import Undone, UndoStarted
from jazz_nb.core.formatting import listed
from jazz_nb.core.state import State
from jazz_nb.core.syntax import Syntax
from jazz_nb.handle import RunHandle
from jazz_nb.kernel.audit.files import Files
from jazz_nb.kernel.audit.trail import Trail
from jazz_nb.kernel.ownership import Ownership
from jazz_nb.kernel.snapshots.process_state import FOLDER
from jazz_nb.kernel.undo.file_reversal import FileReversal
from jazz_nb.kernel.undo.reversal import Reversal
from jazz_nb.runtime.driver import commit
from jazz_nb.runtime.ports import Observer
from jazz_nb.store.folder import RunFolder, writing
from jazz_nb.store.journal import Journal
from jazz_nb.views import redraw


def undo(run: RunHandle, ownership: Ownership, force: bool, syntax: Syntax) -> Undone:
    """Raises a `Refusal`, with nothing changed, if it would replace later work or could not do all that it should."""
    with writing(run.folder.path), run.folder.owned(), ExitStack() as stack:
        state = run.state
        if isinstance(state.undo, Undone):
            raise Refusal(f"Run {run.id} has been undone already.")
        files = Files(run.folder.store)
        recovered = StepChanges() if state.undo else recover(run.folder, state, files)
        run_changes = state.run_changes.after(recovered)
        variables = Reversal(ownership, run.folder, run_changes)
        paths = FileReversal(files, run.folder, run_changes)
        stack.callback(paths.discard_staged)
        try:
            paths.stage()
            if not force and (objection := _objection(variables, paths)):
                raise Refusal(
                    f"Run {run.id} was not undone, and nothing was changed. {objection}, pass {syntax.force}."
                )
            not_put_aside = variables.put_aside()
            paths.put_aside()
        except OSError as error:
            raise Refusal(
                f"Run {run.id} was not undone, and nothing was changed: {error}. Fix that, and undo again."
            ) from None
        journal = stack.enter_context(closing(Journal(run.folder.journal)))
        state = commit(state, journal, Observer(), UndoStarted(changes=recovered or None))
        if FOLDER in run_changes.process:
            os.chdir(files.home)
        try:
            paths.carry_out()
        except OSError as error:
            raise Refusal(f"The undo of run {run.id} was cut short: {error}. Fix that, and undo again.") from None
        variables.carry_out()
        commit(state, journal, Observer(), undone := _outcome(state, variables, paths, not_put_aside))
    redraw.after_undo(run.folder)
    return undone


def recover(folder: RunFolder, state: State, files: Files) -> StepChanges:
    """Return what a step did outside the kernel before it was killed."""
    killed = state.started - state.orphans
    return Trail(folder.former, min(killed)).recover(files, state.run_changes) if killed else StepChanges()


def _objection(variables: Reversal, paths: FileReversal) -> str:
    if conflicts := [*variables.conflicts, *paths.conflicts]:
        return f"Changed since it ended: {listed(conflicts)}. To put that aside in the store and undo anyway"
    if damaged := variables.damaged | paths.damaged:
        return f"This cannot be brought back: {listed(_with_reasons(damaged), '; ')}. To undo the rest"
    if in_use := paths.in_use:
        return f"This kernel has {listed(in_use)} open, and would not see the change. Close it first or"
    return ""


def _outcome(state: State, variables: Reversal, paths: FileReversal, not_put_aside: Mapping[str, str]) -> Undone:
    files = _with_reasons(paths.unkept | paths.damaged)
    killed = state.started.union(step for step, outcome in state.uncertain if outcome == "unknown")
    lasting = [each.told(killed) for each in effects.outlasting_undo(state.effects, state.run_changes)]
    return Undone(
        restored=(*variables.restored, *paths.restored),
        removed=(*variables.removed, *paths.removed),
        remaining=(
            *_with_reasons(variables.unkept | variables.damaged),
            *(f"the memory that {pair} shared (they are separate copies now)" for pair in variables.unshared()),
            *files,
            *lasting,
            *(facet for facet in state.run_changes.process if facet != FOLDER),
            *(f"your later value of {name}, which is gone: {why}" for name, why in not_put_aside.items()),
        ),
        effects_remain=bool(files or lasting),
    )


def _with_reasons(reasons: Mapping[str, str]) -> list[str]:
    return [f"{name} ({why})" for name, why in reasons.items()]
