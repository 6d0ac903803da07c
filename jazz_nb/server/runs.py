"""What the routes do, and their replies. All of it blocks, so it runs off the server's event loop.

The replies are released. A field may be added to them or to the models in them, and none may be removed or renamed.
"""

from pydantic import TypeAdapter

from jazz_nb.core.errors import JazzError, UsageError
from jazz_nb.runtime.control import Control
from jazz_nb.server import insertion, opened_notebooks, ordering
from jazz_nb.server.places import Place
from jazz_nb.store.folder import RunFolder
from jazz_nb.views import cards, controls, paging, wire
from jazz_nb.views.export import ExportedFile
from jazz_nb.views.transcript import Transcript
from jazz_nb.views.wire import Wire

_CONTROL: TypeAdapter[controls.ControlRequest] = TypeAdapter(controls.ControlRequest)
_PAGE: TypeAdapter[paging.PageRequest] = TypeAdapter(paging.PageRequest)


class RunListing(Wire):
    """The first runs of a folder, out of `total`: those that need the user, those at work, and then the newest."""

    runs: list[cards.ListedRun]
    total: int


class Obeyed(Wire):
    """The reply to a control that was posted."""


class RunCode(Wire):
    cells: list[insertion.CodeCell]


class RouteFailure(Wire):
    """The body of a reply whose status is an error."""

    message: str


def listing(place: Place, limit: int) -> RunListing:
    folders = ordering.ordered(place, place.runs())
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
    return RunCode(cells=insertion.cells_of(_transcript(place, run_id)))


def export(place: Place, run_id: str) -> ExportedFile:
    return opened_notebooks.notebook_for(_transcript(place, run_id), place.folder)


def result_page(place: Place, run_id: str, received: object) -> paging.TextPage:
    request = wire.parsed(_PAGE, received)
    if request is None:
        raise UsageError("That asks for no page of a result. Reload the page.")
    folder = place.run(run_id)
    place.check(folder, with_files=True)
    return paging.page_of_result(request, folder)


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
