"""The `add_cell` tool. It only records the cell: the magic hands it over when the run is done."""

from typing import Literal

from pydantic import Field

from jazz_nb.core import prompts
from jazz_nb.core.events import READ_ONLY, CallFinished
from jazz_nb.runtime.tools.define import Invocation, Parameters, Tool

NAME = "add_cell"
LONGEST = 200_000  # characters


class NewCell(Parameters):
    source: str = Field(min_length=1, max_length=LONGEST)
    kind: Literal["code", "markdown"] = "code"


def _record(cell: NewCell, invocation: Invocation) -> CallFinished:
    return invocation.finished(prompts.CELL_ADDED)


ADD_CELL = Tool(NAME, prompts.ADD_CELL, NewCell, _record, READ_ONLY)
