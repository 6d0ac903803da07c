"""Runs as one page, which needs nothing but itself and tells the browser to fetch nothing.

A page with charts holds their libraries. The browser runs only the scripts that have the page's nonce, and a chart's
specification is an attribute's text, so nothing in it is read as a script.

plotly's script comes from the installed `plotly`, and adds 5 MB.
"""

import json
import secrets
from collections.abc import Sequence
from functools import cache, partial
from importlib.util import find_spec

from jazz_nb.common.formatting import one_line
from jazz_nb.output import displays
from jazz_nb.output.gallery import Exhibit
from jazz_nb.record.events import Json
from jazz_nb.views import html, marks, markup, outputs, rows
from jazz_nb.views.export import report
from jazz_nb.views.marks import Prose
from jazz_nb.views.outputs import Attach
from jazz_nb.views.rows import StepOutput
from jazz_nb.views.transcript import Step, Transcript
from jazz_nb.views.wire import WHOLE

NO_PLOTLY = "[A plotly chart. To draw it, run `pip install plotly` where jazz_nb is installed, and export again.]"


class Page:
    def __init__(self, with_steps: bool, attach: Attach) -> None:
        self._with_steps = with_steps
        self._attach = attach
        self._libraries: set[str] = set()  # of the charts so far

    def of(self, runs: Sequence[Transcript]) -> str:
        drawn = [self._run(run) for run in runs]
        title = runs[0].state.opened.name or one_line(runs[0].state.opened.template, 80)
        scripts = [_script(library).replace("</script", r"<\/script") for library in sorted(self._libraries)]
        return html.render("page.html", title=title, runs=drawn, scripts=scripts, nonce=secrets.token_hex()) + "\n"

    def _run(self, run: Transcript) -> Json:
        parts = marks.parts(run) if self._with_steps else report.parts(run)
        steps = run.steps if self._with_steps else []
        return {
            "request": markup.from_markdown(run.state.opened.template, typeset=True),
            "byline": report.byline(run),
            "parts": [self._part(part, run) for part in parts],
            "footer": html.under_the_answer(run, is_whole=True) if self._with_steps else "",
            "rows": [self._row(run, index) for index in range(len(run.items)) if self._with_steps],
            "anchor": partial(marks.anchor, run),
            "links": {s.call.step: outputs.attach_result(run, s.offload, self._attach) for s in steps if s.offload},
        }

    def _part(self, part: report.Part, run: Transcript) -> object:
        match part:
            case Prose():
                return StepOutput(kind="html", content=part.html(WHOLE, typeset=True, with_steps=self._with_steps))
            case Exhibit():
                node = outputs.node_of(part.output, run.folder)
                return self._chart(node) or rows.output_of(run, node)
        return part

    def _row(self, run: Transcript, index: int) -> rows.Row:
        row, item = rows.row_at(run, index, rows.UNCUT), run.items[index]
        if isinstance(row, rows.StepRow) and isinstance(item, Step):
            pairs = zip(outputs.nodes(item, run.folder), row.outputs, strict=True)
            return row.model_copy(update={"outputs": [self._chart(node) or output for node, output in pairs]})
        return row

    def _chart(self, node: Json) -> StepOutput | None:
        data = displays.drawable(node.get("data", {}))
        mime = next((mime for mime in displays.CHARTS if mime in data), None)
        if mime is None:
            return None
        library = "plotly" if mime == displays.PLOTLY else "vega"
        if library == "plotly" and not find_spec("plotly"):
            return StepOutput(kind="text", content=NO_PLOTLY)
        self._libraries.add(library)
        chart = markup.escape(json.dumps(data[mime]))
        without = "<noscript>This chart is drawn by a script. Open the page in a browser.</noscript>"
        return StepOutput(kind="html", content=f'<figure class="{library}" data-chart="{chart}">{without}</figure>')


@cache
def _script(library: str) -> str:
    """Each is imported only now, since that takes a second."""
    if library == "plotly":
        from plotly.offline import get_plotlyjs

        return str(get_plotlyjs())
    import vl_convert

    return vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;")
