"""One step's inputs from outside the kernel."""

import glob
import os
import time
from collections.abc import Collection, Iterable
from contextlib import suppress

from jazz_nb.observe.audit.files import GLOB, PRESENCE, TIME, AnyPath, Files, by_time, is_listed, tree
from jazz_nb.observe.audit.records import LARGEST_TREE, FileRecord, FileRecords, is_pattern, paths_matching
from jazz_nb.record.changes import RunChanges, StepChanges

MOST_HASHED = 1_000  # files in a step. Further ones are known by their size and time, which are taken after it
IN_FLUX = "it changed while it was read"  # equals no fingerprint


class Reads:
    """Fingerprints each input when it is first read, and tells the files' records what was read."""

    def __init__(self, files: Files, run_changes: RunChanges, records: FileRecords) -> None:
        self.recent: set[str] = set()  # the keys of the paths that were read or asked about, until the audit takes them
        self._files = files
        self._run_changes = run_changes
        self._records = records
        self._found: dict[str, str] = {}
        self._postponed: list[AnyPath] = []
        self._postponed_folders: set[str] = set()  # of which the size and time of every file counts
        self._asked: set[tuple[str, object]] = set()  # each input, with each place in the code that asked for it
        self._unchecked: set[str] = set()
        self._started = time.time_ns()

    @property
    def are_many(self) -> bool:
        return len(self._found) >= MOST_HASHED

    @property
    def of_own_files(self) -> tuple[str, ...]:
        """The keys of the files that were read but are not inputs, because the run itself wrote them."""
        return tuple(sorted(filter(self._is_own, self._records.read)))

    def note(self, path: AnyPath, prefix: str = "", suffix: str = "", place: object = None) -> None:
        """Fingerprint an input, unless the run has read or written it before. `place` is the line that asks for it."""
        if not (key := self._files.key(path)):
            return
        self.recent.add(key)
        if not prefix:
            self._records.read.add(key)
        question = prefix + key + suffix
        if place and (question, place) in self._asked:
            self._records.awaited.add(question)
        self._asked.add((question, place))
        if not self._is_own(key):
            self.note_key(question)

    def note_key(self, key: str) -> None:
        if key not in self._found and key not in self._run_changes.files:
            self._found[key] = self._files.fingerprint(key)

    def postpone(self, paths: Iterable[AnyPath]) -> None:
        """Note files that were read at the next `catch_up`, so that a loop over many stays quick."""
        self._postponed += paths

    def postpone_status(self, path: object) -> bool:
        """Let a file's folder stand for a question about its size or time. Return False if it cannot."""
        path = os.fspath(path) if isinstance(path, os.PathLike) else path
        if not (isinstance(path, str) and is_listed(path)):
            return False
        folder, separator, _ = path.rpartition(os.sep)
        self._postponed_folders.add(folder + separator)
        return True

    def note_source(self, path: str) -> None:
        """Note all that a native reader or a command may read, if it is given this file, folder or pattern."""
        if os.path.isdir(path):
            self._note_tree(path)
        elif is_pattern(path) and not os.path.exists(path):
            self.note(path, GLOB)
            self.postpone(paths_matching(path))
        else:
            self.note(path)

    def note_unchecked(self, source: str) -> None:
        self._unchecked.add(source)

    def note_native(self, named_only: Iterable[FileRecord]) -> None:
        """Assume that native code has read each file that the step named and did not change."""
        records = {record.key: record for record in named_only}
        while self._records.patterns:
            pattern, before = self._records.patterns.popitem()
            keys = [key for key in map(self._files.key, before) if key]
            if keys and not any(key in self._records.read or self._records.is_written(key) for key in keys):
                self.note_source(pattern)
            else:  # Python chose among the matches
                records = {key: records[key] for key in records.keys() - keys}
        for key, record in sorted(records.items()):
            if record.found and record.has_changed and key not in self._run_changes.files:
                self._found.setdefault(key, IN_FLUX)
            self._postponed.append(record.path)

    def catch_up(self) -> None:
        """Note the files that were postponed. It has to come before a write, or a change of folder."""
        while self._postponed_folders:
            with suppress(ValueError):
                self.note(self._postponed_folders.pop(), TIME, os.sep)
        paths, self._postponed = self._postponed, []
        for path in paths:
            with suppress(OSError, ValueError, TypeError):
                if self.are_many:
                    self._note_by_time(path)
                elif os.path.isfile(path):
                    self.note(path)

    def changes(self, written: Collection[str], was_cut_off: bool) -> StepChanges:
        """Return the inputs that are new to the run, and those that have changed with its writes or while it waited.

        A file that the step was waiting for when it was cut off is not an input. Its arrival must not stop a resume.
        """
        self.catch_up()
        inputs = [*self._run_changes.files, *self._found] if written else []
        affected = {key: self._files.fingerprint(key) for key in inputs if self._files.is_affected(key, written)}
        known = {**self._run_changes.files, **self._found}
        polled = {key for key in self._records.awaited & known.keys() if key.startswith(PRESENCE)}
        arrived = {key: now for key in polled if (now := self._files.fingerprint(key)) != known[key]}
        # The last file that it asked about may be awaited too, if it was cut off before it could ask again.
        last = [key for key in list(self._found)[-1:] if key.startswith(PRESENCE)]
        awaited = polled.union(last) if was_cut_off else set()
        return StepChanges(
            files={key: found for key, found in self._found.items() if key not in awaited},
            written=affected | arrived,
            unchecked=tuple(sorted(self._unchecked.difference(self._run_changes.unchecked))),
        )

    def _is_own(self, key: str) -> bool:
        return self._records.is_written(key) or key in self._run_changes.left_files or key in self._run_changes.written

    def _note_by_time(self, path: AnyPath) -> None:
        if not (key := self._files.key(path)):
            return
        status = os.stat(path)
        self.recent.add(key)
        self._records.read.add(key)
        if key not in self._found and key not in self._run_changes.files and not self._is_own(key):
            has_changed_since = self._started < status.st_mtime_ns < time.time_ns()
            self._found[key] = IN_FLUX if has_changed_since else by_time(status.st_size, status.st_mtime_ns)

    def _note_tree(self, folder: str) -> None:
        if (key := self._files.key(folder)) is None:
            return
        if self._is_own(key):
            self.note(folder)
            return
        if (paths := tree(folder, LARGEST_TREE)) is None:
            self.note_unchecked(f"the large folder {self._files.name(key)}")
            return
        self.note_key(GLOB + os.path.join(glob.escape(key), "**"))
        self.postpone(path for path in paths if f"{os.sep}." not in path[len(folder) :] and ".ipynb" not in path)
