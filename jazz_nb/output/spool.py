"""The text of a running call: in memory while it is small, then in the file that it will be offloaded to."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path

from jazz_nb.common.formatting import printable
from jazz_nb.store.writer import MaskedText

LIMIT_MB = 100
LONGEST_BAR = 2_000  # bytes. A carriage return after more than this ends a line of data, not a progress bar
_SLICE = 1 << 20
_CONTINUATIONS = bytes(range(0x80, 0xC0))  # every other byte starts a character

_ESCAPE = re.compile(r"\x1b\[[0-?]{0,40}[ -/]?[@-~]|\x1b\][^\x07\x1b\n]{0,500}(?:\x07|\x1b\\)|\x08+")
_OPEN_ESCAPE = re.compile(r"\x1b(?:\[[0-?]{0,40})?\Z")


class Spool(MaskedText):
    """Holds text as a terminal would leave it: no escape codes, a redrawn line in its last state. And no secrets."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.full = False
        self._after_return = False  # a carriage return is waiting to see what follows it
        self._open_escape = ""

    def write(self, text: str) -> None:
        for start in range(0, len(text), _SLICE):
            self.full = self.full or self.size > LIMIT_MB << 20
            if not self.full:
                self._draw(self._strip_escapes(text[start : start + _SLICE]))

    def new_line(self) -> None:
        """Make sure that what is written next starts a line, and redraws nothing."""
        if self.size and self.read(self.size - 1, self.size) != "\n":
            self.append("\n")
        self.new_writer()

    def new_writer(self) -> None:
        """Keep the next text from redrawing the line, since a bar on stderr must not wipe out part of stdout."""
        self.rewind(self.size)
        self._after_return = False

    def read(self, start: int, end: int) -> str:
        """Return the text between two byte offsets. A character that either would split is left out."""
        return self.read_bytes(max(0, start), end).decode(errors="ignore")

    def characters(self, start: int, end: int) -> int:
        """Return how many there are between two byte offsets."""
        return sum(len(chunk.translate(None, _CONTINUATIONS)) for chunk in self._chunks(start, end))

    def measure(self) -> tuple[int, int, str]:
        """Return the number of characters, the number of lines, and a digest."""
        lines = 0
        digest = hashlib.blake2b(digest_size=8)
        chunk = b""
        for chunk in self._chunks(0, self.size):
            lines += chunk.count(b"\n")
            digest.update(chunk)
        if not chunk.endswith(b"\n"):
            lines += 1
        return self.characters(0, self.size), lines, digest.hexdigest()

    def _chunks(self, start: int, end: int) -> Iterator[bytes]:
        return (self.read_bytes(at, min(at + _SLICE, end)) for at in range(start, end, _SLICE))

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
                if self.size - self.line_start > LONGEST_BAR:
                    self.append("\n")
                self.rewind(self.line_start)
            self._after_return = False
            self.append(printable(piece))
