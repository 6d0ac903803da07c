"""The `read_cell` tool: one of the user's cells, with what it showed."""

from functools import partial

from pydantic import Field

from jazz_nb.core import cells, prompts
from jazz_nb.core.cells import CellOutput, ExecutedCell
from jazz_nb.core.events import READ_ONLY, CallFinished
from jazz_nb.core.formatting import fenced, listed
from jazz_nb.runtime.output import displays, outcomes
from jazz_nb.runtime.output.collector import Collector
from jazz_nb.runtime.ports import Notebook
from jazz_nb.runtime.tools.define import Invocation, Parameters, Tool

NAME = "read_cell"
MOST_NAMED = 30


class CellParameters(Parameters):
    number: int = Field(description=prompts.CELL_NUMBER)


def tool_for(notebook: Notebook) -> Tool:
    return Tool(NAME, prompts.READ_CELL, CellParameters, partial(_read, notebook), READ_ONLY)


def _read(notebook: Notebook, arguments: CellParameters, invocation: Invocation) -> CallFinished:
    cell = next((cell for cell in notebook.cells if cell.number == arguments.number), None)
    if cell is None:
        known = listed([str(cell.number) for cell in reversed(notebook.cells)], most=MOST_NAMED)
        return invocation.finished(prompts.UNKNOWN_CELL.format(number=arguments.number, known=known), "error")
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
