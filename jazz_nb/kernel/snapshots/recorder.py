"""Watching each step of a run, and answering from the ledger that the steps add up to."""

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
from jazz_nb.kernel.audit.reads import Reads
from jazz_nb.kernel.snapshots import kinds
from jazz_nb.kernel.snapshots.fingerprints import fingerprint
from jazz_nb.kernel.snapshots.restoring import Restored, Restoring
from jazz_nb.kernel.snapshots.saving import Saving
from jazz_nb.kernel.snapshots.signed_files import SignedFiles
from jazz_nb.kernel.variables import visible

_FREED = object()
_SUBMODULE = re.compile(r"(?:\bimport|,)\s+(\w+(?:\.\w+)+)")


class Recorder:
    """`folder` is the run's folder for snapshots, and `limit` the bytes that it may hold."""

    def __init__(self, namespace: dict[str, Any], folder: Path, limit: int) -> None:
        folder = folder.absolute()  # the agent's code may change the working folder
        self.namespace, self.signed_files, self.files = namespace, SignedFiles(folder), Files(folder.parents[2])
        self._limit = limit
        self._needed: set[str] | None = None

    @contextmanager
    def watching(
        self, run_changes: RunChanges, code: str, reads: Set[str], binds: Set[str], paths: Iterable[str] = ()
    ) -> Iterator["WatchedStep"]:
        """The last three are hints: the names that the code may read, those that it may change, and its files."""
        outside = Reads(self.files, run_changes, self.namespace, code, paths)
        watch = WatchedStep(self, run_changes, code, reads, binds, outside)
        with outside.listening():
            yield watch

    @contextmanager
    def recording_tool(self, function: object, run_changes: RunChanges) -> Iterator[Callable[[], StepChanges]]:
        """A tool's own variables are its business, but a connection among them shows what it reads."""
        inner = inspect.unwrap(getattr(function, "func", function))  # type: ignore[arg-type]
        own = getattr(inner, "__globals__", self.namespace)
        outside = Reads(self.files, run_changes, own, "", ())
        outside.note_clients(own[name] for name in kinds.globals_used(function, own) & own.keys())
        with outside.recording_tool():
            yield outside.changes

    def sweep(self, run_changes: RunChanges) -> StepChanges:
        """Catches the changes in place that the steps missed, by hashing every variable that the run touched."""
        names = run_changes.before.keys() | run_changes.saved.keys()
        return StepChanges(bound=self.save(run_changes, replaced=set(), likely=names, possible=set()))

    def save(
        self, run_changes: RunChanges, *, replaced: Set[str], likely: Set[str], possible: Set[str]
    ) -> dict[str, Saved]:
        if not (replaced or likely or possible):
            return {}
        saving = Saving(self.namespace, visible(self.namespace), run_changes, self.signed_files, self._limit)
        return saving.run(replaced=replaced, likely=likely, possible=possible)

    def prune(self, run_changes: RunChanges) -> None:
        """Deletes the snapshots that this ledger does not need. Call it only once the ledger is committed."""
        needed = {saved.file for saved in run_changes.saved.values()}
        if needed != self._needed:
            self.signed_files.keep_only(needed)
            self._needed = needed

    def stale_variables(self, run_changes: RunChanges) -> list[str]:
        """Those that are neither as the run found them nor as it left them. Missing ones are not among them."""
        live = visible(self.namespace)
        return [
            name
            for name in sorted(run_changes.read & live.keys())
            if fingerprint(live[name], self.namespace)
            not in (run_changes.before.get(name), run_changes.fingerprint(name))
        ]

    def stale_files(self, run_changes: RunChanges, in_flux: Collection[str] = ()) -> list[str]:
        """The same, in words. `in_flux` are the keys of files that a step may have been writing when it was killed."""
        return [
            self.files.phrase(key)
            for key, before in sorted(run_changes.files.items())
            if key not in in_flux
            and not self.files.may_list(key, in_flux)
            and self.files.fingerprint(key) not in (before, run_changes.written.get(key))
        ]

    def missing_inputs(self, run_changes: RunChanges) -> list[str]:
        def is_spared(name: str) -> bool:
            """The run deleted it, or has a snapshot of the very value that it read."""
            saved = run_changes.latest.get(name)
            return (
                bool(saved.file) and saved.fingerprint == run_changes.before.get(name)
                if saved
                else name in run_changes.latest
            )

        absent = run_changes.read - self.namespace.keys() - run_changes.modules.keys()
        return sorted(name for name in absent if not is_spared(name))

    def restore(self, run_changes: RunChanges) -> Restored:
        return Restoring(self.namespace, run_changes, self.signed_files).run()


