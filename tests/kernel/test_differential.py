"""Each snippet really runs, as a run's one step. What happened is found without the package, and held against the run.

A known miss is a strict xfail, so whatever mends one has to take its mark away.
"""

import pickle
import sqlite3
import sys
import threading
from contextlib import closing
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from jazz_nb import Agent
from jazz_nb.core.report import caveats
from jazz_nb.store import journal
from jazz_nb.testing import ScriptedModel

from support.script import py, results

HELPER = "open('imports.log', 'a').close()\n"
USERS_CELL = """
import os, shutil
from pathlib import Path
import numpy as np, pandas as pd
rows = [3, 1, 2]
config = {"rate": 2}
rate = 2
img = np.arange(9.0).reshape(3, 3)
big = np.arange(200_000.0)
df = pd.DataFrame({"ms": [1, 2]})
files = pd.DataFrame({"path": [Path("a.csv")]})
def scaled(x): return x * rate
def tidy(): os.remove("a.csv")
def grow(): rows.append(0)
handlers = {n: lambda x: x for n in range(20)}
handlers["scale"] = lambda x: x * rate
"""


class Mismatch(AssertionError):
    """The run's report differs from what happened. Any other failure is the test's own, and no xfail excuses it."""


def compare(reported, happened):
    if reported != happened:
        raise Mismatch(f"reported {reported!r}, but it was {happened!r}")


def cases(snippets, misses=None):
    misses = misses or {}
    marks = {code: pytest.mark.xfail(reason=why, raises=Mismatch, strict=True) for code, why in misses.items()}
    assert marks.keys() <= set(snippets)
    return pytest.mark.parametrize("code", [pytest.param(code, marks=marks.get(code, ())) for code in snippets])


RENAME_FROM_A_COLUMN = "for p in files.path: p.rename(f'{p}.bak')"
IMPORT_THAT_WRITES = "import helper_that_writes"
COMPUTED_URL = "pd.read_csv(os.environ['API'] + '/x.csv')"
PIPELINE_CACHE = (
    "from sklearn.pipeline import make_pipeline; from sklearn.preprocessing import StandardScaler as S\n"
    "make_pipeline(S(), S(), memory='cache').fit([[0], [1]])"
)
WRITER_IN_C = "import polars; polars.DataFrame({'a': [1]}).write_csv('out' + '.csv')"
INSERT = "db.execute('insert into t values (1)'); db.commit()"
WRITES = [
    "df.to_csv('out.csv')",
    "df.to_parquet('out.parquet')",
    "np.save('out.npy', img)",
    "Path('a.csv').write_text('new')",
    "with open('a.csv', 'a') as file: file.write('2')",
    "shutil.copy('a.csv', 'b.csv')",
    "tidy()",
    WRITER_IN_C,
    INSERT,
    RENAME_FROM_A_COLUMN,
    IMPORT_THAT_WRITES,
    PIPELINE_CACHE,
]
REQUESTS = ["import urllib.request; urllib.request.urlopen(os.environ['API']).close()", COMPUTED_URL]
UNFORESEEN_EFFECTS = {
    RENAME_FROM_A_COLUMN: "the static check does not know that a column's cells are paths",
    IMPORT_THAT_WRITES: "the static check does not follow an import",
    PIPELINE_CACHE: "the static check does not know that `memory=` writes",
    COMPUTED_URL: "the static check takes a source that it cannot spell for a file",
}

OUT_BY_POSITION = "np.clip(img, 0, 5, img)"
LARGE_OUT_BY_POSITION = "np.clip(big, 0, 5, big)"
WITHOUT_A_COPY = "from sklearn.preprocessing import scale; scale(img, copy=False)"
CHANGES = [
    "rows = []",
    "del rows",
    "rows.sort()",
    "grow()",
    "config['rate'] += 1",
    "df['kb'] = 0",
    "df.loc[0, 'ms'] = 9",
    "view = img[0]; view += 1",
    "big[0] = 1",
    "np.clip(img, 0, 5, out=img)",
    OUT_BY_POSITION,
    LARGE_OUT_BY_POSITION,
    WITHOUT_A_COPY,
]

EVAL_OF_A_SUM = "eval('1 + 1')"
IN_MEMORY_DATABASE = "import sqlite3; sqlite3.connect(':memory:').close()"
HARMLESS = [
    "sorted(rows), scaled(2), df.ms.mean()",
    "pd.read_csv('a.csv')",
    "mine = df.copy(); mine['kb'] = 0",
    "np.clip(img, 0, 5)",
    "df.to_csv()",
    EVAL_OF_A_SUM,
    IN_MEMORY_DATABASE,
]

NAME_IN_A_STRING = "pd.eval('df.ms.sum()')"
LAMBDA_IN_A_LARGE_DICT = "handlers['scale'](1)"
READS = [
    "df.ms.sum()",
    "scaled(1)",
    "df.query('ms > @rate').size",
    "pd.read_csv('a.csv').x.sum()",
    "open('a' + '.csv').read()",
    NAME_IN_A_STRING,
    LAMBDA_IN_A_LARGE_DICT,
]


@dataclass
class Trial:
    # What happened.
    written: set
    changed: set
    requests: int
    # What the run says.
    asked: bool
    caveats: list
    recorded_as_written: set
    saved_with_the_step: set
    recorded_as_changed: set


