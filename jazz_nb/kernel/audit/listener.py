"""Turns Python's audit events into a step's changes. The package's docstring has the theory."""

import functools
import os
import re
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from types import FrameType
from typing import Any

from jazz_nb.core.changes import RunChanges, StepChanges
from jazz_nb.kernel.audit.files import GLOB, Files
from jazz_nb.kernel.snapshots import kinds

DATABASE = "a database"
PROCESS = "a process"
NETWORK = "the network"

# These libraries start processes and open sockets for their own purposes, such as finding fonts.
_HOUSEKEEPERS = {"matplotlib", "joblib", "threadpoolctl", "platform", "ctypes", "uuid", "jupyter_client", "debugpy"}
# A client that is connected already, or written in C, raises no event.
_CLIENTS = {
    **dict.fromkeys(("sqlite3", "sqlalchemy", "psycopg", "psycopg2", "asyncpg", "pymysql", "MySQLdb"), DATABASE),
    **dict.fromkeys(("duckdb", "_duckdb", "pyodbc", "oracledb", "pymongo", "redis", "snowflake", "pyspark"), DATABASE),
    **dict.fromkeys(("socket", "httpx", "aiohttp", "grpc", "paramiko", "openai", "anthropic"), NETWORK),
}
_OURS = ("jazz_nb.", "litellm")
_IMPORTING = {"importlib._bootstrap", "_frozen_importlib", "importlib.metadata"}
_PATH_LITERAL = re.compile(r"""(?=(["'])([^"'\n{}]{1,255})\1)""")
_PATH_LIKE = re.compile(r"[\w*]\.[A-Za-z]\w*$|\w[/\\]|[/\\]\w")

_listening: list["Audit"] = []
_tool_audit: ContextVar["Audit"] = ContextVar("tool_audit")


