"""Receives a widget's messages while a cell is running.

Theory of operation
-------------------
The kernel handles one shell message at a time, so a click would wait for the cell to end. This module looks at each
message as it comes off the shell socket, before the kernel queues it:

                         +-- a click on a widget that is listening ---> its handler, at once
    the shell socket ----+-- a reloaded page asking for its widgets --> answered at once
                         +-- anything else ---------------------------> the kernel's queue

The invariant is that each message goes one way only, and that those for the kernel keep their order. A message is first
read without checking its signature, because the session refuses to verify the same one twice. One that is taken is then
verified before its handler sees it.

The *socket's* state machine depends on ipykernel:

    7    reads on a thread of its own    plain --> wrapped         by the first `listening`, for good. With no
                                                                   listener, the wrapper passes everything on

    6    reads on the main thread,       the kernel's --> borrowed --> the kernel's
         which the cell blocks           while the outermost `listening` lasts, a thread of ours reads the socket. It
                                         keeps the other messages, and hands them over at the end

This is the only module that touches ipykernel's private attributes. Where they are missing, `listening` yields False
and does nothing.
"""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

from jazz_nb.record.events import Json

OnMessage = Callable[[Json], None]
Frames = list[Any]

CONTROL = "jupyter.widget.control"

log = logging.getLogger("jazz_nb")
_handlers: dict[str, OnMessage] = {}  # by comm id
_overheard: dict[str, OnMessage] = {}  # the same, for widgets that are heard only while another is listening


def overhear(comm_id: str, handler: OnMessage) -> None:
    """Pass on the messages of this widget too, whenever another is `listening`, so that it works during a run."""
    _overheard[comm_id] = handler


@contextmanager
def listening(kernel: Any, comm_id: str, handler: OnMessage) -> Iterator[bool]:
    """Pass the widget's messages to `handler` for the length of the block. Yields whether this kernel allows it.

    `handler` is called on another thread, and should only queue.
    """
    stream = getattr(kernel, "shell_stream", None)
    if not callable(getattr(stream, "_recv_callback", None)) or getattr(stream, "_recv_copy", True):
        yield False
        return
    threaded = getattr(kernel, "shell_channel_thread", None) is not None
    if threaded:
        kernel.shell_channel_thread.io_loop.add_callback(_wrap_receiver, kernel)
    blocks_the_socket = not threaded and not _handlers and threading.current_thread() is threading.main_thread()
    _handlers[comm_id] = handler
    try:
        with _borrowed_socket(kernel) if blocks_the_socket else nullcontext():
            yield True
    finally:
        del _handlers[comm_id]


def _wrap_receiver(kernel: Any) -> None:
    """On ipykernel 7, put `_intercept` before the kernel's own callback, unless it is there already."""
    receive = kernel.shell_stream._recv_callback

    def jazz_nb_receive(frames: Frames) -> object:
        return None if _intercept(kernel, frames) else receive(frames)

    if getattr(receive, "__name__", "") != jazz_nb_receive.__name__:
        kernel.shell_stream.on_recv(jazz_nb_receive, copy=False)


@contextmanager
def _borrowed_socket(kernel: Any) -> Iterator[None]:
    """On ipykernel 6, read the shell socket on a thread while the cell blocks the main one."""
    stream = kernel.shell_stream
    done = threading.Event()
    others: list[Frames] = []

    def read() -> None:
        while not done.is_set():
            if not stream.socket.poll(20):
                continue
            frames = stream.socket.recv_multipart(copy=False)
            if not _intercept(kernel, frames):
                others.append(frames)

    reader = threading.Thread(target=read, name="jazz_nb clicks", daemon=True)
    reader.start()
    try:
        yield
    finally:
        done.set()
        reader.join()
        for frames in others:
            stream._recv_callback(frames)


def _intercept(kernel: Any, frames: Frames) -> bool:
    """Handle a message if it is one of ours. Returns False if it is for the kernel."""
    if not _handlers:
        return False
    session = kernel.session
    try:
        # Only a look at first: `deserialize` checks the signature, and refuses to see the same one twice.
        _, parts = session.feed_identities(frames, copy=False)
        kind = session.unpack(parts[1].bytes)["msg_type"]
        if kind not in ("comm_open", "comm_msg"):
            return False
        handler = _find_handler(kernel, kind, session.unpack(parts[4].bytes))
        if handler is None:
            return False
        handler(session.deserialize(parts, copy=False))
    except Exception:
        log.debug("A shell message could not be read", exc_info=True)
        return False
    return True


def _find_handler(kernel: Any, kind: str, content: Json) -> OnMessage | None:
    """Return what handles a click, or a request that a reloaded page makes before it will show any widget."""
    if kind == "comm_open":
        return partial(kernel.comm_manager.comm_open, None, None) if content["target_name"] == CONTROL else None
    comm = kernel.comm_manager.comms.get(content["comm_id"])
    if comm is not None and comm.target_name == CONTROL:
        return partial(_restore_widgets, comm)
    listener = _handlers.get(content["comm_id"]) or _overheard.get(content["comm_id"])
    if listener is None or content["data"]["method"] != "custom":
        return None
    return lambda message: listener(message["content"]["data"]["content"])


def _restore_widgets(comm: Any, message: Json) -> None:
    comm._msg_callback(message)  # `handle_msg` would also fire the hooks that end a cell, and close the agent's figures
    for listener in list(_handlers.values()):
        listener({"type": "reloaded"})


def front_end(kernel: Any) -> str:
    """Return what tells the front end that executed this cell from others on the same kernel."""
    return str(kernel.get_parent().get("header", {}).get("session"))


def is_attended(kernel: Any) -> bool:
    """Whether a person is at the front end. nbclient and papermill say that nobody can type."""
    return bool(getattr(kernel, "_allow_stdin", False))
