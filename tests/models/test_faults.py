"""Each provider's faults, in its own words."""

import json
from dataclasses import replace
from itertools import count

import pytest

from jazz_nb import Agent
from jazz_nb.models.model import Facts, ModelRequest
from jazz_nb.models.provider_errors import diagnose

from support.insides import state_of
from support.provider import Answer, Refusal, code
from support.script import fired, notices
from support.wires import Chat, Ollama
from support.wires.server import KEY

pytestmark = pytest.mark.usefixtures("hurried")


def test_passing_faults_are_retried_by_the_loop_alone(wire, stream):
    cut = Answer("Half a reply", [("python", {"code": "hits.append(1)"})], "Hm.", drop=True)
    script = [Refusal(429, headers={"Retry-After": "0.2"}), Refusal(500), Refusal(503), Refusal(529), cut]
    script += [Refusal(200, "Overloaded")] * stream
    wire.play(*script, "ok")
    run = wire.agent(stream=stream, namespace={"hits": (hits := [])}).run("Go.")
    assert (run.answer, hits, fired(run)) == ("ok", [], ["retry"] * len(script))
    assert "in 0.2 s" in notices(run)[0].text


@pytest.mark.parametrize(
    ("refusal", "fix"),
    [
        (Refusal(401, f"{'x' * 370} {KEY}"), "_API_KEY"),
        (Refusal(400, "API key not valid. Please pass a valid API key."), "_API_KEY"),
        (Refusal(400, "Your credit balance is too low"), "Add credit"),
        (Refusal(404, "No such model"), "model's name"),
    ],
    ids=lambda value: getattr(value, "status", ""),
)
def test_a_refusal_fails_at_once_with_its_cause_and_its_fix(wire, stream, refusal, fix):
    wire.play(refusal)
    run = wire.agent(stream=stream).run("Go.")
    assert (run.status, len(wire.heard)) == ("failed", 1)
    assert f": {refusal.message[:20]}" in run.answer and fix in run.answer and KEY[:7] not in run.answer


def test_a_window_that_is_smaller_than_assumed_is_learned(wire, stream):
    numbers = count()

    def answer(heard):
        if heard.is_summary or (number := next(numbers)) >= 12:
            return "ok"
        return code(f"print({number}, 'lorem ipsum ' * 200)")

    wire.play(answer, window=5_000)
    run = wire.agent(stream=stream).run("Go.")
    assert run.status == "done" and state_of(run).limits.window <= 5_500
    if isinstance(wire, Ollama):
        cut = sum(heard.truncated for heard in wire.heard)
        noticed = sum("silently dropped" in notice.text for notice in notices(run))
        assert noticed > 0
        assert cut - noticed in (0, 1)  # a slight first cut shows only at the next request


@pytest.mark.parametrize(
    "model", ["openai/gpt-4o", "anthropic/claude-haiku-5-5", "gemini/gemini-flash-latest", "groq/x"]
)
def test_a_missing_key_is_named_before_any_request(model):
    run = Agent(model=model).run("Go.")
    assert (run.status, fired(run)) == ("failed", []) and f"Set {model.split('/')[0].upper()}_API_KEY" in run.answer


def test_a_server_that_is_down_is_named(wire):
    agent = wire.agent()
    wire.__exit__()
    run = agent.run("Go.")
    assert run.status == "failed" and f"Check that the server at {wire.url} is running" in run.answer


def test_a_withheld_reply_is_not_taken_for_an_empty_one(serve, stream):
    wire = serve(Chat)
    wire.play(Answer(finish="content_filter"))
    run = wire.agent(stream=stream).run("Go.")
    assert (run.status, len(wire.heard)) == ("failed", 1) and "content filter" in run.answer


def test_a_stream_without_usage_is_counted_by_us(serve, monkeypatch):
    wire = serve(Chat)
    monkeypatch.setattr(wire, "_usage", lambda answer, heard: None)
    run = wire.agent().run("Go.")
    assert state_of(run).scale == 1 and run.usage.input_tokens > 500 and run.usage.output_tokens and run.cost_usd


def test_geminis_quota_for_a_minute_is_waited_out():
    said = "You exceeded your current quota, please check your plan and billing details. Please retry in 34.2s."
    body = json.dumps({"error": {"message": said, "details": [{"retryDelay": "34s"}]}}, indent=2).encode()
    error = RuntimeError(f"litellm.RateLimitError: GeminiException - {body!r}")
    error.status_code = 429
    fault = diagnose(error, Facts("gemini/x"), ModelRequest([]))
    assert (fault.cause, fault.retry_after, fault.text) == ("transient", 34, f"gemini/x: {said}")


@pytest.mark.parametrize("field", ["temperature", "stream_options", "reasoning_content"])
def test_a_field_that_a_strict_server_refuses_is_left_out_from_then_on(agent, provider, field):
    def answer(seen):
        if field in json.dumps(seen.body):
            refusals.append(seen)
            return Refusal(400, f"Property '{field}' is unsupported")
        return replace(code(f"print({next(numbers)}, 'lorem ' * 400)"), reasoning="Hm.") if seen.may_call else "Notes."

    refusals, numbers = [], count()
    provider.play(answer)
    run = agent(context_window="6k", max_iterations=10).run("Go.")
    assert (run.status, len(refusals)) == ("iteration_capped", 1)
    assert "compaction" in fired(run) and "retry" not in fired(run)
