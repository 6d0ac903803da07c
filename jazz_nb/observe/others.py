"""Which variables the user's own threads, timers and widgets can change while a step runs.

Python does not say who changed a value. But a thread can only get at what its frames and its arguments lead to, and at
the globals of the functions among those. What it can reach once counts for the rest of the run, because it may change
that between two steps, and then end.
"""

import asyncio
import dis
import gc
import sys
import threading
import traceback
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from types import CodeType, FrameType, FunctionType
from typing import Any

from jazz_nb.common.shell import Namespace
from jazz_nb.execution import threads
from jazz_nb.values import kinds, parts

DEEPEST = 10  # references that are followed from a thread or a widget
MOST_FOLLOWED = 20_000  # from each thread, at each depth
MOST_PARTS = 1_000  # of one container, or of one variable

# Their objects lead to the whole kernel, and change none of its variables.
_MACHINERY = {"IPython", "asyncio", "comm", "ipykernel", "jazz_nb", "tornado", "zmq"}


class Others:
    def __init__(self, namespace: Namespace) -> None:
        self.may_bind: set[str] = set()
        self.may_change: set[str] = set()  # in place, at any moment
        self._namespace = namespace
        self._searched: set[tuple[str, int]] = set()  # variables, by name and id
        self._threads: set[threading.Thread] = set()  # that were alive then

    def note_threads(self, variables: Mapping[str, Any], afresh: bool = False) -> None:
        """Take in which of these variables the threads that are alive now can reach.

        The search can take a tenth of a second. So without `afresh`, it is made only for new threads or new values.
        """
        alive = set(threads.users_threads())
        wanted = {(name, id(value)) for name, value in variables.items()}
        if not alive <= self._threads:
            self._searched = set()
        elif wanted <= self._searched and not afresh:
            return
        self._searched |= wanted
        self._threads = alive
        self.may_change |= self._reached_from([list(_roots_of(thread)) for thread in alive], variables)

    def reached_by_widgets(self, variables: Mapping[str, Any]) -> set[str]:
        """Return those that a widget's callback can reach. During a step, one runs only on a thread of its own."""
        widgets = getattr(sys.modules.get("ipywidgets.widgets.widget"), "_instances", {})
        return self._reached_from([[*widgets.values()]], variables) if widgets and threads.users_threads() else set()

    def _reached_from(self, levels: list[list[Any]], variables: Mapping[str, Any]) -> set[str]:
        """Each thread has its own level, so that one which reaches a great deal does not crowd out another."""
        met: dict[int, Any] = {}
        for _ in range(DEEPEST):
            levels = [self._next_level(level, met) for level in levels]
        if not met:
            return set()
        return {name for name, value in variables.items() if met.keys() & parts.parts_of(value, MOST_PARTS)}

    def _next_level(self, level: list[Any], met: dict[int, Any]) -> list[Any]:
        """Add the level to `met`. Return what its new objects hold."""
        fresh = {id(each): each for each in level if id(each) not in met and self._is_open(each)}
        met |= fresh
        held = (inner for each in fresh.values() for inner in islice(self._inside(each), MOST_PARTS))
        return list(islice(held, MOST_FOLLOWED))

    def _is_open(self, value: object) -> bool:
        kind = type(value)
        return not (kind in kinds.ATOMS or value is self._namespace or kinds.library(kind) in _MACHINERY)

    def _inside(self, value: Any) -> Iterable[object]:
        if type(value) is FrameType:
            own = list(value.f_locals.values()) if value.f_locals is not value.f_globals else []
            return [*own, *self._globals_of(value.f_code, value.f_globals)]
        if type(value) is FunctionType:
            own = [*kinds.closed_over(value), value.__defaults__]
            return [*own, *self._globals_of(value.__code__, value.__globals__)]
        if issubclass(type(value), type):
            return list(vars(value).values()) if kinds.is_own_class(value) else ()
        if kinds.is_module(value):
            members = vars(value).copy() if kinds.is_users_module(vars(value).get("__name__")) else {}
            return [member for name, member in members.items() if name != "__builtins__"]
        return () if kinds.is_table(value) else gc.get_referents(value)

    def _globals_of(self, code: CodeType, its_globals: Namespace) -> list[object]:
        """Return the values that the user's code loads, and note the variables that it binds."""
        if its_globals is self._namespace:
            steps = (each for inner in kinds.nested(code) for each in dis.get_instructions(inner))
            self.may_bind.update(each.argval for each in steps if each.opname in ("STORE_GLOBAL", "DELETE_GLOBAL"))
        elif not kinds.is_users_module(its_globals.get("__name__")):
            return []
        return [its_globals.get(name) for name in kinds.globals_loaded(code)]


def _roots_of(thread: threading.Thread) -> Iterator[object]:
    yield thread
    top = threads.frames().get(thread.ident or 0)
    for frame, _ in traceback.walk_stack(top) if top else ():
        yield frame
        if frame.f_code is asyncio.BaseEventLoop.run_forever.__code__:  # what waits for its turn has no frame there
            loop = frame.f_locals["self"]
            yield from (task.get_coro() for task in asyncio.all_tasks(loop))
            yield from gc.get_referents(*loop._ready, *loop._scheduled)
