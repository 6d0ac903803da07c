"""Asks a model on a thread of its own, so that a stalled connection can be walked away from.

A provider charges for a request that it has accepted, whether or not the reply arrives, but it reports the tokens only
at the reply's end. So a request that breaks off or is abandoned is billed here, by our own count: all of its input, and
the output that did arrive. One that is refused costs nothing.
"""

import contextvars
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from queue import Empty, Queue

from jazz_nb.loop.stop import POLL
from jazz_nb.models import code_protocol, tokens
from jazz_nb.models.model import Abandoned, Completion, Delta, Model, ModelRequest
from jazz_nb.record.events import Faulted, Usage

THREAD = "jazz_nb model"

Piece = Delta | Completion | Faulted


def relay(model: Model, request: ModelRequest, give_up: Callable[[], bool]) -> Iterator[Piece | Abandoned]:
    """Yield the deltas that have something to show, and then how the request ended: `Abandoned`, once `give_up()`."""
    if give_up():  # nothing has been sent
        yield Abandoned()
        return
    deltas: list[Delta] = []
    for piece in _pieces(model, request, give_up):
        match piece:
            case Delta():
                deltas.append(piece)
                if piece.text or piece.reasoning:
                    yield piece
            case Faulted() if deltas:
                usage = _counted(request, deltas)
                fault = piece.model_copy(update={"unfinished": True})
                yield Completion(usage=usage, cost=model.quote(usage), fault=fault)
                return
            case _:
                yield piece
                return
    usage = _counted(request, deltas)
    yield Abandoned("".join(delta.text for delta in deltas), usage=usage, cost=model.quote(usage))


def _counted(request: ModelRequest, deltas: Sequence[Delta]) -> Usage:
    """Nothing says how much of the input was cached, so none counts as cached."""
    output = tokens.count("".join(delta.reasoning + delta.text + delta.arguments for delta in deltas))
    return Usage(input_tokens=round(request.tokens * request.scale), output_tokens=round(output * request.scale))


def _pieces(model: Model, request: ModelRequest, give_up: Callable[[], bool]) -> Iterator[Piece]:
    """Yield what the model does, until `give_up()`."""
    # Not a `SimpleQueue`, whose `get` loses its timeout if a signal's handler outlasts that.
    pieces: Queue[Piece] = Queue()
    abandoned = threading.Event()

    def pump() -> None:
        try:
            for piece in model.answer(request):
                if abandoned.is_set():
                    return
                if isinstance(piece, Completion) and request.block_tools:
                    piece = code_protocol.read(piece, request.block_tools)
                pieces.put(piece)
        except BaseException as error:
            pieces.put(Faulted(cause="fatal", text=f"Asking the model raised {type(error).__name__}: {error}"))

    threading.Thread(target=contextvars.copy_context().run, args=(pump,), name=THREAD, daemon=True).start()
    try:
        while not give_up():
            with suppress(Empty):
                yield pieces.get(timeout=POLL)
    finally:
        abandoned.set()
