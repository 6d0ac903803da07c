"""Which parts of a history a compaction replaces, and with what."""

import json
from collections.abc import Iterable, Iterator, Sequence

from jazz_nb.common import prompts
from jazz_nb.record import identifiers
from jazz_nb.record.events import Call, Compacted, Entry, Note, Summary, Turn

VERBATIM = ("request", "steering", "no_compression")
MOST_MENTIONS = 5_000  # more than any window's share can hold


def replaceable(entries: Iterable[Entry]) -> list[Note | Turn]:
    return [entry for entry in entries if not isinstance(entry, Summary) and not is_verbatim(entry)]


def is_verbatim(entry: Entry) -> bool:
    return isinstance(entry, Note) and entry.source in VERBATIM


def summary_in(entries: Iterable[Entry]) -> str:
    return next((entry.summary for entry in entries if isinstance(entry, Summary)), "")


def mentions(entries: Iterable[Entry]) -> tuple[str, ...]:
    """Return the lines in which the agent wrote an identifier, newest first.

    A summary hands on all that it replaced, even those that it kept itself, because the next one may drop them.
    """
    lines: list[str] = []
    for entry in entries:
        if isinstance(entry, Summary):
            lines += reversed(entry.mentions)
        elif isinstance(entry, Turn):
            lines += identifiers.lines_with_any(entry.reply.text)
    return tuple(dict.fromkeys(reversed(lines)))[:MOST_MENTIONS]


def compacted(entries: Sequence[Entry], event: Compacted) -> tuple[Entry, ...]:
    old = entries[: event.cut]
    new = entries[event.cut :]
    summary = Summary(text=event.text, tokens=event.tokens, summary=event.summary, mentions=mentions(old))
    current = (
        entry for entry in new if not (isinstance(entry, Note) and entry.source == "context")
    )  # it has been acted on
    return (*filter(is_verbatim, old), summary, *current)


def as_text(entries: Iterable[Entry]) -> str:
    """Return the history as plain text, for the summarizer. Given it as messages, a model goes on with the task."""
    return "\n\n".join(part for entry in entries for part in _parts(entry))


def _parts(entry: Entry) -> Iterator[str]:
    if isinstance(entry, Note) and entry.source in ("earlier_request", "steering"):
        yield prompts.USER_SAID.format(text=entry.text)
    if not isinstance(entry, Turn):
        return
    if entry.reply.text.strip():
        yield prompts.AGENT_SAID.format(text=entry.reply.text)
    for call, result in entry.finished:
        yield prompts.AGENT_CALLED.format(tool=call.name, arguments=spelled_out(call), ref=call.ref, result=result.text)


def spelled_out(call: Call) -> str:
    """Return a call's arguments, with code as it was written and not as JSON would escape it."""
    values = {name: value if isinstance(value, str) else json.dumps(value) for name, value in call.arguments.items()}
    return "\n".join(f"{name}: {value}" for name, value in values.items())
