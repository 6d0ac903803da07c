"""Static HTML: what stays under a cell, the page that an export writes, and the inspector's static views.

The markup is in `templates/`. This module chooses what goes in, and holds the saved output to its size.
"""

import json
import re
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import jinja2

from jazz_nb.common.formatting import excerpt, one_line, plural, printable
from jazz_nb.views import cards, marks, markup, outputs, rows, words
from jazz_nb.views.change_list import MOST_CHANGES, change_list_of
from jazz_nb.views.notices import Notice
from jazz_nb.views.outputs import Attach
from jazz_nb.views.transcript import Step, Transcript
from jazz_nb.views.wire import WHOLE

TEMPLATES = Path(__file__).with_name("templates")
MOST_FIGURES = 4
MOST_CHIPS = 4  # outside the folded steps

# The saved output, in bytes of the notebook file. With its plain text it stays below 200 kB.
SAVED = 140_000
SAVED_ANSWER = 40_000
SAVED_CHANGES = 15_000
SAVED_FIGURES = 90_000
SAVED_OVERVIEW = 25_000  # what the figures leave for the notices and the gauges
SAVED_PREFACE = 3_000  # characters of each notice above the answer


def card(transcript: Transcript, with_steps: bool, notices: Sequence[Notice] = (), *, with_answer: bool) -> str:
    """Return a run's card. Room goes first to the answer, then to the changes, the figures and the newest rows.

    Under a cell, the answer and the displays are outputs of their own, and the card leaves room for that answer.
    """
    answer = fitted(partial(marks.html, transcript, typeset=False), SAVED_ANSWER) if with_answer else ""
    top = _render("answer.html", answer=answer, notices=[*marks.notices(transcript), *notices])
    changes = saved_changes(transcript)
    room = SAVED if with_answer else SAVED - SAVED_ANSWER
    for_figures = min(SAVED_FIGURES, room - size(top + changes) - SAVED_OVERVIEW)
    figures = _figures(transcript, for_figures) if with_answer else []
    facts = _facts(transcript, is_whole=False)
    draw = partial(_render, "card.html", **facts, answer=top, changes=changes, figures=figures)
    return draw(rows=_newest_rows(transcript, room - size(draw(rows=[]))) if with_steps else [])


def untypeset(content: str) -> str:
    """Return a tool's sanitized HTML in an element where "$5 to $7" is no formula."""
    return _render("untypeset.html", content=content)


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
    """Return the inspector's static view. Beside a widget it leaves the steps to that."""
    request = one_line(transcript.state.opened.prompt, 300)
    drawn = card(transcript, with_steps=not has_widget, with_answer=True)
    return _render("inspected.html", request=request, card=drawn, has_widget=has_widget)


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


def _facts(transcript: Transcript, is_whole: bool) -> dict[str, object]:
    """Return what a card has wherever it stands."""
    return {
        "card": cards.card_of(transcript),
        "date": words.date(transcript.started),
        "preface": [each.model_copy(update={"text": excerpt(each.text, SAVED_PREFACE)}) for each in transcript.preface],
        "notices": marks.caveats(transcript, is_whole) + transcript.warnings,
        "small_print": [words.guards(transcript), words.unsaved(transcript)],
        "steps": plural(len(transcript.steps), "step"),
        "chips": [step.offload for step in transcript.steps if step.offload][-MOST_CHIPS:],
        "offloaded": words.offloaded,
    }


def _on_a_page(transcript: Transcript, attach: Attach) -> str:
    answer = marks.html(transcript, WHOLE, typeset=True)
    without_offers = change_list_of(transcript, WHOLE).model_copy(update={"undo": "", "keep": ""})
    offloads = {step.call.step: step.offload for step in transcript.steps if step.offload}
    return _render(
        "run.html",
        **_facts(transcript, is_whole=True),
        request=markup.from_markdown(transcript.state.opened.prompt, typeset=True),
        answer=_render("answer.html", answer=answer, notices=marks.notices(transcript, WHOLE)),
        changes=_render("changes.html", changes=without_offers),
        rows=[rows.row_at(transcript, index, rows.UNCUT) for index in range(len(transcript.items))],
        anchor=partial(marks.anchor, transcript),
        links={step: outputs.attach_result(transcript, offload, attach) for step, offload in offloads.items()},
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
    macros: Any = _environment().get_template("rows.html").module
    drawn: list[str] = []
    for index in reversed(range(len(transcript.items))):
        row = str(macros.row(rows.row_at(transcript, index, rows.UNDER_A_CELL), anchor, transcript.folder.id))
        room -= size(row)
        if room < 0:
            earlier = sum(isinstance(item, Step) for item in transcript.items[: index + 1])
            drawn.append(str(macros.left_out(plural(earlier, "earlier step"))))
            break
        if row:
            drawn.append(row)
    return drawn[::-1]


def _render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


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
