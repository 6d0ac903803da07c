"""An export runs from top to bottom in a new kernel, or says first what it needs. What it holds arrives whole."""

import json
import math
import os
from pathlib import Path

import nbclient
import nbformat
import pytest

from support.provider import call, code
from support.script import play, py


def sources(path):
    return [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]


def executed(path):
    """Returns what its last code cell printed."""
    cells = nbclient.NotebookClient(nbformat.read(path, 4), timeout=60).execute().cells
    return [cell for cell in cells if cell.cell_type == "code"][-1].outputs[0].text.strip()


def test_it_opens_with_the_cells_and_the_earlier_runs_that_it_depends_on(kernel, provider):
    Path("logs.csv").write_text("ms\n20\n22\n-1\n")
    for cell in [
        "import pandas as pd\nimport matplotlib.pyplot as plt",
        "# The day's log\nlogs = pd.read_csv('logs.csv')",
        "logs.head()",
        "from sklearn.cluster import KMeans\nmodel = KMeans(2)\nmodel.fit(logs)",
        "logs.drop(2, inplace=True)\nlogs.to_csv('copy.csv')\nplt.plot(logs.ms)\nunrelated = len(logs)",
        "offset = 1\nlogs.nope\noffset = 2",
        "def shifted(n):\n    return n + offset",
    ]:
        kernel.run(cell)
    provider.play(code("print(logs)\ntotal = logs.ms.sum()"), "ok", code("print(shifted(total))"), "ok")
    kernel.run("%%agent\nSum {logs}.")
    kernel.run("%%agent\nShift it.")
    assert not kernel.run("%agent export one.ipynb\n%agent export both.ipynb --chain").error
    setup = ["import pandas as pd", "# The day's log\nlogs = pd.read_csv('logs.csv')", "logs.drop(2, inplace=True)"]
    setup += ["offset = 1", "def shifted(n):\n    return n + offset"]
    assert sources("both.ipynb") == [*setup, "print(logs)\ntotal = logs.ms.sum()", "print(shifted(total))"]
    assert sources("one.ipynb")[:5] == setup and sources("one.ipynb")[5].endswith("\ntotal = logs.ms.sum()")
    assert executed("one.ipynb") == "43"


def test_a_set_up_with_an_outside_effect_halts_first_and_its_secret_is_named(kernel, provider):
    provider.play(code("print(count, len(url))"), "ok")
    kernel.run("count = open('seen.txt', 'a').write('x')\nurl = 'postgres://me:hunter2hunter2@db/x'")
    kernel.run("%%agent\nGo.")
    kernel.run("%agent export out.ipynb")
    assert "writes the file seen.txt (the set-up)" in sources("out.ipynb")[0]
    assert "A secret in the set-up" in (text := Path("out.ipynb").read_text()) and "hunter2" not in text
    assert not any(b"hunter2" in path.read_bytes() for path in Path(".jazz_nb").rglob("cells.json"))


def test_no_cell_has_an_effect_before_the_reader_agrees(kernel, provider):
    provider.play(code("!touch by_a_shell"), code("open('by_a_step', 'w').write(str(count))"), "ok")
    kernel.run("count = open('by_the_set_up', 'w').write('x')")
    kernel.run("%%agent --approval never\nGo.")
    kernel.run("%agent export out.ipynb\n%agent export out.md")
    for path in Path().glob("by_*"):
        path.unlink()
    exported = nbformat.read("out.ipynb", 4)
    nbclient.execute(exported, allow_errors=True)  # as Shift+Enter does, it goes on after an error
    assert not list(Path().glob("by_*"))
    exported.cells[0].source = exported.cells[0].source.replace("AGREED = False", "AGREED = True")
    nbclient.execute(exported)
    assert len(list(Path().glob("by_*"))) == 3 and "AGREED" not in Path("out.md").read_text()


def test_all_code_of_a_run_that_may_be_another_users_waits(monkeypatch):
    run = play(py("print(6 * 7)"))
    assert sources(run.export("own.ipynb")) == ["print(6 * 7)"]
    monkeypatch.setenv("XDG_STATE_HOME", str(Path("another user").absolute()))
    agreement, step = sources(run.export("theirs.ipynb"))
    assert "may be another user's" in agreement
    with pytest.raises(RuntimeError, match="Agree first"):
        exec(step, {})


