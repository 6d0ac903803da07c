"""One record for each file that a step may change, and who changed it.

Theory of operation
-------------------
Python announces its own writes, so such a file is *backed up* just in time. Native code and commands announce nothing.
So each path that the step names is *watched*: it is held in memory, and compared afterwards. So are its *companions*,
the files beside it that share its stem, such as a shapefile's `.dbf` or a database's `-wal`.

A watched path can also be changed by another program, or by a thread of the user's. `_author` holds the whole rule.
A file that was there is the step's only if it is a known *target*, since the step may have named it just to read it.
The step's changes are listed and undone. Another's are neither. An unclear one is listed as such, and undo leaves it.
"""

import glob
import os
import re
import time
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Literal

from jazz_nb.common import platforms
from jazz_nb.common.formatting import plural, printable
from jazz_nb.observe.audit.files import Files, Stamp, is_listed, reading, stamp_of, state_of, state_of_content, tree
from jazz_nb.record.changes import FileState, FormerFile, RunChanges, StepChanges
from jazz_nb.record.hazards import Hazard
from jazz_nb.undo.file_copies import FileCopies

LARGEST_TREE = 10_000  # paths of a folder that are followed one by one
MOST_HELD = 1 << 25  # bytes of watched files
LEAST_HELD = 1 << 12  # bytes for which each counts, since opening it costs time too
MOST_COMPANIONS = 20
MOST_LISTED = 20  # effects of a step. Its changes name every file
WRITTEN_TOGETHER = 60 * 10**9  # nanoseconds
SETTLED = 3 * 10**9  # nanoseconds. Some file systems round a time to two seconds

TOO_MANY = "it held too many files to keep"
UNFORESEEN = "it was changed where Python could not see it coming"

LONGEST_PATH = 1_000
MOST_MATCHES = 10_000

_QUOTED = re.compile(r"""(?=(["'])([^"'\n]{1,255})\1)""")  # such as a path in SQL
_PATH_LIKE = re.compile(r"[\w*?\]]\.[A-Za-z]\w*$|[\w*][/\\]|[/\\]\w")
_DATABASE_HEADER = re.compile(rb"SQLite format 3|.{8}DUCK", re.DOTALL)
_WILDCARD = re.compile(r"[*?]")

Author = Literal["step", "unclear", "other"]


@dataclass(slots=True)
class FileRecord:
    key: str
    path: str
    found: Stamp | None  # None if nothing was there
    last_seen: Stamp | None
    held: bytes | FileState | None = None  # a file's content, or all that there is to know of anything else
    former: FormerFile | None = None  # its saved copy, unless an earlier step has made one
    is_written: bool = False  # Python announced a write
    is_target: bool = False  # a command or native code is known to write it
    is_given: bool = False  # to a command, which may only read it
    is_deep: bool = False  # whatever appears inside it is the step's too
    is_respelled: bool = False  # it was renamed to its own name in another case
    companions: list[str] | None = None  # as they were found. None if they are not followed
    companion_of: "FileRecord | None" = None

    @property
    def has_changed(self) -> bool:
        return self.is_respelled or stamp_of(self.path) != self.found

    def afresh(self) -> "FileRecord":
        """Return the record with which a thread that outlives its step goes on writing the file."""
        stamp = stamp_of(self.path)
        return FileRecord(self.key, self.path, stamp, stamp, former=self.former, is_written=True)


