"""Keeping the history inside the window: a warning, then a summary, and as the last resort a trim."""

from collections.abc import Sequence

from jazz_nb.common import prompts
from jazz_nb.guards import faults
from jazz_nb.loop.actions import Choice, Compact, Summarize
from jazz_nb.record import history
from jazz_nb.record.events import Entry, Note, Retrying, Turn
from jazz_nb.record.state import RESERVE, State

TRIM_AT = 0.95
TRIM_TO = 0.70
ATTEMPTS = 3
SUMMARY_SHARE = 0.10  # of the window
LONGEST_SUMMARY = 4_000  # tokens
SUMMARIZER_SHARE = 0.75  # of its window. The rest is for its reply, and for the error in our count


def warn(state: State) -> Note | None:
    context = state.context
    if (
        state.token_pressure < state.limits.warn_at
        or context.warned
        or context.just_compacted
        or context.gave_up
        or state.closing
    ):
        return None
    return Note.saying("context", prompts.CONTEXT_WARNING)


def relieve(state: State) -> Choice | None:
    context = state.context
    full = state.prompt_tokens + RESERVE >= TRIM_AT * state.limits.window
    if context.failures >= ATTEMPTS and not context.gave_up:
        return Note.saying("no_compression", prompts.NO_COMPRESSION)
    if context.fault and context.fault.repair:
        return faults.repair(state, context.fault) or Note.saying("no_compression", prompts.NO_COMPRESSION)
    if context.fault and not context.gave_up:
        wait = faults.backoff(state, context.fault, context.failures) if context.fault.cause == "transient" else 0
        return Retrying(
            wait=wait, text=f"{context.fault.text} Summary attempt {context.failures + 1} of {ATTEMPTS} is next."
        )
    if context.draft:
        return _summarize(state, context.draft.cut)
    # A closing run will not use the room that a summary would buy.
    due = full or (state.token_pressure >= state.limits.compact_at and not state.closing)
    if due and not (context.gave_up or context.postponed) and (cut := _summary_cut(state, full)):
        return _summarize(state, cut)
    return _trim(state) if full else None


def _summary_cut(state: State, full: bool) -> int | None:
    """Return where the newest turns begin.

    The very newest always stays, because the model has yet to see its results.
    """
    fifth = state.room(state.limits.compact_at / 5)
    cut = min(_tail_within(state.history, fifth), _unread(state))
    # Where what must stay is most of the history, a summary at every step would cost much and free nothing.
    gain = sum(entry.tokens for entry in history.replaceable(state.history[:cut]))
    return cut if gain > (0 if full else fifth) else None


def _unread(state: State) -> int:
    """Return where the newest turn begins, if it has results."""
    for index, entry in reversed(list(enumerate(state.history))):
        if isinstance(entry, Turn):
            return index if entry.results else index + 1
    return 0


def _tail_within(entries: Sequence[Entry], room: float) -> int:
    """Return the first index from which what could be replaced fits in `room`."""
    for index in reversed(range(len(entries))):
        if (room := room - sum(entry.tokens for entry in history.replaceable(entries[index : index + 1]))) < 0:
            return index + 1
    return 0


def _summarize(state: State, cut: int) -> Summarize | Compact:
    """Summarize a chunk at a time, and merge each into the summary of those before it."""
    draft = state.context.draft
    text = history.as_text(state.history[:cut])
    so_far, done = (draft.text, draft.covered) if draft else (history.summary_in(state.history), 0)
    if done >= len(text):
        return Compact(cut, so_far, trimmed=False)
    window = min(state.limits.window, state.config.summary_window or state.limits.window) >> state.context.overflows
    room = int(window * SUMMARIZER_SHARE / max(1.0, state.scale))
    return Summarize(
        cut, so_far, text[done:], room, length=min(LONGEST_SUMMARY, int(state.room(SUMMARY_SHARE)), room // 4)
    )


def _trim(state: State) -> Choice | None:
    """Drop the oldest turns, then the newest, then the summary. The request and the steering always stay."""
    fixed = state.config.tokens + state.counted - sum(entry.tokens for entry in history.replaceable(state.history))
    cut = _tail_within(state.history, state.room(TRIM_TO) - fixed)
    summary = history.summary_in(state.history)
    for candidate in (min(cut, _unread(state)), len(state.history)):
        if history.replaceable(state.history[:candidate]):
            return Compact(candidate, summary, trimmed=True)
    if summary:
        return Compact(len(state.history), "", trimmed=True)
    if state.prompt_tokens + RESERVE < state.limits.window:
        return None
    return faults.give_up(
        state,
        f"The request, the steering and the instructions alone fill the window of {state.limits.window:,} tokens. "
        "Shorten them, or use a model with a larger window.",
    )
