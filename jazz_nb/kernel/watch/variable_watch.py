"""What one step does to the variables. The package's docstring has the theory."""

import re
import sys
from collections.abc import Iterable, Mapping, Set
from typing import Any

from jazz_nb.core.changes import Former, RunChanges, StepChanges
from jazz_nb.kernel import kinds, parts
from jazz_nb.kernel.fingerprints import Reader, ValueReading, is_partial
from jazz_nb.kernel.ownership import Ownership
from jazz_nb.kernel.snapshots.saving import SaveRound
from jazz_nb.kernel.snapshots.signed_files import SignedFiles
from jazz_nb.kernel.undo import mementos
from jazz_nb.kernel.undo.keeper import Keeper
from jazz_nb.kernel.undo.outlines import outline_of
from jazz_nb.kernel.variables import visible
from jazz_nb.kernel.watch.usage import CodeUsage

UNKNOWN = "unknown"  # in place of the fingerprint of a value that was gone before it was seen

_SUBMODULE = re.compile(r"\w+(\.\w+)+")


class Variables:
    """What the watches of one run share."""

    def __init__(self, ownership: Ownership, signed_files: SignedFiles, keeper: Keeper, limit: int) -> None:
        self.ownership = ownership
        self.signed_files = signed_files
        self.keeper = keeper
        self.limit = limit
        self.readings: dict[str, ValueReading] = {}  # the latest of each variable
        self.just_compared: Set[str] = set()


