"""What the inspector shows of a run: an overview, and one frame at a time. None of it grows with the run."""

import math
from typing import Literal

from jazz_nb.common.formatting import clip, duration, money, one_line, printable
from jazz_nb.record.events import Asked
from jazz_nb.views import beside, marks, rows, wire, words
from jazz_nb.views.cards import Card, card_of
from jazz_nb.views.gauges import Gauges
from jazz_nb.views.inspector.timeline import LaneKind, Timeline, message_text, put_back, replaced_history, sent_request
from jazz_nb.views.notices import Notice, title_of
from jazz_nb.views.rows import Row
from jazz_nb.views.transcript import Step
from jazz_nb.views.wire import Html, Wire

COLUMNS = 500
ROWS = 20  # on a page
MESSAGES = 12  # on a page
MESSAGE_TEXT = 2_000  # characters. The pager has the rest
TEXT = rows.IN_A_WIDGET.text

Tab = Literal["calls", "sent", "summary"]


class Lane(Wire):
    """The frames in which one kind of thing happened, thinned to what can be drawn."""

    kind: LaneKind
    title: str
    count: int
    marks: list[int]


class Overview(Wire):
    """A whole run, over `count` frames. `version` changes when the run does."""

    card: Card
    version: int
    count: int
    unit: Literal["iteration", "request"]  # what a frame is called. Sub-agents count their own iterations
    pressure: list[float]
    threshold: float
    spent: list[float]
    priced: bool
    lanes: list[Lane]


class StepPlace(Wire):
    """The frame that shows a step, and the page in it."""

    number: int
    page: int


class MarkedAnswer(Wire):
    """A run's answer. `places` has each step that a figure leads to."""

    html: Html
    whole: bool
    notices: list[Notice]
    places: dict[int, StepPlace]


class EarlierStep(Wire):
    """A step of the frame `number`."""

    number: int
    row: Row


class CallsTab(Wire):
    """What followed from a request. The last page of the last frame has the answer.

    Until a step of a live run's newest frame has finished, `last_finished` is the one that did before.
    """

    tab: Literal["calls"] = "calls"
    pages: int
    rows: list[Row]
    answer: MarkedAnswer | None
    last_finished: EarlierStep | None


class WholeRow(Wire):
    row: Row


class Excerpt(Wire):
    """The start of a text that has this many characters."""

    text: str
    characters: int
    whole: bool


class SentMessage(Wire):
    """A message to the model. `pressure` says that it is the budget pressure, which only this request had."""

    number: int
    role: str
    line: str
    pressure: bool
    excerpt: Excerpt


class SentTab(Wire):
    """What a request held. Its pages count from the end, where a request differs from the one before."""

    tab: Literal["sent"] = "sent"
    pages: int
    messages: list[SentMessage]
    count: int
    tools: int
    may_call_tools: bool


class ShownSummary(Wire):
    """A summary beside what it replaced. `after` is the frame that it follows."""

    number: int
    after: int
    delegated_by: int | None  # the step that started the sub-agent whose history it is
    turns: int
    trimmed: bool
    restored: int
    lost: int
    replaced: Excerpt
    written: Excerpt
    identifiers: Excerpt


class SummaryTab(Wire):
    """The newest summary by the end of a frame. `earlier` and `later` are the frames that its neighbours follow."""

    tab: Literal["summary"] = "summary"
    pages: int  # one for each summary that follows the same frame
    count: int
    earlier: int | None
    later: int | None
    summary: ShownSummary | None


class FrameDetail(Wire):
    """One frame, with a page of one tab. `previous` and `next` are the nearest frames that have a mark in a lane."""

    number: int
    iterations: list[int]  # the root agent's, and then each sub-agent's down to the one that asked
    gauges: Gauges | None
    spent: str
    elapsed: str
    previous: int | None
    next: int | None
    page: int
    content: CallsTab | SentTab | SummaryTab


def overview(timeline: Timeline) -> Overview:
    frames = timeline.frames
    state = timeline.state
    spent = [frame.tokens if state.cost is None else round(frame.cost or 0, 6) for frame in frames]
    return Overview(
        card=card_of(timeline),
        version=timeline.record.seq,
        count=len(frames),
        unit="request" if any(frame.depth for frame in frames) else "iteration",
        pressure=wire.peaks([frame.pressure for frame in frames], COLUMNS),
        threshold=state.limits.compact_at,
        spent=wire.peaks(spent, COLUMNS),
        priced=state.cost is not None,
        lanes=[
            Lane(kind=kind, title=_title(kind), count=len(numbers), marks=wire.spaced(numbers, len(frames), COLUMNS))
            for kind, numbers in timeline.lanes.items()
        ],
    )


