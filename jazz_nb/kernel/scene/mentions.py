"""Finding the data files that a request names.

Prose does not say where a name with spaces starts. So each known suffix ends a name, and the file system says which
of the possible starts is the real one.
"""

import os
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path

MOST_MENTIONS = 30
LONGEST_PATH = 300
MOST_SEARCHED = 2_000  # entries of subfolders, for a name that is given without its folder

SUFFIX = re.compile(
    r"(?i)\.(?:(?:csv|tsv|tab|psv|jsonl|ndjson)(?:\.(?:gz|bz2|xz))?|parquet|pq|feather|xls[xm]|sqlite3?|db3?)(?!\.?\w)"
)
_START = re.compile(r"""(?<![^\s"'`“‘„«(\[{<*=,;:])(?![\s/\\]{2})\S""")  # two slashes begin a URL or a share


def data_files(request: str) -> list[Path]:
    """Return the regular files that the request names, in its order."""
    nearby = cache(_in_subfolders)
    found: list[Path] = []
    for suffix in islice(SUFFIX.finditer(request), MOST_MENTIONS):
        line = request[max(0, suffix.start() - LONGEST_PATH) : suffix.end()].rpartition("\n")[2]
        names = [line[start.start() :] for start in _START.finditer(line)]  # the longest first
        paths = next(([Path(name)] for name in names if _is_file(name)), None)
        found += paths or next((nearby()[name] for name in names if name in nearby()), [])
    return list(dict.fromkeys(found))


def _is_file(name: str) -> bool:
    try:
        return Path(name).expanduser().is_file()
    except (OSError, RuntimeError, ValueError):  # prose that can be no path
        return False


def _in_subfolders() -> dict[str, list[Path]]:
    """The data files nearest to the working folder, by name."""
    found: dict[str, list[Path]] = {}
    for entry in islice(_entries(), MOST_SEARCHED):
        if SUFFIX.search(entry.name) and entry.is_file():
            found.setdefault(entry.name, []).append(Path(entry.path))
    return {name: sorted(paths) for name, paths in found.items()}


def _entries() -> Iterator[os.DirEntry[str]]:
    """Breadth first, without hidden ones."""
    folders = deque([os.curdir])
    while folders:
        with suppress(OSError), os.scandir(folders.popleft()) as scan:
            for entry in scan:
                if entry.name.startswith("."):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                yield entry
