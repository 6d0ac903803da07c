"""The transcript: a run's records as the things that a person wants to see. Every view starts from it.

A `Transcript` is fed one record at a time, and holds a list of items: remarks, steps, and the rows that one event
makes, such as notices. An item keeps its index for good. A step is replaced in its place as it goes from waiting to
running to finished, so a live view needs only the indexes that `feed` returns.

In the run's own process the observer feeds the transcript. Anywhere else a `Follower` does, from the journal.
"""

import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from jazz_nb.core import plans, text_calls
from jazz_nb.core.changes import RunChanges
from jazz_nb.core.effects import ON_FILES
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
    RanStep,
    Record,
    Replied,
    Traced,
)
from jazz_nb.core.formatting import one_line, printable
from jazz_nb.core.guards import delegation, inquiry
from jazz_nb.core.hazards import Hazard
from jazz_nb.core.report import OUTCOMES, caveats, report, title
from jazz_nb.core.state import State
from jazz_nb.core.summaries import Change, changes_of
from jazz_nb.store import evidence, replay
from jazz_nb.store.folder import RunFolder
from jazz_nb.views.notices import Notice, NoticeKind
from jazz_nb.views.rows import EventRow, Phase, row_of

MOST_WARNINGS = 5
GONE = "The process that drove this run is gone."


@dataclass(frozen=True, slots=True)
class Remark:
    """What the model said beside its calls."""

    text: str
    reasoning: str = ""
    depth: int = 0  # how many sub-agents down it is


@dataclass(frozen=True, slots=True)
class Step:
    """A call, and what has become of it so far."""

    call: Call
    started: float | None = None
    result: CallFinished | None = None
    seconds: float | None = None
    hazards: tuple[Hazard, ...] = ()
    asking: bool = False
    stranded: Phase | None = None  # how it stands, if it has started and nobody drives its run
    depth: int = 0

    @property
    def title(self) -> str:
        if self.result and self.result.plan:
            return f"plan: {plans.progress(self.result.plan)}"
        return title(self.call)

    @property
    def code(self) -> str | None:
        return self.call.code

    @property
    def offload(self) -> Offload | None:
        return self.result.offload if self.result else None

    @property
    def phase(self) -> Phase:
        if self.result:
            return self.result.outcome
        if self.asking:
            return "needs_approval"
        return "waiting" if self.started is None else self.stranded or "running"

    @property
    def has_run(self) -> bool:
        """Whether it started code or a tool of the user's. Waiting, delegating, plans and skills compute nothing."""
        if self.result and (self.result.plan is not None or self.result.skill):
            return False
        return self.started is not None and self.call.name not in (delegation.TOOL, inquiry.TOOL, "wait")

    @property
    def verdict(self) -> str:
        """How it went or what it waits for, in words. Empty if it simply worked."""
        if self.result is None:
            return OUTCOMES["unknown"] if self.phase == "unknown" else self.phase.replace("_", " ")
        if self.result.blocked:
            reason = printable(one_line(self.result.blocked.reason, 200))
            return f"stopped, so it may be part-done: it {reason}, which was not approved"
        return "" if self.result.outcome == "ok" else OUTCOMES[self.result.outcome]


Item = Remark | Step | EventRow


@dataclass(frozen=True, slots=True)
class Point:
    """The token pressure at which a request was sent."""

    iteration: int  # counted through the run, sub-agents' included
    pressure: float
    compacted: bool = False


