"""A run as a notebook that runs from top to bottom without jazz_nb, and as the Markdown of that notebook."""

from collections.abc import Iterator, Sequence
from typing import Any

import nbformat
from nbformat import v4

from jazz_nb.core.events import Json
from jazz_nb.core.formatting import excerpt, fenced, one_line, printable, quoted
from jazz_nb.core.report import source
from jazz_nb.views import marks, outputs, words
from jazz_nb.views.abridge import WHOLE
from jazz_nb.views.markup import code_span, inert
from jazz_nb.views.notices import title_of
from jazz_nb.views.outputs import Attach, attach_result
from jazz_nb.views.transcript import Item, Remark, Step, Transcript

RAN_TO_ITS_END = ("ok", "error", "rejected")
NOTE_TEXT = 1_500
GUARD = """\
# Running this notebook will again do these things outside the kernel:
{effects}

AGREED = False  # Set this to True if you want that.
if not AGREED:
    raise RuntimeError("This notebook has outside effects. Read this cell, and set AGREED = True to go on.")"""


def notebook(transcripts: Sequence[Transcript], attach: Attach) -> Any:
    cells = [cell for transcript in transcripts for cell in _cells(transcript, attach)]
    effects = [line for transcript in transcripts for line in _effects(transcript)]
    if effects:
        cells.insert(0, v4.new_code_cell(GUARD.format(effects="\n".join(effects))))
    for number, cell in enumerate((cell for cell in cells if cell.cell_type == "code"), 1):
        for numbered in (cell, *cell.outputs):
            if "execution_count" in numbered:
                numbered.execution_count = number
    metadata = {
        "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
        "language_info": {"name": "python"},
        "jazz_nb": {"runs": [transcript.folder.id for transcript in transcripts]},
    }
    return v4.new_notebook(cells=cells, metadata=metadata)


def ipynb(transcripts: Sequence[Transcript], attach: Attach) -> str:
    return str(nbformat.writes(notebook(transcripts, attach))) + "\n"


def markdown(transcripts: Sequence[Transcript], attach: Attach) -> str:
    parts = []
    for cell in notebook(transcripts, attach).cells:
        parts.append(cell.source if cell.cell_type == "markdown" else fenced(printable(cell.source), "python"))
        for index, node in enumerate(cell.get("outputs", ()), 1):
            if figure := outputs.image_file(node):
                link = attach(figure[0], f"figure-{cell.execution_count}-{index}.{figure[1]}")
                parts.append(f"![A figure that the agent drew]({link})")
            else:
                parts.append(fenced(printable(outputs.text_of(node)), "text"))
    return "\n\n".join(parts) + "\n"


def _is_a_code_cell(step: Step) -> bool:
    return step.code is not None and step.phase in RAN_TO_ITS_END


def _effects(transcript: Transcript) -> Iterator[str]:
    """Yield a line of the guard cell for each outside effect of the run's code cells."""
    for step in filter(_is_a_code_cell, transcript.steps):
        for hazard in step.hazards:
            if hazard.outside:  # on one line, or a path could break out of the comment
                yield f"#   - {printable(one_line(hazard.reason, 200))} (step {step.call.step})"


def _cells(transcript: Transcript, attach: Attach) -> Iterator[Any]:
    model = code_span(transcript.state.config.model)
    facts = f"{words.date(transcript.started)} · {model} · run `{transcript.folder.id}`"
    yield v4.new_markdown_cell(f"# Request\n\n{inert(transcript.state.opened.prompt)}\n\n{facts}")
    depth = 0
    for item in transcript.items:
        if item.depth != depth:  # headings, because JupyterLab folds the cells under one
            yield v4.new_markdown_cell(_depth_heading(depth, item.depth))
            depth = item.depth
        yield from _item(item, transcript, attach)
    heading = "Answer" if transcript.status == "done" else f"Report: {words.status(transcript.status)}"
    yield v4.new_markdown_cell(f"## {heading}\n\n{inert(transcript.answer)}")
    for notice in marks.notices(transcript, WHOLE):
        yield _note(notice.title, notice.text)
    caveats = [f"- {code_span(line)}" for line in words.caveats(transcript, WHOLE)]
    if caveats:
        yield v4.new_markdown_cell(f"**{title_of('caveats')}**\n\n" + "\n".join(caveats))


def _depth_heading(before: int, depth: int) -> str:
    level = "#" * (depth + 2)
    if depth > before:
        return f"{level} Sub-agent"
    return f"{level} Back with the {'sub-agent' if depth else 'agent'}"


def _item(item: Item, transcript: Transcript, attach: Attach) -> Iterator[Any]:
    match item:
        case Remark():
            if item.text:
                yield v4.new_markdown_cell(inert(item.text))
        case Step():
            yield from _step(item, transcript, attach)
        case _:
            yield _note(item.title, excerpt(item.text, NOTE_TEXT))


def _note(title: str, text: str) -> Any:
    return v4.new_markdown_cell(quoted(inert(f"**{title}.** {text}")))


def _step(step: Step, transcript: Transcript, attach: Attach) -> Iterator[Any]:
    nodes = outputs.nodes(step, transcript.folder)
    if _is_a_code_cell(step):
        metadata = {"tags": ["raises-exception"]} if step.phase == "error" else {}
        yield v4.new_code_cell(step.code, metadata=metadata, outputs=list(map(nbformat.from_dict, nodes)))
    else:  # running it again could hang, or do what it never did
        yield v4.new_markdown_cell(_as_markdown(step, nodes))
    if step.offload:
        link = attach_result(transcript, step.offload, attach)
        where = f"[The whole output]({link}) is beside this file." if link else "The whole output is no longer stored."
        yield v4.new_markdown_cell(quoted(f"`{words.offloaded(step.offload)}` {where}"))


def _as_markdown(step: Step, nodes: list[Json]) -> str:
    """Return a step that is no code cell: its call, and what came of it."""
    heading = f"Step {step.call.step}"
    if step.verdict:
        heading += f": {step.verdict}"
    if step.code is None:
        call = code_span(one_line(source(step.call), NOTE_TEXT))
    else:
        call = "\n\n" + fenced(printable(step.code), "python")
    parts = [f"**{heading}.** {call}"]
    said = "\n".join(map(outputs.text_of, nodes))
    if said:
        parts.append(fenced(printable(excerpt(said, NOTE_TEXT)), "text"))
    return "\n\n".join(parts)
