"""What litellm's translation leaves to its caller: a history that this provider, too, will take.

A history is stored once, as it was written, and may go on with another model. So all of this happens on the way out,
and gives the same result for the same history, which keeps the prompt's prefix stable.
"""

import hashlib
import re
from collections.abc import Collection, Iterator, Sequence

from jazz_nb.core import prompts
from jazz_nb.core.events import Json
from jazz_nb.core.model import ModelRequest

ISSUER = "issued_by"  # in a reply's extra fields: the provider that can read its signatures
SIGNED = ("thinking_blocks", "reasoning_items", "provider_specific_fields")
MOST_INLINED = 200  # references in one schema, whose expansion can grow exponentially

_MISTRAL = re.compile(r"(?i)(?:mi[sx]|minis|magis|devs|codes|pix)tral")  # its template has the rules, whoever hosts it
_MISTRAL_ID = re.compile(r"[A-Za-z0-9]{9}")
_CLAUDE_HOSTS = ("anthropic", "bedrock", "vertex_ai", "azure_ai", "openrouter")
_CACHED = {"type": "ephemeral"}


def messages(request: ModelRequest, provider: str, model: str, refused: Collection[str]) -> list[Json]:
    sent = [_readable(message, provider) if ISSUER in message else message for message in request.messages]
    if refused:
        sent = [{key: value for key, value in message.items() if key not in refused} for message in sent]
    if provider == "mistral" or _MISTRAL.search(model):
        return list(_for_mistral(sent))
    recurs = request.tools or request.block_tools  # a summary's prompt never does
    if recurs and provider in _CLAUDE_HOSTS and "claude" in model.lower():
        for index in _cache_points(request.history):
            sent[index] = _marked(sent[index])
    return sent


def tools(schemas: Sequence[Json], provider: str) -> list[Json]:
    return [schema | {"function": _function(schema["function"], provider)} for schema in schemas]


def _readable(message: Json, provider: str) -> Json:
    """Drop the signatures that another provider issued, since this one would refuse them."""
    dropped = (ISSUER,) if message[ISSUER] == provider else (ISSUER, *SIGNED, "reasoning_content")
    kept = {key: value for key, value in message.items() if key not in dropped}
    if message[ISSUER] != provider and "tool_calls" in kept:
        kept["tool_calls"] = [{key: call[key] for key in ("id", "type", "function")} for call in kept["tool_calls"]]
    return kept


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


def _marked(message: Json) -> Json:
    content = message["content"]
    if isinstance(content, list):
        return message | {"content": [*content[:-1], content[-1] | {"cache_control": _CACHED}]}
    return message | {"cache_control": _CACHED}


def _function(function: Json, provider: str) -> Json:
    parameters = {"type": "object", "properties": {}} | (function.get("parameters") or {})
    return function | {"parameters": _inlined(parameters) if provider == "ollama_chat" else parameters}


def _inlined(parameters: Json) -> Json:
    """Expand each `$ref`. Ollama reads a schema into fixed fields, and `$ref` is not among them."""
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
