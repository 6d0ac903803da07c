"""Tracebacks with only the frames that a model can do something about: its own, and the user's."""

import os
import re
import sysconfig
from pathlib import Path, PurePath
from traceback import StackSummary, TracebackException

import IPython

_LIBRARY_FOLDERS = tuple(
    f"{folder}{os.sep}"
    for folder in (sysconfig.get_path("stdlib"), Path(IPython.__file__).parent, Path(__file__).parents[1])
)
_HEADING = r"File (.+?):\d+(?:, in .*)?"
_HEADING_IN_IPYTHON_7 = r"(?![\w.]+: )(\S.*?\.p(?:y|yx|xi|xd)|<frozen .*?>) in .*"
_SHOWN_FRAME = re.compile(rf"^(?:{_HEADING}|{_HEADING_IN_IPYTHON_7})\n(?:[ >-].*\n)*\n?", re.MULTILINE)


def without_libraries(error: BaseException) -> TracebackException:
    """Also in its causes, its contexts and the members of a group."""
    summary = TracebackException.from_exception(error)
    pending = [summary]
    while pending:
        part = pending.pop()
        part.stack = StackSummary.from_list([frame for frame in part.stack if not _is_library(frame.filename)])
        pending += filter(None, [part.__cause__, part.__context__, *(part.exceptions or ())])
    return summary


def shown_without_libraries(traceback: str) -> str:
    """Do the same to a traceback as IPython has shown it, where a frame is a heading and the lines up to a blank."""

    def kept(frame: re.Match[str]) -> str:
        return "" if _is_library(os.path.expanduser(frame[1] or frame[2])) else frame[0]  # noqa: PTH111

    return _SHOWN_FRAME.sub(kept, traceback).lstrip("-\n")


def _is_library(filename: str) -> bool:
    path = PurePath(filename)
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    is_compiled = path.suffix in (".pyx", ".pxi", ".pxd") and not path.is_absolute()  # as it was named when built
    return is_installed or is_compiled or filename.startswith(("<frozen ", *_LIBRARY_FOLDERS))
