"""Static HTML: what stays under a cell, the page that an export writes, and the twins of the inspector's widgets.

The markup is in `templates/`. This module chooses what goes in, and holds the saved output to its size.
"""

import json
import re
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

import jinja2

from jazz_nb.core.formatting import excerpt, one_line, plural, printable
from jazz_nb.views import abridge, cards, marks, outputs, words
from jazz_nb.views.abridge import WHOLE
from jazz_nb.views.change_list import MOST_CHANGES, change_list_of
from jazz_nb.views.notices import Notice
from jazz_nb.views.outputs import Attach
from jazz_nb.views.transcript import Step, Transcript
from jazz_nb.views.typesetting import typeset

TEMPLATES = Path(__file__).with_name("templates")
MOST_FIGURES = 4
MOST_CHIPS = 4  # outside the folded steps

# The saved output, in bytes of the notebook file. With the plain-text twin it stays below 200 kB.
SAVED = 140_000
SAVED_ANSWER = 40_000
SAVED_CHANGES = 15_000
SAVED_FIGURES = 90_000
SAVED_OVERVIEW = 25_000  # what the figures leave for the notices and the gauges
SAVED_PREFACE = 3_000  # characters of each notice above the answer


def card(transcript: Transcript, with_steps: bool, notices: list[Notice]) -> str:
    """Return the last of a cell's outputs, which has all but the answer and the gallery."""
    top = _render("answer.html", answer="", notices=marks.notices(transcript) + notices)
    return _with_rows(transcript, top, saved_changes(transcript), [], with_steps, SAVED - SAVED_ANSWER)


def saved(transcript: Transcript, with_steps: bool) -> str:
    """Return a run as one output. Room goes first to the answer, then changes, figures and the newest rows."""
    answer = _render(
        "answer.html",
        answer=fitted(partial(marks.html, transcript), SAVED_ANSWER),
        notices=marks.notices(transcript),
    )
    changes = saved_changes(transcript)
    figures = _figures(transcript, min(SAVED_FIGURES, SAVED - size(answer + changes) - SAVED_OVERVIEW))
    return _with_rows(transcript, answer, changes, figures, with_steps, SAVED)


def untypeset(markup: str) -> str:
    """Return a tool's sanitized HTML in an element where "$5 to $7" is no formula."""
    return _render("untypeset.html", content=markup)


