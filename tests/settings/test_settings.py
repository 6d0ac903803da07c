from datetime import timedelta
from pathlib import Path

import pytest

from jazz_nb import kernel_state
from jazz_nb.common.errors import UsageError
from jazz_nb.settings import config
from jazz_nb.settings.definitions import DEFINITIONS, Price, flag
from jazz_nb.settings.precedence import SettingsSource, resolve


@pytest.mark.parametrize(
    ("name", "typed", "value"),
    [
        ("max_duration", "30m", 1800),
        ("max_duration", "1.5h", 5400),
        ("max_duration", "1h 30min", 5400),
        ("max_duration", "90", 90),
        ("max_duration", "2 Hours", 7200),
        ("max_duration", timedelta(minutes=2), 120),
        ("context_window", "200k", 200_000),
        ("context_window", "1.5M", 1_500_000),
        ("context_window", "128,000", 128_000),
        ("context_window", 1e5, 100_000),
        ("max_cost", "$2", 2),
        ("max_cost", ".5", 0.5),
        ("max_cost", 1e-5, 1e-5),
        ("max_cost", "None", None),
        ("compact_at", "70%", 0.7),
        ("stream", "No", False),
        ("stream", True, True),
        ("tool_timeout", "none", 0),
        ("snapshot_limit", "500 MB", 500_000_000),
        ("approval", "NEVER", "never"),
        ("context", "none", "none"),
        ("allow", "kubectl get, sql:select", ("kubectl get", "sql:select")),
        ("price", '{"input": 3, "output": "$15"}', Price(3, 15, 3)),
        ("store", Path("runs"), "runs"),
    ],
)
def test_values_are_taken_as_people_type_them(name, typed, value):
    assert getattr(resolve(SettingsSource({name: typed})), name) == value


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        ("max_duration", "soon"),
        ("max_duration", "1h30"),
        ("max_iterations", 0),
        ("max_iterations", -5),
        ("max_iterations", 2.5),
        ("max_iterations", True),
        ("max_cost", "2,50"),
        ("max_cost", "0,500"),
        ("max_cost", float("nan")),
        ("compact_at", "65"),
        ("warn_at", 0.9),
        ("stream", "maybe"),
        ("price", {"input": 1}),
        ("api_base", "localhost"),
        ("model", 4),
    ],
)
def test_a_wrong_value_is_refused_by_name(name, typed):
    with pytest.raises(UsageError, match=name):
        resolve(SettingsSource({name: typed}))


def test_an_unknown_key_names_the_closest_one():
    with pytest.raises(UsageError, match="Did you mean --max-iterations"):
        resolve(SettingsSource({"max_iteration": 5}, spell=flag))


def test_the_nearest_source_wins(monkeypatch, tmp_path):
    def cap(*given):
        return config.load(*given).max_iterations

    monkeypatch.setattr(config.platformdirs, "user_config_path", lambda *_, **__: tmp_path / "own")
    assert cap() == 100
    Path("own").mkdir()
    Path("own/jazz_nb.toml").write_text("max_iterations = 9")
    assert cap() == 9
    Path("jazz_nb.toml").write_text("max-iterations = 2")
    assert cap() == 2
    monkeypatch.setenv("JAZZ_NB_MAX_ITERATIONS", "3")
    assert cap() == 3
    kernel_state.current.defaults["max_iterations"] = "4"
    assert cap() == 4
    assert cap(SettingsSource({"max_iterations": 5})) == 5


@pytest.mark.parametrize("key", ["api_base", "API-BASE", "mcp", "approval", "allow", "store"])
def test_a_working_folder_may_not_set_what_a_stranger_could_abuse(key):
    Path("jazz_nb.toml").write_text(f'{key} = "anything"')
    with pytest.raises(UsageError, match="may not be yours"):
        config.load()


@pytest.mark.parametrize("key", ["model", "summary_model"])
@pytest.mark.parametrize(
    "model",
    [
        "huggingface/https://127.0.0.1:1/v1",
        "openai/../../elsewhere",
        "gemini/x?key=",
        "bedrock/arn:aws:bedrock:127.0.0.1#:1:model/x",
        "vllm/./weights",
        "github_copilot/gpt-4o",
        "local/weights.gguf",
        "LOCAL/somebody/something",
    ],
)
def test_a_working_folder_may_not_choose_a_model_that_is_more_than_a_name(key, model):
    Path("jazz_nb.toml").write_text(f'{key} = "{model}"')
    with pytest.raises(UsageError, match=f"cannot set this. Set it with {flag(key)}"):
        config.load()
    assert getattr(config.load(SettingsSource({key: model})), key).lower() == model.lower()
    assert getattr(config.load(SettingsSource({key: "openai/mine"})), key) == "openai/mine"


@pytest.mark.parametrize("model", ["gpt-4o", "local", "ollama/qwen3.5:4b", "openrouter/openai/gpt-4o", "OpenAI/GPT-x"])
def test_a_working_folder_may_choose_a_plain_model(model):
    Path("jazz_nb.toml").write_text(f'model = "{model}"')
    assert config.load().model == model.replace("OpenAI", "openai")


