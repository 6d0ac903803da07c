"""The first line of kept code says what a trial showed, and a trial changes nothing."""

import os
import sqlite3
from pathlib import Path

import pandas as pd
import psutil
import pydantic
import pytest

from jazz_nb import Agent, open_run
from jazz_nb.keep import verifying
from jazz_nb.testing import ScriptedModel

from support.script import play, py


def verdict(run, *names):
    return run.code(*names).partition(" From run")[0]


def test_a_change_in_place_is_verified_on_the_value_that_the_run_found_and_the_kernel_is_left_alone():
    namespace = {"df": pd.DataFrame({"x": [1, None]}), "pd": pd}
    run = play(py("df['x'] = pd.to_numeric(df.x.fillna(0)) + 1"), namespace=namespace)
    names = set(namespace)
    assert run.code().splitlines() == [
        f"# Verified: run again in another process, it gave the same df. From run {run.id}. It needs df.",
        "import pandas as pd",
        "",
        "df['x'] = pd.to_numeric(df.x.fillna(0)) + 1",
    ]
    assert namespace["df"].x.tolist() == [2, 1] and set(namespace) == names


def test_a_typed_result_and_printed_figures_are_compared():
    class Total(pydantic.BaseModel):
        n: int

    typed = Agent(model=ScriptedModel([("submit", {"expression": "{'n': 6 * 7}"})])).run("Go.", returns=Total)
    assert "gave the same result" in (code := typed.code()) and code.endswith("result = {'n': 6 * 7}\n")
    Path("n.txt").write_text("1234")
    printed = play(py("print(open('n.txt').read())"), "It is 1,234.")
    assert verdict(printed) == "# Verified: run again in another process, it printed the answer's figures."
    Path("n.txt").write_text("99")
    assert verdict(printed).endswith("it did not print 1,234. Changed since the run: the file n.txt.")


@pytest.mark.parametrize("answer", ["It is 1.1 to 3.7%.", "Of the values under 20%, the least is 0.0113."])
def test_a_figure_is_verified_in_its_sentence_and_a_choice_need_not_be_printed(answer):
    run = play(py("print([each for each in shares if each < 0.2])"), answer, namespace={"shares": [0.0113, 0.0373]})
    assert verdict(run) == "# Verified: run again in another process, it printed the answer's figures."


@pytest.mark.parametrize(
    ("step", "said"),
    [
        ("import random\nx = random.random()", "it gave a different x. The run used random numbers."),
        ("x = (n for n in range(3))", "it ran in another process, but x cannot be compared."),
        ("import os\nx = 1 // (os.getpid() == pid)", "it raised ZeroDivisionError"),
        ("x = open('out.txt', 'a').write('once')", "because its step 1 writes the file out.txt."),
        ("x = con.execute('select 1').fetchall()", "its inputs (con) cannot be copied: it holds a"),
    ],
)
def test_what_did_not_hold_or_was_not_tried_says_why(step, said):
    line = verdict(play(py(step), namespace={"con": sqlite3.connect(":memory:"), "pid": os.getpid()}), "x")
    assert line.startswith("# Not verified: ") and said in line
    assert not Path("out.txt").exists() or Path("out.txt").read_text() == "once"


def test_a_write_that_only_the_trial_comes_to_is_stopped():
    exec(f"import os\ndef f():\n    os.getpid() == {os.getpid()} or open('out.txt', 'w')", namespace := {})
    line = verdict(play(py("x = f()"), namespace=namespace), "x")
    assert "it was stopped, because it writes the file out.txt" in line and not Path("out.txt").exists()


def test_a_write_beside_the_slice_is_no_obstacle():
    run = play(py("x = str(6 * 7)\nopen('out.txt', 'a').write(x)"))
    assert verdict(run, "x").startswith("# Verified") and Path("out.txt").read_text() == "42"


def test_a_trial_has_a_time_limit_and_leaves_no_process(monkeypatch):
    monkeypatch.setattr(verifying, "SPARE_TIME", 3)
    run = play(py(f"import os, time\nx = time.sleep(600 * (os.getpid() != {os.getpid()}))"))
    children = psutil.Process().children()
    assert "it did not end within" in verdict(run, "x") and psutil.Process().children() == children


def test_an_input_that_has_changed_since_is_named():
    run = play(py("x = sum(rows)"), namespace=(namespace := {"rows": [1]}))
    namespace["rows"].append(2)
    assert "does not have rows as in the run" in verdict(run, "x")
    assert "does not have rows as in the run" in verdict(open_run(run.id), "x")


def test_the_code_of_somebody_elses_run_is_not_run(monkeypatch, tmp_path):
    run = play(py("x = 1"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "other"))
    assert "may be another user's" in verdict(open_run(run.id), "x")


def test_a_wrong_name_gets_the_closest_and_a_run_without_code_says_so():
    with pytest.raises(ValueError, match=r"did not make or change a variable 'totl'\. Did you mean total"):
        play(py("total = 1")).code("totl")
    with pytest.raises(ValueError, match="by its name"):
        play(py("total = 1")).code(["total"])
    assert play().code().endswith("has no code to keep.\n")


def test_an_error_cannot_leave_its_comment():
    message = "Mend the encoding: klingon\rraise SystemExit\x0c\u2028raise SystemExit"
    code = play(py(f"import os\nassert os.getpid() == {os.getpid()}, {message!r}\nx = 1")).code("x")
    exec(code.encode(), namespace := {})
    assert "klingon" in code.partition("\n")[0] and namespace["x"] == 1


def test_the_file_that_is_named_is_one_that_the_slice_writes():
    run = play(py("open('a.txt', 'w').write('1')\nx = open('b.txt', 'w').write('2')"))
    assert verdict(run, "x").endswith("writes the file b.txt.")
