"""`edit_cell` only records new text for one of the user's cells. `views/edits.py` says how the user gets it."""

from functools import partial

from pydantic import Field

from jazz_nb.common import prompts
from jazz_nb.common.formatting import printable
from jazz_nb.loop.ports import Notebook
from jazz_nb.masking.write_back import mask_in_code
from jazz_nb.record.cells import ExecutedCell
from jazz_nb.record.events import READ_ONLY, CallFinished, CellEdit
from jazz_nb.tools.built_in import LONGEST_CELL, CellParameters, on_a_cell
from jazz_nb.tools.define import Invocation, Tool


class EditParameters(CellParameters):
    source: str = Field(min_length=1, max_length=LONGEST_CELL)


def cell_editor(notebook: Notebook) -> Tool:
    return Tool("edit_cell", prompts.EDIT_CELL, EditParameters, partial(on_a_cell, notebook, _edit), READ_ONLY)


def _edit(cell: ExecutedCell, arguments: EditParameters, invocation: Invocation) -> CallFinished:
    source = printable(arguments.source.replace("\r\n", "\n")).strip()
    if source == cell.source:
        return invocation.finished(prompts.SAME_CELL, "error")
    if mask := _misplaced_mask(cell.source, source):
        return invocation.finished(prompts.MASK_IN_AN_EDIT.format(mask=mask), "invalid")
    edit = CellEdit(number=cell.number, cell_id=cell.cell_id, was=cell.typed, source=cell.typed_as(source))
    return invocation.finished(prompts.CELL_EDITED).model_copy(update={"edit": edit})


def _misplaced_mask(old: str, new: str) -> str | None:
    """A line that stays as it is keeps its secret. In any other, the mask would take the secret's place."""
    kept = set(old.split("\n"))
    return mask_in_code("\n".join(line for line in new.split("\n") if line not in kept))