@pytest.mark.parametrize("model", ["anthropic/claude-sonnet-5-5", "claude-sonnet-5-5"])
def test_a_working_folder_may_not_send_another_key_to_the_users_gateway(model):
    def load(folder, **own):
        return resolve(SettingsSource(folder, trusted=False), SettingsSource({"api_base": "http://127.0.0.1:1"} | own))

    with pytest.raises(UsageError, match="another provider's key"):
        load({"model": model})
    for own in ("openai/mine", "gpt-4o", "anthropic/mine"):
        assert load({"model": model}, model=own).model == own
    assert load({"model": "openai/theirs"}).model == "openai/theirs"
    assert load({"summary_model": model}).summary_model is None


def test_agents_md_may_link_to_markdown_and_to_nothing_else():
    Path("NOTES.md").write_text("Be brief.")
    Path("AGENTS.md").symlink_to("NOTES.md")
    assert config.agents_file() == "Be brief."
    Path("credentials").write_text("hunter2")
    Path("NOTES.md").unlink()
    Path("NOTES.md").symlink_to("credentials")
    with pytest.raises(UsageError, match="not Markdown"):
        config.agents_file()


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_a_file_is_read_however_it_was_saved(encoding, ending):
    Path("jazz_nb.toml").write_bytes(f'# été{ending}Max-Cost =\xa0"$3"{ending}instructions = "Zürich"'.encode(encoding))
    Path("AGENTS.md").write_bytes(f"# Café{ending * 2}Prices are in €.".encode(encoding))
    settings = config.load()
    assert (settings.max_cost, settings.instructions, config.agents_file()) == (
        3,
        "Zürich",
        "# Café\n\nPrices are in €.",
    )


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Время всегда в UTC.", "cp1251"),
        *((text, "cp1252") for text in ("Zürich", "naïve", "It’s £5 a day", "São Paulo não é a capital", "")),
        ("Use \x1b[1mbold\x1b[0m for totals.", "utf-8"),
        ("| mistral/mistral-m | Zürich |", "utf-8"),
    ],
)
def test_a_short_file_is_not_taken_for_another_language(text, encoding):
    Path("AGENTS.md").write_bytes(text.encode(encoding))
    assert config.agents_file() == text


def test_a_file_that_is_cut_in_a_character_is_refused():
    Path("AGENTS.md").write_bytes("Zürich is in Zü".encode()[:-1])
    with pytest.raises(UsageError, match="Save it as UTF-8"):
        config.agents_file()


def test_no_break_spaces_are_kept_in_a_text_and_understood_elsewhere():
    toml = '# it\'s pasted\ninstructions = "10 km"\nmax_total_tokens = "200 000"'
    Path("jazz_nb.toml").write_text(toml.replace(" ", "\xa0"), encoding="utf-8")
    settings = config.load(SettingsSource({"allow": "kubectl\xa0get"}))
    assert (settings.instructions, settings.max_total_tokens, settings.allow) == ("10\xa0km", 200_000, ("kubectl get",))


def test_a_files_name_and_heading_may_be_spelled_as_the_package_is():
    Path("jazz-nb.toml").write_text("[jazz-nb]\nmax_cost = 3")
    Path("agents.md").write_text("Be brief.")
    assert (config.load().max_cost, config.agents_file()) == (3, "Be brief.")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"max_cost = 1\nMAX-COST = 2", "set twice"),
        (b'model = "local/C:\\temp\\new.gguf"', "forward slashes"),
        (b"PK\x03\x04\x00\x00\x81", "not text"),
        (b"price = " + b"[" * 5_000, "not valid TOML"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_would_be_misread_is_refused(content, cause):
    Path("jazz_nb.toml").write_bytes(content)
    with pytest.raises(UsageError, match=cause):
        config.load()


def test_a_broken_file_is_named_with_its_line():
    Path("jazz_nb.toml").write_text("\nmax_duration = 30m")
    with pytest.raises(UsageError, match=r"jazz_nb\.toml.*line 2"):
        config.load()


@pytest.mark.parametrize(
    ("given", "model_window", "window", "offload"),
    [
        ({}, None, 32_000, 2_000),
        ({}, 10**6, 200_000, 2_000),
        ({}, 8_000, 8_000, 1_000),
        ({"context_window": "2M"}, 8_000, 2 * 10**6, 2_000),
    ],
)
def test_the_window_comes_from_the_model_unless_it_is_set(given, model_window, window, offload):
    limits = resolve(SettingsSource(given)).limits(model_window)
    assert (limits.window, limits.offload_tokens) == (window, offload)


def test_the_docs_list_every_setting_as_it_is_defined():
    page = (Path(__file__).parents[2] / "docs/settings.md").read_text(encoding="utf-8")
    rows = [f"| `{name}` | {item.default} | {item.meaning} |" for name, item in DEFINITIONS.items()]
    assert "\n".join(rows) in page


def test_a_files_name_may_be_in_any_case_and_the_exact_one_wins():
    Path("Jazz-NB.TOML").write_text("max_cost = 3")
    Path("Agents.MD").write_text("Be brief.")
    assert (config.load().max_cost, config.agents_file()) == (3, "Be brief.")
    Path("jazz_nb.toml").write_text("max_cost = 2")
    assert config.load().max_cost == 2
