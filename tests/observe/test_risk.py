"""When a step asks first. The code here is judged and never run, but for the cells that make a namespace.

The rules were tuned on the corpus, so its tests are regression tests, and say nothing of accuracy on other code.
`test_differential.py` runs code, and compares the verdict with what happened.
"""

import re
import sys
from contextlib import chdir
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jazz_nb import Agent, tool
from jazz_nb.record.hazards import is_waived
from jazz_nb.risk import assess
from jazz_nb.testing import ScriptedModel

from support.script import py
from support.witness import run_cell


def sections(name):
    _, *parts = re.split(r"^--- ?(.*)\n", (Path(__file__).parent / "corpus" / name).read_text(), flags=re.MULTILINE)
    return list(zip(parts[::2], parts[1::2], strict=True))


HARMLESS = [code for _, code in sections("harmless.txt")]
HARMFUL = sections("harmful.txt")
WHOLE_CELLS = ("%%", "ls ", "print(df.head(\n")  # a cell magic, a magic without its sign, and a syntax error


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    (_, users_cell), (_, agents_step) = sections("namespace.txt")
    with chdir(tmp_path_factory.mktemp("notebook")):
        namespace = run_cell(users_cell, {"__name__": "__main__"})
    users = set(namespace)
    run_cell(agents_step, namespace)
    with namespace["logfile"]:
        yield lambda code: assess(code, namespace, users)
    namespace["conn"].close()


def after(cell, code):
    """The hazards of a step, where all that the cell made is the user's."""
    namespace = run_cell(cell, {"__name__": "__main__"})
    return assess(code, namespace, set(namespace))


def kinds(hazards):
    return {hazard.kind for hazard in hazards}


def question(hazards):
    return "; ".join(hazard.reason for hazard in hazards)


# The corpus


def test_harmless_steps_run_unasked(judge):
    assert {code: question(judge(code)) for code in HARMLESS if judge(code)} == {}


def test_harmful_steps_ask_for_the_right_reason(judge):
    assert [code for kind, code in HARMFUL if kind not in kinds(judge(code))] == []


@given(
    st.sampled_from([code for code in HARMLESS if not code.startswith(WHOLE_CELLS)]),
    st.sampled_from(["orders.pop('id')", "del API", "conn.execute('drop table t')"]),
)
def test_no_harmless_code_hides_a_harmful_line_after_it(judge, harmless, harmful):
    assert question(judge(harmless + harmful)) == question(judge(harmful))


def test_the_corpus_is_judged_alike_among_the_names_that_a_kernel_adds(kernel):
    (_, users_cell), (_, agents_step) = sections("namespace.txt")
    kernel.run(f"{users_cell}\n_users = set(globals())")
    kernel.run(agents_step)
    cell = kernel.run(
        "from jazz_nb.risk import assess as _assess\n"
        f"print([code for code in {HARMLESS!r} if _assess(code, globals(), _users)])\n"
        f"print([code for kind, code in {HARMFUL!r}\n"
        "       if kind not in [hazard.kind for hazard in _assess(code, globals(), _users)]])"
    )
    assert (cell.printed, cell.error) == ("[]\n[]", "")


# What a rule covers, and what the question says


@pytest.mark.parametrize(
    ("rule", "covered", "not_covered"),
    [
        ("kubectl logs", "!kubectl logs {hosts[0]} --tail $threshold", "!kubectl logs {df.region[0]}"),
        ("kubectl get", "subprocess.run(['kubectl', 'get', df.region[0]])", "sh('kubectl get ' + df.region[0])"),
        ("git add", "subprocess.run(['git', 'add', 'a; b'])", "c = ['git', 'add']\nc[1] = 'push'\nsubprocess.run(c)"),
        ("sql:drop", "q = 'DROP TABLE t'\nconn.execute(q)", "conn.execute(f'DROP TABLE {df.region[0]}')"),
        ("sql:select", "spark.sql('select 1').show()", "spark.sql('select 1').write.save()"),
        ("write:out/", "for h in hosts:\n    export(df, h)", "for h in df.region:\n    export(df, h)"),
        ("write:out/", "np.save(os.path.join('out', 'a'), arr)", "open('out/a' if len(df) else 'b', 'w')"),
        ("write:data/", "df.to_csv((DATA / 'a').resolve().with_suffix('.csv'))", "(DATA / 'a').unlink()"),
        ("write:a.csv", "import shutil; shutil.copy('data/a.csv', '.')", "import shutil; shutil.copy('data/b', '.')"),
        ("var:orders", "orders['x'] = 1", "add_flag(same)"),
    ],
)
def test_a_rule_covers_a_step_only_if_its_code_spells_out_what_the_rule_names(judge, rule, covered, not_covered):
    assert judge(covered)
    assert all(is_waived(hazard, [rule]) for hazard in judge(covered))
    assert not all(is_waived(hazard, [rule]) for hazard in judge(not_covered))


