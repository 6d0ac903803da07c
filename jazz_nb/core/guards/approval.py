"""Whether a call may run. People uninstall an agent that asks about everything, so only what is risky asks."""

from jazz_nb.core import prompts
from jazz_nb.core.actions import Assess, AwaitAnswer, Choice, RequestApproval
from jazz_nb.core.events import Call, CallFinished
from jazz_nb.core.hazards import allows
from jazz_nb.core.state import State

ALWAYS = "runs code, and approval is set to always"
REPEAT = "repeats step {step}, which was cut off and may have had its effect"


def concerns(state: State, call: Call) -> bool:
    """Whether this call has to pass the gate. Our own harmless tools never do, not even under `approval=always`."""
    is_given = call.name in state.config.traits
    return state.config.traits_of(call.name).risk == "high" or (is_given and state.limits.approval == "always")


def check(state: State, call: Call) -> Choice | None:
    gate = state.gate
    if not (gate.request or concerns(state, call)):
        return None
    if gate.hazards is None:
        return Assess(call)
    if gate.answer:
        if gate.answer.approved:
            return None
        return CallFinished.saying(call.step, "denied", f"{prompts.DENIED} {gate.answer.note}".strip())
    if gate.request:
        return AwaitAnswer(gate.request)
    found = reasons(state, call)
    return RequestApproval(call, found, state.interrupted.get(call.key) if gate.hazards else None) if found else None


def reasons(state: State, call: Call) -> tuple[str, ...]:
    hazards = state.gate.hazards or ()
    limits = state.limits
    if hazards and call.key in state.interrupted:  # whatever the settings say
        return (REPEAT.format(step=state.interrupted[call.key]), *(hazard.reason for hazard in hazards))
    rules = (*limits.allow, *state.rules)
    if limits.approval == "never" or state.approves_rest or f"tool:{call.name}" in rules:
        return ()
    unwaived = tuple(hazard.reason for hazard in hazards if not any(allows(rule, hazard) for rule in rules))
    return unwaived or ((ALWAYS,) if limits.approval == "always" and not hazards else ())
