"""The tools of one run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from jazz_nb.core import hazards, prompts
from jazz_nb.core.changes import RunChanges, StepChanges
from jazz_nb.core.events import READ_ONLY, CallFinished, CallStarted, Event, Json, Traits
from jazz_nb.core.formatting import listed
from jazz_nb.core.guards import delegation
from jazz_nb.core.hazards import Hazard
from jazz_nb.runtime.output import outcomes
from jazz_nb.runtime.tools import delegate, parallel
from jazz_nb.runtime.tools.catalogue import BUILT_IN
from jazz_nb.runtime.tools.define import Invocation, Tool
from jazz_nb.runtime.tools.functions import GivenTool, check_names
from jazz_nb.runtime.tools.submit import Submit


@dataclass(frozen=True, slots=True)
class Toolbox:
    given: Sequence[GivenTool]
    submit: Submit | None

    def __post_init__(self) -> None:
        check_names(self.given)  # a server's are known only now

    @property
    def schemas(self) -> tuple[Json, ...]:
        return (*(tool.schema for tool in self._built_in), delegate.SCHEMA, *(tool.schema for tool in self.given))

    @property
    def traits(self) -> dict[str, Traits]:
        return {tool.name: tool.traits for tool in self.given}

    @property
    def built_in_traits(self) -> dict[str, Traits]:
        """A sub-agent's calls pass the gate one by one, so starting it is harmless."""
        return {tool.name: tool.traits for tool in self._built_in} | {delegation.TOOL: READ_ONLY}

    def objection(self, invocation: Invocation) -> CallFinished | None:
        """Refuse a call whose arguments do not fit, so that nobody is asked to approve it."""
        try:
            self._named(invocation).read(invocation.call.arguments)
        except ValueError as error:
            return invocation.finished(str(error), "invalid")
        return None

    def hazards(self, invocation: Invocation) -> tuple[Hazard, ...]:
        if invocation.call.code is not None:
            return invocation.workspace.hazards(invocation.call.code)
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
        yield from parallel.run(jobs)

    @property
    def _built_in(self) -> list[Tool]:
        return [*BUILT_IN, self.submit.tool] if self.submit else list(BUILT_IN)

    def _named(self, invocation: Invocation) -> Tool | GivenTool:
        tools: list[Tool | GivenTool] = [*self._built_in, *self.given]
        return next(tool for tool in tools if tool.name == invocation.call.name)


def _run_code(tool: Tool, arguments: object, invocation: Invocation) -> Iterator[Event]:
    workspace = invocation.workspace
    run_changes = invocation.state.run_changes
    users = workspace.users_variables()
    with workspace.watching(invocation.call.code or "", run_changes) as watch:
        yield CallStarted(step=invocation.call.step, changes=watch.first_seen or None)
        workspace.prune(run_changes)
        finished = tool.run(arguments, invocation)
    changes = watch.changes()
    changed = _changed(run_changes.after(watch.first_seen), changes) & users
    if names := sorted(name for name in changed if not name.startswith("_")):
        finished = outcomes.prefaced(finished, prompts.CHANGED.format(names=listed(names)))
    yield finished.model_copy(update={"changes": changes or None})
    workspace.check_store()


def _changed(before: RunChanges, changes: StepChanges) -> set[str]:
    """Return the variables that a step deleted, or left with another value. One may be saved again and be the same."""
    found = before.after(StepChanges(seen=changes.seen))
    altered = {name for name, saved in changes.bound.items() if saved.fingerprint != found.fingerprint(name)}
    return altered.union(changes.deleted)
