"""The one writer of the store's files, besides SQLite and empty marks.

A store may be shared or committed, so no secret gets into it:

    text and records   are masked                           `append_text`, `write_record`, `MaskedText`
    bytes              are refused if they hold a secret    `write_bytes`
    snapshots          are encrypted, since they must come back whole    `EncryptedFile`
"""

import io
import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, TypeVar

from pydantic import BaseModel

from jazz_nb.masking import secrets
from jazz_nb.store import encryption

T = TypeVar("T")

IN_MEMORY = 1 << 16  # bytes of a growing text, before it goes to disk
LONGEST_SECRET = 500  # characters. A longer one is not recognized if it comes in two writes


class HoldsASecret(Exception):
    """Nothing was written."""


def link(source: Path, target: Path) -> None:
    """Give one of the store's own files a second name."""
    target.parent.mkdir(exist_ok=True)
    try:
        target.hardlink_to(source)
    except OSError:
        shutil.copyfile(source, target)


def append_text(path: Path, text: str) -> None:
    _write(path, secrets.mask(text).encode(errors="backslashreplace"), "ab")


def append_record(path: Path, record: BaseModel) -> None:
    _write(path, f"{secrets.masked(record).model_dump_json(exclude_defaults=True)}\n".encode(), "ab")


def write_record(path: Path, record: T, encode: Callable[[T], bytes], synced: bool = False) -> None:
    _write(path, encode(secrets.masked(record)), "wb", synced)


def write_bytes(path: Path, data: bytes, synced: bool = False) -> None:
    """Raises `HoldsASecret`."""
    if secrets.are_in(data):
        raise HoldsASecret
    _write(path, data, "wb", synced)


def sync_folder(path: Path) -> None:
    """Sync a folder's list of names. Without this, a file that was synced can still lose its name in a power cut."""
    with suppress(OSError):  # Windows and some network file systems cannot
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


class MaskedText:
    """A text that grows: in memory while it is small, and then in its file.

    A secret may come in several writes. So the end of the unfinished line is remembered, and written again, masked, if
    the next text completes a secret. It is not held back, since the live view shows it.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.size = 0  # bytes
        self.line_start = 0
        self._file: IO[bytes] = io.BytesIO()
        self._unfinished = ""  # the end of the last line, before masking
        self._unfinished_at = 0
        self._before = ""  # what may label a value in it

    def append(self, text: str) -> None:
        start = self._unfinished_at if self._unfinished else self.size
        raw = self._unfinished + text
        masked = secrets.mask(raw, after=self._before)
        self._truncate(start)
        self._store(masked.encode())
        end = raw.rpartition("\n")[2][-LONGEST_SECRET:]
        before = secrets.context(self._before + raw.removesuffix(end))
        stored = end if masked == raw else secrets.mask(end, after=before)
        starts_inside_a_secret = not masked.endswith(stored)
        self._before, self._unfinished = ("", "") if starts_inside_a_secret else (before, end)
        self._unfinished_at = self.size - len(stored.encode())

    def rewind(self, size: int) -> None:
        """Drop all that follows the first `size` bytes. What comes next starts afresh."""
        self._truncate(size)
        self.line_start = size
        self._before = self._unfinished = ""

    def read_bytes(self, start: int, end: int) -> bytes:
        self._file.seek(start)
        return self._file.read(end - start)

    def close(self, keep: bool) -> None:
        """With `keep`, leave the text in a synced file. Without it, leave no file."""
        if keep:
            self._move_to_disk()
            _sync(self._file)
        self._file.close()
        if not keep and not isinstance(self._file, io.BytesIO):
            self.path.unlink(missing_ok=True)

    def _truncate(self, size: int) -> None:
        if size < self.size:
            self._file.truncate(size)
            self.size = size

    def _store(self, data: bytes) -> None:
        if self.size + len(data) > IN_MEMORY:
            self._move_to_disk()
        self._file.seek(self.size)
        self._file.write(data)
        if (newline := data.rfind(b"\n")) >= 0:
            self.line_start = self.size + newline + 1
        self.size += len(data)

    def _move_to_disk(self) -> None:
        memory = self._file
        if isinstance(memory, io.BytesIO):
            self.path.parent.mkdir(exist_ok=True)
            self._file = self.path.open("w+b")
            self._file.write(memory.getvalue())


class EncryptedFile:
    """A file that gets its name when it is complete. If it is closed before that, nothing is left of it."""

    def __init__(self, folder: Path, header: bytes, key: bytes) -> None:
        if not folder.is_dir():
            folder.mkdir(mode=0o700, parents=True)
            sync_folder(folder.parent)
        nonce = os.urandom(encryption.BLOCK)
        self._cipher = encryption.cipher(key, nonce)
        descriptor, name = tempfile.mkstemp(".draft", dir=folder)
        self.path = Path(name)
        self._file = os.fdopen(descriptor, "wb")
        self._file.write(header + nonce)

    def write(self, data: bytes | memoryview) -> None:
        for start in range(0, len(data), encryption.CHUNK):
            self._file.write(self._cipher.update(data[start : start + encryption.CHUNK]))

    def publish(self, name: str) -> None:
        _sync(self._file)
        self._file.close()
        self.path.replace(self.path.with_name(name))
        sync_folder(self.path.parent)

    def close(self) -> None:
        with suppress(OSError):
            self._file.close()
        self.path.unlink(missing_ok=True)


def _write(path: Path, data: bytes, mode: str, synced: bool = False) -> None:
    path.parent.mkdir(mode=0o700, exist_ok=True)
    with path.open(mode) as file:
        file.write(data)
        if synced:
            _sync(file)


def _sync(file: IO[bytes]) -> None:
    file.flush()
    os.fsync(file.fileno())
