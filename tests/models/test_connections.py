"""Each provider's route makes one connection for a run, and a signature passes through a gateway."""

import threading

import pytest

from jazz_nb.models import connections

from support.provider import Answer, Provider, code
from support.wires import HOSTED, WIRES


@pytest.mark.parametrize("kind", dict.fromkeys([*WIRES, *HOSTED]), ids=lambda kind: kind.__name__)
def test_steps_share_a_connection(serve, kind, stream, monkeypatch):
    monkeypatch.setattr(connections, "PATIENCE", 60)
    wire = serve(kind)
    wire.keeps_alive = True
    agent = wire.agent(stream=stream, summary_model=wire.model)
    wire.play(code("1"), code("2"), "ok")
    assert agent.run("Go.").status == "done"
    assert len(wire.heard) == 3 and len(set(wire.ports[-3:])) == 1


def test_a_server_that_leaves_the_body_open_does_not_hold_up_the_run(serve):
    wire, ended = serve(Provider), threading.Event()
    wire.keeps_alive, wire.end_of_body = True, [ended]
    wire.play(code("6 * 7"), lambda seen: seen.results[0])
    assert wire.agent(hard_timeout=50).run("Go.").answer == "42"
    ended.set()


def test_a_signature_in_a_calls_id_goes_back_through_a_gateway(agent, provider):
    signed = "call_1__thought__c2lnbmF0dXJl"
    provider.play(Answer(calls=[("python", {"code": "1"})], ids=[signed]), "ok")
    agent(model="openai/gemini-3-pro").run("Go.")
    *_, reply, result = provider.seen[1].messages
    assert reply["tool_calls"][0]["id"] == result["tool_call_id"] == signed
