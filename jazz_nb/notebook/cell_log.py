"""Remembers what the kernel's cells showed, which the kernel itself sends to the front end and forgets.

Theory of operation
-------------------
All that a user sees under a cell leaves through one method, the `send` of the kernel's session, with the request that
caused it as its parent. The log listens there, so it hears what the user sees and nothing else: also what threads and
child processes print, and not what `%%capture` or the agent's steps keep for themselves.

    execute_input --> a new entry --> stream, display_data, execute_result, error, clear_output, update_display_data

Of a cell that ran before the log listened, or in a terminal, there is only what IPython's own history holds.
Before IPython 9, that has no prints or errors.

Memory is bounded three times over: a long text keeps its two ends, a cell its first and last outputs, and the log its
newest cells' outputs. Nothing is masked while a cell runs, since most outputs are never read. A cut could then halve
a secret, and half of one is not recognized. So `readable` masks a text and then drops `MARGIN` at each side of its cut.

It is imported by `%load_ext`, and has to stay light.
"""

import base64
import json
import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from jazz_nb import masking
from jazz_nb.common.formatting import one_line
from jazz_nb.masking.secrets import hold, mask
from jazz_nb.notebook import origin
from jazz_nb.record.cells import OURS, CellOutput, ExecutedCell, PastCell
from jazz_nb.record.events import Json

MOST_HELD = 32 << 20  # characters, of all cells together
MOST_OUTPUTS = 100  # of one cell
LARGEST_IMAGE = 5 << 20  # characters of base64
END = 50_000  # characters at each end of a text
MARGIN = 5_000  # characters. A private key is shorter
CUT = "\n[… the middle was not kept …]\n"
PICTURES = ("image/png", "image/jpeg")
TEXTS = ("text/plain", "text/markdown", "text/latex")

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# IPython 7 does not name the line in a frame's heading, and only points at it.
_LINE = re.compile(r"(?:In ?\[\d+\], line| in <(?:cell line: \d+|module)>.*\n(?: .*\n)*-*>) (\d+)")
_BARE_REPR = re.compile(r"(<[^\n]*>)?")  # such as a Styler's, whose content is only in its HTML


@dataclass(eq=False, slots=True)
class _Held:
    kind: str
    data: dict[str, str]
    display_id: str | None = None

    @property
    def size(self) -> int:
        return sum(map(len, self.data.values()))


