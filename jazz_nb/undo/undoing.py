"""Undoes a run: all of what can be taken back, or nothing. The package's docstring has the theory."""

import os
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress

from jazz_nb.common.errors import Refusal, RunBusy, StoreError, UndoConflict
from jazz_nb.common.formatting import listed
from jazz_nb.loop.driver import commit
from jazz_nb.loop.ports import Observer
from jazz_nb.notebook import belonging, origin
from jazz_nb.observe.audit.files import Files
from jazz_nb.observe.audit.step import Trail
from jazz_nb.observe.ownership import Ownership
from jazz_nb.record import effects
from jazz_nb.record.changes import RunChanges, StepChanges
from jazz_nb.record.events import Origin, Undone, UndoStarted
from jazz_nb.record.state import State
from jazz_nb.settings.syntax import Syntax
from jazz_nb.store import replay
from jazz_nb.store.folder import RunFolder, writing
from jazz_nb.store.journal import Journal
from jazz_nb.undo.file_reversal import FileReversal
from jazz_nb.undo.replaced import ENCRYPTED
from jazz_nb.undo.reversal import Reversal
from jazz_nb.values.snapshots.process_state import FOLDER


def undo(folder: RunFolder, ownership: Ownership, force: bool, syntax: Syntax) -> Undone:
    """Raises a `Refusal`, with nothing changed, if it would replace later work or could not do all that it should."""
    with writing(folder.path), folder.owned(), ExitStack() as stack:
        state = replay.latest(folder)[1]
        if isinstance(state.undo, Undone):
            raise Refusal(f"Run {folder.id} has been undone already.")
        _require_its_notebook(folder, state.origin, ownership)
        files = Files(folder.store)
        recovered = StepChanges() if state.undo else recover(folder, state, files)
        run_changes = state.all_changes.after(recovered)
        variables = _variable_reversal(ownership, folder, run_changes, force)
        paths = FileReversal(files, folder, run_changes, force)
        stack.callback(paths.discard_staged)
        try:
            paths.stage()
            if not force and (objection := _objection(variables, paths)):
                raise UndoConflict(
                    f"Run {folder.id} was not undone, and nothing was changed. {objection}, {syntax.force}."
                )
            not_put_aside = variables.put_aside()
            paths.put_aside()
        except OSError as error:
            raise Refusal(
                f"Run {folder.id} was not undone, and nothing was changed: {error}. Fix that, and undo again."
            ) from None
        journal = stack.enter_context(closing(Journal(folder.journal)))
        state = commit(state, journal, Observer(), UndoStarted(changes=recovered or None))
        if FOLDER in run_changes.process:
            os.chdir(files.home)
        try:
            paths.carry_out()
        except OSError as error:
            raise Refusal(f"The undo of run {folder.id} was cut short: {error}. Fix that, and undo again.") from None
        variables.carry_out()
        commit(state, journal, Observer(), undone := _outcome(state, variables, paths, not_put_aside))
    if state.reproduced:
        _withdraw(folder.earlier(state.reproduced.run), undone)
    return undone


def _withdraw(original: RunFolder, undone: Undone) -> None:
    """Record the undo in the run that was reproduced too, since that is the one which is listed and exported."""
    with suppress(StoreError, RunBusy), writing(original.path), original.owned():
        state = replay.latest(original)[1]
        if not (state.undo or belonging.is_foreign(original)):
            with closing(Journal(original.journal)) as journal:
                commit(commit(state, journal, Observer(), UndoStarted()), journal, Observer(), undone)


def _require_its_notebook(folder: RunFolder, theirs: Origin, ownership: Ownership) -> None:
    """Refuse to undo a run away from its variables, which would stay changed while its one undo was used up."""
    ours = origin.here(folder.store, ownership.namespace)
    unchanged = f"Run {folder.id} was not undone, and nothing was changed."
    if theirs.kernel and ours.kernel and theirs.is_apart != ours.is_apart:
        namespace = "the dict that it was given" if theirs.is_apart else "the kernel's own variables"
        raise Refusal(f"{unchanged} Undo it with an Agent whose namespace is {namespace}.")
    if not belonging.is_elsewhere(folder, theirs):
        return
    if not theirs.notebook:
        raise Refusal(f"{unchanged} Its variables are in another kernel, which is still running. Undo it there.")
    renamed = f" If this is that notebook under a new name, first run `%agent resume {folder.id}`."
    hint = renamed if belonging.is_orphaned(folder) else ""
    raise Refusal(f"{unchanged} It belongs to the notebook {belonging.name_of(folder)}, so undo it there.{hint}")


def recover(folder: RunFolder, state: State, files: Files) -> StepChanges:
    """Return what a step did outside the kernel before it was killed."""
    killed = state.started - state.orphans
    return Trail(folder.former, min(killed)).recover(files, state.run_changes) if killed else StepChanges()


def _variable_reversal(ownership: Ownership, folder: RunFolder, run_changes: RunChanges, force: bool) -> Reversal:
    """Unless it is forced, undo leaves a variable that the run may not have changed itself, and says so."""
    unclear = set() if force else run_changes.unclear & {*run_changes.changed, *run_changes.made}
    variables = Reversal(ownership, folder, run_changes.without(unclear))
    variables.unkept |= dict.fromkeys(sorted(unclear), "a thread or a widget of yours may have changed it")
    return variables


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
        encrypted=tuple(str(path) for path in (*variables.aside, *paths.aside) if path.suffix == ENCRYPTED),
    )


def _with_reasons(reasons: Mapping[str, str]) -> list[str]:
    return [f"{name} ({why})" for name, why in reasons.items()]
