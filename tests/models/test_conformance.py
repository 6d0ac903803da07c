"""Each provider's own protocol, through the real litellm. The servers are mocks: see `support.wires`."""

import json
import subprocess
from itertools import count, pairwise
from typing import Literal

import pytest
from pydantic import BaseModel

from jazz_nb import open_run, tool
from jazz_nb.models.litellm import litellm

from support.command import PROGRAM
from support.insides import state_of
from support.provider import Answer, Refusal
from support.script import fired
from support.spans import collecting
from support.wires import WIRES, Anthropic, Chat, Gemini, Mistral, Ollama, Responses
from support.wires.server import OUTPUT_TOKENS

PLOT = "import matplotlib.pyplot as plt; plt.plot([1, 2]);"
ITERATIONS = 20


class Range(BaseModel):
    low: float
    high: float | None = None
    scale: Literal[1, 10] = 1


class Query(BaseModel):
    column: str
    within: Range
    labels: dict[str, int] = {}
    either: list["Query"] = []


@tool(risk="read_only")
def select(query: Query, corner: tuple[int, int] = (0, 0), extra: list = ()) -> str:
    """Count the rows that match."""
    return f"{query.column} above {query.either[0].within.low}"


@tool(risk="read_only")
def ping() -> str:
    return "pong"


QUERY = {"column": "ms", "within": {"low": 1}, "either": [{"column": "kb", "within": {"low": 7}}]}


def thought(*calls, text=""):
    return Answer(text, [("python", {"code": call}) if isinstance(call, str) else call for call in calls], "Hm, so.")


def investigation():
    opening = iter(
        [
            thought("6 * 7", ("select", {"query": QUERY}), ("ping", {}), text="Three at once."),
            thought(PLOT),
            *[thought("'again'")] * 5,
            Refusal(401),
        ]
    )
    numbers = count()

    def answer(heard):
        if heard.is_summary:
            return "The product was 42."
        if not heard.may_call:
            return thought(text="Half done.")
        return next(opening, None) or thought(f"print({next(numbers)}, 'lorem ipsum ' * 250)")

    return answer


def test_a_long_run_keeps_every_rule_of_its_provider(wire, stream):
    wire.play(investigation())
    settings = {"tools": [select, ping], "stream": stream, "context_window": 10_000, "max_iterations": ITERATIONS}
    failed = wire.agent(reasoning_effort="low", **settings).run("Go.")
    assert failed.status == "failed" and wire.key_variable in failed.answer, failed.answer
    before, signed_before = len(wire.heard), list(wire.signed)

    run = wire.agent(reasoning_effort="low", **settings).resume(failed.id)
    assert (run.status, run.iterations) == ("iteration_capped", ITERATIONS) and run.answer.startswith("Half done.")
    main = [heard for heard in wire.heard if not heard.is_summary]
    assert main[1].all("result") == ["42", "ms above 7.0", "pong"]
    assert '"low"' in json.dumps(main[0].tools["select"])
    assert len(main[2].all("image")) == 1
    assert {"meltdown", "compaction"} <= set(fired(run)) and "retry" not in fired(run)
    assert any("The product was 42." in text for text in main[-1].all("user"))
    assert any("consolidate" in text for heard in main for text in heard.all("user")) and not main[-1].may_call
    assert wire.heard[before].all("signature") == wire.heard[before - 1].all("signature") == signed_before
    assert not [refusal for refusal in wire.refused if "signature" in refusal.message]
    assert bool(wire.signed) == wire.signs
    paid = [heard for index, heard in enumerate(wire.heard) if index != before - 1]
    assert run.usage.total_tokens == sum(heard.tokens + OUTPUT_TOKENS for heard in paid)


@pytest.mark.parametrize("kind", [Anthropic, Gemini])
def test_signatures_come_back_unchanged_from_another_process(serve, kind):
    wire = serve(kind)
    wire.play(thought("1", "2"), thought("3", text="And."), Refusal(401), "ok")
    run = wire.agent().run("Go.")
    signed = list(wire.signed)
    done = subprocess.run(
        [*PROGRAM, "resume", run.id, "--model", wire.model, "--api-base", wire.url], capture_output=True
    )
    assert open_run(run.id).status == "done", done.stderr
    assert wire.heard[-1].all("signature") == signed


@pytest.mark.parametrize("first", WIRES)
def test_a_history_goes_on_with_any_other_provider(serve, first):
    origin = serve(first)
    origin.play(thought("1", "2", text="Both."), thought(text="Three."))
    run = origin.agent().run("Go.")
    for other in map(serve, [kind for kind in WIRES if kind is not first]):
        fork = other.agent().fork(run, at=2, prompt="Go on.")
        assert (fork.answer, other.heard[0].all("result")) == ("ok", ["1", "2"]), other.broken


