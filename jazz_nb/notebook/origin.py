"""Which notebook and which cell is running. JupyterLab says; nbclient and papermill do not."""

import os
from pathlib import Path

import psutil

from jazz_nb.common.shell import Namespace, users_shell
from jazz_nb.record.events import Origin
from jazz_nb.store.folder import Store


def cell_id() -> str:
    request = getattr(users_shell(), "parent_header", None) or {}
    return str(request.get("metadata", {}).get("cellId") or "")


def here(store: str | os.PathLike[str], namespace: Namespace, twin: int = 0) -> Origin:
    """A notebook is named from the store's folder, so that a project can be moved."""
    notebook = Path(os.environ.get("JPY_SESSION_NAME", ""))
    project = Store(store).path.parent
    name = notebook.relative_to(project) if notebook.is_relative_to(project) else notebook
    shell = users_shell()
    return Origin(
        notebook=name.as_posix() if name.name else "",
        cell_id=cell_id(),
        twin=twin,
        kernel=_kernel_id(),
        process=_stamp_of(os.getpid()) if _kernel_id() else "",
        is_apart=shell is not None and namespace is not shell.user_ns,
    )


def is_elsewhere(theirs: Origin, ours: Origin) -> bool:
    """Whether a run's variables are in another notebook or, where notebooks have no names, in another live kernel."""
    if theirs.kernel and theirs.kernel == ours.kernel:
        return False
    if theirs.notebook:
        return theirs.notebook != ours.notebook
    pid = theirs.process.partition(" ")[0]
    return pid.isdecimal() and _stamp_of(int(pid)) == theirs.process


def _stamp_of(pid: int) -> str:
    try:
        return f"{pid} {psutil.Process(pid).create_time():.0f}"
    except (psutil.Error, OverflowError):
        return ""


def _kernel_id() -> str:
    application = getattr(getattr(users_shell(), "kernel", None), "parent", None)
    return Path(getattr(application, "connection_file", "")).stem.removeprefix("kernel-")
