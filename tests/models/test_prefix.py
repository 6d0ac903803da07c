"""Thinking and caches that depend on all that was sent before. The mocks compute both from the requests."""

import json
from itertools import count, pairwise
from pathlib import Path

import pytest

from jazz_nb.common import prompts

from support.insides import state_of
from support.provider import Answer, Refusal, code
from support.script import fired
from support.wires import Anthropic, Chat, GeminiAsOpenAI, OpenRouter, Responses

NOTE = "The join is wrong. Order ORD-48213 is a duplicate. I will drop it."
PLOT = "import matplotlib.pyplot as plt; plt.figure(figsize=(1, 1)); plt.plot([0, {}]);"


def thinking(*sources, text=""):
    return Answer(text, [("python", {"code": source}) for source in sources], "Hm.")


def working(source="print({}, 'lorem ' * 5)", summary="Notes."):
    numbers = count()

    def answer(heard):
        if heard.is_summary:
            return summary
        return thinking(source.format(next(numbers))) if heard.may_call else Answer("Half done.", reasoning="Hm.")

    return answer


def test_a_note_in_a_thinking_block_is_what_the_agent_said(serve, stream):
    wire = serve(Anthropic)
    wire.play(thinking("1", text=NOTE), "ok")
    run = wire.agent(stream=stream, reasoning_effort="low").run("Go.")
    assert run.messages[2]["content"] == NOTE and NOTE in Path(run.export("out.md")).read_text()
    assert wire.heard[1].all("assistant") == [] and len(wire.heard[1].all("signature")) == 2 and not wire.refused


def test_a_note_outlasts_a_compaction(serve):
    wire = serve(Anthropic)
    wire.play(thinking("1", text=NOTE), working("print({}, 'lorem ' * 500)"))
    run = wire.agent(context_window="8k", max_iterations=14).run("Go.")
    assert NOTE in next(heard for heard in wire.heard if heard.is_summary).all("user")[0]
    assert "compaction" in fired(run) and "ORD-48213" in str(wire.heard[-1].all("user")) and not wire.refused


def test_reasoning_that_the_user_asks_to_see_is_not_taken_for_a_note(serve):
    wire = serve(Anthropic)
    wire.play(thinking("1"), "ok")
    run = wire.agent(request_options={"thinking": {"type": "adaptive", "display": "summarized"}}).run("Go.")
    assert (run.messages[2]["content"], run.messages[2]["reasoning_content"]) == (None, "Hm.")


@pytest.mark.parametrize("text", ["", "Both.", NOTE])
def test_blocks_go_back_in_the_order_that_they_came_in(serve, stream, text):
    wire = serve(Anthropic)
    wire.play(thinking("1", "2", "3", text=text), "ok")
    run = wire.agent(stream=stream).run("Go.")
    kinds = [block["type"] for block in wire.heard[1].body["messages"][1]["content"]]
    assert kinds[-5:] == ["tool_use", "thinking", "tool_use", "thinking", "tool_use"]
    assert (run.answer, wire.heard[1].all("result"), wire.refused) == ("ok", ["1", "2", "3"], [])


@pytest.mark.parametrize("kind", [Anthropic, Responses, OpenRouter])
def test_each_stage_of_pressure_is_said_once_and_keeps_its_place(serve, kind, stream):
    wire = serve(kind)
    wire.play(working())
    run = wire.agent(max_iterations=20, stream=stream, instructions="Be exact. " * 400).run("Go.")
    for before, after in pairwise(wire.heard):
        assert after.parts[: len(before.parts)] == before.parts and after.cached == before.tokens
    pressure = wire.heard[-1].all("user")[1:]
    assert ["consolidate" in pressure[0], "final" in pressure[1], "no more tools" in pressure[2]] == [True] * 3
    assert (len(pressure), len(wire.heard[-1].all("signature")), wire.refused) == (3, 19, [])
    assert sum(message["role"] == "user" for message in run.messages) == 1


def test_a_compaction_lifts_the_pressure_which_is_then_said_again(serve):
    wire = serve(Anthropic)
    wire.play(working("print({}, 'lorem ' * 500)"))
    wire.agent(context_window="8k", max_iterations=40).run("Go.")
    main = [heard for heard in wire.heard if not heard.is_summary]
    first = next(index for index, heard in enumerate(main) if index > 28 and heard.parts[-1][1] == prompts.CONTINUE)
    assert "budget" not in str(main[first].all("user")) and not main[first].all("signature")
    assert "budget" in main[first + 1].parts[-1][1] and prompts.CONTINUE in main[first + 1].all("user")
    assert not any("budget" in heard.all("user")[0] for heard in wire.heard if heard.is_summary) and not wire.refused


def test_pressure_does_not_follow_a_run_past_its_budget(serve):
    wire = serve(Anthropic)
    wire.play(working())
    run = wire.agent(max_iterations=10).run("Go.")
    wire.play("ok")
    assert wire.agent().fork(run, at=9).status == wire.agent(max_iterations=100).resume(run).status == "done"
    for heard in wire.heard:
        assert "budget" not in str(heard.all("user")) and len(heard.all("signature")) == 6
    assert not wire.refused


def test_a_resume_with_other_instructions_leaves_the_thinking_out(serve):
    wire = serve(Anthropic)
    wire.play(thinking("1", text=NOTE), Refusal(401), "ok")
    run = wire.agent(instructions="Be brief.").resume(wire.agent().run("Go."))
    assert (run.status, wire.refused, wire.heard[-1].all("signature")) == ("done", [], [])
    assert wire.heard[-1].all("assistant") == [NOTE]


def test_a_sub_agent_has_a_prefix_of_its_own(serve):
    wire = serve(Anthropic)
    wire.play(Answer(calls=[("delegate", {"task": "Count."})], reasoning="Hm."), thinking("1"), "One.", "ok")
    assert wire.agent().run("Go.").answer == "ok"
    assert [len(heard.all("signature")) for heard in wire.heard] == [0, 0, 1, 1] and not wire.refused


def test_hiding_figures_costs_only_the_thinking_after_them(serve):
    wire = serve(Anthropic)
    wire.most_images = 4
    wire.play(working(PLOT))
    wire.agent(max_iterations=12).run("Go.")
    assert len(wire.refused) == 1 and max(len(heard.all("image")) for heard in wire.heard) == 4
    assert wire.heard[-1].all("signature")[0] == next(iter(wire.signed))


@pytest.mark.parametrize("kind", [OpenRouter, GeminiAsOpenAI])
def test_a_signature_goes_back_through_a_gateway(serve, kind, stream):
    wire = serve(kind)
    wire.play(thinking("1", "2"), thinking("3"), Refusal(401))
    wire.agent(stream=stream).run("Go.")
    assert wire.heard[-1].all("signature") == list(wire.signed) != [] and not wire.refused


@pytest.mark.parametrize("model", ["openai/claude-sonnet-5-5", "litellm_proxy/claude-sonnet-5-5"])
def test_claude_behind_a_gateway_is_cached_priced_and_shown_figures(serve, monkeypatch, model):
    wire = serve(Chat)
    wire.takes_markers, wire.fields = True, wire.fields | {"thinking"}
    monkeypatch.setenv("LITELLM_PROXY_API_KEY", wire.key)
    wire.play(code(PLOT.format(1)), "ok")
    run = wire.agent(model=model).run("Go.")
    assert json.dumps(wire.heard[1].body).count("cache_control") == 3 and wire.heard[1].all("image")
    assert run.cost_usd and state_of(run).limits.window == 200_000 and fired(run) == []
