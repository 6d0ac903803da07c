import errno
import functools
import hashlib
import linecache
import os
import re
import socket
import sqlite3
import subprocess
import sys
import threading
import tracemalloc
import weakref
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from jazz_nb.guards.approval import Permit
from jazz_nb.observe.audit.files import Files
from jazz_nb.observe.observer import Found, KernelObserver
from jazz_nb.observe.ownership import Ownership
from jazz_nb.observe.step_watch import ObservedStep
from jazz_nb.record.changes import RunChanges, Saved, StepChanges
from jazz_nb.reuse.comparison import Comparison
from jazz_nb.store import signed_files
from jazz_nb.store.folder import RunFolder
from jazz_nb.values.fingerprints import Reader, fingerprint, is_partial
from jazz_nb.values.snapshots.restoring import Restored, Restorer

FOLDER = Path("store/runs/1/variables")


@pytest.fixture(autouse=True)
def _own_key(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))


class Run:
    """Watches steps as the loop does, but with no static check: nothing is foreseen."""

    def __init__(self, limit=1 << 30, **variables):
        self.namespace = {"__name__": "__main__", **variables}
        self.folder = RunFolder(FOLDER.parent.absolute())
        self.run_changes, self.journal = RunChanges(), []
        self.observer = KernelObserver(Ownership(self.namespace), self.folder, limit, self.run_changes)

    def steps(self, *codes):
        for code in codes:
            file = f"<code {len(self.journal)}>"
            linecache.cache[file] = (len(code), None, code.splitlines(keepends=True), file)
            watch = ObservedStep(
                Found(self.observer, self.run_changes), len(self.journal), code, Permit(everything=True), ()
            )
            self.commit(watch.start())
            with suppress(KeyboardInterrupt), watch.listening():
                exec(compile(code, file, "exec"), self.namespace)
            self.commit(watch.changes())
        return self

    def commit(self, changes):
        self.journal.append(changes.model_dump_json(exclude_defaults=True))
        self.run_changes = self.run_changes.after(StepChanges.model_validate_json(self.journal[-1]))
        self.observer.prune(self.run_changes)

    def restore(self, namespace):
        return Restorer(namespace, self.run_changes, signed_files.SignedFiles(FOLDER), Reader(namespace)).run()

    def restored(self, **variables):
        return variables, self.restore(variables)

    def compared(self, **variables):
        return Comparison(variables, self.run_changes, Files(self.folder.store), Reader(variables))

    def missing(self):
        return sorted(filter(self.compared().is_missing, self.run_changes.read))

    def stale(self, **variables):
        found = self.compared(**variables)
        return [f"the variable {name}" for name in found.changed_variables()] + found.changed_files((), tuple)

    def check_in_new_process(self, code):
        Path("journal").write_text("\n".join(self.journal))
        result = subprocess.run([sys.executable, "-c", RESUME, code], capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stderr


RESUME = f"""
import functools, pathlib, sys
from jazz_nb.record.changes import StepChanges, RunChanges
from jazz_nb.values.fingerprints import Reader
from jazz_nb.values.snapshots.restoring import Restored, Restorer
from jazz_nb.store.signed_files import SignedFiles
changes = functools.reduce(RunChanges.after, map(StepChanges.model_validate_json, open("journal")), RunChanges())
namespace = {{"__name__": "__main__"}}
restore = lambda: Restorer(namespace, changes, SignedFiles(pathlib.Path({str(FOLDER)!r})), Reader(namespace)).run()
first = restore()
assert not first.lost, first
second = restore()
assert second == Restored(), second
exec(sys.argv[1], namespace)
"""

IN_KERNEL = """
def main():
    from jazz_nb import Agent
    from jazz_nb.testing import ScriptedModel

    def step(code):
        run = Agent(model=ScriptedModel([("python", {"code": code}), "Done."])).run("Go.")
        return run._handle.state.run_changes

    plot = step("import matplotlib.pyplot as plt; fig, ax = plt.subplots(); ax.plot([1]); print('drawn'); 1 / 0")
    print(sorted(plot.made), plot.changed, plot.unchecked, plot.files, plot.former_files, plot.unsaved)
    print(step("!date").unchecked)
main()
"""

DEFINITIONS = """
import abc, collections, dataclasses, enum, functools, math, typing, xml.dom.minidom
import pydantic
rate = 2
def scale(x): return math.floor(x * rate)
@functools.cache
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
def counter():
    n = 0
    def count():
        nonlocal n
        n += 1
        return n
    return count
tick = counter()
class Shape(abc.ABC):
    def area(self): return rate
class Square(Shape):
    @functools.cached_property
    def twice(self): return 2 * super().area()
@dataclasses.dataclass(frozen=True)
class Point:
    x: int = 0
class Colour(enum.Enum):
    RED = 1
class Row(typing.NamedTuple):
    n: int
class Order(pydantic.BaseModel):
    n: int = 1
square, points, colour, row, order = Square(), {Point(1)}, Colour.RED, Row(1), Order(n=2)
groups = collections.defaultdict(list, {"words": {"a", "b", "c", "d"}, "many": [{"x", "y", "z"}] * 99})
"""

DATA = """
import numpy as np, pandas as pd
from sklearn.ensemble import RandomForestClassifier
frame = pd.DataFrame({
    "n": pd.array([1, None], "Int64"), "s": ["a", None], "l": [[1], {"x", "y", "z"}], "c": pd.Categorical(["u", "v"]),
    "t": pd.date_range("2020", periods=2, tz="Europe/Paris"), "d": pd.date_range("2020", periods=2), "f": [0.5, None],
}).set_index("c", append=True)
grid = np.arange(12.0).reshape(3, 4).T[::2]
model = RandomForestClassifier(2, random_state=0).fit([[0], [1], [2], [3]], [0, 0, 1, 1])
"""


def test_definitions_come_back_in_a_new_process_and_use_its_globals():
    Run().steps(DEFINITIONS, "tick()").check_in_new_process(
        "import inspect\nrate = 10\n"
        "assert (scale(1.5), square.twice, tick(), fib(10)) == (15, 20, 2, 55)\n"
        "assert type(square) is Square and Point(1) in points and colour is Colour.RED and type(row) is Row\n"
        "assert order == Order(n=2) and xml.dom.minidom and 'math.floor' in inspect.getsource(scale)"
    )


def test_frames_and_fitted_models_come_back_in_a_new_process():
    Run().steps(DATA).check_in_new_process("assert model.predict([[3]]) == 1 and frame.shape == (2, 6); grid[0] = 1")


def test_fingerprints_do_not_depend_on_the_process_the_hash_seed_or_the_line():
    show = "from jazz_nb.values.fingerprints import fingerprint as f\n"
    show += "for k, v in [*globals().items()]: k[0] == '_' or print(k, f(v))"
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", "\n" * seed + DEFINITIONS + DATA + show],
            env=os.environ | {"PYTHONHASHSEED": str(seed)},
            text=True,
        ).splitlines()
        for seed in (1, 2)
    )
    assert first == second


