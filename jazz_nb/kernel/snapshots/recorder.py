"""Records what each step of a run reads and changes, and compares a recorded run with the kernel as it is now.

Theory of operation
-------------------
The recorder keeps no history. Each method is given the run's changes so far, as the journal has them, so it works the
same in the kernel that started the run and in one that resumes it.

The *step's* state machine, and what the caller stores at each point:

    watching() entered ------> the code runs ------> watching() left ------> changes()
    fingerprints the user's    `audit` notes the                             finds what was bound, deleted or
    variables that the step    files that it reads                           changed, and has `saving` write it
    may use for the first      and writes
    time: `first_seen`
            |                                                                    |
    stored with CallStarted                                                  stored with CallFinished

The invariant is that a user's variable that the step is expected to use has its `before` fingerprint in the journal
when the code starts. After a kill, a resume can then tell whether the live value is still the one that the run found.

Which variables a step *may use* is a guess. It starts from the hints of the static check (`kernel.risk`), and adds the
globals of the functions among them, what their snapshots refer to, and other names for the same objects. Which ones it
*bound or deleted* is no guess: every name is compared by identity before and after. If that shows a user's variable
that no hint named, its old value is fingerprinted late.

When the run ends, `sweep` hashes every variable that it has seen or saved, to catch the changes in place that the steps
missed.
"""

import inspect
import re
import sys
import weakref
from collections.abc import Callable, Collection, Iterable, Iterator, Set
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from jazz_nb.core.changes import RunChanges, Saved, StepChanges
from jazz_nb.kernel.audit.files import Files
from jazz_nb.kernel.audit.listener import Audit
from jazz_nb.kernel.snapshots import kinds
from jazz_nb.kernel.snapshots.fingerprints import fingerprint
from jazz_nb.kernel.snapshots.restoring import Restored, Restorer
from jazz_nb.kernel.snapshots.saving import SaveRound
from jazz_nb.kernel.snapshots.signed_files import SignedFiles
from jazz_nb.kernel.variables import visible

_FREED = object()
_SUBMODULE = re.compile(r"(?:\bimport|,)\s+(\w+(?:\.\w+)+)")


class Recorder:
    """Saves and restores one run's variables. `folder` holds its snapshots, up to `limit` bytes."""

    def __init__(self, namespace: dict[str, Any], folder: Path, limit: int) -> None:
        folder = folder.absolute()  # the agent's code may change the working folder
        self.namespace = namespace
        self.signed_files = SignedFiles(folder)
        self.files = Files(folder.parents[2])
        self._limit = limit
        self._needed: set[str] | None = None

    @contextmanager
    def watching(
        self, run_changes: RunChanges, code: str, reads: Set[str], binds: Set[str], paths: Iterable[str] = ()
    ) -> Iterator["WatchedStep"]:
        """Watch the step that runs inside the block.

        The last three arguments are hints: the names that the code may read, those that it may change, and its files.
        """
        audit = Audit(self.files, run_changes, self.namespace, code, paths)
        watch = WatchedStep(self, run_changes, code, reads, binds, audit)
        with audit.listening():
            yield watch

    @contextmanager
    def recording_tool(self, function: object, run_changes: RunChanges) -> Iterator[Callable[[], StepChanges]]:
        """Record what a tool reads and writes outside the kernel. Yields a function that returns those changes.

        Its variables are not recorded, but a connection among its globals shows that it uses a database or the network.
        """
        inner = inspect.unwrap(getattr(function, "func", function))  # type: ignore[arg-type]
        own = getattr(inner, "__globals__", self.namespace)
        audit = Audit(self.files, run_changes, own, "", ())
        audit.note_clients(own[name] for name in kinds.globals_used(function, own) & own.keys())
        with audit.listening_to_tool():
            yield audit.changes

    def sweep(self, run_changes: RunChanges) -> StepChanges:
        """Save the changes in place that the steps missed, by hashing every variable that the run touched."""
        names = run_changes.before.keys() | run_changes.saved.keys()
        return StepChanges(bound=self.save(run_changes, replaced=set(), likely=names, possible=set()))

    def save(
        self, run_changes: RunChanges, *, replaced: Set[str], likely: Set[str], possible: Set[str]
    ) -> dict[str, Saved]:
        """Save those of these variables that have changed. `saving` explains the three sets."""
        if not (replaced or likely or possible):
            return {}
        saving = SaveRound(self.namespace, visible(self.namespace), run_changes, self.signed_files, self._limit)
        return saving.run(replaced=replaced, likely=likely, possible=possible)

    def prune(self, run_changes: RunChanges) -> None:
        """Delete the snapshots that `run_changes` does not refer to. Call it only once the journal holds them."""
        needed = {saved.file for saved in run_changes.saved.values()}
        if needed != self._needed:
            self.signed_files.keep_only(needed)
            self._needed = needed

    def stale_variables(self, run_changes: RunChanges) -> list[str]:
        """Return the variables that the run read, and that now are neither as it found them nor as it left them."""
        live = visible(self.namespace)
        return [
            name
            for name in sorted(run_changes.read & live.keys())
            if fingerprint(live[name], self.namespace)
            not in (run_changes.before.get(name), run_changes.fingerprint(name))
        ]

    def stale_files(self, run_changes: RunChanges, in_flux: Collection[str] = ()) -> list[str]:
        """Describe the files that the run read, and that now are neither as it found them nor as it left them.

        `in_flux` are the keys of files that a step may have been writing when it was killed. They are not checked.
        """
        return [
            self.files.describe(key)
            for key, before in sorted(run_changes.files.items())
            if key not in in_flux
            and not self.files.may_list(key, in_flux)
            and self.files.fingerprint(key) not in (before, run_changes.written.get(key))
        ]

    def missing_inputs(self, run_changes: RunChanges) -> list[str]:
        """Return the variables that the run read, that the namespace lacks, and that a restore would not supply."""

        def can_do_without(name: str) -> bool:
            if name not in run_changes.latest:
                return False
            saved = run_changes.latest[name]
            if saved is None:  # the run deleted it
                return True
            return bool(saved.file) and saved.fingerprint == run_changes.before.get(name)

        absent = run_changes.read - self.namespace.keys() - run_changes.modules.keys()
        return sorted(name for name in absent if not can_do_without(name))

    def restore(self, run_changes: RunChanges) -> Restored:
        """Put the run's variables back into the namespace."""
        return Restorer(self.namespace, run_changes, self.signed_files).run()


