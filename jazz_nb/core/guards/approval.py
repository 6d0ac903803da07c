"""Whether a call may run, and what it may do once it runs.

People uninstall an agent that asks about everything, so only what is risky asks. What is asked about is only what was
foreseen. The rest is met while the step runs, and the step's `Permit` says whether it may happen.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from jazz_nb.core import prompts
from jazz_nb.core.actions import Assess, AwaitAnswer, Choice, RequestApproval
from jazz_nb.core.effects import OVER_SOCKETS
from jazz_nb.core.events import Call, CallFinished
from jazz_nb.core.hazards import Hazard, is_waived
from jazz_nb.core.state import State

ALWAYS = "runs code, and approval is set to always"
REPEAT = "repeats step {step}, which was cut off and may have had its effect"
REPEAT_OF_BLOCKED = "repeats step {step}, which ran up to an effect that was not approved"


@dataclass(frozen=True, slots=True)
class Permit:
    """The outside effects that a running step may have."""

    everything: bool = False
    rules: tuple[str, ...] = ()
    whatever_is_kept: bool = False
    sockets: bool = False

    def covers(self, hazard: Hazard) -> bool:
        return (
            self.everything
            or (self.whatever_is_kept and hazard.kept)
            or (self.sockets and hazard.kind == "network")
            or is_waived(hazard, self.rules)
        )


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
    repeats = state.interrupted.get(call.key) if gate.hazards or call.code else None
    return RequestApproval(call, found, repeats) if found else None


def reasons(state: State, call: Call) -> tuple[str, ...]:
    hazards = state.gate.hazards or ()
    if call.key in state.interrupted and (hazards or call.code):  # whatever the settings say
        repeat = REPEAT_OF_BLOCKED if call.key in state.blocked else REPEAT
        return (repeat.format(step=state.interrupted[call.key]), *(hazard.reason for hazard in hazards))
    standing = _standing_permit(state, call)
    unwaived = tuple(hazard.reason for hazard in hazards if not standing.covers(hazard))
    asks_anyway = state.limits.approval == "always" and not (hazards or standing.everything)
    return (ALWAYS,) if asks_anyway else unwaived


def permit(state: State, call: Call) -> Permit:
    """Return what a call that has passed the gate may do.

    A person who approves a step with an outside effect has read its code, and all of it may run. One who was only
    asked about variables has agreed to nothing outside the kernel.
    """
    hazards = state.gate.hazards or ()
    standing = _standing_permit(state, call)
    asked = state.gate.request.reasons if state.gate.request else ()
    on_variables = {hazard.reason for hazard in hazards if not hazard.outside}
    return Permit(
        everything=standing.everything or not on_variables.issuperset(asked),
        rules=standing.rules,
        whatever_is_kept=standing.whatever_is_kept,
        sockets=any(hazard.kind in OVER_SOCKETS for hazard in hazards),
    )


def variables(hazards: Iterable[Hazard]) -> tuple[str, ...]:
    """Return the variables that one answer can approve for the rest of the run."""
    return tuple(dict.fromkeys(hazard.subject for hazard in hazards if hazard.kind == "variable"))


def _standing_permit(state: State, call: Call) -> Permit:
    """Return what needs no question, by the settings and the earlier answers."""
    limits = state.limits
    rules = (*limits.allow, *state.rules, *(f"var:{name}" for name in sorted(state.approved_variables)))
    return Permit(
        everything=limits.approval == "never" or state.approves_rest or f"tool:{call.name}" in rules,
        rules=rules,
        whatever_is_kept=limits.approval == "irreversible",
    )
