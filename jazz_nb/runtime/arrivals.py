"""What reaches a run from outside, as events."""

from collections.abc import Iterator

from jazz_nb.core import hazards
from jazz_nb.core.events import Answered, Event, Steered
from jazz_nb.core.guards import approval
from jazz_nb.core.state import State
from jazz_nb.runtime.models import tokens
from jazz_nb.runtime.stop import StopSignal
from jazz_nb.store.inbox import Inbox, Letter


def arrivals(inbox: Inbox, stop_signal: StopSignal, state: State) -> Iterator[Event]:
    """Yield an event for each thing that has come from outside.

    A letter is discarded only once its event is on disk. One that a kill left behind is known by its name.
    """
    if state.last_letter:
        inbox.discard(state.last_letter)
    question = state.question
    inquiry = state.inquiry
    for name, letter in inbox.letters():
        if letter.kind == "steer":
            yield Steered(text=letter.text, tokens=tokens.message(letter.text), letter=name, answers=inquiry)
            inquiry = None
        elif question and question.step == letter.step:
            yield _answered(letter, name, state)
            question = None
        inbox.discard(name)
    if stop_signal.halt and not state.halted:
        yield stop_signal.halt


def has_arrivals(inbox: Inbox, stop_signal: StopSignal, state: State) -> bool:
    return any(inbox.letters()) or bool(stop_signal.halt and not state.halted)


def _answered(letter: Letter, name: str, state: State) -> Answered:
    asked = state.gate.hazards or ()
    return Answered(
        step=letter.step,
        approved=letter.kind == "approve",
        note=letter.text,
        rules=hazards.rules_for(asked) if letter.scope == "like" else (),
        variables=approval.variables(asked) if letter.scope == "variables" else (),
        rest=letter.scope == "rest",
        letter=name,
    )
