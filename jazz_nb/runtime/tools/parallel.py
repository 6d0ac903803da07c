"""Making calls to the tools that the user gave, up to ten at once.

A call that is alone runs on the main thread, where it can be interrupted and where a SQLite connection works. Others
get a thread each, or a task if they are async. A thread that waits cannot be woken, so one that overruns is left
behind, to end when it next runs Python.
"""

import contextvars
import ctypes
import dataclasses
import inspect
import math
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, InvalidStateError, wait
from contextlib import contextmanager, suppress
from typing import Any

from jazz_nb.core import prompts
from jazz_nb.core.changes import StepChanges
from jazz_nb.core.events import CallFinished, CallStarted, Event, Outcome
from jazz_nb.runtime.output import outcomes
from jazz_nb.runtime.stop import POLL
from jazz_nb.runtime.tools import returned
from jazz_nb.runtime.tools.define import Invocation
from jazz_nb.runtime.tools.functions import GivenTool, current_step
from jazz_nb.runtime.tools.loop import BackgroundLoop

AT_ONCE = 10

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
            self.done = Future()  # whatever it made of the interrupt is not its result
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
        self._settle("ok", returned.as_text(list(value) if inspect.isgenerator(value) else value))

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
            self._settle("error", returned.as_traceback(error))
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
