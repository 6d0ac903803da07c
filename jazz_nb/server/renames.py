"""When Jupyter renames or moves a notebook, or a folder of them, this tells their runs and their kernels."""

import asyncio
from contextlib import suppress
from pathlib import Path, PurePosixPath

from jupyter_server.serverapp import ServerApp

from jazz_nb.common.errors import JazzError
from jazz_nb.notebook import belonging, origin
from jazz_nb.server.listing import glances
from jazz_nb.server.places import Place


async def renamed(server: ServerApp, old: str, new: str) -> None:
    with suppress(JazzError, OSError):  # a run that is not told follows once its notebook is opened, if that shows it
        for session in await server.session_manager.list_sessions():
            path = PurePosixPath(session["path"])  # the page changes this too, sooner or later
            moved = new / path.relative_to(old) if path.is_relative_to(old) else path
            if moved.is_relative_to(new):
                kernel = server.kernel_manager.get_kernel(session["kernel"]["id"])
                origin.tell_of_rename(kernel.connection_file, Path(server.root_dir, moved).absolute())
        await asyncio.to_thread(_follow, Place.around(server, old), old, Place.around(server, new).notebook(new))


def _follow(place: Place, old: str, new: Path) -> None:
    belonging.follow([run.folder for run in glances(place) if run.notebook], place.notebook(old), new)
