"""The offer to resume a run. A capped run can go on only under a higher cap, so the offer names one."""

from collections.abc import Callable
from dataclasses import dataclass

from jazz_nb.common.formatting import duration, money
from jazz_nb.guards.budget import budgets
from jazz_nb.record.state import State
from jazz_nb.settings.definitions import flag
from jazz_nb.settings.syntax import CAPS, MAGIC
from jazz_nb.views.transcript import Transcript
from jazz_nb.views.wire import Wire

_IN_WORDS: dict[str, Callable[[float], str]] = {
    "max_iterations": "{:,.0f} iterations".format,
    "max_cost": money,
    "max_total_tokens": "{:,.0f} tokens".format,
    "max_duration": duration,
}


class ResumeOffer(Wire):
    """The command that goes on with a run. `label` is its button's, and is empty for a run that may be another's."""

    command: str
    label: str


@dataclass(frozen=True, slots=True)
class Cap:
    setting: str
    value: str  # as a flag takes it
    in_words: str


def offer_to_resume(transcript: Transcript) -> ResumeOffer | None:
    if transcript.is_live or transcript.status == "done" or transcript.state.undo:
        return None
    cap = higher_cap(transcript.state)
    label = f"Resume, up to {cap.in_words}" if cap else "Resume"
    return ResumeOffer(
        command=command(transcript.folder.id, transcript.state), label=label if transcript.is_own else ""
    )


def command(run_id: str, state: State) -> str:
    cap = higher_cap(state)
    return MAGIC.resume.format(run_id) + (f" {flag(cap.setting)} {cap.value}" if cap else "")


def higher_cap(state: State) -> Cap | None:
    """Return the cap that ended the run, doubled until it leaves room for another request."""
    status = state.ended.status if state.ended else ""
    setting = CAPS.get(status, "")
    limit = getattr(state.root.limits, setting, None)
    if not limit:
        return None
    needed = next((budget.used for budget in budgets(state.root) if budget.status == status), 0)
    if setting == "max_cost":
        needed += state.prompt_tokens * (state.config.input_price or 0)
    limit *= 2
    while limit <= needed:
        limit *= 2
    return Cap(setting, f"{limit:.12g}", _IN_WORDS[setting](limit))
