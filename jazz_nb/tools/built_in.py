"""The small built-in tools, and the list of those that every run has. To add one, define a `Tool` and list it."""

import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema

from jazz_nb.common import prompts
from jazz_nb.common.errors import UsageError
from jazz_nb.common.formatting import clip, excerpt, fenced, listed, printable
from jazz_nb.guards import delegation, offload
from jazz_nb.loop import plans
from jazz_nb.loop.ports import Notebook
from jazz_nb.masking.secrets import mask
from jazz_nb.models import tokens
from jazz_nb.output import displays, outcomes
from jazz_nb.output.collector import Collector
from jazz_nb.record import cells, meltdown_detector
from jazz_nb.record.cells import CellOutput, ExecutedCell
from jazz_nb.record.events import READ_ONLY, CallFinished, PlanItem, PlanStatus, Value
from jazz_nb.tools import python, schemas
from jazz_nb.tools.define import Invocation, Parameters, Tool
from jazz_nb.tools.result_type import ResultType
from jazz_nb.tools.search import READ_RESULT, SEARCH_RESULT

# `wait`, with which an agent can poll without looking stuck

LONGEST_WAIT = 3_600


class WaitParameters(Parameters):
    seconds: float = Field(ge=0, le=LONGEST_WAIT)


def _wait(arguments: WaitParameters, invocation: Invocation) -> CallFinished:
    """Wait. `tool_timeout` does not apply, but the wait ends with the run's time, so that the run can still report."""
    limit = invocation.state.limits.max_duration
    began = time.monotonic()
    finished = invocation.stop_signal.sleep(
        min(arguments.seconds, limit - invocation.state.elapsed) if limit else arguments.seconds
    )
    return invocation.finished(prompts.WAITED.format(seconds=time.monotonic() - began), "ok" if finished else "stopped")


WAIT = Tool(meltdown_detector.WAIT, prompts.WAIT, WaitParameters, _wait, READ_ONLY)


# `plan`. Each call replaces the agent's to-do list

MOST_ITEMS = 50
LONGEST_ITEM = 300  # characters
PLAN_SHARE = 0.10  # of the window. No compaction makes a plan shorter

# Written out, because every request pays for it, and pydantic's own has a reference that some providers refuse.
_ITEMS = {
    "type": "array",
    "items": {
        "type": "object",
        "properties": {"text": {"type": "string"}, "status": {"type": "string", "enum": list(get_args(PlanStatus))}},
        "required": ["text", "status"],
    },
}


class WrittenItem(BaseModel):
    """Other keys are ignored: models add ids out of habit."""

    model_config = ConfigDict(str_strip_whitespace=True)

    text: str = Field(min_length=1, max_length=LONGEST_ITEM)
    status: PlanStatus = "todo"


class PlanParameters(Parameters):
    items: Annotated[list[WrittenItem], Field(max_length=MOST_ITEMS), WithJsonSchema(_ITEMS)]


def _replace_plan(arguments: PlanParameters, invocation: Invocation) -> CallFinished:
    plan = tuple(PlanItem(text=printable(" ".join(item.text.split())), status=item.status) for item in arguments.items)
    if not tokens.fits(plans.written(plan), int(invocation.state.room(PLAN_SHARE))):
        return invocation.finished(prompts.PLAN_TOO_LONG, "error")
    return invocation.finished(prompts.PLAN_NOTED).model_copy(update={"plan": plan})


PLAN = Tool("plan", prompts.PLAN, PlanParameters, _replace_plan, READ_ONLY)


# `add_cell` only records the cell: the magic hands it over when the run is done

LONGEST_CELL = 200_000  # characters


class NewCell(Parameters):
    source: str = Field(min_length=1, max_length=LONGEST_CELL)
    kind: Literal["code", "markdown"] = "code"


def _add_cell(cell: NewCell, invocation: Invocation) -> CallFinished:
    return invocation.finished(prompts.CELL_ADDED)


ADD_CELL = Tool("add_cell", prompts.ADD_CELL, NewCell, _add_cell, READ_ONLY)


# `read_cell`: one of the user's cells, with what it showed

MOST_CELLS_NAMED = 30


class CellParameters(Parameters):
    number: int = Field(description=prompts.CELL_NUMBER)


def cell_reader(notebook: Notebook) -> Tool:
    read = partial(on_a_cell, notebook, partial(_read_cell, notebook))
    return Tool("read_cell", prompts.READ_CELL, CellParameters, read, READ_ONLY)


def on_a_cell(
    notebook: Notebook, tool: Callable[..., CallFinished], arguments: CellParameters, invocation: Invocation
) -> CallFinished:
    cell = next((cell for cell in notebook.cells if cell.number == arguments.number), None)
    if cell is None:
        known = listed([str(cell.number) for cell in reversed(notebook.cells)], most=MOST_CELLS_NAMED)
        return invocation.finished(prompts.UNKNOWN_CELL.format(number=arguments.number, known=known), "error")
    return tool(cell, arguments, invocation)


def _read_cell(notebook: Notebook, cell: ExecutedCell, _: CellParameters, invocation: Invocation) -> CallFinished:
    outputs = notebook.outputs(cell)
    collector = outcomes.collector_for(invocation)
    collector.remark(prompts.CELL.format(number=cell.number, source=fenced(cell.source, "python")))
    collector.remark(_heading(cell, outputs))
    for output in outputs:
        _replay(output, collector)
    finished = outcomes.for_the_model(invocation, collector, "ok", "")  # the user has these in their own cell
    return finished.model_copy(update={"cell": cells.seen(cell, outputs)})


