"""Runs the agent's code as a cell would run, without being a cell.

Theory of operation
-------------------
A nested `run_cell` would swallow interrupts, could not await, and would write to `In` and `Out`. So the code gets
IPython's syntax, and is then compiled and run here, on the calling thread. For the length of the call, each way that
code has of reaching a person leads somewhere else. From the outside in:

    the lock                      one call at a time, since all that follows is shared by the whole process
      shell.shell_on              a shell whose magics work on this namespace
        plots.collecting          matplotlib's figures become displays
          tables.widened          tables are printed with all their columns
          charts, progress_bars   a chart is displayed as its specification, and a bar is printed
            streams.captured      stdout and stderr go to the sink
              _Cell.redirected    displays and tracebacks go to the sink; `input` and `exit` raise
                interrupt         a stop or a timeout raises KeyboardInterrupt in the code
                  watched         what it does outside the kernel is heard, and may be blocked

The invariant is that whatever the code raises stays in here: `execute` undoes each layer, and returns how the code
ended. The *execution's* state machine:

    ok --+--> error          the code raised, or a magic showed a traceback
         +--> interactive    it asked for input, or tried to exit

    any of them --> interrupted    an interrupt reached the code, even if the code caught it

The figures that are still open are collected afterwards in every case. A child that the code forks exits where the
code ends, because it would otherwise return into the loop and repeat the run's next effect.
"""

import ast
import builtins
import getpass
import hashlib
import inspect
import io
import linecache
import os
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any, NoReturn

from jazz_nb.core import prompts
from jazz_nb.core.events import Json
from jazz_nb.kernel import awaiting, charts, exit_codes, plots, progress_bars, streams, tables, tracebacks
from jazz_nb.kernel.audit.listener import AGENTS_CODE
from jazz_nb.kernel.importing import adapted
from jazz_nb.kernel.interrupt import Interrupts, interruptibly
from jazz_nb.kernel.shell import Namespace, shell_on
from jazz_nb.kernel.swap import swapped
from jazz_nb.kernel.watch.usage import ends_in_a_semicolon
from jazz_nb.runtime.ports import Execution, Sink

_DISPLAYING = {"plotly.basedatatypes": charts.plotly, "altair": charts.altair, "tqdm.notebook": progress_bars.tqdm}
_UNWATCHED = nullcontext()
_one_at_a_time = threading.RLock()  # what is captured belongs to the whole process


class NotInteractive(RuntimeError):
    """The code asked for input, or tried to end the session."""

    __module__ = "builtins"  # so that a traceback shows the bare name


def execute(
    code: str,
    namespace: Namespace,
    sink: Sink,
    must_stop: Callable[[], bool],
    interrupts: Interrupts,
    options: tables.UsersOptions,
    accept: Callable[[object], None] | None = None,
    watched: AbstractContextManager[None] = _UNWATCHED,
    ended_at: Callable[[int], None] = lambda line: None,
) -> Execution:
    """Run the code, with its outputs going to `sink`, and return how it ended.

    `must_stop` is polled from another thread. `accept` is given the value of the last expression, and `ended_at`
    the line at which the code raised or was interrupted.
    """
    with (
        _one_at_a_time,
        shell_on(namespace) as shell,
        plots.collecting(code) as flush_figures,
        tables.widened(options),
        adapted(_DISPLAYING),
        streams.captured(sink.stream) as pipes,
    ):

        def poll() -> bool:
            pipes.keep_draining()
            return must_stop()

        cell = _Cell(shell, sink, pipes.drain, interrupts)
        with cell.redirected(), interrupts.interrupting_when(poll), watched:
            if line := cell.attempt(lambda: cell.run(code, accept)):
                ended_at(line)
            cell.attempt(flush_figures)
    return "interrupted" if interrupts.interrupted else cell.execution


