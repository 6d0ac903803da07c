"""What stands beside an answer, in every view and every export.

To add something, write a function of the transcript that returns notices, and list it in `_SOURCES`. A notice's tone
gives it its place. A warning needs the user, so it stays open under the answer. Any other puts its title into the one
line under the answer, and its text into what that line unfolds.
"""

from collections.abc import Callable

from jazz_nb.common.formatting import one_line
from jazz_nb.record.effects import ON_FILES
from jazz_nb.views import doubts, edits, marks, running_again
from jazz_nb.views.notices import Notice
from jazz_nb.views.transcript import Transcript
from jazz_nb.views.wire import WHOLE

MOST_EFFECTS = 20

_SOURCES: list[Callable[[Transcript], list[Notice]]] = [
    lambda transcript: transcript.preface,
    lambda transcript: transcript.warnings,
    running_again.notices,
    edits.notices,
    lambda transcript: Notice.listing("sources", transcript.state.run_changes.sources),
    doubts.last_step_failed,
    doubts.data_notes,
]


def notices(transcript: Transcript, is_whole: bool = False) -> list[Notice]:
    """Return them in order. Unless `is_whole`, long lists are cut short."""
    on_figures = marks.notices(transcript, WHOLE if is_whole else marks.MOST_NAMED)
    others = [notice for source in _SOURCES for notice in source(transcript)]
    return [*on_figures, *others, *_effects(transcript, is_whole), *_unknown_outcomes(transcript)]


def _effects(transcript: Transcript, is_whole: bool) -> list[Notice]:
    """Return what the run did outside the kernel: all of it, or the latest that the list of changes does not tell."""
    files = [change.name for change in transcript.changes if change.kind == "file" and not is_whole]
    told = {(kind, name) for name in files for kind in ON_FILES}
    effects = [each for each in transcript.state.effects if (each.hazard.kind, each.hazard.subject) not in told]
    lines = [one_line(f"Step {effect.step}: {effect.reason}", 300) for effect in effects]
    if len(lines) > MOST_EFFECTS and not is_whole:
        lines[:-MOST_EFFECTS] = [f"({len(lines) - MOST_EFFECTS:,} earlier ones are in an export)"]
    return Notice.listing("outside_effects", lines)


def _unknown_outcomes(transcript: Transcript) -> list[Notice]:
    """Return the steps that were cut short, or that nobody saw end."""
    state = transcript.state
    unknown = {*(step for step, _ in state.uncertain), *(state.started if transcript.crashed else ())}
    steps = [step for step in transcript.steps if step.call.step in unknown]
    lines = [f"Step {step.call.step} may be part-done: {step.title}" for step in steps]
    return Notice.listing("outcome_unknown", lines)
