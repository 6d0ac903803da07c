"""Performs the actions that `decide` chooses, and reports what came of them as events."""

import traceback
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from jazz_nb.answers import evidence
from jazz_nb.answers.evaluation import Evaluation
from jazz_nb.common.errors import JazzError, RunNotDone
from jazz_nb.guards import approval, running_again
from jazz_nb.loop import admission, compaction, messages, summarizer
from jazz_nb.loop.actions import (
    Action,
    Ask,
    Assess,
    AwaitAnswer,
    AwaitSteering,
    Choice,
    Compact,
    Delegate,
    Evaluate,
    HandBack,
    Inquire,
    Judge,
    RequestApproval,
    RunCalls,
    Summarize,
    TakeBack,
    Trace,
)
from jazz_nb.loop.ports import Observer, Workspace
from jazz_nb.loop.report import report
from jazz_nb.loop.stop import ABANDONED, StopSignal
from jazz_nb.models import tokens
from jazz_nb.models.choice import UNMETERED, Models
from jazz_nb.models.model import Abandoned, Completion, Delta
from jazz_nb.models.relay import relay
from jazz_nb.output import outcomes
from jazz_nb.record import hazards
from jazz_nb.record.events import (
    Answered,
    ApprovalLapsed,
    ApprovalRequested,
    Assessed,
    Call,
    CallFinished,
    Ended,
    Event,
    Faulted,
    Halted,
    KernelClosed,
    Replied,
    Steered,
    Warned,
)
from jazz_nb.record.state import State
from jazz_nb.store import writer
from jazz_nb.store.folder import RunFolder
from jazz_nb.store.inbox import Inbox, Letter
from jazz_nb.tools import asking
from jazz_nb.tools.define import Invocation
from jazz_nb.tools.toolbox import Toolbox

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
    judge: Callable[[State], Iterable[Choice]]
    kept_code: str = ""  # as the user typed it. The journal's copy has its secrets masked

    def arrivals(self, state: State) -> Iterator[Event]:
        return self._unless_abandoned(_arrivals(Inbox(self.folder), self.stop_signal, state))

    def perform(self, choice: Choice, state: State) -> Iterator[Event]:
        if isinstance(choice, Action):
            yield from self._unless_abandoned(self._guarded(choice, state))
        elif isinstance(choice, Ended):
            yield from self._end(choice, state)
        else:
            yield choice

    def _unless_abandoned(self, events: Iterable[Event]) -> Iterator[Event]:
        """Pass events on, until the kernel is shutting down: that leaves the run as a kill does."""
        for event in events:
            is_cut_off = isinstance(event, Halted) or (isinstance(event, CallFinished) and event.outcome == "stopped")
            if is_cut_off and self.stop_signal.halt is ABANDONED:
                yield KernelClosed()
                raise RunNotDone(ABANDONED.reason)
            yield event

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
            writer.append_text(self.folder.tracebacks, "".join(traceback.format_exception(error)) + "\n")
        except OSError:  # a full disk may be the very cause
            return said
        return f"{said}\n\nThe traceback is in `{self.folder.tracebacks}`."

    def _act(self, action: Action, state: State) -> Iterator[Event]:
        match action:
            case Ask():
                yield from self._ask(action, state)
            case Assess(call):
                yield self._assess(self._invocation(call, state))
            case RequestApproval(call, reasons, repeats, variables_only):
                inputs = self.workspace.inputs(call.code or "")
                yield ApprovalRequested(
                    step=call.step, reasons=reasons, inputs=inputs, repeats=repeats, variables_only=variables_only
                )
            case AwaitAnswer():
                if not self.observer.ask(state, lambda: self._has_news(state)):
                    parked = report(state, "awaiting_approval", PARKED.format(id=self.folder.id))
                    yield from self._end(Ended(status="awaiting_approval", answer=parked), state)
            case Inquire(call):
                yield asking.pose(self._invocation(call, state))
            case AwaitSteering(call, until):
                yield from asking.await_steering(self._invocation(call, state), until, lambda: self._has_news(state))
            case RunCalls():
                yield from self._run(action, state)
            case Delegate(call):
                yield asking.delegate(action, self._invocation(call, state), self.tools.notebook)
            case HandBack(call, outcome, text, allowance):
                yield outcomes.of_text(self._invocation(call, state, allowance), text, outcome)
            case Summarize():
                yield from summarizer.attempt(action, state, self.models, self.stop_signal)
            case Compact():
                yield compaction.compacted(state, action, tokens.count)
            case Evaluate(source):
                yield from Evaluation(source, state, self.folder, self.workspace, self.stop_signal).events()
            case TakeBack(mishap):
                remaining = self.workspace.take_back(state.run_changes)
                yield running_again.taken_back(state, mishap, remaining)
            case Judge():
                for verdict in self.judge(state):
                    yield from self.perform(verdict, state)
            case Trace(answer, status):
                yield evidence.check(self.folder, state, answer, status)

    def _has_news(self, state: State) -> bool:
        return any(Inbox(self.folder).letters()) or bool(self.stop_signal.halt and not state.halted)

    def _end(self, ended: Ended, state: State) -> Iterator[Event]:
        """End the run, unless something has just arrived: it never ends with steering or an answer unread."""
        swept = self.workspace.sweep(state.run_changes)
        with Inbox(self.folder).locked():
            if not self._has_news(state):
                yield ended.model_copy(update={"changes": swept or None})
                self.workspace.prune(state.run_changes.after(swept), at_end=True)

    def _ask(self, action: Ask, state: State) -> Iterator[Event]:
        yield action.request
        request = messages.request(state, action.request, self.folder.figure_url)
        for piece in relay(self.models.main, request, lambda: self.stop_signal.halt is not None):
            match piece:
                case Delta():
                    self.observer.streamed(piece)
                case Completion():
                    yield from self._completed(piece, state)
                case Faulted():
                    yield piece
                case Abandoned() if halt := self.stop_signal.halt:
                    cost = self.models.cost(self.models.main, piece)
                    yield halt.model_copy(update={"partial": piece.text, "usage": piece.usage, "cost": cost})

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
        if self.kept_code and state.recipe:
            call = call.model_copy(update={"arguments": dict.fromkeys(call.arguments, self.kept_code)})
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


