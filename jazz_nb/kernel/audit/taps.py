"""Audit events for three things that Python raises none for. They are raised only while a step runs.

`os.stat` is behind every question of whether a file exists, or how large it is. `os.path.expanduser` is what a library
calls on a path before it hands that to native code. And the environment is an input like any file.

A pool's threads may be older than the step, so the work that is handed to one is marked with the thread that sent it.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any

from jazz_nb.kernel.swap import swapped

STAT = "jazz_nb.stat"
PATH = "jazz_nb.path"
ENVIRONMENT = "jazz_nb.environment"

_stat = os.stat
_expanduser = os.path.expanduser
_get_variable = type(os.environ).__getitem__
_submit = ThreadPoolExecutor.submit

senders: dict[int, int] = {}  # a pool's thread -> the thread whose work it is doing

_lock = threading.Lock()
_swaps = ExitStack()
_users: list[None] = []  # tools run side by side, and end in any order


# After `from os import stat`, a snapshot refers to one of these by its name. So the names have to stay.


def stat(path: Any, **options: Any) -> os.stat_result:
    sys.audit(STAT, path)
    return _stat(path, **options)


def expanduser(path: Any) -> Any:
    expanded = _expanduser(path)
    sys.audit(PATH, expanded)
    return expanded


def _tapped_variable(environment: Any, name: str) -> Any:
    sys.audit(ENVIRONMENT, name)
    return _get_variable(environment, name)


def _tapped_submit(pool: ThreadPoolExecutor, work: Callable[..., Any], /, *args: Any, **options: Any) -> Future[Any]:
    sender = threading.get_ident()

    def marked() -> Any:
        senders[threading.get_ident()] = sender
        try:
            return work(*args, **options)
        finally:
            del senders[threading.get_ident()]

    return _submit(pool, marked)


@contextmanager
def tapped() -> Iterator[None]:
    with _lock:
        if not _users:
            _swaps.enter_context(swapped(os, "stat", stat))
            _swaps.enter_context(swapped(os.path, "expanduser", expanduser))
            _swaps.enter_context(swapped(type(os.environ), "__getitem__", _tapped_variable))
            _swaps.enter_context(swapped(ThreadPoolExecutor, "submit", _tapped_submit))
            for abilities in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
                abilities.update([stat] if _stat in abilities else [])
        _users.append(None)
    try:
        yield
    finally:
        with _lock:
            _users.pop()
            if not _users:
                _swaps.close()
