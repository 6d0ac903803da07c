"""A run indexed by request. Iteration numbers would not do, because a sub-agent counts its own."""

from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass, field
from functools import reduce

from jazz_nb.core.errors import UsageError
from jazz_nb.core.events import Asked, CallFinished, Compacted, Delegated, Json, Record, Replied
from jazz_nb.core.state import State
from jazz_nb.core.transitions import apply
from jazz_nb.store import journal
from jazz_nb.store.folder import RunFolder
from jazz_nb.views import wire
from jazz_nb.views.follower import Follower
from jazz_nb.views.notices import Notice

CHECKPOINT_EVERY = 100  # records. A state holds a whole history, so the ones between are replayed when wanted


@dataclass(slots=True)
class Frame:
    """A request, and all that followed from it until the next."""

    first_item: int
    asked: Record | None = None  # its last try. Only the first frame of a run that has asked nothing lacks one
    iterations: tuple[int, ...] = ()  # the root agent's, and then each sub-agent's down to the one that asked
    pressure: float = 0.0
    gauges: Json | None = None
    tokens: int = 0  # this and the next two are the run's totals, at the frame's end
    cost: float | None = None
    elapsed: float = 0.0
    events: Counter[str] = field(default_factory=Counter)

    @property
    def depth(self) -> int:
        return max(0, len(self.iterations) - 1)


@dataclass(frozen=True, slots=True)
class Compaction:
    frame: int
    seq: int
    event: Compacted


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
        """The indexes in the transcript of what belongs to this request."""
        end = self.frames[number].first_item if number < len(self.frames) else len(self.transcript.items)
        return range(self.frame(number).first_item, end)

    def state_after(self, seq: int) -> State:
        start, state = self._checkpoints[bisect_right(self._checkpoints, seq, key=lambda kept: kept[0]) - 1]
        return reduce(apply, journal.read(self.folder.journal, after=start, limit=seq - start), state)

    def _take(self, record: Record, state: State) -> None:
        if not self._checkpoints or record.seq - self._checkpoints[-1][0] > CHECKPOINT_EVERY:
            self._checkpoints.append((self.moment[0].seq, self.moment[1]))
        known, depth = len(self.transcript.items), self.moment[1].depth
        super()._take(record, state)
        frame = self.frames[-1]
        match event := record.event:
            case Asked():
                frame = self._asked(record, state, event.iteration, known)
            case Replied():
                self._unanswered = None
            case CallFinished():
                self._unanswered = None
                frame.events.update(["Offload"] if event.offload else [])
                # Shown as the calls left it. An alarm empties it before the next request, and would never be seen.
                if frame.gauges and frame.depth == depth == state.depth:
                    frame.gauges["window"] = wire.window(self.transcript)
            case Delegated():
                frame.events["Sub-agent"] += 1
            case Compacted():
                self.compactions.append(Compaction(len(self.frames), record.seq, event))
        frame.events.update(item.title for item in self.transcript.items[known:] if isinstance(item, Notice))
        frame.tokens, frame.cost, frame.elapsed = state.usage.total_tokens, state.cost, state.elapsed

    def _asked(self, record: Record, state: State, iteration: int, first_item: int) -> Frame:
        if self.frames[-1].asked and self._unanswered != (state.depth, iteration):
            self.frames.append(Frame(first_item))
        self._unanswered, frame = (state.depth, iteration), self.frames[-1]
        frame.asked, frame.iterations, frame.pressure = record, _iterations(state), round(state.token_pressure, 4)
        frame.gauges = wire.gauges(self.transcript)
        return frame


def _iterations(state: State | None) -> tuple[int, ...]:
    return (*_iterations(state.parent), state.iterations) if state else ()
