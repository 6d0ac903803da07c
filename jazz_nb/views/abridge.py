"""Makes a transcript's items into rows, cut to the room that a view has."""

from dataclasses import dataclass

from jazz_nb.core.events import Json, Offload
from jazz_nb.core.formatting import duration, excerpt, printable
from jazz_nb.store.folder import RunFolder
from jazz_nb.views import markup, outputs, words
from jazz_nb.views.paging import ResultReference
from jazz_nb.views.rows import OffloadChip, RemarkRow, Row, StepOutput, StepRow
from jazz_nb.views.transcript import Remark, Step, Transcript

WHOLE = 10**9  # a limit that cuts nothing
SHORTEST_TIMED = 0.1  # seconds


@dataclass(frozen=True, slots=True)
class Room:
    """How much of a row a view shows. A table or a figure that does not fit is shown as its text."""

    text: int  # this and the next two are in characters
    table: int
    figure: int
    outputs: int
    highlights: bool  # whether the view has the styles for highlighted code


IN_A_WIDGET = Room(text=6_000, table=30_000, figure=300_000, outputs=12, highlights=True)
UNDER_A_CELL = Room(text=1_500, table=6_000, figure=0, outputs=6, highlights=False)
ON_A_PAGE = Room(text=WHOLE, table=WHOLE, figure=WHOLE, outputs=WHOLE, highlights=True)


def row(transcript: Transcript, index: int, room: Room) -> Row:
    item = transcript.items[index]
    match item:
        case Remark():
            return _remark(item, index, room)
        case Step():
            return _step(item, index, room, transcript.folder)
        case _:
            return item.model_copy(update={"index": index, "text": printable(excerpt(item.text, room.text))})


def _remark(remark: Remark, index: int, room: Room) -> RemarkRow:
    return RemarkRow(
        index=index,
        depth=remark.depth,
        html=markup.from_markdown(excerpt(remark.text, room.text)),
        reasoning=printable(excerpt(remark.reasoning, room.text)),
    )


def _step(step: Step, index: int, room: Room, folder: RunFolder) -> StepRow:
    seconds = step.seconds or 0
    return StepRow(
        index=index,
        depth=step.depth,
        step=step.call.step,
        title=printable(step.title),
        code=None if step.code is None else _code(step.code, room),
        phase=step.phase,
        verdict=step.verdict,
        took=duration(seconds) if seconds >= SHORTEST_TIMED else "",
        outputs=_outputs(outputs.nodes(step, folder), room),
        offload=_chip(step.offload) if step.offload else None,
    )


def _code(code: str, room: Room) -> str:
    shown = excerpt(code, room.text)
    return markup.highlighted(shown) if room.highlights else markup.escape(shown)


def _chip(offload: Offload) -> OffloadChip:
    return OffloadChip(reference=ResultReference(name=offload.ref), label=words.offloaded(offload))


def _outputs(nodes: list[Json], room: Room) -> list[StepOutput]:
    """Return the outputs, or the first and the last ones where there are too many."""
    if len(nodes) <= room.outputs:
        return [_output(node, room) for node in nodes]
    half = room.outputs // 2
    gap = StepOutput(kind="text", content="[…]")
    return [*_outputs(nodes[:half], room), gap, *_outputs(nodes[-half:], room)]


def _output(node: Json, room: Room) -> StepOutput:
    url = outputs.image_of(node, room.figure) if room.figure else None
    if url and len(url) <= room.figure:
        return StepOutput(kind="image", content=url)
    if rich := outputs.rich_html(node, room.table):
        return StepOutput(kind="html", content=rich)
    text = excerpt(outputs.text_of(node), room.text)
    return StepOutput(kind="error" if node["output_type"] == "error" else "text", content=text)
