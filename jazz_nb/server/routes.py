"""The routes. They ask Jupyter's authorizer for the rights that the same thing would need by other means."""

import asyncio
import json
from collections.abc import Callable

from jupyter_core.utils import ensure_async
from jupyter_server.base.handlers import APIHandler
from tornado import web

from jazz_nb.common.errors import JazzError, UnknownRun, UsageError
from jazz_nb.server import listing, runs, stand_ins
from jazz_nb.server.places import OutOfBounds, Place, Request
from jazz_nb.views.wire import Wire

Right = tuple[str, str]  # an action, and what it is done to
Work = Callable[[Request], Wire]

READ = ("read", "contents")
WRITE = ("write", "contents")
EXECUTE = ("execute", "kernels")

ROUTES: dict[str, tuple[str, Work, list[Right]]] = {
    "runs": ("GET", listing.listing, [READ]),
    "runs/([^/]+)/control": ("POST", runs.control, [READ, EXECUTE]),  # to steer or approve is to have code run
    "runs/([^/]+)/code": ("GET", runs.code, [READ]),
    "runs/([^/]+)/origin": ("GET", runs.origin, [READ]),
    "runs/([^/]+)/notebook": ("POST", runs.export, [READ, WRITE]),
    "runs/([^/]+)/result": ("POST", runs.result_page, [READ]),
    "runs/([^/]+)/inspect": ("POST", runs.inspect, [READ]),
    "runs/([^/]+)/delete": ("POST", runs.delete, [READ, WRITE]),
    "outputs": ("POST", stand_ins.outputs_for, [READ]),
    "missed": ("POST", stand_ins.missed_by, [READ]),
}
_POLLED = ("runs", "outputs")  # an open sidebar must not keep an idle server from being culled
_STATUSES: dict[type, int] = {UsageError: 400, OutOfBounds: 403, UnknownRun: 404}


class RouteHandler(APIHandler):
    def initialize(self, route: str) -> None:
        self._method, self._work, self._rights = ROUTES[route]
        self._track_activity = route not in _POLLED

    @web.authenticated
    async def get(self, run_id: str = "") -> None:
        """Do the route's work off the event loop, and send its reply or its error."""
        if self.request.method != self._method:  # Jupyter checks only a POST for forgery
            raise web.HTTPError(405)
        for action, resource in self._rights:
            if not await ensure_async(self.authorizer.is_authorized(self, self.current_user, action, resource)):
                raise web.HTTPError(403, f"User is not authorized to {action} on resource: {resource}.")
        query = {name: self.get_query_argument(name, "", strip=False) for name in self.request.query_arguments}
        try:
            reply = await asyncio.to_thread(self._reply, run_id, query, self.get_json_body())
        except (JazzError, OSError) as error:
            self.set_status(_STATUSES.get(type(error), 409))
            reply = runs.RouteFailure(message=str(error))
        await self.finish(json.dumps(reply.to_json()))

    post = get

    def _reply(self, run_id: str, query: dict[str, str], body: object) -> Wire:
        root, allow_hidden = self.settings["server_root_dir"], self.contents_manager.allow_hidden
        return self._work(Request(Place.find(root, query.get("folder", ""), allow_hidden), run_id, query, body))
