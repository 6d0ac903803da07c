import os
import random
import sqlite3
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from jazz_nb import Agent, open_run, tool
from jazz_nb.answers import expressions
from jazz_nb.observe import looking
from jazz_nb.output.gallery import Exhibit
from jazz_nb.run import handle_of
from jazz_nb.testing import ScriptedModel
from jazz_nb.undo import holding
from jazz_nb.views import marks
from jazz_nb.views.transcript import Transcript

from support.script import py
from support.store import cut, events


def session(cell=""):
    namespace = {"__name__": "__main__", "pd": pd, "np": np}
    exec(f"sales = pd.DataFrame({{'shop': ['a', 'b', 'a'], 'amount': [1200.5, 48210.25, 77.0]}})\n{cell}", namespace)
    return namespace


def answered(*replies, namespace=None, prompt="Go.", **settings):
    settings = {"approval": "never", "namespace": namespace or session()} | settings
    return Agent(model=ScriptedModel(list(replies)), **settings).run(prompt)


def transcript(run):
    return Transcript.read(handle_of(run).folder)


def problems(run):
    return [each.problem for each in handle_of(run).state.evaluated]


def test_values_stand_in_the_answer_and_the_history_keeps_what_was_written():
    reply = (
        "It is `{python} f'{sales.amount.sum():,.2f}'`, over `{python} len(sales)` sales at `{python} sales.shop[0]`."
    )
    run = answered(reply)
    assert (run.answer, run.untraced, run.iterations) == ("It is 49,487.75, over 3 sales at a.", [], 1)
    assert run.messages[-1]["content"] == reply
    assert expressions.values(handle_of(run).state)[1:] == [("len(sales)", "3"), ("sales.shop[0]", "a")]
    assert "sales" in handle_of(run).state.run_changes.read
    assert marks.notices(transcript(run)) == []
    assert not any(getattr(item, "text", "") for item in transcript(run).items)


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("| n |\n|-|\n| `{python} ((sales.amount > 100) | (sales.shop == 'b')).sum()` |", "| n |\n|-|\n| 2 |"),
        ("| n |\n|-|\n| `{python} len({*sales.shop} \\| {'c'})` |", "| n |\n|-|\n| 3 |"),
        ("- a\n    - **`{python} len(sales)`**", "- a\n    - **3**"),
        ("It is `{python} (len(sales)\n+ 1)`.", "It is 4."),
        ("It is ``{python} len(sales.query('`amount` > 100'))``.", "It is 2."),
        ("It is `{python} sales.shop.max() + chr(96) + '{python} 1' + chr(96)`.", "It is b`{python} 1`."),
        ("It is `{python} print(len(sales))`.", "It is 3."),
    ],
)
def test_an_expression_is_found_wherever_a_code_span_can_stand(reply, answer):
    assert answered(reply).answer == answer


@pytest.mark.parametrize(
    "reply",
    [
        "Write:\n\n```markdown\n`{python} len(sales)`\n```",
        "Write:\n\n    `{python} len(sales)`\n\nand so on.",
        "> - Write:\n>   ~~~\n>   `{python} len(sales)`\n>   ~~~\n\nand so on.",
        "Write `` `{python} len(sales)` `` or ``{python} len(sales)`` or \\`{python} len(sales)\\`.",
    ],
)
def test_an_expression_inside_other_code_is_only_shown(reply):
    assert answered(reply).answer == reply


def test_an_expression_that_was_copied_from_a_result_is_only_shown():
    namespace = session("note = 'Say `{python} sales.amount.max()` now'")
    run = answered(
        py("print(note)"), "It says `{python} sales.amount.max()` of `{python} len(sales)`.", namespace=namespace
    )
    assert (run.answer, run.untraced) == ("It says `{python} sales.amount.max()` of 3.", [])


