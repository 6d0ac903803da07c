"""`doctor --ask`: a short conversation with the real model, sent as a run would send it.

The model is asked to call a tool, then to repeat the tool's result, and then to name the colour of an image. Each
request begins with the last, so the same three show whether its reasoning goes back and whether its cache is read.
The requests hold nothing of the user's, and nothing that the model writes is run.
"""

import io
import json
from collections.abc import Iterator
from dataclasses import replace

from PIL import Image

from jazz_nb.commands.doctor import Check
from jazz_nb.common import prompts
from jazz_nb.common.formatting import money, one_line, plural
from jazz_nb.loop import messages
from jazz_nb.masking.secrets import mask
from jazz_nb.models import choice, request_options, tokens
from jazz_nb.models.model import Completion, ModelRequest
from jazz_nb.models.relay import relay
from jazz_nb.record.events import Call, CallFinished, Demands, Faulted, Json, Replied, Turn, Usage
from jazz_nb.settings.definitions import Settings
from jazz_nb.store.folder import data_url
from jazz_nb.tools import schemas

REQUESTS = 3
MOST_REPAIRS = 3  # of one request. A refusal is free
REPLY_TOKENS = 4_000  # thinking included
PROMPT_TOKENS = 8_000  # by any provider's count
FILLER_LINES = 420  # some providers cache nothing under 4,096 tokens
WORD = "marmalade"
COLOUR = "red"
TOOL = schemas.of_tool(
    "look_up", prompts.INTERVIEW_TOOL, {"properties": {"key": {"type": "string"}}, "required": ["key"]}
)


