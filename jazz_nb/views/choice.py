"""Which view suits the place that a run is started from."""

import sys

from jazz_nb.core.settings.definitions import Settings
from jazz_nb.kernel.shell import users_shell
from jazz_nb.views.live import Terminal, View


def view_for(settings: Settings, with_answer: bool) -> View:
    """The panel in a kernel, and text in a terminal. A program whose stderr is a file is left in peace."""
    shell = users_shell()
    if hasattr(shell, "kernel"):
        from jazz_nb.views.panel import Panel  # only a kernel needs ipywidgets

        return Panel(shell, with_steps=settings.transcript == "steps")
    return Terminal(with_answer) if with_answer or (sys.stderr and sys.stderr.isatty()) else View()
