"""A run that goes round in circles is told so, and in the end stopped: a nudge alone lets it go on for ever."""

from jazz_nb.common import prompts
from jazz_nb.common.formatting import plural
from jazz_nb.record.events import Closing, Note
from jazz_nb.record.meltdown_detector import Alarm
from jazz_nb.record.state import State

SYMPTOMS = {
    Alarm.SAME_ERROR: prompts.SAME_ERROR,
    Alarm.REPEATS: prompts.REPEATS,
    Alarm.WINDOW: prompts.NARROW_WINDOW,
    Alarm.NO_PROGRESS: prompts.NO_PROGRESS,
}


def intervene(state: State) -> Note | Closing | None:
    if state.detector.alarm is None or state.closing:
        return None
    meltdowns = state.detector.meltdowns + 1
    if 0 < state.limits.stall_after <= meltdowns:
        return Closing(
            status="stalled", reason=f"The run stalled, after {plural(meltdowns, 'meltdown')} without progress."
        )
    return Note.saying("meltdown", prompts.RECOVER.format(symptom=SYMPTOMS[state.detector.alarm]))
