"""What only a self-hosted server can tell: what it serves, and whether it read the whole prompt.

No catalogue can know its window, or whether its template has tools, so the server is asked.
"""

import json
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from jazz_nb.models import providers, tokens
from jazz_nb.models.model import Facts, ModelRequest
from jazz_nb.models.providers import LOOPBACK
from jazz_nb.record.events import FIGURE_TOKENS, Faulted, Json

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
    shown = _fetch(facts.address.rstrip("/") + "/api/show", providers.key_of("ollama").value, {"model": model}) or {}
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


# Ollama drops the front of a long prompt, and answers as if it had read it all.
#
# Only its count of the prompt gives that away. Tokenizers differ too much to compare that with ours, except grossly, so
# the test is whether its count keeps up with a history that has only grown. A first cut that is slight still lets the
# count grow, and so is caught one request late.

LEAST_SHARE = 0.5  # of our count, that the server's may be
LEAST_GROWTH = 0.3  # of ours, that the server's may be
TELLING_GROWTH = 100  # tokens. Less growth than this shows nothing
SMALLEST_WINDOW = 2_048  # that Ollama has ever defaulted to

DROPPED = (
    "{model} read only {reported:,} tokens of a prompt of about {sent:,} and silently dropped its front, so its reply "
    "was discarded. Ollama's window is smaller than assumed: name the model as ollama/<name>, with a context_window "
    "that it supports."
)


@dataclass(frozen=True, slots=True)
class _Measurement:
    request: ModelRequest
    counted: int
    reported: int


class TruncationCheck:
    def __init__(self, model: str) -> None:
        self._model = model
        self._last: _Measurement | None = None

    def check(self, request: ModelRequest, reported: int) -> Faulted | None:
        """Report a prompt that was cut as an overflow, so that the loop lowers the window and asks again."""
        last = self._last
        now = _Measurement(request, _surely_read(request), reported)
        if last and not _extends(request, last.request):
            last = None
        if last and now.counted - last.counted < TELLING_GROWTH:
            return None
        lags = last and reported - last.reported < LEAST_GROWTH * (now.counted - last.counted)
        if not (lags or reported < LEAST_SHARE * now.counted) or request.tokens < SMALLEST_WINDOW * LEAST_SHARE:
            self._last = now
            return None
        text = DROPPED.format(model=self._model, reported=reported, sent=round(request.tokens * request.scale))
        return Faulted(cause="overflow", text=text, window=max(reported, last.reported if last else 0, SMALLEST_WINDOW))


def _surely_read(request: ModelRequest) -> int:
    """Return our count, less what a chat template is allowed to leave out."""
    thoughts = sum(tokens.count(message.get("reasoning_content", "")) for message in request.messages)
    tools = 0 if request.may_call_tools else tokens.count(json.dumps(request.tools))
    return request.tokens - thoughts - tools - FIGURE_TOKENS * request.figures


def _extends(request: ModelRequest, earlier: ModelRequest) -> bool:
    kept = len(earlier.history)
    if request.messages[:kept] != earlier.history[:kept] or request.may_call_tools != earlier.may_call_tools:
        return False
    # Templates forget the thinking before the newest user message, so there the count may rightly fall.
    thinks = any("reasoning_content" in message for message in earlier.messages)
    return not (thinks and any(message["role"] == "user" for message in request.messages[kept:]))
