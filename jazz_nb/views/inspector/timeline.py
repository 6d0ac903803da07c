"""A run cut into frames, one for each request to the model. Iterations would not do: a sub-agent counts its own.

The journal is replayed once. A frame keeps only what is small: its gauges, its totals and where its rows begin. The
state at any record is replayed when wanted, from the nearest checkpoint.
"""

import json
from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
from functools import reduce
from typing import Literal

from jazz_nb.common.errors import UsageError
from jazz_nb.common.formatting import printable
from jazz_nb.loop import messages
from jazz_nb.models.model import ModelRequest
from jazz_nb.output.results import TextSource
from jazz_nb.record import history
from jazz_nb.record.events import Asked, CallFinished, Compacted, Delegated, Json, Record, Replied
from jazz_nb.record.state import State
from jazz_nb.record.transitions import apply
from jazz_nb.store import journal
from jazz_nb.views import words
from jazz_nb.views.gauges import Gauges, gauges_of, meltdown_window
from jazz_nb.views.notices import Notice, NoticeKind
from jazz_nb.views.paging import (
    MessageReference,
    Reference,
    RequestReference,
    ResultReference,
    RunReference,
    SummaryReference,
)
from jazz_nb.views.transcript import Transcript

CHECKPOINT_EVERY = 100  # records. A state holds a whole history, so not each one is kept

LaneKind = NoticeKind | Literal["offload", "sub_agent"]


@dataclass(slots=True)
class Frame:
    """A request, and all that followed from it until the next."""

    first_item: int
    asked: Record | None = None  # its last try. Only the first frame of a run that has asked nothing lacks one
    iterations: tuple[int, ...] = ()  # the root agent's, and then each sub-agent's down to the one that asked
    pressure: float = 0.0
    gauges: Gauges | None = None
    tokens: int = 0  # this and the next two are the run's totals, at the frame's end
    cost: float | None = None
    elapsed: float = 0.0

    @property
    def depth(self) -> int:
        return max(0, len(self.iterations) - 1)


@dataclass(frozen=True, slots=True)
class Compaction:
    frame: int
    seq: int
    event: Compacted
    delegated_by: int | None  # the step that started the sub-agent whose history it is


@dataclass
class Timeline(Transcript):
    frames: list[Frame] = field(default_factory=lambda: [Frame(0)])
    compactions: list[Compaction] = field(default_factory=list)
    lanes: dict[LaneKind, list[int]] = field(default_factory=lambda: defaultdict(list))  # the frame of each occurrence
    _checkpoints: list[tuple[int, State]] = field(default_factory=list)
    _unanswered: tuple[int, int] | None = None  # the depth and iteration that a retry would have

    def frame(self, number: int) -> Frame:
        if not 1 <= number <= len(self.frames):
            raise UsageError(f"This run has no request {number}. Choose one from 1 to {len(self.frames)}.")
        return self.frames[number - 1]

    def items_of(self, number: int) -> range:
        """Return the indexes in the transcript of what belongs to this request."""
        end = self.frames[number].first_item if number < len(self.frames) else len(self.items)
        return range(self.frame(number).first_item, end)

    def number_of(self, index: int) -> int:
        """Return the request that an item of the transcript belongs to."""
        return bisect_right(self.frames, index, key=lambda frame: frame.first_item)

    def state_after(self, seq: int) -> State:
        start, state = self._checkpoints[bisect_right(self._checkpoints, seq, key=lambda kept: kept[0]) - 1]
        return reduce(apply, journal.read(self.folder.journal, after=start, limit=seq - start), state)

    def feed(self, record: Record, state: State) -> list[int]:
        state_before = self.state
        if not self._checkpoints or record.seq - self._checkpoints[-1][0] > CHECKPOINT_EVERY:
            self._checkpoints.append((self.record.seq, state_before))
        known = len(self.items)
        changed = super().feed(record, state)
        frame = self.frames[-1]
        event = record.event
        match event:
            case Asked():
                frame = self._frame_for(record, state, event.iteration, known)
            case Replied():
                self._unanswered = None
            case CallFinished():
                self._unanswered = None
                if event.offload:
                    self.lanes["offload"].append(len(self.frames))
                # The meltdown window is shown as the calls left it: an alarm empties it before the next request.
                if frame.gauges and frame.depth == state_before.depth == state.depth:
                    frame.gauges = frame.gauges.model_copy(update={"window": meltdown_window(self)})
            case Delegated():
                self.lanes["sub_agent"].append(len(self.frames))
            case Compacted():
                delegated_by = state.parent.waiting[0].step if state.parent else None
                self.compactions.append(Compaction(len(self.frames), record.seq, event, delegated_by))
        for notice in (item for item in self.items[known:] if isinstance(item, Notice)):
            self.lanes[notice.kind].append(len(self.frames))
        frame.tokens = state.usage.total_tokens
        frame.cost = state.cost
        frame.elapsed = state.elapsed
        return changed

    def _frame_for(self, record: Record, state: State, iteration: int, first_item: int) -> Frame:
        """Return the frame of a request. It is a new one, unless the request is a retry."""
        if self.frames[-1].asked and self._unanswered != (state.depth, iteration):
            self.frames.append(Frame(first_item))
        self._unanswered = (state.depth, iteration)
        frame = self.frames[-1]
        frame.asked = record
        frame.iterations = _iterations(state)
        frame.pressure = round(state.token_pressure, 4)
        frame.gauges = gauges_of(self)
        return frame