class _Cell:
    """One piece of code while it runs, and the hooks through which the shell's outputs reach the sink."""

    def __init__(self, shell: Any, sink: Sink, drain: Callable[[], None], interrupts: Interrupts) -> None:
        self.execution: Execution = "ok"
        self._shell = shell
        self._sink = sink
        self._drain = drain
        self._interrupts = interrupts
        self._pid = os.getpid()

    def attempt(self, action: Callable[[], None]) -> int | None:
        """Run an action where it can be interrupted, and report what it raises. Return the code's line, if it did."""
        try:
            interruptibly(action)
        except BaseException as error:
            self._exit_if_forked(error)
            if not (isinstance(error, KeyboardInterrupt) and self._interrupts.interrupted):
                self._report(error)
            frames = traceback.walk_tb(error.__traceback__)
            return next((line for frame, line in frames if frame.f_code.co_filename.startswith(AGENTS_CODE)), None)
        self._exit_if_forked(None)
        return None

    def run(self, code: str, accept: Callable[[object], None] | None) -> None:
        """Compile the code, run it, and show the value of its last expression."""
        source = self._shell.transform_cell(code)
        name = f"{AGENTS_CODE}{hashlib.blake2b(source.encode(), digest_size=3).hexdigest()}>"
        linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
        tree = self._shell.transform_ast(ast.parse(source, name))
        last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
        flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        programs = [compile(tree, name, "exec", flags, dont_inherit=True)]
        if isinstance(last, ast.Expr):
            programs.append(compile(ast.Expression(last.value), name, "eval", flags, dont_inherit=True))
        for program in programs:
            value = eval(program, self._shell.user_global_ns, self._shell.user_ns)
            if program.co_flags & inspect.CO_COROUTINE:
                value = awaiting.finish(value)
        if last and os.getpid() == self._pid:
            if accept:
                accept(value)
            if not ends_in_a_semicolon(source):
                self._show(value)

    @contextmanager
    def redirected(self) -> Iterator[None]:
        """Lead all that the shell would show to the sink, and refuse what needs a person."""
        shell = self._shell
        hooks: list[tuple[object, str, object]] = [
            (shell.display_pub, "publish", self._publish),
            (shell.display_pub, "clear_output", lambda wait=False: self._sink.clear(wait)),
            (shell, "showtraceback", self._show_traceback),  # %run and %%capture show their own
            (shell, "showsyntaxerror", lambda *_, **__: self._show_traceback()),
            (shell, "set_next_input", _no_new_cell),
            (sys, "displayhook", self._show),
            (sys, "stdin", io.StringIO()),
            (shell, "ask_exit", _no_exit),
            (builtins, "exit", _no_exit),
            (builtins, "quit", _no_exit),
            (builtins, "input", _no_input),
            (getpass, "getpass", _no_input),
        ]
        with ExitStack() as stack:
            for hook in hooks:
                stack.enter_context(swapped(*hook))
            stack.enter_context(exit_codes.reported(shell, self._report_exit))
            stack.callback(shell.hooks.__setitem__, "show_in_pager", shell.hooks["show_in_pager"])
            shell.hooks["show_in_pager"] = lambda data, **_: self._publish(
                data if isinstance(data, dict) else {"text/plain": data}
            )
            yield

    def _show(self, value: object) -> None:
        if value is not None:
            data, metadata = self._shell.display_formatter.format(value)
            self._drain()
            if data:
                self._sink.value(data, metadata)

    def _publish(
        self,
        data: Json,
        metadata: Json | None = None,
        *_: object,
        transient: Json | None = None,
        update: bool = False,
        **__: object,
    ) -> None:
        if os.getpid() == self._pid:
            self._drain()
            self._sink.display(data, metadata or {}, (transient or {}).get("display_id"), update)

    def _show_traceback(self, exc_tuple: Any = None, *_: object, **__: object) -> None:
        error = exc_tuple[1] if exc_tuple else sys.exception()
        if isinstance(error, KeyboardInterrupt):
            raise error
        if error is not None:
            self._report(error)

    def _report(self, error: BaseException) -> None:
        self._drain()
        summary = tracebacks.without_libraries(error)
        self._sink.error(type(error).__name__, str(summary), "".join(summary.format()))
        self.execution = "interactive" if isinstance(error, NotInteractive) else "error"

    def _report_exit(self, code: int) -> None:
        if os.getpid() == self._pid and not self._interrupts.interrupted:
            self._drain()
            self._sink.remark(prompts.EXIT_CODE.format(code=code))

    def _exit_if_forked(self, error: BaseException | None) -> None:
        """In a child that the code has forked, exit as a script would after this error."""
        if os.getpid() == self._pid:
            return
        try:
            if isinstance(error, SystemExit):
                os._exit(error.code if isinstance(error.code, int) else int(error.code is not None))
            if error and not isinstance(error, NotInteractive):
                traceback.print_exception(error)
                os._exit(1)
        finally:
            os._exit(0)


# After `from getpass import getpass`, a snapshot refers to one of these by its name. So the names have to stay.


def _no_input(*_: object, **__: object) -> NoReturn:
    raise NotInteractive(prompts.NO_INPUT)


def _no_new_cell(text: str, replace: bool = False) -> NoReturn:
    print(text)  # `%load` and `%recall` end here, and this is all that they give
    raise NotInteractive(prompts.NO_NEW_CELL)


def _no_exit(*_: object, **__: object) -> NoReturn:
    raise NotInteractive(prompts.NO_EXIT)
