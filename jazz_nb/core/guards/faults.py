"""What to do about a request that got no reply: wait and retry, believe a smaller window, repair it, or give up."""

from jazz_nb.core import prefix
from jazz_nb.core.events import Faulted, Halted, Repaired, Retrying, WindowLearned
from jazz_nb.core.formatting import duration
from jazz_nb.core.state import State

TRIES = 10
FIRST_WAIT = 1.0  # seconds
LONGEST_WAIT = 30.0
LONGEST_RETRY_AFTER = 600.0
JITTER = 0.25
SHRINK = 0.85  # of a prompt that was refused, where the provider does not say what it would take
BEYOND_REPAIR = "What usually cures that has been done. Resume with another model, or fork an earlier iteration."


def respond(state: State) -> Retrying | WindowLearned | Repaired | Halted | None:
    if (fault := state.fault) is None:
        return None
    if fault.cause == "fatal":
        return give_up(state, fault.text)
    if state.failures >= TRIES:
        return give_up(state, f"{TRIES} tries failed. The last: {fault.text}")
    if fault.cause == "overflow":
        return _learn_window(state, fault)
    if fault.cause == "shape":
        return repair(state, fault) or give_up(state, f"{fault.text} {BEYOND_REPAIR}")
    wait = backoff(state, fault, state.failures)
    return Retrying(wait=wait, text=f"{fault.text} Try {state.failures + 1} of {TRIES} in {duration(wait)}.")


def repair(state: State, fault: Faulted) -> Repaired | None:
    """Make the repair that a refusal calls for, unless the request would stay as it was."""
    if fault.repair is None:
        return None
    demands = state.config.demands
    drops_thinking = fault.repair.unsigns and prefix.has_thinking(state.history)
    if not drops_thinking and demands | fault.repair.demands == demands:
        return None
    return Repaired(repair=fault.repair, text=f"{fault.text} {fault.repair.how}")


def give_up(state: State, why: str) -> Halted:
    """End the run. A run that was only missing its closing report keeps the status that it had earned."""
    if state.closing:
        return Halted(status=state.closing.status, reason=f"{state.closing.reason} The model gave no report. {why}")
    return Halted(status="failed", reason=why)


def backoff(state: State, fault: Faulted, failures: int) -> float:
    chance = state.at * 1000 % 1  # the journal's microseconds are as good as a die, and replay the same
    wait: float = min(LONGEST_WAIT, FIRST_WAIT * 2 ** (failures - 1)) * (1 - JITTER * chance)
    return max(wait, min(fault.retry_after or 0, LONGEST_RETRY_AFTER))


def _learn_window(state: State, fault: Faulted) -> WindowLearned:
    """Lower the window. The refused prompt has to be over the new window, or it would be sent again as it is."""
    stated = min(fault.window or state.limits.window, state.limits.window)
    window = stated if stated <= state.prompt_tokens else int(state.prompt_tokens * SHRINK)
    return WindowLearned(window=window, text=f"{fault.text} The window is now taken to be {window:,} tokens.")
