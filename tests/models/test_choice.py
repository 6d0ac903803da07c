"""Which model a run gets, and what the doctor says of it."""

import json
import sys
from datetime import date, timedelta
from pathlib import Path

import pytest

from jazz_nb import Agent
from jazz_nb.commands import doctor
from jazz_nb.models import choice
from jazz_nb.models.litellm import litellm
from jazz_nb.models.providers import PROVIDERS
from jazz_nb.settings.precedence import SettingsSource, resolve

from support.wires import Chat, Ollama


@pytest.fixture
def without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)


def summarizers(**given):
    return [model.facts().name for model in choice.connect(resolve(SettingsSource(given))).summarizers]


def examined(**given):
    return {check.name: f"{check.verdict}: {check.detail}" for check in doctor.examine(SettingsSource(given))}


@pytest.mark.parametrize("provider", PROVIDERS.values(), ids=list(PROVIDERS))
def test_the_only_key_chooses_a_model_that_litellm_knows(monkeypatch, provider):
    monkeypatch.setenv(provider.key, "a")
    models = choice.connect(resolve())
    facts = models.main.facts()
    assert (facts.name, facts.takes_tools, facts.priced, facts.key_problem) == (provider.model, True, True, "")
    assert summarizers() == [*filter(None, [provider.small]), provider.model]
    assert facts.window and models.summarizers[0].facts().window


def test_a_script_is_told_of_a_model_that_its_key_chose(monkeypatch, caplog):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "a")
    Agent(model="anthropic/named")
    assert not caplog.text
    Agent()
    assert PROVIDERS["anthropic"].model in caplog.text


def test_with_no_key_or_several_the_model_is_local(monkeypatch):
    assert Agent()._settings.model == "local"
    monkeypatch.setenv("GEMINI_API_KEY", "a")
    monkeypatch.setenv("OPENAI_API_KEY", "b")
    assert Agent()._settings.model == "local"


def test_without_the_extra_the_ways_to_set_a_model_are_named(monkeypatch, without_the_extra):
    with pytest.raises(ValueError, match=r"No model is set.*JAZZ_NB_MODEL.*ANTHROPIC_API_KEY.*extra local"):
        Agent()
    with pytest.raises(ValueError, match="extra local"):
        Agent(model="local").run("Go.")
    monkeypatch.setenv("GEMINI_API_KEY", "a")
    monkeypatch.setenv("OPENAI_API_KEY", "b")
    with pytest.raises(ValueError, match="several keys: OPENAI_API_KEY, GEMINI_API_KEY"):
        Agent()


def test_a_server_named_in_the_environment_needs_no_key_and_writes_its_own_summaries(provider, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    assert Agent(model="openai/mock").run("Go.").answer == "ok"
    assert summarizers(model="openai/mock") == ["openai/mock"]


def test_the_doctor_reports_on_a_hosted_model(monkeypatch):
    assert "problem: openai/gpt-4o needs a key. Set OPENAI_API_KEY" in examined(model="openai/gpt-4o")["key"]
    monkeypatch.setenv("OPENAI_API_KEY", "a")
    found = examined(model="openai/gpt-4o", context_window="1M")
    assert [found[name][:2] for name in ("model", "key", "price", "tool calling", "store")] == ["ok"] * 5
    assert f"has {litellm.get_model_info('gpt-4o')['max_input_tokens']:,}. Lower context_window" in found["window"]
    assert "Set GROQ_API_KEY" in examined(model="openai/gpt-4o", summary_model="groq/x")["key"]


def test_the_doctor_asks_a_server_what_it_serves_and_no_model_anything(serve):
    wire = serve(Ollama)
    wire.capabilities = ("completion",)
    found = examined(model=wire.model, api_base=wire.url)
    assert found["server"].startswith("ok") and found["window"] == "ok: 32,768 tokens." and not wire.heard
    assert "acts by writing Python blocks" in found["tool calling"] and "Set price" in found["price"]
    assert "tools go in the prompt" in examined(model=wire.model, api_base=wire.url, protocol="tools")["tool calling"]


def test_the_doctor_finds_a_server_that_is_down(serve):
    (wire := serve(Chat)).__exit__()
    assert "does not answer. Start it" in examined(model="openai/x", api_base=wire.url)["server"]


def test_the_doctor_warns_of_a_download_and_starts_none():
    found = examined()
    assert found["weights"].startswith("note: No model is set") and "no key was found" in found["model"]
    assert "acts by writing Python blocks, unless a run has your own tools" in found["tool calling"]
    assert "No model is set" not in str(examined(model="local"))
    assert "problem" in examined(model="local/missing.gguf")["model"]


def test_the_doctor_says_how_to_install_and_enable_the_extensions(monkeypatch, tmp_path):
    def write(path, content):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(json.dumps(content))

    monkeypatch.setattr(doctor, "jupyter_path", lambda *parts: [Path(tmp_path, *parts)])
    monkeypatch.setattr(doctor, "jupyter_config_path", lambda: [str(tmp_path)])
    found = examined()
    assert "lacks anywidget" in found["widgets"] and "lacks jazz-nb" in found["lab extension"]
    assert "jupyter server extension enable jazz_nb.server" in found["server extension"]
    for name in (*doctor.WIDGETS, "jazz-nb"):
        write(f"labextensions/{name}/package.json", {})
    write("jupyter_server_config.d/jazz.json", {"ServerApp": {"jpserver_extensions": {"jazz_nb.server": True}}})
    assert [examined()[name][:2] for name in ("widgets", "lab extension", "server extension")] == ["ok"] * 3
    write("labconfig/page_config.json", {"disabledExtensions": {"jazz-nb": True}})
    assert "jupyter labextension enable jazz-nb" in examined()["lab extension"]


def test_no_default_model_is_about_to_be_retired():
    names = {name for provider in PROVIDERS.values() for name in (provider.model, provider.small) if name}
    entries = {name: litellm.model_cost[litellm.get_model_info(name)["key"]] for name in names}
    soon = str(date.today() + timedelta(days=30))
    assert not [name for name, entry in entries.items() if entry.get("deprecation_date", soon) < soon]