@dataclass
class Transcript:
    folder: RunFolder
    state: State
    started: float
    items: list[Item] = field(default_factory=list)
    points: list[Point] = field(default_factory=list)
    fired: Counter[NoticeKind] = field(default_factory=Counter)
    labels: dict[str, tuple[str, str]] = field(default_factory=dict)  # a key in the meltdown window -> letter, title
    crashed: bool = False
    preface: list[Notice] = field(default_factory=list)  # said of the record when it stands in for a new run
    _traced: tuple[str, Traced] | None = None  # with the answer that it is of
    _changes: tuple[RunChanges, list[Change]] | None = None  # with what they are of
    _stages: set[str] = field(default_factory=set)  # of budget pressure, that the user has been told of
    _open_steps: dict[int, int] = field(default_factory=dict)  # step -> its index in `items`
    _held: dict[int, Step] = field(default_factory=dict)  # steps that come after a sub-agent's
    _letters: str = "ABCDEFGHIJ"  # the one that has been free for longest comes first

    @classmethod
    def read(cls, folder: RunFolder) -> "Transcript":
        return Follower(folder).transcript

    @property
    def status(self) -> str:
        return status_of(self.state, self.crashed)

    @property
    def is_live(self) -> bool:
        return not (self.state.ended or self.state.undo or self.crashed)

    @property
    def elapsed(self) -> float:
        """The run's time in seconds. While it works, that goes on between its records."""
        state = self.state
        is_counting = self.is_live and not state.waits_for_a_person
        return state.elapsed + (max(0.0, time.time() - state.at) if is_counting else 0)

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
    def ran_steps(self) -> list[RanStep]:
        return [RanStep(step.call, step.result) for step in self.steps if step.result and step.has_run]

    @property
    def warnings(self) -> list[Notice]:
        """The latest warnings, once each. They stay in sight when the steps are folded."""
        found = [item for item in self.items if isinstance(item, Notice) and item.kind == "warning"]
        return list(dict.fromkeys(found))[-MOST_WARNINGS:]

    @property
    def changes(self) -> list[Change]:
        run_changes = self.state.run_changes
        if self._changes is None or self._changes[0] is not run_changes:
            self._changes = run_changes, changes_of(run_changes)
        return self._changes[1]

    @property
    def caveats(self) -> list[str]:
        return caveats(self.state, self.crashed)

    @property
    def caveats_beside_changes(self) -> list[str]:
        """The caveats, without the writes and deletions that the changes tell of."""
        told = {(kind, change.name) for change in self.changes if change.kind == "file" for kind in ON_FILES}
        others = [effect for effect in self.state.effects if (effect.hazard.kind, effect.hazard.subject) not in told]
        return caveats(replace(self.state, effects=tuple(others)), self.crashed)

    def note_owner(self, has_owner: bool) -> None:
        """Take in whether a process drives the run, which no record says. Without one, no step is running."""
        self.crashed = not has_owner
        stranded: Phase | None = None if self.is_live else "waiting" if self.state.parked else "unknown"
        for index in self._open_steps.values():
            if isinstance(step := self.items[index], Step):
                self.items[index] = replace(step, stranded=stranded)

    def feed(self, record: Record, state: State) -> list[int]:
        """Take in a record and the state that it left. Return the indexes of the items that are new or changed."""
        depth_before = self.state.depth
        known = len(self.items)
        changed = []
        self.state = state
        event = record.event
        match event:
            case Asked():
                self._asked(event)
            case Replied():
                self._replied(event)
            case Extracted():
                self._requested(event.calls)
            case Assessed() | ApprovalRequested() | Answered() | CallStarted() | Delegated() | CallFinished():
                changed += self._advance(event, record.at)
                if state.depth < depth_before and isinstance(event, CallFinished):
                    self._relabel()
            case Halted() if event.partial.strip():
                self.items.append(Remark(event.partial, depth=state.depth))
            case Ended():
                return self._take_out(event.answer)
        self._add(row_of(event, state))
        return [*changed, *range(known, len(self.items))]

    def _add(self, row: EventRow | None) -> None:
        if row:
            self.items.append(row.model_copy(update={"depth": self.state.depth}))
        if isinstance(row, Notice):
            self.fired[row.kind] += 1

    def _asked(self, asked: Asked) -> None:
        state = self.state
        point = Point(state.all_replies + 1, round(state.token_pressure, 4), state.context.just_compacted)
        if self.points[-1:] != [point]:  # a retry is no new point
            self.points.append(point)
        if asked.pressure and not self._stages.issuperset(asked.stages):  # it is sent every time, and news once
            self._stages.update(asked.stages)
            self._add(Notice.of("budget_pressure", asked.pressure))

    def _replied(self, reply: Replied) -> None:
        if reply.text.strip() or reply.reasoning.strip():
            self.items.append(Remark(reply.text.strip(), reply.reasoning.strip(), self.state.depth))
        self._requested(reply.calls)

    def _requested(self, calls: tuple[Call, ...]) -> None:
        self._held |= {call.step: Step(call, depth=self.state.depth) for call in calls}
        self._release()

    def _release(self) -> None:
        """Add the held steps, up to and including one that delegates.

        Items stand in the order in which they happen, so a sub-agent's come before the rest of its parent's turn.
        """
        for step in [step for step in self._held.values() if step.depth == self.state.depth]:
            self._open_steps[step.call.step] = len(self.items)
            self.items.append(self._held.pop(step.call.step))
            if step.call.name == delegation.TOOL:
                return

    def _advance(
        self, event: Assessed | ApprovalRequested | Answered | CallStarted | Delegated | CallFinished, at: float
    ) -> list[int]:
        """Bring a step up to date. Return its index, unless the step is new to `items`."""
        held = self._held.pop(event.step, None)
        if held:  # it was turned down without running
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
        """Give the step's key a letter if it is new to the meltdown window, and free the letters of keys that left."""
        keys = self.state.detector.keys
        for gone in [key for key in self.labels if key not in keys]:
            letter, _ = self.labels.pop(gone)
            self._letters += letter
        key = step.call.key
        if key in keys and key not in self.labels:
            self.labels[key] = (self._letters[0], step.title)
            self._letters = self._letters[1:]

    def _relabel(self) -> None:
        """Label the parent's meltdown window again, after a sub-agent's had taken its place."""
        for item in reversed(self.items):
            if self.labels.keys() >= set(self.state.detector.keys):
                return
            if isinstance(item, Step):
                self._label(item)

    def _take_out(self, answer: str) -> list[int]:
        """Empty the last remark if it is the answer, which every view shows on its own. Return its index if so."""
        for index in reversed(range(max(0, len(self.items) - 2), len(self.items))):
            item = self.items[index]
            if isinstance(item, Remark) and item.text and answer.startswith(text_calls.spoken(item.text)):
                self.items[index] = replace(item, text="")
                return [index]
        return []