def test_different_content_has_different_fingerprints():
    frame, days = pd.DataFrame({"a": [1, 2]}), pd.Series(pd.date_range("2020", periods=2, tz="UTC"))
    values = [
        *(1, 1.0, True, "1", b"1", [1], (1,), {1}, {1: 2}, {2: 1}, 10**5000, "\ud800", lambda: 1, lambda: 2),
        *(frame, frame + 1, frame.astype("int32"), frame.add_prefix("x"), frame.set_axis([3, 4])),
        *(frame.astype("category"), (frame + 1).astype("category"), frame.astype("Int64"), (frame + 1).astype("Int64")),
        *(frame.astype(str), (frame + 1).astype(str), days, days.dt.tz_convert("Asia/Tokyo"), days[::-1]),
        *(days.dt.tz_localize(None), days.dt.tz_localize(None) + pd.Timedelta("1s"), pd.cut(frame.a, 2)),
        *(pd.Series([[1]]), pd.Series([[2]]), np.zeros(4), np.zeros((2, 2)), np.array(1), np.array(2), np.zeros(0)),
        *(np.array(["a"]), np.array(["b"]), np.ma.array([1], mask=[0]), np.ma.array([1], mask=[1])),
    ]
    found = set(map(fingerprint, values))
    assert len(found) == len(values) and not any(map(is_partial, found))


