"""What the inspector's front end asks. Requests to the model count from 1, and pages from 0."""

from typing import Literal

from pydantic import NonNegativeInt

from jazz_nb.views.paging import FindRequest, ReadRequest
from jazz_nb.views.wire import Wire

Tab = Literal["calls", "sent", "summary"]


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
