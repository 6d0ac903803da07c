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
_SLICE = 1 << 20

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
        self._returned = False  # a carriage return is waiting to see what follows it
        self._open_escape = ""
        self._unfinished, self._unfinished_at = "", 0  # the end of the last line, in which a secret may have begun

    def write(self, text: str) -> None:
        for start in range(0, len(text), _SLICE):
            self.full = self.full or self.size > LIMIT_MB << 20
            if not self.full:
                self._draw(self._without_escapes(text[start : start + _SLICE]))

    def new_line(self) -> None:
        """Make sure that what is written next starts a line, and redraws nothing."""
        if self.size and self.read(self.size - 1, self.size) != "\n":
            self._append("\n")
        self.new_writer()

    def new_writer(self) -> None:
        """A bar on stderr must not wipe out half a line of stdout."""
        self._line_start, self._returned, self._unfinished = self.size, False, ""

    def rewind(self, size: int) -> None:
        self.size = self._line_start = self._file.truncate(size)
        self._file.seek(size)
        self._unfinished = ""

    def read(self, start: int, end: int) -> str:
        """By bytes. A character that either end would split is left out."""
        try:
            self._file.seek(max(0, start))
            return self._file.read(end - max(0, start)).decode(errors="ignore")
        finally:
            self._file.seek(self.size)

    def measure(self) -> tuple[int, int, str]:
        """Characters, lines and a digest."""
        characters, lines, digest, chunk = 0, 0, hashlib.blake2b(digest_size=8), b""
        self._file.seek(0)
        for chunk in iter(lambda: self._file.read(_SLICE), b""):
            characters += len(chunk.translate(None, bytes(range(0x80, 0xC0))))  # all but continuation bytes
            lines += chunk.count(b"\n")
            digest.update(chunk)
        return characters, lines + (not chunk.endswith(b"\n")), digest.hexdigest()

    def close(self, keep: bool) -> None:
        if keep:
            self._move_to_disk()
            self._file.flush()
            os.fsync(self._file.fileno())
        self._file.close()
        if not keep and not isinstance(self._file, io.BytesIO):
            self.path.unlink(missing_ok=True)

    def _without_escapes(self, text: str) -> str:
        text, self._open_escape = self._open_escape + text, ""
        if "\x00" in text:  # binary data, in which no byte is a command
            return printable(text)
        if match := _OPEN_ESCAPE.search(text, max(0, len(text) - 50)):
            text, self._open_escape = text[: match.start()], match[0]
        return _ESCAPE.sub("", text).replace("\r\n", "\n")

    def _draw(self, text: str) -> None:
        for index, piece in enumerate(text.split("\r")):
            self._returned = self._returned or index > 0
            if not piece:
                continue
            if self._returned and piece[0] != "\n":
                if self.size - self._line_start > LONGEST_BAR:
                    self._append("\n")
                self.rewind(self._line_start)
            self._returned = False
            self._append(printable(piece))

    def _append(self, text: str) -> None:
        whole = self._unfinished + text
        start = self._unfinished_at if self._unfinished else self.size
        if (masked := mask(whole)) != whole or self.size - start != len(self._unfinished.encode()):
            self.size, text = self._file.seek(self._file.truncate(start)), masked
        self._store(text.encode())
        rest = whole.rpartition("\n")[2][-LONGEST_SECRET:]
        stored = rest if masked == whole else mask(rest)
        self._unfinished, self._unfinished_at = (
            rest if masked.endswith(stored) else "",
            self.size - len(stored.encode()),
        )

    def _store(self, data: bytes) -> None:
        if self.size + len(data) > IN_MEMORY:
            self._move_to_disk()
        self._file.write(data)
        if (newline := data.rfind(b"\n")) >= 0:
            self._line_start = self.size + newline + 1
        self.size = self._file.tell()

    def _move_to_disk(self) -> None:
        if isinstance(memory := self._file, io.BytesIO):
            self.path.parent.mkdir(exist_ok=True)
            self._file = self.path.open("w+b")
            self._file.write(memory.getvalue())
