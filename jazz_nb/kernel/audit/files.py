"""Inputs from outside the kernel: which files count, their keys in the journal, and their fingerprints.

A file's key is its path, relative to the folder that holds the store if it lies within it, so that a project can be
moved. The key of a folder's listing ends in a separator. Any other input has a prefix before its path or its name.
"""

import glob
import os
import re
import stat
import sys
import sysconfig
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

import platformdirs
import xxhash

from jazz_nb.core.changes import FileState
from jazz_nb.store import home

GLOB = "glob:"
PRESENCE = "exists:"
SIZE = "size:"
TIME = "time:"
ENVIRONMENT = "env:"
ABSENT = "absent"
LARGEST_HASHED = 1 << 30  # a larger file is known by its size and its time
CHUNK = 1 << 20

AnyPath = str | bytes | os.PathLike[str]
Stamp = tuple[int, int, int, int] | None  # a file's size, time, inode and mode

_PHRASES = {
    GLOB: "the files matching {}",
    PRESENCE: "whether {} exists",
    SIZE: "the size of {}",
    TIME: "the time of {}",
    ENVIRONMENT: "the environment variable {}",
}
_PREFIXES = tuple(_PHRASES)
_SYSTEM = ("/etc", "/usr/lib", "/usr/share", "/usr/local/share", "/System", "/Library")
_DEVICES = ("/proc/", "/sys/", "/dev/")
_LIBRARY_PARTS = re.compile(r"[/\\](site|dist)-packages[/\\]")
_CACHE_PARTS = re.compile(r"[/\\](__pycache__|\.ipynb_checkpoints|\.ipython|\.matplotlib)([/\\]|$)")


