"""What the user is told when a guard fires."""

from dataclasses import dataclass
from typing import Literal

from jazz_nb.core.events import (
    Answered,
    ApprovalLapsed,
    Closing,
    Compacted,
    Event,
    Extracted,
    Note,
    Replied,
    Resumed,
    Retrying,
    Steered,
    SummaryFailed,
    Warned,
    WindowLearned,
)
from jazz_nb.core.formatting import plural
from jazz_nb.core.guards.context import ATTEMPTS
from jazz_nb.core.state import State

WARNING = "Warning"
_NOTES = {
    "empty": "Empty reply",
    "prose": "Call written as prose",
    "unsubmitted": "No result submitted",
    "untraced": "Asked to compute",
    "meltdown": "Meltdown",
    "context": "Context warning",
    "no_compression": "Compression unavailable",
}


@dataclass(frozen=True, slots=True)
class Notice:
    tone: Literal["info", "warning"]
    title: str
    text: str
    depth: int = 0


def notice_of(event: Event, state: State) -> Notice | None:
    match event:
        case Warned():
            return Notice("warning", WARNING, event.text)
        case Replied(cut_off=True, calls=()):
            return Notice("warning", WARNING, "A reply was cut off at the model's length limit.")
        case Note() if event.source in _NOTES:
            return Notice("info" if event.source == "context" else "warning", _NOTES[event.source], event.text)
        case Steered():
            return Notice("info", "Steering", event.text)
        case Resumed():
            return Notice("info", "Resumed", "The run went on from its record.")
        case Answered(approved=True):
            scope = (
                " and the rest of this run"
                if event.rest
                else f", and from now on {', '.join(event.rules)}" * bool(event.rules)
            )
            return Notice("info", "Approved", f"Step {event.step}{scope}.")
        case Answered():
            return Notice("warning", "Denied", f"Step {event.step}. {event.note}".strip())
        case ApprovalLapsed():
            return Notice(
                "warning", "Approval lapsed", f"What step {event.step} reads has changed: {', '.join(event.changed)}."
            )
        case Extracted():
            return Notice(
                "info", "Call extracted", "The model wrote its call as text again, so it was taken from there."
            )
        case Retrying():
            return Notice("warning", "Retry", event.text)
        case SummaryFailed() if state.context.failures >= ATTEMPTS:  # the earlier ones are told as retries
            return Notice("warning", WARNING, f"{ATTEMPTS} attempts at a summary failed. {event.fault.text}")
        case WindowLearned():
            return Notice("warning", "Smaller window", event.text)
        case Compacted():
            return _compaction(event, state)
        case Closing():
            return Notice("warning", "Closing turn", event.reason)
    return None


def _compaction(event: Compacted, state: State) -> Notice:
    facts = [
        f"{plural(event.turns, 'turn')} {'dropped' if event.trimmed else 'summarized'}",
        *([f"{plural(event.restored, 'identifier')} put back"] if event.restored else []),
        *([f"no room for {event.lost:,} older"] if event.lost else []),
        f"token pressure now {state.token_pressure:.0%}.",
    ]
    if event.trimmed:
        return Notice("warning", "Trim", ", ".join(facts))
    return Notice("info", "Compaction", f"{', '.join(facts)}\n{event.summary}")
