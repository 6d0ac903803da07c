"""Whatever a step replaces can come back, or the user was told first."""

import errno
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from jazz_nb import Agent
from jazz_nb.store import writer
from jazz_nb.testing import ScriptedModel

from support.script import py


def agent_for(*codes, namespace=None, **settings):
    questions = []

    def note(event):
        if event.kind == "approval_needed":
            questions.append(event.reason)

    model = ScriptedModel([*map(py, codes), "Done."])
    return Agent(model=model, namespace=namespace or {}, on_event=note, **settings), questions


def approved(agent, run):
    run.approve()
    return agent.resume(run)


@pytest.fixture
def disk(monkeypatch):
    """While it is `full`, no snapshot can be written."""
    write = writer._sync

    def sync(file):
        if sync.full:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(file)

    sync.full = False
    monkeypatch.setattr(writer, "_sync", sync)
    return sync


@pytest.mark.parametrize("approval", ["never", "irreversible"])
@pytest.mark.parametrize(
    "code",
    [
        "open('data.csv', 'w').write('new')",
        "import os\ntry: os.remove('data' + '.csv')\nexcept OSError: open('data.csv', 'w')",
        "import polars as pl; pl.DataFrame({'x': [1]}).write_csv('data.csv')",
    ],
)
def test_a_file_stays_as_it_is_when_the_disk_has_no_room_for_its_copy(disk, code, approval):
    Path("data.csv").write_text("old")
    disk.full = True
    run = agent_for(code, approval=approval)[0].run("Go.")
    assert (run.status, Path("data.csv").read_text()) == ("failed", "old")
    assert "No space left" in run.answer


def test_a_variable_stays_as_it_is_when_the_disk_has_no_room_for_its_copy(disk):
    namespace = {"rows": [1, 2, 3]}
    disk.full = True
    agent, _ = agent_for(*["rows.clear()"] * 2, namespace=namespace, approval="never")
    run = agent.run("Go.")
    assert (run.status, namespace["rows"]) == ("failed", [1, 2, 3])
    disk.full = False
    assert (agent.resume(run).status, namespace["rows"]) == ("done", [])
    agent.undo(run)
    assert namespace["rows"] == [1, 2, 3]


def test_once_there_is_room_the_file_is_kept_before_it_is_written(disk):
    Path("data.csv").write_text("old")
    disk.full = True
    agent, _ = agent_for(*["open('data.csv', 'w').write('new')"] * 2, approval="never")
    run = agent.run("Go.")
    disk.full = False
    assert approved(agent, agent.resume(run)).status == "done"
    assert Path("data.csv").read_text() == "new"
    agent.undo(run)
    assert Path("data.csv").read_text() == "old"


@pytest.mark.parametrize(
    ("code", "is_beyond_undo"),
    [
        ("big = big.head()", True),
        ("small = small.head(1)", False),
        ("numbers = iter([])", True),
        ("open('big.csv', 'w')", True),
        ("open('small.csv', 'w')", False),
        ("open('new.csv', 'w')", False),
        ("import shutil; shutil.rmtree('folder')", True),
        ("!touch made", True),
    ],
)
def test_a_question_says_when_undo_would_be_impossible(code, is_beyond_undo):
    Path("folder").mkdir()
    for name, size in {"big.csv": 200_000, "small.csv": 10, "folder/a": 60_000, "folder/b": 60_000}.items():
        Path(name).write_text("x" * size)
    frames = {"big": pd.DataFrame({"x": np.arange(1e5)}), "small": pd.DataFrame({"x": [1, 2]})}
    agent, questions = agent_for(code, namespace=frames | {"numbers": (n for n in [1])}, snapshot_limit="100kB")
    assert agent.run("Go.").status == "awaiting_approval"
    assert ("undo" in questions[0]) == is_beyond_undo


def test_approving_a_write_to_an_unknown_path_does_not_give_up_a_file_that_cannot_be_kept():
    Path("big.csv").write_text("x" * 200_000)
    code = "import glob\nfor path in sorted(glob.glob('*.csv')): open(path, 'w').close()"
    agent, questions = agent_for(code, code, snapshot_limit="100kB")
    run = approved(agent, agent.run("Go."))
    assert (run.status, Path("big.csv").stat().st_size) == ("awaiting_approval", 200_000)
    assert ["undo could not" in question for question in (questions[0], questions[-1])] == [False, True]
    assert (approved(agent, run).status, Path("big.csv").stat().st_size) == ("done", 0)
