"""A report: the answer with its tables and charts, and what stands beside it. It has no drafts and no steps."""

from jazz_nb.output import gallery
from jazz_nb.output.gallery import Exhibit
from jazz_nb.views import beside, marks, words
from jazz_nb.views.notices import Notice
from jazz_nb.views.transcript import Transcript

Part = marks.Prose | Exhibit | Notice


def parts(run: Transcript) -> list[Part]:
    """An answer that places its own tables or charts has only those. Any other is followed by the run's displays."""
    others = marks.other_displays(run)
    displays = [] if others.is_folded else sorted([*others.left_out, *others.shown], key=lambda each: each.step)
    shown = [each for each in displays if each.lacks_room or not each.obstacle]  # a file has room for them all
    lost = Notice.listing("not_shown", gallery.named(each for each in displays if each not in shown))
    return [*marks.parts(run), *shown, *lost, *(each for each in notices(run) if each.kind != "outside_effects")]


def notices(run: Transcript) -> list[Notice]:
    """Return what stands beside the answer, less the warnings that were given among the steps."""
    return [each for each in beside.notices(run, is_whole=True) if each not in run.warnings]


def byline(run: Transcript) -> str:
    """Return when the run was made and by which model, after how it ended unless it is simply done."""
    ending = ["Undone"] if run.state.undo else [] if run.status == "done" else [words.status(run.status)]
    return " · ".join([*ending, words.date(run.started), run.state.config.model, f"run {run.folder.id}"])
