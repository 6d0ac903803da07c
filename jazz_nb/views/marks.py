"""The marks on an answer and the notices beside it. A traced figure leads to its step, any other is "not computed"."""

import re
from collections.abc import Iterator

from jazz_nb.core.events import TracedFigure
from jazz_nb.core.formatting import excerpt, listed
from jazz_nb.views import markup, words
from jazz_nb.views.notices import Notice
from jazz_nb.views.transcript import Step, Transcript

MOST_MARKED = 200  # in the text. The notice counts the rest
MOST_NAMED = 30

_TRACED = "color:inherit;text-decoration:underline dotted;text-underline-offset:3px"
_UNTRACED = "background-color:rgba(230,159,0,0.28);border-radius:3px;padding:0 3px"

# Markdown is rendered with a numbered pair of private characters around each figure, which then become its tags.
_PRIVATE = re.compile("[\U000f0000-\U000f0fff]")
_FIRST = 0xF0001
_CLOSE = "\U000f0000"
_PAIR = re.compile(f"<[^>]*>|({_PRIVATE.pattern})([^<{_CLOSE}-\U000f0fff]*){_CLOSE}")


def anchor(transcript: Transcript, step: int) -> str:
    """Return the id that a step has in static HTML."""
    return f"jazz-{transcript.folder.id}-{step}"


def html(transcript: Transcript, limit: int) -> str:
    """Return the answer as HTML, cut to about `limit` characters."""
    figures = _worth_marking(transcript)
    steps = {step.call.step: step for step in transcript.steps}

    def tagged(pair: re.Match[str]) -> str:
        if not pair[1] or pair[1] == _CLOSE:
            return pair[0]
        figure = figures[ord(pair[1]) - _FIRST]
        if not figure.seen:
            return f'<span style="{_UNTRACED}">{pair[2]} <small>not&nbsp;computed</small></span>'
        return _link(pair[2], steps[figure.step or 0], transcript)

    paired = "".join(_paired(_PRIVATE.sub("\ufffd", transcript.answer), figures))
    return _PRIVATE.sub("", _PAIR.sub(tagged, markup.from_markdown(excerpt(paired, limit))))


def notices(transcript: Transcript, most: int = MOST_NAMED) -> list[Notice]:
    """Return what stands right under the answer in every view."""
    found = []
    untraced = transcript.untraced
    if untraced:
        them = "these" if len(untraced) > 1 else "this"
        text = f"{listed(untraced, '; ', most)}. No step's result shows {them}."
        gone = [str(step) for step in transcript.traced.gone]
        if gone:
            text += f" The long output of step {listed(gone)} is gone, and could not be checked."
        found.append(Notice.of("not_computed", text))
    if _ran_no_code(transcript):
        found.append(Notice.of("no_code", "The answer is the model's word alone.", "warning" if untraced else "info"))
    return found


def caveats(transcript: Transcript, most: int = words.MOST_CAVEATS) -> list[Notice]:
    """Return the notice of the run's outside effects and unknown outcomes, if it had any."""
    lines = words.caveats(transcript, most)
    return [Notice.of("caveats", "".join(f"\n{line}" for line in lines))] if lines else []


def _ran_no_code(transcript: Transcript) -> bool:
    is_checked = transcript.status == "done" and transcript.state.limits.check_answer != "off"
    has_earlier_steps = transcript.state.opened.steps_before > 0
    return is_checked and not has_earlier_steps and not any(step.has_run for step in transcript.steps)


def _worth_marking(transcript: Transcript) -> list[TracedFigure]:
    """Return the figures to mark, in order. Where there are too many, the untraced ones are kept first."""
    steps = {step.call.step for step in transcript.steps}
    figures = [figure for figure in transcript.traced.figures if not figure.seen or figure.step in steps]
    kept = sorted(figures, key=lambda figure: figure.seen)[:MOST_MARKED]
    return sorted(kept, key=lambda figure: figure.start)


def _paired(answer: str, figures: list[TracedFigure]) -> Iterator[str]:
    done = 0
    for number, figure in enumerate(figures):
        yield from (answer[done : figure.start], chr(_FIRST + number), answer[figure.start : figure.end], _CLOSE)
        done = figure.end
    yield answer[done:]


def _link(content: str, step: Step, transcript: Transcript) -> str:
    number = step.call.step
    title = markup.escape(f"From step {number}: {step.title}")
    target = markup.escape(anchor(transcript, number))
    return f'<a href="#{target}" data-step="{number}" title="{title}" style="{_TRACED}">{content}</a>'
