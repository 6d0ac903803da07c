"""What the panel is told, and what it may ask for.

The run's thread only notes what has changed, in `recorded`, `streamed` and `printed`. The panel's thread makes the
messages, in `update` and `answer`. One lock guards what they share.
"""

import threading
from typing import Literal, TypeVar

from jazz_nb.common.errors import JazzError
from jazz_nb.loop.control import Control
from jazz_nb.models.model import Delta
from jazz_nb.record.events import Record
from jazz_nb.record.state import State
from jazz_nb.views import paging, rows, wire
from jazz_nb.views.change_list import ChangeList, change_list_of
from jazz_nb.views.controls import (
    NOT_A_CONTROL,
    ControlRequest,
    Controls,
    SteerRequest,
    asking_of,
    from_the_inbox,
    obey,
)
from jazz_nb.views.gauges import Gauges, PressureChart, gauges_of, pressure_chart
from jazz_nb.views.paging import PageRequest, TextPage
from jazz_nb.views.rows import Row
from jazz_nb.views.transcript import Transcript
from jazz_nb.views.wire import Html, Text, Wire

ROWS = 30  # in one message, and on the page
LIVE_TEXT = 4_000

W = TypeVar("W", bound=Wire)


class SyncRequest(Wire):
    """Asks for all that the panel shows, changed or not."""

    type: Literal["sync"]


class RowsRequest(Wire):
    """Asks for the rows before an index."""

    type: Literal["rows"]
    before: int


class DraftRequest(Wire):
    """Says what is in the Steer box, so that the end of the run does not lose it."""

    type: Literal["draft"]
    text: str


PanelRequest = SyncRequest | DraftRequest | RowsRequest | PageRequest | ControlRequest


class LiveText(Wire):
    """The ends of what is being written now."""

    text: Text
    reasoning: Text
    output: Text


class UpdateMessage(Wire):
    """What has changed. A part that is null has not."""

    type: Literal["update"] = "update"
    rows: list[Row]
    elapsed: float
    gauges: Gauges | None
    chart: PressureChart | None
    live: LiveText | None
    changes: ChangeList | None
    controls: Controls | None


class RowsMessage(Wire):
    type: Literal["rows"] = "rows"
    rows: list[Row]


class PageMessage(Wire):
    type: Literal["page"] = "page"
    page: TextPage


class RefusedMessage(Wire):
    """Why a request was not obeyed. `request` is null if it was not understood."""

    type: Literal["refused"] = "refused"
    text: str
    request: PanelRequest | None


class FinalMessage(Wire):
    """The run has ended. `html` is its saved output, for a page that was reloaded, and is otherwise empty."""

    type: Literal["final"] = "final"
    status: str
    html: Html


PanelMessage = UpdateMessage | RowsMessage | PageMessage | RefusedMessage | FinalMessage


class Feed:
    def __init__(self, transcript: Transcript, interactive: bool) -> None:
        self.transcript = transcript
        self.control = Control(transcript.folder, lambda: transcript.state)
        self.draft = ""
        self._interactive = interactive
        self._lock = threading.Lock()
        self._changed = set(range(len(transcript.items)))  # the indexes of the rows that are yet to be sent
        self._text = self._reasoning = self._output = ""
        self._sent: dict[type[Wire], Wire] = {}  # the newest of each part that is sent whole
        self._rows_known = 0  # how many there were at the last update

    def recorded(self, record: Record, state: State) -> None:
        with self._lock:
            self._changed.update(self.transcript.feed(record, state))
            self._text = self._reasoning = self._output = ""

    def streamed(self, delta: Delta) -> None:
        with self._lock:
            self._text = (self._text + delta.text)[-LIVE_TEXT:]
            self._reasoning = (self._reasoning + delta.reasoning)[-LIVE_TEXT:]

    def printed(self, tail: str) -> None:
        with self._lock:
            self._output = tail

    def answer(self, received: object) -> PanelMessage | None:
        """Do what the front end asks, and return the reply if there is one."""
        request = None
        try:
            request = wire.parsed(PanelRequest, received, NOT_A_CONTROL)
            return self._answer(request)
        except JazzError as error:
            if isinstance(request, SteerRequest):  # the run may have ended, and the box with it
                self.draft = request.text
            return RefusedMessage(text=str(error), request=request)

    def update(self, everything: bool) -> UpdateMessage | None:
        """Return what has changed since the last update, or None if nothing has."""
        if everything:
            self._sent.clear()
        # The inbox is read before the state, or a question that was just answered could show as open again.
        controls = from_the_inbox(self.transcript.folder, self._interactive)
        with self._lock:
            state = self.transcript.state
            elapsed = self.transcript.elapsed
            points = self.transcript.points[:]
            gauges = gauges_of(self.transcript)
            changes = change_list_of(self.transcript)
            indexes = self._take_changed(everything)
            live = LiveText(text=self._text, reasoning=self._reasoning, output=self._output)
        message = UpdateMessage(
            rows=[rows.row_at(self.transcript, index, rows.IN_A_WIDGET) for index in indexes],
            elapsed=elapsed,
            gauges=self._if_new(gauges),
            chart=self._if_new(pressure_chart(points)),
            live=self._if_new(live),
            changes=self._if_new(changes),
            controls=self._if_new(controls.model_copy(update=dict(asking_of(state)))),
        )
        parts = (message.rows, message.gauges, message.chart, message.live, message.changes, message.controls)
        return message if any(parts) else None

    def _answer(self, request: PanelRequest) -> PanelMessage | None:
        if isinstance(request, SyncRequest):
            return self.update(everything=True)
        if isinstance(request, DraftRequest):
            self.draft = request.text
            return None
        if isinstance(request, RowsRequest):
            indexes = range(max(0, request.before - ROWS), min(request.before, len(self.transcript.items)))
            return RowsMessage(rows=[rows.row_at(self.transcript, index, rows.IN_A_WIDGET) for index in indexes])
        if isinstance(request, PageRequest):
            return PageMessage(page=paging.page_of_result(request, self.transcript.folder))
        obey(self.control, request)
        return None

    def _take_changed(self, everything: bool) -> list[int]:
        """Return the indexes of the rows to send, and count them as sent."""
        count = len(self.transcript.items)
        newest = range(max(0, count - ROWS), count)
        # A step that delegates ends long after it was among the newest.
        older = sorted(index for index in self._changed if index < min(self._rows_known, newest.start))
        indexes = older[-ROWS:] + [index for index in newest if everything or index in self._changed]
        self._changed.clear()
        self._rows_known = count
        return indexes

    def _if_new(self, part: W) -> W | None:
        """Return the part unless it is the one that was sent last, and count it as sent."""
        if self._sent.get(type(part)) == part:
            return None
        self._sent[type(part)] = part
        return part
