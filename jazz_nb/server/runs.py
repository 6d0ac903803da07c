"""What the routes do, and their replies. All of it blocks, so it runs off the server's event loop.

The replies are released. A field may be added to them or to the models in them, and none may be removed or renamed.
"""

from pydantic import TypeAdapter

from jazz_nb.core.errors import JazzError, UsageError
from jazz_nb.runtime.control import Control
from jazz_nb.server.places import Place
from jazz_nb.store.folder import RunFolder
from jazz_nb.views import cards, controls, notebook, wire
from jazz_nb.views.export import ExportedFile, export_under_a_free_name
from jazz_nb.views.transcript import Transcript
from jazz_nb.views.wire import Wire

_CONTROL: TypeAdapter[controls.ControlRequest] = TypeAdapter(controls.ControlRequest)


class RunListing(Wire):
    """The newest runs of a folder, out of `total`."""

    runs: list[cards.ListedRun]
    total: int


class Obeyed(Wire):
    """The reply to a control that was posted."""


class CodeCell(Wire):
    source: str
    tags: list[str]


class RunCode(Wire):
    cells: list[CodeCell]


class RouteFailure(Wire):
    """The body of a reply whose status is an error."""

    message: str


def listing(place: Place, limit: int) -> RunListing:
    folders = place.store.runs()
    return RunListing(runs=[_listed(place, folder) for folder in folders[:limit]], total=len(folders))


def control(place: Place, run_id: str, received: object) -> Obeyed:
    folder = place.run(run_id)
    place.check(folder)
    request = wire.parsed(_CONTROL, received)
    if request is None:
        raise UsageError(controls.NOT_A_CONTROL)
    controls.obey(Control(folder, cards.cache_for(folder).state), request)
    return Obeyed()


def code(place: Place, run_id: str) -> RunCode:
    """Return the code cells of the run's export. If they have outside effects, the first cell halts before them."""
    cells = notebook.notebook([_transcript(place, run_id)], lambda source, name: None).cells
    found = [cell for cell in cells if cell.cell_type == "code"]
    return RunCode(cells=[CodeCell(source=cell.source, tags=cell.metadata.get("tags", [])) for cell in found])


def export(place: Place, run_id: str) -> ExportedFile:
    return export_under_a_free_name(_transcript(place, run_id), place.folder, ".ipynb")


def _transcript(place: Place, run_id: str) -> Transcript:
    folder = place.run(run_id)
    place.check(folder, with_files=True)
    return Transcript.read(folder)


def _listed(place: Place, folder: RunFolder) -> cards.ListedRun:
    try:
        place.check(folder)
    except (JazzError, OSError) as error:
        return cards.unreadable(folder, error)
    return cards.listed_run(folder)
