"""Captures what a step writes to stdout and stderr, whether Python, C or a child process writes it.

Theory of operation
-------------------
Text takes one of two ways to the `write` function:

    Python: sys.stdout.write, patched ----------- drain the pipes first ---------+
                                                                                 +--> write(name, text)
    C, child processes, forks: descriptors 1 and 2 --> pipes --> a reader thread +

The invariant is that what is waiting in a pipe is passed on before any later text from Python, so outputs keep their
order. The reader thread and the draining share one lock. Between the two pipes there is no order, and what C holds in
its own buffer arrives when that is flushed, at the end of the block at the latest. A look at the pipes costs more than
a `print`. So a flood of text is passed on in batches, each of which lasts less than any process needs to start.

What the user's threads print in Python goes where it would have gone. A descriptor does not know who writes to it, so
what they print in C is captured.

The *pipes'* state machine:

                 the block ends: the descriptors                  the last process that
                 are put back, and the pipes drained              holds a pipe closes it
    capturing -----------------------------------> discarding ---------------------------> closed

Most blocks are over in milliseconds, and leave no process behind. They need no reader thread, so it starts only when
the caller says that the block is taking a while, or at its end if a pipe still has a writer.

The pipes stay open in between because a server that the code has started would die of writing to a closed pipe.
Stdin is /dev/null while capturing. Descriptors are captured on POSIX only.
"""

import codecs
import ctypes
import os
import select
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from jazz_nb.common import platforms
from jazz_nb.common.swap import Replacement, swapped
from jazz_nb.execution import threads

Write = Callable[[str, str], None]  # a stream's name, and text
DESCRIPTORS = {"stdout": 1, "stderr": 2}
PIPE_SIZE = 1 << 20  # C code that prints while it holds the GIL blocks for good once the pipe is full
FLOOD = 2_000  # writes
BATCH_LASTS = 200e-6  # seconds

_capturing: list["Pipes"] = []  # outermost first


@contextmanager
def captured(write: Write) -> Iterator["Pipes"]:
    """Pass all that the block writes to `write`. During a long block, call `keep_draining` now and then."""
    pipes = Pipes(write)
    with ExitStack() as stack:
        _flush()
        if platforms.IS_POSIX:
            stack.enter_context(pipes.opened())
        stack.callback(pipes.drain)
        stack.callback(_flush)
        _capturing.append(pipes)
        stack.callback(_capturing.remove, pipes)
        stack.callback(setattr, pipes, "own_thread", None)  # someone may have kept a patched method
        for name in DESCRIPTORS:
            # The streams are patched, not replaced: a logging handler made now keeps its stream for good.
            stream: Any = getattr(sys, name)
            stack.enter_context(swapped(sys, name, stream))  # in case the code replaces it
            if name == "stdout" or stream is not sys.stdout:
                with suppress(AttributeError, TypeError):  # there may be no stream, or no buffer
                    for replacement in _Stream(name, stream, pipes).replacements():
                        stack.enter_context(swapped(*replacement))
        yield pipes


@contextmanager
def users_descriptors() -> Iterator[dict[str, int]]:
    """Yield descriptors that lead where stdout and stderr did before the step, or none if nothing is captured."""
    with ExitStack() as stack:
        descriptors = _capturing[0].copy_originals() if _capturing else {}
        for descriptor in descriptors.values():
            stack.callback(os.close, descriptor)
        yield descriptors


class _Stream:
    """Leads `sys.stdout` or `sys.stderr` to `write` for the step, and leaves it as it is for the user."""

    def __init__(self, name: str, stream: Any, pipes: "Pipes") -> None:
        self._name = name
        self._stream = stream
        self._pipes = pipes
        self._users_write = stream.write
        self._process = os.getpid()
        self._leads_to_a_pipe = False  # as in a script. In a kernel, the stream sends its text to Jupyter
        with suppress(AttributeError, OSError, ValueError):
            self._leads_to_a_pipe = stream.fileno() == DESCRIPTORS[name] and platforms.IS_POSIX

    def replacements(self) -> Iterator[Replacement]:
        yield self._stream, "write", self._write_text
        yield self._stream, "close", lambda: None
        yield threads.diversion(self._stream, "fileno", lambda: DESCRIPTORS[self._name])
        for_bytes = self._stream.buffer, "write", self._write_bytes
        yield for_bytes if self._leads_to_a_pipe else threads.diversion(*for_bytes)

    def _write_text(self, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text).__name__}")
        pipes = self._pipes
        if threading.get_ident() != pipes.own_thread:
            if not self._write_elsewhere(text):
                pipes.pass_on(self._name, text)
        elif pipes.batch_name == self._name and time.perf_counter() < pipes.batch_ends:
            pipes.batch.append(text)
        else:
            pipes.pass_on(self._name, text)
            pipes.begin_batch(self._name)
        return len(text)

    def _write_bytes(self, data: bytes) -> int:
        self._write_text(bytes(data).decode(errors="backslashreplace"))
        return len(data)

    def _write_elsewhere(self, text: str) -> bool:
        """Write the text of a forked child, or of a thread that is not the step's. Return False for any other."""
        descriptor = DESCRIPTORS[self._name]
        if os.getpid() != self._process:
            os.write(descriptor, text.encode(errors="backslashreplace"))
        elif threads.is_the_steps() and not threads.is_exporting():
            return False
        elif self._leads_to_a_pipe:
            with users_descriptors() as users, open(users.get(self._name, descriptor), "wb", closefd=False) as file:
                file.write(text.encode(self._stream.encoding, "backslashreplace"))
        else:
            self._users_write(text)
        return True