# What reaches a run from outside

UNSIGNED = "Your key did not sign {what}, so it may be another user's, and was ignored. If it is yours, give it again."


def _arrivals(inbox: Inbox, stop_signal: StopSignal, state: State) -> Iterator[Event]:
    """Yield an event for each thing that has come from outside.

    A letter is discarded only once its event is on disk. One that a kill left behind is known by its name.
    Steering that came with an adopted run is a part of its history. Any other letter has to be signed.
    """
    question = state.question
    inquiry = state.inquiry
    for name, letter in inbox.letters():
        if name == state.last_letter:
            pass
        elif not (inbox.is_signed(letter) or (letter.kind == "steer" and state.is_adopted)):
            yield Warned(text=UNSIGNED.format(what=_in_words(letter)))
        elif letter.kind == "steer":
            yield Steered(text=letter.text, tokens=tokens.message(letter.text), letter=name, answers=inquiry)
            inquiry = None
        elif question and question.step == letter.step and letter.call in ("", state.waiting[0].key):
            yield _answered(letter, name, state)
            question = None
        inbox.discard(name)
    if stop_signal.halt and not state.halted:
        yield stop_signal.halt


def _in_words(letter: Letter) -> str:
    return f"the steering {letter.text!r}" if letter.kind == "steer" else f"an answer about step {letter.step}"


def _answered(letter: Letter, name: str, state: State) -> Answered:
    asked = approval.asked_about(state, state.waiting[0])
    return Answered(
        step=letter.step,
        approved=letter.kind == "approve",
        note=letter.text,
        rules=hazards.rules_for(asked) if letter.scope == "like" else (),
        variables=approval.variables(asked) if letter.scope == "variables" else (),
        rest=letter.scope == "rest",
        letter=name,
    )
