"""Interrupts the agent's code and kills the processes that it started, and nothing else.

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

Interrupting is repeated, because `!cmd` and a bare `except:` each swallow one.

Only the main thread handles signals. On any other, the poller looks at the stack and then sets the exception
asynchronously, which ends a busy loop but does not wake a sleep. Neither way reaches C code that holds the GIL.

The system does not say which thread started a process. So while a step runs, each way that Python has of starting one
is wrapped. A child that the step starts is noted, and gets a mark in its environment, which its own children inherit.
That finds them even when their parent has gone. Native code passes no wrapper, so any other new child counts only if
the user has no thread that could have started it.

A child that one of the user's threads starts is given the user's stdout and stderr, and not the step's.
"""

import ctypes
import logging
import os
import secrets
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.process import BaseProcess
from types import FrameType
from typing import Any

import psutil

from jazz_nb.common import platforms
from jazz_nb.common.shell import users_shell
from jazz_nb.common.swap import SharedSwaps
from jazz_nb.execution import streams, threads
from jazz_nb.execution.threads import frames
from jazz_nb.loop.stop import ABANDONED, POLL, STOPPED, StopSignal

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
        threads.install()  # before the model's client starts threads, which would pass for the user's

    @contextmanager
    def handled(self) -> Iterator[None]:
        """For the length of the run, make Jupyter's interrupt and Ctrl-C set the stop signal, and poll each call.

        One thread polls all the calls, since starting one for each takes milliseconds on a busy machine.
        """
        done = threading.Event()

        def poll() -> None:
            while not done.wait(POLL):
                try:
                    with self._lock:
                        if self._look:
                            self._look()
                except Exception:  # later calls still have to be polled
                    logging.getLogger("jazz_nb").debug("A call could not be polled", exc_info=True)

        poller = threading.Thread(target=poll, name="jazz_nb interrupter", daemon=True)
        poller.start()
        try:
            with self._handling_sigint():
                yield
        finally:
            done.set()
            poller.join()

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
        self.interrupted = False
        due = time.monotonic() + POLL

        def look() -> None:
            nonlocal due
            if time.monotonic() >= due and must_stop():
                alive = started.alive()  # before a dying shell orphans its own
                self._interrupt()
                _kill(alive)
                due = time.monotonic() + (INSIST_EVERY if self.interrupted else 0)

        with _following_processes() as started:
            self._look = look
            try:
                with self._handling_sigint():  # again, because the code may install a handler of its own
                    yield
            finally:
                with self._lock:
                    self._look = None
                if self.interrupted:
                    _kill(started.alive() | started.marked())

    def _on_sigint(self, number: int, frame: FrameType | None) -> None:
        if not (self._next_sigint_is_ours or self._stop_signal.halt):
            self._stop_signal.stop(ABANDONED if _kernel_is_ending() else STOPPED)
        self._next_sigint_is_ours = False
        if _is_interruptible(frame):
            self.interrupted = True
            raise KeyboardInterrupt

    def _interrupt(self) -> None:
        thread = self._thread.ident
        if thread is None or not _is_interruptible(frames().get(thread)):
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


# The processes of a step


class Started:
    """The processes of one call. It has to be made on the thread that makes the call."""

    def __init__(self) -> None:
        self.mark = secrets.token_hex(8)
        self.children: set[int] = set()
        self.thread = threading.get_ident()
        self._earlier = _children()
        self.is_alone = not threads.users_threads()

    def alive(self) -> set[psutil.Process]:
        """Return its children and all that descend from them."""
        found: set[psutil.Process] = set()
        for child in _children() - self._earlier:
            if self.is_alone or child.pid in self.children:
                with suppress(psutil.Error):
                    found |= {child, *child.children(recursive=True)}
        return found

    def marked(self) -> set[psutil.Process]:
        found = set()
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if process.environ().get(MARK) == self.mark and process.pid != os.getpid():
                    found.add(process)
        return found


_calls: list[Started] = []  # innermost last


@contextmanager
def _following_processes() -> Iterator[Started]:
    _calls.append(started := Started())
    try:
        with _WRAPPERS:
            yield started
    finally:
        _calls.remove(started)


def _kill(processes: set[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()


def _children() -> set[psutil.Process]:
    if hasattr(os, "waitid"):  # psutil reads the whole process table, which is too slow for every call
        try:
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        except ChildProcessError:
            return set()
    return set(psutil.Process().children())


def _starting() -> Started | None:
    """Return the call for which this thread is starting a process, or None if it does so for someone else."""
    for call in _calls[-1:]:
        if call.thread == threading.get_ident() or any(not work.is_over for work in threads.working_for()):
            return call
        call.is_alone = False
    return None


def _note(call: Started | None, pid: int | None) -> None:
    if call and pid:
        call.children.add(pid)
    elif call:  # this is the forked child
        os.environ[MARK] = call.mark


# The wrappers. After `from os import system`, a snapshot refers to one by its name, so the names have to stay.

_open_process: Any = subprocess.Popen.__init__
_start_process = BaseProcess.start
_fork: Any = getattr(os, "fork", None)
_forkpty: Any = getattr(os, "forkpty", None)


def open_process(process: Any, *arguments: Any, **options: Any) -> None:
    if call := _starting():
        environment = os.environ if options.get("env") is None else options["env"]
        _open_process(process, *arguments, **options | {"env": {**environment, MARK: call.mark}})
        _note(call, process.pid)
        return
    with streams.users_descriptors() as descriptors:
        unset = [name for name in descriptors if options.get(name) is None and len(arguments) < 2]
        _open_process(process, *arguments, **options | {name: descriptors[name] for name in unset})


def start_process(process: BaseProcess) -> None:
    call = _starting()
    _start_process(process)
    _note(call, process.pid)


def system(command: str | bytes) -> int:
    """`os.system` does not tell which process it started, and ignores interrupts until that has ended."""
    code = subprocess.Popen(os.fsdecode(command), shell=True, close_fds=False).wait()
    return max(code << 8, -code) if platforms.IS_POSIX else code  # as `wait` gives an exit code, or a signal


def fork() -> int:
    _note(_starting(), pid := _fork())
    return int(pid)


def forkpty() -> tuple[int, int]:
    call = _starting()
    pid, terminal = _forkpty()
    _note(call, pid)
    return pid, terminal


_WRAPPERS = SharedSwaps(
    (subprocess.Popen, "__init__", open_process),
    (BaseProcess, "start", start_process),
    (os, "system", system),
    *([(os, "fork", fork), (os, "forkpty", forkpty)] if _fork else []),
)
