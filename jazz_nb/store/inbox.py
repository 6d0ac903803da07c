"""How anyone reaches a run's owner: the panel, the command line and other threads all drop a file here."""

import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from typing import Literal

from filelock import FileLock
from pydantic import ValidationError

from jazz_nb.core.events import Frozen
from jazz_nb.store.folder import RunFolder

Scope = Literal["once", "variables", "like", "rest"]


class Letter(Frozen):
    kind: Literal["steer", "approve", "deny"]
    text: str = ""
    step: int = 0
    scope: Scope = "once"


class Inbox:
    def __init__(self, folder: RunFolder) -> None:
        self._path = folder.path / "inbox"
        self._stop = self._path / "stop"

    def locked(self) -> AbstractContextManager[object]:
        """Lock the inbox, to post or to end the run, so that no letter slips in between the last look and the end."""
        self._path.mkdir(exist_ok=True)
        return FileLock(self._path / "lock", poll_interval=0.005)

    def post(self, letter: Letter) -> None:
        draft = self._path / f"{time.time_ns():020}.draft"
        with draft.open("w", encoding="utf-8") as file:
            file.write(letter.model_dump_json())
            file.flush()
            os.fsync(file.fileno())
        draft.rename(draft.with_suffix(".json"))

    def letters(self) -> Iterator[tuple[str, Letter]]:
        """Return the letters, oldest first, each with its name."""
        for path in sorted(self._path.glob("*.json")):
            with suppress(OSError, ValidationError):
                yield path.stem, Letter.model_validate_json(path.read_bytes())

    def discard(self, name: str) -> None:
        (self._path / f"{name}.json").unlink(missing_ok=True)

    @property
    def says_stop(self) -> bool:
        return self._stop.exists()

    def post_stop(self) -> None:
        self._stop.touch()

    def discard_stop(self) -> None:
        self._stop.unlink(missing_ok=True)
