"""A request that the provider accepted is paid for, however it ends. One that it refused is not."""

import threading
from types import SimpleNamespace

import pytest

from jazz_nb import list_runs
from jazz_nb.loop import summarizer
from jazz_nb.models.model import Abandoned, ModelRequest
from jazz_nb.models.relay import relay
from jazz_nb.record.events import Usage
from jazz_nb.testing import ScriptedModel

from support.provider import Answer, Refusal, busy, code
from support.wires import Anthropic, Chat

pytestmark = pytest.mark.usefixtures("hurried")

A_DOLLAR_A_TOKEN = {"input": 1e6, "output": 1e6}
FATAL = Refusal(401, "No such key")
LONG = "word " * 500


@pytest.fixture
def released():
    yield (event := threading.Event())
    event.set()


def paid_for(wire, *script, **settings):
    """The usage of a run whose last request is refused, so that all of it comes from the script."""
    wire.play(*script, FATAL)
    run = wire.agent(price=A_DOLLAR_A_TOKEN, max_cost=None, **settings).run("Go.")
    assert (run.cost_usd or 0) == run.usage.total_tokens
    return run.usage


def test_each_reply_that_breaks_off_is_paid_for(wire, stream):
    usage = paid_for(wire, *[Answer(LONG, drop=True)] * 2, stream=stream)
    assert usage.input_tokens == pytest.approx(2 * wire.heard[0].tokens, rel=0.4)


def test_a_connection_that_closes_before_any_output_is_paid_for(wire, stream, monkeypatch):
    respond = wire.respond

    def short_of_its_length(*request):
        status, headers, pieces = respond(*request)
        return (
            (status, headers | {"Content-Length": 9_999}, [])
            if status == 200 and wire.heard
            else (status, headers, pieces)
        )

    monkeypatch.setattr(wire, "respond", short_of_its_length)
    assert paid_for(wire, "Never sent.", stream=stream).input_tokens > 500


def test_a_refused_request_costs_nothing(wire, stream):
    assert paid_for(wire, Refusal(429), Refusal(500), Refusal(529), stream=stream) == Usage()


def test_a_gateways_error_page_costs_nothing(wire, stream, monkeypatch):
    monkeypatch.setattr(wire, "respond", lambda *request: (404, {}, ["<html>Not here</html>"]))
    assert paid_for(wire, stream=stream) == Usage()


def test_a_server_that_is_down_costs_nothing(serve, stream):
    agent = (wire := serve(Chat)).agent(stream=stream)
    wire.__exit__()
    assert agent.run("Go.").usage == Usage()


def test_a_stream_that_is_refused_before_any_output_costs_nothing(serve):
    assert paid_for(serve(Anthropic), Refusal(200, "Overloaded")) == Usage()


@pytest.mark.parametrize(
    "answer",
    [Answer(LONG, drop=True), Answer(reasoning=LONG, drop=True), Answer(calls=[("python", {"code": LONG})], drop=True)],
    ids=["text", "reasoning", "call"],
)
def test_the_output_that_arrived_is_paid_for(serve, monkeypatch, answer):
    wire = serve(Anthropic)
    monkeypatch.setattr("support.wires.anthropic._display", lambda heard: "summarized")  # else thinking has no text
    monkeypatch.setattr(wire, "cut", lambda pieces: pieces[:-2])  # without its reason to end, and its end
    assert paid_for(wire, answer).output_tokens == pytest.approx(500, abs=20)


def test_a_request_that_is_met_with_silence_is_paid_for(serve, stream, monkeypatch, released):
    monkeypatch.setattr("jazz_nb.models.litellm.IDLE_TIMEOUT", 0.3)
    assert paid_for(serve(Chat), lambda heard: released.wait(60) and "Late.", stream=stream).input_tokens > 500


def test_the_catalogue_prices_a_broken_stream_and_the_cap_holds(serve):
    wire = serve(Anthropic)
    wire.play(lambda heard: Answer(LONG, drop=True) if heard.may_call else "Nothing yet.")
    run = wire.agent(max_cost=0.02).run("Go.")
    assert run.status == "cost_capped" and run.cost_usd >= 0.02


def test_a_request_that_is_given_up_before_it_leaves_costs_nothing():
    assert list(relay(ScriptedModel(["Hello."]), ModelRequest([], tokens=900), lambda: True)) == [Abandoned()]


def test_a_request_that_stop_abandons_is_paid_for(wire, stream, released):
    wire.play(lambda heard: list_runs()[0].stop() or (released.wait(60) and "Late."))
    run = wire.agent(price=A_DOLLAR_A_TOKEN, max_cost=None, stream=stream).run("Go.")
    assert run.status == "stopped"
    assert run.cost_usd == run.usage.input_tokens == pytest.approx(wire.heard[0].tokens, rel=0.4)


@pytest.mark.parametrize("is_stopped", [True, False], ids=["stopped", "late"])
def test_a_summary_that_is_abandoned_is_paid_for(agent, provider, monkeypatch, released, is_stopped):
    def summary(seen):
        if is_stopped:
            list_runs()[0].stop()
        else:
            clock.now += summarizer.SECONDS + 1
        return released.wait(60) and "Late."

    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(summarizer, "time", clock)
    provider.play(busy(400, summary))
    run = agent(context_window="6k", max_iterations=8).run("Go.")
    answered = sum(seen.tokens for seen in provider.seen if not seen.is_summary)
    abandoned = sum(seen.tokens for seen in provider.seen if seen.is_summary)
    assert run.usage.input_tokens - answered > abandoned / 3 > 0


def test_streams_that_keep_breaking_are_an_outage_and_are_waited_out(agent, provider):
    provider.play(code("1"), *[Answer(LONG, drop=True)] * 12, "Back.")
    assert agent().run("Go.").answer == "Back."
