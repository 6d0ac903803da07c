"""Starts, resumes or shows a run. The magic, the command line, `Agent` and `Agent.map` all come through here.

Theory of operation
-------------------
A request that has a name, or comes from a cell, has a *key*, by which its earlier runs are found:

    request ── no recorded run, or reuse=never ──────────────────────────────► begin ──┐
       │                                                                         ▲      │
       └─► `reuse.choosing` ─┬─ the question has changed ────────────────────────┤      ├─► drive ─► ended
                             ├─ its code can run again ─── with that as a recipe ┘      │
                             ├─ crashed, failed, timed out, parked or capped ─► resume ─┘
                             └─ any other ─► show: no model or tool is called

A run that the user's key did not sign is shown, and goes on only through `resume`.

A `Refusal` leaves the choice to the user: where a new run would repeat effects, where `reuse=only` forbids one, and
where an answer's inputs cannot be checked and nobody is watching. A run that has an owner is refused as busy.

Two locks make sure that a run has one driver. The store's is held while a run is created, so that two requests with one
key cannot both begin. The run's own is held for as long as it is driven, and the system frees it when its process dies:
a run that has neither an end nor an owner has crashed.

Whatever can be refused (no model, a missing tool, a first request that is too long) is refused before a run is stored.
"""

import shutil
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from dataclasses import replace
from functools import partial

from jazz_nb import kernel_state, scene, telemetry
from jazz_nb.common.errors import Refusal
from jazz_nb.common.formatting import digest
from jazz_nb.common.template import words_in
from jazz_nb.execution.interrupt import Interrupts
from jazz_nb.execution.typed_result import TypedResult
from jazz_nb.execution.workspace import KernelWorkspace
from jazz_nb.guards import budget
from jazz_nb.handle import RunHandle
from jazz_nb.launch.equipment import Equipment, equipped
from jazz_nb.launch.observers import Observers, OnEvent, tell_of_the_end
from jazz_nb.loop import messages, opening
from jazz_nb.loop.driver import commit, drive
from jazz_nb.loop.perform import Performer
from jazz_nb.loop.ports import Observer
from jazz_nb.loop.request import RunRequest, Wording
from jazz_nb.loop.stop import StopSignal
from jazz_nb.models import choice
from jazz_nb.notebook import belonging, origin, signposts
from jazz_nb.notebook.users_notebook import notebook_of
from jazz_nb.observe.audit.files import Files
from jazz_nb.observe.ownership import Ownership
from jazz_nb.record import lessons
from jazz_nb.record.events import Configured, Event, Opened, Recipe, Record, Resumed, Terms, Warned
from jazz_nb.record.transitions import begin
from jazz_nb.reuse import executions, policy, recorded
from jazz_nb.reuse.choosing import Halt, Records, Resume, RunAgain, Show, can_go_on
from jazz_nb.reuse.inputs import Asking
from jazz_nb.reuse.judging import Judge
from jazz_nb.reuse.recorded import RecordedRun
from jazz_nb.run import Run
from jazz_nb.settings import config
from jazz_nb.settings.definitions import Settings
from jazz_nb.settings.resuming import for_a_resume
from jazz_nb.settings.syntax import MAGIC, PYTHON, Syntax
from jazz_nb.store import journal, past_cells, replay
from jazz_nb.store.folder import RunFolder, Store, writing
from jazz_nb.store.inbox import Inbox
from jazz_nb.tools import functions, mcp
from jazz_nb.tools.built_in import Skill, Submit
from jazz_nb.tools.functions import GivenTool
from jazz_nb.tools.result_type import ResultType
from jazz_nb.tools.toolbox import Toolbox
from jazz_nb.undo.assignment import Assignment
from jazz_nb.values import variables
from jazz_nb.values.fingerprints import Reader
from jazz_nb.views import text
from jazz_nb.views.live import Unseen, View
from jazz_nb.views.notices import Notice
from jazz_nb.views.transcript import Transcript


