"""Tracebacks with only the frames that a model can do something about: its own, and the user's."""

import os
import sysconfig
from pathlib import Path, PurePath
from traceback import FrameSummary, StackSummary, TracebackException

import IPython

_LIBRARY_FOLDERS = tuple(
    f"{folder}{os.sep}"
    for folder in (sysconfig.get_path("stdlib"), Path(IPython.__file__).parent, Path(__file__).parents[1])
)


def without_libraries(error: BaseException) -> TracebackException:
    """Also in its causes, its contexts and the members of a group."""
    summary = TracebackException.from_exception(error)
    pending = [summary]
    while pending:
        part = pending.pop()
        part.stack = StackSummary.from_list([frame for frame in part.stack if not _is_library(frame)])
        pending += filter(None, [part.__cause__, part.__context__, *(part.exceptions or ())])
    return summary


def _is_library(frame: FrameSummary) -> bool:
    path = PurePath(frame.filename)
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    is_compiled = path.suffix in (".pyx", ".pxi", ".pxd") and not path.is_absolute()  # as it was named when built
    return is_installed or is_compiled or frame.filename.startswith(("<frozen ", *_LIBRARY_FOLDERS))
