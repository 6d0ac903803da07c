"""The live namespace, as the runtime sees it."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress

from jazz_nb.core.changes import RunChanges, Saved, StepChanges
from jazz_nb.core.hazards import Hazard
from jazz_nb.core.settings.definitions import Settings
from jazz_nb.kernel import awaiting, execute, risk, tables, variables
from jazz_nb.kernel.interrupt import Interrupts, interruptibly
from jazz_nb.kernel.ownership import Ownership
from jazz_nb.kernel.snapshots import Recorder, fingerprint
from jazz_nb.kernel.snapshots.typed_result import TypedResult
from jazz_nb.runtime.ports import Execution, Scene, Sink, StepWatch
from jazz_nb.store.folder import RunFolder


class KernelWorkspace:
    """Implements `runtime.ports.Workspace`, whose methods are described there."""

    def __init__(self, ownership: Ownership, interrupts: Interrupts, folder: RunFolder, settings: Settings) -> None:
        self._ownership = ownership
        self._namespace = ownership.namespace
        self._interrupts = interrupts
        self._folder = folder
        self._settings = settings
        self._recorder = Recorder(ownership.namespace, folder.variables, settings.snapshot_limit)
        self._options = tables.UsersOptions()

    def hazards(self, code: str) -> tuple[Hazard, ...]:
        return self._assess(code).hazards

    def inputs(self, code: str) -> dict[str, str]:
        live = variables.visible(self._namespace)
        found = self._assess(code)
        names = sorted((found.reads | found.binds) & live.keys())
        return {name: fingerprint(live[name], self._namespace) for name in names}

    def users_variables(self) -> set[str]:
        return self._ownership.users

    def scene(self, request: str) -> Scene | None:
        return self._ownership.scene(request, self._settings)

    def execute(
        self, code: str, sink: Sink, must_stop: Callable[[], bool], accept: Callable[[object], None] | None = None
    ) -> Execution:
        users = self._ownership.users
        try:
            return execute.execute(code, self._namespace, sink, must_stop, self._interrupts, self._options, accept)
        finally:
            self._ownership.credit_agent(variables.visible(self._namespace).keys() - users)

    def call(self, function: Callable[[], None], must_stop: Callable[[], bool]) -> bool:
        with (
            awaiting.outer_loop_set_aside(),
            self._interrupts.interrupting_when(must_stop),
            suppress(KeyboardInterrupt),
        ):
            interruptibly(function)
        return not self._interrupts.interrupted

    def watching(self, code: str, run_changes: RunChanges) -> AbstractContextManager[StepWatch]:
        found = self._assess(code)
        return self._recorder.watching(run_changes, code, found.reads, found.binds, found.paths)

    def recording_tool(
        self, function: object, run_changes: RunChanges
    ) -> AbstractContextManager[Callable[[], StepChanges]]:
        if function is None:
            return nullcontext(lambda: StepChanges(unchecked=("an MCP server",)))
        return self._recorder.recording_tool(function, run_changes)

    def save_value(self, value: object) -> Saved:
        return TypedResult(self._folder, self._namespace).save(value, self._settings.snapshot_limit)

    def sweep(self, run_changes: RunChanges) -> StepChanges:
        return self._recorder.sweep(run_changes)

    def prune(self, run_changes: RunChanges) -> None:
        self._recorder.prune(run_changes)

    def check_store(self) -> None:
        if self._recorder.signed_files.failure:
            raise self._recorder.signed_files.failure

    def _assess(self, code: str) -> risk.Assessment:
        return risk.assess(code, self._namespace, self._ownership.users)
