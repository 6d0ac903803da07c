"""A reply without calls is the answer, unless it is empty, was cut off or was meant to be a call."""

from jazz_nb.common import prompts
from jazz_nb.common.formatting import fenced
from jazz_nb.guards import inquiry
from jazz_nb.loop import admission
from jazz_nb.loop.report import report, with_next_step
from jazz_nb.models import text_calls
from jazz_nb.models.model import Completion
from jazz_nb.record.events import Closing, Ended, Event, Extracted, Halted, Note, Replied
from jazz_nb.record.state import State

CUT_OFF_TWICE = (
    "The model's reply was cut off at its length limit, although it had been asked for a shorter one. "
    "Raise max_tokens in request_options, or ask for less."
)


def conclude(state: State) -> Event | None:
    if (reply := state.reply) is None:
        return None
    if state.closing:
        return _closed(state, state.closing, reply)
    if state.value:
        return Ended(status="done", answer=f"{text_calls.spoken(reply.text)}\n\n{fenced(state.value.shown)}".strip())
    if reply.calls:
        return None
    if not (answer := text_calls.spoken(reply.text)):
        if state.asked_again in ("empty", "unsubmitted"):
            return Halted(status="empty", reason="The model's reply was empty, although it had been asked again.")
        return Note.saying("empty", prompts.EMPTY)
    if reply.cut_off:
        if state.asked_again == "cut_off":
            return Halted(status="failed", reason=CUT_OFF_TWICE)
        return Note.saying("cut_off", prompts.CUT_OFF_ANSWER)
    if verdict := _call_as_text(state, reply):
        return verdict
    if "submit" not in state.tools:
        return Ended(status="done", answer=answer)
    if state.asked_again == "unsubmitted":
        return Halted(status="stalled", reason="The model answered twice without submitting a result.")
    or_ask = f" {prompts.OR_ASK}" if inquiry.is_untried(state) else ""
    return Note.saying("unsubmitted", prompts.UNSUBMITTED + or_ask)


def _call_as_text(state: State, reply: Replied) -> Note | Extracted | None:
    tools = state.config.tools
    meant_to_act = text_calls.needs_reminder(reply.text, tools)
    if meant_to_act and state.asked_again not in ("prose", "unsubmitted"):
        return Note.saying("prose", prompts.NO_BLOCK if state.config.protocol == "code" else prompts.PROSE)
    if meant_to_act or state.asked_again == "prose":
        written = text_calls.calls_in(reply.text, tools, cut_off=False)
        return Extracted(calls=admission.admit(state, Completion(calls=written))) if written else None
    return None


def _closed(state: State, closing: Closing, reply: Replied) -> Ended:
    answer = text_calls.spoken(reply.text)
    tools = state.config.tools
    is_call = text_calls.needs_reminder(reply.text, tools) and text_calls.calls_in(
        reply.text, tools, cut_off=reply.cut_off
    )
    if answer and not (reply.calls or is_call):
        return Ended(status=closing.status, answer=with_next_step(state, answer, closing.status, closing.reason))
    return Ended(status=closing.status, answer=report(state, closing.status, closing.reason))
