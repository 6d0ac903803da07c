"""The verdict on a record by its inputs. Run All must neither pay twice nor repeat an outside effect.

A run that the user's key did not sign is only ever shown. Resuming it runs its code, so the user has to name it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from jazz_nb.common.errors import Refusal
from jazz_nb.common.formatting import listed
from jazz_nb.record.events import Origin, Undone
from jazz_nb.record.state import State
from jazz_nb.settings.syntax import Syntax

RESUMABLE = ("crashed", "failed", "timed_out", "awaiting_approval")
NEVER_START = "{0.reuse_only} never starts a run"


@dataclass(frozen=True, slots=True)
class Case:
    """A recorded run, and how the request that found it differs from the one that made it."""

    run: str
    state: State
    status: str
    changed: Sequence[str]  # inputs, in words
    missing: Sequence[str]  # variables that it read
    has_room: bool  # under the caps that are set now
    other_notebook: str  # that it belongs to, if not to this one
    attended: bool  # somebody is watching
    only: bool  # `reuse=only`
    is_signed: bool  # by this user's key


def verdict(case: Case, syntax: Syntax) -> Literal["show", "resume", "start"]:
    """Return what to do with the recorded run. Raises a `Refusal` where the choice has to be the user's."""
    state = case.state
    if state.edits and case.status == "done" and not case.changed:  # to accept an edit undoes the agent's try of it
        return "show"
    if state.undo:
        return _after_undo(case, syntax)
    goes_on = case.status in RESUMABLE or (case.status.endswith("_capped") and case.has_room)
    # An unfinished run is not given up because the cell that loads its data has yet to run.
    changed = [*case.changed, *(f"the variable {name}, which is missing" for name in case.missing if not goes_on)]
    why = f"its inputs have changed ({listed(changed)})" if changed else ""
    if state.effects and (why or case.other_notebook):
        effects = listed([f"step {effect.step} {effect.reason}" for effect in state.effects], "; ")
        why = why or f"it belongs to another notebook, {case.other_notebook}"
        to_go_on = f" To go on where it was, use {syntax.resume.format(case.run)}." if goes_on else ""
        raise Refusal(
            f"Run {case.run} made this request before, and {why}. It had outside effects: {effects}. "
            f"For a fresh run, which has them again, pass {syntax.fresh}.{to_go_on}"
        )
    if why and case.only:
        raise Refusal(f"Run {case.run} is on record, but {why}, and {NEVER_START.format(syntax)}.")
    if why:
        return "start"
    unwatched = not (case.attended or state.opened.name or case.only)
    unchecked = state.run_changes.unchecked
    if case.status == "done" and unchecked and unwatched:
        raise Refusal(
            f"Run {case.run} answered this before, but it read {listed(unchecked)}, which cannot be "
            f"checked for changes, and nobody is watching. Say which you want: {syntax.name} (one answer for each "
            f"name, such as report-{{day}}), {syntax.fresh} (a fresh answer every time) or {syntax.reuse_only} (the "
            "recorded one)."
        )
    return "resume" if goes_on and case.is_signed else "show"


def _after_undo(case: Case, syntax: Syntax) -> Literal["start"]:
    """An undone run is no answer. What the undo could not take back would still be repeated by a new one."""
    undo = case.state.undo
    if not isinstance(undo, Undone):
        raise Refusal(
            f"The undo of run {case.run} was cut off. Undo it again or, for a fresh run, pass {syntax.fresh}."
        )
    if undo.effects_remain:
        raise Refusal(
            f"Run {case.run} made this request before. It was undone, except for: {listed(undo.remaining, '; ')}. "
            f"For a fresh run, which may do that again, pass {syntax.fresh}."
        )
    return "start"


def distance(theirs: Origin, ours: Origin, is_foreign: bool) -> int | None:
    """Return how far apart two requests with one text were made. None if they are two cells, and so two runs."""
    is_twin = theirs.twin == ours.twin
    if is_foreign:
        return 2 if is_twin else None
    if not (theirs.cell_id and ours.cell_id):
        return 0 if is_twin else None
    # A cell gets a new id when it is cut and pasted, and in an old notebook whenever that is opened.
    return 0 if theirs.cell_id == ours.cell_id else 1 if is_twin else None
