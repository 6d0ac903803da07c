"""Typed results."""

import dataclasses
import enum
import json
import subprocess
import sys
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import nbformat
import numpy as np
import pandas as pd
import pytest
from pydantic import BaseModel, Field

from jazz_nb import Agent, list_runs, open_run
from jazz_nb.testing import ScriptedModel

from support.command import PROGRAM
from support.insides import folder_of
from support.provider import Answer, call, code
from support.script import py, results
from support.store import cut, events


class Cause(BaseModel):
    service: str
    confidence: float = Field(le=1)


@dataclasses.dataclass
class Report:
    title: str
    table: pd.DataFrame


@dataclasses.dataclass
class Count:
    errors: int


class Pair(NamedTuple):
    low: int
    high: int


class Verdict(enum.Enum):
    GUILTY = "guilty"


def submit(expression):
    return ("submit", {"expression": expression})


def submitting(returns, *replies, name=None, **settings):
    namespace = {"np": np, "pd": pd, "Count": Count, "Cause": Cause}
    agent = Agent(model=ScriptedModel(replies), namespace=namespace, **{"approval": "never"} | settings)
    return agent.run("Go.", name, returns)


@pytest.mark.parametrize(
    ("returns", "wrong", "right", "value"),
    [
        (int, "1.5", "np.int64(3)", 3),
        (bool, "'perhaps'", "np.False_", False),
        (str | None, "3", "None", None),
        (list[str], "'cart'", "pd.Series(['cart']).unique()", ["cart"]),
        (list[str], "pd.DataFrame({'cart': [1]})", "[]", []),
        (dict[str, float], "[1]", "{'cart': np.float32(0.5)}", {"cart": 0.5}),
        (dict[int, set[str]], "{'a': {1}}", "{1: ['a']}", {1: {"a"}}),
        (Literal["up", "down"], "'sideways'", "'up'", "up"),
        (Annotated[int, Field(gt=0)], "0", "1", 1),
        (Verdict, "'maybe'", "'guilty'", Verdict.GUILTY),
        (Pair, "(1,)", "(1, 2)", Pair(1, 2)),
        (Count, "Count('many')", "{'errors': 2}", Count(2)),
        (
            Cause,
            "{'service': 'a', 'confidence': 2}",
            "{'service': 'a', 'confidence': 1}",
            Cause(service="a", confidence=1),
        ),
        (list[Cause], "[{}]", "[Cause(service='a', confidence=0)]", [Cause(service="a", confidence=0)]),
    ],
    ids=str,
)
def test_a_wrong_value_goes_back_to_the_model_and_a_right_one_is_kept(returns, wrong, right, value):
    run = submitting(returns, submit(wrong), submit(right))
    assert run.status == "done" and results(run)[0].startswith("Not accepted")
    for view in (run, open_run(run.id)):
        assert view.value == value and type(view.value) is type(value)


def test_a_class_is_checked_as_it_is_also_inside_a_dataclass():
    frame = pd.DataFrame({"at": pd.to_datetime(["2026-03-02"], utc=True), "ms": [1.5]})
    made = "pd.DataFrame({'at': pd.to_datetime(['2026-03-02'], utc=True), 'ms': [1.5]})"
    run = submitting(pd.DataFrame, submit(f"{made}.ms"), submit(made))
    pd.testing.assert_frame_equal(open_run(run.id).value, frame)
    run = submitting(Report, submit("{'title': 't', 'table': []}"), submit(f"{{'title': 't', 'table': {made}}}"))
    assert "table" in results(run)[0] and open_run(run.id).value.table.equals(frame)


def test_a_dataclass_that_works_out_its_fields_does_so_once():
    @dataclasses.dataclass
    class Share:
        percent: float

        def __post_init__(self):
            self.percent *= 100

    for expression in ["Share(0.5)", "{'percent': 0.5}"]:
        agent = Agent(model=ScriptedModel([submit(expression)]), namespace={"Share": Share}, approval="never")
        run = agent.run("Go.", returns=Share)
        assert run.value.percent == open_run(run.id).value.percent == 50


def test_the_model_is_told_the_shape_and_only_a_typed_run_can_submit(agent, provider):
    provider.play(Answer("It is the cart.", [submit("{'service': 'cart', 'confidence': 1}")]))
    run = agent().run("Go.", returns=Cause)
    assert run.iterations == 1 and run.answer.startswith("It is the cart.")
    assert "confidence" in json.dumps(provider.seen[0].body["tools"])
    provider.play(call("submit", expression="1"), "Done.")
    assert agent().run("Go.").value is None and "no tool 'submit'" in provider.seen[-1].results[0]


def test_an_expression_that_fails_is_an_error_for_the_model_and_calls_after_a_result_do_not_run():
    run = submitting(int, submit("1 / 0"), submit("x = 1"), [submit("x"), py("open('late', 'w')")])
    failed, statement, _, late = results(run)
    assert "ZeroDivisionError" in failed and "no expression" in statement and late.startswith("Not run")
    assert run.value == 1 and not Path("late").exists()
    cells = nbformat.read(run.export("run.ipynb"), 4).cells
    assert [cell.source for cell in cells if cell.cell_type == "code"] == ["1 / 0", "x = 1", "x"]


def test_an_expression_needs_approval_as_any_code_does():
    run = submitting(int, submit("open('out', 'w').write('x')"), approval="risky")
    assert (run.status, run.value, Path("out").exists()) == ("awaiting_approval", None, False)


