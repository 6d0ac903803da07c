"""The spans of one run that are open, and what each record does to them."""

import logging
import random
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Literal, Self

from opentelemetry import context, trace

from jazz_nb.loop.ports import Observer
from jazz_nb.record.events import (
    Asked,
    Assessed,
    Call,
    CallFinished,
    CallStarted,
    Configured,
    Delegated,
    Ended,
    Event,
    Faulted,
    Halted,
    Inquired,
    Record,
    Replied,
    Summarized,
    SummaryAsked,
    SummaryFailed,
)
from jazz_nb.record.state import State
from jazz_nb.telemetry import content, conventions
from jazz_nb.telemetry.conventions import FactsOfModel, SpanAttributes

SpanKey = tuple[Literal["agent", "chat", "call"], int]  # an agent's depth, or a call's step
Content = Callable[[], SpanAttributes]  # it is worked out only if it is sent

CHAT: SpanKey = ("chat", 0)
NEVER_RAN = ("invalid", "denied", "skipped")


@dataclass(frozen=True, slots=True)
class OpenSpan:
    span: trace.Span
    since: State


class SpanTree(Observer):
    def __init__(self, tracer: trace.Tracer, run_id: str, facts: FactsOfModel) -> None:
        self._tracer = tracer
        self._run_id = run_id
        self._facts = facts
        self._callers_context = context.get_current()
        self._with_content = content.is_wanted()
        self._open: dict[SpanKey, OpenSpan] = {}  # oldest first
        self._attached = ExitStack()
        self._generator = random.Random()
        self._has_warned = False
        self._at = 0.0  # the time of the newest record

    @classmethod
    def if_wanted(cls, run_id: str, facts: FactsOfModel) -> Self | None:
        """Return a tree, if the process has a tracer provider that works."""
        try:
            tracer = trace.get_tracer("jazz_nb")
        except Exception as error:
            _warn(error)
            return None
        return None if isinstance(tracer, trace.ProxyTracer | trace.NoOpTracer) else cls(tracer, run_id, facts)

    def begin(self, state: State, at: float) -> None:
        """Open the agent's span now. Otherwise the first record opens it."""
        self._state = state
        self._at = at
        with self._errors_logged():
            self._open_agents(state)

    def recorded(self, record: Record, state: State) -> None:
        self._state = state
        self._at = max(self._at, record.at)
        with self._errors_logged():
            self._open_agents(state)
            self._take(record.event, state)
            self._attach_the_newest()

    def finish(self, at: float = 0.0, exception: str | None = None) -> None:
        """End all that is open: as the run ended, or with the exception that has cut it short."""
        self._attached.close()
        self._at = max(self._at, at)
        for key in reversed(list(self._open)):
            ended = self._state.ended
            outcome = exception or (ended.status if ended else "crashed")
            if ended and key == ("agent", 0):
                self._end_agent(0, outcome, ended.answer)
            else:
                self._end(key, outcome)

    def _take(self, event: Event, state: State) -> None:
        match event:
            case Asked() | SummaryAsked():
                self._start(CHAT, conventions.of_chat(state, self._facts(state)), lambda: content.of_chat(state))
                if isinstance(event, Asked) and event.pressure:
                    self._add_event(CHAT, "jazz_nb.pressure", {"jazz_nb.stages": event.stages})
            case Replied() | Summarized() | Faulted() | SummaryFailed():
                self._end_chat(event.fault if isinstance(event, SummaryFailed) else event)
            case CallStarted() | Inquired():
                self._start_call(_call_of(event.step, state), state.depth)
            case CallFinished():
                self._end_call(event, state)
            case Configured() | Assessed() | Delegated() | Ended():
                pass
            case _:
                self._note(event)
                if isinstance(event, Halted) and CHAT in self._open:
                    self._end(CHAT, event.status)

    def _open_agents(self, state: State) -> None:
        """Open the working agent's span if it has none, under those of the agents that wait for it."""
        if ("agent", state.depth) in self._open:
            return
        under = None
        if parent := state.parent:
            self._open_agents(parent)
            under = self._start_call(parent.waiting[0], parent.depth)
        attributes = conventions.of_agent(state, self._facts(state.root))
        self._start(("agent", state.depth), attributes, lambda: content.of_agent(state), under)

    def _end_agent(self, depth: int, outcome: str, answer: str) -> None:
        self._end(("agent", depth), outcome, lambda: content.of_answer(answer, outcome))

    def _end_chat(self, event: Replied | Summarized | Faulted) -> None:
        if isinstance(event, Replied):
            self._open[CHAT].span.set_attributes(conventions.of_reply(event))
        self._end(CHAT, event.cause if isinstance(event, Faulted) else "ok", lambda: content.of_response(event))

    def _start_call(self, call: Call, depth: int) -> SpanKey:
        key: SpanKey = ("call", call.step)
        self._start(key, conventions.of_call(call), lambda: content.of_call(call), ("agent", depth))
        return key

    def _end_call(self, result: CallFinished, state: State) -> None:
        key: SpanKey = ("call", result.step)
        if ("agent", state.depth + 1) in self._open:
            self._end_agent(state.depth + 1, result.outcome, result.text)
        if key not in self._open and result.outcome in NEVER_RAN:
            self._note(result, name=f"jazz_nb.call_{result.outcome}")
            return
        if key not in self._open:  # an earlier process started it
            self._start_call(_call_of(result.step, state), state.depth)
        if result.offload:
            self._add_event(key, "jazz_nb.offloaded", conventions.of_event(result.offload))
        self._end(key, result.outcome, lambda: content.of_result(result))

    def _note(self, event: Event, name: str = "") -> None:
        """Add a record to the working agent's span, as an event."""
        attributes = conventions.of_event(event) | (content.of_event(event) if self._with_content else {})
        self._add_event(("agent", self._state.depth), name or conventions.event_name(event), attributes)

    # All that calls OpenTelemetry

    def _start(self, key: SpanKey, attributes: SpanAttributes, texts: Content, under: SpanKey | None = None) -> None:
        parent = self._open.get(under or ("agent", self._state.depth))
        within = trace.set_span_in_context(parent.span, self._callers_context) if parent else self._callers_context
        span: trace.Span = trace.NonRecordingSpan(trace.get_current_span(within).get_span_context())
        with self._errors_logged(), _with_global_random(self._generator):
            span = self._tracer.start_span(
                conventions.span_name(attributes),
                within,
                trace.SpanKind.CLIENT if key == CHAT else trace.SpanKind.INTERNAL,
                attributes | {"gen_ai.conversation.id": self._run_id},
                start_time=self._nanoseconds,
            )
        self._open[key] = OpenSpan(span, self._state)
        self._add_content(span, texts)

    def _end(self, key: SpanKey, outcome: str, texts: Content = dict) -> None:
        opened = self._open.pop(key)
        span = opened.span
        self._add_content(span, texts)
        with self._errors_logged():
            span.set_attributes(conventions.of_ending(outcome))
            if key[0] != "call":
                span.set_attributes(conventions.of_spending(opened.since, self._state))
            if outcome not in conventions.NO_ERROR:
                span.set_status(trace.StatusCode.ERROR)
            span.end(self._nanoseconds)

    def _add_content(self, span: trace.Span, texts: Content) -> None:
        with self._errors_logged():
            if self._with_content and span.is_recording():
                span.set_attributes(texts())

    def _add_event(self, key: SpanKey, name: str, attributes: SpanAttributes) -> None:
        self._open[key].span.add_event(name, attributes, self._nanoseconds)

    def _attach_the_newest(self) -> None:
        self._attached.close()
        newest = next(reversed(self._open.values())).span
        self._attached.callback(
            context.detach, context.attach(trace.set_span_in_context(newest, self._callers_context))
        )

    @property
    def _nanoseconds(self) -> int:
        return round(self._at * 1e9)

    @contextmanager
    def _errors_logged(self) -> Iterator[None]:
        """A sampler, a processor or an exporter is the user's code, and may raise anything."""
        try:
            yield
        except (Exception, SystemExit) as error:
            if not self._has_warned:
                _warn(error)
            self._has_warned = True


@contextmanager
def _with_global_random(generator: random.Random) -> Iterator[None]:
    """Put another generator in place of the global one, from which the SDK draws its ids.

    Otherwise a step's `random.seed(0)` would repeat ids, and a span would change the numbers that the next step draws.
    """
    users = random.getstate()
    random.setstate(generator.getstate())
    try:
        yield
    finally:
        generator.setstate(random.getstate())
        random.setstate(users)


def _call_of(step: int, state: State) -> Call:
    assert state.turn
    return next(call for call in state.turn.reply.calls if call.step == step)


def _warn(error: BaseException) -> None:
    logging.getLogger("jazz_nb").warning("OpenTelemetry raised %r. Spans may be lost; the run is not affected.", error)
