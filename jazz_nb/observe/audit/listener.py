"""The audit hook, which hands each event of a step's threads to its handler."""

import functools
import os
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import PurePath
from types import BuiltinFunctionType, CodeType, FunctionType
from typing import Any

from jazz_nb.common.libraries import is_library_file
from jazz_nb.execution import threads
from jazz_nb.observe.audit import clients, events
from jazz_nb.observe.audit.callers import Callers
from jazz_nb.observe.audit.files import target_of
from jazz_nb.observe.audit.step import Audit
from jazz_nb.values import kinds

AGENTS_CODE = "<code "  # how the name of its file starts

_EVENTS = {"exec", *events.HANDLERS}
_WRITING_UNHEARD = {"sqlite3", "dbm", "shelve", "mmap", "ctypes"}  # the rest of Python announces what it writes

_audits: list[Audit] = []  # that are being listened for


@contextmanager
def listening(audit: Audit, namespace: dict[str, Any], to_tool: bool = False) -> Iterator[None]:
    """Pass the events of the block, and of the threads that work for it, to the audit."""
    process = os.getpid()
    names: set[str] = set()  # that its code uses

    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        thread = threading.get_ident()
        if thread in audit.busy or (thread == audit.thread and _is_postponed(audit, event, arguments)):
            return
        if os.getpid() != process:  # a forked child could tell nobody what it had heard
            return
        with audit.unheard(), suppress(OSError, ValueError, TypeError):  # the call itself will say what is wrong
            if event == "exec":
                note_code(*arguments)
            elif _counts(callers := Callers(sys._getframe(), namespace), thread == audit.thread):
                if work.is_over:
                    audit.site.late.add(audit)
                events.HANDLERS[event](audit, callers, *arguments)

    def note_code(code: object) -> None:
        if isinstance(code, CodeType) and not is_library_file(code.co_filename):
            names.update(name for part in kinds.nested(code) for name in part.co_names)
            if code.co_filename.startswith(AGENTS_CODE):
                audit.site.code_files.add(code.co_filename)

    _install_hook()
    work = threads.Work(audit.site.code_files, hear)
    audit.has_threads = lambda: work.has_threads
    _audits.append(audit)
    try:
        with events.TAPS, clients.tapped(), threads.working_on(work, to_tool):
            yield
    finally:
        _audits.remove(audit)
        audit.records.may_run_native_code = to_tool or not _are_plain_python(tuple(names), namespace)


@functools.cache
def _install_hook() -> None:
    """This happens once, since a hook cannot be removed."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _EVENTS:
            works = threads.working_for()
            for work in works:
                work.hear(event, arguments)
            if _audits and not works and event == "open" and arguments[2] & events.WRITING:
                _note_users_write(arguments[0])

    sys.addaudithook(hook)


def _note_users_write(path: Any) -> None:
    with suppress(OSError, TypeError, ValueError):  # it may be a descriptor
        for audit in tuple(_audits):
            audit.records.written_by_users_threads.add(target_of(path))


def _is_postponed(audit: Audit, event: str, arguments: tuple[Any, ...]) -> bool:
    """Put off a read, once a step has made many. A loop over files has to stay quick."""
    if not audit.reads.are_many:
        return False
    if event == "open" and not arguments[2] & events.WRITING:
        audit.reads.postpone(arguments[:1])
        return True
    return event == events.STAT and audit.reads.postpone_status(arguments[0])


def _counts(callers: Callers, is_on_own_thread: bool) -> bool:
    """Imports, telemetry and the threads of an agent that the step runs are not the step's doing."""
    is_ours = not is_on_own_thread and callers.origin is None and threading.current_thread().name.startswith("jazz_nb")
    return not (is_ours or callers.are_loading or threads.is_exporting())


def _are_plain_python(names: Iterable[str], namespace: dict[str, Any]) -> bool:
    """Whether code with these names reaches nothing that could write a file without an event."""
    for name in names:
        value = namespace.get(name, sys.modules.get(name))
        if type(value) in kinds.ATOMS or issubclass(type(value), PurePath):
            continue
        is_definition = type(value) in (type, FunctionType, BuiltinFunctionType)
        module = vars(value).get("__name__") if kinds.is_module(value) else is_definition and value.__module__
        package = str(module).partition(".")[0]
        if package not in sys.stdlib_module_names or package.lstrip("_") in _WRITING_UNHEARD:
            return False
    return True
