"""An exported notebook as one Markdown file. What Markdown cannot hold is put beside it."""

import json
from typing import Any

from jazz_nb.core.events import Json
from jazz_nb.core.formatting import fenced, printable
from jazz_nb.runtime.output import displays
from jazz_nb.views import outputs
from jazz_nb.views.markup import inert
from jazz_nb.views.outputs import Attach


def of(notebook: Any, attach: Attach) -> str:
    parts = []
    for cell in notebook.cells:
        parts.append(cell.source if cell.cell_type == "markdown" else fenced(printable(cell.source), "python"))
        for index, node in enumerate(cell.get("outputs", ()), 1):
            parts.append(_output(node, f"{cell.execution_count}-{index}", attach))
    return "\n\n".join(parts) + "\n"


def _output(node: Json, place: str, attach: Attach) -> str:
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
