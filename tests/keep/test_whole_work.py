"""By default, kept code is the whole work: the answer, the guards, idle branches and settings. Probes go."""

import contextlib
import io
from pathlib import Path

import pandas as pd
import pytest

from jazz_nb import Agent
from jazz_nb.common.errors import Refusal
from jazz_nb.keep.kept_code import KeptCode
from jazz_nb.testing import ScriptedModel

from support.script import play, py

CELL = "import pandas as pd\ndf = pd.DataFrame({{'region': ['north', 'south'], 'qty': {}}})\n"


def after(*sources, qty=(731, 209)):
    exec("\n".join([CELL.format(list(qty)), *sources]), namespace := {"__name__": "__main__"})
    return namespace


def for_its_cell(run):
    return KeptCode(run._handle, []).for_its_cell()


def kept(*steps, answer="Done.", cell=""):
    return for_its_cell(play(*map(py, steps), answer, namespace=after(cell)))


def printed(code, qty):
    with contextlib.redirect_stdout(text := io.StringIO()):
        after(code, qty=qty)
    return text.getvalue()


@pytest.mark.parametrize(
    ("look", "answer", "expected"),
    [
        ("print(df.twice.sum())", "It is 1,880.", "18\n"),
        ("print(df.region[df.twice.idxmax()])\nprint(df)", "The north leads.", "south\n"),
        ("best = 'north'\nprint(df.set_index('region').twice.nlargest(1))", "It is the north.", "region\nsouth"),
        ("print((df.twice > 10).all())", "Yes.", "False\n"),
        ("pass", "It is `{python} f'{df.twice.sum():,}'`.", "df.twice.sum(): 18\n"),
    ],
)
def test_it_gives_the_answer_beside_a_change(look, answer, expected):
    code = kept("print(df.dtypes)", "df['twice'] = df.qty * 2", look, answer=answer)
    assert printed(code, (4, 5)).startswith(expected) and "dtypes" not in code


def test_so_it_does_when_answers_are_not_checked():
    run = play(py("df['n'] = 1\nprint(df.qty * 2)"), py("n = 1"), "It is 1,462.", namespace=after(), check_answer="off")
    assert "print(df.qty * 2)" in for_its_cell(run)


def test_of_a_step_that_gave_a_figure_only_that_print_is_kept():
    step = "print(df.loc[[1]])\nprint('low:', (df.qty < 0).sum())\nprint(df.dtypes)\nprint(df.qty.sum())"
    assert printed(kept(step, answer="It is 940, and none is low."), (-1, 5)) == "low: 1\n4\n"


def test_verified_covers_the_answer():
    Path("n.txt").write_text("1234")
    steps = py("df['one'] = 1\nn = int(open('n.txt').read())"), py("print(n)")
    runs = [play(*steps, answer, namespace=after()) for answer in ("It is 1,234.", "It is `{python} n + 1`.")]
    assert "gave the same df and printed the answer's figures" in runs[1].code()
    Path("n.txt").write_text("99")
    assert all(run.code().startswith("# Not verified: in another process it did not print 1") for run in runs)


@pytest.mark.parametrize(
    "guard",
    [
        "low = df.qty.min()\nassert low > 0",
        "for n in df.qty:\n    if n < 0:\n        raise ValueError(n)",
        "import numpy as np\nnp.testing.assert_array_less(0, df.qty)",
        "def inspect(t):\n    assert t.qty.min() > 0\n    return len(t)\nn = inspect(df)",
        "schema.validate(df)",
        "signs = df.assign(sign=df.qty.clip(-1, 1) ** 2 + df.index * (df.qty.min() > 0))\n"
        "both = signs.merge(signs, on='sign', validate='1:1')",
    ],
)
@pytest.mark.parametrize("names", [[], ["total"]])
def test_a_guard_is_kept(guard, names):
    cell = (
        "class Schema:\n    def validate(self, t):\n        assert t.qty.min() > 0\n        return t\nschema = Schema()"
    )
    run = play(py(guard), py("total = df.qty.sum()"), "See `total`.", namespace=after(cell))
    with pytest.raises((AssertionError, ValueError)):
        after(cell, KeptCode(run._handle, names).unverified, qty=(-1, 5))


def test_a_step_that_failed_and_was_redone_leaves_no_guard_of_its_own():
    first, second = (
        f"big = df[df.qty > {n}]\nassert len(big)\ntotal = big.{c}.sum()" for n, c in [(700, "q"), (0, "qty")]
    )
    assert kept(first, second, answer="See `total`.") == second


@pytest.mark.parametrize(
    "idle",
    [
        "for n in df.qty[df.qty < 0]:\n    size = open('low.txt', 'w').write(str(n))",
        "low = df[df.qty < 0]\nlen(low) and low.to_csv('low.txt')\nn = 1",
        "def report(t):\n    if len(t):\n        t.to_csv('low.txt')\n    return len(t)\nprint(report(df[df.qty < 0]))",
    ],
)
def test_a_write_that_had_nothing_to_write_is_kept(idle):
    after(kept(idle, "total = df.qty.sum()", answer="See `total`."), qty=(-1, 5))
    assert Path("low.txt").exists()


