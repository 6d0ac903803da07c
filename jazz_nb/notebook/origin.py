"""Which notebook and which cell is running. This is the one place that knows how each front end says so.

                          the cell's id              the notebook's path
JupyterLab, Notebook 7    `cellId` in a request      `JPY_SESSION_NAME`, or the server's note of a rename
VS Code                   `cellId` in a request      the variable `__vsc_ipynb_file__`, or else `JPY_SESSION_NAME`
Colab                     `colab.cell_id` in one
nbclient, papermill       say neither
"""

import os
import re
from contextlib import suppress
from pathlib import Path

import psutil

from jazz_nb.common.shell import Namespace, users_shell
from jazz_nb.record.events import Json, Origin
from jazz_nb.store.folder import Store


def cell_id(request: Json | None = None) -> str:
    """Return the id of the cell that made a request to execute: by default, the running one."""
    metadata = (request or getattr(users_shell(), "parent_header", None) or {}).get("metadata") or {}
    return str(metadata.get("cellId") or metadata.get("colab", {}).get("cell_id") or "")


def is_vs_code() -> bool:
    return cell_id().startswith("vscode-notebook-cell:")


def path() -> Path | None:
    """Return the file of this kernel's notebook."""
    shell = users_shell()
    told = getattr(shell, "user_ns", {}).get("__vsc_ipynb_file__") or _renamed() or _session_name()
    if not told:
        return None
    file = Path(told)
    # An older server names it from its own root. The kernel starts in the notebook's folder.
    folder = file.parent if file.is_absolute() else Path(getattr(shell, "starting_dir", ""))
    return folder.resolve() / file.name


def tell_of_rename(connection_file: str, notebook: Path) -> None:
    """Give a running kernel its notebook's new path. Jupyter changes a kernel's environment only at a restart."""
    Path(connection_file).with_suffix(".notebook").write_bytes(os.fsencode(notebook))


def here(store: str | os.PathLike[str], namespace: Namespace, twin: int = 0) -> Origin:
    shell = users_shell()
    return Origin(
        notebook=named_from(Store(store).path, path()),
        cell_id=cell_id(),
        twin=twin,
        kernel=kernel_id(),
        process=_stamp_of(os.getpid()) if kernel_id() else "",
        is_apart=shell is not None and namespace is not shell.user_ns,
    )


def named_from(store: Path, notebook: Path | None) -> str:
    """A notebook is named from the store's folder, so that a project can be moved."""
    if notebook is None:
        return ""
    project = store.parent.resolve()
    return (notebook.relative_to(project) if notebook.is_relative_to(project) else notebook).as_posix()


def is_alive(process: str) -> bool:
    """Whether the process that an `Origin` names is still running."""
    pid = process.partition(" ")[0]
    return pid.isdecimal() and _stamp_of(int(pid)) == process


def kernel_id() -> str:
    return Path(_connection_file()).stem.removeprefix("kernel-")


def _session_name() -> str:
    """VS Code adds a UUID to the name, and sets no variable of its own in a kernel that it has only joined."""
    name = os.environ.get("JPY_SESSION_NAME", "")
    return re.sub(r"-[0-9a-f-]{36}(?=\.ipynb$)", "", name) if is_vs_code() else name


def _renamed() -> str:
    with suppress(FileNotFoundError):
        if connection_file := _connection_file():
            return os.fsdecode(Path(connection_file).with_suffix(".notebook").read_bytes())
    return ""


def _stamp_of(pid: int) -> str:
    try:
        return f"{pid} {psutil.Process(pid).create_time():.0f}"
    except (psutil.Error, OverflowError):
        return ""


def _connection_file() -> str:
    application = getattr(getattr(users_shell(), "kernel", None), "parent", None)
    return str(getattr(application, "connection_file", ""))
