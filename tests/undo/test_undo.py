import errno
import json
import os
import pickle
import queue
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from jazz_nb import Agent, open_run
from jazz_nb.store import writer
from jazz_nb.testing import ScriptedModel

from support.command import PROGRAM
from support.processes import KILLED
from support.script import play, py, results


def undo(run, namespace, **more):
    return Agent(model=ScriptedModel([]), namespace=namespace).undo(run, **more)


def summaries(run):
    return {change.name: change.summary for change in run.changes}


def in_another_process(code):
    start = "import os, pathlib\nfrom jazz_nb import Agent\nfrom jazz_nb.testing import ScriptedModel\n"
    return subprocess.run([sys.executable, "-c", start + code], check=False).returncode


@pytest.mark.parametrize(
    ("code", "summary"),
    [
        ("df = df[df.n > 1]", "3 → 2 rows"),
        ("df['price'] = df.price.astype(float)", "`price` from text to float"),
        ("df.columns = ['a', 'b']", "renamed"),
        ("df['total'] = 1", "`total`"),
        ("del df", "deleted; it was DataFrame of 3 rows"),
    ],
)
def test_a_summary_can_be_checked_against_the_data(code, summary):
    run = play(py(code), namespace={"df": pd.DataFrame({"n": [1, 2, 3], "price": ["1", "2", "3.5"]})})
    assert summary in summaries(run)["df"]


def test_a_change_that_the_run_took_back_is_none():
    Path("a.txt").write_text("a")
    steps = "rows.append(2); open('a.txt', 'w').write('b')", "rows.pop(); open('a.txt', 'w').write('a')"
    assert play(*map(py, steps), namespace={"rows": [1]}).changes == []


def test_undo_is_all_or_nothing_and_force_keeps_what_it_replaces():
    namespace = {"rows": [1]}
    Path("a.txt").write_text("old")
    run = play(py("rows.append(2); made = 1; open('a.txt', 'w').write('agent')"), namespace=namespace)
    namespace["rows"].append("mine")
    with pytest.raises(RuntimeError, match=r"nothing was changed.*rows"):
        undo(run, namespace)
    assert (namespace["made"], Path("a.txt").read_text(), list(Path().glob(".undo*"))) == (1, "agent", [])
    Path("a.txt").write_text("mine")
    undo(run, namespace, force=True)
    assert (namespace["rows"], "made" in namespace, Path("a.txt").read_text()) == ([1], False, "old")
    replaced = run._handle.folder.replaced
    assert pickle.loads((replaced / "rows.pickle").read_bytes()) == [1, 2, "mine"]
    assert (replaced / "a.txt").read_text() == "mine"
    with pytest.raises(RuntimeError, match="already"):
        undo(run, namespace)


def test_an_undone_run_is_no_recorded_answer():
    namespace = {"rows": [1]}
    agent = Agent(model=ScriptedModel([py("rows.append(2)"), "Done."]), namespace=namespace, approval="never")
    first = agent.run("Go.", name="job")
    agent.undo(first)
    assert agent.run("Go.", name="job").id != first.id
    assert namespace["rows"] == [1, 2]


def test_a_value_that_cannot_be_copied_asks_and_is_named_by_undo():
    namespace = {"shared": {"jobs": queue.Queue(), "items": []}}
    step = py("shared['items'].append(1)")
    parked = play(step, namespace=namespace, approval="irreversible")
    assert parked.status == "awaiting_approval" and "cannot be pickled" in parked.answer
    undone = undo(play(step, namespace=namespace), namespace)
    assert not undone.restored and "shared" in undone.remaining[0]


def test_a_file_over_the_limit_asks_and_is_named_by_undo():
    Path("big.txt").write_text("x" * 20_000)
    step = py("open('big.txt', 'w').close()")
    parked = play(step, approval="irreversible", snapshot_limit=10_000)
    assert parked.status == "awaiting_approval" and "snapshot_limit" in parked.answer
    assert Path("big.txt").stat().st_size == 20_000
    undone = undo(play(step, snapshot_limit=10_000), {})
    assert not undone.restored and "big.txt" in undone.remaining[0]


