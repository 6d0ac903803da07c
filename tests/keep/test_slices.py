"""Slices of varied runs: they give the run's values on its data, and those of all its steps on next month's."""

import math
from pathlib import Path

import pandas as pd
import pytest

from jazz_nb.keep.kept_code import KeptCode

from support.sample_runs import are_equal, samples, write_orders
from support.script import play, py

NEEDS_WHOLE_STEPS = ["a generator of random numbers"]


def after_the_cell(sample):
    exec(sample.cell, namespace := {"__name__": "__main__"})
    return namespace


@pytest.mark.parametrize("sample", list(samples()), ids=lambda sample: sample.title)
def test_a_slice_gives_the_runs_values_on_this_months_data_and_on_the_next(sample):
    write_orders(1)
    run = play(*sample.replies, namespace=after_the_cell(sample))
    is_tried = not sample.names or sample.title in NEEDS_WHOLE_STEPS
    code = run.code(*sample.names) if is_tried else KeptCode(run._handle, sample.names).unverified
    assert "spare" not in code, code
    if not sample.names:
        assert "came, and cannot be compared" in code.partition("\n")[0], code
        return
    for month in (1, 2):
        write_orders(month)
        play(*sample.replies, namespace=(expected := after_the_cell(sample)))
        exec(code, found := after_the_cell(sample))
        assert [name for name in sample.names if not are_equal(found[name], expected[name])] == [], code


def sliced(*steps, names=(), answer="Finished.", **settings):
    run = play(*map(py, steps), answer, **settings)
    return KeptCode(run._handle, names).unverified


def test_statements_that_share_a_line_are_kept_one_by_one():
    assert sliced("é = 'é'; b = 2; c = é * 2", names=["c"]) == "é = 'é'\nc = é * 2"


def test_comments_stay_with_their_statements():
    code = "# Look first.\nprint(1)\n\n# In euros.\nrate = 2  # as agreed"
    assert sliced(code, names=["rate"]) == "# In euros.\nrate = 2  # as agreed"


def test_a_file_that_the_run_wrote_and_read_again_is_written_again():
    steps = "p = 'a.txt'", "open(p, 'w').write('1')", "open('b.txt', 'w').write('2')", "n = open(p).read()"
    assert sliced(*steps, names=["n"]).split("\n\n") == [steps[0], steps[1], steps[3]]


def test_a_file_that_native_code_wrote_and_read_in_one_step_is_written_again():
    step = "import polars as pl\np = 'a.parquet'\npl.DataFrame({'a': [1]}).write_parquet(p)\nback = pl.read_parquet(p)"
    assert "write_parquet" in sliced(step, names=["back"])


def test_by_default_a_file_is_kept_with_its_folder_and_without_its_first_version():
    steps = [
        "import os, pandas as pd\nos.makedirs('out')",
        "pd.Series([0]).to_csv('out/a.csv')",
        "good = pd.Series([1])\nother = 2\ngood.to_csv('out/a.csv')\nprint(open('out/a.csv').read())",
    ]
    expected = "import os, pandas as pd\n\nos.makedirs('out')\n\ngood = pd.Series([1])\ngood.to_csv('out/a.csv')"
    assert sliced(*steps) == expected


def test_the_working_folder_and_the_environment_are_set_again(monkeypatch, tmp_path):
    monkeypatch.setenv("SHOP", "")
    (tmp_path / "data").mkdir()
    steps = "import os\nos.chdir('data')", "os.environ['SHOP'] = 'a'\nx = 1", "where = os.getcwd()"
    assert sliced(*steps, names=["where"]) == "import os\n\nos.chdir('data')\n\nos.environ['SHOP'] = 'a'\n\n" + steps[2]


@pytest.mark.parametrize(
    ("steps", "answer", "expected"),
    [
        (["rows.append(3)", "n = len(rows)"], "Done.", "rows.append(3)"),
        (["del rows", "n = 1"], "Done.", "del rows"),
        (["total = sum(rows)", "n = 1"], "It is in `total`.", "total = sum(rows)"),
        (["print(rows)", "n = sum(rows)\nn * 41", "m = 1"], "It is 123.", "n = sum(rows)\nprint(n * 41)"),
        (["m = 1", "n = sum(rows)", "print(n)"], "Done.", "n = sum(rows)\n\nprint(n)"),
        (["1 / 0"], "It cannot be done.", ""),
    ],
)
def test_by_default_it_makes_what_the_run_was_for(steps, answer, expected):
    assert sliced(*steps, answer=answer, namespace={"rows": [1, 2]}) == expected


def test_a_denied_step_is_no_part_of_it():
    def deny(event):
        if event.kind == "approval_needed":
            event.run.deny()

    code = sliced(
        "rows.clear()", "n = len(rows)", names=["n"], namespace={"rows": [1]}, approval="risky", on_event=deny
    )
    assert code == "n = len(rows)"


