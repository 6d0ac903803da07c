"""The live namespace, as the runtime sees it."""

from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, nullcontext, suppress

from jazz_nb.core.hazards import Hazard
from jazz_nb.core.ledger import Changes, Ledger, Saved
from jazz_nb.core.settings import Settings
from jazz_nb.kernel import awaiting, execute, risk, scene, tables, variables
from jazz_nb.kernel.interrupt import Interrupts, interruptibly
from jazz_nb.kernel.keep import Keeper, fingerprint, kinds
from jazz_nb.kernel.keep.results import Results
from jazz_nb.kernel.shell import Namespace, users_shell
from jazz_nb.runtime.ports import Execution, Sink, Watch
from jazz_nb.runtime.surroundings import Scene
from jazz_nb.store.folder import RunFolder


class Variables:
    """A namespace, and which of its variables an agent made. It outlasts a run, for the sake of follow-ups."""

    def __init__(self, namespace: Namespace) -> None:
        self.namespace = namespace
        self._agents: dict[str, int] = {}  # a name that is bound to anything else is the user's again

    @classmethod
    def of(cls, namespace: Namespace) -> "Variables":
        """All agents in a kernel share what they know of its namespace."""
        shell = users_shell()
        if shell is None or namespace is not shell.user_ns:
            return cls(namespace)
        shared: Variables = shell.meta.setdefault("jazz_nb", cls(namespace))
        shared.namespace = namespace
        return shared

    @property
    def users(self) -> set[str]:
        live = variables.visible(self.namespace).items()
        return {name for name, value in live if self._agents.get(name) != id(value) and not kinds.is_closed_file(value)}

    def credit_agent(self, names: Collection[str]) -> None:
        self._agents |= {name: id(self.namespace[name]) for name in names if name in self.namespace}

    def scene(self, request: str, settings: Settings) -> Scene | None:
        return None if settings.context == "none" else scene.survey(self.namespace, self.users, request)


class KernelWorkspace:
    def __init__(self, scope: Variables, interrupts: Interrupts, folder: RunFolder, settings: Settings) -> None:
        self._scope, self._namespace, self._interrupts = scope, scope.namespace, interrupts
        self._folder, self._settings = folder, settings
        self._keeper = Keeper(scope.namespace, folder.variables, settings.snapshot_limit)
        self._options = tables.UsersOptions()

    def hazards(self, code: str) -> tuple[Hazard, ...]:
        return self._assess(code).hazards

    def inputs(self, code: str) -> dict[str, str]:
        live, found = variables.visible(self._namespace), self._assess(code)
        names = sorted((found.reads | found.binds) & live.keys())
        return {name: fingerprint(live[name], self._namespace) for name in names}

    def users_variables(self) -> set[str]:
        return self._scope.users

    def scene(self, request: str) -> Scene | None:
        return self._scope.scene(request, self._settings)

    def execute(
        self, code: str, sink: Sink, must_stop: Callable[[], bool], accept: Callable[[object], None] | None = None
    ) -> Execution:
        users = self._scope.users
        try:
            return execute.execute(code, self._namespace, sink, must_stop, self._interrupts, self._options, accept)
        finally:
            self._scope.credit_agent(variables.visible(self._namespace).keys() - users)

    def call(self, function: Callable[[], None], must_stop: Callable[[], bool]) -> bool:
        with awaiting.outer_loop_set_aside(), self._interrupts.minding(must_stop), suppress(KeyboardInterrupt):
            interruptibly(function)
        return not self._interrupts.struck

    def watching(self, code: str, ledger: Ledger) -> AbstractContextManager[Watch]:
        found = self._assess(code)
        return self._keeper.watching(ledger, code, found.reads, found.binds, found.paths)

    def following(self, function: object, ledger: Ledger) -> AbstractContextManager[Callable[[], Changes]]:
        if function is None:
            return nullcontext(lambda: Changes(unchecked=("an MCP server",)))
        return self._keeper.following(function, ledger)

    def save_value(self, value: object) -> Saved:
        return Results(self._folder, self._namespace).save(value, self._settings.snapshot_limit)

    def sweep(self, ledger: Ledger) -> Changes:
        return self._keeper.sweep(ledger)

    def prune(self, ledger: Ledger) -> None:
        self._keeper.prune(ledger)

    def check_store(self) -> None:
        if self._keeper.vault.failure:
            raise self._keeper.vault.failure

    def _assess(self, code: str) -> risk.Assessment:
        return risk.assess(code, self._namespace, self._scope.users)
