"""The live panel under a cell, and its change into static output when the run ends.

The panel's own thread answers the front end, and sends what has changed a few times a second. So a fast run costs the
browser no more than a slow one.
"""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, Self

import anywidget
from IPython.core.displaypub import CapturingDisplayPublisher
from IPython.display import clear_output, display

from jazz_nb.common.formatting import clip
from jazz_nb.execution.interrupt import Interrupts
from jazz_nb.loop.stop import POLL
from jazz_nb.masking.secrets import mask
from jazz_nb.models.model import Delta
from jazz_nb.notebook import clicks, origin
from jazz_nb.notebook.cell_log import log_of
from jazz_nb.output.displays import IMAGES, METADATA, WIDGET
from jazz_nb.record.events import Json, Record
from jazz_nb.record.state import State
from jazz_nb.views import cell_outputs, html, words
from jazz_nb.views.feed import Feed, FinalMessage, PanelMessage
from jazz_nb.views.footer import InACell
from jazz_nb.views.live import View, ask_by_typing
from jazz_nb.views.notices import Notice
from jazz_nb.views.transcript import Transcript

ASSETS = Path(__file__).with_name("static")
SEND_EVERY = 0.1  # seconds
RESEND_EVERY = 2.0  # seconds, where the front end's requests for what it missed cannot be heard
DRAWN_WITHIN = 15.0  # seconds. If no panel is drawn this long after the first question, the answer is typed
LONGEST_DRAFT = 2_000
HALTED = "This is the record of an earlier run, and nothing has been run now."

log = logging.getLogger("jazz_nb")
_drawing: set[str] = set()  # the front ends that are known to draw panels, however far they lag


class PanelWidget(anywidget.AnyWidget):
    _esm = (ASSETS / "panel.js").read_text(encoding="utf-8")
    _css = (ASSETS / "panel.css").read_text(encoding="utf-8")


