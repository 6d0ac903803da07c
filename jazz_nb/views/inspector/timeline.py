"""A run cut into frames, one for each request to the model. Iterations would not do: a sub-agent counts its own.

The journal is replayed once. A frame keeps only what is small: its gauges, its totals and where its rows begin. The
state at any record is replayed when wanted, from the nearest checkpoint.
"""

from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass, field
from functools import reduce
from typing import Literal

from jazz_nb.core.errors import UsageError
from jazz_nb.core.events import Asked, CallFinished, Compacted, Delegated, Record, Replied
from jazz_nb.core.state import State
from jazz_nb.core.transitions import apply
from jazz_nb.store import journal
from jazz_nb.store.folder import RunFolder
from jazz_nb.views.gauges import Gauges, gauges_of, meltdown_window
from jazz_nb.views.notices import Notice, NoticeKind
from jazz_nb.views.transcript import Follower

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
    events: Counter[LaneKind] = field(default_factory=Counter)

    @property
    def depth(self) -> int:
        return max(0, len(self.iterations) - 1)


@dataclass(frozen=True, slots=True)
class Compaction:
    frame: int
    seq: int
    event: Compacted
    delegated_by: int | None  # the step that started the sub-agent whose history it is


class Timeline(Follower):
    def __init__(self, folder: RunFolder) -> None:
        self.frames = [Frame(0)]
        self.compactions: list[Compaction] = []
        self._checkpoints: list[tuple[int, State]] = []
        self._unanswered: tuple[int, int] | None = None  # the depth and iteration that a retry would have
        super().__init__(folder)

    def frame(self, number: int) -> Frame:
        if not 1 <= number <= len(self.frames):
            raise UsageError(f"This run has no request {number}. Choose one from 1 to {len(self.frames)}.")
        return self.frames[number - 1]

    def items(self, number: int) -> range:
        """Return the indexes in the transcript of what belongs to this request."""
        end = self.frames[number].first_item if number < len(self.frames) else len(self.transcript.items)
        return range(self.frame(number).first_item, end)

    def number_of(self, index: int) -> int:
        """Return the request that an item of the transcript belongs to."""
        return bisect_right(self.frames, index, key=lambda frame: frame.first_item)

    def state_after(self, seq: int) -> State:
        start, state = self._checkpoints[bisect_right(self._checkpoints, seq, key=lambda kept: kept[0]) - 1]
        return reduce(apply, journal.read(self.folder.journal, after=start, limit=seq - start), state)

    def _take(self, record: Record, state: State) -> None:
        record_before, state_before = self.moment
        if not self._checkpoints or record.seq - self._checkpoints[-1][0] > CHECKPOINT_EVERY:
            self._checkpoints.append((record_before.seq, state_before))
        known = len(self.transcript.items)
        super()._take(record, state)
        frame = self.frames[-1]
        event = record.event
        match event:
            case Asked():
                frame = self._asked(record, state, event.iteration, known)
            case Replied():
                self._unanswered = None
            case CallFinished():
                self._unanswered = None
                if event.offload:
                    frame.events["offload"] += 1
                # The meltdown window is shown as the calls left it: an alarm empties it before the next request.
                if frame.gauges and frame.depth == state_before.depth == state.depth:
                    frame.gauges = frame.gauges.model_copy(update={"window": meltdown_window(self.transcript)})
            case Delegated():
                frame.events["sub_agent"] += 1
            case Compacted():
                delegated_by = state.parent.waiting[0].step if state.parent else None
                self.compactions.append(Compaction(len(self.frames), record.seq, event, delegated_by))
        frame.events.update(item.kind for item in self.transcript.items[known:] if isinstance(item, Notice))
        frame.tokens = state.usage.total_tokens
        frame.cost = state.cost
        frame.elapsed = state.elapsed

    def _asked(self, record: Record, state: State, iteration: int, first_item: int) -> Frame:
        """Return the frame of a request. It is a new one, unless the request is a retry."""
        if self.frames[-1].asked and self._unanswered != (state.depth, iteration):
            self.frames.append(Frame(first_item))
        self._unanswered = (state.depth, iteration)
        frame = self.frames[-1]
        frame.asked = record
        frame.iterations = _iterations(state)
        frame.pressure = round(state.token_pressure, 4)
        frame.gauges = gauges_of(self.transcript)
        return frame


def _iterations(state: State | None) -> tuple[int, ...]:
    return (*_iterations(state.parent), state.iterations) if state else ()