def _iterations(state: State | None) -> tuple[int, ...]:
    return (*_iterations(state.parent), state.iterations) if state else ()


def look_up(timeline: Timeline, reference: Reference) -> TextSource:
    """Return the long text that the pager asks for, or the file that holds it."""
    match reference:
        case ResultReference():
            return timeline.folder.result(reference.name)
        case RunReference():
            found = timeline.state.opened.prompt if reference.kind == "prompt" else timeline.answer
        case RequestReference():
            sent = sent_request(timeline, reference.request)
            whole = {"messages": sent.messages, "tools": sent.tools, "may_call_tools": sent.may_call_tools}
            found = json.dumps(whole if reference.kind == "request" else sent.tools, indent=1, ensure_ascii=False)
        case MessageReference():
            found = message_text(sent_request(timeline, reference.request).messages[reference.message - 1])
        case SummaryReference():
            compaction = timeline.compactions[reference.summary - 1]
            found = compaction.event.text if reference.kind == "summary" else replaced_history(timeline, compaction)
    return printable(found)


def sent_request(timeline: Timeline, number: int) -> ModelRequest:
    """Rebuild a request with the function that built it for the model, from the state that the run was in."""
    record = timeline.frame(number).asked
    if record is None or not isinstance(record.event, Asked):
        raise UsageError("This run has sent the model nothing.")

    def figure_url(name: str) -> str:
        return timeline.folder.figure_url(name) or f"({name} is no longer stored)"

    return messages.request(timeline.state_after(record.seq), record.event, figure_url)


def message_text(sent: Json) -> str:
    """Return a message as text to read. The request's JSON also has the ids, the images and the provider's fields."""
    content = sent["content"] or ""
    parts = [content] if isinstance(content, str) else [part.get("text", "[an image]") for part in content]
    reasoning = [f"[reasoning] {sent['reasoning_content']}"] if "reasoning_content" in sent else []
    return "\n".join(filter(None, [*reasoning, *parts, *words.calls(sent)]))


def replaced_history(timeline: Timeline, compaction: Compaction) -> str:
    """Return the history that a summary replaced, as the summarizer read it, after the earlier summary if any."""
    old = timeline.state_after(compaction.seq - 1).history[: compaction.event.cut]
    earlier = history.summary_in(old)
    return "\n\n".join(filter(None, [earlier and f"[the earlier summary]\n{earlier}", history.as_text(old)]))


def put_back(compaction: Compaction) -> str:
    """Return the identifiers that were put back. The message has an opening paragraph, the summary, and then these."""
    return compaction.event.text.partition("\n\n")[2].removeprefix(compaction.event.summary).strip()
