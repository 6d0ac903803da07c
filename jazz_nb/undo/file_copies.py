"""Keeps the former state of files, as snapshots."""

import io
import shutil
from collections.abc import Iterable
from pathlib import Path

from jazz_nb.observe.audit.files import reading
from jazz_nb.record.changes import FileState, FormerFile
from jazz_nb.store.encryption import CHUNK
from jazz_nb.store.signed_files import Draft, Refused, SignedFiles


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
                snapshot = self._made.get(state.fingerprint) or self._copy(state, content)
        except Refused as refusal:
            why = str(refusal)
        except OSError as error:
            why = f"it cannot be read ({error.strerror})"
        former = FormerFile(state=state, name="" if name == key else name, snapshot=snapshot, why=why)
        return former.model_copy(update={"seal": _seal(self._signed_files, key, former)})

    def obstacle(self, size: int) -> str:
        """Return why files of this many bytes could not be kept, or nothing."""
        return "it does not fit within snapshot_limit" if size > self._room else ""

    def check_store(self) -> None:
        """Raise a `StoreError` if a copy could not be written."""
        if self._signed_files.failure:
            raise self._signed_files.failure

    def _copy(self, state: FileState, content: Path | bytes) -> str:
        if obstacle := self.obstacle(state.size):
            raise Refused(obstacle)

        def fill(draft: Draft) -> None:
            start = draft.size
            with io.BytesIO(content) if isinstance(content, bytes) else reading(content) as file:
                shutil.copyfileobj(file, draft, CHUNK)
            if draft.size - start != state.size:
                raise Refused("it changed while it was being kept")

        self._made[state.fingerprint] = self._signed_files.save(fill)[0]
        self._room -= state.size
        return self._made[state.fingerprint]


def is_sealed(signed_files: SignedFiles, key: str, former: FormerFile) -> bool:
    """Whether this user's own run wrote the record, since undo writes where it says."""
    return bool(former.seal) and former.seal == _seal(signed_files, key, former)


def _seal(signed_files: SignedFiles, key: str, former: FormerFile) -> str:
    return signed_files.signature(ascii((key, former.state.essence, former.snapshot)))
