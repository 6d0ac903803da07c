"""Answers the front end's questions about the runs that it was shown."""

import math
from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path

from pydantic import TypeAdapter

from jazz_nb.core.errors import UsageError
from jazz_nb.store.folder import RunFolder
from jazz_nb.views import cards, paging, wire
from jazz_nb.views.export import ExportedFile, export_under_a_free_name
from jazz_nb.views.inspector import documents, payloads
from jazz_nb.views.inspector.payloads import FrameDetail, Overview
from jazz_nb.views.inspector.questions import (
    ExportQuestion,
    FrameQuestion,
    OverviewQuestion,
    Question,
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
    pages: int


# The answer to each `type` of question.
ANSWERS: dict[str, type[Wire]] = {
    "start": FirstView,
    "runs": RunsPage,
    "overview": Overview,
    "frame": FrameDetail,
    "export": ExportedFile,
    "read": TextPage,
    "find": TextPage,
}
InspectorAnswer = FirstView | RunsPage | Overview | FrameDetail | ExportedFile | TextPage


class InspectorReply(Ticket):
    """The answer to a question, or why there is none."""

    answer: InspectorAnswer | None = None
    error: str | None = None


class InspectorHandler:
    def __init__(self, runs: Sequence[RunFolder], is_table: bool) -> None:
        self._runs = {folder.id: folder for folder in runs}
        self._is_table = is_table

    def answer(self, received: object) -> InspectorAnswer:
        question = wire.parsed(_QUESTION, received)
        if isinstance(question, StartQuestion):
            return FirstView(run=None if self._is_table else next(iter(self._runs)))
        if isinstance(question, RunsQuestion):
            return self._page_of_runs(question.page)
        if question is None or question.run not in self._runs:
            raise UsageError("The inspector was asked for something that it does not have. Run its cell again.")
        return _about(_timeline(self._runs[question.run]), question)

    def _page_of_runs(self, page: int) -> RunsPage:
        shown = list(self._runs.values())[page * RUNS : (page + 1) * RUNS]
        return RunsPage(entries=list(map(cards.listed_run, shown)), pages=math.ceil(len(self._runs) / RUNS))


def _about(timeline: Timeline, question: RunQuestion) -> InspectorAnswer:
    match question:
        case OverviewQuestion():
            timeline.catch_up()
            return payloads.overview(timeline)
        case FrameQuestion():
            return payloads.frame_detail(timeline, question.number, question.tab, question.page)
        case ExportQuestion():
            timeline.catch_up()
            return export_under_a_free_name(timeline.transcript, Path.cwd(), question.suffix)
        case _:
            return paging.page_for(question, partial(documents.look_up, timeline))
