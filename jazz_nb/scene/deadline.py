"""A limit on the time that looking at files may take."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

T = TypeVar("T")


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._at = time.monotonic() + seconds

    def attempt(self, look: Callable[[], T]) -> T | None:
        """What `look` returns, or None if it fails or is late. It runs on a thread that can be abandoned."""
        found: list[T] = []

        def run() -> None:
            with suppress(BaseException):  # a panic in a library written in Rust is no Exception
                found.append(look())

        left = self._at - time.monotonic()
        if left > 0:
            thread = threading.Thread(target=run, name="jazz_nb scene", daemon=True)
            thread.start()
            thread.join(left)
        return found[0] if found else None
