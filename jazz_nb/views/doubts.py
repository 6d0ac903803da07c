"""What the reader should know of the steps behind an answer: the notes on its data, and that the last one failed."""

import re

from jazz_nb.common.formatting import one_line
from jazz_nb.data_notes.resting import under_the_answer
from jazz_nb.output.results import LOOK_UPS
from jazz_nb.views.notices import Notice
from jazz_nb.views.transcript import Transcript

MOST_TOLD = 10  # the latest


def data_notes(transcript: Transcript) -> list[Notice]:
    results = [step.result for step in transcript.ran_steps if step.call.code is not None]
    if not (transcript.state.ended and any(result.notes for result in results)):
        return []
    answer = transcript.answer
    in_notes = {result.step: _words(" ".join(note.text for note in result.notes)) for result in results}
    cited = {  # a figure that a note gave, such as the rows before a drop, says nothing of the step's own result
        figure.step
        for figure in transcript.traced.figures
        if figure.step in in_notes and answer[figure.start : figure.end] not in in_notes[figure.step]
    }
    written = transcript.state.reply.text if transcript.state.reply else answer
    named = _words(" ".join(re.findall(r"`[^`]+`|\{\{.+?\}\}", written, re.DOTALL)), r"\w+")
    steps = {note.text: step for step, note in under_the_answer(results, cited, named)}
    lines = [f"Step {step}: {text}" for text, step in steps.items()][-MOST_TOLD:]
    return [Notice.of("data_notes", "\n".join(lines))] if lines else []


def last_step_failed(transcript: Transcript) -> list[Notice]:
    """A run that is not done says so itself."""
    ran = [step for step in transcript.steps if step.has_run and step.call.name not in LOOK_UPS]
    if transcript.status != "done" or not ran or not (result := ran[-1].result) or result.outcome == "ok":
        return []
    errors = [f"{each.node['ename']}: {each.node['evalue']}" for each in result.outputs if "ename" in each.node]
    why = one_line(errors[-1], 200) if errors else ran[-1].verdict
    return [Notice.of("last_step_failed", f"Step {result.step}: {why}")]


def _words(text: str, pattern: str = r"\d+(?:[,.]\d+)*%?") -> set[str]:
    return set(re.findall(pattern, text))
