"""What each audit event about a file, a folder or the environment means for a step."""

import os
import re
import sys
import tempfile
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from jazz_nb.kernel import kinds
from jazz_nb.kernel.audit import files, named, process_events, taps
from jazz_nb.kernel.audit.files import entry_at, target_of
from jazz_nb.kernel.audit.hook import Callers
from jazz_nb.kernel.audit.reads import MOST_HASHED
from jazz_nb.kernel.audit.step import Audit
from jazz_nb.runtime.secrets import masker

WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC

_NATIVE = ("polars", "pyarrow")  # they open files themselves, and say in a function's name whether they write
_WRITER = re.compile(r"(^|\.)_?(write_|sink_|to_(parquet|feather|orc))|Writer\.")
_SERVER = re.compile(r"(?!file:)\w+://(?:[^/]*@)?([^/?]+)")


def _on_open(audit: Audit, callers: Callers, path: Any, mode: str | None, flags: int) -> None:
    if isinstance(path, int):
        return
    is_read = not flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL)
    if is_read and (mode or os.path.isfile(path)) and not audit.is_scratch(path):  # `os.open` may start at any folder
        audit.reads.note(path)
    if flags & WRITING:
        audit.change(callers, target_of(path))


def _on_list(audit: Audit, callers: Callers, path: Any) -> None:
    if not (isinstance(path, int) or callers.include("glob", "tempfile")):  # a glob has an event of its own
        audit.reads.note(path or os.curdir, suffix=os.sep)


def _on_scan(audit: Audit, callers: Callers, path: Any) -> None:
    if callers.modules[:1] != ["pathlib"] or sys.version_info >= (3, 13):  # before, pathlib scans only to glob
        _on_list(audit, callers, path)
    if callers.origin and not callers.frames and not isinstance(path, int):  # the code itself gets the entries
        names = kinds.names_used(callers.origin.f_code)
        if "stat" in names:
            _note_entries(audit, Path(os.fsdecode(path or os.curdir)), " ".join(names))


def _note_entries(audit: Audit, folder: Path, names: str) -> None:
    """An entry's own `stat` passes no tap, so it may have been asked of any file in the folder."""
    entries = list(islice(filter(files.is_listed, folder.iterdir()), MOST_HASHED + 1))
    if len(entries) > MOST_HASHED:
        audit.reads.note_unchecked(f"the large folder {folder}")
        return
    for entry in filter(Path.is_file, entries):
        _note_status(audit, entry, names)


def _on_glob(audit: Audit, callers: Callers, pattern: Any, recursive: bool, root: Any, *_: object) -> None:
    audit.reads.note(Path(root or "", os.fsdecode(pattern)), files.GLOB)


def _on_path_glob(audit: Audit, callers: Callers, root: Path, pattern: str) -> None:
    _on_glob(audit, callers, pattern, True, root)


def _on_path_rglob(audit: Audit, callers: Callers, root: Path, pattern: str) -> None:
    _on_glob(audit, callers, f"**/{pattern}", True, root)


def _on_stat(audit: Audit, callers: Callers, path: Any) -> None:
    if isinstance(path, int) or not callers.are_only("genericpath", "pathlib") or callers.origin is None:
        return
    asked = " ".join(callers.functions)
    if re.search("exists|is_?(file|dir)", asked):
        audit.reads.note(path, files.PRESENCE)
    elif not re.search("glob|resolve|same", asked):
        _note_status(audit, path, " ".join((asked, *callers.origin.f_code.co_names)))


def _note_status(audit: Audit, path: Any, names: str) -> None:
    """Note a file's size, and its time too unless the names in the code that asks show that it wants the size alone."""
    audit.reads.note(path, files.SIZE if "size" in names and not re.search("[mc]time", names) else files.TIME)


def _on_path(audit: Audit, callers: Callers, path: Any) -> None:
    """A library is about to use a path, perhaps in native code."""
    path = os.fsdecode(path)
    is_native = callers.include(*_NATIVE)
    if is_native and (server := _SERVER.match(path)):
        process_events.use_network(audit, callers, server[1])
    if not named.is_plausible(path) or audit.is_scratch(path):
        return
    if (is_native or callers.include("pandas")) and any(map(_WRITER.search, callers.functions)):
        audit.change(callers, target_of(path), deep=True)
        return
    audit.suspect(path)
    if is_native:
        audit.reads.note_source(path)


