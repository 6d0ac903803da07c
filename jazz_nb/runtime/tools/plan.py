"""The `plan` tool. Each call replaces the agent's to-do list."""

from typing import Annotated, get_args

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema

from jazz_nb.core import plans, prompts
from jazz_nb.core.events import READ_ONLY, CallFinished, PlanItem, PlanStatus
from jazz_nb.core.formatting import printable
from jazz_nb.runtime.models import tokens
from jazz_nb.runtime.secrets import mask
from jazz_nb.runtime.tools.define import Invocation, Parameters, Tool

NAME = "plan"
MOST_ITEMS = 50
LONGEST_ITEM = 300  # characters
SHARE = 0.10  # of the window. No compaction makes a plan shorter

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


def _replace(arguments: PlanParameters, invocation: Invocation) -> CallFinished:
    plan = tuple(
        PlanItem(text=printable(" ".join(mask(item.text).split())), status=item.status) for item in arguments.items
    )
    if not tokens.fits(plans.written(plan), int(invocation.state.room(SHARE))):
        return invocation.finished(prompts.PLAN_TOO_LONG, "error")
    return invocation.finished(prompts.PLAN_NOTED).model_copy(update={"plan": plan})


PLAN = Tool(NAME, prompts.PLAN, PlanParameters, _replace, READ_ONLY)
