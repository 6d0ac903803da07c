"""Asks a model on a thread of its own, so that a stalled connection can be walked away from."""

import contextvars
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from queue import Empty, Queue

from jazz_nb.core import code_protocol
from jazz_nb.core.events import Faulted
from jazz_nb.core.model import Completion, Delta, Model, ModelRequest
from jazz_nb.runtime.stop import POLL

THREAD = "jazz_nb model"


def relay(model: Model, request: ModelRequest, give_up: Callable[[], bool]) -> Iterator[Delta | Completion | Faulted]:
    """Yield the model's answer piece by piece. It ends early, with no completion or fault, once `give_up()`."""
    # Not a `SimpleQueue`, whose `get` loses its timeout if a signal's handler outlasts that.
    pieces: Queue[Delta | Completion | Faulted] = Queue()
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
                yield (piece := pieces.get(timeout=POLL))
                if not isinstance(piece, Delta):
                    return
    finally:
        abandoned.set()
