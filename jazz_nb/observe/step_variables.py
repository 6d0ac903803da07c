"""What one step does to the variables. The package's docstring has the theory."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

from jazz_nb.execution import threads
from jazz_nb.observe.observer import Found, Reach
from jazz_nb.record.changes import StepChanges
from jazz_nb.undo import mementos
from jazz_nb.undo.outlines import outline_of
from jazz_nb.values import kinds, parts
from jazz_nb.values.fingerprints import Reader, digest_of, is_partial
from jazz_nb.values.handles import is_handle
from jazz_nb.values.snapshots.saving import SaveRound
from jazz_nb.values.variables import visible

UNKNOWN = "unknown"  # in place of the fingerprint of a value that was gone before it was seen


class StepVariables:
    """Implements `loop.ports.StepWatch`. `to_bind` and `to_change` are the changes that its code spells out."""

    def __init__(
        self, found: Found, reach: Reach, to_bind: Set[str] = frozenset(), to_change: Set[str] = frozenset()
    ) -> None:
        self._found = found
        self._observer = found.observer
        self._holdings = found.observer.holdings
        self._run_changes = found.run_changes
        self._old = found.values
        self._reach = reach
        self._to_bind = to_bind
        self._to_change = to_change & self._old.keys()
        self._to_copy: set[str] = set()  # whether or not they change
        self._edited = self._old.keys() - self._observer.ownership.left_by_agents
        self._seen = StepChanges()
        self.users = self._observer.ownership.users
        self.reached = set(reach.variables)
        self.names_in_functions: set[str] = set()  # all that is mentioned by those that the step can reach

    @property
    def may_change(self) -> set[str]:
        """The variables that the step can reach, and does more with than look at."""
        return self.reached - self._reach.only_looked_at

    # Before the step

    def hold(self) -> dict[str, str]:
        """Hold each variable that the step can reach. Return why any of them could not be put back."""
        self._observer.others.note_threads({name: self._old[name] for name in self.users & self._old.keys()})
        self._to_copy = self._untouched(self._to_bind | self._with_aliases(self._to_change))
        self._take_mementos(self.may_change | self._to_copy)
        rest = self._untouched(self.may_change & self.users) - self._to_copy
        shared = rest & self._observer.others.may_change
        loose = {name for name in rest - shared if not self._holdings.is_in_memory(name)}
        on_disk = self._with_aliases(loose | shared)  # in one pickle, which keeps what they share
        self._take_mementos(on_disk)
        due = self._to_copy | self._untouched(on_disk)
        self._holdings.copy(due, self._found.index, self._run_changes, self._found.reader)
        copies = {name: self._holdings.copy_of(name, self._run_changes) for name in self._to_copy | loose}
        return {name: copy.saved.why for name, copy in copies.items() if copy and copy.saved.why}

    def start(self) -> StepChanges:
        """Return what is to be on record before the code runs."""
        self.names_in_functions.update(*(self._found.reading(name).names for name in self.reached))
        former = self._holdings.copies_for(self._to_copy, self._run_changes)
        self._run_changes = self._run_changes.after(StepChanges(former=former))
        for name in self._to_bind & self._old.keys():  # so that `del df` frees its memory at once
            if kinds.is_table(self._old[name]) and (name in self._to_copy or name in self._run_changes.latest):
                self._holdings.release(name)
                self._old[name] = parts.Weak(self._old[name])
        self._found.reader = Reader(self._observer.namespace)  # the old reader would keep those values alive
        return self._seen | StepChanges(former=former)

    def _take_mementos(self, names: Set[str]) -> None:
        self.reached |= self._found.with_other_names(self._found.through(names - self._to_bind))
        names = names & self._old.keys()
        seen = self.see(self.reached | names, self._reach.read, self._reach.perhaps_read)
        self._seen |= seen
        self._run_changes = self._run_changes.after(seen)
        to_hold = self._untouched(self.may_change | names)
        readings = {name: self._found.reading(name) for name in to_hold}
        shared = readings.keys() & self._observer.others.may_change  # rewinding one would race with its thread
        self._holdings.hold({name: self._old[name] for name in readings.keys() - shared}, readings)
        self._holdings.hold({name: self._old[name] for name in shared}, readings, in_memory=False)

    def see(self, names: Set[str], read: Set[str], perhaps_read: Set[str]) -> StepChanges:
        """Return what is new to the run about these variables."""
        run_changes = self._run_changes
        new = sorted(name for name in names if name not in run_changes.latest and name not in run_changes.before)
        modules = {name: self._old[name].__name__ for name in new if kinds.is_module(self._old[name])}
        known = run_changes.latest.keys() | run_changes.read
        return StepChanges(
            seen={name: self._found.reading(name).fingerprint for name in new},
            read=tuple(sorted(read - known)),
            perhaps_read=tuple(sorted(perhaps_read - known - run_changes.perhaps_read)),
            modules={name: self._observer.latest.sign(module) for name, module in modules.items()},
        )

    def _untouched(self, names: Iterable[str]) -> set[str]:
        """Return those that are still as the run found them. Importing a module again changes nothing."""
        present = (name for name in names if name in self._old and name not in self._run_changes.latest)
        return {name for name in present if not kinds.is_module(self._old[name])}

    def _with_aliases(self, names: Set[str]) -> set[str]:
        """A handle has no content, so what holds one does not change with it."""
        untouched = self._untouched(names)
        return untouched | self._aliases({name for name in untouched if not is_handle(self._old[name])})

    def _aliases(self, names: Set[str]) -> set[str]:
        """Return the other variables that have a part in common with one of these, or had before the step."""
        theirs: set[int] = set()
        for name in names:
            theirs.update(parts.parts_of(self._old[name]))
            if held := self._holdings.held.get(name):
                theirs.update(id(part) for part, _ in held.memento.states)
        return self._found.index.holders(theirs) - names

    # After it

    def changes(self, error: str = "") -> StepChanges:
        """Save the variables that the step changed, and return its changes."""
        return self.compare(Reader(self._observer.namespace), self.names_in_functions, self.reached)

    def compare(self, reader: Reader, could_bind: Set[str], could_change: Set[str]) -> StepChanges:
        """Save and return the changes, given what the step's own code could have bound, and changed in place."""
        old = self._old
        old |= {name: parts.Weak.get(value) for name, value in old.items()}
        live = visible(self._observer.namespace)
        replaced = (old.keys() - live.keys()) | {name for name, value in live.items() if self._is_rebound(name, value)}
        # A value may be changed in place, and then lose its name.
        altered = self._find_altered(self.reached, reader)
        theirs, unclear = self._find_others(replaced, altered, could_bind, could_change)
        replaced, altered = replaced - theirs, altered - theirs
        altered |= {name for name in self.reached - replaced - theirs if self._may_hide_a_change(name, could_change)}
        aliases = self._aliases(altered & self._run_changes.before.keys()) | self._recorded_aliases(altered)
        aliases = (aliases & old.keys() & live.keys()) - replaced - self.reached
        late = self._look_back(altered, replaced & old.keys(), aliases, reader)
        self._run_changes = self._run_changes.after(late)
        altered |= self._find_altered(filter(self._run_changes.fingerprint, aliases), reader)
        unclear |= self._aliases(altered & unclear) & altered
        # A change in place shows that a variable which was only perhaps read really was.
        read = altered & self._run_changes.perhaps_read - self._run_changes.latest.keys()
        rest = StepChanges(read=tuple(sorted(read)), unclear=tuple(sorted(unclear)))
        return late | self._save(live, replaced, altered - replaced, reader) | rest

    def _is_rebound(self, name: str, value: object) -> bool:
        if name not in self._old or self._old[name] is not value:
            return True
        # After `total = 3`, a 3 left by an earlier run is the same object, yet a new kernel will lack it.
        is_lasting = type(value) in kinds.ATOMS or (kinds.is_module(value) and name not in self.users)
        return is_lasting and name in self._to_bind and name not in self._run_changes.latest

    def _find_altered(self, names: Iterable[str], reader: Reader) -> set[str]:
        """Return those of these variables whose object has other content now. Tables come first: others hold them."""
        ordered = sorted(names, key=lambda name: not kinds.is_table(self._old[name]))
        mutable = (name for name in ordered if _may_be_altered(self._old[name]))
        return {name for name in mutable if reader.differs(self._old[name], self._run_changes.fingerprint(name))}

    def _find_others(
        self, replaced: Set[str], altered: Set[str], could_bind: Set[str], could_change: Set[str]
    ) -> tuple[Set[str], Set[str]]:
        """Return the changes that only the user's threads could have made, and those that either side could have."""
        others = self._observer.others
        if not (replaced or altered):
            return set(), set()
        values = {name: self._old[name] for name in altered}
        others.note_threads(values, afresh=bool(altered))
        in_place = (altered & others.may_change) | (others.reached_by_widgets(values) - self._to_change)
        rebound = replaced & others.may_bind
        own = (self._aliases(altered & could_change) & altered) | could_change if in_place else set()
        unclear = (rebound & could_bind) | (in_place & (own | replaced - rebound))
        unexplained = replaced - could_bind - rebound if threads.users_threads() else set()
        return (rebound | in_place) - unclear, unclear | unexplained

    def _may_hide_a_change(self, name: str, could_change: Set[str]) -> bool:
        """Whether a value that can be saved may have changed in a way that its partial fingerprint does not show."""
        former = self._run_changes.former.get(name)
        saved = self._run_changes.latest.get(name) or (former.saved if former else None)
        is_suspect = name in self._to_change or (name in self._run_changes.latest and name in could_change)
        return is_suspect and saved is not None and is_partial(saved.fingerprint) and not saved.why

    def _recorded_aliases(self, names: Set[str]) -> set[str]:
        saved = self._run_changes.saved if names else {}
        return {name for name, each in saved.items() if not names.isdisjoint(each.shares)}

    def _look_back(self, altered: Set[str], replaced: Set[str], aliases: Set[str], reader: Reader) -> StepChanges:
        """Fingerprint and save the former values that the journal lacks, by rewinding their mementos for a moment."""
        copies = self._holdings.copies_for(altered | replaced, self._run_changes)
        run_changes = self._run_changes.after(StepChanges(former=copies))
        unkept = (altered | replaced | aliases) - run_changes.former.keys() - run_changes.latest.keys()
        if not unkept:
            return StepChanges(former=copies)
        now = {name: reader.read(self._old[name]).fingerprint for name in aliases & unkept}
        held = {name: self._holdings.held[name].memento for name in sorted(altered & self._holdings.held.keys())}
        with mementos.rewound(list(held.values())):
            past = Reader(self._observer.namespace)
            seen = {name: past.read(self._old[name]).fingerprint for name in unkept - run_changes.before.keys()}
            then = {**run_changes.before, **seen}
            unchanged = {name for name in now if digest_of(now[name]) == digest_of(then[name])}
            stuck = {id(self._old[name]) for name in altered if name not in held or not held[name].states}
            for name in unchanged & seen.keys() if stuck else ():  # what holds a changed value has changed too
                if not stuck.isdisjoint(self._found.index.ids_in(name)):
                    seen[name] = UNKNOWN
                    unchanged.remove(name)
            late = StepChanges(seen={name: seen[name] for name in sorted(seen.keys() - unchanged)})
            values = {name: self._old[name] for name in unkept - unchanged}
            former = self._holdings.save(values, self._found.index, run_changes.after(late), past)
            readings = {name: past.read(values[name]) for name in values.keys() - self._holdings.held.keys()}
        self._holdings.hold({name: values[name] for name in readings}, readings, in_memory=False)
        return late | StepChanges(former=copies | former)

    def _save(self, live: Mapping[str, Any], replaced: Set[str], changed: Set[str], reader: Reader) -> StepChanges:
        observer, run_changes = self._observer, self._run_changes
        saving = SaveRound(observer.namespace, live, run_changes, observer.latest, observer.limit, reader)
        bound = saving.run(replaced=replaced, changed=changed, involved=self.reached) if replaced or changed else {}
        # A name that is bound to an equal value again gets no new record, and yet has a new object.
        readings = {name: reader.read(live[name]) for name in (replaced | bound.keys()) & live.keys()}
        observer.ownership.credit_agent({name: readings[name].fingerprint for name in readings.keys() - self._edited})
        observer.readings |= readings
        observer.just_compared = self.reached | bound.keys()
        for name in replaced | bound.keys():
            self._holdings.release(name)
        return StepChanges(
            bound=bound,
            deleted=tuple(sorted(replaced - live.keys())),
            outlines={name: outline_of(name, live[name], reader) for name in bound if name in run_changes.former},
        )


def _may_be_altered(value: object) -> bool:
    return not (type(value) in kinds.ATOMS or kinds.is_module(value) or value is parts.GONE)
