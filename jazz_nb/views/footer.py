"""The footer: all that stands under an answer. HTML and plain text draw this one model.

    open      only what needs the user: warnings, and the changes with their Undo
    one line  how the run ended, what it took, the titles of the other notices, and the buttons
    folded    those notices, the gauges, the small print and the steps

The line is the one place that says how a run ended.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from jazz_nb.common.formatting import excerpt, plural
from jazz_nb.output.gallery import Exhibit
from jazz_nb.views import beside, words
from jazz_nb.views.cards import Card, card_of
from jazz_nb.views.change_list import change_list_of
from jazz_nb.views.notices import Notice
from jazz_nb.views.transcript import Transcript
from jazz_nb.views.wire import WHOLE

# How a footer's room is shared out.
LONGEST_NOTICE = 1 / 8
A_CHANGE = 1_500  # characters


@dataclass(frozen=True, slots=True)
class InACell:
    """What a footer has only under the cell that made the request. That includes the offer to resume."""

    notices: Sequence[Notice] = ()
    can_run_anew: bool = False
    displays: Sequence[Exhibit] = ()  # those that fold away, because the answer has its own


@dataclass(frozen=True, slots=True)
class Footer:
    card: Card
    status: str
    facts: list[str]  # the rest of the line
    open: list[Notice]
    folded: list[Notice]
    small_print: list[str]
    can_run_anew: bool


def footer_of(transcript: Transcript, room: int, cell: InACell | None = None) -> Footer:
    """Return the footer, cut to about `room` characters. A `WHOLE` one is an export's, and offers nothing."""
    card = card_of(transcript)
    if room == WHOLE:
        changes = change_list_of(transcript, WHOLE).model_copy(update={"undo": "", "keep": ""})
    else:
        changes = change_list_of(transcript, min(len(card.changes.lines), room // A_CHANGE) or 1)
    found = [*beside.notices(transcript, is_whole=room == WHOLE), *(cell.notices if cell else ())]
    notices = [_cut(notice, int(room * LONGEST_NOTICE)) for notice in found]
    steps = len(transcript.steps)
    return Footer(
        card=card.model_copy(update={"changes": changes, "resume": card.resume if cell else None}),
        status=card.badge.text + (f", then {changes.undone.title.lower()}" if changes.undone else ""),
        facts=list(filter(None, [plural(steps, "step") if steps else "", card.took, card.cost])),
        open=[notice for notice in notices if notice.tone == "warning"],
        folded=[notice for notice in notices if notice.tone != "warning"],
        small_print=list(filter(None, [card.gauges.guards, words.unsaved(transcript), _origin(card)])),
        can_run_anew=bool(cell and cell.can_run_anew),
    )


def _cut(notice: Notice, limit: int) -> Notice:
    return notice.model_copy(update={"text": excerpt(notice.text, limit), "diff": excerpt(notice.diff, limit)})


def _origin(card: Card) -> str:
    return " · ".join([*card.gauges.facts, words.date(card.started), f"run {card.id}"])
