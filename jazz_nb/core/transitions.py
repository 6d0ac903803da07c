"""Every way in which the state of a run changes.

A run is a list of records, and its state is a fold over them: `apply` is the only code that makes a new state. It
holds no policy. It does what a record says happened, and refuses a record that could not have happened, so a live run
and a replay of its journal cannot differ. Which record comes next is up to `decide`.

Theory of operation
-------------------
`State` holds six machines. Each arrow below is an event, and each machine names the fields that it lives in.

1. The request (`asked`, `reply`, `fault`). One is out at a time, and only between turns. `Halted` abandons it,
   and `Extracted` gives a reply the calls that it wrote as text.

       idle ─Asked─► out ─Replied─► replied ─ its calls finish, or a Note answers it ─► idle
                      └─Faulted─► faulted ─Retrying or WindowLearned─► idle

2. A call (`waiting`, `started`, `orphans`). Each call of a reply gets one result, and nothing else enters the history
   until all have theirs. `CallStarted` is on disk before the call runs, so a resume knows what may have had an effect.

       waiting ─CallStarted─► started ─CallFinished─► finished
          │                      └─Resumed─► orphan ─CallStarted, if it is safe to repeat─► started
          │                                     └─CallFinished as `unknown`─► finished
          ├─CallFinished as `invalid`, `denied` or `skipped`─► finished
          └─Delegated─► a sub-agent's own six machines run (see `nesting`) ─CallFinished─► finished

3. The approval gate (`gate`), of the first waiting call. Any result resets it.

       unassessed ─Assessed─► assessed ─ApprovalRequested─► question ─Answered─► answered
            ▲                                                                       │
            └────────── ApprovalLapsed, if the call's inputs have changed ──────────┘

4. Compaction (`context`). A warning usually comes first, and a long history is summarized in parts.

       idle ─SummaryAsked─► summarizing ─Summarized─► drafted ─Compacted─► idle
        │                    │     ▲                     │
        │                    │     └────SummaryAsked─────┘
        │                    └─SummaryFailed─► failed ─Retrying, or a Note that gives summaries up─► idle
        └─Compacted, as a trim without a summary─► idle

5. The ending (`closing`, `halted`, `traced`, `ended`). An answer with figures is `Traced` before it is `Ended`.

       working ─┬─ a reply that is the answer ─────────────────────┐
                ├─Closing─► one more request, for a report ────────┼─Ended─► ended
                ├─Halted──► each waiting call gets a result, unrun ┘
                └─ a question that nobody can be asked ─Ended─► parked

   A run that is closing or parked can still be `Halted`.

6. Resuming (`greeting`, `dry_resumes`). `Resumed` may follow any record. It drops the request that was out, makes
   orphans of the started calls, lifts the ending, and leaves a greeting that the model hears before its next request.
   A run that crashed while it was closing goes on closing.
"""

from collections.abc import Iterable
from typing import Any, assert_never

from jazz_nb.core import history, nesting
from jazz_nb.core.copying import replace
from jazz_nb.core.events import (
    Answered,
    ApprovalLapsed,
    ApprovalRequested,
    Asked,
    Assessed,
    Call,
    CallFinished,
    CallStarted,
    Closing,
    Compacted,
    Configured,
    Delegated,
    Ended,
    Entry,
    Event,
    Extracted,
    Faulted,
    Halted,
    Note,
    NoteSource,
    Opened,
    Record,
    Replied,
    Resumed,
    Retrying,
    Steered,
    Summarized,
    SummaryAsked,
    SummaryFailed,
    Traced,
    Turn,
    Warned,
    WindowLearned,
)
from jazz_nb.core.formatting import rough_tokens
from jazz_nb.core.meltdown_detector import MeltdownDetector
from jazz_nb.core.state import Context, Effect, Gate, State

# Real tokenizers lie well within these multiples of tiktoken's count. A report outside them is no count of our
# prompt: Ollama, for one, drops the front of a long prompt and reports what is left.
PLAUSIBLE_SCALES = (0.5, 4.0)