class Files:
    def __init__(self, store: Path) -> None:
        self.home = home.folder()
        self._bases = _as_prefix(store.parent), _as_prefix(store.parent.resolve())
        own = store / "runs" if self.home.is_relative_to(store) else store  # it may be the user's working folder
        self._store = _as_prefix(own), _as_prefix(own.resolve())
        self._caches = self._apart_from_home(
            platformdirs.user_cache_path(),
            platformdirs.user_config_path("matplotlib"),
            platformdirs.user_state_path("jazz_nb"),
            *filter(None, map(os.environ.get, ("MPLCONFIGDIR", "NUMBA_CACHE_DIR", "IPYTHONDIR"))),
        )
        self._installed = self._apart_from_home(
            *_SYSTEM,
            *(sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "scripts")),
            *(
                Path(prefix, part)
                for prefix in (sys.prefix, sys.base_prefix)
                for part in ("lib", "share", "etc", "ssl")
            ),
            Path(__file__).parents[2],
        )
        self._no_inputs = (*self._store, *self._caches, *self._installed, *_DEVICES)

    # Which files count

    def key(self, path: AnyPath) -> str | None:
        """Return the key of a path that is read, or None if the file is not the user's."""
        absolute = os.path.abspath(os.fsdecode(path))
        if (absolute + os.sep).startswith(self._no_inputs) or _LIBRARY_PARTS.search(absolute):
            return None
        if _CACHE_PARTS.search(absolute) or not absolute.isprintable():  # a journal cannot hold undecodable bytes
            return None
        return self.key_of(absolute)

    def key_of(self, absolute: str) -> str:
        for base in self._bases:
            if (absolute + os.sep).startswith(base):
                relative = absolute[len(base) :] or os.curdir
                return os.curdir + os.sep + relative if relative.startswith(_PREFIXES) else relative
        return absolute

    @property
    def key_of_home(self) -> str:
        return self.key_of(os.fspath(self.home))

    def is_cache(self, absolute: str) -> bool:
        """Whether writing here is no effect that anyone would want to be asked about."""
        return (absolute + os.sep).startswith((*self._caches, *_DEVICES)) or bool(_CACHE_PARTS.search(absolute))

    def is_in_store(self, absolute: str) -> bool:
        return (absolute + os.sep).startswith(self._store)

    def is_at_home(self, absolute: str) -> bool:
        return absolute.startswith(_as_prefix(self.home)) and not self.is_in_store(absolute)

    def _apart_from_home(self, *folders: str | Path) -> tuple[str, ...]:
        return tuple(_as_prefix(folder) for folder in folders if not self.home.is_relative_to(folder))

    # From a key

    def path(self, key: str) -> Path:
        return Path(self._bases[0], key.removeprefix(_prefix_of(key)))

    def name(self, key: str) -> str:
        """Return the path as the user would write it."""
        path = self.path(key)
        return os.fspath(path.relative_to(self.home) if self.home in path.parents else path)

    def describe(self, key: str) -> str:
        """Return a phrase for people, such as "the file data/a.csv"."""
        prefix = _prefix_of(key)
        usual = "the folder {}" if key.endswith(os.sep) else "the file {}"
        return _PHRASES.get(prefix, usual).format(key.removeprefix(prefix) if prefix == ENVIRONMENT else self.name(key))

    def fingerprint(self, key: str, without: Collection[str] = ()) -> str:
        """Return an input's fingerprint. A listing leaves out the keys in `without`."""
        prefix = _prefix_of(key)
        if prefix == ENVIRONMENT:
            value = os.environ.get(key.removeprefix(prefix))
            return ABSENT if value is None else xxhash.xxh3_128_hexdigest(os.fsencode(value))
        path = os.path.join(self._bases[0], key.removeprefix(prefix))
        try:
            if prefix == GLOB:
                return self._hash_listing(self.matches(key), without)
            if key.endswith(os.sep):
                return self._hash_listing(Path(path).iterdir(), without)
            status = os.stat(path)
            if prefix == PRESENCE:
                return "folder" if stat.S_ISDIR(status.st_mode) else "file"
            if prefix:
                return f"{status.st_size} bytes" if prefix == SIZE else by_time(status)
            return _content(path, status)[0] if stat.S_ISREG(status.st_mode) else ABSENT  # a pipe would be used up
        except (OSError, ValueError):
            return ABSENT

    def is_as(self, key: str, *recorded: str | None, without: Collection[str] = ()) -> bool:
        """Whether an input has one of these fingerprints. One of very many files is known by its size and time."""
        with suppress(OSError):
            if any(each and " at " in each for each in recorded) and by_time(self.path(key).stat()) in recorded:
                return True
        return self.fingerprint(key, without) in recorded

    def matches(self, key: str) -> list[Path]:
        found = glob.glob(key.removeprefix(GLOB), root_dir=self._bases[0], recursive=True)
        return [Path(self._bases[0], name) for name in found]

    def namesake(self, key: str, folder: str) -> str | None:
        """Return the key of what this input's path from `folder` names now: `feb/a.csv`, after `jan/a.csv` and a `%cd`.

        None if that is the input itself, or nothing.
        """
        prefix = _prefix_of(key)
        if prefix == ENVIRONMENT:
            return None
        with suppress(ValueError):  # on Windows, no path leads to another drive
            path = os.path.normpath(self.home / os.path.relpath(self.path(key), self.path(folder)))
            found = prefix + self.key_of(path) + (os.sep if key.endswith(os.sep) else "")
            if found != key and (self.matches(found) if prefix == GLOB else os.path.exists(path)):
                return found
        return None

    def is_content(self, key: str) -> bool:
        return not (_prefix_of(key) or key.endswith(os.sep))

    def is_listing(self, key: str) -> bool:
        return key.startswith(GLOB) or key.endswith(os.sep)

    def is_affected(self, key: str, written: Collection[str]) -> bool:
        """Whether an input may have changed with the files that have these keys."""
        if self.is_listing(key):
            start = re.split(r"[*?[]", os.path.realpath(self.path(key)))[0]
            return any(os.path.join(self._bases[1], other).startswith(start) for other in written)
        bare = key.removeprefix(_prefix_of(key))
        return bare in written or self.key_of(os.path.realpath(self.path(key))) in written

    def _hash_listing(self, paths: Iterable[Path], without: Collection[str]) -> str:
        keys = map(self.key, filter(is_listed, paths))
        return xxhash.xxh3_128_hexdigest("\0".join(sorted(key for key in keys if key and key not in without)).encode())