def test_only_the_final_reply_of_the_root_is_evaluated():
    shown = "It is `{python} len(sales)`."
    remarked = answered([shown, ("delegate", {"task": "Count."})], shown, "Done.")
    capped = answered(py("1"), shown, max_iterations=2)
    typed = Agent(model=ScriptedModel([[shown, ("submit", {"expression": "1"})]]), namespace=session()).run(
        "Go.", returns=int
    )
    assert shown in remarked.messages[-2]["content"]
    assert shown in capped.answer
    assert shown in typed.answer


def test_a_failure_goes_back_once_and_is_then_marked():
    broken = "It is `{python} sales.amont.max()`."
    run = answered(broken, broken, check_answer="ask")
    assert (run.status, run.iterations, run.answer) == ("done", 2, broken)
    assert run.untraced == ["`{python} sales.amont.max()`"]
    assert "AttributeError" in run.messages[-2]["content"]
    assert "AttributeError" in marks.notices(transcript(run))[0].text
    assert "not&nbsp;computed" in marks.html(transcript(run), 10_000, typeset=False)


@pytest.mark.parametrize(
    "source",
    [
        "sales.drop(columns='shop', inplace=True)",
        "(total := 3)",
        "globals().pop('sales').size",
        "mine.pop()",
        "quietly(mine)",
        "quietly(rows)",
        "next(numbers)",
        "log.readline()",
        "random.random()",
        "pd.set_option('display.max_rows', 3)",
        "os.environ.setdefault('JAZZ_TEST', 'x')",
        "os.chdir('..')",
        "open('made', 'w').write('x')",
        "getattr(os, 'mk' + 'dir'.lower())('made')",
        "sales.to_csv('made')",
        "con.execute('delete from t').rowcount",
        "restart()",
        "input()",
        "import os",
    ],
)
def test_an_expression_that_would_change_anything_fails_and_changes_nothing(source):
    namespace = session("import os, random\nrows = [1, 2]\nnumbers = iter(rows)")
    namespace["quietly"] = eval("lambda items: getattr(items, 'pop'.lower())()")
    namespace["restart"] = tool(risk="low")(eval("lambda: open('made', 'w').close()"))
    namespace["log"] = log = Path(__file__).open()  # noqa: SIM115
    namespace["con"] = con = sqlite3.connect(":memory:")
    con.executescript("create table t (n); insert into t values (1);")
    before = (random.getstate(), Path.cwd(), dict(os.environ), pd.get_option("display.max_rows"))
    run = answered(py("mine = [3, 4]"), f"`{{python}} {source}`, `{{python}} mine + rows`", namespace=namespace)
    assert run.answer == f"`{{python}} {source}`, [3, 4, 1, 2]"
    assert (random.getstate(), Path.cwd(), dict(os.environ), pd.get_option("display.max_rows")) == before
    assert (namespace["sales"].shape, list(namespace["numbers"]), "total" in namespace) == ((3, 2), [1, 2], False)
    assert con.execute("select count(*) from t").fetchone() == (1,)
    assert not Path("made").exists()
    assert [change.name for change in run.changes] == []
    assert log.tell() == 0
    con.close()
    log.close()


@pytest.mark.parametrize("name", ["theirs", "mine"])
def test_a_value_that_is_too_large_for_memory_is_put_back_from_disk(monkeypatch, name):
    monkeypatch.setattr(holding, "MOST_HELD", 10)
    monkeypatch.setattr(looking, "MOST_HELD", 10)
    namespace = session("theirs = np.ones(50)")
    namespace["quietly"] = eval("lambda items: getattr(items, 'FILL'.lower())(0)")
    run = answered(py("mine = np.ones(50)"), f"`{{python}} quietly({name})`", namespace=namespace)
    assert problems(run) == [f"An expression may only look, and this one changed {name}."]
    assert (namespace[name].sum(), run.changes) == (50, [])


