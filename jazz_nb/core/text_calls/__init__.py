"""Recognise the calls that a model wrote as text, and the actions that it announced and did not take.

There is one rule. A model that seems to have meant to act is reminded of the format, once. After that, a reply that
ends in a call or a Python block is a call, since a model that wants a result stops to wait for it.
"""

import re
from collections.abc import Sequence
from itertools import takewhile

from jazz_nb.core.events import Json
from jazz_nb.core.model import RawCall
from jazz_nb.core.text_calls import intent
from jazz_nb.core.text_calls.arguments import Tools, all_whole, by_name, python_call
from jazz_nb.core.text_calls.fragments import Block, Fragment, Kind, fragments
from jazz_nb.core.text_calls.tags import with_last_value_closed

__all__ = ["Block", "Tools", "by_name", "calls_in", "fragments", "needs_reminder", "python_call", "spoken"]

_OPENING_THOUGHT = re.compile(r"\A\s*+(?:<think(?:ing)?>|\[THINK\]).*?(?:</think(?:ing)?>|\[/THINK\]|\Z)", re.DOTALL)


def spoken(text: str) -> str:
    """Return a reply without the thinking that some servers leave at its start."""
    return _OPENING_THOUGHT.sub("", text).strip()


def needs_reminder(text: str, tools: Sequence[Json]) -> bool:
    """Whether a reply without calls holds one as text, announces a block, or ends by announcing an action."""
    *written, end = fragments(text, by_name(tools))
    if any(map(_was_meant_to_run, written)):
        return True
    if end.lead.strip() or not written:
        return intent.announces(end.lead)
    return written[-1].kind is Kind.BARE and not intent.shows(written[-1].lead)


def calls_in(text: str, tools: Sequence[Json], *, cut_off: bool) -> list[RawCall]:
    """Return the calls to known tools that a reply ends in, in order. Broken arguments stay broken."""
    known = by_name(tools)
    *written, end = fragments(text if cut_off else with_last_value_closed(text), known)
    if end.lead.strip() or not written or not _is_call(written[-1]):
        return []
    earlier = list(takewhile(_leads_up_to_the_last, reversed(written[:-1])))
    calls = (call for fragment in [*reversed(earlier), written[-1]] for call in fragment.calls)
    return [RawCall("", call.name, call.arguments) for call in calls if call.name in known]


def _was_meant_to_run(fragment: Fragment) -> bool:
    return not intent.shows(fragment.lead) if fragment.kind is Kind.MARKED else intent.announces(fragment.lead)


def _is_call(fragment: Fragment) -> bool:
    """Whether this is a call. Without a marker, what is broken may as well be data."""
    return not intent.shows(fragment.lead) and (fragment.kind is Kind.MARKED or all_whole(fragment.calls))


def _leads_up_to_the_last(fragment: Fragment) -> bool:
    return _is_call(fragment) and _was_meant_to_run(fragment)
