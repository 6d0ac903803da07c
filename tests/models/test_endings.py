"""A reply that was refused, filtered, malformed or cut off is no answer, and its calls never run."""

import pytest

from support.provider import Answer
from support.script import fired, notices, results
from support.wires import Anthropic, Bedrock, Chat, DeepSeek, Gemini, Groq, Mistral, OpenRouter, Responses

pytestmark = pytest.mark.usefixtures("hurried")
HALF = "The total for the north is"
HIT = ("python", {"code": "hits.append(1)"})
with_and_without_a_call = pytest.mark.parametrize("calls", [[], [HIT]], ids=["text", "call"])


def played(wire, *script, **settings):
    wire.play(*script)
    run = wire.agent(namespace={"hits": (hits := [])}, **settings).run("Go.")
    assert not hits
    return run


@with_and_without_a_call
@pytest.mark.parametrize(
    ("kind", "reason"),
    [
        (Anthropic, "refusal"),
        (Chat, "content_filter"),
        (Responses, "content_filter"),
        (Gemini, "RECITATION"),
        (Gemini, "OTHER"),
    ],
)
def test_a_withheld_reply_is_discarded_and_paid_for_and_the_user_is_told_why(serve, stream, kind, reason, calls):
    run = played(serve(kind), Answer(HALF, calls, finish=reason), "ok", stream=stream)
    assert run.status == "failed" and "content filter" in run.answer and HALF not in str(run.messages) + run.answer
    assert run.cost_usd > 0


@with_and_without_a_call
@pytest.mark.parametrize(
    ("kind", "reason"),
    [
        (Gemini, "MALFORMED_FUNCTION_CALL"),
        (Mistral, "error"),
        (Chat, "error"),
        (Groq, "error"),
        (OpenRouter, "error"),
        (DeepSeek, "insufficient_system_resource"),
    ],
)
def test_a_reply_that_broke_off_is_asked_for_again(serve, stream, kind, reason, calls):
    broken = Answer(HALF, calls, finish=reason)
    run = played(serve(kind), broken, broken, "ok", stream=stream)
    assert (run.answer, run.iterations, fired(run)) == ("ok", 1, ["retry"] * 2) and reason in notices(run)[0].text


def test_bedrocks_malformed_call_is_asked_for_again(serve):
    assert played(serve(Bedrock), Answer(HALF, finish="malformed_tool_use"), "ok", stream=False).answer == "ok"


def test_a_refusal_in_a_field_of_its_own_is_no_answer(serve, stream, monkeypatch):
    wire = serve(Chat)
    monkeypatch.setattr(wire, "_reasoning", lambda answer, heard: [{"refusal": "I cannot help with that."}])
    run = played(wire, "", stream=stream)
    assert run.status == "failed" and "I cannot help with that." in run.answer


def test_a_reply_that_filled_the_window_lowers_it(serve):
    full = Answer(HALF, finish="model_context_window_exceeded")
    assert fired(played(serve(Anthropic), full, "ok"))[0] == "smaller_window"


def test_an_answer_that_was_cut_off_is_asked_for_once_more(wire, stream):
    run = played(wire, Answer(HALF, finish="length"), "ok", stream=stream)
    assert (run.status, run.answer) == ("done", "ok") and "cut off" in wire.heard[-1].all("user")[-1]


def test_a_second_answer_that_was_cut_off_fails_the_run_until_it_is_resumed(serve):
    wire = serve(Chat)
    run = played(wire, *[Answer(HALF, finish="length")] * 2, "ok")
    assert run.status == "failed" and "max_tokens" in run.answer
    assert wire.agent().resume(run).answer == "ok"


@pytest.mark.parametrize("kind", [Chat, Responses, Anthropic, Gemini, Mistral])  # litellm hides it in Ollama's stream
def test_no_call_of_a_reply_that_was_cut_off_runs(serve, kind, stream):
    run = played(serve(kind), Answer(calls=[HIT, HIT], finish="length"), "ok", stream=stream)
    assert ["length limit" in result for result in results(run)] == [True, True]


def test_a_summary_that_was_withheld_is_not_used(agent, provider):
    def answer(seen):
        if seen.is_summary:
            return Answer(HALF, finish="content_filter")
        return (
            Answer(calls=[("python", {"code": f"print({len(provider.seen)}, 'lorem ' * 400)"})])
            if seen.may_call
            else "ok"
        )

    provider.play(answer)
    run = agent(context_window="6k", max_iterations=10).run("Go.")
    assert "no_compression" in fired(run) and HALF not in str(run.messages)
