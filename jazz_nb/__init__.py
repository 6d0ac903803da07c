"""An agent that works for hours inside a live Jupyter kernel, on your own variables.

The public names are those in `__all__`, here and in `jazz_nb.testing`. Every other module may change.
"""

import importlib as _importlib
import typing as _typing

if _typing.TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from jazz_nb.agent import Agent
    from jazz_nb.run import Run, list_runs, open_run
    from jazz_nb.tools.functions import step_id, tool
    from jazz_nb.undo.replaced import read_replaced

__all__ = ["Agent", "Run", "list_runs", "open_run", "read_replaced", "step_id", "tool"]
_HOMES = {
    "Agent": "agent",
    "read_replaced": "undo.replaced",
    "step_id": "tools.functions",
    "tool": "tools.functions",
}


def __getattr__(name: str) -> object:
    """Load a public name on first use, so that `%load_ext` waits for none of them."""
    if name not in __all__:
        raise AttributeError(f"module 'jazz_nb' has no attribute {name!r}")
    return getattr(_importlib.import_module(f"jazz_nb.{_HOMES.get(name, 'run')}"), name)


def __dir__() -> list[str]:
    return __all__


def load_ipython_extension(shell: "InteractiveShell") -> None:
    _importlib.import_module("jazz_nb.commands.magic").register(shell)