def frame_detail(timeline: Timeline, number: int, tab: Tab, page: int) -> FrameDetail:
    frame = timeline.frame(number)
    content = _calls if tab == "calls" else _sent if tab == "sent" else _summaries
    eventful = set().union(*timeline.lanes.values())
    return FrameDetail(
        number=number,
        iterations=list(frame.iterations),
        gauges=frame.gauges,
        spent=f"{words.amount(frame.tokens)} tokens" if frame.cost is None else money(frame.cost),
        elapsed=duration(frame.elapsed),
        previous=max((other for other in eventful if other < number), default=None),
        next=min((other for other in eventful if other > number), default=None),
        page=page,
        content=content(timeline, number, page),
    )


def _title(kind: LaneKind) -> str:
    if kind == "offload":
        return "Offload"
    return "Sub-agent" if kind == "sub_agent" else title_of(kind)


def _calls(timeline: Timeline, number: int, page: int) -> CallsTab:
    items = timeline.items_of(number)
    shown = items[page * ROWS : (page + 1) * ROWS]
    is_end = number == len(timeline.frames) and shown.stop == items.stop and timeline.status != "running"
    return CallsTab(
        pages=math.ceil(len(items) / ROWS),
        rows=[rows.row_at(timeline, index, rows.IN_A_WIDGET) for index in shown],
        answer=_answer(timeline) if is_end else None,
        last_finished=_last_finished(timeline) if number == len(timeline.frames) and timeline.is_live else None,
    )


def _last_finished(timeline: Timeline) -> EarlierStep | None:
    """Return the newest step that has finished, unless it is in the newest frame."""
    for index in reversed(range(len(timeline.items))):
        if isinstance(step := timeline.items[index], Step) and step.result:
            if (number := timeline.number_of(index)) == len(timeline.frames):
                return None
            return EarlierStep(number=number, row=rows.row_at(timeline, index, rows.IN_A_WIDGET))
    return None


def _answer(timeline: Timeline) -> MarkedAnswer:
    notices = beside.notices(timeline)
    cited = {figure.step for figure in timeline.traced.figures}
    return MarkedAnswer(
        html=marks.html(timeline, TEXT, typeset=True),
        whole=len(timeline.answer) <= TEXT,
        notices=[notice.model_copy(update={"text": printable(notice.text)}) for notice in notices],
        places={
            item.call.step: _place(timeline, index)
            for index, item in enumerate(timeline.items)
            if isinstance(item, Step) and item.call.step in cited
        },
    )


def _place(timeline: Timeline, index: int) -> StepPlace:
    number = timeline.number_of(index)
    return StepPlace(number=number, page=(index - timeline.frame(number).first_item) // ROWS)


def _sent(timeline: Timeline, number: int, page: int) -> SentTab:
    record = timeline.frame(number).asked
    if record is None:
        return SentTab(pages=0, messages=[], count=0, tools=0, may_call_tools=False)
    request = sent_request(timeline, number)
    count = len(request.messages)
    has_pressure = isinstance(record.event, Asked) and bool(record.event.pressure)
    end = max(0, count - page * MESSAGES)
    messages = []
    for index in range(max(0, end - MESSAGES), end):
        text = printable(message_text(request.messages[index]))
        messages.append(
            SentMessage(
                number=index + 1,
                role=request.messages[index]["role"],
                line=one_line(text, 160),
                pressure=has_pressure and index == count - 1,
                excerpt=_excerpt(text, MESSAGE_TEXT),
            )
        )
    return SentTab(
        pages=math.ceil(count / MESSAGES),
        messages=messages,
        count=count,
        tools=len(request.tools),
        may_call_tools=request.may_call_tools,
    )


def _summaries(timeline: Timeline, number: int, page: int) -> SummaryTab:
    compactions = timeline.compactions
    made = [each for each in compactions if each.frame <= number]
    pages = sum(each.frame == made[-1].frame for each in made)
    first = len(made) - pages  # the index of the summary on the first page
    return SummaryTab(
        pages=pages,
        count=len(compactions),
        earlier=made[first - 1].frame if first else None,
        later=compactions[len(made)].frame if len(made) < len(compactions) else None,
        summary=_summary(timeline, first + min(page, pages - 1)) if made else None,
    )


def _summary(timeline: Timeline, index: int) -> ShownSummary:
    compaction = timeline.compactions[index]
    event = compaction.event
    return ShownSummary(
        number=index + 1,
        after=compaction.frame,
        delegated_by=compaction.delegated_by,
        turns=event.turns,
        trimmed=event.trimmed,
        restored=event.restored,
        lost=event.lost,
        replaced=_excerpt(replaced_history(timeline, compaction), TEXT),
        written=_excerpt(event.summary, TEXT),
        identifiers=_excerpt(put_back(compaction), TEXT),
    )


def _excerpt(text: str, limit: int) -> Excerpt:
    text = printable(text)
    return Excerpt(text=clip(text, limit), characters=len(text), whole=len(text) <= limit)