def test_reasoning_is_kept_apart_from_the_answer(wire, stream):
    wire.play(thought(text="It is 42."))
    run = wire.agent(stream=stream).run("Go.")
    assert run.answer == "It is 42."
    assert run.messages[-1].get("reasoning_content") == (None if type(wire) in (Chat, Anthropic) else "Hm, so.")


def test_claude_reads_all_but_the_newest_turn_from_its_cache(serve):
    wire = serve(Anthropic)
    wire.play(thought("1"), thought(*map(str, range(15))), thought(PLOT), thought("2"), thought("3"), "ok")
    wire.agent(max_iterations=7).run("Go.")
    assert len(wire.heard) == 6 and "consolidate" in wire.heard[4].parts[-1][1]
    for before, after in pairwise(wire.heard):
        assert after.cached == before.cached + before.cache_writes > 0


@pytest.mark.parametrize("kind", [Chat, Responses, Anthropic, Gemini])
def test_cached_tokens_cost_what_the_catalogue_says(serve, kind, stream):
    wire = serve(kind)
    wire.play(thought("1"), "ok")
    run = wire.agent(stream=stream, instructions="Be exact. " * 2_000).run("Go.")
    price = litellm.get_model_info(wire.model.replace("responses/", ""))
    expected = sum(
        (heard.tokens - heard.cached - heard.cache_writes) * price["input_cost_per_token"]
        + heard.cached * price["cache_read_input_token_cost"]
        + heard.cache_writes * (price["cache_creation_input_token_cost"] or 0)
        + OUTPUT_TOKENS * price["output_cost_per_token"]
        for heard in wire.heard
    )
    assert run.usage.cached_tokens == wire.heard[1].cached > 0 and run.cost_usd == pytest.approx(expected)


@pytest.mark.parametrize("name", ["anthropic/claude-unheard-of", "gemini/gemini-unheard-of", "mistral/unheard-of"])
def test_a_model_that_the_catalogue_lacks_is_unpriced_and_not_free(serve, name):
    wire = serve({"anthropic": Anthropic, "gemini": Gemini, "mistral": Mistral}[name.split("/")[0]])
    run = wire.agent(model=name).run("Go.")
    assert (run.status, run.cost_usd, wire.heard[0].may_call) == ("done", None, True)


@pytest.mark.parametrize(("setting", "window"), [(None, 32_768), ("64k", 64_000)])
def test_ollama_is_told_its_window(serve, setting, window):
    wire = serve(Ollama)
    run = wire.agent(context_window=setting).run("Go.")
    assert wire.heard[0].body["options"]["num_ctx"] == state_of(run).limits.window == window


def test_a_model_without_tools_acts_by_code(serve):
    wire = serve(Ollama)
    wire.capabilities = ("completion",)
    wire.play("First.\n```python\n6 * 7\n```", "It is 42.")
    run = wire.agent().run("Go.")
    assert (run.answer, run.iterations, fired(run)) == ("It is 42.", 2, [])
    assert not wire.heard[0].tools and wire.heard[1].all("user")[-1].startswith("Output:\n42\n")


def test_under_tools_a_model_without_them_gets_them_in_the_prompt(serve):
    wire = serve(Ollama)
    wire.capabilities = ("completion",)
    wire.play('First.\n<tool_call>\n{"name": "python", "arguments": {"code": "6 * 7"}}\n</tool_call>', "It is 42.")
    run = wire.agent(protocol="tools").run("Go.")
    assert (run.answer, run.iterations, fired(run)) == ("It is 42.", 2, [])
    assert '"name": "python"' in wire.heard[0].all("system")[0] and "42" in wire.heard[1].all("user")[-1]


def test_a_server_that_refuses_tools_is_asked_again_without(agent, provider):
    provider.play(Refusal(400, '"auto" tool choice requires --enable-auto-tool-choice'), "ok")
    assert agent().run("Go.").answer == "ok"
    assert ["tools" in seen.body for seen in provider.seen] == [True, False]


def test_a_trace_has_the_tokens_that_were_written_to_the_cache(serve):
    wire = serve(Anthropic)
    wire.play("ok")
    with collecting() as spans:
        run = wire.agent().run("Go. " * 2_000)
    written = {span.attributes["gen_ai.usage.cache_creation.input_tokens"] for span in spans.all}
    assert written == {run.usage.cache_write_tokens} == {wire.heard[0].cache_writes} != {0}
