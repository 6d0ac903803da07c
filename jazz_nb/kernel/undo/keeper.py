"""Keeps the former state of the variables that one run changes."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from jazz_nb.core.changes import Former, RunChanges, Saved
from jazz_nb.kernel import kinds, parts
from jazz_nb.kernel.fingerprints import Reader
from jazz_nb.kernel.ownership import Ownership
from jazz_nb.kernel.snapshots.saving import SaveRound
from jazz_nb.kernel.snapshots.signed_files import SignedFiles
from jazz_nb.kernel.undo.mementos import Memento
from jazz_nb.kernel.undo.outlines import outline_of
from jazz_nb.kernel.variables import visible

MOST_HELD = 1 << 26  # bytes of mementos
MOST_SHARERS = 10

NOT_HELD = "it changed unforeseen, and no copy of it was held"


class Keeper:
    def __init__(self, ownership: Ownership, run: str, signed_files: SignedFiles, limit: int) -> None:
        self.mementos: dict[str, Memento] = {}  # of the variables that are still as the run found them
        self._ownership = ownership
        self._run = run
        self._signed_files = signed_files
        self._limit = limit
        self._room = MOST_HELD
        self._in_advance: dict[str, Former] = {}  # kept, and not yet in the journal

    def hold(self, values: Mapping[str, Any], is_whole: Callable[[str], bool]) -> None:
        """Take a memento of each. A value that has live parts, such as a lock, is never rewound."""
        held = {id(memento.value): memento for memento in self.mementos.values()}
        for name, value in values.items():
            if id(value) not in held:
                held[id(value)] = Memento.of(value, self._room if is_whole(name) else -1)
                self._room -= held[id(value)].cost
            self.mementos[name] = held[id(value)]

    def release(self, name: str) -> None:
        """Pass a memento on to the kernel, which holds small ones for an undo."""
        if memento := self.mementos.pop(name, None):
            self._ownership.remember(self._run, name, memento)

    def keep_in_advance(self, values: Mapping[str, Any], run_changes: RunChanges, reader: Reader) -> dict[str, Former]:
        """Keep variables that have not changed yet. Asking about a step and starting it both come here."""
        due = {name: value for name, value in values.items() if name not in run_changes.former}
        known = {name: former for name, former in self._in_advance.items() if name in due}
        known = {
            name: former for name, former in known.items() if not reader.differs(due[name], former.saved.fingerprint)
        }
        fresh = {name: value for name, value in due.items() if name not in known}
        self._in_advance = known | self.keep(fresh, visible(self._ownership.namespace), run_changes, reader)
        return self._in_advance

    def keep(
        self, values: Mapping[str, Any], others: Mapping[str, Any], run_changes: RunChanges, reader: Reader
    ) -> dict[str, Former]:
        """Write these values to disk. `others` are all variables, with the objects that they had before the step."""
        if not values:
            return {}
        whole = {name: value for name, value in values.items() if self._is_as_found(name, value, run_changes, reader)}
        saved = self._save(whole, others, run_changes, reader)
        sharers = parts.sharers(whole, others)
        return {
            name: Former(
                saved=saved.get(name) or Saved(why=NOT_HELD),
                outline=outline_of(name, value, reader) if name in whole else None,
                twins=tuple(other for other in _names_of(value, others) if other != name),
                sharers=tuple(sharers.get(name, ())[:MOST_SHARERS]),
                is_agents=self._ownership.is_agents(name, others.get(name)),
            )
            for name, value in values.items()
        }

    def _is_as_found(self, name: str, value: object, run_changes: RunChanges, reader: Reader) -> bool:
        return name not in run_changes.before or not reader.differs(value, run_changes.before[name])

    def _save(
        self, values: Mapping[str, Any], others: Mapping[str, Any], run_changes: RunChanges, reader: Reader
    ) -> dict[str, Saved]:
        """A snapshot refers to others of its kind and to classes, but not to data that the user may yet replace."""
        kept = {name: former.saved for name, former in run_changes.former.items()}
        referable = {
            name: value
            for name, value in others.items()
            if name not in run_changes.latest and (name in kept or issubclass(type(value), type))
        }
        room = self._limit - sum({saved.file: saved.size for saved in kept.values()}.values())
        earlier = RunChanges(before={name: run_changes.before.get(name, "") for name in referable})
        saving = SaveRound(
            self._ownership.namespace, {**referable, **values}, earlier, self._signed_files, room, reader
        )
        return saving.run(replaced=values.keys(), changed=set(), involved=set())


def _names_of(value: object, variables: Mapping[str, Any]) -> Collection[str]:
    return [name for name, other in variables.items() if other is value] if kinds.has_identity(value) else ()
