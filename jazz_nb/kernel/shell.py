"""The IPython shell that gives the agent's code its magics: the user's own, or a private one outside IPython."""

import builtins
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import Any

from IPython.core.getipython import get_ipython
from IPython.core.interactiveshell import InteractiveShell
from IPython.display import display
from traitlets.config import Config

from jazz_nb.kernel.swap import swapped

Namespace = dict[str, Any]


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
