"""Writes a request for litellm: a history that this provider will take, its tools, and the other options.

A history is stored once, as it was written, and may go on with another model. So it is adapted on the way out, and
the same history always gives the same result, which keeps the prompt's prefix stable. `peculiarities` says which
provider needs what.
"""

import base64
import hashlib
import io
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from functools import lru_cache
from itertools import pairwise

from jazz_nb.common import prompts
from jazz_nb.masking import Masker
from jazz_nb.models import layouts, providers
from jazz_nb.models.model import ModelRequest
from jazz_nb.models.peculiarities import LONGEST_SIDE, Dialect
from jazz_nb.record.events import Demands, Json
from jazz_nb.settings.definitions import EFFORTS

SHORTEST_HIDDEN = 8  # characters. Hiding a shorter option in an error would blank out its words
# Under this display, reasoning has no text, so a thinking block that has some is a note.
SHOW_NOTES = {"type": "adaptive", "display": "updates"}
# Without this, a reasoning item refers to a copy on the provider's server, which not every account keeps.
ENCRYPTED_REASONING = {"include": ["reasoning.encrypted_content"]}


def of_request(request: ModelRequest, dialect: Dialect, issuer: str, is_direct: bool) -> Json:
    """`is_direct` says that litellm will post the request as it is, in OpenAI's chat format."""
    options: Json = {
        "temperature": request.temperature,
        "max_tokens": dialect.max_tokens,
        "max_retries": 0,  # retries are the loop's, so that they show and can be stopped
        "caching": False,  # the user's own code may have given litellm a cache of replies
        "drop_params": True,
    }
    if request.tools and (request.may_call_tools or not dialect.ignores_tool_choice):
        options["tools"] = _tools(request.tools, dialect)
        options["tool_choice"] = None if request.may_call_tools else "none"
        options["parallel_tool_calls"] = False if dialect.one_call_a_reply and request.may_call_tools else None
        options["thinking"] = SHOW_NOTES if dialect.notes_in_thinking else None
    if is_direct and dialect.keeps_history and _is_plain(request.messages):
        return options | _past_litellm(request.messages)
    if issuer == "responses":
        options["extra_body"] = ENCRYPTED_REASONING
    return options | {"messages": _history(request, dialect, issuer)}


def of_environment(provider: str) -> Json:
    key = providers.key_of(provider)
    found: Json = {"api_key": key.value, "extra_headers": providers.headers_of(provider)}
    if key.variable == providers.BEARER:  # litellm reads it by itself, but as it was pasted
        found |= {"use_bearer_for_custom_base": True} if key.was_cleaned else {"api_key": None}
    return {name: value for name, value in found.items() if value}


def merged(*layers: Mapping[str, object]) -> Json:
    """The later layers win, but add to the headers and the body of the earlier ones."""
    found: Json = {}
    for layer in layers:
        for name, value in layer.items():
            adds = name in ("extra_headers", "extra_body") and isinstance(value, Mapping)
            found[name] = {**(found.get(name) or {}), **value} if adds else value  # type: ignore[dict-item]
    return found


def shows_notes(options: Json) -> bool:
    thinking = options.get("thinking")
    return isinstance(thinking, dict) and (
        thinking.get("display") == "updates" or thinking.get("type") == "between_tools"
    )


def nearest_effort(wanted: str, taken: Sequence[str]) -> str | None:
    """Return the level that is closest to the one wanted, of those that a model takes."""
    levels = [level for level in EFFORTS if level in taken]
    return min(levels, key=lambda level: abs(EFFORTS.index(level) - EFFORTS.index(wanted)), default=None)


def masker_of(options: Json) -> Masker:
    """Return what hides the options in a provider's error, which may quote a key or a header."""
    private = {name: value for name, value in options.items() if name not in ("api_base", "allowed_openai_params")}
    texts = {word for text in _texts(private) for word in (text, *text.split()[-1:]) if len(word) >= SHORTEST_HIDDEN}
    return Masker(dict.fromkeys(texts, "option"))


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)


# A history that needs no translation

_PLAIN_FIELDS = {"role", "content", "tool_calls", "tool_call_id"}


