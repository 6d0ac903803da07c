"""Saves the variables that a step changed.

Theory of operation
-------------------
A pickle keeps what is shared within it. So the run's variables that have a part in common form a *group*, and each
group is saved as one pickle. A second name for the very same object is an *alias*, and has no place in the file.

A variable that the run has not changed is the user's, and is never copied: a snapshot refers to it by its name. No
snapshot refers to another, so each can be loaded by itself. The invariant is that a file is as new as all that it has
or refers to. Once one of those variables is changed or bound anew, the others are grouped and saved again:

    rows = [1]; same = rows; box = [rows]    one file has rows and box. same is an alias of rows
    rows.append(2)                           a new file has both
    rows = []                                rows gets a file of its own. Another has same and box

Some sharing does not survive this: that of an array and its view, and of a part of one of the user's variables. It is
noted in the record, so that a restore can name it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Set
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any

from jazz_nb.masking import in_variables, saved_secrets
from jazz_nb.record.changes import RunChanges, Saved
from jazz_nb.store.signed_files import Refused, SignedFiles
from jazz_nb.values import kinds, parts
from jazz_nb.values.fingerprints import Reader
from jazz_nb.values.snapshots import pickling

MOST_NAMED = 5  # variables with which one will no longer share memory
LONG = 1_000  # items, from which a constant value is worth saving only once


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
        self._earlier = run_changes.saved
        self._saved: dict[str, Saved] = {}
        self._users: dict[int, str] = {}  # the names of the user's variables, by the ids of their values

    def run(self, *, replaced: Set[str], changed: Set[str], involved: Set[str]) -> dict[str, Saved]:
        """Return the records that are new. `involved` are the other variables that the step had to do with."""
        touched = replaced | changed
        users = sorted(self._run_changes.before.keys() & self._live.keys() - self._run_changes.latest.keys() - touched)
        self._users = {id(self._live[name]): name for name in users if _is_shared(self._live[name])}
        names = self._with_their_files(touched | involved & self._earlier.keys()) & self._live.keys()
        distinct = self._without_aliases(sorted(names, key=lambda name: self._rank(name, touched)))
        found = {name: parts.all_parts_of(self._live[name], self._users)[0] for name in distinct}
        due = [group for group in _groups(found, self._users) if not self._is_on_file(group, touched)]
        in_variables.notice({name: self._live[name] for group in due for name in group}, self._live)

        leaving = {*self._saved, *(name for group in due for name in group)}
        staying = (saved for name, saved in self._earlier.items() if name in self._live and name not in leaving)
        self._room -= sum({saved.file: saved.size for saved in staying}.values())
        for group in due:
            self._save(group)
        if any(saved.file for saved in self._earlier.values()):  # it may only now be known what they hold
            with suppress(Refused):
                saved_secrets.save(self._signed_files)
        self._note_lost_sharing(found, involved & set(self._users.values()))
        records = {name: self._with_fingerprint(name, saved) for name, saved in sorted(self._saved.items())}
        return {name: saved for name, saved in records.items() if saved != self._earlier.get(name)}

    def _with_their_files(self, names: Set[str]) -> set[str]:
        """Add the variables that are in a file with one of these or refer to one, and so on."""
        linked: dict[str, set[str]] = defaultdict(set)
        for name, saved in self._earlier.items():
            for other in (*saved.needs, *([saved.file] if saved.member is not None else [])):
                linked[other].add(name)
                if other == saved.file or other in self._earlier:  # the user's variables stay as they are
                    linked[name].add(other)
        return _connected(names, linked)

    def _rank(self, name: str, touched: Set[str]) -> tuple[bool, bool, str]:
        """Of several names for one object, the first is saved. If possible, that is one which needs no new file."""
        return name in touched, name not in self._earlier or bool(self._earlier[name].alias), name

    def _without_aliases(self, names: Iterable[str]) -> list[str]:
        """Give each further name for an object its record, and return the others."""
        first = dict(self._users)
        distinct = []
        for name in names:
            value = self._live[name]
            if _is_shared(value) and first.setdefault(id(value), name) != name:
                self._saved[name] = Saved(alias=first[id(value)])
            else:
                distinct.append(name)
        return distinct

    def _is_on_file(self, group: list[str], touched: Set[str]) -> bool:
        """Whether the group's snapshot is still good, or it still cannot be saved for the same reason."""
        if not touched.isdisjoint(group):
            return False
        records = [self._earlier[name] for name in group]
        file = records[0].file if records[0].member is not None else None
        members = {name for name, saved in self._earlier.items() if saved.file == file} if file else {*group}
        return members == {*group} and not any(saved.alias or touched & {*saved.holds} for saved in records)

    def _save(self, group: list[str]) -> None:
        try:
            saved = self._write(group)
        except Refused as refusal:
            if len(group) == 1:
                self._saved[group[0]] = Saved(why=str(refusal))
            else:  # save each by itself, so that the others are not lost with the one that is refused
                for name in group:
                    self._save([name])
            return
        for number, name in enumerate(group):
            self._saved[name] = saved.model_copy(update={"member": number if len(group) > 1 else None})

    def _write(self, group: list[str]) -> Saved:
        """Raises `Refused`."""
        if self._limit <= 0:
            raise Refused("saving variables is switched off")
        values = [self._live[name] for name in group]
        content = values[0] if len(group) == 1 else (*values, group)  # the names keep equal groups in separate files
        are_tables = all(map(kinds.is_table, values))
        holds = set()

        def variable_of(part: object) -> str | None:
            name = self._users.get(id(part))
            # A table is not tied to `columns = df.columns`, or rebinding that name would rewrite the table.
            if name is None or (are_tables and not issubclass(type(part), type)):
                return None
            holds.add(name)
            return name

        dump = partial(pickling.dump, content, namespace=self._namespace, variable_of=variable_of)
        file, size = self._signed_files.save(dump, self._room)
        saved_secrets.save(self._signed_files)
        self._room -= size
        return Saved(file=file, size=size, holds=tuple(sorted(holds)))

    def _note_lost_sharing(self, found: dict[str, parts.Parts], users: Set[str]) -> None:
        """Note in each new record the variables whose memory it shares, and will not once it is loaded."""
        written = self._saved.keys() & found.keys()
        others = {name: parts.parts_of(self._live[name]) for name in users if written}
        records = self._earlier | self._saved
        searched = found | others
        # The memory under each part -> the separate objects that loading makes of it, each with a variable that has it
        copies: dict[int, list[tuple[object, int, str]]] = defaultdict(list)
        for name, its_parts in searched.items() if written and len(searched) > 1 else ():
            saved = records.get(name)
            place = saved.file if saved and saved.member is not None else name
            for key, part in its_parts.items():
                memory = id(base) if (base := parts.base_of(part)) is not None else key
                if (name in found or memory in copies) and not kinds.is_definition(part):
                    is_referred_to = key in self._users and (not saved or self._users[key] in saved.holds)
                    copies[memory].append((self._users[key] if is_referred_to else place, key, name))
        lost: dict[str, set[str]] = defaultdict(set)
        for separate in {_holders(each) for each in copies.values() if len(each) > 1}:
            names = sorted(set().union(*separate))
            for together in separate:
                apart = [*islice((name for name in names if name not in together), MOST_NAMED)]
                for name in written & together if apart else ():
                    lost[name].update(apart)
        for name, apart_from in lost.items():
            self._saved[name] = self._saved[name].model_copy(update={"shares": tuple(sorted(apart_from)[:MOST_NAMED])})

    def _with_fingerprint(self, name: str, saved: Saved) -> Saved:
        return saved.model_copy(update={"fingerprint": self._reader.read(self._live[name]).fingerprint})


