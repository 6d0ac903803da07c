"""One undo of a run's variables. Planning it changes nothing, and carrying it out cannot fail."""

import ast
import io
from pathlib import Path

import cloudpickle  # type: ignore[import-untyped]

from jazz_nb.analysis.python import read
from jazz_nb.analysis.scopes import names_of
from jazz_nb.masking import in_variables
from jazz_nb.observe.ownership import Ownership
from jazz_nb.record.changes import RunChanges
from jazz_nb.store.folder import RunFolder
from jazz_nb.store.signed_files import Refused, SignedFiles
from jazz_nb.undo import mementos, replaced
from jazz_nb.undo.mementos import Memento
from jazz_nb.values import kinds, parts, variables
from jazz_nb.values.fingerprints import Reader, is_partial
from jazz_nb.values.snapshots.restoring import Loader

NOT_KEPT = "it was not kept"
UNSEEN = "the run may have changed it, and it can be neither compared nor kept"


class Reversal:
    def __init__(self, ownership: Ownership, folder: RunFolder, run_changes: RunChanges) -> None:
        self.conflicts: list[str] = []  # what the user has changed since
        self.damaged: dict[str, str] = {}  # what was kept and cannot be loaded, with the reason
        self.unkept: dict[str, str] = {}
        self.removed: list[str] = []
        self.aside: list[Path] = []  # where the values are that it replaces
        self._ownership = ownership
        self._namespace = ownership.namespace
        self._folder = folder
        self._run_changes = run_changes
        self._live = variables.visible(ownership.namespace)
        self._reader = Reader(ownership.namespace)
        self._values: dict[str, object] = {}
        self._to_rewind: list[Memento] = []
        ownership.review(self._reader)
        self._plan_removals()
        self._plan_values([name for name in run_changes.changed if not self._is_as_found(name)])
        self.unkept |= dict.fromkeys(self._perhaps_changed(), UNSEEN)

    @property
    def restored(self) -> list[str]:
        lost = self.unkept.keys() | self.damaged.keys()
        return sorted(name for name in self._run_changes.changed if name not in lost)

    def put_aside(self) -> dict[str, str]:
        """Keep the user's own values that are about to be replaced, as pickles. Return why any could not be."""
        failures = {}
        for name in self.conflicts:
            try:
                pickle = io.BytesIO(cloudpickle.dumps(self._live[name]))
            except Exception as error:
                failures[name] = str(Refused.because("it cannot be pickled", error))
            else:
                is_secret = in_variables.holds_a_secret(name, self._live[name])
                self.aside.append(replaced.put_aside(pickle, self._folder.replaced / f"{name}.pickle", is_secret))
        return failures

    def carry_out(self) -> None:
        for memento in self._to_rewind:
            memento.rewind()
        for name in self.removed:
            self._namespace.pop(name, None)
        self._namespace.update(self._values)
        former = self._run_changes.former
        agents = (name for name in self._values if name in former and former[name].is_agents)
        self._ownership.credit_agent({name: self._run_changes.before[name] for name in agents})

    def unshared(self) -> list[str]:
        """Return the pairs of variables that had a part in common, and have none now that the undo is carried out."""
        live = variables.visible(self._namespace)
        former = {name: kept for name, kept in self._run_changes.former.items() if name in self._values}
        others = {other: live[other] for kept in former.values() for other in kept.sharers if other in live}
        now = parts.Index(others).sharers({name: live[name] for name in former.keys() & live.keys()})
        pairs = ((name, other) for name in now for other in former[name].sharers if other in live.keys() - now[name])
        return sorted({" and ".join(sorted(pair)) for pair in pairs})

    def _is_as_found(self, name: str) -> bool:
        return name in self._live and self._reader.compare(self._live[name], self._run_changes.before[name]) == "same"

    def _perhaps_changed(self) -> list[str]:
        """Return what a step was expected to change, as by using up a generator, where no fingerprint can show that."""
        run_changes = self._run_changes
        changed = run_changes.latest.keys() & run_changes.former.keys()
        kept_with_those = {other for name in changed for other in run_changes.former[name].sharers}
        others = sorted(run_changes.former.keys() - changed - kept_with_those)
        return [name for name in others if is_partial(run_changes.before.get(name, ""))]

    def _was_changed_since(self, name: str) -> bool:
        recorded = self._run_changes.fingerprint(name), self._run_changes.before.get(name)
        return name in self._live and self._reader.differs(self._live[name], *recorded)

    def _plan_removals(self) -> None:
        for name in sorted(self._live.keys() & self._run_changes.made):
            if self._was_changed_since(name):
                if self._ownership.is_agents(name, self._live[name]):  # a later run's
                    continue
                self.conflicts.append(name)
            if not self._is_imported_by_the_user(name):
                self.removed.append(name)

    def _is_imported_by_the_user(self, name: str) -> bool:
        value = self._live[name]
        if not (kinds.is_module(value) or callable(value)) or getattr(value, "__module__", "") == "__main__":
            return False
        cells = (read(cell) for cell in variables.cells(self._namespace) if name in cell)
        imports = (node for cell in cells for node in cell.nodes if isinstance(node, ast.Import | ast.ImportFrom))
        return name in names_of(imports).may_bind

    def _plan_values(self, names: list[str]) -> None:
        run_changes = self._run_changes
        self._values = self._from_memory(names)
        self._values |= self._from_twins([name for name in names if name not in self._values])
        as_found = {name: self._live[name] for name in run_changes.before if name in self._live and name not in names}
        records = RunChanges(latest={name: former.saved for name, former in run_changes.former.items()})
        loader = Loader(self._namespace, records, SignedFiles(self._folder.former), as_found | self._values)
        for name in names:
            former = run_changes.former.get(name)
            try:
                self._values[name] = loader.value(name)
            except Refused as refusal:
                was_kept = former is not None and name not in records.unsaved
                (self.damaged if was_kept else self.unkept)[name] = str(refusal) if former else NOT_KEPT
        self.conflicts += [name for name in self._values if self._was_changed_since(name)]

    def _from_memory(self, names: list[str]) -> dict[str, object]:
        """Return the former objects that this kernel still holds, and that are or can be made as they were."""
        held = {name: memento for name in names if (memento := self._ownership.memento(self._folder.id, name))}
        changed_in_place = {id(self._live[name]) for name in names if name in self._live}
        to_rewind = [memento for memento in held.values() if id(memento.value) in changed_in_place]
        with mementos.rewound(to_rewind):
            past = Reader(self._namespace)
            good = [name for name in held if self._is_former(name, held[name], past)]
        # Once a snapshot has to be loaded, all in it is taken from there, or they would no longer share parts.
        files = {name: former.saved.file for name, former in self._run_changes.former.items() if former.saved.file}
        to_load = {files[name] for name in names if name in files and name not in good}
        good = [name for name in good if files.get(name) not in to_load or id(held[name].value) not in changed_in_place]
        self._to_rewind = [held[name] for name in good if id(held[name].value) in changed_in_place]
        return {name: held[name].value for name in good}

    def _is_former(self, name: str, memento: Memento, reader: Reader) -> bool:
        """Whether the memento's object is as the run found it.

        A partial fingerprint cannot show that. It is trusted if the run replaced the object, or if the object could be
        rewound and no data in it is hidden from that, as an iterator's place is.
        """
        verdict = reader.compare(memento.value, self._run_changes.before[name])
        is_within_reach = bool(memento.states) and not reader.read(memento.value).hides_data
        is_replaced = memento.value is not self._live.get(name)
        return verdict == "same" or (verdict == "unknown" and (is_replaced or is_within_reach))

    def _from_twins(self, names: list[str]) -> dict[str, object]:
        """Return the former objects that are still there under another name."""
        former = self._run_changes.former
        return {
            name: self._live[twin]
            for name in names
            for twin in (former[name].twins if name in former else ())
            if twin in self._live and self._reader.compare(self._live[twin], self._run_changes.before[name]) == "same"
        }
