from itertools import count
from pathlib import Path

import pytest

from jazz_nb import Agent
from jazz_nb.testing import ScriptedModel
from jazz_nb.tools import skills

from support.provider import call, code
from support.script import fired, notices, play, py, results

RUNBOOK = "---\nname: pool\ndescription: When a pool runs dry, in Zürich.\n---\n\nFirst count the idle sessions.\n"
READ = ("read_skill", {"name": "pool"})


def write(content=RUNBOOK, name="pool", base="."):
    path = Path(base, ".agents/skills", name, "SKILL.md")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def config(run):
    return run._handle.state.config


def test_no_test_looks_in_the_developers_home_folder(kernel, tmp_path_factory):
    for home in (Path.home(), kernel.run("import pathlib; print(pathlib.Path.home())").printed):
        assert Path(home).is_relative_to(tmp_path_factory.getbasetemp())


def test_without_a_skill_nothing_is_said_of_them():
    assert "skill" not in str(config(play()))


def test_the_model_is_told_the_description_and_loads_the_rest():
    path = write()
    run = play(READ, ("read_skill", {"name": "../other"}))
    assert "- pool: When a pool runs dry" in config(run).system and "idle" not in config(run).system
    loaded, unknown = results(run)
    assert loaded.endswith("\n\nFirst count the idle sessions.") and str(path.parent.absolute()) in loaded
    assert "The skills: pool." in unknown


def test_a_model_that_writes_blocks_can_load_one():
    write()
    run = play("```python\nread_skill('pool')\n```", protocol="code")
    assert "read_skill(name)" in config(run).system and "idle sessions" in results(run)[0]


def test_the_working_folders_skill_comes_before_the_home_folders(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("HOME", str(users_home := tmp_path_factory.mktemp("home")))
    write()
    write(RUNBOOK.replace("idle", "other"), base=users_home)
    write(RUNBOOK.replace("pool", "disk"), "disk", users_home)
    run = play(READ)
    assert "idle" in results(run)[0] and "- disk:" in config(run).system
    assert "has its name" in notices(run)[0].text


@pytest.mark.parametrize(
    "content",
    [
        RUNBOOK.replace("\n", "\r\n"),
        RUNBOOK.replace("\n", "  \n"),
        RUNBOOK.replace(": ", ":\xa0"),
        RUNBOOK.replace(": ", ":\t"),
        RUNBOOK.replace("name:", "Name:"),
        RUNBOOK.replace("description: When", "license: MIT\nmetadata:\n  version: 1.0\ndescription: >\n  When"),
        "\n\n" + RUNBOOK.strip(),
        *(RUNBOOK.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
    ],
)
def test_a_file_as_people_save_it_is_the_same_skill(content):
    write(content)
    found = skills.find()
    skill = found.skills["pool"]
    assert (skill.description, skill.read()) == ("When a pool runs dry, in Zürich.", "First count the idle sessions.")
    assert found.warnings == []


def test_a_description_may_hold_a_colon():
    write(RUNBOOK.replace("When a", "Use when: a"))
    assert skills.find().skills["pool"].description == "Use when: a pool runs dry, in Zürich."


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Just notes.", "has no header"),
        ("", "has no header"),
        ("---\nname: bad\ndescription: Never closed.\n", "has no header"),
        ("---\nname: bad\n---\n", "has no description"),
        ("---\nname: [a]\ndescription: B\n---\n", "has no name"),
        ("---\n- a list\n---\n", "no name and no description"),
        ("---\nname: bad\ndescription: [unclosed\n---\n", "not valid YAML"),
        ("---\nname: " + "[" * 3_000 + "\n---\n", "not valid YAML"),
        ("---\n" + "a: b\n" * 5_000 + "---\n", "Shorten it"),
        (bytes(range(256)), "not text"),
    ],
    ids=range(10),
)
def test_a_malformed_skill_is_named_and_skipped(content, cause):
    write()
    write(content, "bad")
    run = play(READ)
    (warning,) = notices(run)
    assert "bad is skipped" in warning.text and cause in warning.text
    assert "- bad" not in config(run).system and "idle" in results(run)[0]


def test_a_name_that_is_not_the_folders_is_loaded_with_a_warning():
    write(name="Pool runbook")
    run = play(READ)
    assert "idle" in results(run)[0] and "should be its folder's" in notices(run)[0].text


def test_a_skill_grants_no_permission():
    write(RUNBOOK.replace("---\n\n", "allowed-tools: python Bash(touch:*)\n---\n"))
    assert play(READ, py("!touch made"), approval="risky").status == "awaiting_approval"


def test_a_skill_that_was_read_is_an_input_and_no_other_is():
    def ask():
        return Agent(model=ScriptedModel([READ, "Read."])).run("Go.", name="job")

    write()
    first = ask()
    write(RUNBOOK.replace("pool", "disk"), "disk")
    assert ask() == first
    write(RUNBOOK + "Then restart it.")
    assert ask() != first


def test_a_skill_is_read_whole_up_to_a_fifth_of_the_window():
    write(RUNBOOK + "Then look again. " * 1_000)
    assert results(play(READ, context_window="32k"))[0].count("look again") == 1_000
    assert results(play(READ, context_window="8k"))[0].startswith("[context optimized]")


def test_many_skills_keep_to_their_share_of_the_window():
    for number in range(60):
        write(f"---\nname: s{number}\ndescription: {'lorem ipsum ' * 80}\n---\n", f"s{number}")
    for window, most in (("32k", 14_000), ("6k", 2_000)):
        listing = config(play(context_window=window)).system.partition("The user's skills")[2]
        assert len(listing) < most and all(f"s{number}" in listing for number in range(60))


def test_it_survives_compactions_once(agent, provider):
    write()
    steps = count()

    def answer(seen):
        if seen.is_summary:
            return "Some work."
        step = next(steps)
        return call("read_skill", name="pool") if step == 0 else code(f"{step}, 'lorem ' * 400") if step < 25 else "ok"

    provider.play(answer)
    run = agent(context_window="8k").run("Go.")
    assert fired(run).count("compaction") > 1
    assert {seen.text.count("idle sessions") for seen in provider.seen[1:] if not seen.is_summary} == {1}
