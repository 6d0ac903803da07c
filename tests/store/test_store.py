import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from jazz_nb import Agent, list_runs, open_run
from jazz_nb.testing import ScriptedModel

from support.kernel import until
from support.script import play, py


def journal_of(run):
    return Path(".jazz/runs", run.id, "journal.db")


def test_runs_are_listed_newest_first_and_found_by_id_or_name():
    agent = Agent(model=ScriptedModel(["Yes."]), store="elsewhere")
    first, second, third = agent.run("One.", name="job"), agent.run("Two.", name="other"), agent.run("Three.")
    assert list_runs(store="elsewhere") == [third, second, first]
    assert open_run("job", store="elsewhere") == open_run(first.id, store="elsewhere") == first
    assert list_runs() == []
    with pytest.raises(LookupError, match="no run 'job'"):
        open_run("job")


def test_a_reopened_run_is_the_same_run():
    run = play(["Caf\udce9", py("print('a\\x00b')")], price={"input": 1, "output": 2})
    again = open_run(run.id)
    for name in ("status", "answer", "iterations", "usage", "cost_usd", "messages"):
        assert getattr(again, name) == getattr(run, name)


def test_the_store_is_private_and_ignores_itself():
    subprocess.run(["git", "init", "-q"], check=True)
    play(py("print('x ' * 9000)"))
    assert Path(".jazz").stat().st_mode & 0o077 == 0
    assert subprocess.check_output(["git", "status", "--porcelain"]) == b""


def test_a_store_in_a_folder_of_the_users_does_not_make_git_ignore_their_files():
    Path("notes.txt").touch()
    subprocess.run(["git", "init", "-q"], check=True)
    play(store=".")
    assert subprocess.check_output(["git", "status", "--porcelain"]) == b"?? notes.txt\n"


def test_a_store_that_cannot_be_written_is_refused_before_the_model_is_asked(agent, provider):
    Path("file").touch()
    with pytest.raises(OSError, match=r"store cannot be written at .*file/runs.*--store"):
        agent(store="file/runs").run("Go.")
    assert not provider.seen


def test_the_agents_code_may_change_the_working_folder(tmp_path):
    run = play(py("import os; os.mkdir('sub'); os.chdir('sub'); print('x ' * 9000)"))
    assert run.status == "done" and list(tmp_path.glob(".jazz/runs/*/results/r1.txt"))


def test_a_newer_format_is_refused():
    run = play()
    with closing(sqlite3.connect(journal_of(run))) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (3,)
        assert db.execute("PRAGMA journal_mode").fetchone() != ("wal",)
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(OSError, match=r"format 99.*Upgrade"):
        open_run(run.id)


@pytest.mark.parametrize("content", [b"", b"not a database" * 100])
def test_a_damaged_journal_does_not_hide_the_others(content):
    good, bad = play(), play()
    journal_of(bad).write_bytes(content)
    with pytest.warns(UserWarning, match=bad.id):
        assert list_runs() == [good]


def test_a_run_in_another_process_is_seen_live_and_then_crashed():
    program = """
from jazz_nb import Agent
from jazz_nb.testing import ScriptedModel
sleeping = "open('here', 'w'); import time; time.sleep(600)"
steps = [["Found 7.", ("python", {"code": "7"})], ("python", {"code": sleeping})]
Agent(model=ScriptedModel(steps), approval="never").run("Go.", name="job")
"""
    with subprocess.Popen([sys.executable, "-c", program]) as child:
        try:
            until(Path("here").exists)
            run = open_run("job")
            assert (run.status, run.iterations, run.answer) == ("running", 2, "")
        finally:
            child.kill()
    assert run.status == "crashed" and "Found 7." in run.answer
    assert "with 1 step." in run.answer and run.answer.endswith("time.sleep(600) ``: outcome unknown")


def test_a_child_that_outlives_a_killed_run_does_not_keep_its_lock():
    program = """
from jazz_nb import Agent
from jazz_nb.testing import ScriptedModel
forking = "import os, pathlib, time; os.fork() or pathlib.Path('child').write_text(str(os.getpid())); time.sleep(600)"
Agent(model=ScriptedModel([("python", {"code": forking})]), approval="never").run("Go.", name="job")
"""
    with subprocess.Popen([sys.executable, "-c", program]) as parent:
        try:
            child = int(until(lambda: Path("child").exists() and Path("child").read_text()))
        finally:
            parent.kill()
    try:
        assert open_run("job").status == "crashed"
    finally:
        os.kill(child, signal.SIGKILL)
