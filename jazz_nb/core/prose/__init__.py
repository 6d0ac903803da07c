"""Recognise the calls that a model wrote as text, and the actions that it announced and did not take.

There is one rule. A model that seems to have meant to act is reminded of the format, once. After that, a reply that
ends in a call or a Python block is a call, since a model that wants a result stops to wait for it.
"""

import re
from collections.abc import Sequence
from itertools import takewhile

from jazz_nb.core.events import Json
from jazz_nb.core.model import RawCall
from jazz_nb.core.prose import intent
from jazz_nb.core.prose.passages import Kind, Passage, passages
from jazz_nb.core.prose.tags import with_last_value_closed
from jazz_nb.core.prose.values import all_whole, by_name

_OPENING_THOUGHT = re.compile(r"\A\s*+(?:<think(?:ing)?>|\[THINK\]).*?(?:</think(?:ing)?>|\[/THINK\]|\Z)", re.DOTALL)


def spoken(text: str) -> str:
    """Return a reply without the thinking that some servers leave at its start."""
    return _OPENING_THOUGHT.sub("", text).strip()


def needs_reminder(text: str, tools: Sequence[Json]) -> bool:
    """Whether a reply without calls holds one as text, or ends by announcing an action."""
    *written, end = passages(text, by_name(tools))
    if any(passage.kind is Kind.MARKED and not intent.shows(passage.lead) for passage in written):
        return True
    if end.lead.strip() or not written:
        return intent.announces(end.lead)
    last = written[-1]
    return intent.announces(last.lead) if last.kind is Kind.CODE else not intent.shows(last.lead)


def calls_in(text: str, tools: Sequence[Json], *, cut_off: bool) -> list[RawCall]:
    """Return the calls to known tools that a reply ends in, in order. Broken arguments stay broken."""
    known = by_name(tools)
    *written, end = passages(text if cut_off else with_last_value_closed(text), known)
    if end.lead.strip() or not written or not _is_call(written[-1]):
        return []
    earlier = list(takewhile(_leads_up_to_the_last, reversed(written[:-1])))
    calls = (call for passage in [*reversed(earlier), written[-1]] for call in passage.calls)
    return [RawCall("", call.name, call.arguments) for call in calls if call.name in known]


def _is_call(passage: Passage) -> bool:
    """Without a marker, what is broken may as well be data."""
    return not intent.shows(passage.lead) and (passage.kind is Kind.MARKED or all_whole(passage.calls))


def _leads_up_to_the_last(passage: Passage) -> bool:
    return _is_call(passage) and (passage.kind is Kind.MARKED or intent.announces(passage.lead))