CUT_OFF = ("stopped", "timed_out", "flooded", "unknown")


class IllegalRecord(Exception):
    """The record cannot follow those before it."""


def begin(first: Record, second: Record) -> State:
    opened = first.event
    config = second.event
    if not (isinstance(opened, Opened) and isinstance(config, Configured)):
        raise IllegalRecord("a run begins with `opened` and `configured`")
    return State(
        opened,
        opened.steps_before,
        second.at,
        task=opened.prompt,
        config=config,
        history=opened.history,
        counted=_count(opened.history),
    )


def apply(state: State, record: Record) -> State:
    event = record.event
    if state.ended and not (isinstance(event, Resumed) or (state.parked and isinstance(event, Halted))):
        raise IllegalRecord(f"`{event.kind}` after the end")
    is_idle = isinstance(event, Resumed) or state.question is not None  # downtime, or a wait for a person
    passed = 0.0 if is_idle else max(0.0, record.at - state.at)  # clocks get set back
    return _transition(replace(state, at=record.at, elapsed=state.elapsed + passed), event)


def _transition(state: State, event: Event) -> State:
    match event:
        case Opened() | Configured():
            raise IllegalRecord(f"a second `{event.kind}`")
        case Resumed():
            return _resumed(state, event)
        case Warned():
            return state
        case Note():
            _between_turns(state, event)
            return _noted(replace(_extended(state, event), reply=None), event.source)
        case Steered():
            state = nesting.everywhere(state, lambda agent: replace(agent, steering=(*agent.steering, event)))
            return replace(state, last_letter=event.letter)
        case Asked():
            _between_turns(state, event)
            return replace(state, asked=event, iterations=event.iteration, reply=None, traced=None, pause=0.0)
        case Replied():
            return _replied(state, event)
        case Extracted():
            return _extracted(state, event.calls)
        case Faulted():
            state = _answered(state, event.sent or 0)
            return replace(state, fault=event, failures=state.failures + 1)
        case Retrying():
            return _in_context(replace(state, fault=None, pause=event.wait), fault=None)
        case WindowLearned():
            lowered = {"window": event.window, "offload_tokens": min(state.limits.offload_tokens, event.window // 8)}
            config = state.config.model_copy(update={"limits": state.limits.model_copy(update=lowered)})
            return replace(state, config=config, fault=None)
        case SummaryAsked() | Summarized() | SummaryFailed() | Compacted():
            _between_turns(state, event)
            return _compacting(state, event)
        case Assessed() | ApprovalRequested() | Answered() | ApprovalLapsed():
            _waiting_call(state, event.step)
            return _at_the_gate(state, event)
        case CallStarted():
            return _call_started(state, event)
        case Delegated():
            _waiting_call(state, event.step)
            return nesting.entered(state, event)
        case CallFinished():
            if state.parent and not state.waiting:
                state = nesting.left(state, state.parent)
            return _call_finished(state, event)
        case Traced():
            return replace(state, traced=event)
        case Closing():
            return replace(state, closing=event, reply=None)
        case Halted():
            state = _with_reply(state, Replied(text=event.partial, tokens=rough_tokens(event.partial), cut_off=True))
            return replace(state, halted=event, asked=None, traced=None, ended=None)
        case Ended():
            if event.status != "awaiting_approval" or state.question is None:
                _between_turns(state, event)
            return replace(state, ended=event, run_changes=state.run_changes.after(event.changes))
        case _:
            assert_never(event)


def _resumed(state: State, event: Resumed) -> State:
    """Drop what the last process had in flight, and lift what ended the run."""
    crashed = state.ended is None
    if not crashed and (state.closing or (state.ended and state.ended.status in ("empty", "stalled"))):
        state = replace(state, closing=None, reply=None, asked_again=None, detector=state.detector.forgiven())
    return replace(
        nesting.everywhere(
            nesting.reconfigured(state, event.config), lambda agent: replace(agent, greeting=event.text)
        ),
        scale=state.scale if event.config.model == state.config.model else 1.0,
        context=replace(state.context, summarizing=False),
        run_changes=state.run_changes.after(event.changes),
        orphans=state.started,
        gate=state.gate if state.started or state.gate.request else Gate(),  # the namespace may be another one now
        dry_resumes=state.dry_resumes + 1 if crashed else 0,
        rules=(),
        approves_rest=False,
        asked=None,
        fault=None,
        failures=0,
        pause=0.0,
        traced=None,
        halted=None,
        ended=None,
    )


def _at_the_gate(state: State, event: Assessed | ApprovalRequested | Answered | ApprovalLapsed) -> State:
    match event:
        case Assessed():
            return replace(state, gate=Gate(event.hazards))
        case ApprovalRequested():
            return replace(state, gate=Gate(state.gate.hazards, event))
        case Answered():
            _require(state.question is not None and state.question.step == event.step, "an answer to no question")
            state = replace(state, rules=state.rules + event.rules, approves_rest=state.approves_rest or event.rest)
            return replace(state, gate=replace(state.gate, answer=event), last_letter=event.letter)
        case ApprovalLapsed():
            return replace(state, gate=Gate())


def _call_started(state: State, event: CallStarted) -> State:
    step = event.step
    _require(step not in state.started - state.orphans, f"step {step} started twice")
    _require(state.question is None, f"step {step} started without its approval")
    _waiting_call(state, step)
    hazards = () if step in state.orphans else state.gate.hazards or ()
    return replace(
        state,
        started=state.started | {step},
        orphans=state.orphans - {step},
        effects=state.effects + tuple(Effect(step, hazard.reason) for hazard in hazards if hazard.outside),
        run_changes=state.run_changes.after(event.changes),
    )


def _noted(state: State, source: NoteSource) -> State:
    match source:
        case "steering":
            return replace(state, steering=state.steering[1:], asked_again=None, value=None)
        case "resumed":
            return replace(state, greeting=None)
        case "empty" | "prose" | "unsubmitted":
            return replace(state, asked_again=source)
        case "untraced":
            return replace(state, asked_to_compute=True)
        case "meltdown":
            return replace(state, detector=state.detector.reset())
        case "context":
            return _in_context(state, warned=True)
        case "no_compression":
            return replace(state, context=Context(gave_up=True))
    return state


def _answered(state: State, reported: int) -> State:
    """Note that the request has come back, and learn from the provider's count of it, if there is one."""
    if state.asked is None:
        raise IllegalRecord("an answer without a request")
    scale = reported / state.counted_with(state.asked)
    return replace(
        state, asked=None, scale=scale if PLAUSIBLE_SCALES[0] <= scale <= PLAUSIBLE_SCALES[1] else state.scale
    )


def _replied(state: State, reply: Replied) -> State:
    state = _requested(_paid(_answered(state, reply.usage.input_tokens), reply), reply)
    return _in_context(
        replace(state, failures=0, replies=state.replies + 1, all_replies=state.all_replies + 1), just_compacted=False
    )


def _extracted(state: State, calls: tuple[Call, ...]) -> State:
    if state.reply is None or state.reply.calls or state.turn is None:
        raise IllegalRecord("calls extracted from no reply")
    twice = state.reply.model_copy(update={"calls": calls, "tokens": 2 * state.reply.tokens})  # as text, and as calls
    return _requested(replace(state, history=state.history[:-1], counted=state.counted - state.turn.tokens), twice)


def _requested(state: State, reply: Replied) -> State:
    steps = [call.step for call in reply.calls]
    _require(steps == list(range(state.steps + 1, state.steps + 1 + len(steps))), "steps out of order")
    asked_again = None if steps else state.asked_again
    used = state.used.union(call.name for call in reply.calls if call.name in state.config.traits)
    return replace(
        _with_reply(state, reply), reply=reply, steps=state.steps + len(steps), asked_again=asked_again, used=used
    )


def _compacting(state: State, event: SummaryAsked | Summarized | SummaryFailed | Compacted) -> State:
    context = state.context
    match event:
        case SummaryAsked():
            return _in_context(replace(state, summaries=state.summaries + 1, pause=0.0), summarizing=True)
        case Summarized():
            covered = event.covered + (context.draft.covered if context.draft else 0)
            return _in_context(
                _paid(state, event), summarizing=False, draft=event.model_copy(update={"covered": covered})
            )
        case SummaryFailed():
            overflows = context.overflows + (event.fault.cause == "overflow")
            return _in_context(
                _paid(state, event),
                summarizing=False,
                fault=event.fault,
                failures=context.failures + 1,
                overflows=overflows,
            )
        case Compacted():
            entries = history.compacted(state.history, event)
            fresh = Context(just_compacted=True, gave_up=context.gave_up, overflows=context.overflows)
            return replace(state, history=entries, counted=_count(entries), context=fresh)


def _in_context(state: State, **changes: Any) -> State:
    return replace(state, context=replace(state.context, **changes))


def _paid(state: State, bill: Replied | Summarized | SummaryFailed) -> State:
    cost = state.cost if bill.cost is None else (state.cost or 0.0) + bill.cost
    return replace(state, usage=state.usage + bill.usage, cost=cost)


def _with_reply(state: State, reply: Replied) -> State:
    """Add a reply to the history, unless it is empty: providers refuse a history with such a message."""
    return _extended(state, Turn(reply=reply)) if reply.text.strip() or reply.calls else state


def _extended(state: State, entry: Entry) -> State:
    return replace(state, history=(*state.history, entry), counted=state.counted + entry.tokens)


def _call_finished(state: State, result: CallFinished) -> State:
    turn, call = _waiting_call(state, result.step)
    if result.outcome in CUT_OFF:
        first = {call.key: call.step} if state.gate.hazards or call.name in state.config.traits else {}
        state = replace(
            state, interrupted={**first, **state.interrupted}, uncertain=(*state.uncertain, (call.step, result.outcome))
        )
    elif result.step in state.started:
        state = replace(
            state, interrupted={key: step for key, step in state.interrupted.items() if key != call.key}, dry_resumes=0
        )
    told = result.model_copy(update={"changes": None, "value": None})  # a history may be copied into another run
    return replace(
        state,
        run_changes=state.run_changes.after(result.changes),
        value=result.value or state.value,
        gate=Gate(),
        orphans=state.orphans - {result.step},
        history=(*state.history[:-1], Turn(reply=turn.reply, results=(*turn.results, told))),
        counted=state.counted + result.tokens,
        started=state.started - {result.step},
        detector=_detector_after(state.detector, call, result),
    )


def _detector_after(detector: MeltdownDetector, call: Call, result: CallFinished) -> MeltdownDetector:
    if result.outcome in ("skipped", "stopped", "unknown"):  # none of these is the agent's doing
        return detector
    # An offloaded result's text starts with its own reference and path, so it never equals another's.
    error = result.text.split("\n", 2)[-1] if result.offload else result.text
    failed = result.outcome != "ok"
    return detector.after(call.name, call.gist, error if failed else result.digest or result.text, failed)


def _waiting_call(state: State, step: int) -> tuple[Turn, Call]:
    for call in state.waiting:
        if state.turn and call.step == step:
            return state.turn, call
    raise IllegalRecord(f"step {step} is not waiting")


def _between_turns(state: State, event: Event) -> None:
    _require(not state.waiting and state.asked is None, f"`{event.kind}` in the middle of a turn")


def _require(condition: bool, complaint: str) -> None:
    if not condition:
        raise IllegalRecord(complaint)


def _count(history: Iterable[Entry]) -> int:
    return sum(entry.tokens for entry in history)