def _after_a_fork() -> None:
    """A child that the step forked writes to the pipes. One that the user forked gets the original descriptors."""
    for pipes in reversed(_capturing):
        if threading.get_ident() != pipes.own_thread and not threads.is_the_steps():
            for name, original in pipes.originals.items():
                os.dup2(original, DESCRIPTORS[name])
        pipes.own_thread = None
    _capturing.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_a_fork)


def _flush() -> None:
    for stream in (sys.__stdout__, sys.__stderr__):
        with suppress(AttributeError, OSError, ValueError):
            stream.flush()  # type: ignore[union-attr]
    if platforms.IS_POSIX:
        _C.fflush(None)


_C: Any = ctypes.CDLL(None) if platforms.IS_POSIX else None


class Pipes:
    """Descriptors 1 and 2, led into pipes that a thread reads."""

    def __init__(self, write: Write) -> None:
        self.own_thread: int | None = threading.get_ident()  # all that this thread writes is the step's
        self.originals: dict[str, int] = {}  # copies of the descriptors as they were
        self.batch: list[str] = []  # that thread's text, which comes before anything in the pipes
        self.batch_name = ""
        self.batch_ends = 0.0
        self._write: Write = write
        self._writes = 0
        self._readers: dict[int, tuple[str, codecs.IncrementalDecoder]] = {}
        self._lock = threading.RLock()
        self._has_a_thread = False

    @contextmanager
    def opened(self) -> Iterator[None]:
        try:
            with ExitStack() as stack:
                stack.enter_context(_redirected(0, os.open(os.devnull, os.O_RDONLY)))  # nobody is there to type
                for name, descriptor in DESCRIPTORS.items():
                    self.originals[name] = stack.enter_context(_redirected(descriptor, self._open_pipe(name)))
                stack.callback(self._forget_originals)
                yield
        finally:
            with self._lock:
                self.drain()
                self._write = lambda name, text: None
                if not self._has_a_thread:
                    self._read_or_close(self._wait_for_readable(timeout=0))
                    self.keep_draining()

    def copy_originals(self) -> dict[str, int]:
        with self._lock:
            return {name: os.dup(descriptor) for name, descriptor in self.originals.items()}

    def _forget_originals(self) -> None:
        with self._lock:
            self.originals.clear()

    def pass_on(self, name: str, text: str) -> None:
        self.drain()
        self._writes += 1
        if text:
            self._write(name, text)

    def begin_batch(self, name: str) -> None:
        if self._writes >= FLOOD:
            self.batch_name, self.batch_ends = name, time.perf_counter() + BATCH_LASTS

    def keep_draining(self) -> None:
        with self._lock:
            self._pass_on_batch()
            if self._readers and not self._has_a_thread:
                threading.Thread(target=self._pump, name="jazz_nb capture", daemon=True).start()
                self._has_a_thread = True

    def drain(self) -> None:
        with self._lock:
            self._pass_on_batch()
            for reader in self._wait_for_readable(timeout=0) if self._readers else ():
                self._read(reader)

    def _pass_on_batch(self) -> None:
        texts = self.batch[:]  # the step's thread adds to it without the lock
        del self.batch[: len(texts)]
        if text := "".join(texts):
            self._write(self.batch_name, text)

    def _open_pipe(self, name: str) -> int:
        import fcntl

        reader, writer = os.pipe()
        os.set_blocking(reader, False)
        with suppress(AttributeError, OSError):  # only Linux can
            fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, PIPE_SIZE)
        self._readers[reader] = name, codecs.getincrementaldecoder("utf-8")("backslashreplace")
        return writer

    def _pump(self) -> None:
        """Read the pipes until their last writer is gone."""
        while self._readers:
            self._read_or_close(self._wait_for_readable(timeout=None))

    def _read_or_close(self, readers: list[int]) -> None:
        for reader in readers:
            with self._lock:
                if not self._read(reader):
                    del self._readers[reader]
                    os.close(reader)

    def _wait_for_readable(self, timeout: int | None) -> list[int]:
        poll = select.poll()
        for reader in self._readers:
            poll.register(reader, select.POLLIN)
        return [reader for reader, _ in poll.poll(timeout)]

    def _read(self, reader: int) -> bool:
        """Pass on what one pipe holds. Returns False at the end of its stream."""
        try:
            data = os.read(reader, PIPE_SIZE)
        except BlockingIOError:
            return True
        name, decoder = self._readers[reader]
        if text := decoder.decode(data, final=not data):
            self._pass_on_batch()
            self._write(name, text)
        return bool(data)


@contextmanager
def _redirected(descriptor: int, target: int) -> Iterator[int]:
    """Make `descriptor` lead where `target` does, and yield one that leads where it did. `target` is closed."""
    if target == descriptor:  # it was closed, so the target took its number
        yield descriptor
        return
    saved = os.dup(descriptor)
    os.dup2(target, descriptor)
    os.close(target)
    try:
        yield saved
    finally:
        os.dup2(saved, descriptor)
        os.close(saved)
