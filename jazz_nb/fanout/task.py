"""What an executor runs for one item, in whichever thread or process, on whichever machine."""

import socket
from dataclasses import dataclass
from pathlib import Path

from jazz_nb.core.errors import StoreError
from jazz_nb.fanout import forkserver
from jazz_nb.fanout.worker import Order
from jazz_nb.runtime.models.environment import copy_of_environment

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


def run(task: Task) -> str:
    """Have a worker make the item's run, and return its id. If the worker dies, another resumes the run."""
    for _ in range(TRIES):
        if not task.token.exists():
            raise NotShared(
                f"A worker on {socket.gethostname()} cannot see the store {task.token.parents[1]}. "
                "Put it on a file system that all workers have at the same path."
            )
        with forkserver.start_worker(task.needs_litellm) as connection:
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
