"""What litellm's translation leaves to its caller: a history that this provider, too, will take.

A history is stored once, as it was written, and may go on with another model. So all of this happens on the way out,
and gives the same result for the same history, which keeps the prompt's prefix stable. `peculiarities` says which
provider needs what.
"""

import hashlib
import re
from collections.abc import Collection, Iterable, Iterator, Sequence, Set

from jazz_nb.core import prompts
from jazz_nb.core.events import Json
from jazz_nb.core.model import ModelRequest
from jazz_nb.runtime.models import layouts, pictures
from jazz_nb.runtime.models.peculiarities import Dialect

ISSUER = "issued_by"  # in a reply's extra fields: the provider that can read its signatures
SIGNED = ("thinking_blocks", "reasoning_items", "reasoning_details", "provider_specific_fields")
SIGNED_IN_A_CALL = ("provider_specific_fields", "extra_content")
MOST_INLINED = 200  # references in one schema, whose expansion can grow exponentially

_MISTRAL_ID = re.compile(r"[A-Za-z0-9]{9}")
_SIGNATURE_IN_ID = "__thought__"  # litellm's own way to carry Gemini's
_CACHED = {"type": "ephemeral"}


def messages(request: ModelRequest, dialect: Dialect, issuer: str) -> list[Json]:
    sent = [_with_fitting_images(message) for message in _readable(request.messages, issuer, dialect.left_out)]
    if dialect.always_has_reasoning:  # a space, because DeepSeek has refused an empty one
        sent = [{"reasoning_content": " "} | message if message["role"] == "assistant" else message for message in sent]
    recurs = request.tools or request.block_tools  # a summary's prompt never does
    if recurs and dialect.cache_markers and "cache_control" not in dialect.left_out:
        for index in _cache_points(request.history):
            sent[index] = _marked(sent[index], dialect.cache_markers == "on_parts")
    sent = [part for message in sent for part in _as_written(message, dialect)]
    return list(_for_mistral(sent)) if dialect.mistral_template else sent


def tools(schemas: Sequence[Json], dialect: Dialect) -> list[Json]:
    return [schema | {"function": _function(schema["function"], dialect)} for schema in schemas]


def _readable(history: Sequence[Json], issuer: str, left_out: Collection[str]) -> Iterator[Json]:
    """Drop the signatures that another provider issued, since this one would refuse them, and what it has refused.

    It yields copies, which litellm is free to change.
    """
    never_sent = {ISSUER, *left_out, *([layouts.LAYOUT] if "thinking_blocks" in left_out else [])}
    foreign = never_sent.union(SIGNED, SIGNED_IN_A_CALL, [layouts.LAYOUT, "reasoning_content"])
    is_signed = False  # the latest reply, whose results have to repeat the ids of its calls
    for message in history:
        if message["role"] == "assistant":
            is_signed = message.get(ISSUER) == issuer
        dropped = foreign if ISSUER in message and not is_signed else never_sent
        kept = _without(message, dropped)
        if calls := kept.get("tool_calls"):
            kept["tool_calls"] = [_readable_call(call, dropped, is_signed) for call in calls]
        if "tool_call_id" in kept:
            kept["tool_call_id"] = _id(kept["tool_call_id"], is_signed)
        yield kept


def _readable_call(call: Json, dropped: Set[str], is_signed: bool) -> Json:
    return _without(call, dropped) | {"id": _id(call["id"], is_signed), "function": call["function"].copy()}


def _without(fields: Json, names: Set[str]) -> Json:
    if names.isdisjoint(fields):  # as most are, and each request goes over all of them
        return fields.copy()
    return {name: value for name, value in fields.items() if name not in names}


def _id(wire_id: str, is_signed: bool) -> str:
    return wire_id if is_signed else wire_id.partition(_SIGNATURE_IN_ID)[0]


def _with_fitting_images(message: Json) -> Json:
    content = message["content"]
    return message | {"content": list(map(pictures.fitted, content))} if isinstance(content, list) else message


def _as_written(message: Json, dialect: Dialect) -> Iterable[Json]:
    return layouts.restored(message, dialect.keeps_block_order) if layouts.LAYOUT in message else (message,)


def _for_mistral(history: Sequence[Json]) -> Iterator[Json]:
    before = None
    for message in history:
        if message["role"] == "tool":
            yield message | {"tool_call_id": _nine_characters(message["tool_call_id"])}
        elif calls := message.get("tool_calls"):
            yield message | {"tool_calls": [call | {"id": _nine_characters(call["id"])} for call in calls]}
        elif message["role"] == "user" and before == "tool":
            yield from ({"role": "assistant", "content": prompts.ACKNOWLEDGED}, message)
        else:
            yield message
        before = message["role"]


def _nine_characters(wire_id: str) -> str:
    return wire_id if _MISTRAL_ID.fullmatch(wire_id) else hashlib.sha256(wire_id.encode()).hexdigest()[:9]


def _cache_points(history: Sequence[Json]) -> set[int]:
    """Return the messages to mark: the system prompt, the end of the last request, and the end of this one.

    Claude looks back only 20 blocks from a marker for what it has cached, and one turn of parallel calls can be longer.
    """
    replies = (index for index in reversed(range(len(history))) if history[index]["role"] == "assistant")
    return {0, next(replies, 1) - 1, len(history) - 1}


def _marked(message: Json, on_parts: bool) -> Json:
    content = message["content"]
    if isinstance(content, str) and not on_parts:
        return message | {"cache_control": _CACHED}
    *others, last = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return message | {"content": [*others, last | {"cache_control": _CACHED}]}


def _function(function: Json, dialect: Dialect) -> Json:
    parameters = {"type": "object", "properties": {}} | (function.get("parameters") or {})
    loose = {"strict": False} if dialect.loose_schemas and "strict" not in dialect.left_out else {}
    return function | loose | {"parameters": _inlined(parameters) if dialect.inlines_references else parameters}


def _inlined(parameters: Json) -> Json:
    """Expand each `$ref`."""
    budget = iter(range(MOST_INLINED))

    def expand(node: object, within: tuple[str, ...]) -> object:
        if isinstance(node, list):
            return [expand(item, within) for item in node]
        if not isinstance(node, dict):
            return node
        if not isinstance(ref := node.get("$ref"), str):
            return {key: expand(value, within) for key, value in node.items()}
        section, _, name = ref.removeprefix("#/").partition("/")
        target = parameters.get(section, {}).get(name) if ref not in within and next(budget, None) is not None else None
        beside = {key: value for key, value in node.items() if key != "$ref"}
        return expand((target if isinstance(target, dict) else {"type": "object"}) | beside, (*within, ref))

    return {key: expand(value, ()) for key, value in parameters.items() if key not in ("$defs", "definitions")}
