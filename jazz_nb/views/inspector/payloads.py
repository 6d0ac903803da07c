"""The inspector's parts as JSON, none of which grows with the run. The front end has the same shapes."""

from bisect import bisect_right
from collections import defaultdict

from jazz_nb.core.events import Asked, Json
from jazz_nb.core.formatting import clip, duration, money, one_line, printable
from jazz_nb.views import cards, marks, series, wire, words
from jazz_nb.views.inspector import documents
from jazz_nb.views.inspector.timeline import Timeline
from jazz_nb.views.notices import Notice
from jazz_nb.views.transcript import Step

COLUMNS = 500
ROWS = 20
MESSAGES = 12
SHOWN = 2_000  # characters of a message. The pager has the rest


def overview(timeline: Timeline) -> Json:
    frames, state = timeline.frames, timeline.transcript.state
    lanes: dict[str, list[int]] = defaultdict(list)
    for number, frame in enumerate(frames, 1):
        for title in frame.events.elements():
            lanes[title].append(number)
    spent = [frame.tokens if state.cost is None else round(frame.cost or 0, 6) for frame in frames]
    return {
        "card": cards.card(timeline.transcript),
        "version": timeline.moment[0].seq,
        "count": len(frames),
        "unit": "request" if any(frame.depth for frame in frames) else "iteration",
        "pressure": series.peaks([frame.pressure for frame in frames], COLUMNS),
        "threshold": state.limits.compact_at,
        "spent": series.peaks(spent, COLUMNS),
        "priced": state.cost is not None,
        "lanes": [
            {"title": title, "count": len(numbers), "marks": series.spaced(numbers, len(frames), COLUMNS)}
            for title, numbers in lanes.items()
        ],
    }


def moment(timeline: Timeline, number: int) -> Json:
    frame = timeline.frame(number)
    eventful = [other for other, each in enumerate(timeline.frames, 1) if each.events]
    return {
        "number": number,
        "iterations": frame.iterations,
        "gauges": frame.gauges,
        "spent": f"{words.amount(frame.tokens)} tokens" if frame.cost is None else money(frame.cost),
        "elapsed": duration(frame.elapsed),
        "previous": max((other for other in eventful if other < number), default=None),
        "next": min((other for other in eventful if other > number), default=None),
    }


def calls(timeline: Timeline, number: int, page: int) -> Json:
    transcript, items = timeline.transcript, timeline.items(number)
    shown = items[page * ROWS : (page + 1) * ROWS]
    is_end = number == len(timeline.frames) and shown.stop == items.stop and transcript.status != "running"
    return {
        "rows": [wire.row(transcript, index) for index in shown],
        "pages": -(-len(items) // ROWS),
        "answer": _answer(timeline) if is_end else None,
    }


def _answer(timeline: Timeline) -> Json:
    transcript = timeline.transcript
    notices = marks.notices(transcript)
    if caveats := words.caveats(transcript):
        notices.append(Notice("warning", words.CAVEATS, "".join(f"\n{line}" for line in caveats)))
    cited = {figure.step for figure in transcript.traced.figures}
    return {
        "html": marks.html(transcript, wire.TEXT),
        "whole": len(transcript.answer) <= wire.TEXT,
        "notices": [{"tone": each.tone, "title": each.title, "text": printable(each.text)} for each in notices],
        "places": {
            item.call.step: _place(timeline, index)
            for index, item in enumerate(transcript.items)
            if isinstance(item, Step) and item.call.step in cited
        },
    }


def _place(timeline: Timeline, item: int) -> Json:
    """The request that an item of the transcript belongs to, and its page there."""
    number = bisect_right(timeline.frames, item, key=lambda frame: frame.first_item)
    return {"number": number, "page": (item - timeline.frame(number).first_item) // ROWS}


def sent(timeline: Timeline, number: int, page: int) -> Json:
    """Pages count from the end, where a request differs from the one before."""
    if (record := timeline.frame(number).asked) is None:
        return {"messages": [], "pages": 0, "count": 0, "tools": 0, "may_call_tools": False}
    request = documents.request(timeline, number)
    count, is_pressed = len(request.messages), isinstance(record.event, Asked) and bool(record.event.pressure)
    end = max(0, count - page * MESSAGES)
    messages = []
    for index in range(max(0, end - MESSAGES), end):
        text = printable(documents.message(message := request.messages[index]))
        facts = {"number": index + 1, "role": message["role"], "pressure": is_pressed and index == count - 1}
        messages.append(facts | {"line": one_line(text, 160), **_excerpt(text, SHOWN)})
    return {
        "messages": messages,
        "pages": -(-count // MESSAGES),
        "count": count,
        "tools": len(request.tools),
        "may_call_tools": request.may_call_tools,
    }


def summary(timeline: Timeline, number: int, page: int) -> Json:
    """The newest by the end of this request. There is a page for each, where a request was followed by several."""
    made = [each for each in timeline.compactions if each.frame <= number]
    pages = sum(each.frame == made[-1].frame for each in made)
    around = {
        "pages": pages,
        "count": len(timeline.compactions),
        "earlier": made[-pages - 1].frame if len(made) > pages else None,
        "later": timeline.compactions[len(made)].frame if len(made) < len(timeline.compactions) else None,
    }
    if not made:
        return around | {"summary": None}
    index = len(made) - pages + min(page, pages - 1)
    event = (compaction := made[index]).event
    found = {
        "number": index + 1,
        "after": compaction.frame,
        **event.model_dump(include={"turns", "trimmed", "restored", "lost"}),
        "replaced": _excerpt(printable(documents.replaced(timeline, compaction)), wire.TEXT),
        "written": _excerpt(printable(event.summary), wire.TEXT),
        "identifiers": _excerpt(printable(documents.put_back(compaction)), wire.TEXT),
    }
    return around | {"summary": found}


def _excerpt(text: str, limit: int) -> Json:
    return {"text": clip(text, limit), "characters": len(text), "whole": len(text) <= limit}