@pytest.mark.parametrize(
    "write",
    [
        "import duckdb; duckdb.sql(\"copy t to 'out'\")",
        "import pyarrow as pa, pyarrow.parquet as pq; pq.write_table(pa.table(t), 'out')",
        "import polars as pl; pl.from_pandas(t).lazy().sink_csv('out')",
        "import sqlite3; t.to_sql('t', sqlite3.connect('out'))",
    ],
)
def test_a_trial_never_comes_to_a_native_write_that_was_idle(write):
    pd.DataFrame({"n": [1]}).to_csv("in.csv")
    run = play(py(f"t = pd.read_csv('in.csv')\nif len(t) > 1:\n    {write}"), namespace=after())
    pd.DataFrame({"n": [1, 2]}).to_csv("in.csv")
    assert run.code().startswith("# Not verified") and not Path("out").exists()


def test_a_variable_is_never_left_half_made():
    steps = "big = df[df.qty > 300]\nprint(big.qty.sum() + 1)", "big = big.assign(n=1)"
    assert "n" in after(kept(*steps, answer="It is 732."))["big"]


@pytest.mark.parametrize(
    ("cell", "setting"),
    [
        ("class C:\n    rate = 1\nc = C()\nget = lambda: c.rate", "C.rate = 2"),
        ("import shop\nshop.rate = 1\nget = shop.get", "import shop as s\ns.configure(2)"),
        ("import shop\nshop.rate = 1\nget = shop.get", "from shop import configure\nconfigure(2)"),
    ],
)
def test_a_setting_of_any_library_is_kept(cell, setting, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    Path("shop.py").write_text("def get():\n    return rate\ndef configure(n):\n    global rate\n    rate = n\n")
    run = play(py(setting), py("out = get()"), namespace=after(cell))
    assert after(cell, KeptCode(run._handle, ["out"]).unverified)["out"] == 2


def test_a_pool_is_shut_down():
    steps = "from concurrent.futures import ThreadPoolExecutor as P\nex = P()\nf = ex.submit(int)", "ex.shutdown()"
    assert "ex.shutdown()" in KeptCode(play(*map(py, steps))._handle, ["f"]).unverified


def test_a_chart_that_is_a_steps_value_is_displayed():
    code = kept("import plotly.express as px\nfig = px.bar(df, y='qty')\nfig.update_layout(title='Units')")
    assert code.endswith("display(fig.update_layout(title='Units'))")


FIRST = """import math
from statistics import mean
RATE = 2
def scaled(n):
    return math.floor(n * RATE)
big = df[df.qty > 4]"""
SECOND = "out = mean(map(scaled, big.qty))"


@pytest.mark.parametrize("is_kept_at_once", [True, False])
def test_the_code_of_consecutive_runs_works_together(is_kept_at_once):
    first = play(py(FIRST), "See `big`.", namespace=(namespace := after()))
    early = for_its_cell(first)
    second = play(py(SECOND), namespace=namespace)
    codes = early if is_kept_at_once else for_its_cell(first), for_its_cell(second)
    assert "scaled" not in early and "\n".join(codes).count("def scaled") == 1
    assert after(*codes, qty=(4, 5))["out"] == 10


def test_what_can_no_longer_be_made_is_asked_of_the_earlier_run():
    first = play(py("count = len(df)\ndf = df[df.qty > 300]"), namespace=(namespace := after()))
    for_its_cell(first)
    second = play(py("out = count - len(df)"), namespace=namespace)
    with pytest.raises(Refusal, match=f"run {first.id} does not make count, so keep that run again"):
        for_its_cell(second)
    assert after(for_its_cell(first), for_its_cell(second), qty=(4, 5))["out"] == 2


def test_code_that_held_only_in_whole_steps_says_what_those_lack(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    Path("tally.py").write_text("seen = []\ndef total(n):\n    seen.append(n)\n    return sum(seen)\n")
    first = play(py("count = len(df)\ndf = df[df.qty > 300]"), namespace=(namespace := after()))
    for_its_cell(first)
    code = play(py("import tally\nprobe = tally.total(count)\nout = tally.total(1)"), namespace=namespace).code("out")
    assert "probe" in code and f"run {first.id} does not make count" in code, code


def rate(currency: str) -> float:
    """Return today's rate."""
    return 1.0725


@pytest.mark.parametrize(
    ("replies", "why"),
    [
        (["Hello."], "the run has none"),
        ([("rate", {"currency": "EUR"}), "It is 1.0725."], "it calls the tool rate"),
        ([("rate", {"currency": "EUR"}), py("out = df.qty * 1.0725")], "typed 1.0725 from the tool rate"),
    ],
)
def test_code_that_cannot_stand_alone_says_why(replies, why):
    with pytest.raises(Refusal, match=why):
        for_its_cell(play(*replies, namespace=after(), tools=[rate]))


def test_a_typed_result_is_the_last_expression_unless_the_model_typed_it():
    def submitting(expression):
        model = ScriptedModel([py("print(df.qty.sum())"), ("submit", {"expression": expression})])
        return Agent(model=model, namespace=after()).run("Go.", returns=int)

    assert for_its_cell(submitting("int(df.qty.sum())")) == "result = int(df.qty.sum())\nresult"
    with pytest.raises(Refusal, match="the model typed its result"):
        for_its_cell(submitting("940"))


def test_a_count_that_was_nought_is_printed_again():
    steps = "small = df[df.qty < 10]\nprint('skipped:', len(small))", "print(df.qty.sum())"
    code = kept(*steps, answer="It is 940, and 0 rows were left out.")
    assert printed(code, (1, 80)) == "skipped: 1\n81\n"


def test_a_plot_whose_axes_are_never_used_is_still_drawn():
    assert "ax = df.qty.plot()" in kept("ax = df.qty.plot()\nprint(df.qty.sum())", answer="It is 940.")
