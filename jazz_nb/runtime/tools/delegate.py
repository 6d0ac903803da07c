"""The `delegate` tool. The core runs the sub-agent, so all that is done here is to word its request."""

from pydantic import Field

from jazz_nb.core import texts
from jazz_nb.core.actions import Delegate
from jazz_nb.core.events import Delegated, Event, Note
from jazz_nb.core.guards import delegation
from jazz_nb.runtime import surroundings
from jazz_nb.runtime.models import tokens
from jazz_nb.runtime.tools import schemas
from jazz_nb.runtime.tools.define import Invocation, Parameters

LONGEST_SHARE = 0.25  # of the window


class Task(Parameters):
    task: str = Field(min_length=1, description=texts.DELEGATE_TASK)


SCHEMA = schemas.of_tool(delegation.TOOL, texts.DELEGATE, Task.model_json_schema())


def start(action: Delegate, call: Invocation) -> Event:
    window = call.state.limits.window
    try:
        task = schemas.read(Task, action.call.arguments).task
    except ValueError as error:
        return call.finished(str(error), "invalid")
    if not tokens.fits(task, int(window * LONGEST_SHARE)):
        return call.finished(texts.TASK_TOO_LONG, "invalid")
    request = surroundings.told(task, call.state.limits, call.workspace.scene(task))
    text = texts.SUB_AGENT.format(text=request)
    note = Note(source="request", text=text, tokens=tokens.message(text))
    return Delegated(step=action.call.step, request=note, max_iterations=action.max_iterations, without=action.without)
