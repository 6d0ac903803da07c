"""Models' names: how they are read, and which of them a stranger may choose.

To litellm a name can be more than a name. On some routes it holds the address that gets the key, and on others it
loads code or starts a login. A local model's file is parsed, and its template run, in a process of ours.
"""

import re

# The address of each is litellm's own or comes from the environment, and a model's name goes into no host name.
PLAIN_PROVIDERS = (
    *("anthropic", "azure", "bedrock", "cerebras", "cohere_chat", "deepseek", "fireworks_ai", "gemini", "groq"),
    *("hosted_vllm", "litellm_proxy", "lm_studio", "mistral", "ollama", "ollama_chat", "openai", "openrouter"),
    *("together_ai", "vertex_ai", "xai"),
)

_WORD = r"[A-Za-z0-9][\w.+-]*"
_PLAIN = re.compile(rf"{_WORD}|({'|'.join(PLAIN_PROVIDERS)})(/{_WORD})+([:@]{_WORD})?", re.ASCII)


def normal(name: str) -> str:
    """Return a model's name with its provider in lower case. The case of the rest may matter."""
    first, slash, rest = name.partition("/")
    return first.lower() + slash + rest if slash or first.lower() == "local" else name


def provider(name: str) -> str:
    """Return the provider as a name spells it out. Empty where litellm has to work it out."""
    return name.partition("/")[0] if "/" in name or name == "local" else ""


def is_plain(name: str) -> bool:
    return _PLAIN.fullmatch(name) is not None
