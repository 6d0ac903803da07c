"""What the panel is told, and what it may ask for. The loop only notes what changed; another thread reads that."""

import threading
import time

from jazz_nb.core.errors import JazzError
from jazz_nb.core.events import Json, Record
from jazz_nb.core.formatting import printable
from jazz_nb.core.model import Delta
from jazz_nb.core.state import State
from jazz_nb.runtime.control import Control
from jazz_nb.views import controls, paging, wire
from jazz_nb.views.transcript import Transcript

ROWS = 30  # in one message, and on the page
LIVE_TEXT = 4_000


class Feed:
    def __init__(self, transcript: Transcript, interactive: bool) -> None:
        self.transcript, self._interactive = transcript, interactive
        self.control = Control(transcript.folder, lambda: transcript.state)
        self._lock = threading.Lock()
        self._changed: set[int] = set()
        self._live = {"text": "", "reasoning": "", "output": ""}
        self._sent: Json = {}  # the newest of the parts that are sent whole
        self._rows_known = 0  # how many there were at the last update

    def recorded(self, record: Record, state: State) -> None:
        with self._lock:
            self._changed.update(self.transcript.feed(record, state))
            self._live = dict.fromkeys(self._live, "")

    def streamed(self, delta: Delta) -> None:
        with self._lock:
            self._live["text"] = (self._live["text"] + delta.text)[-LIVE_TEXT:]
            self._live["reasoning"] = (self._live["reasoning"] + delta.reasoning)[-LIVE_TEXT:]

    def printed(self, tail: str) -> None:
        with self._lock:
            self._live["output"] = tail

    def answer(self, request: Json) -> Json | None:
        match request:
            case {"type": "changes" | "sync" as kind}:
                return self._update(everything=kind == "sync")
            case {"type": "rows", "before": int(before)}:
                indexes = range(max(0, before - ROWS), min(before, len(self.transcript.items)))
                return {"type": "rows", "rows": [wire.row(self.transcript, index) for index in indexes]}
        if page := paging.answer(request, self.transcript.folder.result):
            return {"type": "page", "page": page}
        try:
            controls.obey(self.control, request)
        except JazzError as error:
            return {"type": "refused", "text": str(error), "request": request}
        return None

    def _update(self, everything: bool) -> Json | None:
        transcript, posted = self.transcript, controls.posted(self.transcript.folder)
        with self._lock:
            state, count, points = transcript.state, len(transcript.items), transcript.points[:]
            newest = range(max(0, count - ROWS), count)
            # A step that delegates ends long after it was among the newest.
            older = sorted(index for index in self._changed if index < min(self._rows_known, newest.start))[-ROWS:]
            indexes = older + [index for index in newest if everything or index in self._changed]
            now = {
                "gauges": wire.gauges(transcript),
                "live": {name: printable(value) for name, value in self._live.items()},
                "controls": {"interactive": self._interactive, **controls.asking(state), **posted},
            }
            self._changed.clear()
            self._rows_known = count
        now["chart"] = wire.chart(points)
        news = {name: value for name, value in now.items() if everything or value != self._sent.get(name)}
        self._sent = now
        if not (news or indexes):
            return None
        return {
            "type": "update",
            "rows": [wire.row(transcript, index) for index in indexes],
            "elapsed": state.elapsed + (0 if state.question else time.time() - state.at),
            **news,
        }
