"""Says for whom a thread is working: for a step, or for the user.

Theory of operation
-------------------
A step answers for itself alone. Its `Work` is held in a context variable, which goes wherever the step sends code:

    a thread that it starts                 `Thread.start` is wrapped, to carry the variable over
    a job that it gives to anyone's pool    the pools' methods are wrapped likewise
    a task on anyone's event loop           asyncio carries it
    a function that it puts on a queue      nothing carries it, so the function is known by its file's name
    a callback that native code makes       it comes on a thread that `threading` did not start, and that ran no Python
                                            when the step began

The work ends with the step, because a thread that a library started in passing may go on to serve the user. But a job,
and a thread or a task that the code itself started, stay the step's until they return, however late that is.

The wrappers stay once they are installed, as the audit hook does.
"""

import asyncio
import functools
import gc
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from multiprocessing.pool import ThreadPool
from types import FrameType
from typing import Any
from weakref import WeakSet

from jazz_nb.common.libraries import is_library_file
from jazz_nb.common.swap import Replacement

# Each method that takes a job, with the name of that parameter.
_TAKING_JOBS: list[tuple[type, str, str]] = [
    (ThreadPoolExecutor, "submit", "fn"),
    (Future, "add_done_callback", "fn"),
    *((ThreadPool, name, "func") for name in ("apply_async", "imap", "imap_unordered")),
    *((ThreadPool, name, "func") for name in ("map", "map_async", "starmap", "starmap_async")),
]
# The threads of these packages run none of the user's code. A subshell does, and is the exception.
_MACHINERY = ("jazz_nb", "ipykernel", "IPython", "jupyter_client", "zmq", "debugpy", "pydevd", "tqdm", "litellm")
_listing = threading.RLock()


def frames() -> dict[int, FrameType]:
    """Return each thread's newest frame, by its id.

    Python 3.11 holds its list of threads locked meanwhile. A garbage collection that frees a `threading.local` wants
    that lock too, and the process would freeze. So none may start.
    """
    with _listing:
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            return sys._current_frames()
        finally:
            if was_enabled:
                gc.enable()


@dataclass(eq=False)
class Work:
    """All that one step does, on whichever thread."""

    code_files: set[str]  # the names under which its run's code was compiled. The steps of a run share this set
    hear: Callable[[str, tuple[Any, ...]], None]  # is given each audit event
    is_over: bool = False
    started: WeakSet[threading.Thread] = field(default_factory=WeakSet)  # by the code itself
    jobs: list[threading.Thread] = field(default_factory=list)  # the workers that are running a job of its now
    earlier: frozenset[int] = field(default_factory=lambda: frozenset(frames()))

    @property
    def has_threads(self) -> bool:
        return bool(self.jobs) or any(thread in self.started for thread in threading.enumerate())

    def goes_on_here(self) -> bool:
        """Whether the calling thread, to which it was carried, still does this work."""
        thread = threading.current_thread()
        is_its_own = thread in self.started or thread in self.jobs
        return not self.is_over or is_its_own or _is_in_a_task_from_a_cell() or self.is_on_the_stack()

    def is_here_without_context(self) -> bool:
        """Whether the calling thread does this work although nothing carried it over, as after a queue."""
        thread = threading.get_ident()
        return (thread not in self.earlier and _is_native(thread)) or self.is_on_the_stack()

    def is_on_the_stack(self) -> bool:
        return any(frame.f_code.co_filename in self.code_files for frame, _ in traceback.walk_stack(sys._getframe()))


_carried: ContextVar[tuple[Work, ...]] = ContextVar("work", default=())  # several, if a step runs an agent
_running: list[Work] = []  # the steps whose code is running, innermost last
_not_the_users: WeakSet[threading.Thread] = WeakSet()


@contextmanager
def working_on(work: Work, is_tool: bool = False) -> Iterator[None]:
    """Do the block, and all that it sends to other threads, as this work. Tools run side by side, and code does not."""
    install()
    token = _carried.set((*working_for(), work))
    if not is_tool:
        _running.append(work)
    try:
        yield
    finally:
        work.is_over = True
        _carried.reset(token)
        if not is_tool:
            _running.remove(work)


def working_for() -> tuple[Work, ...]:
    """Return the work that the calling thread is doing. If there is none, the thread is the user's."""
    works = _carried.get()
    for work in works:
        if work.is_over:
            works = tuple(filter(Work.goes_on_here, works))
            break
    return works or tuple(filter(Work.is_here_without_context, _running[-1:]))


