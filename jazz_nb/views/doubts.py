"""What the reader should know of the steps behind an answer: the notes on its data, and that the last one failed."""

import re

from jazz_nb.common.formatting import one_line
from jazz_nb.data_notes.resting import under_the_answer
from jazz_nb.output.results import LOOK_UPS
from jazz_nb.record.events import DataNote
from jazz_nb.views.notices import Notice
from jazz_nb.views.transcript import Transcript

MOST_TOLD = 10  # the latest

_FIGURE = re.compile(r"\d+(?:[,.]\d+)*%?")
_NAME_AS_CODE = re.compile(r"`(\w+)")


def data_notes(transcript: Transcript) -> list[Notice]:
    if not transcript.state.ended:
        return []
    places = {note.text: f"Step {step}" for step, note in _of_steps(transcript)}
    places |= {note.text: "In the answer" for each in transcript.state.evaluated for note in each.notes}
    return Notice.listing("data_notes", [f"{place}: {text}" for text, place in places.items()][-MOST_TOLD:])


def last_step_failed(transcript: Transcript) -> list[Notice]:
    """A run that is not done says so itself."""
    ran = [step for step in transcript.steps if step.has_run and step.call.name not in LOOK_UPS]
    if transcript.status != "done" or not ran or not (result := ran[-1].result) or result.outcome == "ok":
        return []
    errors = [f"{each.node['ename']}: {each.node['evalue']}" for each in result.outputs if "ename" in each.node]
    why = one_line(errors[-1], 200) if errors else ran[-1].verdict
    return [Notice.of("last_step_failed", f"Step {result.step}: {why}")]


def _of_steps(transcript: Transcript) -> list[tuple[int, DataNote]]:
    results = [step.result for step in transcript.ran_steps if step.call.code is not None]
    if not any(result.notes for result in results):
        return []
    # A figure that a note gave, such as the number of rows before a drop, is no use of that step's result.
    answer = transcript.answer
    in_notes = {(each.step, figure) for each in results for note in each.notes for figure in _FIGURE.findall(note.text)}
    figures = ((each.step, answer[each.start : each.end]) for each in transcript.traced.figures if each.step)
    cited = {step for step, figure in figures if (step, figure) not in in_notes}
    named = {*_NAME_AS_CODE.findall(answer), *(name for each in transcript.state.evaluated for name in each.reads)}
    return under_the_answer(results, cited, named)
