"""Cards: each run at a glance, for the lists of runs, and a cache that keeps them fresh at little cost."""

import logging
import threading
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from jazz_nb.core.errors import JazzError, StoreError
from jazz_nb.core.formatting import duration, money, one_line, printable
from jazz_nb.core.state import State
from jazz_nb.store import journal
from jazz_nb.store.folder import RunFolder
from jazz_nb.views import words
from jazz_nb.views.controls import ApprovalQuestion, Controls, from_the_inbox, question_of
from jazz_nb.views.gauges import Gauges, gauges_of
from jazz_nb.views.transcript import Follower, Transcript
from jazz_nb.views.wire import Wire

MOST_CACHED = 1_000
HEADINGS = ["id", "name", "status", "iterations", "cost", "request"]  # of the table of runs

log = logging.getLogger("jazz_nb")


class Badge(Wire):
    """A run's status as every view shows it."""

    mark: str
    tone: Literal["info", "warning", "error"]
    text: str


class Card(Wire):
    """A run at a glance."""

    id: str
    name: str
    request: str
    status: str
    badge: Badge
    live: bool
    started: float
    iterations: int
    cost: str
    took: str
    gauges: Gauges


class CardWithControls(Card):
    controls: Controls


class UnreadableRun(Wire):
    """What stands in a list for a run that has no card, and why it has none."""

    id: str
    error: str


ListedRun = CardWithControls | UnreadableRun


class OutputMetadata(Wire):
    """The metadata of a cell's output that shows a run. Saved notebooks hold it, so its fields are never renamed."""

    jazz_nb_run: str  # the run's id


def badge_of(status: str) -> Badge:
    text = words.status(status)
    match status:
        case "running":
            return Badge(mark="●", tone="info", text=text)
        case "done":
            return Badge(mark="✓", tone="info", text=text)
        case "failed" | "crashed":
            return Badge(mark="✕", tone="error", text=text)
        case "stopped":
            return Badge(mark="■", tone="warning", text=text)
    return Badge(mark="▲", tone="warning", text=text)


def card_of(transcript: Transcript) -> Card:
    state = transcript.state
    return Card(
        id=transcript.folder.id,
        name=printable(one_line(state.opened.name or "", 100)),
        request=printable(one_line(state.opened.prompt, 300)),
        status=transcript.status,
        badge=badge_of(transcript.status),
        live=not (state.ended or transcript.crashed),
        started=transcript.started,
        iterations=state.root.iterations,
        cost="" if state.cost is None else money(state.cost),
        took=duration(state.elapsed),
        gauges=gauges_of(transcript),
    )


def listed_run(folder: RunFolder) -> ListedRun:
    """Return the run's card, or why there is none. Whatever is wrong with one run, the others are listed."""
    try:
        return cache_for(folder).card()
    except Exception as error:
        log.debug("Run %s could not be read", folder.id, exc_info=True)
        return unreadable(folder, error)


def unreadable(folder: RunFolder, error: Exception) -> UnreadableRun:
    why = error if isinstance(error, JazzError) else f"It cannot be read ({error!r}). Restore its folder, or delete it."
    return UnreadableRun(id=folder.id, error=printable(str(why)))


def cells(run: Card | UnreadableRun) -> list[str]:
    """Return a run's line in the table of runs, with a cell under each of `HEADINGS`."""
    if isinstance(run, UnreadableRun):
        return [run.id, "", "unreadable", "", "", run.error]
    return [run.id, one_line(run.name, 40), run.status, f"{run.iterations:,}", run.cost, one_line(run.request, 60)]


@dataclass(frozen=True, slots=True)
class _Cached:
    """What is kept of a run, as of the record `seq`."""

    card: Card
    question: ApprovalQuestion | None
    seq: int
    at: float
    has_ended: bool


class CardCache:
    """One run's card. Only new records are replayed, and the transcript is kept only while the run is live."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._follower: Follower | None = None
        self._cached: _Cached | None = None
        self._damage = ""  # what was wrong with the journal
        self._damaged_stamp: object = None  # and its stamp then, so that it is read again only once it changes

    def card(self) -> CardWithControls:
        with self._lock:
            cached = self._fresh()
        controls = from_the_inbox(self._folder, interactive=True).asking(cached.question, cached.at)
        return CardWithControls(**dict(cached.card), controls=controls)

    def state(self) -> State:
        with self._lock:
            follower = self._caught_up()
            self._keep(follower)
            return follower.transcript.state

    def _fresh(self) -> _Cached:
        status = self._folder.journal.stat()
        stamp = (status.st_mtime_ns, status.st_ctime_ns, status.st_size)
        if stamp == self._damaged_stamp:
            raise StoreError(self._damage)
        try:
            if self._cached is None or self._follower or self._has_woken(self._cached):
                return self._keep(self._caught_up())
            return self._cached
        except StoreError as error:
            self._damage = str(error)
            self._damaged_stamp = stamp
            self._follower = None
            self._cached = None
            raise

    def _has_woken(self, cached: _Cached) -> bool:
        """Whether a run that nobody drove has a new record or a new owner."""
        news = journal.read(self._folder.journal, after=cached.seq, limit=1)
        return bool(news) or (not cached.has_ended and self._folder.has_owner)

    def _caught_up(self) -> Follower:
        if self._follower is None:
            return Follower(self._folder)
        self._follower.catch_up()
        return self._follower

    def _keep(self, follower: Follower) -> _Cached:
        record, state = follower.moment
        card = card_of(follower.transcript)
        self._cached = _Cached(card, question_of(state), record.seq, state.at, has_ended=state.ended is not None)
        self._follower = follower if card.live else None
        return self._cached


cache_for = lru_cache(MOST_CACHED)(CardCache)
