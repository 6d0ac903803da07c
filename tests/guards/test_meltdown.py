import itertools

import pytest

from jazz_nb.testing import first_meltdown

from support.provider import Answer, code
from support.script import fired, play, py


@pytest.mark.parametrize(
    "sources", [["1"], ["1", "2", "3", "4", "5"], ["print('x ' * 9000)"], ["print('x ' * 9000); 1 / 0"]]
)
def test_a_groove_is_nudged_twice_and_then_stopped(agent, provider, sources):
    cycle = itertools.cycle(sources)
    provider.play(lambda seen: code(next(cycle)) if seen.may_call else "Stuck.")
    run = agent().run("Go.")
    assert (run.status, fired(run)) == ("stalled", ["meltdown", "meltdown", "closing_turn"])
    assert run.answer.startswith("Stuck.") and sum("change strategy" in note for note in provider.seen[-1].notes) == 2


def test_the_same_error_from_different_code_is_a_meltdown():
    assert fired(play(*(py(f"x = {n}\nmissing + {n}") for n in range(3)))) == ["meltdown"]


def test_the_recovery_message_comes_after_the_batchs_results(agent, provider):
    provider.play(Answer(calls=[("python", {"code": "1"})] * 8), "ok")
    agent().run("Go.")
    assert [message["role"] for message in provider.seen[1].messages[3:]] == ["tool"] * 8 + ["user"]


def test_progress_between_meltdowns_keeps_a_run_going():
    run = play(*(py(str(n)) for n in range(5) for _ in range(4)))
    assert (run.status, fired(run)) == ("done", ["meltdown"] * 5)


def test_stall_after_zero_never_stops():
    assert play(*[py("1")] * 30, stall_after=0).status == "done"


def test_a_poll_after_a_wait_never_stalls():
    run = play(*[("wait", {"seconds": 0}), py("'pending'")] * 25)
    assert (run.status, fired(run)) == ("done", [])


def test_first_meltdown_reads_as_far_as_the_loop_does():
    run = play(*[py("1")] * 9)
    steps_before = [message["role"] for message in run.messages[2:]].index("user") // 2
    assert first_meltdown([("python", {"code": "1"}, "1", False)] * 9) == steps_before
    assert first_meltdown(("python", {"code": str(n)}, "", False) for n in range(50)) is None


def test_another_timeout_does_not_make_a_call_new():
    assert play(*(py("1", timeout=seconds) for seconds in range(10, 40))).status == "stalled"


@pytest.mark.parametrize("rows", [3, 3_000], ids=["sent whole", "offloaded"])
@pytest.mark.parametrize(("restarts", "status"), [("0", "stalled"), ("tick", "done")])
def test_a_query_stalls_if_only_its_ages_change(rows, restarts, status):
    query = py(f"tick = next(ticks)\nfor n in range({rows}): print(f'pod-{{n}}  {{{restarts}}}  {{tick * 7}}s')")
    plan = ("plan", {"items": [{"text": "List the pods", "status": "todo"}]})
    assert play(py("ticks = iter(range(99))"), *[query, plan] * 16).status == status
