"""Checked answers. A model can state a number that it never computed, so each figure is traced before the run ends."""

from jazz_nb import answers
from jazz_nb.common import prompts
from jazz_nb.common.formatting import listed
from jazz_nb.guards import budget
from jazz_nb.loop.actions import Trace
from jazz_nb.record.events import Ended, Note
from jazz_nb.record.state import State

MOST_NAMED = 20


def check(state: State, ending: Ended) -> Trace | Note | Ended:
    """Trace the answer, and ask once for what is untraced. A sub-agent's figures are checked in the root's answer."""
    if state.parent or state.limits.check_answer == "off":
        return ending
    if state.traced is None:
        return Trace(ending.answer, ending.status) if answers.figures_in(ending.answer) else ending
    untraced = state.traced.untraced(ending.answer)
    if untraced and _may_ask(state):
        wording = prompts.CODE_UNTRACED if state.config.protocol == "code" else prompts.UNTRACED
        return Note.saying("untraced", wording.format(figures=listed(untraced, "; ", MOST_NAMED)))
    return ending


def _may_ask(state: State) -> bool:
    is_final = state.closing or state.value or state.asked_to_compute
    return state.limits.check_answer == "ask" and not is_final and budget.has_room_for_a_step(state)
