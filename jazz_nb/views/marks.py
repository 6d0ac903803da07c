"""An answer as it is drawn: its prose with a mark on each figure, and its tables and charts in their places.

A mark looks as strong as the claim behind it:

    computed        a solid line     the value of an expression, which is shown on hover
    seen            a dotted line    typed by the model, and found in a line that it was sent. It links to that step
    not computed    a warning        typed and found nowhere, or an expression that failed
"""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace

from jazz_nb.answers import expressions
from jazz_nb.answers.expressions import Placed
from jazz_nb.common.formatting import excerpt, listed, one_line
from jazz_nb.output import gallery
from jazz_nb.output.gallery import Exhibit, Gallery
from jazz_nb.record.events import TracedFigure
from jazz_nb.views import markup
from jazz_nb.views.inert import in_entities, inert
from jazz_nb.views.markup import Highlight
from jazz_nb.views.notices import ANOTHERS, Notice
from jazz_nb.views.transcript import Transcript

MOST_NAMED = 30
LONGEST_TITLE = 170
MARK_SIZE = 200  # characters, about. A text that is short of room loses marks before it loses words

_COMPUTED = "border-bottom:1px solid rgba(128,128,128,0.7)"
_SEEN = "color:inherit;text-decoration:none;border-bottom:1px dotted rgba(128,128,128,0.9)"
_UNTRACED = "background-color:rgba(230,159,0,0.28);border-radius:3px;padding:0 3px"