def _on_sqlite(audit: Audit, callers: Callers, database: Any) -> None:
    path = os.fsdecode(database)
    options = ""
    if path.startswith("file:"):
        _, _, path, options, _ = urlsplit(path)
        path = unquote(path)
    if path in ("", ":memory:") or "mode=memory" in options or not audit.files.key(path):
        return
    if os.path.exists(path):
        audit.use_database(path)
    elif "mode=r" not in options or "mode=rwc" in options:
        audit.change(callers, target_of(path))


def _on_variable(audit: Audit, callers: Callers, name: Any) -> None:
    is_asked_for = callers.origin and callers.are_only("os", "collections", "_collections_abc")
    if is_asked_for and name not in audit.variables_set and name not in masker().known.values():
        audit.reads.note_key(files.ENVIRONMENT + name)


def _on_set_variable(audit: Audit, callers: Callers, name: Any, *_: object) -> None:
    audit.variables_set.add(os.fsdecode(name))


def _on_chdir(audit: Audit, callers: Callers, path: Any) -> None:
    audit.reads.catch_up()


def _on_write(audit: Audit, callers: Callers, path: Any, *_: object) -> None:
    if not isinstance(path, int):
        audit.change(callers, target_of(path))


def _on_mkdir(audit: Audit, callers: Callers, path: Any, mode: int, folder: int) -> None:
    if not os.path.lexists(entry := entry_at(path, folder)):
        audit.change(callers, entry, into="folder")


def _on_remove(audit: Audit, callers: Callers, path: Any, folder: int | None = None) -> None:
    is_within_rmtree = callers.modules[:1] == ["shutil"] and folder not in (None, -1)  # which has an event of its own
    if not is_within_rmtree and os.path.lexists(entry := entry_at(path, folder)):
        audit.change(callers, entry, into="absent", deep=True)


def _on_rename(
    audit: Audit, callers: Callers, source: Any, target: Any, source_folder: int, target_folder: int
) -> None:
    if os.path.lexists(entry := entry_at(source, source_folder)):
        audit.change(callers, entry, into="absent", deep=True)
        audit.change(callers, entry_at(target, target_folder), deep=True)


def _on_symlink(audit: Audit, callers: Callers, source: Any, target: Any, folder: int) -> None:
    audit.change(callers, entry_at(target, folder))


def _on_link(audit: Audit, callers: Callers, source: Any, target: Any, source_folder: int, target_folder: int) -> None:
    audit.change(callers, entry_at(target, target_folder))
    audit.change(callers, entry_at(source, source_folder))  # it can be written under the new name from now on


def _on_temporary(audit: Audit, callers: Callers, path: Any) -> None:
    audit.site.scratch.add(entry := entry_at(path))
    if audit.files.is_at_home(entry) and not audit.files.home.samefile(tempfile.gettempdir()):
        audit.writes.claim(entry, deep=True)  # so that it is named, if it is left behind


HANDLERS: dict[str, Callable[..., None]] = {
    "open": _on_open,
    "os.listdir": _on_list,
    "os.scandir": _on_scan,
    "glob.glob/2": _on_glob,
    "pathlib.Path.glob": _on_path_glob,
    "pathlib.Path.rglob": _on_path_rglob,
    taps.STAT: _on_stat,
    taps.PATH: _on_path,
    taps.ENVIRONMENT: _on_variable,
    "sqlite3.connect": _on_sqlite,
    "os.chdir": _on_chdir,
    **dict.fromkeys(("os.putenv", "os.unsetenv"), _on_set_variable),
    **dict.fromkeys(("os.truncate", "os.chmod", "os.chown", "os.utime"), _on_write),
    "os.mkdir": _on_mkdir,
    **dict.fromkeys(("os.remove", "os.rmdir", "shutil.rmtree"), _on_remove),
    "os.rename": _on_rename,
    "os.symlink": _on_symlink,
    "os.link": _on_link,
    **dict.fromkeys(("tempfile.mkstemp", "tempfile.mkdtemp"), _on_temporary),
}
