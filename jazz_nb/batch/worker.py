"""How one item gets a process of its own: the task that an executor runs, the fork server, and the worker.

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
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from multiprocessing.connection import Client, Connection, Listener
from pathlib import Path
from typing import Any, NamedTuple

from jazz_nb import telemetry
from jazz_nb.common import platforms
from jazz_nb.common.environment import copy_of_environment
from jazz_nb.common.errors import JazzError, RunBusy, StoreError
from jazz_nb.launch import Launch
from jazz_nb.loop.request import RunRequest, Wording
from jazz_nb.loop.stop import StopSignal
from jazz_nb.observe.ownership import Ownership
from jazz_nb.record.events import Halted
from jazz_nb.store.folder import RunFolder
from jazz_nb.views.live import Unseen

# The worker: one item's run, in a process that does nothing else

GRACE = 10.0  # seconds that a run has to halt, once nobody is waiting for it
CALLED_OFF = Halted(status="failed", reason="The batch was interrupted. Call map again to go on.")


@dataclass(frozen=True, slots=True)
class Order:
    """What a worker needs for one item."""

    name: str
    wording: Wording
    setup: bytes  # the settings, the tools and the type to return. Only this process unpickles them
    variables: bytes
    stale: tuple[RunFolder, ...]  # the records that a fresh batch is to ignore


def _work(connection: "Connection[Any, Any]", defaults: dict[str, str]) -> None:
    """The worker's main function: take on the task's environment, make the run, and send back its id.

    `defaults` are the environment variables that the fork server's imports have set.
    """
    environment, folder, path, token = connection.recv()
    os.environ.clear()
    os.environ.update(defaults | environment)
    sys.path += [entry for entry in path if entry not in sys.path]
    with suppress(OSError):  # another machine may lack it
        os.chdir(folder)
    order = connection.recv()
    stop_signal = StopSignal()
    telemetry.leave_to_the_caller()
    if hasattr(os, "register_at_fork"):  # or a fork would keep the connection open after this process has died
        os.register_at_fork(after_in_child=connection.close)
    threading.Thread(target=_halt_when_called_off, args=(connection, token, stop_signal), daemon=True).start()
    try:
        connection.send(_make_run(order, stop_signal))
    except Exception as error:
        with suppress(OSError):
            connection.send(error if isinstance(error, JazzError) else RuntimeError(repr(error)))
    os._exit(0)  # without waiting for threads that the agent's code has left


def _make_run(order: Order, stop_signal: StopSignal) -> str:
    settings, tools, result_type = pickle.loads(order.setup)
    namespace = pickle.loads(order.variables)
    settings = replace(settings, reuse="only" if settings.reuse == "only" else "unchanged")
    run_request = RunRequest(order.wording, order.name, result_type, claimed=order.stale)
    while True:
        launch = Launch(settings, Ownership(namespace), Unseen(), tools, restores=False, runs_again=False)
        launch.stop_signal = stop_signal
        try:
            return launch.start(run_request).id
        except RunBusy:  # in another batch, or in a worker whose task has just died
            if not stop_signal.sleep(0.2):
                raise


def _halt_when_called_off(connection: "Connection[Any, Any]", token: Path, stop_signal: StopSignal) -> None:
    with suppress(OSError):
        while token.exists() and not connection.poll(0.2):
            pass
    stop_signal.stop(CALLED_OFF)
    time.sleep(GRACE)
    os._exit(1)


# The fork server, which makes a process for each run without importing litellm for each


class _ForkServer(NamedTuple):
    process: subprocess.Popen[bytes]
    address: Any
    key: bytes


_starting = threading.Lock()
_running: dict[int, _ForkServer] = {}  # by the pid that started it, so that a fork of this process starts its own


def _start_worker(needs_litellm: bool) -> "Connection[Any, Any]":
    """Return a connection to a new worker. The fork server is started first, if it is not running."""
    with _starting:
        server = _running.get(os.getpid())
        if server is None or server.process.poll() is not None:
            server = _start_fork_server(needs_litellm)
            _running[os.getpid()] = server
        return Client(server.address, authkey=server.key)


@atexit.register
def stop_fork_server() -> None:
    """End this process's fork server. The workers that it has started go on."""
    with _starting:
        if server := _running.pop(os.getpid(), None):
            server.process.communicate(b"\n")  # closing the pipe would not do, since a fork of ours may hold it open


def _start_fork_server(needs_litellm: bool) -> _ForkServer:
    # -P keeps it from importing modules from the working folder, which may be untrusted.
    # It has a session of its own, so that Ctrl-C reaches the caller alone.
    root = str(Path(__file__).parents[2])
    program = f"import sys; sys.path.append({root!r}); import {__name__} as it; it.serve_forks()"
    process = subprocess.Popen(
        [sys.executable, "-P", "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
    )
    assert process.stdin and process.stdout
    key = secrets.token_bytes(32)
    pickle.dump((key, needs_litellm), process.stdin)
    process.stdin.flush()
    address = pickle.load(process.stdout)
    return _ForkServer(process, address, key)


def serve_forks() -> None:
    """The fork server's main function: start a worker for each connection."""
    key, needs_litellm = pickle.load(sys.stdin.buffer)
    folder = tempfile.mkdtemp(prefix="jazz_nb-")
    listener = Listener(f"{folder}/socket" if platforms.IS_POSIX else None, authkey=key, backlog=64)
    pickle.dump(listener.address, sys.stdout.buffer)
    sys.stdout.flush()
    threading.Thread(target=_end_with_the_parent, args=(os.dup(0), folder), daemon=True).start()
    with Path(os.devnull).open("r+") as nothing:
        os.dup2(nothing.fileno(), 0)
        os.dup2(nothing.fileno(), 1)
    inherited = set(os.environ)
    if needs_litellm:
        importlib.import_module("jazz_nb.models.litellm")
    defaults = {name: value for name, value in os.environ.items() if name not in inherited}
    context: Any = multiprocessing.get_context(platforms.START_METHOD)
    while True:
        with suppress(EOFError, ConnectionError, multiprocessing.AuthenticationError), listener.accept() as connection:
            context.Process(target=_work, args=(connection, defaults)).start()


def _end_with_the_parent(pipe: int, folder: str) -> None:
    """Exit once the parent writes to the pipe, or closes it."""
    os.read(pipe, 1)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)


# The task: what an executor runs for one item, in any thread or process, on any machine

TRIES = 5  # one more than the resumes that a run is allowed without progress, so that it can end as failed


class NotShared(StoreError):
    """A worker cannot see the store."""


@dataclass(frozen=True, slots=True)
class Task:
    order: Order
    token: Path
    folder: Path  # the caller's working folder
    path: list[str]  # and its `sys.path`
    needs_litellm: bool


def run_task(task: Task) -> str:
    """Have a worker make the item's run, and return its id. If the worker dies, another resumes the run."""
    for _ in range(TRIES):
        if not task.token.exists():
            raise NotShared(
                f"A worker on {socket.gethostname()} cannot see the store {task.token.parents[1]}. "
                "Put it on a file system that all workers have at the same path."
            )
        with _start_worker(task.needs_litellm) as connection:
            try:
                connection.send((copy_of_environment(), task.folder, task.path, task.token))
                connection.send(task.order)
                outcome = connection.recv()
            except (EOFError, OSError):
                continue
        if isinstance(outcome, BaseException):
            raise outcome
        return str(outcome)
    raise ChildProcessError(f"Its process died {TRIES} times.")
