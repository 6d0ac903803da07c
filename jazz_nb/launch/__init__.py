"""Starts, resumes or shows a run. The magic, the command line, `Agent` and `Agent.map` all come through here.

Theory of operation
-------------------
A request that has a name, or comes from a cell, has a *key*, by which its earlier runs are found:

    request ── no recorded run, or reuse=never ───────────────────────────► begin ──┐
       │                                                                      ▲     │
       └─► `core.reuse.verdict` ─┬─ its inputs have changed ──────────────────┘     ├─► drive ─► ended
                                 ├─ crashed, failed, timed out or parked, ─► resume ┘
                                 │  or capped below today's caps
                                 └─ any other ending ─► show: no model or tool is called

A `Refusal` leaves the choice to the user: where a new run would repeat effects, where `reuse=only` forbids one, and
where an answer's inputs cannot be checked and nobody is watching. A run that has an owner is refused as busy.

Two locks make sure that a run has one driver. The store's is held while a run is created, so that two requests with one
key cannot both begin. The run's own is held for as long as it is driven, and the system frees it when its process dies:
a run that has neither an end nor an owner has crashed.

Whatever can be refused (no model, a missing tool, a first request that is too long) is refused before a run is stored.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace

from jazz_nb import config
from jazz_nb.core import messages, reuse
from jazz_nb.core.errors import Refusal
from jazz_nb.core.events import Configured, Event, Opened, Record, Terms
from jazz_nb.core.guards import budget
from jazz_nb.core.settings.definitions import Settings
from jazz_nb.core.state import State
from jazz_nb.core.syntax import PYTHON, Syntax
from jazz_nb.core.transitions import begin
from jazz_nb.handle import RunHandle
from jazz_nb.kernel import variables
from jazz_nb.kernel.interrupt import Interrupts
from jazz_nb.kernel.ownership import Ownership
from jazz_nb.kernel.snapshots.typed_result import TypedResult
from jazz_nb.kernel.workspace import KernelWorkspace
from jazz_nb.launch import recorded
from jazz_nb.launch.observers import Observers, OnEvent
from jazz_nb.launch.recorded import RecordedRun
from jazz_nb.runtime import opening
from jazz_nb.runtime.driver import commit, drive
from jazz_nb.runtime.mcp import addresses, startup
from jazz_nb.runtime.models import choice
from jazz_nb.runtime.perform import Performer
from jazz_nb.runtime.request import RunRequest, Wording
from jazz_nb.runtime.stop import StopSignal
from jazz_nb.runtime.tools import functions
from jazz_nb.runtime.tools.result_type import ResultType
from jazz_nb.runtime.tools.submit import Submit
from jazz_nb.runtime.tools.toolbox import Toolbox
from jazz_nb.store import journal, replay
from jazz_nb.store.folder import RunFolder, Store, writing
from jazz_nb.store.inbox import Inbox
from jazz_nb.views import text
from jazz_nb.views.live import View
from jazz_nb.views.transcript import Transcript


@dataclass(frozen=True, slots=True)
class Equipment:
    models: choice.Models
    tools: Toolbox
    config: Configured


class Launch:
    """Launches one run. With `restores` off, a recorded answer leaves its variables on disk."""

    def __init__(
        self,
        settings: Settings,
        ownership: Ownership,
        view: View,
        tools: Iterable[object] = (),
        on_event: OnEvent | None = None,
        restores: bool = True,
        syntax: Syntax = PYTHON,
    ) -> None:
        self.stop_signal = StopSignal()
        self._settings = config.with_kernel_rules(settings)
        self._ownership = ownership
        self._view = view
        self._on_event = on_event
        self._restores = restores
        self._syntax = syntax
        self._given = functions.given(tools)
        self._servers = addresses.addresses(settings.mcp)
        self._store = Store(settings.store)

    def start(self, run_request: RunRequest) -> RunHandle:
        known = self._store.keyed(run_request.key) if run_request.key else []
        if self._settings.reuse != "never" and (run := recorded.find(known, run_request, self._syntax)):
            run.result_type = run_request.returns
            match self._verdict(run, run_request):
                case "show":
                    return self._show(run, run_request.into, as_answer=True)
                case "resume":
                    return self.resume(run)
        carried = run_request.follows if run_request.carries else None
        return self._begin(
            lambda configured: self._opened(run_request, configured), run_request.returns, carried, known
        )

    def resume(self, run: RunHandle) -> RunHandle:
        """Go on with a run. A run that is done, or has nothing left to spend, is shown as it is."""
        with ExitStack() as stack:
            if self._can_go_on(run.state):
                stack.enter_context(writing(run.folder.path))
                stack.enter_context(run.folder.owned())
            if not self._can_go_on(run.state):  # again, because its last owner may just have finished it
                return self._show(run)
            record = self._recorded(run)
            record.require(None if self._servers else [tool.name for tool in self._given])
            equipment = stack.enter_context(self._at_work(run.result_type or record.result_type()))
            record.require(list(equipment.config.traits))
            Inbox(run.folder).discard_stop()  # it was meant for the last owner
            observers = self._drive(run.folder, equipment, *record.resumed(equipment.config))
        return observers.ended()

    def fork(self, run: RunHandle, at: int, request: str | None) -> RunHandle:
        source = replay.after_iteration(run.folder, at)
        result_type = run.result_type or self._recorded(run).result_type()
        added = None if request is None else Wording.of(request).prompt
        return self._begin(lambda configured: opening.branch(source, added, configured), result_type, run.folder)

    def dry_run(self, run_request: RunRequest) -> str:
        with self._equipped(run_request.returns, prepared=False) as equipment:
            configured = equipment.config
        state = begin(Record(1, 0, self._opened(run_request, configured)), Record(2, 0, configured))
        sent = messages.request(state, budget.ask(state).request, lambda _: None)
        tools = state.tools if sent.tools else ["No schemas are sent. The model acts by writing a Python block."]
        return text.dry_run(configured.model, list(sent.messages), tools, state.prompt_tokens, state.limits.window)

    def _recorded(self, run: RunHandle, into: str | None = None) -> RecordedRun:
        return RecordedRun(run, self._ownership, self._syntax, into)

    def _verdict(self, run: RunHandle, run_request: RunRequest) -> str:
        if not run.state.ended and run.folder.has_owner:
            raise run.folder.busy()
        record = self._recorded(run, run_request.into)
        case = reuse.Case(
            run=run.id,
            state=run.state,
            status=run.status,
            changed=record.changed(run_request, self._terms(run_request)),
            missing=record.missing(),
            has_room=self._can_go_on(run.state),
            origin=run_request.origin,
            attended=self._view.attended,
            only=self._settings.reuse == "only",
        )
        return reuse.verdict(case, self._syntax)

    def _can_go_on(self, state: State) -> bool:
        if state.ended and state.ended.status.endswith("_capped"):
            limits = self._settings.limits(None)
            return not budget.exhausted(replace(state, config=state.config.model_copy(update={"limits": limits})))
        return not state.ended or state.ended.status != "done"

    def _show(self, run: RunHandle, into: str | None = None, as_answer: bool = False) -> RunHandle:
        transcript = Transcript.read(run.folder)
        transcript.preface, refusal = self._recorded(run, into).replayed(self._restores)
        self._view.show(transcript)
        if refusal and as_answer:
            raise refusal
        return run

    def _begin(
        self,
        open_with: Callable[[Configured], Opened],
        result_type: ResultType | None,
        carried: RunFolder | None,
        known: Iterable[RunFolder] = (),
    ) -> RunHandle:
        if self._settings.reuse == "only":
            never = reuse.NEVER_START.format(self._syntax)
            raise Refusal(f"No run of this request is on record in {self._store.path}, and {never}.")
        choice.choose(self._settings)  # the lack of a model is refused before anything is stored
        self._store.prepare()
        with self._at_work(result_type) as equipment, ExitStack() as locks:
            opened = open_with(equipment.config)
            with writing(self._store.path), self._store.locked():
                if opened.key and (rivals := [run for run in self._store.keyed(opened.key) if run not in known]):
                    raise rivals[0].busy()
                folder = self._store.new_run()
                locks.enter_context(folder.owned())
                if carried:
                    folder.inherit(carried, opened.steps_before)
                returns = result_type and TypedResult(folder, self._ownership.namespace).save_type(result_type)
                journal.create(folder.journal, opened.model_copy(update={"returns": returns}), equipment.config)
                if opened.key:
                    folder.mark(opened.key)
            with writing(folder.path):
                observers = self._drive(folder, equipment)
        return observers.ended()

    @contextmanager
    def _at_work(self, result_type: ResultType | None) -> Iterator[Equipment]:
        choice.choose(self._settings)
        # The view comes first, because a model takes seconds to load.
        with self._view, self._equipped(result_type) as equipment:
            yield equipment

    @contextmanager
    def _equipped(self, result_type: ResultType | None, prepared: bool = True) -> Iterator[Equipment]:
        models = choice.connect(self._settings)
        if prepared:
            models.prepare()
        with startup.connected(self._servers) as served:
            tools = Toolbox([*self._given, *served], Submit(result_type) if result_type else None)
            yield Equipment(models, tools, opening.configure(self._settings, models, tools, config.agents_file()))

    def _drive(self, folder: RunFolder, equipment: Equipment, *news: Event) -> Observers:
        transcript = Transcript.read(folder)
        state = transcript.state
        run = RunHandle(folder)
        interrupts = Interrupts(self.stop_signal)
        observers = Observers(self._view, run, self._on_event)
        self._view.begin(transcript, interrupts)
        self.stop_signal.connect(Inbox(folder), self._settings.hard_timeout)
        workspace = KernelWorkspace(self._ownership, interrupts, folder, self._settings)
        performer = Performer(equipment.models, equipment.tools, workspace, folder, self.stop_signal, observers)
        with interrupts.handled(), closing(journal.Journal(folder.journal)) as records:
            for event in (*news, *opening.warnings(self._settings, equipment.models.main.facts())):
                state = commit(state, records, observers, event)
            drive(state, records, performer, observers)
        if submit := equipment.tools.submit:
            run.result_type = submit.result_type
            run.live_value = submit.accepted
        return observers

    def _opened(self, run_request: RunRequest, configured: Configured) -> Opened:
        # The template names variables, and the prompt the files whose names those hold.
        scene = self._ownership.scene(f"{run_request.wording.prompt}\n{run_request.wording.template}", self._settings)
        cells = variables.cells(self._ownership.namespace) if self._settings.context == "notebook" else ()
        return opening.open_with(run_request, self._terms(run_request), configured, scene, cells)

    def _terms(self, run_request: RunRequest) -> Terms:
        """Return the inputs that are known before a run starts.

        A server counts by its name, so that a recorded answer need not start it.
        """
        return Terms(
            spelled=dict(run_request.wording.spelled),
            returns=reuse.digest(run_request.returns.name + run_request.returns.schema) if run_request.returns else "",
            tools=tuple(sorted([*(tool.name for tool in self._given), *(f"{name}__*" for name in self._servers)])),
            instructions=reuse.digest(f"{self._settings.instructions or ''}\n{config.agents_file().strip()}"),
        )
