"""The cells that were run in a kernel, and whether those that a run was shown are still the same.

A cell's number is gone with its kernel, so a run remembers a cell by digests of its source and its outputs.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from jazz_nb.common.formatting import digest, one_line
from jazz_nb.record.events import CellEdit, Frozen, Json, Opened, SeenCell
from jazz_nb.record.steady import steady

MOST_FAILURES = 20
OURS = re.compile(r"^[ \t]*%(?:agent\b|(?:re)?load_ext jazz_nb\b).*\n?", re.MULTILINE)  # lines that no model is shown


@dataclass(frozen=True, slots=True)
class CellOutput:
    """A stream, a display or an error. `data` is a MIME bundle, and the text of the other two is its `text/plain`."""

    kind: str  # "stdout", "stderr", "display" or "error"
    data: Json


@dataclass(frozen=True, slots=True)
class ExecutedCell:
    number: int  # 0 for the cell above a request, if it has not been run as it stands
    source: str  # as a model is shown it
    cell_id: str = ""
    error: str = ""  # the exception's name and message, if it failed
    is_whole: bool = True  # all that it showed was heard, and is still held
    typed: str = ""  # all of its text

    def typed_as(self, source: str) -> str:
        """Return all of its text with another source, around which our own lines stay."""
        above, found, below = self.typed.partition(self.source)
        if not found:
            return f"{source}\n{''.join(OURS.findall(self.typed))}".rstrip()
        return above.rstrip(" \t") + source + below  # the new first line has no indent, where a pasted one had

    @property
    def error_name(self) -> str:
        return self.error.partition(":")[0]

    @property
    def is_agents(self) -> bool:
        return re.match(r"(%%.*\n)*%%agent\b", self.source) is not None

    @property
    def is_a_dry_run(self) -> bool:
        return re.match(r"(%%.*\n)*%%agent\b.* --dry[-_]run\b", self.source) is not None


class PastCell(Frozen):
    """One execution of a cell, as the store keeps it."""

    number: int
    source: str = ""  # masked
    failed_at: int | None = None  # the line, or 0 if that is not known
    gave_a_value: bool = True  # a last call that gave none was made for what it changes
    run: str = ""  # the id of the run that it made, in place of its source


def seen(cell: ExecutedCell, outputs: Sequence[CellOutput] | None = None) -> SeenCell:
    """Return how a run remembers a cell whose outputs it read or, without `outputs`, whose error it was told."""
    shown = digest(steady(cell.error)) if outputs is None else _of_outputs(cell, outputs)
    return SeenCell(
        title=one_line(cell.source, 40),
        source=digest(cell.source),
        cell_id=cell.cell_id,
        shown=shown,
        error=cell.error_name,
    )


def _of_outputs(cell: ExecutedCell, outputs: Sequence[CellOutput]) -> str:
    if cell.is_agents:  # its answer is an input of a follow-up anyway, and the rest says when it ran
        return digest("")
    if not cell.is_whole:
        return ""
    # Each stream by itself, since how two interleave is a matter of timing.
    streams = (
        "".join(each.data["text/plain"] for each in outputs if each.kind == name) for name in ("stdout", "stderr")
    )
    displays = (str(value) for each in outputs if each.kind == "display" for value in each.data.values())
    return digest("\0".join(map(steady, [*streams, *displays, cell.error])))


def failed(cells: Sequence[ExecutedCell]) -> list[ExecutedCell]:
    """Return the user's newest cells that failed, oldest first. What ended an agent's cell is in its answer."""
    return [cell for cell in cells if cell.error and not cell.is_agents][-MOST_FAILURES:]


def successors(then: SeenCell, cells: Sequence[ExecutedCell]) -> Iterator[ExecutedCell]:
    """Yield the cells that may be the one that was seen: those with its source, and then one that has been edited."""
    yield from (cell for cell in reversed(cells) if digest(cell.source) == then.source)
    yield from (cell for cell in reversed(cells) if then.cell_id and cell.cell_id == then.cell_id)


def is_still_above(opened: Opened, above: ExecutedCell | None) -> bool:
    """Whether "the cell above" means the code that it meant to a run, as far as the front ends said."""
    return not (opened.above and above) or digest(above.source) == opened.above.source


def with_edit(edits: tuple[CellEdit, ...], new: CellEdit | None) -> tuple[CellEdit, ...]:
    return (*(edit for edit in edits if edit.number != new.number), new) if new else edits


def edits_stand(
    edits: Sequence[CellEdit], opened: Opened, cells: Sequence[ExecutedCell], above: ExecutedCell | None
) -> bool:
    """Whether a run that proposed edits still answers its request: each was taken or left, and no error is new."""
    texts = {text.strip() for edit in edits for text in (edit.was, edit.source)}
    edited = [cell for cell in cells if cell.typed.strip() in texts]
    others = {cell.cell_id for cell in cells if cell not in edited}
    # With ids, a cell that is missing has yet to run. Without them, it may as well have been edited.
    is_rewritten = any(edit.cell_id in others for edit in edits if edit.cell_id) or not (edited or any(others))
    known = {(cell.source, cell.shown) for cell in opened.failures}
    errors = {(cell.source, cell.shown) for cell in map(seen, failed([*edited, above] if above else edited))}
    return not is_rewritten and errors <= known and (above in edited or is_still_above(opened, above))
