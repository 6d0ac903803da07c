"""Runs as the cells of a notebook that runs from top to bottom without jazz_nb. A Markdown file has the same cells.

the agreement  if the code has outside effects or may be another user's, a cell for which all other code waits
its needs      the files that it reads, and a cell that halts unless the variables that no cell makes are there
for each run   its set-up, its request, its steps and its answer. A report has only the requests and the answers

Markdown has an Altair chart as a picture, and a plotly chart as its specification.
"""

import html
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import nbformat
from nbformat import v4

from jazz_nb.common.formatting import excerpt, fenced, printable, quoted
from jazz_nb.output import displays
from jazz_nb.record.events import Json
from jazz_nb.views import cell_outputs, marks, outputs, words
from jazz_nb.views.change_list import change_list_of
from jazz_nb.views.export import code, report, setup
from jazz_nb.views.inert import code_span, inert, literal
from jazz_nb.views.notices import Notice
from jazz_nb.views.outputs import Attach, attach_result
from jazz_nb.views.transcript import Remark, Step, Transcript
from jazz_nb.views.wire import WHOLE

NOTE_TEXT = 1_500
UNDONE = "This run was undone, so its code is only shown."
_CELL = re.compile(r"(?s)<t[dh]\b[^>]*>(.*?)</t[dh]>")

Cell = Any  # nbformat's
OwnCells = dict[code.Key, code.CodeCell]


def whole(runs: Sequence[Transcript], standing: Sequence[Transcript], path: Path, attach: Attach) -> list[Cell]:
    """Return the cells of the file at `path`. Only the `standing` runs have code that runs."""
    preludes = setup.preludes(standing)
    setups = {prelude.run.folder.id: prelude.cells for prelude in preludes}
    is_runnable = path.suffix.lower() == ".ipynb"
    cells = [*_bullets("To run this notebook", map(literal, dict.fromkeys(setup.other_needs(preludes))))]
    for run in runs:
        does_run = run.folder.id in setups
        own = code.cells_of(run) if does_run else {}
        if sources := setups.get(run.folder.id):
            cells += [v4.new_markdown_cell("# Set-up"), *map(v4.new_code_cell, sources)]
        cells.append(v4.new_markdown_cell(f"# Request\n\n{inert(run.state.opened.template)}\n\n{_byline(run)}"))
        cells += [] if does_run else [v4.new_markdown_cell(UNDONE)]
        cells += _steps(run, own, attach)
        cells.append(v4.new_markdown_cell("## Answer" if run.status == "done" else "## Report"))
        cells += [v4.new_code_cell(own[code.ANSWER].source)] if code.ANSWER in own else []
        answer: list[report.Part] = [*marks.parts(run), *report.notices(run, with_steps=True)]
        cells += (_part(part, run, own if is_runnable else {}) for part in answer)
        cells += _changes(run)
    if is_runnable and any(map(_has_code, cells)):
        cells[:0] = map(v4.new_code_cell, setup.first_cells(preludes, path.parent))
        if agreement := setup.agreement(preludes):
            for cell in filter(_has_code, cells):
                cell.source = code.guarded(cell.source, setup.AGREED)
            cells.insert(0, v4.new_code_cell(agreement))
    return cells


def of_a_report(runs: Sequence[Transcript]) -> Iterator[Cell]:
    for run in runs:
        yield v4.new_markdown_cell(quoted(f"{inert(run.state.opened.template)}\n\n{_byline(run)}"))
        yield from (_part(part, run, {}) for part in report.parts(run))


def _has_code(cell: Cell) -> bool:
    return bool(cell.cell_type == "code" and cell.source)


def _byline(run: Transcript) -> str:
    return f"*{literal(report.byline(run))}*"


def _part(part: report.Part, run: Transcript, own: OwnCells) -> Cell:
    """A display needs a code cell. That holds the expression which draws it again, and is otherwise empty."""
    match part:
        case marks.Prose():
            return v4.new_markdown_cell(part.markdown(WHOLE, with_steps=False))
        case Notice():
            return _note(part, WHOLE)
    node = {"output_type": "display_data", "data": outputs.node_of(part.output, run.folder)["data"], "metadata": {}}
    source = part.expression if part.expression in own else ""
    return v4.new_code_cell(source, outputs=[_output(node, part.step)])


def _changes(run: Transcript) -> Iterator[Cell]:
    changes = change_list_of(run, WHOLE)
    yield from [_note(changes.undone, WHOLE)] if changes.undone else []
    yield from _bullets(changes.title, (f"{code_span(line.name)}: {_summary(line.summary)}" for line in changes.lines))


def _summary(parts: list[str]) -> str:
    return "".join(code_span(part) if index % 2 else literal(part) for index, part in enumerate(parts))


def _bullets(title: str, items: Iterable[str]) -> Iterator[Cell]:
    if listing := "".join(f"\n- {item}" for item in items):
        yield v4.new_markdown_cell(f"**{title}**\n{listing}")


def _note(notice: Notice, limit: int) -> Cell:
    first, *points = map(literal, excerpt(notice.text, limit).split("\n"))
    lines = "  \n".join([first, *points]) if first else "".join(f"\n- {point}" for point in points)
    diff = fenced(printable(notice.diff), "diff") if notice.diff else ""
    return v4.new_markdown_cell(f"{quoted(f'**{notice.title}.** {lines}')}\n\n{diff}".strip())


