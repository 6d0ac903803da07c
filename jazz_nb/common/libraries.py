"""Tells a library's file from one of the user's, and takes the libraries' frames out of a traceback."""

import csv
import functools
import os
import re
import sys
import sysconfig
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from traceback import StackSummary, TracebackException

_BUILT_IN = (
    *(f"{folder}{os.sep}" for folder in (sysconfig.get_path("stdlib"), Path(__file__).parents[1])),
    "<frozen ",
)
_IN_SITE_PACKAGES = re.compile(r"(site|dist)-packages[/\\]")

_HEADING = r"File (.+?):\d+(?:, in .*)?"
_HEADING_IN_IPYTHON_7 = r"(?![\w.]+: )(\S.*?\.p(?:y|yx|xi|xd)|<frozen .*?>) in .*"
_SHOWN_FRAME = re.compile(rf"^(?:{_HEADING}|{_HEADING_IN_IPYTHON_7})\n(?:[ >-].*\n)*\n?", re.MULTILINE)


def is_library_file(file: str) -> bool:
    """Whether a file belongs to Python, to jazz_nb, or to a package that was installed, even with `--target`.

    A project that is installed as editable stays the user's, since no installer has recorded its files.
    """
    return (
        file.startswith(_BUILT_IN)
        or ("-packages" in file and bool(_IN_SITE_PACKAGES.search(file)))
        or any(os.path.normpath(file) in files for files in _installed_elsewhere(tuple(sys.path), len(sys.modules)))
    )


@functools.lru_cache(maxsize=1)
def _installed_elsewhere(import_path: tuple[str, ...], modules_loaded: int) -> list[frozenset[str]]:
    """Return the installed files of each folder but site-packages. Each import is a reason to look again."""
    found = []
    for entry in import_path:
        with suppress(OSError, TypeError, ValueError):  # anything can be put on the path
            folder = os.path.abspath(entry)  # noqa: PTH100
            if not _IN_SITE_PACKAGES.search(folder + os.sep):
                found.append(_recorded_in(folder, Path(folder).stat().st_mtime_ns))
    return [files for files in found if files]


@functools.lru_cache(maxsize=64)
def _recorded_in(folder: str, last_changed: int) -> frozenset[str]:
    """Return the files that installers say they have put in a folder."""
    records = (package.read_text("RECORD") or "" for package in metadata.distributions(path=[folder]))
    rows = (row for record in records for row in csv.reader(record.splitlines()) if row)
    return frozenset(os.path.normpath(f"{folder}/{row[0]}") for row in rows)


def without_libraries(error: BaseException) -> TracebackException:
    """Keep only the frames that a model can do something about, also in causes, contexts and the members of a group."""
    summary = TracebackException.from_exception(error)
    pending = [summary]
    while pending:
        part = pending.pop()
        part.stack = StackSummary.from_list([frame for frame in part.stack if not _is_library_frame(frame.filename)])
        pending += filter(None, [part.__cause__, part.__context__, *(part.exceptions or ())])
    return summary


def shown_without_libraries(traceback: str) -> str:
    """Do the same to a traceback as IPython has shown it, where a frame is a heading and the lines up to a blank."""

    def kept(frame: re.Match[str]) -> str:
        return "" if _is_library_frame(os.path.expanduser(frame[1] or frame[2])) else frame[0]  # noqa: PTH111

    return _SHOWN_FRAME.sub(kept, traceback).lstrip("-\n")


def _is_library_frame(filename: str) -> bool:
    path = Path(filename)
    is_compiled = path.suffix in (".pyx", ".pxi", ".pxd") and not path.is_absolute()  # as it was named when built
    return is_compiled or is_library_file(filename)
