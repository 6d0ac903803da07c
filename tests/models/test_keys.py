"""Keys, headers, options and certificates, as people set them."""

import os
import ssl
import subprocess
import sys
from pathlib import Path

import pytest

from jazz_nb import Agent
from jazz_nb.commands import doctor
from jazz_nb.models import choice
from jazz_nb.settings.precedence import SettingsSource, resolve

from support.command import PROGRAM
from support.provider import Refusal
from support.script import notices
from support.wires import Anthropic, Chat, Gemini, Groq, Mistral, Responses
from support.wires.server import KEY

SECRET = "tenant-9f41c07be2"


@pytest.mark.parametrize("pasted", ['"{}"', " '{}'\r\n", "“{}”", "\ufeff{}\u200b"], ids=repr)
@pytest.mark.parametrize("kind", [Chat, Responses, Anthropic, Gemini, Groq])
def test_a_key_that_was_pasted_with_more_works_and_is_never_shown(serve, monkeypatch, kind, pasted):
    wire = serve(kind)
    monkeypatch.setenv(wire.key_variable, pasted.format(KEY))
    wire.play(Refusal(401, f"Bad key {KEY}"))
    run = wire.agent().run("Go.")
    assert len(wire.heard) == 1 and "Bad key" in run.answer and KEY not in run.answer


def test_a_key_that_no_header_can_hold_is_named_before_any_request(serve, monkeypatch):
    wire = serve(Anthropic)
    monkeypatch.setenv(wire.key_variable, "sk-ant-…4f9d")
    assert "ANTHROPIC_API_KEY holds a character" in wire.agent().run("Go.").answer


@pytest.mark.parametrize(("kind", "variable"), [(Gemini, "GOOGLE_API_KEY"), (Anthropic, "ANTHROPIC_AUTH_TOKEN")])
def test_a_providers_other_variable_chooses_it_works_and_gets_the_blame(serve, monkeypatch, kind, variable):
    wire = serve(kind)
    monkeypatch.delenv(wire.key_variable)
    monkeypatch.setenv(variable, f'"{KEY}"')
    wire.play(Refusal(401, f"Bad key {KEY}"))
    answer = wire.agent().run("Go.").answer
    assert choice.choose(resolve()) == wire.model and f"Check that {variable}" in answer and KEY not in answer


def test_a_key_that_may_be_for_maps_does_not_rival_another(monkeypatch):
    monkeypatch.setenv("GOOGLE_API_KEY", "a")
    monkeypatch.setenv("OPENAI_API_KEY", "b")
    assert choice.choose(resolve()).startswith("openai/")


def test_of_two_google_keys_the_one_that_was_sent_is_blamed(serve, monkeypatch):
    wire = serve(Gemini)
    monkeypatch.setenv("GEMINI_API_KEY", "another")
    monkeypatch.setenv("GOOGLE_API_KEY", KEY)
    wire.play(Refusal(401))
    assert "Check that GOOGLE_API_KEY" in wire.agent().run("Go.").answer


def test_a_key_that_is_only_in_dotenv_is_named_and_not_loaded(monkeypatch):
    Path(".env").write_text(f'OPENAI_API_KEY=\nexport ANTHROPIC_API_KEY="{KEY}"\n')
    Path("notebooks").mkdir()
    monkeypatch.chdir("notebooks")
    said = [Agent(model=Anthropic.model).run("Go.").answer, doctor.table(doctor.examine(SettingsSource({})))]
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    with pytest.raises(ValueError) as refusal:
        Agent()
    for text in [*said, str(refusal.value)]:
        assert "ANTHROPIC_API_KEY is in" in text and "%dotenv" in text and KEY not in text
    assert "ANTHROPIC_API_KEY" not in os.environ and ".env" not in Agent(model="openai/gpt-4o").run("Go.").answer


@pytest.mark.parametrize("kind", [Chat, Responses])
def test_openais_variables_reach_both_routes(serve, monkeypatch, kind):
    wire = serve(kind)
    for name, value in {"ORG_ID": "org-1", "PROJECT_ID": "proj-2", "CUSTOM_HEADERS": "Team: sre\nX-A: b:c"}.items():
        monkeypatch.setenv(f"OPENAI_{name}", value)
    wire.agent().run("Go.")
    sent = [wire.heard[0].headers[name] for name in ("openai-organization", "openai-project", "team", "x-a")]
    assert sent == ["org-1", "proj-2", "sre", "b:c"]


def test_anthropics_custom_headers_are_sent_beside_the_users(serve, monkeypatch):
    wire = serve(Anthropic)
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "Team: sre")
    wire.agent(request_options={"headers": {"Floor": 3}}).run("Go.")
    assert (wire.heard[0].headers["team"], wire.heard[0].headers["floor"]) == ("sre", "3")