class Follower:
    """Keeps a transcript up with a journal that someone else writes."""

    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder
        alive = folder.has_owner  # asked first, or a run that ends meanwhile would pass for crashed
        moments = replay.moments(folder)
        self.moment: replay.Moment = next(moments)
        first, state = self.moment
        self.transcript = Transcript(folder, state, first.at)
        self._take_all(moments, alive)

    def catch_up(self) -> None:
        alive = self.folder.has_owner
        self._take_all(replay.moments(self.folder, self.moment), alive)

    def _take_all(self, moments: Iterable[replay.Moment], alive: bool) -> None:
        for record, state in moments:
            self._take(record, state)
        self.transcript.note_owner(alive)

    def _take(self, record: Record, state: State) -> None:
        self.transcript.feed(record, state)
        self.moment = (record, state)


def status_of(state: State, crashed: bool) -> str:
    if state.ended:
        return state.ended.status
    if crashed or state.undo:  # whoever undoes a run owns it, and does not drive it
        return "crashed"
    return "awaiting_approval" if state.question else "running"


def answer_of(state: State, crashed: bool) -> str:
    if state.ended:
        return state.ended.answer
    if state.undo:
        return report(state, "crashed", GONE)
    if crashed:
        return report(state, "crashed", f"{GONE} It can be resumed.")
    return report(state, "awaiting_approval", "The run is waiting for an answer.") if state.question else ""


def traced_of(folder: RunFolder, state: State, crashed: bool) -> Traced:
    """Return the run's own check of its answer. A report from the record has none, nor has a journal of format 1."""
    if state.limits.check_answer == "off":
        return Traced(figures=())
    if state.ended and state.traced:
        return state.traced
    return evidence.check(folder, state, answer_of(state, crashed), status_of(state, crashed))