class WatchedStep:
    """What one step reads and changes. `first_seen` is ready before its code starts."""

    def __init__(
        self, recorder: Recorder, run_changes: RunChanges, code: str, reads: Set[str], binds: Set[str], audit: Audit
    ) -> None:
        self._recorder = recorder
        self._code = code
        self._binds = binds
        self._audit = audit
        live = visible(recorder.namespace)
        used = _find_reachable(reads, live, run_changes, recorder.namespace)
        shared = {id(live[name]) for name in used if kinds.has_identity(live[name])}
        self._used = used | {name for name, value in live.items() if id(value) in shared}
        self.first_seen = self._fingerprint_unseen(run_changes, live, self._used | (binds & live.keys()), used)
        self._run_changes = run_changes.after(self.first_seen)
        self._values_before = {name: _hold(value, weak=name in binds) for name, value in live.items()}
        audit.note_clients(live[name] for name in used if name not in run_changes.latest or name in run_changes.before)

    def changes(self) -> StepChanges:
        """Save the variables that the step changed, and return all its changes. Call it after the code has run."""
        live = visible(self._recorder.namespace)
        gone = self._values_before.keys() - live.keys()
        replaced = gone | {name for name, value in live.items() if self._is_rebound(name, value)}
        old = {name: self._values_before[name]() for name in replaced & self._values_before.keys()}
        late = self._fingerprint_unseen(self._run_changes, old, old.keys(), read=set())
        run_changes = self._run_changes.after(late)
        self._audit.note_clients(live[name] for name in replaced - gone if kinds.library(type(live[name])) != "sqlite3")
        return self._audit.changes().model_copy(
            update={
                "seen": late.seen,
                "modules": late.modules | self._find_submodules(),
                "bound": self._recorder.save(run_changes, replaced=replaced, likely=self._binds, possible=self._used),
                "deleted": tuple(sorted(gone)),
            }
        )

    def _is_rebound(self, name: str, value: object) -> bool:
        if name not in self._values_before or self._values_before[name]() is not value:
            return True
        # After `total = 3`, a 3 left by an earlier run is the same object, yet a new kernel will lack it.
        is_plain = type(value) in (int, bool, type(None)) or (type(value) is str and len(value) < 100)
        return is_plain and name in self._binds and name not in self._run_changes.latest

    def _fingerprint_unseen(
        self, run_changes: RunChanges, values: dict[str, Any], names: Set[str], read: Set[str]
    ) -> StepChanges:
        """Fingerprint those of `names` that are the user's, and that the run has not seen before."""
        users = {name: values[name] for name in sorted(names) if name not in run_changes.latest}
        new = {name: value for name, value in users.items() if name not in run_changes.before}
        distinct = {id(value): value for value in new.values()}
        fingerprints = {key: fingerprint(value, self._recorder.namespace) for key, value in distinct.items()}
        modules = {name: value.__name__ for name, value in new.items() if kinds.is_module(value)}
        return StepChanges(
            seen={name: fingerprints[id(value)] for name, value in new.items()},
            read=tuple(name for name in users if name in read and name not in run_changes.read),
            modules={name: self._recorder.signed_files.sign(module) for name, module in modules.items()},
        )

    def _find_submodules(self) -> dict[str, str]:
        """Return the submodules that the code imported, each with its signed name.

        `import xml.dom` binds only `xml`, and importing that again would not bring `dom` with it.
        """
        imported = {name for name in _SUBMODULE.findall(self._code) if name in sys.modules}
        new = imported - self._run_changes.modules.keys()
        return {name: self._recorder.signed_files.sign(name) for name in sorted(new)}


def _find_reachable(
    names: Set[str], live: dict[str, Any], run_changes: RunChanges, namespace: dict[str, Any]
) -> set[str]:
    """Return these variables, those that their functions use, and those that they hold."""
    found: set[str] = set()
    pending = list(names)
    while pending:
        name = pending.pop()
        if name in found or name not in live:
            continue
        found.add(name)
        pending += kinds.globals_used(live[name], namespace)
        if saved := run_changes.latest.get(name):
            pending += saved.needs
    return found


def _hold(value: object, weak: bool) -> Callable[[], object]:
    """Return a function that gives the value back.

    With `weak`, a table is not kept alive, so that `del df` frees its memory at once.
    """
    if not (weak and kinds.is_table(value)):
        return lambda: value
    reference = weakref.ref(value)

    def get() -> object:
        alive = reference()
        return _FREED if alive is None else alive

    return get
