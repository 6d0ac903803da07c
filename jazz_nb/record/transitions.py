"""Every way in which the state of a run changes.

A run is a list of records, and its state is a fold over them: `apply` is the only code that makes a new state. It
holds no policy. It does what a record says happened, and refuses a record that could not have happened, so a live run
and a replay of its journal cannot differ. Which record comes next is up to `decide`.

Theory of operation
-------------------
`State` holds nine machines. Each arrow below is an event, and each machine names the fields that it lives in.

1. The request (`asked`, `reply`, `fault`, `streak`). One is out at a time, and only between turns. `Halted` abandons
   it, and `Extracted` gives a reply the calls that it wrote as text.

       idle ─Asked─► out ─Replied─► replied ─ its calls finish, or a Note answers it ─► idle
                      └─Faulted─► faulted ─Retrying, WindowLearned or Repaired─► idle

   `Repaired` and `FiguresHidden` change how the history is sent from then on: see `prefix` and `lessons`.

2. A call (`waiting`, `started`, `orphans`). Each call of a reply gets one result, and nothing else enters the history
   until all have theirs. `CallStarted` is on disk before the call runs, so a resume knows what may have had an effect.

       waiting ─CallStarted─► started ─CallFinished─► finished
          │                      └─Resumed─► orphan ─CallStarted, if it is safe to repeat─► started
          │                                     └─CallFinished as `unknown`─► finished
          ├─CallFinished as `invalid`, `denied` or `skipped`─► finished
          └─Delegated─► a sub-agent's own machines run (see `nesting`) ─CallFinished─► finished

3. The approval gate (`gate`), of the first waiting call. Any result resets it.

       unassessed ─Assessed─► assessed ─ApprovalRequested─► question ─Answered─► answered
            ▲                                                                       │
            └────────── ApprovalLapsed, if the call's inputs have changed ──────────┘

4. The inquiry (`inquiry`), of a first waiting call of `ask_user`. It outlasts a resume.

       none ─Inquired─► open ─Steered, which answers it, or CallFinished, which gives it up─► none

5. Compaction (`context`). A warning usually comes first, and a long history is summarized in parts.

       idle ─SummaryAsked─► summarizing ─Summarized─► drafted ─Compacted─► idle
        │                    │     ▲                     │
        │                    │     └────SummaryAsked─────┘
        │                    └─SummaryFailed─► failed ─Retrying, Repaired, or a Note that gives summaries up─► idle
        └─Compacted, as a trim without a summary─► idle

6. The ending (`closing`, `halted`, `evaluating`, `evaluated`, `traced`, `ended`). Before an answer is `Ended`, each of
   its expressions is `Evaluated`, after an `EvaluationStarted` if it runs, and then its figures are `Traced`.

       working ─┬─ a reply that is the answer ─────────────────────┐
                ├─Closing─► one more request, for a report ────────┼─Ended─► ended
                ├─Halted──► each waiting call gets a result, unrun ┘
                └─ a question that nobody can be asked ─Ended─► parked

   A run that is closing or parked can still be `Halted`. The result of one that has ended can be `Assigned`.

7. Resuming (`greeting`, `dry_resumes`). `Resumed` may follow any record. It drops the request that was out, makes
   orphans of the started calls, lifts the ending, and leaves a greeting that the model hears before its next request.
   A run that crashed while it was closing goes on closing. A run that the user had not signed loses its approvals.

8. Undo (`undo`), of a run that has no owner. No other record can follow it, and one that was cut off starts again.

       ended or crashed ─UndoStarted─► being undone ─Undone─► undone

9. Running again (`recipe`, `recalled`, `taken_back`, `reproduced`). It comes before any request, and ends with
   `Reproduced` or `Consulted`. `guards/running_again.py` draws it.
"""

from collections.abc import Callable, Iterable
from typing import Any, assert_never

