"""The providers that a key is enough to choose, and the models to take of each."""

import os
from dataclasses import dataclass
from urllib.parse import urlsplit


@dataclass(frozen=True, slots=True)
class Provider:
    key: str
    model: str
    small: str | None = None  # for summaries


PROVIDERS = {
    "anthropic": Provider("ANTHROPIC_API_KEY", "anthropic/claude-sonnet-5-5", "anthropic/claude-haiku-5-5"),
    "openai": Provider("OPENAI_API_KEY", "openai/gpt-6.2-sol", "openai/gpt-6-luna"),
    "gemini": Provider("GEMINI_API_KEY", "gemini/gemini-flash-latest", "gemini/gemini-flash-lite-latest"),
    "mistral": Provider("MISTRAL_API_KEY", "mistral/mistral-medium-latest", "mistral/mistral-small-latest"),
    "deepseek": Provider("DEEPSEEK_API_KEY", "deepseek/deepseek-pro-latest", "deepseek/deepseek-flash-latest"),
    "groq": Provider("GROQ_API_KEY", "groq/openai/gpt-oss-120b", "groq/openai/gpt-oss-20b"),
    "xai": Provider("XAI_API_KEY", "xai/grok-latest"),
    "openrouter": Provider("OPENROUTER_API_KEY", "openrouter/openai/gpt-6.2-sol"),
}
SELF_HOSTED = ("openai", "hosted_vllm", "llamafile", "lm_studio")  # with an address, the server can be anything
LOOPBACK = ("localhost", "127.0.0.1", "::1")


def is_hosted(provider: str, address: str) -> bool:
    """Whether someone may charge for a model. An address of OpenAI's protocol on another machine may be a gateway."""
    return urlsplit(address).hostname not in LOOPBACK if provider == "openai" else provider not in SELF_HOSTED


def address_in_environment(provider: str) -> str:
    """Return where litellm sends this provider's requests without an `api_base`, if not to the provider itself."""
    prefix = provider.removesuffix("_chat").upper()
    return os.environ.get(f"{prefix}_BASE_URL") or os.environ.get(f"{prefix}_API_BASE") or ""
