"""A provider that has answered before is waited for."""

import subprocess
import sys
from itertools import count

import pytest

from jazz_nb import list_runs
from jazz_nb.common import prompts
from jazz_nb.guards import faults
from jazz_nb.record.events import Asked, Faulted, Halted, Replied, Usage
from jazz_nb.views import words
from jazz_nb.views.transcript import Transcript

from support.kernel import until
from support.provider import Refusal, busy, code
from support.script import fired
from support.states import after, new_state

DOWN = Refusal(503, "Upstream is down")
WAITING_RUN = """
import sys
from jazz_nb import Agent
from jazz_nb.guards import faults
faults.FIRST_WAIT = faults.LONGEST_WAIT = 0.001
Agent(model="openai/mock", api_base=sys.argv[1], approval="never").run("Go.", name="night")
"""


def verdicts(fault=None, **settings):
    """What is decided about each fault of a provider that has answered once and never does again."""
    state = after(new_state(**settings), Asked(iteration=1), Replied())
    while True:
        state = after(state, Asked(iteration=2), seconds=state.pause)
        state = after(state, fault or Faulted(cause="transient", text="Down."), seconds=0.00031)
        yield (verdict := faults.respond(state))
        if isinstance(verdict, Halted):
            return
        state = after(state, verdict)


def test_it_is_tried_about_once_a_minute_for_an_hour():
    *retries, last = verdicts()
    assert [retry.outage for retry in retries] == [False] * 9 + [True] * (len(retries) - 9)
    assert all(45 <= retry.wait <= 60 for retry in retries[9:-1])
    assert sum(retry.wait for retry in retries) == pytest.approx(3_600, abs=1)
    assert last.status == "failed" and "outage_timeout" in last.reason and "Down." in last.reason


def test_a_timeout_of_zero_leaves_the_ten_tries():
    assert len(list(verdicts(outage_timeout=0))) == 10


def test_replies_that_are_paid_for_and_discarded_are_no_outage():
    assert len(list(verdicts(Faulted(cause="transient", text="Malformed.", usage=Usage(input_tokens=9))))) == 10


def test_a_run_goes_on_by_itself_and_says_that_it_waited(agent, provider, hurried, caplog):
    provider.play(code("hits.append(1)"), *[DOWN] * 12, "ok")
    run = agent(namespace={"hits": (hits := [])}).run("Go.")
    assert (run.answer, run.iterations, hits) == ("ok", 2, [1])
    assert fired(run) == ["retry"] * 9 + ["outage"] * 3
    assert caplog.text.count("No reply for") == 3


def test_a_refusal_after_an_outage_is_still_mended(agent, provider, hurried):
    too_long = Refusal(400, "maximum context length is 9000 tokens, but you sent 9500 tokens")
    provider.play(code("print('lorem ' * 1500)"), *[DOWN] * 10, too_long, "ok")
    run = agent().run("Go.")
    assert run.status == "done" and "smaller_window" in fired(run)


def test_a_model_that_has_not_answered_yet_is_not_waited_for(agent, provider, hurried):
    provider.play(code("1"), Refusal(401))
    run = agent().run("Go.")
    provider.play(DOWN)
    assert (agent(model="openai/another").resume(run).status, len(provider.seen)) == ("failed", 10)


def test_the_time_cap_ends_the_wait(agent, provider, hurried, monkeypatch):
    monkeypatch.setattr(faults, "OUTAGE_WAIT", 600)
    provider.play(code("1"), DOWN)
    assert agent(max_duration=5).run("Go.").status == "duration_capped"


def test_an_outage_that_begins_at_a_compaction_does_not_make_the_run_wrap_up(agent, provider, hurried):
    working = busy(300)
    since_the_first_summary = count()
    answered = []

    def answer(seen):
        has_begun = any(each.is_summary for each in provider.seen)
        if has_begun and next(since_the_first_summary) < 15:
            return DOWN
        answered.append(seen.text)
        return working(seen)

    provider.play(answer)
    run = agent(context_window="8k", max_iterations=14).run("Go.")
    assert {"outage", "compaction"} <= set(fired(run))
    assert not any(prompts.NO_COMPRESSION in text for text in answered)


@pytest.fixture
def waiting(provider):
    """A run in another process, a few seconds into a minute's wait, and that process."""
    provider.play(code("open('effects', 'a').write('x')"), DOWN)
    with subprocess.Popen([sys.executable, "-c", WAITING_RUN, provider.url]) as child:
        try:
            until(lambda: any("outage" in fired(run) for run in list_runs()), 120)
            yield list_runs()[0], child
        finally:
            child.kill()


def test_the_wait_is_shown_and_can_be_stopped(waiting):
    run, child = waiting
    assert words.activity(Transcript.read(run._handle.folder)) == "Waiting for the provider"
    run.stop()
    assert (child.wait(30), run.status) == (0, "stopped")


def test_steering_reaches_the_very_next_try(waiting, provider):
    run, child = waiting
    provider.play("ok")
    run.steer("Skip the EU.")
    assert (child.wait(30), run.answer, provider.seen[0].notes) == (0, "ok", ["Skip the EU."])


def test_a_run_that_is_killed_meanwhile_waits_again_and_repeats_nothing(waiting, agent, provider, hurried, tmp_path):
    run, child = waiting
    child.kill()
    child.wait()
    provider.play(*[DOWN] * 11, "ok")
    assert (agent().run("Go.", name="night").answer, run.status) == ("ok", "done")
    assert (tmp_path / "effects").read_text() == "x"