def _steps(run: Transcript, own: OwnCells, attach: Attach) -> Iterator[Cell]:
    whole_steps = code.whole_steps(run).keys() & own.keys()
    depth = 0
    for item in run.items:
        if item.depth != depth:  # headings, because JupyterLab folds the cells under one
            title = "Sub-agent" if item.depth > depth else f"Back with the {'sub-agent' if item.depth else 'agent'}"
            yield v4.new_markdown_cell(f"{'#' * (item.depth + 2)} {title}")
            depth = item.depth
        match item:
            case Remark():
                yield from [v4.new_markdown_cell(inert(item.text))] if item.text else []
            case Step(call=call):
                yield from _step(item, own.get(call.step), call.step in whole_steps, run, attach)
            case _:
                yield _note(item, NOTE_TEXT)


def _step(step: Step, cell: code.CodeCell | None, is_whole: bool, run: Transcript, attach: Attach) -> Iterator[Cell]:
    nodes = outputs.nodes(step, run.folder)
    if not is_whole:
        yield v4.new_markdown_cell(_step_as_markdown(step, nodes))
    if cell:
        shown = [_output(node, step.call.step) for node in nodes] if is_whole else []
        yield v4.new_code_cell(cell.source, metadata={"tags": cell.tags} if cell.tags else {}, outputs=shown)
    if step.offload:
        link = attach_result(run, step.offload, attach)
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
    heading = f"**Step {step.call.step}{f': {literal(step.verdict)}' if step.verdict else ''}.**"
    if step.code is None:
        arguments = "\n".join(f"{name}: {text}" for name, text in step.arguments.items())
        parts = [f"{heading} {code_span(step.call.name)}", arguments and fenced(printable(arguments), "text")]
    else:
        parts = [heading, fenced(printable(step.code), "python")]
    said = "\n".join(map(outputs.text_of, nodes))
    return "\n\n".join(filter(None, [*parts, said and fenced(printable(said), "text")]))


def as_notebook(cells: Sequence[Cell], runs: Sequence[Transcript]) -> Any:
    """Return the JSON of an `.ipynb` file."""
    for number, cell in enumerate(filter(_has_code, cells), 1):
        for numbered in (cell, *cell.outputs):
            if "execution_count" in numbered:
                numbered.execution_count = number
    metadata = {
        "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
        "language_info": {"name": "python"},
        "jazz_nb": {"runs": [run.folder.id for run in runs]},
    }
    return json.loads(nbformat.writes(v4.new_notebook(cells=list(cells), metadata=metadata)))


def as_markdown(cells: Sequence[Cell], attach: Attach) -> str:
    """Return the cells as one Markdown file. What Markdown cannot hold is put beside it."""
    parts = []
    for number, cell in enumerate(cells, 1):
        parts.append(fenced(printable(cell.source), "python") if _has_code(cell) else cell.source)
        for index, node in enumerate(cell.get("outputs", ()), 1):
            table = "" if cell.source else _as_a_table(node.data.get("text/html", ""))  # one of an answer's
            parts.append(table or _output_as_markdown(node, f"{number}-{index}", attach))
    return "\n\n".join(filter(None, parts)) + "\n"


def _as_a_table(markup: str) -> str:
    """Return a sanitized table in Markdown, which has one row of headings. It is empty if any cells are merged."""
    heading, _, body = markup.partition("</thead>")
    headings, rows = ([_CELL.findall(row) for row in part.split("</tr>")[:-1]] for part in (heading, body))
    if not (headings and rows) or len({len(row) for row in headings + rows}) > 1:
        return ""
    table = [[" ".join(column) for column in zip(*headings, strict=True)], ["---"] * len(rows[0]), *rows]
    texts = ((" ".join(html.unescape(re.sub("<[^>]*>", "", cell)).split()) for cell in row) for row in table)
    return "\n".join(f"| {' | '.join(map(literal, row))} |" for row in texts)


def _output_as_markdown(node: Json, place: str, attach: Attach) -> str:
    data = node.get("data", {})
    if figure := outputs.image_file(node) or _picture_of_a_chart(data):
        return f"![A figure that the agent drew]({attach(figure[0], f'figure-{place}.{figure[1]}')})"
    if chart := next((data[mime] for mime in displays.CHARTS if mime in data), None):
        link = attach(json.dumps(chart).encode(), f"chart-{place}.json")
        return f"> A {displays.noun(data)}, which Markdown cannot draw. Here is [its specification]({link})."
    if "text/markdown" in data:
        return str(data["text/markdown"])
    if "text/latex" in data:
        return inert(str(data["text/latex"]))
    return fenced(printable(outputs.text_of(node)), "text")


def _picture_of_a_chart(data: Json) -> tuple[bytes, str] | None:
    """Return a picture of a Vega-Lite chart. One of plotly's would take a browser."""
    if displays.VEGA_LITE in data:
        import vl_convert  # it takes a second

        with suppress(ValueError):
            return vl_convert.vegalite_to_png(data[displays.VEGA_LITE], scale=2, allowed_base_urls=[]), "png"
    return None
