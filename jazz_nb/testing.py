"""Testing code that uses an agent, without a model."""

import json
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from jazz_nb.common.formatting import rough_tokens
from jazz_nb.models.model import Completion, Delta, Facts, Model, ModelRequest, RawCall
from jazz_nb.record.events import Faulted, Usage
from jazz_nb.record.meltdown_detector import MeltdownDetector

__all__ = ["ScriptedModel", "first_meltdown"]


class ScriptedModel(Model):
    """Plays a script in place of a model. The tools that it calls really run. Every view labels it as scripted.

    A reply is a text, a call as a `(tool, arguments)` pair, or a list of those. It can also be a function that takes
    the request's messages and returns a reply. `script` is a list of replies, one an iteration, or one such function.

        ScriptedModel([
            ["Let me add them up.", ("python", {"code": "sum(rows)"})],
            lambda messages: f"The total is {messages[-1]['content']}.",
        ])

    `delay` is the pause before each word, in seconds, for watching a reply stream. Its token counts are estimates.
    """

    def __init__(self, script: Sequence[Any] | Callable[..., Any], *, delay: float = 0.0) -> None:
        if not (callable(script) or isinstance(script, list | tuple)):
            raise TypeError(f"The script is a list of replies, or a function; it cannot be a {type(script).__name__}.")
        self._script = script
        self._delay = delay

    def __repr__(self) -> str:
        return "<ScriptedModel>"

    def facts(self) -> Facts:
        return Facts("scripted model", scripted=True)

    def summarizer(self) -> Model:
        return ScriptedModel(lambda messages: "(A scripted model writes no summary.)")

    def answer(self, request: ModelRequest) -> Iterator[Delta | Completion | Faulted]:
        if not callable(self._script) and request.iteration > len(self._script):
            yield Faulted(cause="fatal", text=f"The script has no reply for iteration {request.iteration}. Add one.")
            return
        reply = self._script if callable(self._script) else self._script[request.iteration - 1]
        text, calls = _read(reply(list(map(dict, request.messages))) if callable(reply) else reply)
        for word in re.findall(r"\s*\S+", text) if self._delay else [text]:
            time.sleep(self._delay)
            yield Delta(word)
        usage = Usage(
            input_tokens=request.tokens, output_tokens=rough_tokens(text + "".join(call.arguments for call in calls))
        )
        yield Completion(text=text, calls=calls, usage=usage)


def first_meltdown(steps: Iterable[tuple[str, object, object, bool]]) -> int | None:
    """Return how many `(tool, arguments, result, failed)` steps the loop's detector reads before its first alarm, or
    None.
    """
    detector = MeltdownDetector()
    for number, (tool, arguments, result, failed) in enumerate(steps, 1):
        if (detector := detector.after(tool, arguments, str(result), bool(failed))).alarm:
            return number
    return None


def _read(reply: object) -> tuple[str, list[RawCall]]:
    texts = []
    calls = []
    for part in reply if isinstance(reply, list) else [reply]:
        match part:
            case str():
                texts.append(part)
            case (str(tool), dict(arguments)):
                calls.append(RawCall("", tool, json.dumps(arguments)))
            case _:
                raise TypeError(
                    f"a scripted reply is a text, a (tool, arguments) pair or a list of those, not {part!r}"
                )
    return "\n\n".join(texts), calls