from jazz_nb.common.formatting import rough_tokens
from jazz_nb.record import cells, effects, history, lessons, nesting, prefix
from jazz_nb.record.changes import RunChanges, StepChanges
from jazz_nb.record.copying import replace
from jazz_nb.record.events import (
    Answered,
    ApprovalLapsed,
    ApprovalRequested,
    Asked,
    Assessed,
    Assigned,
    Call,
    CallFinished,
    CallStarted,
    Closing,
    Compacted,
    Configured,
    Consulted,
    Delegated,
    Ended,
    Entry,
    Evaluated,
    EvaluationStarted,
    Event,
    Extracted,
    Faulted,
    FiguresHidden,
    Halted,
    Inquired,
    KernelClosed,
    Note,
    NoteSource,
    Opened,
    Recalled,
    Record,
    Repair,
    Repaired,
    Replied,
    Reproduced,
    Resumed,
    Retrying,
    Steered,
    Summarized,
    SummaryAsked,
    SummaryFailed,
    TakenBack,
    Traced,
    Turn,
    Undone,
    UndoStarted,
    Warned,
    WindowLearned,
)
from jazz_nb.record.meltdown_detector import MeltdownDetector
from jazz_nb.record.state import Context, Gate, State, Streak

# Real tokenizers lie well within these multiples of tiktoken's count. A report outside them is no count of our
# prompt: Ollama, for one, drops the front of a long prompt and reports what is left.
PLAUSIBLE_SCALES = (0.5, 4.0)

CUT_OFF = ("stopped", "timed_out", "flooded", "blocked", "unknown")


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
        into=opened.into,
        origin=opened.origin,
        task=opened.prompt,
        config=config,
        history=opened.history,
        counted=_count(opened.history),
        plan=opened.plan,
        skills=opened.skills,
        recipe=opened.recipe,
        cells_read=opened.recipe.cells_read if opened.recipe else (),
    )


def apply(state: State, record: Record) -> State:
    event = record.event
    if isinstance(event, UndoStarted):
        return replace(_recovered(state, event.changes), undo=event)
    if isinstance(event, Undone) and state.undo:
        return replace(state, undo=event)
    _require(state.undo is None, f"`{event.kind}` after an undo")
    if isinstance(event, Assigned) and state.ended:
        return replace(state, assignments=(*state.assignments, event.changes))
    if state.ended and not (isinstance(event, Resumed) or (state.parked and isinstance(event, Halted))):
        raise IllegalRecord(f"`{event.kind}` after the end")
    is_idle = isinstance(event, Resumed) or state.waits_for_a_person  # the first ends a downtime
    passed = 0.0 if is_idle else max(0.0, record.at - state.at)  # clocks get set back
    return _transition(replace(state, at=record.at, elapsed=state.elapsed + passed), event)


def _transition(state: State, event: Event) -> State:
    match event:
        case Opened() | Configured():
            raise IllegalRecord(f"a second `{event.kind}`")
        case UndoStarted() | Undone():
            raise IllegalRecord("`undone` without its start")
        case Assigned():
            raise IllegalRecord("`assigned` before the end")
        case Resumed():
            return _resumed(_recovered(state, event.changes), event)
        case Warned() | KernelClosed():
            return state
        case Note():
            _between_turns(state, event)
            return _noted(replace(_extended(state, event), reply=None), event.source)
        case Inquired():
            _waiting_call(state, event.step)
            _require(state.inquiry is None, f"step {event.step} asked the user twice")
            return replace(state, inquiry=event)
        case Steered():
            state = nesting.everywhere(state, lambda agent: replace(agent, steering=(*agent.steering, event)))
            inquiry = None if event.answers else state.inquiry
            return replace(state, last_letter=event.letter, inquiry=inquiry, pause=0.0)
        case Asked():
            _between_turns(state, event)
            return replace(state, asked=event, iterations=event.iteration, reply=None, traced=None, pause=0.0)
        case Replied():
            return _replied(state, event)
        case Extracted():
            return _extracted(state, event.calls)
        case Recalled() | TakenBack() | Consulted() | Reproduced():
            _between_turns(state, event)
            _require(state.recipe is not None, f"`{event.kind}` without a recipe")
            return _running_again(state, event)
        case Faulted():
            return _faulted(_paid(_answered(state, event.sent or 0), event), event)
        case Retrying():
            return _retrying(state, event)
        case WindowLearned():
            return replace(_taught(state, lambda config: lessons.with_window(config, event.window)), fault=None)
        case Repaired():
            return _repaired(state, event.repair)
        case FiguresHidden():
            _between_turns(state, event)
            return _rewritten(state, prefix.with_newest_figures(state.history, event.kept, state.config.demands))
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
        case EvaluationStarted():
            _require(bool(state.reply or state.recipe) and not state.evaluating, "an evaluation out of turn")
            return replace(state, evaluating=True, run_changes=state.run_changes.after(event.changes))
        case Evaluated():
            state = replace(state, evaluating=False, run_changes=state.run_changes.after(event.changes))
            return replace(state, evaluated=(*state.evaluated, event))
        case Traced():
            return replace(state, traced=event)
        case Closing():
            return replace(state, closing=event, reply=None)
        case Halted():
            partial = Replied(text=event.partial, tokens=rough_tokens(event.partial), cut_off=True)
            state = _with_turn(_paid(state, event), Turn(reply=partial))
            return replace(state, halted=event, asked=None, traced=None, ended=None)
        case Ended():
            if event.status != "awaiting_approval" or state.question is None:
                _between_turns(state, event)
            return replace(state, ended=event, run_changes=state.run_changes.after(event.changes))
        case _:
            assert_never(event)