def test_a_fingerprint_survives_anything_and_uses_nothing_up():
    class Hostile:
        def __getattribute__(self, name):
            raise RuntimeError

    cycle, deep, numbers = [], [], iter([1, 2])
    cycle.append(cycle)
    for _ in range(5000):
        deep = [deep]
    assert all(map(fingerprint, [cycle, deep, numbers, Hostile(), threading.Lock()]))
    assert list(numbers) == [1, 2]


def test_aliases_and_containers_share_their_value_again():
    run = Run().steps("rows = [1, 2]\nsame = rows\nbox = {'rows': rows}", "rows.append(3)", "box['rows'].append(4)")
    found, _ = run.restored()
    assert found["same"] is found["rows"] is found["box"]["rows"] == [1, 2, 3, 4]
    assert run.restore(run.namespace) == Restored()
    found, _ = run.steps("rows = []").restored()
    assert found["rows"] == []
    assert found["same"] is found["box"]["rows"] == [1, 2, 3, 4]


def test_variables_that_hold_each_other_come_back():
    found, outcome = Run().steps("a = []\nb = [a]", "a.append(b)", "b.append(1)").restored()
    assert not outcome.lost
    assert found["a"][0][1] == found["b"][1] == 1


def test_an_alias_of_the_users_variable_is_not_a_copy():
    run, mine = Run(rows=[1]).steps("same = rows"), [1]
    assert run.restored(rows=mine)[0]["same"] is mine
    assert not FOLDER.exists()
    assert run.restored(rows=[2])[1].lost == {"same": "it needs rows, but it has changed"}


def test_the_before_and_after_rule():
    run = Run(a=[0], b=[0], c=[0], d=[0], e=[0]).steps("a = [1]; b = [1]; c = [1]; new = 1; del d, e")
    found, outcome = run.restored(a=[0], b=[1], c=[7], d=[0], e=[7])
    assert found == {"a": [1], "b": [1], "c": [7], "e": [7], "new": 1}
    assert (sorted(outcome.restored), outcome.conflicts) == (["a", "d", "new"], ["c", "e"])
    assert (run.run_changes.made, run.run_changes.changed) == (["new"], list("abcde"))


def test_a_value_that_an_earlier_run_left_is_saved_when_computed_again():
    run = Run(total=3, rows=[1]).steps("total = 1 + 2; rows = [1]; total, rows")
    assert run.restored()[0] == {"total": 3, "rows": [1]}
    assert run.missing() == []


def test_a_new_order_of_keys_is_saved():
    assert list(Run().steps("d = {2: 0, 1: 0}", "d = dict(sorted(d.items()))").restored()[0]["d"]) == [1, 2]


def test_what_an_interrupted_step_did_is_saved():
    assert Run().steps("x = 1\nraise KeyboardInterrupt").restored()[0] == {"x": 1}


def test_a_frame_that_is_only_read_is_not_written_again():
    run = Run(theirs=pd.DataFrame({"n": range(200_000)})).steps("ours = theirs.copy()")
    run.steps("n = len(ours) + len(theirs)", "same = ours", "box = [theirs]", "box[0].count(), same.count()")
    assert [name for name, saved in run.run_changes.saved.items() if saved.size > 1000] == ["ours"]
    assert sum('"ours":{' in record for record in run.journal) == 1
    assert not run.folder.former.exists()


