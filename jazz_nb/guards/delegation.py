"""Sub-agents. They run one at a time, so that none can spend what another is counting on."""

from jazz_nb.common import prompts
from jazz_nb.guards import budget, offload
from jazz_nb.loop.actions import Choice, Delegate, HandBack
from jazz_nb.record.events import Call, CallFinished, Ended
from jazz_nb.record.state import State

TOOL = "delegate"
ITERATIONS = 30
DEPTH = 3
ENDS_THE_RUN = ("stopped", "timed_out", "failed")  # a resume then goes on inside the sub-agent


def start(state: State, call: Call) -> Choice:
    if budget.consolidating(state):
        return CallFinished.saying(call.step, "skipped", prompts.NO_MORE_SUB_AGENTS)
    return Delegate(call, ITERATIONS, without=("submit", TOOL) if state.depth + 1 >= DEPTH else ("submit",))


def hand_back(parent: State, ended: Ended) -> Choice:
    if ended.status in ENDS_THE_RUN:
        return ended
    call = parent.waiting[0]
    allowance = offload.allowance(parent)
    if ended.status == "done":
        return HandBack(call, "ok", ended.answer, allowance)
    return HandBack(call, "error", prompts.UNFINISHED.format(status=ended.status, report=ended.answer), allowance)
