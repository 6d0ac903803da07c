"""Cards: each run at a glance, for the lists of runs, and a cache that keeps them fresh at little cost."""

import logging
import threading
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from jazz_nb.common.errors import JazzError
from jazz_nb.common.formatting import duration, excerpt, money, one_line, printable
from jazz_nb.notebook import belonging
from jazz_nb.record.events import Origin
from jazz_nb.record.state import State
from jazz_nb.store import journal
from jazz_nb.store.folder import RunFolder
from jazz_nb.views import marks, words
from jazz_nb.views.change_list import ChangeList, change_list_of
from jazz_nb.views.controls import ApprovalQuestion, Asking, Controls, asking_of, from_the_inbox, question_of
from jazz_nb.views.gauges import Gauges, gauges_of
from jazz_nb.views.resuming import ResumeOffer, offer_to_resume
from jazz_nb.views.transcript import Transcript
from jazz_nb.views.wire import Html, Text, Wire

MOST_CACHED = 1_000
LONGEST_ENDING = 1_500  # characters
HEADINGS = ["id", "name", "notebook", "status", "iterations", "cost", "request"]  # of the table of runs

log = logging.getLogger("jazz_nb")


class Badge(Wire):
    """A run's status as every view shows it."""

    mark: str
    tone: Literal["info", "warning", "error"]
    text: str


class Card(Wire):
    """A run at a glance."""

    id: str
    name: Text
    request: Text
    notebook: Text  # the name of its file, if it has one
    step: Text  # the newest, in one line
    status: str
    badge: Badge
    live: bool
    is_own: bool  # if not, it may be another user's
    started: float
    iterations: int
    cost: str
    took: str
    gauges: Gauges
    changes: ChangeList
    resume: ResumeOffer | None


class RunEnding(Wire):
    """A run's answer or, if it is not done, the reason. One of the two is empty."""

    answer: Html = ""
    reason: Text = ""


class CardWithControls(Card):
    controls: Controls
    ending: RunEnding | None


class UnreadableRun(Wire):
    """What stands in a list for a run that has no card, and why it has none."""

    id: str
    error: Text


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


def _parked_badge(folder: RunFolder, question: ApprovalQuestion) -> Badge:
    """Return the badge of a parked run, whose answer waits in its inbox until it is resumed."""
    answer = from_the_inbox(folder, interactive=False).answer
    if answer is None or answer.step != question.step:
        return badge_of("awaiting_approval")
    return Badge(mark="▲", tone="info", text=f"{'Approved' if answer.kind == 'approve' else 'Denied'}, resume to go on")


def _badge(transcript: Transcript) -> Badge:
    if transcript.state.parked and (question := question_of(transcript.state)):
        return _parked_badge(transcript.folder, question)
    if transcript.status == "crashed" and transcript.kernel_was_closed:
        return Badge(mark="■", tone="warning", text="Kernel restarted or shut down")
    return badge_of(transcript.status)


def card_of(transcript: Transcript) -> Card:
    state = transcript.state
    return Card(
        id=transcript.folder.id,
        name=one_line(state.opened.name or "", 100),
        request=one_line(state.opened.template, 300),
        notebook=_notebook_of(transcript.folder, state.opened.origin),
        step=next((f"Step {step.call.step}: {step.title}" for step in reversed(transcript.steps)), ""),
        status=transcript.status,
        badge=_badge(transcript),
        live=transcript.is_live,
        is_own=transcript.is_own,
        started=transcript.started,
        iterations=state.root.iterations,
        cost="" if state.cost is None else money(state.cost),
        took=duration(transcript.elapsed),
        gauges=gauges_of(transcript),
        changes=change_list_of(transcript),
        resume=offer_to_resume(transcript),
    )


def _notebook_of(folder: RunFolder, first: Origin | None = None) -> str:
    return printable(notebook.name) if (notebook := belonging.notebook_of(folder, first)) else ""


def _ending_of(transcript: Transcript) -> RunEnding | None:
    if transcript.is_live or transcript.state.parked or transcript.status == "stopped":  # its badge says it all
        return None
    if transcript.status == "done":
        return RunEnding(answer=marks.at_a_glance(transcript, LONGEST_ENDING))
    return RunEnding(reason=excerpt(transcript.reason, LONGEST_ENDING))


def listed_run(folder: RunFolder) -> ListedRun:
    """Return the run's card, or why there is none. Whatever is wrong with one run, the others are listed."""
    try:
        return cache_for(folder).card()
    except Exception as error:
        log.debug("Run %s could not be read", folder.id, exc_info=True)
        return unreadable(folder, error)


def unreadable(folder: RunFolder, error: Exception) -> UnreadableRun:
    why = error if isinstance(error, JazzError) else f"It cannot be read ({error!r}). Restore its folder, or delete it."
    return UnreadableRun(id=folder.id, error=str(why))


def cells(run: Card | UnreadableRun) -> list[str]:
    """Return a run's line in the table of runs, with a cell under each of `HEADINGS`."""
    if isinstance(run, UnreadableRun):
        return [run.id, "", "", "unreadable", "", "", run.error]
    status = f"{run.status}, then {run.changes.undone.title.lower()}" if run.changes.undone else run.status
    name, notebook = one_line(run.name, 40), one_line(run.notebook, 40)
    return [run.id, name, notebook, status, f"{run.iterations:,}", run.cost, one_line(run.request, 60)]


@dataclass(frozen=True, slots=True)
class _Cached:
    """What is kept of a run, as of the record `seq`."""

    card: Card
    ending: RunEnding | None
    asking: Asking
    seq: int


class CardCache:
    """One run's card. Only new records are replayed, and the transcript is kept only while the run is live."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._live: Transcript | None = None
        self._cached: _Cached | None = None

    def card(self) -> CardWithControls:
        with self._lock:
            cached = self._cached
            if cached is None or self._live or self._has_woken(cached):
                cached = self._refresh()[0]
        # A rename and an answer make no new record, so they are looked up each time.
        controls = from_the_inbox(self._folder, interactive=True).model_copy(update=dict(cached.asking))
        fields = dict(cached.card)
        fields["notebook"] = _notebook_of(self._folder)
        if controls.question and cached.card.status == "awaiting_approval" and not cached.card.live:
            fields["badge"] = _parked_badge(self._folder, controls.question)
        return CardWithControls(**fields, controls=controls, ending=cached.ending)

    def state(self) -> State:
        with self._lock:
            return self._refresh()[1]

    def _has_woken(self, cached: _Cached) -> bool:
        """Whether a run that nobody drove has a new record or a new owner."""
        news = journal.read(self._folder.journal, after=cached.seq, limit=1)
        return bool(news) or (cached.card.status == "crashed" and self._folder.has_owner)

    def _refresh(self) -> tuple[_Cached, State]:
        transcript = self._live
        self._live = self._cached = None  # nothing is kept of a journal that turns out to be damaged
        if transcript:
            transcript.catch_up()
        else:
            transcript = Transcript.read(self._folder)
        state = transcript.state
        card, ending = card_of(transcript), _ending_of(transcript)
        self._cached = _Cached(card, ending, asking_of(state), transcript.record.seq)
        self._live = transcript if card.live else None
        return self._cached, state


cache_for = lru_cache(MOST_CACHED)(CardCache)
