"""Which runs the sidebar lists, and in what order.

Each poll looks at every run of the folder. So a journal's ends are read once for each time that it changes, and only a
run that is listed, or that may be waiting, is replayed.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from jazz_nb.common.errors import JazzError, UsageError
from jazz_nb.notebook import belonging
from jazz_nb.record.events import Assigned, Ended, Undone
from jazz_nb.server.places import Place, Request
from jazz_nb.store import journal, replay
from jazz_nb.store.folder import RunFolder
from jazz_nb.views import cards, words
from jazz_nb.views.wire import Wire


class RunListing(Wire):
    """The first of the `total` runs that a search finds. `waiting` has all in the folder that need an answer."""

    runs: list[cards.ListedRun]
    total: int
    waiting: list[str]


@dataclass(frozen=True, slots=True)
class Glance:
    folder: RunFolder
    text: str = ""  # what a search looks in
    notebook: Path | None = None
    asks: bool = False
    is_answered: bool = False  # but it has yet to be resumed
    is_live: bool = False


class _Ends(NamedTuple):
    """What a journal's first and last records say."""

    stamp: journal.JournalStamp
    text: str
    is_over: bool  # it waits for nothing


_seen: dict[RunFolder, _Ends] = {}


def listing(request: Request) -> RunListing:
    """Those that need the user come first, then the open notebook's, then those at work, and then the newest."""
    place, limit, search = request.place, request.query.get("limit", "20"), request.query.get("search", "")
    if not limit.isdecimal() or len(limit) > 9:
        raise UsageError("`limit` is how many runs to list. Give a whole number.")
    opened = place.notebook(request.query.get("notebook", ""))
    belonging.recognize(opened, within=tuple(place.bounds))
    runs = [run for run in glances(place) if not run.folder.reproduces]
    found = [run for run in runs if all(word in run.text.casefold() for word in search.casefold().split())]
    found.sort(key=lambda run: (run.asks, run.notebook == opened, run.is_live, run.folder.id), reverse=True)
    listed = [_listed(place, run.folder) for run in found[: min(int(limit), cards.MOST_CACHED)]]
    waiting = [run.folder.id for run in runs if run.asks and not run.is_answered]
    return RunListing(runs=listed, total=len(found), waiting=waiting)


def glances(place: Place) -> Iterator[Glance]:
    for folder in place.executions():
        glance = Glance(folder, folder.id)
        with suppress(JazzError, OSError):  # its entry in the listing says what is wrong
            glance = _glance(place, folder)
        yield glance


def _glance(place: Place, folder: RunFolder) -> Glance:
    if folder not in _seen or _seen[folder].stamp != journal.stamp(folder.journal):
        place.check(folder)
        _seen[folder] = _ends_of(folder)
    _, text, is_over = _seen[folder]
    if notebook := belonging.notebook_of(folder):
        text += f" {notebook.name}"
    if is_over or not isinstance(card := _listed(place, folder), cards.CardWithControls):
        return Glance(folder, text, notebook)
    controls = card.controls
    asks = bool(controls.question if card.status == "awaiting_approval" else card.live and controls.inquiry)
    is_answered = bool(controls.queued if controls.inquiry else controls.answer)
    return Glance(folder, f"{text} {card.badge.text}", notebook, asks, is_answered, card.live)


def _ends_of(folder: RunFolder) -> _Ends:
    stamp = journal.stamp(folder.journal)
    opened, last = journal.ends(folder.journal)
    asked = f"{folder.id} {opened.name or ''} {opened.template}"
    ended = replay.latest(folder)[1].ended if isinstance(last.event, Assigned | Undone) else last.event
    if isinstance(ended, Ended) and ended.status != "awaiting_approval":
        return _Ends(stamp, f"{asked} {words.status(ended.status)} {ended.answer}", is_over=True)
    return _Ends(stamp, asked, is_over=isinstance(last.event, Undone))


def _listed(place: Place, folder: RunFolder) -> cards.ListedRun:
    try:
        place.check(folder)
    except (JazzError, OSError) as error:
        return cards.unreadable(folder, error)
    return cards.listed_run(folder)
