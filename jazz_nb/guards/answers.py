"""Checked answers. Before a run ends, its answer's expressions are evaluated, and its typed figures are traced."""

import re

from jazz_nb import answers
from jazz_nb.answers import expressions
from jazz_nb.common import prompts
from jazz_nb.common.formatting import listed, one_line
from jazz_nb.guards import budget
from jazz_nb.loop.actions import Evaluate, Trace
from jazz_nb.record.events import Ended, Evaluated, Note
from jazz_nb.record.state import State

MOST_NAMED = 20
ASIDES_SHARE = 0.2  # of an answer's figures
ASIDES_DIGITS = 2  # that are significant


def check(state: State, ending: Ended) -> Evaluate | Evaluated | Trace | Note | Ended:
    """A sub-agent's figures are checked in the root's answer. A closing report and a typed result run no code."""
    if state.parent:
        return ending
    if state.closing or state.value:
        return _trace(state, ending) or ending
    if pending := expressions.pending(state):
        was_cut_off = state.evaluating  # by a crash, so it may have run
        return Evaluated(source=pending[0], problem=prompts.NO_VALUE) if was_cut_off else Evaluate(pending[0])
    ending = ending.model_copy(update={"answer": expressions.filled(state)[0]})
    return _trace(state, ending) or _send_back(state, ending.answer) or ending


def _trace(state: State, ending: Ended) -> Trace | None:
    if state.traced or state.limits.check_answer == "off":
        return None
    has_claims = state.evaluated or state.run_changes.left_files or answers.figures_in(ending.answer)
    return Trace(ending.answer, ending.status) if has_claims else None


def _send_back(state: State, answer: str) -> Note | None:
    """The model is told once of expressions that failed, and once of figures that have no source."""
    if not (state.traced and state.limits.check_answer == "ask" and budget.has_room_for_a_step(state)):
        return None
    failed = expressions.failures(answer, state)
    if failed and not state.asked_to_mend:
        lines = [f"- {one_line(written, 300)}: {problem}" for written, problem in failed.items()]
        return Note.saying("failed_expression", prompts.FAILED_EXPRESSIONS.format("\n".join(lines[:MOST_NAMED])))
    paths = {each.written: f"{each.written} (in {each.path})" for each in state.traced.in_files}
    untraced = [paths.get(figure, figure) for figure in state.traced.untraced(answer) if figure not in failed]
    are_asides = not paths and _are_asides(untraced, len(state.traced.figures) + len(state.evaluated))
    if untraced and not are_asides and not state.asked_to_compute:
        wording = prompts.CODE_UNTRACED if state.config.protocol == "code" else prompts.UNTRACED
        return Note.saying("untraced", wording.format(figures=listed(untraced, "; ", MOST_NAMED)))
    return None


def _are_asides(untraced: list[str], all_figures: int) -> bool:
    """A few rough figures among many, such as "port 22", are only marked. They are not worth a whole new answer."""
    are_rough = all(len(re.sub(r"\D", "", figure).strip("0")) <= ASIDES_DIGITS for figure in untraced)
    return are_rough and len(untraced) <= ASIDES_SHARE * all_figures
