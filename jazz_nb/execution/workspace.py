"""The live namespace, as the loop sees it."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from jazz_nb import risk
from jazz_nb.analysis.python import read
from jazz_nb.data_notes.findings import Findings
from jazz_nb.execution import execute
from jazz_nb.execution.interrupt import Interrupts, interruptibly
from jazz_nb.execution.typed_result import TypedResult
from jazz_nb.guards.approval import Permit
from jazz_nb.loop.ports import Execution, Scene, Sink
from jazz_nb.masking.in_files import notice_used
from jazz_nb.masking.in_variables import lookout
from jazz_nb.observe import outside_inputs
from jazz_nb.observe.audit import listener
from jazz_nb.observe.audit.step import Audit
from jazz_nb.observe.looking import ObservedLook
from jazz_nb.observe.observer import Found, KernelObserver, Reach
from jazz_nb.observe.ownership import Ownership
from jazz_nb.observe.step_variables import StepVariables
from jazz_nb.observe.step_watch import ObservedStep, hold
from jazz_nb.record.changes import RunChanges, Saved, StepChanges
from jazz_nb.record.effects import ON_FILES
from jazz_nb.record.hazards import Hazard
from jazz_nb.settings.definitions import Settings
from jazz_nb.store.folder import RunFolder
from jazz_nb.undo import taking_back
from jazz_nb.values import kinds
from jazz_nb.values.display import UsersOptions
from jazz_nb.values.fingerprints import Reader
from jazz_nb.values.variables import visible

MAY_CHANGE = "may change your variable {name}"
IN_TRANSACTION = "+open"  # after the fingerprint of an input. An approval lapses if a transaction begins later


class KernelWorkspace:
    """Implements `loop.ports.Workspace`, whose methods are described there."""

    def __init__(
        self,
        ownership: Ownership,
        interrupts: Interrupts,
        folder: RunFolder,
        settings: Settings,
        run_changes: RunChanges,
    ) -> None:
        self._ownership = ownership
        self._namespace = ownership.namespace
        self._interrupts = interrupts
        self._folder = folder
        self._settings = settings
        self._observer = KernelObserver(ownership, folder, settings.snapshot_limit, run_changes)
        self._options = UsersOptions()
        self._found: Found | None = None  # by the last assessment, so that its step need not read them again
        self._watch: ObservedStep | None = None

    def assess(self, code: str, run_changes: RunChanges, met: Hazard | None = None) -> tuple[Hazard, ...]:
        users = self._ownership.users
        hazards = risk.assess(code, self._namespace, users)
        hazards += (*self._observer.transactions.hazards(code, hazards), *filter(None, [met]))
        if self._settings.approval == "never":
            return hazards
        self._found = Found(self._observer, run_changes)
        _, unheld = hold(self._found, read(code), hazards)
        permit = Permit(whatever_is_kept=self._settings.approval == "irreversible")
        audit = Audit(self._observer.site, run_changes, permit)

        def judged(hazard: Hazard) -> Hazard:
            if hazard.kind == "variable":
                return hazard.judged(unheld.get(hazard.subject, ""))
            return audit.judge_in_advance(hazard) if hazard.kind in ON_FILES and hazard is not met else hazard

        def is_held(name: str) -> bool:
            if path := kinds.mapped_file(self._namespace.get(name)):  # such an array is held by a copy of its file
                return not audit.records.obstacle(path, deep=True, with_companions=True)
            return self._observer.holdings.is_in_memory(name)

        unforeseen = unheld.keys() & users - {hazard.subject for hazard in hazards if hazard.kind == "variable"}
        at_risk = sorted(name for name in unforeseen if not is_held(name))
        hazards += tuple(Hazard(kind="variable", subject=name, reason=MAY_CHANGE.format(name=name)) for name in at_risk)
        return tuple(map(judged, hazards))

    def inputs(self, code: str) -> dict[str, str]:
        found = Found(self._observer, RunChanges())
        self._found = None  # a person is being asked, and may change anything meanwhile
        step = read(code)
        names = found.reach_of(step).variables | found.with_other_names(found.through(step.may_bind))
        marks = dict.fromkeys(self._observer.transactions.open_for(code), IN_TRANSACTION)
        return {name: found.reading(name).fingerprint + marks.get(name, "") for name in sorted(names)}

    def changed_inputs(self, code: str, inputs: Mapping[str, str]) -> set[str]:
        reader = Reader(self._namespace)
        live = visible(self._namespace)
        others = self._observer.others
        others.note_threads(live)  # what they keep changing would make every approval lapse
        steady = inputs.keys() - others.may_change - others.may_bind
        before = {name: inputs[name].removesuffix(IN_TRANSACTION) for name in steady}
        changed = {name for name in steady if name not in live or reader.differs(live[name], before[name])}
        open_now = steady & self._observer.transactions.open_for(code)
        changed |= {name for name in open_now if not inputs[name].endswith(IN_TRANSACTION)}
        new = (read(code).loads | read(code).may_bind) & self._ownership.users - inputs.keys()
        return changed.union(name for name in new if not kinds.is_module(live[name]))

    def scene(self, request: str) -> Scene | None:
        return self._ownership.scene(request, self._settings)

    def watch(
        self, step: int, code: str, run_changes: RunChanges, permit: Permit, hazards: Sequence[Hazard]
    ) -> ObservedStep:
        found, self._found = self._found, None
        if not (found and found.run_changes is run_changes):
            found = Found(self._observer, run_changes)
        self._watch = ObservedStep(found, step, code, permit, hazards)
        return self._watch

    def look(self, code: str, run_changes: RunChanges) -> ObservedLook:
        self._found = None
        self._watch = look = ObservedLook(Found(self._observer, run_changes), code)
        return look

    def execute(
        self,
        code: str,
        sink: Sink,
        must_stop: Callable[[], bool],
        accept: Callable[[object], None] | None = None,
        findings: Findings | None = None,
    ) -> Execution | Hazard:
        watch, self._watch = self._watch, None
        assert watch, "a step is watched before it runs"

        def must_end() -> bool:
            watch.show_life()
            return (must_stop() or watch.blocked is not None) and watch.wind_up(self._interrupts.interrupted)

        step = read(code)
        notice_used([*step.strings, *map(self._namespace.get, step.loads)])
        sink.before_masking(lookout(self._namespace, step.uses | step.may_bind))
        execution = execute.execute(
            code,
            self._namespace,
            sink,
            must_end,
            self._interrupts,
            self._options,
            accept,
            watch.listening(),
            watch.log,
            findings,
        )
        return watch.blocked or execution

    def call(self, function: Callable[[], None], must_stop: Callable[[], bool]) -> bool:
        with (
            execute.outer_loop_set_aside(),
            self._interrupts.interrupting_when(must_stop),
            suppress(KeyboardInterrupt),
        ):
            interruptibly(function)
        return not self._interrupts.interrupted

    def watch_tools(self, functions: Sequence[object], run_changes: RunChanges) -> StepVariables:
        found, self._found = Found(self._observer, run_changes), None
        used = found.through(name for function in functions for name in kinds.globals_used(function, self._namespace))
        variables = StepVariables(found, Reach(found.with_other_names(used), perhaps_read=used))
        variables.hold()
        return variables

    @contextmanager
    def recording_tool(self, function: Any, run_changes: RunChanges) -> Iterator[Callable[[], StepChanges]]:
        if function is None:
            yield lambda: StepChanges(unchecked=("an MCP server",))
            return
        own = getattr(inspect.unwrap(getattr(function, "func", function)), "__globals__", self._namespace)
        audit = Audit(self._observer.site, run_changes, Permit(everything=True, losses=True))
        outside_inputs.note_tool(audit, function, own)
        with listener.listening(audit, own, to_tool=True):
            yield lambda: audit.changes().model_copy(update={"effects": ()})  # its risk says whether it has any

    def save_value(self, value: object) -> Saved:
        return TypedResult(self._folder, self._namespace).save(value, self._settings.snapshot_limit)

    def sweep(self, run_changes: RunChanges) -> StepChanges:
        names = (run_changes.before.keys() | run_changes.latest.keys()) - self._observer.just_compared
        late = self._observer.site.late_changes()
        if not names:
            return late
        found, self._found = Found(self._observer, run_changes), None
        return StepVariables(found, Reach(names & found.values.keys())).compare(found.reader, set(), set()) | late

    def prune(self, run_changes: RunChanges, at_end: bool = False) -> None:
        self._observer.prune(run_changes, at_end)

    def take_back(self, run_changes: RunChanges) -> list[str]:
        self._observer.process.take_back(run_changes.process.keys())
        remaining = taking_back.take_back(self._folder, self._ownership, run_changes)
        if not remaining:
            self._observer = KernelObserver(self._ownership, self._folder, self._settings.snapshot_limit, RunChanges())
        return remaining

    def check_store(self) -> None:
        if failure := self._observer.latest.failure or self._observer.holdings.files.failure:
            raise failure
