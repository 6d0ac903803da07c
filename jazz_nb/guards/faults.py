"""What to do about a request that got no reply: wait and retry, believe a smaller window, repair it, or give up.

A passing fault gets `TRIES` quick tries. A provider that fails them all, but has answered before, has an *outage*: it
is tried about once a minute until `outage_timeout`. One that has never answered is more likely a wrong address.

Steering ends a wait at once. An item of `Agent.map` that starts during an outage has had no answer, so it fails after
its quick tries, and calling `map` again resumes it.
"""

from jazz_nb.common.formatting import duration
from jazz_nb.record import prefix
from jazz_nb.record.events import Faulted, Halted, Note, Repaired, Retrying, WindowLearned
from jazz_nb.record.state import State

TRIES = 10
FIRST_WAIT = 1.0  # seconds
LONGEST_WAIT = 30.0
OUTAGE_WAIT = 60.0
LONGEST_RETRY_AFTER = 600.0
JITTER = 0.25
SHRINK = 0.85  # of a prompt that was refused, where the provider does not say what it would take
SUMMARY_POSTPONED = "The provider itself is down, so the summary is tried again when it is back."
BEYOND_REPAIR = "What usually cures that has been done. Resume with another model, or fork an earlier iteration."


def respond(state: State) -> Retrying | WindowLearned | Repaired | Halted | None:
    if (fault := state.fault) is None:
        return None
    if fault.cause == "fatal":
        return give_up(state, fault.text)
    streak = state.streak
    if streak.answered >= TRIES:
        return _out_of_tries(state, fault)
    if fault.cause == "overflow":
        return _learn_window(state, fault)
    if fault.cause == "shape":
        return repair(state, fault) or give_up(state, f"{fault.text} {BEYOND_REPAIR}")
    if streak.tries >= TRIES:
        return _wait_out(state, fault)
    wait = backoff(state, fault, streak.tries)
    text = f"{fault.text} Try {streak.tries + 1} of {TRIES} in {duration(wait)}."
    if _has_just_given_up_summaries(state):
        return Retrying(wait=wait, text=f"{text} {SUMMARY_POSTPONED}", postpones_summary=True)
    return Retrying(wait=wait, text=text)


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
    return _about(min(LONGEST_WAIT, FIRST_WAIT * 2 ** (failures - 1)), state, fault)


def _has_just_given_up_summaries(state: State) -> bool:
    """If the very next request fails too, the summarizer was not to blame, and the run need not wrap up."""
    last = state.history[-1]
    return isinstance(last, Note) and last.source == "no_compression"


def _about(seconds: float, state: State, fault: Faulted) -> float:
    """Return a little less than this wait, or as much more as the provider has asked for."""
    chance = state.at * 1000 % 1  # the journal's microseconds are as good as a die, and replay the same
    return max(seconds * (1 - JITTER * chance), min(fault.retry_after or 0, LONGEST_RETRY_AFTER))


def _wait_out(state: State, fault: Faulted) -> Retrying | Halted:
    """Wait for an outage to end. A run that lacks only its closing report does not: the record can give that."""
    limits = state.limits
    if state.closing or not limits.outage_timeout or state.last_heard != state.config.model:
        return _out_of_tries(state, fault)
    lasted = state.elapsed - state.streak.since
    if (left := limits.outage_timeout - lasted) <= 0:
        reached = f"No reply has come for {duration(lasted)}, which is past outage_timeout."
        return give_up(state, f"{reached} The last try: {fault.text} Resume the run when the provider is back.")
    if limits.max_duration:
        left = min(left, max(0.0, limits.max_duration - state.elapsed))
    wait = min(_about(OUTAGE_WAIT, state, fault), left)
    text = f"No reply for {duration(lasted)}. Next try in {duration(wait)}, for up to {duration(left)} more."
    return Retrying(wait=wait, text=f"{text} {fault.text}", outage=True)


def _out_of_tries(state: State, fault: Faulted) -> Halted:
    return give_up(state, f"{state.streak.tries} tries failed. The last: {fault.text}")


def _learn_window(state: State, fault: Faulted) -> WindowLearned:
    """Lower the window. The refused prompt has to be over the new window, or it would be sent again as it is."""
    stated = min(fault.window or state.limits.window, state.limits.window)
    window = stated if stated <= state.prompt_tokens else int(state.prompt_tokens * SHRINK)
    return WindowLearned(window=window, text=f"{fault.text} The window is now taken to be {window:,} tokens.")
