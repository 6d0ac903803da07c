"""Static HTML: what stays under a cell, and the inspector's static views.

The markup is in `templates/`. This module chooses what goes in, and holds the saved output to its size.
"""

import json
import re
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import jinja2

from jazz_nb.common.formatting import one_line, plural, printable
from jazz_nb.output.gallery import Exhibit
from jazz_nb.views import cards, marks, outputs, rows, words
from jazz_nb.views.footer import InACell, footer_of
from jazz_nb.views.transcript import Step, Transcript
from jazz_nb.views.wire import WHOLE

TEMPLATES = Path(__file__).with_name("templates")

# In bytes of the notebook file. With their plain text these stay below 200 kB. Displays have the gallery's room.
SAVED_ANSWER = 40_000
SAVED_FOOTER = 30_000  # without its steps
SAVED_STEPS = 70_000


def under_the_answer(
    transcript: Transcript, is_whole: bool = False, with_steps: bool = False, cell: InACell | None = None
) -> str:
    """Return the footer, with the newest steps that fit."""

    def draw(limit: int, rows: Sequence[str] = ()) -> str:
        return render("footer.html", footer=footer_of(transcript, limit, cell), rows=rows)

    steps = _newest_rows(transcript, cell.displays if cell else ()) if with_steps else ()
    return draw(WHOLE if is_whole else fitting(draw, SAVED_FOOTER), steps)


def answered(transcript: Transcript, with_steps: bool) -> str:
    """Return the answer and its footer as one piece, for where there is one output. Figures stay with their steps."""
    answer = fitted(partial(marks.html, transcript, typeset=False), SAVED_ANSWER)
    cell = InACell(displays=marks.other_displays(transcript).shown)
    return untypeset(answer) + under_the_answer(transcript, with_steps=with_steps, cell=cell)


def untypeset(content: str) -> str:
    """Return sanitized HTML in an element where "$5 to $7" is no formula."""
    return render("untypeset.html", content=content)


def inspected(transcript: Transcript, has_widget: bool) -> str:
    """Return the inspector's static view. Beside a widget it leaves the steps to that."""
    request = one_line(transcript.state.opened.prompt, 300)
    drawn = answered(transcript, with_steps=not has_widget)
    return render("inspected.html", request=request, card=drawn, has_widget=has_widget)


def run_table(runs: Sequence[cards.ListedRun], total: int) -> str:
    """Return the table of these runs, which are the newest of `total`."""
    lines = [cards.cells(run) for run in runs]
    return render("runs.html", headings=cards.HEADINGS, lines=lines, left_out=words.runs_left_out(total - len(runs)))


def size(text: str) -> int:
    """Return the bytes that a text takes in a notebook file, where it is escaped and each line is a list item."""
    return len(json.dumps(text)) + 12 * text.count("\n")


def fitted(draw: Callable[[int], str], room: int) -> str:
    """Return the longest drawing that fits. `draw` is told how many characters of its text to take."""
    return draw(fitting(draw, room))


def fitting(draw: Callable[[int], str], room: int) -> int:
    limit = room
    while limit and size(draw(limit)) > room:
        limit = limit * 2 // 3
    return limit


def _newest_rows(transcript: Transcript, displays: Sequence[Exhibit]) -> list[str]:
    """Return the newest rows that fit, after a line that counts the steps which do not.

    The figures among `displays` follow their steps. They take the gallery's room, and none of this.
    """
    anchor = partial(marks.anchor, transcript)
    macros: Any = _environment().get_template("rows.html").module
    room = SAVED_STEPS
    drawn: list[str] = []
    for index, item in reversed(list(enumerate(transcript.items))):
        row = str(macros.row(rows.row_at(transcript, index, rows.UNDER_A_CELL), anchor, transcript.folder.id))
        room -= size(row)
        if room < 0:
            earlier = sum(isinstance(each, Step) for each in transcript.items[: index + 1])
            drawn.append(str(macros.left_out(plural(earlier, "earlier step"))))
            break
        own = [each.output for each in displays if isinstance(item, Step) and each.step == item.call.step]
        urls = (outputs.image_of(outputs.node_of(output, transcript.folder)) for output in own)
        drawn.append(row + "".join(str(macros.figure(url)) for url in urls if url))
    return drawn[::-1]


def render(template: str, **values: object) -> str:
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
