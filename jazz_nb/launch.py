"""What a door's request comes to: a new run, a resumed one or a recorded one. Every door comes through here."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace

from jazz_nb import config, recall
from jazz_nb.audience import Audience, OnEvent
from jazz_nb.core import prompt, reuse
from jazz_nb.core.errors import Refusal
from jazz_nb.core.events import Configured, Event, Opened, Record, Terms
from jazz_nb.core.guards import budget
from jazz_nb.core.settings import Settings
from jazz_nb.core.state import State
from jazz_nb.core.transitions import begin
from jazz_nb.kernel import variables
from jazz_nb.kernel.interrupt import Interrupts
from jazz_nb.kernel.keep.results import Results
from jazz_nb.kernel.workspace import KernelWorkspace, Variables
from jazz_nb.recall import Recall
from jazz_nb.run import Run
from jazz_nb.runtime import opening
from jazz_nb.runtime.brake import Brake
from jazz_nb.runtime.brief import Brief, Wording
from jazz_nb.runtime.driver import commit, drive
from jazz_nb.runtime.effects import Effects
from jazz_nb.runtime.models import choice
from jazz_nb.runtime.tools import functions, servers
from jazz_nb.runtime.tools.box import Toolbox
from jazz_nb.runtime.tools.shapes import Shape
from jazz_nb.runtime.tools.submit import Submit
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
    """Good for one run. With `restores` off, a recorded answer leaves its variables on disk."""

    def __init__(
        self,
        settings: Settings,
        scope: Variables,
        view: View,
        tools: Iterable[object] = (),
        on_event: OnEvent | None = None,
        restores: bool = True,
    ) -> None:
        self.brake = Brake()
        self._settings = config.with_kernel_rules(settings)
        self._scope, self._view, self._on_event, self._restores = scope, view, on_event, restores
        self._given, self._servers = functions.given(tools), servers.addresses(settings.mcp)
        self._store = Store(settings.store)

    def start(self, brief: Brief) -> Run:
        known = self._store.keyed(brief.key) if brief.key else []
        if self._settings.reuse != "never" and (run := recall.find(known, brief)):
            run._shape = brief.returns
            match self._verdict(run, brief):
                case "show":
                    return self._show(run, brief.into, as_answer=True)
                case "resume":
                    return self.resume(run)
        carried = brief.follows if brief.carries else None
        return self._begin(lambda configured: self._opened(brief, configured), brief.returns, carried, known)

    def resume(self, run: Run) -> Run:
        """A run that is done, or has nothing left to spend, is shown as it is."""
        with ExitStack() as stack:
            if self._can_go_on(run._state):
                stack.enter_context(writing(run._folder.path))
                stack.enter_context(run._folder.owned())
            if not self._can_go_on(run._state):  # again, because its last owner may just have finished it
                return self._show(run)
            record = Recall(run, self._scope)
            record.require(None if self._servers else [tool.name for tool in self._given])
            equipment = stack.enter_context(self._at_work(run._shape or record.shape()))
            record.require(list(equipment.config.traits))
            Inbox(run._folder).discard_stop()  # it was meant for the last owner
            audience = self._drive(run._folder, equipment, *record.resumed(equipment.config))
        return audience.ended()

    def fork(self, run: Run, at: int, request: str | None) -> Run:
        source, shape = replay.after_iteration(run._folder, at), run._shape or Recall(run, self._scope).shape()
        added = None if request is None else Wording.of(request).prompt
        return self._begin(lambda configured: opening.branch(source, added, configured), shape, run._folder)

    def dry_run(self, brief: Brief) -> str:
        with self._equipped(brief.returns, prepared=False) as equipment:
            configured = equipment.config
        state = begin(Record(1, 0, self._opened(brief, configured)), Record(2, 0, configured))
        sent = prompt.request(state, budget.ask(state).request, lambda _: None)
        tools = state.tools if sent.tools else ["No schemas are sent. The model acts by writing a Python block."]
        return text.dry_run(configured.model, list(sent.messages), tools, state.prompt_tokens, state.limits.window)

    def _verdict(self, run: Run, brief: Brief) -> str:
        if not run._state.ended and run._folder.has_owner:
            raise run._folder.busy()
        record = Recall(run, self._scope, brief.into)
        case = reuse.Case(
            run=run.id,
            state=run._state,
            status=run.status,
            changed=record.changed(brief, self._terms(brief)),
            missing=record.missing(),
            has_room=self._can_go_on(run._state),
            origin=brief.origin,
            attended=self._view.attended,
            only=self._settings.reuse == "only",
        )
        return reuse.verdict(case)

    def _can_go_on(self, state: State) -> bool:
        if state.ended and state.ended.status.endswith("_capped"):
            limits = self._settings.limits(None)
            return not budget.exhausted(replace(state, config=state.config.model_copy(update={"limits": limits})))
        return not state.ended or state.ended.status != "done"

    def _show(self, run: Run, into: str | None = None, as_answer: bool = False) -> Run:
        transcript = Transcript.read(run._folder)
        transcript.preface, refusal = Recall(run, self._scope, into).replayed(self._restores)
        self._view.show(transcript)
        if refusal and as_answer:
            raise refusal
        return run

    def _begin(
        self,
        open_with: Callable[[Configured], Opened],
        shape: Shape | None,
        carried: RunFolder | None,
        known: Iterable[RunFolder] = (),
    ) -> Run:
        if self._settings.reuse == "only":
            raise Refusal(f"No run of this request is on record in {self._store.path}, and {reuse.NEVER_START}.")
        choice.choose(self._settings)  # the lack of a model is refused before anything is stored
        self._store.prepare()
        with self._at_work(shape) as equipment, ExitStack() as ownership:
            opened = open_with(equipment.config)
            with writing(self._store.path), self._store.locked():
                if opened.key and (rivals := [run for run in self._store.keyed(opened.key) if run not in known]):
                    raise rivals[0].busy()
                folder = self._store.new_run()
                ownership.enter_context(folder.owned())
                if carried:
                    folder.inherit(carried, opened.steps_before)
                returns = shape and Results(folder, self._scope.namespace).save_type(shape)
                journal.create(folder.journal, opened.model_copy(update={"returns": returns}), equipment.config)
                if opened.key:
                    folder.mark(opened.key)
            with writing(folder.path):
                audience = self._drive(folder, equipment)
        return audience.ended()

    @contextmanager
    def _at_work(self, shape: Shape | None) -> Iterator[Equipment]:
        choice.choose(self._settings)
        with self._view, self._equipped(shape) as equipment:  # the view first, because a model takes seconds to load
            yield equipment

    @contextmanager
    def _equipped(self, shape: Shape | None, prepared: bool = True) -> Iterator[Equipment]:
        models = choice.connect(self._settings)
        if prepared:
            models.prepare()
        with servers.connected(self._servers) as served:
            tools = Toolbox([*self._given, *served], Submit(shape) if shape else None)
            yield Equipment(models, tools, opening.configure(self._settings, models, tools, config.agents_file()))

    def _drive(self, folder: RunFolder, equipment: Equipment, *news: Event) -> Audience:
        transcript, run, interrupts = Transcript.read(folder), Run(folder), Interrupts(self.brake)
        state, audience = transcript.state, Audience(self._view, run, self._on_event)
        self._view.begin(transcript, interrupts)
        self.brake.connect(Inbox(folder), self._settings.hard_timeout)
        workspace = KernelWorkspace(self._scope, interrupts, folder, self._settings)
        effects = Effects(equipment.models, equipment.tools, workspace, folder, self.brake, audience)
        with interrupts.handled(), closing(journal.Journal(folder.journal)) as records:
            for event in (*news, *opening.warnings(self._settings, equipment.models.main._facts())):
                state = commit(state, records, audience, event)
            drive(state, records, effects, audience)
        if submit := equipment.tools.submit:
            run._shape, run._values = submit.shape, submit.accepted
        return audience

    def _opened(self, brief: Brief, configured: Configured) -> Opened:
        # The template names variables, and the prompt the files whose names those hold.
        scene = self._scope.scene(f"{brief.wording.prompt}\n{brief.wording.template}", self._settings)
        cells = variables.cells(self._scope.namespace) if self._settings.context == "notebook" else ()
        return opening.open_with(brief, self._terms(brief), configured, scene, cells)

    def _terms(self, brief: Brief) -> Terms:
        """A server counts by its name, so that a recorded answer need not start it."""
        return Terms(
            spelled=dict(brief.wording.spelled),
            returns=reuse.digest(brief.returns.name + brief.returns.schema) if brief.returns else "",
            tools=tuple(sorted([*(tool.name for tool in self._given), *(f"{name}__*" for name in self._servers)])),
            instructions=reuse.digest(f"{self._settings.instructions or ''}\n{config.agents_file().strip()}"),
        )
