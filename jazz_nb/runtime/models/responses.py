"""Reads what litellm returns: a whole response, and the tool calls of a stream."""

import json
from collections.abc import Iterable
from typing import Any

from jazz_nb.core.events import Json, Usage
from jazz_nb.core.model import Completion, ModelRequest, RawCall
from jazz_nb.runtime.models import tokens
from jazz_nb.runtime.models.dialects import ISSUER, SIGNED
from jazz_nb.runtime.models.provider_errors import Filtered


def read(response: Any, calls: list[RawCall], request: ModelRequest, issuer: str) -> Completion:
    choice = response.choices[0] if response and response.choices else None
    message = choice.message.model_dump(exclude_none=True) if choice else {}
    refusal = message.get("provider_specific_fields", {}).get("refusal")
    text = message.get("content") or refusal or ""
    reasoning = message.get("reasoning_content") or ""
    if choice and choice.finish_reason == "content_filter" and not (text or calls):
        raise Filtered
    signed = {key: message[key] for key in SIGNED if _says_something(message.get(key))}
    if is_metered(response):
        usage, cache_writes = _reported(response.usage)
    else:  # our own count, so that the caps still hold
        output = tokens.count("".join([text, reasoning, *(call.arguments for call in calls)]))
        usage = Usage(input_tokens=request.tokens, output_tokens=output)
        cache_writes = 0
    return Completion(
        text=text,
        reasoning=reasoning,
        calls=calls,
        extra=signed | {ISSUER: issuer} if signed or any(call.extra for call in calls) else {},
        cut_off=bool(choice and choice.finish_reason == "length"),
        usage=usage,
        cache_writes=cache_writes,
    )


def is_metered(response: Any) -> bool:
    return bool(getattr(getattr(response, "usage", None), "prompt_tokens", None))


def _reported(usage: Any) -> tuple[Usage, int]:
    details = usage.prompt_tokens_details
    return Usage(
        input_tokens=usage.prompt_tokens,
        output_tokens=usage.completion_tokens or 0,
        cached_tokens=getattr(details, "cached_tokens", None) or 0,
    ), getattr(details, "cache_creation_tokens", None) or 0


def _says_something(value: object) -> bool:
    return any(value.values()) if isinstance(value, dict) else bool(value)


def read_call(call: Json) -> RawCall:
    function = call.get("function") or {}
    fields = call.get("provider_specific_fields")
    extra = {"provider_specific_fields": fields} if fields and any(fields.values()) else {}
    return RawCall(call.get("id") or "", function.get("name") or "", function.get("arguments") or "", extra)


def assemble(deltas: Iterable[Json]) -> list[RawCall]:
    """Put a stream's tool calls together. litellm's own builder drops a call that has no id."""
    calls: list[RawCall] = []
    open_at: dict[object, int] = {}  # a delta's index -> the call that it extends
    for delta in deltas:
        piece = read_call(delta)
        at = open_at.get(delta.get("index"))
        if at is None or _starts_another(calls[at], piece):
            open_at[delta.get("index")] = len(calls)
            calls.append(piece)
        else:
            call = calls[at]
            calls[at] = RawCall(
                call.id or piece.id, call.name or piece.name, call.arguments + piece.arguments, call.extra | piece.extra
            )
    return calls


def _starts_another(call: RawCall, piece: RawCall) -> bool:
    """Whether this piece starts a new call.

    Some gateways give parallel calls one index, and others repeat a call's name in each of its pieces.
    """
    if not (piece.name and (piece.id != call.id or piece.arguments.startswith("{"))):
        return False
    try:
        json.loads(call.arguments, strict=False)
    except (ValueError, RecursionError):
        return False
    return True
