"""Asking a self-hosted server what it serves. No catalogue can know its window, or whether its template has tools."""

from dataclasses import replace
from urllib.parse import urlsplit

from jazz_nb.core.events import Json
from jazz_nb.core.model import Facts
from jazz_nb.runtime.models import keys
from jazz_nb.runtime.models.providers import LOOPBACK

SECONDS = 5
OLLAMA = "http://localhost:11434"
# A server on the user's machine takes the memory for its whole window up front: gigabytes for each 32,000 tokens.
AFFORDABLE_WINDOW = 32_768


def llama_server(facts: Facts, key: str | None) -> Facts:
    """Add what llama-server says of its model.

    llama-server drops `tools` without a word when its template has none. Other servers have no such page.
    """
    props = _fetch(facts.address.rstrip("/").removesuffix("/v1") + "/props", key) or {}
    if not (window := (props.get("default_generation_settings") or {}).get("n_ctx")):
        return facts
    return replace(
        facts,
        window=window,
        takes_tools=(props.get("chat_template_caps") or {}).get("supports_tools"),
        vision=bool((props.get("modalities") or {}).get("vision")),
    )


def ollama(facts: Facts, model: str) -> Facts:
    """Add what Ollama says of a model.

    litellm looks for tools in the template, where Ollama's newer models no longer have them.
    """
    shown = _fetch(facts.address.rstrip("/") + "/api/show", keys.key_of("ollama").value, {"model": model}) or {}
    lengths = [value for key, value in (shown.get("model_info") or {}).items() if key.endswith(".context_length")]
    abilities = shown.get("capabilities")
    return replace(
        facts,
        window=min(lengths[0], AFFORDABLE_WINDOW) if lengths else None,
        takes_tools="tools" in abilities if abilities else None,
        vision="vision" in (abilities or ()),
    )


def is_up(address: str) -> bool:
    return _fetch(address, None) is not None


def _fetch(url: str, key: str | None, body: Json | None = None) -> Json | None:
    """Return the server's JSON: empty if it has nothing to say, and None if it is down.

    No redirect is followed, since that would take the key elsewhere, and no proxy is used for this machine.
    """
    import httpx  # only a self-hosted model needs it

    try:
        found = httpx.request(
            "POST" if body else "GET",
            url,
            json=body,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=SECONDS,
            trust_env=urlsplit(url).hostname not in LOOPBACK,
        ).json()
    except (httpx.TransportError, httpx.InvalidURL, OSError, ImportError):  # the last two: a wrong proxy or certificate
        return None
    except (ValueError, httpx.DecodingError):
        return {}
    return found if isinstance(found, dict) else {}
