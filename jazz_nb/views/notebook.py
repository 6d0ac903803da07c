"""A run as a notebook that runs from top to bottom without jazz_nb.

the agreement  if the code has outside effects or may be another user's, a cell for which all other code waits
its needs      the files that it reads, and a cell that halts unless the variables that no cell makes are there
for each run   its set-up, its request, its steps and its answer
"""

import json
from collections.abc import Iterator, Sequence
from itertools import starmap
from typing import Any

import nbformat
from nbformat import v4

from jazz_nb.common.formatting import excerpt, fenced, printable, quoted
from jazz_nb.output import displays
from jazz_nb.record.events import Json
from jazz_nb.views import cell_outputs, marks, notebook_setup, outputs, words
from jazz_nb.views.change_list import ChangeList, change_list_of
from jazz_nb.views.code_cells import CodeCell, code_cells, is_whole_cell
from jazz_nb.views.inert import code_span, inert, literal
from jazz_nb.views.notices import title_of
from jazz_nb.views.outputs import Attach, attach_result
from jazz_nb.views.transcript import Remark, Step, Transcript
from jazz_nb.views.wire import WHOLE

NOTE_TEXT = 1_500


def notebook_of(transcripts: Sequence[Transcript], attach: Attach, is_runnable: bool) -> Any:
    """Return the notebook. One that is only to be read, as Markdown is, has no agreement."""
    preludes = notebook_setup.preludes(transcripts)
    setup = [source for prelude in preludes for source in prelude.cells]
    cells = []
    if missing := [name for prelude in preludes for name in prelude.missing]:
        cells.append(v4.new_code_cell(notebook_setup.NEEDS.format(names=missing)))
    cells += _bullets("To run this notebook", list(dict.fromkeys(notebook_setup.other_needs(transcripts, setup))))
    for transcript, prelude in zip(transcripts, preludes, strict=True):
        if prelude.cells:
            sources = map(notebook_setup.halting_if_masked, prelude.cells)
            cells += [v4.new_markdown_cell("# Set-up"), *map(v4.new_code_cell, sources)]
        cells += _cells(transcript, attach)
    code = [cell for cell in cells if cell.cell_type == "code"]
    if is_runnable and code and (agreement := notebook_setup.agreement_to(transcripts, preludes)):
        for cell in code:
            cell.source = agreement.guarding(cell.source)
        cells.insert(0, v4.new_code_cell(agreement.cell()))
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


def _cells(transcript: Transcript, attach: Attach) -> Iterator[Any]:
    model = code_span(transcript.state.config.model)
    facts = f"{words.date(transcript.started)} · {model} · run `{transcript.folder.id}`"
    yield v4.new_markdown_cell(f"# Request\n\n{inert(transcript.state.opened.prompt)}\n\n{facts}")
    code = code_cells(transcript)
    depth = 0
    for item in transcript.items:
        if item.depth != depth:  # headings, because JupyterLab folds the cells under one
            yield v4.new_markdown_cell(_depth_heading(depth, item.depth))
            depth = item.depth
        match item:
            case Remark():
                yield from [v4.new_markdown_cell(inert(item.text))] if item.text else []
            case Step():
                yield from _step(item, code.get(item.call.step), transcript, attach)
            case _:
                yield _note(item.title, excerpt(item.text, NOTE_TEXT))
    heading = "Answer" if transcript.status == "done" else f"Report: {words.status(transcript.status)}"
    yield v4.new_markdown_cell(f"## {heading}\n\n{inert(transcript.answer)}")
    for notice in marks.notices(transcript, WHOLE):
        yield _note(notice.title, notice.text)
    yield from _changes(change_list_of(transcript, WHOLE))
    yield from _bullets(title_of("caveats"), [code_span(line) for line in words.caveats(transcript, is_whole=True)])


def _changes(changes: ChangeList) -> Iterator[Any]:
    if changes.undone:
        yield from _bullets(changes.undone.title, list(map(literal, changes.undone.text.strip().split("\n"))))
    yield from _bullets(changes.title, [f"{code_span(line.name)}: {_summary(line.summary)}" for line in changes.lines])


def _summary(parts: list[str]) -> str:
    return "".join(code_span(part) if index % 2 else literal(part) for index, part in enumerate(parts))