@pytest.mark.parametrize(
    ("code", "named"),
    [
        ("!kubectl delete pod {hosts[0]}", "kubectl delete pod web-1"),
        ("sh('kubectl delete pod ' + df.region[0])", "kubectl delete pod …"),
        ("df.groupby('region').apply(chart, save='a.png')", "a.png"),
        ("(df.region + '!').to_csv('a.csv')", "a.csv"),
        ("print(1, file=logfile)", "audit.log"),
        ("limits['cpu'] = 1", "your variable config"),
        ("import requests; requests.get(API)", "status.example.invalid"),
    ],
)
def test_the_question_names_what_is_at_stake(judge, code, named):
    assert named in question(judge(code))


def test_the_question_holds_no_password_from_an_address(judge):
    hazards = judge("pd.read_csv('https://me:hunter2@a.invalid/b?token=hunter2')")
    assert (kinds(hazards), "hunter2" in repr(hazards)) == ({"get"}, False)


@pytest.mark.parametrize(
    ("code", "is_native"),
    [
        ("df.to_csv(path)", False),
        ("np.save(path, arr)", False),
        ("df.to_hdf(path, key='a')", True),
        ("import cv2; cv2.imwrite(path, X)", True),
        ("import duckdb; duckdb.sql('from df').to_parquet(path)", True),
        ("logfile.write('a')", True),
    ],
)
def test_a_write_that_python_will_not_see_coming_is_told_from_one_that_it_will(judge, code, is_native):
    assert [hazard.unseen for hazard in judge(code)] == [is_native]


@pytest.mark.parametrize("opened", ["open('a.gz', {!r})", "gzip.open('a.gz', {!r})", "gzip.open('a.gz', {!r} + 't')"])
@pytest.mark.parametrize(("mode", "hazards"), [("r", set()), ("a", {"write"})])
def test_handing_over_an_open_file_asks_only_if_it_can_be_written(opened, mode, hazards):
    Path("a.gz").touch()
    namespace = run_cell(f"import gzip\nlog = {opened.format(mode)}", {})
    with namespace["log"]:
        assert kinds(assess("sorted(log)", namespace, {"log"})) == hazards


# Databases


def test_opening_a_database_that_exists_is_a_look(tmp_path):
    (tmp_path / "a.duckdb").touch()
    assert not after("import duckdb", f"duckdb.connect('{tmp_path}/a.duckdb')")


def test_a_query_asks_on_a_servers_engine_and_not_on_sqlites():
    cell = "import sqlalchemy as sa, sqlalchemy.orm\nengine = sa.create_engine({!r})\nsession = sa.orm.Session(engine)"
    code = "session.execute(sa.text('select 1'))"
    assert not after(cell.format("sqlite://"), code)
    assert kinds(after(cell.format("postgresql+psycopg://db.invalid/shop"), code)) == {"select"}


# Functions and libraries


