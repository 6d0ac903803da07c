"""One attempt at one chunk of a summary."""

import time
from collections.abc import Iterator

from jazz_nb.common import prompts
from jazz_nb.loop.actions import Summarize
from jazz_nb.loop.stop import StopSignal
from jazz_nb.models import text_calls, tokens
from jazz_nb.models.choice import Models
from jazz_nb.models.model import Abandoned, Completion, Delta, ModelRequest
from jazz_nb.models.relay import relay
from jazz_nb.record.events import Event, Faulted, Summarized, SummaryAsked, SummaryFailed
from jazz_nb.record.state import State

SECONDS = 90
WORDS_A_TOKEN = 0.4  # ids and numbers take many tokens each
TOLERANCE = 1.5  # a summary that overruns its length by more than this is cut


def attempt(action: Summarize, state: State, models: Models, stop_signal: StopSignal) -> Iterator[Event]:
    yield SummaryAsked()
    model = models.summarizer_after(state.context.failures)
    request, covered = _request(action, state)
    deadline = time.monotonic() + SECONDS
    pieces = relay(model, request, lambda: bool(stop_signal.halt) or time.monotonic() > deadline)
    match next(piece for piece in pieces if not isinstance(piece, Delta)):
        case Completion() as reply if text := text_calls.spoken(reply.text):
            text = tokens.shortened(text, int(action.length * TOLERANCE))
            yield Summarized(
                cut=action.cut, text=text, covered=covered, usage=reply.usage, cost=models.cost(model, reply)
            )
        case Completion() as reply:
            fault = reply.fault or Faulted(cause="fatal", text="The summary was empty.")
            yield SummaryFailed(fault=fault, usage=reply.usage, cost=models.cost(model, reply))
        case Faulted() as fault:
            yield SummaryFailed(fault=fault)
        case Abandoned() as bill:
            fault = Faulted(cause="transient", text=f"No summary came in {SECONDS} s.")
            ending = stop_signal.halt or SummaryFailed(fault=fault)
            yield ending.model_copy(update={"usage": bill.usage, "cost": models.cost(model, bill)})


def _request(action: Summarize, state: State) -> tuple[ModelRequest, int]:
    """Return the request, and how many characters of the text it covers."""
    system = prompts.SUMMARIZER.format(words=int(action.length * WORDS_A_TOKEN))
    task = tokens.shortened(state.task, action.window // 10)
    so_far = tokens.shortened(action.so_far, action.window // 2) or "(none)"
    frame = tokens.message(system) + tokens.message(prompts.TO_SUMMARIZE.format(task=task, so_far=so_far, text=""))
    chunk = tokens.head(action.text, max(action.window - frame, action.window // 8, 50))
    if len(chunk) < len(action.text):  # end at a line, so that no identifier is split
        chunk = chunk[: chunk.rfind("\n", len(chunk) // 2) + 1] or chunk
    user = prompts.TO_SUMMARIZE.format(task=task, so_far=so_far, text=chunk)
    messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
    return ModelRequest(
        messages,
        iteration=state.summaries + 1,
        tokens=frame + tokens.count(chunk),
        temperature=0,
        workarounds=state.config.demands.workarounds,
    ), len(chunk)
