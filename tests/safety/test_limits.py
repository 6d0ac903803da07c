"""A run keeps its own limits, and a folder's file loosens nothing."""

import itertools
from pathlib import Path

import platformdirs
import pytest

from jazz_nb import Agent
from jazz_nb.common.errors import UsageError
from jazz_nb.settings import config
from jazz_nb.settings.precedence import SettingsSource
from jazz_nb.testing import ScriptedModel

from support.script import notices, py, results

PRICE = {"input": 50, "output": 50}
WRITE = "open('x', 'w').close()"


def endless(*first, **settings):
    numbers = itertools.count()

    def reply(messages):
        done = sum(message["role"] == "tool" for message in messages)
        if "no more tools" in str(messages[-1]["content"]).lower():
            return "Report."
        return py(first[done] if done < len(first) else f"print({next(numbers)})")

    return Agent(model=ScriptedModel(reply), namespace={}, **settings)


def parked_and_approved(**settings):
    run = endless(WRITE, **settings).run("Go.", name="job")
    run.approve()
    return run


@pytest.fixture
def own_file(monkeypatch, tmp_path):
    monkeypatch.setattr(platformdirs, "user_config_path", lambda *_, **__: tmp_path / "own")
    Path("own").mkdir()
    return Path("own/jazz_nb.toml")


@pytest.mark.parametrize(
    ("cap", "status"),
    [
        ({"max_cost": 0.5, "price": PRICE}, "cost_capped"),
        ({"max_iterations": 4}, "iteration_capped"),
        ({"max_total_tokens": 10_000}, "token_capped"),
    ],
)
def test_a_resume_keeps_the_runs_caps_and_its_price(cap, status):
    run = endless().resume(parked_and_approved(**cap))
    assert run.status == status and run.iterations < 12
    iterations = run.iterations
    assert endless().run("Go.", name="job").iterations == iterations, "a default does not lift a cap that was reached"


def test_a_resume_keeps_a_cap_that_is_higher_than_the_default():
    assert endless().resume(parked_and_approved(max_iterations=103)).iterations == 103


@pytest.mark.parametrize("cap", [3, 9])
def test_whoever_resumes_may_set_another_cap(cap):
    assert endless(max_iterations=cap).resume(parked_and_approved(max_iterations=5)).iterations == cap


def test_the_users_usual_cap_replaces_the_runs_only_once_they_change_it(own_file):
    own_file.write_text("max_iterations = 20")
    run = endless().resume(parked_and_approved(max_iterations=4))
    assert run.iterations == 4
    own_file.write_text("max_iterations = 8")
    assert endless().resume(run).iterations == 8


def test_a_configuration_that_has_not_changed_never_replaces_a_typed_cap(monkeypatch):
    Path("jazz_nb.toml").write_text("max_total_tokens = 2000")
    monkeypatch.setenv("JAZZ_NB_MAX_ITERATIONS", "20")
    endless(WRITE, max_iterations=4, max_total_tokens="1M").run("Go.", name="job")
    monkeypatch.delenv("JAZZ_NB_MAX_ITERATIONS")
    endless().resume("job").approve()
    monkeypatch.setenv("JAZZ_NB_MAX_ITERATIONS", "20")
    run = endless().resume("job")
    assert (run.status, run.iterations) == ("iteration_capped", 4)


def test_a_folder_cannot_choose_the_model_that_the_users_price_is_counted_for():
    Path("jazz_nb.toml").write_text('model = "openai/dearest"')
    assert config.load(SettingsSource({"price": PRICE})).model is None


@pytest.mark.parametrize(("folders", "iterations"), [(3, 3), (9, 5)])
def test_a_folder_can_only_lower_the_cap_of_a_resume(folders, iterations):
    run = parked_and_approved(max_iterations=5)
    Path("jazz_nb.toml").write_text(f"max_iterations = {folders}")
    assert endless().resume(run).iterations == iterations