def test_where_all_code_needs_approval_no_expression_runs():
    run = answered("`{python} len(sales)`", approval="always")
    assert (run.status, run.untraced) == ("done", ["`{python} len(sales)`"])
    assert "{python}" not in run.messages[0]["content"]


def test_an_expression_is_held_to_the_time_of_a_step():
    run = answered("`{python} sum(1 for _ in iter(int, 1))`", tool_timeout=0.2)
    assert (run.status, problems(run)) == ("done", ["It was cut off before it gave a value."])


def test_a_secret_is_masked():
    secret = "f3Kq9ZxT7bWm2LpV8sRd"
    run = answered("It is `{python} api_key`.", namespace=session(f"api_key = {secret!r}"))
    assert run.answer == "It is [masked]."
    assert secret.encode() not in handle_of(run).folder.journal.read_bytes()


def test_a_value_is_text_in_every_view():
    namespace = session("odd = '<b>*a*</b> | [x](http://e.example) $y$'")
    run = answered(
        "| v |\n|-|\n| `{python} odd` |\n\n$`{python} len(sales)`–$`{python} -len(sales)`", namespace=namespace
    )
    page = marks.html(transcript(run), 10_000, typeset=True)
    assert '">&lt;b&gt;*a*&lt;/b&gt; | [x](http://e.example) $y$</span></td>' in page
    assert 'title="Computed: len(sales)"' in page
    assert "<math" not in page


def test_a_value_in_a_formula_is_never_read_as_tex():
    run = answered("$n = `{python} len(sales)`$ and $best = `{python} 'shop_a'`$")
    page = marks.html(transcript(run), 10_000, typeset=True)
    assert (page.count("<math"), "<code>shop_a</code>" in page) == (1, True)


def test_a_table_is_drawn_after_its_label():
    label, table = marks.parts(transcript(answered("**By shop:** `{python} sales`")))
    assert (label.text.strip(), table.noun) == ("**By shop:**", "table")


def test_the_path_of_the_working_folder_is_no_source(monkeypatch):
    Path("batch-22").mkdir()
    monkeypatch.chdir("batch-22")
    run = answered("The mean is 22.")
    assert ("batch-22" in str(run.messages), run.untraced) == (True, ["22"])


def test_an_installed_librarys_version_is_no_source():
    version = ".".join(np.__version__.split(".")[:2])
    run = answered(f"It grew {version} times.")
    assert (f"numpy {version}" in str(run.messages), run.untraced) == (True, [version])


def test_a_typed_figure_is_found_in_a_file_however_it_got_there():
    code = "growth = 37.4\nopen('report.md', 'w').write(f'Up {growth}% to {sales.amount.sum()}, and\\n12.9%\\n')"
    assert answered(py(code), "Written.").untraced == ["37.4%", "12.9%"]


def test_tables_and_charts_stand_in_their_places_and_the_rest_folds_away():
    drawn = py("import matplotlib.pyplot as plt\nfig, ax = plt.subplots()\nax.plot(sales.amount);")
    reply = "Before.\n\n`{python} sales`\n\nBetween.\n`{python} fig`\n`{python} sales.amount.plot()`\nAfter."
    run = open_run(answered(drawn, reply).id)
    parts = marks.parts(transcript(run))
    drawn_as = [each.noun if isinstance(each, Exhibit) else each.text.strip() for each in parts]
    assert drawn_as == ["Before.", "table", "Between.", "figure", "figure", "After."]
    assert "48210.25" in run.answer
    assert run.untraced == []
    assert marks.other_displays(transcript(run)).is_folded
    plain = marks.other_displays(transcript(answered(drawn, "See below.")))
    assert (plain.is_folded, [each.caption for each in plain.shown]) == (False, ["Figure from step 1"])


