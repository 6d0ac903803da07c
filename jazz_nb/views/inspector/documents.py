"""The long texts of a run, looked up by the references that the pager asks for."""

import json

from jazz_nb.core import history, messages
from jazz_nb.core.errors import UsageError
from jazz_nb.core.events import Asked, Json
from jazz_nb.core.formatting import printable
from jazz_nb.core.model import ModelRequest
from jazz_nb.store.results import TextSource
from jazz_nb.views import words
from jazz_nb.views.inspector.timeline import Compaction, Timeline
from jazz_nb.views.paging import (
    MessageReference,
    Reference,
    RequestReference,
    ResultReference,
    RunReference,
    SummaryReference,
)


def look_up(timeline: Timeline, reference: Reference) -> TextSource:
    """Return the text, or the file that holds it."""
    match reference:
        case ResultReference():
            return timeline.folder.result(reference.name)
        case RunReference():
            transcript = timeline.transcript
            found = transcript.state.opened.prompt if reference.kind == "prompt" else transcript.answer
        case RequestReference():
            sent = request(timeline, reference.request)
            found = _as_json(sent) if reference.kind == "request" else _indented(sent.tools)
        case MessageReference():
            found = message(request(timeline, reference.request).messages[reference.message - 1])
        case SummaryReference():
            compaction = timeline.compactions[reference.summary - 1]
            found = compaction.event.text if reference.kind == "summary" else replaced(timeline, compaction)
    return printable(found)


def request(timeline: Timeline, number: int) -> ModelRequest:
    """Rebuild a request with the function that built it for the model, from the state that the run was in."""
    record = timeline.frame(number).asked
    if record is None or not isinstance(record.event, Asked):
        raise UsageError("This run has sent the model nothing.")

    def figure_url(name: str) -> str:
        return timeline.folder.figure_url(name) or f"({name} is no longer stored)"

    return messages.request(timeline.state_after(record.seq), record.event, figure_url)


def message(sent: Json) -> str:
    """Return a message as text to read. The request's JSON also has the ids, the images and the provider's fields."""
    content = sent["content"] or ""
    parts = [content] if isinstance(content, str) else [part.get("text", "[an image]") for part in content]
    reasoning = [f"[reasoning] {sent['reasoning_content']}"] if "reasoning_content" in sent else []
    return "\n".join(filter(None, [*reasoning, *parts, *words.calls(sent)]))


def replaced(timeline: Timeline, compaction: Compaction) -> str:
    """Return the history that a summary replaced, as the summarizer read it, after the earlier summary if any."""
    old = timeline.state_after(compaction.seq - 1).history[: compaction.event.cut]
    earlier = history.summary_in(old)
    return "\n\n".join(filter(None, [earlier and f"[the earlier summary]\n{earlier}", history.as_text(old)]))


def put_back(compaction: Compaction) -> str:
    """Return the identifiers that were put back. The message has an opening paragraph, the summary, and then these."""
    return compaction.event.text.partition("\n\n")[2].removeprefix(compaction.event.summary).strip()


def _as_json(sent: ModelRequest) -> str:
    return _indented({"messages": sent.messages, "tools": sent.tools, "may_call_tools": sent.may_call_tools})


def _indented(value: object) -> str:
    return json.dumps(value, indent=1, ensure_ascii=False)
