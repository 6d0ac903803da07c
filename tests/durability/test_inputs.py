"""Where its code cannot run again, each input of a recorded run is the same, changed or unknown."""

import os
import random
import sqlite3
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from jazz_nb import Agent, kernel_state, tool
from jazz_nb.reuse.recipes import Work
from jazz_nb.testing import ScriptedModel

from support.script import py
from support.witness import run_cell

IMPORTS = "import os, duckdb, numpy as np, pandas as pd, polars as pl, pyarrow.dataset as ds, pyarrow.parquet as pq\n"


@pytest.fixture(autouse=True)
def _by_its_inputs_alone(monkeypatch):
    monkeypatch.setattr(Work, "may_run_again", False)


@pytest.fixture
def execute(tmp_path):
    """Restarts the kernel, and executes a cell of the user's and one of the agent's."""

    def execute(cell, *steps, tools=()):
        os.chdir(tmp_path)
        kernel_state.current = kernel_state.KernelState()
        execute.namespace = run_cell(IMPORTS + cell, {"__name__": "__main__"})
        replies = [py(step) if isinstance(step, str) else step for step in steps]
        given = [tool(risk="read_only")(execute.namespace[name]) for name in tools]
        model = ScriptedModel([*replies, "Done."])
        run = Agent(model=model, namespace=execute.namespace, approval="never", tools=given).run("Go.", name="job")
        assert "Traceback" not in str(run.messages) or "# fails" in str(steps), run.messages
        return run.id

    return execute


def save(path, value):
    Path(path).parent.mkdir(exist_ok=True)
    frame = pd.DataFrame({"x": [value]})
    frame.to_csv(path, index=False) if path.endswith("csv") else frame.to_parquet(path)


@pytest.mark.parametrize(
    ("cell", "step", "changed"),
    [
        ("", "pl.read_parquet('lake/a.parquet')", "lake/a.parquet"),
        ("", "pq.read_table('lake')", "lake/b.parquet"),
        ("", "pl.scan_parquet('lake/*.parquet').collect()", "lake/b.parquet"),
        ("", "duckdb.sql(\"select * from 'raw/a.csv'\").fetchall()", "raw/a.csv"),
        ("", "duckdb.sql(\"select * from read_csv('raw/*.csv')\").fetchall()", "raw/b.csv"),
        ("name = 'a'", "pd.read_parquet(os.path.join('lake', name + '.parquet'))", "lake/a.parquet"),
        ("", "import pyarrow.csv\npyarrow.csv.read_csv(os.path.join('raw', 'a' + os.extsep + 'csv'))", "raw/a.csv"),
        ("lazy = pl.scan_csv('raw/a.csv')", "lazy.collect()", "raw/a.csv"),
        ("lake = ds.dataset('lake')", "lake.to_table()", "lake/a.parquet"),
        ("", "!cat raw/a.csv", "raw/a.csv"),
        ("", "os.path.exists('raw/b.csv')", "raw/b.csv"),
        ("", "[entry.stat().st_size for entry in os.scandir('raw')]", "raw/a.csv"),
        ("", "# fails\nopen('raw/b.csv')", "raw/b.csv"),
    ],
)
def test_a_file_counts_whatever_reads_it(execute, cell, step, changed):
    save("lake/a.parquet", 1)
    save("raw/a.csv", 1)
    first = execute(cell, step)
    save("other/a.csv", 5)
    assert execute(cell, step) == first
    save(changed, 22)
    assert execute(cell, step) != first


@pytest.mark.parametrize(
    ("cell", "step"),
    [
        ("df = pd.DataFrame({'x': [N]})", "pd.eval('df.x.sum()')"),
        ("df = pd.DataFrame({'x': [N]})", "duckdb.sql('from df').fetchall()"),
        ("df = pd.DataFrame({'x': [N]})\nquery = 'from df'", "duckdb.sql(query).fetchall()"),
        ("df = pd.DataFrame({'x': [1]})\nrules = {'slow': ['x > @most']}\nmost = N", "df.query(rules['slow'][0])"),
        ("df = pd.DataFrame({'x': [1]})\nmost = N", "rule = 'tsom@ > x'[::-1]\ndf.query(rule)"),
        ("rate = N\nhooks = {n: (lambda: rate) for n in range(30)}", "hooks[29]()"),
        ("if N > 1: late = 1", "# fails\nlate"),
        ("os.environ['JAZZ_TEST_REGION'] = 'N'", "os.environ.get('JAZZ_TEST_REGION')"),
    ],
)
def test_a_variable_counts_however_it_is_reached(execute, cell, step, monkeypatch):
    monkeypatch.setenv("JAZZ_TEST_REGION", "")
    one, two = (cell.replace("N]", f"{n}]").replace(" N", f" {n}").replace("'N'", f"'{n}'") for n in (1, 2))
    first = execute(one, step)
    assert execute(one, step) == first
    assert execute(two, step) != first
    assert execute(one, step) == first, "the newest record whose inputs match is used"