class WatchedStep:
    """One step. `first_seen` is ready before its code starts."""

    def __init__(
        self, recorder: Recorder, run_changes: RunChanges, code: str, reads: Set[str], binds: Set[str], outside: Reads
    ) -> None:
        self._recorder, self._code, self._binds, self._outside = recorder, code, binds, outside
        live = visible(recorder.namespace)
        used = _reachable(reads, live, run_changes, recorder.namespace)
        shared = {id(live[name]) for name in used if kinds.has_identity(live[name])}
        self._used = used | {name for name, value in live.items() if id(value) in shared}
        self.first_seen = self._first_sight(run_changes, live, self._used | (binds & live.keys()), used)
        self._run_changes = run_changes.after(self.first_seen)
        self._was = {name: _handle(value, weak=name in binds) for name, value in live.items()}
        outside.note_clients(
            live[name] for name in used if name not in run_changes.latest or name in run_changes.before
        )

    def changes(self) -> StepChanges:
        live = visible(self._recorder.namespace)
        gone = self._was.keys() - live.keys()
        replaced = gone | {name for name, value in live.items() if self._is_rebound(name, value)}
        old = {name: self._was[name]() for name in replaced & self._was.keys()}
        late = self._first_sight(self._run_changes, old, old.keys(), read=set())
        run_changes = self._run_changes.after(late)
        self._outside.note_clients(
            live[name] for name in replaced - gone if kinds.library(type(live[name])) != "sqlite3"
        )
        return self._outside.changes().model_copy(
            update={
                "seen": late.seen,
                "modules": late.modules | self._submodules(),
                "bound": self._recorder.save(run_changes, replaced=replaced, likely=self._binds, possible=self._used),
                "deleted": tuple(sorted(gone)),
            }
        )

    def _is_rebound(self, name: str, value: object) -> bool:
        if name not in self._was or self._was[name]() is not value:
            return True
        # After `total = 3`, a 3 left by an earlier run is the same object, yet a new kernel will lack it.
        is_plain = type(value) in (int, bool, type(None)) or (type(value) is str and len(value) < 100)
        return is_plain and name in self._binds and name not in self._run_changes.latest

    def _first_sight(
        self, run_changes: RunChanges, values: dict[str, Any], names: Set[str], read: Set[str]
    ) -> StepChanges:
        users = {name: values[name] for name in sorted(names) if name not in run_changes.latest}
        new = {name: value for name, value in users.items() if name not in run_changes.before}
        distinct = {id(value): value for value in new.values()}
        fingerprints = {key: fingerprint(value, self._recorder.namespace) for key, value in distinct.items()}
        return StepChanges(
            seen={name: fingerprints[id(value)] for name, value in new.items()},
            read=tuple(name for name in users if name in read and name not in run_changes.read),
            modules={
                name: self._recorder.signed_files.signed(v.__name__) for name, v in new.items() if kinds.is_module(v)
            },
        )

    def _submodules(self) -> dict[str, str]:
        """`import xml.dom` binds only `xml`, and importing that again would not bring `dom` with it."""
        names = {
            name for name in _SUBMODULE.findall(self._code) if name in sys.modules
        } - self._run_changes.modules.keys()
        return {name: self._recorder.signed_files.signed(name) for name in sorted(names)}


def _reachable(names: Set[str], live: dict[str, Any], run_changes: RunChanges, namespace: dict[str, Any]) -> set[str]:
    """These variables, those that their functions use, and those that they hold."""
    found: set[str] = set()
    pending = list(names)
    while pending:
        if (name := pending.pop()) in live and name not in found:
            found.add(name)
            pending += kinds.globals_used(live[name], namespace)
            pending += saved.needs if (saved := run_changes.latest.get(name)) else ()
    return found


def _handle(value: object, weak: bool) -> Callable[[], object]:
    """Weak where the old value is not needed afterwards, so that `del df` frees its memory at once."""
    if weak and kinds.is_table(value):
        reference = weakref.ref(value)
        return lambda: _FREED if (alive := reference()) is None else alive
    return lambda: value
