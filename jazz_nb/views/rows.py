"""Rows: a transcript's items as the panel, the inspector and the static HTML draw them, cut to a view's room.

To add a kind of row, give it a model here and add that to `Row`. Then draw its `shape` in `templates/rows.html` and in
`labextension/src/components/rows.tsx`.
"""

from dataclasses import dataclass
from typing import Literal

from jazz_nb.common.formatting import duration, excerpt, plural, printable
from jazz_nb.loop import plans
from jazz_nb.loop.report import source
from jazz_nb.output import cuts
from jazz_nb.record.events import Json, Offload
from jazz_nb.store.folder import data_url
from jazz_nb.views import markup, outputs, words
from jazz_nb.views.notices import Notice
from jazz_nb.views.paging import ResultReference
from jazz_nb.views.transcript import Phase, Remark, Step, Transcript
from jazz_nb.views.wire import WHOLE, BaseRow, Html, Text, Wire

SHORTEST_TIMED = 0.1  # seconds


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
    name: Text
    text: str


class StepRow(BaseRow):
    """A call, with its outputs so far."""

    shape: Literal["step"] = "step"
    step: int
    title: Text
    code: Html | None
    arguments: list[StepArgument]  # of a tool, where the title has no room for them
    phase: Phase
    verdict: str
    took: str
    outputs: list[StepOutput]
    offload: OffloadChip | None


Row = RemarkRow | StepRow | Notice


@dataclass(frozen=True, slots=True)
class Room:
    """How much of a row a view shows. A table or a figure that does not fit is shown as its text."""

    text: int  # this and the next two are in characters
    table: int
    figure: int
    outputs: int
    is_ours: bool  # Jupyter does not sanitize the view, so it can highlight code and typeset formulas


IN_A_WIDGET = Room(text=6_000, table=30_000, figure=300_000, outputs=12, is_ours=True)
UNDER_A_CELL = Room(text=1_500, table=6_000, figure=0, outputs=6, is_ours=False)
UNCUT = Room(text=WHOLE, table=WHOLE, figure=WHOLE, outputs=WHOLE, is_ours=True)


def row_at(transcript: Transcript, index: int, room: Room) -> Row:
    return _Abridger(transcript, room).row(index)


def output_of(transcript: Transcript, node: Json) -> StepOutput:
    """Return an nbformat output whole, as a row would show it."""
    return _Abridger(transcript, UNCUT).output(node)


class _Abridger:
    """Makes one row, and notes whether anything was left out of it."""

    def __init__(self, transcript: Transcript, room: Room) -> None:
        self._transcript = transcript
        self._room = room
        self._has_cut = False

    def row(self, index: int) -> Row:
        item = self._transcript.items[index]
        made: Row
        match item:
            case Remark():
                made = RemarkRow(html=self._prose(self._text(item.text)), reasoning=self._text(item.reasoning))
            case Step():
                made = self._step(item)
            case _:
                made = item.model_copy(update={"text": self._text(item.text), "diff": self._text(item.diff)})
        return made.model_copy(update={"index": index, "depth": item.depth, "is_cut": self._has_cut})

    def _step(self, step: Step) -> StepRow:
        seconds = step.seconds or 0
        as_html = markup.highlighted if self._room.is_ours else markup.escape
        return StepRow(
            step=step.call.step,
            title=step.title,
            code=None if step.code is None else as_html(self._text(step.code)),
            arguments=[
                StepArgument(name=name, text=self._text(text)) for name, text in _arguments(step, self._room).items()
            ],
            phase=step.phase,
            verdict=step.verdict,
            took=duration(seconds) if seconds >= SHORTEST_TIMED else "",
            outputs=self._outputs(outputs.nodes(step, self._transcript.folder)),
            offload=_chip(step.offload) if step.offload else None,
        )

    def _prose(self, markdown: str) -> str:
        return markup.from_markdown(markdown, typeset=self._room.is_ours)

    def _outputs(self, nodes: list[Json]) -> list[StepOutput]:
        """Return the outputs, or the first and the last ones where there are too many."""
        if self._fits(len(nodes), self._room.outputs):
            return list(map(self.output, nodes))
        half = self._room.outputs // 2
        gap = StepOutput(kind="text", content=f"[… {plural(len(nodes) - 2 * half, 'output')} left out …]")
        return [*self._outputs(nodes[:half]), gap, *self._outputs(nodes[-half:])]

    def output(self, node: Json) -> StepOutput:
        if image := self._image(node):
            return StepOutput(kind="image", content=image)
        rich = self._rich(node.get("data", {}))
        if rich and self._fits(len(rich), self._room.table):
            return StepOutput(kind="html", content=rich)
        text = outputs.captioned(node)
        shown = text if self._fits(len(text), self._room.text) else cuts.shortened(text, self._room.text)
        return StepOutput(kind="error" if node["output_type"] == "error" else "text", content=shown)

    def _image(self, node: Json) -> str | None:
        """Return the output's image as a data URL, if it has one that fits or can be shrunk to."""
        if (image := outputs.image_file(node)) is None:
            return None
        if self._fits(len(url := data_url(*image)), self._room.figure):
            return url
        return outputs.shrunk(image[0], self._room.figure) if self._room.figure else None

    def _rich(self, data: Json) -> str:
        """Return an output's table, Markdown or formula as HTML, if it has one."""
        if "text/html" in data:
            return str(data["text/html"])
        markdown = data.get("text/markdown") or (self._room.is_ours and data.get("text/latex"))
        return self._prose(str(markdown)) if markdown else ""

    def _text(self, text: str) -> str:
        return printable(text if self._fits(len(text), self._room.text) else excerpt(text, self._room.text))

    def _fits(self, size: int, room: int) -> bool:
        self._has_cut |= size > room
        return size <= room


def _arguments(step: Step, room: Room) -> dict[str, str]:
    """Return what the step's code or title does not say."""
    if step.result and step.result.plan:
        return {} if room is IN_A_WIDGET else {"items": plans.written(step.result.plan)}  # a widget has its gauge
    is_said = step.code is not None or step.is_a_question or step.title == source(step.call)
    return {} if is_said else step.arguments


def _chip(offload: Offload) -> OffloadChip:
    return OffloadChip(reference=ResultReference(name=offload.ref), label=words.offloaded(offload))
