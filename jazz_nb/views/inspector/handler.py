"""Answers the front end's questions about the runs that it was shown."""

import math
from functools import lru_cache, partial
from pathlib import Path

from pydantic import TypeAdapter

from jazz_nb.core.errors import UsageError
from jazz_nb.store.folder import RunFolder, Store
from jazz_nb.views import cards, paging, wire
from jazz_nb.views.export import ExportedFile, export_under_a_free_name
from jazz_nb.views.inspector import documents, payloads
from jazz_nb.views.inspector.payloads import FrameDetail, Overview, WholeRow
from jazz_nb.views.inspector.questions import (
    ExportQuestion,
    FrameQuestion,
    OverviewQuestion,
    Question,
    RowQuestion,
    RunQuestion,
    RunsQuestion,
    StartQuestion,
    Ticket,
)
from jazz_nb.views.inspector.timeline import Timeline
from jazz_nb.views.paging import TextPage
from jazz_nb.views.wire import Wire

RUNS = 15  # on a page of the table

_QUESTION: TypeAdapter[Question] = TypeAdapter(Question)

# A widget lasts as long as its kernel, so it holds no timeline of its own. One that was dropped is replayed.
_timeline = lru_cache(4)(Timeline)


class FirstView(Wire):
    """The run that the inspector opens on. Without one it opens on the table of runs."""

    run: str | None


class RunsPage(Wire):
    entries: list[cards.ListedRun]
    page: int
    pages: int


# The answer to each `type` of question.
ANSWERS: dict[str, type[Wire]] = {
    "start": FirstView,
    "runs": RunsPage,
    "overview": Overview,
    "frame": FrameDetail,
    "row": WholeRow,
    "export": ExportedFile,
    "read": TextPage,
    "find": TextPage,
}
InspectorAnswer = FirstView | RunsPage | Overview | FrameDetail | WholeRow | ExportedFile | TextPage


class InspectorReply(Ticket):
    """The answer to a question, or why there is none."""

    answer: InspectorAnswer | None = None
    error: str | None = None


class InspectorHandler:
    """Its subject is one run, or a store with whatever runs that has by now."""

    def __init__(self, subject: RunFolder | Store) -> None:
        self._subject = subject

    def answer(self, received: object) -> InspectorAnswer:
        question = wire.parsed(_QUESTION, received)
        if isinstance(question, StartQuestion):
            return FirstView(run=self._subject.id if isinstance(self._subject, RunFolder) else None)
        if isinstance(question, RunsQuestion):
            return self._page_of_runs(question.page)
        if question is None or (folder := self._run(question.run)) is None:
            raise UsageError("The inspector was asked for something that it does not have. Run its cell again.")
        return _about(_timeline(folder), question)

    def _run(self, run_id: str) -> RunFolder | None:
        folder = self._subject if isinstance(self._subject, RunFolder) else self._subject.run(run_id)
        return folder if folder.id == run_id and folder.journal.exists() else None

    def _page_of_runs(self, page: int) -> RunsPage:
        """Return that page, or the last one if runs have been deleted since."""
        runs = [self._subject] if isinstance(self._subject, RunFolder) else self._subject.runs()
        pages = math.ceil(len(runs) / RUNS)
        page = max(0, min(page, pages - 1))
        return RunsPage(entries=list(map(cards.listed_run, runs[page * RUNS :][:RUNS])), page=page, pages=pages)


def _about(timeline: Timeline, question: RunQuestion) -> InspectorAnswer:
    match question:
        case OverviewQuestion():
            timeline.catch_up()
            return payloads.overview(timeline)
        case FrameQuestion():
            return payloads.frame_detail(timeline, question.number, question.tab, question.page)
        case RowQuestion():
            return payloads.whole_row(timeline, question.index)
        case ExportQuestion():
            timeline.catch_up()
            return export_under_a_free_name(timeline.transcript, Path.cwd(), question.suffix)
        case _:
            return paging.page_for(question, partial(documents.look_up, timeline))
