"""Logic that had nothing to do on the run's data is kept, since other data will need it. Looks are still dropped."""

from pathlib import Path

import numpy as np
import pytest

from jazz_nb.keep.kept_code import KeptCode

from support.provider import code as replying_with
from support.script import play, py

CELL = "import numpy as np, pandas as pd\ndf = pd.DataFrame({{'id': {}, 'x': {}}})\n"
TIDY = CELL.format([1, 2, 3], [10.0, 20.0, 30.0])
UNTIDY = CELL.format([3, 3, 1, 2], [500.0, 500.0, -7.0, 20.0])
LOOKS = "df.head()", "print(df.shape)\ndf.describe()\ndf.info()"


def after(*sources):
    exec("\n".join(sources), namespace := {"__name__": "__main__"})
    return namespace


def kept(steps, cell="", names=("out",), answer="Finished."):
    run = play(*map(py, steps), answer, namespace=after(TIDY, cell))
    return KeptCode(run._handle, names).unverified


def assert_works_on_other_data(steps, cell=""):
    code = kept([*steps[:-1], *LOOKS, steps[-1]], cell)
    expected = after(UNTIDY, cell, *steps)["out"]
    assert after(UNTIDY, cell, code)["out"] == expected, code
    assert not any(look in code for look in ("head", "shape", "describe", "info")), code


@pytest.mark.parametrize(
    "steps",
    [
        ["d = df.copy()", "if d.id.duplicated().any():\n    d = d.drop_duplicates('id')", "out = d.x.sum()"],
        ["state = 'healthy'", "if df.x.sum() > 100:\n    state = 'over budget'", "out = state"],
        ["top = 100", "for v in df.x:\n    if v > top:\n        top = v", "out = top"],
        ["n = df.x.sum()", "while n > 100:\n    n = n / 2", "out = n"],
        ["ok = True", "try:\n    df.set_index('id').loc[3].x.item()\nexcept ValueError:\n    ok = False", "out = ok"],
        ["size = 'small'", "match len(df):\n    case 4:\n        size = 'large'", "out = size"],
        ["last = None", "for last in df.x[df.x < 0]:\n    pass", "out = last"],
        ["n = 0", "if len(df) > 3:\n    n = len(df)\nelse:\n    n = 0", "out = n"],
        ["rate = 2", "if len(df) < 4:\n    rate = 1\n    n = 0\nelse:\n    n = rate * 5", "out = n"],
    ],
)
def test_a_branch_that_was_not_taken_is_kept(steps):
    assert_works_on_other_data(steps)


def test_a_branch_in_a_loop_is_kept_though_the_other_one_printed():
    check = "for v in df.x:\n    if v < 0:\n        print('negative')\n    else:\n        print('fine')"
    assert check in kept([check, "print(df.x.sum() * 7)"], names=(), answer="It is 420.")


def test_what_numpy_does_on_an_error_is_a_setting():
    with np.errstate():
        assert "np.seterr" in kept(["np.seterr(all='raise')", "out = np.log(df.x).sum()"])


def test_what_every_branch_binds_anew_is_a_wrong_turn():
    step = "if len(df) > 3:\n    out = 1\nelif len(df):\n    out = 2\nelse:\n    raise ValueError"
    assert kept(["out = 0", step]) == step


def test_a_variable_of_the_users_that_only_a_branch_sets_can_be_named_and_is_an_input():
    step = "if df.x.sum() > 100:\n    state = 'over budget'"
    code = play(py(step), namespace=after(TIDY, "state = 'healthy'")).code("state")
    assert code.startswith("# Verified") and code.endswith(f" It needs df, state.\n{step}\n")


def test_a_change_that_was_not_needed_does_not_drop_the_printing():
    steps = "if df.id.duplicated().any():\n    df = df.drop_duplicates()", "print(df.x.sum() * 7)"
    assert kept(steps, names=(), answer="It is 420.") == "\n\n".join(steps)


CHECK = "bad = []\ndef check(t):\n    if t.id.duplicated().any():\n        bad.append('ids')\n    return len(t)"
CLIP = "def clip(t, low=0):\n    t.loc[t.x < low, 'x'] = low"
TALLY = (
    "class Tally:\n    bad = 0\n    def see(self, v):\n        self.bad += int(v < 0)\ntally = Tally()\ntally.see(0)"
)
PAIR = "a = df.copy()\nb = df.copy()"