def saved_changes(transcript: Transcript) -> str:
    """Return the list of changes, with as many lines as fit."""

    def render(limit: int) -> str:
        return _render("changes.html", changes=change_list_of(transcript, MOST_CHANGES * limit // SAVED_CHANGES))

    return fitted(render, SAVED_CHANGES)


def page(transcripts: Sequence[Transcript], attach: Attach) -> str:
    """Return a whole page, which needs nothing but itself and tells the browser to fetch nothing."""
    opened = transcripts[0].state.opened
    runs = [_on_a_page(transcript, attach) for transcript in transcripts]
    return _render("page.html", title=opened.name or one_line(opened.prompt, 80), runs=runs) + "\n"


def inspected(transcript: Transcript, has_widget: bool) -> str:
    """Return the inspector's static twin. Beside a widget it leaves the steps to that."""
    request = one_line(transcript.state.opened.prompt, 300)
    card = saved(transcript, with_steps=not has_widget)
    return _render("inspected.html", request=request, card=card, has_widget=has_widget)


def run_table(runs: Sequence[cards.ListedRun], total: int) -> str:
    """Return the table of these runs, which are the newest of `total`."""
    lines = [cards.cells(run) for run in runs]
    return _render("runs.html", headings=cards.HEADINGS, lines=lines, left_out=words.runs_left_out(total - len(runs)))


def size(text: str) -> int:
    """Return the bytes that a text takes in a notebook file, where it is escaped and each line is a list item."""
    return len(json.dumps(text)) + 12 * text.count("\n")


def fitted(render: Callable[[int], str], room: int) -> str:
    """Return the longest rendering that fits. `render` is told how many characters of its text to take."""
    limit = room
    rendered = render(limit)
    while size(rendered) > room:
        limit = limit * 2 // 3
        rendered = render(limit)
    return rendered


def _with_rows(
    transcript: Transcript, answer: str, changes: str, figures: list[str], with_steps: bool, room: int
) -> str:
    draw = partial(_card, transcript, answer, changes, figures, marks.caveats(transcript))
    return draw(rows=_newest_rows(transcript, room - size(draw(rows=[]))) if with_steps else [])


def _card(
    transcript: Transcript, answer: str, changes: str, figures: list[str], caveats: list[Notice], rows: list[str]
) -> str:
    preface = [notice.model_copy(update={"text": excerpt(notice.text, SAVED_PREFACE)}) for notice in transcript.preface]
    return _render(
        "card.html",
        card=cards.card_of(transcript),
        date=words.date(transcript.started),
        preface=preface,
        answer=answer,
        figures=figures,
        changes=changes,
        notices=caveats + transcript.warnings,
        small_print=[words.guards(transcript), words.unsaved(transcript)],
        steps=words.steps(transcript),
        rows=rows,
        chips=[step.offload for step in transcript.steps if step.offload][-MOST_CHIPS:] if rows else [],
        offloaded=words.offloaded,
    )


def _on_a_page(transcript: Transcript, attach: Attach) -> str:
    answer = _render("answer.html", answer=marks.typeset(transcript, WHOLE), notices=marks.notices(transcript, WHOLE))
    without_offers = change_list_of(transcript, WHOLE).model_copy(update={"undo": "", "keep": ""})
    changes = _render("changes.html", changes=without_offers)
    links = {
        step.call.step: outputs.attach_result(transcript, step.offload, attach)
        for step in transcript.steps
        if step.offload
    }
    return _render(
        "run.html",
        request=typeset(transcript.state.opened.prompt),
        card=_card(transcript, answer, changes, figures=[], caveats=marks.caveats(transcript, is_whole=True), rows=[]),
        steps=words.steps(transcript),
        rows=[abridge.row(transcript, index, abridge.UNCUT) for index in range(len(transcript.items))],
        anchor=partial(marks.anchor, transcript),
        links=links,
    )


def _figures(transcript: Transcript, room: float) -> list[str]:
    """Return the newest figures that fit, as data URLs. They are results, so they stand outside the folded steps."""
    drawn = [step for step in transcript.steps if step.result and any(map(outputs.is_figure, step.result.outputs))]
    nodes = [node for step in drawn[-MOST_FIGURES:] for node in outputs.nodes(step, transcript.folder)]
    nodes = list(filter(outputs.image_file, nodes))[-MOST_FIGURES:]
    urls: list[str] = []
    for count, node in enumerate(reversed(nodes)):
        url = outputs.image_of(node, room / (len(nodes) - count)) or ""
        if len(url) <= room:
            urls.insert(0, url)
            room -= len(url)
    return urls


def _newest_rows(transcript: Transcript, room: int) -> list[str]:
    """Return the newest rows that fit, after a line that counts the steps which do not."""
    anchor = partial(marks.anchor, transcript)
    drawn: list[str] = []
    for index in reversed(range(len(transcript.items))):
        row = _draw("row", abridge.row(transcript, index, abridge.UNDER_A_CELL), anchor, transcript.folder.id)
        room -= size(row)
        if room < 0:
            earlier = sum(isinstance(item, Step) for item in transcript.items[: index + 1])
            drawn.append(_draw("left_out", plural(earlier, "earlier step")))
            break
        if row:
            drawn.append(row)
    return drawn[::-1]


def _render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


def _draw(macro: str, *arguments: object) -> str:
    """Call a macro of `rows.html`."""
    return str(getattr(_environment().get_template("rows.html").module, macro)(*arguments))


@cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FunctionLoader(_source),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_printable,
    )


def _source(template: str) -> str:
    """Read a template without its line breaks and indents, which would show where whitespace is kept, and take room."""
    return re.sub(r"\n *", "", (TEMPLATES / template).read_text(encoding="utf-8"))


def _printable(value: object) -> object:
    """Spell out the control characters of a text. Markup is a subclass of `str`, and is left as it is."""
    return printable(value) if type(value) is str else value
