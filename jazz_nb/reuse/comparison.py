"""A recorded run's inputs, against the kernel and the disk as they are now. Each is the same, changed or unknown."""

from collections.abc import Callable, Collection
from functools import cached_property
from typing import Any

from jazz_nb.observe.audit.files import Files, state_of
from jazz_nb.record.changes import RunChanges
from jazz_nb.values.fingerprints import Reader, Verdict
from jazz_nb.values.variables import visible


class Comparison:
    """An input is the same if it is as the run found it or as the run left it: the run's own changes do not count."""

    def __init__(self, namespace: dict[str, Any], run_changes: RunChanges, files: Files, reader: Reader) -> None:
        self._live = visible(namespace)
        self._run_changes = run_changes
        self._files = files
        self._reader = reader

    def changed_variables(self) -> list[str]:
        return [name for name, verdict in self._verdicts.items() if verdict == "changed"]

    def unknown_variables(self) -> list[str]:
        """Return those whose contents cannot all be compared, and those that it may have read and that are missing."""
        missing = (name for name in self._run_changes.perhaps_read - self._run_changes.read if self.is_missing(name))
        return sorted([*missing, *(name for name, verdict in self._verdicts.items() if verdict == "unknown")])

    def new_variables(self) -> list[str]:
        """Return those that the run did not find, and that are there now."""
        return sorted(self._run_changes.absent & self._live.keys() - self._run_changes.latest.keys())

    def changed_files(self, in_flux: Collection[str], made_by_others: Callable[[], Collection[str]]) -> list[str]:
        """Describe the inputs from outside the kernel that have changed.

        `in_flux` are the keys of files that a step may have been writing when it was killed, which are not checked.
        What other runs have made since does not count in a listing.
        """
        changed = []
        for key, before in sorted(self._run_changes.files.items()):
            recorded = before, self._run_changes.written.get(key)
            if self._files.is_as(key, *recorded) or (in_flux and self._files.is_affected(key, in_flux)):
                continue
            if not (self._files.is_listing(key) and self._files.is_as(key, *recorded, without=made_by_others())):
                changed.append(self._files.describe(key))
        return changed

    def files_not_as_left(self) -> list[str]:
        left = self._run_changes.left_files
        return [
            self._files.name(key)
            for key in sorted(left)
            if state_of(self._files.path(key)).essence[:2] != left[key].essence[:2]
        ]

    @cached_property
    def _verdicts(self) -> dict[str, Verdict]:
        run_changes = self._run_changes
        verdicts: dict[str, Verdict] = {}
        for name in sorted((run_changes.read | run_changes.perhaps_read) & self._live.keys()):
            verdicts[name] = self._reader.compare(self._live[name], run_changes.before.get(name))
            if verdicts[name] == "changed" and name in run_changes.latest:
                verdicts[name] = self._reader.compare(self._live[name], run_changes.fingerprint(name))
        return verdicts

    def is_missing(self, name: str) -> bool:
        """Whether the namespace lacks it, and a restore would not supply it."""
        run_changes = self._run_changes
        if name in self._live or name in run_changes.modules:
            return False
        if name not in run_changes.latest:
            return True
        saved = run_changes.latest[name]
        return saved is not None and not (saved.file and saved.fingerprint == run_changes.before.get(name))