@pytest.mark.parametrize("code", ["big[0] = 1", "box[0][0] = 1", "view[0] = 1"])
def test_a_large_change_in_place_is_saved_with_its_step(code):
    run = Run(np=np).steps("big = np.zeros(500_000)\nbox = [big]", "view = big[:5]", code)
    found, outcome = run.restored()
    assert found["big"][0] == found["view"][0] == 1 and found["box"][0] is found["big"]
    assert outcome.unshared == ["big and view", "box and view"]
    assert run.restore(run.namespace) == Restored()


def test_a_long_list_of_views_is_named_once_as_no_longer_shared():
    run = Run(np=np).steps("series = np.arange(20_000)\nwindows = [series[n : n + 3] for n in range(20_000)]")
    assert run.restored()[1].unshared == ["series and windows"]


def test_variables_that_share_parts_share_them_again():
    run = Run().steps("rows = [{'x': 1}, {'x': 5}]\nlate = [row for row in rows if row['x'] > 2]", "late[0]['x'] = 6")
    found, outcome = run.restored()
    assert found["late"][0] is found["rows"][1] == {"x": 6} and not outcome.unshared


def test_equal_groups_stay_apart():
    found, _ = Run().steps("a = []; box_a = [a]; b = []; box_b = [b]").restored()
    assert found["box_a"][0] is found["a"] is not found["b"] is found["box_b"][0]


def test_a_group_that_is_only_read_is_not_written_again():
    run = Run().steps("rows = [[1]]; box = [rows]; same = rows", "n = len(box) + len(same)")
    assert sum('"rows":{' in record for record in run.journal) == 1


def test_what_refers_to_the_users_variable_is_saved_again_once_that_is_replaced():
    found, outcome = Run(rows=[1]).steps("same = rows; box = [rows]", "rows = [2]").restored()
    assert found["same"] is found["box"][0] == [1] and found["rows"] == [2] and not outcome.lost


def test_a_member_that_was_kept_is_named_as_no_longer_shared():
    assert Run().steps("rows = [1]; box = [rows]").restored(rows=[1])[1].unshared == ["box and rows"]


def test_attributes_that_a_tables_pickle_would_drop_come_back():
    run = Run(np=np, pd=pd).steps(
        "class Metres(np.ndarray): pass\nx = np.ones(2).view(Metres); x.unit = 'm'\ndf = pd.DataFrame(); df.rate = 2"
    )
    found, _ = run.restored()
    assert (found["x"].unit, found["df"].rate) == ("m", 2)


def as_of_format_2(run):
    """Give a run's variables fingerprints that no scheme of today takes."""

    def older(fingerprint):
        return "=" + hashlib.md5(fingerprint.encode()).hexdigest()

    journal = [re.sub(r"=[0-9a-f]{32}\.\d+", lambda found: older(found[0]), record) for record in run.journal]
    run.run_changes = functools.reduce(RunChanges.after, map(StepChanges.model_validate_json, journal), RunChanges())
    return run


def test_an_older_run_overwrites_only_what_its_snapshots_show_to_be_as_it_found_it():
    run = as_of_format_2(Run(a=[0], b=[0], c=[0]).steps("a = [1]; b = [1]; c = [1]; new = [1]"))
    found = {"a": [0], "b": [1], "c": [7]}
    files = signed_files.SignedFiles(FOLDER), signed_files.SignedFiles(run.folder.former)
    outcome = Restorer(found, run.run_changes, files[0], Reader(found), former=files[1]).run()
    assert found == {"a": [1], "b": [1], "c": [7], "new": [1]}
    assert (sorted(outcome.restored), outcome.conflicts) == (["a", "new"], ["c"])


