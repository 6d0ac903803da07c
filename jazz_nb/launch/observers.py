"""All who follow a run in this process: its view, its spans, `on_event`, and the kernel's standing permissions."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from jazz_nb import kernel_state
from jazz_nb.handle import RunHandle
from jazz_nb.loop.ports import Observer
from jazz_nb.loop.report import source, why
from jazz_nb.models.model import Delta
from jazz_nb.record.events import Answered, ApprovalRequested, Inquired, Record
from jazz_nb.record.state import State
from jazz_nb.run import Run


@dataclass(frozen=True, slots=True)
class RunEvent:
    """What `on_event` is told. An approval has a `code` and a `reason`, and a question has `options`."""

    kind: Literal["approval_needed", "question", "ended"]
    run: Run
    status: str
    step: int | None = None
    code: str | None = None
    reason: str | None = None
    question: str | None = None
    options: tuple[str, ...] = ()


OnEvent = Callable[[RunEvent], object]


class Observers(Observer):
    def __init__(
        self, view: Observer, spans: Observer, run: RunHandle, on_event: OnEvent | None, expects_questions: bool
    ) -> None:
        self._view = view
        self._spans = spans
        self._run = run
        self._on_event = on_event
        self._expects_questions = expects_questions
        self._announced: ApprovalRequested | Inquired | None = None

    def recorded(self, record: Record, state: State) -> None:
        if isinstance(record.event, Answered):
            kernel_state.current.rules.update(record.event.rules)
        self._run.moment = record, state  # so that it need not replay the journal
        self._spans.recorded(record, state)
        self._view.recorded(record, state)

    def streamed(self, delta: Delta) -> None:
        self._view.streamed(delta)

    def printed(self, tail: str) -> None:
        self._view.printed(tail)

    def ask(self, state: State, has_news: Callable[[], bool]) -> bool:
        if (pending := state.question or state.inquiry) is not self._announced:
            self._announced = pending
            _tell_of_question(self._on_event, self._run, state)
            if isinstance(pending, Inquired) and self._expects_questions:  # otherwise the user is watching
                asked = RunEvent(
                    "question", Run(self._run), "running", pending.step, question=pending.text, options=pending.options
                )
                _tell(self._on_event, asked)
        return has_news() or self._view.ask(state, has_news)


def tell_of_the_end(run: RunHandle, on_event: OnEvent | None) -> None:
    """The run has no owner by now, so `on_event` is free to resume it."""
    _tell(on_event, RunEvent("ended", Run(run), run.status))


def announce(run: RunHandle, on_event: OnEvent | None) -> None:
    """Tell `on_event` how a run stands that another process drove."""
    _tell_of_question(on_event, run, run.state)
    tell_of_the_end(run, on_event)


def _tell_of_question(on_event: OnEvent | None, run: RunHandle, state: State) -> None:
    if question := state.question:
        code = source(state.waiting[0])
        _tell(on_event, RunEvent("approval_needed", Run(run), "awaiting_approval", question.step, code, why(question)))


def _tell(on_event: OnEvent | None, event: RunEvent) -> None:
    try:
        if on_event:
            on_event(event)
    except (Exception, SystemExit) as error:
        logging.getLogger("jazz_nb").warning("on_event raised %r. The run is not affected.", error)
