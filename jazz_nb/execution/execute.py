"""Runs the agent's code as a cell would run, without being a cell.

Theory of operation
-------------------
A nested `run_cell` would swallow interrupts, could not await, and would write to `In` and `Out`. So the code gets
IPython's syntax, and is then compiled and run here, on the calling thread. It runs one top-level statement at a time,
so that an `Onlooker` can tell what each did. For the length of the call, each way that code has of reaching a person
leads somewhere else. From the outside in:

    the lock                      one call at a time, since all that follows is shared by the whole process
      shell.shell_on              a shell whose magics work on this namespace
        plots.collecting          figures and charts become displays, and a progress bar is printed
          _libraries_adapted      tables are printed with all their columns, and watched for data notes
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

import __future__

import ast
import asyncio
import builtins
import dis
import getpass
import hashlib
import inspect
import io
import linecache
import os
import sys
import threading
import traceback
import warnings
from collections import Counter
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import cache
from types import CodeType, ModuleType
from typing import Any, NoReturn

from jazz_nb.analysis.python import Statement, read
from jazz_nb.common import prompts
from jazz_nb.common.libraries import is_library_file, without_libraries
from jazz_nb.common.shell import Namespace, reporting_exit_codes, shell_on
from jazz_nb.common.swap import Replacement, adapted, swapped
from jazz_nb.data_notes import missing
from jazz_nb.data_notes.findings import Findings
from jazz_nb.data_notes.watching import watching
from jazz_nb.execution import plots, streams, threads
from jazz_nb.execution.interrupt import Interrupts, interruptibly
from jazz_nb.loop.ports import Execution, Sink
from jazz_nb.observe.audit.listener import AGENTS_CODE
from jazz_nb.record.events import Json
from jazz_nb.values.adapters import all_adapters
from jazz_nb.values.display import UsersOptions

Program = tuple[Statement, CodeType]

MOST_EXPLAINED = 6  # writes from one handler, so that a loop which keeps failing stays fast

_FUTURE_FLAGS = __future__.annotations.compiler_flag | __future__.barry_as_FLUFL.compiler_flag
_UNWATCHED = nullcontext()
_one_at_a_time = threading.RLock()  # what is captured belongs to the whole process


class NotInteractive(RuntimeError):
    """The code asked for input, or tried to end the session."""

    __module__ = "builtins"  # so that a traceback shows the bare name


class Onlooker:
    """Is told of each top-level statement as it runs. In this base class, every method does nothing."""

    def began(self, statement: Statement) -> None: ...
    def printed(self, text: str) -> None: ...
    def displayed(self) -> None: ...
    def finished(self, gave_a_value: bool) -> None: ...


def execute(
    code: str,
    namespace: Namespace,
    sink: Sink,
    must_stop: Callable[[], bool],
    interrupts: Interrupts,
    options: UsersOptions,
    accept: Callable[[object], None] | None = None,
    watched: AbstractContextManager[None] = _UNWATCHED,
    onlooker: Onlooker = Onlooker(),  # noqa: B008 - it has no state
    findings: Findings | None = None,
) -> Execution:
    """Run the code, with its outputs going to `sink`, and return how it ended.

    `must_stop` is polled from another thread. `accept` is given the value of the last expression. `findings` gets the
    data notes.
    """
    findings = findings or Findings()
    explained: Counter[object] = Counter()  # how often, for each handler

    def write(stream: str, text: str) -> None:
        if stream == "stdout":
            onlooker.printed(text)
            findings.showed(text)
        sink.stream(stream, text)
        # Code that prints while it handles an error has caught that, and is reporting it.
        if (error := sys.exception()) and (place := _handler_of(error)) and explained[place] < MOST_EXPLAINED:
            explained[place] += 1
            missing.explain(error, findings, is_caught=True)

    with (
        _one_at_a_time,
        shell_on(namespace) as shell,
        plots.collecting() as flush_figures,
        _libraries_adapted(options, findings),
        streams.captured(write) as pipes,
    ):

        def poll() -> bool:
            pipes.keep_draining()
            return must_stop()

        cell = _Cell(shell, sink, pipes.drain, interrupts, onlooker, findings)
        with cell.redirected(), interrupts.interrupting_when(poll), watched:
            cell.attempt(lambda: cell.run(code, accept))
            cell.attempt(flush_figures)
    return "interrupted" if interrupts.interrupted else cell.execution


def _handler_of(error: BaseException) -> tuple[CodeType, int] | None:
    """Return the place in the agent's code at which an error was caught, if it was caught there."""
    trace = error.__traceback__
    if trace and trace.tb_frame.f_code.co_filename.startswith(AGENTS_CODE):
        return trace.tb_frame.f_code, trace.tb_lasti
    return None


