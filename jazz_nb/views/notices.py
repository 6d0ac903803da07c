"""Notices: what the user is told when a guard fires, or when something else happens that is no step."""

from collections.abc import Sequence
from typing import Literal, Self, get_args

from jazz_nb.common.formatting import listed, plural
from jazz_nb.guards.context import ATTEMPTS
from jazz_nb.record.events import (
    Answered,
    ApprovalLapsed,
    Closing,
    Compacted,
    Event,
    Extracted,
    Inquired,
    Note,
    NoteSource,
    Repaired,
    Replied,
    Resumed,
    Retrying,
    Steered,
    SummaryFailed,
    TakenBack,
    Warned,
    WindowLearned,
)
from jazz_nb.record.state import State
from jazz_nb.views import markup
from jazz_nb.views.wire import BaseRow

Tone = Literal["info", "warning"]
_InfoKind = Literal[
    "answer",
    "approved",
    "call_extracted",
    "compaction",
    "context_warning",
    "no_code",
    "recorded_answer",
    "recorded_report",
    "reproduced",
    "resumed",
    "same_code",
    "sources",
    "steering",
    "undone",
    "unfinished_reply",
]
_WarningKind = Literal[
    "anothers",
    "approval_lapsed",
    "asked_to_compute",
    "budget_pressure",
    "call_as_prose",
    "closing_turn",
    "code_changed",
    "data_notes",
    "denied",
    "empty_reply",
    "halted",
    "last_step_failed",
    "meltdown",
    "no_compression",
    "no_result",
    "not_computed",
    "not_sent",
    "not_shown",
    "outage",
    "outcome_unknown",
    "outside_effects",
    "reason",
    "proposed_edit",
    "retry",
    "smaller_window",
    "taken_back",
    "trim",
    "undo_unfinished",
    "warning",
]
NoticeKind = Literal[_InfoKind, _WarningKind]

_TITLES: dict[NoticeKind, str] = {  # any other title is the kind, in words
    "anothers": "Not signed by you",
    "answer": "Your answer",
    "call_as_prose": "Call written as prose",
    "halted": "Not run again",
    "last_step_failed": "The last step failed",
    "no_code": "No code ran",
    "no_compression": "Compression unavailable",
    "no_result": "No result submitted",
    "reason": "Why it ended",
    "undo_unfinished": "Partly undone",
}
_NOTES: dict[NoteSource, NoticeKind] = {  # the notes to the model that the user sees too
    "empty": "empty_reply",
    "prose": "call_as_prose",
    "unsubmitted": "no_result",
    "untraced": "asked_to_compute",
    "failed_expression": "asked_to_compute",
    "meltdown": "meltdown",
    "context": "context_warning",
    "no_compression": "no_compression",
}


class Notice(BaseRow):
    """A few words to the user. Code tells notices apart by `kind`, and `title` is only for reading.

    A text that starts with a line break is a list, with a point on each line. `diff` is a unified diff, drawn under it.
    """

    shape: Literal["notice"] = "notice"
    kind: NoticeKind
    tone: Tone
    title: str
    text: str
    diff: str = ""

    @classmethod
    def of(cls, kind: NoticeKind, text: str, tone: Tone | None = None, diff: str = "") -> Self:
        usual_tone: Tone = "info" if kind in get_args(_InfoKind) else "warning"
        return cls(kind=kind, tone=tone or usual_tone, title=title_of(kind), text=text, diff=diff)

    @classmethod
    def listing(cls, kind: NoticeKind, points: Sequence[str]) -> list[Self]:
        """Return a notice with a line for each point, or none if there are no points."""
        return [cls.of(kind, "".join(f"\n{point}" for point in points))] if points else []


def title_of(kind: NoticeKind) -> str:
    return _TITLES.get(kind) or kind.replace("_", " ").capitalize()


ANOTHERS = Notice.of(
    "anothers", "This run may be another user's, or from an earlier release. Its record is shown as it was found."
)


def notice_of(event: Event, state: State) -> Notice | None:
    """Return what the user is told of an event, if anything. `state` is the one that the event left."""
    match event:
        case Warned() | Repaired():
            return Notice.of("warning", event.text)
        case Replied(cut_off=True, calls=()):
            return Notice.of("warning", "A reply was cut off at the model's length limit.")
        case Note() if event.source in _NOTES:
            return Notice.of(_NOTES[event.source], event.text)
        case Steered(answers=Inquired() as inquiry):
            return Notice.of("answer", f"{event.text}\n(To: {markup.as_plain_line(inquiry.text)})")
        case Steered():
            return Notice.of("steering", event.text)
        case Resumed(adopts=True):
            return Notice.of("resumed", "The run went on from its record. Its earlier approvals no longer count.")
        case Resumed():
            return Notice.of("resumed", "The run went on from its record.")
        case Answered():
            return _answered(event)
        case ApprovalLapsed():
            changed = ", ".join(event.changed)
            return Notice.of("approval_lapsed", f"What step {event.step} reads has changed: {changed}.")
        case Extracted():
            return Notice.of("call_extracted", "The model wrote its call as text again, so it was taken from there.")
        case TakenBack(remaining=()):
            return Notice.of("taken_back", f"All that was changed up to step {event.step} is as it was before.")
        case Retrying():
            return Notice.of("outage" if event.outage else "retry", event.text)
        case SummaryFailed() if state.context.failures >= ATTEMPTS:  # the earlier ones are told as retries
            return Notice.of("warning", f"{ATTEMPTS} attempts at a summary failed. {event.fault.text}")
        case WindowLearned():
            return Notice.of("smaller_window", event.text)
        case Compacted():
            return _compaction(event, state)
        case Closing():
            return Notice.of("closing_turn", event.reason)
    return None


def _answered(event: Answered) -> Notice:
    if not event.approved:
        return Notice.of("denied", f"Step {event.step}. {event.note}".strip())
    if event.rest:
        return Notice.of("approved", f"Step {event.step} and the rest of this run.")
    if event.variables:
        return Notice.of("approved", f"Step {event.step}, and changes to {listed(event.variables)} for this run.")
    if event.rules:
        return Notice.of("approved", f"Step {event.step}, and from now on {', '.join(event.rules)}.")
    return Notice.of("approved", f"Step {event.step}.")


def _compaction(event: Compacted, state: State) -> Notice:
    fate = "dropped" if event.trimmed else "summarized"
    facts = [f"{plural(event.turns, 'turn')} {fate}"]
    if event.restored:
        facts.append(f"{plural(event.restored, 'identifier')} put back")
    if event.lost:
        facts.append(f"no room for {event.lost:,} older")
    facts.append(f"token pressure now {state.token_pressure:.0%}.")
    if event.trimmed:
        return Notice.of("trim", ", ".join(facts))
    return Notice.of("compaction", f"{', '.join(facts)}\n{event.summary}")
