import threading

import pytest

from jazz_nb.loop.actions import Ask
from jazz_nb.loop.decide import decide
from jazz_nb.record.events import Asked, CallFinished, Usage

from support.provider import Answer, Refusal, busy, call, code
from support.script import fired, notices, play, py, results
from support.states import after, calling, new_state


def test_iteration_pressure_is_on_one_request_and_never_in_the_history(agent, provider):
    provider.play(busy())
    run = agent(max_iterations=10).run("Go.")
    assert [len(seen.notes) for seen in provider.seen] == [0] * 6 + [1] * 4
    said = [seen.notes[0] for seen in provider.seen[6:]]
    assert ["consolidate" in text for text in said[:3]] == [True, True, False] and "final" in said[2]
    assert [seen.may_call for seen in provider.seen] == [True] * 9 + [False]
    assert sum(message["role"] == "user" for message in run.messages) == 1
    assert fired(run) == ["budget_pressure", "budget_pressure", "closing_turn"]
    assert run.answer.startswith("Half done.") and "`max_iterations`" in run.answer


@pytest.mark.parametrize(
    ("setting", "name", "status"),
    [
        ("max_cost", "cost", "cost_capped"),
        ("max_total_tokens", "token", "token_capped"),
        ("max_duration", "time", "duration_capped"),
    ],
)
@pytest.mark.parametrize(("used", "stage"), [(49, None), (50, 50), (79, 50), (80, 80), (90, 90), (100, "cap")])
def test_cost_tokens_and_time_press_at_50_80_and_90_percent(setting, name, status, used, stage):
    reply = calling(1).model_copy(update={"usage": Usage(output_tokens=used), "cost": used})
    state = after(new_state(**{"max_cost": None, setting: 100}), Asked(iteration=1), reply)
    choice = decide(after(state, CallFinished(step=1, outcome="ok", text="1", tokens=1), seconds=used))
    if stage == "cap":
        assert choice.status == status
    else:
        assert isinstance(choice, Ask) and choice.request.stages == ((f"{name} {stage}%",) if stage else ())


def test_a_cap_is_followed_by_one_closing_turn(agent, provider):
    provider.play(busy())
    run = agent(max_cost=1, price={"input": 200, "output": 0}).run("Go.")
    costs = [seen.tokens * 200e-6 for seen in provider.seen]
    assert run.status == "cost_capped" and sum(costs[:-2]) < 1 <= sum(costs[:-1])
    assert [seen.may_call for seen in provider.seen[-2:]] == [True, False] and run.cost_usd == pytest.approx(sum(costs))


@pytest.mark.parametrize(
    "closing",
    [
        Refusal(400),
        "",
        code("hits.append(2)", "One more look."),
        '<tool_call>{"name": "python", "arguments": {"code": "1"}}',
    ],
)
def test_the_record_reports_when_the_model_will_not(agent, provider, closing):
    provider.play(code("hits.append(1)", "Found INC-7."), closing)
    run = agent(max_iterations=2, namespace={"hits": (hits := [])}, approval="never").run("Go.")
    assert (run.status, hits) == ("iteration_capped", [1])
    assert all(part in run.answer for part in ("Finished:", "hits.append(1)", "Pending:", "`max_iterations`"))


@pytest.mark.parametrize(("settings", "warnings"), [({"max_cost": 0.000001}, 1), ({}, 0)])
def test_a_cost_cap_on_an_unpriced_model_warns_once_and_never_guesses(settings, warnings):
    run = play(py("1"), py("2"), **settings)
    assert (run.status, run.cost_usd) == ("done", None)
    assert sum("max_cost" in notice.text for notice in notices(run)) == warnings


@pytest.mark.parametrize(
    "stuck",
    [
        code("while True: pass"),
        call("wait", seconds=600),
        Refusal(429, headers={"Retry-After": 600}),
        Answer("Slow", hold=threading.Event()),
    ],
)
def test_the_hard_timeout_ends_whatever_is_going_on(agent, provider, stuck):
    provider.play(stuck)
    run = agent(hard_timeout=1).run("Go.")
    assert run.status == "timed_out" and "hard_timeout" in run.answer and len(provider.seen) <= 1


def test_a_wait_ignores_the_tool_timeout_and_ends_with_the_runs_time():
    run = play(("wait", {"seconds": 3_000}), tool_timeout=0.01, max_duration=1)
    assert run.status == "duration_capped" and results(run)[0].startswith("Waited")


def test_a_stored_answer_names_the_cap_in_no_interfaces_syntax():
    run = play(py("1"), py("2"), max_iterations=2)
    assert run.answer.endswith("To go on, resume it with a higher `max_iterations`.")