class Launch:
    """Launches one run.

    With `restores` off, a recorded answer leaves its variables on disk. With `tells_of_runs`, the notebook that the
    model sees has the earlier agent cells too. `into` is the variable that gets the result. With `runs_again` off, a
    recorded run goes by its inputs alone.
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
        runs_again: bool = True,
    ) -> None:
        self.stop_signal = StopSignal()
        self._settings = config.with_kernel_rules(settings)
        self._ownership = ownership
        self._view = view
        self._on_event = on_event
        self._restores = restores
        self._syntax = syntax
        self._into = into
        self._runs_again = runs_again
        self._given = functions.given(tools)
        self._servers = mcp.addresses(settings.mcp)
        self._store = Store(settings.store)
        self._reader = Reader(ownership.namespace)
        self._notebook = notebook_of(ownership.namespace, tells_of_runs) if settings.context == "notebook" else None
        ownership.review(self._reader)

    def start(self, run_request: RunRequest) -> RunHandle:
        self._ownership.hand_over(run_request.wording.template)
        known = self._store.keyed(run_request.key) if run_request.key else []
        match decision := self._records(run_request, known).decide(self._view.attended, self._runs_again):
            case Halt(record, refusal):
                self._view.halted(record.work.transcript, can_run_anew=self._syntax is MAGIC)
                raise refusal
            case Show(record, warning):
                return self._show(record, as_answer=True, warning=warning)
            case Resume(record):
                return self.resume(record.run)
            case RunAgain() if run := self._run_again(run_request, known, decision):
                return self._ended(run)
        if self._settings.reuse == "only":
            never = policy.NEVER_START.format(self._syntax)
            raise Refusal(f"No run of this request is on record in {self._store.path}, and {never}.")
        choice.choose(self._settings)  # the lack of a model is refused before anything is stored
        return self._ended(self._begin_request(run_request, known, self._view))

    def resume(self, run: RunHandle) -> RunHandle:
        """Go on with a run. A run that is done, or has nothing left to spend, is shown as it is."""
        if run.state.undo:
            raise Refusal(f"Run {run.id} was undone, so it cannot go on. Make its request again.")
        if not can_go_on(run, self._settings):
            if belonging.is_orphaned(run.folder):
                belonging.take(run.folder)
            return self._show(self._recorded(run))
        with ExitStack() as stack:
            stack.enter_context(writing(run.folder.path))
            stack.enter_context(run.folder.owned())
            if run.state.undo or not can_go_on(run, self._settings):  # its last owner has just finished with it
                stack.close()
                return self.resume(run)
            model = choice.connect(self._settings).main.facts().name
            self._settings = for_a_resume(self._settings, run.state.root.config, run.is_signed, model)
            self._ownership.hand_over(run.opened.template, except_for=run.state.run_changes.made)
            record = self._recorded(run)
            try:
                record.require(None if self._servers else [tool.name for tool in self._given])
            except Refusal:
                stack.close()
                self._view.halted(record.work.transcript, can_run_anew=False)
                raise
            stack.enter_context(self._view)
            equipment = stack.enter_context(self._equipped(run.result_type or record.result_type()))
            record.require(list(equipment.config.traits))
            Inbox(run.folder).discard_stop()  # it was meant for the last owner
            belonging.take(run.folder)
            here = origin.here(self._settings.store, self._ownership.namespace)
            news = record.resumed(lessons.remembered(run.state, equipment.config), here)
            del record  # it holds the values that it has compared
            driven = self._drive(run.folder, equipment, self._view, news)
        return self._ended(driven)

    def fork(self, run: RunHandle, at: int, request: str | None) -> RunHandle:
        source = replay.after_iteration(run.folder, at)
        result_type = run.result_type or self._recorded(run).result_type()
        added = None if request is None else Wording.of(request).prompt
        choice.choose(self._settings)
        open_with = partial(opening.branch, source, added)
        return self._ended(self._begin(open_with, self._equipped(result_type), self._view, run.folder))

    def dry_run(self, run_request: RunRequest) -> str:
        with self._equipped(run_request.returns, prepared=False) as equipment:
            configured = equipment.config
        state = begin(Record(1, 0, self._opened(run_request, None, configured)), Record(2, 0, configured))
        sent = messages.request(state, budget.ask(state).request, lambda _: None)
        tools = state.tools if sent.tools else ["No schemas are sent. The model acts by writing a Python block."]
        return text.dry_run(configured.model, list(sent.messages), tools, state.prompt_tokens, state.limits.window)

    def _recorded(self, run: RunHandle, asking: Asking | None = None) -> RecordedRun:
        return RecordedRun(run, self._ownership, self._syntax, self._reader, self._into, asking)

    def _records(self, run_request: RunRequest, known: Sequence[RunFolder]) -> Records:
        elsewhere = (folder for folder in run_request.elsewhere if folder.has_key(run_request.key))
        candidates = sorted({*known, *elsewhere}, key=lambda folder: folder.id, reverse=True)
        runs = recorded.find(candidates, run_request, self._syntax) if self._settings.reuse != "never" else ()
        asking = Asking(run_request, self._terms(run_request))
        found = (self._recorded(run, asking) for run in runs)
        return Records(found, run_request, self._settings, self._ownership, self._syntax)

    def _run_again(self, run_request: RunRequest, known: Sequence[RunFolder], again: RunAgain) -> RunHandle | None:
        """Return nothing if it was only a try, and has been taken back whole. Such a run is forgotten."""
        if not again.recipe.is_a_try:
            return self._begin_request(run_request, known, self._view, again)
        run = self._begin_request(run_request, known, Unseen(), again)
        taken_back = run.state.taken_back
        if taken_back and run.status == "failed" and not (taken_back.remaining or run.state.effects):
            shutil.rmtree(run.folder.path)
            return None
        self._view.show(Transcript.read(run.folder))
        return run

    def _show(self, record: RecordedRun, as_answer: bool = False, warning: str = "") -> RunHandle:
        run = record.run
        run.namespace = self._ownership.namespace
        run.was_driven = False
        signposts.put_up(run.folder)
        self._ownership.hand_over(run.opened.template)
        restores = self._restores and not run.state.edits  # its steps were tries of a cell that now runs itself
        preface, refusal = record.replayed(restores)
        if not (refusal and as_answer):
            self._assign(run, Observer(), run.folder.owned())
        transcript = Transcript.read(run.folder)
        transcript.preface = [*preface, Notice.of("warning", warning)] if warning else preface
        self._view.show(transcript)
        if refusal and as_answer:
            raise refusal
        if restores and not warning:
            executions.note(run, self._ownership)
        return recorded.standing_for(run)

    def _ended(self, run: RunHandle) -> RunHandle:
        executions.note(run, self._ownership)
        standing = recorded.standing_for(run)
        if run.state.reproduced:
            recorded.replace_earlier_reproductions(run.folder, standing.folder)
        tell_of_the_end(standing, self._on_event)
        return standing

    def _begin_request(
        self, run_request: RunRequest, known: Sequence[RunFolder], view: View, again: RunAgain | None = None
    ) -> RunHandle:
        open_with = partial(self._opened, run_request, again.recipe if again else None)
        equipped = self._equipped(run_request.returns, choice.none(self._settings, again.window) if again else None)
        carried = run_request.follows if run_request.carries else None
        return self._begin(open_with, equipped, view, carried, known, run_request.kept)

    def _begin(
        self,
        open_with: Callable[[Configured], Opened],
        equipped: AbstractContextManager[Equipment],
        view: View,
        carried: RunFolder | None,
        known: Sequence[RunFolder] = (),
        kept_code: str = "",
    ) -> RunHandle:
        self._store.prepare()
        with view, equipped as equipment, ExitStack() as locks:  # the view first: a model takes seconds to load
            opened = open_with(equipment.config)
            with writing(self._store.path), self._store.locked():
                keyed = self._store.keyed(opened.key) if opened.key and not kept_code else []
                rivals = (run for run in keyed if run not in known)
                if rival := next((run for run in rivals if opened.name or not belonging.is_foreign(run)), None):
                    raise rival.busy()
                folder = self._store.new_run()
                locks.enter_context(folder.owned())
                if carried:
                    folder.inherit(carried, opened.steps_before)
                if submit := equipment.tools.submit:
                    returns = TypedResult(folder, self._ownership.namespace).save_type(submit.result_type)
                    opened = opened.model_copy(update={"returns": returns})
                self._record_past_cells(folder)
                journal.create(folder.journal, opened, opening.for_recipe(equipment.config, opened.recipe))
                if opened.key:
                    folder.mark(opened.key)
            with writing(folder.path):
                return self._drive(folder, equipment, view, kept_code=kept_code)

    def _record_past_cells(self, folder: RunFolder) -> None:
        if notebook := notebook_of(self._ownership.namespace):
            standing = (item for item in kernel_state.current.past if not item.run.state.undo)
            runs = {number: item.run.id for item in standing for number in (*item.numbers_before, item.number)}
            past_cells.write(folder, notebook.past_cells(runs))

    def _equipped(
        self, result_type: ResultType | None, stand_in: choice.Models | None = None, prepared: bool = True
    ) -> AbstractContextManager[Equipment]:
        def toolbox(served: Sequence[GivenTool], skills: Sequence[Skill]) -> Toolbox:
            submit = Submit(result_type) if result_type else None
            may_ask = self._settings.expects_questions or (self._view.attended and self._settings.question_timeout > 0)
            return Toolbox([*self._given, *served], submit, may_ask, self._notebook, self._syntax is MAGIC, skills)

        return equipped(self._settings, toolbox, self.stop_signal, stand_in, prepared)

    def _drive(
        self, folder: RunFolder, equipment: Equipment, view: View, news: Sequence[Event] = (), kept_code: str = ""
    ) -> RunHandle:
        self._reader = Reader(self._ownership.namespace)  # it holds what it has read, which a step may want to free
        signposts.put_up(folder)
        transcript = Transcript.read(folder)
        state = transcript.state
        run = RunHandle(folder)
        run.namespace = self._ownership.namespace
        run.was_driven = True
        is_a_resume = any(isinstance(event, Resumed) for event in news)
        interrupts = Interrupts(self.stop_signal)
        view.begin(transcript, interrupts)
        self.stop_signal.connect(Inbox(folder), self._settings.hard_timeout)
        workspace = KernelWorkspace(self._ownership, interrupts, folder, self._settings, state.run_changes)
        with (
            interrupts.handled(),
            telemetry.following(folder, state, equipment.models) as spans,
            closing(journal.Journal(folder.journal, adopts=is_a_resume)) as records,
        ):
            observers = Observers(view, spans, run, self._on_event, self._settings.expects_questions)
            judge = Judge(folder, equipment.consult)
            performer = Performer(
                equipment.models, equipment.tools, workspace, folder, self.stop_signal, observers, judge, kept_code
            )
            for event in (*news, *(Warned(text=warning) for warning in equipment.warnings)):
                state = commit(state, records, observers, event)
            drive(state, records, performer, observers)
        if submit := equipment.tools.submit:
            run.result_type = submit.result_type
            run.live_value = submit.accepted
        self._assign(run, view, nullcontext())
        return run

    def _assign(self, run: RunHandle, observer: Observer, owning: AbstractContextManager[None]) -> None:
        if self._into and run.status == "done":
            result = Run(run).value if run.state.value else run.answer
            assignment = Assignment(self._into, run.folder, run.state, self._ownership, self._settings)
            assignment.carry_out(result, observer, owning)

    def _opened(self, run_request: RunRequest, recipe: Recipe | None, configured: Configured) -> Opened:
        # The template names variables, and the prompt the files whose names those hold.
        request = f"{run_request.wording.prompt}\n{run_request.wording.template}"
        namespace = self._ownership.namespace
        surveyed = self._ownership.scene(request, self._settings, without=recipe.left if recipe else ())
        if recipe:  # the model is to see no output of an earlier execution
            others = [each for each in run_request.exchanges if not each.folder.has_key(run_request.key)]
            run_request = replace(run_request, exchanges=others)
        opened = opening.open_with(
            run_request, self._terms(run_request), configured, surveyed, self._notebook, self._store
        )
        opened = opened.model_copy(update={"folder": Files(self._store.path).key_of_home, "recipe": recipe})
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
