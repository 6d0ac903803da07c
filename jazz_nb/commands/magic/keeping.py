"""Executing a cell that keeps its code, and what a run leaves there: its code, a revision, or a proposed repair."""

import os
from contextlib import suppress
from dataclasses import replace
from functools import cache
from tempfile import TemporaryDirectory
from typing import Any

from jazz_nb.commands.magic import kept_cell, new_cells
from jazz_nb.common.errors import Refusal, RunNotDone, StoreError, UsageError
from jazz_nb.handle import RunHandle
from jazz_nb.keep.kept_code import KeptCode
from jazz_nb.models.choice import Models
from jazz_nb.observe.ownership import ownership_of
from jazz_nb.settings.definitions import Settings
from jazz_nb.settings.syntax import MAGIC
from jazz_nb.store.folder import Store
from jazz_nb.undo import undoing
from jazz_nb.views import cell_outputs

PROPOSED = "The kept code failed, and a repair is proposed above. Accept it or edit the code, and run the cell again."
NOT_REPAIRED = "The kept code failed, and the model found no repair. Edit the code, or mend the data."


def with_a_writable_store(settings: Settings) -> Settings:
    """Kept code also runs in a folder that is read-only, as a scheduled job's may be."""
    store = Store(settings.store)
    with suppress(StoreError):
        store.prepare()
        if os.access(store.path / "runs", os.W_OK):
            return settings
    return replace(settings, store=_passing_store().name)


@cache
def _passing_store() -> TemporaryDirectory[str]:
    """It is removed when the kernel ends."""
    return TemporaryDirectory(prefix="jazz_nb-", ignore_cleanup_errors=True)


def for_a_revision(settings: Settings) -> Settings:
    """The old code may be wrong for the new request, so without a model the cell fails."""
    try:
        Models(settings).require_at_hand()
    except UsageError as why:
        raise UsageError(
            f"The request, or a {{name}} in it, has changed since its code was kept, and no model can revise that. "
            f"{why} To run the code as it is, delete the brackets in its first line."
        ) from None
    return replace(settings, reuse="never")


def code_of(run: RunHandle, is_a_repair: bool = False) -> str:
    """Return what an agent cell would keep. That runs unasked, so it has to be the user's own, and all of the work."""
    if not run.is_signed or run.state.is_adopted:
        raise Refusal(f"Run {run.id} may be another user's, or from an earlier release. Ask again with {MAGIC.fresh}.")
    if run.status != "done" or run.state.undo:
        raise Refusal(f"Run {run.id} is not done, or was undone.")
    if run.state.edits:
        raise Refusal(f"Run {run.id} proposed an edit, and its steps only tried that. Accept the edit instead.")
    return KeptCode(run.latest, []).for_its_cell(is_a_repair)


def put_in_its_cell(shell: Any, run: RunHandle, request: str) -> None:
    """Code that cannot stand alone is not kept. The answer is good all the same, so the cell does not fail."""
    try:
        code = code_of(run)
    except Refusal as why:
        print(f"No code was kept. {why}")
    else:
        new_cells.rewrite(shell, kept_cell.with_code(new_cells.running(shell), request, code, shell))


def propose_the_repair(shell: Any, run: RunHandle, request: str) -> RunNotDone:
    """Return what the cell fails with. The model's try of its repair is undone, since the user has yet to take it."""
    try:
        repair = code_of(run, is_a_repair=True)
    except Refusal:
        repair = ""
    if run.state.all_changes.latest or run.state.all_changes.changed_files:
        undoing.undo(run.folder, ownership_of(shell.user_ns), force=False, syntax=MAGIC)
        cell_outputs.redraw_after_undo(run.folder)
    if repair:
        new_cells.propose(shell, kept_cell.with_code(new_cells.running(shell), request, repair, shell))
    return RunNotDone(PROPOSED if repair else NOT_REPAIRED)
