"""Whether a call may run, and what it may do once it runs.

People uninstall an agent that asks about everything, so only what is risky asks. What is asked about is only what was
foreseen. The rest is met while the step runs, and the step's `Permit` says whether it may happen.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from jazz_nb.common import prompts
from jazz_nb.loop.actions import Assess, AwaitAnswer, Choice, RequestApproval
from jazz_nb.record.effects import ON_FILES, OVER_SOCKETS
from jazz_nb.record.events import Call, CallFinished
from jazz_nb.record.hazards import Hazard, is_waived
from jazz_nb.record.state import State

ALWAYS = "runs code, and approval is set to always"
REPEAT = "repeats step {step}, which was cut off and may have had its effect"
REPEAT_OF_BLOCKED = "repeats step {step}, which ran up to an effect that was not approved"
BEYOND_UNDO = "may do what undo cannot take back"


@dataclass(frozen=True, slots=True)
class Permit:
    """The outside effects that a running step may have."""

    everything: bool = False
    rules: tuple[str, ...] = ()
    whatever_is_kept: bool = False
    sockets: bool = False
    losses: bool = False  # the user knows that undo may not take them back

    def covers(self, hazard: Hazard) -> bool:
        return (
            self.everything
            or (self.whatever_is_kept and hazard.kept)
            or (self.sockets and hazard.kind == "network")
            or is_waived(hazard, self.rules)
        )

    def may_lose(self, *forms: Hazard) -> bool:
        """Whether a file may be replaced although no copy of it could be kept."""
        return self.losses or any(is_waived(hazard, self.rules) for hazard in forms)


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
    return _question(state, call, gate.hazards)


def _question(state: State, call: Call, hazards: tuple[Hazard, ...]) -> RequestApproval | None:
    if call.key in state.interrupted and (hazards or call.code):  # whatever the settings say
        step = state.interrupted[call.key]
        repeat = REPEAT_OF_BLOCKED if call.key in state.blocked else REPEAT
        return RequestApproval(call, (repeat.format(step=step), *_reasons(hazards)), repeats=step)
    standing = _standing_permit(state, call)
    if unwaived := [hazard for hazard in hazards if not standing.covers(hazard)]:
        return RequestApproval(call, _reasons(unwaived), variables_only=not any(each.outside for each in unwaived))
    asks_anyway = state.limits.approval == "always" and not (hazards or standing.everything)
    return RequestApproval(call, (ALWAYS,)) if asks_anyway else None


def _reasons(hazards: Sequence[Hazard]) -> tuple[str, ...]:
    """A variable or a file that cannot be kept says so in its own reason. Undo takes back nothing else."""
    reasons = tuple(hazard.reason for hazard in hazards)
    is_beyond_undo = any(hazard.outside and hazard.kind not in ON_FILES for hazard in hazards)
    return (*reasons, BEYOND_UNDO) if is_beyond_undo else reasons


def permit(state: State, call: Call) -> Permit:
    """Return what a call that has passed the gate may do.

    A person who approves a step with an outside effect has read its code, and all of it may run. One who was only
    asked about variables has agreed to nothing outside the kernel. Neither has agreed to lose a file, unless the
    question said that undo might not take the step back.
    """
    hazards = state.gate.hazards or ()
    standing = _standing_permit(state, call)
    is_approved = state.gate.request is not None and not state.gate.request.variables_only
    was_told_of_losses = any(hazard.outside and not (hazard.kept or standing.covers(hazard)) for hazard in hazards)
    return Permit(
        everything=standing.everything or is_approved,
        rules=standing.rules,
        whatever_is_kept=standing.whatever_is_kept,
        sockets=any(hazard.kind in OVER_SOCKETS for hazard in hazards),
        losses=standing.everything or was_told_of_losses,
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
