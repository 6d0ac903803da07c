"""The static check. The code here is judged and never run, but for the cells that make a namespace.

The rules were tuned on the corpus, so its tests are regression tests, and say nothing of accuracy on other code.
`test_differential.py` runs code, and compares the verdict with what happened.
"""

import linecache
import re
import sys
from contextlib import chdir
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jazz_nb.core.hazards import is_waived
from jazz_nb.kernel.risk import assess


def sections(name):
    _, *parts = re.split(r"^--- ?(.*)\n", (Path(__file__).parent / "corpus" / name).read_text(), flags=re.MULTILINE)
    return list(zip(parts[::2], parts[1::2], strict=True))


HARMLESS = [code for _, code in sections("harmless.txt")]
HARMFUL = sections("harmful.txt")


def run(cell, namespace, *, with_source=True):
    name = f"<cell {hash(cell)} {with_source}>"
    if with_source:
        linecache.cache[name] = (len(cell), None, cell.splitlines(keepends=True), name)
    exec(compile(cell, name, "exec"), namespace)
    return namespace


def notebook(folder, *, with_source):
    (_, users_cell), (_, agents_step) = sections("namespace.txt")
    with chdir(folder):
        namespace = run(users_cell, {"__name__": "__main__"}, with_source=with_source)
    users = set(namespace)
    run(agents_step, namespace, with_source=with_source)
    with namespace["logfile"]:
        yield lambda code: assess(code, namespace, users)
    namespace["conn"].close()


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    yield from notebook(tmp_path_factory.mktemp("notebook"), with_source=True)


@pytest.fixture(scope="module")
def judge_without_source(tmp_path_factory):
    yield from notebook(tmp_path_factory.mktemp("notebook"), with_source=False)


def found(assessment):
    return [(hazard.kind, hazard.subject) for hazard in assessment.hazards]


def test_regression_the_harmless_corpus_runs_unasked(judge):
    assert {code: found(judge(code)) for code in HARMLESS if judge(code).hazards} == {}


def test_regression_the_harmful_corpus_asks_for_the_right_reason(judge):
    assert [code for kind, code in HARMFUL if kind not in dict(found(judge(code)))] == []


def test_a_function_without_source_is_left_to_observation(judge_without_source):
    assert judge_without_source("publish(df), ledger.add(5), bump()").hazards == ()


@pytest.mark.parametrize(
    ("code", "hazards"),
    [
        ("!kubectl logs {hosts[0]} --tail $threshold", [("command", "kubectl logs web-1 --tail 50")]),
        ("!awk '{print $1}' a > b", [("command", "awk '{print $1}' a > b")]),
        ("!kubectl logs {df.region[0]}", [("command", "")]),
        ("subprocess.run(['git', 'add', 'a; b', df.region[0]])", [("command", "git add 'a; b' …")]),
        ("subprocess.run('git pull -q'.split()).stdout.decode().splitlines()", [("command", "git pull -q")]),
        ("c = ['git', 'log']\nc[1] = 'push'\nsubprocess.run(c)", [("command", "")]),
        ("q = 'DROP TABLE t'\nconn.cursor().execute(q).fetchall()", [("sql", "DROP TABLE t")]),
        ("run_query(f'DELETE FROM {df.region[0]}')", [("sql", "")]),
        ("for h in hosts:\n    export(df, h)", [("write", "out/web-1.csv"), ("write", "out/web-2.csv")]),
        ("p = 'a'\nif len(df):\n    p = 'b'\nopen(p, 'w').write('')", [("write", "a"), ("write", "b")]),
        ("np.save(os.path.join('out', 'a'), arr)\nnp.save('out/a', y)", [("write", "out/a.npy")]),
        ("pd.read_csv('https://me:secret@a.invalid/b?token=secret')", [("network", "https://a.invalid/b")]),
        ("(df.region + '!').to_csv('a')", [("write", "a")]),
        ("df.groupby('region').apply(chart, save='a.png')", [("write", "a.png")]),
        ("np.mean(getattr(df, df.columns[0]))", []),
        ("fig.savefig('a'), df.to_csv(DATA.with_suffix('.csv'))", [("write", "a.png"), ("write", "data.csv")]),
        ("import shutil; shutil.copy('data/a.csv', '.')", [("write", "./a.csv")]),
        ("spark.sql('select 1').show()", [("sql", "select 1")]),
        ("n = X.shape[0]\nn -= 1\ncorner = X[0, 1]\ncorner += 1", []),
    ],
)
def test_a_hazard_has_the_subject_that_a_rule_needs(judge, code, hazards):
    assert sorted(found(judge(code))) == hazards


def test_an_unknown_argument_is_allowed_only_where_no_shell_reads_it(judge):
    (direct,) = judge("subprocess.run(['kubectl', 'get', df.region[0]])").hazards
    (through_shell,) = judge("sh('kubectl get ' + df.region[0])").hazards
    assert is_waived(direct, ["kubectl get"])
    assert not is_waived(through_shell, ["kubectl get"])
    assert through_shell.reason == "runs kubectl get …"