class FileRecords:
    def __init__(self, files: Files, copies: FileCopies, run_changes: RunChanges) -> None:
        self.read: set[str] = set()  # the keys of the files that the step was heard to read
        self.awaited: set[str] = set()  # the keys of the inputs that it asked for again and again
        self.patterns: dict[str, list[str]] = {}  # that it names, each with what it matched then
        self.written_by_users_threads: set[str] = set()  # paths
        self.may_write_anywhere = False  # in native code, to paths that are not known
        self.changes_a_database = False
        self.ran_a_command = False
        self.may_run_native_code = True
        self._files = files
        self._copies = copies
        self._run_changes = run_changes
        self._records: dict[str, FileRecord] = {}
        self._began = time.time_ns()
        self._room = MOST_HELD

    # Before a change

    def watch(self, text: str, is_target: bool = False, is_given: bool = False) -> None:
        """Hold the path, or the paths of the pattern, that a text may name, to compare them after the step."""
        with suppress(OSError, ValueError):
            paths = [absolute := os.path.abspath(text)]
            if is_pattern(text) and not os.path.exists(text):
                paths = self.patterns.setdefault(absolute, list(paths_matching(absolute)))
            for path in filter(self._files.key, map(os.path.realpath, paths)):
                record = self._watched(path)
                record.companion_of = None
                record.is_target |= is_target or (is_given and not record.found)
                record.is_given |= is_given
                record.companions = _companions(path, self._began)
                for companion in filter(self._files.key, record.companions or ()):
                    self._watched(companion, companion_of=record)

    def back_up(self, path: str, deep: bool = False, with_companions: bool = False) -> dict[str, FormerFile]:
        """Save a path that is about to change, and with `deep` all that is in it. Return the copies.

        Raises a `StoreError` if the store has no room for one.
        """
        paths = self._extent(path, deep, with_companions)
        return dict(self._backed_up(each, why="" if paths else TOO_MANY) for each in paths or [path])

    def obstacle(self, path: str, deep: bool, with_companions: bool) -> str:
        """Return why `back_up` could not save all of this. Nothing is read or copied to tell that."""
        if not (paths := self._extent(path, deep, with_companions)):
            return TOO_MANY
        size = 0
        for each in paths:
            former = self._former(self._files.key_of(each))
            if former and former.why:
                return former.why
            if former is None and os.path.isfile(each):
                size += os.lstat(each).st_size
        return self._copies.obstacle(size)

    def mark_written(self, path: str, copies: dict[str, FormerFile], deep: bool) -> dict[str, FormerFile]:
        """Note that Python is about to write what was backed up. Return the copies of those that it had not yet."""
        self._follow_inside(path, copies if deep else {})
        new = {key: former for key, former in copies.items() if not self.is_written(key)}
        for key in new:
            self._records[key].is_written = True
        return new

    def mark_target(self, path: str) -> dict[str, FormerFile]:
        """Back up a path that native code is expected to write, and return the copies."""
        self.watch(path)
        copies = self.back_up(path, deep=True, with_companions=True)
        self._follow_inside(path, copies)
        for key in copies:
            self._records[key].is_target |= not self._records[key].companion_of
        return copies

    def mark_respelled(self, path: str) -> None:
        if record := self._records.get(self._files.key_of(path)):
            record.is_respelled = True

    def is_written(self, key: str) -> bool:
        return key in self._records and self._records[key].is_written

    def is_made_by_the_run(self, path: str) -> bool:
        former = self._former(self._files.key_of(path))
        return former is not None and former.state.kind == "absent"

    # After it

    def take_written(self) -> set[str]:
        """Return the keys of the paths that the step may have changed since the last call."""
        written = set()
        for key, record in self._records.items():
            before, record.last_seen = record.last_seen, stamp_of(record.path)
            if record.last_seen != before and self._author(record) != "other":
                written.add(key)
        return written

    def changes(self) -> tuple[StepChanges, list[FileRecord]]:
        """Return the step's changes, and the files that it named but did not change or read where Python could hear.

        From then on, only those that Python has written are followed.
        """
        self._add_new_paths()
        authors = self._authors()
        left = {}
        for key, author in authors.items():
            self._keep_as_held(self._records[key])
            is_unclear = author == "unclear" or self._run_changes.left_files.get(key, FileState()).is_unclear
            state = state_of(self._records[key].path, with_spelling=self._records[key].is_respelled)
            left[key] = state.model_copy(update={"is_unclear": is_unclear})
        records = [each for key, each in self._records.items() if key in left or not each.companion_of]
        changes = StepChanges(
            former_files={each.key: each.former for each in records if each.former},
            left_files=left,
            effects=effects_of({key: left[key] for key in left if authors[key] == "step"}, self._files.name),
        )
        self._records = {each.key: each.afresh() for each in records if each.is_written}
        return changes, [each for each in records if not (each.key in left or each.is_written or each.key in self.read)]

    def _add_new_paths(self) -> None:
        """Add the companions, and the matches of patterns, that were not there before."""
        now = time.time_ns()
        for record in [each for each in self._records.values() if each.companions is not None]:
            for path in set(_companions(record.path, now) or ()).difference(record.companions or ()):
                self._add_as_absent(path, companion_of=record)
        if self.may_write_anywhere or self.ran_a_command:
            for pattern, before in self.patterns.items():
                for path in set(paths_matching(pattern)).difference(before):
                    self._add_as_absent(os.path.realpath(path))

    def _authors(self) -> dict[str, Author]:
        """Return who changed each path that the step may have changed, and what is new inside such a folder."""
        authors = {key: self._author(record) for key, record in self._records.items() if record.has_changed}
        for key, folder in list(self._records.items()):
            is_new = not folder.found and authors.get(key, "other") != "other"
            if not (is_new or folder.is_deep) or os.path.islink(folder.path):
                continue
            for record in map(self._add_as_absent, tree(folder.path, 2 * LARGEST_TREE) or ()):
                record.is_target |= folder.is_deep or folder.is_target
                if not record.found:
                    authors[record.key] = self._author(record)
        return {key: author for key, author in authors.items() if author != "other"}

    def _author(self, record: FileRecord) -> Author:
        """Say who changed a path. If the step waited for the file or read it, the writer is likely someone else."""
        is_the_steps = record.is_written or record.is_target
        if record.path in self.written_by_users_threads:
            return "unclear" if is_the_steps else "other"
        if is_the_steps:
            return "step"
        main = record.companion_of or record
        is_read = record.key in self.read
        is_awaited = any(self._files.is_affected(question, [record.key]) for question in self.awaited)
        if main.is_target or main.is_given or self.may_write_anywhere:
            may_be_a_source = record.found and (is_read or not self._is_overwritten(main))
            return "unclear" if is_awaited or may_be_a_source else "step"
        if record.companion_of and (not main.has_changed or self._author(main) == "other"):
            return "other"
        could_have = self.ran_a_command or (self.may_run_native_code and not (is_awaited or is_read))
        return "unclear" if could_have else "other"

    def _is_overwritten(self, main: FileRecord) -> bool:
        """Whether the step is known to write a file that was there. SQL writes a database, if it names only one."""
        if main.is_target:
            return bool(main.found)
        named = (record for record in self._records.values() if not record.companion_of)
        return self.changes_a_database and [record for record in named if _is_database(record.path)] == [main]

    # Records and copies

    def _former(self, key: str) -> FormerFile | None:
        return self._run_changes.former_files.get(key) or (self._records[key].former if key in self._records else None)

    def _add_as_absent(self, path: str, companion_of: FileRecord | None = None) -> FileRecord:
        key = self._files.key_of(path)
        return self._records.setdefault(key, FileRecord(key, path, None, None, companion_of=companion_of))

    def _watched(self, path: str, companion_of: FileRecord | None = None) -> FileRecord:
        if (key := self._files.key_of(path)) not in self._records:
            stamp = stamp_of(path)
            held = self._content(path, stamp.size) if stamp and stamp.is_file else state_of(path)
            self._records[key] = FileRecord(key, path, stamp, stamp, held, companion_of=companion_of)
        return self._records[key]

    def _content(self, path: str, size: int) -> bytes | None:
        if max(size, LEAST_HELD) <= self._room:
            self._room -= max(size, LEAST_HELD)
            with suppress(OSError), reading(path) as file:
                return file.read()
        return None

    def _backed_up(self, path: str, why: str) -> tuple[str, FormerFile]:
        key = self._files.key_of(path)
        stamp = stamp_of(path)
        record = self._records.setdefault(key, FileRecord(key, path, stamp, stamp))
        if stamp != record.found and self._author(record) == "step":
            self._keep_as_held(record)
        elif not record.is_written:  # what another has made of it meanwhile is what undo has to bring back
            record.found = stamp
            self.written_by_users_threads.discard(path)
        if (former := self._former(key)) is None:
            former = self._copies.keep(key, self._files.name(key), state_of(path), Path(path), why)
            self._copies.check_store()  # with no record of this try, a resume makes the copy
            record.former = former
        return key, former

    def _keep_as_held(self, record: FileRecord) -> None:
        """Save a watched path from memory, now that it has changed."""
        if self._former(record.key):
            return
        keep = partial(self._copies.keep, record.key, self._files.name(record.key))
        if not record.found:
            record.former = keep(FileState(), None)
        elif isinstance(record.held, FileState):
            record.former = keep(record.held, None)
        elif record.held is None:
            record.former = keep(FileState(kind="file", size=record.found.size), None, UNFORESEEN)
        else:
            record.former = keep(state_of_content(record.held, record.found), record.held)

    def _extent(self, path: str, deep: bool, with_companions: bool) -> list[str]:
        """Return the paths that a write to this one may change, or none if they are too many."""
        inside = tree(path, LARGEST_TREE) if deep and not os.path.islink(path) else []
        companions = (_companions(path, self._began) or []) if with_companions else []
        return [] if inside is None else [path, *inside, *(each for each in companions if _belongs_with(each, path))]

    def _follow_inside(self, folder: str, copies: dict[str, FormerFile]) -> None:
        """Once all that is in a folder has been backed up, whatever else turns up there is new."""
        if (key := self._files.key_of(folder)) in copies and copies[key].why != TOO_MANY:
            self._records[key].is_deep = True


