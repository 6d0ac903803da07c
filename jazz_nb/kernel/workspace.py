"""The live namespace, as the runtime sees it."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from jazz_nb.core.changes import RunChanges, Saved, StepChanges
from jazz_nb.core.effects import ON_FILES
from jazz_nb.core.guards.approval import Permit
from jazz_nb.core.hazards import Hazard
from jazz_nb.core.settings.definitions import Settings
from jazz_nb.kernel import awaiting, execute, kinds, risk, tables
from jazz_nb.kernel.audit import listener
from jazz_nb.kernel.audit.step import Audit
from jazz_nb.kernel.fingerprints import Reader
from jazz_nb.kernel.interrupt import Interrupts, interruptibly
from jazz_nb.kernel.ownership import Ownership
from jazz_nb.kernel.secret_variables import NoticingSink, notice_files
from jazz_nb.kernel.snapshots.typed_result import TypedResult
from jazz_nb.kernel.variables import visible
from jazz_nb.kernel.watch import outside_inputs
from jazz_nb.kernel.watch.step_watch import Recorder, Watch
from jazz_nb.kernel.watch.usage import CodeUsage, usage_of
from jazz_nb.kernel.watch.variable_watch import VariableWatch
from jazz_nb.runtime.ports import Execution, Scene, Sink
from jazz_nb.store.folder import RunFolder


class KernelWorkspace:
    """Implements `runtime.ports.Workspace`, whose methods are described there."""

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
        self._recorder = Recorder(ownership, folder, settings.snapshot_limit, run_changes)
        self._options = tables.UsersOptions()
        self._assessed: dict[str, risk.Assessment] = {}  # the last code that was, until its step starts
        self._watch: Watch | None = None

    def hazards(self, code: str, run_changes: RunChanges) -> tuple[Hazard, ...]:
        found = risk.assess(code, self._namespace, self._ownership.users)
        self._assessed = {code: found}
        if self._settings.approval != "irreversible" or not found.hazards:
            return found.hazards
        watch = VariableWatch(self._recorder.variables, run_changes, usage_of(code), found.binds)
        former = {**run_changes.former, **watch.keep_in_advance()}
        audit = Audit(self._recorder.site, run_changes, Permit())

        def judged(hazard: Hazard) -> Hazard:
            if hazard.kind == "variable":
                return hazard.judged(former[hazard.subject].saved.why if hazard.subject in former else "")
            return audit.judge_in_advance(hazard) if hazard.kind in ON_FILES else hazard

        return tuple(map(judged, found.hazards))

    def inputs(self, code: str) -> dict[str, str]:
        usage = usage_of(code)
        mentioned = CodeUsage(read_first=usage.loaded | usage.bound | usage.quoted)
        return VariableWatch(self._recorder.variables, RunChanges(), mentioned, frozenset()).first_seen.seen

    def changed_inputs(self, code: str, inputs: Mapping[str, str]) -> set[str]:
        reader = Reader(self._namespace)
        live = visible(self._namespace)
        changed = {name for name in inputs if name not in live or reader.differs(live[name], inputs[name])}
        usage = usage_of(code)
        new = (usage.read_first | usage.bound) & self._ownership.users - inputs.keys()
        return changed.union(name for name in new if not kinds.is_module(live[name]))

    def scene(self, request: str) -> Scene | None:
        return self._ownership.scene(request, self._settings)

    def watch(self, step: int, code: str, run_changes: RunChanges, permit: Permit) -> Watch:
        found = self._assessed.pop(code, None) or risk.assess(code, self._namespace, self._ownership.users)
        self._watch = Watch(self._recorder, run_changes, step, code, permit, found.hazards, found.binds)
        return self._watch

    def execute(
        self, code: str, sink: Sink, must_stop: Callable[[], bool], accept: Callable[[object], None] | None = None
    ) -> Execution | Hazard:
        watch, self._watch = self._watch, None
        assert watch, "a step is watched before it runs"

        def must_end() -> bool:
            watch.show_life()
            return must_stop() or watch.blocked is not None

        usage = usage_of(code)
        notice_files([*usage.texts, *map(self._namespace.get, usage.read_first)])
        execution = execute.execute(
            code,
            self._namespace,
            NoticingSink(sink, self._namespace, usage.loaded | usage.bound),
            must_end,
            self._interrupts,
            self._options,
            accept,
            watch.listening(),
            watch.note_last_line,
        )
        return watch.blocked or execution

    def call(self, function: Callable[[], None], must_stop: Callable[[], bool]) -> bool:
        with (
            awaiting.outer_loop_set_aside(),
            self._interrupts.interrupting_when(must_stop),
            suppress(KeyboardInterrupt),
        ):
            interruptibly(function)
        return not self._interrupts.interrupted

    def watch_tools(self, functions: Sequence[object], run_changes: RunChanges) -> VariableWatch:
        names = frozenset(name for function in functions for name in kinds.globals_used(function, self._namespace))
        return VariableWatch(self._recorder.variables, run_changes, CodeUsage(quoted=names), frozenset())

    @contextmanager
    def recording_tool(self, function: Any, run_changes: RunChanges) -> Iterator[Callable[[], StepChanges]]:
        if function is None:
            yield lambda: StepChanges(unchecked=("an MCP server",))
            return
        own = getattr(inspect.unwrap(getattr(function, "func", function)), "__globals__", self._namespace)
        audit = Audit(self._recorder.site, run_changes, Permit(everything=True))
        outside_inputs.note_tool(audit, function, own)
        with listener.listening(audit, own, to_tool=True):
            yield lambda: audit.changes().model_copy(update={"effects": ()})  # its risk says whether it has any

    def save_value(self, value: object) -> Saved:
        return TypedResult(self._folder, self._namespace).save(value, self._settings.snapshot_limit)

    def sweep(self, run_changes: RunChanges) -> StepChanges:
        names = (run_changes.before.keys() | run_changes.latest.keys()) - self._recorder.variables.just_compared
        if not names:
            return StepChanges()
        watch = VariableWatch(self._recorder.variables, run_changes, CodeUsage(), frozenset())
        watch.reached = names & visible(self._namespace).keys()
        return watch.changes()

    def prune(self, run_changes: RunChanges, at_end: bool = False) -> None:
        self._recorder.prune(run_changes)
        if at_end:
            self._recorder.prune_former(run_changes)

    def check_store(self) -> None:
        if failure := self._recorder.latest.failure or self._recorder.former.failure:
            raise failure
