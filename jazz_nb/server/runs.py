"""What the routes do, and their replies. All of it blocks, so it runs off the server's event loop."""

import threading
from contextlib import suppress
from enum import IntEnum
from pathlib import Path

from pydantic import TypeAdapter

from jazz_nb.common.errors import JazzError
from jazz_nb.loop.control import Control
from jazz_nb.record.events import Ended, Undone
from jazz_nb.server.places import Place
from jazz_nb.store import journal
from jazz_nb.store.folder import RunFolder
from jazz_nb.views import cards, controls, paging, wire
from jazz_nb.views.export import ExportedFile, export_under_a_free_name
from jazz_nb.views.export.code import CodeCell, to_insert
from jazz_nb.views.transcript import Transcript
from jazz_nb.views.wire import Wire

_CONTROL: TypeAdapter[controls.ControlRequest] = TypeAdapter(controls.ControlRequest)
_PAGE: TypeAdapter[paging.PageRequest] = TypeAdapter(paging.PageRequest)
_over: dict[Path, journal.JournalStamp] = {}  # each journal that was seen to be over, as it was then
_written: dict[tuple[Path, Path, float, str], ExportedFile] = {}  # by folder, run, and how far the run had come
_writing = threading.Lock()  # a double click is two requests


class RunListing(Wire):
    """The first runs of a folder, out of `total`: those that need the user, those at work, and then the newest."""

    runs: list[cards.ListedRun]
    total: int


class Obeyed(Wire):
    """The reply to a control that was posted."""


class RunCode(Wire):
    cells: list[CodeCell]


class RunOrigin(Wire):
    """Where a run was last driven. A kernel keeps its id when its notebook is renamed, and when it is restarted."""

    notebook: str  # its path on this server. Empty if the run has none, or that file is gone
    kernel: str


class RouteFailure(Wire):
    """The body of a reply whose status is an error."""

    message: str


def listing(place: Place, limit: int) -> RunListing:
    """Return the most urgent runs. Each poll looks at every run, and one that is known to be over costs a `stat`."""
    folders = sorted(place.runs(), key=lambda folder: (_urgency(place, folder), folder.id), reverse=True)
    return RunListing(runs=[_listed(place, folder) for folder in folders[:limit]], total=len(folders))


def control(place: Place, run_id: str, received: object) -> Obeyed:
    folder = place.run(run_id)
    request = wire.parsed(_CONTROL, received, controls.NOT_A_CONTROL)
    controls.obey(Control(folder, cards.cache_for(folder).state), request)
    return Obeyed()


def origin(place: Place, run_id: str) -> RunOrigin:
    folder = place.run(run_id)
    found = cards.cache_for(folder).state().origin
    return RunOrigin(notebook=place.served_as(folder.store.parent / found.notebook), kernel=found.kernel)


def export(place: Place, run_id: str) -> ExportedFile:
    """Return the notebook that "Open as notebook" opens. It is written again only when its run has gone on.

    Only the server remembers what it wrote. A note in a copied store could name any notebook, with no agreement in it.
    """
    transcript = Transcript.read(place.run(run_id, with_files=True))
    key = place.folder, transcript.folder.path, transcript.state.at, transcript.status
    with _writing:
        if key not in _written or not _shows(place.folder / _written[key].name, run_id):
            _written[key] = export_under_a_free_name(transcript, place.folder, ".ipynb")
        return _written[key]


def code(place: Place, run_id: str) -> RunCode:
    return RunCode(cells=to_insert(Transcript.read(place.run(run_id, with_files=True))))


def result_page(place: Place, run_id: str, received: object) -> paging.TextPage:
    request = wire.parsed(_PAGE, received, "That asks for no page of a result. Reload the page.")
    return paging.page_of_result(request, place.run(run_id, with_files=True))


def _listed(place: Place, folder: RunFolder) -> cards.ListedRun:
    try:
        place.check(folder)
    except (JazzError, OSError) as error:
        return cards.unreadable(folder, error)
    return cards.listed_run(folder)


class _Urgency(IntEnum):
    NONE = 0
    AT_WORK = 1
    NEEDS_THE_USER = 2


def _urgency(place: Place, folder: RunFolder) -> _Urgency:
    with suppress(JazzError, OSError):  # its entry in the listing says what is wrong
        if not _is_over(place, folder) and isinstance(card := cards.listed_run(folder), cards.CardWithControls):
            if (card.status == "awaiting_approval" and card.controls.question) or (card.live and card.controls.inquiry):
                return _Urgency.NEEDS_THE_USER
            if card.live:
                return _Urgency.AT_WORK
    return _Urgency.NONE


def _is_over(place: Place, folder: RunFolder) -> bool:
    """Whether its last record shows that it waits for nothing. A run that the server may not read raises."""
    if folder.journal in _over and _over[folder.journal] == journal.stamp(folder.journal):
        return True
    place.check(folder)
    stamp = journal.stamp(folder.journal)
    _, last = journal.ends(folder.journal)
    if isinstance(last.event, Undone) or (isinstance(last.event, Ended) and last.event.status != "awaiting_approval"):
        _over[folder.journal] = stamp
        return True
    return False


def _shows(path: Path, run: str) -> bool:
    """Whether the file is still the run's. It may have been deleted, and another may have taken its name."""
    return not path.is_symlink() and path.is_file() and run.encode() in path.read_bytes()