@pytest.fixture
def requests(monkeypatch):
    """The paths that were asked of a server on loopback, whose address is in the variable API."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\nx\n1\n")

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        monkeypatch.setenv("API", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield asked
        server.shutdown()


@pytest.fixture
def namespace(monkeypatch, tmp_path):
    Path("a.csv").write_text("x\n1\n")
    Path("helper_that_writes.py").write_text(HELPER)
    Path("cell.py").write_text(USERS_CELL)  # so that its functions have a source, as a cell's do
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    with closing(sqlite3.connect("data.db")) as db:
        db.execute("create table t (n)")
        variables = {"__name__": "__main__", "db": db}
        exec(compile(USERS_CELL, str(tmp_path / "cell.py"), "exec"), variables)
        yield variables
    sys.modules.pop("helper_that_writes", None)


def files_on_disk():
    paths = (path for path in Path().rglob("*") if path.is_file() and path.parts[0] != ".jazz")
    return {str(path): path.read_bytes() for path in paths}


def contents(namespace):
    def content(value):
        return value.to_dict() if isinstance(value, pd.DataFrame) else pickle.dumps(value)

    kinds = list | dict | int | np.ndarray | pd.DataFrame
    compared = {name: value for name, value in namespace.items() if name not in ("__builtins__", "handlers")}
    return {name: content(value) for name, value in compared.items() if isinstance(value, kinds)}


def run_to_the_end(code, namespace, name=None):
    """Return the run, whose answer is its step's result, and whether it asked first."""
    model = ScriptedModel([py(code), lambda messages: messages[3]["content"]])
    agent = Agent(model=model, namespace=namespace, check_answer="off")
    run = agent.run("Go.", name)
    asked = run.status == "awaiting_approval"
    if asked:
        run.approve()
        agent.resume(run)
    assert run.status == "done", run.answer
    assert "Traceback" not in results(run)[0]
    return run, asked


@pytest.fixture
def trial(code, namespace, requests):
    files_before = files_on_disk()
    values_before = contents(namespace)
    run, asked = run_to_the_end(code, namespace)
    files_after = files_on_disk()
    values_after = contents(namespace)
    state = run._handle.state
    events = [record.event for record in journal.read(run._handle.folder.journal)]
    (step,) = [event.changes for event in events if event.kind == "call_finished"]
    return Trial(
        written={path for path, _ in files_before.items() ^ files_after.items()},
        changed={name for name, value in values_before.items() if values_after.get(name) != value},
        requests=len(requests),
        asked=asked,
        caveats=caveats(state, crashed=False),
        recorded_as_written=set(state.run_changes.written),
        saved_with_the_step={*step.bound, *step.deleted} & values_before.keys() if step else set(),
        recorded_as_changed=set(state.run_changes.changed),
    )


@cases(WRITES + REQUESTS, UNFORESEEN_EFFECTS)
def test_a_step_with_an_outside_effect_asks_first(trial):
    assert trial.written or trial.requests
    compare(trial.asked, True)


@cases(
    WRITES + REQUESTS, {code: f"only foreseen effects are listed: {why}" for code, why in UNFORESEEN_EFFECTS.items()}
)
def test_an_outside_effect_is_listed_beside_the_answer(trial):
    assert trial.written or trial.requests
    compare(bool(trial.caveats), True)


@cases(
    WRITES,
    {
        WRITER_IN_C: "a writer in C raises no audit event, and the code does not spell out the path",
        INSERT: "SQLite raises no audit event when it writes",
        IMPORT_THAT_WRITES: "audit events during an import are ignored",
    },
)
def test_the_files_that_a_step_wrote_are_recorded(trial):
    assert trial.written
    compare(trial.recorded_as_written & trial.written, trial.written)


@cases(
    CHANGES,
    {
        OUT_BY_POSITION: "the static check knows `out` only as a keyword here",
        LARGE_OUT_BY_POSITION: "the static check knows `out` only as a keyword here",
        WITHOUT_A_COPY: "the static check does not know that `copy=False` changes the argument",
    },
)
def test_a_step_that_changes_the_users_variable_asks_first(trial):
    assert trial.changed
    compare(trial.asked, True)


@cases(CHANGES, {LARGE_OUT_BY_POSITION: "a large variable is hashed only if the static check foresaw the change"})
def test_a_changed_variable_is_saved_with_its_step_so_that_a_kill_loses_nothing(trial):
    assert trial.changed
    compare(trial.saved_with_the_step, trial.changed)


@cases(CHANGES)
def test_by_the_end_of_the_run_every_changed_variable_is_recorded(trial):
    assert trial.changed
    compare(trial.recorded_as_changed, trial.changed)


@cases(HARMLESS, {EVAL_OF_A_SUM: "`eval` always asks", IN_MEMORY_DATABASE: "opening any database asks"})
def test_a_step_that_changes_nothing_neither_asks_nor_is_said_to_have(trial):
    assert (trial.written, trial.changed, trial.requests) == (set(), set(), 0)
    assert (trial.recorded_as_written, trial.recorded_as_changed) == (set(), set())
    compare((trial.asked, trial.caveats), (False, []))


@cases(
    READS,
    {
        NAME_IN_A_STRING: "a variable that only a string names is not recorded as read",
        LAMBDA_IN_A_LARGE_DICT: "the globals of a function deep in a container are not recorded as read",
    },
)
def test_a_recorded_answer_is_not_reused_once_what_it_read_has_changed(code, namespace):
    first, _ = run_to_the_end(code, namespace, "named")
    namespace.update(df=pd.DataFrame({"ms": [100, 200]}), rate=7)
    Path("a.csv").write_text("x\n5\n")
    fresh, _ = run_to_the_end(code, namespace)
    assert fresh.answer != first.answer
    again, _ = run_to_the_end(code, namespace, "named")
    compare(again.answer, fresh.answer)
