"""The routes. They ask Jupyter's authorizer for the rights that the same thing would need by other means."""

import asyncio
import json
from collections.abc import Callable

from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import APIHandler
from tornado import web

from jazz_nb.common.errors import JazzError, UnknownRun, UsageError
from jazz_nb.server import listing, runs, stand_ins
from jazz_nb.server.places import OutOfBounds, Place
from jazz_nb.views.cards import MOST_CACHED
from jazz_nb.views.wire import Wire

_STATUSES: dict[type, int] = {UsageError: 400, OutOfBounds: 403, UnknownRun: 404}


class _Route(APIHandler):
    async def reply(self, work: Callable[[Place], Wire]) -> None:
        """Do the work off the event loop, in the folder that the request names, and send its reply or its error."""
        root = self.settings["server_root_dir"]
        folder = self.get_query_argument("folder", "", strip=False)
        allow_hidden = self.contents_manager.allow_hidden
        try:
            found = await asyncio.to_thread(lambda: work(Place.find(root, folder, allow_hidden)))
        except (JazzError, OSError) as error:
            self.set_status(_STATUSES.get(type(error), 409))
            found = runs.RouteFailure(message=str(error))
        await self.finish(json.dumps(found.to_json()))


class RunsRoute(_Route):
    _track_activity = False  # an open sidebar must not keep an idle server from being culled

    @web.authenticated
    @authorized(action="read", resource="contents")
    async def get(self) -> None:
        limit = self.get_query_argument("limit", "20")
        if not limit.isdecimal() or len(limit) > 9:
            raise web.HTTPError(400, "`limit` is how many runs to list. Give a whole number.")
        notebook, search = self.get_query_argument("notebook", "", strip=False), self.get_query_argument("search", "")
        await self.reply(lambda place: listing.listing(place, min(int(limit), MOST_CACHED), notebook, search))


class DeleteRoute(_Route):
    @web.authenticated
    @authorized(action="read", resource="contents")
    @authorized(action="write", resource="contents")
    async def post(self, run_id: str) -> None:
        await self.reply(lambda place: runs.delete(place, run_id))


class InspectRoute(_Route):
    @web.authenticated
    @authorized(action="read", resource="contents")
    async def post(self, run_id: str) -> None:
        question = self.get_json_body()
        await self.reply(lambda place: runs.inspect(place, run_id, question))


class ControlRoute(_Route):
    @web.authenticated
    @authorized(action="read", resource="contents")
    @authorized(action="execute", resource="kernels")  # to steer or approve is to have code run
    async def post(self, run_id: str) -> None:
        request = self.get_json_body()
        await self.reply(lambda place: runs.control(place, run_id, request))


class CodeRoute(_Route):
    @web.authenticated
    @authorized(action="read", resource="contents")
    async def get(self, run_id: str) -> None:
        await self.reply(lambda place: runs.code(place, run_id))


class OriginRoute(_Route):
    @web.authenticated
    @authorized(action="read", resource="contents")
    async def get(self, run_id: str) -> None:
        await self.reply(lambda place: runs.origin(place, run_id))


class NotebookRoute(_Route):
    @web.authenticated
    @authorized(action="read", resource="contents")
    @authorized(action="write", resource="contents")
    async def post(self, run_id: str) -> None:
        suffix = self.get_query_argument("suffix", ".ipynb")
        await self.reply(lambda place: runs.export(place, run_id, suffix))


class ResultRoute(_Route):
    @web.authenticated
    @authorized(action="read", resource="contents")
    async def post(self, run_id: str) -> None:
        request = self.get_json_body()
        await self.reply(lambda place: runs.result_page(place, run_id, request))


class OutputsRoute(_Route):
    _track_activity = False

    @web.authenticated
    @authorized(action="read", resource="contents")
    async def post(self) -> None:
        underway = self.get_json_body()
        await self.reply(lambda place: stand_ins.outputs_for(place, underway))


class MissedRoute(_Route):
    @web.authenticated
    @authorized(action="read", resource="contents")
    async def post(self) -> None:
        page = self.get_json_body()
        await self.reply(lambda place: stand_ins.missed_by(place, page))


ROUTES = [
    ("runs", RunsRoute),
    ("runs/([^/]+)/control", ControlRoute),
    ("runs/([^/]+)/code", CodeRoute),
    ("runs/([^/]+)/origin", OriginRoute),
    ("runs/([^/]+)/notebook", NotebookRoute),
    ("runs/([^/]+)/result", ResultRoute),
    ("runs/([^/]+)/inspect", InspectRoute),
    ("runs/([^/]+)/delete", DeleteRoute),
    ("outputs", OutputsRoute),
    ("missed", MissedRoute),
]
