"""`doctor --ask`, against the mocks."""

import json
import re
import subprocess

import pytest

from jazz_nb.commands import doctor
from jazz_nb.settings.precedence import SettingsSource

from support.command import PROGRAM
from support.provider import Answer, Refusal
from support.wires import HOSTED, Anthropic, Chat, DeepSeek, Groq, Mistral, OpenAI

CALL = Answer(calls=[("look_up", {"key": "129"})], reasoning="Hm.")
SOUND = [CALL, lambda heard: f"It is {heard.all('result')[0]}.", "Red."]


def tried(wire, said=None, **more):
    given = SettingsSource({"model": wire.model, "api_base": wire.url} | more)
    announce = (lambda text: said.append((text, len(wire.heard)))) if said is not None else print
    return {check.name: check for check in doctor.examine(given, ask=True, announce=announce)}


@pytest.mark.parametrize("kind", HOSTED, ids=lambda kind: kind.__name__)
def test_a_sound_model_passes(serve, kind):
    wire = serve(kind)
    wire.play(*SOUND)
    found = {name: check.verdict for name, check in tried(wire).items()}
    assert (found["calls"], found["reasoning"], found["cost"]) == ("ok", "ok", "ok")
    assert found["images"] == ("note" if kind in (DeepSeek, Groq) else "ok")
    assert found["caching"] == ("note" if kind is Mistral else "ok")
    assert ("repair" in found) == (kind is OpenAI) and len(wire.heard) <= 3


def test_the_most_that_it_can_cost_is_said_before_anything_is_sent(serve):
    wire = serve(Anthropic)
    wire.play(*SOUND)
    spent = tried(wire, said := [], request_options={"max_tokens": 100_000})["cost"].detail
    ((warning, sent_by_then),) = said
    most, actual = (float(re.search(r"\$([\d.]*\d)", text)[1]) for text in (warning, spent))
    assert sent_by_then == 0 and actual < most < 1 and {heard.body["max_tokens"] for heard in wire.heard} == {4_000}


@pytest.mark.parametrize(
    ("script", "name", "words"),
    [
        ([Refusal(401, "Bad key")], "calls", "OPENAI_API_KEY"),
        (["129"], "calls", "made no call"),
        ([CALL, Refusal(400, "Odd history")], "calls", "Odd history"),
        ([CALL, "No idea."], "calls", "did not repeat"),
        ([*SOUND[:2], "I see nothing."], "images", "I see nothing"),
        ([*SOUND[:2], Refusal(400, "This model does not support image input")], "images", "not support"),
    ],
)
def test_what_does_not_work_is_a_problem(serve, script, name, words):
    wire = serve(Chat)
    wire.play(*script)
    check = tried(wire)[name]
    assert check.verdict == "problem" and words in check.detail and len(wire.heard) <= 3


def test_reasoning_that_had_to_be_left_out_is_not_said_to_work(serve):
    wire = serve(Groq)
    wire.play(CALL, Refusal(400, "property 'reasoning_content' is unsupported"), *SOUND[1:])
    check = tried(wire)["reasoning"]
    assert check.verdict == "note" and "refused to take it back" in check.detail


def test_nothing_is_sent_without_a_key():
    checks = doctor.examine(SettingsSource({"model": "openai/gpt-4o"}), ask=True, announce=pytest.fail)
    assert "Nothing was sent" in doctor.table(checks)


def test_the_command_asks_only_when_told_to_and_keeps_its_json_clean(serve):
    wire = serve(Anthropic)
    wire.play(*SOUND)
    command = [*PROGRAM, "doctor", "--json", "--model", wire.model, "--api-base", wire.url]
    subprocess.run(command, capture_output=True)
    assert not wire.heard
    done = subprocess.run([*command, "--ask"], capture_output=True, text=True)
    assert (
        "costs at most $" in done.stderr
        and {"name": "calls", "verdict": "ok"}.items()
        <= next(check for check in json.loads(done.stdout) if check["name"] == "calls").items()
    )


def test_the_magic_asks_too(kernel, provider):
    provider.play(CALL, lambda seen: seen.results[0])
    shown = kernel.run("%agent doctor --ask").printed
    assert shown.startswith("Sending up to 3 requests") and "read the result" in shown
