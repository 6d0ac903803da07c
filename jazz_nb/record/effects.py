"""What a run did outside the kernel.

A step that has started is taken to have the effects that were foreseen, since a kill may come next.
Once it has ended, what was observed replaces them. A foreseen effect stays only if no event could have shown it.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from jazz_nb.record.changes import RunChanges
from jazz_nb.record.hazards import Hazard

ON_FILES = ("write", "delete")
OVER_SOCKETS = ("network", "sql", "tool")  # a connection is all that can be seen of these
UNLESS_KILLED_FIRST = ", unless it was killed first, which is unknown"


@dataclass(frozen=True)
class Effect:
    step: int
    hazard: Hazard
    observed: bool = False

    @property
    def reason(self) -> str:
        return self.hazard.reason

    def told(self, killed: Collection[int]) -> str:
        """Return it in words. Of a step that was `killed`, only what was observed is stated as fact."""
        doubt = UNLESS_KILLED_FIRST if self.step in killed and not self.observed else ""
        return f"step {self.step} {self.reason}{doubt}"


def foreseen(step: int, hazards: Iterable[Hazard]) -> tuple[Effect, ...]:
    return tuple(Effect(step, hazard) for hazard in hazards if hazard.outside)


def observed(effects: tuple[Effect, ...], step: int, seen: Sequence[Hazard], to_its_end: bool) -> tuple[Effect, ...]:
    """Return the run's effects, with what was seen of this step."""
    expected = [effect.hazard for effect in effects if effect.step == step]
    if not (expected or seen):
        return effects
    if any(hazard.kind in OVER_SOCKETS for hazard in expected):
        seen = [hazard for hazard in seen if hazard.kind != "network"]
    if any(hazard.kind == "sql" and hazard.unseen for hazard in expected):  # that says it in the code's own words
        seen = [hazard for hazard in seen if hazard.kind != "sql"]
    standing = (
        effect for effect in effects if not (effect.step == step and _is_superseded(effect.hazard, seen, to_its_end))
    )
    return (*standing, *(Effect(step, hazard, observed=True) for hazard in seen))


def outlasting_undo(effects: Iterable[Effect], run_changes: RunChanges) -> list[Effect]:
    """Return the effects that putting the run's files back does not take back."""
    known = {former.name or key for key, former in run_changes.former_files.items()}
    return [
        effect
        for effect in effects
        if effect.hazard.kind not in ON_FILES or not (effect.observed or effect.hazard.subject in known)
    ]


def _is_superseded(hazard: Hazard, seen: Sequence[Hazard], to_its_end: bool) -> bool:
    if any((other.kind, other.subject) == (hazard.kind, hazard.subject) for other in seen):
        return True
    if hazard.kind == "command":
        return to_its_end and any(other.kind == "command" for other in seen)
    return to_its_end and hazard.kind in ON_FILES and not hazard.unseen