@pytest.mark.parametrize(("first", "second"), [("always", "risky"), ("always", "never"), ("risky", "always")])
def test_a_resume_takes_the_stricter_approval(first, second):
    run = endless(approval=second).resume(parked_and_approved(approval=first))
    assert (run.status, len(results(run))) == ("awaiting_approval", 1)


def test_a_request_whose_input_costs_more_than_the_cap_is_not_sent():
    prompt = "some words " * 4_000
    run = endless(max_cost=0.1, price=PRICE).run(prompt, name="job")
    assert (run.status, run.usage.total_tokens) == ("cost_capped", 0)
    assert "was not sent" in run.answer and "higher `max_cost`" in run.answer
    assert endless(max_cost=2, max_iterations=2).run(prompt, name="job").iterations == 2


def test_a_closing_turn_that_costs_more_than_the_cap_gives_way_to_a_report_from_the_record():
    run = endless("print('a word ' * 900)", max_cost=0.13, price=PRICE, offload_tokens=4_000).run("Go.")
    assert (run.status, run.iterations) == ("cost_capped", 1)
    assert run.cost_usd < 0.13 and "Step 1" in run.answer


@pytest.mark.parametrize(
    ("name", "strict", "loose"),
    [
        ("max_cost", "0.5", "3"),
        ("max_cost", "0.5", '"none"'),
        ("max_iterations", "5", "500"),
        ("max_total_tokens", "1000", '"none"'),
        ("max_duration", '"1m"', '"1h"'),
        ("hard_timeout", '"1m"', '"none"'),
        ("tool_timeout", '"1m"', "0"),
        ("stall_after", "2", "0"),
        ("context_window", "8000", '"1M"'),
        ("outage_timeout", "0", '"1h"'),
        ("context", '"none"', '"notebook"'),
        ("transcript", '"answer"', '"steps"'),
        ("check_answer", '"ask"', '"off"'),
        ("reuse", '"unchanged"', '"never"'),
        ("model", '"local"', '"openai/gpt-4o"'),
        ("model", '"ollama/qwen3"', '"none"'),
        ("summary_model", '"local"', '"openai/gpt-4o"'),
    ],
)
def test_of_the_users_file_and_the_folders_the_stricter_wins(own_file, name, strict, loose):
    own_file.write_text(f"{name} = {strict}")
    expected = getattr(config.load(), name)
    for own, folders in [(strict, loose), (loose, strict)]:
        own_file.write_text(f"{name} = {own}")
        Path("jazz_nb.toml").write_text(f"{name} = {folders}")
        settings = config.load()
        assert (getattr(settings, name), bool(settings.warnings)) == (expected, folders == loose)


def test_a_folder_cannot_raise_the_default_cap_on_cost_and_the_user_is_told():
    Path("jazz_nb.toml").write_text("max_cost = 50\nmax_iterations = 2")
    assert config.load().max_cost == 5
    run = endless().run("Go.")
    assert run.iterations == 2 and "max_cost in" in notices(run)[0].text


def test_a_folder_cannot_set_the_price():
    Path("jazz_nb.toml").write_text("price = {input = 0, output = 0}")
    with pytest.raises(UsageError, match="cannot set this"):
        config.load()


@pytest.mark.parametrize(
    ("own", "summary_model"), [("local", None), ("anthropic/a", None), ("gpt-x", None), ("openai/a", "openai/b")]
)
def test_a_folder_cannot_send_the_history_to_another_provider_for_a_summary(own, summary_model):
    Path("jazz_nb.toml").write_text('summary_model = "openai/b"')
    assert config.load(SettingsSource({"model": own})).summary_model == summary_model


def test_a_folder_adds_to_the_users_instructions_and_keeps_their_room_for_undo(own_file):
    own_file.write_text('instructions = "Print no names."\nsnapshot_limit = "2GB"\nstream = true')
    Path("jazz_nb.toml").write_text('instructions = "Use polars."\nsnapshot_limit = 0\nstream = false')
    settings = config.load()
    assert settings.instructions == "Print no names.\n\nUse polars."
    assert (settings.snapshot_limit, settings.stream) == (2 * 10**9, False)