def test_an_older_run_overwrites_and_deletes_nothing_that_cannot_be_checked():
    run = as_of_format_2(Run(a=[10], b=[10], read=[10]).steps("a = [len(read)]; del b"))
    found, outcome = run.restored(a=[7], b=[7])
    assert found == {"a": [7], "b": [7]} and outcome.conflicts == ["a", "b"]
    assert run.compared(read=[7]).unknown_variables() == ["read"]


def test_a_figure_and_its_axes_come_back_as_one():
    found, outcome = Run().steps("from matplotlib.figure import Figure\nfig = Figure()\nax = fig.gca()").restored()
    assert found["fig"].axes == [found["ax"]] and not outcome.unshared


def test_parts_shared_with_the_users_variable_are_named():
    run = Run(rows=[{"x": 1}]).steps("late = list(rows)")
    assert run.restored(rows=[{"x": 1}])[1].unshared == ["late and rows"]


def test_a_variable_that_cannot_be_saved_does_not_cost_its_group():
    run = Run(threading=threading).steps("a = [[1]]\nb = [a[0], threading.Lock()]")
    assert run.restored()[0]["a"] == [[1]] and list(run.run_changes.unsaved) == ["b"]


def test_saving_an_array_does_not_copy_it():
    run, array = Run(), np.ones(4_000_000)
    run.namespace["make"] = weakref.ref(array)
    tracemalloc.start()
    run.steps("array = make()")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert run.run_changes.saved["array"].size > array.nbytes > 4 * peak


def test_a_trivial_step_records_and_writes_nothing():
    assert Run(x=1).steps("1 + 1").journal == ["{}", "{}"]
    assert not Path("store").exists()


