"""A valid history whatever the provider sends. The mock refuses any other."""

import threading

import pytest

from jazz_nb.common import prompts
from jazz_nb.guards import faults
from jazz_nb.models.model import Facts, ModelRequest
from jazz_nb.models.provider_errors import diagnose
from jazz_nb.record.events import Asked, Faulted

from support.provider import Answer, Refusal, code
from support.script import fired, notices
from support.states import after, new_state

HIT = ("python", {"code": "hits.append(1)"})
AS_TEXT = '<tool_call>{"name": "python", "arguments": {"code": "hits.append(1)"}}'


@pytest.fixture(params=[True, False], ids=["streamed", "whole"])
def played(request, agent, provider, hurried):
    def play(*script):
        provider.play(*script)
        run = agent(namespace={"hits": (hits := [])}, stream=request.param, approval="never").run("Go.")
        return run, len(hits)

    return play


def test_missing_and_reused_ids_are_replaced_and_others_kept(played, provider):
    run, hits = played(
        Answer(calls=[HIT, HIT], ids=["", ""]), Answer(calls=[HIT], ids=["x|y"]), Answer(calls=[HIT], ids=["x|y"]), "ok"
    )
    ids = [message["tool_call_id"] for message in provider.seen[-1].messages if message["role"] == "tool"]
    assert (run.status, hits, ids[2], len(set(ids))) == ("done", 4, "x|y", 4)


def test_parallel_calls_under_one_index_stay_apart(played):
    assert played(Answer(calls=[HIT, HIT], index=0), "ok")[1] == 2


def test_a_channel_token_in_a_name_is_dropped(played):
    assert played(Answer(calls=[("python<|channel|>commentary", HIT[1])]), "ok")[1] == 1


@pytest.mark.parametrize(
    ("answer", "complaint"),
    [
        (Answer(calls=[("python", '{"code": "hits.append(1)"')]), "not one valid JSON object"),
        (Answer(calls=[("python", '{"code": "hits.append(1)"}' * 2)]), "not one valid JSON object"),
        (Answer(calls=[("python", '{"code": "hits.append(1)')], finish="length"), "length limit"),
        (Answer(calls=[("python", '["hits.append(1)"]')]), "it is a list"),
        (Answer(calls=[("python", '{"code": "hits.append(1)", "timeout": NaN}')]), "not one valid JSON object"),
        (Answer(calls=[("python", '{"code": ' + "[" * 200 + "]" * 200 + "}")]), "nested"),
        (Answer(calls=[("python", {"code": 7})]), "code: Input should be a valid string"),
        (Answer(calls=[("python", {"source": "hits.append(1)"})]), "code: Field required"),
        (Answer(calls=[("no such tool!", HIT[1])]), "The tools are: python"),
    ],
)
def test_a_broken_call_never_runs_and_the_model_is_told_why(played, provider, answer, complaint):
    run, hits = played(answer, "ok")
    assert (run.status, hits) == ("done", 0) and complaint in provider.seen[-1].results[0]


@pytest.mark.parametrize("fault", [Refusal(429), Refusal(500), Refusal(503), Answer("Half a", [HIT], drop=True)])
def test_a_passing_fault_is_retried_visibly_and_is_no_iteration(played, provider, fault):
    run, hits = played(fault, fault, "ok")
    assert (run.status, run.iterations, hits, fired(run)) == ("done", 1, 0, ["retry"] * 2)
    assert provider.seen[0].messages == provider.seen[2].messages and "Try 3 of 10" in notices(run)[1].text


def test_an_idle_stream_is_retried(played, monkeypatch):
    monkeypatch.setattr("jazz_nb.models.litellm.IDLE_TIMEOUT", 2)
    run, _ = played(Answer("Never ends", hold=threading.Event()), "ok")
    assert run.answer == "ok" and "retry" in fired(run)


def test_ten_failed_tries_fail_the_run(played, provider):
    run, _ = played(Refusal(500, "on fire"))
    assert (run.status, len(provider.seen)) == ("failed", 10) and "on fire" in run.answer


@pytest.mark.parametrize("refusal", [Refusal(400), Refusal(403), Refusal(404), Refusal(429, "insufficient_quota")])
def test_a_refusal_that_will_not_pass_fails_at_once(played, provider, refusal):
    assert (played(refusal)[0].status, len(provider.seen)) == ("failed", 1)


