"""Reads what litellm returns, whole or as a stream."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from jazz_nb.models import layouts, tokens
from jazz_nb.models.model import Completion, Delta, ModelRequest, RawCall
from jazz_nb.models.peculiarities import ENDINGS, Ending
from jazz_nb.models.request_options import ISSUER, SIGNATURE_IN_ID, SIGNED, SIGNED_IN_A_CALL
from jazz_nb.record.events import Faulted, Json, Usage

COPIES = ("thinking_blocks", "reasoning", "reasoning_details")  # of other fields, in `provider_specific_fields`
GATEWAYS_COST = "llm_provider-x-litellm-response-cost"  # a header of the LiteLLM proxy's

WITHHELD = (
    "{model}: the provider's content filter withheld the reply ({why}), so what came of it was discarded. "
    "Reword the request, or resume with another model."
)
BROKEN_OFF = "{model}: the reply broke off ({why}), and was discarded."


@dataclass(frozen=True, slots=True)
class RawReply:
    """litellm's response, and what that loses of a stream. A whole reply has its message as its only delta."""

    response: Any
    deltas: list[Json]
    usage: Any  # as it was reported
    body: object = None  # of a whole reply
    reasons: list[str] = field(default_factory=list)  # for its end, in the provider's own words

    @property
    def choice(self) -> Json:
        choices = self.response.choices if self.response else ()
        return choices[0].model_dump(exclude_none=True) if choices else {}

    def pieces(self) -> Iterator[layouts.ReplyPiece]:
        """Return its parts in their order. A whole reply shows that only in its body, if that is in Claude's format."""
        with suppress(ValueError, TypeError, KeyError):
            return layouts.pieces_of_blocks(json.loads(str(self.body))["content"])
        return (piece for delta in self.deltas for piece in layouts.pieces_of_delta(delta))

    def gathered(self, name: str) -> Iterator[Any]:
        """Yield what each delta has of a field. litellm moves those that it does not know."""
        for delta in self.deltas:
            if value := delta.get(name) or (delta.get("provider_specific_fields") or {}).get(name):
                yield value


def read(raw: RawReply, request: ModelRequest, issuer: str, has_notes: bool) -> Completion:
    """Return the reply. With `has_notes`, the text of a thinking block before a call is something that it said."""
    message = raw.choice.get("message", {})
    calls = assemble(call for calls in raw.gathered("tool_calls") for call in calls)
    signed = _signed(message, raw)
    reply = Completion(message.get("content") or "", message.get("reasoning_content") or "", calls)
    reply = _metered(reply, raw, request)
    thoughts = signed.get("thinking_blocks", ())
    groups = layouts.grouped(raw.pieces()) if thoughts else []
    if thoughts and len(thoughts) == sum(group.thoughts for group in groups):
        signed |= layouts.recorded(groups)
        if has_notes and calls:
            reply = replace(reply, text=layouts.with_notes(groups, thoughts), reasoning="")
    is_signed = signed or any(call.extra or SIGNATURE_IN_ID in call.id for call in calls)
    return replace(reply, extra=signed | {ISSUER: issuer}) if is_signed else reply


def judged(reply: Completion, raw: RawReply, model: str) -> Completion:
    """Return the reply by how it ended. Of one that was withheld or broke off, only the bill is kept."""
    choice = raw.choice
    native = choice.get("provider_specific_fields", {}).get("native_finish_reason", "")
    ending, why = _worst_ending([native, *raw.reasons, choice.get("finish_reason", "")])
    if refusal := "".join(raw.gathered("refusal")):
        ending, why = "withheld", refusal
    match ending:
        case "withheld":
            fault = Faulted(cause="fatal", text=WITHHELD.format(model=model, why=why))
        case "broken_off":
            fault = Faulted(cause="transient", text=BROKEN_OFF.format(model=model, why=why))
        case "overflowed":
            fault = Faulted(cause="overflow", text=BROKEN_OFF.format(model=model, why=why))
        case _:
            return replace(reply, cut_off=ending == "cut_off")
    return discarded(reply, fault)


