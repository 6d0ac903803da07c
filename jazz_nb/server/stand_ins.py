"""Puts a run's outputs in place of the one that stood in for them, where the kernel could not.

A kernel tells only the page that executed the cell. So after a reload, a closed tab or the kernel's death, the
notebook would keep a widget that is gone. There are three ways by which it gets the outputs, all from the journal:

    a page has the notebook open    the extension asks for them
    the notebook is saved           they are put in on the way to disk
    nobody has it open              the server waits for the run to end, and saves the notebook itself

A page may be gone before the stand-in is saved, or before the run starts. So a cell is given one for each run of its
own that the file cannot know of: one that is live, or that has gone on since the file was saved.
"""

import asyncio
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import nbformat
from jupyter_core.utils import ensure_async
from jupyter_server.serverapp import ServerApp
from tornado.ioloop import PeriodicCallback
from tornado.web import HTTPError

from jazz_nb.common.errors import JazzError
from jazz_nb.masking.secrets import mask
from jazz_nb.output.displays import WIDGET, metadata_of
from jazz_nb.record.events import Json
from jazz_nb.server.listing import Glance, glances
from jazz_nb.server.places import Place, Request
from jazz_nb.store.folder import RunFolder
from jazz_nb.views import cards, cell_outputs, wire
from jazz_nb.views.cell_outputs import Underway
from jazz_nb.views.transcript import Transcript
from jazz_nb.views.wire import Wire

LOOK_EVERY = 2_000  # milliseconds
PATIENCE = 6.0  # seconds. An open page is also without a connection for a moment, as after its kernel's death


class CellText(Wire):
    id: str
    source: str


class OpenNotebook(Wire):
    """A notebook as a page has it, with its file's name."""

    name: str
    cells: list[CellText]


class MissedRuns(Wire):
    """The stand-ins that a notebook's file lacks, by the index of their cell."""

    outputs: dict[int, Json]


class CellOutputs(Wire):
    """The nbformat outputs of a run, or null while it is under way."""

    outputs: list[Json] | None


def outputs_for(request: Request) -> CellOutputs:
    return CellOutputs(outputs=_outputs(request.place, request.body))


def _outputs(place: Place, received: object) -> list[Json] | None:
    underway = wire.parsed(Underway, received, "That does not say where a run is. Execute the cell again.")
    place = place.with_store(underway.store)
    folder = place.run(underway.run)
    if cards.cache_for(folder).card().live:
        return None
    place.check(folder, with_files=True)
    return cell_outputs.of_run(Transcript.read(folder), underway.with_steps)


def missed_by(request: Request) -> MissedRuns:
    page = wire.parsed(OpenNotebook, request.body, "That is no notebook. Reload the page.")
    runs = _lately(request.place, page.name)
    return MissedRuns(outputs=_in_their_cells([run.folder for run in runs], page.cells))


@dataclass
class Absence:
    """The time for which a notebook has had a kernel and no page."""

    began: float
    runs: set[RunFolder] = field(default_factory=set)  # that have gone on in it, and whose end is not saved yet


class StandIns:
    """Replaces the stand-ins in the notebooks that the server saves, and saves those that no page has open."""

    def __init__(self, server: ServerApp) -> None:
        self._server = server
        self._looked = time.time()
        self._absences: dict[str, Absence] = {}  # by the notebook's path
        server.io_loop.add_callback(PeriodicCallback(self._look, LOOK_EVERY).start)

    def before_saving(self, path: str, notebook: Json) -> None:
        """Put in the outputs of the runs that have ended."""
        for outputs, index, underway in _stand_ins(notebook):
            with suppress(JazzError, OSError):  # then it stays, and its text says where to look
                if found := _outputs(Place.around(self._server, path), underway):
                    outputs[index : index + 1] = map(nbformat.from_dict, found)

    async def _look(self) -> None:
        """Attend to each notebook that has a kernel and no page. An open page would report our save as a conflict."""
        since, self._looked = self._looked, time.time()
        earlier, self._absences = self._absences, {}
        for session in await self._server.session_manager.list_sessions():
            if session["type"] == "notebook" and not session["kernel"]["connections"]:
                path = session["path"]
                self._absences[path] = earlier.get(path) or Absence(began=self._looked)
                with suppress(JazzError, OSError, HTTPError):  # the run or the notebook has been deleted
                    await self._attend(path, since, self._absences[path])

    async def _attend(self, path: str, since: float, absence: Absence) -> None:
        place = await asyncio.to_thread(Place.around, self._server, path)
        runs = await asyncio.to_thread(_lately, place, path, since)
        absence.runs.update(run.folder for run in runs)
        live = {run.folder for run in runs if run.is_live}
        if absence.runs == live or self._looked - absence.began < PATIENCE:
            return
        recent, absence.runs = absence.runs, live
        contents = self._server.contents_manager
        model = await ensure_async(contents.get(path, type="notebook"))
        cells = model["content"]["cells"]
        texts = [CellText(id=cell.get("id", ""), source=cell["source"]) for cell in cells]
        for index, output in _in_their_cells(list(recent), texts).items():
            saved = [underway["run"] for *_, underway in _stand_ins({"cells": [cells[index]]})]
            if cells[index]["cell_type"] == "code" and output["metadata"]["jazz_nb_run"] not in saved:
                cells[index]["outputs"] = [nbformat.from_dict(output)]
        if any(_stand_ins(model["content"])):
            await ensure_async(contents.save(model, path))


def _lately(place: Place, name: str, since: float = 0) -> list[Glance]:
    """Return a notebook's runs that are live, or that have gone on both since then and since it was saved."""
    notebook = place.notebook(name)
    since = max(since, notebook.stat().st_mtime)
    own = (run for run in glances(place) if run.notebook == notebook)
    return [run for run in own if run.is_live or run.folder.journal.stat().st_mtime > since]


def _in_their_cells(runs: list[RunFolder], cells: Sequence[CellText]) -> dict[int, Json]:
    """Return a stand-in for each cell's newest run. A cell that has come to ask for something else gets none."""
    stand_ins = {}
    for run in sorted(runs, key=lambda run: run.id):
        state = cards.cache_for(run).state()
        known = [index for index, cell in enumerate(cells) if cell.id == state.origin.cell_id]
        for index in known or range(len(cells)):  # an old notebook's cells get new ids whenever it is opened
            source = mask(cells[index].source).lstrip()
            is_its_request = source.startswith("%%agent") and state.opened.template in source
            if not state.undo and (is_its_request or source.startswith(f"%agent resume {run.id}")):
                stand_ins[index] = cell_outputs.stand_in(run, with_steps=False, widget={})  # the safer setting
                del stand_ins[index]["data"][WIDGET]
                break
    return stand_ins


def _stand_ins(notebook: Json) -> Iterator[tuple[list[Any], int, Any]]:
    """Yield each one's list of outputs, its index and where it says its run is. The last of a cell comes first."""
    for cell in notebook.get("cells", ()):
        outputs = cell.get("outputs", [])
        for index in reversed(range(len(outputs))):
            if underway := metadata_of(outputs[index]).get("jazz_nb_underway"):
                yield outputs, index, underway