def _is_plain(history: Sequence[Json]) -> bool:
    """Whether litellm would send it unchanged. For a server that insists, it separates two messages of one role."""
    has_a_pair = any(first["role"] == second["role"] != "tool" for first, second in pairwise(history))
    return not has_a_pair and all(map(_has_only_text_and_calls, history))


def _has_only_text_and_calls(message: Json) -> bool:
    has_a_signature = SIGNATURE_IN_ID in message.get("tool_call_id", "")
    return message.keys() <= _PLAIN_FIELDS and not (has_a_signature or isinstance(message["content"], list))


def _past_litellm(history: Sequence[Json]) -> Json:
    """Put the history in the extra body, which litellm does not read. It reads `messages` five times a request.

    The extra body wins on the wire. One message stays, because litellm's handling of refusals fails on an empty list.
    """
    sent = [_without(message, {"content"}) if message["content"] is None else message for message in history]
    return {"messages": [sent[0].copy()], "extra_body": {"messages": sent}}


# The history and the tools, in the provider's dialect

ISSUER = "issued_by"  # in a reply's extra fields: the provider that can read its signatures
SIGNED = ("thinking_blocks", "reasoning_items", "reasoning_details", "provider_specific_fields")
SIGNED_IN_A_CALL = ("provider_specific_fields", "extra_content")
SIGNATURE_IN_ID = "__thought__"  # litellm's own way to carry Gemini's
MOST_INLINED = 200  # references in one schema, whose expansion can grow exponentially

_MISTRAL_ID = re.compile(r"[A-Za-z0-9]{9}")
_CACHED = {"type": "ephemeral"}


def _history(request: ModelRequest, dialect: Dialect, issuer: str) -> list[Json]:
    sent = [_with_fitting_images(message) for message in _readable(request.messages, issuer, dialect.left_out)]
    if dialect.always_has_reasoning:  # a space, because DeepSeek has refused an empty one
        sent = [{"reasoning_content": " "} | message if message["role"] == "assistant" else message for message in sent]
    is_sent_again = request.tools or request.block_tools  # a summary's prompt has neither, and is sent once
    if is_sent_again and dialect.cache_markers and "cache_control" not in dialect.left_out:
        for index in _cache_points(request.history):
            sent[index] = _marked(sent[index], dialect.cache_markers == "on_parts")
    sent = [part for message in sent for part in _as_written(message, dialect)]
    return list(_for_mistral(sent)) if dialect.mistral_template else sent


def _tools(schemas: Sequence[Json], dialect: Dialect) -> list[Json]:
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
    return wire_id if is_signed else wire_id.partition(SIGNATURE_IN_ID)[0]


def _with_fitting_images(message: Json) -> Json:
    content = message["content"]
    return message | {"content": list(map(_fitted, content))} if isinstance(content, list) else message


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


# Figures, as every provider takes them: not too large, and of the type that they say

SENT_AS_THEY_ARE = ("PNG", "JPEG", "WEBP")  # Gemini takes no GIF


def _fitted(part: Json) -> Json:
    """Return a part of a message. An image is shrunk, converted or replaced by a remark, if it has to be."""
    if part["type"] != "image_url":
        return part
    if url := _fitted_url(part["image_url"]["url"]):
        return part | {"image_url": {"url": url}}
    return {"type": "text", "text": prompts.FIGURE_UNREADABLE}


@lru_cache(maxsize=Demands().most_figures)  # each request sends all of them again
def _fitted_url(url: str) -> str | None:
    from PIL import Image  # only a run with figures needs it

    encoded = url.partition(",")[2]
    try:
        picture = Image.open(io.BytesIO(base64.b64decode(encoded)))
        picture.load()
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
    kind = str(picture.format) if picture.format in SENT_AS_THEY_ARE else "PNG"
    if kind != picture.format or max(picture.size) > LONGEST_SIDE:
        smaller = picture.convert("RGB" if kind == "JPEG" else "RGBA")
        smaller.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
        smaller.save(file := io.BytesIO(), kind)
        encoded = base64.b64encode(file.getvalue()).decode()
    return f"data:image/{kind.lower()};base64,{encoded}"
