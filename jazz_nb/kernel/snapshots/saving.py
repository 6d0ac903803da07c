"""Deciding which variables a step changed, and saving those."""

from collections.abc import Set
from contextlib import suppress
from typing import Any

from jazz_nb.core.changes import RunChanges, Saved
from jazz_nb.kernel.snapshots import kinds, pickling
from jazz_nb.kernel.snapshots.fingerprints import TooLarge, Walk
from jazz_nb.kernel.snapshots.signed_files import Refused, SignedFiles

SMALL = 1 << 20  # bytes that are worth hashing on the mere chance of a change


class Saving:
    """One round of saving. `live` has the variables that are visible in `namespace`."""

    def __init__(
        self,
        namespace: dict[str, Any],
        live: dict[str, Any],
        run_changes: RunChanges,
        signed_files: SignedFiles,
        limit: int,
    ):
        self._namespace, self._live, self._run_changes, self._signed_files, self._limit = (
            namespace,
            live,
            run_changes,
            signed_files,
            limit,
        )
        self._saved = run_changes.saved
        self._fingerprints: dict[str, str] = {}
        self._pending: set[str] = set()
        self._started: set[str] = set()
        self._replaced: Set[str] = set()
        self._owners: dict[int, str] = {}

    def run(self, *, replaced: Set[str], likely: Set[str], possible: Set[str]) -> dict[str, Saved]:
        """`replaced` names were bound anew or deleted. The others may have been changed in place."""
        self._replaced = replaced
        orphans = {name for name, saved in self._saved.items() if not replaced.isdisjoint(saved.needs)}
        bound = (replaced | orphans) & self._live.keys()
        self._pending = bound | self._changed_in_place(likely, possible, replaced)
        holders = self._run_changes.holders(self._pending | replaced) & self._live.keys()
        self._measure(self._pending | holders)
        self._pending -= {name for name in bound - orphans if self._is_same_table(name)}
        self._choose_owners()
        for name in sorted(self._pending):
            self._save(name)
        for name in holders - self._started:
            self._saved[name] = self._saved[name].model_copy(update={"fingerprint": self._fingerprints[name]})
        return {name: saved for name, saved in self._saved.items() if saved != self._run_changes.latest.get(name)}

    def _changed_in_place(self, likely: Set[str], possible: Set[str], replaced: Set[str]) -> set[str]:
        changed = set()
        results: dict[int, tuple[str, bool]] = {}
        held = {name for name in possible if self._run_changes.holders([name]) & (likely - replaced)}
        suspects = {id(self._live[name]) for name in (likely | held) - replaced if name in self._live}
        known = self._known(without=replaced | likely | possible)
        for name in ((likely | possible) - replaced) & self._live.keys():
            value = self._live[name]
            if type(value) in kinds.ATOMS or kinds.is_module(value):
                continue
            with suppress(TooLarge):
                if id(value) not in results:
                    walk = (
                        Walk(self._namespace, known) if id(value) in suspects else Walk(self._namespace, budget=SMALL)
                    )
                    results[id(value)] = walk.fingerprint(value), walk.complete
                self._fingerprints[name], complete = results[id(value)]
                unknowable = not complete and name in likely and name in self._saved
                if unknowable or self._fingerprints[name] != self._run_changes.fingerprint(name):
                    changed.add(name)
        return changed

    def _measure(self, names: Set[str]) -> None:
        known = self._known(without=names | self._replaced)
        known |= {id(self._live[name]): fingerprint for name, fingerprint in self._fingerprints.items()}
        # Tables come first, so that what holds them does not hash them again.
        for name in sorted(names, key=lambda name: not kinds.is_table(self._live[name])):
            value = self._live[name]
            if id(value) not in known:
                known[id(value)] = Walk(self._namespace, known).fingerprint(value)
            self._fingerprints[name] = known[id(value)]

    def _known(self, without: Set[str]) -> dict[int, str]:
        doubted = {id(self._live[name]) for name in without - self._replaced if name in self._live}
        return {
            id(value): fingerprint
            for name, value in self._live.items()
            if name not in without and id(value) not in doubted and (fingerprint := self._run_changes.fingerprint(name))
        }

    def _is_same_table(self, name: str) -> bool:
        """Other values are pickled again, since a fingerprint shows neither the order of keys nor what is shared."""
        saved, value = self._saved.get(name), self._live[name]
        if not (saved and saved.file and saved.fingerprint == self._fingerprints[name] and kinds.is_table(value)):
            return False
        return sum(other is value for other in self._live.values()) == 1

    def _choose_owners(self) -> None:
        """Of the names for one value, one has the snapshot: if possible, one that needs no new file."""

        def rank(name: str) -> tuple[bool, bool, str]:
            return name in self._pending, name in self._replaced or self._is_alias(name), name

        for name in sorted(self._live, key=rank):
            value = self._live[name]
            tracked = name in self._pending or (self._run_changes.fingerprint(name) and not self._is_alias(name))
            if tracked and (kinds.has_identity(value) or _is_long(value)):
                self._owners.setdefault(id(value), name)

    def _is_alias(self, name: str) -> bool:
        return name in self._saved and bool(self._saved[name].alias)

    def _save(self, name: str) -> None:
        if name in self._started or name not in self._pending:
            return
        self._started.add(name)
        fingerprint = self._fingerprints[name]
        owner = self._owners.get(id(self._live[name]), name)
        try:
            saved = self._write(name) if owner == name else Saved(fingerprint=fingerprint, alias=owner)
        except Refused as refusal:
            saved = Saved(fingerprint=fingerprint, why=str(refusal))
        self._saved[name] = saved
        self._pending.remove(name)

    def _write(self, name: str) -> Saved:
        if self._limit <= 0:
            raise Refused("saving variables is switched off")
        value, holds = self._live[name], set()
        barred = self._barred(name)
        is_table = kinds.is_table(value)

        def variable_of(part: object) -> str | None:
            owner = self._owners.get(id(part))
            # A table is not tied to `columns = df.columns`, or rebinding that name would rewrite the table.
            if owner is None or owner in barred or (is_table and not isinstance(part, type)):
                return None
            self._save(owner)
            if owner in self._pending or (owner in self._saved and self._saved[owner].why):
                return None
            holds.add(owner)
            return owner

        file, size = self._signed_files.save(
            lambda draft: pickling.dump(value, draft, self._namespace, variable_of), self._room
        )
        return Saved(fingerprint=self._fingerprints[name], file=file, size=size, holds=tuple(sorted(holds)))

    def _barred(self, name: str) -> set[str]:
        """Variables to copy, not refer to: any that would close a cycle, and a loop variable that moved on."""
        settled = {other: saved for other, saved in self._saved.items() if other not in self._pending}
        cyclic = {name} | RunChanges(latest=settled).holders(self._started & self._pending)
        if name in self._replaced or name not in self._saved:
            return cyclic
        return cyclic | {held for held in self._saved[name].holds if held in self._replaced}

    def _room(self) -> int:
        kept = (saved for name, saved in self._saved.items() if name in self._live and name not in self._pending)
        return self._limit - sum({saved.file: saved.size for saved in kept}.values())


def _is_long(value: Any) -> bool:
    return type(value) in (str, bytes, tuple, frozenset) and len(value) > 1000