def _libraries_adapted(users: UsersOptions, findings: Findings) -> AbstractContextManager[None]:
    """Watch what is done to tables, and print them as a model needs them: all columns and whole texts, a row to a line.

    Setting a library's options for a whole step would change what the step reads back, and the HTML that people see.
    So the methods that turn a table into text are replaced, and each widens the options only while it runs.
    """

    def replacements(module: ModuleType) -> Iterator[Replacement]:
        for adapter in all_adapters():
            if adapter.library == getattr(module, "__name__", None):
                yield from adapter.widen(users)
                yield from watching(module, adapter.watches(), findings, threads.is_the_steps)

    return adapted({adapter.library: replacements for adapter in all_adapters()})


@dataclass
class _Cell:
    """One piece of code while it runs, and the hooks through which the shell's outputs reach the sink."""

    shell: Any
    sink: Sink
    drain: Callable[[], None]
    interrupts: Interrupts
    onlooker: Onlooker
    findings: Findings
    execution: Execution = "ok"
    pid: int = field(default_factory=os.getpid)

    @property
    def is_forked(self) -> bool:
        """Whether this is a child that the code has forked. Only the pipes lead from there to the sink."""
        return os.getpid() != self.pid

    def attempt(self, action: Callable[[], None]) -> None:
        """Run an action where it can be interrupted, and report what it raises."""
        try:
            interruptibly(action)
        except BaseException as error:
            self._exit_if_forked(error)
            if not (isinstance(error, KeyboardInterrupt) and self.interrupts.interrupted):
                self._report(error)
        self._exit_if_forked(None)

    def run(self, code: str, accept: Callable[[object], None] | None) -> None:
        """Compile all the code, run it, and show the value of its last expression."""
        source = self.shell.transform_cell(code)
        programs = _compiled(source, self.shell)
        last = programs.pop() if programs and isinstance(programs[-1][0].node, ast.Expr) else None
        self._run_in_turn(programs)
        value = self._run_in_turn([last]) if last else None
        if last and not self.is_forked:
            if accept:
                accept(value)
            if not read(source).hides_its_value:
                self._show(value)

    def _run_in_turn(self, programs: Sequence[Program]) -> object:
        """Return the value of the last. If one awaits, all run in an event loop, since another may start its task."""
        namespaces = self.shell.user_global_ns, self.shell.user_ns

        async def run_in_the_loop() -> object:
            for statement, program in programs:
                value = None  # frees the one before
                self._begin(statement)
                value = eval(program, *namespaces)
                self._finish(value := await value if _awaits(program) else value)
            return value

        if any(_awaits(program) for _, program in programs):
            return _await(run_in_the_loop())
        value = None
        for statement, program in programs:
            value = None
            self._begin(statement)
            self._finish(value := eval(program, *namespaces))
        return value

    def _begin(self, statement: Statement) -> None:
        self.findings.statement += 1
        self.onlooker.began(statement)

    def _finish(self, value: object) -> None:
        if not self.is_forked:
            self.drain()
        self.onlooker.finished(gave_a_value=value is not None)

    @contextmanager
    def redirected(self) -> Iterator[None]:
        """Lead all that the shell would show to the sink, and refuse what needs a person."""
        shell = self.shell
        showing: list[tuple[object, str, Callable[..., None]]] = [
            (shell.display_pub, "publish", self._publish),
            (shell.display_pub, "clear_output", self._clear),
            (shell, "showtraceback", self._show_traceback),  # %run and %%capture show their own
            (shell, "showsyntaxerror", lambda *_, **__: self._show_traceback()),
            (sys, "displayhook", self._show),
        ]
        hooks = [
            *(threads.diversion(*hook) for hook in showing),
            threads.diversion(builtins, "input", _no_input),
            (shell, "set_next_input", _no_new_cell),
            (sys, "stdin", io.StringIO()),
            (shell, "ask_exit", _no_exit),
            (builtins, "exit", _no_exit),
            (builtins, "quit", _no_exit),
            (getpass, "getpass", _no_input),
        ]
        with ExitStack() as stack:
            for hook in hooks:
                stack.enter_context(swapped(*hook))
            stack.enter_context(reporting_exit_codes(shell, self._report_exit))
            stack.callback(shell.hooks.__setitem__, "show_in_pager", shell.hooks["show_in_pager"])
            shell.hooks["show_in_pager"] = lambda data, **_: self._publish(
                data if isinstance(data, dict) else {"text/plain": data}
            )
            yield

    def _show(self, value: object) -> None:
        if value is not None:
            data, metadata = self.shell.display_formatter.format(value)
            self.drain()
            if data:
                self.findings.showed(str(data.get("text/plain")))
                self.sink.value(data, metadata)

    def _publish(self, data: Json, metadata: Json | None = None, *_: object, **options: Any) -> None:
        if not self.is_forked:
            self.drain()
            self.onlooker.displayed()
            self.findings.showed(str(data.get("text/plain")))
            display_id = (options.get("transient") or {}).get("display_id")
            self.sink.display(data, metadata or {}, display_id, options.get("update", False))

    def _clear(self, wait: bool = False) -> None:
        if not self.is_forked:
            self.drain()
            self.sink.clear(wait)

    def _show_traceback(self, exc_tuple: Any = None, *_: object, **__: object) -> None:
        error = exc_tuple[1] if exc_tuple else sys.exception()
        if isinstance(error, KeyboardInterrupt):
            raise error
        if error is not None:
            self._report(error)

    def _report(self, error: BaseException) -> None:
        self.drain()
        missing.explain(error, self.findings, is_caught=False)
        summary = without_libraries(error)
        self.sink.error(type(error).__name__, str(summary), "".join(summary.format()), _is_a_guard(error))
        self.execution = "interactive" if isinstance(error, NotInteractive) else "error"

    def _report_exit(self, code: int) -> None:
        if not (self.is_forked or self.interrupts.interrupted):
            self.drain()
            self.sink.remark(prompts.EXIT_CODE.format(code=code))

    def _exit_if_forked(self, error: BaseException | None) -> None:
        """In a child that the code has forked, exit as a script would after this error."""
        if not self.is_forked:
            return
        try:
            if isinstance(error, SystemExit):
                os._exit(error.code if isinstance(error.code, int) else int(error.code is not None))
            if error and not isinstance(error, NotInteractive):
                traceback.print_exception(error)
                os._exit(1)
        finally:
            os._exit(0)


