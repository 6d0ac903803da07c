import pytest

from jazz_nb.loop.decide import decide
from jazz_nb.record.events import Asked, CallFinished, CallStarted, Ended, Halted, Note, Replied, Usage
from jazz_nb.record.transitions import IllegalRecord

from support.states import after, calling, new_state

ASKED = Asked(iteration=1)
FINISHED = CallFinished(step=1, outcome="ok", text="1", tokens=1)


@pytest.mark.parametrize(
    "events",
    [
        [Replied(text="Unasked.")],
        [ASKED, ASKED],
        [ASKED, calling(2)],
        [ASKED, calling(1), Asked(iteration=2)],
        [ASKED, calling(1), Note(source="request", text="Between a call and its result.", tokens=1)],
        [ASKED, calling(1), Ended(status="done", answer="")],
        [ASKED, calling(1), CallStarted(step=1), CallStarted(step=1)],
        [ASKED, calling(1), FINISHED, FINISHED],
        [Ended(status="done", answer=""), ASKED],
    ],
)
def test_a_record_that_could_not_have_happened_is_refused(events):
    state = after(new_state(), *events[:-1])
    with pytest.raises(IllegalRecord):
        after(state, events[-1])


def test_a_call_left_without_a_result_fails_the_run():
    verdict = decide(after(new_state(), ASKED, calling(1), CallStarted(step=1)))
    assert isinstance(verdict, Halted) and verdict.status == "failed"


@pytest.mark.parametrize(("factor", "scale"), [(1.8, 1.8), (0.7, 0.7), (0.1, 1), (0, 1)])
def test_the_count_follows_the_providers_unless_that_is_absurd(factor, scale):
    state = new_state()
    reply = Replied(text="Hello.", tokens=100, usage=Usage(input_tokens=round(factor * state.prompt_tokens)))
    assert after(state, ASKED, reply).prompt_tokens == pytest.approx(scale * (state.prompt_tokens + 100), abs=1)
