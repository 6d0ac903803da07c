"""Files as inputs: which ones count, their keys in the journal, and their fingerprints.

A key is a path, relative to the folder that holds the store if it lies within it, so that a project can be moved.
The key of a folder's listing ends in a separator, and that of a glob starts with `GLOB`.
"""

import glob
import hashlib
import os
import re
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

import platformdirs
import xxhash

GLOB = "glob:"
ABSENT = "absent"
LARGEST_HASHED = 1 << 30  # a larger file is known by its size and its time

_SYSTEM = ("/proc", "/sys", "/dev", "/etc", "/usr/lib", "/usr/share", "/usr/local/share", "/System", "/Library")
_LIBRARY_PARTS = {"site-packages", "dist-packages", "__pycache__", ".ipynb_checkpoints", ".ipython", ".matplotlib"}


class Files:
    def __init__(self, store: Path) -> None:
        self._base = os.fspath(store.parent).rstrip(os.sep) + os.sep
        ignored: list[str | Path] = [
            store / "runs" if Path.cwd().is_relative_to(store) else store,  # it may be the user's working folder
            *_SYSTEM,
            *(sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "scripts")),
            *(
                Path(prefix, part)
                for prefix in (sys.prefix, sys.base_prefix)
                for part in ("lib", "share", "etc", "ssl")
            ),
            Path(__file__).parents[2],
            platformdirs.user_cache_path(),
            platformdirs.user_config_path("matplotlib"),
            platformdirs.user_state_path("jazz_nb"),
        ]
        self._ignored = tuple(os.fspath(path) + os.sep for path in ignored)

    def key(self, path: str | bytes | os.PathLike[str]) -> str | None:
        """Return the journal's key for a path, or None if the file is not the user's."""
        absolute = os.path.normpath(Path(os.fsdecode(path)).absolute())
        if (absolute + os.sep).startswith(self._ignored) or _LIBRARY_PARTS.intersection(Path(absolute).parts):
            return None
        if not absolute.isprintable():  # a journal cannot hold undecodable bytes
            return None
        return os.curdir if absolute + os.sep == self._base else absolute.removeprefix(self._base)

    def path(self, key: str) -> Path:
        return Path(self._base, key.removeprefix(GLOB))

    def fingerprint(self, key: str) -> str:
        path = self.path(key)
        try:
            if key.startswith(GLOB):
                return self._hash_listing(self.matches(key))
            if key.endswith(os.sep):
                return self._hash_listing(path.iterdir())
            if not path.is_file():  # reading a pipe would take what it holds
                return ABSENT
            status = path.stat()
            if status.st_size > LARGEST_HASHED:
                return f"{status.st_size} bytes at {status.st_mtime_ns}"
            with path.open("rb") as file:
                return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()
        except (OSError, ValueError):
            return ABSENT

    def matches(self, key: str) -> list[Path]:
        found = glob.glob(key.removeprefix(GLOB), root_dir=self._base, recursive=True)  # noqa: PTH207
        return [Path(self._base, name) for name in found]

    def may_list(self, key: str, written: Iterable[str]) -> bool:
        """Whether `key` is a listing that one of the written files could appear in."""
        if not (key.startswith(GLOB) or key.endswith(os.sep)):
            return False
        start = re.split(r"[*?[]", os.fspath(self.path(key)))[0]
        return any(os.fspath(self.path(other)).startswith(start) for other in written)

    def describe(self, key: str) -> str:
        """Return a phrase for people, such as "the file data/a.csv"."""
        path = self.path(key)
        if Path.cwd() in path.parents:
            path = path.relative_to(Path.cwd())
        if key.startswith(GLOB):
            return f"the files matching {path}"
        return f"the folder {path}" if key.endswith(os.sep) else f"the file {path}"

    def _hash_listing(self, paths: Iterable[Path]) -> str:
        """Hash the names, leaving out hidden files and notebooks, which come and go as Jupyter is used."""
        keys = (self.key(path) for path in paths if not path.name.startswith(".") and path.suffix != ".ipynb")
        return xxhash.xxh3_128_hexdigest("\0".join(sorted(filter(None, keys))).encode())