def _recovered(state: State, changes: StepChanges | None) -> State:
    """Take in what was learned while no process drove the run, such as what a step did before it was killed."""
    if changes and state.started:
        seen = effects.observed(state.effects, min(state.started), changes.effects, to_its_end=False)
        state = replace(state, effects=seen)
    return replace(state, run_changes=state.run_changes.after(changes))


def _resumed(state: State, event: Resumed) -> State:
    """Drop what the last process had in flight, and lift what ended the run."""
    state = _adopted(state) if event.adopts else state
    crashed = state.ended is None
    old = state.root.config
    same_budget = old.limits == event.config.limits and (crashed or not state.closing)
    if state.ended and (state.closing or state.ended.status in ("empty", "stalled") or state.asked_again == "cut_off"):
        state = replace(state, closing=None, reply=None, asked_again=None, detector=state.detector.forgiven())

    def taken_on(agent: State) -> State:
        entries = prefix.handed_over(agent.history, old, event.config, same_budget)
        return replace(_rewritten(agent, entries), greeting=event.text)

    return replace(
        nesting.everywhere(nesting.reconfigured(state, event.config), taken_on),
        scale=state.scale if event.config.model == state.config.model else 1.0,
        context=replace(state.context, summarizing=False),
        into=event.into or state.into,
        origin=event.origin if event.origin.kernel else state.origin,
        orphans=state.started,
        gate=state.gate if state.started or state.gate.request else Gate(),  # the namespace may be another one now
        dry_resumes=state.dry_resumes + 1 if crashed else 0,
        rules=(),
        approves_rest=False,
        asked=None,
        fault=None,
        streak=Streak(),
        pause=0.0,
        traced=None,
        halted=None,
        ended=None,
    )


def _adopted(state: State) -> State:
    """Forget what was assessed and approved. A question that is still open stays, for the user to answer."""
    gate = state.gate if state.question else Gate()
    return replace(state, gate=gate, approved_variables=frozenset(), approved_sources=frozenset(), is_adopted=True)


def _repaired(state: State, repair: Repair) -> State:
    state = _taught(state, lambda config: lessons.with_demands(config, repair.demands))
    if repair.unsigns:
        state = _rewritten(state, prefix.unsigned(state.history))
    return _in_context(replace(state, fault=None), fault=None)


def _taught(state: State, lesson: Callable[[Configured], Configured]) -> State:
    """All the agents of a run ask the same model, so each learns what one of them was refused."""
    return nesting.everywhere(state, lambda agent: replace(agent, config=lesson(agent.config)))


def _at_the_gate(state: State, event: Assessed | ApprovalRequested | Answered | ApprovalLapsed) -> State:
    match event:
        case Assessed():
            return replace(state, gate=Gate(event.hazards))
        case ApprovalRequested():
            return replace(state, gate=Gate(state.gate.hazards, event))
        case Answered():
            _require(state.question is not None and state.question.step == event.step, "an answer to no question")
            return replace(
                state,
                rules=state.rules + event.rules,
                approved_variables=state.approved_variables.union(event.variables),
                approves_rest=state.approves_rest or event.rest,
                gate=replace(state.gate, answer=event),
                last_letter=event.letter,
            )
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
        effects=state.effects + effects.foreseen(step, hazards),
        run_changes=state.run_changes.after(event.changes),
    )


