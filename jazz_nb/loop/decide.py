"""What happens next. All policy is here, or in a guard that is called from here.

`decide` looks at the state and returns one choice: an event, which is recorded as it is, or an action, which
`perform` carries out. A *guard* is a pure function of the state that returns a choice, or None to let the next one
speak. Their order in `_for_the_agent` is their priority.
"""

from itertools import takewhile

from jazz_nb.common import prompts
from jazz_nb.common.formatting import rough_tokens
from jazz_nb.guards import (
    answers,
    approval,
    budget,
    context,
    delegation,
    faults,
    images,
    inquiry,
    meltdown,
    offload,
    replies,
    running_again,
)
from jazz_nb.loop import admission
from jazz_nb.loop.actions import Choice, RunCalls
from jazz_nb.loop.report import report
from jazz_nb.record.events import Call, CallFinished, Ended, Event, Halted, Note
from jazz_nb.record.state import State

DRY_RESUMES = 3


def decide(state: State) -> Choice:
    choice = budget.if_affordable(state, _for_the_agent(state))
    return delegation.hand_back(state.parent, choice) if state.parent and isinstance(choice, Ended) else choice


def _for_the_agent(state: State) -> Choice:
    if state.dry_resumes > DRY_RESUMES and not state.halted:
        return Halted(
            status="failed",
            reason=f"The run's process died {DRY_RESUMES} times in a row after resuming, without finishing a step.",
        )
    if waiting := state.waiting:
        return _settle(state, waiting)
    if state.halted:
        return Ended(status=state.halted.status, answer=report(state, state.halted.status, state.halted.reason))
    return (
        running_again.pursue(state)
        or faults.respond(state)
        or _deliver_steering(state)
        or _conclude(state)
        or _greet(state)
        or meltdown.intervene(state)
        or budget.close(state)
        or images.thin_out(state)
        or context.relieve(state)
        or context.warn(state)
        or budget.ask(state)
    )


def _conclude(state: State) -> Choice | None:
    verdict = replies.conclude(state)
    return answers.check(state, verdict) if isinstance(verdict, Ended) else verdict


def _settle(state: State, waiting: tuple[Call, ...]) -> Choice:
    """Return the next thing to do for the waiting calls. Each gets a result before anything else is said."""
    if verdict := next(filter(None, (_without_running(state, call) for call in waiting)), None):
        return verdict
    if waiting[0].name == delegation.TOOL:
        return delegation.start(state, waiting[0])
    if inquiry.is_ours(state, waiting[0]):
        return inquiry.pursue(state, waiting[0])
    together = tuple(takewhile(lambda call: _may_share(state, call), waiting))
    return approval.check(state, waiting[0]) or RunCalls(together or waiting[:1], offload.allowance(state))


def _without_running(state: State, call: Call) -> Event | None:
    if call.step in state.started and (state.halted or (call.step in state.orphans and not _may_repeat(state, call))):
        return CallFinished.saying(call.step, "unknown", prompts.OUTCOME_UNKNOWN)
    if call.step in state.started - state.orphans:
        return Halted(status="failed", reason=f"Step {call.step} was left without a result. This is a bug in jazz_nb.")
    if inquiry.is_ours(state, call) and not call.problem:
        return inquiry.settled(state, call)
    if state.halted or state.closing or state.value:
        return CallFinished.saying(call.step, "skipped", prompts.NOT_RUN)
    problem = call.problem or admission.unknown_tool(call.name, state.tools)  # a resume may offer fewer tools
    return CallFinished.saying(call.step, "invalid", problem) if problem else None


def _may_repeat(state: State, call: Call) -> bool:
    traits = state.config.traits_of(call.name)
    return traits.idempotent or traits.risk == "read_only"


def _may_share(state: State, call: Call) -> bool:
    return call.name in state.config.traits and not (state.gate.request or approval.concerns(state, call))


def _greet(state: State) -> Note | None:
    return Note.saying("resumed", state.greeting) if state.greeting else None


def _deliver_steering(state: State) -> Note | None:
    """Put steering into the history before a reply can end the run, unless that is the closing report."""
    if not state.steering or (state.closing and state.reply):
        return None
    said = state.steering[0]
    text = inquiry.as_told(said)
    return Note(source="steering", text=text, tokens=said.tokens + rough_tokens(text) - rough_tokens(said.text))