def is_the_steps() -> bool:
    """Whether the calling thread works for the step whose code is running, or for an earlier step of its run."""
    return any(work.code_files is step.code_files for step in _running[-1:] for work in working_for())


def is_exporting() -> bool:
    """Whether OpenTelemetry has called the code that runs now. An exporter is the user's, even on a step's thread."""
    frames = traceback.walk_stack(sys._getframe()) if "opentelemetry.sdk" in sys.modules else ()
    return any(str(frame.f_globals.get("__name__")).startswith("opentelemetry.sdk.") for frame, _ in frames)


def users_threads() -> list[threading.Thread]:
    """Return the other threads that are alive, and on which the user's code may run at any moment."""
    others = frames().keys() - {threading.get_ident()}  # `threading` lists a native thread for good
    alive = (thread for thread in threading.enumerate() if thread.ident in others)
    return [thread for thread in alive if thread not in _not_the_users and not _is_machinery(thread)]


def diversion(owner: object, name: str, replacement: Callable[..., Any]) -> Replacement:
    """Return a function's replacement for a step. The user's threads go on calling the one that was there."""
    original = getattr(owner, name, replacement)
    own_thread = threading.get_ident()

    def divert(*arguments: Any, **options: Any) -> Any:
        is_diverted = threading.get_ident() == own_thread or is_the_steps()
        return (replacement if is_diverted else original)(*arguments, **options)

    return owner, name, divert


@functools.cache
def install() -> None:
    """Follow threads from now on."""
    threading.Thread.start = _starting(threading.Thread.start)  # type: ignore[method-assign,assignment]
    for kind, method, parameter in _TAKING_JOBS:
        setattr(kind, method, _taking_a_job(getattr(kind, method), parameter))


def _is_in_a_task_from_a_cell() -> bool:
    """Whether the running task is the agent's or the user's code. A library's task may go on to serve anyone."""
    task = asyncio._get_running_loop() and asyncio.current_task()
    code = getattr(task.get_coro(), "cr_code", None) if task else None
    return code is not None and not is_library_file(code.co_filename)


def _is_native(thread: int) -> bool:
    known = threading._active.get(thread)  # type: ignore[attr-defined]
    return known is None or isinstance(known, threading._DummyThread)


def _is_machinery(thread: threading.Thread) -> bool:
    origins = thread.name, type(thread).__module__, getattr(getattr(thread, "_target", None), "__module__", "")
    return not thread.name.startswith("subshell") and any(str(each).startswith(_MACHINERY) for each in origins)


def _starting(start: Callable[[threading.Thread], None]) -> Callable[[threading.Thread], None]:
    @functools.wraps(start)
    def start_for_the_caller(thread: threading.Thread) -> None:
        if thread.ident is None and (works := working_for()):
            _carry_into(thread, works)
            if not is_library_file(sys._getframe(1).f_code.co_filename):
                _not_the_users.add(thread)
                for work in works:
                    work.started.add(thread)
        elif threading.current_thread().name.startswith("jazz_nb"):  # such as the threads of a model's client
            _not_the_users.add(thread)
        start(thread)

    return start_for_the_caller


def _carry_into(thread: threading.Thread, works: tuple[Work, ...]) -> None:
    run = thread.run

    def run_for_the_step() -> None:
        _carried.set(works)
        del thread.run
        try:
            run()
        except BaseException:  # from Python 3.14, the thread would print this outside the context that has its work
            threading.excepthook(threading.ExceptHookArgs([*sys.exc_info(), thread]))

    thread.run = run_for_the_step  # type: ignore[method-assign]


def _taking_a_job(method: Callable[..., Any], parameter: str) -> Callable[..., Any]:
    @functools.wraps(method)
    def take_from_the_caller(pool: object, /, *arguments: Any, **options: Any) -> Any:
        works = working_for()  # the user's job is wrapped too, since a step may have started its worker
        if arguments:
            arguments = functools.partial(_do_job, works, arguments[0]), *arguments[1:]
        elif parameter in options:
            options[parameter] = functools.partial(_do_job, works, options[parameter])
        return method(pool, *arguments, **options)

    return take_from_the_caller


def _do_job(works: tuple[Work, ...], job: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    token = _carried.set(works)
    for work in works:
        work.jobs.append(threading.current_thread())
    try:
        return job(*arguments, **options)
    finally:
        for work in works:
            work.jobs.remove(threading.current_thread())
        _carried.reset(token)
