"""Captures stdout and stderr, whoever writes to them: Python, C or a child process.

Theory of operation
-------------------
Text takes one of two ways to the `write` function:

    Python: sys.stdout.write, patched ----------- drain the pipes first ---------+
                                                                                 +--> write(name, text)
    C, child processes, forks: descriptors 1 and 2 --> pipes --> a reader thread +

The invariant is that what is waiting in a pipe is passed on before any later text from Python, so outputs keep their
order. The reader thread and the draining share one lock. Between the two pipes there is no order, and what C holds in
its own buffer arrives when that is flushed, at the end of the block at the latest.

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
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

from jazz_nb.kernel.exporters import is_exporting
from jazz_nb.kernel.swap import swapped

Write = Callable[[str, str], None]  # a stream's name, and text
DESCRIPTORS = {"stdout": 1, "stderr": 2}
PIPE_SIZE = 1 << 20  # C code that prints while it holds the GIL blocks for good once the pipe is full


@contextmanager
def captured(write: Write) -> Iterator["Pipes"]:
    """Pass all that is written in the block to `write`. One that lasts has to call the pipes' `keep_draining`."""
    pipes = Pipes(write)
    owner = os.getpid()
    own_thread = threading.get_ident()
    held: list[tuple[str, str]] = []  # what an exporter prints in the background is the user's, after the block

    def release() -> None:
        with suppress(OSError, ValueError):
            for name, text in held:
                print(text, end="", file=getattr(sys, name), flush=True)

    def write_text(name: str, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text).__name__}")
        if os.getpid() != owner:  # a forked child reaches us through the pipe
            os.write(DESCRIPTORS[name], text.encode(errors="backslashreplace"))
        elif threading.get_ident() != own_thread and is_exporting():
            held.append((name, text))
        elif text:
            pipes.drain()
            write(name, text)
        return len(text)

    def write_bytes(name: str, data: bytes) -> int:
        write_text(name, bytes(data).decode(errors="backslashreplace"))
        return len(data)

    with ExitStack() as stack:
        stack.callback(release)
        _flush()
        if os.name == "posix":
            stack.enter_context(pipes.opened())
        stack.callback(_flush)
        for name, descriptor in DESCRIPTORS.items():
            # The streams are patched, not replaced: a logging handler made now keeps its stream for good.
            stream: Any = getattr(sys, name)
            stack.enter_context(swapped(sys, name, stream))  # in case the code replaces it
            if name == "stderr" and stream is sys.stdout:
                continue
            with suppress(AttributeError, TypeError):  # there may be no stream, or no buffer
                stack.enter_context(swapped(stream, "write", partial(write_text, name)))
                stack.enter_context(swapped(stream, "fileno", partial(int, descriptor)))
                stack.enter_context(swapped(stream, "close", lambda: None))
                stack.enter_context(swapped(stream.buffer, "write", partial(write_bytes, name)))
        yield pipes


def _flush() -> None:
    for stream in (sys.__stdout__, sys.__stderr__):
        with suppress(AttributeError, OSError, ValueError):
            stream.flush()  # type: ignore[union-attr]
    if os.name == "posix":
        _C.fflush(None)


_C: Any = ctypes.CDLL(None) if os.name == "posix" else None


class Pipes:
    """Descriptors 1 and 2, led into pipes that a thread reads."""

    def __init__(self, write: Write) -> None:
        self._write: Write = write
        self._readers: dict[int, tuple[str, codecs.IncrementalDecoder]] = {}
        self._lock = threading.RLock()
        self._has_a_thread = False

    @contextmanager
    def opened(self) -> Iterator[None]:
        try:
            with ExitStack() as stack:
                stack.enter_context(_redirected(0, os.open(os.devnull, os.O_RDONLY)))  # nobody is there to type
                for name, descriptor in DESCRIPTORS.items():
                    stack.enter_context(_redirected(descriptor, self._open_pipe(name)))
                yield
        finally:
            with self._lock:
                self.drain()
                self._write = lambda name, text: None
                if not self._has_a_thread:
                    self._read_or_close(self._wait_for_readable(timeout=0))
                    self.keep_draining()

    def keep_draining(self) -> None:
        with self._lock:
            if self._readers and not self._has_a_thread:
                threading.Thread(target=self._pump, name="jazz_nb capture", daemon=True).start()
                self._has_a_thread = True

    def drain(self) -> None:
        with self._lock:
            for reader in self._wait_for_readable(timeout=0) if self._readers else ():
                self._read(reader)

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
            self._write(name, text)
        return bool(data)


@contextmanager
def _redirected(descriptor: int, target: int) -> Iterator[None]:
    """Make `descriptor` lead where `target` does, for the length of the block. `target` is closed."""
    if target == descriptor:  # it was closed, so the target took its number
        yield
        return
    saved = os.dup(descriptor)
    os.dup2(target, descriptor)
    os.close(target)
    try:
        yield
    finally:
        os.dup2(saved, descriptor)
        os.close(saved)
