"""What the routes do, and their replies. All of it blocks, so it runs off the server's event loop."""

import threading
from pathlib import Path

from jazz_nb.common.errors import UsageError
from jazz_nb.loop.control import Control
from jazz_nb.notebook import belonging
from jazz_nb.server.places import Request
from jazz_nb.views import cards, controls, paging, wire
from jazz_nb.views.export import ExportedFile, export_under_a_free_name
from jazz_nb.views.export.code import CodeCell, to_insert
from jazz_nb.views.inspector.handler import NOT_HERE, InspectorHandler
from jazz_nb.views.transcript import Transcript
from jazz_nb.views.wire import Wire

_written: dict[tuple[Path, Path, float, str, str], ExportedFile] = {}  # by folder, run, its progress, and format
_writing = threading.Lock()  # a double click is two requests
_inspecting = threading.Lock()  # the inspectors share their timelines


class Obeyed(Wire):
    """The reply to a control that was posted, or to a deletion."""


class RunCode(Wire):
    cells: list[CodeCell]


class RunOrigin(Wire):
    """Where a run was last driven. A kernel keeps its id when its notebook is renamed, and when it is restarted."""

    notebook: str  # its path on this server. Empty if the run has none, or that file is gone
    kernel: str
    cell: str  # the id of the cell that made the request


class RouteFailure(Wire):
    """The body of a reply whose status is an error."""

    message: str


def control(request: Request) -> Obeyed:
    folder = request.run()
    wanted = wire.parsed(controls.ControlRequest, request.body, controls.NOT_A_CONTROL)
    controls.obey(Control(folder, cards.cache_for(folder).state), wanted)
    return Obeyed()


def origin(request: Request) -> RunOrigin:
    folder = request.run()
    state = cards.cache_for(folder).state()
    notebook = request.place.served_as(belonging.notebook_of(folder))
    return RunOrigin(notebook=notebook, kernel=state.origin.kernel, cell=state.opened.origin.cell_id)


def delete(request: Request) -> Obeyed:
    """Its reproductions go too: they have no card, and each holds its code and what that printed."""
    run = request.run()
    for execution in (*run.reproductions(), run):
        execution.delete()
    return Obeyed()


def inspect(request: Request) -> Wire:
    if isinstance(request.body, dict) and request.body.get("type") == "export":  # which needs the right to write
        raise UsageError(NOT_HERE)
    with _inspecting:
        return InspectorHandler(request.run(with_files=True)).answer(request.body)


def export(request: Request) -> ExportedFile:
    """Return the file that a button exports. It is written again only when its run has gone on.

    Only the server remembers what it wrote. A note in a copied store could name any notebook, with no agreement in it.
    """
    transcript = Transcript.read(request.run(with_files=True))
    folder, suffix = request.place.folder, request.query.get("suffix", ".ipynb")
    key = folder, transcript.folder.path, transcript.state.at, transcript.status, suffix
    with _writing:
        if key not in _written or not _shows(folder / _written[key].name, request.run_id):
            _written[key] = export_under_a_free_name(transcript, folder, suffix)
        return _written[key]


def code(request: Request) -> RunCode:
    return RunCode(cells=to_insert(Transcript.read(request.run(with_files=True))))


def result_page(request: Request) -> paging.TextPage:
    wanted = wire.parsed(paging.PageRequest, request.body, "That asks for no page of a result. Reload the page.")
    return paging.page_of_result(wanted, request.run(with_files=True))


def _shows(path: Path, run: str) -> bool:
    """Whether the file is still the run's. It may have been deleted, and another may have taken its name."""
    return not path.is_symlink() and path.is_file() and run.encode() in path.read_bytes()