@dataclass(eq=False, slots=True)
class _Logged:
    cell_id: str = ""
    is_whole: bool = True
    front_end: str = ""
    error: str = ""
    failed_at: int | None = None  # the line, or 0 if its traceback does not say
    outputs: list[_Held] = field(default_factory=list)
    clears_next: bool = False

    @property
    def size(self) -> int:
        return sum(held.size for held in self.outputs)

    def hear(self, kind: str, content: Json) -> None:
        display_id = (content.get("transient") or {}).get("display_id")
        match kind:
            case "stream":
                self._add(_Held(content["name"], {"text/plain": _ends(content["text"])}))
            case "display_data" | "execute_result":
                self._add(_Held("display", _kept(content["data"]), display_id))
            case "update_display_data":
                for held in self.outputs:
                    if held.display_id == display_id:
                        held.data = _kept(content["data"])
            case "error":
                self.error = _ends(f"{content['ename']}: {content['evalue']}", 2 * MARGIN)
                traceback = _ends("\n".join(content["traceback"]))
                line = _LINE.search(_COLOUR.sub("", traceback))
                self.failed_at = int(line[1]) if line else 0
                self._add(_Held("error", {"text/plain": traceback}))
            case "clear_output" if content.get("wait"):
                self.clears_next = True
            case "clear_output":
                self.outputs.clear()

    def _add(self, held: _Held) -> None:
        if self.clears_next:
            self.clears_next = False
            self.outputs.clear()
        if held.kind in ("stdout", "stderr") and self.outputs and (last := self.outputs[-1]).kind == held.kind:
            last.data = {"text/plain": _ends(last.data["text/plain"] + held.data["text/plain"])}
            return
        self.outputs.append(held)
        if len(self.outputs) > MOST_OUTPUTS:
            del self.outputs[MOST_OUTPUTS // 2]
            self.is_whole = False


class CellLog:
    """Get it from `log_of`. Messages reach it on any thread."""

    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._logged: dict[int, _Logged] = {}  # by number, oldest first
        self._numbers: dict[str, int] = {}  # a request's id -> its cell's number
        self._deleted: set[str] = set()  # ids of cells, as JupyterLab reports them
        self._searched: set[str] = set()  # the sources whose secrets are known
        self._size = 0
        self._lock = threading.RLock()
        self._pid = os.getpid()
        if session := getattr(getattr(shell, "kernel", None), "session", None):
            is_from_its_start = self._sources[-1].lstrip().startswith("%load_ext jazz_nb")
            if is_a_cell(shell.parent_header):  # the extension loads us between cells
                self._begin(len(self._sources) - 1, shell.parent_header, is_from_its_start)
            session.send = self._overheard(session.send)

    def notice_secrets(self, *unrun: str) -> None:
        """Have the secrets that were typed in any cell masked from now on, wherever they stand."""
        for source in (*self._sources, *unrun):
            if source not in self._searched:
                self._searched.add(source)
                hold(masking.typed_in(source))

    def cells(self) -> list[ExecutedCell]:
        """Return the cells that have run, oldest first. One that was run again counts once, and a deleted one not."""
        newest: dict[str, ExecutedCell] = {}
        with self._lock:
            *earlier, running = enumerate(self._sources)
            places = {self._entry(running[0]).cell_id, *self._deleted} - {""}
            for number, typed in reversed(earlier):
                entry = self._entry(number)
                source = OURS.sub("", typed).strip()
                if source and entry.cell_id not in places and typed != running[1] and source not in newest:
                    error = one_line(readable(entry.error), 300)
                    newest[source] = ExecutedCell(
                        number, mask(source), entry.cell_id, error, entry.is_whole, mask(typed)
                    )
                places |= {entry.cell_id} - {""}
        return list(reversed(newest.values()))

    def identify(self, number: int, cell_id: str) -> None:
        """Give its id to a cell that ran before the log listened, so that its next execution takes its place."""
        with self._lock:
            if number not in self._logged:
                self._logged = dict(sorted({**self._logged, number: self._entry(number)}.items()))
                self._size += self._logged[number].size
                self._logged[number].cell_id = cell_id

    def executions(self) -> list[PastCell]:
        """Return every execution before this one: what a cell did stays done when it is run again, or deleted."""
        with self._lock:
            *earlier, _ = enumerate(self._sources)
            return [PastCell(number=n, source=mask(typed), failed_at=self._entry(n).failed_at) for n, typed in earlier]

    def outputs(self, number: int) -> list[CellOutput]:
        with self._lock:
            found = [(held.kind, held.data) for held in self._entry(number).outputs]
        return [
            CellOutput(kind, {mime: value if mime in PICTURES else readable(value) for mime, value in data.items()})
            for kind, data in found
        ]

    def same_before_a_reload(self) -> set[int]:
        """Return the numbers of the executions of the running cell's text that another front end asked for."""
        *earlier, (running, text) = enumerate(self._sources)
        return {
            n for n, typed in earlier if typed == text and self._entry(n).front_end != self._entry(running).front_end
        }

    def shows_only(self, display_id: str) -> bool:
        """Whether this display is all that the running cell has shown."""
        entry = self._entry(len(self._sources) - 1)
        return entry.is_whole and [held.display_id for held in entry.outputs] == [display_id]

    @property
    def running(self) -> ExecutedCell:
        number = len(self._sources) - 1
        return ExecutedCell(number, mask(self._sources[number].strip()), self._entry(number).cell_id)

    @property
    def _sources(self) -> list[str]:
        sources: list[str] = self._shell.history_manager.input_hist_raw
        return sources

    def _entry(self, number: int) -> _Logged:
        return self._logged.get(number) or _from_history(self._shell.history_manager, number)

    def _overheard(self, send: Callable[..., Json | None]) -> Callable[..., Json | None]:
        def jazz_nb_send(*arguments: Any, **options: Any) -> Json | None:
            message = send(*arguments, **options)
            if message and os.getpid() == self._pid:  # in a forked child, the lock may be held for good
                with suppress(Exception), self._lock:  # no output, however odd, may fail the user's cell
                    self._hear(message, options.get("parent"))
            return message

        return jazz_nb_send

    def _hear(self, message: Json, request: Json | None) -> None:
        kind = message["header"]["msg_type"]
        if kind == "execute_input" and request and is_a_cell(request):
            self._begin(len(self._sources), request)  # after a reset, an older IPython's own count is one ahead
        elif entry := self._logged.get(self._numbers.get(message["parent_header"].get("msg_id"), -1)):
            before = entry.size
            entry.hear(kind, message["content"])
            self._size += entry.size - before
            self._make_room()

    def _begin(self, number: int, request: Json, is_whole: bool = True) -> None:
        if self._logged and number <= next(reversed(self._logged)):  # after an empty cell, or a reset
            self._logged = {known: entry for known, entry in self._logged.items() if known < number}
            self._numbers = {sent: known for sent, known in self._numbers.items() if known < number}
            self._size = sum(entry.size for entry in self._logged.values())
        metadata, header = request.get("metadata") or {}, request.get("header", {})
        entry = self._logged[number] = _Logged(origin.cell_id(request), is_whole, header.get("session", ""))
        self._numbers[header.get("msg_id", "")] = number
        self._deleted.update(metadata.get("deletedCells") or ())
        self._deleted.discard(entry.cell_id)

    def _make_room(self) -> None:
        oldest_first = iter(self._logged.values())
        while self._size > MOST_HELD:
            entry = next(oldest_first)
            while entry.outputs and self._size > MOST_HELD:
                self._size -= entry.outputs.pop(0).size
                entry.is_whole = False


@cache
def log_of(shell: Any) -> CellLog:
    """Return the shell's log, which listens from the first call on."""
    return CellLog(shell)


def is_a_cell(request: Json | None) -> bool:
    """Whether a request to execute comes from a cell, and not from a button or a terminal."""
    return bool(request and request["content"].get("store_history", True))


def readable(text: str) -> str:
    """Return a text that was held, without colours or secrets."""
    head, cut, tail = _COLOUR.sub("", text).partition(CUT)
    return mask(head)[:-MARGIN] + cut + mask(tail)[MARGIN:] if cut else mask(head)


def _ends(text: str, end: int = END) -> str:
    return text if len(text) <= 2 * end + len(CUT) else text[:end] + CUT + text[-end:]


def _kept(data: Json) -> dict[str, str]:
    """Return the formats of a display that a model can read. Of the others, only their names are kept."""
    if "application/json" in data:
        return {"text/plain": _ends(json.dumps(data["application/json"], default=str))}
    is_chart = any(mime.startswith("application/vnd.") for mime in data)  # its HTML is a script
    has_only_html = not is_chart and _BARE_REPR.fullmatch(data.get("text/plain", ""))
    kept = dict.fromkeys(data, "")
    for mime, value in data.items():
        if mime in PICTURES and len(value) <= LARGEST_IMAGE:
            kept[mime] = base64.b64encode(value).decode() if isinstance(value, bytes) else value
        elif mime in TEXTS or (mime == "text/html" and has_only_html):
            kept[mime] = _ends(str(value))
    return kept


def _from_history(history: Any, number: int) -> _Logged:
    """Return what IPython has of a cell. Before version 9 that is only its value, and never its figures."""
    entry = _Logged(is_whole=False)
    with suppress(Exception):
        for kind, content in _history_as_messages(history, number):
            entry.hear(kind, content)
    return entry


def _history_as_messages(history: Any, number: int) -> Iterator[tuple[str, Json]]:
    for output in getattr(history, "outputs", {}).get(number, ()):
        if name := {"out_stream": "stdout", "err_stream": "stderr"}.get(output.output_type):
            yield "stream", {"name": name, "text": "".join(output.bundle["stream"])}
    if number in history.output_hist_reprs:
        yield "execute_result", {"data": {"text/plain": history.output_hist_reprs[number]}}
    if error := getattr(history, "exceptions", {}).get(number):
        yield "error", error