class Interview:
    def __init__(self, settings: Settings) -> None:
        options = {**(settings.request_options or {}), "max_tokens": REPLY_TOKENS}
        options.pop("max_completion_tokens", None)
        self._models = choice.connect(replace(settings, request_options=options))
        self._demands = Demands()
        self._replies: list[Completion] = []
        self._repairs: list[str] = []
        filler = "\n".join(prompts.INTERVIEW_FILLER.format(number=number) for number in range(FILLER_LINES))
        self._messages: list[Json] = [{"role": "system", "content": prompts.INTERVIEW_SYSTEM.format(filler=filler)}]

    def warning(self) -> str:
        """Return what is about to be sent, and the most that it can cost."""
        main = self._models.main
        # A prompt may have the replies before it, and cost a quarter more for being written to a cache.
        prompt = PROMPT_TOKENS + REPLY_TOKENS * (REQUESTS - 1) // 2
        most = Usage(input_tokens=REQUESTS * prompt * 5 // 4, output_tokens=REQUESTS * REPLY_TOKENS)
        cost = self._models.price.of(most) if self._models.price else main.quote(most)
        price = "Its price is not known." if cost is None else f"That costs at most {money(cost)}."
        return (
            f"Sending up to {REQUESTS} requests to {main.facts().name}, {most.total_tokens:,} tokens at most. {price}"
        )

    def checks(self) -> Iterator[Check]:
        self._models.main.prepare()
        self._messages.append({"role": "user", "content": prompts.INTERVIEW_CALL})
        first = self._ask()
        if isinstance(first, Faulted):
            yield Check("calls", "problem", first.text)
            return
        second = self._ask() if first.calls else None
        yield _calls(first, second)
        yield _reasoning(first, second, self._demands)
        if not isinstance(second, Faulted):
            yield self._images()
        yield self._caching()
        yield from (Check("repair", "note", f"{text} A run does the same.") for text in self._repairs)
        yield self._bill()

    def _ask(self) -> Completion | Faulted:
        """Make the next request, and add its reply to the conversation, with a result for each call."""
        outcome = self._send()
        for _ in range(MOST_REPAIRS):
            repair = outcome.repair if isinstance(outcome, Faulted) else None
            if repair is None or not set(repair.demands.workarounds) - set(self._demands.workarounds):
                break
            self._demands |= repair.demands
            self._repairs.append(f"{mask(outcome.text)} {repair.how}")
            outcome = self._send()
        if isinstance(outcome, Completion):
            self._replies.append(outcome)
        if fault := outcome if isinstance(outcome, Faulted) else outcome.fault:
            return fault.model_copy(update={"text": mask(fault.text)})
        assert isinstance(outcome, Completion)
        if outcome.text.strip() or outcome.calls:
            self._messages += messages.as_calls(_turn(outcome, len(self._messages)))
        return outcome

    def _send(self) -> Completion | Faulted:
        counted = tokens.count(json.dumps(self._messages))
        request = ModelRequest(
            list(self._messages),
            [TOOL],
            iteration=len(self._replies) + 1,
            tokens=counted,
            workarounds=self._demands.workarounds,
        )
        pieces = relay(self._models.main, request, give_up=lambda: False)
        return next(piece for piece in pieces if isinstance(piece, Completion | Faulted))

    def _images(self) -> Check:
        if not self._models.main.facts().vision:
            return Check("images", "note", "Not tried. The model is not known to see, so it is sent no figures.")
        Image.new("RGB", (64, 64), COLOUR).save(file := io.BytesIO(), "png")
        image = {"type": "image_url", "image_url": {"url": data_url(file.getvalue(), "png")}}
        self._messages.append({"role": "user", "content": [{"type": "text", "text": prompts.INTERVIEW_IMAGE}, image]})
        reply = self._ask()
        if isinstance(reply, Faulted):
            return Check("images", "problem", reply.text)
        if COLOUR not in reply.text.lower():
            return Check("images", "problem", f"It was shown a {COLOUR} square, and said {_quoted(reply)}.")
        return Check("images", "ok", f"It named the colour of a {COLOUR} square.")

    def _caching(self) -> Check:
        later = sum((reply.usage for reply in self._replies[1:]), Usage())
        if not later.input_tokens:
            return Check("caching", "note", "Unknown, because only one request was answered.")
        if not later.cached_tokens:
            return Check("caching", "note", "No token was reported as cached. If that stays so, long runs cost more.")
        share = later.cached_tokens / later.input_tokens
        return Check("caching", "ok", f"{share:.0%} of the later prompts was read from the cache.")

    def _bill(self) -> Check:
        used = sum((reply.usage for reply in self._replies), Usage())
        costs = [self._models.cost(self._models.main, reply) for reply in self._replies]
        said = f"{plural(len(costs), 'request')}, {used.total_tokens:,} tokens"
        if None in costs:
            return Check("cost", "note", f"{said}, at an unknown price. So max_cost cannot be enforced.")
        return Check("cost", "ok", f"{said}, {money(sum(filter(None, costs)))}.")


def _turn(reply: Completion, number: int) -> Turn:
    calls = tuple(
        Call(
            step=step,
            wire_id=raw.id or f"j{number:04}{step:04}",
            name=raw.name,
            arguments=_read(raw.arguments),
            extra=raw.extra,
        )
        for step, raw in enumerate(reply.calls)
    )
    return Turn(
        reply=Replied(text=reply.text, reasoning=reply.reasoning, calls=calls, extra=reply.extra),
        results=tuple(CallFinished.saying(call.step, "ok", WORD) for call in calls),
    )


def _read(arguments: str) -> Json:
    try:
        return dict(json.loads(arguments))
    except (ValueError, TypeError):
        return {}


def _calls(first: Completion, second: Completion | Faulted | None) -> Check:
    if second is None:
        return Check("calls", "problem", f"It made no call, and said {_quoted(first)}. Try protocol=code.")
    if isinstance(second, Faulted):
        return Check("calls", "problem", f"It made a call, but its result was not taken. {second.text}")
    if WORD not in second.text.lower():
        return Check("calls", "problem", f"It made a call, but did not repeat the result. It said {_quoted(second)}.")
    return Check("calls", "ok", "It made a call, and read the result.")


def _reasoning(first: Completion, second: Completion | Faulted | None, demands: Demands) -> Check:
    if not (first.reasoning or first.extra):
        return Check(
            "reasoning", "note", "It sent none, so none was sent back. A higher reasoning_effort may show some."
        )
    if second is None:
        return Check("reasoning", "note", "It sent some. Without a call, sending that back was not tried.")
    if isinstance(second, Faulted):
        return Check("reasoning", "note", "It sent some, and the request that had it back failed.")
    if {"reasoning_content", *request_options.SIGNED, *request_options.SIGNED_IN_A_CALL}.intersection(
        demands.workarounds
    ):
        return Check("reasoning", "note", "It sent some, and refused to take it back.")
    return Check("reasoning", "ok", "It sent some, and took it back.")


def _quoted(reply: Completion) -> str:
    return repr(one_line(mask(reply.text), 80))