def is_listed(path: Path) -> bool:
    """Whether it counts in a listing. Hidden files and notebooks come and go as Jupyter is used."""
    return not path.name.startswith(".") and path.suffix != ".ipynb"


def state_of(path: AnyPath) -> FileState:
    """Return what is at a path. A link is not followed."""
    try:
        status = os.lstat(path)
    except (OSError, ValueError):
        return FileState()
    mode = stat.S_IMODE(status.st_mode)
    if stat.S_ISLNK(status.st_mode):
        return FileState(kind="link", fingerprint=os.readlink(os.fsdecode(path)))
    if not stat.S_ISREG(status.st_mode):
        return FileState(kind="folder" if stat.S_ISDIR(status.st_mode) else "other", mode=mode)
    try:
        fingerprint, lines = _content(path, status, counts_lines=True)
    except OSError:
        fingerprint, lines = by_time(status), None
    return FileState(kind="file", fingerprint=fingerprint, size=status.st_size, lines=lines, mode=mode)


def stamp_of(path: AnyPath) -> Stamp:
    """Return what shows, without reading it, that a path was written. A folder's time says nothing of itself."""
    try:
        status = os.lstat(path)
    except (OSError, ValueError):
        return None
    if stat.S_ISDIR(status.st_mode):
        return 0, 0, 0, status.st_mode
    return status.st_size, status.st_mtime_ns, status.st_ino, status.st_mode


def target_of(path: AnyPath) -> str:
    """Return the absolute path that a write to this one reaches."""
    return os.path.realpath(os.fsdecode(path))


def entry_at(path: AnyPath, folder: int | None = None) -> str:
    """Return the absolute path that a rename or a deletion acts on: a link itself. `folder` is a file descriptor."""
    start = "" if folder in (None, -1) else f"/proc/self/fd/{folder}"
    parent, name = os.path.split(os.path.join(start, os.fsdecode(path)).rstrip(os.sep))
    return os.path.normpath(os.path.join(os.path.realpath(parent), name))


def by_time(status: os.stat_result) -> str:
    return f"{status.st_size} bytes at {status.st_mtime_ns}"


def tree(folder: str, most: int) -> list[str] | None:
    """Return the paths of all that is in a folder, at any depth, or None if there are more than `most`."""
    found: list[str] = []
    for parent, folders, names in os.walk(folder):
        found += (os.path.join(parent, name) for name in (*folders, *names))
        if len(found) > most:
            return None
    return found


def _content(path: AnyPath, status: os.stat_result, counts_lines: bool = False) -> tuple[str, int | None]:
    """Return a file's fingerprint and, if it is asked for and the file is text, the number of its lines."""
    if status.st_size > LARGEST_HASHED:
        return by_time(status), None
    hasher = xxhash.xxh3_128()
    lines = 0
    last = b"\n"
    with open(path, "rb", buffering=0) as file:
        while chunk := file.read(min(CHUNK, status.st_size + 4096)):
            hasher.update(chunk)
            counts_lines = counts_lines and b"\0" not in chunk
            lines += chunk.count(b"\n") if counts_lines else 0
            last = chunk[-1:]
    return hasher.hexdigest(), lines + (last != b"\n") if counts_lines else None


def _prefix_of(key: str) -> str:
    return key[: key.index(":") + 1] if key.startswith(_PREFIXES) else ""


def _as_prefix(folder: str | Path) -> str:
    return os.fspath(folder).rstrip(os.sep) + os.sep