@pytest.mark.parametrize(
    "steps",
    [
        ["ids = list(df.id)", "ids.sort()", "out = ids"],
        ["ids = list(df.id)", "print(len(ids))\nids.sort()", "out = ids"],
        ["seen = {3: 'new'}", "seen.pop(len(df) - 1, None)", "out = seen"],
        ["bad = []", "[bad.append(v) for v in df.x if v < 0]", "out = bad"],
        ["a = df.x.to_numpy().copy()", "np.putmask(a, a < 0, 0)", "out = a.sum()"],
        ["a = df.x.to_numpy().copy()", "np.clip(a, 0, 99, a)\nn = 1", "out = a.sum()"],
        ["import heapq\nh = []", "for v in df.x:\n    if v > 100:\n        heapq.heappush(h, v)", "out = h"],
        ["s = {1, 2, 3}", "s.intersection_update(df.id[1:3], df.id) if len(df) > 3 else None", "out = s"],
    ],
)
def test_a_call_that_had_nothing_to_change_is_kept(steps):
    assert_works_on_other_data(steps)


@pytest.mark.parametrize(
    "step",
    [
        "for t in (a, b):\n    t.loc[t.x < 0, 'x'] = 0",
        "for name, t in {'a': a, 'b': b}.items():\n    t['x'] = t.x.abs()",
        "both = [a, b]\nfor n, t in enumerate(both):\n    t['x'] = t.x.abs()",
        "both = []\nboth.append(a)\nboth[0]['x'] = a.x.abs()",
        "both = {'a': a, 'b': b}\nfor k in both:\n    t = both[k]\n    t['x'] = t.x.abs()",
        "c = a\nt = c\nc = None\nt['x'] = t.x.abs()",
        "t = b\nif len(df) > 3:\n    t = a\nt['x'] = t.x.abs()",
        f"{CLIP}\n[clip(t) for t in (a, b)]",
        f"{CLIP}\ndef clip_all(*tables):\n    for t in tables:\n        clip(t=t)\nclip_all(b, a)",
    ],
)
def test_a_store_through_another_name_is_kept(step):
    assert_works_on_other_data([PAIR, step, "out = a.x.sum()"])


def test_a_store_into_a_part_is_kept_for_the_whole():
    assert_works_on_other_data(["g = {'a': df.copy()}", "t = g['a']", "t['x'] = t.x.abs()", "out = g['a'].x.sum()"])


@pytest.mark.parametrize(
    "steps",
    [
        [CHECK, "check(df)", "out = bad"],
        [CHECK, "print(check(df))", "out = bad"],
        [CHECK, "sizes = list(map(check, [df]))", "out = bad"],
        ["def main():\n    check(df)", CHECK, "main()", "out = bad"],
        ["n = 0\ndef count(t):\n    global n\n    if len(t) > 3:\n        n += 1", "count(df)", "out = n"],
        [TALLY, "for v in df.x:\n    tally.see(v)", "out = tally.bad"],
        [TALLY, "tally.see(df.x.min())\nprint('seen')", "out = tally.bad"],
    ],
)
def test_a_function_of_the_runs_that_had_nothing_to_change_is_kept(steps):
    assert_works_on_other_data(steps)


@pytest.mark.parametrize(
    ("cell", "steps"),
    [
        (CHECK, ["check(df)\nprint('checked')", "out = list(bad)"]),
        (CLIP, ["d = df.copy()", "clip(d)", "out = d.x.sum()"]),
        (TALLY, ["for v in df.x:\n    tally.see(v)", "out = tally.bad"]),
    ],
)
def test_unknown_code_that_is_called_for_no_result_is_kept(cell, steps):
    assert_works_on_other_data(steps, cell)


def test_a_function_from_the_users_cells_is_judged_by_its_text(kernel, provider):
    provider.play(*map(replying_with, ["print(check(df))", "peek(df)\nprint(1)", "out = len(bad) + len(df)"]), "ok")
    kernel.run(f"{TIDY}{CHECK}\ndef peek(t):\n    print(t.shape)")
    kernel.run("%%agent --approval never\nGo.")
    kernel.run("open('kept.py', 'w').write(_agent.code('out'))")
    assert Path("kept.py").read_text().endswith("df.\nprint(check(df))\n\nout = len(bad) + len(df)\n")


