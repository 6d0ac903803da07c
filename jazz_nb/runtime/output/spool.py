"""The text of a running call: in memory while it is small, then in the file that it will be offloaded to."""

import hashlib
import io
import os
import re
from pathlib import Path
from typing import BinaryIO

from jazz_nb.core.formatting import printable
from jazz_nb.runtime.secrets import mask

IN_MEMORY = 1 << 16
LIMIT_MB = 100
LONGEST_BAR = 2_000  # bytes. A carriage return after more than this ends a line of data, not a progress bar
LONGEST_SECRET = 500  # that is still masked if it comes in two writes
LABELS_REACH = 300  # characters of earlier writes in which a value's label is looked for
_SLICE = 1 << 20
_CONTINUATIONS = bytes(range(0x80, 0xC0))  # every other byte starts a character

_ESCAPE = re.compile(r"\x1b\[[0-?]{0,40}[ -/]?[@-~]|\x1b\][^\x07\x1b\n]{0,500}(?:\x07|\x1b\\)|\x08+")
_OPEN_ESCAPE = re.compile(r"\x1b(?:\[[0-?]{0,40})?\Z")


class Spool:
    """Holds text as a terminal would leave it: no escape codes, a redrawn line in its last state. And no secrets."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.size = 0  # bytes
        self.full = False
        self._file: BinaryIO = io.BytesIO()
        self._line_start = 0
        self._after_return = False  # a carriage return is waiting to see what follows it
        self._open_escape = ""
        self._unfinished = ""  # the end of the last line, before masking
        self._unfinished_at = 0
        self._before = ""  # what came just before that, likewise

    def write(self, text: str) -> None:
        for start in range(0, len(text), _SLICE):
            self.full = self.full or self.size > LIMIT_MB << 20
            if not self.full:
                self._draw(self._strip_escapes(text[start : start + _SLICE]))

    def new_line(self) -> None:
        """Make sure that what is written next starts a line, and redraws nothing."""
        if self.size and self.read(self.size - 1, self.size) != "\n":
            self._append("\n")
        self.new_writer()

    def new_writer(self) -> None:
        """Keep the next text from redrawing the line, since a bar on stderr must not wipe out part of stdout."""
        self._line_start = self.size
        self._after_return = False
        self._before = self._unfinished = ""

    def rewind(self, size: int) -> None:
        """Drop all that follows the first `size` bytes."""
        self._truncate(size)
        self._line_start = size
        self._before = self._unfinished = ""

    def read(self, start: int, end: int) -> str:
        """Return the text between two byte offsets. A character that either would split is left out."""
        try:
            self._file.seek(max(0, start))
            return self._file.read(end - max(0, start)).decode(errors="ignore")
        finally:
            self._file.seek(self.size)

    def characters(self, start: int, end: int) -> int:
        """Return how many there are between two byte offsets."""
        self._file.seek(start)
        chunks = (self._file.read(min(_SLICE, end - at)) for at in range(start, end, _SLICE))
        count = sum(len(chunk.translate(None, _CONTINUATIONS)) for chunk in chunks)
        self._file.seek(self.size)
        return count

    def measure(self) -> tuple[int, int, str]:
        """Return the number of characters, the number of lines, and a digest."""
        characters = 0
        lines = 0
        digest = hashlib.blake2b(digest_size=8)
        chunk = b""
        self._file.seek(0)
        for chunk in iter(lambda: self._file.read(_SLICE), b""):
            characters += len(chunk.translate(None, _CONTINUATIONS))
            lines += chunk.count(b"\n")
            digest.update(chunk)
        if not chunk.endswith(b"\n"):
            lines += 1
        return characters, lines, digest.hexdigest()

    def close(self, keep: bool) -> None:
        """With `keep`, leave the text in a synced file. Without it, leave no file."""
        if keep:
            self._move_to_disk()
            self._file.flush()
            os.fsync(self._file.fileno())
        self._file.close()
        if not keep and not isinstance(self._file, io.BytesIO):
            self.path.unlink(missing_ok=True)

    def _strip_escapes(self, text: str) -> str:
        text = self._open_escape + text
        self._open_escape = ""
        if "\x00" in text:  # binary data, in which no byte is a command
            return printable(text)
        if match := _OPEN_ESCAPE.search(text, max(0, len(text) - 50)):
            self._open_escape = match[0]
            text = text[: match.start()]
        return _ESCAPE.sub("", text).replace("\r\n", "\n")

    def _draw(self, text: str) -> None:
        """Append text in which a carriage return starts the line again."""
        for index, piece in enumerate(text.split("\r")):
            self._after_return = self._after_return or index > 0
            if not piece:
                continue
            if self._after_return and piece[0] != "\n":
                if self.size - self._line_start > LONGEST_BAR:
                    self._append("\n")
                self.rewind(self._line_start)
            self._after_return = False
            self._append(printable(piece))

    def _append(self, text: str) -> None:
        """Store the text, masked together with the unfinished line before it."""
        start = self._unfinished_at if self._unfinished else self.size
        raw = self._unfinished + text
        masked = mask(raw, after=self._before)
        is_stored_raw = self.size - start == len(self._unfinished.encode())
        if masked == raw and is_stored_raw:
            self._store(text.encode())
        else:
            self._truncate(start)
            self._store(masked.encode())
        self._remember_unfinished(raw, masked)

    def _remember_unfinished(self, raw: str, masked: str) -> None:
        """Note the end of the last line, and where it is stored, since a secret may have begun in it."""
        end = raw.rpartition("\n")[2][-LONGEST_SECRET:]
        before = (self._before + raw.removesuffix(end))[-LABELS_REACH:]
        stored = end if masked == raw else mask(end, after=before)
        starts_inside_a_secret = not masked.endswith(stored)
        self._before, self._unfinished = ("", "") if starts_inside_a_secret else (before, end)
        self._unfinished_at = self.size - len(stored.encode())

    def _truncate(self, size: int) -> None:
        self._file.truncate(size)
        self._file.seek(size)
        self.size = size

    def _store(self, data: bytes) -> None:
        if self.size + len(data) > IN_MEMORY:
            self._move_to_disk()
        self._file.write(data)
        newline = data.rfind(b"\n")
        if newline >= 0:
            self._line_start = self.size + newline + 1
        self.size = self._file.tell()

    def _move_to_disk(self) -> None:
        memory = self._file
        if isinstance(memory, io.BytesIO):
            self.path.parent.mkdir(exist_ok=True)
            self._file = self.path.open("w+b")
            self._file.write(memory.getvalue())
