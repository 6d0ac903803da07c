"""Making calls to the tools that the user gave, up to ten at once.

A call that is alone runs on the main thread, where it can be interrupted and where a SQLite connection works. Others
get a thread each, or a task if they are async. A thread that waits cannot be woken, so one that overruns is left
behind, to end when it next runs Python.
"""

import asyncio
import contextvars
import ctypes
import dataclasses
import inspect
import json
import math
import os
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Coroutine, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, InvalidStateError, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from pydantic_core import to_jsonable_python

from jazz_nb.common import prompts
from jazz_nb.loop.stop import GRACE, POLL
from jazz_nb.output import outcomes
from jazz_nb.record.changes import StepChanges
from jazz_nb.record.events import CallFinished, CallStarted, Event, Outcome
from jazz_nb.tools.define import Invocation
from jazz_nb.tools.functions import GivenTool, current_step

T = TypeVar("T")

AT_ONCE = 10
PATIENCE = 3.0  # seconds after which a loop that does not respond counts as blocked


class BackgroundLoop:
    """An event loop on a thread of its own. It lasts, so that a client made in one call works in the next."""

    _loop: asyncio.AbstractEventLoop | None

    def __init__(self, name: str) -> None:
        self._name = name
        self._forget()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget)

    def submit(self, coroutine: Coroutine[Any, Any, T]) -> Future[T]:
        with self._starting:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=_run_forever, args=(self._loop,), name=self._name, daemon=True).start()
            return asyncio.run_coroutine_threadsafe(coroutine, self._loop)

    def replace_if_blocked(self, hurried: bool) -> None:
        """Start a new loop if this one is stuck.

        A coroutine that blocks cannot be cancelled, and would hold up every later one.
        """
        if wait([self.submit(asyncio.sleep(0))], GRACE if hurried else PATIENCE).not_done:
            self._forget()

    def _forget(self) -> None:
        self._starting = threading.Lock()
        self._loop = None


def _run_forever(loop: asyncio.AbstractEventLoop) -> None:
    while True:
        with suppress(SystemExit, KeyboardInterrupt):  # in any task, these end `run_forever`
            loop.run_forever()


_loop = BackgroundLoop("jazz_nb async tools")