def _companions(path: str, as_of: int) -> list[str] | None:
    """Return the files beside a path that differ only in how their names end, as `a.dbf` or `a.db-wal` do.

    None if there are so many that they are a series, and no set that a writer makes.
    """
    folder, name = os.path.split(path)
    names = _names_in(folder, as_of)
    found = []
    for start in (f"{os.path.splitext(name)[0]}.", f"{name}-"):
        first = bisect_left(names, start)
        following = names[first : first + MOST_COMPANIONS + 2]
        found += [os.path.join(folder, other) for other in following if other.startswith(start) and other != name]
    if len(found) > MOST_COMPANIONS:
        return None
    return [each for each in found if each.isprintable() and is_listed(each) and not os.path.isdir(each)]


def _names_in(folder: str, as_of: int) -> list[str]:
    """Return them sorted, as they were at some moment since `as_of`. A folder that has long been still is read once."""
    try:
        changed = os.lstat(folder).st_mtime_ns
        return _sorted_names(folder, changed if as_of - changed > SETTLED else as_of)
    except OSError:
        return []


@lru_cache(maxsize=8)
def _sorted_names(folder: str, version: int) -> list[str]:
    return sorted(os.listdir(folder))


def _is_database(path: str) -> bool:
    if os.path.isfile(path):
        with suppress(OSError), reading(path) as file:
            return bool(_DATABASE_HEADER.match(file.read(16)))
    return False


