"""Gathers a call's outputs twice over: as one text for the model, and as nbformat outputs for people."""

import base64
import hashlib
import json
import math
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from jazz_nb import masking
from jazz_nb.common import prompts
from jazz_nb.common.formatting import clip, digest, printable
from jazz_nb.masking import tables
from jazz_nb.masking.secrets import mask
from jazz_nb.output import cuts, displays
from jazz_nb.output.displays import IMAGES
from jazz_nb.output.spool import LIMIT_MB, Spool
from jazz_nb.record.events import Json, Output
from jazz_nb.store import writer
from jazz_nb.store.folder import RunFolder

KEPT_OUTPUTS = 50  # at each end
UNBATCHED = 200  # writes
BATCH = 1 << 16  # characters
INLINE = 4_000  # characters. A larger value gets a file, and keeps the journal small


@dataclass(slots=True)
class _Piece:
    """An output whose text is the spool's bytes from `start` to `end`."""

    node: Json
    start: int
    end: int = 0
    files: dict[str, str] = field(default_factory=dict)
    display_id: str | None = None


class Collector:
    """The `Sink` of one call. Any thread may write to it."""

    def __init__(self, spool: Spool, folder: RunFolder, step: int, vision: bool) -> None:
        self.spool = spool
        self.last_error = ""
        self.tripped_a_guard = False
        self.failure: OSError | None = None  # the store's, which must not surface in the agent's code
        self._folder = folder
        self._step = step
        self._vision = vision
        self._first: list[_Piece] = []
        self._last: deque[_Piece] = deque(maxlen=KEPT_OUTPUTS)
        self._dropped = 0
        self._file_bytes = 0
        self._clear_next = False
        self._lock = threading.RLock()
        self._writes = 0
        self._batch: list[str] = []
        self._batch_name = ""
        self._batch_room = 0
        self._learn_secrets: Callable[[], None] = lambda: None

    @property
    def flooded(self) -> bool:
        self.flush()
        return self.spool.full or self._file_bytes > LIMIT_MB << 20

    def before_masking(self, look: Callable[[], None]) -> None:
        self._learn_secrets = look

    def stream(self, name: str, text: str) -> None:
        if self._batch_room > 0 and name == self._batch_name:  # without the lock, which would double a print's cost
            self._batch.append(text)
            self._batch_room -= len(text)
            return
        with self._lock:
            self.flush()
            self._writes += 1
            self._batch_name = name
            self._batch.append(text)
            self._batch_room = BATCH - len(text) if self._writes > UNBATCHED else 0
            if self._batch_room <= 0:
                self.flush()

    def flush(self) -> None:
        if self._batch:
            with self._writing():
                pass

    def value(self, data: Json, metadata: Json) -> None:
        with self._writing():
            self._add_display({"output_type": "execute_result", "execution_count": None}, data, metadata)

    def display(self, data: Json, metadata: Json, display_id: str | None = None, update: bool = False) -> None:
        with self._writing():
            if update:
                self._remove_display(display_id)
            self._add_display({"output_type": "display_data"}, data, metadata, display_id)

    def error(self, name: str, message: str, traceback: str, is_a_guard: bool = False) -> None:
        with self._writing():
            self.tripped_a_guard = is_a_guard
            message = mask(message)
            self.last_error = printable(clip(f"{name}: {message}", 300))
            self._add_block(
                _Piece({"output_type": "error", "ename": name, "evalue": clip(message, 1_000)}, 0), traceback
            )

    def remark(self, text: str) -> None:
        with self._writing():
            self._add_block(_Piece({"output_type": "stream", "name": "stderr"}, 0), text)

    def clear(self, wait: bool) -> None:
        with self._lock:
            self.flush()
            self._clear_next = True
        if not wait:
            with self._writing():
                pass

    def tail(self, size: int) -> str:
        with self._lock:
            self.flush()
            return self.spool.read(self.spool.size - size, self.spool.size)

    def outputs(self, budget: int | None) -> tuple[Output, ...]:
        """Return the outputs for people. With a budget, in bytes, their texts are cut to their heads and tails."""
        pieces = [piece for piece in self._pieces if piece.end > piece.start]
        limit = None if budget is None else max(200, budget // max(1, len(pieces)))
        found = [self._to_output(piece, limit) for piece in pieces]
        if self._dropped:
            note = {"output_type": "stream", "name": "stdout", "text": f"[… {self._dropped:,} outputs left out …]\n"}
            found.insert(len(self._first), Output(node=note))
        return tuple(found)

    def figures(self) -> list[str]:
        return [name for piece in self._pieces for mime, name in piece.files.items() if mime in IMAGES]

    def drawn(self) -> str:
        """Return a digest of the figures and the charts, since the text only names them."""
        found = [
            piece.files[mime].partition("-")[2] if mime in piece.files else piece.node["data"][mime]
            for piece in self._pieces
            for mime in (*piece.files, *piece.node.get("data", ()))
            if mime in IMAGES or displays.is_a_chart({mime: None})
        ]
        return digest(json.dumps(found))[:16] if found else ""

    @property
    def _pieces(self) -> list[_Piece]:
        return [*self._first, *self._last]

    @property
    def _newest(self) -> _Piece | None:
        return next(reversed(self._last or self._first), None)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Hold the lock, do what is due, and keep an error of the store out of the agent's code."""
        with self._lock:
            try:
                if self._clear_next:
                    self._clear_next = False
                    self._dropped = 0
                    self._first = []
                    self._last.clear()
                    self.spool.rewind(0)
                self._learn_secrets()
                self._store_batch()
            except OSError as error:
                self.failure = error
            try:
                yield
            except OSError as error:
                self.failure = error

    def _store_batch(self) -> None:
        texts = self._batch.copy()
        del self._batch[: len(texts)]  # another thread may have added to it since
        if not (text := "".join(texts)):
            return
        piece = self._newest
        if piece is None or piece.node.get("name") != self._batch_name:
            self.spool.new_writer()
            piece = self._add(_Piece({"output_type": "stream", "name": self._batch_name}, self.spool.size))
        try:
            self.spool.write(text)
        finally:
            piece.end = self.spool.size

    def _add(self, piece: _Piece) -> _Piece:
        if len(self._last) == KEPT_OUTPUTS:
            self._dropped += 1
        if self._last or len(self._first) == KEPT_OUTPUTS:
            self._last.append(piece)
        else:
            self._first.append(piece)
        return piece

    def _remove_display(self, display_id: str | None) -> None:
        """Drop the pieces that an update replaces. Their text leaves the spool only if nothing has followed it."""
        for piece in self._pieces:
            if piece.display_id != display_id:
                continue
            if piece.end == self.spool.size:
                self.spool.rewind(piece.start)
            holder = self._first if piece in self._first else self._last
            holder.remove(piece)

    def _add_block(self, piece: _Piece, text: str) -> None:
        """Add a piece whose text has its lines to itself."""
        self.spool.new_line()
        piece.start = self.spool.size
        self.spool.write(text)
        self.spool.new_line()
        piece.end = self.spool.size
        self._add(piece)

    def _add_display(self, node: Json, data: Json, metadata: Json, display_id: str | None = None) -> None:
        if self.flooded:
            return
        text = displays.as_text(data)
        if tables.secret_cells(text):
            data = {"text/plain": text}  # in its other formats, a secret stands too far from its heading
        piece = _Piece(node | {"data": {}, "metadata": _mask_json(metadata)}, 0)
        piece.display_id = display_id
        for mime, value in data.items():
            if mime != "text/plain":  # that is in the spool
                self._keep_format(piece, mime, {} if mime == displays.WIDGET else value)  # it dies with the kernel
        if not piece.files.keys() & IMAGES:
            self._add_block(piece, f"[{displays.noun(data)}]" if displays.is_a_chart(data) else text)
        elif not (self._newest and self._newest.files == piece.files):  # `fig` as the last line is shown twice
            self._add_block(piece, prompts.FIGURE_SEEN if self._vision else prompts.FIGURE_UNSEEN)

    def _keep_format(self, piece: _Piece, mime: str, value: object) -> None:
        """Keep one format of a display: in the piece if it is small, and otherwise in a file."""
        if mime in IMAGES and isinstance(value, bytes | str):
            content = value if isinstance(value, bytes) else base64.b64decode(value)
        else:
            value = base64.b64encode(value).decode() if isinstance(value, bytes) else value
            content = json.dumps(_mask_json(value)).encode()
            if len(content) <= INLINE:
                piece.node["data"][mime] = json.loads(content)
                return
        name = f"{self._step}-{hashlib.blake2b(content, digest_size=6).hexdigest()}.{IMAGES.get(mime, 'json')}"
        with suppress(writer.HoldsASecret):  # as an image's metadata may. The display does without this format
            writer.write_bytes(self._folder.output(name), content)
            self._file_bytes += len(content)
            piece.files[mime] = name

    def _to_output(self, piece: _Piece, limit: int | None) -> Output:
        if limit is None or piece.end - piece.start <= limit:
            text = self.spool.read(piece.start, piece.end)
        else:
            head = self.spool.read(piece.start, piece.start + limit // 2)
            tail = self.spool.read(piece.end - limit // 2, piece.end)
            text = cuts.joined(head, tail, self.spool.characters(piece.start, piece.end))
        match piece.node["output_type"]:
            case "stream":
                node = piece.node | {"text": text}
            case "error":
                node = piece.node | {"traceback": text.splitlines()}
            case _:
                plain = "[figure]" if piece.files.keys() & IMAGES else text.removesuffix("\n")
                node = piece.node | {"data": piece.node["data"] | {"text/plain": plain}}
        return Output(node=node, files=piece.files)


def _mask_json(value: object, label: str = "") -> object:
    """Return the value as plain JSON, with its secrets masked. `label` is the key that holds it."""
    if isinstance(value, str) and masking.is_secret(label, value):
        return prompts.MASKED
    if isinstance(value, dict):
        return {mask(str(key)): _mask_json(item, str(key)) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_mask_json, value))
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value if isinstance(value, int | float | None) else mask(str(value))