def test_a_run_that_never_submits_is_reminded_once_and_is_not_done():
    run = submitting(int, "It is 3.", "I said 3.")
    assert (run.status, run.value) == ("stalled", None) and "I said 3." in run.answer
    assert submitting(int, "It is 3.", submit("3")).value == 3


@pytest.mark.parametrize("returns", ["list[str]", [str], 3, Count(1)], ids=repr)
def test_what_is_no_type_is_refused_before_a_run_starts(returns):
    with pytest.raises(ValueError, match=r"returns cannot be.*Give a type"):
        submitting(returns)
    assert not list_runs()


def test_a_kill_just_after_the_result_costs_no_further_request():
    run = submitting(Count, submit("Count(2)"))
    cut(folder_of(run).journal, len(events(run)) - 1)
    assert Agent(model=ScriptedModel([]), namespace={"Count": Count}).resume(run.id).value == Count(2)


def test_a_value_that_cannot_be_saved_is_given_live_and_then_refused_with_the_reason():
    import sqlite3

    script = submit("__import__('sqlite3').connect(':memory:')")
    assert isinstance(submitting(sqlite3.Connection, script, name="job").value, sqlite3.Connection)
    with pytest.raises(OSError, match="connection"):
        _ = open_run("job").value
    with pytest.raises(RuntimeError, match=r"cannot be restored.*reuse=.never"):
        submitting(sqlite3.Connection, script, name="job")


CLASSES = """
from __future__ import annotations
import dataclasses, typing, pydantic, jazz_nb, jazz_nb.testing
UNIT = 'ms'
class Span(pydantic.BaseModel):
    length: int
    def spelled(self): return f'{self.length} {UNIT}'
class Plain:
    pass
@dataclasses.dataclass
class Finding:
    spans: list[Span]
    level: typing.Literal['high']
    extra: Plain | None = None
"""
FINDING = "{'spans': [{'length': 3}], 'level': 'high'}"


def in_a_new_process(source):
    done = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_a_value_of_a_scripts_own_class_survives_a_restart_with_or_without_that_class():
    agent = f"jazz_nb.Agent(model=jazz_nb.testing.ScriptedModel([{submit(FINDING)!r}]))"
    check = "print(type(value) is Finding, type(value.spans[0]) is Span, value.spans[0].spelled())"
    for value in [f"{agent}.run('Go.', 'job', Finding).value"] * 2 + ["jazz_nb.open_run('job').value"]:
        assert in_a_new_process(f"{CLASSES}\nvalue = {value}\n{check}") == "True True 3 ms"
    assert len(list_runs()) == 1
    assert in_a_new_process("import jazz_nb; print(jazz_nb.open_run('job').value.spans[0].length)") == "3"


@pytest.mark.parametrize("is_defined", [True, False])
def test_a_resume_in_a_new_process_still_checks_the_type(is_defined):
    first = CLASSES.replace("from __future__ import annotations", "")
    classes = first if is_defined else "import jazz_nb, jazz_nb.testing"
    model = f"jazz_nb.testing.ScriptedModel({[submit('{}'), submit(FINDING)]!r})"
    in_a_new_process(f"{first}\njazz_nb.Agent(model={model}, approval='always').run('Go.', 'job', Finding).approve()")
    resume = f"jazz_nb.Agent(model={model}).resume('job')"
    resumed = f"{classes}\n{resume}.approve()\nvalue = {resume}.value\n"
    assert in_a_new_process(resumed + "print(type(value) is globals().get('Finding', type(value)))") == "True"
    assert results(open_run("job"))[0].startswith("Not accepted as Finding")


def test_the_command_line_shows_the_value_as_json():
    submitting(Cause, submit("Cause(service='cart', confidence=1)"), name="job")
    shown = subprocess.run([*PROGRAM, "show", "job", "--json"], capture_output=True, check=True).stdout
    assert json.loads(shown)["value"] == {"service": "cart", "confidence": 1}


def test_the_magic_puts_the_value_into_a_variable_and_brings_it_back(kernel, provider):
    setup = "import pandas as pd\nlogs = pd.DataFrame({'service': ['cart', 'cart'], 'ms': [1, 3]})"
    cell = "%%agent --into means --returns pd.DataFrame\nAverage {logs}."
    provider.play(code("table = logs.groupby('service').mean()"), call("submit", expression="table"))
    for _ in range(2):
        kernel.run("get_ipython().reset(); import jazz_nb; jazz_nb.kernel_state.current.claims.clear()")
        assert not kernel.run(setup).error and not kernel.run(cell).error
        assert kernel.run("print(means.ms['cart'])").printed == "2.0"
    assert len(provider.seen) == 2
    assert "--returns cannot be 'Tabel'" in kernel.run("%%agent --returns Tabel\nGo.").error


def test_reading_a_value_leaves_the_notebooks_class_as_it_is(kernel, provider):
    kernel.run(CLASSES)
    provider.play(call("submit", expression="[Finding([Span(length=3)], 'high', Plain())]"))
    assert not kernel.run("%%agent --returns list[Finding]\nGo.").error
    cell = kernel.run(
        "[found] = jazz_nb.list_runs()[0].value\nUNIT = 's'\nprint(type(found) is Finding, found.spans[0].spelled())"
    )
    assert cell.printed == "True 3 s", cell.error