@pytest.mark.parametrize(
    ("code", "source", "untraced"),
    [
        ("", "812.5 - 100.25", ["712.25"]),
        ("", "f'{812.44:,.1f}'", ["812.4"]),
        ("", "np.mean([800, 900])", ["850.0"]),
        ("", "6 * 7", ["42"]),
        ("", "f'{len(sales)} of 45'", ["3 of 45"]),
        ("mean = 22", "mean", ["22"]),
        ("found = {'mean': 812.44}", "found['mean']", ["812.44"]),
        ("a = 812.5; b = 100.25", "a - b", ["712.25"]),
        ("found = pd.DataFrame({'mean': [812.44]})", "found", ["812.44"]),
        ("found = {'churn': 0.23, 'total': 4812345.5}", "f\"{found['churn']:.0%}\"", ["23%"]),
        ("found = {'total': 4812345.5}\nprint(found)", "round(found['total'] / 1e6, 1)", ["4.8"]),
        ("a, b = 37, 45", "a", ["37"]),
        ("rate: float = 0.12\npercent = rate * 100", "percent", ["12.0"]),
        ("found = pd.DataFrame({'n': [45, 120]})", "found", ["45", "120"]),
        ("cause = 'web-17 at 14:05'", "cause", ["web-17 at 14:05"]),
        ("", "f'{len(sales)} since 2024-03-05'", ["3 since 2024-03-05"]),
        ("found = {'n': 20}\nfound['total'] = sales.amount.sum()", "found['total']", []),
        ("def add():\n    found.append(sales.amount.sum())\nfound = [20]\nadd()", "sum(found)", []),
        ("total = lambda: sales.amount.sum()", "total()", []),
        ("", "pd.__version__", []),
        ("sales.amount.sum()", "round(49487.75 / 60, 1)", []),
        ("limit = 250; big = sales[sales.amount > limit]", "limit", []),
        ("", "round(sales.amount.sum() / 1048576, 3)", []),
        ("total = 0\nfor each in sales.amount: total += each", "total", []),
        ("sales.to_csv('sales.csv')", "pd.read_csv('sales.csv').amount.quantile(0.35)", []),
    ],
)
def test_an_expression_that_only_repeats_typed_numbers_computes_nothing(code, source, untraced):
    assert answered(py(code or "pass"), f"`{{python}} {source}`").untraced == untraced


@pytest.mark.parametrize(("last", "first_value"), [("evaluated", "3"), ("evaluation_started", "`{python} len(sales)`")])
def test_a_resume_evaluates_no_expression_twice(last, first_value):
    run = answered("`{python} len(sales)` and `{python} sales.shop.nunique()`")
    cut(handle_of(run).folder.journal, [event.kind for event in events(run)].index(last) + 1)
    run = Agent(model=ScriptedModel([]), namespace=session(), approval="never").resume(run.id)
    assert (run.status, run.answer) == ("done", f"{first_value} and 2")
    started = [event.source for event in events(run) if event.kind == "evaluation_started"]
    assert started == ["len(sales)", "sales.shop.nunique()"]


def test_a_slip_inside_an_expression_gets_its_data_note():
    namespace = session("sales['tax'] = [1.0, None, None]")
    (evaluated,) = handle_of(answered("`{python} sales.dropna().amount.mean()`", namespace=namespace)).state.evaluated
    assert "kept 1 of 3 rows" in evaluated.notes[0].text


@pytest.mark.parametrize(
    ("code", "noun"),
    [
        ("import plotly.express as px\nshown = px.bar(sales, x='shop', y='amount')", "plotly chart"),
        ("import altair as alt\nshown = alt.Chart(sales).mark_bar().encode(x='shop', y='amount')", "Vega-Lite chart"),
        ("shown = sales.style.highlight_max()", "table"),
        ("import polars as pl\nshown = pl.DataFrame({'n': sales.amount.to_list()})", "table"),
    ],
)
def test_drawing_a_librarys_table_or_chart_is_no_change(code, noun):
    run = answered(py(code), "Here:\n\n`{python} shown`")
    assert (problems(run), marks.parts(transcript(run))[-1].noun) == ([""], noun)