def test_so_does_an_own_run_whose_set_up_has_such_code(kernel, provider):
    provider.play(code("total = 42"), "ok", code("print(total)"), "ok")
    kernel.run("%%agent\nMake it.")
    kernel.run("import os; os.environ['XDG_STATE_HOME'] = os.path.abspath('another user')")
    kernel.run("%%agent --new\nShow it.")
    kernel.run("%agent export out.ipynb")
    kernel.run(f"os.environ['XDG_STATE_HOME'] = {os.environ['XDG_STATE_HOME']!r}")  # later tests share this kernel
    agreement, *cells = sources("out.ipynb")
    assert "may be another user's" in agreement and "Not signed by you" not in Path("out.ipynb").read_text()
    assert "total = 42" in "".join(cells) and all("Agree first" in cell for cell in cells)


def test_a_set_up_never_puts_a_mask_in_the_place_of_a_secret(kernel, provider):
    provider.play(code("print(len(db_password))"), "ok")
    kernel.run("db_password = 'Wq4!xr82-Lp'")
    kernel.run("%%agent\nGo.")
    kernel.run("%agent export out.ipynb")
    namespace = {"db_password": "the real one"}
    with pytest.raises(RuntimeError, match="A secret in this cell was masked"):
        exec(sources("out.ipynb")[0], namespace)
    assert namespace["db_password"] == "the real one"


def test_a_variable_that_no_cell_makes_is_named_before_anything_runs():
    Path("rates.txt").write_text("2")
    run = play(py("print(math.prod(rows), open('rates.txt').read())"), namespace={"rows": [3], "math": math})
    needs, imports, _ = sources(path := run.export("out.ipynb"))
    with pytest.raises(NameError, match="Define rows in this cell"):
        exec(needs, {})
    exec(needs, {"rows": []})
    assert imports == "import math" and "The run read the file rates.txt" in path.read_text()


def test_the_set_up_has_a_setting_and_not_the_mention_of_one(kernel, provider):
    provider.play(code("print(random.random() < 1)"), "ok")
    kernel.run("import random\nadvice = 'Call random.seed(7) or os.chdir(x) first.'\nexec('random.seed(1)')")
    kernel.run("%%agent\nGo.")
    kernel.run("%agent export out.ipynb")
    assert sources("out.ipynb")[:-1] == ["import random\nexec('random.seed(1)')"]


@pytest.mark.parametrize(
    ("cell", "lacking"),
    [
        ("from jazz_nb import list_runs\nruns = list_runs()\ncount = len(runs)", "runs"),
        ("import jazz_nb as jazz\ncount = len(jazz.list_runs())", "count"),
        ("def load():\n    global rows\n    rows = [1]\nload()\ncount = sum(n for n in rows)", None),
        ("from math import *\ncount = floor(pi)", None),
        ("count = len([display, get_ipython()])", None),
    ],
)
def test_what_the_set_up_itself_lacks_is_named_first(kernel, provider, cell, lacking):
    provider.play(code("print(count >= 0)"), "ok")
    assert not kernel.run(cell).error
    kernel.run("%%agent\nGo.")
    kernel.run("%agent export out.ipynb")
    if lacking:
        with pytest.raises(NameError, match=f"Define {lacking} in this cell"):
            exec(sources("out.ipynb")[0], {})
        assert "list_runs" not in "".join(sources("out.ipynb"))
    else:
        assert executed("out.ipynb") == "True"


def test_of_a_step_that_was_cut_off_it_has_what_later_steps_need():
    cut_off = py("import time\nrows = [20]\nrows.append(22)\nspare = 1\ntime.sleep(600)\nrows.append(1)", timeout=1)
    path = play(cut_off, py("print(sum(rows))")).export("out.ipynb")
    assert sources(path)[0].endswith("need.\nrows = [20]\nrows.append(22)") and executed(path) == "42"


