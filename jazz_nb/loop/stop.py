"""A request to halt a run, which comes from a signal, the inbox or the clock."""

import math
import time
from collections.abc import Callable

from jazz_nb.common.formatting import duration
from jazz_nb.record.events import Halted
from jazz_nb.store.inbox import Inbox

POLL = 0.05  # seconds between looks at the stop signal
GRACE = 0.2  # seconds for which a run that is halting still waits for something to wind down
STOPPED = Halted(status="stopped", reason="The run was stopped.")
ABANDONED = Halted(status="failed", reason="The kernel is shutting down. To go on, execute the cell again.")


class StopSignal:
    """Polled, never waited on: a signal handler sets it, and a handler that takes a lock can deadlock."""

    def __init__(self) -> None:
        self._inbox: Inbox | None = None
        self._halt: Halted | None = None
        self._timeout = math.inf
        self._deadline = math.inf

    @property
    def halt(self) -> Halted | None:
        if self._halt is None and time.monotonic() >= self._deadline:
            self._halt = Halted(status="timed_out", reason=f"The run reached hard_timeout ({duration(self._timeout)}).")
        if self._halt is None and self._inbox and self._inbox.says_stop:
            self.stop()
        return self._halt

    def stop(self, halt: Halted = STOPPED) -> None:
        self._halt = self._halt or halt

    def connect(self, inbox: Inbox, timeout: float | None) -> None:
        self._inbox = inbox
        self._timeout = timeout or math.inf
        self._deadline = time.monotonic() + self._timeout

    def sleep(self, seconds: float, wakes: Callable[[], bool] = lambda: False) -> bool:
        """Sleep, and return False if the stop signal or `wakes` cut that short."""
        until = time.monotonic() + seconds
        while not self.halt and (left := until - time.monotonic()) > 0:
            if wakes():
                return False
            time.sleep(min(POLL, left))
        return not self.halt