class VariableWatch:
    """`expected` are the names that the static check expects the step to bind or change."""

    def __init__(self, shared: Variables, run_changes: RunChanges, usage: CodeUsage, expected: Set[str]) -> None:
        self._shared = shared
        self._keeper = shared.keeper
        self._namespace = shared.ownership.namespace
        self._usage = usage
        self._expected = expected
        self._run_changes = run_changes
        self._reader = Reader(self._namespace)
        self._old = visible(self._namespace)
        self.users = shared.ownership.users
        self._read = self._reach(usage.read_first)
        quoted = usage.quoted | usage.named_in(self._old)
        perhaps = self._reach(self._old.keys() if usage.may_use_any_name else quoted - usage.bound)
        untouched = {name for name in expected & self._old.keys() if name not in run_changes.latest}
        sharers = self._sharers(untouched - usage.bound, self._old)
        self.reached = self._with_twins(self._read | perhaps | self._reach(usage.loaded | sharers))
        self.first_seen = self._see(self.reached | untouched, self._read, perhaps)
        self._run_changes = run_changes.after(self.first_seen)
        self._untouched = self.reached.union(untouched).difference(run_changes.latest)
        self._in_advance = self._with_twins(untouched - usage.bound) | untouched | sharers

    def reading(self, name: str) -> ValueReading:
        """Return the reading of a variable before the step. One that the run knows has not changed since the last."""
        known = self._shared.readings.get(name)
        if known is None or known.fingerprint != self._run_changes.fingerprint(name):
            known = self._shared.readings[name] = self._reader.read(self._old[name])
        return known

    def value(self, name: str) -> Any:
        return parts.Weak.get(self._old[name])

    def keep_in_advance(self) -> dict[str, Former]:
        """Keep the variables that the step is expected to change. Importing a module again changes nothing."""
        due = self._in_advance.difference(self._run_changes.latest)
        values = {name: self._old[name] for name in sorted(due) if not kinds.is_module(self._old[name])}
        return self._keeper.keep_in_advance(values, self._run_changes, self._reader) if values else {}

    def start(self) -> StepChanges:
        """Return what is to be on record before the code runs."""
        self._keeper.hold(
            {name: self._old[name] for name in sorted(self._untouched)},
            lambda name: not is_partial(self.reading(name).fingerprint),
        )
        former = self.keep_in_advance()
        self._run_changes = self._run_changes.after(StepChanges(former=former))
        for name in self._usage.bound & self._old.keys():  # so that `del df` frees its memory at once
            if kinds.is_table(self._old[name]) and (
                name in self._run_changes.former or name in self._run_changes.latest
            ):
                self._keeper.release(name)
                self._old[name] = parts.Weak(self._old[name])
        self._reader = Reader(self._namespace)
        return self.first_seen | StepChanges(former=former)

    def changes(self, error: str = "") -> StepChanges:
        """Save the variables that the step changed, and return its changes. `error` is the traceback, if it raised."""
        old = self._old = {name: parts.Weak.get(value) for name, value in self._old.items()}
        live = visible(self._namespace)
        gone = old.keys() - live.keys()
        replaced = gone | {name for name, value in live.items() if self._is_rebound(name, value)}
        reader = Reader(self._namespace)
        changed = self._find_changed(self.reached - replaced, reader)
        # A value may be changed in place, and then lose its name.
        altered = changed | {name for name in replaced & self.reached if self._is_altered(name, reader)}
        sharers = self._sharers(altered & self._run_changes.before.keys(), live) | self._recorded_sharers(altered)
        sharers = (sharers & old.keys() & live.keys()) - replaced - self.reached
        late = self._look_back(altered, replaced & old.keys(), sharers, reader)
        self._run_changes = self._run_changes.after(late)
        changed |= self._find_changed({name for name in sharers if self._run_changes.fingerprint(name)}, reader)
        saving = SaveRound(
            self._namespace, live, self._run_changes, self._shared.signed_files, self._shared.limit, reader
        )
        bound = saving.run(replaced=replaced, changed=changed, involved=self.reached) if replaced or changed else {}
        self._settle({name: saved.fingerprint for name, saved in bound.items()}, gone, reader)
        looked_for = self._usage.looked_for.union(re.findall(r"NameError: name '(\w+)' is not defined", error))
        named = (self._usage.named_in(live) & old.keys()) - replaced - self.reached
        late |= self._see(named, set(), named)  # by an expression that the step made or loaded
        return late | StepChanges(
            read=tuple(sorted(self._unread(self._usage.loaded & self.reached - replaced))),
            absent=tuple(sorted(looked_for - old.keys() - self._run_changes.absent)),
            modules=self._find_submodules(),
            bound=bound,
            deleted=tuple(sorted(gone)),
            outlines={name: outline_of(name, live[name], reader) for name in bound if name in self._run_changes.former},
        )

    # Before the step

    def _reach(self, names: Iterable[str]) -> set[str]:
        """Return these variables, the globals of the functions in them, and the variables that they hold."""
        found: set[str] = set()
        pending = list(names)
        while pending:
            name = pending.pop()
            if name not in found and name in self._old:
                found.add(name)
                saved = self._run_changes.latest.get(name)
                pending += (*self.reading(name).globals, *(saved.needs + saved.shares if saved else ()))
        return found

    def _with_twins(self, names: Set[str]) -> set[str]:
        shared = {id(self._old[name]) for name in names if kinds.has_identity(self._old[name])}
        return {*names, *(name for name, value in self._old.items() if id(value) in shared)}

    def _see(self, names: Set[str], read: Set[str], perhaps_read: Set[str]) -> StepChanges:
        """Return what is new to the run about these variables."""
        new = sorted(
            name for name in names if name not in self._run_changes.latest and name not in self._run_changes.before
        )
        modules = {name: self._old[name].__name__ for name in new if kinds.is_module(self._old[name])}
        return StepChanges(
            seen={name: self.reading(name).fingerprint for name in new},
            read=tuple(sorted(self._unread(read))),
            perhaps_read=tuple(sorted(self._unread(perhaps_read - read) - self._run_changes.perhaps_read)),
            modules={name: self._shared.signed_files.sign(module) for name, module in modules.items()},
        )

    def _unread(self, names: Set[str]) -> set[str]:
        return {name for name in names if name not in self._run_changes.latest and name not in self._run_changes.read}

    def _sharers(self, names: Set[str], variables: Mapping[str, Any]) -> set[str]:
        """Return the other variables that have a part in common with one of these."""
        theirs: set[int] = set()
        for name in names:
            memento = self._keeper.mementos.get(name)
            theirs.update(parts.parts_of(self._old[name]), (id(part) for part, _ in memento.states) if memento else ())
        others = ((name, value) for name, value in variables.items() if theirs and name not in names)
        return {name for name, value in others if not theirs.isdisjoint(parts.parts_of(value, parts.SEARCHED))}

    # After it

    def _is_rebound(self, name: str, value: object) -> bool:
        if name not in self._old or self._old[name] is not value:
            return True
        # After `total = 3`, a 3 left by an earlier run is the same object, yet a new kernel will lack it.
        is_lasting = type(value) in kinds.ATOMS or (kinds.is_module(value) and name not in self.users)
        return is_lasting and name in self._usage.bound and name not in self._run_changes.latest

    def _find_changed(self, names: Set[str], reader: Reader) -> set[str]:
        """Return those of these variables whose object has other content now. Tables come first: others hold them."""
        ordered = sorted(names, key=lambda name: not kinds.is_table(self._old[name]))
        return {name for name in ordered if self._is_altered(name, reader) or self._may_hide_a_change(name)}

    def _is_altered(self, name: str, reader: Reader) -> bool:
        value = self._old[name]
        if type(value) in kinds.ATOMS or kinds.is_module(value) or value is parts.GONE:
            return False
        return reader.differs(value, self._run_changes.fingerprint(name))

    def _may_hide_a_change(self, name: str) -> bool:
        """Whether a change was expected that a partial fingerprint might not show, in a value that can be saved."""
        former = self._run_changes.former.get(name)
        saved = self._run_changes.latest.get(name) or (former.saved if former else None)
        is_suspect = name in self._expected or (name in self._run_changes.latest and name in self._usage.loaded)
        return is_suspect and saved is not None and is_partial(saved.fingerprint) and not saved.why

    def _recorded_sharers(self, names: Set[str]) -> set[str]:
        saved = self._run_changes.saved if names else {}
        return {name for name, each in saved.items() if not names.isdisjoint(each.shares)}

    def _look_back(self, altered: Set[str], replaced: Set[str], sharers: Set[str], reader: Reader) -> StepChanges:
        """Fingerprint and keep what changed unforeseen, from the mementos."""
        run_changes = self._run_changes
        unseen = {
            name for name in replaced | sharers if not run_changes.fingerprint(name) and name not in run_changes.latest
        }
        unkept = {
            name
            for name in altered | replaced | sharers
            if name not in run_changes.former and name not in run_changes.latest
        }
        if not unkept:
            return StepChanges()
        now = {name: reader.read(self._old[name]).fingerprint for name in sharers & unkept}
        held = [self._keeper.mementos[name] for name in sorted(altered) if name in self._keeper.mementos]
        is_rewound = len(held) == len(altered) and all(memento.states for memento in held)
        with mementos.rewound(held):
            past = Reader(self._namespace)
            seen = {name: past.read(self._old[name]).fingerprint for name in unseen}
            unchanged = {name for name in now if now[name] == seen.get(name, run_changes.before.get(name))}
            if not is_rewound:  # what holds a changed value has changed too, from what is not known
                certain = {name for name in unchanged & unseen if self._holds_one_of(name, altered)}
                seen |= dict.fromkeys(certain, UNKNOWN)
                unchanged -= certain
            seen = {name: fingerprint for name, fingerprint in seen.items() if name not in unchanged}
            values = {name: self._former_value(name, altered) for name in sorted(unkept - unchanged)}
            former = self._keeper.keep(values, self._old, run_changes.after(StepChanges(seen=seen)), past)
        for name in seen:
            self._keeper.mementos.setdefault(name, mementos.Memento.of(self._old[name], room=0))
        return StepChanges(seen=seen, former=former)

    def _holds_one_of(self, name: str, others: Set[str]) -> bool:
        found = parts.parts_of(self._old[name], parts.SEARCHED)
        return any(id(self._old[other]) in found for other in others)

    def _former_value(self, name: str, altered: Set[str]) -> object:
        memento = self._keeper.mementos.get(name)
        return memento.old_value if memento and name in altered else self._old[name]

    def _settle(self, bound: Mapping[str, str], gone: Set[str], reader: Reader) -> None:
        """Tell those who outlast the step what it left."""
        shared = self._shared
        shared.ownership.credit_agent({name: each for name, each in bound.items() if name not in self.users})
        shared.readings |= {name: reader.read(self._namespace[name]) for name in bound}
        shared.just_compared = self.reached | bound.keys()
        for name in (*bound, *gone):
            self._keeper.release(name)

    def _find_submodules(self) -> dict[str, str]:
        """Return the submodules that the code imported, each with its signed name.

        `import xml.dom` binds only `xml`, and importing that again would not bring `dom` with it.
        """
        imported = {name for name in self._usage.names if _SUBMODULE.fullmatch(name) and name in sys.modules}
        bound = (
            name for name in imported - self._run_changes.modules.keys() if name.partition(".")[0] in self._usage.bound
        )
        return {name: self._shared.signed_files.sign(name) for name in sorted(bound)}
