"""A process for each run, without importing litellm for each.

A pool would not do: its processes are reused, one death breaks all of it, it imports the caller's script again, and a
Dask worker may not have one. So a plain child process does the imports, and forks whenever someone connects to it.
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
from typing import Any

from jazz_nb.fanout import worker

_starting = threading.Lock()
_running: dict[int, tuple[subprocess.Popen[bytes], Any, bytes]] = {}  # by the process that started it


def new_process(needs_litellm: bool) -> "Connection[Any, Any]":
    with _starting:
        if os.getpid() not in _running or _running[os.getpid()][0].poll() is not None:
            _running[os.getpid()] = _start(needs_litellm)
        _, address, key = _running[os.getpid()]
        return Client(address, authkey=key)


@atexit.register
def dismiss() -> None:
    """The runs that it has started go on."""
    with _starting:
        if found := _running.pop(os.getpid(), None):
            found[0].communicate(b"\n")  # closing the pipe would not do, since a fork of ours may hold it open


def _start(needs_litellm: bool) -> tuple[subprocess.Popen[bytes], Any, bytes]:
    # -P, because the working folder may come from a stranger. Its own session, so that Ctrl-C reaches the caller alone.
    program = f"import sys; sys.path.append({str(Path(__file__).parents[2])!r}); import {__name__} as it; it.serve()"
    process = subprocess.Popen(
        [sys.executable, "-P", "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
    )
    assert process.stdin and process.stdout
    pickle.dump((key := secrets.token_bytes(32), needs_litellm), process.stdin)
    process.stdin.flush()
    return process, pickle.load(process.stdout), key


def serve() -> None:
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
    os.read(pipe, 1)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)
