"""One item's run, in a process that does nothing else."""

import os
import pickle
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from jazz_nb.core.errors import JazzError, RunBusy
from jazz_nb.core.events import Halted
from jazz_nb.kernel.ownership import Ownership
from jazz_nb.launch import Launch, telemetry
from jazz_nb.runtime.request import RunRequest, Wording
from jazz_nb.runtime.stop import StopSignal
from jazz_nb.store.folder import RunFolder
from jazz_nb.views.live import Unseen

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


def serve(connection: "Connection[Any, Any]", defaults: dict[str, str]) -> None:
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
        connection.send(_run(order, stop_signal))
    except Exception as error:
        with suppress(OSError):
            connection.send(error if isinstance(error, JazzError) else RuntimeError(repr(error)))
    os._exit(0)  # without waiting for threads that the agent's code has left


def _run(order: Order, stop_signal: StopSignal) -> str:
    settings, tools, result_type = pickle.loads(order.setup)
    namespace = pickle.loads(order.variables)
    settings = replace(settings, reuse="only" if settings.reuse == "only" else "unchanged")
    run_request = RunRequest(order.wording, order.name, result_type, claimed=order.stale)
    while True:
        launch = Launch(settings, Ownership(namespace), Unseen(), tools, restores=False)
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
