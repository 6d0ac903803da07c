"""What a provider's error means. Its class is a poor guide: a missing key is a 500, an empty account a 429."""

import ast
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import httpx

from jazz_nb.common.formatting import one_line, plural
from jazz_nb.masking.secrets import mask
from jazz_nb.models.model import Facts, ModelRequest
from jazz_nb.models.peculiarities import COMPLAINTS, DISPENSABLE, NOT_TAKEN, Meaning
from jazz_nb.record.events import Demands, Faulted, Repair

_NO_KEY = re.compile(r"(?i)missing.{0,30}(api.?key|credentials)|api.?key.{0,40}(must be set|not (set|valid)|required)")
_NO_CREDIT = re.compile(
    r"(?i)insufficient.quota|exceeded your current quota, please check your plan and billing "
    r"details(?!.*(retry|per ?minute))|credit balance|insufficient.(balance|credits)",
    re.DOTALL,
)
_NOT_SET_UP = re.compile(r"(?i)no module named|pip install|credentials were not found|unable to locate credentials")
_UNTRUSTED = re.compile(r"(?i)certificate.verify.failed")
_NO_SUCH_MODEL = re.compile(
    r"(?i)(invalid|unknown|no such|not a valid) model|model.{0,80}(not (found|exist)|is invalid)"
)
_TOO_MANY_TOOLS = re.compile(r"(?i)tools\W.{0,30}(array too long|maximum number of items)|too many tools")
_UNREACHABLE = re.compile(r"(?i)connection (error|refused)|actively refused|name or service|name resolution|nodename")
_TRANSIENT = (408, 409, 424, 425, 429)  # 424 is Bedrock's, for a fault of the model
# Silence, half of a whole reply, and the two ways in which a stream is found to have ended early.
_BROKEN_OFF = (httpx.ReadTimeout, json.JSONDecodeError, StopIteration, EOFError)
_LOGINS = {"bedrock": "your AWS credentials", "vertex_ai": "your Google Cloud credentials"}

_SIZE = re.compile(r"(?<![\w.-])(?:\d{1,3}(?:,\d{3}){1,2}|\d{4,8})(?![\w-])")
_WITH_THE_REPLY = re.compile(r"(\d+) \+ (\d+) > (\d+)")  # the prompt, the room asked for the reply, and the window
_WINDOW = re.compile(r"(?:n_ctx: |maximum (?:context|prompt|model) length (?:is|of) )(\d+)(?![,.]?\d)")
_MOST_IMAGES = re.compile(
    r"(?i)(?:at most|up to|more than|>|(?:maximum|max|limit)[a-z ]{0,40}?:?) (\d{1,3})\b(?! ?(?:MB|pixels|px)|[,.]\d)"
)
_WRAPPING = re.compile(r"^(litellm\.\w+: |\w+Error ?[-:] |\w+Exception ?[-:]? )+| Handle with `litellm.*")
_EXPLANATION = re.compile(r'"(?:message|error|detail|raw)":\s*("(?:[^"\\]|\\.)+")')
_KEY_IN_URL = re.compile(r"(?i)([?&](?:api.?)?key=)[^&\s'\"]+")


def diagnose(error: Exception, model: Facts, request: ModelRequest, hide: Callable[[str], str] = str) -> Faulted:
    """Return the fault that an error stands for. `hide` masks the secrets that only the caller knows."""
    status = getattr(error, "status_code", None)
    message = _message(error)
    explanation = _KEY_IN_URL.sub(r"\1[masked]", hide(mask(_explanation(message))))
    said = f"{model.name}: {one_line(explanation, 400).rstrip('.')}."
    if fix := _fix(status, message, model):
        return Faulted(cause="fatal", text=f"{said} {fix}")
    is_refusal = isinstance(status, int) and 400 <= status < 500 and status not in _TRANSIENT
    meaning = _meaning(status, message)
    if repair := _repair(meaning, explanation, request, is_refusal):
        return Faulted(cause="shape", text=said, repair=repair)
    if meaning == "overflow":
        return _overflow(said, explanation)
    if meaning == "payload":  # its numbers are bytes
        return Faulted(cause="overflow", text=said)
    if is_refusal and meaning != "bad_reply":
        return Faulted(cause="fatal", text=f"{said} {_advice(status, message, model, request)}")
    if _UNREACHABLE.search(message):
        said += (
            f" Check that the server at {mask(model.address)} is running." if model.address else " Check the network."
        )
    return Faulted(cause="transient", text=said, retry_after=_retry_after(error, message))


def came_after_acceptance(error: Exception) -> bool:
    """Whether the provider took the request, and then went silent or hung up in its reply. It did not refuse it."""
    causes = list(_chain(error))
    if any(isinstance(cause, httpx.HTTPStatusError) for cause in causes):
        return False
    return any(isinstance(cause, _BROKEN_OFF) or "without sending complete message" in str(cause) for cause in causes)