class Panel(View):
    def __init__(self, shell: Any, with_steps: bool) -> None:
        self._shell = shell
        self._with_steps = with_steps
        self.attended = clicks.is_attended(shell.kernel)
        self._feed: Feed | None = None
        self._requests: SimpleQueue[Json | None] = SimpleQueue()  # None ends the thread
        self._front_end = clicks.front_end(shell.kernel)
        self._drawn_by = 0.0
        self._reloaded = False
        self._final: FinalMessage | None = None
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        self._widget = PanelWidget()
        self._widget.on_msg(lambda _, content, buffers: self._heard(content))
        listening = clicks.listening(self._shell.kernel, self._widget.model_id, self._heard)
        self._hearing = self._stack.enter_context(listening)
        self._view: Json = {"version_major": 2, "version_minor": 1, "model_id": self._widget.model_id}
        self._handle = display({WIDGET: self._view, "text/plain": cell_outputs.AT_WORK}, raw=True, display_id=True)
        self._sender = threading.Thread(target=self._serve, name="jazz_nb panel", daemon=True)
        self._sender.start()
        return self

    def begin(self, transcript: Transcript, interrupts: Interrupts) -> None:
        self._feed = Feed(transcript, self._hearing)
        self._interrupts = interrupts
        self._replace(cell_outputs.stand_in(transcript.folder, self._with_steps, self._view))

    def recorded(self, record: Record, state: State) -> None:
        assert self._feed is not None
        self._feed.recorded(record, state)

    def streamed(self, delta: Delta) -> None:
        assert self._feed is not None
        self._feed.streamed(delta)

    def printed(self, tail: str) -> None:
        assert self._feed is not None
        self._feed.printed(tail)

    def ask(self, state: State, has_news: Callable[[], bool]) -> bool:
        assert self._feed is not None
        if not self.attended:
            return False
        may_have_buttons = self._hearing and not isinstance(self._shell.display_pub, CapturingDisplayPublisher)
        self._drawn_by = self._drawn_by or time.monotonic() + DRAWN_WITHIN
        while may_have_buttons and (self._front_end in _drawing or time.monotonic() < self._drawn_by):
            if has_news():
                return True
            time.sleep(POLL)
        return ask_by_typing(self._feed.control, self._interrupts, has_news, input)

    def __exit__(self, *error: object) -> None:
        with self._stack:
            self._requests.put(None)
            self._sender.join()
            # An output that kept the widget would reopen as "model not found".
            if self._feed:
                self._finish(self._feed.transcript, self._feed.draft)
            else:
                self._remove({})
            if not self._reloaded:  # a reloaded page has lost track of the output, and may lack the extension
                for asset in ("_esm", "_css"):  # nbclient saves them, even for a closed widget
                    self._widget.set_trait(asset, "")
                self._widget.layout.close()
                self._widget.close()
                # A page that lags still writes to it, and the kernel would complain in a later step's output.
                clicks.overhear(self._view["model_id"], partial(_note_drawing, self._front_end))

    def show(self, transcript: Transcript) -> None:
        _display(cell_outputs.of_run(transcript, self._with_steps))

    def halted(self, transcript: Transcript, can_run_anew: bool) -> None:
        if self._feed is None:  # or it has shown the run already
            cell = InACell([Notice.of("halted", HALTED)], can_run_anew)
            _display(cell_outputs.of_run(transcript, self._with_steps, cell))

    def _finish(self, transcript: Transcript, draft: str) -> None:
        """Tell the front end of the end, and put the cell's outputs in the panel's place."""
        transcript.note_owner(transcript.state.ended is not None)
        unsent = clip(mask(draft.strip()), LONGEST_DRAFT)
        notices = [Notice.of("not_sent", f"The run ended while you were typing this:\n{unsent}")] if unsent else []
        first, *others = cell_outputs.of_run(transcript, self._with_steps, InACell(notices))
        page = html.answered(transcript, self._with_steps) if self._reloaded else ""
        self._final = FinalMessage(status=words.status(transcript.status), html=page)
        self._widget.send(self._final.to_json())
        # Front ends look for a figure's size in the real metadata. VS Code may drop an update, or fail to draw it.
        if first["metadata"].keys() & IMAGES or origin.is_vs_code():
            self._remove(first["metadata"])
            _display([first, *others])
        else:
            self._replace(first)
            _display(others)

    def _remove(self, metadata: Json) -> None:
        """VS Code forgets the id of a display that comes just as it clears a cell's old outputs."""
        self._replace({"data": {"text/plain": ""}, "metadata": metadata})
        if origin.is_vs_code() and log_of(self._shell).shows_only(self._handle.display_id):
            clear_output()

    def _replace(self, output: Json) -> None:
        """At an update that changes metadata, VS Code rebuilds the cell from a list that may lack the display yet."""
        self._handle.update(output["data"] | {METADATA: output["metadata"]}, raw=True)

    def _heard(self, request: object) -> None:
        _note_drawing(self._front_end, request)
        if self._final:
            self._widget.send(self._final.to_json())
        elif request == {"type": "reloaded"}:
            self._reloaded = True
        elif isinstance(request, dict):
            self._requests.put(request)

    def _serve(self) -> None:
        resent = time.monotonic()
        while True:
            try:
                request = self._requests.get(timeout=SEND_EVERY)
            except Empty:
                everything = not self._hearing and time.monotonic() - resent > RESEND_EVERY
                if everything:
                    resent = time.monotonic()
                self._send(partial(Feed.update, everything=everything))
                continue
            if request is None:
                return
            self._send(partial(Feed.answer, received=request))

    def _send(self, make: Callable[[Feed], PanelMessage | None]) -> None:
        """Send the message that the feed makes, if any. A fault in that does not end the panel."""
        try:
            message = make(self._feed) if self._feed else None
            if message:
                self._widget.send(message.to_json())
        except Exception:
            log.debug("The panel could not make a message", exc_info=True)


def _note_drawing(front_end: str, request: object) -> None:
    if request != {"type": "reloaded"}:  # that message comes from the kernel, not from a front end
        _drawing.add(front_end)


def _display(outputs: list[Json]) -> None:
    for output in outputs:
        display(output["data"], metadata=output["metadata"], raw=True)
