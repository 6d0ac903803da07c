"""Figures and statuses as people read them, the same in every view."""

from datetime import datetime

from jazz_nb.core.changes import CLOSED_FILE
from jazz_nb.core.events import Offload
from jazz_nb.core.formatting import duration, listed, money, one_line, plural
from jazz_nb.views.transcript import Step, Transcript

CAVEATS = "Outside effects and unknown outcomes"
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
    state = transcript.state
    if transcript.status != "running":
        return status(transcript.status)
    doings = {
        "Running": state.started,
        "Thinking": state.asked,
        "Waiting to retry": state.pause,
        "Summarizing": state.context.summarizing,
    }
    doing = next((words for words, holds in doings.items() if holds), "Working")
    return f"Sub-agent: {doing.lower()}" if state.parent else doing


def amount(count: float) -> str:
    for size, unit in ((1e6, "M"), (1e3, "k")):
        if count >= size * 0.9995:
            return f"{count / size:.3g}{unit}" if count < size * 999 else f"{count / size:,.0f}{unit}"
    return f"{count:.0f}"


def date(at: float) -> str:
    return f"{datetime.fromtimestamp(at).astimezone():%Y-%m-%d %H:%M %Z}"


def offloaded(offload: Offload) -> str:
    return f"[context optimized] {offload.ref} · {amount(offload.characters)} characters"


def tags(step: Step) -> list[str]:
    return list(filter(None, [step.verdict, offloaded(step.offload) if step.offload else ""]))


def spending(transcript: Transcript) -> list[str]:
    state = transcript.state
    cost = [] if state.cost is None else [money(state.cost)]
    return [state.config.model, f"{amount(state.usage.total_tokens)} tokens", *cost]


def summary(transcript: Transcript) -> str:
    return " · ".join([*spending(transcript), duration(transcript.state.elapsed)])


def budget(transcript: Transcript) -> str:
    return f"{transcript.state.iterations:,} of {transcript.state.limits.max_iterations:,}"


def pressure(transcript: Transcript) -> str:
    return f"{transcript.state.token_pressure:.0%} of {amount(transcript.state.limits.window)}"


def distinct(transcript: Transcript) -> str:
    detector = transcript.state.detector
    return f"{detector.distinct:.0%} distinct" if detector.keys else "no calls"


def caveats(transcript: Transcript, most: int | None = 20) -> list[str]:
    found = transcript.caveats
    if most is None or len(found) <= most:
        return [one_line(line, 300) for line in found]
    return [f"({len(found) - most:,} earlier ones are in an export)", *(one_line(line, 300) for line in found[-most:])]


def guards(transcript: Transcript) -> str:
    """How often each has fired, for when the notices themselves are out of sight."""
    return " · ".join(f"{title} ×{count}" for title, count in transcript.fired.items())


def unsaved(transcript: Transcript) -> str:
    """What a restart would lose."""
    lost = [f"{name} ({why})" for name, why in transcript.state.run_changes.unsaved.items() if why != CLOSED_FILE]
    return f"Not saved for a restart: {listed(lost, '; ', 5)}" if lost and not transcript.preface else ""


def steps(transcript: Transcript) -> str:
    return plural(len(transcript.steps), "step")