def test_what_a_tool_changed_is_made_by_calling_it():
    exec("cache = {}\ndef load(key: str):\n    'Load it.'\n    cache[key] = 1", namespace := {})
    run = play(("load", {"key": "a"}), py("n = len(cache)"), namespace=namespace, tools=[namespace["load"]])
    first_line, *code = run.code("n").splitlines()
    assert first_line.startswith("# Not verified: it was not run again") and first_line.endswith(
        "It needs cache, load."
    )
    assert code == ["load(key='a')", "", "n = len(cache)"]


@pytest.mark.parametrize(
    "step",
    [
        "rows.extend(n for n in [] if n)",
        "for n in list(rows):\n    if n < 0:\n        rows.remove(n)",
        "frame.dropna(inplace=True)",
        "frame = frame.drop_duplicates()",
        "if frame.n.duplicated().any():\n    frame = frame.drop_duplicates()",
        "if len(frame) > 5:\n    rows = []",
        "frame.loc[frame.n < 0, 'n'] = 0",
        "def mend(table):\n    table['n'] = table.n.abs()\n\nmend(frame)",
    ],
)
def test_a_change_that_this_data_did_not_need_is_kept_for_the_next(step):
    namespace = {"rows": [1], "frame": pd.DataFrame({"n": [1]})}
    assert sliced("print(rows)\nframe.describe()", f"{step}\nprint('ok')", namespace=namespace) == step


@pytest.mark.parametrize(
    "steps",
    [
        ["fig, ax = plt.subplots()\nax.plot([1, 3, 2])\nax.set_title('a')\nfig.savefig('a.png')\nplt.close(fig)"],
        ["plt.plot([1, 3, 2])\nplt.title('a')\nplt.savefig('a.png')\nplt.close()"],
        ["def draw():\n    plt.bar(['a'], [2])\ndraw()\nplt.savefig('a.png')\nplt.close()"],
        ["fig, axes = plt.subplots(2)\nplt.close()", "pd.Series([1, 3]).plot(ax=axes[1]);", "fig.savefig('a.png')"],
        ["ax = pd.Series([1, 3]).plot.bar()\nplt.close()", "ax.set_ylabel('n');", "ax.figure.savefig('a.png')"],
        ["f = open('a.txt', 'w')\nprint('one', file=f)\nf.flush()\nf.write('two')\nf.close()"],
        ["import csv\nf = open('a.csv', 'w')\nout = csv.writer(f)", "out.writerow([1, 2])", "f.close()"],
    ],
)
def test_a_file_is_written_with_all_that_was_drawn_or_put_into_it(steps):
    steps = [f"{step}\nprint('spare')" for step in steps]
    code = sliced("import matplotlib.pyplot as plt, pandas as pd", *steps)
    (path,) = Path().glob("a.*")
    content = path.read_bytes()
    path.unlink()
    exec(code, found := {})  # while `found` lives, a file that was left open is not flushed
    assert path.read_bytes() == content and "spare" not in code, (code, list(found))


def test_a_file_and_a_folder_that_were_there_already_are_made_again():
    step = "import os\n\nos.makedirs('out', exist_ok=True)\nwith open('out/a.txt', 'w') as f:\n    f.write('1')"
    exec(step, {})
    assert sliced(step, "n = 1") == step


def test_a_word_of_the_answer_that_is_also_a_variable_does_not_drop_the_printing():
    steps = "data = [20, 22]", "print(sum(data) * 3)"
    assert sliced(*steps, answer="The data add up to 126.") == "\n\n".join(steps)


def test_an_import_stays_in_its_place_if_its_name_has_another_meaning():
    steps = "import datetime\na = datetime.date(2020, 1, 1)", "from datetime import datetime\nb = datetime.min, a"
    assert sliced(*steps, names=["b"]) == "\n\n".join(steps)


def test_an_import_from_the_future_is_kept_and_comes_first():
    step = "from __future__ import annotations\ndef f(x: Unknown):\n    return math.floor(x)\nn = f(1.5)"
    exec(sliced(step, names=["n"], namespace={"math": math}), found := {})
    assert found["n"] == 1


def test_a_call_that_failed_after_it_had_changed_a_value_is_kept():
    cell = "rows = [1]\ndef grow(rows):\n    rows.append(2)\n    raise ValueError"
    exec(cell, namespace := {})
    exec(f"{cell}\n" + sliced("grow(rows)", "n = sum(rows)", names=["n"], namespace=namespace), found := {})
    assert found["n"] == 3


def test_a_sum_of_hundreds_of_terms_is_kept():
    step = "n = " + " + ".join(["1"] * 500)
    assert sliced(step, names=["n"]) == step
