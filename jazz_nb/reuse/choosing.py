"""Which of a request's records to go by, and whether its code runs again."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

from jazz_nb.common.errors import Refusal
from jazz_nb.common.formatting import listed
from jazz_nb.guards import budget
from jazz_nb.handle import RunHandle
from jazz_nb.keep.kept_code import KeptCode
from jazz_nb.loop.request import RunRequest
from jazz_nb.models.model import Model
from jazz_nb.notebook import belonging
from jazz_nb.observe.ownership import Ownership
from jazz_nb.record.events import Call, Recipe
from jazz_nb.reuse import executions, policy, recipes
from jazz_nb.reuse.recorded import RecordedRun
from jazz_nb.settings.definitions import Settings
from jazz_nb.settings.resuming import for_a_resume
from jazz_nb.settings.syntax import Syntax
from jazz_nb.store.folder import RunFolder, Store
from jazz_nb.undo.taking_back import iterators_read

IN_THE_WAY = (
    "Its code did not run again, because it has already changed or used up {names} in this kernel, and that cannot "
    "be put back. First run the cell that makes {names}."
)


@dataclass(frozen=True, slots=True)
class Show:
    record: RecordedRun
    warning: str = ""


@dataclass(frozen=True, slots=True)
class Resume:
    record: RecordedRun


@dataclass(frozen=True, slots=True)
class Halt:
    record: RecordedRun
    refusal: Refusal


@dataclass(frozen=True, slots=True)
class RunAgain:
    recipe: Recipe
    window: int | None = None  # of the model that wrote it, which is likely to be the one that is turned to


Decision = Show | Resume | Halt | RunAgain | None  # with none, the model starts from nothing


class Records:
    """The records of one request, newest first. An undone run is the last of them: what came before it was replaced."""

    def __init__(
        self,
        found: Iterable[RecordedRun],
        run_request: RunRequest,
        settings: Settings,
        ownership: Ownership,
        syntax: Syntax,
    ) -> None:
        self._run_request = run_request
        self._settings = settings
        self._ownership = ownership
        self._syntax = syntax
        self._folders: list[RunFolder] = []
        self._records: list[RecordedRun] = []
        for record in found:
            run, state = record.run, record.run.state
            run.result_type = run_request.returns
            self._folders.append(run.folder)
            is_foreign = not run_request.name and belonging.is_foreign(run.folder)
            if run.status != "done" and is_foreign and not state.effects:
                continue
            if not (state.ended or is_foreign or run_request.kept) and run.folder.has_owner:
                raise run.folder.busy()
            if state.undo or not record.has_no_answer:
                self._records.append(record)
            if state.undo:
                break

    def decide(self, is_attended: bool, runs_again: bool) -> Decision:
        if self._run_request.kept:
            return self._run_kept(self._run_request.kept)
        source = self._source() if runs_again and self._settings.reuse != "only" else None
        if self._records and not (source and self._is_due(source)):
            best = self._best()
            try:
                verdict = policy.verdict(self._case(best, is_attended), self._syntax)
            except Refusal as refusal:
                return Halt(best, refusal)
            if verdict != "start":
                return Show(best) if verdict == "show" else Resume(best)
        return self._run_again(source) if source else None

    def _source(self) -> RecordedRun | None:
        """Return the newest answer to the same question, if its code may run again."""
        record = next((each for each in self._answers() if not each.inputs.of_the_question), None)
        return record if record and record.work.may_run_again else None

    def _is_due(self, source: RecordedRun) -> bool:
        """Whether its code runs whatever its inputs are: it is quick, and no newer run had effects or is to go on."""
        newer = [each.run for each in self._records[: self._records.index(source)]]
        if not source.work.is_quick or any(run.state.effects for run in newer):
            return False
        return all(run.status == "done" for run in newer) or self._best().run.status == "done"

    def _best(self) -> RecordedRun:
        """Return the newest record whose inputs match or, failing that, the newest."""
        newest = self._records[0]
        if newest.run.state.undo or not (newest.inputs.changed or newest.inputs.missing()):
            return newest
        same = (each for each in self._answers() if not (each.inputs.changed or each.inputs.missing()))
        return next((each for each in same if each.has_its_snapshots), newest)

    def _case(self, record: RecordedRun, is_attended: bool) -> policy.Case:
        run = record.run
        return policy.Case(
            run=run.id,
            state=run.state,
            status=run.status,
            changed=record.inputs.changed,
            missing=record.inputs.missing(),
            has_room=can_go_on(run, self._settings),
            other_notebook=belonging.name_of(run.folder) if belonging.is_foreign(run.folder) else "",
            attended=is_attended,
            only=self._settings.reuse == "only",
            is_signed=run.is_signed,
        )

    def _run_again(self, source: RecordedRun) -> Decision:
        """Make the variables ready for its code. Where they cannot be, its record is shown, unless that is stale."""
        state = source.run.state
        if in_the_way := executions.put_back(self._folders, self._ownership):
            warning = IN_THE_WAY.format(names=listed(in_the_way))
            if changed := source.inputs.changed_besides(in_the_way):
                return Halt(source, Refusal(f"Run {source.run.id} is out of date ({listed(changed)}). {warning}"))
            return Show(source, warning)
        model = self._settings.model
        is_a_try = isinstance(model, Model) and model.facts().scripted
        if is_a_try and iterators_read(self._ownership.namespace, state.run_changes):  # the script needs them whole
            return None if source.inputs.changed or source.inputs.unknown() else Show(source)
        fields = {
            "source": self._reference(source),
            "is_a_try": is_a_try,
            "left": self._left_by(source),
            "records": self._that_may_stand(),
        }
        return RunAgain(source.work.recipe(self._settings.approval).model_copy(update=fields), state.limits.window)

    def _run_kept(self, code: str) -> RunAgain:
        recipe = recipes.of_kept_code(code, has_a_result=self._run_request.returns is not None)
        if (newest := next(iter(self._answers()), None)) is None:
            return RunAgain(recipe)
        fields = {
            "left": self._left_by(newest),
            "records": self._that_may_stand(),
            "kept_from": self._reference(newest) if _was_kept_from(newest, recipe.steps[0].call) else "",
        }
        return RunAgain(recipe.model_copy(update=fields), newest.run.state.limits.window)

    def _left_by(self, record: RecordedRun) -> tuple[str, ...]:
        """Return the variables that its code binds anew, and that it or another run has bound in this kernel before."""
        run_changes = record.run.state.run_changes
        own = self._ownership.left_by_agents | executions.bound_here(self._folders, self._ownership)
        return tuple(sorted(own & run_changes.latest.keys() - run_changes.read))

    def _answers(self) -> list[RecordedRun]:
        return [each for each in self._records if each.run.status == "done" and not each.run.state.undo]

    def _that_may_stand(self) -> tuple[str, ...]:
        same = (each for each in self._answers() if not (each.inputs.of_the_question or each.inputs.of_the_context))
        return tuple(self._reference(each) for each in same if each.run.is_signed)

    def _reference(self, record: RecordedRun) -> str:
        return Store(self._settings.store).reference_to(record.run.folder)


def can_go_on(run: RunHandle, settings: Settings) -> bool:
    """A run cannot if it is done, or has nothing left to spend under the caps that it would have now."""
    state = run.state
    if state.ended and state.ended.status.endswith("_capped"):
        limits = for_a_resume(settings, state.root.config, run.is_signed).limits(None)
        return not budget.exhausted(replace(state, config=state.config.model_copy(update={"limits": limits})))
    return not state.ended or state.ended.status != "done"


def _was_kept_from(record: RecordedRun, call: Call) -> bool:
    """Whether a run with other steps answers for the kept code: it has that code, and inputs that are the same."""
    has_other_steps = [each.key for each in record.work.calls] != [call.key]
    if has_other_steps and record.run.is_signed and not (record.inputs.changed or record.inputs.unknown()):
        earlier = record.run.state.opened.recipe
        ran_it = earlier is not None and earlier.steps[0].call.key == call.key
        with suppress(Refusal):
            return ran_it or KeptCode(record.run, []).for_its_cell().strip() == call.gist
    return False
