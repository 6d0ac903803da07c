"""Event loops on threads of their own. Each lasts, so that a client that a tool made in one call works in the next."""

import asyncio
import os
import threading
from collections.abc import Coroutine
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any, TypeVar

from jazz_nb.runtime.stop import GRACE

T = TypeVar("T")

PATIENCE = 3.0  # seconds


class BackgroundLoop:
    _loop: asyncio.AbstractEventLoop | None

    def __init__(self, name: str) -> None:
        self._name = name
        self._forget()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget)

    def submit(self, coroutine: Coroutine[Any, Any, T]) -> Future[T]:
        with self._starting:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=_turn, args=(self._loop,), name=self._name, daemon=True).start()
            return asyncio.run_coroutine_threadsafe(coroutine, self._loop)

    def replace_if_blocked(self, hurried: bool) -> None:
        """Start a new loop if this one is stuck.

        A coroutine that blocks cannot be cancelled, and would hold up every later one.
        """
        if wait([self.submit(asyncio.sleep(0))], GRACE if hurried else PATIENCE).not_done:
            self._forget()

    def _forget(self) -> None:
        self._starting = threading.Lock()
        self._loop = None


def _turn(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        with suppress(SystemExit, KeyboardInterrupt):  # in any task, these end `run_forever`
            loop.run_forever()