def _is_a_guard(error: BaseException) -> bool:
    """Whether a check raised it: an assertion, `sys.exit`, pandas' `validate`, or a `raise` that is no library's."""
    if isinstance(error, AssertionError | SystemExit) or type(error).__name__ == "MergeError":
        return True
    innermost = error.__traceback__
    while innermost and innermost.tb_next:
        innermost = innermost.tb_next
    if innermost is None or is_library_file((code := innermost.tb_frame.f_code).co_filename):
        return False
    return dis.opname[code.co_code[innermost.tb_lasti]] == "RAISE_VARARGS"


def _compiled(source: str, shell: Any) -> list[Program]:
    """Compile each statement by itself. The whole is compiled first, for its errors, warnings and future features."""
    name = f"{AGENTS_CODE}{hashlib.blake2b(source.encode(), digest_size=3).hexdigest()}>"
    linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    flags |= compile(source, name, "exec", flags, dont_inherit=True).co_flags & _FUTURE_FLAGS
    if problem := read(source).problem:
        raise problem

    def compile_alone(node: ast.stmt) -> CodeType:
        tree = ast.Expression(node.value) if isinstance(node, ast.Expr) else ast.Module([node], [])
        mode = "eval" if isinstance(node, ast.Expr) else "exec"
        program: CodeType = compile(tree, name, mode, flags, dont_inherit=True)
        return program

    with warnings.catch_warnings(action="ignore"):
        statements = read(source).statements
        if shell.ast_transformers:  # they change the nodes, so they get their own
            statements = tuple(Statement(node, "") for node in shell.transform_ast(ast.parse(source)).body)
        return [(each, compile_alone(each.node)) for each in statements]


def _awaits(program: CodeType) -> bool:
    return bool(program.co_flags & inspect.CO_COROUTINE)


# After `from getpass import getpass`, a snapshot refers to one of these by its name. So the names have to stay.


def _no_input(*_: object, **__: object) -> NoReturn:
    raise NotInteractive(prompts.NO_INPUT)


def _no_new_cell(text: str, replace: bool = False) -> NoReturn:
    print(text)  # `%load` and `%recall` end here, and this is all that they give
    raise NotInteractive(prompts.NO_NEW_CELL)


def _no_exit(*_: object, **__: object) -> NoReturn:
    raise NotInteractive(prompts.NO_EXIT)


# Top-level `await`. The code has to stay on this thread, whose own event loop is blocked in the cell.


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """One for the process, so that a connection made in one step works in the next."""
    return asyncio.new_event_loop()


def _await(coroutine: Coroutine[Any, Any, object]) -> object:
    with outer_loop_set_aside():
        task = _loop().create_task(coroutine)
        try:
            return _loop().run_until_complete(task)
        finally:
            if task.cancel():  # it was interrupted, and would otherwise go on during the next step
                with suppress(asyncio.CancelledError):
                    _loop().run_until_complete(task)


@contextmanager
def outer_loop_set_aside() -> Iterator[None]:
    with ExitStack() as stack:
        if outer := asyncio._get_running_loop():
            if task := asyncio.current_task():
                asyncio._leave_task(outer, task)
                stack.callback(asyncio._enter_task, outer, task)
            asyncio._set_running_loop(None)
            stack.callback(asyncio._set_running_loop, outer)
        yield
