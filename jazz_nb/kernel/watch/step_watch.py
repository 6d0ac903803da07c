"""All that is watched of one step: its variables, what it does outside the kernel, and the state of the process."""

import inspect
import re
import sys
from collections.abc import Iterator, Sequence, Set
from contextlib import contextmanager
from types import CodeType

from jazz_nb.core.changes import Lineage, RunChanges, Saved, StepChanges
from jazz_nb.core.guards.approval import Permit
from jazz_nb.core.hazards import Hazard
from jazz_nb.kernel import kinds
from jazz_nb.kernel.audit import listener, process_events
from jazz_nb.kernel.audit.files import Files
from jazz_nb.kernel.audit.step import Audit, Site
from jazz_nb.kernel.audit.trail import Trail
from jazz_nb.kernel.ownership import Ownership
from jazz_nb.kernel.scene import databases
from jazz_nb.kernel.snapshots.process_state import ProcessState
from jazz_nb.kernel.snapshots.signed_files import SignedFiles
from jazz_nb.kernel.undo.file_copies import FileCopies
from jazz_nb.kernel.undo.keeper import Keeper
from jazz_nb.kernel.watch import outside_inputs
from jazz_nb.kernel.watch.usage import usage_of
from jazz_nb.kernel.watch.variable_watch import Variables, VariableWatch
from jazz_nb.runtime.tools.marking import marking_of
from jazz_nb.store import home
from jazz_nb.store.folder import RunFolder

IN_MEMORY = "what it changed in a database in memory"
SEALED = "the code {}"

_SCRIPT = re.compile(r"\s*%%(?:script\s+)?(?:ba|z)?sh\b.*\n((?s:.*))")
_SEEDING = {"seed", "setstate", "set_state"}


class Recorder:
    """What the watches of one run share. Snapshots of each of three kinds may take `limit` bytes."""

    def __init__(self, ownership: Ownership, folder: RunFolder, limit: int, run_changes: RunChanges) -> None:
        self.namespace = ownership.namespace
        self.folder = folder
        self.latest = SignedFiles(folder.variables)
        self.former = SignedFiles(folder.former)
        self.variables = Variables(ownership, self.latest, Keeper(ownership, folder.id, self.former, limit), limit)
        self.site = Site(Files(folder.store), FileCopies(self.former, limit, run_changes.former_files.values()))
        self.process = ProcessState(self.namespace, self.latest, folder.store.parent)
        self._needed: set[str] | None = None

    def prune(self, run_changes: RunChanges) -> None:
        """Delete the snapshots that `run_changes` does not refer to. Call it only once the journal holds them."""
        needed = {saved.file for saved in (*run_changes.saved.values(), *run_changes.process.values())}
        if needed != self._needed:
            self.latest.keep_only(needed)
            self._needed = needed

    def prune_former(self, run_changes: RunChanges) -> None:
        """Delete the trails, and what was kept for steps that were then not run."""
        needed = {former.saved.file for former in run_changes.former.values()}
        self.former.keep_only(needed.union(former.snapshot for former in run_changes.former_files.values()))


class Watch:
    """Implements `runtime.ports.CodeWatch`. `hazards` and `expected` are what the static check foresaw."""

    def __init__(
        self,
        recorder: Recorder,
        run_changes: RunChanges,
        step: int,
        code: str,
        permit: Permit,
        hazards: Sequence[Hazard] = (),
        expected: Set[str] = frozenset(),
    ) -> None:
        self._recorder = recorder
        self._run_changes = run_changes
        self._code = code
        self._usage = usage_of(code)
        self._expected = expected
        self._writes_sql = any(hazard.kind == "sql" and hazard.unseen for hazard in hazards)
        self._trail = Trail(recorder.folder.former, step)
        self._audit = Audit(recorder.site, run_changes, permit, self._trail)
        self._variables = VariableWatch(recorder.variables, run_changes, self._usage, expected)
        self._modules = set(self._usage.names)  # names, of which some are of modules that the step uses
        self._names = set(self._usage.names)
        self._loaded = set(sys.modules)
        self._rows_changed: dict[str, int] = {}
        self._in_memory = False
        self._through: dict[str, tuple[str, ...]] = {}
        self._last_line: int | None = None
        self._audit.expect(hazards)
        self._note_inputs()
        self.users = self._variables.users

    def start(self) -> StepChanges:
        return self._variables.start()

    @property
    def blocked(self) -> Hazard | None:
        return self._audit.blocked

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Watch the process while the code runs."""
        try:
            with self._recorder.process.watching(), listener.listening(self._audit, self._recorder.namespace):
                yield
        finally:
            home.stay_at(self._audit.files.home)

    def show_life(self) -> None:
        self._trail.show_life()

    def changes(self, error: str = "", was_cut_off: bool = False) -> StepChanges:
        self._note_databases()
        outside_inputs.note_modules(self._audit, self._modules | (sys.modules.keys() - self._loaded))
        changes = self._variables.changes(error)
        for name in changes.bound:
            self._note_new_value(name)
        process = self._recorder.process.save(
            self._run_changes.process, self._audit.variables_set, seeds=not _SEEDING.isdisjoint(self._names)
        )
        if self._writes_sql and self._in_memory:
            process[IN_MEMORY] = Saved(why="such a database cannot be saved")
        return changes | self._audit.changes(was_cut_off) | StepChanges(process=process)

    def note_last_line(self, line: int) -> None:
        self._last_line = line

    def lineage(self) -> Lineage:
        return Lineage(
            through=self._through,
            reread=self._audit.reads.of_own_files,
            last_line=self._last_line,
            seal=self._recorder.latest.signature(SEALED.format(self._code)),
        )

    def _note_inputs(self) -> None:
        outside_inputs.note_code(self._audit, self._code, self._usage.names, self._usage.texts)
        trusted: set[CodeType] = set()
        for name in self._variables.reached:
            value = self._variables.value(name)
            reading = self._variables.reading(name)
            outside_inputs.note_value(self._audit, value, reading, name not in self._run_changes.made)
            self._modules |= reading.modules | reading.names
            self._names |= reading.names
            if reading.globals:
                self._through[name] = tuple(sorted(reading.globals))
            self._in_memory |= "" in databases.files(value)
            if kinds.is_a(value, "sqlite3", "Connection"):
                self._rows_changed[name] = databases.rows_changed(value)
            if name in self._expected and (path := kinds.mapped_file(value)):
                self._audit.expect([Hazard(kind="write", subject=path, reason=f"writes {path}", unseen=True)])
            if inspect.isfunction(value) and marking_of(value):
                trusted.add(value.__code__)
        self._audit.trusted = trusted
        if script := _SCRIPT.match(self._code):
            process_events.note_script(self._audit, script[1])

    def _note_new_value(self, name: str) -> None:
        """A path that the step worked out may have gone to native code."""
        value = self._recorder.namespace[name]
        self._in_memory |= self._writes_sql and "" in databases.files(value)
        outside_inputs.note_value(self._audit, value, self._recorder.variables.readings[name], is_users=False)

    def _note_databases(self) -> None:
        """Name a write to SQLite that the static check did not foresee."""
        for name, before in self._rows_changed.items():
            if not self._writes_sql and databases.rows_changed(self._variables.value(name)) > before:
                self._audit.note_effect(Hazard(kind="sql", reason=f"changes rows in the database {name}"))
                self._audit.may_write_unseen = self._writes_sql = True