def test_what_cannot_be_saved_is_named_and_no_file_is_touched(monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", "not-a-real-token")
    run = Run(limit=5000).steps(
        "import os, sqlite3\nout = open('kept', 'w'); out.write('text'); out.close()\nheld = [out]\nsame = out\n"
        "db = sqlite3.connect(':memory:'); stream = (n for n in [1]); big = bytes(9000); small = 1\n"
        "headers = {'a': 'Bearer ' + os.environ['SERVICE_TOKEN']}"
    )
    found, outcome = run.restored()
    assert set(outcome.lost) == set(run.run_changes.unsaved) == {"out", "held", "same", "db", "stream", "big"}
    assert found["headers"] == {"a": "Bearer not-a-real-token"}
    assert "limit" in outcome.lost["big"]
    assert found["small"] == 1
    assert Path("kept").read_text() == "text"


def test_a_limit_of_zero_saves_nothing():
    assert Run(limit=0).steps("x = 1").run_changes.unsaved == {"x": "saving variables is switched off"}
    assert not FOLDER.exists()


def test_a_full_disk_is_noted_and_leaves_no_draft(monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    run = Run().steps("x = 1")
    monkeypatch.setattr(os, "fsync", full)
    run.steps("x = 2")
    assert "No space" in str(run.observer.latest.failure)
    assert list(run.run_changes.unsaved) == ["x"]
    assert not list(FOLDER.iterdir())


@pytest.mark.parametrize(
    ("harm", "reason"),
    [
        (lambda path, patch: path.write_bytes(path.read_bytes()[:60] + path.read_bytes()[:59:-1]), "damaged"),
        (lambda path, patch: path.write_bytes(path.read_bytes()[:30]), "damaged"),
        (lambda path, patch: path.unlink(), "missing"),
        (lambda path, patch: patch.setenv("XDG_STATE_HOME", str(Path("other").absolute())), "another user"),
        (lambda path, patch: patch.setattr(np, "__version__", "0.1"), "this kernel has 0.1"),
    ],
)
def test_a_bad_snapshot_is_not_unpickled(harm, reason, monkeypatch):
    run = Run(np=np).steps("x = ['text', np.ones(1)]")
    harm(FOLDER / run.run_changes.saved["x"].file, monkeypatch)
    monkeypatch.setattr("jazz_nb.values.snapshots.pickling.load", lambda *_: pytest.fail("unpickled"))
    assert reason in run.restored()[1].lost["x"]


def test_a_forged_journal_loads_and_imports_nothing():
    run = Run().steps("x = 1")
    name = run.run_changes.saved["x"].file
    (FOLDER / name).rename(FOLDER.parent / name)
    run.commit(StepChanges(bound={"x": Saved(file=f"../{name}"), "y": Saved(alias="y")}, modules={"z": "this 00"}))
    found, outcome = run.restored()
    assert not found
    assert set(outcome.lost) == {"x", "y", "z"}


def test_the_key_is_private():
    Run().steps("x = 1")
    key = Path(os.environ["XDG_STATE_HOME"], "jazz_nb", "snapshot.key")
    assert key.stat().st_mode & 0o777 == 0o600


def test_inputs_are_the_variables_read_even_through_a_function():
    run = Run(os=os, rows=[1], rate=2, unread=0, overwritten=0)
    exec("def scaled(): return rate", run.namespace)
    run.steps("rows.append(scaled()); overwritten = os.sep")
    assert run.stale(rows=[1], rate=2, unread=9, overwritten=9) == run.stale(rows=[1, 2]) == []
    assert run.stale(rows=[5], rate=3) == ["the variable rate", "the variable rows"]
    assert run.missing() == ["rate", "rows", "scaled"]
    assert run.restored()[0]["os"] is os


@pytest.mark.parametrize(
    ("code", "touched", "stale"),
    [
        ("pd.read_csv('a' + '.csv')", "a.csv", ["the file a.csv"]),
        ("read_in_c = len('a.csv')", "a.csv", ["the file a.csv"]),
        ("t = threading.Thread(target=Path('a' + '.csv').read_text); t.start(); t.join()", "a.csv", ["the file a.csv"]),
        ("os.listdir('data'); Path('data/own').write_text('')", "data/new", ["the folder data"]),
        ("import glob; glob.glob('data/*.csv')", "data/new.csv", ["the files matching data/*.csv"]),
        ("list(Path('data').glob('*.csv'))", "data/new.txt", []),
        ("Path('a.csv').write_text('own'); Path('a.csv').read_text()", "a.csv", []),
        ("Path('a.csv').write_text(Path('a.csv').read_text() + '2')", "a.csv", ["the file a.csv"]),
        ("import colorsys; Path(os.__file__).read_text(); open('store/note', 'a+').close()", "store/note", []),
    ],
)
def test_files_that_were_read_are_inputs_and_the_runs_own_changes_do_not_count(code, touched, stale):
    Path("data").mkdir()
    Path("store").mkdir()
    Path("a.csv").write_text("x\n1\n")
    run = Run(os=os, pd=pd, Path=Path, threading=threading).steps(code)
    assert run.stale() == [] and not run.run_changes.unchecked
    Path(touched).write_text("changed")
    assert run.stale() == stale


def test_databases_processes_and_the_network_are_unchecked():
    with socket.create_server(("127.0.0.1", 0)) as server, closing(sqlite3.connect(":memory:")) as db:
        run = Run(db=db, port=server.getsockname()[1]).steps(
            "db.execute('select 1')",
            "import subprocess, sys; subprocess.run([sys.executable, '-Sc', ''])",
            "import socket; socket.create_connection(('127.0.0.1', port)).close()",
        )
    assert run.run_changes.unchecked == ("a database", "a process", "the network")


def test_what_another_thread_does_is_not_the_runs():
    go = threading.Event()
    other = threading.Thread(target=lambda: go.wait() and subprocess.run([sys.executable, "-Sc", ""], check=True))
    other.start()
    assert Run(go=go, other=other).steps("go.set(); other.join()").run_changes.unchecked == ()


def test_a_real_kernels_own_doings_are_neither_inputs_nor_variables(kernel):
    cell = kernel.run(IN_KERNEL)
    assert not cell.error
    assert cell.printed == "['ax', 'fig', 'plt'] [] () {} {} {}\n('a process',)"