@pytest.mark.parametrize(
    "look",
    [
        "df.head();",
        "df.nlargest(2, 'x');  # quietly",
        "df.x.value_counts()\ndf.groupby('id').x.sum()\nlen(df)\nn = 1",
        "for c in df.columns:\n    print(c, df[c].nunique())",
        "if len(df) > 9:\n    print(df.tail())",
        "def peek(t):\n    t = t.copy()\n    t['y'] = 1\n    print(t)\npeek(df)",
        "big = df[df.x > 10]\nbig['y'] = 1\nprint(big)",
        "columns = ['x']\nsome = df[columns]\nsome['y'] = 1",
        "for _, row in df.iterrows():\n    row['x'] = 0",
        "n = df.shape[0]\nn += 1",
        "import polars as pl\npl.from_pandas(df).sort('x')",
        "from scipy import stats\nprint(stats.norm.fit(df.x))",
        "[np.mean(df[c]) for c in df]",
        "import matplotlib.pyplot as plt\n_, ax = plt.subplots()\nfor c in df:\n    ax.bar(df.id, df[c])\nplt.close()",
    ],
)
def test_a_look_is_dropped(look):
    assert kept([look, "out = df.x.sum()"]) == "out = df.x.sum()"


def test_unknown_code_that_only_printed_on_this_data_is_kept():
    cell = "def mend(t):\n    print((t.x < 0).sum(), 'to mend')\n    t.loc[t.x < 0, 'x'] = 0"
    assert_works_on_other_data(["d = df.copy()", "mend(d)", "out = d.x.sum()"], cell)


@pytest.mark.parametrize(
    "steps",
    [
        [PAIR, "t = a if len(df) > 3 else b", "t['x'] = t.x.abs()", "out = a.x.sum()"],
        [
            "g = {'a': df.copy()}\nimport operator",
            "t = operator.getitem(g, 'a')",
            "t['x'] = t.x.abs()",
            "out = g['a'].x.sum()",
        ],
        ["d = df.copy()", "%prun -q -s cumulative d.sort_values('id', inplace=True)", "out = list(d.id)"],
        ["big = np.resize(df.x, 2_000_000)", "n = np.median(big, overwrite_input=True)\nm = 1", "out = big[:9].sum()"],
        ["d = df.copy()", "class C:\n    def __init__(s, t): t['x'] = t.x.abs()", "c = C(d)", "out = d.x.sum()"],
        ["g = {'a': df.copy()}\ndef get(): return g['a']", "get()['x'] = df.x.abs()", "out = g['a'].x.sum()"],
        ["bad = []", "note = bad.append", "for v in df.x[df.x < 0]: note(v)", "out = bad"],
        ["bad = []", "r = df.x.map(lambda v: bad.append(v) if v < 0 else None)", "out = bad"],
        ["bad = []", "f = lambda v: v < 0 and bad.append(v)", "r = df.x.map(f)", "out = bad"],
        [CHECK, "def each():\n    yield check(df)", "g = each()", "n = sum(g)", "out = bad"],
        [CHECK, "hooks = {'ids': check}", "n = hooks['ids'](df)", "out = bad"],
        ["ids = iter(list(df.id))", "print(any(ids))", "out = list(ids)"],
        [
            "import sqlite3\ncon = sqlite3.connect(':memory:')\ncur = con.cursor()",
            "cur.execute('create table t (x)')",
            "for v in df.x[df.x < 0]:\n    cur.execute('insert into t values (?)', [v])",
            "out = con.execute('select count(*) from t').fetchone()",
        ],
    ],
)
def test_a_change_that_is_hard_to_see_is_kept(steps):
    code = kept(steps)
    plain = [step.removeprefix("%prun -q -s cumulative ") for step in steps]
    assert after(UNTIDY, code)["out"] == after(UNTIDY, *plain)["out"], code


def test_what_a_magic_binds_is_kept_with_it():
    code = kept(["n = 1", "%%capture shown\nprint(n)", "out = shown.stdout"])
    assert code.startswith("n = 1\n\nget_ipython().run_cell_magic('capture', 'shown'")


def test_by_default_it_keeps_what_would_change_the_users_values_through_another_name():
    step = "for t in (a, b):\n    t['x'] = t.x.abs()"
    assert kept([step, "n = 1"], PAIR, names=()) == step


def test_functions_that_call_themselves_or_each_other_without_end_are_followed_only_so_far():
    chain = "\n".join(f"def f{n}(t):\n    return t and f{n}(t) + f{n + 1}(t)" for n in range(300))
    assert kept([chain, "f0(0)", "out = 1"]) == "out = 1"


@pytest.mark.parametrize(
    "step",
    [
        "if df.empty:\n    out = []\nelse:\n    out = [out * 2 for out in out]",
        "if df.empty:\n    out = []\nelse:\n    out = sorted(out, key=lambda out: -out)",
        "import contextlib\nwith contextlib.suppress(KeyError):\n    out = df['none']",
    ],
)
def test_a_value_that_some_way_through_a_statement_needs_or_leaves_is_kept(step):
    assert_works_on_other_data(["out = df.id.tolist()", step, "out = list(out)"])
