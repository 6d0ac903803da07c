"""Noticing what the agent's code reads from outside the kernel, through Python's audit events."""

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

DATABASE, PROCESS, NETWORK = "a database", "a process", "the network"

# What these do with processes and sockets is their own housekeeping.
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

_listening: list["Reads"] = []
_followed: ContextVar["Reads"] = ContextVar("followed")


class Reads:
    """What one step reads and writes, on its own thread and on those that it starts."""

    def __init__(
        self, files: Files, run_changes: RunChanges, namespace: dict[str, Any], code: str, paths: Iterable[str]
    ) -> None:
        self._files, self._run_changes, self._namespace = files, run_changes, namespace
        self._read: dict[str, str] = {}
        self._written: set[str] = set()
        self._unchecked: set[str] = set()
        self._thread, self._older = threading.current_thread(), set(threading.enumerate())
        self._busy: set[threading.Thread] = set()
        self._is_a_tools = False
        self._named = {key: self._stamp(key) for key in self._spelled(code, paths)}

    @contextmanager
    def listening(self) -> Iterator[None]:
        _install()
        _listening.append(self)
        try:
            yield
        finally:
            _listening.remove(self)

    @contextmanager
    def recording_tool(self) -> Iterator[None]:
        """Listens to this context alone, because other tools run beside it."""
        self._is_a_tools = True
        _followed.set(self)
        with self.listening():
            yield

    def note_clients(self, values: Iterable[object]) -> None:
        for value in values:
            package = kinds.library(type(value))
            if kinds.is_module(value) and (name := vars(value).get("__name__")) in ("duckdb", "psycopg2", "pyodbc"):
                package = name
            if package in _CLIENTS:
                self._unchecked.add(_CLIENTS[package])

    def changes(self) -> StepChanges:
        for key, stamp in self._named.items():
            if self._stamp(key) != stamp:
                self._written.add(key)
            elif stamp:
                self._note(key + os.sep if self._files.path(key).is_dir() else key)
        read, written = dict(self._read), set(self._written)
        inputs = [*self._run_changes.files, *read] if written else []
        left = dict.fromkeys(sorted(written - self._run_changes.written.keys()), "")
        left |= {
            key: self._files.fingerprint(key) for key in inputs if key in written or self._files.may_list(key, written)
        }
        return StepChanges(
            files=read, written=left, unchecked=tuple(sorted(self._unchecked - {*self._run_changes.unchecked}))
        )

    def hear(self, handle: Callable[..., None], arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        thread = threading.current_thread()
        if thread in self._busy or (self._is_a_tools and _followed.get(None) is not self):
            return
        self._busy.add(thread)  # taking a fingerprint opens files too
        try:
            with suppress(Exception):  # it would be raised in the agent's code
                callers = self._callers(frame)
                if self._is_the_steps(thread, callers) and _IMPORTING.isdisjoint(callers):
                    handle(self, callers, *arguments)
        finally:
            self._busy.discard(thread)

    def _is_the_steps(self, thread: threading.Thread, callers: list[str]) -> bool:
        """A thread does not know its parent, so a new one counts unless it is asking a model."""
        if thread is self._thread or self._is_a_tools:
            return True
        if "threading" not in callers:  # they ended early, in a function from a cell
            return thread is not threading.main_thread()
        return thread not in self._older and not any(module.startswith(_OURS) for module in callers)

    def _callers(self, frame: FrameType | None) -> list[str]:
        """The modules that lie between the event and the agent's code, innermost first."""
        modules = []
        while frame and frame.f_globals is not self._namespace:
            modules.append(str(frame.f_globals.get("__name__")))
            frame = frame.f_back
        return modules

    def _on_open(self, callers: list[str], path: Any, mode: str | None, flags: int) -> None:
        if isinstance(path, int) or "linecache" in callers or not (key := self._files.key(path)):
            return
        reads = not flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL)
        if reads and (mode or self._files.path(key).is_file()):  # `os.open` may be relative to any folder
            self._note(key)
        if flags & (os.O_WRONLY | os.O_RDWR):
            self._written.add(key)

    def _on_change(self, callers: list[str], *arguments: Any) -> None:
        keys = (self._files.key(path) for path in arguments if isinstance(path, str | bytes | os.PathLike))
        self._written.update(filter(None, keys))

    def _on_mkdir(self, callers: list[str], path: Any, *_: object) -> None:
        if not Path(os.fsdecode(path)).exists():
            self._on_change(callers, path)

    def _on_list(self, callers: list[str], path: Any) -> None:
        if callers[:1] != ["glob"] and not isinstance(path, int) and (key := self._files.key(path or os.curdir)):
            self._note(key + os.sep)

    def _on_scan(self, callers: list[str], path: Any) -> None:
        if callers[:1] != ["pathlib"] or sys.version_info >= (3, 13):  # until then it scans for its globs only
            self._on_list(callers, path)

    def _on_glob(self, callers: list[str], pattern: Any, recursive: bool, root: Any, *_: object) -> None:
        if key := self._files.key(Path(root or "", os.fsdecode(pattern))):
            self._note(GLOB + key)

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

    def _note(self, key: str) -> None:
        own = key.rstrip(os.sep) in self._written or key.rstrip(os.sep) in self._run_changes.written
        if not (own or key in self._read or key in self._run_changes.files):
            self._read[key] = self._files.fingerprint(key)

    def _spelled(self, code: str, paths: Iterable[str]) -> Iterator[str]:
        """Readers written in C raise no event, but the code usually spells out their paths."""
        for text in {*paths, *(text for _, text in _PATH_LITERAL.findall(code) if _PATH_LIKE.search(text))}:
            with suppress(OSError, RuntimeError, ValueError):
                if key := self._files.key(Path(text).expanduser()):
                    if "*" in key and "**" not in key:
                        yield from filter(None, map(self._files.key, self._files.matches(key)))
                    yield key

    def _stamp(self, key: str) -> tuple[int, int] | None:
        path = self._files.path(key)
        try:
            status = path.stat()
        except (OSError, ValueError):
            return None
        return (0, 0) if path.is_dir() else (status.st_size, status.st_mtime_ns)


_HANDLERS: dict[str, Callable[..., None]] = {
    "open": Reads._on_open,
    "os.listdir": Reads._on_list,
    "os.scandir": Reads._on_scan,
    "glob.glob/2": Reads._on_glob,
    "pathlib.Path.glob": Reads._on_path_glob,
    "pathlib.Path.rglob": Reads._on_path_rglob,
    "sqlite3.connect": Reads._on_sqlite,
    "os.mkdir": Reads._on_mkdir,
    **dict.fromkeys(("os.rename", "os.remove", "os.rmdir", "os.truncate"), Reads._on_change),
    **dict.fromkeys(("subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn"), Reads._on_process),
    **dict.fromkeys(("os.fork", "os.forkpty"), Reads._on_process),
    **dict.fromkeys(("socket.connect", "socket.sendto", "http.client.send"), Reads._on_network),
}


def _is_housekeeping(callers: list[str]) -> bool:
    return any(module.partition(".")[0] in _HOUSEKEEPERS for module in callers)


@functools.cache
def _install() -> None:
    """Once, since an audit hook cannot be removed."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if _listening and event in _HANDLERS:
            for reads in tuple(_listening):
                reads.hear(_HANDLERS[event], arguments, sys._getframe().f_back)

    sys.addaudithook(hook)
