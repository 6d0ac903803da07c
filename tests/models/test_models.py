"""The real litellm, against a server on loopback."""

import asyncio
import json
from itertools import pairwise
from pathlib import Path

import pytest

from jazz_nb.views.transcript import Transcript

from support.provider import Answer, Refusal, code
from support.script import play, py

PLOT = "import matplotlib.pyplot as plt; plt.plot([1, 2]);"
both_strategies = pytest.mark.parametrize("stream", [True, False])


@both_strategies
@pytest.mark.parametrize("model", ["openai/mock", "openai/gpt-4o", "openai/o3-mini", "openai/mistral", "openai/claude"])
def test_a_history_that_litellm_does_not_read_is_sent_as_litellm_would_send_it(agent, provider, model, stream):
    bodies = []
    for options in ({}, {"max_retries": 0}):  # with any option of the user's, litellm reads it
        provider.play(code("print('é\\n')"), code("1 / 0", "Next."), "Done.")
        agent(model=model, stream=stream, namespace={}, store=f".{len(options)}", request_options=options).run("Go.")
        bodies.append([seen.body for seen in provider.seen])
    assert bodies[0] == bodies[1] and len(bodies[0][-1]["messages"]) == 6


NOT_IN_TURNS = Refusal(400, "Conversation roles must alternate user/assistant/user/assistant/...")


@both_strategies
def test_a_server_that_wants_roles_in_turns_gets_them(agent, provider, monkeypatch, stream):
    def answer(seen):
        roles = [message["role"] for message in seen.messages]
        return NOT_IN_TURNS if roles[1:3] == ["user", "user"] else "Done."

    monkeypatch.setattr(provider, "read", lambda seen: None)  # such a server takes an empty message
    provider.play(Answer(""), answer)
    assert agent(stream=stream).run("Go.").answer == "Done."


def test_a_refusal_that_litellm_cannot_work_round_ends_the_run_at_once(agent, provider):
    provider.play(NOT_IN_TURNS, NOT_IN_TURNS, "Done.")
    assert agent().run("Go.").status == "failed"


@both_strategies
def test_a_run_calls_tools_until_the_model_answers(agent, provider, stream):
    provider.play(
        Answer("Two at once.", [("python", {"code": "x = 6"}), ("python", {"code": "x * 7"})], "Hm."), "It is 42."
    )
    namespace = {}
    run = agent(namespace=namespace, stream=stream).run("Go.")
    assert (run.status, run.answer, run.iterations, namespace["x"]) == ("done", "It is 42.", 2, 6)
    assert [bool(seen.body.get("stream")) for seen in provider.seen] == [stream] * 2
    assert provider.seen[1].results == ["(no output)", "42"]
    assert provider.seen[1].messages[2]["reasoning_content"] == "Hm."
    assert [message["role"] for message in run.messages] == ["system", "user", "assistant", "tool", "tool", "assistant"]
    assert (run.usage.total_tokens, run.cost_usd) == (sum(seen.tokens + 10 for seen in provider.seen), None)


def test_each_request_extends_the_one_before(agent, provider):
    provider.play(code("print('x ' * 9000)"), code("1 / 0"), code("3"), "ok")
    agent().run("Go.")
    assert len(provider.seen) == 4
    for before, after in pairwise(provider.seen):
        assert after.messages[: len(before.messages)] == before.messages and after.body["tools"] == before.body["tools"]


@both_strategies
def test_cached_tokens_are_priced_as_such(agent, provider, stream):
    provider.play(Answer("ok", cached=500))
    run = agent(price={"input": 10, "output": 100, "cached": 1}, stream=stream).run("Go.")
    assert run.usage.cached_tokens == 500
    assert run.cost_usd == pytest.approx(((provider.seen[0].tokens - 500) * 10 + 500 + 10 * 100) / 1e6)


def test_a_known_model_has_litellms_price_and_window(agent, provider):
    from jazz_nb.models.litellm import litellm

    info, run = litellm.get_model_info("gpt-4o"), agent(model="openai/gpt-4o").run("Go.")
    expected = provider.seen[0].tokens * info["input_cost_per_token"] + 10 * info["output_cost_per_token"]
    assert run.cost_usd == pytest.approx(expected) and run._handle.state.limits.window == info["max_input_tokens"]


def test_pressure_is_calibrated_on_the_providers_count(agent, provider):
    provider.play(*(code(f"print('{n} lorem ipsum dolor ' * 100)") for n in range(6)), "ok")
    points = Transcript.read(agent().run("Go.")._handle.folder).points
    for point, seen in list(zip(points, provider.seen, strict=True))[1:]:
        assert point.pressure * 32_000 == pytest.approx(seen.tokens, rel=0.1)


@pytest.mark.parametrize(("model", "sees"), [("openai/gpt-4o", True), ("openai/mock", False)])
def test_only_a_model_with_vision_is_sent_figures(agent, provider, model, sees):
    provider.play(code(PLOT), "ok")
    agent(model=model).run("Go.")
    last = provider.seen[-1]
    assert ("data:image/png;base64,iVBOR" in json.dumps(last.body)) == sees
    assert "[figure" in last.results[0] and "iVBOR" not in last.text


def test_a_refused_key_fails_the_run_with_the_fix_and_without_the_key(agent, provider, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-a-real-key")
    provider.play(Refusal(401, "Bad key sk-not-a-real-key"))
    run = agent().run("Go.")
    assert (run.status, len(provider.seen)) == ("failed", 1)
    assert "OPENAI_API_KEY" in run.answer and "not-a-real" not in run.answer


def test_the_last_iteration_forbids_tools_and_asks_for_a_report(agent, provider):
    provider.play(lambda seen: code(f"{len(seen.messages)}") if seen.may_call else "Half done.")
    run = agent(max_iterations=3).run("Go.")
    assert (run.status, run.iterations) == ("iteration_capped", 3) and run.answer.startswith("Half done.")


def test_a_run_blocks_inside_an_event_loop(agent, provider):
    async def main():
        return agent().run("Go.")

    provider.play(code("import asyncio\nawait asyncio.sleep(0, 42)"), lambda seen: seen.results[0])
    assert asyncio.run(main()).answer == "42"


def test_instructions_and_agents_md_join_the_system_prompt(agent, provider):
    Path("AGENTS.md").write_bytes("Times are in Zürich.\r\n".encode("utf-16"))
    agent(instructions="Be brief.").run("Go.")
    assert "Be brief." in provider.seen[0].said("system")[0] and "Zürich" in provider.seen[0].said("system")[0]


def test_a_model_without_a_provider_is_refused_with_the_fix(agent):
    with pytest.raises(ValueError, match="provider/name"):
        agent(model="whatever").run("Go.")


def test_a_prompt_too_large_for_the_window_is_refused(agent, provider):
    with pytest.raises(ValueError, match="context_window"):
        agent(context_window="4k").run("word " * 5_000)
    assert not provider.seen


def test_a_script_that_changes_its_messages_changes_no_later_request():
    seen = []

    def takes_the_results(messages):
        seen.append([message.pop("content") for message in messages if message["role"] == "tool"])
        return py(f"{len(seen)} + 1")

    play(py("1"), takes_the_results, takes_the_results)
    assert seen == [["1"], ["1", "2"]]
