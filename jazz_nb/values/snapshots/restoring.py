"""Restores a run's variables, without overwriting what the user has done since.

Each live value is compared, by fingerprint, with the value before the run and the one that the run left:

    missing, or as before the run    restored
    as the run left it               kept
    an earlier run's                 restored, since nobody's own work is lost
    anything else                    the user's: kept, and named as a conflict

A fingerprint of an older scheme matches nothing until its snapshot is loaded. So the snapshots are loaded first, to be
compared with. A value that still cannot be checked is kept.
"""

import importlib
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from jazz_nb.masking import saved_secrets
from jazz_nb.record.changes import RunChanges
from jazz_nb.store.signed_files import Refused, SignedFiles
from jazz_nb.values import kinds
from jazz_nb.values.fingerprints import Reader, is_older
from jazz_nb.values.snapshots import pickling
from jazz_nb.values.variables import visible


@dataclass(frozen=True, slots=True)
class Restored:
    restored: list[str] = field(default_factory=list)
    conflicts: list[str] = field(default_factory=list)
    lost: dict[str, str] = field(default_factory=dict)  # name -> why
    unshared: list[str] = field(default_factory=list)  # pairs, in words, that no longer share memory


class Loader:
    """Gives the values that some records name. Each is loaded once, so variables that shared one share it again.

    `present` are the values that are at hand already.
    """

    def __init__(
        self, namespace: dict[str, Any], records: RunChanges, signed_files: SignedFiles, present: Mapping[str, object]
    ) -> None:
        self._namespace = namespace
        self._records = records
        self._signed_files = signed_files
        self._reader = Reader(namespace)
        self._values = dict(present)
        self._files: dict[str, Any] = {}  # those that hold several values
        self._loading: set[str] = set()
        saved_secrets.recall(signed_files)

    def value(self, name: str) -> object:
        """Raises `Refused`."""
        if name in self._loading:  # the records form a cycle
            raise Refused("its record is damaged")
        if name not in self._values:
            self._loading.add(name)
            try:
                self._values[name] = self._load(name)
            except (Exception, SystemExit) as error:
                raise Refused.because("its snapshot cannot be loaded", error) from None
            finally:
                self._loading.remove(name)
            self._reader.note_copy(self._values[name], self._records.fingerprint(name) or "")
        return self._values[name]

    def _load(self, name: str) -> object:
        saved = self._records.latest.get(name)
        if saved is None:
            raise Refused("it has changed" if name in self._namespace else "it is missing")
        if saved.why:
            raise Refused(saved.why)
        if saved.alias:
            return self._resolve_reference(saved.alias)
        if saved.member is None:
            return self._unpickle(saved.file)
        if saved.file not in self._files:
            self._files[saved.file] = self._unpickle(saved.file)
        return self._files[saved.file][saved.member]

    def _unpickle(self, name: str) -> object:
        with self._signed_files.opened(name) as file:
            return pickling.load(file, self._namespace, self._resolve_reference)

    def _resolve_reference(self, name: str) -> object:
        """Return the value of a variable that another one refers to."""
        try:
            return self.value(name)
        except Refused as refusal:
            raise Refused(f"it needs {name}, but {refusal}") from None


