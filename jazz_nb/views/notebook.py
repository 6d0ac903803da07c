"""A run as a notebook that runs from top to bottom without jazz_nb.

the guard      if running it has outside effects, a cell that lists them and halts
its needs      the files that it reads, and a cell that halts unless the variables that no cell makes are there
for each run   its set-up, its request, its steps and its answer
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import nbformat
from nbformat import v4

from jazz_nb.core.events import Call, Json
from jazz_nb.core.formatting import excerpt, fenced, printable, quoted
from jazz_nb.runtime.output import displays
from jazz_nb.views import cell_outputs, export_opening, export_setup, marks, outputs, words
from jazz_nb.views.abridge import WHOLE
from jazz_nb.views.change_list import ChangeList, change_list_of
from jazz_nb.views.export_setup import RAN_AS_A_CELL, Prelude
from jazz_nb.views.markup import code_span, inert, literal
from jazz_nb.views.notices import title_of
from jazz_nb.views.outputs import Attach, attach_result
from jazz_nb.views.transcript import Remark, Step, Transcript

NOTE_TEXT = 1_500
LEFTOVER = "# Step {step} was cut off. This is the part of it that had finished, and that later steps need.\n{code}"


def notebook(transcripts: Sequence[Transcript], attach: Attach) -> Any:
    preludes = export_setup.preludes(transcripts)
    leftovers = list(map(export_setup.leftovers, transcripts))
    cells = list(_opening(transcripts, preludes, leftovers))
    for transcript, prelude, leftover in zip(transcripts, preludes, leftovers, strict=True):
        if prelude.cells:
            sources = map(export_opening.halting_if_masked, prelude.cells)
            cells += [v4.new_markdown_cell("# Set-up"), *map(v4.new_code_cell, sources)]
        cells += _cells(transcript, leftover, attach)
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


def on_disk(written: Any) -> object:
    """Return the notebook as a file holds it, with its texts in lines."""
    return json.loads(nbformat.writes(written))


def _opening(
    transcripts: Sequence[Transcript], preludes: Sequence[Prelude], leftovers: Sequence[Mapping[int, str]]
) -> Iterator[Any]:
    setup = [source for prelude in preludes for source in prelude.cells]
    effects = list(export_opening.effects_of_setup(setup))
    for transcript, leftover in zip(transcripts, leftovers, strict=True):
        steps = {step.call.step for step in transcript.steps if _is_a_code_cell(step)}
        effects += export_opening.effects_of_steps(transcript, steps.union(leftover))
    if effects:
        yield v4.new_code_cell(export_opening.GUARD.format(effects="\n".join(effects)))
    if missing := [name for prelude in preludes for name in prelude.missing]:
        yield v4.new_code_cell(export_opening.NEEDS.format(names=missing))
    yield from _bullets("To run this notebook", list(dict.fromkeys(export_opening.other_needs(transcripts, setup))))


def _is_a_code_cell(step: Step) -> bool:
    return step.code is not None and step.phase in RAN_AS_A_CELL


def _cells(transcript: Transcript, leftover: Mapping[int, str], attach: Attach) -> Iterator[Any]:
    model = code_span(transcript.state.config.model)
    facts = f"{words.date(transcript.started)} · {model} · run `{transcript.folder.id}`"
    yield v4.new_markdown_cell(f"# Request\n\n{inert(transcript.state.opened.prompt)}\n\n{facts}")
    depth = 0
    for item in transcript.items:
        if item.depth != depth:  # headings, because JupyterLab folds the cells under one
            yield v4.new_markdown_cell(_depth_heading(depth, item.depth))
            depth = item.depth
        match item:
            case Remark():
                yield from [v4.new_markdown_cell(inert(item.text))] if item.text else []
            case Step():
                yield from _step(item, transcript, leftover, attach)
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


def _step(step: Step, transcript: Transcript, leftover: Mapping[int, str], attach: Attach) -> Iterator[Any]:
    number = step.call.step
    nodes = outputs.nodes(step, transcript.folder)
    if _is_a_code_cell(step):
        metadata = {"tags": ["raises-exception"]} if step.phase == "error" else {}
        yield v4.new_code_cell(step.code, metadata=metadata, outputs=[_output(node, number) for node in nodes])
    else:
        yield v4.new_markdown_cell(_as_markdown(step, nodes))
    if number in leftover:
        yield v4.new_code_cell(LEFTOVER.format(step=number, code=leftover[number]))
    if step.offload:
        link = attach_result(transcript, step.offload, attach)
        where = f"[The whole output]({link}) is beside this file." if link else "The whole output is no longer stored."
        yield v4.new_markdown_cell(quoted(f"`{words.offloaded(step.offload)}` {where}"))


def _output(node: Json, step: int) -> Any:
    """Return an output that any front end may draw. A chart that none may is named."""
    if "data" not in node:
        return nbformat.from_dict(node)
    formats = node["data"]
    data = cell_outputs.for_jupyter(formats, step)
    if displays.is_a_chart(formats) and not displays.is_a_chart(data):
        data["text/plain"] = f"[A {displays.noun(formats)}, not shown: {displays.obstacle(formats)}.]"
    others = {mime: formats[mime] for mime in formats if mime.startswith("application/")}
    return nbformat.from_dict(node | {"data": data if displays.is_a_chart(formats) else others | data})


def _as_markdown(step: Step, nodes: list[Json]) -> str:
    """Return a step that is no code cell: its call, and what came of it."""
    heading = f"Step {step.call.step}"
    if step.verdict:
        heading += f": {literal(step.verdict)}"
    if step.code is None:
        parts = [f"**{heading}.** {code_span(step.call.name)}", *_arguments(step.call)]
    else:
        parts = [f"**{heading}.**", fenced(printable(step.code), "python")]
    if said := "\n".join(map(outputs.text_of, nodes)):
        parts.append(fenced(printable(said), "text"))
    return "\n\n".join(parts)


def _arguments(call: Call) -> Iterator[str]:
    """Yield each one whole. A text keeps its lines, since it may be a query."""
    for name, value in call.arguments.items():
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        if len(text) < 60 and text == " ".join(text.split()):
            yield f"- {code_span(name)}: {code_span(text)}"
        else:
            yield f"- {code_span(name)}:\n\n{fenced(printable(text), 'text')}"
