"""Rows: the things that happened in a run, as the panel, the inspector and the static HTML draw them.

Remarks and steps change as a run goes on, so the transcript keeps them whole and `abridge` makes their rows. Every
other row is an `EventRow`, which one event makes.

To add a kind of row, give it a model here, add that to `EventRow`, and return it from `row_of`. Then draw its `shape`
in `templates/rows.html` and in `labextension/src/components/rows.tsx`.
"""

from typing import Literal

from jazz_nb.core.events import Event, Outcome
from jazz_nb.core.state import State
from jazz_nb.views.notices import Notice, notice_of
from jazz_nb.views.paging import ResultReference
from jazz_nb.views.wire import BaseRow, Html, Wire

Phase = Literal["waiting", "needs_approval", "running"] | Outcome


class RemarkRow(BaseRow):
    """What the model said beside its calls."""

    shape: Literal["remark"] = "remark"
    html: Html
    reasoning: str


class StepOutput(Wire):
    """One output of a step. `content` is text, sanitized markup or a data URL, as `kind` says."""

    kind: Literal["text", "error", "html", "image"]
    content: str


class OffloadChip(Wire):
    """What leads to the whole of an offloaded result."""

    reference: ResultReference
    label: str


class StepArgument(Wire):
    name: str
    text: str


class StepRow(BaseRow):
    """A call, with its outputs so far."""

    shape: Literal["step"] = "step"
    step: int
    title: str
    code: Html | None
    arguments: list[StepArgument]  # of a tool, where the title has no room for them
    phase: Phase
    verdict: str
    took: str
    outputs: list[StepOutput]
    offload: OffloadChip | None


# Each has a `title` and a `text`, which is all that plain text and an exported notebook show of it.
EventRow = Notice
Row = RemarkRow | StepRow | EventRow


def row_of(event: Event, state: State) -> EventRow | None:
    """Return the row that an event adds to the transcript, if any. `state` is the one that the event left."""
    return notice_of(event, state)
