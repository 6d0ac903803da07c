"""A run as a notebook that runs from top to bottom without jazz_nb, and as the Markdown of that notebook."""

from collections.abc import Iterator, Sequence
from typing import Any

import nbformat
from nbformat import v4

from jazz_nb.core.formatting import excerpt, fenced, one_line, printable, quoted
from jazz_nb.core.report import source
from jazz_nb.views import marks, outputs, words
from jazz_nb.views.markup import code_span, inert
from jazz_nb.views.notices import Notice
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
    if effects := [line for transcript in transcripts for line in _effects(transcript)]:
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


def _effects(transcript: Transcript) -> Iterator[str]:
    for step in transcript.steps:
        for hazard in step.hazards if step.code is not None and step.phase in RAN_TO_ITS_END else ():
            if hazard.outside:  # on one line, or a path could break out of the comment
                yield f"#   - {printable(one_line(hazard.reason, 200))} (step {step.call.step})"


def _cells(transcript: Transcript, attach: Attach) -> Iterator[Any]:
    facts = (
        f"{words.date(transcript.started)} · {code_span(transcript.state.config.model)} · run `{transcript.folder.id}`"
    )
    yield v4.new_markdown_cell(f"# Request\n\n{inert(transcript.state.opened.prompt)}\n\n{facts}")
    depth = 0
    for item in transcript.items:
        if item.depth != depth:  # headings, because JupyterLab folds the cells under one
            whose = "Sub-agent" if item.depth > depth else f"Back with the {'sub-agent' if item.depth else 'agent'}"
            yield v4.new_markdown_cell(f"{'#' * (item.depth + 2)} {whose}")
            depth = item.depth
        yield from _item(item, transcript, attach)
    heading = "Answer" if transcript.status == "done" else f"Report: {words.status(transcript.status)}"
    yield v4.new_markdown_cell(f"## {heading}\n\n{inert(transcript.answer)}")
    for notice in marks.notices(transcript, most=len(transcript.answer)):
        yield _note(notice.title, notice.text)
    if caveats := words.caveats(transcript, None):
        yield v4.new_markdown_cell(f"**{words.CAVEATS}**\n\n" + "\n".join(f"- {code_span(line)}" for line in caveats))


def _item(item: Item, transcript: Transcript, attach: Attach) -> Iterator[Any]:
    match item:
        case Remark() if item.text:
            yield v4.new_markdown_cell(inert(item.text))
        case Step():
            yield from _step(item, transcript, attach)
        case Notice():
            yield _note(item.title, excerpt(item.text, NOTE_TEXT))


def _note(title: str, text: str) -> Any:
    return v4.new_markdown_cell(quoted(inert(f"**{title}.** {text}")))


def _step(step: Step, transcript: Transcript, attach: Attach) -> Iterator[Any]:
    nodes = outputs.nodes(step, transcript.folder)
    if step.code is not None and step.phase in RAN_TO_ITS_END:
        metadata = {"tags": ["raises-exception"]} if step.phase == "error" else {}
        yield v4.new_code_cell(step.code, metadata=metadata, outputs=list(map(nbformat.from_dict, nodes)))
    else:  # running it again could hang, or do what it never did
        heading = f"Step {step.call.step}" + (f": {step.verdict}" if step.verdict else "")
        call = (
            code_span(one_line(source(step.call), NOTE_TEXT))
            if step.code is None
            else "\n\n" + fenced(printable(step.code), "python")
        )
        said = "\n".join(map(outputs.text_of, nodes))
        yield v4.new_markdown_cell(
            f"**{heading}.** {call}" + (f"\n\n{fenced(printable(excerpt(said, NOTE_TEXT)), 'text')}" if said else "")
        )
    if offload := step.offload:
        link = attach_result(transcript, offload, attach)
        where = f"[The whole output]({link}) is beside this file." if link else "The whole output is no longer stored."
        yield v4.new_markdown_cell(quoted(f"`{words.offloaded(offload)}` {where}"))
