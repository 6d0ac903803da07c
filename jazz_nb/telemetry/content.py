"""A run's texts, masked, in the shapes that the GenAI conventions give. They are sent only if the user opts in."""

import json
import os
from collections.abc import Iterable
from typing import Any

from jazz_nb.loop import messages
from jazz_nb.masking.secrets import mask
from jazz_nb.record.events import Call, CallFinished, Event, Faulted, Json, Replied, Summarized
from jazz_nb.record.state import State
from jazz_nb.telemetry import conventions
from jazz_nb.telemetry.conventions import SpanAttributes

OPT_IN = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
ON_SPANS = ("true", "span_only", "span_and_event")  # `event_only` asks for content in logs, and for none in spans

_TEXTS = ("text", "reason", "note", "summary")  # the fields of events that say something to a person or the model


def is_wanted() -> bool:
    return os.environ.get(OPT_IN, "").strip().lower() in ON_SPANS


def of_agent(state: State) -> SpanAttributes:
    return {
        "gen_ai.system_instructions": _as_json(_text_parts(state.config.system)),
        "gen_ai.tool.definitions": _as_json([{"type": "function", **tool["function"]} for tool in state.config.tools]),
        "gen_ai.input.messages": _as_json([{"role": "user", "parts": _text_parts(state.task)}]),
    }


def of_answer(answer: str, outcome: str) -> SpanAttributes:
    return _output(_text_parts(answer), "stop" if outcome in ("ok", "done") else outcome)


def of_chat(state: State) -> SpanAttributes:
    """Return the messages that are being sent, without their images. A journal does not hold those of a summary."""
    if not state.asked:
        return {}
    sent = messages.request(state, state.asked, lambda _: None).messages
    return {"gen_ai.input.messages": _as_json([{"role": each["role"], "parts": _parts(each)} for each in sent])}


def of_response(event: Replied | Faulted | Summarized) -> SpanAttributes:
    match event:
        case Replied():
            thoughts = [{"type": "reasoning", "content": event.reasoning}] if event.reasoning else []
            calls = [_call_part(call.wire_id, call.name, call.arguments) for call in event.calls]
            return _output([*thoughts, *_text_parts(event.text), *calls], conventions.finish_reason(event))
        case Summarized():
            return _output(_text_parts(event.text), "stop")
        case Faulted():
            return of_event(event)


def of_call(call: Call) -> SpanAttributes:
    return {"gen_ai.tool.call.arguments": _as_json(call.arguments)}


def of_result(result: CallFinished) -> SpanAttributes:
    """The conventions have a result only for a call that succeeded."""
    return {"gen_ai.tool.call.result": mask(result.text)} if result.outcome == "ok" else of_event(result)


def of_event(event: Event) -> SpanAttributes:
    return {f"jazz_nb.{name}": mask(text) for name, text in event if name in _TEXTS and text and isinstance(text, str)}


def _output(parts: list[Json], finish_reason: str) -> SpanAttributes:
    return {"gen_ai.output.messages": _as_json([{"role": "assistant", "parts": parts, "finish_reason": finish_reason}])}


def _parts(message: Json) -> list[Json]:
    said = message["content"]
    if message["role"] == "tool":
        return [{"type": "tool_call_response", "id": message["tool_call_id"], "response": said}]
    texts: Iterable[str | None] = (part.get("text") for part in said) if isinstance(said, list) else [said]
    calls = (
        _call_part(call["id"], call["function"]["name"], json.loads(call["function"]["arguments"]))
        for call in message.get("tool_calls", ())
    )
    return [*_text_parts(*texts), *calls]


def _text_parts(*texts: str | None) -> list[Json]:
    return [{"type": "text", "content": text} for text in texts if text]


def _call_part(wire_id: str, name: str, arguments: Json) -> Json:
    return {"type": "tool_call", "id": wire_id, "name": name, "arguments": arguments}


def _as_json(value: object) -> str:
    """A span's attribute cannot be nested. Each text is masked by itself, since escaping would disguise a secret."""
    return json.dumps(_masked(value), ensure_ascii=False)


def _masked(value: Any) -> Any:
    if isinstance(value, dict):
        return {mask(key): _masked(part) for key, part in value.items()}
    if isinstance(value, list):
        return [_masked(part) for part in value]
    return mask(value) if isinstance(value, str) else value