def has_repair(message: str) -> bool:
    return isinstance(_meaning(None, message), Repair)


def _fix(status: object, message: str, model: Facts) -> str | None:
    """Return what to do about an error that every request would meet."""
    if _UNTRUSTED.search(message):
        return "If your company inspects its traffic, set SSL_CERT_FILE to the file of its certificates."
    if _NOT_SET_UP.search(message):
        return f"Set this machine up for {model.provider}, or choose another model."
    if status in (401, 403) or _NO_KEY.search(message):
        if login := _LOGINS.get(model.provider):
            return f"Check that {login} have not expired, and may use this model."
        return f"Check that {model.key_variable} holds a key that may use this model."
    if status == 402 or _NO_CREDIT.search(message):
        return "Add credit to the account, or choose another model."
    return None


def _meaning(status: object, message: str) -> Meaning | None:
    if status == 429 and "request too large" not in message.lower():  # a rate limit may well speak of tokens or images
        return None
    found = next((row.meaning for row in COMPLAINTS if re.search(row.wording, message, re.IGNORECASE)), None)
    if found is None and status == 413:
        return "overflow" if "token" in message else "payload"
    return found


def _repair(meaning: Meaning | None, explanation: str, request: ModelRequest, is_refusal: bool) -> Repair | None:
    if isinstance(meaning, Repair):
        return meaning
    if request.figures and meaning == "no_images":
        return _fewer_figures(0)
    if request.figures and is_refusal and meaning in ("images", "payload"):
        stated = [most for most in map(int, _MOST_IMAGES.findall(explanation)) if most < request.figures]
        return _fewer_figures(stated[0] if stated and meaning == "images" else request.figures // 2)
    fields = tuple(name for name in DISPENSABLE if re.search(rf"\b{name}\b", explanation))
    if is_refusal and meaning is None and fields and re.search(NOT_TAKEN, explanation, re.IGNORECASE):
        return Repair(
            how=f"Requests go without {' and '.join(fields)} from now on.", demands=Demands(workarounds=fields)
        )
    return None


def _fewer_figures(most: int) -> Repair:
    how = f"A request has at most {plural(most, 'figure')} from now on." if most else "It is sent no more figures."
    return Repair(how=how, demands=Demands(most_figures=most))


def _overflow(said: str, explanation: str) -> Faulted:
    if summed := _WITH_THE_REPLY.search(explanation):
        prompt, reply, whole = map(int, summed.groups())
        return Faulted(cause="overflow", text=said, window=whole - reply if whole > reply else None, sent=prompt)
    sizes = [int(number.replace(",", "")) for number in _SIZE.findall(explanation)]
    if named := _WINDOW.search(explanation):
        larger = (size for size in sizes if size > int(named[1]))
        return Faulted(cause="overflow", text=said, window=int(named[1]), sent=next(larger, None))
    # The others word it in many ways, but the first two large numbers are the window and the prompt.
    window, sent = [*sorted(sizes[:2]), None, None][:2]
    return Faulted(cause="overflow", text=said, window=window, sent=sent)


def _advice(status: object, message: str, model: Facts, request: ModelRequest) -> str:
    """Return what to do about a refusal that has no repair."""
    if status == 404 and model.provider == "ollama_chat":
        return f"Check the model's name, or fetch it with `ollama pull {model.name.partition('/')[2]}`."
    if status == 404 or _NO_SUCH_MODEL.search(message):
        served = f", and that {mask(model.address)} serves it" if model.address else ""
        return f"Check the model's name{served}."
    if _TOO_MANY_TOOLS.search(message):
        return f'The run has {len(request.tools)} tools. Give it fewer, or pick among an mcp server\'s with "tools".'
    if any(message["role"] == "assistant" for message in request.messages):
        return (
            "Unless a setting has changed, the cause is in the run's history. "
            "Resume with another model, or fork an earlier iteration."
        )
    return "Check request_options, reasoning_effort and your tools. `jazz-nb doctor --ask` tries without the tools."


def _message(error: Exception) -> str:
    """Return litellm's message, and what it lost of the errors that caused it."""
    message = str(getattr(error, "message", None) or error)
    for cause in _chain(error):
        body = getattr(cause, "body", None)
        if isinstance(body, str) and body.strip() and body not in message:
            return f"{message} {json.dumps({'error': body})}"
        if isinstance(body, dict) and isinstance(code := body.get("code"), str) and code not in message:
            message += f" ({code})"
        elif _UNTRUSTED.search(str(cause)) and not _UNTRUSTED.search(message):
            message += f" {cause}"
    return message


def _chain(error: BaseException) -> Iterator[BaseException]:
    seen: set[int] = set()
    cause: BaseException | None = error
    while cause and id(cause) not in seen:
        seen.add(id(cause))
        yield cause
        cause = cause.__cause__ or cause.__context__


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