def _worst_ending(reasons: Iterable[str]) -> tuple[Ending | None, str]:
    """Return how a reply ended, if badly, and the first word that says so."""
    words = [reason for reason in reasons if isinstance(reason, str)]
    found = ((ending, word) for ending, sign in ENDINGS.items() for word in words if re.search(sign, word.lower()))
    return next(found, (None, ""))


def discarded(reply: Completion, fault: Faulted) -> Completion:
    return Completion(usage=reply.usage, cost=reply.cost, fault=fault)


def read_delta(delta: Json) -> Delta:
    arguments = "".join(_read_call(call).arguments for call in delta.get("tool_calls") or ())
    return Delta(delta.get("content") or "", delta.get("reasoning_content") or "", arguments)


def is_metered(raw: RawReply) -> bool:
    return bool(getattr(getattr(raw.response, "usage", None), "prompt_tokens", None))


def reported_cost(raw: RawReply) -> float | None:
    """Return what a gateway says that the reply cost. With the user's own key, OpenRouter's figure is only its fee."""
    if isinstance(cost := getattr(raw.usage, "cost", None), int | float):
        details = getattr(raw.usage, "cost_details", None) if getattr(raw.usage, "is_byok", False) else None
        return float(cost + ((details or {}).get("upstream_inference_cost") or 0))
    try:  # a stream's headers leave before its cost is known, and say 0
        return float(getattr(raw.response, "_hidden_params", {})["additional_headers"][GATEWAYS_COST]) or None
    except (KeyError, TypeError, ValueError):
        return None


def _metered(reply: Completion, raw: RawReply, request: ModelRequest) -> Completion:
    if not is_metered(raw):  # our own count, so that the caps still hold
        output = tokens.count("".join([reply.text, reply.reasoning, *(call.arguments for call in reply.calls)]))
        return replace(reply, usage=Usage(input_tokens=request.tokens, output_tokens=output))
    reported = raw.response.usage
    details = reported.prompt_tokens_details
    writes = getattr(details, "cache_creation_tokens", None) or getattr(details, "cache_write_tokens", None)
    usage = Usage(
        input_tokens=reported.prompt_tokens,
        output_tokens=reported.completion_tokens or 0,
        cached_tokens=getattr(details, "cached_tokens", None) or 0,
        cache_write_tokens=writes or 0,
    )
    return replace(reply, usage=usage)


def _signed(message: Json, raw: RawReply) -> Json:
    """Return the fields that have to go back to the provider."""
    own = {key: value for key, value in message.get("provider_specific_fields", {}).items() if key not in COPIES}
    details = _joined(detail for details in raw.gathered("reasoning_details") for detail in details)
    fields = message | {"provider_specific_fields": own, "reasoning_details": details}
    return {key: fields[key] for key in SIGNED if _says_something(fields.get(key))}


def _joined(fragments: Iterable[Json]) -> list[Json]:
    """Put OpenRouter's reasoning together: a block's text comes in pieces, and its signature in the last."""
    details: list[Json] = []
    for fragment in fragments:
        last = details[-1] if details else {}
        key = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(fragment.get("type", ""))
        is_same = all(last.get(name) == fragment.get(name) for name in ("type", "index"))
        if key and is_same and not last.get("signature"):
            text = (last.get(key) or "") + (fragment.get(key) or "")
            last.update({name: value for name, value in fragment.items() if value}, **{key: text})
        else:
            details.append(dict(fragment))
    return details


def _says_something(value: object) -> bool:
    return any(value.values()) if isinstance(value, dict) else bool(value)


def _read_call(call: Json) -> RawCall:
    function = call.get("function") or {}
    extra = {key: call[key] for key in SIGNED_IN_A_CALL if _says_something(call.get(key))}
    return RawCall(call.get("id") or "", function.get("name") or "", function.get("arguments") or "", extra)


def assemble(deltas: Iterable[Json]) -> list[RawCall]:
    """Put a stream's tool calls together. litellm's own builder drops a call that has no id."""
    calls: list[RawCall] = []
    open_at: dict[object, int] = {}  # a delta's index -> the call that it extends
    for delta in deltas:
        piece = _read_call(delta)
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
