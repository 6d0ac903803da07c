"""How anyone reaches a run's owner: the panel, the command line and other threads all drop a file here.

A letter speaks for the user, so it is signed. One that came with a copied store is not theirs.
"""

import hmac
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from typing import Literal

from filelock import FileLock
from pydantic import ValidationError

from jazz_nb.record.events import Frozen
from jazz_nb.store import signing, writer
from jazz_nb.store.folder import RunFolder

Scope = Literal["once", "variables", "like", "rest"]


class Letter(Frozen):
    kind: Literal["steer", "approve", "deny"]
    text: str = ""
    step: int = 0
    scope: Scope = "once"
    call: str = ""  # the key of the call that an approval is for
    signature: str = ""


class Inbox:
    def __init__(self, folder: RunFolder) -> None:
        self._path = folder.path / "inbox"
        self._run = folder.id
        self._stop = self._path / "stop"

    def locked(self) -> AbstractContextManager[object]:
        """Lock the inbox, to post or to end the run, so that no letter slips in between the last look and the end."""
        self._path.mkdir(exist_ok=True)
        return FileLock(self._path / "lock", poll_interval=0.005)

    def post(self, letter: Letter) -> None:
        draft = self._path / f"{time.time_ns():020}.draft"
        writer.write_record(draft, letter, self._signed, synced=True)
        draft.rename(draft.with_suffix(".json"))

    def letters(self) -> Iterator[tuple[str, Letter]]:
        """Return the letters, oldest first, each with its name."""
        for path in sorted(self._path.glob("*.json")):
            with suppress(OSError, ValidationError):
                yield path.stem, Letter.model_validate_json(path.read_bytes())

    def is_signed(self, letter: Letter) -> bool:
        return hmac.compare_digest(letter.signature.encode(), self._signature(letter).encode())

    def _signed(self, letter: Letter) -> bytes:
        return letter.model_copy(update={"signature": self._signature(letter)}).model_dump_json().encode()

    def _signature(self, letter: Letter) -> str:
        signer = signing.signer("letter")
        signer.update(ascii((self._run, letter.kind, letter.text, letter.step, letter.scope, letter.call)).encode())
        return signer.hexdigest()

    def discard(self, name: str) -> None:
        (self._path / f"{name}.json").unlink(missing_ok=True)

    @property
    def says_stop(self) -> bool:
        return self._stop.exists()

    def post_stop(self) -> None:
        self._stop.touch()

    def discard_stop(self) -> None:
        self._stop.unlink(missing_ok=True)
