"""Whether a call may run, and what it may do once it runs.

People uninstall an agent that asks about everything, so only what is risky asks. What is asked about is only what was
foreseen. The rest is met while the step runs, and the step's `Permit` says whether it may happen.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from jazz_nb.common import prompts
from jazz_nb.loop.actions import Assess, AwaitAnswer, Choice, RequestApproval
from jazz_nb.record.effects import ON_FILES, outlasting_undo
from jazz_nb.record.events import Call, CallFinished
from jazz_nb.record.hazards import READS, Hazard, is_waived, rules_to_read
from jazz_nb.record.state import State

ALWAYS = "runs code, and approval is set to always"
REPEAT = "repeats step {step}, which was cut off and may have had its effect"
REPEAT_OF_BLOCKED = "repeats step {step}, which ran up to an effect that was not approved"
BEYOND_UNDO = "may do what undo cannot take back"
READS_ON = "once approved, the run may go on reading there"


@dataclass(frozen=True, slots=True)
class Permit:
    """The outside effects that a running step may have, and the sources that it may read."""

    everything: bool = False
    rules: tuple[str, ...] = ()
    whatever_is_kept: bool = False
    sockets: bool = False  # for a tool
    any_source: bool = False
    losses: bool = False  # the user knows that undo may not take them back

    def covers(self, hazard: Hazard) -> bool:
        return (
            self.everything
            or (self.whatever_is_kept and hazard.kept)
            or (self.sockets and hazard.kind in ("network", *READS))
            or (self.any_source and hazard.is_read)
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
    question = _question(state, call, gate.hazards)
    is_unseen = state.recipe and state.recipe.is_a_try  # the script will come to the same question
    return CallFinished.saying(call.step, "denied", prompts.DENIED) if question and is_unseen else question


def _question(state: State, call: Call, hazards: tuple[Hazard, ...]) -> RequestApproval | None:
    if call.key in state.interrupted and (hazards or call.code):  # whatever the settings say
        step = state.interrupted[call.key]
        repeat = REPEAT_OF_BLOCKED if call.key in state.blocked else REPEAT
        return RequestApproval(call, (repeat.format(step=step), *_reasons(hazards)), repeats=step)
    is_always = state.limits.approval == "always"
    if unwaived := asked_about(state, call):
        lasting = (READS_ON,) if any(each.is_read for each in unwaived) and not is_always else ()
        reasons = (*_reasons(unwaived), *lasting)
        return RequestApproval(call, reasons, variables_only=not any(each.outside for each in unwaived))
    is_settled = state.recipe.was_approved if state.recipe else bool(hazards)  # by an earlier answer, or by rules
    asks_anyway = is_always and not (is_settled or _standing_permit(state, call).everything)
    return RequestApproval(call, (ALWAYS,)) if asks_anyway else None


def asked_about(state: State, call: Call) -> tuple[Hazard, ...]:
    """Return the hazards of the call that neither the settings nor an earlier answer cover."""
    standing = _standing_permit(state, call)
    hazards = state.gate.hazards or ()
    return tuple(hazard for hazard in hazards if not (standing.covers(hazard) or _was_idle(state, call, hazard)))


def _was_idle(state: State, call: Call, hazard: Hazard) -> bool:
    """A recipe had no effects, so its writes are in branches that were idle. The audit stops one that no longer is."""
    return state.recipe is not None and hazard.kind in ON_FILES and not hazard.unseen and call.key not in state.blocked


def _reasons(hazards: Sequence[Hazard]) -> tuple[str, ...]:
    """A variable or a file that cannot be kept says so in its own reason. Undo takes back nothing else."""

    def reason(hazard: Hazard) -> str:
        alike = [other.subject for other in hazards if hazard.wording and other.wording == hazard.wording]
        return hazard.wording.format(f"your variables {', '.join(alike)}") if len(alike) > 1 else hazard.reason

    reasons = tuple(dict.fromkeys(map(reason, hazards)))
    is_beyond_undo = any(hazard.outside and hazard.kind not in ON_FILES for hazard in hazards)
    return (*reasons, BEYOND_UNDO) if is_beyond_undo else reasons


def permit(state: State, call: Call) -> Permit:
    """Return what a call that has passed the gate may do.

    A person who approves a step with an outside effect has read its code, and all of it may run. One who was only
    asked about variables or reads has agreed to no outside effect. Neither has agreed to lose a file, unless the
    question said that undo might not take the step back.
    """
    hazards = state.gate.hazards or ()
    standing = _standing_permit(state, call)
    is_approved = state.gate.request is not None and not state.gate.request.variables_only
    was_told_of_losses = any(hazard.outside and not (hazard.kept or standing.covers(hazard)) for hazard in hazards)
    reads = [hazard for hazard in asked_about(state, call) if hazard.is_read]
    return Permit(
        everything=standing.everything or is_approved,
        rules=(*standing.rules, *rules_to_read(source for read in reads for source in read.sources)),
        whatever_is_kept=standing.whatever_is_kept,
        sockets=any(hazard.kind == "tool" for hazard in hazards),
        any_source=any(not read.sources for read in reads),
        losses=standing.everything or was_told_of_losses,
    )


def variables(hazards: Iterable[Hazard]) -> tuple[str, ...]:
    """Return the variables that one answer can approve for the rest of the run."""
    return tuple(dict.fromkeys(hazard.subject for hazard in hazards if hazard.kind == "variable"))


def _standing_permit(state: State, call: Call) -> Permit:
    """Return what needs no question, by the settings and the earlier answers."""
    limits = state.limits
    rules = (*limits.allow, *state.rules, *(f"var:{name}" for name in sorted(state.approved_variables)))
    if limits.approval != "always":
        rules += rules_to_read(sorted(state.approved_sources))
    if state.opened.recipe and (state.recipe or limits.approval != "always"):  # a repair binds the same variables
        rules += tuple(f"var:{name}" for name in state.opened.recipe.left)
    if state.recipe:
        rules += state.recipe.allowed
    elif state.last_recalled and not state.approves_rest and _recipe_had_a_lasting_effect(state):
        return Permit(rules=tuple(rule for rule in rules if rule.startswith("var:")))  # or a repair might repeat it
    return Permit(
        everything=limits.approval == "never" or state.approves_rest or f"tool:{call.name}" in rules,
        rules=rules,
        whatever_is_kept=limits.approval == "irreversible",
    )


def _recipe_had_a_lasting_effect(state: State) -> bool:
    return any(effect.step <= state.last_recalled for effect in outlasting_undo(state.effects, state.run_changes))