def test_request_options_are_sent_and_never_stored_or_shown(wire, monkeypatch):
    monkeypatch.delenv(wire.key_variable)
    wire.play(Refusal(403, f"No access for {SECRET} with {KEY}"))
    options = {"api_key": KEY, "headers": {"X-Tenant": f"Token {SECRET}"}, "max_tokens": 777}
    agent = wire.agent(request_options=options)
    run = agent.run("Go.")
    assert wire.heard[0].headers["x-tenant"] == f"Token {SECRET}" and "777" in str(wire.heard[0].body)
    stored = b"".join(path.read_bytes() for path in Path(".jazz").rglob("*") if path.is_file()).decode(errors="replace")
    assert "No access" in run.answer and not any(word in stored + repr(agent._settings) for word in (SECRET, KEY))


def test_the_users_extra_body_is_added_to_ours(serve):
    wire = serve(Responses)
    wire.agent(request_options='{"extra_body": {"store": false}}').run("Go.")
    assert wire.heard[0].body["store"] is False and wire.heard[0].body["include"]


def test_another_providers_summarizer_does_not_get_the_options():
    given = {"model": "openai/gpt-4o", "summary_model": Mistral.model, "request_options": {"api_key": SECRET}}
    assert SECRET not in str(choice.connect(resolve(SettingsSource(given))).summarizers[0]._options)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (f'{{"api_key": "{SECRET}"', "not valid JSON"),
        ({"api_key": SECRET, "stream": False}, "stream is a setting of its own"),
        ({"api_key": SECRET, "messages": []}, "sets messages itself"),
        ({"headers": SECRET}, "takes a dict"),
    ],
)
def test_wrong_request_options_are_refused_without_being_shown(options, complaint):
    with pytest.raises(ValueError, match=f"request_options.*{complaint}") as refusal:
        Agent(request_options=options)
    assert SECRET not in str(refusal.value)


def test_a_strangers_file_can_neither_set_the_options_nor_redirect_them():
    Path("jazz_nb.toml").write_text("[request_options]\nmax_tokens = 5")
    with pytest.raises(ValueError, match=r"request_options.*is refused"):
        Agent()
    Path("jazz_nb.toml").write_text('model = "groq/x"')
    with pytest.raises(ValueError, match="could send your request_options"):
        Agent(request_options={"api_key": SECRET})


def test_the_magic_does_not_show_the_options(kernel):
    kernel.run(f"options = {{'api_key': {SECRET!r}}}\n%agent config request_options={{options}}")
    shown = kernel.run("%agent config").printed
    assert "[not shown]" in shown and SECRET not in shown


@pytest.mark.parametrize(
    ("kind", "wanted", "sent"),
    [(Gemini, "max", "high"), (Responses, "minimal", "low"), (Mistral, "minimal", "high"), (Groq, "xhigh", "high")],
)
def test_an_effort_that_the_model_lacks_becomes_the_nearest_and_the_user_is_told(serve, kind, wanted, sent):
    wire = serve(kind)
    run = wire.agent(reasoning_effort=wanted).run("Go.")
    options = {name: value for name, value in wire.heard[0].body.items() if "reasoning" in name or "Config" in name}
    assert f"'{sent}'" in str(options) and f"no reasoning_effort {wanted}, so {sent}" in notices(run)[0].text


def test_an_effort_for_a_model_that_does_not_reason_is_warned_of(serve):
    assert "is not sent" in notices(serve(Chat).agent(reasoning_effort="low").run("Go."))[0].text


def test_an_effort_reaches_a_deployment_that_litellm_does_not_know(agent, provider, monkeypatch):
    monkeypatch.setenv("AZURE_API_KEY", KEY)
    agent(model="azure/mine", reasoning_effort="low", request_options={"api_version": "2026-01-01"}).run("Go.")
    assert provider.seen[0].body["reasoning_effort"] == "low" and "api-version=2026-01-01" in provider.seen[0].path


@pytest.mark.parametrize(
    ("kind", "variable"),
    [(Chat, None), (Anthropic, "SSL_CERT_FILE"), (Anthropic, "REQUESTS_CA_BUNDLE"), (Chat, "CURL_CA_BUNDLE")],
)
def test_a_companys_certificate_is_trusted_once_it_is_named(kind, variable):
    """In a process of its own, because litellm keeps its connections."""
    make = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out ca.pem -subj /CN=test -addext"
    subprocess.run([*make.split(), "subjectAltName=IP:127.0.0.1"], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("ca.pem", "key.pem")
    wire = kind()
    wire.socket = context.wrap_socket(wire.socket, server_side=True)
    others = {name: value for name, value in os.environ.items() if "CA_BUNDLE" not in name and "SSL_" not in name}
    named = {variable: str(Path("ca.pem").absolute())} if variable else {}
    flags = ["--model", wire.model, "--api-base", wire.url.replace("http:", "https:")]
    with wire:
        environment = others | named | {wire.key_variable: KEY}
        done = subprocess.run([*PROGRAM, "run", "Go.", *flags], env=environment, capture_output=True, text=True)
    assert done.stdout.strip() == "ok" if variable else "set SSL_CERT_FILE" in done.stdout + done.stderr
