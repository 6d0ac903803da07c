"""The front end's questions about the runs that it was shown, and their answers. Frames count from 1, pages from 0."""

import math
from functools import lru_cache, partial
from pathlib import Path
from typing import Literal

from pydantic import NonNegativeInt

from jazz_nb.common.errors import UsageError
from jazz_nb.notebook import signposts
from jazz_nb.store.folder import RunFolder, Store
from jazz_nb.views import cards, paging, rows, wire
from jazz_nb.views.export import ExportedFile, export_under_a_free_name
from jazz_nb.views.inspector import payloads
from jazz_nb.views.inspector.payloads import FrameDetail, Overview, Tab, WholeRow
from jazz_nb.views.inspector.timeline import Timeline, look_up
from jazz_nb.views.paging import FindRequest, ReadRequest, TextPage
from jazz_nb.views.wire import Wire

RUNS = 15  # on a page of the table
NOT_HERE = "The inspector was asked for something that it does not have. Run its cell again."


# A widget lasts as long as its kernel, so it holds no timeline of its own. A dropped one is read again.
_timeline = lru_cache(4)(Timeline.read)


class Ticket(Wire):
    """What a question carries and its reply repeats, because all views of a widget hear all its replies."""

    ticket: str


class StartQuestion(Wire):
    type: Literal["start"]


class RunsQuestion(Wire):
    type: Literal["runs"]
    page: NonNegativeInt


class AboutARun(Wire):
    run: str


class OverviewQuestion(AboutARun):
    type: Literal["overview"]


class FrameQuestion(AboutARun):
    type: Literal["frame"]
    number: int
    tab: Tab
    page: NonNegativeInt


class RowQuestion(AboutARun):
    """Asks for all of a row that was cut."""

    type: Literal["row"]
    index: NonNegativeInt


class ExportQuestion(AboutARun):
    type: Literal["export"]
    suffix: str


class ReadQuestion(AboutARun, ReadRequest):
    pass


class FindQuestion(AboutARun, FindRequest):
    pass


RunQuestion = OverviewQuestion | FrameQuestion | RowQuestion | ExportQuestion | ReadQuestion | FindQuestion
Question = StartQuestion | RunsQuestion | RunQuestion


class FirstView(Wire):
    """The run that the inspector opens on. Without one it opens on the table of runs."""

    run: str | None


class RunsPage(Wire):
    entries: list[cards.ListedRun]
    page: int
    pages: int


InspectorAnswer = FirstView | RunsPage | Overview | FrameDetail | WholeRow | ExportedFile | TextPage


class InspectorReply(Ticket):
    """The answer to a question, or why there is none."""

    answer: InspectorAnswer | None = None
    error: str | None = None


class InspectorHandler:
    """Answers questions about one run, or about the runs that a store has when it is asked."""

    def __init__(self, subject: RunFolder | Store) -> None:
        self._subject = subject

    def answer(self, received: object) -> InspectorAnswer:
        question: Question = wire.parsed(Question, received, NOT_HERE)
        if isinstance(question, StartQuestion):
            return FirstView(run=self._subject.id if isinstance(self._subject, RunFolder) else None)
        if isinstance(question, RunsQuestion):
            return self._page_of_runs(question.page)
        folder = next((run for run in self._runs() if run.id == question.run), None)
        if folder is None or not folder.journal.exists():
            raise UsageError(NOT_HERE)
        return _about(_timeline(folder), question)

    def _runs(self) -> list[RunFolder]:
        return [self._subject] if isinstance(self._subject, RunFolder) else signposts.runs_of(self._subject)

    def _page_of_runs(self, page: int) -> RunsPage:
        """Return that page, or the last one if runs have been deleted since."""
        runs = self._runs()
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
            return WholeRow(row=rows.row_at(timeline, question.index, rows.UNCUT))
        case ExportQuestion():
            timeline.catch_up()
            return export_under_a_free_name(timeline, Path.cwd(), question.suffix)
        case _:
            return paging.page_for(question, partial(look_up, timeline))
