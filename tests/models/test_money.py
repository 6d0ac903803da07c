"""Money is capped, or the user is told."""

import pytest

from jazz_nb.loop import opening
from jazz_nb.models import choice, self_hosted
from jazz_nb.settings.precedence import SettingsSource, resolve

from support.provider import Answer, code
from support.script import fired, notices
from support.wires import Anthropic, Bedrock, Chat, OpenRouter


def reporting(wire, monkeypatch, **fields):
    monkeypatch.setattr(wire, "_usage", lambda answer, heard: Chat._usage(wire, answer, heard) | fields)
    return wire


def test_a_reported_cost_holds_the_cap(serve, monkeypatch, stream):
    wire = reporting(serve(OpenRouter), monkeypatch, cost=2)
    wire.play(lambda heard: code(str(len(heard.parts))) if heard.may_call else "Half done.")
    run = wire.agent(stream=stream).run("Go.")
    assert (run.status, run.cost_usd) == ("cost_capped", 8) and "warning" not in fired(run)


@pytest.mark.parametrize(("is_byok", "cost"), [(True, 3.5), (False, 0.5)])
def test_with_the_users_own_key_the_providers_bill_counts_too(serve, monkeypatch, stream, is_byok, cost):
    fields = {"cost": 0.5, "is_byok": is_byok, "cost_details": {"upstream_inference_cost": 3}}
    assert reporting(serve(OpenRouter), monkeypatch, **fields).agent(stream=stream).run("Go.").cost_usd == cost


def test_a_cost_in_a_gateways_header_is_taken(serve, monkeypatch):
    wire = serve(Chat)
    respond = wire.respond_whole
    monkeypatch.setattr(
        wire, "respond_whole", lambda *both: (200, {"x-litellm-response-cost": 0.25}, respond(*both)[2])
    )
    assert wire.agent(model="openai/an-alias", stream=False).run("Go.").cost_usd == 0.25


def test_a_gateway_that_should_report_a_cost_and_does_not_is_warned_of_once(serve, monkeypatch):
    wire = reporting(serve(OpenRouter), monkeypatch)
    wire.play(code("1"), "ok")
    assert ["max_cost" in notice.text for notice in notices(wire.agent().run("Go."))] == [True]


def test_the_default_cap_on_an_unpriced_hosted_model_is_warned_of(serve):
    run = serve(Anthropic).agent(model="anthropic/claude-unheard-of").run("Go.")
    assert ["max_cost cannot be enforced" in notice.text for notice in notices(run)] == [True]


@pytest.mark.parametrize(
    ("given", "warns"),
    [
        ({"model": "azure/my-deployment"}, True),
        ({"model": "openai/an-alias", "api_base": "https://gateway.example/v1"}, True),
        ({"model": "openai/gpt-4o", "summary_model": "groq/unheard-of"}, True),
        ({"model": "azure/my-deployment", "request_options": {"base_model": "gpt-6.2-sol"}}, False),
        ({"model": "azure/my-deployment", "price": {"input": 1, "output": 2}}, False),
        ({"model": "azure/my-deployment", "max_cost": None}, False),
        ({"model": "openai/qwen", "api_base": "http://localhost:8000/v1"}, False),
        ({"model": "hosted_vllm/qwen", "api_base": "https://vllm.example/v1"}, False),
    ],
)
def test_who_is_warned(monkeypatch, given, warns):
    monkeypatch.setenv("OPENAI_API_KEY", "a")
    monkeypatch.setattr(self_hosted, "llama_server", lambda facts, key: facts)  # those addresses are not ours to ask
    settings = resolve(SettingsSource(given))
    assert bool(opening.warnings(settings, choice.connect(settings))) == warns


def test_a_summarizer_is_not_taken_for_the_main_models_base_model():
    given = {"model": "azure/large", "summary_model": "azure/small", "request_options": {"base_model": "gpt-6.2-sol"}}
    models = choice.connect(resolve(SettingsSource(given)))
    assert (models.main.facts().priced, models.summarizers[0].facts().priced) == (True, False)


def test_a_discarded_reply_counts_towards_the_cap(serve, hurried):
    wire = serve(Chat)
    wire.play(lambda heard: Answer("Half", finish="malformed_tool_use") if heard.may_call else "Nothing yet.")
    run = wire.agent(price={"input": 0, "output": 200_000}).run("Go.")
    assert (run.status, run.cost_usd) == ("cost_capped", 8)


@pytest.mark.parametrize(("options", "most"), [(None, 32_000), ({"max_tokens": 50_000}, 50_000)])
def test_claude_on_bedrock_gets_room_for_its_reply_and_a_price(serve, options, most):
    wire = serve(Bedrock)
    run = wire.agent(stream=False, request_options=options).run("Go.")
    assert wire.heard[0].most_output == most and run.cost_usd > 0