@dataclasses.dataclass(eq=False)
class Job:
    tool: GivenTool
    function: Callable[[], Any]
    invocation: Invocation
    done: Future[tuple[Outcome, str]] = dataclasses.field(default_factory=Future)
    deadline: float = math.inf
    changes: Callable[[], StepChanges] = StepChanges
    thread: threading.Thread | None = None
    task: Future[None] | None = None

    @property
    def timeout(self) -> float | None:
        return self.invocation.state.limits.tool_timeout if self.tool.timeout is None else self.tool.timeout

    def must_stop(self) -> bool:
        return bool(self.invocation.stop_signal.halt) or time.monotonic() > self.deadline

    def start(self, alone: bool) -> None:
        self.deadline = time.monotonic() + (self.timeout or math.inf)
        context = contextvars.copy_context()
        if inspect.iscoroutinefunction(self.function):
            self.task = _loop.submit(self._await(self.function))
        elif not (alone and threading.current_thread() is threading.main_thread()):
            self.thread = threading.Thread(target=context.run, args=(self._call,), name="jazz_nb tool", daemon=True)
            self.thread.start()
        elif not self.invocation.workspace.call(lambda: context.run(self._call), self.must_stop):
            self.done = Future()  # what the tool returned or raised after the interrupt is dropped
            self.deadline = -math.inf

    def finish(self) -> CallFinished:
        if self.done.cancel():
            self._abandon()
            outcome, remark = outcomes.cut_off(
                self.invocation, prompts.TOOL_TIMED_OUT.format(seconds=self.timeout or 0)
            )
            finished = self.invocation.finished(remark, outcome)
        else:
            outcome, text = self.done.result()
            finished = outcomes.of_text(self.invocation, text, outcome)
        return finished.model_copy(update={"changes": self.changes() or None})

    def _abandon(self) -> None:
        if self.task:
            self.task.cancel()
            _loop.replace_if_blocked(hurried=bool(self.invocation.stop_signal.halt))
        elif self.thread and self.thread.ident and self.thread.is_alive():
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(self.thread.ident), ctypes.py_object(SystemExit))

    def _call(self) -> None:
        with self._as_the_step():
            value = self.function()
            if inspect.isawaitable(value) or inspect.isasyncgen(value):  # as from behind a plain decorator
                self.task = _loop.submit(self._await(lambda: value))
            else:
                self._return(value)

    async def _await(self, function: Callable[[], Any]) -> None:
        if not self.done.cancelled():  # while the loop was blocked
            with self._as_the_step():
                value = function()
                self._return([item async for item in value] if inspect.isasyncgen(value) else await value)

    def _return(self, value: object) -> None:
        self._settle("ok", _as_text(list(value) if inspect.isgenerator(value) else value))

    def _settle(self, outcome: Outcome, text: str) -> None:
        with suppress(InvalidStateError):  # it has been given up
            self.done.set_result((outcome, text))

    @contextmanager
    def _as_the_step(self) -> Iterator[None]:
        call = self.invocation.call
        state = self.invocation.state
        process = os.getpid()
        current_step.set(f"{self.invocation.folder.id}-{state.interrupted.get(call.key, call.step)}")
        try:
            with self.invocation.workspace.recording_tool(self.tool.function, state.run_changes) as self.changes:
                yield
        except BaseException as error:  # such as `sys.exit()`
            self._settle("error", _as_traceback(error))
        finally:
            if os.getpid() != process:  # a forked child that returned into the loop would repeat the next effect
                os._exit(0)


def run(jobs: Sequence[Job]) -> Iterator[Event]:
    """Make the calls, and yield each result as it comes. The history puts them back in order."""
    queued = deque(jobs)
    running = list[Job]()
    while running or (queued and not queued[0].invocation.stop_signal.halt):
        while queued and len(running) < AT_ONCE and not queued[0].invocation.stop_signal.halt:
            running.append(job := queued.popleft())
            yield CallStarted(step=job.invocation.call.step)
            job.start(alone=len(jobs) == 1)
        wait([job.done for job in running], POLL, FIRST_COMPLETED)
        for job in [job for job in running if job.done.done() or job.must_stop()]:
            running.remove(job)
            yield job.finish()


# What a tool returned or raised, as the text that the model gets

_PLUMBING = (str(Path(__file__).parent), str(Path(traceback.__file__).with_name("contextlib.py")))


class ToolError(Exception):
    """Its text is the whole result, with no traceback."""


def _as_text(value: object) -> str:
    """Return a tool's value as text, uncut. It never raises: a model would repeat a call that had worked."""
    with suppress(Exception):
        if isinstance(value, str) or _is_table(value):
            return str(_plain(value))
        return json.dumps(to_jsonable_python(value, fallback=_plain), ensure_ascii=False)
    with suppress(Exception):
        return repr(value)
    return f"<a {type(value).__name__} that cannot be shown>"


def _as_traceback(error: BaseException) -> str:
    if isinstance(error, ToolError):
        return str(error)
    summary = traceback.TracebackException.from_exception(error)
    frames = [frame for frame in summary.stack if not frame.filename.startswith(_PLUMBING)]
    summary.stack = traceback.StackSummary.from_list(frames)
    return "".join(summary.format())


def _is_table(value: object) -> bool:
    return hasattr(type(value), "to_csv") and type(value).__module__.partition(".")[0] == "pandas"


def _plain(value: Any) -> object:
    if isinstance(value, str):
        return value
    if _is_table(value):
        return value.to_csv()
    if hasattr(type(value), "tolist"):
        return value.tolist()
    return dict(value) if hasattr(type(value), "keys") else repr(value)  # such as a row from a database