def test_waits_double_up_to_30_seconds_with_jitter_and_honour_retry_after():
    def waits(**fields):
        state, found = new_state(), []
        for _ in range(7):
            state = after(state, Asked(iteration=1), Faulted(cause="transient", text="", **fields), seconds=0.00031)
            found.append((verdict := faults.respond(state)).wait)
            state = after(state, verdict)
        return found

    assert all(0.75 * most <= wait < most for wait, most in zip(waits(), [1, 2, 4, 8, 16, 30, 30], strict=True))
    assert waits(retry_after=45) == [45] * 7


def test_retry_after_is_read_from_the_response(played):
    run, _ = played(Refusal(429, headers={"Retry-After": "0.4"}), "ok")
    assert "in 0.4 s" in notices(run)[0].text


@pytest.mark.parametrize(
    ("message", "window", "sent"),
    [
        ("prompt is too long: 210000 tokens > 200000 maximum", 200_000, 210_000),
        (
            "The input token count (1,200,000) exceeds the maximum number of tokens allowed (1,048,576).",
            1_048_576,
            1_200_000,
        ),
        ("Error code: 400 - the request exceeds the available context size for gpt-4-0613", None, None),
    ],
)
def test_an_overflow_is_recognised_however_it_is_worded(message, window, sent):
    fault = diagnose(ValueError(message), Facts("a/b"), ModelRequest([]))
    assert (fault.cause, fault.window, fault.sent) == ("overflow", window, sent)


@pytest.mark.parametrize("empty", ["", " \n", "<think>Hm.</think>", Answer(reasoning="Hm.")])
def test_an_empty_reply_is_asked_again_once(played, provider, empty):
    assert played(empty, code("1"), empty, "ok")[0].status == "done"
    assert (played(empty)[0].status, len(provider.seen)) == ("empty", 2)


@pytest.mark.parametrize(
    "text",
    [AS_TEXT, "<function=python><parameter=code>hits.append(1)", "Let me run this:\n```python\nhits.append(1)\n```"],
)
def test_a_call_in_prose_is_asked_for_once_and_then_run(played, provider, text):
    run, hits = played(text, text, "ok")
    assert (run.answer, hits, fired(run)) == ("ok", 1, ["call_as_prose", "call_extracted"])
    assert provider.seen[1].results == []
    assert provider.seen[2].results[0].startswith(prompts.CHANGED.format(names="hits"))


def test_a_proper_call_after_the_re_ask_runs_alone(played):
    assert played(AS_TEXT, Answer(calls=[HIT]), "ok")[1] == 1


def test_after_the_reminder_a_reply_that_ends_in_a_block_is_a_call(played):
    assert played("Let me count them.", "```python\nhits.append(1)\n```", "ok")[1] == 1


@pytest.mark.parametrize(
    "text", ["To add one yourself:\n```python\nhits.append(1)\n```", "```python\nhits.append(1)\n```\nThat adds one."]
)
def test_after_the_reminder_an_example_still_does_not_run(played, text):
    run, hits = played("Let me count them.", text)
    assert (run.answer, hits) == (text, 0)


def test_a_second_announcement_is_taken_as_the_answer(played, provider):
    assert (played("Let me check the logs.")[0].status, len(provider.seen)) == ("done", 2)


@pytest.mark.parametrize(
    "text", ["The mean is 4. To add one:\n```python\nhits.append(1)\n```", f"<think>{AS_TEXT}</think>It is 4."]
)
def test_an_example_or_a_thought_is_neither_asked_for_nor_run(played, provider, text):
    run, hits = played(text)
    assert (run.status, hits, len(provider.seen)) == ("done", 0, 1) and "think>" not in run.answer


def test_calls_past_the_limit_are_not_run_and_the_model_is_told(agent, provider):
    provider.play(Answer(calls=[("python", {"code": f"done.append({n})"}) for n in range(300)]), "Done.")
    assert agent(namespace={"done": (done := [])}, stream=False, context_window="1m").run("Go.").status == "done"
    assert done == list(range(256)) and "You made 300 calls" in provider.seen[-1].results[-1]


def test_arguments_past_the_limit_are_neither_run_nor_kept(agent, provider):
    provider.play(Answer(calls=[("python", {"code": "#" * 1_000_001})]), "Done.")
    assert agent().run("Go.").status == "done"
    assert "the most is 1,000,000" in provider.seen[-1].results[-1] and provider.seen[-1].tokens < 5_000
