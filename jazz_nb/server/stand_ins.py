"""Puts a run's outputs in place of the one that stood in for them, where the kernel could not.

A kernel tells only the page that executed the cell. So after a reload, a closed tab or the kernel's death, the
notebook would keep a widget that is gone. There are three ways by which it gets the outputs, all from the journal:

    a page has the notebook open    the extension asks for them
    the notebook is saved           they are put in on the way to disk
    nobody has it open              the server waits for the run to end, and saves the notebook itself
"""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import nbformat
from jupyter_core.utils import ensure_async
from jupyter_server.serverapp import ServerApp
from pydantic import TypeAdapter
from tornado.web import HTTPError

from jazz_nb.common.errors import JazzError
from jazz_nb.record.events import Json
from jazz_nb.server.places import Place
from jazz_nb.views import cards, cell_outputs, wire
from jazz_nb.views.cell_outputs import Underway
from jazz_nb.views.transcript import Transcript
from jazz_nb.views.wire import Wire

LOOK_EVERY = 2.0  # seconds

_UNDERWAY = TypeAdapter(Underway)


class CellOutputs(Wire):
    """The nbformat outputs of a run, or null while it is under way."""

    outputs: list[Json] | None


def outputs_for(place: Place, received: object) -> CellOutputs:
    underway = wire.parsed(_UNDERWAY, received, "That does not say where a run is. Execute the cell again.")
    place = place.with_store(underway.store)
    folder = place.run(underway.run)
    if cards.cache_for(folder).card().live:
        return CellOutputs(outputs=None)
    place.check(folder, with_files=True)
    return CellOutputs(outputs=cell_outputs.of_run(Transcript.read(folder), underway.with_steps))


class StandIns:
    """Replaces the stand-ins in the notebooks that the server saves."""

    def __init__(self, server: ServerApp) -> None:
        self._server = server
        self._waits: dict[str, asyncio.Task[None]] = {}  # by the notebook's path

    def _outputs(self, underway: object) -> list[Json] | None:
        place = Place.find(self._server.root_dir, "", self._server.contents_manager.allow_hidden)
        return outputs_for(place, underway).outputs

    def before_saving(self, path: str, notebook: Json) -> None:
        """Put in the outputs of the runs that have ended, and wait for the others."""
        if wait := self._waits.pop(path, None):
            wait.cancel()
        live = []
        for outputs, index, underway in _stand_ins(notebook):
            with suppress(JazzError, OSError):  # then it stays, and its text says where to look
                if found := self._outputs(underway):
                    outputs[index : index + 1] = map(nbformat.from_dict, found)
                else:
                    live.append(underway)
        if live:
            self._waits[path] = asyncio.create_task(self._save_at_the_end(path, live))

    async def _save_at_the_end(self, path: str, live: list[object]) -> None:
        contents = self._server.contents_manager
        with suppress(JazzError, OSError, HTTPError):  # the run or the notebook has been deleted
            while True:
                await asyncio.sleep(LOOK_EVERY)
                pages = await self._connections(path)
                if pages is None:  # it may be open, so leave it to the page that next shows it
                    return
                if not pages and await asyncio.to_thread(self._has_one_ended, live):
                    break
            model = await ensure_async(contents.get(path, type="notebook"))
            del self._waits[path]
            if any(_stand_ins(model["content"])):
                await ensure_async(contents.save(model, path))

    def _has_one_ended(self, live: list[object]) -> bool:
        return any(self._outputs(underway) for underway in live)

    async def _connections(self, path: str) -> int | None:
        """Return how many pages the notebook's kernel has, if there is one. They would take a save for a conflict."""
        sessions = await self._server.session_manager.list_sessions()
        return next((session["kernel"]["connections"] for session in sessions if session["path"] == path), None)


def _stand_ins(notebook: Json) -> Iterator[tuple[list[Any], int, object]]:
    """Yield each one's list of outputs, its index and where it says its run is. The last of a cell comes first."""
    for cell in notebook.get("cells", ()):
        outputs = cell.get("outputs", [])
        for index in reversed(range(len(outputs))):
            if underway := outputs[index].get("metadata", {}).get("jazz_nb_underway"):
                yield outputs, index, underway