def _heading(cell: ExecutedCell, outputs: list[CellOutput]) -> str:
    if not cell.is_whole:
        return prompts.SOME_CELL_OUTPUTS
    return prompts.CELL_OUTPUTS if outputs else prompts.NO_OUTPUT


def _replay(output: CellOutput, collector: Collector) -> None:
    data = {mime: value for mime, value in output.data.items() if value}
    if output.kind in ("stdout", "stderr"):
        collector.stream(output.kind, data.get("text/plain", ""))
    elif pictures := {mime: data[mime] for mime in data if mime.startswith("image/")}:
        collector.display(pictures, {})
    else:
        collector.remark(displays.as_text(data) if data else "")
        if unread := [mime for mime in output.data if mime not in data and not mime.startswith("text/")]:
            collector.remark(prompts.UNREAD_DISPLAY.format(formats=", ".join(unread)))


# `read_skill`: the instructions of one skill, which then outlast compaction

READ_SKILL = "read_skill"
MOST_SKILLS_NAMED = 50


@dataclass(frozen=True, slots=True)
class Skill:
    name: str
    description: str
    folder: Path
    read: Callable[[], str]  # its instructions, as its file has them now


class SkillParameters(Parameters):
    name: str


def skill_reader(skills: Sequence[Skill]) -> Tool:
    return Tool(READ_SKILL, prompts.READ_SKILL, SkillParameters, partial(_read_skill, skills), READ_ONLY)


def skills_listing(skills: Sequence[Skill], room: int) -> str:
    """Return what the system prompt says of the skills. Where the room is short, each description is cut alike."""
    for each in (room, max(room // len(skills), 20)):
        text = "\n".join(f"- {skill.name}: {tokens.shortened(skill.description, each)}" for skill in skills)
        if tokens.fits(text, room):
            return prompts.SKILLS.format(text=text)
    return prompts.SKILLS.format(text=tokens.shortened(", ".join(skill.name for skill in skills), room))


def _read_skill(skills: Sequence[Skill], arguments: SkillParameters, invocation: Invocation) -> CallFinished:
    skill = next((skill for skill in skills if skill.name == arguments.name.strip()), None)
    if skill is None:
        known = listed([skill.name for skill in skills], most=MOST_SKILLS_NAMED)
        return outcomes.of_text(invocation, prompts.UNKNOWN_SKILL.format(known=known), "error")
    try:
        with invocation.workspace.recording_tool(skill.read, invocation.state.run_changes) as inputs:
            text = prompts.SKILL.format(name=skill.name, folder=skill.folder, text=skill.read())
    except UsageError as error:
        return outcomes.of_text(invocation, str(error), "error")
    roomier = replace(invocation, allowance=offload.for_a_skill(invocation.state, skill.name))
    finished = outcomes.of_text(roomier, text, "ok")
    return finished.model_copy(update={"skill": skill.name, "changes": inputs() or None})


# `submit`, with which a run delivers a typed result

SUBMIT = "submit"
LONGEST_SCHEMA = 6_000
LONGEST_SHOWN = 2_000


class SubmitParameters(Parameters):
    expression: str = Field(description=prompts.SUBMIT_EXPRESSION)


class Submit:
    def __init__(self, result_type: ResultType) -> None:
        self.result_type = result_type
        self.accepted: list[object] = []  # the live value, which may be one that cannot be saved

    @cached_property
    def tool(self) -> Tool:
        schema = self.result_type.schema and prompts.SUBMIT_SCHEMA.format(
            schema=clip(self.result_type.schema, LONGEST_SCHEMA)
        )
        description = prompts.SUBMIT.format(name=self.result_type.name, schema=schema)
        return Tool(SUBMIT, description, SubmitParameters, self._run)

    def _run(self, arguments: SubmitParameters, invocation: Invocation) -> CallFinished:
        accepted: list[tuple[object, str]] = []
        objection = prompts.NO_EXPRESSION

        def accept(value: object) -> None:
            nonlocal objection
            try:
                valid = self.result_type.validated(value)
                accepted.append((valid, valid if isinstance(valid, str) else repr(valid)))
            except Exception as error:
                objection = prompts.NOT_THE_TYPE.format(name=self.result_type.name, why=schemas.complaint(error))

        finished = python.run(python.PythonParameters(code=arguments.expression, timeout=None), invocation, accept)
        if finished.outcome != "ok":
            return finished
        if not accepted:
            return invocation.finished(objection, "rejected").model_copy(update={"outputs": finished.outputs})
        value, shown = accepted[0]
        self.accepted = [value]
        return finished.model_copy(update={"value": self._kept(value, shown, invocation)})

    def _kept(self, value: object, shown: str, invocation: Invocation) -> Value:
        text = self.result_type.as_json(value)
        text = text if text and mask(text) == text else None
        plain = text is not None and repr(json.loads(text)) == repr(value)
        kept = Value(shown=printable(excerpt(mask(shown), LONGEST_SHOWN)), as_json=text, plain=plain)
        return kept if plain else kept.model_copy(update={"saved": invocation.workspace.save_value(value)})


BUILT_IN = (python.PYTHON, READ_RESULT, SEARCH_RESULT, WAIT)

# `submit` is made for each run's result type, and `delegate` is run by the loop. The tools that `Toolbox` adds came
# after the first release, and are not reserved: a user's tool may have had such a name first.
RESERVED = (*(tool.name for tool in BUILT_IN), SUBMIT, delegation.TOOL)
