"""The order of a listing: the runs that need the user, then those at work, then the rest. Each group is newest first.

So every run of the folder is looked at in every poll. One that is over costs a `stat`, once it has been seen to be.
"""

from collections.abc import Iterable
from contextlib import suppress
from enum import IntEnum
from pathlib import Path

from jazz_nb.core.errors import JazzError
from jazz_nb.core.events import Ended, Undone
from jazz_nb.server.places import Place
from jazz_nb.store import journal
from jazz_nb.store.folder import RunFolder
from jazz_nb.views import cards

_over: dict[Path, journal.JournalStamp] = {}  # each journal that was seen to be over, as it was then


class _Urgency(IntEnum):
    NONE = 0
    AT_WORK = 1
    NEEDS_THE_USER = 2


def ordered(place: Place, folders: Iterable[RunFolder]) -> list[RunFolder]:
    return sorted(folders, key=lambda folder: (_urgency(place, folder), folder.id), reverse=True)


def _urgency(place: Place, folder: RunFolder) -> _Urgency:
    with suppress(JazzError, OSError):  # its entry in the listing says what is wrong
        if not _is_over(place, folder) and isinstance(card := cards.listed_run(folder), cards.CardWithControls):
            if (card.status == "awaiting_approval" and card.controls.question) or (card.live and card.controls.inquiry):
                return _Urgency.NEEDS_THE_USER
            if card.live:
                return _Urgency.AT_WORK
    return _Urgency.NONE


def _is_over(place: Place, folder: RunFolder) -> bool:
    """Whether its last record shows that it waits for nothing. A run that the server may not read raises."""
    if folder.journal in _over and _over[folder.journal] == journal.stamp(folder.journal):
        return True
    place.check(folder)
    stamp = journal.stamp(folder.journal)
    _, last = journal.ends(folder.journal)
    if isinstance(last.event, Undone) or (isinstance(last.event, Ended) and last.event.status != "awaiting_approval"):
        _over[folder.journal] = stamp
        return True
    return False
