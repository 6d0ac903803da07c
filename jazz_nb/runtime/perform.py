"""Performs the core's actions, and reports what came of them as events."""

import traceback
from collections.abc import Iterator
from dataclasses import dataclass

from jazz_nb.core import admission, compaction, messages
from jazz_nb.core.actions import (
    Action,
    Ask,
    Assess,
    AwaitAnswer,
    AwaitSteering,
    Choice,
    Compact,
    Delegate,
    HandBack,
    Inquire,
    RequestApproval,
    RunCalls,
    Summarize,
    Trace,
)
from jazz_nb.core.errors import JazzError, RunNotDone
from jazz_nb.core.events import (
    ApprovalLapsed,
    ApprovalRequested,
    Assessed,
    Call,
    CallFinished,
    Ended,
    Event,
    Faulted,
    Halted,
    Replied,
    Warned,
)
from jazz_nb.core.model import Completion, Delta
from jazz_nb.core.report import report
from jazz_nb.core.state import State
from jazz_nb.runtime import summarizer
from jazz_nb.runtime.arrivals import arrivals, has_arrivals
from jazz_nb.runtime.models import tokens
from jazz_nb.runtime.models.choice import UNMETERED, Models
from jazz_nb.runtime.models.relay import relay
from jazz_nb.runtime.output import outcomes
from jazz_nb.runtime.ports import Observer, Workspace
from jazz_nb.runtime.secrets import mask
from jazz_nb.runtime.stop import ABANDONED, StopSignal
from jazz_nb.runtime.tools import ask_user, delegate
from jazz_nb.runtime.tools.define import Invocation
from jazz_nb.runtime.tools.toolbox import Toolbox
from jazz_nb.store import evidence
from jazz_nb.store.folder import RunFolder
from jazz_nb.store.inbox import Inbox

PARKED = (
    "The run is parked, because nobody could be asked. Answer with `jazz-nb approve {id}` or `jazz-nb deny {id}`, "
    "and then resume it."
)


