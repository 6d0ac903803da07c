"""The long texts of a run, each under a reference that the pager can ask for."""

import json
import re

from jazz_nb.core import history, messages
from jazz_nb.core.errors import UsageError
from jazz_nb.core.events import Asked, Json
from jazz_nb.core.formatting import printable
from jazz_nb.core.model import ModelRequest
from jazz_nb.store.results import TextSource
from jazz_nb.views.inspector.timeline import Compaction, Timeline


def find(timeline: Timeline, ref: str) -> TextSource:
    """Any other reference is an offloaded result's."""
    match re.sub(r"\d+", "#", ref), [int(digits) for digits in re.findall(r"\d+", ref)]:
        case "your request", []:
            found = timeline.transcript.state.opened.prompt
        case "the answer", []:
            found = timeline.transcript.answer
        case "request #", [number]:
            found = _as_json(request(timeline, number))
        case "request #, tools", [number]:
            found = tools(request(timeline, number))
        case "request #, message #", [number, index]:
            found = message(request(timeline, number).messages[index - 1])
        case "summary #", [number]:
            found = timeline.compactions[number - 1].event.text
        case "before summary #", [number]:
            found = replaced(timeline, timeline.compactions[number - 1])
        case _:
            return timeline.folder.result(ref)
    return printable(found)


def request(timeline: Timeline, number: int) -> ModelRequest:
    """Made by the function that made it for the model, from the state that the run was in."""
    record = timeline.frame(number).asked
    if record is None or not isinstance(record.event, Asked):
        raise UsageError("This run has sent the model nothing.")
    state, folder = timeline.state_after(record.seq), timeline.folder
    return messages.request(
        state, record.event, lambda name: folder.figure_url(name) or f"({name} is no longer stored)"
    )


def tools(sent: ModelRequest) -> str:
    return json.dumps(sent.tools, indent=1, ensure_ascii=False)


def message(sent: Json) -> str:
    """For reading. The request's JSON also has the ids, the images and the provider's own fields."""
    content = sent["content"] or ""
    parts = [content] if isinstance(content, str) else [part.get("text", "[an image]") for part in content]
    reasoning = [f"[reasoning] {sent['reasoning_content']}"] if "reasoning_content" in sent else []
    calls = [f"{call['function']['name']}({call['function']['arguments']})" for call in sent.get("tool_calls", ())]
    return "\n".join(filter(None, [*reasoning, *parts, *calls]))


def replaced(timeline: Timeline, compaction: Compaction) -> str:
    """As the summarizer read it, after the earlier summary that it was to merge."""
    old = timeline.state_after(compaction.seq - 1).history[: compaction.event.cut]
    earlier = history.summary_in(old)
    return "\n\n".join(filter(None, [earlier and f"[the earlier summary]\n{earlier}", history.as_text(old)]))


def put_back(compaction: Compaction) -> str:
    """What follows the summary in its message. The paragraph before it only says what a summary is."""
    return compaction.event.text.partition("\n\n")[2].removeprefix(compaction.event.summary).strip()


def _as_json(sent: ModelRequest) -> str:
    whole = {"messages": sent.messages, "tools": sent.tools, "may_call_tools": sent.may_call_tools}
    return json.dumps(whole, indent=1, ensure_ascii=False)
