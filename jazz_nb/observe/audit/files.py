"""Inputs from outside the kernel: which files count, their keys in the journal, and their fingerprints.

A file's key is its path, relative to the folder that holds the store if it lies within it, so that a project can be
moved. The key of a folder's listing ends in a separator. Any other input has a prefix before its path or its name.
With both, as in `time:data/`, a key stands for that fact about every file in the folder.
"""

import glob
import io
import os
import re
import stat
import sys
import sysconfig
import threading
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

import platformdirs
import xxhash

from jazz_nb.common import platforms
from jazz_nb.common.libraries import is_library_file
from jazz_nb.record.changes import FileState
from jazz_nb.store import home

GLOB = "glob:"
PRESENCE = "exists:"
TIME = "time:"
ENVIRONMENT = "env:"
ABSENT = "absent"
LARGEST_HASHED = 1 << 30  # a larger file is known by its size and its time
CHUNK = 1 << 20

AnyPath = str | bytes | os.PathLike[str]

_PHRASES = {
    GLOB: "the files matching {}",
    PRESENCE: "whether {} exists",
    TIME: "the size or time of {}",
    ENVIRONMENT: "the environment variable {}",
}
_PREFIXES = tuple(_PHRASES)
_SYSTEM = ("/etc", "/usr/lib", "/usr/share", "/usr/local/share", "/System", "/Library")
_PARTS_OF_PYTHON = ("lib", "share", "etc", "ssl")
_CACHE_PARTS = re.compile(r"[/\\](__pycache__|\.ipynb_checkpoints|\.ipython|\.matplotlib)([/\\]|$)")

_left_open: dict[IO[bytes], tuple[int, int]] = {}  # each with its device and inode. Two threads may read one file
_lock = threading.Lock()


class Stamp(NamedTuple):
    """What shows, without reading it, that a path was written."""

    size: int
    time: int
    inode: int
    mode: int
    owner: tuple[int, int]

    @classmethod
    def of(cls, status: os.stat_result) -> "Stamp":
        """A folder's size and time are left out, since they change with what is in the folder."""
        facts = (0, 0, 0) if stat.S_ISDIR(status.st_mode) else (status.st_size, status.st_mtime_ns, status.st_ino)
        return cls(*facts, status.st_mode, (status.st_uid, status.st_gid))

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.mode)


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
        installed = self._apart_from_home(
            *_SYSTEM,
            sysconfig.get_path("scripts"),
            *(Path(prefix, part) for prefix in (sys.prefix, sys.base_prefix) for part in _PARTS_OF_PYTHON),
        )
        self._no_inputs = (*self._store, *installed)

    # Which files count

    def key(self, path: AnyPath) -> str | None:
        """Return the key of a path that is read, or None if the file is not the user's."""
        absolute = os.path.abspath(os.fsdecode(path))
        if (absolute + os.sep).startswith(self._no_inputs) or is_library_file(absolute):
            return None
        if self.is_cache(absolute) or not absolute.isprintable():  # a journal cannot hold undecodable bytes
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
        is_in_a_cache = (absolute + os.sep).startswith(self._caches) or _CACHE_PARTS.search(absolute)
        return bool(is_in_a_cache or platforms.DEVICE.match(absolute))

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
        name = key.removeprefix(prefix) if prefix == ENVIRONMENT else self.name(key)
        if key.endswith(os.sep) and prefix != GLOB:
            return _PHRASES[prefix].format(f"each file in {name}") if prefix else f"the folder {name}"
        return _PHRASES.get(prefix, "the file {}").format(name)

    def fingerprint(self, key: str, without: Collection[str] = ()) -> str:
        """Return an input's fingerprint. A listing leaves out the keys in `without`."""
        prefix = _prefix_of(key)
        if prefix == ENVIRONMENT:
            value = os.environ.get(key.removeprefix(prefix))
            return ABSENT if value is None else xxhash.xxh3_128_hexdigest(os.fsencode(value))
        path = os.path.join(self._bases[0], key.removeprefix(prefix))
        try:
            if prefix == GLOB:
                names = glob.glob(key.removeprefix(GLOB), root_dir=self._bases[0], recursive=True)
                keys = (self.key(os.path.join(self._bases[0], name)) for name in filter(is_listed, names))
                return _hash_listing(each for each in keys if each and each not in without)
            if key.endswith(os.sep):
                return _hash_listing(self._entries(path, prefix, without))
            status = os.stat(path)
            if prefix == PRESENCE:
                return "folder" if stat.S_ISDIR(status.st_mode) else "file"
            if prefix:
                return _size_and_time(status)
            stamp = Stamp.of(status)
            return _content(path, stamp)[0] if stamp.is_file else ABSENT  # reading a pipe would use it up
        except (OSError, ValueError):
            return ABSENT

    def is_as(self, key: str, *recorded: str | None, without: Collection[str] = ()) -> bool:
        """Whether an input has one of these fingerprints. A file may be recorded by its size and time alone."""
        with suppress(OSError):
            if _size_and_time(self.path(key).stat()) in recorded:
                return True
        return self.fingerprint(key, without) in recorded

    def is_listing(self, key: str) -> bool:
        return key.startswith(GLOB) or key.endswith(os.sep)

    def is_affected(self, key: str, written: Collection[str]) -> bool:
        """Whether an input may have changed with the files that have these keys."""
        if self.is_listing(key):
            start = re.split(r"[*?[]", os.path.realpath(self.path(key)))[0]
            return any(os.path.join(self._bases[1], other).startswith(start) for other in written)
        bare = key.removeprefix(_prefix_of(key))
        return bare in written or self.key_of(os.path.realpath(self.path(key))) in written

    def _entries(self, folder: str, prefix: str, without: Collection[str]) -> Iterator[str]:
        """Yield the key of each entry. With a prefix, a file's key is followed by its size and time."""
        folder_key = self.key_of(os.path.normpath(folder))
        start = "" if folder_key == os.curdir else _as_prefix(folder_key)  # much quicker than a look at each path
        with os.scandir(folder) as entries:
            for entry in entries:
                is_file = entry.is_file()
                key = start + entry.name if is_file else self.key(entry.path)
                if key and is_listed(entry.name) and key.isprintable() and key not in without:
                    yield f"{key} {_size_and_time(entry.stat())}" if prefix and is_file else key


