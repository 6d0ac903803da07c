"""The child process: `serve.py PARENT_PID` reads its order from stdin, prints its address, and ends with its parent."""

import json
import os
import sys
import threading
import time
from contextlib import suppress

import psutil

SLEEP_AFTER = 600  # idle seconds, after which the model leaves memory until the next request
ERRORS_ONLY = 1
CHECKPOINTS = 8  # of a hybrid model, each of which is a whole recurrent state


def main() -> None:
    threading.Thread(target=_end_with, args=(psutil.Process(int(sys.argv[1])),), daemon=True).start()
    import xllamacpp  # type: ignore[import-untyped]

    order = json.load(sys.stdin)
    params = xllamacpp.CommonParams()
    params.model.path = order["model"]
    params.n_ctx = order["window"]
    params.api_keys = [order["key"]]
    params.hostnames = ["127.0.0.1"]
    params.port = 0
    params.ui = params.endpoint_slots = False
    params.offline = True
    params.verbosity = ERRORS_ONLY
    params.sleep_idle_seconds = SLEEP_AFTER
    params.cache_ram_mib = 0  # or it keeps every earlier prompt, up to 8 GiB, though we never go back to one
    params.n_ctx_checkpoints = CHECKPOINTS
    params.cpuparams.n_threads, params.cpuparams_batch.n_threads = _threads()
    with os.fdopen(os.dup(1), "w") as parent:
        os.dup2(2, 1)  # whatever llama.cpp prints goes to the log
        server = xllamacpp.Server(params)
        print(server.listening_address, file=parent)
    threading.Event().wait()


def _end_with(parent: psutil.Process) -> None:
    """Exit when the parent does. A pipe would not tell: whatever the parent has forked keeps it open."""
    with suppress(psutil.Error):
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    os._exit(0)


def _threads() -> tuple[int, int]:
    """Return how many threads write a reply, and how many read a prompt.

    The threads spin while they wait for each other, so one that has to share its core stalls them all. Writing waits
    at every token, while the kernel shows the stream, so it leaves a core free.
    """
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    physical = min(psutil.cpu_count(logical=False) or allowed, allowed)
    return max(1, min(physical, allowed - 1)), physical


if __name__ == "__main__":
    main()
