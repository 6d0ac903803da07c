"""Decides which variables a step changed, and saves those.

Theory of operation
-------------------
A value that several variables share is saved once, under the name of its *owner*. Another name for the same object is
saved as an *alias*, and a container that holds it refers to it by the owner's name.

The invariant: after a round, each reference leads to a variable whose recorded value is the object that was referred
to, and references form no cycle. So variables can be loaded one by one, and share afterwards what they shared before.

A round is given three sets of names:

    replaced    bound anew or deleted. Known for sure, by identity
    likely      the code seems to change them in place. They are hashed whatever their size
    possible    the code uses them. They are hashed up to `SMALL`, unless they are a likely one or are held by one

A larger change in place that is only "possible" is missed until `Recorder.sweep`. The round works out the rest:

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

from collections.abc import Set
from typing import Any

from jazz_nb.core.changes import RunChanges, Saved
from jazz_nb.kernel.snapshots import kinds, pickling
from jazz_nb.kernel.snapshots.fingerprints import TooLarge, Walk
from jazz_nb.kernel.snapshots.signed_files import Refused, SignedFiles

SMALL = 1 << 20  # bytes that are worth hashing on the mere chance of a change


class SaveRound:
    """One round of saving. `live` has the variables that are visible in `namespace`."""

    def __init__(
        self,
        namespace: dict[str, Any],
        live: dict[str, Any],
        run_changes: RunChanges,
        signed_files: SignedFiles,
        limit: int,
    ):
        self._namespace = namespace
        self._live = live
        self._run_changes = run_changes
        self._signed_files = signed_files
        self._limit = limit
        self._saved = run_changes.saved
        self._fingerprints: dict[str, str] = {}
        self._pending: set[str] = set()
        self._started: set[str] = set()
        self._replaced: Set[str] = set()
        self._owners: dict[int, str] = {}

    def run(self, *, replaced: Set[str], likely: Set[str], possible: Set[str]) -> dict[str, Saved]:
        """Save what has changed, and return the records that are new."""
        self._replaced = replaced
        orphans = {name for name, saved in self._saved.items() if not replaced.isdisjoint(saved.needs)}
        bound = (replaced | orphans) & self._live.keys()
        self._pending = bound | self._find_changed_in_place(likely, possible)
        holders = self._run_changes.holders(self._pending | replaced) & self._live.keys()
        self._take_fingerprints(self._pending | holders)
        self._pending -= {name for name in bound - orphans if self._is_same_table(name)}
        self._choose_owners()
        for name in sorted(self._pending):
            self._save(name)
        for name in holders - self._started:
            self._saved[name] = self._saved[name].model_copy(update={"fingerprint": self._fingerprints[name]})
        return {name: saved for name, saved in self._saved.items() if saved != self._run_changes.latest.get(name)}

    def _find_changed_in_place(self, likely: Set[str], possible: Set[str]) -> set[str]:
        """Return the variables that are the same objects as before the step, but have other content."""
        likely_in_place = likely - self._replaced
        held = {name for name in possible - self._replaced if self._run_changes.holders([name]) & likely_in_place}
        suspects = {id(self._live[name]) for name in likely_in_place | held if name in self._live}
        known = self._trusted_fingerprints(without=self._replaced | likely | possible)
        hashed: dict[int, tuple[str, bool]] = {}  # by id: the fingerprint, and whether it covers all of the value
        changed = set()
        for name in ((likely | possible) - self._replaced) & self._live.keys():
            value = self._live[name]
            if type(value) in kinds.ATOMS or kinds.is_module(value):
                continue
            if id(value) not in hashed:
                is_suspect = id(value) in suspects
                walk = Walk(self._namespace, known) if is_suspect else Walk(self._namespace, budget=SMALL)
                try:
                    hashed[id(value)] = walk.fingerprint(value), walk.complete
                except TooLarge:
                    continue
            fingerprint, is_complete = hashed[id(value)]
            self._fingerprints[name] = fingerprint
            may_hide_a_change = not is_complete and name in likely and name in self._saved
            if may_hide_a_change or fingerprint != self._run_changes.fingerprint(name):
                changed.add(name)
        return changed

    def _take_fingerprints(self, names: Set[str]) -> None:
        """Take the fingerprint of each of these variables, unless this round has taken it already."""
        known = self._trusted_fingerprints(without=names | self._replaced)
        known |= {id(self._live[name]): fingerprint for name, fingerprint in self._fingerprints.items()}
        # Tables come first, so that what holds them does not hash them again.
        for name in sorted(names, key=lambda name: not kinds.is_table(self._live[name])):
            value = self._live[name]
            if id(value) not in known:
                known[id(value)] = Walk(self._namespace, known).fingerprint(value)
            self._fingerprints[name] = known[id(value)]

    def _trusted_fingerprints(self, without: Set[str]) -> dict[int, str]:
        """Return the recorded fingerprints that can be trusted, by the id of their value."""
        doubted = {id(self._live[name]) for name in without - self._replaced if name in self._live}
        known = {}
        for name, value in self._live.items():
            fingerprint = self._run_changes.fingerprint(name)
            if fingerprint and name not in without and id(value) not in doubted:
                known[id(value)] = fingerprint
        return known

    def _is_same_table(self, name: str) -> bool:
        """Whether a name was bound to a table that equals its snapshot, so that the file can stay.

        Other values are pickled again, since a fingerprint shows neither the order of keys nor what is shared.
        """
        saved = self._saved.get(name)
        value = self._live[name]
        if not (saved and saved.file and saved.fingerprint == self._fingerprints[name] and kinds.is_table(value)):
            return False
        return sum(other is value for other in self._live.values()) == 1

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
        """Write a variable's snapshot. Raises `Refused`."""
        if self._limit <= 0:
            raise Refused("saving variables is switched off")
        value = self._live[name]
        holds = set()
        barred = self._find_barred(name)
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
            lambda draft: pickling.dump(value, draft, self._namespace, variable_of), self._room_left
        )
        return Saved(fingerprint=self._fingerprints[name], file=file, size=size, holds=tuple(sorted(holds)))

    def _find_barred(self, name: str) -> set[str]:
        """Return the variables that the snapshot of `name` has to copy, and may not refer to.

        They are those that would close a cycle, and those that it used to hold and that were bound anew. The latter
        are typically loop variables, and each next step would make it an orphan again.
        """
        settled = {other: saved for other, saved in self._saved.items() if other not in self._pending}
        cyclic = {name} | RunChanges(latest=settled).holders(self._started & self._pending)
        if name in self._replaced or name not in self._saved:
            return cyclic
        return cyclic | {held for held in self._saved[name].holds if held in self._replaced}

    def _room_left(self) -> int:
        """Return the bytes that are left under the limit."""
        kept = (saved for name, saved in self._saved.items() if name in self._live and name not in self._pending)
        return self._limit - sum({saved.file: saved.size for saved in kept}.values())


def _is_long(value: Any) -> bool:
    """Whether an immutable value is large enough to be worth saving only once."""
    return type(value) in (str, bytes, tuple, frozenset) and len(value) > 1000
