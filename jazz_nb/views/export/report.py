"""A report: the answer with its tables and charts, and what stands beside it. It has no drafts and no steps."""

from jazz_nb.output import gallery
from jazz_nb.output.gallery import Exhibit
from jazz_nb.views import beside, cell_outputs, marks, words
from jazz_nb.views.notices import Notice, NoticeKind
from jazz_nb.views.transcript import Transcript

Part = marks.Prose | Exhibit | Notice
_OF_THE_STEPS: tuple[NoticeKind, ...] = ("outside_effects", "reproduced", "same_code", "code_changed")


def parts(run: Transcript) -> list[Part]:
    """An answer that places its own tables or charts has only those. Any other is followed by the run's displays."""
    others = marks.other_displays(run)
    displays = [] if others.is_folded else sorted([*others.left_out, *others.shown], key=lambda each: each.step)
    shown = [each for each in displays if each.lacks_room or not each.obstacle]  # a file has room for them all
    lost = Notice.listing("not_shown", gallery.named(each for each in displays if each not in shown))
    said = cell_outputs.worth_saying(run, shown)  # the loop's own report would list the steps
    answer = marks.parts(run, end=len(said)) if said else []
    return [*answer, *shown, *cell_outputs.reason_for_its_end(run), *lost, *notices(run, with_steps=False)]


def notices(run: Transcript, with_steps: bool) -> list[Notice]:
    """Return what stands beside the answer. The warnings that were given on the way belong among the steps."""
    found = (each for each in beside.notices(run, is_whole=True) if each not in run.warnings)
    return [each for each in found if with_steps or each.kind not in _OF_THE_STEPS]


def byline(run: Transcript) -> str:
    """Return when the run was made and by which model, after how it ended unless it is simply done."""
    ending = ["Undone"] if run.state.undo else [] if run.status == "done" else [words.status(run.status)]
    return " · ".join([*ending, words.date(run.started), run.state.config.model, f"run {run.folder.id}"])
