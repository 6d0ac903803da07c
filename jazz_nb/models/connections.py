"""Lets the next request use the connection of the last, which saves a TLS handshake at each step.

httpx keeps a connection only if the response was read to its end. OpenAI's client closes it at the stream's last event,
and so does litellm for Claude, with the few bytes that end the body still unread. Neither has an option against that.
So on a thread that asks for it, a response stays open until the block ends, and the block can have it read out first.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import httpx

from jazz_nb.common.swap import SharedSwaps

PATIENCE = 0.5  # seconds, for a server that leaves the body open after the last event

_asking = threading.local()
_iter_raw = httpx.Response.iter_raw


def _held_open(response: httpx.Response, chunk_size: int | None = None) -> Iterator[bytes]:
    body = _iter_raw(response, chunk_size)
    if (bodies := getattr(_asking, "bodies", None)) is not None:
        bodies[response] = body
        vars(response)["close"] = lambda: None
    return body


_HOLDING = SharedSwaps((httpx.Response, "iter_raw", _held_open))


@contextmanager
def kept() -> Iterator[Callable[[], None]]:
    """Yield a function to call once the reply is complete. Without that call, the end of the block hangs up."""
    bodies: dict[httpx.Response, Iterator[bytes]] = {}

    def read_out() -> None:
        for body in bodies.values():
            reader = threading.Thread(target=_exhaust, args=(body,), name="jazz_nb connection", daemon=True)
            reader.start()
            reader.join(PATIENCE)

    _asking.bodies = bodies
    try:
        with _HOLDING:
            yield read_out
    finally:
        _asking.bodies = None
        for response in bodies:
            httpx.Response.close(response)


def _exhaust(body: Iterator[bytes]) -> None:
    with suppress(Exception):  # the reply is whole, and only the connection is lost
        deque(body, maxlen=0)
