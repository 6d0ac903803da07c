"""Restores a run's variables, without overwriting what the user has done since.

Each live value is compared, by fingerprint, with the value before the run and the one that the run left:

    missing, or as before the run    restored
    as the run left it               kept
    anything else                    the user's: kept, and named as a conflict
"""

import importlib
from dataclasses import dataclass, field
from typing import Any

from jazz_nb.core.changes import RunChanges
from jazz_nb.kernel.snapshots import pickling
from jazz_nb.kernel.snapshots.fingerprints import fingerprint
from jazz_nb.kernel.snapshots.signed_files import Refused, SignedFiles
from jazz_nb.kernel.variables import visible


@dataclass(frozen=True, slots=True)
class Restored:
    restored: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)
    lost: dict[str, str] = field(default_factory=dict)  # name -> why


class Restorer:
    """One restore. Each snapshot is loaded once, so variables that shared a value share it again."""

    def __init__(self, namespace: dict[str, Any], run_changes: RunChanges, signed_files: SignedFiles) -> None:
        self._namespace = namespace
        self._run_changes = run_changes
        self._signed_files = signed_files
        self._live = visible(namespace)
        self._fingerprints: dict[int, str] = {}
        self._values: dict[str, object] = {}
        self._failures: dict[str, Refused] = {}
        self._outcome = Restored()

    def run(self) -> Restored:
        self._import_modules()
        due = [name for name in self._run_changes.latest if not name.startswith("__") and self._is_due(name)]
        for name in due:
            self._restore(name)
        # Loading can call restored code, such as a key's `__hash__`, whose globals may not have been back yet.
        self._failures.clear()
        for name in [name for name in due if name in self._outcome.lost]:
            self._restore(name)
        return self._outcome

    def _import_modules(self) -> None:
        for name, signed in self._run_changes.modules.items():
            if name in self._live or name in self._run_changes.latest or name.startswith("__"):
                continue
            try:
                module = importlib.import_module(self._signed_files.verify(signed))
            except Exception as error:
                self._outcome.lost[name] = str(_refusal("it cannot be imported", error))
                continue
            if name.isidentifier():
                self._namespace[name] = module
                self._outcome.restored.append(name)

    def _is_due(self, name: str) -> bool:
        """Whether the variable has to be restored. If the user has changed it, that is noted as a conflict."""
        found = self._fingerprint(name)
        if found == self._run_changes.fingerprint(name):
            return False
        if found in (None, self._run_changes.before.get(name)):
            return True
        was_made_and_dropped = not self._run_changes.latest[name] and name not in self._run_changes.before
        if not was_made_and_dropped:
            self._outcome.conflicts.append(name)
        return False

    def _restore(self, name: str) -> None:
        try:
            if self._run_changes.latest[name]:
                self._namespace[name] = self._value(name)
            else:
                del self._namespace[name]
        except Refused as refusal:
            self._outcome.lost[name] = str(refusal)
        else:
            self._outcome.lost.pop(name, None)
            self._outcome.restored.append(name)

    def _value(self, name: str) -> object:
        """Return the value that the run left in a variable. Raises `Refused`."""
        if name in self._failures:
            raise self._failures[name]
        if name not in self._values:
            self._failures[name] = Refused("its record is damaged")  # stands only if the records form a cycle
            try:
                self._values[name] = self._load(name)
            except (Exception, SystemExit) as error:
                self._failures[name] = _refusal("its snapshot cannot be loaded", error)
                raise self._failures[name] from None
            del self._failures[name]
        return self._values[name]

    def _load(self, name: str) -> object:
        if name in self._live and self._fingerprint(name) == self._run_changes.fingerprint(name):
            return self._live[name]
        saved = self._run_changes.latest.get(name)
        if saved is None:
            raise Refused("it has changed" if name in self._live else "it is missing")
        if saved.why:
            raise Refused(saved.why)
        if saved.alias:
            return self._resolve_reference(saved.alias)
        with self._signed_files.opened(saved.file) as file:
            return pickling.load(file, self._namespace, self._resolve_reference)

    def _resolve_reference(self, name: str) -> object:
        """Return the value of a variable that another one refers to."""
        try:
            return self._value(name)
        except Refused as refusal:
            raise Refused(f"it needs {name}, but {refusal}") from None

    def _fingerprint(self, name: str) -> str | None:
        if name not in self._live:
            return None
        value = self._live[name]
        if id(value) not in self._fingerprints:
            self._fingerprints[id(value)] = fingerprint(value, self._namespace)
        return self._fingerprints[id(value)]


def _refusal(what: str, error: BaseException) -> Refused:
    return error if isinstance(error, Refused) else Refused.because(what, error)
