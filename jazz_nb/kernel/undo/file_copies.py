"""Keeps the former state of files, as signed snapshots.

A file with a secret in it may not go into the store. Its copy stays in memory, so only this kernel can put it back.
"""

import io
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from jazz_nb.core.changes import FileState, FormerFile
from jazz_nb.kernel import secret_variables
from jazz_nb.kernel.snapshots.signed_files import CHUNK, Draft, HoldsASecret, Refused, SignedFiles

MOST_IN_MEMORY = 1 << 24  # bytes

_in_memory: dict[str, bytes] = {}  # a fingerprint -> the content, oldest first


class FileCopies:
    """The copies of one run's files, which may take `limit` bytes between them."""

    def __init__(self, signed_files: SignedFiles, limit: int, earlier: Iterable[FormerFile] = ()) -> None:
        self._signed_files = signed_files
        self._room = limit - sum(former.state.size for former in earlier if former.snapshot)
        self._made: dict[str, str] = {}  # a fingerprint -> its snapshot

    def keep(self, key: str, name: str, state: FileState, content: Path | bytes | None, why: str = "") -> FormerFile:
        """Return the record of a path, with a copy if it is a file, or with the reason that there is none."""
        snapshot = ""
        try:
            if state.kind == "other":
                raise Refused("it is no regular file")
            if state.kind == "file" and content is not None and not why:
                snapshot = self._made.get(state.fingerprint) or self._copy(name, state, content)
        except Refused as refusal:
            why = str(refusal)
        except OSError as error:
            why = f"it cannot be read ({error.strerror})"
        former = FormerFile(state=state, name="" if name == key else name, snapshot=snapshot, why=why)
        return former.model_copy(update={"seal": self._seal(key, former)})

    def is_sealed(self, key: str, former: FormerFile) -> bool:
        return bool(former.seal) and former.seal == self._seal(key, former)

    def is_in_memory(self, former: FormerFile) -> bool:
        return former.state.kind == "file" and former.state.fingerprint in _in_memory

    def write_out(self, former: FormerFile, target: IO[bytes]) -> None:
        """Write a file's former content. Raises `Refused`."""
        if self.is_in_memory(former):
            target.write(_in_memory[former.state.fingerprint])
            return
        with self._signed_files.opened(former.snapshot) as snapshot:
            left = former.state.size
            while left and (chunk := snapshot.read(min(CHUNK, left))):
                left -= target.write(chunk)

    def _copy(self, name: str, state: FileState, content: Path | bytes) -> str:
        if state.size > self._room:
            raise Refused("it does not fit within snapshot_limit")
        if state.size <= secret_variables.LONGEST_TEXT:
            secret_variables.notice_file(name, _read(content))

        def fill(draft: Draft) -> None:
            start = draft.size
            with io.BytesIO(content) if isinstance(content, bytes) else content.open("rb") as file:
                shutil.copyfileobj(file, draft, CHUNK)
            if draft.size - start != state.size:
                raise Refused("it changed while it was being kept")

        try:
            self._made[state.fingerprint] = self._signed_files.save(fill)[0]
        except HoldsASecret:
            if state.size > MOST_IN_MEMORY:
                raise
            _hold_in_memory(state.fingerprint, _read(content))
            raise Refused("it holds a secret, so its copy is held only by the kernel that made the run") from None
        self._room -= state.size
        return self._made[state.fingerprint]

    def _seal(self, key: str, former: FormerFile) -> str:
        return self._signed_files.signature(ascii((key, former.state.essence, former.snapshot)))


def _read(content: Path | bytes) -> bytes:
    return content if isinstance(content, bytes) else content.read_bytes()


def _hold_in_memory(fingerprint: str, content: bytes) -> None:
    _in_memory[fingerprint] = content
    while sum(map(len, _in_memory.values())) > MOST_IN_MEMORY:
        del _in_memory[next(iter(_in_memory))]