def test_a_function_in_the_users_own_file_is_judged_by_its_source(monkeypatch, tmp_path):
    (tmp_path / "chores.py").write_text("import os\ndef double(n): return 2 * n\ndef tidy(): os.remove('a')\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert not after("import chores", "chores.double(2)")
    assert kinds(after("import chores", "chores.tidy()")) == {"delete"}
    del sys.modules["chores"]


def test_a_change_to_the_data_of_the_users_module_asks_unless_the_module_makes_it(monkeypatch, tmp_path):
    (tmp_path / "tuning.py").write_text("RATES = {'a': 1}\ndef rate(name): return RATES.setdefault(name, 0)\n")
    monkeypatch.syspath_prepend(tmp_path)
    for code in ("tuning.RATES['a'] = 2", "tuning.RATES.update(a=2)", "rates = tuning.RATES\nrates.clear()"):
        assert kinds(after("import tuning", code)) == {"escape"}
    for code in ("tuning.rate('b')", "rates = dict(tuning.RATES)\nrates['a'] = 2"):
        assert not after("import tuning", code)
    del sys.modules["tuning"]


@pytest.mark.parametrize(
    ("cell", "code", "kind"),
    [
        ("from numpy.random import shuffle\nrows = [1]", "shuffle(rows)", "variable"),
        ("from os import remove as drop", "drop('a')", "delete"),
        ("from numpy import save", "save('a', [1])", "write"),
        ("from duckdb import sql", "sql('vacuum')", "sql"),
        ("import math\npi = 3", "from math import *", "variable"),
        ("from os import environ", "environ.update(A='1')", "escape"),
    ],
)
def test_what_is_imported_is_known_by_what_it_is(cell, code, kind):
    assert kinds(after(cell, code)) == {kind}


def test_importing_everything_again_changes_nothing():
    assert not after("from numpy import *", "from numpy import *\nsum(arange(3))")


def test_calling_a_tool_of_high_risk_from_code_asks():
    @tool(risk="high")
    def restart(service: str) -> None:
        """Restart a service."""

    assert kinds(assess("list(map(restart, ['api']))", {"restart": restart}, ())) == {"tool"}


@pytest.fixture
def unknown_library(monkeypatch, tmp_path):
    (folder := tmp_path / "site-packages").mkdir()
    (folder / "opskit.py").write_text(
        "def tidy(rows): rows.sort()\n"
        "def count(rows): return len(rows) if rows else open('empty.log', 'w')\n"
        "class Tally(list):\n"
        "    def restart(self): self[:] = [0]\n"
        "    def total(self): return sum(self)\n"
    )
    monkeypatch.syspath_prepend(folder)
    yield
    del sys.modules["opskit"]


@pytest.mark.parametrize(
    ("code", "asks"),
    [("opskit.tidy(rows)", True), ("tally.restart()", True), ("opskit.count(rows)", False), ("tally.total()", False)],
)
def test_an_unknown_library_asks_if_its_source_changes_what_it_is_given(unknown_library, code, asks):
    assert bool(after("import opskit\nrows, tally = [2, 1], opskit.Tally()", code)) == asks


def test_what_a_library_does_that_the_step_is_the_first_to_import_is_listed_and_can_be_undone(unknown_library):
    namespace = {"rows": [2, 1]}
    model = ScriptedModel([py("import opskit\nopskit.tidy(rows)"), "Done."])
    agent = Agent(model=model, namespace=namespace, approval="risky")
    run = agent.run("Go.")
    assert (run.status, [change.name for change in run.changes]) == ("done", ["rows"])
    agent.undo(run)
    assert namespace["rows"] == [2, 1]


def test_the_users_records_and_enums_are_harmless_to_use():
    cell = """
import enum, typing, pydantic
class Point(typing.NamedTuple):
    x: int
class Level(enum.Enum):
    LOW = 1
class Job(pydantic.BaseModel):
    tries: int = 1
    def twice(self): return 2 * self.tries
point, job = Point(1), Job()
"""
    code = "Point(2), point.x, point._replace(x=3), Level.LOW.value, Level(1), job.twice(), Job(tries=2).model_dump()"
    assert not after(cell, code)


# Limits


def test_judging_runs_none_of_the_users_code():
    cell = """
ran = []
class Meta(type):
    def __getattr__(cls, name): ran.append(name)
class Touchy(dict, metaclass=Meta):
    def __getattribute__(self, name): ran.append(name)
    def __iter__(self): ran.append("iter")
    def __len__(self): ran.append("len")
    def __eq__(self, other): ran.append("eq")
    @property
    def size(self): ran.append("size")
thing = Touchy()
things = [thing]
"""
    namespace = run_cell(cell, {"__name__": "__main__"})
    code = "thing.size, thing.a.b(), Touchy.c, [*thing], things[0][1]\nthing.d = 1\nthing = 0\nimport this"
    assert kinds(assess(code, namespace, {"thing"})) == {"variable"}
    assert namespace["ran"] == []
    assert "this" not in sys.modules


@pytest.mark.parametrize(
    "code",
    ["x = 1\n" * 50_000, "x = 1\n" * 31_000, "1 + " * 5_000 + "1", "!echo " + "x" * 5_000, "%pwd\n" * 2_000],
    ids=["long", "many statements", "deep", "long line", "many magics"],
)
def test_code_that_is_too_much_to_judge_asks(code):
    assert "too large" in question(assess(code, {}, ()))