def _bullets(title: str, items: list[str]) -> Iterator[Any]:
    if items:
        yield v4.new_markdown_cell(f"**{title}**\n\n" + "\n".join(f"- {item}" for item in items))


def _depth_heading(before: int, depth: int) -> str:
    level = "#" * (depth + 2)
    if depth > before:
        return f"{level} Sub-agent"
    return f"{level} Back with the {'sub-agent' if depth else 'agent'}"


def _note(title: str, text: str) -> Any:
    return v4.new_markdown_cell(quoted(inert(f"**{title}.** {text}")))


def _step(step: Step, cell: CodeCell | None, transcript: Transcript, attach: Attach) -> Iterator[Any]:
    nodes = outputs.nodes(step, transcript.folder)
    if not is_whole_cell(step):
        yield v4.new_markdown_cell(_step_as_markdown(step, nodes))
    if cell:
        shown = [_output(node, step.call.step) for node in nodes] if is_whole_cell(step) else []
        yield v4.new_code_cell(cell.source, metadata={"tags": cell.tags} if cell.tags else {}, outputs=shown)
    if step.offload:
        link = attach_result(transcript, step.offload, attach)
        where = f"[The whole output]({link}) is beside this file." if link else "The whole output is no longer stored."
        yield v4.new_markdown_cell(quoted(f"`{words.offloaded(step.offload)}` {where}"))


def _output(node: Json, step: int) -> Any:
    """Return an output that is safe for any front end to draw. An unsafe chart is replaced by its name."""
    if "data" not in node:
        return nbformat.from_dict(node)
    formats = node["data"]
    data = cell_outputs.for_jupyter(formats, step)
    if displays.is_a_chart(formats) and not displays.is_a_chart(data):
        data["text/plain"] = f"[A {displays.noun(formats)}, not shown: {displays.obstacle(formats)}.]"
    others = {mime: formats[mime] for mime in formats if mime.startswith("application/")}
    return nbformat.from_dict(node | {"data": data if displays.is_a_chart(formats) else others | data})


def _step_as_markdown(step: Step, nodes: list[Json]) -> str:
    """Return a step that is no code cell: its call, and what came of it."""
    heading = f"Step {step.call.step}"
    if step.verdict:
        heading += f": {literal(step.verdict)}"
    if step.code is None:
        parts = [f"**{heading}.** {code_span(step.call.name)}", *starmap(_argument, step.arguments.items())]
    else:
        parts = [f"**{heading}.**", fenced(printable(step.code), "python")]
    if said := "\n".join(map(outputs.text_of, nodes)):
        parts.append(fenced(printable(said), "text"))
    return "\n\n".join(parts)


def _argument(name: str, text: str) -> str:
    if len(text) < 60 and text == " ".join(text.split()):
        return f"- {code_span(name)}: {code_span(text)}"
    return f"- {code_span(name)}:\n\n{fenced(printable(text), 'text')}"


def as_markdown(written: Any, attach: Attach) -> str:
    """Return the notebook as one Markdown file. What Markdown cannot hold is put beside it."""
    parts = []
    for cell in written.cells:
        parts.append(cell.source if cell.cell_type == "markdown" else fenced(printable(cell.source), "python"))
        for index, node in enumerate(cell.get("outputs", ()), 1):
            parts.append(_output_as_markdown(node, f"{cell.execution_count}-{index}", attach))
    return "\n\n".join(parts) + "\n"


def _output_as_markdown(node: Json, place: str, attach: Attach) -> str:
    data = node.get("data", {})
    if figure := outputs.image_file(node):
        return f"![A figure that the agent drew]({attach(figure[0], f'figure-{place}.{figure[1]}')})"
    if chart := next((data[mime] for mime in displays.CHARTS if mime in data), None):
        link = attach(json.dumps(chart).encode(), f"chart-{place}.json")
        return f"> A {displays.noun(data)}, which Markdown cannot draw. Here is [its specification]({link})."
    if "text/markdown" in data:
        return str(data["text/markdown"])
    if "text/latex" in data:
        return inert(str(data["text/latex"]))
    return fenced(printable(outputs.text_of(node)), "text")
