"""The fork server: makes a process for each run, without importing litellm for each.

A pool would not do: its processes are reused, one death breaks all of it, it imports the caller's script again, and a
Dask worker may not have one. So a plain child process does the imports, and forks whenever someone connects to it.
Outside Linux it spawns instead.
"""

import atexit
import importlib
import multiprocessing
import os
import pickle
import secrets
import shutil
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from multiprocessing.connection import Client, Connection, Listener
from pathlib import Path
from typing import Any, NamedTuple

from jazz_nb.fanout import worker


class _ForkServer(NamedTuple):
    process: subprocess.Popen[bytes]
    address: Any
    key: bytes


_starting = threading.Lock()
_running: dict[int, _ForkServer] = {}  # by the pid that started it, so that a fork of this process starts its own


def start_worker(needs_litellm: bool) -> "Connection[Any, Any]":
    """Return a connection to a new worker. The fork server is started first, if it is not running."""
    with _starting:
        server = _running.get(os.getpid())
        if server is None or server.process.poll() is not None:
            server = _start(needs_litellm)
            _running[os.getpid()] = server
        return Client(server.address, authkey=server.key)


@atexit.register
def shut_down() -> None:
    """End this process's fork server. The workers that it has started go on."""
    with _starting:
        if server := _running.pop(os.getpid(), None):
            server.process.communicate(b"\n")  # closing the pipe would not do, since a fork of ours may hold it open


def _start(needs_litellm: bool) -> _ForkServer:
    # -P keeps it from importing modules from the working folder, which may be untrusted.
    # It has a session of its own, so that Ctrl-C reaches the caller alone.
    program = f"import sys; sys.path.append({str(Path(__file__).parents[2])!r}); import {__name__} as it; it.serve()"
    process = subprocess.Popen(
        [sys.executable, "-P", "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
    )
    assert process.stdin and process.stdout
    key = secrets.token_bytes(32)
    pickle.dump((key, needs_litellm), process.stdin)
    process.stdin.flush()
    address = pickle.load(process.stdout)
    return _ForkServer(process, address, key)


def serve() -> None:
    """The fork server's main function: start a worker for each connection."""
    key, needs_litellm = pickle.load(sys.stdin.buffer)
    folder = tempfile.mkdtemp(prefix="jazz_nb-")
    listener = Listener(f"{folder}/socket" if os.name == "posix" else None, authkey=key, backlog=64)
    pickle.dump(listener.address, sys.stdout.buffer)
    sys.stdout.flush()
    threading.Thread(target=_end_with_the_parent, args=(os.dup(0), folder), daemon=True).start()
    with Path(os.devnull).open("r+") as nothing:
        os.dup2(nothing.fileno(), 0)
        os.dup2(nothing.fileno(), 1)
    inherited = set(os.environ)
    if needs_litellm:
        importlib.import_module("jazz_nb.runtime.models.litellm")
    defaults = {name: value for name, value in os.environ.items() if name not in inherited}
    context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    while True:
        with suppress(EOFError, ConnectionError, multiprocessing.AuthenticationError), listener.accept() as connection:
            context.Process(target=worker.serve, args=(connection, defaults)).start()


def _end_with_the_parent(pipe: int, folder: str) -> None:
    """Exit once the parent writes to the pipe, or closes it."""
    os.read(pipe, 1)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)
