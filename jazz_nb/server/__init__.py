"""The Jupyter server extension behind the "Agent runs" sidebar and a cell's saved outputs.

It needs no kernel, and writes to no journal.
"""

from typing import Any

from jupyter_server.serverapp import ServerApp
from jupyter_server.utils import url_path_join

from jazz_nb.server.renames import renamed
from jazz_nb.server.routes import ROUTES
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
            await renamed(server, data["source_path"].strip("/"), data["path"].strip("/"))

    routes = [(url_path_join(server.base_url, "jazz-nb", path), handler) for path, handler in ROUTES]
    server.web_app.add_handlers(".*$", routes)
    server.contents_manager.register_pre_save_hook(before_saving)
    assert server.event_logger is not None
    server.event_logger.add_listener(schema_id=server.contents_manager.event_schema_id, listener=after_a_change)
