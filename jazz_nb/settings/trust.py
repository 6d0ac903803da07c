"""What a stranger's folder may choose. It has no authority, so it can only tighten what the user has set.

A model needs more care. To litellm a name can be more than a name: on some routes it holds the address that gets the
key, and on others it loads code or starts a login. A local model's file is parsed, and its template run, in a process
of ours.
"""

import math
import re
from collections.abc import Callable, Mapping
from typing import Any

# The address of each is litellm's own or comes from the environment, and a model's name goes into no host name.
PLAIN_PROVIDERS = (
    *("anthropic", "azure", "bedrock", "cerebras", "cohere_chat", "deepseek", "fireworks_ai", "gemini", "groq"),
    *("hosted_vllm", "litellm_proxy", "lm_studio", "mistral", "ollama", "ollama_chat", "openai", "openrouter"),
    *("together_ai", "vertex_ai", "xai"),
)

ON_THIS_MACHINE = ("local", "ollama", "ollama_chat", "lm_studio")
PREFERENCES = ("stream", "protocol", "warn_at", "compact_at", "offload_tokens")  # these limit nothing

_WORD = r"[A-Za-z0-9][\w.+-]*"
_PLAIN = re.compile(rf"{_WORD}|({'|'.join(PLAIN_PROVIDERS)})(/{_WORD})+([:@]{_WORD})?", re.ASCII)


def normal(name: str) -> str:
    """Return a model's name with its provider in lower case. The case of the rest may matter."""
    first, slash, rest = name.partition("/")
    return first.lower() + slash + rest if slash or first.lower() == "local" else name


def provider(name: str) -> str:
    """Return the provider as a name spells it out. Empty where litellm has to work it out."""
    return name.partition("/")[0] if "/" in name or name == "local" else ""


def users_provider(own: Mapping[str, Any]) -> str:
    """Return the provider that the user's own settings are meant for. A server with no model speaks as OpenAI does."""
    return provider(own["model"]) if isinstance(own.get("model"), str) else "openai"


def is_plain(name: str) -> bool:
    return _PLAIN.fullmatch(name) is not None


def _as_a_cap(limit: float | None) -> float:
    return limit or math.inf


def _in_order(*strictest_first: str) -> Callable[[str], float]:
    return lambda word: strictest_first.index(word) if word in strictest_first else math.inf


def _is_hosted(model: object) -> bool:
    return model is None or (isinstance(model, str) and provider(model) not in ON_THIS_MACHINE)


# How loose a setting's value is. Of a setting that is not here, no value is stricter than another.
_LOOSENESS: dict[str, Callable[[Any], float]] = {
    "max_iterations": _as_a_cap,
    "max_cost": _as_a_cap,
    "max_total_tokens": _as_a_cap,
    "max_duration": _as_a_cap,
    "hard_timeout": _as_a_cap,
    "tool_timeout": _as_a_cap,
    "stall_after": _as_a_cap,
    "context_window": _as_a_cap,
    "outage_timeout": float,
    "approval": _in_order("always", "risky", "irreversible", "never"),
    "context": _in_order("none", "variables", "notebook"),
    "transcript": _in_order("answer", "steps"),
    "check_answer": _in_order("ask", "mark", "off"),
    "reuse": _in_order("only", "unchanged", "never"),
    "model": _is_hosted,
    "summary_model": _is_hosted,
}


def stricter(name: str, ours: Any, theirs: Any) -> Any:
    """Return the stricter of two values of a setting, and `ours` if neither is."""
    return min(ours, theirs, key=_LOOSENESS[name]) if name in _LOOSENESS else ours


def folder_may_set(name: str, value: Any, own: Mapping[str, Any]) -> bool:
    """Whether a folder's value may take effect, given what the user has set."""
    if name in own:
        return name in PREFERENCES or stricter(name, own[name], value) == value
    if name == "model" and own.get("price") and _is_hosted(value):  # the user's price is for another model
        return False
    if name == "summary_model" and value and (own.get("model") or own.get("api_base")):  # it is sent the history
        return not _is_hosted(value) or provider(value) == users_provider(own) != ""
    return True
