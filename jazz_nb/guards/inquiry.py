"""`ask_user`. An *inquiry* is the question that it puts to the user, and any steering answers it.

The inquiry and its answer are both records, so a resume goes on waiting for the same answer, or already has it.
"""

from jazz_nb.common import prompts
from jazz_nb.common.formatting import clip
from jazz_nb.loop.actions import AwaitSteering, Choice, Inquire
from jazz_nb.record.events import Call, CallFinished, Inquired, Steered, Turn
from jazz_nb.record.state import State

TOOL = "ask_user"
ECHOED = 500  # characters of the user's words in the result. The steering that follows has them all


def is_ours(state: State, call: Call) -> bool:
    """Whether this is a call of the built-in tool, and not of the user's tool of that name."""
    is_posed = state.inquiry is not None and state.inquiry.step == call.step
    return call.name == TOOL and (is_posed or TOOL not in state.config.traits)


def is_untried(state: State) -> bool:
    """Whether the agent could ask the user, and has not."""
    calls = (call for entry in state.history if isinstance(entry, Turn) for call in entry.reply.calls)
    return TOOL in state.config.built_in and all(call.name != TOOL for call in calls)


def settled(state: State, call: Call) -> CallFinished | None:
    """Return the call's result, if that needs no more waiting."""
    if answer := next((said for said in state.steering if said.answers and said.answers.step == call.step), None):
        return CallFinished.saying(call.step, "ok", prompts.USER_ANSWERED.format(text=clip(answer.text, ECHOED)))
    if state.halted or state.closing or state.value:
        return CallFinished.saying(call.step, "skipped", prompts.ENDED_UNANSWERED)
    if TOOL not in state.tools:  # it was resumed where nobody is watching
        return CallFinished.saying(call.step, "ok", prompts.NO_ANSWER)
    return None


def pursue(state: State, call: Call) -> Choice:
    if state.inquiry:
        return AwaitSteering(call, until=state.at + state.limits.question_timeout)
    if unread := [said.text for said in state.steering if not said.answers]:
        return CallFinished.saying(call.step, "ok", prompts.SAID_MEANWHILE.format(text=clip("\n".join(unread), ECHOED)))
    return Inquire(call)


def as_told(said: Steered) -> str:
    """Return steering as the model reads it.

    An answer comes with its question, because it outlives that in a compaction, and a sub-agent's parent hears it too.
    """
    return prompts.ANSWER_TO.format(question=with_options(said.answers), text=said.text) if said.answers else said.text


def with_options(inquiry: Inquired) -> str:
    return "\n".join([inquiry.text, *(f"{number}. {option}" for number, option in enumerate(inquiry.options, 1))])
