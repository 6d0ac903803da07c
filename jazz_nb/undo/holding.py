"""Holds the variables that a run has reached and not changed yet, so that each can be put back.

A value is held in memory, as a memento, while those take under 64 MB together. One that is larger, or has state that
Python cannot see, is copied to disk once a run. If that fails for a value of the user's, the step asks first.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from jazz_nb.observe.ownership import Ownership
from jazz_nb.record.changes import Former, RunChanges, Saved
from jazz_nb.store.folder import RunFolder
from jazz_nb.store.signed_files import SignedFiles
from jazz_nb.undo.mementos import Memento
from jazz_nb.undo.outlines import outline_of
from jazz_nb.values import kinds, parts
from jazz_nb.values.fingerprints import Reader, ValueReading
from jazz_nb.values.snapshots.saving import SaveRound

MOST_HELD = 1 << 26  # bytes of mementos
MOST_SHARERS = 10

NOT_HELD = "it changed unforeseen, and no copy of it was held"


@dataclass
class Held:
    """One variable, as the run found it."""

    fingerprint: str
    memento: Memento
    copy: Former | None = None  # on disk. It is deleted with the run's end, unless the journal has it by then


class Holdings:
    """Copies on disk may take `limit` bytes."""

    def __init__(self, ownership: Ownership, folder: RunFolder, limit: int) -> None:
        self.held: dict[str, Held] = {}
        self.files = SignedFiles(folder.former)
        self._ownership = ownership
        self._run = folder.id
        self._limit = limit

    def hold(self, values: Mapping[str, Any], readings: Mapping[str, ValueReading], in_memory: bool = True) -> None:
        """Take a memento of each value that has none. Without `in_memory`, it has the object and no state."""
        for name in values.keys() & self.held.keys():
            held = self.held[name]
            if held.memento.value is not values[name] or held.fingerprint != readings[name].fingerprint:
                del self.held[name]  # the user changed it while the run was waiting
                self.forget_copies()
        mementos = {id(each.memento.value): each.memento for each in self.held.values()}
        room = MOST_HELD - sum(memento.cost for memento in mementos.values())
        for name in sorted(values.keys() - self.held.keys()):
            if id(value := values[name]) not in mementos:
                mementos[id(value)] = Memento.of(value, room if in_memory else -1, readings[name])
                room -= mementos[id(value)].cost
            self.held[name] = Held(readings[name].fingerprint, mementos[id(value)])

    def copy(self, names: Iterable[str], index: parts.Index, run_changes: RunChanges, reader: Reader) -> None:
        """Write these held variables to disk, unless that has been done or tried."""
        due = {name: index.variables[name] for name in sorted(names) if not self.copy_of(name, run_changes)}
        for name, copy in self.save(due, index, run_changes, reader).items():
            self.held[name].copy = copy

    def is_in_memory(self, name: str) -> bool:
        """Whether its memento alone can put it back."""
        return self.held[name].memento.is_enough

    def copy_of(self, name: str, run_changes: RunChanges) -> Former | None:
        return run_changes.former.get(name) or (self.held[name].copy if name in self.held else None)

    def copies_for(self, names: Iterable[str], run_changes: RunChanges) -> dict[str, Former]:
        """Return the copies that the journal lacks of these variables, and of those that they are loaded with."""
        spare = self._spare_copies(run_changes)
        found: dict[str, Former] = {}
        fresh = set(names)
        while fresh := fresh & spare.keys() - found.keys():
            found |= {name: spare[name] for name in sorted(fresh)}
            files = {spare[name].saved.file for name in fresh} - {""}
            fresh = {other for name in fresh for other in (*spare[name].saved.needs, *spare[name].twins)}
            fresh |= {name for name, copy in spare.items() if copy.saved.file in files}
        return found

    def forget_copies(self) -> None:
        for each in self.held.values():
            each.copy = None

    def release(self, name: str) -> None:
        """Pass a memento on to the kernel, which holds small ones for an undo."""
        if held := self.held.pop(name, None):
            self._ownership.remember(self._run, name, held.memento)

    def save(
        self, values: Mapping[str, Any], index: parts.Index, run_changes: RunChanges, reader: Reader
    ) -> dict[str, Former]:
        """Write these values to disk. The `index` has all variables, with the objects that they had before the step."""
        if not values:
            return {}
        before, others = run_changes.before, index.variables
        as_found = {name: value for name, value in values.items() if not reader.differs(value, before.get(name))}
        saved = self._write(as_found, others, run_changes, reader)
        sharers = index.sharers(as_found)
        return {
            name: Former(
                saved=saved.get(name) or Saved(why=NOT_HELD),
                outline=outline_of(name, value, reader) if name in as_found else None,
                twins=_other_names(name, value, others),
                sharers=tuple(sharers.get(name, ())[:MOST_SHARERS]),
                is_agents=self._ownership.is_agents(name, others.get(name)),
            )
            for name, value in values.items()
        }

    def _spare_copies(self, run_changes: RunChanges) -> dict[str, Former]:
        return {name: each.copy for name, each in self.held.items() if each.copy and name not in run_changes.former}

    def _write(
        self, values: Mapping[str, Any], others: Mapping[str, Any], run_changes: RunChanges, reader: Reader
    ) -> dict[str, Saved]:
        """A snapshot may refer to classes and to kept variables. The user may yet replace any other one."""
        as_found = run_changes.before.keys() & others.keys() - run_changes.latest.keys()
        referable = {
            name: others[name]
            for name in as_found
            if name in run_changes.former or issubclass(type(others[name]), type)
        }
        on_disk = [*run_changes.former.values(), *self._spare_copies(run_changes).values()]
        room = self._limit - sum({each.saved.file: each.saved.size for each in on_disk}.values())
        earlier = RunChanges(before={name: run_changes.before[name] for name in referable})
        saving = SaveRound(self._ownership.namespace, {**referable, **values}, earlier, self.files, room, reader)
        return saving.run(replaced=values.keys(), changed=set(), involved=set())


def _other_names(name: str, value: object, variables: Mapping[str, Any]) -> tuple[str, ...]:
    same = (other for other, each in variables.items() if each is value and other != name)
    return tuple(same) if kinds.has_identity(value) else ()
