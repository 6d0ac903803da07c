"""Interrupts the agent's code, and nothing else.

Theory of operation
-------------------
A KeyboardInterrupt that landed in the loop could tear a record or lose a result. So the invariant is that during a run
one is raised only while `interruptibly` is on the stack. That function does nothing; its frame is the mark.

There are two sources of interrupts, and they meet in the handler of SIGINT:

    the user (Ctrl-C, Jupyter) ---------- SIGINT ---> handler: sets the stop signal, unless the SIGINT is ours
                                                ^              raises, if `interruptibly` is on the stack
    `must_stop()`: the stop signal, a timeout   |
    or a flood, polled by a thread -------------+

The *call's* state machine, inside `interrupting_when`:

               must_stop(), or the user's SIGINT                  the code gives way
    running -----------------------------------> interrupted ------------------------> over
       |                                          |       ^                   the processes that it
       |                                          +-------+                   started are killed
       |                                    again every `INSIST_EVERY`
       +--> over: its processes live on

Interrupting is repeated, because `!cmd` and a bare `except:` each swallow one. The call's processes are the children
that are new since it began, and any process that has inherited its `MARK` in the environment.

Only the main thread handles signals. On any other, the poller looks at the stack and then sets the exception
asynchronously, which ends a busy loop but does not wake a sleep. Neither way reaches C code that holds the GIL.
"""

import ctypes
import logging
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

INSIST_EVERY = 0.25  # seconds
SHUTDOWN_FOLLOWS = 0.4  # seconds within which a restart's request to shut down follows its interrupt
MARK = "STARTED_BY_JAZZ_NB"


def interruptibly(function: Callable[[], None]) -> None:
    """Call the function, and let interrupts be raised in it."""
    function()


def in_agent_code() -> bool:
    """Whether the caller was itself called by the agent's code."""
    return _is_interruptible(sys._getframe())


def _is_interruptible(frame: FrameType | None) -> bool:
    return frame is not None and any(f.f_code is interruptibly.__code__ for f, _ in traceback.walk_stack(frame))


class Interrupts:
    """The interrupts of one run. It has to be made on the thread that runs the code."""

    def __init__(self, stop_signal: StopSignal) -> None:
        self._stop_signal = stop_signal
        self._thread = threading.current_thread()
        self._on_main = self._thread is threading.main_thread()
        self._next_sigint_is_ours = False  # sent by `_interrupt`, and not by the user
        self._lock = threading.Lock()  # held for each look, so that a call does not end in the middle of one
        self._look: Callable[[], None] | None = None  # at the current call
        self.interrupted = False  # the current call has been interrupted

    @contextmanager
    def handled(self) -> Iterator[None]:
        """For the length of the run, make Jupyter's interrupt and Ctrl-C set the stop signal, and poll each call."""
        done = threading.Event()

        def poll() -> None:
            while not done.wait(POLL):
                with self._lock:
                    self._look_at_the_call()

        poller = threading.Thread(target=poll, name="jazz_nb interrupter", daemon=True)
        poller.start()
        try:
            with self._handling_sigint():
                yield
        finally:
            done.set()
            poller.join()

    def _look_at_the_call(self) -> None:
        try:
            if self._look:
                self._look()
        except Exception:  # later calls still have to be polled
            logging.getLogger("jazz_nb").debug("A call could not be polled", exc_info=True)

    @contextmanager
    def _handling_sigint(self) -> Iterator[None]:
        before = signal.signal(signal.SIGINT, self._on_sigint) if self._on_main else None
        try:
            yield
        finally:
            if before is not None:
                signal.signal(signal.SIGINT, before)

    @contextmanager
    def interrupting_when(self, must_stop: Callable[[], bool]) -> Iterator[None]:
        """Interrupt the block once `must_stop()` is true, and then kill the processes that it started.

        It has to be inside `handled`.
        """
        earlier = _find_children()
        mark = secrets.token_hex(8)
        self.interrupted = False
        due = time.monotonic() + POLL

        def look() -> None:
            nonlocal due
            if time.monotonic() >= due and must_stop():
                started = _find_children(but=earlier)  # before a dying shell orphans its own
                self._interrupt()
                _kill(started)
                due = time.monotonic() + (INSIST_EVERY if self.interrupted else 0)

        self._look = look
        os.putenv(MARK, mark)  # children inherit it, and `os.environ` does not show it
        try:
            with self._handling_sigint():  # again, because the code may install a handler of its own
                yield
        finally:
            os.unsetenv(MARK)
            with self._lock:
                self._look = None
            if self.interrupted:
                _kill(_find_children(but=earlier) | _find_marked(mark))

    def _on_sigint(self, number: int, frame: FrameType | None) -> None:
        if not (self._next_sigint_is_ours or self._stop_signal.halt):
            self._stop_signal.stop(ABANDONED if _kernel_is_ending() else STOPPED)
        self._next_sigint_is_ours = False
        if _is_interruptible(frame):
            self.interrupted = True
            raise KeyboardInterrupt

    def _interrupt(self) -> None:
        thread = self._thread.ident
        if thread is None or not _is_interruptible(sys._current_frames().get(thread)):
            return
        self.interrupted = True
        self._next_sigint_is_ours = self._on_main
        if not self._on_main:  # this ends a busy loop, but cannot wake a sleep
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(KeyboardInterrupt))
        elif hasattr(signal, "pthread_kill"):  # only a real signal wakes a sleep or a socket read
            signal.pthread_kill(thread, signal.SIGINT)
        else:  # on Windows, the handler in C wakes a sleep. `_thread.interrupt_main` would pass it by
            signal.raise_signal(signal.SIGINT)


def _kernel_is_ending() -> bool:
    """Whether this interrupt is the start of a shutdown or a restart.

    That is no wish to stop the run: Run All has to resume it afterwards.
    """
    shell = users_shell()
    deadline = time.monotonic() + SHUTDOWN_FOLLOWS
    while hasattr(shell, "kernel") and not shell.exit_now and time.monotonic() < deadline:
        time.sleep(0.01)
    return bool(shell and shell.exit_now)


def _find_children(but: frozenset[psutil.Process] = frozenset()) -> frozenset[psutil.Process]:
    """Return the processes that descend from this one, except for `but` and their descendants."""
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


def _find_marked(mark: str) -> frozenset[psutil.Process]:
    """Return the processes that have inherited the mark. This finds those whose parent has already gone."""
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
