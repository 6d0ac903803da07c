"""The projection: a run's records as the things that a person wants to see. Every view renders this."""

from collections import Counter
from dataclasses import dataclass, field, replace

from jazz_nb.core import text_calls
from jazz_nb.core.events import (
    Answered,
    ApprovalRequested,
    Asked,
    Assessed,
    Call,
    CallFinished,
    CallStarted,
    Delegated,
    Ended,
    Extracted,
    Halted,
    Offload,
    Record,
    Replied,
    Traced,
)
from jazz_nb.core.guards import delegation
from jazz_nb.core.hazards import Hazard
from jazz_nb.core.report import OUTCOMES, caveats, report, title
from jazz_nb.core.state import State
from jazz_nb.store import evidence, replay
from jazz_nb.store.folder import RunFolder
from jazz_nb.views.notices import WARNING, Notice, notice_of


@dataclass(frozen=True, slots=True)
class Remark:
    text: str
    reasoning: str = ""
    depth: int = 0  # how many sub-agents down it is


@dataclass(frozen=True, slots=True)
class Step:
    call: Call
    started: float | None = None
    result: CallFinished | None = None
    seconds: float | None = None
    hazards: tuple[Hazard, ...] = ()
    asking: bool = False
    depth: int = 0

    @property
    def title(self) -> str:
        return title(self.call)

    @property
    def code(self) -> str | None:
        return self.call.code

    @property
    def offload(self) -> Offload | None:
        return self.result.offload if self.result else None

    @property
    def phase(self) -> str:
        if self.result:
            return self.result.outcome
        return "needs approval" if self.asking else "waiting" if self.started is None else "running"

    @property
    def has_run(self) -> bool:
        """Whether it started code or a tool of the user's. Waiting and delegating compute nothing."""
        return self.started is not None and self.call.name not in (delegation.TOOL, "wait")

    @property
    def verdict(self) -> str:
        """Words for how it went, unless it simply worked."""
        return self.phase if self.result is None else "" if self.phase == "ok" else OUTCOMES[self.result.outcome]


Item = Remark | Step | Notice


@dataclass(frozen=True, slots=True)
class Point:
    """Token pressure as a request left."""

    iteration: int  # counted through the run, sub-agents' included
    pressure: float
    compacted: bool = False


@dataclass(frozen=True, slots=True)
class Slot:
    """A call in the meltdown window. Calls with one key share a letter, and a colour by that letter."""

    letter: str
    title: str
    repeated: bool