@dataclass(frozen=True, slots=True)
class Performer:
    models: Models
    tools: Toolbox
    workspace: Workspace
    folder: RunFolder
    stop_signal: StopSignal
    observer: Observer

    def arrivals(self, state: State) -> Iterator[Event]:
        return map(self._unless_abandoned, arrivals(Inbox(self.folder), self.stop_signal, state))

    def perform(self, choice: Choice, state: State) -> Iterator[Event]:
        if isinstance(choice, Action):
            yield from map(self._unless_abandoned, self._guarded(choice, state))
        elif isinstance(choice, Ended):
            yield from self._end(choice, state)
        else:
            yield choice

    def _unless_abandoned(self, event: Event) -> Event:
        """Pass an event on, unless the kernel is shutting down: that leaves the run as a kill does."""
        is_cut_off = isinstance(event, Halted) or (isinstance(event, CallFinished) and event.outcome == "stopped")
        if is_cut_off and self.stop_signal.halt is ABANDONED:
            raise RunNotDone(ABANDONED.reason)
        return event

    def _guarded(self, action: Action, state: State) -> Iterator[Event]:
        try:
            if self.stop_signal.sleep(state.pause, wakes=lambda: self._has_news(state)):  # news may change the action
                yield from self._act(action, state)
        except JazzError as error:
            yield Halted(status="failed", reason=str(error))
        except Exception as error:
            yield Halted(status="failed", reason=self._unforeseen(error))

    def _unforeseen(self, error: Exception) -> str:
        """Keep the traceback of what may be a bug of ours, and return what to tell the user."""
        said = f"The run failed with {type(error).__name__}: {error}"
        try:
            with self.folder.tracebacks.open("a", encoding="utf-8", errors="backslashreplace") as file:
                print(mask("".join(traceback.format_exception(error))), file=file)
        except OSError:  # a full disk may be the very cause
            return said
        return f"{said}\n\nThe traceback is in `{self.folder.tracebacks}`."

    def _act(self, action: Action, state: State) -> Iterator[Event]:
        match action:
            case Ask():
                yield from self._ask(action, state)
            case Assess(call):
                yield self._assess(self._invocation(call, state))
            case RequestApproval(call, reasons, repeats):
                yield ApprovalRequested(
                    step=call.step, reasons=reasons, inputs=self.workspace.inputs(call.code or ""), repeats=repeats
                )
            case AwaitAnswer():
                if not self.observer.ask(state, lambda: self._has_news(state)):
                    parked = report(state, "awaiting_approval", PARKED.format(id=self.folder.id))
                    yield from self._end(Ended(status="awaiting_approval", answer=parked), state)
            case Inquire(call):
                yield ask_user.pose(self._invocation(call, state))
            case AwaitSteering(call, until):
                yield from ask_user.await_steering(self._invocation(call, state), until, lambda: self._has_news(state))
            case RunCalls():
                yield from self._run(action, state)
            case Delegate(call):
                yield delegate.start(action, self._invocation(call, state))
            case HandBack(call, outcome, text, allowance):
                yield outcomes.of_text(self._invocation(call, state, allowance), text, outcome)
            case Summarize():
                yield from summarizer.attempt(action, state, self.models, self.stop_signal)
            case Compact():
                yield compaction.compacted(state, action, tokens.count)
            case Trace(answer, status):
                traced = evidence.check(self.folder, state, answer, status, lambda: self.stop_signal.halt is not None)
                yield self.stop_signal.halt or traced

    def _has_news(self, state: State) -> bool:
        return has_arrivals(Inbox(self.folder), self.stop_signal, state)

    def _end(self, ended: Ended, state: State) -> Iterator[Event]:
        """End the run, unless something has just arrived: it never ends with steering or an answer unread."""
        swept = self.workspace.sweep(state.run_changes)
        with Inbox(self.folder).locked():
            if not self._has_news(state):
                yield ended.model_copy(update={"changes": swept or None})
                self.workspace.prune(state.run_changes.after(swept), at_end=True)

    def _ask(self, action: Ask, state: State) -> Iterator[Event]:
        yield action.request
        written: list[str] = []
        request = messages.request(state, action.request, self.folder.figure_url)
        for piece in relay(self.models.main, request, lambda: self.stop_signal.halt is not None):
            match piece:
                case Delta():
                    written.append(piece.text)
                    self.observer.streamed(piece)
                case Completion():
                    yield from self._completed(piece, state)
                    return
                case Faulted():
                    yield piece
                    return
        if halt := self.stop_signal.halt:
            yield halt.model_copy(update={"partial": "".join(written)})

    def _completed(self, completion: Completion, state: State) -> Iterator[Event]:
        cost = self.models.cost(self.models.main, completion)
        if fault := completion.fault:
            yield fault.model_copy(update={"usage": completion.usage, "cost": cost})
            return
        yield _replied(state, completion, cost)
        facts = self.models.main.facts()
        if cost is None and facts.reports_cost and state.limits.max_cost and not state.all_replies:
            yield Warned(text=UNMETERED.format(model=facts.name))

    def _assess(self, invocation: Invocation) -> Event:
        return self.tools.objection(invocation) or Assessed(
            step=invocation.call.step, hazards=self.tools.hazards(invocation)
        )

    def _run(self, action: RunCalls, state: State) -> Iterator[Event]:
        request = state.gate.request
        if request and (changed := self.workspace.changed_inputs(action.calls[0].code or "", request.inputs)):
            yield ApprovalLapsed(step=request.step, changed=tuple(sorted(changed)))
        else:
            yield from self.tools.run([self._invocation(call, state, action.allowance) for call in action.calls])

    def _invocation(self, call: Call, state: State, allowance: int = 0) -> Invocation:
        return Invocation(call, allowance, state, self.folder, self.stop_signal, self.observer, self.workspace)


def _replied(state: State, completion: Completion, cost: float | None) -> Replied:
    admitted = admission.admit(state, completion)
    wire = [f"{call.wire_id[:40]} {call.name} {call.wire_arguments}" for call in admitted]
    return Replied(
        text=completion.text,
        reasoning=completion.reasoning,
        calls=admitted,
        extra=completion.extra,
        cut_off=completion.cut_off,
        tokens=sum(map(tokens.message, [completion.text + completion.reasoning, *wire])),
        usage=completion.usage,
        cost=cost,
    )
