"""What a span says of itself, under the names that the GenAI conventions give. Ours start with `jazz_nb.`.

Nothing here holds text that a user, a model or a tool wrote. That is `content`.
"""

from collections.abc import Callable
from typing import Literal, get_origin
from urllib.parse import urlsplit

from jazz_nb.models.model import Facts
from jazz_nb.record.events import Call, Event, Frozen, Note, Replied, Usage
from jazz_nb.record.state import State

SpanAttributes = dict[str, str | bool | int | float | tuple[str, ...]]
FactsOfModel = Callable[[State], Facts]  # of the one that a run in this state asks

NO_ERROR = ("ok", "done", "stopped", "awaiting_approval")

# litellm's names for providers, where the conventions have another.
_PROVIDERS = {
    "azure": "azure.ai.openai",
    "azure_ai": "azure.ai.inference",
    "bedrock": "aws.bedrock",
    "cohere_chat": "cohere",
    "gemini": "gcp.gemini",
    "mistral": "mistral_ai",
    "ollama_chat": "ollama",
    "vertex_ai": "gcp.vertex_ai",
    "watsonx": "ibm.watsonx.ai",
    "xai": "x_ai",
}
_SUBJECTS = {"invoke_agent": "gen_ai.agent.name", "chat": "gen_ai.request.model", "execute_tool": "gen_ai.tool.name"}


def span_name(attributes: SpanAttributes) -> str:
    operation = str(attributes["gen_ai.operation.name"])
    return f"{operation} {attributes.get(_SUBJECTS[operation], '')}".strip()


def of_agent(state: State, facts: Facts) -> SpanAttributes:
    name = "sub-agent" if state.parent else "jazz_nb"
    return {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name, **_of_model(facts)}


def of_chat(state: State, facts: Facts) -> SpanAttributes:
    found: SpanAttributes = {"gen_ai.operation.name": "chat", **_of_model(facts), **_of_server(facts.address)}
    if state.context.summarizing:
        return found | {"jazz_nb.summary": True}
    return found | {"jazz_nb.iteration": state.iterations, "jazz_nb.token_pressure": state.token_pressure}


def of_call(call: Call) -> SpanAttributes:
    return {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": call.name,
        "gen_ai.tool.type": "function",
        "gen_ai.tool.call.id": call.wire_id,
        "jazz_nb.step": call.step,
    }


def of_reply(reply: Replied) -> SpanAttributes:
    return {"gen_ai.response.finish_reasons": (finish_reason(reply),)}


def finish_reason(reply: Replied) -> str:
    if reply.cut_off:
        return "length"
    return "tool_call" if reply.calls else "stop"


def of_ending(outcome: str) -> SpanAttributes:
    """`outcome` is a run's status, a call's outcome, a fault's cause or an exception's class."""
    return {"jazz_nb.outcome": outcome, **({} if outcome in NO_ERROR else {"error.type": outcome})}


def of_spending(before: State, after: State) -> SpanAttributes:
    """Return what was used between two states. What the provider did not report is left out, and is not called 0."""
    found: SpanAttributes = {}
    used = Usage(**{name: count - getattr(before.usage, name) for name, count in after.usage})
    if used.total_tokens:
        found["gen_ai.usage.input_tokens"] = used.input_tokens
        found["gen_ai.usage.output_tokens"] = used.output_tokens
    if used.cached_tokens:
        found["gen_ai.usage.cache_read.input_tokens"] = used.cached_tokens
    if used.cache_write_tokens:
        found["gen_ai.usage.cache_creation.input_tokens"] = used.cache_write_tokens
    if after.cost is not None and after.cost != before.cost:
        found["jazz_nb.cost_usd"] = after.cost - (before.cost or 0)
    return found


def event_name(event: Event) -> str:
    return f"jazz_nb.note.{event.source}" if isinstance(event, Note) else f"jazz_nb.{event.kind}"


def of_event(event: Frozen) -> SpanAttributes:
    """Return the fields that can hold no free text: numbers, switches and choices among fixed words."""
    fields = type(event).model_fields
    return {
        f"jazz_nb.{name}": value
        for name, value in event
        if isinstance(value, int | float) or (get_origin(fields[name].annotation) is Literal and name != "kind")
    }


def _of_model(facts: Facts) -> SpanAttributes:
    provider = "scripted" if facts.scripted else _PROVIDERS.get(facts.provider, facts.provider)
    found: SpanAttributes = {"gen_ai.provider.name": provider or "unknown"}
    if facts.name:
        route, _, own_name = facts.name.partition("/")
        found["gen_ai.request.model"] = own_name if own_name and route in (facts.provider, provider) else facts.name
    return found


def _of_server(address: str) -> SpanAttributes:
    """Return the host and the port alone. The rest of an address may hold a password."""
    parts = urlsplit(address)
    if not parts.hostname:
        return {}
    return {"server.address": parts.hostname, "server.port": parts.port or (443 if parts.scheme == "https" else 80)}