@dataclass
class Transcript:
    folder: RunFolder
    state: State
    started: float
    items: list[Item] = field(default_factory=list)
    points: list[Point] = field(default_factory=list)
    fired: Counter[str] = field(default_factory=Counter)  # notices by title
    crashed: bool = False
    preface: list[Notice] = field(default_factory=list)  # said of the record when it stands in for a new run
    _traced: tuple[str, Traced] | None = None  # with the answer that it is of
    _stages: set[str] = field(default_factory=set)
    _open_steps: dict[int, int] = field(default_factory=dict)  # step -> its index in `items`
    _held: dict[int, Step] = field(default_factory=dict)  # steps that come after a sub-agent's
    _labels: dict[str, tuple[str, str]] = field(default_factory=dict)  # a key in the window -> letter, title
    _letters: str = "ABCDEFGHIJ"  # the one that has been free for longest comes first

    @classmethod
    def read(cls, folder: RunFolder) -> "Transcript":
        alive = folder.has_owner
        moments = replay.moments(folder)
        first, state = next(moments)
        transcript = cls(folder, state, first.at)
        for moment in moments:
            transcript.feed(*moment)
        transcript.crashed = not alive
        return transcript

    @property
    def status(self) -> str:
        return status_of(self.state, self.crashed)

    @property
    def answer(self) -> str:
        return answer_of(self.state, self.crashed)

    @property
    def traced(self) -> Traced:
        answer = self.answer
        if self._traced is None or self._traced[0] != answer:
            self._traced = answer, traced_of(self.folder, self.state, self.crashed)
        return self._traced[1]

    @property
    def untraced(self) -> list[str]:
        return self.traced.untraced(self.answer)

    @property
    def steps(self) -> list[Step]:
        return [item for item in self.items if isinstance(item, Step)]

    @property
    def warnings(self) -> list[Notice]:
        """What the user should see even with the steps folded away."""
        return list(dict.fromkeys(item for item in self.items if isinstance(item, Notice) and item.title == WARNING))

    @property
    def caveats(self) -> list[str]:
        return caveats(self.state, self.crashed)

    @property
    def window(self) -> list[Slot]:
        keys = self.state.detector.keys
        return [Slot(*self._labels[key], repeated=keys.count(key) > 1) for key in keys]

    def feed(self, record: Record, state: State) -> list[int]:
        """Returns the indexes of the items that are new or changed."""
        before, self.state, known, changed = self.state, state, len(self.items), []
        match event := record.event:
            case Asked():
                self._asked(event)
            case Replied():
                self._replied(event)
            case Extracted():
                self._requested(event.calls)
            case Assessed() | ApprovalRequested() | Answered() | CallStarted() | Delegated() | CallFinished():
                changed += self._advance(event, record.at)
                if state.depth < before.depth and isinstance(event, CallFinished):
                    self._relabel()
            case Halted() if event.partial.strip():
                self.items.append(Remark(event.partial, depth=state.depth))
            case Ended():
                return self._take_out(event.answer)
        self._notify(notice_of(event, state))
        return [*changed, *range(known, len(self.items))]

    def _notify(self, notice: Notice | None) -> None:
        if notice:
            self.items.append(replace(notice, depth=self.state.depth))
            self.fired[notice.title] += 1

    def _asked(self, asked: Asked) -> None:
        point = Point(
            self.state.all_replies + 1, round(self.state.token_pressure, 4), self.state.context.just_compacted
        )
        if self.points[-1:] != [point]:  # a retry is no new point
            self.points.append(point)
        if asked.pressure and not self._stages.issuperset(asked.stages):  # it is sent every time, and news once
            self._stages.update(asked.stages)
            self._notify(Notice("warning", "Budget pressure", asked.pressure))

    def _replied(self, reply: Replied) -> None:
        if reply.text.strip() or reply.reasoning.strip():
            self.items.append(Remark(reply.text.strip(), reply.reasoning.strip(), self.state.depth))
        self._requested(reply.calls)

    def _requested(self, calls: tuple[Call, ...]) -> None:
        self._held |= {call.step: Step(call, depth=self.state.depth) for call in calls}
        self._release()

    def _release(self) -> None:
        """Items stand in the order in which they happen, so a sub-agent's come before the rest of its parent's turn."""
        for step in [step for step in self._held.values() if step.depth == self.state.depth]:
            self._open_steps[step.call.step] = len(self.items)
            self.items.append(self._held.pop(step.call.step))
            if step.call.name == delegation.TOOL:
                return

    def _advance(
        self, event: Assessed | ApprovalRequested | Answered | CallStarted | Delegated | CallFinished, at: float
    ) -> list[int]:
        if held := self._held.pop(event.step, None):  # it was turned down without running
            self._open_steps[event.step] = len(self.items)
            self.items.append(held)
        index = self._open_steps[event.step]
        step = self.items[index]
        assert isinstance(step, Step)
        step = replace(step, asking=isinstance(event, ApprovalRequested))
        match event:
            case Assessed():
                step = replace(step, hazards=event.hazards)
            case CallStarted() | Delegated():
                step = replace(step, started=at)
            case CallFinished():
                is_timed = step.started is not None and event.outcome != "unknown"
                step = replace(step, result=event, seconds=at - (step.started or at) if is_timed else None)
                del self._open_steps[event.step]
        self.items[index] = step
        if isinstance(event, CallFinished):
            self._label(step)
            if step.call.name == delegation.TOOL and not held:
                self._release()
        return [] if held else [index]

    def _label(self, step: Step) -> None:
        keys = self.state.detector.keys
        for gone in [key for key in self._labels if key not in keys]:
            self._letters += self._labels.pop(gone)[0]
        if (key := step.call.key) in keys and key not in self._labels:
            self._labels[key], self._letters = (self._letters[0], step.title), self._letters[1:]

    def _relabel(self) -> None:
        """A sub-agent's window has given way to its parent's."""
        for item in reversed(self.items):
            if self._labels.keys() >= set(self.state.detector.keys):
                return
            if isinstance(item, Step):
                self._label(item)

    def _take_out(self, answer: str) -> list[int]:
        """The last remark turned out to be the answer, which every view shows on its own."""
        for index in reversed(range(max(0, len(self.items) - 2), len(self.items))):
            if (
                isinstance(item := self.items[index], Remark)
                and item.text
                and answer.startswith(text_calls.spoken(item.text))
            ):
                self.items[index] = replace(item, text="")
                return [index]
        return []


def status_of(state: State, crashed: bool) -> str:
    if state.ended:
        return state.ended.status
    return "crashed" if crashed else "awaiting_approval" if state.question else "running"


def answer_of(state: State, crashed: bool) -> str:
    if state.ended:
        return state.ended.answer
    if crashed:
        return report(state, "crashed", "The process that drove this run is gone. It can be resumed.")
    return report(state, "awaiting_approval", "The run is waiting for an answer.") if state.question else ""


def traced_of(folder: RunFolder, state: State, crashed: bool) -> Traced:
    """Return the run's own check of its answer. A report from the record has none, nor has a journal of format 1."""
    if state.limits.check_answer == "off":
        return Traced(figures=())
    if state.ended and state.traced:
        return state.traced
    return evidence.check(folder, state, answer_of(state, crashed), status_of(state, crashed))
