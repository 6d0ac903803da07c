"""Starts, resumes or shows a run. The magic, the command line, `Agent` and `Agent.map` all come through here.

Theory of operation
-------------------
A request that has a name, or comes from a cell, has a *key*, by which its earlier runs are found:

    request ── no recorded run, or reuse=never ───────────────────────────► begin ──┐
       │                                                                      ▲     │
       └─► `reuse.policy.verdict` ─┬─ its inputs have changed ──────────────────┘     ├─► drive ─► ended
                                 ├─ crashed, failed, timed out or parked, ─► resume ┘
                                 │  or capped below today's caps
                                 └─ any other ending ─► show: no model or tool is called

Of several records of one request, the newest whose inputs match is used. An undone run is no record of an answer.
A run that the user's key did not sign is shown, and goes on only through `resume`.

A `Refusal` leaves the choice to the user: where a new run would repeat effects, where `reuse=only` forbids one, and
where an answer's inputs cannot be checked and nobody is watching. A run that has an owner is refused as busy.

Two locks make sure that a run has one driver. The store's is held while a run is created, so that two requests with one
key cannot both begin. The run's own is held for as long as it is driven, and the system frees it when its process dies:
a run that has neither an end nor an owner has crashed.

Whatever can be refused (no model, a missing tool, a first request that is too long) is refused before a run is stored.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass, replace

from jazz_nb import kernel_state, scene, telemetry
from jazz_nb.common.errors import Refusal
from jazz_nb.common.formatting import digest
from jazz_nb.common.template import words_in
from jazz_nb.execution.interrupt import Interrupts
from jazz_nb.execution.typed_result import TypedResult
from jazz_nb.execution.workspace import KernelWorkspace
from jazz_nb.guards import budget
from jazz_nb.handle import RunHandle
from jazz_nb.launch.observers import Observers, OnEvent
from jazz_nb.loop import messages, opening
from jazz_nb.loop.driver import commit, drive
from jazz_nb.loop.perform import Performer
from jazz_nb.loop.ports import Observer
from jazz_nb.loop.request import RunRequest, Wording
from jazz_nb.loop.stop import StopSignal
from jazz_nb.models import choice
from jazz_nb.notebook import origin, signposts
from jazz_nb.notebook.users_notebook import notebook_of
from jazz_nb.observe.audit.files import Files
from jazz_nb.observe.ownership import Ownership
from jazz_nb.record import lessons
from jazz_nb.record.events import Configured, Event, Opened, Record, Resumed, Terms, Warned
from jazz_nb.record.transitions import begin
from jazz_nb.reuse import policy, recorded
from jazz_nb.reuse.recorded import RecordedRun
from jazz_nb.run import Run
from jazz_nb.settings import config
from jazz_nb.settings.definitions import Settings
from jazz_nb.settings.resuming import for_a_resume
from jazz_nb.settings.syntax import MAGIC, PYTHON, Syntax
from jazz_nb.store import journal, past_cells, replay
from jazz_nb.store.folder import RunFolder, Store, writing
from jazz_nb.store.inbox import Inbox
from jazz_nb.tools import functions, mcp, skills
from jazz_nb.tools.built_in import Submit
from jazz_nb.tools.result_type import ResultType
from jazz_nb.tools.toolbox import Toolbox
from jazz_nb.undo.assignment import Assignment
from jazz_nb.values import variables
from jazz_nb.values.fingerprints import Reader
from jazz_nb.views import text
from jazz_nb.views.live import View
from jazz_nb.views.transcript import Transcript


@dataclass(frozen=True, slots=True)
class Equipment:
    models: choice.Models
    tools: Toolbox
    config: Configured
    warnings: list[str]


class Launch:
    """Launches one run.

    With `restores` off, a recorded answer leaves its variables on disk. With `tells_of_runs`, the notebook that the
    model sees has the earlier agent cells too. `into` is the variable that gets the result.
    """

    def __init__(
        self,
        settings: Settings,
        ownership: Ownership,
        view: View,
        tools: Iterable[object] = (),
        on_event: OnEvent | None = None,
        restores: bool = True,
        syntax: Syntax = PYTHON,
        tells_of_runs: bool = False,
        into: str | None = None,
    ) -> None:
        self.stop_signal = StopSignal()
        self._settings = config.with_kernel_rules(settings)
        self._ownership = ownership
        self._view = view
        self._on_event = on_event
        self._restores = restores
        self._syntax = syntax
        self._into = into
        self._given = functions.given(tools)
        self._servers = mcp.addresses(settings.mcp)
        self._store = Store(settings.store)
        self._reader = Reader(ownership.namespace)
        self._notebook = notebook_of(ownership.namespace, tells_of_runs) if settings.context == "notebook" else None
        ownership.review(self._reader)

    def start(self, run_request: RunRequest) -> RunHandle:
        self._ownership.hand_over(run_request.wording.template)
        known = self._store.keyed(run_request.key) if run_request.key else []
        elsewhere = (folder for folder in run_request.elsewhere if folder.has_key(run_request.key))
        candidates = sorted({*known, *elsewhere}, key=lambda folder: folder.id, reverse=True)
        if self._settings.reuse != "never" and (found := self._best_record(candidates, run_request)):
            record, case = found
            match policy.verdict(case, self._syntax):
                case "show":
                    return self._show(record, as_answer=True)
                case "resume":
                    return self.resume(record.run)
        carried = run_request.follows if run_request.carries else None
        return self._begin(
            lambda configured: self._opened(run_request, configured), run_request.returns, carried, known
        )

    def resume(self, run: RunHandle) -> RunHandle:
        """Go on with a run. A run that is done, or has nothing left to spend, is shown as it is."""
        if run.state.undo:
            raise Refusal(f"Run {run.id} was undone, so it cannot go on. Make its request again.")
        if not self._can_go_on(run):
            return self._show(self._recorded(run))
        with ExitStack() as stack:
            stack.enter_context(writing(run.folder.path))
            stack.enter_context(run.folder.owned())
            if run.state.undo or not self._can_go_on(run):  # its last owner has just finished with it
                stack.close()
                return self.resume(run)
            model = choice.connect(self._settings).main.facts().name
            self._settings = for_a_resume(self._settings, run.state.root.config, run.is_signed, model)
            self._ownership.hand_over(run.opened.template, except_for=run.state.run_changes.made)
            record = self._recorded(run)
            record.require(None if self._servers else [tool.name for tool in self._given])
            equipment = stack.enter_context(self._at_work(run.result_type or record.result_type()))
            record.require(list(equipment.config.traits))
            Inbox(run.folder).discard_stop()  # it was meant for the last owner
            here = origin.here(self._settings.store, self._ownership.namespace)
            news = record.resumed(lessons.remembered(run.state, equipment.config), here)
            del record  # it holds the values that it has compared
            observers = self._drive(run.folder, equipment, *news)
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

    def _recorded(self, run: RunHandle) -> RecordedRun:
        return RecordedRun(run, self._ownership, self._syntax, self._reader, self._into)

    def _best_record(
        self, candidates: list[RunFolder], run_request: RunRequest
    ) -> tuple[RecordedRun, policy.Case] | None:
        """Return the newest record whose inputs match or, failing that, the newest. An undo ends the search."""
        newest = None
        for run in recorded.find(candidates, run_request, self._syntax):
            if not run.state.ended and run.folder.has_owner:
                raise run.folder.busy()
            run.result_type = run_request.returns
            record = self._recorded(run)
            case = self._case(record, run_request)
            if newest and policy.may_stand_in(case) and record.has_its_snapshots:
                return record, case
            newest = newest or (record, case)
            if not case.changed and (run.state.undo or not case.missing):
                break
        return newest

    def _case(self, record: RecordedRun, run_request: RunRequest) -> policy.Case:
        run = record.run
        return policy.Case(
            run=run.id,
            state=run.state,
            status=run.status,
            changed=record.inputs.changed(run_request, self._terms(run_request)),
            missing=record.inputs.missing(),
            has_room=self._can_go_on(run),
            origin=run_request.origin,
            attended=self._view.attended,
            only=self._settings.reuse == "only",
            is_signed=run.is_signed,
        )

    def _can_go_on(self, run: RunHandle) -> bool:
        state = run.state
        if state.ended and state.ended.status.endswith("_capped"):
            limits = for_a_resume(self._settings, state.root.config, run.is_signed).limits(None)
            return not budget.exhausted(replace(state, config=state.config.model_copy(update={"limits": limits})))
        return not state.ended or state.ended.status != "done"

    def _show(self, record: RecordedRun, as_answer: bool = False) -> RunHandle:
        record.run.namespace = self._ownership.namespace
        record.run.was_driven = False
        signposts.put_up(record.run.folder)
        self._ownership.hand_over(record.run.opened.template)
        preface, refusal = record.replayed(self._restores)
        if not (refusal and as_answer):
            self._assign(record.run, Observer(), record.run.folder.owned())
        transcript = Transcript.read(record.run.folder)
        transcript.preface = preface
        self._view.show(transcript)
        if refusal and as_answer:
            raise refusal
        return record.run

    def _begin(
        self,
        open_with: Callable[[Configured], Opened],
        result_type: ResultType | None,
        carried: RunFolder | None,
        known: Iterable[RunFolder] = (),
    ) -> RunHandle:
        if self._settings.reuse == "only":
            never = policy.NEVER_START.format(self._syntax)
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
                self._record_past_cells(folder)
                journal.create(folder.journal, opened.model_copy(update={"returns": returns}), equipment.config)
                if opened.key:
                    folder.mark(opened.key)
            with writing(folder.path):
                observers = self._drive(folder, equipment)
        return observers.ended()

    def _record_past_cells(self, folder: RunFolder) -> None:
        if notebook := notebook_of(self._ownership.namespace):
            runs = {item.number: item.run.id for item in kernel_state.current.past if not item.run.state.undo}
            past_cells.write(folder, notebook.past_cells(runs))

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
        with mcp.connected(self._servers, self.stop_signal) as served:
            submit = Submit(result_type) if result_type else None
            found = skills.find()
            tools = Toolbox(
                [*self._given, *served.tools],
                submit,
                self._has_someone_to_ask,
                self._notebook,
                is_in_a_cell=self._syntax is MAGIC,
                skills=list(found.skills.values()),
            )
            configured = opening.configure(self._settings, models, tools, config.agents_file(), served.instructions)
            warnings = [*opening.warnings(self._settings, models), *served.warnings, *found.warnings]
            yield Equipment(models, tools, configured, warnings)

    @property
    def _has_someone_to_ask(self) -> bool:
        return self._settings.expects_questions or (self._view.attended and self._settings.question_timeout > 0)

    def _drive(self, folder: RunFolder, equipment: Equipment, *news: Event) -> Observers:
        self._reader = Reader(self._ownership.namespace)  # it holds what it has read, which a step may want to free
        signposts.put_up(folder)
        transcript = Transcript.read(folder)
        state = transcript.state
        run = RunHandle(folder)
        run.namespace = self._ownership.namespace
        run.was_driven = True
        is_a_resume = any(isinstance(event, Resumed) for event in news)
        interrupts = Interrupts(self.stop_signal)
        self._view.begin(transcript, interrupts)
        self.stop_signal.connect(Inbox(folder), self._settings.hard_timeout)
        workspace = KernelWorkspace(self._ownership, interrupts, folder, self._settings, state.run_changes)
        with (
            interrupts.handled(),
            telemetry.following(folder, state, equipment.models) as spans,
            closing(journal.Journal(folder.journal, adopts=is_a_resume)) as records,
        ):
            observers = Observers(self._view, spans, run, self._on_event, self._settings.expects_questions)
            performer = Performer(equipment.models, equipment.tools, workspace, folder, self.stop_signal, observers)
            for event in (*news, *(Warned(text=warning) for warning in equipment.warnings)):
                state = commit(state, records, observers, event)
            drive(state, records, performer, observers)
        if submit := equipment.tools.submit:
            run.result_type = submit.result_type
            run.live_value = submit.accepted
        self._assign(run, self._view, nullcontext())
        return observers

    def _assign(self, run: RunHandle, observer: Observer, owning: AbstractContextManager[None]) -> None:
        if self._into and run.status == "done":
            result = Run(run).value if run.state.value else run.answer
            assignment = Assignment(self._into, run.folder, run.state, self._ownership, self._settings)
            assignment.carry_out(result, observer, owning)

    def _opened(self, run_request: RunRequest, configured: Configured) -> Opened:
        # The template names variables, and the prompt the files whose names those hold.
        request = f"{run_request.wording.prompt}\n{run_request.wording.template}"
        namespace = self._ownership.namespace
        surveyed = self._ownership.scene(request, self._settings)
        opened = opening.open_with(
            run_request, self._terms(run_request), configured, surveyed, self._notebook, self._store
        )
        opened = opened.model_copy(update={"folder": Files(self._store.path).key_of_home})
        if not (surveyed and opened.key):
            return opened
        said = getattr(opened.history[-1], "text", "")  # a large namespace does not all fit in the first request
        names = variables.visible(namespace).keys() & words_in(f"{said}\n{request}")
        return opened.model_copy(update={"described": scene.digests(namespace, sorted(names), request)})

    def _terms(self, run_request: RunRequest) -> Terms:
        """Return the inputs that are known before a run starts.

        A server counts by its name, so that a recorded answer need not start it.
        """
        return Terms(
            spelled=dict(run_request.wording.spelled),
            returns=digest(run_request.returns.name + run_request.returns.schema) if run_request.returns else "",
            tools=tuple(sorted([*(tool.name for tool in self._given), *(f"{name}__*" for name in self._servers)])),
            instructions=digest(f"{self._settings.instructions or ''}\n{config.agents_file().strip()}"),
            earlier=dict(run_request.earlier),
        )
