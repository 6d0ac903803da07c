"""Interrupting the agent's code, and nothing else.

An interrupt that landed in the loop could tear a record or lose a result. So for the length of a run SIGINT only pulls
the brake, and it raises only while `interruptibly` is on the stack.
"""

import _thread
import ctypes
import os
import secrets
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType

import psutil

from jazz_nb.kernel.shell import users_shell
from jazz_nb.runtime.stop import ABANDONED, POLL, STOPPED, StopSignal

INSIST_EVERY = 0.25  # seconds. `!cmd` and a bare `except:` each swallow an interrupt
SHUTDOWN_FOLLOWS = 0.4  # seconds
MARK = "STARTED_BY_JAZZ_NB"


def interruptibly(function: Callable[[], None]) -> None:
    function()


def in_agent_code() -> bool:
    return _is_interruptible(sys._getframe())


def _is_interruptible(frame: FrameType | None) -> bool:
    return frame is not None and any(f.f_code is interruptibly.__code__ for f, _ in traceback.walk_stack(frame))


class Interrupts:
    def __init__(self, stop_signal: StopSignal) -> None:
        self._stop_signal = stop_signal
        self._thread = threading.current_thread()
        self._on_main = self._thread is threading.main_thread()
        self._ours = False  # the next SIGINT is a timeout's, not the user's
        self.struck = False  # the current call has been interrupted

    @contextmanager
    def handled(self) -> Iterator[None]:
        """Jupyter's interrupt and Ctrl-C stop the run."""
        before = signal.signal(signal.SIGINT, self._on_sigint) if self._on_main else None
        try:
            yield
        finally:
            if before is not None:
                signal.signal(signal.SIGINT, before)

    @contextmanager
    def interrupting_when(self, must_stop: Callable[[], bool]) -> Iterator[None]:
        """Interrupts the block once `must_stop()` is true, and ends the processes that it started."""
        done, elders, mark = threading.Event(), _children(), secrets.token_hex(8)
        self.struck = False

        def mind() -> None:
            while not done.wait(INSIST_EVERY if self.struck else POLL):
                if must_stop():
                    offspring = _children(but=elders)  # before a dying shell orphans its own
                    self._interrupt()
                    _kill(offspring)

        minder = threading.Thread(target=mind, name="jazz_nb minder", daemon=True)
        minder.start()
        os.putenv(MARK, mark)  # children inherit it, and `os.environ` does not show it
        try:
            with self.handled():  # again, because the code may install a handler of its own
                yield
        finally:
            os.unsetenv(MARK)
            done.set()
            minder.join()
            if self.struck:
                _kill(_children(but=elders) | _marked(mark))

    def _on_sigint(self, number: int, frame: FrameType | None) -> None:
        if not (self._ours or self._stop_signal.halt):
            self._stop_signal.stop(ABANDONED if _kernel_is_ending() else STOPPED)
        self._ours = False
        if _is_interruptible(frame):
            self.struck = True
            raise KeyboardInterrupt

    def _interrupt(self) -> None:
        thread = self._thread.ident
        if thread is None or not _is_interruptible(sys._current_frames().get(thread)):
            return
        self.struck = True
        self._ours = self._on_main
        if not self._on_main:  # this ends a busy loop, but cannot wake a sleep
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(KeyboardInterrupt))
        elif hasattr(signal, "pthread_kill"):  # only a real signal wakes a sleep or a socket read
            signal.pthread_kill(thread, signal.SIGINT)
        else:
            _thread.interrupt_main()


def _kernel_is_ending() -> bool:
    """A restart begins with an interrupt, but it is no wish to stop: Run All has to resume the run afterwards."""
    shell, deadline = users_shell(), time.monotonic() + SHUTDOWN_FOLLOWS
    while hasattr(shell, "kernel") and not shell.exit_now and time.monotonic() < deadline:
        time.sleep(0.01)
    return bool(shell and shell.exit_now)


def _children(but: frozenset[psutil.Process] = frozenset()) -> frozenset[psutil.Process]:
    """The processes that descend from this one, except for `but` and their descendants."""
    if hasattr(os, "waitid"):  # psutil reads the whole process table, which is too slow for every call
        try:
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        except ChildProcessError:
            return frozenset()
    found: set[psutil.Process] = set()
    for child in set(psutil.Process().children()) - but:
        with suppress(psutil.Error):
            found |= {child, *child.children(recursive=True)}
    return frozenset(found)


def _marked(mark: str) -> frozenset[psutil.Process]:
    """What the call started in the background, and whose parent has already gone."""
    found = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.environ().get(MARK) == mark and process.pid != os.getpid():
                found.add(process)
    return frozenset(found)


def _kill(processes: frozenset[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
