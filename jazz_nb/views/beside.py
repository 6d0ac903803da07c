"""What stands beside an answer, in every view and every export.

To add something, write a function of the transcript that returns notices, and call it in `notices`. A notice's tone
gives it its place. A warning needs the user, so it stays open under the answer. Any other puts its title into the one
line under the answer, and its text into what that line unfolds.
"""

import re

from jazz_nb.common.formatting import one_line
from jazz_nb.data_notes.resting import under_the_answer
from jazz_nb.loop.report import source
from jazz_nb.output.results import LOOK_UPS
from jazz_nb.record.effects import ON_FILES
from jazz_nb.record.events import DataNote
from jazz_nb.views import edits, marks, words
from jazz_nb.views.notices import Notice
from jazz_nb.views.transcript import Transcript
from jazz_nb.views.wire import WHOLE

MOST_EFFECTS = 20
MOST_DATA_NOTES = 10  # the latest

_FIGURE = re.compile(r"\d+(?:[,.]\d+)*%?")
_NAME_AS_CODE = re.compile(r"`(\w+)")


def notices(transcript: Transcript, is_whole: bool = False) -> list[Notice]:
    """Return them in order. Unless `is_whole`, long lists are cut short."""
    return [
        *marks.notices(transcript, WHOLE if is_whole else marks.MOST_NAMED),
        *transcript.preface,
        *transcript.warnings,
        *_running_again(transcript),
        *edits.notices(transcript),
        *Notice.listing("sources", transcript.state.run_changes.sources),
        *_last_step_failed(transcript),
        *_data_notes(transcript),
        *_effects(transcript, is_whole),
        *_unknown_outcomes(transcript),
    ]


def _running_again(transcript: Transcript) -> list[Notice]:
    """Say of code that ran again that it gave the same results, or how the model had to change it."""
    state = transcript.state
    recipe, setback = state.opened.recipe, state.setback
    if state.reproduced:
        said = f"The code ran again, and gave the results of {words.date(state.reproduced.since)}. No model was asked."
        return [Notice.of("reproduced", said)]
    if recipe is None or transcript.status != "done" or not state.all_replies:
        return []
    if setback is None:
        return [Notice.of("same_code", "The code ran again as it was, and the model wrote this from its new results.")]
    failed = next(step for step in transcript.steps if step.call.step == setback.step)
    error = one_line(failed.result.text.strip().rpartition("\n")[2], 300) if failed.result else ""
    why = "a step that used to fail now works" if setback.mishap == "no_longer_fails" else error
    worked = (each for each in transcript.ran_steps if each.result.outcome == "ok")
    old = "\n".join(source(each.call) for each in recipe.steps if each.call.code)
    new = "\n".join(source(each.call) for each in worked if each.call.code)
    diff = edits.diff(old, new) if new and recipe.source else ""  # a kept cell is offered its own diff
    return [Notice.of("code_changed", f"The earlier code was taken back: {why}", diff=diff)]


def _last_step_failed(transcript: Transcript) -> list[Notice]:
    """Only a run that is done needs this warning. The status of any other is one already."""
    ran = [step for step in transcript.steps if step.has_run and step.call.name not in LOOK_UPS]
    if transcript.status != "done" or not ran or not (result := ran[-1].result) or result.outcome == "ok":
        return []
    errors = [f"{each.node['ename']}: {each.node['evalue']}" for each in result.outputs if "ename" in each.node]
    why = one_line(errors[-1], 200) if errors else ran[-1].verdict
    return [Notice.of("last_step_failed", f"Step {result.step}: {why}")]


def _data_notes(transcript: Transcript) -> list[Notice]:
    if not transcript.state.ended:
        return []
    places = {note.text: f"Step {step}" for step, note in _notes_of_steps(transcript)}
    places |= {note.text: "In the answer" for each in transcript.state.evaluated for note in each.notes}
    return Notice.listing("data_notes", [f"{place}: {text}" for text, place in places.items()][-MOST_DATA_NOTES:])


def _notes_of_steps(transcript: Transcript) -> list[tuple[int, DataNote]]:
    """Return the notes on data that the answer rests on, each with its step."""
    results = [step.result for step in transcript.ran_steps if step.call.code is not None]
    if not any(result.notes for result in results):
        return []
    # An answer that only quotes a note's figure, such as the rows before a drop, does not rest on that step's result.
    answer = transcript.answer
    in_notes = {(each.step, figure) for each in results for note in each.notes for figure in _FIGURE.findall(note.text)}
    figures = ((each.step, answer[each.start : each.end]) for each in transcript.traced.figures if each.step)
    cited = {step for step, figure in figures if (step, figure) not in in_notes}
    named = {*_NAME_AS_CODE.findall(answer), *(name for each in transcript.state.evaluated for name in each.reads)}
    return under_the_answer(results, cited, named)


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