class Audit:
    """What one step reads and writes, on its own thread and on those that it starts."""

    def __init__(
        self, files: Files, run_changes: RunChanges, namespace: dict[str, Any], code: str, paths: Iterable[str]
    ) -> None:
        self._files = files
        self._run_changes = run_changes
        self._namespace = namespace
        self._read: dict[str, str] = {}
        self._written: set[str] = set()
        self._unchecked: set[str] = set()
        self._thread = threading.current_thread()
        self._older_threads = set(threading.enumerate())
        self._busy: set[threading.Thread] = set()
        self._is_for_a_tool = False
        self._named = {key: self._size_and_time(key) for key in self._find_named_files(code, paths)}

    @contextmanager
    def listening(self) -> Iterator[None]:
        _install_hook()
        _listening.append(self)
        try:
            yield
        finally:
            _listening.remove(self)

    @contextmanager
    def listening_to_tool(self) -> Iterator[None]:
        """Listen to the current thread or task alone, because other tools run beside this one."""
        self._is_for_a_tool = True
        _tool_audit.set(self)
        with self.listening():
            yield

    def note_clients(self, values: Iterable[object]) -> None:
        """Note a database or the network as unchecked, if one of the values is a client for it."""
        for value in values:
            package = kinds.library(type(value))
            if kinds.is_module(value) and vars(value).get("__name__") in ("duckdb", "psycopg2", "pyodbc"):
                package = vars(value)["__name__"]
            if package in _CLIENTS:
                self._unchecked.add(_CLIENTS[package])

    def changes(self) -> StepChanges:
        """Return the inputs, the written files and the unchecked sources that are new to the run."""
        for key, stamp in self._named.items():
            if self._size_and_time(key) != stamp:
                self._written.add(key)
            elif stamp:
                self._note_input(key + os.sep if self._files.path(key).is_dir() else key)
        read = dict(self._read)
        written = set(self._written)
        inputs = [*self._run_changes.files, *read] if written else []
        as_left = dict.fromkeys(sorted(written - self._run_changes.written.keys()), "")
        for key in inputs:
            if key in written or self._files.may_list(key, written):
                as_left[key] = self._files.fingerprint(key)
        unchecked = self._unchecked.difference(self._run_changes.unchecked)
        return StepChanges(files=read, written=as_left, unchecked=tuple(sorted(unchecked)))

    def handle_event(self, handle: Callable[..., None], arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        thread = threading.current_thread()
        if thread in self._busy or (self._is_for_a_tool and _tool_audit.get(None) is not self):
            return
        self._busy.add(thread)  # taking a fingerprint opens files too
        try:
            with suppress(Exception):  # it would be raised in the agent's code
                callers = self._calling_modules(frame)
                if self._belongs_to_step(thread, callers) and _IMPORTING.isdisjoint(callers):
                    handle(self, callers, *arguments)
        finally:
            self._busy.discard(thread)

    def _belongs_to_step(self, thread: threading.Thread, callers: list[str]) -> bool:
        """Whether an event on this thread is the step's.

        A thread does not know its parent, so any new one counts, unless it runs jazz_nb's or litellm's code.
        """
        if thread is self._thread or self._is_for_a_tool:
            return True
        if "threading" not in callers:  # the callers end at a function from a cell, so it runs the agent's code
            return thread is not threading.main_thread()
        return thread not in self._older_threads and not any(module.startswith(_OURS) for module in callers)

    def _calling_modules(self, frame: FrameType | None) -> list[str]:
        """Return the modules that lie between the event and the agent's code, innermost first."""
        modules = []
        while frame and frame.f_globals is not self._namespace:
            modules.append(str(frame.f_globals.get("__name__")))
            frame = frame.f_back
        return modules

    def _on_open(self, callers: list[str], path: Any, mode: str | None, flags: int) -> None:
        if isinstance(path, int) or "linecache" in callers:
            return
        key = self._files.key(path)
        if not key:
            return
        reads = not flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL)
        if reads and (mode or self._files.path(key).is_file()):  # `os.open` may be relative to any folder
            self._note_input(key)
        if flags & (os.O_WRONLY | os.O_RDWR):
            self._written.add(key)

    def _on_change(self, callers: list[str], *arguments: Any) -> None:
        keys = (self._files.key(path) for path in arguments if isinstance(path, str | bytes | os.PathLike))
        self._written.update(filter(None, keys))

    def _on_mkdir(self, callers: list[str], path: Any, *_: object) -> None:
        if not Path(os.fsdecode(path)).exists():
            self._on_change(callers, path)

    def _on_list(self, callers: list[str], path: Any) -> None:
        if callers[:1] == ["glob"] or isinstance(path, int):  # a glob has an event of its own
            return
        if key := self._files.key(path or os.curdir):
            self._note_input(key + os.sep)

    def _on_scan(self, callers: list[str], path: Any) -> None:
        if callers[:1] != ["pathlib"] or sys.version_info >= (3, 13):  # before 3.13, pathlib scans only to glob
            self._on_list(callers, path)

    def _on_glob(self, callers: list[str], pattern: Any, recursive: bool, root: Any, *_: object) -> None:
        if key := self._files.key(Path(root or "", os.fsdecode(pattern))):
            self._note_input(GLOB + key)

    def _on_path_glob(self, callers: list[str], root: Path, pattern: str) -> None:
        self._on_glob(callers, pattern, True, root)

    def _on_path_rglob(self, callers: list[str], root: Path, pattern: str) -> None:
        self._on_glob(callers, f"**/{pattern}", True, root)

    def _on_sqlite(self, callers: list[str], path: Any) -> None:
        if path not in ("", ":memory:") and self._files.key(path):
            self._unchecked.add(DATABASE)

    def _on_process(self, callers: list[str], *_: object) -> None:
        if not _is_housekeeping(callers):
            self._unchecked.add(PROCESS)

    def _on_network(self, callers: list[str], *_: object) -> None:
        if not _is_housekeeping(callers):
            self._unchecked.add(NETWORK)

    def _note_input(self, key: str) -> None:
        """Fingerprint an input, unless the run has read or written it before."""
        own = key.rstrip(os.sep) in self._written or key.rstrip(os.sep) in self._run_changes.written
        if not (own or key in self._read or key in self._run_changes.files):
            self._read[key] = self._files.fingerprint(key)

    def _find_named_files(self, code: str, paths: Iterable[str]) -> Iterator[str]:
        """Yield the keys of the paths that the code spells out, for readers in C, which raise no event."""
        literals = (text for _, text in _PATH_LITERAL.findall(code) if _PATH_LIKE.search(text))
        for text in {*paths, *literals}:
            with suppress(OSError, RuntimeError, ValueError):
                if key := self._files.key(Path(text).expanduser()):
                    if "*" in key and "**" not in key:
                        yield from filter(None, map(self._files.key, self._files.matches(key)))
                    yield key

    def _size_and_time(self, key: str) -> tuple[int, int] | None:
        path = self._files.path(key)
        try:
            status = path.stat()
        except (OSError, ValueError):
            return None
        return (0, 0) if path.is_dir() else (status.st_size, status.st_mtime_ns)


_HANDLERS: dict[str, Callable[..., None]] = {
    "open": Audit._on_open,
    "os.listdir": Audit._on_list,
    "os.scandir": Audit._on_scan,
    "glob.glob/2": Audit._on_glob,
    "pathlib.Path.glob": Audit._on_path_glob,
    "pathlib.Path.rglob": Audit._on_path_rglob,
    "sqlite3.connect": Audit._on_sqlite,
    "os.mkdir": Audit._on_mkdir,
    **dict.fromkeys(("os.rename", "os.remove", "os.rmdir", "os.truncate"), Audit._on_change),
    **dict.fromkeys(("subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn"), Audit._on_process),
    **dict.fromkeys(("os.fork", "os.forkpty"), Audit._on_process),
    **dict.fromkeys(("socket.connect", "socket.sendto", "http.client.send"), Audit._on_network),
}


def _is_housekeeping(callers: list[str]) -> bool:
    return any(module.partition(".")[0] in _HOUSEKEEPERS for module in callers)


@functools.cache
def _install_hook() -> None:
    """Install the audit hook. This happens once, since a hook cannot be removed."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if _listening and event in _HANDLERS:
            for audit in tuple(_listening):
                audit.handle_event(_HANDLERS[event], arguments, sys._getframe().f_back)

    sys.addaudithook(hook)
