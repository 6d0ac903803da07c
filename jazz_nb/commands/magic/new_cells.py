"""Hands cells to the front end, which puts them below the running one and does not run them, or gives it new text.

They go in the cell's reply, as a `set_next_input` payload. A front end takes one of those, and only as code. So it
holds them all as one code cell, and lists them one by one for the extension. `labextension/src/lab/payloads.ts` takes
our payloads before JupyterLab does.
"""

import textwrap
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from IPython.display import publish_display_data

from jazz_nb.common.formatting import digest, fenced, printable
from jazz_nb.handle import RunHandle
from jazz_nb.masking.secrets import mask
from jazz_nb.notebook import origin
from jazz_nb.notebook.cell_log import is_a_cell
from jazz_nb.tools import schemas
from jazz_nb.tools.built_in import ADD_CELL, NewCell
from jazz_nb.views.edits import EditsMetadata, Proposal
from jazz_nb.views.inert import inert
from jazz_nb.views.transcript import Transcript


def added_by(run: RunHandle) -> list[NewCell]:
    """Return the cells that the agent gave to `add_cell`, once each."""
    if ADD_CELL.name not in run.state.config.built_in:
        return []
    steps = Transcript.read(run.folder).steps
    calls = {step.call.key: step.call for step in steps if step.call.name == ADD_CELL.name and step.phase == "ok"}
    return [schemas.read(NewCell, call.arguments) for call in calls.values()]


def hand_over(shell: Any, cells: Sequence[NewCell]) -> None:
    """A front end that does not say which cell it runs may not take one either, so there they are shown too."""
    if not cells:
        return
    listed = [{"cell_type": cell.kind, "source": _safe(cell)} for cell in cells]
    text = "\n\n".join(map(_as_code, cells))
    if not hasattr(shell, "kernel"):  # a terminal puts it at the next prompt
        shell.set_next_input(text)
        return
    payload = {"source": "set_next_input", "text": text, "replace": False, "jazz_nb_cells": listed}
    shell.payload_manager.write_payload(payload, single=False)
    if not origin.cell_id() and _is_a_cell(shell):
        publish_display_data({"text/markdown": fenced(text, "python"), "text/plain": text})


def running(shell: Any) -> str:
    """Return all the text of the running cell, as it was sent."""
    return str(shell.history_manager.input_hist_raw[-1])


def rewrite(shell: Any, source: str) -> None:
    """Give the running cell new text, with kept code. Where the user has typed since, it is only proposed."""
    payload = {"source": "set_next_input", "text": source, "replace": True, "jazz_nb_rewrite": True}
    shell.payload_manager.write_payload(payload, single=False)


def offer_in_place(shell: Any, request: str, block: str) -> None:
    """Give the extension what it puts below the request of an agent cell, if that still holds this request."""
    payload = {"source": "set_next_input", "text": block, "replace": False, "jazz_nb_was": request}
    shell.payload_manager.write_payload(payload, single=False)


def propose(shell: Any, source: str, note: str = "") -> None:
    """Show new text for the running cell as a diff, which the extension offers in the cell."""
    was = mask(running(shell))
    proposal = Proposal(id=uuid4().hex, cell_id=origin.cell_id(), was=was, source=mask(source), note=note)
    shown = {"text/markdown": fenced(proposal.diff, "diff"), "text/plain": proposal.diff}
    publish_display_data(shown, EditsMetadata(jazz_nb_edits=[proposal]).to_json())


class Receipt:
    """Remembers that the running cell has handed some code over, so that Run All adds no second copy."""

    def __init__(self, shell: Any, store: Path, code: str) -> None:
        place = origin.here(store, shell.user_ns)
        name = digest(f"{place.notebook}\n{place.cell_id}\n{code}")
        self._path = store / "runs" / ".kept" / name if _is_a_cell(shell) else None

    @property
    def exists(self) -> bool:
        return self._path is not None and self._path.exists()

    def write(self) -> None:
        with suppress(OSError):  # a read-only store
            if self._path:
                self._path.parent.mkdir(exist_ok=True)
                self._path.touch()


def _is_a_cell(shell: Any) -> bool:
    return is_a_cell(getattr(shell, "parent_header", None))


def _safe(cell: NewCell) -> str:
    """A Markdown cell is drawn without being run, so it may hold no tag and no remote image."""
    return inert(cell.source) if cell.kind == "markdown" else printable(cell.source)


def _as_code(cell: NewCell) -> str:
    source = printable(cell.source)
    return source if cell.kind == "code" else textwrap.indent(source, "# ", lambda line: True)
