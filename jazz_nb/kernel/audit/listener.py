"""Tells which audit events are a step's, and hands each to its handler."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from jazz_nb.kernel.audit import file_events, hook, process_events, taps
from jazz_nb.kernel.audit.hook import Callers
from jazz_nb.kernel.audit.step import Audit
from jazz_nb.kernel.exporters import is_exporting

AGENTS_CODE = "<code "  # how the name of its file starts

_HANDLERS = file_events.HANDLERS | process_events.HANDLERS
_tool_audit: ContextVar[Audit] = ContextVar("tool_audit")


@contextmanager
def listening(audit: Audit, namespace: dict[str, Any], to_tool: bool = False) -> Iterator[None]:
    """Listen to this thread and those that it starts. For a tool, to its thread or task alone: others run beside it."""
    own_thread = threading.get_ident()
    older_threads = set(threading.enumerate())
    busy: set[int] = set()
    if to_tool:
        _tool_audit.set(audit)

    def is_the_steps(callers: Callers) -> bool:
        """A thread does not know its parent, so any new one counts, unless it runs jazz_nb's or litellm's code."""
        if taps.senders.get(threading.get_ident()) == own_thread:
            return True
        if threading.current_thread() in older_threads:
            return any(frame.f_code.co_filename.startswith(AGENTS_CODE) for frame in callers.stack())
        return callers.origin is not None or not callers.include("jazz_nb", "litellm")

    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        thread = threading.get_ident()
        if thread in busy or (to_tool and _tool_audit.get(None) is not audit):
            return
        if event == "open" and audit.reads.are_many and not arguments[2] & file_events.WRITING and thread == own_thread:
            audit.reads.postponed.append(arguments[0])  # a loop over files has to stay quick
            return
        busy.add(thread)  # taking a fingerprint opens files too
        try:
            callers = Callers(sys._getframe(), namespace)
            counts = to_tool or thread == own_thread or is_the_steps(callers)
            if counts and not (callers.are_loading or is_exporting()):
                with audit.lock, suppress(OSError, ValueError, TypeError):  # the call itself will say what is wrong
                    _HANDLERS[event](audit, callers, *arguments)
        finally:
            busy.discard(thread)

    with hook.listening(hear, _HANDLERS):
        yield
