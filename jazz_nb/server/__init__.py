"""The Jupyter server extension behind the "Agent runs" sidebar and a cell's saved outputs.

It needs no kernel, and writes to no journal.
"""

import asyncio
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from jupyter_server.serverapp import ServerApp
from jupyter_server.utils import url_path_join

from jazz_nb.common.errors import JazzError
from jazz_nb.notebook import belonging, origin
from jazz_nb.server.listing import glances
from jazz_nb.server.places import Place
from jazz_nb.server.routes import ROUTES, RouteHandler
from jazz_nb.server.stand_ins import StandIns
from jazz_nb.views.inspector import drop_widgets


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: ServerApp) -> None:
    stand_ins = StandIns(server)

    def before_saving(model: dict[str, Any], path: str, **_: object) -> None:
        if model.get("type") == "notebook" and isinstance(model.get("content"), dict):
            drop_widgets(model["content"])
            stand_ins.before_saving(path.strip("/"), model["content"])

    async def after_a_change(logger: object, schema_id: str, data: dict[str, str]) -> None:
        if data["action"] == "rename":
            await _renamed(server, data["source_path"].strip("/"), data["path"].strip("/"))

    routes = [(url_path_join(server.base_url, "jazz-nb", path), RouteHandler, {"route": path}) for path in ROUTES]
    server.web_app.add_handlers(".*$", routes)
    server.contents_manager.register_pre_save_hook(before_saving)
    assert server.event_logger is not None
    server.event_logger.add_listener(schema_id=server.contents_manager.event_schema_id, listener=after_a_change)


async def _renamed(server: ServerApp, old: str, new: str) -> None:
    """Tell the runs and the kernels of a notebook, or of a folder of them, that Jupyter has renamed or moved it."""
    with suppress(JazzError, OSError):  # a run that is not told is recognized later, by its notebook's saved answers
        for session in await server.session_manager.list_sessions():
            path = PurePosixPath(session["path"])  # the page changes this too, sooner or later
            moved = new / path.relative_to(old) if path.is_relative_to(old) else path
            if moved.is_relative_to(new):
                kernel = server.kernel_manager.get_kernel(session["kernel"]["id"])
                origin.tell_of_rename(kernel.connection_file, Path(server.root_dir, moved).absolute())
        await asyncio.to_thread(_follow, Place.around(server, old), old, Place.around(server, new).notebook(new))


def _follow(place: Place, old: str, new: Path) -> None:
    belonging.follow([run.folder for run in glances(place) if run.notebook], place.notebook(old), new)