class Restorer:
    """One restore. `agents` are the variables that hold what an earlier run left.

    `former` has the values that the run kept for undo.
    """

    def __init__(
        self,
        namespace: dict[str, Any],
        run_changes: RunChanges,
        signed_files: SignedFiles,
        reader: Reader,
        agents: Collection[str] = (),
        former: SignedFiles | None = None,
    ) -> None:
        self._namespace = namespace
        self._run_changes = run_changes
        self._signed_files = signed_files
        self._reader = reader
        self._agents = agents
        self._former = former
        self._live = visible(namespace)
        self._outcome = Restored()

    def run(self) -> Restored:
        self._import_modules()
        run_changes = self._run_changes
        self._load_to_compare(RunChanges(latest=run_changes.latest), self._signed_files)
        if self._former:
            kept = {name: former.saved for name, former in run_changes.former.items()}
            self._load_to_compare(RunChanges(latest=kept), self._former)
        due = [name for name in run_changes.latest if not name.startswith("__") and self._is_due(name)]
        needed = {name for saved in run_changes.saved.values() for name in saved.needs}.difference(due)
        present = {name: self._live[name] for name in needed & self._live.keys() if self._is_as_left(name)}
        loader = Loader(self._namespace, run_changes, self._signed_files, present)
        for name in due:
            self._restore(name, loader)
        # Loading can call restored code, such as a key's `__hash__`, whose globals may not have been back yet.
        for name in [name for name in due if name in self._outcome.lost]:
            self._restore(name, loader)
        self._name_unshared()
        return self._outcome

    def _import_modules(self) -> None:
        for name, signed in self._run_changes.modules.items():
            if name in self._live or name in self._run_changes.latest or name.startswith("__"):
                continue
            try:
                module = importlib.import_module(self._signed_files.verify(signed))
            except Exception as error:
                self._outcome.lost[name] = str(Refused.because("it cannot be imported", error))
                continue
            if name.isidentifier():
                self._namespace[name] = module
                self._outcome.restored.append(name)

    def _load_to_compare(self, records: RunChanges, signed_files: SignedFiles) -> None:
        """Load the snapshots that have a live namesake and a fingerprint of an older scheme."""
        users = {name: value for name, value in self._live.items() if name not in records.latest}
        loader = Loader(self._namespace, records, signed_files, users)
        for name, saved in records.saved.items():
            if name in self._live and is_older(saved.fingerprint):
                with suppress(Refused):
                    loader.value(name)

    def _is_as_left(self, name: str) -> bool:
        """Whether a snapshot may refer to this variable. That overwrites nothing, so a doubt does not matter."""
        return self._reader.compare(self._live[name], self._run_changes.fingerprint(name)) != "changed"

    def _is_due(self, name: str) -> bool:
        """Whether the variable has to be restored. If the user has changed it, that is noted as a conflict."""
        saved = self._run_changes.latest[name]
        if name not in self._live:
            return saved is not None
        value = self._live[name]
        left = self._run_changes.fingerprint(name)
        may_be_replaced = name in self._agents or not self._reader.differs(value, self._run_changes.before.get(name))
        if not self._reader.differs(value, left):  # but a partial fingerprint may hide the run's change
            is_partial = self._reader.compare(value, left) == "unknown"
            return is_partial and may_be_replaced and saved is not None and not saved.why
        was_made_and_dropped = not saved and name not in self._run_changes.before
        if not (may_be_replaced or was_made_and_dropped):
            self._outcome.conflicts.append(name)
        return may_be_replaced

    def _restore(self, name: str, loader: Loader) -> None:
        try:
            if self._run_changes.latest[name]:
                self._namespace[name] = loader.value(name)
            else:
                del self._namespace[name]
        except Refused as refusal:
            self._outcome.lost[name] = str(refusal)
        else:
            self._outcome.lost.pop(name, None)
            self._outcome.restored.append(name)

    def _name_unshared(self) -> None:
        restored = set(self._outcome.restored)
        records = self._run_changes.saved
        pairs = {
            frozenset((name, other))
            for name, saved in records.items()
            for other in saved.shares
            if not restored.isdisjoint((name, other)) and other in self._namespace
        }
        loaded = {saved.file: name for name, saved in records.items() if saved.member is not None and name in restored}
        kept = records.keys() & self._live.keys() - restored - {*self._outcome.conflicts}
        for name in kept:  # it no longer shares its parts with what was loaded from its file
            if records[name].file in loaded and not kinds.is_definition(self._live[name]):
                pairs.add(frozenset((name, loaded[records[name].file])))
        self._outcome.unshared.extend(sorted(" and ".join(sorted(pair)) for pair in pairs))