def test_what_a_tool_reads_counts(execute):
    cell = "rate = {}\ndef look() -> str:\n    return open('a.csv').read() * rate"
    save("a.csv", 1)
    runs = [execute(cell.format(rate), ("look", {}), tools=["look"]) for rate in (1, 1, 2)]
    save("a.csv", 2)
    runs.append(execute(cell.format(2), ("look", {}), tools=["look"]))
    assert runs[0] == runs[1] and len(set(runs)) == 3


def test_the_users_module_counts(execute, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    runs = []
    for rate in (1, 1, 22):
        Path("our_rates.py").write_text(f"RATE = {rate}")
        runs.append(execute("import our_rates", "our_rates.RATE"))
        del sys.modules["our_rates"]
    assert runs[0] == runs[1] != runs[2]


@pytest.mark.parametrize(
    ("cell", "step"),
    [
        (
            "from sklearn.neighbors import KNeighborsClassifier as K\nm = K(1).fit([[0], [1]], [0, 1])",
            "m.predict([[0]])",
        ),
        ("df = pd.DataFrame({'k': [1, 1], 'x': [1, 2]})\ngroups = df.groupby('k')", "groups.x.sum()"),
        ("import io\nbuffer = io.StringIO('a')", "buffer.getvalue()"),
    ],
)
def test_using_a_value_does_not_change_it(execute, cell, step):
    first = execute(cell, step)
    assert not Agent(model=ScriptedModel([]), namespace=execute.namespace).resume(first).changes
    assert execute(cell, step) == first


@pytest.mark.parametrize(
    ("cell", "step", "named"),
    [
        ("import sqlite3\ndb = sqlite3.connect(':memory:')", "db.execute('select 1').fetchall()", "a database"),
        ("numbers = (n for n in range(3))", "type(numbers)", "the variable numbers"),
        ("", "pd.Timestamp.now()", "Whatever else its code used"),
    ],
)
def test_what_cannot_be_checked_is_named(execute, caplog, cell, step, named):
    assert execute(cell, step) == execute(cell, step)
    assert named in caplog.text and "could not be checked" in caplog.text


def test_the_state_of_the_process_comes_back(execute, monkeypatch, tmp_path):
    monkeypatch.setenv("JAZZ_TEST_REGION", "eu")
    Path("2025").mkdir()
    step = (
        "import random\nrandom.seed(7); np.random.seed(7); np.set_printoptions(precision=2)\n"
        "os.environ['JAZZ_TEST_REGION'] = 'us'; os.chdir('2025')"
    )
    with np.printoptions(precision=8):
        first = execute("", step)
        draws = random.random(), np.random.rand()
        os.environ["JAZZ_TEST_REGION"] = "eu"
        np.set_printoptions(precision=8)
        assert execute("", step) == first
        assert (random.random(), np.random.rand()) == draws
        assert np.get_printoptions()["precision"] == 2
    assert (Path.cwd(), os.environ["JAZZ_TEST_REGION"]) == (tmp_path / "2025", "us")
    assert not Path(".jazz").exists()


def test_a_table_made_in_a_database_in_memory_is_named_as_lost(execute, caplog):
    for _ in range(2):
        execute("import sqlite3\ndb = sqlite3.connect(':memory:')", "db.execute('create table t (n)');")
    assert isinstance(execute.namespace["db"], sqlite3.Connection)
    assert "Not restored" in caplog.text and "database in memory" in caplog.text


def test_a_file_that_came_while_a_step_waited_for_it_has_not_changed(execute, monkeypatch):
    step = "import time\nwhile not os.path.exists('re' + 'ady'):\n    os.asked()\n    time.sleep(0.01)"
    asked = threading.Event()
    threading.Thread(target=lambda: asked.wait() and Path("ready").touch(), daemon=True).start()
    monkeypatch.setattr(os, "asked", asked.set, raising=False)
    assert execute("", step) == execute("", step)


@pytest.mark.parametrize(
    "step", ["pd.read_csv('sales.csv')", "pd.read_csv('../jan/sales.csv'), os.listdir()", "pl.read_csv('s*.csv')"]
)
def test_a_relative_path_names_another_file_in_another_working_folder(tmp_path, monkeypatch, step):
    def run_in(folder):
        monkeypatch.chdir(tmp_path / folder)
        model = ScriptedModel([py(step), "Done."])
        return Agent(model=model, namespace=run_cell(IMPORTS, {}), store=tmp_path / ".jazz").run("Go.", name="job").id

    save("jan/sales.csv", 1)
    save("feb/sales.csv", 2)
    january = run_in("jan")
    assert run_in("feb") != january
    assert run_in("jan") == january


@pytest.mark.parametrize(
    "step",
    [
        "rows = duckdb.execute('select ?', [note]).fetchall()",
        "df.query('cpu_percent > 0'), note",
        "df.cpu_percent.mean()",
    ],
)
def test_a_word_in_the_data_is_no_input(execute, step):
    cell = "df = pd.DataFrame({{'cpu_percent': [1]}}); note = 'disk error'; error = {}"
    assert execute(cell.format(1), step) == execute(cell.format(2), step)


def test_a_write_below_a_folder_whose_times_were_read_is_the_runs_own(execute):
    Path("out").mkdir()
    steps = "[entry.stat().st_mtime for entry in os.scandir()]", "open('out/a.txt', 'w').close()"
    assert execute("", *steps) == execute("", *steps)
