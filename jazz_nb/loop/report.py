"""The answer of a run whose model could not give one, built from the record."""

from itertools import dropwhile

from jazz_nb.common.formatting import clip, excerpt, fenced, plural, quoted
from jazz_nb.guards import delegation, inquiry
from jazz_nb.loop import plans
from jazz_nb.record import history
from jazz_nb.record.events import ApprovalRequested, Call, Note, Outcome, Turn
from jazz_nb.record.state import State
from jazz_nb.settings.syntax import CAPS

SHOWN_STEPS = 5

# With these, even a sub-agent's report goes to the user, and not to its parent.
OF_THE_WHOLE_RUN = (*delegation.ENDS_THE_RUN, "crashed", "awaiting_approval")
OUTCOMES: dict[Outcome, str] = {
    "ok": "finished",
    "error": "raised an error",
    "interactive": "tried to ask for input or to exit",
    "invalid": "not run: the call was invalid",
    "rejected": "not of the type to return",
    "denied": "denied",
    "blocked": "stopped before an effect that was not approved, so it may be part-done",
    "skipped": "not run",
    "stopped": "stopped, so it may be part-done",
    "timed_out": "timed out, so it may be part-done",
    "flooded": "stopped for printing too much, so it may be part-done",
    "unknown": "outcome unknown",
}


def with_next_step(state: State, answer: str, status: str, reason: str = "") -> str:
    """Return a report with what is left of the plan, why the run ended, and how to go on."""
    is_capped = status in CAPS and state.parent is None
    advice = f"To go on, resume it with a higher `{CAPS[status]}`." if is_capped else ""
    plan = state.root.plan if status in OF_THE_WHOLE_RUN else state.plan
    return "\n\n".join(filter(None, [answer, plans.what_is_left(plan), f"{reason} {advice}".strip()]))


def report(state: State, status: str, reason: str) -> str:
    own = dropwhile(lambda entry: not (isinstance(entry, Note) and entry.source == "request"), state.history)
    turns = [entry for entry in own if isinstance(entry, Turn)]
    steps = [pair for turn in turns for pair in turn.finished]
    if state.parent:
        whose = f" by the sub-agent of step {state.parent.waiting[0].step}"
    else:
        whose = f", with {plural(state.steps - state.opened.steps_before - len(state.waiting), 'step')}"
    parts = [reason, f"**Finished:** {plural(state.replies, 'iteration')}{whose}."]
    if steps:
        parts[-1] += " The latest:"
        parts.append("\n".join(_line(call, result.outcome) for call, result in steps[-SHOWN_STEPS:]))
    if summary := history.summary_in(state.history):
        parts += ["Its notes on the earlier steps:", quoted(excerpt(summary, 4_000))]
    remarks = [turn.reply.text.strip() for turn in turns]
    if remark := next(filter(None, reversed(remarks)), None):
        parts += ["The agent last said:", quoted(excerpt(remark, 4_000))]
    if question := state.question:
        parts.append(f"**Pending:** step {question.step} needs approval, because it {why(question)}.")
        parts.append(fenced(source(state.waiting[0]), "python"))
    elif state.inquiry:
        parts += ["**Pending:** the agent has asked:", quoted(inquiry.with_options(state.inquiry))]
    else:
        parts.append("**Pending:** the request has no final answer.")
        parts.append("\n".join(_line(call, "unknown") for call in state.waiting if call.step in state.started))
    return with_next_step(state, "\n\n".join(filter(None, parts)), status)


def _line(call: Call, outcome: Outcome) -> str:
    return f"- Step {call.step}, `` {title(call)} ``: {OUTCOMES[outcome]}"


def own_words(state: State) -> str:
    """Return what a report says from the record, without what it quotes of the model."""
    ending = state.halted or state.closing
    lines = report(state, "", ending.reason if ending else "").splitlines()
    return "\n".join(line for line in lines if not line.startswith((">", "- Step ")))


def why(question: ApprovalRequested) -> str:
    return "; ".join(question.reasons)


def caveats(state: State, crashed: bool) -> list[str]:
    """Return what stands beside every answer: what the run did outside the kernel, and what nobody saw end."""
    effects = [(effect.step, effect.reason) for effect in state.effects]
    doubts = [(step, OUTCOMES[outcome]) for step, outcome in state.uncertain]
    doubts += [(step, OUTCOMES["unknown"]) for step in state.started if crashed]
    return [f"Step {step}: {text}" for step, text in sorted(effects + doubts, key=lambda pair: pair[0])]


def source(call: Call) -> str:
    """Return a call in full, as code."""
    if call.code is not None:
        return call.code
    return f"{call.name}({', '.join(f'{name}={value!r}' for name, value in call.arguments.items())})"


def title(call: Call) -> str:
    """Return a call in one short line."""
    if call.code is not None:
        lines = [line.strip() for line in call.code.splitlines() if line.strip()] or [""]
        first = next((line for line in lines if not line.startswith(("import ", "from "))), lines[0])
        return clip(f"{first} …" if len(lines) > 1 else first, 100)
    return clip(source(call), 100)