@pytest.mark.parametrize("suffix", [".ipynb", ".json"])
def test_it_is_strict_json(suffix):
    def echo(number: float) -> float:
        """Echo."""
        return number

    step = py("from IPython.display import JSON\nJSON({'mean': float('nan'), 'rows': [float('inf')] * 2_000})")
    path = play(step, ("echo", {"number": float("inf")}), tools=[echo]).export(f"out{suffix}")
    assert json.loads(path.read_text(), parse_constant=pytest.fail)


@pytest.mark.parametrize("suffix", [".ipynb", ".md"])
def test_code_formulas_prices_links_and_arguments_arrive_whole(suffix):
    def query(sql: str) -> str:
        """Run SQL."""
        return "3"

    sql = "select " + "a_column,\n" * 300 + "1 from t where a<b"
    answer = "1. Filter:\n\n   ```python\n   logs[logs.ms<limit]\n   ```\n\n"
    answer += "$t_{obs}<t_{crit}$, $5 and $7, <https://a.example/b>"
    path = play(("query", {"sql": sql}), answer, tools=[query]).export(f"out{suffix}")
    text = path.read_text() if suffix == ".md" else "\n".join(cell.source for cell in nbformat.read(path, 4).cells)
    assert sql in text and "logs[logs.ms<limit]" in text and "$t_{obs}< t_{crit}$" in text
    assert "<span>\\$5</span>" in text and "(https://a.example/b)" in text


def test_charts_formulas_and_styled_tables_are_drawn_or_named():
    run = play(
        py("import plotly.express as px\npx.bar(x=['a'], y=[7])"),
        py("import altair as alt\nalt.Chart('https://a.example/rows.csv').mark_bar()"),
        py("from IPython.display import Math\nMath(r'\\hat{y}')"),
        py("import pandas as pd\npd.DataFrame({'a': [1], 'b': [2]}).style.highlight_max()"),
    )
    cells = [cell for cell in nbformat.read(run.export("out.ipynb"), 4).cells if cell.get("outputs")]
    chart, remote, formula, table = (cell.outputs[-1].data for cell in cells)
    assert "application/vnd.plotly.v1+json" in chart and "text/latex" in formula and "yellow" in table["text/html"]
    assert remote == {"text/plain": "[A Vega-Lite chart, not shown: it would load something from the network.]"}
    text = run.export("out.md").read_text()
    assert "A plotly chart, which Markdown cannot draw" in text and "\\hat{y}$" in text and "0 | 1 | 2" in text
    assert json.loads(next(Path("out.md.files").glob("chart-*.json")).read_text())["data"][0]["x"] == ["a"]


def test_the_set_up_has_what_only_a_call_or_an_import_did(kernel, provider):
    for cell in [
        "class Mean:\n    def learn(self, rows):\n        self.value = sum(rows) / len(rows)\nmean = Mean()",
        "mean.learn([1, 3])",
        "import duckdb\nduckdb.sql('create table t as select 38 as n')",
        "from sklearn.experimental import enable_iterative_imputer",
        "from sklearn.impute import IterativeImputer\nimputer = IterativeImputer(max_iter=1)",
        "projects = ['jazz_nb']",
    ]:
        kernel.run(cell)
    step = "print(duckdb.sql('from t').fetchall()[0][0] + mean.value + imputer.max_iter + len(projects))"
    provider.play(code(step), "ok")
    kernel.run("%%agent\nGo.")
    kernel.run("%agent export out.ipynb")
    exec("\n".join(sources("out.ipynb")).replace("AGREED = False", "AGREED = True"), found := {})
    assert (found["mean"].value, found["projects"]) == (2, ["jazz_nb"])
    assert found["duckdb"].sql("from t").fetchall() == [(38,)] and "enable_iterative_imputer" in found


def test_what_was_undone_does_not_run(kernel, provider):
    provider.play(code("rows = rows[:2]"), "ok", code("total = sum(rows)"), "ok")
    for cell in [
        "rows = [10, 20, 30]",
        "%%agent\nDrop one.",
        "%agent export own.ipynb",
        "%agent undo",
        "%%agent\nSum.",
    ]:
        kernel.run(cell)
    kernel.run("%agent export one.ipynb\n%agent export both.ipynb --chain")
    assert sources("one.ipynb") == sources("both.ipynb") == ["rows = [10, 20, 30]", "total = sum(rows)"]
    assert "rows = rows[:2]" in Path("both.ipynb").read_text() and "rows = rows[:2]" in sources("own.ipynb")