def test_a_link_that_leaves_the_working_folder_asks(tmp_path_factory):
    Path("out").symlink_to(elsewhere := tmp_path_factory.mktemp("elsewhere"))
    parked = play(py("open('out/a.txt', 'w').close()"), approval="irreversible")
    assert parked.status == "awaiting_approval" and "outside the working folder" in parked.answer
    assert not list(elsewhere.iterdir())


def test_a_bare_except_neither_hides_a_blocked_effect_nor_gets_round_it():
    Path("a.txt").touch()
    attempt = "try:\n    getattr(listing.path[0], 'knilnu'[::-1])()\nexcept:\n    pass\n"
    run = play(py(2 * attempt), namespace={"listing": pd.DataFrame({"path": [Path("a.txt")]})}, approval="risky")
    assert Path("a.txt").exists() and "not approved" in results(run)[0]


def test_a_write_whose_copy_meets_a_full_disk_does_not_happen_unasked(monkeypatch):
    def full(file):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    Path("a.txt").write_text("old")
    play(py("warm = 1"))  # so that the signing key is there
    monkeypatch.setattr(writer, "_sync", full)
    run = play(py("open('a.txt', 'w').close()"), approval="irreversible")
    assert run.status != "done" and Path("a.txt").read_text() == "old"


def test_an_undo_on_a_full_disk_changes_nothing(monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    namespace = {"rows": [1]}
    Path("a.txt").write_text("old")
    run = play(py("rows.append(2); open('a.txt', 'w').write('new')"), namespace=namespace)
    with monkeypatch.context() as patch, pytest.raises(RuntimeError, match=r"nothing was changed.*No space"):
        patch.setattr(os, "fsync", full)
        undo(run, namespace)
    assert (namespace["rows"], Path("a.txt").read_text(), list(Path().glob(".undo*"))) == ([1, 2], "new", [])
    assert undo(run, namespace).restored == ("rows", "a.txt")


def test_a_kill_in_the_middle_of_an_undo_loses_nothing():
    for name in "abc":
        Path(name).write_text(f"old {name}")
    run = play(py("for name in 'abcd': open(name, 'w').write('new')"))
    dies_at_b = (
        "import sys\n"
        "at_b = lambda event, given: event == 'os.rename' and os.path.basename(given[1]) == 'b'\n"
        "sys.addaudithook(lambda event, given: at_b(event, given) and os.kill(os.getpid(), 9))\n"
    )
    assert in_another_process(f"{dies_at_b}Agent(model=ScriptedModel([])).undo({run.id!r})") == KILLED
    assert [Path(name).read_text() for name in "abc"] == ["old a", "new", "new"]
    undo(run, {})
    assert {path.name: path.read_text() for path in Path().iterdir() if path.is_file()} == {
        name: f"old {name}" for name in "abc"
    }


def test_a_step_that_was_killed_half_way_is_undone():
    Path("a.txt").write_text("old")
    script = json.dumps("import os, pathlib; pathlib.Path('a.txt').write_text('half'); os.kill(os.getpid(), 9)")
    code = f"Agent(model=ScriptedModel([('python', {{'code': {script}}})]), approval='never').run('Go.', name='job')"
    assert in_another_process(code) == KILLED
    assert "a.txt" in undo(open_run("job"), {}).restored
    assert Path("a.txt").read_text() == "old"


@pytest.mark.parametrize("is_resumed", [False, True])
def test_undo_does_not_state_as_fact_what_a_killed_step_may_never_have_done(is_resumed):
    script = json.dumps("import os; die(); open('a.txt', 'w').write('new')")
    model = f"ScriptedModel([('python', {{'code': {script}}})])"
    dies = "{'die': lambda: os.kill(os.getpid(), 9)}"
    assert (
        in_another_process(f"Agent(model={model}, namespace={dies}, approval='never').run('Go.', name='job')") == KILLED
    )
    if is_resumed:
        Agent(model=ScriptedModel(lambda messages: "Back."), namespace={"die": None}).resume("job")
    remaining = undo(open_run("job"), {}).remaining
    assert "step 1 writes the file a.txt, unless it was killed first, which is unknown" in remaining


def test_undo_names_a_view_that_does_not_follow():
    grid = np.zeros(3_000_000)
    namespace = {"grid": grid, "top": grid[:2]}
    undone = undo(play(py("grid[0] = 1"), namespace=namespace), namespace)
    assert namespace["grid"][0] == namespace["top"][0] == 0
    assert np.shares_memory(namespace["grid"], namespace["top"]) or "grid and top" in undone.remaining[0]


def test_a_frame_that_is_only_read_costs_undo_little_memory():
    namespace = {"df": pd.DataFrame(np.ones((1_000_000, 4)))}
    play(py("1"))
    tracemalloc.start()
    run = play(py("len(df)"), namespace=namespace)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < namespace["df"].memory_usage().sum() / 4
    assert not list(run._handle.folder.former.glob("*.snapshot"))


def test_one_answer_covers_a_variable_for_the_rest_of_the_run():
    script = [py("rows.append(1)"), py("rows.append(2)"), py("other.append(1)"), "Done."]
    namespace = {"rows": [], "other": []}
    agent = Agent(model=ScriptedModel(script), namespace=namespace)
    run = agent.run("Go.")
    assert subprocess.run([*PROGRAM, "approve", "--variables", run.id]).returncode == 0
    assert agent.resume(run).status == "awaiting_approval"
    assert (namespace["rows"], namespace["other"]) == ([1, 2], [])


def test_what_the_user_edited_in_place_is_the_users():
    namespace = {}
    play(py("rows = [1]"), namespace=namespace)
    assert play(py("rows.append(2)"), namespace=namespace, approval="risky").status == "done"
    namespace["rows"].append("mine")
    assert play(py("rows.clear()"), namespace=namespace, approval="risky").status == "awaiting_approval"


def test_a_value_at_the_address_of_the_agents_old_one_is_the_users():
    namespace = {}
    play(py("result = {'a': 1}"), namespace=namespace)
    for _ in range(2):
        namespace["result"] = {"mine": 42}
    assert play(py("result = {}"), namespace=namespace, approval="risky").status == "awaiting_approval"


@pytest.mark.parametrize(
    ("cell", "code"),
    [
        ("it = (n for n in range(5))", "sum(it)"),
        ("import io, pandas; it = pandas.read_csv(io.StringIO('x\\n1\\n2'), chunksize=1)", "sum(map(len, it))"),
        ("import sqlite3; it = sqlite3.connect(':memory:')", "it.close()"),
        ("import duckdb; it = duckdb.connect()", "import pandas\nit.register('t', pandas.DataFrame({'x': [1]}))"),
        ("import duckdb; it = duckdb.connect()", "with it:\n    it.sql('select 1').show()"),
    ],
)
def test_a_change_that_no_fingerprint_shows_asks_and_is_named_by_undo(cell, code):
    exec(cell, namespace := {})
    assert play(py(code), namespace=namespace, approval="risky").status == "awaiting_approval"
    (remaining,) = undo(play(py(code), namespace=namespace), namespace).remaining
    assert remaining.startswith("it (the run may have changed it")


def test_what_only_shares_a_container_with_a_changed_value_is_not_named():
    exec("import sqlite3; con = sqlite3.connect(':memory:'); rows = []; both = [con, rows]", namespace := {})
    remaining = undo(play(py("rows.append(1)"), namespace=namespace), namespace).remaining
    assert not [each for each in remaining if each.startswith("con ")]
    assert namespace["rows"] == []
