"""The `delegate` tool. The core runs the sub-agent, so all that is done here is to word its request."""

from pydantic import Field

from jazz_nb.core import prompts
from jazz_nb.core.actions import Delegate
from jazz_nb.core.events import Delegated, Event, Note
from jazz_nb.core.guards import delegation
from jazz_nb.runtime import first_request
from jazz_nb.runtime.models import tokens
from jazz_nb.runtime.tools import schemas
from jazz_nb.runtime.tools.define import Invocation, Parameters

LONGEST_SHARE = 0.25  # of the window


class DelegateParameters(Parameters):
    task: str = Field(min_length=1, description=prompts.DELEGATE_TASK)


SCHEMA = schemas.of_tool(delegation.TOOL, prompts.DELEGATE, DelegateParameters.model_json_schema())


def start(action: Delegate, invocation: Invocation) -> Event:
    window = invocation.state.limits.window
    try:
        task = schemas.read(DelegateParameters, action.call.arguments).task
    except ValueError as error:
        return invocation.finished(str(error), "invalid")
    if not tokens.fits(task, int(window * LONGEST_SHARE)):
        return invocation.finished(prompts.TASK_TOO_LONG, "invalid")
    request = first_request.compose(task, invocation.state.limits, invocation.workspace.scene(task))
    text = prompts.SUB_AGENT.format(text=request)
    note = Note(source="request", text=text, tokens=tokens.message(text))
    return Delegated(step=action.call.step, request=note, max_iterations=action.max_iterations, without=action.without)
