"""Which notebook and which cell is running. JupyterLab says; nbclient and papermill do not."""

import os
from pathlib import Path

from jazz_nb.core.events import Origin
from jazz_nb.kernel.shell import users_shell
from jazz_nb.store.folder import Store


def cell_id() -> str:
    request = getattr(users_shell(), "parent_header", None) or {}
    return str(request.get("metadata", {}).get("cellId") or "")


def here(store: str, twin: int = 0) -> Origin:
    """A notebook is named from the store's folder, so that a project can be moved."""
    notebook = Path(os.environ.get("JPY_SESSION_NAME", ""))
    project = Store(store).path.parent
    name = notebook.relative_to(project) if notebook.is_relative_to(project) else notebook
    return Origin(notebook=name.as_posix() if name.name else "", cell_id=cell_id(), twin=twin)