def is_listed(path: str) -> bool:
    """Whether it counts in a listing. Hidden files and notebooks come and go as Jupyter is used."""
    name = path.rpartition(os.sep)[2]
    return not (name.startswith(".") or name.endswith(".ipynb"))


def state_of(path: AnyPath, with_spelling: bool = False) -> FileState:
    """Return what is at a path. A link is not followed."""
    if with_spelling and (listed := platforms.as_listed(os.fsdecode(path))) != os.fsdecode(path):
        return state_of(path).model_copy(update={"spelling": os.path.basename(listed)})
    if (stamp := stamp_of(path)) is None:
        return FileState()
    if stat.S_ISLNK(stamp.mode):
        return FileState(kind="link", fingerprint=os.readlink(os.fsdecode(path)))
    if not stamp.is_file:
        return FileState(kind="folder" if stat.S_ISDIR(stamp.mode) else "other", mode=stat.S_IMODE(stamp.mode))
    try:
        return _file_state(stamp, *_content(path, stamp, counts_lines=True))
    except OSError:
        return _file_state(stamp, by_time(stamp.size, stamp.time), None)


def state_of_content(content: bytes, stamp: Stamp) -> FileState:
    return _file_state(stamp._replace(size=len(content)), *_digest(io.BytesIO(content), CHUNK, counts_lines=True))


def stamp_of(path: AnyPath) -> Stamp | None:
    """Return None if nothing is there. A link is not followed."""
    try:
        return Stamp.of(os.lstat(path))
    except (OSError, ValueError):
        return None


def target_of(path: AnyPath) -> str:
    """Return the absolute path that a write to this one reaches."""
    return os.path.realpath(os.fsdecode(path))


def entry_at(path: AnyPath, folder: int | None = None) -> str:
    """Return the absolute path that a rename or a deletion acts on: a link itself. `folder` is a file descriptor."""
    start = "" if folder is None or folder == -1 else platforms.path_of_descriptor(folder)
    parent, name = os.path.split(os.path.join(start, os.fsdecode(path)).rstrip(os.sep))
    return os.path.normpath(os.path.join(os.path.realpath(parent), name))


def by_time(size: int, time: int) -> str:
    """Return the fingerprint of a file that is not read."""
    return f"{size} bytes at {time}"


def tree(folder: str, most: int) -> list[str] | None:
    """Return the paths of all that is in a folder, at any depth, or None if there are more than `most`."""
    found: list[str] = []
    for parent, folders, names in os.walk(folder):
        found += (os.path.join(parent, name) for name in (*folders, *names))
        if len(found) > most:
            return None
    return found


def _file_state(stamp: Stamp, fingerprint: str, lines: int | None) -> FileState:
    size, _, inode, mode, owner = stamp
    return FileState(
        kind="file", fingerprint=fingerprint, size=size, lines=lines, mode=stat.S_IMODE(mode), inode=inode, owner=owner
    )


def _content(path: AnyPath, stamp: Stamp, counts_lines: bool = False) -> tuple[str, int | None]:
    """Return a file's fingerprint and, if it is asked for and the file is text, the number of its lines."""
    if stamp.size > LARGEST_HASHED:
        return by_time(stamp.size, stamp.time), None
    with reading(path) as file:
        return _digest(file, min(CHUNK, stamp.size + 4096), counts_lines)


def _digest(file: IO[bytes], chunk_size: int, counts_lines: bool) -> tuple[str, int | None]:
    hasher = xxhash.xxh3_128()
    lines = 0
    last = b"\n"
    while chunk := file.read(chunk_size):
        hasher.update(chunk)
        counts_lines = counts_lines and b"\0" not in chunk
        lines += chunk.count(b"\n") if counts_lines else 0
        last = chunk[-1:]
    return hasher.hexdigest(), lines + (last != b"\n") if counts_lines else None


def _size_and_time(status: os.stat_result) -> str:
    return by_time(status.st_size, status.st_mtime_ns)


def _hash_listing(lines: Iterable[str]) -> str:
    return xxhash.xxh3_128_hexdigest("\0".join(sorted(lines)).encode())


def _prefix_of(key: str) -> str:
    return key[: key.index(":") + 1] if key.startswith(_PREFIXES) else ""


def _as_prefix(folder: str | Path) -> str:
    return os.fspath(folder).rstrip(os.sep) + os.sep


@contextmanager
def reading(path: AnyPath) -> Iterator[IO[bytes]]:
    """Open a file without releasing the locks that this process holds on it.

    Closing any descriptor of a file releases all of the process's POSIX locks on that file. So merely taking the
    fingerprint of a database would unlock the user's open transaction. A locked file is therefore left open until it
    is no longer locked.
    """
    status = os.stat(path)
    identity = status.st_dev, status.st_ino
    with _lock:
        idle = next((opened for opened, its in _left_open.items() if its == identity), None)
        file = idle or open(path, "rb", buffering=0)  # noqa: SIM115
        _left_open.pop(file, None)
    try:
        file.seek(0)
        yield file
    finally:
        with _lock:
            _left_open[file] = identity
            for opened in [opened for opened in _left_open if not platforms.is_locked_here(opened)]:
                del _left_open[opened]
                opened.close()
