"""The exit codes of `!cmd` and `x = !cmd`, which IPython keeps to itself. A failed `%%bash` raises with its own."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from subprocess import Popen
from typing import Any

from IPython.utils import _process_common

from jazz_nb.kernel.swap import swapped

SIGNALLED = 128  # a shell adds this to a signal's number, and IPython makes all that is above it negative


@contextmanager
def reported(shell: Any, report: Callable[[int], None]) -> Iterator[None]:
    """Calls `report` after each command that fails."""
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
