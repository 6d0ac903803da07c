"""What a provider's error means. Its class is a poor guide: a missing key is a 500, an empty account a 429."""

import ast
import json
import re
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from jazz_nb.core.events import Faulted
from jazz_nb.core.formatting import one_line
from jazz_nb.core.model import Facts
from jazz_nb.runtime.secrets import mask

_NO_KEY = re.compile(r"(?i)missing.{0,30}(api.?key|credentials)|api.?key.{0,40}(must be set|not (set|valid)|required)")
_NO_CREDIT = re.compile(
    r"(?i)insufficient.quota|exceeded your current quota, please check your plan and billing "
    r"details(?!.*(retry|per ?minute))|credit balance|insufficient.(balance|credits)",
    re.DOTALL,
)
_NOT_SET_UP = re.compile(
    r"(?i)no module named|pip install|credentials were not found|unable to locate credentials|certificate.verify.failed"
)
_OVERFLOW = re.compile(
    r"(?i)context.?(length|window|size)|(prompt|input) is too long|too large for model|"
    r"input token count.{0,30}exceeds|exceeds? the (model's )?max\w* (number of tokens|prompt|input)"
)
_NO_TOOLS = re.compile(  # Ollama, OpenRouter, vLLM, llama-server, Gemini
    r"(?i)(does not|doesn't|endpoints found that) support (tools|tool use|tool calling|function calling)|"
    r"requires --(enable-auto-tool-choice|jinja)|function calling is not (enabled|supported)"
)
_NOT_TAKEN = re.compile(r"(?i)unsupported|not (support|permitted|allowed)|unknown|unrecognized|deprecated|only")
_DISPENSABLE = re.compile("temperature|stream_options|reasoning_content|provider_specific_fields")
_BROKEN_OFF = re.compile("Error converting to valid response|Got unexpected response")  # litellm calls these a 4xx
_UNREACHABLE = re.compile(r"(?i)connection (error|refused)|actively refused|name or service|name resolution|nodename")
_TRANSIENT = (408, 409, 425, 429)

_SIZE = re.compile(r"(?<![\w.-])(?:\d{1,3}(?:,\d{3}){1,2}|\d{4,8})(?![\w-])")
_WRAPPING = re.compile(r"^(litellm\.\w+: |\w+Error ?[-:] |\w+Exception ?[-:]? )+| Handle with `litellm.*")
_EXPLANATION = re.compile(r'"(?:message|error|detail|raw)":\s*("(?:[^"\\]|\\.)+")')
_KEY_IN_URL = re.compile(r"(?i)([?&](?:api.?)?key=)[^&\s'\"]+")


class Filtered(Exception):
    """The provider withheld the reply."""


def diagnose(error: Exception, model: Facts) -> Faulted:
    if isinstance(error, Filtered):
        text = (
            f"{model.name}: the provider's content filter withheld the reply. Reword the request, or change the model."
        )
        return Faulted(cause="fatal", text=text)
    status = getattr(error, "status_code", None)
    message = str(getattr(error, "message", None) or error)
    explanation = _KEY_IN_URL.sub(r"\1[masked]", mask(_explanation(message)))
    said = f"{model.name}: {one_line(explanation, 400).rstrip('.')}."
    if fix := _fix(status, message, model):
        return Faulted(cause="fatal", text=f"{said} {fix}")
    if status == 413 or (status != 429 and _OVERFLOW.search(message)):
        # Each provider words it differently, but the first two large numbers are the window and the prompt.
        sizes = sorted(int(number.replace(",", "")) for number in _SIZE.findall(explanation)[:2])
        window, sent = [*sizes, None, None][:2]
        return Faulted(cause="overflow", text=said, window=window, sent=sent)
    if isinstance(status, int) and 400 <= status < 500 and status not in _TRANSIENT and not _BROKEN_OFF.search(message):
        return Faulted(cause="fatal", text=f"{said} Check the model's name, api_base and the other settings.")
    if _UNREACHABLE.search(message):
        said += (
            f" Check that the server at {mask(model.address)} is running." if model.address else " Check the network."
        )
    return Faulted(cause="transient", text=said, retry_after=_retry_after(error, message))


def key_variable(provider: str) -> str:
    return provider.removesuffix("_chat").upper() + "_API_KEY"


def no_key(model: Facts) -> str:
    return f"{model.name} needs a key. Set {key_variable(model.provider)} in the environment, or choose another model."


def refuses_tools(error: Exception) -> bool:
    return bool(_NO_TOOLS.search(str(error)))


def refused_fields(error: Exception) -> set[str]:
    """Return the fields that an error refuses, of those that a request can do without."""
    is_refusal = getattr(error, "status_code", None) in (400, 422) and _NOT_TAKEN.search(str(error))
    return set(_DISPENSABLE.findall(str(error))) if is_refusal else set()


def refuses_stale_thinking(error: Exception) -> bool:
    return "bound to a different conversation" in str(error)


def _fix(status: object, message: str, model: Facts) -> str | None:
    if _NOT_SET_UP.search(message):
        return f"Set this machine up for {model.provider}, or choose another model."
    if status in (401, 403) or _NO_KEY.search(message):
        return f"Check that {key_variable(model.provider)} holds a key that may use this model."
    if status == 402 or _NO_CREDIT.search(message):
        return "Add credit to the account, or choose another model."
    if status == 404 and model.provider == "ollama_chat":
        return f"Check the model's name, or fetch it with `ollama pull {model.name.partition('/')[2]}`."
    return None


def _explanation(message: str) -> str:
    """Return the provider's own words. litellm quotes the whole body, on some routes as the repr of its bytes."""
    if body := re.search(r"""b('\s*[{\[].*'|"\s*[{\[].*")""", message):
        with suppress(ValueError, SyntaxError):
            message = ast.literal_eval(body[0]).decode()
    with suppress(ValueError):
        if found := [json.loads(text, strict=False) for text in _EXPLANATION.findall(message)]:
            return " ".join(dict.fromkeys(found))
    return _WRAPPING.sub("", message)


def _retry_after(error: Exception, message: str) -> float | None:
    headers = getattr(error, "litellm_response_headers", None) or getattr(
        getattr(error, "response", None), "headers", None
    )
    in_body = re.search(r"retryDelay\W+([\d.]+)s", message)  # Gemini sends no header
    value = (headers or {}).get("retry-after") or (in_body[1] if in_body else "")
    if re.fullmatch(r"\d{1,9}(\.\d+)?", value):
        return float(value)
    with suppress(ValueError, TypeError):
        return max(0.0, (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds())
    return None
