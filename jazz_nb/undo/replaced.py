"""Puts aside what an undo replaces, in the run's `replaced/` folder.

A file or a pickle is put there as it is, unless it holds a secret or is too large to be searched for one. Then it is
encrypted, since it may be the only copy of that secret. A text also gets a copy with masks.
"""

import io
import os
import shutil
from contextlib import AbstractContextManager, suppress
from itertools import count
from pathlib import Path
from typing import IO

from jazz_nb.common.decoding import decode
from jazz_nb.common.errors import StoreError
from jazz_nb.masking import secrets
from jazz_nb.store import writer
from jazz_nb.store.encryption import CHUNK
from jazz_nb.store.signed_files import Refused, SignedFiles

MOST_SEARCHED = 1 << 26  # bytes
ENCRYPTED = ".jazz-encrypted"


def put_aside(file: IO[bytes], path: Path, is_secret: bool = False) -> Path:
    """Keep a file's content at this path or a numbered one, and return where it is. Raises an OSError."""
    path = _unused(path)
    if file.seek(0, os.SEEK_END) <= MOST_SEARCHED and not is_secret:
        file.seek(0)
        content = file.read()
        text = _text_of(content)
        with suppress(writer.HoldsASecret):
            if secrets.mask(text) == text:
                writer.write_bytes(path, content, synced=True)
                return path
            writer.append_text(path, text)
    file.seek(0)
    signed_files = SignedFiles(path.parent)
    try:
        name, _ = signed_files.save(lambda draft: shutil.copyfileobj(file, draft, CHUNK))
    except Refused as refusal:
        raise signed_files.failure or StoreError(f"{path.name} cannot be put aside, since {refusal}") from None
    return (path.parent / name).replace(encrypted(path))


def encrypted(path: Path) -> Path:
    return path.with_name(path.name + ENCRYPTED)


def opened(path: Path) -> AbstractContextManager[IO[bytes]]:
    """Open what was put aside, whole. Raises `Refused`."""
    whole = encrypted(path) if encrypted(path).is_file() else path
    return SignedFiles(path.parent).opened_at(whole) if whole.suffix == ENCRYPTED else path.open("rb")


def read_replaced(path: str | os.PathLike[str]) -> bytes:
    """Return the content of a file in a run's `replaced/` folder, with its secrets, whether or not it is encrypted.

    For a variable, pass the result to `pickle.loads`.
    """
    try:
        with opened(Path(path)) as file:
            return file.read()
    except Refused as refusal:
        raise StoreError(f"{path} cannot be read: {refusal}. Only the user who made the undo has its key.") from None


def _text_of(content: bytes) -> str:
    """Return nothing for binary data, in which a label would be chance."""
    start = decode(content[: io.DEFAULT_BUFFER_SIZE], is_whole=False)
    return "" if "\0" in start.text else content.decode(start.encoding, "replace")


def _unused(path: Path) -> Path:
    """Return this path or, if an earlier undo has taken it, a numbered one. Its folder is made."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    numbered = (path.with_name(f"{path.name}.{number}") if number else path for number in count())
    return next(each for each in numbered if not (os.path.lexists(each) or os.path.lexists(encrypted(each))))