def test_a_run_that_was_undone_late_holds_only_for_the_runs_before_the_undo(kernel, provider):
    provider.play(code("rows = rows[:2]"), "ok", code("early = sum(rows)"), "ok", code("late = sum(rows)"), "ok")
    for cell in ["rows = [10, 20, 30]", "%%agent\nDrop one.", "first = _agent.id", "%%agent\nSum."]:
        kernel.run(cell)
    for cell in ["%agent undo {first}", "%%agent\nSum again.", "%agent export out.ipynb --chain"]:
        assert not kernel.run(cell).error
    exec("\n".join(sources("out.ipynb")), found := {})
    assert (found["early"], found["late"]) == (30, 60)


def test_into_is_bound(kernel, provider):
    provider.play(call("submit", expression="part = rows[0]\npart + rows[1]  # both"), "In words.")
    for cell in ["rows = [20, 22]", "%%agent --returns int --into total\nAdd {rows}.", "%%agent --into said\nSay."]:
        kernel.run(cell)
    kernel.run("%agent export out.ipynb --chain")
    exec("\n".join(sources("out.ipynb")), found := {})
    assert (found["total"], found["said"]) == (42, "In words.") and "Add {rows}." in Path("out.ipynb").read_text()


@pytest.mark.parametrize(("path", "cwd"), [("a/b/out.ipynb", "a/b"), ("a/out.ipynb", "."), ("../out.ipynb", "..")])
def test_in_another_folder_it_finds_its_files_however_often_it_is_run(path, cwd, monkeypatch):
    Path("project").mkdir()
    monkeypatch.chdir("project")
    Path("rate.txt").write_text("42")
    source = "\n".join(sources(play(py("rate = open('rate.txt').read()")).export(path)))
    monkeypatch.chdir(cwd)
    exec(f"{source}\n{source}", found := {})
    assert found["rate"] == "42"


def test_a_write_that_an_earlier_run_was_seen_to_make_needs_agreement(kernel, provider):
    provider.play(code("size = getattr(__import__('io'), 'op' + 'en')('made', 'w').write('x')"), "ok")
    kernel.run("%%agent\nWrite.")
    provider.play(code("print(size)"), "ok")
    kernel.run("%%agent --new\nShow.")
    kernel.run("%agent export out.ipynb")
    assert "writes the file made" in sources("out.ipynb")[0]


@pytest.mark.parametrize("order", ["ABAB", "AAB", "ABA", "ABRAB", "ABABAB"])
def test_a_cell_that_was_executed_again_counts_once(kernel, provider, order):
    cells = {"A": "%%agent\nDouble them.", "B": "%%agent\nAdd them up.", "C": "%%agent\nBoth.", "R": "rows = [1, 2]"}
    steps = {"A": "rows[:] = [2 * n for n in rows]", "B": "total = sum(rows)", "C": "both = total, max(rows)"}
    provider.play(*(reply for name in "ABC" for reply in (code(steps[name]), "ok")))
    for name in f"R{order}C":
        assert not kernel.run(cells[name], cell_id=name).error
    assert not kernel.run("assert both == (6, 4)\n%agent export one.ipynb\n%agent export all.ipynb --chain").error
    for path in ("one.ipynb", "all.ipynb"):
        exec("\n".join(sources(path)), found := {})
        assert found["both"] == (6, 4)
    assert [Path("all.ipynb").read_text().count(words) for words in ("Double them.", "Add them up.")] == [1, 1]


def test_a_chain_leaves_out_a_run_whose_reproduction_was_undone(kernel, provider):
    provider.play(code("rows = rows[:2]"), "ok", code("total = sum(rows)"), "ok")
    for cell in ["rows = [10, 20, 30]", "%%agent\nDrop one."] * 2 + ["%agent undo", "%%agent\nSum."]:
        assert not kernel.run(cell, cell_id=cell).error
    kernel.run("%agent export out.ipynb --chain")
    exec("\n".join(sources("out.ipynb")), found := {})
    assert found["total"] == 60
