"""`%%agent` and `%agent`. Loading them is instant, because what they need is imported when it is needed."""

import importlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from IPython.core.magic import no_var_expand

from jazz_nb.commands.magic.help import CELL_HELP, LINE_HELP
from jazz_nb.common.errors import RunNotDone
from jazz_nb.notebook.cell_log import log_of

PRELOAD_AFTER = 0.2  # seconds. By then the cell that loaded us has ended, and does not share the GIL with the imports


def register(shell: Any) -> None:
    @no_var_expand
    def cell_magic(flags: str, cell: str) -> None:
        with _interrupted_in_one_line():
            from jazz_nb.commands.magic.cell import run_cell

            run_cell(shell, flags, cell)

    @no_var_expand
    def line_magic(words: str) -> None:
        with _interrupted_in_one_line():
            from jazz_nb.commands.magic.subcommands import run_command

            run_command(shell, words)

    cell_magic.__doc__ = CELL_HELP
    line_magic.__doc__ = LINE_HELP
    shell.register_magic_function(cell_magic, "cell", "agent")
    shell.register_magic_function(line_magic, "line", "agent")
    log_of(shell)
    preloader = threading.Timer(PRELOAD_AFTER, _preload)
    preloader.daemon = True
    preloader.start()


@contextmanager
def _interrupted_in_one_line() -> Iterator[None]:
    """A run takes an interrupt as Stop. Outside one, IPython would spend a second on a traceback of our insides."""
    try:
        yield
    except KeyboardInterrupt:
        raise RunNotDone("Interrupted, while no run was under way.") from None


def _preload() -> None:
    """Import litellm while the user types their first request."""
    with suppress(Exception):  # it is raised again where the model is needed
        importlib.import_module("jazz_nb.models.litellm")