def _holders(copies: Iterable[tuple[object, int, str]]) -> frozenset[frozenset[str]]:
    """Return the variables that have each object. A list's many views of one array give one entry."""
    holders: dict[object, set[str]] = defaultdict(set)
    for place, key, name in copies:
        holders[place, key].add(name)
    return frozenset(map(frozenset, holders.values()))


def _groups(found: Mapping[str, parts.Parts], apart: Collection[int]) -> list[list[str]]:
    """Join the variables that have a part in common. The parts in `apart` join none."""
    first: dict[int, str] = {}
    linked: dict[str, set[str]] = defaultdict(set)
    for name, its_parts in found.items():
        for other in {first.setdefault(key, name) for key in its_parts if key not in apart}:
            linked[name].add(other)
            linked[other].add(name)
    groups = []
    grouped: set[str] = set()
    for name in sorted(found):
        if name not in grouped:
            groups.append(sorted(_connected({name}, linked)))
            grouped.update(groups[-1])
    return groups


def _connected(names: Set[str], linked: Mapping[str, Set[str]]) -> set[str]:
    found = set(names)
    fresh = set(names)
    while fresh := {other for name in fresh for other in linked.get(name, ())} - found:
        found |= fresh
    return found


def _is_shared(value: Any) -> bool:
    """Whether it matters that several variables have this very object."""
    return kinds.has_identity(value) or (type(value) in (str, bytes, tuple, frozenset) and len(value) > LONG)
