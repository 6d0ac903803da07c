"""The audit hook, and who called what it hears."""

import functools
import os
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from jazz_nb.kernel import kinds
from jazz_nb.kernel.audit import taps

Listener = Callable[[str, tuple[Any, ...]], None]

# These start processes and open sockets for their own purposes, such as finding fonts or sharing out a fit.
_HOUSEKEEPERS = (
    "matplotlib", "joblib", "threadpoolctl", "platform", "ctypes", "uuid", "jupyter_client", "debugpy", "graphviz",
    "kaleido", "choreographer", "llvmlite", "numba", "cpuinfo",
)  # fmt: skip
# And these write files of their own, wherever they have been told to.
_SCRIBBLERS = (
    "tempfile", "matplotlib.font_manager", "matplotlib.texmanager", "joblib._memmapping_reducer", "joblib.externals",
    "multiprocessing.util", "multiprocessing.heap", "numba.core.caching",
)  # fmt: skip
_LOADERS = ("importlib", "_frozen_importlib", "zipimport", "linecache", "pkgutil")

_listeners: list[Listener] = []
_events: set[str] = set()


@contextmanager
def listening(listener: Listener, events: Collection[str]) -> Iterator[None]:
    _install()
    _events.update(events)
    with taps.tapped():
        _listeners.append(listener)
        try:
            yield
        finally:
            if listener in _listeners:
                _listeners.remove(listener)


@functools.cache
def _install() -> None:
    """Install the hook. This happens once, since a hook cannot be removed."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if _listeners and event in _events:
            for listener in tuple(_listeners):
                listener(event, arguments)

    sys.addaudithook(hook)
    if hasattr(os, "register_at_fork"):  # a child could tell nobody what it had heard
        os.register_at_fork(after_in_child=_listeners.clear)


class Callers:
    """The libraries' frames that lie between an event and the nearest code of the agent's or the user's."""

    def __init__(self, frame: FrameType | None, namespace: dict[str, Any]) -> None:
        self.frames: list[FrameType] = []  # innermost first
        while frame and frame.f_globals is not namespace and kinds.is_installed(frame.f_code.co_filename):
            if frame.f_globals.get("__package__") != __package__:
                self.frames.append(frame)
            frame = frame.f_back
        self.origin = frame
        self.modules = [str(frame.f_globals.get("__name__")) for frame in self.frames]

    @property
    def functions(self) -> list[str]:
        return [frame.f_code.co_qualname for frame in self.frames]

    def stack(self) -> Iterator[FrameType]:
        """Yield the frames of that code, and of all that called it."""
        frame = self.origin
        while frame:
            yield frame
            frame = frame.f_back

    def include(self, *packages: str) -> bool:
        return any(f"{module}.".startswith(f"{package}.") for module in self.modules for package in packages)

    def are_only(self, *modules: str) -> bool:
        return all(module.partition(".")[0] in modules for module in self.modules)

    def local(self, module: str, name: str) -> Any:
        """Return a local variable of the innermost frame of this module that has it."""
        frames = (frame for frame, its in zip(self.frames, self.modules, strict=True) if its == module)
        return next((frame.f_locals[name] for frame in frames if name in frame.f_locals), None)

    @property
    def are_loading(self) -> bool:
        """Whether a module is being found or run. The body of the user's own module is not among the callers."""
        return self.include(*_LOADERS)

    @property
    def are_housekeeping(self) -> bool:
        return self.include(*_HOUSEKEEPERS)

    @property
    def are_scribbling(self) -> bool:
        return self.include(*_SCRIBBLERS)
