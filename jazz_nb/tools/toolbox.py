"""The tools of one run."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from functools import cached_property

from jazz_nb.common import prompts
from jazz_nb.common.formatting import listed
from jazz_nb.guards import approval, inquiry
from jazz_nb.loop.ports import Notebook
from jazz_nb.output import outcomes
from jazz_nb.record import hazards
from jazz_nb.record.changes import RunChanges, StepChanges
from jazz_nb.record.events import READ_ONLY, CallFinished, CallStarted, Event, Json, Traits
from jazz_nb.record.hazards import Hazard
from jazz_nb.record.transitions import CUT_OFF
from jazz_nb.tools import asking, built_in, parallel
from jazz_nb.tools.built_in import BUILT_IN, Submit
from jazz_nb.tools.define import Invocation, Tool
from jazz_nb.tools.edit_cell import cell_editor
from jazz_nb.tools.functions import GivenTool, check_names


@dataclass(frozen=True)
class Toolbox:
    """A built-in tool that is not reserved steps aside for a given one of its name."""

    given: Sequence[GivenTool]
    submit: Submit | None
    has_someone_to_ask: bool = False
    notebook: Notebook | None = None
    is_in_a_cell: bool = False
    skills: Sequence[built_in.Skill] = ()

    def __post_init__(self) -> None:
        check_names(self.given)  # a server's are known only now

    @property
    def may_ask(self) -> bool:
        return self.has_someone_to_ask and inquiry.TOOL not in self.traits

    @property
    def offers_skills(self) -> bool:
        return bool(self.skills) and built_in.READ_SKILL not in self.traits

    @property
    def schemas(self) -> tuple[Json, ...]:
        return (*(tool.schema for tool in self._built_in), *self._of_the_loop, *(tool.schema for tool in self.given))

    @property
    def traits(self) -> dict[str, Traits]:
        return {tool.name: tool.traits for tool in self.given}

    @property
    def built_in_traits(self) -> dict[str, Traits]:
        """A sub-agent's calls pass the gate one by one, so starting it is harmless."""
        harmless = {schema["function"]["name"]: READ_ONLY for schema in self._of_the_loop}
        return {tool.name: tool.traits for tool in self._built_in} | harmless

    def objection(self, invocation: Invocation) -> CallFinished | None:
        """Refuse a call whose arguments do not fit, so that nobody is asked to approve it."""
        try:
            self._named(invocation).read(invocation.call.arguments)
        except ValueError as error:
            return invocation.finished(str(error), "invalid")
        return None

    def hazards(self, invocation: Invocation) -> tuple[Hazard, ...]:
        if invocation.call.code is not None:
            met = invocation.state.blocked.get(invocation.call.key)
            return invocation.workspace.assess(invocation.call.code, invocation.state.run_changes, met)
        tool = self._named(invocation)
        hazard = Hazard(kind="tool", subject=tool.name, reason=hazards.TOOL_REASON.format(tool.name))
        return (hazard,) if tool.traits.risk == "high" else ()

    def run(self, invocations: Sequence[Invocation]) -> Iterator[Event]:
        jobs = []
        for invocation in invocations:
            tool = self._named(invocation)
            try:
                arguments = tool.read(invocation.call.arguments)
            except ValueError as error:
                yield invocation.finished(str(error), "invalid")
                continue
            if isinstance(tool, GivenTool):
                jobs.append(parallel.Job(tool, arguments, invocation))
            elif invocation.call.code is None:
                yield CallStarted(step=invocation.call.step)
                yield tool.run(arguments, invocation)
            else:
                yield from _run_code(tool, arguments, invocation)
        if jobs:
            yield from _run_tools(jobs)

    @cached_property
    def _built_in(self) -> list[Tool]:
        tools = [*BUILT_IN, built_in.PLAN]
        if self.notebook and self.notebook.cells:
            tools.append(built_in.cell_reader(self.notebook))
        if self.is_in_a_cell:
            tools.append(built_in.ADD_CELL)
        if self.is_in_a_cell and self.notebook and self.notebook.cells:
            tools.append(cell_editor(self.notebook))
        if self.skills:
            tools.append(built_in.skill_reader(self.skills))
        if self.submit:
            tools.append(self.submit.tool)
        return [tool for tool in tools if tool.name not in self.traits]

    @property
    def _of_the_loop(self) -> list[Json]:
        """The schemas of the tools that are actions of the loop."""
        return [asking.DELEGATE, asking.ASK_USER] if self.may_ask else [asking.DELEGATE]

    def _named(self, invocation: Invocation) -> Tool | GivenTool:
        tools: list[Tool | GivenTool] = [*self._built_in, *self.given]
        return next(tool for tool in tools if tool.name == invocation.call.name)


def _run_code(tool: Tool, arguments: object, invocation: Invocation) -> Iterator[Event]:
    workspace = invocation.workspace
    state = invocation.state
    call = invocation.call
    foreseen = state.gate.hazards or ()
    watch = workspace.watch(call.step, call.code or "", state.run_changes, approval.permit(state, call), foreseen)
    first_seen = watch.start()
    workspace.check_store()  # nothing may change whose copy found no room
    yield CallStarted(step=call.step, changes=first_seen or None)
    workspace.prune(state.run_changes)
    finished = tool.run(arguments, invocation)
    changes = watch.changes(finished.text if finished.outcome == "error" else "", finished.outcome in CUT_OFF)
    for remark in _remarks(state.run_changes.after(first_seen), changes, watch.users, foreseen):
        finished = outcomes.prefaced(finished, remark)
    yield finished.model_copy(update={"changes": changes or None, "watched": True, "lineage": watch.lineage()})
    workspace.check_store()


def _run_tools(jobs: Sequence[parallel.Job]) -> Iterator[Event]:
    """Run the user's tools. They run side by side, so what they did to variables is recorded with the last result."""
    invocation = jobs[0].invocation
    watch = invocation.workspace.watch_tools([job.tool.function for job in jobs], invocation.state.run_changes)
    first_seen = watch.start() or None
    invocation.workspace.check_store()
    unfinished = len(jobs)
    for event in parallel.run(jobs):
        if isinstance(event, CallStarted) and event.step == invocation.call.step:
            event = event.model_copy(update={"changes": first_seen})
        elif isinstance(event, CallFinished) and not (unfinished := unfinished - 1):
            event = event.model_copy(update={"changes": (event.changes or StepChanges()) | watch.changes() or None})
        yield event


def _remarks(before: RunChanges, changes: StepChanges, users: Set[str], foreseen: Sequence[Hazard]) -> Iterator[str]:
    """Tell the model which of the user's variables the step changed, and which files that nobody expected."""
    found = before.after(StepChanges(seen=changes.seen))
    altered = {name for name, saved in changes.bound.items() if saved.fingerprint != found.fingerprint(name)}
    if names := sorted(
        name for name in altered.union(changes.deleted) & users - set(changes.unclear) if not name.startswith("_")
    ):
        yield prompts.CHANGED.format(names=listed(names))
    files = sorted(key for key, left in changes.left_files.items() if not left.is_unclear)
    if files and not any(hazard.outside for hazard in foreseen):
        yield prompts.CHANGED_FILES.format(names=listed(files))