def _belongs_with(companion: str, path: str) -> bool:
    """Whether a companion is worth a copy on disk. Last year's `sales.csv` is no part of `sales.parquet`."""
    its, main = stamp_of(companion), stamp_of(path)
    return companion.startswith(path) or bool(its and main and abs(its.time - main.time) < WRITTEN_TOGETHER)


def hazard_of(name: str, kind: str = "file") -> Hazard:
    """`kind` is what will be at the path."""
    name = printable(platforms.with_slashes(name))
    if kind == "absent":
        return Hazard(kind="delete", subject=name, reason=f"deletes {name}")
    verb = "makes the folder" if kind == "folder" else "writes the file"
    return Hazard(kind="write", subject=name, reason=f"{verb} {name}")


def effects_of(left: dict[str, FileState], name: Callable[[str], str]) -> tuple[Hazard, ...]:
    keys = list(left)
    effects = [hazard_of(name(key), left[key].kind) for key in keys[:MOST_LISTED]]
    if len(keys) > MOST_LISTED:
        effects.append(Hazard(kind="write", reason=f"changes {plural(len(keys) - MOST_LISTED, 'more file')}"))
    return tuple(effects)


# The paths that a step names. They are all that can be known of what native code will open.


def paths_in(texts: Iterable[str]) -> set[str]:
    """Return the texts that look like paths or patterns, and those that they quote."""
    found = {part for text in texts for part in (text, *(quoted for _, quoted in _QUOTED.findall(text)))}
    return {os.path.expanduser(text) for text in found if could_be_a_path(text) and _PATH_LIKE.search(text)}


def could_be_a_path(text: str) -> bool:
    return 0 < len(text) <= LONGEST_PATH and text.isprintable() and "://" not in text


def is_pattern(text: str) -> bool:
    """Whether it is a pattern that is narrow enough to be matched. `*` and `/*/*` are mostly prose or arithmetic."""
    return bool(_WILDCARD.search(text) and re.search(r"\w", text)) and not re.match(r"[/\\]\*", text)


def paths_matching(pattern: str) -> Iterator[str]:
    return islice(glob.iglob(pattern, recursive=True), MOST_MATCHES)
