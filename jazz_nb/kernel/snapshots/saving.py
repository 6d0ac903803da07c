"""Saves the variables that a step changed.

Theory of operation
-------------------
A value that several variables share is saved once, under the name of its *owner*. Another name for the same object is
saved as an *alias*, and a container that holds it refers to it by the owner's name. Variables that share only parts are
*mates*, and go into one file (`sharing`).

The invariant: after a round, each reference leads to a variable whose recorded value is the object that was referred
to, and references form no cycle. So variables can be loaded one by one, and share afterwards what they shared before.

A round is told which names were *replaced* (bound anew or deleted), and which were *changed* in place. It works out:

    orphans     their record refers to a replaced name, so they are saved again although they have not changed
    holders     their record refers to a changed name. They keep their file, and get a new fingerprint
    barred      those that one snapshot must copy instead of referring to them

The *round's* state machine, for one name:

    replaced, orphaned or changed --> pending --> pending and started --> started
                                                  (being pickled)         (has its new record)

Pickling one name first saves any pending name that it refers to, so several can be in the middle state. A reference to
one of those would close a cycle, which is why they are barred. For example:

    rows = [1]; same = rows; box = [rows]    rows: a file. same: an alias of rows. box: a file that refers to rows
    rows.append(2)                           rows: a new file. same and box are holders
    rows = []                                rows: a new file. same and box are orphans, and are written anew:
                                             same now owns the old list, and box refers to same
"""

from collections import Counter
from collections.abc import Mapping, Set
from typing import Any

from jazz_nb.core.changes import RunChanges, Saved
from jazz_nb.kernel import kinds, secret_variables
from jazz_nb.kernel.fingerprints import Reader
from jazz_nb.kernel.snapshots import pickling
from jazz_nb.kernel.snapshots.sharing import Sharing
from jazz_nb.kernel.snapshots.signed_files import Refused, SignedFiles


class SaveRound:
    """One round of saving. `live` has the variables, and all snapshots together may take `limit` bytes."""

    def __init__(
        self,
        namespace: dict[str, Any],
        live: Mapping[str, Any],
        run_changes: RunChanges,
        signed_files: SignedFiles,
        limit: int,
        reader: Reader,
    ):
        self._namespace = namespace
        self._live = live
        self._run_changes = run_changes
        self._signed_files = signed_files
        self._limit = limit
        self._room = limit
        self._reader = reader
        self._saved = run_changes.saved
        self._pending: set[str] = set()
        self._started: set[str] = set()
        self._unfinished: set[str] = set()  # both pending and started
        self._replaced: Set[str] = set()
        self._owners: dict[int, str] = {}
        self._mates: dict[str, list[str]] = {}

    def run(self, *, replaced: Set[str], changed: Set[str], involved: Set[str]) -> dict[str, Saved]:
        """Return the records that are new. `involved` are the other variables that the step had to do with."""
        self._replaced = replaced
        orphans = {name for name, saved in self._saved.items() if not replaced.isdisjoint(saved.needs)}
        self._pending = set(replaced - self._find_same_tables() | changed | orphans) & self._live.keys()
        self._pending |= self._find_earlier_mates(self._pending - replaced)
        holders = self._run_changes.holders(self._pending | replaced) & self._live.keys()
        due = sorted(self._pending)
        secret_variables.notice({name: self._live[name] for name in due}, self._live)
        staying = (saved for name, saved in self._saved.items() if name in self._live and name not in self._pending)
        self._room -= sum({saved.file: saved.size for saved in staying}.values())
        self._choose_owners()
        owners = {name for name in (*due, *involved) if self._owners.get(id(self._live.get(name))) == name}
        sharing = Sharing({name: self._live[name] for name in sorted(owners) if due}, self._owners)
        self._mates = sharing.mates(self._pending)
        for name in due:
            self._save(name)
        for name, others in sharing.lost(due, self._saved).items():
            self._saved[name] = self._saved[name].model_copy(update={"shares": others})
        for name in holders - self._started:
            self._saved[name] = self._saved[name].model_copy(update={"fingerprint": self._fingerprint(name)})
        latest = self._run_changes.latest
        return {name: self._saved[name] for name in sorted({*due, *holders}) if self._saved[name] != latest.get(name)}

    def _fingerprint(self, name: str) -> str:
        return self._reader.read(self._live[name]).fingerprint

    def _find_same_tables(self) -> set[str]:
        """Return the names that were bound to a table that equals their snapshot, so that the file can stay.

        Other values are pickled again, since a fingerprint does not show what is shared.
        """
        tables = [name for name in self._replaced if name in self._saved and kinds.is_table(self._live.get(name))]
        names = Counter(map(id, self._live.values())) if tables else Counter()
        return {
            name
            for name in tables
            if names[id(self._live[name])] == 1 and getattr(self._live[name], "base", None) is None
            if self._saved[name].file and self._saved[name].fingerprint == self._fingerprint(name)
        }

    def _find_earlier_mates(self, names: Set[str]) -> set[str]:
        files = {saved.file for name in names if (saved := self._saved.get(name)) and saved.member is not None}
        return {name for name, saved in self._saved.items() if saved.file in files and name in self._live}

    def _choose_owners(self) -> None:
        """Choose the name under which each shared value is saved: if possible, one that needs no new file."""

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
        """Give a pending variable its new record: a snapshot, an alias, or the reason that it has neither."""
        if name in self._started or name not in self._pending:
            return
        group = self._mates.get(name, [name])
        self._started.update(group)
        self._unfinished.update(group)
        owner = self._owners.get(id(self._live[name]), name)
        try:
            saved = self._write(group) if owner == name else Saved(alias=owner)
        except Refused as refusal:
            if len(group) > 1:  # each by itself, so that one that cannot be saved does not cost the others
                self._started.difference_update(group)
                self._unfinished.difference_update(group)
                self._mates = {mate: mates for mate, mates in self._mates.items() if mates is not group}
                for mate in group:
                    self._save(mate)
                return
            saved = Saved(why=str(refusal))
        for number, mate in enumerate(group):
            member = number if len(group) > 1 else None
            self._saved[mate] = saved.model_copy(update={"fingerprint": self._fingerprint(mate), "member": member})
            self._pending.remove(mate)
            self._unfinished.remove(mate)

    def _write(self, group: list[str]) -> Saved:
        """Write the snapshot of a variable, or of several mates. Raises `Refused`."""
        if self._limit <= 0:
            raise Refused("saving variables is switched off")
        value = self._live[group[0]] if len(group) == 1 else tuple(self._live[name] for name in group)
        holds = set()
        barred = self._find_barred(group)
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
        if size > self._room:  # what it refers to was saved meanwhile
            raise Refused("it does not fit within the limit on saved variables")
        self._room -= size
        return Saved(file=file, size=size, holds=tuple(sorted(holds)))

    def _find_barred(self, group: list[str]) -> set[str]:
        """Return the variables that a snapshot has to copy, and may not refer to.

        They are those that would close a cycle, and those that it used to hold and that were bound anew. The latter
        are typically loop variables, and each next step would make it an orphan again.
        """
        barred = set(group)
        if self._run_changes.holders(self._unfinished):
            settled = {name: saved for name, saved in self._saved.items() if name not in self._pending}
            barred |= RunChanges(latest=settled).holders(self._unfinished)
        for name in group:
            if name in self._saved and name not in self._replaced:
                barred.update(held for held in self._saved[name].holds if held in self._replaced)
        return barred


def _is_long(value: Any) -> bool:
    """Whether an immutable value is large enough to be worth saving only once."""
    return type(value) in (str, bytes, tuple, frozenset) and len(value) > 1000