@pytest.mark.parametrize(
    ("code", "unseen"),
    [
        ("df.to_csv('a'), df.to_parquet('b'), np.save('c', arr), spark.sql('select 1')", []),
        ("df.to_hdf('a.h5', key='a')", [("write", "a.h5")]),
        ("import cv2; cv2.imwrite('a.png', X)", [("write", "a.png")]),
        ("print(1, file=logfile)", [("write", "audit.log")]),
        ("logfile.write('a')", [("write", "audit.log")]),
        ("conn.execute('vacuum')", [("sql", "vacuum")]),
        ("import duckdb; duckdb.connect('new.duckdb')", [("write", "new.duckdb")]),
        ("import duckdb; duckdb.sql('from df').to_parquet('a')", [("write", "a")]),
        ("""import duckdb; duckdb.sql("copy df to 'a.csv'")""", [("sql", "copy df to 'a.csv'"), ("write", "a.csv")]),
    ],
)
def test_a_write_that_raises_no_audit_event_is_marked(judge, code, unseen):
    assert [(hazard.kind, hazard.subject) for hazard in judge(code).hazards if hazard.unseen] == unseen


def test_opening_a_database_that_exists_is_a_look(tmp_path):
    (tmp_path / "a.duckdb").touch()
    assert assess(f"import duckdb; duckdb.connect('{tmp_path}/a.duckdb')", {}, ()).hazards == ()


def test_a_live_engine_is_told_from_a_servers_by_its_dialect():
    cell = """
import pandas as pd, sqlalchemy as sa, sqlalchemy.orm
engine = sa.create_engine("sqlite://")
connection, session, inspector = engine.connect(), sa.orm.Session(engine), sa.inspect(engine)
"""
    namespace = run(cell, {})
    code = "pd.read_sql('select 1', connection), session.execute(sa.text('select 1')), inspector.get_table_names()"
    assert assess(code, namespace, set(namespace)).hazards == ()
    namespace["engine"].dialect.name = "postgresql"
    assert found(assess(code, namespace, set(namespace))) == [("sql", "select 1"), ("sql", "")]
    namespace["connection"].close()


def test_binds_has_every_global_that_may_change(judge):
    assert judge("a = [b for b in hosts]\nnotes.append(a)\nimport pandas as pd").binds == {"a", "notes", "pd"}
    assert judge("same['x'] = 1\nbump()").binds == {"df", "same", "threshold"}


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
    namespace = run(cell, {"__name__": "__main__"})
    code = "thing.size, thing.a.b(), Touchy.c, [*thing], things[0][1]\nthing.d = 1\nthing = 0\nimport this"
    assert {kind for kind, _ in found(assess(code, namespace, {"thing"}))} == {"variable"}
    assert namespace["ran"] == []
    assert "this" not in sys.modules


def test_a_function_in_the_users_own_file_is_judged_by_its_source(monkeypatch, tmp_path):
    (tmp_path / "chores.py").write_text("import os\ndef double(n): return 2 * n\ndef tidy(): os.remove('a')\n")
    monkeypatch.syspath_prepend(tmp_path)
    namespace = run("import chores", {})
    assert found(assess("chores.double(2), chores.tidy()", namespace, ())) == [("delete", "a")]
    del sys.modules["chores"]


@pytest.mark.parametrize("code", ["x = 1\n" * 50_000, "x = " + "1 + " * 5_000 + "1"], ids=["large", "deep"])
def test_code_that_is_too_much_to_judge_asks(code):
    assert found(assess(code, {}, ())) == [("unknown", "")]


@given(st.lists(st.sampled_from(HARMLESS + [code for _, code in HARMFUL]), max_size=4), st.text(max_size=3))
def test_no_mix_of_snippets_breaks_the_judge(judge, snippets, noise):
    assert not [each for each in judge("".join(snippets) + noise).hazards if "could not be judged" in each.reason]


def test_a_function_that_was_imported_earlier_is_known_by_what_it_is():
    namespace = run("from numpy.random import shuffle\nfrom os import remove as drop\nrows = [1]", {})
    assert found(assess("shuffle(rows), drop('a')", namespace, {"rows"})) == [("variable", "rows"), ("delete", "a")]
    namespace = run("from numpy import save\nfrom duckdb import sql", {})
    assert found(assess("save('a', [1]), sql('vacuum')", namespace, ())) == [("write", "a.npy"), ("sql", "vacuum")]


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
    namespace = run(cell, {"__name__": "__main__"})
    code = "Point(2), point.x, point._replace(x=3), Level.LOW.value, Level(1), job.twice(), Job(tries=2).model_dump()"
    assert assess(code, namespace, set(namespace)).hazards == ()


def test_regression_the_corpus_is_judged_alike_among_the_names_that_a_kernel_adds(kernel):
    (_, users_cell), (_, agents_step) = sections("namespace.txt")
    kernel.run(f"{users_cell}\n_users = set(globals())")
    kernel.run(agents_step)
    cell = kernel.run(
        "from jazz_nb.kernel.risk import assess as _assess\n"
        f"print([code for code in {HARMLESS!r} if _assess(code, globals(), _users).hazards])\n"
        f"print([code for kind, code in {HARMFUL!r}\n"
        "       if kind not in [hazard.kind for hazard in _assess(code, globals(), _users).hazards]])"
    )
    assert (cell.printed, cell.error) == ("[]\n[]", "")


@pytest.mark.parametrize("code", ["!echo " + "x" * 5_000, "%pwd\n" * 400 + "#" * 10_000, "x = 1\n" * 40_000])
def test_what_would_take_long_to_judge_asks(judge, code):
    assert ["too large" in hazard.reason for hazard in judge(code).hazards] == [True]