def _noted(state: State, source: NoteSource) -> State:
    match source:
        case "steering":
            return replace(state, steering=state.steering[1:], asked_again=None, value=None)
        case "resumed":
            return replace(state, greeting=None)
        case "empty" | "cut_off" | "prose" | "unsubmitted":
            return replace(state, asked_again=source)
        case "untraced":
            return replace(state, asked_to_compute=True)
        case "failed_expression":
            return replace(state, asked_to_mend=True)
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
    stays = state.config.demands.keeps_pressure and state.asked and state.asked.pressure
    turn = Turn(reply=reply, pressure=state.asked if stays else None)
    state = _requested(_paid(_answered(state, reply.usage.input_tokens), reply), turn)
    state = replace(state, replies=state.replies + 1, all_replies=state.all_replies + 1)
    state = replace(state, streak=Streak(), last_heard=state.config.model)
    return _in_context(state, just_compacted=False, postponed=False)


def _faulted(state: State, fault: Faulted) -> State:
    streak = state.streak if state.streak.tries else Streak(since=state.elapsed)
    was_answered = fault.cause != "transient" or (fault.usage.total_tokens > 0 and not fault.unfinished)
    streak = replace(streak, tries=streak.tries + 1, answered=streak.answered + was_answered)
    return replace(state, fault=fault, streak=streak)


def _retrying(state: State, event: Retrying) -> State:
    if event.postpones_summary:
        state = replace(_rewritten(state, state.history[:-1]), context=Context(warned=True, postponed=True))
    streak = replace(state.streak, is_outage=event.outage)
    return _in_context(replace(state, fault=None, pause=event.wait, streak=streak), fault=None)


def _extracted(state: State, calls: tuple[Call, ...]) -> State:
    if state.reply is None or state.reply.calls or state.turn is None:
        raise IllegalRecord("calls extracted from no reply")
    twice = state.reply.model_copy(update={"calls": calls, "tokens": 2 * state.reply.tokens})  # as text, and as calls
    turn = Turn(reply=twice, pressure=state.turn.pressure, unsigned=state.turn.unsigned)
    return _requested(_rewritten(state, state.history[:-1]), turn)


def _requested(state: State, turn: Turn) -> State:
    reply = turn.reply
    steps = [call.step for call in reply.calls]
    _require(steps == list(range(state.steps + 1, state.steps + 1 + len(steps))), "steps out of order")
    state = replace(state, evaluating=False, evaluated=())
    asked_again = None if steps else state.asked_again
    used = state.used.union(call.name for call in reply.calls if call.name in state.config.traits)
    return replace(
        _with_turn(state, turn), reply=reply, steps=state.steps + len(steps), asked_again=asked_again, used=used
    )


def _running_again(state: State, event: Recalled | TakenBack | Consulted | Reproduced) -> State:
    match event:
        case Recalled(calls=calls):
            _require(len(calls) == 1 and calls[0].step > state.steps, "steps out of order")
            state = _with_turn(state, Turn(reply=Replied(calls=calls, tokens=event.tokens)))
            return replace(state, steps=calls[0].step, last_recalled=calls[0].step, recalled=state.recalled + 1)
        case TakenBack():
            return _taken_back(replace(state, taken_back=event, value=None), event)
        case Consulted():
            state = replace(state, config=event.config, recipe=None, detector=MeltdownDetector())
            return replace(state, value=None, evaluated=())
        case Reproduced():
            reply = Replied(text=event.written)
            return replace(state, reproduced=event, reply=reply, evaluated=event.evaluated, traced=event.traced)