@dataclass(frozen=True, slots=True)
class Prose:
    """A stretch of an answer. It is drawn cut to about `limit` characters, and without steps it has only warnings."""

    text: str
    marks: tuple[Highlight, ...]

    def html(self, limit: int, typeset: bool, with_steps: bool = True) -> str:
        return markup.from_markdown(*self._marked(limit, with_steps), typeset=typeset)

    def markdown(self, limit: int, with_steps: bool = True) -> str:
        return inert(*self._marked(limit, with_steps))

    def between(self, start: int, end: int) -> "Prose":
        inside = (each for each in self.marks if start <= each.start and each.end <= end)
        marks = tuple(replace(each, start=each.start - start, end=each.end - start) for each in inside)
        return Prose(self.text[start:end], marks)

    def _marked(self, limit: int, with_steps: bool) -> tuple[str, list[Highlight]]:
        wanted = (each for each in self.marks if with_steps or each.is_a_warning)
        kept = set(sorted(wanted, key=lambda each: not each.is_a_warning)[: limit // MARK_SIZE])
        marks = [each if each in kept else replace(each, before="", after="") for each in self.marks]
        return textwrap.dedent(excerpt(markup.with_highlights(self.text, marks), limit)), marks


def parts(transcript: Transcript, end: int | None = None) -> list[Prose | Exhibit]:
    """Return the answer up to `end`, in order. A chart that stands in a sentence is drawn after all the prose."""
    whole = _prose(transcript).between(0, len(transcript.answer) if end is None else end)
    found: list[Prose | Exhibit] = []
    last: list[Exhibit] = []
    done = 0
    for place in _places(transcript):
        exhibits = _exhibits(place, transcript)
        if exhibits and place.is_alone:
            found += [whole.between(done, place.start), *exhibits]
            done = place.end
        else:
            last += [each for each in exhibits if each.noun != "table"]
    found += [whole.between(done, len(whole.text)), *last]
    return [each for each in found if isinstance(each, Exhibit) or each.text.strip()] or [whole]


def other_displays(transcript: Transcript) -> Gallery:
    """Return the displays of the run's steps."""
    results = [step.result for step in transcript.standing_steps if step.result]
    chosen = gallery.gallery_of(results, transcript.folder, has_ended=True)
    chosen.is_folded = any(each.is_alone and each.evaluated.outputs for each in _places(transcript))
    return chosen


def anchor(transcript: Transcript, step: int) -> str:
    """Return the id that a step has in static HTML."""
    return f"jazz-{transcript.folder.id}-{step}"


def html(transcript: Transcript, limit: int, typeset: bool) -> str:
    """Return the whole answer as HTML, with its tables as text."""
    return _prose(transcript).html(limit, typeset)


def at_a_glance(transcript: Transcript, limit: int) -> str:
    """Return the answer for a list of runs. It links to no steps, and marks only the figures recorded as untraced."""
    traced = transcript.state.traced
    return _prose(transcript, traced.figures if traced else ()).html(limit, typeset=True, with_steps=False)


def notices(transcript: Transcript, most: int = MOST_NAMED) -> list[Notice]:
    """Return what stands right under the answer in every view."""
    found = [] if transcript.is_own else [ANOTHERS]
    doubts = list(_doubts(transcript, most))
    if doubts:
        found.append(Notice.of("not_computed", " ".join(doubts)))
    if _rests_on_nothing(transcript):
        found.append(Notice.of("no_code", "The answer is the model's word alone.", "warning" if doubts else "info"))
    return found


def _doubts(transcript: Transcript, most: int) -> Iterator[str]:
    """Yield a sentence on the answer's figures that have no source, on those of each file, and on each failure."""
    answer, traced = transcript.answer, transcript.traced
    failed = expressions.failures(answer, transcript.state)
    typed = dict.fromkeys(answer[each.start : each.end] for each in traced.figures if not each.seen)
    by_place = {"": [figure for figure in typed if figure not in failed]}
    for each in traced.in_files:
        by_place.setdefault(f", in {each.path}", []).append(each.written)
    for place, figures in by_place.items():
        if figures:
            yield f"{listed(figures, '; ', most)}{place}. No step's result shows {'these' if figures[1:] else 'this'}."
    for written, problem in list(failed.items())[:most]:
        yield f"{one_line(written, LONGEST_TITLE)} failed: {problem.removesuffix('.')}."


def _rests_on_nothing(transcript: Transcript) -> bool:
    """Whether no code ran, and the answer does not just quote what earlier runs found."""
    state = transcript.state
    is_checked = transcript.status == "done" and state.limits.check_answer != "off"
    has_run = any(each.reads and not each.problem for each in state.evaluated) or state.opened.steps_before > 0
    if not is_checked or has_run or any(step.has_run for step in transcript.steps):
        return False
    return bool(transcript.untraced) or not (state.opened.follows or transcript.traced.figures)


def _places(transcript: Transcript) -> list[Placed]:
    return expressions.places_in(transcript.answer, transcript.state)


def _exhibits(place: Placed, transcript: Transcript) -> list[Exhibit]:
    exhibits = gallery.exhibits(place.evaluated.outputs, transcript.folder)
    return [replace(each, expression=place.source) for each in exhibits]


def _prose(transcript: Transcript, figures: tuple[TracedFigure, ...] | None = None) -> Prose:
    """Return the marked answer. An expression that only repeats what the model typed is marked as a typed figure."""
    steps = {step.call.step for step in transcript.steps}
    figures = transcript.traced.figures if figures is None else figures
    marks = {each.start: _typed(each, transcript, has_link=each.step in steps) for each in figures}
    for place in _places(transcript):
        if problem := place.evaluated.problem:
            marks[place.start] = replace(_warning(place.start, place.end, problem), is_literal=True)
        elif place.start in marks or not place.is_a_block:
            marks[place.start] = replace(marks.get(place.start) or _computed(place), is_literal=True)
    return Prose(transcript.answer, tuple(marks[start] for start in sorted(marks)))


def _computed(place: Placed) -> Highlight:
    attributes = _attributes(f"Computed: {place.source}", _COMPUTED)
    return Highlight(place.start, place.end, f"<span {attributes}>", "</span>")


def _typed(figure: TracedFigure, transcript: Transcript, has_link: bool) -> Highlight:
    if not figure.seen:
        return _warning(figure.start, figure.end, "No step's result shows this.")
    source = f"step {figure.step}" if figure.step else "the request"
    claim = f"Typed, and {'used in the code of' if figure.is_chosen else 'seen in'} {source}"
    attributes = _attributes(f"{claim}: {figure.line}" if figure.line else claim, _SEEN)
    if not (has_link and figure.step):
        return Highlight(figure.start, figure.end, f"<span {attributes}>", "</span>")
    target = markup.escape(anchor(transcript, figure.step))
    link = f'<a href="#{target}" data-step="{figure.step}" {attributes}>'
    return Highlight(figure.start, figure.end, link, "</a>")


def _warning(start: int, end: int, why: str) -> Highlight:
    before = f"<span {_attributes(why, _UNTRACED)}>"
    return Highlight(start, end, before, " <small>not&nbsp;computed</small></span>", is_a_warning=True)


def _attributes(title: str, style: str) -> str:
    """The extension finds a mark by its class, and shows the title on a click too."""
    title = in_entities(one_line(title, LONGEST_TITLE))  # in Markdown, even an attribute can hold a formula
    return f'title="{title}" class="jazz-figure" style="{style}"'
