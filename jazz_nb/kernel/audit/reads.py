"""One step's inputs from outside the kernel."""

import glob
import os
import time
from collections.abc import Collection
from contextlib import suppress

from jazz_nb.core.changes import RunChanges, StepChanges
from jazz_nb.kernel.audit import named
from jazz_nb.kernel.audit.files import GLOB, PRESENCE, AnyPath, Files, by_time, tree

MOST_HASHED = 1_000  # files in a step. Further ones are known by their size and time, and are looked at after it
LARGEST_TREE = 10_000
IN_FLUX = "it changed while it was read"  # equals no fingerprint


class Reads:
    """`own` are the keys of the files that this step has begun to write, as they come."""

    def __init__(self, files: Files, run_changes: RunChanges, own: Collection[str]) -> None:
        self.opened: set[str] = set()  # the keys of the paths whose content was seen being read
        self.postponed: list[AnyPath] = []
        self._files = files
        self._run_changes = run_changes
        self._own = own
        self._found: dict[str, str] = {}
        self._polled: set[str] = set()  # the keys that it asked about again, as when it waits for a file
        self._unchecked: set[str] = set()
        self._started = time.time_ns()

    @property
    def are_many(self) -> bool:
        return len(self._found) >= MOST_HASHED

    @property
    def of_own_files(self) -> tuple[str, ...]:
        """The keys of those that are no inputs, because the run wrote them."""
        return tuple(sorted(filter(self._is_own, self.opened)))

    def note(self, path: AnyPath, prefix: str = "", suffix: str = "") -> None:
        """Fingerprint an input, unless the run has read or written it before."""
        if key := self._files.key(path):
            if not prefix:
                self.opened.add(key)
            if not self._is_own(key):
                self.note_key(prefix + key + suffix)

    def note_key(self, key: str) -> None:
        if key not in self._found and key not in self._run_changes.files:
            self._found[key] = self._files.fingerprint(key)
        elif key.startswith(PRESENCE):
            self._polled.add(key)

    def note_source(self, path: str) -> None:
        """Note all that a native reader or a command may read, if it is given this file, folder or pattern."""
        if os.path.isdir(path):
            self._note_tree(path)
        elif named.is_pattern(path) and not os.path.exists(path):
            self.note(path, GLOB)
            self.postponed += named.matches(path)
        else:
            self.note(path)

    def note_unchecked(self, source: str) -> None:
        self._unchecked.add(source)

    def note_in_flux(self, key: str) -> None:
        if key not in self._run_changes.files:
            self._found.setdefault(key, IN_FLUX)

    def catch_up(self) -> None:
        """Note the files that were postponed. It has to come before a write, or a change of folder."""
        paths, self.postponed = self.postponed, []
        for path in paths:
            with suppress(OSError, ValueError, TypeError):
                if self.are_many:
                    self._note_by_time(path)
                elif os.path.isfile(path):
                    self.note(path)

    def changes(self, written: Collection[str], was_cut_off: bool) -> StepChanges:
        """Return the inputs that are new to the run, and those that have changed with its writes or while it waited.

        What a step was waiting for when it was cut off is no input: its coming is a reason to go on.
        """
        self.catch_up()
        inputs = [*self._run_changes.files, *self._found] if written else []
        affected = {key: self._files.fingerprint(key) for key in inputs if self._files.is_affected(key, written)}
        known = {**self._run_changes.files, **self._found}
        arrived = {key: now for key in self._polled if (now := self._files.fingerprint(key)) != known[key]}
        awaited = self._awaited() if was_cut_off else set()
        return StepChanges(
            files={key: found for key, found in self._found.items() if key not in awaited},
            written=affected | arrived,
            unchecked=tuple(sorted(self._unchecked.difference(self._run_changes.unchecked))),
        )

    def _awaited(self) -> set[str]:
        """Return what it may be waiting for. That includes its last question, which it has had no time to repeat."""
        last = next(reversed(self._found), "")
        return self._polled | {last} if last.startswith(PRESENCE) else self._polled

    def _is_own(self, key: str) -> bool:
        return key in self._own or key in self._run_changes.left_files or key in self._run_changes.written

    def _note_by_time(self, path: AnyPath) -> None:
        key = self._files.key(path)
        if key and key not in self._found and key not in self._run_changes.files and not self._is_own(key):
            status = os.stat(path)
            self.opened.add(key)
            self._found[key] = by_time(status) if not self._started < status.st_mtime_ns < time.time_ns() else IN_FLUX

    def _note_tree(self, folder: str) -> None:
        if (key := self._files.key(folder)) is None:
            return
        if self._is_own(key):
            self.opened.add(key)
            return
        if (paths := tree(folder, LARGEST_TREE)) is None:
            self.note_unchecked(f"the large folder {self._files.name(key)}")
            return
        self.note_key(GLOB + os.path.join(glob.escape(key), "**"))
        self.postponed += (path for path in paths if f"{os.sep}." not in path[len(folder) :] and ".ipynb" not in path)
