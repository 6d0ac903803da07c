"""The files that one step changes, and keeping each as the run found it.

A path is *claimed* when a write to it is seen coming or is expected, and it is kept then. A path that the step only
names is a *suspect*: it is compared afterwards, and can be kept only if it was absent, or was held in memory.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from jazz_nb.core.changes import FileState, FormerFile, RunChanges, StepChanges
from jazz_nb.core.formatting import plural, printable
from jazz_nb.core.hazards import Hazard
from jazz_nb.kernel.audit.files import AnyPath, Files, Stamp, stamp_of, state_of, tree
from jazz_nb.kernel.undo.file_copies import FileCopies

LARGEST_TREE = 10_000  # paths that are kept one by one when a folder is moved or deleted
MOST_HELD = 1 << 25  # bytes of suspects
MOST_LISTED = 20  # effects of a step. Its changes name every file

TOO_MANY = "it held too many files to keep"
UNFORESEEN = "it was changed where Python could not see it coming"


@dataclass(frozen=True, slots=True)
class _Suspect:
    stamp: Stamp
    state: FileState
    content: bytes | None = None


class Writes:
    def __init__(self, files: Files, copies: FileCopies, run_changes: RunChanges) -> None:
        self.begun: set[str] = set()  # the keys of the paths that were seen being written
        self.kept: dict[str, FormerFile] = {}
        self._files = files
        self._copies = copies
        self._run_changes = run_changes
        self._claimed: dict[str, Stamp] = {}
        self._folders: set[str] = set()  # that native code may fill
        self._suspects: dict[str, _Suspect] = {}
        self._room = MOST_HELD

    def claim(self, absolute: str, deep: bool = False) -> dict[str, FormerFile]:
        """Keep a path that is about to change, and with `deep` all that is or will be in it. Return what was kept."""
        inside = tree(absolute, LARGEST_TREE) if deep and not os.path.islink(absolute) else []
        if deep and inside is not None:
            self._folders.add(absolute)
        kept = {}
        for path in (absolute, *(inside or ())):
            key = self._files.key_of(path)
            self._claimed.setdefault(key, stamp_of(path))
            kept[key] = self._keep(key, path, TOO_MANY if inside is None else "")
        return kept

    def is_own(self, absolute: str) -> bool:
        """Whether the run made what is at this path."""
        former = self._former(self._files.key_of(absolute))
        return former is not None and former.state.kind == "absent"

    def suspect(self, path: AnyPath, hold: bool) -> None:
        absolute = os.path.realpath(os.fsdecode(path))
        if (key := self._files.key(absolute)) is None or (key in self._suspects and not hold):
            return
        stamp = stamp_of(absolute)
        is_as_named = key not in self._suspects or self._suspects[key] == _Suspect(stamp, _unread(absolute, stamp))
        if hold and is_as_named and stamp and stamp[0] <= self._room and os.path.isfile(absolute):
            with suppress(OSError):
                self._suspects[key] = _Suspect(stamp, state_of(absolute), Path(absolute).read_bytes())
                self._room -= stamp[0]
        self._suspects.setdefault(key, _Suspect(stamp, _unread(absolute, stamp)))

    def suspect_as_absent(self, path: str) -> None:
        if key := self._files.key(os.path.realpath(path)):
            self._suspects.setdefault(key, _Suspect(None, FileState()))

    def sort_suspects(self) -> tuple[list[str], set[str]]:
        """Return the keys of the suspects that have changed, and of the files among the others."""
        altered = [key for key, suspect in self._suspects.items() if stamp_of(self._files.path(key)) != suspect.stamp]
        files = {key for key, suspect in self._suspects.items() if suspect.state.kind == "file"}
        return altered, files.difference(altered)

    def convict(self, key: str) -> None:
        """Take a suspect to have been written by the step."""
        suspect = self._suspects[key]
        self._claimed.setdefault(key, suspect.stamp)
        if suspect.state.kind == "absent":
            self._folders.add(os.fspath(self._files.path(key)))
        if self._former(key) is None:
            why = UNFORESEEN if suspect.state.kind == "file" and suspect.content is None else ""
            self.kept[key] = self._copies.keep(key, self._files.name(key), suspect.state, suspect.content, why)

    def changes(self) -> StepChanges:
        for path in self._made_in_folders():
            key = self._files.key_of(path)
            self._claimed[key] = None
            if self._former(key) is None:
                self.kept[key] = self._copies.keep(key, self._files.name(key), FileState(), None)
        written = [key for key, stamp in self._claimed.items() if stamp_of(self._files.path(key)) != stamp]
        left = {key: state_of(self._files.path(key)) for key in written}
        return StepChanges(former_files=self.kept, left_files=left, effects=effects_of(left, self._files.name))

    def _former(self, key: str) -> FormerFile | None:
        return self._run_changes.former_files.get(key) or self.kept.get(key)

    def _keep(self, key: str, path: str, why: str) -> FormerFile:
        if (former := self._former(key)) is None:
            former = self.kept[key] = self._copies.keep(key, self._files.name(key), state_of(path), Path(path), why)
        return former

    def _made_in_folders(self) -> Iterator[str]:
        for folder in self._folders:
            inside = None if os.path.islink(folder) else tree(folder, 2 * LARGEST_TREE)
            yield from (path for path in inside or () if self._files.key_of(path) not in self._claimed)


def _unread(absolute: str, stamp: Stamp) -> FileState:
    return FileState(kind="file", size=stamp[0]) if stamp and os.path.isfile(absolute) else state_of(absolute)


def hazard_of(name: str, kind: str = "file") -> Hazard:
    """`kind` is what will be at the path."""
    name = printable(name)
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
