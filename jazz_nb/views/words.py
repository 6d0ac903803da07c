"""Figures and statuses as people read them, the same in every view."""

from datetime import datetime

from jazz_nb.common.formatting import listed, money, plural
from jazz_nb.record.changes import CLOSED_FILE
from jazz_nb.record.events import Json, Offload, Undone
from jazz_nb.views.notices import title_of
from jazz_nb.views.transcript import Step, Transcript

MOST_UNDONE = 20
_STATUSES = {
    "iteration_capped": "Out of iterations",
    "cost_capped": "Cost cap reached",
    "token_capped": "Token cap reached",
    "duration_capped": "Time cap reached",
    "empty": "Empty reply",
}


def status(name: str) -> str:
    return _STATUSES.get(name) or name.replace("_", " ").capitalize()


def activity(transcript: Transcript) -> str:
    """Return what a running run is doing, or else its status."""
    state = transcript.state
    if transcript.status != "running":
        return status(transcript.status)
    doings = {
        "Waiting for your answer": state.inquiry,
        "Running": state.started,
        "Thinking": state.asked,
        "Waiting for the provider": state.streak.is_outage,
        "Waiting to retry": state.pause,
        "Summarizing": state.context.summarizing,
    }
    doing = next((words for words, holds in doings.items() if holds), "Working")
    return f"Sub-agent: {doing.lower()}" if state.parent else doing


def amount(count: float) -> str:
    """Return a count in about three digits, such as 12.3k."""
    for size, unit in ((1e6, "M"), (1e3, "k")):
        if count >= size * 0.9995:
            return f"{count / size:.3g}{unit}" if count < size * 999 else f"{count / size:,.0f}{unit}"
    return f"{count:.0f}"


def date(at: float) -> str:
    return f"{datetime.fromtimestamp(at).astimezone():%Y-%m-%d %H:%M %Z}"


def offloaded(offload: Offload) -> str:
    return f"[context optimized] {offload.ref} · {amount(offload.characters)} characters"


def tags(step: Step) -> list[str]:
    """Return what stands beside a step's title."""
    return list(filter(None, [step.verdict, offloaded(step.offload) if step.offload else ""]))


def spending(transcript: Transcript) -> list[str]:
    """Return the model, the tokens spent and, if it is known, the cost."""
    state = transcript.state
    cost = [] if state.cost is None else [money(state.cost)]
    return [state.config.model, f"{amount(state.usage.total_tokens)} tokens", *cost]


def undone(outcome: Undone, most: int = MOST_UNDONE) -> list[str]:
    """Return what an undo put back, removed and could not take back, a line each."""
    parts = {
        "Put back": listed(outcome.restored, most=most),
        "Removed": listed(outcome.removed, most=most),
        "Not taken back": listed(outcome.remaining, "; ", most),
        "Put aside encrypted, for jazz_nb.read_replaced": listed(outcome.encrypted, most=most),
    }
    return [f"{heading}: {names}" for heading, names in parts.items() if names] or ["There was nothing to put back."]


def guards(transcript: Transcript) -> str:
    """Return how often each kind of notice was given, for when the notices themselves are out of sight."""
    return " · ".join(f"{title_of(kind)} ×{count}" for kind, count in transcript.fired.items())


def unsaved(transcript: Transcript) -> str:
    """Return the variables that no snapshot holds, which a restart would lose."""
    lost = [f"{name} ({why})" for name, why in transcript.state.run_changes.unsaved.items() if why != CLOSED_FILE]
    return f"Not saved for a restart: {listed(lost, '; ', 5)}" if lost and not transcript.preface else ""


def runs_left_out(count: int) -> str:
    return f"({plural(count, 'older run')} left out. list_runs() has them all.)" if count else ""


def calls(message: Json) -> list[str]:
    """Return the tool calls of a message in OpenAI's chat format, each written as a call."""
    functions = [call["function"] for call in message.get("tool_calls", ())]
    return [f"{function['name']}({function['arguments']})" for function in functions]
