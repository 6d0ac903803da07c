"""The parts of the static twins that the saved output of a run does not already have."""

from collections.abc import Sequence

from jazz_nb.core.events import Json
from jazz_nb.core.formatting import one_line, plural
from jazz_nb.views import html, text
from jazz_nb.views.markup import escape
from jazz_nb.views.transcript import Transcript

MOST_RUNS = 100
HINT = f'<div style="{html.MUTED};margin-top:4px">Run this cell again to scrub through the run.</div>'
_HEADINGS = ["id", "name", "status", "iterations", "cost", "request"]
_NO_MATH = 'class="tex2jax_ignore mathjax_ignore"'


def request(transcript: Transcript) -> str:
    return f'<div {_NO_MATH} style="margin-bottom:6px">{escape(one_line(transcript.state.opened.prompt, 300))}</div>'


def table(entries: Sequence[Json], total: int) -> str:
    rows = _row("th", list(map(str.capitalize, _HEADINGS))) + "".join(_row("td", _cells(entry)) for entry in entries)
    return f"<div {_NO_MATH}><table>{rows}</table>{_left_out(total - len(entries))}</div>"


def lines(entries: Sequence[Json], total: int) -> str:
    if not entries:
        return text.runs([])
    return text.table(_HEADINGS, list(map(_cells, entries))) + _left_out(total - len(entries))


def _cells(entry: Json) -> list[str]:
    if "error" in entry:
        return [entry["id"], "", "unreadable", "", "", entry["error"]]
    figures = [entry["status"], f"{entry['iterations']:,}", entry["cost"]]
    return [entry["id"], one_line(entry["name"], 40), *figures, one_line(entry["request"], 60)]


def _left_out(count: int) -> str:
    return f"\n({plural(count, 'older run')} left out. list_runs() has them all.)" if count else ""


def _row(tag: str, cells: list[str]) -> str:
    return "<tr>" + "".join(f'<{tag} style="text-align:left">{escape(cell)}</{tag}>' for cell in cells) + "</tr>"
