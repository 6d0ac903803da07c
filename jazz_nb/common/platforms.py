"""What is peculiar to Windows, macOS or Linux. No other module asks which of them it runs on.

`notebook.origin` does the same for front ends. `.ci/windows` runs tests on a real Windows Python.
"""

import genericpath
import os
import re
import struct
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import IO
from urllib.parse import quote

import psutil

IS_POSIX = os.name == "posix"
START_METHOD = "fork" if sys.platform == "linux" else "spawn"  # on macOS, a forked child may crash in system libraries

# Files

DEVICE = re.compile(r"/(proc|sys|dev(?!/shm/))(/|$)|\\\\\.\\(?i:nul|con)$")  # /dev/shm holds ordinary files

# Windows answers these natively, and the portable ones ask `os.stat`.
PORTABLE_CHECKS = tuple((os.path, name, getattr(genericpath, name)) for name in ("exists", "isfile", "isdir"))

_FLOCK = struct.Struct("hhqqi0q")  # a lock's type, whence, start, length and process
_LONGEST_PATH_ON_MACOS = 1024
_DELETE_ACCESS, _SHARE_ALL, _SHARING_VIOLATION = 0x10000, 7, 32


def with_slashes(path: str) -> str:
    """Return a path as allow rules spell it."""
    return path.replace(os.sep, "/")


def sqlite_address(path: Path, options: str) -> str:
    """`Path.as_uri` would make a network share's server the address's host, which SQLite refuses."""
    return f"file:{quote(os.fsencode(path.absolute()), safe='')}?{options}"


def path_of_descriptor(descriptor: int) -> str:
    if sys.platform == "darwin":
        import fcntl

        return os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(_LONGEST_PATH_ON_MACOS)).rstrip(b"\0"))
    return f"/proc/self/fd/{descriptor}"


def as_listed(path: str) -> str:
    """Return the path with the name that its folder lists. On Windows and macOS, that may differ from it in case."""
    folder, name = os.path.split(path)
    names = os.listdir(folder) if os.path.lexists(path) else []
    alike = [each for each in names if each.casefold() == name.casefold()]
    return os.path.join(folder, alike[0]) if len(alike) == 1 else path


def open_among(paths: Collection[str]) -> set[str]:
    """Return those of these real paths that this process has open or, on Windows, that any process holds.

    There, psutil lists open files by killing the threads that get stuck on a handle, which can freeze the process.
    """
    if sys.platform == "win32":
        return set(filter(_is_held_on_windows, paths))
    return {file.path for file in psutil.Process().open_files()}.intersection(paths) if paths else set()


if sys.platform == "win32":
    import _winapi

    def _is_held_on_windows(path: str) -> bool:
        try:
            _winapi.CloseHandle(_winapi.CreateFile(path, _DELETE_ACCESS, _SHARE_ALL, 0, _winapi.OPEN_EXISTING, 0, 0))
        except OSError as error:
            return error.winerror == _SHARING_VIOLATION
        return False


def is_locked_here(file: IO[bytes]) -> bool:
    """Only Linux shows a process its own locks."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):  # the file system may have no locks
            answer = fcntl.fcntl(file, fcntl.F_OFD_GETLK, _FLOCK.pack(fcntl.F_WRLCK, os.SEEK_SET, 0, 0, 0))
            return bool(_FLOCK.unpack(answer)[0] != fcntl.F_UNLCK)
    return False


# Processes and sockets

SOCKET_PAIRS = ("socketpair", "_fallback_socketpair")  # Windows makes an event loop's pair by connecting over loopback

_THROUGH_CMD = re.compile(r'(?is)(?:[^"]*\\)?cmd(?:\.exe)? /c "(.*)"')
_BARE_WORDS = re.compile(r"[\w .:/\\*?=,+@~-]+")
_NAMESAKES = re.compile(r"(?i)\s*(\S*[/\\])?(sort|expand)\b")  # unlike those of Unix, they write when told `/o` or so


def as_bash_words(command_line: str) -> list[str]:
    """Return a command line of Windows as the arguments of a like process on Unix.

    Lines are judged as bash reads them, and cmd.exe has other quotes and escapes: to it, `echo a\\>b` writes a file. So
    only bare words are handed over. Any other line is left as one unknown program.
    """
    line = through[1] if (through := _THROUGH_CMD.fullmatch(command_line)) else command_line
    if _BARE_WORDS.fullmatch(line) and not _NAMESAKES.match(line):
        return ["sh", "-c", line.replace("\\", "/")]
    return [command_line]
