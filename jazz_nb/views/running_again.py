"""What the reader is told of code that ran again: that it gave the same results, or how the model had to change it."""

from jazz_nb.common.formatting import one_line
from jazz_nb.loop.report import source
from jazz_nb.views import edits, words
from jazz_nb.views.notices import Notice
from jazz_nb.views.transcript import Transcript


def notices(transcript: Transcript) -> list[Notice]:
    state = transcript.state
    recipe, taken_back = state.opened.recipe, state.taken_back
    if state.reproduced:
        said = f"The code ran again, and gave the results of {words.date(state.reproduced.since)}. No model was asked."
        return [Notice.of("reproduced", said)]
    if recipe is None or transcript.status != "done" or not state.all_replies:
        return []
    if taken_back is None or taken_back.starts_over:
        return [Notice.of("same_code", "The code ran again as it was, and the model wrote this from its new results.")]
    failed = next(step for step in transcript.steps if step.call.step == taken_back.step)
    error = one_line(failed.result.text.strip().rpartition("\n")[2], 300) if failed.result else ""
    why = "a step that used to fail now works" if taken_back.mishap == "no_longer_fails" else error
    old = "\n".join(source(each.call) for each in recipe.steps if each.call.code)
    new = "\n".join(
        source(each.call) for each in transcript.ran_steps if each.call.code and each.result.outcome == "ok"
    )
    diff = edits.diff(old, new) if new and recipe.source else ""  # a kept cell is offered its own diff
    return [Notice.of("code_changed", f"The earlier code was taken back: {why}", diff=diff)]