def _taken_back(state: State, event: TakenBack) -> State:
    """While anything remains, all the changes stay on record, so that an undo can name it."""
    if event.remaining:
        return state
    lasting = tuple(effects.outlasting_undo(state.effects, state.run_changes))
    state = replace(state, run_changes=RunChanges(), effects=lasting, uncertain=())
    if event.starts_over or event.mishap == "no_longer_fails":  # what those steps showed would only mislead
        return replace(_rewritten(state, state.opened.history), recalled=0)
    return state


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
                failures=context.failures + (event.fault.repair is None),  # a repair costs no attempt
                overflows=overflows,
            )
        case Compacted():
            entries = prefix.afresh(history.compacted(state.history, event), state.config.demands)
            fresh = Context(just_compacted=True, gave_up=context.gave_up, overflows=context.overflows)
            return replace(_rewritten(state, entries), context=fresh)


def _in_context(state: State, **changes: Any) -> State:
    return replace(state, context=replace(state.context, **changes))


def _paid(state: State, bill: Replied | Faulted | Summarized | SummaryFailed | Halted) -> State:
    cost = state.cost if bill.cost is None else (state.cost or 0.0) + max(0.0, bill.cost)
    return replace(state, usage=state.usage + bill.usage, cost=cost)


def _with_turn(state: State, turn: Turn) -> State:
    """Add a reply to the history, unless it is empty: providers refuse a history with such a message."""
    return _extended(state, turn) if turn.reply.text.strip() or turn.reply.calls else state


def _rewritten(state: State, entries: tuple[Entry, ...]) -> State:
    return replace(state, history=entries, counted=_count(entries))


def _extended(state: State, entry: Entry) -> State:
    return replace(state, history=(*state.history, entry), counted=state.counted + entry.tokens)


def _call_finished(state: State, result: CallFinished) -> State:
    turn, call = _waiting_call(state, result.step)
    seen = result.changes.effects if result.changes else ()
    state = replace(state, effects=effects.observed(state.effects, call.step, seen, result.watched))
    if state.gate.answer and state.gate.answer.approved and result.changes:
        asked = (source for hazard in state.gate.hazards or () for source in hazard.sources)  # it may only connect
        state = replace(state, approved_sources=state.approved_sources.union(asked, result.changes.sources))
    if result.blocked:
        state = replace(state, blocked={**state.blocked, call.key: result.blocked})
    if result.outcome in CUT_OFF:
        had_effects = any(effect.step == call.step for effect in state.effects)
        hazards = filter(None, (*(state.gate.hazards or ()), result.blocked))
        is_risky = call.name in state.config.traits or had_effects or not all(hazard.is_read for hazard in hazards)
        first = {call.key: call.step} if is_risky else {}
        state = replace(
            state, interrupted={**first, **state.interrupted}, uncertain=(*state.uncertain, (call.step, result.outcome))
        )
    elif result.step in state.started:
        state = replace(
            state, interrupted={key: step for key, step in state.interrupted.items() if key != call.key}, dry_resumes=0
        )
    # A history may be copied into another run.
    told = result.model_copy(update={"changes": None, "watched": False, "blocked": None, "value": None, "edit": None})
    return replace(
        state,
        run_changes=state.run_changes.after(result.changes),
        value=result.value or state.value,
        cells_read=(*state.cells_read, result.cell) if result.cell else state.cells_read,
        edits=cells.with_edit(state.edits, result.edit),
        plan=state.plan if result.plan is None else result.plan,
        skills={**state.skills, result.skill: result.text} if result.skill else state.skills,
        gate=Gate(),
        inquiry=None if state.inquiry and state.inquiry.step == result.step else state.inquiry,
        orphans=state.orphans - {result.step},
        history=(*state.history[:-1], turn.with_results(told)),
        counted=state.counted + result.tokens,
        started=state.started - {result.step},
        detector=_detector_after(state.detector, call, result),
    )


def _detector_after(detector: MeltdownDetector, call: Call, result: CallFinished) -> MeltdownDetector:
    if result.outcome in ("skipped", "stopped", "unknown"):  # none of these is the agent's doing
        return detector
    # An offloaded result's text starts with its own reference and path, so it never equals another's.
    error = result.text.split("\n", 2)[-1] if result.offload else result.text
    if result.outcome != "ok":
        return detector.after(call.name, call.gist, error, failed=True)
    return detector.after(call.name, call.gist, result.digest or result.text, False, result.timeless_digest)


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
