"""What the front end may ask of the runs that it was shown."""

from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path

from jazz_nb.core.errors import UsageError
from jazz_nb.core.events import Json
from jazz_nb.store.folder import RunFolder
from jazz_nb.views import cards, paging
from jazz_nb.views.inspector import documents, payloads
from jazz_nb.views.inspector.timeline import Timeline
from jazz_nb.views.saving import save_new

RUNS = 15  # on a page of the table
_TABS = {"calls": payloads.calls, "sent": payloads.sent, "summary": payloads.summary}

# A widget lasts as long as its kernel, so it holds no timeline of its own. One that was dropped is replayed.
_timeline = lru_cache(4)(Timeline)


class Handler:
    def __init__(self, runs: Sequence[RunFolder], is_table: bool) -> None:
        self._runs, self._is_table = {folder.id: folder for folder in runs}, is_table

    def answer(self, request: Json) -> Json:
        match request:
            case {"type": "start"}:
                return {"run": None if self._is_table else next(iter(self._runs))}
            case {"type": "runs", "page": int(page)} if page >= 0:
                shown = list(self._runs.values())[page * RUNS : (page + 1) * RUNS]
                return {"entries": list(map(cards.entry, shown)), "pages": -(-len(self._runs) // RUNS)}
            case {"run": str(run)} if run in self._runs:
                if (answer := _about(_timeline(self._runs[run]), request)) is not None:
                    return answer
        raise UsageError("The inspector was asked for something that it does not have. Run its cell again.")


def _about(timeline: Timeline, request: Json) -> Json | None:
    match request:
        case {"type": "overview"}:
            timeline.catch_up()
            return payloads.overview(timeline)
        case {"type": "frame", "number": int(number), "tab": str(tab), "page": int(page)} if tab in _TABS and page >= 0:
            return payloads.moment(timeline, number) | {"tab": tab, "page": page} | _TABS[tab](timeline, number, page)
        case {"type": "export", "suffix": str(suffix)}:
            timeline.catch_up()
            return {"name": save_new(timeline.transcript, Path.cwd(), suffix).name}
    return paging.answer(request, partial(documents.find, timeline))
