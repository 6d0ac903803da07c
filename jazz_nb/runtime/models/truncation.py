"""Catching a server that drops the front of a long prompt and answers as if it had read it all, as Ollama does.

All that gives it away is its count of the prompt. Tokenizers differ too much to compare that with ours, except
grossly, so the test is whether its count keeps up with a history that has only grown. A first cut that is slight
still lets the count grow, and so is caught one request late.
"""

import json
from dataclasses import dataclass

from jazz_nb.core.events import FIGURE_TOKENS, Faulted
from jazz_nb.core.model import ModelRequest
from jazz_nb.runtime.models import tokens

LEAST_SHARE = 0.5  # of our count, that the server's may be
LEAST_GROWTH = 0.3  # of ours, that the server's may be
TELLING_GROWTH = 100  # tokens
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
    """Return our count, less what a template may leave out by right."""
    thoughts = sum(tokens.count(message.get("reasoning_content", "")) for message in request.messages)
    tools = 0 if request.may_call_tools else tokens.count(json.dumps(request.tools))
    return request.tokens - thoughts - tools - FIGURE_TOKENS * request.figures


def _extends(request: ModelRequest, earlier: ModelRequest) -> bool:
    kept = len(earlier.history)
    if request.messages[:kept] != earlier.history[:kept] or request.may_call_tools != earlier.may_call_tools:
        return False
    # Templates forget the thinking before the newest user message, so there a count may fall by right.
    thinks = any("reasoning_content" in message for message in earlier.messages)
    return not (thinks and any(message["role"] == "user" for message in request.messages[kept:]))
