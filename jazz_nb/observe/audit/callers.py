"""Who caused an audit event: the code itself, or a library that went about its own business."""

from collections.abc import Collection
from traceback import walk_stack
from types import CodeType, FrameType
from typing import Any

from jazz_nb.common.libraries import is_library_file

# These start processes and open sockets for their own purposes, such as finding fonts or sharing out a fit.
_WITH_HELPERS = (
    "matplotlib", "joblib", "threadpoolctl", "platform", "ctypes", "uuid", "jupyter_client", "debugpy", "graphviz",
    "kaleido", "choreographer", "llvmlite", "numba", "cpuinfo",
)  # fmt: skip
# And these write caches and temporary files, wherever they have been told to.
_CACHE_WRITERS = (
    "tempfile", "matplotlib.font_manager", "matplotlib.texmanager", "joblib._memmapping_reducer", "joblib.externals",
    "multiprocessing.util", "multiprocessing.heap", "numba.core.caching",
)  # fmt: skip
_LOADERS = ("importlib", "_frozen_importlib", "zipimport", "linecache", "pkgutil")
# These stand between a call and its event only to observe it.
_OBSERVERS = ("jazz_nb.observe.audit", "jazz_nb.execution.threads")


class Callers:
    """The libraries' frames that lie between an event and the nearest code of the agent's or the user's."""

    def __init__(self, frame: FrameType | None, namespace: dict[str, Any]) -> None:
        self.frames: list[FrameType] = []  # innermost first
        while frame and frame.f_globals is not namespace and is_library_file(frame.f_code.co_filename):
            if not str(frame.f_globals.get("__name__")).startswith(_OBSERVERS):
                self.frames.append(frame)
            frame = frame.f_back
        self.origin = frame
        self.modules = [str(frame.f_globals.get("__name__")) for frame in self.frames]

    @property
    def functions(self) -> list[str]:
        return [frame.f_code.co_qualname for frame in self.frames]

    @property
    def place(self) -> object:
        """The line of that code that led to the event."""
        return self.origin and (self.origin.f_code, self.origin.f_lineno)

    def are_within(self, functions: Collection[CodeType]) -> bool:
        """Whether that code is one of these functions, or was called by one."""
        return self.origin is not None and any(frame.f_code in functions for frame, _ in walk_stack(self.origin))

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
    def is_library_helper(self) -> bool:
        """Whether a library is starting a process, or opening a socket, for its own purposes."""
        return self.include(*_WITH_HELPERS)

    @property
    def is_library_cache(self) -> bool:
        """Whether a library is at work on a cache or a temporary file of its own."""
        return self.include(*_CACHE_WRITERS)
