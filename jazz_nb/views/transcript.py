"""The transcript: a run's records as the things that a person wants to see. Every view starts from it.

A `Transcript` is fed one record at a time, and holds a list of items: remarks, steps and notices. An item keeps its
index for good. A step is replaced in its place as it goes from waiting to running to finished, so a live view needs
only the indexes that `feed` returns. A view in the run's own process feeds it. Any other calls `catch_up`.
"""

import json
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

from jazz_nb.answers import evidence
from jazz_nb.common.formatting import one_line, plural, printable
from jazz_nb.guards import delegation, inquiry
from jazz_nb.loop import plans
from jazz_nb.loop.report import OUTCOMES, report, title
from jazz_nb.models.text_calls import spoken
from jazz_nb.record.changes import RunChanges
from jazz_nb.record.events import (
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
    KernelClosed,
    Offload,
    Outcome,
    RanStep,
    Recalled,
    Record,
    Replied,
    Resumed,
    Traced,
)
from jazz_nb.record.hazards import Hazard
from jazz_nb.record.state import State
from jazz_nb.store import journal, replay
from jazz_nb.store.folder import RunFolder
from jazz_nb.undo.summaries import Change, changes_of
from jazz_nb.views import markup
from jazz_nb.views.notices import Notice, NoticeKind, notice_of

MOST_WARNINGS = 5
GONE = "The process that drove this run is gone."

Phase = Literal["waiting", "needs_approval", "running"] | Outcome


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
    stranded: Phase | None = None  # its phase, if it has started and nobody drives its run
    depth: int = 0

    @property
    def title(self) -> str:
        if self.result and self.result.plan:
            plan = self.result.plan
            has_begun = any(item.status == "done" for item in plan)
            return f"plan: {plans.progress(plan) if has_begun else plural(len(plan), 'item')}"
        if self.is_a_question:
            return f"{inquiry.TOOL}: {one_line(markup.as_plain_line(self.arguments['question']), 100)}"
        return title(self.call)

    @property
    def is_a_question(self) -> bool:
        return self.call.name == inquiry.TOOL and "question" in self.call.arguments

    @property
    def code(self) -> str | None:
        return self.call.code

    @property
    def arguments(self) -> dict[str, str]:
        """Each as text. A text keeps its lines, since it may be a query."""
        given = self.call.arguments.items()
        return {name: each if isinstance(each, str) else json.dumps(each, ensure_ascii=False) for name, each in given}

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


Item = Remark | Step | Notice


@dataclass(frozen=True, slots=True)
class Point:
    """The token pressure at which a request was sent."""

    iteration: int  # counted through the run, sub-agents' included
    pressure: float
    compacted: bool = False


@dataclass
class Standing:
    """A run's status and answer, and which figures of that answer its results showed."""

    folder: RunFolder
    state: State
    crashed: bool  # if it has not ended: no process drives it

    @property
    def status(self) -> str:
        if self.state.ended:
            return self.state.ended.status
        if self.crashed or self.state.undo:  # an undo holds the run's lock, but does not drive it
            return "crashed"
        return "awaiting_approval" if self.state.question else "running"

    @property
    def answer(self) -> str:
        state = self.state
        if state.ended:
            return state.ended.answer
        if state.undo:
            return report(state, "crashed", GONE)
        if self.crashed:
            return report(state, "crashed", f"{GONE} It can be resumed.")
        return report(state, "awaiting_approval", "The run is waiting for an answer.") if state.question else ""

    @property
    def reason(self) -> str:
        """Why a run that nobody drives is not done."""
        state = self.state
        if state.ended is None:
            return GONE
        cause = state.halted or state.closing
        return cause.reason if cause else state.ended.answer

    @property
    def traced(self) -> Traced:
        """The run's own check of its answer. A report from the record has none, nor has a journal of format 1."""
        if self.state.limits.check_answer == "off":
            return Traced(figures=())
        if self.state.ended and self.state.traced:
            return self.state.traced
        return evidence.check(self.folder, self.state, self.answer, self.status)

    @property
    def untraced(self) -> list[str]:
        return self.traced.untraced(self.answer)


