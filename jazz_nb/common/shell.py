"""The IPython shell that gives the agent's code its magics: the user's own, or a private one outside IPython."""

import builtins
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from subprocess import Popen
from typing import Any

from IPython.core.getipython import get_ipython
from IPython.core.interactiveshell import InteractiveShell
from IPython.display import display
from IPython.utils import _process_common
from traitlets.config import Config

from jazz_nb.common.swap import swapped

Namespace = dict[str, Any]

SIGNALLED = 128  # a shell adds this to a signal's number, and IPython makes all that is above it negative


class _PrivateShell(InteractiveShell):
    """Leaves the program that hosts it as it was: its `__main__`, its path and its builtins."""

    def init_sys_modules(self) -> None:
        pass

    def init_virtualenv(self) -> None:
        pass

    def init_builtins(self) -> None:
        with swapped(builtins, "display", display), swapped(builtins, "__IPYTHON__", True):
            super().init_builtins()  # type: ignore[no-untyped-call]

    def atexit_operations(self) -> None:
        with suppress(FileNotFoundError):  # it asks for the working folder, which may be gone by now
            super().atexit_operations()  # type: ignore[no-untyped-call]

    def enable_gui(self, gui: object = None) -> None:
        pass

    def enable_matplotlib(self, gui: object = None) -> tuple[None, str]:
        return None, "inline"  # figures are collected whatever the backend is


class _Module:
    """IPython takes the globals from a module, and a real one cannot be given another dict."""

    def __init__(self, namespace: Namespace) -> None:
        self.__dict__ = namespace


@cache
def _private() -> InteractiveShell:
    return _PrivateShell(config=Config(HistoryManager={"enabled": False}))  # type: ignore[no-untyped-call]


def users_shell() -> Any:
    shell = get_ipython()
    return None if isinstance(shell, _PrivateShell) else shell


@contextmanager
def shell_on(namespace: Namespace) -> Iterator[Any]:
    """A shell whose magics work on `namespace`, and which `display` and `get_ipython` find."""
    shell = users_shell() or _private()
    with ExitStack() as stack:
        if isinstance(shell, _PrivateShell):
            stack.enter_context(swapped(InteractiveShell, "_instance", shell))
            stack.enter_context(swapped(builtins, "display", display))
        if namespace is not shell.user_ns:
            namespace.setdefault("__name__", "__main__")
            stack.enter_context(swapped(shell, "user_module", _Module(namespace)))
            stack.enter_context(swapped(shell, "user_ns", namespace))
        stack.enter_context(shell.builtin_trap)
        yield shell


@contextmanager
def reporting_exit_codes(shell: Any, report: Callable[[int], None]) -> Iterator[None]:
    """Call `report` with the exit code of each `!cmd` that fails, which IPython keeps to itself. `%%bash` raises."""
    system = shell.system
    expand = shell.var_expand
    handle = _process_common.process_handler

    def note(code: int | None) -> None:
        if code:
            report(code if code > 0 else SIGNALLED - code)

    def expand_for_caller(command: str, depth: int = 0, **options: Any) -> Any:
        """`{name}` is looked up a fixed number of frames up, and this one and `run` are now in between."""
        return expand(command, depth + 2, **options)

    def run(command: str) -> None:
        with swapped(shell, "var_expand", expand_for_caller):
            system(command)
        note(shell.user_ns.get("_exit_code"))

    def capture(command: Any, read: Callable[[Popen[bytes]], Any], *rest: Any, **named: Any) -> Any:
        def read_and_note(process: Popen[bytes]) -> Any:
            output = read(process)
            note(process.returncode)
            return output

        return handle(command, read_and_note, *rest, **named)

    with swapped(shell, "system", run), swapped(_process_common, "process_handler", capture):
        yield
