"""The providers that a key is enough to choose, and what the environment says of each: keys, headers, addresses."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from jazz_nb.store import home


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


# Keys, headers and certificates

# The variables that hold a provider's key, where there is more than one, in the order in which its own client looks.
KEY_VARIABLES = {
    "anthropic": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    "gemini": ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    "azure": ("AZURE_API_KEY", "AZURE_OPENAI_API_KEY"),
}
BEARER = "ANTHROPIC_AUTH_TOKEN"  # which goes in another header than a key does
HEADERS = {"openai": {"OPENAI_ORG_ID": "OpenAI-Organization", "OPENAI_PROJECT_ID": "OpenAI-Project"}}
OTHER_CERTIFICATES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")  # litellm reads only SSL_CERT_FILE
PASTED_WITH = " \t\r\n\"'`‘’“”\N{NO-BREAK SPACE}\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}"
LARGEST_DOTENV = 10**6  # bytes


@dataclass(frozen=True, slots=True)
class ApiKey:
    variable: str  # that holds it, or should
    value: str = field(default="", repr=False)

    @property
    def was_cleaned(self) -> bool:
        return self.value != os.environ.get(self.variable, "").strip()

    @property
    def is_garbled(self) -> bool:
        return not re.fullmatch(r"[ -~]*", self.value)  # a header can hold nothing else


def variables_of(provider: str) -> tuple[str, ...]:
    return KEY_VARIABLES.get(provider, (_usual_variable(provider),))


def key_of(provider: str) -> ApiKey:
    found = (ApiKey(name, value) for name in variables_of(provider) if (value := _read(name)))
    return next(found, ApiKey(_usual_variable(provider)))


def keyed() -> dict[str, Provider]:
    """Return the providers that have a key, by its variable.

    A second name counts only if no usual one is set: GOOGLE_API_KEY may well be for maps.
    """
    usual = {provider.key: provider for provider in PROVIDERS.values() if _read(provider.key)}
    return usual or {key.variable: provider for name, provider in PROVIDERS.items() if (key := key_of(name)).value}


def headers_of(provider: str) -> dict[str, str]:
    """Return the headers that the provider's own client would add. litellm does so on some routes only."""
    lines = (line.partition(":") for line in os.environ.get(f"{provider.upper()}_CUSTOM_HEADERS", "").splitlines())
    custom = {name.strip(): value.strip() for name, colon, value in lines if colon}
    return {header: value for name, header in HEADERS.get(provider, {}).items() if (value := _read(name))} | custom


def certificates() -> str | None:
    """Return the file of a company's certificates, if it is named where litellm does not look."""
    if _read("SSL_CERT_FILE") or _read("SSL_VERIFY"):
        return None
    return next((path for name in OTHER_CERTIFICATES if Path(path := _read(name)).is_file()), None)


def only_in_dotenv(providers: Iterable[str]) -> str:
    """Return how to load a key that is in a `.env` file and not in the environment, or nothing if there is none.

    The file is never loaded unasked: it may be a stranger's, and send the user's key to an address of theirs.
    """
    wanted = "|".join(name for provider in providers for name in variables_of(provider) if not _read(name))
    for path in (folder / ".env" for folder in (home.folder(), *home.folder().parents)):
        with suppress(OSError):
            if not (wanted and path.is_file() and path.stat().st_size <= LARGEST_DOTENV):
                continue
            text = path.read_text("utf-8-sig", errors="replace")
            if found := re.search(rf"(?m)^[ \t]*(?:export +)?({wanted})[ \t]*=[ \t\"']*[^\s\"'#]", text):
                return (
                    f"{found[1]} is in {path}, which jazz_nb does not load. Run `%load_ext dotenv` and `%dotenv` "
                    "first or, in a shell, put `dotenv run` before the command."
                )
    return ""


def _usual_variable(provider: str) -> str:
    return provider.removesuffix("_chat").upper() + "_API_KEY"


def _read(variable: str) -> str:
    return os.environ.get(variable, "").strip(PASTED_WITH)