@dataclass
class Transcript(Standing):
    record: Record  # the newest
    started: float
    items: list[Item] = field(default_factory=list)
    points: list[Point] = field(default_factory=list)
    fired: Counter[NoticeKind] = field(default_factory=Counter)
    labels: dict[str, tuple[str, str]] = field(default_factory=dict)  # a key in the meltdown window -> letter, title
    preface: list[Notice] = field(default_factory=list)  # shown above a recorded answer that is reused
    kernel_was_closed: bool = False  # the one that last drove it, and on purpose
    _traced: tuple[str, Traced] | None = None  # the answer that was checked, and the result
    _changes: tuple[RunChanges, list[Change]] | None = None  # the record of changes, and its summaries
    _stages: set[str] = field(default_factory=set)  # the stages of budget pressure that have had a notice
    _open_steps: dict[int, int] = field(default_factory=dict)  # step -> its index in `items`
    _held: dict[int, Step] = field(default_factory=dict)  # steps that are added once the sub-agent before them is done
    _letters: str = "ABCDEFGHIJ"  # the one that has been free for longest comes first

    @classmethod
    def read(cls, folder: RunFolder) -> Self:
        has_owner = folder.has_owner  # asked first, or a run that ends meanwhile would pass for crashed
        moments = replay.moments(folder)
        first, state = next(moments)
        transcript = cls(folder, state, crashed=False, record=first, started=first.at)
        transcript._follow(moments, has_owner)
        return transcript

    def catch_up(self) -> None:
        """Take in what another process or thread has added to the journal."""
        has_owner = self.folder.has_owner
        self._follow(replay.moments(self.folder, (self.record, self.state)), has_owner)

    @property
    def traced(self) -> Traced:
        answer = self.answer
        if self._traced is None or self._traced[0] != answer:
            self._traced = answer, super().traced
        return self._traced[1]

    @property
    def is_own(self) -> bool:
        """Whether all of the run is this user's. If not, its records may say anything, even of what its code did."""
        return not self.state.is_adopted and self._is_signed

    @cached_property
    def _is_signed(self) -> bool:
        return journal.is_signed(self.folder.journal)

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
    def steps(self) -> list[Step]:
        return [item for item in self.items if isinstance(item, Step)]

    @property
    def standing_steps(self) -> list[Step]:
        """Those that were not taken back."""
        taken_back = self.state.taken_back
        return [step for step in self.steps if not taken_back or step.call.step > taken_back.step]

    @property
    def ran_steps(self) -> list[RanStep]:
        return [RanStep(step.call, step.result) for step in self.standing_steps if step.result and step.has_run]

    @property
    def warnings(self) -> list[Notice]:
        """The latest warnings, once each. They stay in sight when the steps are folded."""
        found = [item for item in self.items if isinstance(item, Notice) and item.kind == "warning"]
        return list(dict.fromkeys(found))[-MOST_WARNINGS:]

    @property
    def changes(self) -> list[Change]:
        run_changes = self.state.all_changes
        if self._changes is None or self._changes[0] is not run_changes:
            self._changes = run_changes, changes_of(run_changes)
        return self._changes[1]

    def note_owner(self, has_owner: bool) -> None:
        """Take in whether a process drives the run, which no record says. Without one, no step is running."""
        self.crashed = not has_owner
        stranded: Phase | None = None if self.is_live else "waiting" if self.state.parked else "unknown"
        for index in self._open_steps.values():
            if isinstance(step := self.items[index], Step):
                self.items[index] = replace(step, stranded=stranded)

    def feed(self, record: Record, state: State) -> list[int]:
        """Take in a record and the state that it left. Return the indexes of the items that are new or changed."""
        known = len(self.items)
        changed = []
        self.record, self.state = record, state
        event = record.event
        match event:
            case KernelClosed() | Resumed():
                self.kernel_was_closed = isinstance(event, KernelClosed)
            case Asked():
                self._asked(event)
            case Replied():
                self._replied(event)
            case Extracted() | Recalled():
                self._requested(event.calls)
            case Assessed() | ApprovalRequested() | Answered() | CallStarted() | Delegated() | CallFinished():
                changed += self._advance(event, record.at)
            case Halted() if event.partial.strip():
                self.items.append(Remark(event.partial, depth=state.depth))
            case Ended():
                return self._take_out(state.reply.text if state.evaluated and state.reply else event.answer)
        self._add(notice_of(event, state))
        return [*changed, *range(known, len(self.items))]

    def _follow(self, moments: Iterable[replay.Moment], has_owner: bool) -> None:
        for record, state in moments:
            self.feed(record, state)
        self.note_owner(has_owner)

    def _add(self, notice: Notice | None) -> None:
        if notice:
            self.items.append(notice.model_copy(update={"depth": self.state.depth}))
            self.fired[notice.kind] += 1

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
            self._label_the_window()
            if step.call.name == delegation.TOOL and not held:
                self._release()
        return [] if held else [index]

    def _label_the_window(self) -> None:
        """Free the letters of the keys that have left the meltdown window, and give one to each key that is new."""
        keys = self.state.detector.keys
        for gone in [key for key in self.labels if key not in keys]:
            letter, _ = self.labels.pop(gone)
            self._letters += letter
        for key in keys:  # after a sub-agent, its parent's whole window is new
            if key not in self.labels:
                finished = (item for item in reversed(self.items) if isinstance(item, Step) and item.result)
                self.labels[key] = (self._letters[0], next(step.title for step in finished if step.call.key == key))
                self._letters = self._letters[1:]

    def _take_out(self, answer: str) -> list[int]:
        """Empty the last remark if it is the answer, which every view shows on its own. Return its index if so."""
        for index in reversed(range(max(0, len(self.items) - 2), len(self.items))):
            item = self.items[index]
            if isinstance(item, Remark) and item.text and spoken(answer).startswith(spoken(item.text)):
                self.items[index] = replace(item, text="")
                return [index]
        return []
