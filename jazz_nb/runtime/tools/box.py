"""The tools of one run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from jazz_nb.core import hazards, scene_texts
from jazz_nb.core.events import CallFinished, CallStarted, Event, Json, Traits
from jazz_nb.core.hazards import Hazard
from jazz_nb.core.ledger import Changes, Ledger
from jazz_nb.core.text import listed
from jazz_nb.runtime.tools import batch, delegate, outcomes
from jazz_nb.runtime.tools.define import Invocation, Tool
from jazz_nb.runtime.tools.functions import GivenTool, check_names
from jazz_nb.runtime.tools.python import PYTHON
from jazz_nb.runtime.tools.results import READ_RESULT, SEARCH_RESULT
from jazz_nb.runtime.tools.submit import Submit
from jazz_nb.runtime.tools.wait import WAIT


@dataclass(frozen=True, slots=True)
class Toolbox:
    given: Sequence[GivenTool]
    submit: Submit | None

    def __post_init__(self) -> None:
        check_names(self.given)  # a server's are known only now

    @property
    def schemas(self) -> tuple[Json, ...]:
        return (*(tool.schema for tool in self._ours), delegate.SCHEMA, *(tool.schema for tool in self.given))

    @property
    def traits(self) -> dict[str, Traits]:
        return {tool.name: tool.traits for tool in self.given}

    def objection(self, call: Invocation) -> CallFinished | None:
        """Nobody should be asked to approve a call whose arguments do not fit."""
        try:
            self._named(call).read(call.call.arguments)
        except ValueError as error:
            return call.finished(str(error), "invalid")
        return None

    def hazards(self, call: Invocation) -> tuple[Hazard, ...]:
        if isinstance(tool := self._named(call), Tool):
            return call.workspace.hazards(call.call.code or "")
        hazard = Hazard(kind="tool", subject=tool.name, reason=hazards.TOOL_REASON.format(tool.name))
        return (hazard,) if tool.traits.risk == "high" else ()

    def run(self, calls: Sequence[Invocation]) -> Iterator[Event]:
        jobs = []
        for call in calls:
            tool = self._named(call)
            try:
                arguments = tool.read(call.call.arguments)
            except ValueError as error:
                yield call.finished(str(error), "invalid")
                continue
            if isinstance(tool, GivenTool):
                jobs.append(batch.Job(tool, arguments, call))
            elif call.call.code is None:
                yield CallStarted(step=call.call.step)
                yield tool.run(arguments, call)
            else:
                yield from _run_code(tool, arguments, call)
        yield from batch.run(jobs)

    @property
    def _ours(self) -> list[Tool]:
        return [PYTHON, READ_RESULT, SEARCH_RESULT, WAIT, *([self.submit.tool] if self.submit else [])]

    def _named(self, call: Invocation) -> Tool | GivenTool:
        tools: list[Tool | GivenTool] = [*self._ours, *self.given]
        return next(tool for tool in tools if tool.name == call.call.name)


def _run_code(tool: Tool, arguments: object, call: Invocation) -> Iterator[Event]:
    workspace, ledger = call.workspace, call.state.ledger
    users = workspace.users_variables()
    with workspace.watching(call.call.code or "", ledger) as watch:
        yield CallStarted(step=call.call.step, changes=watch.first_seen or None)
        workspace.prune(ledger)
        finished = tool.run(arguments, call)
    changes = watch.changes()
    changed = _changed(ledger.after(watch.first_seen), changes) & users
    if names := sorted(name for name in changed if not name.startswith("_")):
        finished = outcomes.prefaced(finished, scene_texts.CHANGED.format(names=listed(names)))
    yield finished.model_copy(update={"changes": changes or None})
    workspace.check_store()


def _changed(before: Ledger, changes: Changes) -> set[str]:
    """The variables that a step deleted, or left with another value. One may be saved again and be the same."""
    found = before.after(Changes(seen=changes.seen))
    altered = {name for name, saved in changes.bound.items() if saved.fingerprint != found.fingerprint(name)}
    return altered.union(changes.deleted)
