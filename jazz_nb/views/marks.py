"""The marks on an answer and the notices beside it. A traced figure leads to its step, any other is "not computed"."""

from jazz_nb.common.formatting import excerpt, listed
from jazz_nb.loop.stop import ABANDONED
from jazz_nb.output import gallery
from jazz_nb.output.gallery import Exhibit
from jazz_nb.record.events import TracedFigure
from jazz_nb.settings.syntax import MAGIC
from jazz_nb.views import markup, words
from jazz_nb.views.inert import in_entities, inert
from jazz_nb.views.markup import Highlight
from jazz_nb.views.notices import ANOTHERS, Notice
from jazz_nb.views.transcript import Step, Transcript

MOST_MARKED = 200  # in the text. The notice counts the rest
MOST_NAMED = 30

_TRACED = "color:inherit;text-decoration:underline dotted;text-underline-offset:3px"
_UNTRACED = (
    '<span style="background-color:rgba(230,159,0,0.28);border-radius:3px;padding:0 3px">',
    " <small>not&nbsp;computed</small></span>",
)


def anchor(transcript: Transcript, step: int) -> str:
    """Return the id that a step has in static HTML."""
    return f"jazz-{transcript.folder.id}-{step}"


def html(transcript: Transcript, limit: int, typeset: bool) -> str:
    """Return the answer as HTML, cut to about `limit` characters."""
    return markup.from_markdown(*_marked(transcript, limit), typeset=typeset)


def at_a_glance(transcript: Transcript, limit: int) -> str:
    """Return the answer for a list of runs. It links to no steps, and marks only the figures recorded as untraced."""
    traced = transcript.state.traced
    untraced = [figure for figure in traced.figures if not figure.seen] if traced else []
    highlights = [Highlight(figure.start, figure.end, *_UNTRACED) for figure in untraced[:MOST_MARKED]]
    answer = excerpt(markup.with_highlights(transcript.answer, highlights), limit)
    return markup.from_markdown(answer, highlights, typeset=True)


def markdown(transcript: Transcript, limit: int) -> str:
    """Return the answer as Markdown for Jupyter to draw, cut to about `limit` characters."""
    return inert(*_marked(transcript, limit))


def notices(transcript: Transcript, most: int = MOST_NAMED) -> list[Notice]:
    """Return what stands right under the answer in every view."""
    found = [] if transcript.is_own else [ANOTHERS]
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


def caveats(transcript: Transcript, is_whole: bool = False) -> list[Notice]:
    """Return the notice of the run's outside effects and unknown outcomes, if it had any."""
    lines = words.caveats(transcript, is_whole)
    return [Notice.of("caveats", "".join(f"\n{line}" for line in lines))] if lines else []


def not_shown(transcript: Transcript, left_out: list[Exhibit]) -> Notice:
    export = f"%agent export {transcript.folder.id} run.ipynb"
    hint = f" {export} writes them all." if any(each.lacks_room for each in left_out) else ""
    return Notice.of("not_shown", f"{'; '.join(gallery.named(left_out))}.{hint}")


def how_to_go_on(transcript: Transcript) -> list[Notice]:
    """Return what to do in a notebook about a run that is not done."""
    run, status, state = transcript.folder.id, transcript.status, transcript.state
    resume = MAGIC.resume.format(run)
    if status == "done" or state.undo:
        return []
    if status == "crashed" or state.halted == ABANDONED:
        again = "run the cell again to resume, or " if state.opened.key and transcript.is_own else ""
        return [Notice.of("way_on", f"The kernel is gone; {again}run {resume}")]
    if status == "awaiting_approval":
        return [Notice.of("way_on", f"Approve or deny the step in the Agent runs sidebar, or be asked here: {resume}")]
    return [Notice.of("way_on", MAGIC.to_go_on(run, status).removeprefix("To go on: "))]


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


def _marked(transcript: Transcript, limit: int) -> tuple[str, list[Highlight]]:
    steps = {step.call.step: step for step in transcript.steps}
    highlights = [
        Highlight(figure.start, figure.end, *(_link(steps[figure.step or 0], transcript) if figure.seen else _UNTRACED))
        for figure in _worth_marking(transcript)
    ]
    return excerpt(markup.with_highlights(transcript.answer, highlights), limit), highlights


def _link(step: Step, transcript: Transcript) -> tuple[str, str]:
    number = step.call.step
    title = in_entities(f"From step {number}: {step.title}")  # in Markdown, even an attribute can hold a formula
    target = markup.escape(anchor(transcript, number))
    return f'<a href="#{target}" data-step="{number}" title="{title}" style="{_TRACED}">', "</a>"
