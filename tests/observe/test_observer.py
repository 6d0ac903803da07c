"""Each statement has its record. The user's values are held or asked about, and their threads' changes are theirs."""

import sys
import threading

import numpy as np
import pytest

from jazz_nb import Agent, kernel_state
from jazz_nb.observe import statements
from jazz_nb.testing import ScriptedModel
from jazz_nb.undo import holding
from jazz_nb.views.transcript import Transcript

from support.provider import code
from support.script import py, results
from support.witness import run_cell


def started(cell, *steps, **settings):
    namespace = run_cell(cell, {"__name__": "__main__"})
    agent = Agent(model=ScriptedModel([*map(py, steps), "Done."]), namespace=namespace, check_answer="off", **settings)
    return namespace, agent, agent.run("Go.")


def records(cell, step):
    *_, run = started(cell, step, approval="never")
    found = Transcript.read(run._handle.folder).ran_steps[0].result.lineage.statements
    return [record.model_dump(exclude_defaults=True) for record in found]


# The record of each statement


def test_each_statement_says_what_it_read_bound_changed_wrote_and_showed():
    cell = "rows, rate = [[1]], 2\ndef scaled(x): return x * rate"
    step = "n = scaled(1)\nfirst = rows[0]\nprint(n)\nfirst.append(n)\nopen('a.txt', 'w').close()\nn\n1 / 0\nm = 1"
    assert records(cell, step) == [
        {"read": ("rate", "scaled"), "bound": ("n",)},
        {"read": ("rows",), "bound": ("first",), "aliases": {"first": ("rows",)}},
        {"read": ("n",), "printed": True, "lines": 1},
        {"read": ("first", "n"), "changed": ("first",)},
        {"wrote": ("a.txt",)},
        {"read": ("n",), "gave_a_value": True},
        {"was_cut_short": True},
    ]


def test_a_large_value_is_compared_once_and_blamed_on_all_that_reached_it(monkeypatch):
    monkeypatch.setattr(statements, "MOST_HASHED", 10_000)
    found = records("a, b = list(range(9_000)), list(range(9_000))", "len(a)\nlen(b)\na.reverse()")
    assert [record.get("perhaps_changed") for record in found] == [("a",), None, ("a",)]


@pytest.mark.parametrize(
    ("step", "shown"),
    [
        ("from __future__ import annotations\nn = 1\ndef f(x: Unknown): pass\nf.__annotations__", "'Unknown'"),
        ("import asyncio\ntask = asyncio.create_task(asyncio.sleep(0, 7))\nn = await task\nn * 6", "42"),
        ("print('ran' * 2)\nreturn 1", "SyntaxError"),
        ("print('ran' * 2)\nfrom __future__ import annotations", "SyntaxError"),
    ],
)
def test_the_statements_still_run_as_one_cell(step, shown):
    (result,) = results(started("", step)[2])
    assert shown in result and "ranran" not in result


def test_a_variable_that_is_bound_to_an_equal_value_again_stays_the_agents():
    assert started("import pandas as pd", *["table = pd.DataFrame({'x': [1]})"] * 3)[2].status == "done"


def test_a_change_under_a_magic_without_its_sign_is_seen(kernel, provider):
    provider.play(code("time rows.sort()"), "ok")
    kernel.run("rows = [2, 1]")
    kernel.run("%%agent --approval never\nGo.")
    assert not kernel.run("%agent undo\nassert rows == [2, 1]").error


# Held, or asked about

ARRAY = "import numpy as np\nX = np.arange(20_000.0)[::-1].copy()"
UNFORESEEN = "n = np.median(X, overwrite_input=True)"
LIST = "import operator\nrows = [[n] for n in range(3_000)]\nfirst = rows[0]"


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setattr(holding, "MOST_HELD", 10_000)


@pytest.mark.usefixtures("little_memory")
class TestAValueTooLargeToCopy:
    def test_to_measure_it_needs_no_copy(self):
        assert started(ARRAY, "print(X.shape, X.dtype, len(X))", snapshot_limit=0)[2].status == "done"

    def test_a_step_finds_it_writeable(self):
        *_, run = started(ARRAY, "print('is', X.flags.writeable and X[:5].flags.writeable)")
        assert "is True" in results(run)[0]

    @pytest.mark.parametrize("approval", ["never", "risky"])
    def test_it_is_copied_to_disk_and_the_step_runs_whole(self, approval):
        namespace, agent, run = started(ARRAY, "len(X)", f"{UNFORESEEN} + len(X)", approval=approval)
        assert run.status == "done" and namespace["X"][0] != 19_999
        agent.undo(run)
        assert namespace["X"][0] == 19_999

    def test_a_copy_that_no_step_needed_is_deleted(self):
        *_, run = started(ARRAY, "X.mean()", approval="never")
        assert not list(run._handle.folder.former.glob("*"))

    def test_it_is_put_back_with_its_aliases(self):
        namespace, agent, run = started(LIST, "operator.methodcaller('append', 1)(rows[0])")
        assert [change.name for change in run.changes] == ["first", "rows"]
        agent.undo(run)
        assert namespace["first"] == [0] and namespace["first"] is namespace["rows"][0]

    @pytest.mark.parametrize(("cell", "step"), [(LIST, "rows[0]"), (ARRAY, UNFORESEEN)])
    def test_one_that_cannot_be_held_at_all_asks(self, cell, step):
        *_, run = started(cell, step, snapshot_limit=100)
        assert run.status == "awaiting_approval" and "undo could not take that back" in run.answer
        assert started(cell, step, snapshot_limit=100, approval="never")[2].status == "done"


@pytest.mark.parametrize(("limit", "status"), [("1MB", "done"), (100, "awaiting_approval")])
def test_a_mapped_array_is_held_by_its_file_or_asked_about(limit, status):
    cell = f"{ARRAY}\nX.tofile('cells.bin')\nX = np.memmap('cells.bin', X.dtype)"
    _, agent, run = started(cell, UNFORESEEN, snapshot_limit=limit)
    assert run.status == status
    if status == "done":
        assert np.fromfile("cells.bin")[0] != 19_999
        agent.undo(run, force=True)
    assert np.fromfile("cells.bin")[0] == 19_999


def test_a_value_that_was_only_measured_is_put_back_with_its_part():
    namespace, agent, run = started(LIST, "operator.methodcaller('append', len(rows))(first)")
    agent.undo(run)
    assert namespace["first"] == [0] and namespace["first"] is namespace["rows"][0]


def test_a_value_with_a_sealed_part_is_put_back_with_its_aliases():
    cell = "import array, operator\ncounts = array.array('b', [1])\nbox = [counts]"
    namespace, agent, run = started(cell, "operator.methodcaller('append', 2)(box[0])")
    agent.undo(run)
    assert list(namespace["counts"]) == [1] and namespace["counts"] is namespace["box"][0]


@pytest.mark.parametrize("step", ["ax.set_title('new')", "fig.suptitle('new')"])
def test_an_open_figure_is_edited_and_put_back_as_the_very_figure(step):
    plt = pytest.importorskip("matplotlib.pyplot")
    fig, ax = plt.subplots()
    numbers = plt.get_fignums()
    namespace = {"__name__": "__main__", "fig": fig, "ax": ax}
    agent = Agent(model=ScriptedModel([py(step), "Done."]), namespace=namespace, check_answer="off", approval="never")
    run = agent.run("Go.")
    assert plt.get_fignums() == numbers and "new" in (ax.get_title(), fig.get_suptitle())
    agent.undo(run)
    assert namespace["fig"] is fig and namespace["ax"] is ax and plt.get_fignums() == numbers
    assert ax.get_title() == fig.get_suptitle() == ""
    fig.savefig("figure.png")
    plt.close(fig)


@pytest.mark.parametrize(
    ("beside", "is_put_back"),
    [("threading.Lock()", True), ("open(os.devnull)", True), ("queue.Queue()", False)],
)
def test_data_beside_a_handle_is_put_back_unless_other_data_is_hidden(beside, is_put_back):
    cell = f"import os, queue, threading\njob = {{'rows': [1], 'beside': {beside}}}"
    namespace, agent, run = started(cell, "job['rows'].append(2)", approval="never")
    undone = agent.undo(run)
    assert (namespace["job"]["rows"] == [1]) == ("job" in undone.restored) == is_put_back
    getattr(namespace["job"]["beside"], "close", int)()


def test_an_iterator_in_a_value_that_is_put_back_has_its_old_place():
    namespace, agent, run = started(
        "job = {'todo': iter([1, 2]), 'done': []}", "job['done'].append(next(job['todo']))", approval="never"
    )
    assert agent.undo(run).restored == ("job",)
    assert (list(namespace["job"]["todo"]), namespace["job"]["done"]) == ([1, 2], [])


def test_a_change_through_a_partial_function_is_listed_and_put_back():
    cell = "import functools\nrows = [1]\nadd = functools.partial(list.append, rows)"
    namespace, agent, run = started(cell, "add(2)")
    assert "rows" in agent.undo(run).restored
    namespace["add"](3)
    assert namespace["rows"] == [1, 3]


PARQUET = "import pyarrow as pa, pyarrow.dataset, pyarrow.parquet\npa.parquet.write_table(pa.table({'x': [1]}), 'a')\n"
ROWS = """import contextlib, sqlite3
with contextlib.closing(sqlite3.connect(':memory:')) as con:
    con.row_factory = sqlite3.Row
    data = con.execute('select 1 as x').fetchall()"""


@pytest.mark.parametrize(
    ("cell", "look"),
    [
        (f"{PARQUET}data = pa.dataset.dataset('a')", "data.to_table()"),
        (f"{PARQUET}data = pa.parquet.ParquetFile('a')", "data.read()"),
        (ROWS, "sum(row['x'] for row in data)"),
    ],
    ids=["dataset", "file", "rows"],
)
def test_reading_parquet_or_fetched_rows_neither_asks_nor_changes(cell, look):
    *_, run = started(cell, look)
    assert (run.status, run.changes) == ("done", [])


@pytest.mark.parametrize("base", ["Counter", "defaultdict"])
def test_an_attribute_of_a_mappings_subclass_is_compared_and_saved(base):
    cell = f"import collections\nclass Words(collections.{base}): pass\nwords = Words()\nwords['a'] = words.least = 1"
    namespace, agent, run = started(cell, "words.least = 2", approval="never")
    kernel_state.current.other_ownership = None  # as in a new kernel, which has only the snapshot
    agent.undo(run)
    assert (namespace["words"], namespace["words"].least) == ({"a": 1}, 1)


def test_an_edited_instance_is_restored_as_one_of_the_live_class():
    for _ in range(2):
        namespace = run_cell("class User: pass\nuser = User()", {"__name__": "__main__"})
        model = ScriptedModel([py("user.age = 1"), "Done."])
        Agent(model=model, namespace=namespace, check_answer="off", approval="never").run("Go.", name="job")
        assert namespace["user"].age == 1 and isinstance(namespace["user"], namespace["User"])


# A step answers for itself alone

FEEDER = """import threading
readings, count, mine, go = [], 0, [], threading.Event()
def feed(into):
    global count
    go.wait()
    into.append(1)
    count += 1
thread = threading.Thread(target=feed, args=[readings], daemon=True)
thread.start()"""
LET_IT_WORK = "go.set()\nthread.join()\n"


def test_what_only_the_users_thread_changed_is_not_listed_or_undone():
    namespace, agent, run = started(FEEDER, f"{LET_IT_WORK}n = len(readings) + count\nmine.append(n)", approval="never")
    assert {change.name for change in run.changes} - {"go", "thread"} == {"mine"}
    agent.undo(run)
    assert (namespace["readings"], namespace["count"], namespace["mine"]) == ([1], 1, [])


def test_what_it_changed_between_two_steps_is_not_the_next_ones():
    namespace = run_cell(FEEDER, {"__name__": "__main__"})

    def after_it_has_ended(messages):
        namespace["go"].set()
        namespace["thread"].join()
        return py("len(readings) + 1")

    model = ScriptedModel([py("len(readings)"), after_it_has_ended, "Done."])
    assert not Agent(model=model, namespace=namespace, check_answer="off").run("Go.").changes


@pytest.mark.parametrize(("force", "left"), [(False, [1, 2]), (True, [])])
def test_what_either_may_have_changed_is_named_and_undone_only_by_force(force, left):
    namespace, agent, run = started(FEEDER, f"{LET_IT_WORK}readings.append(2)", approval="never")
    assert "may have done that" in next(change.summary for change in run.changes if change.name == "readings")
    undone = agent.undo(run, force=force)
    assert namespace["readings"] == left and any("readings" in each for each in undone.remaining) != force


def test_what_a_widgets_callback_binds_on_another_thread_is_not_the_steps():
    cell = """import ipywidgets
limit, slider = 0, ipywidgets.IntSlider()
def moved(change):
    global limit
    limit = change.new
slider.observe(moved, 'value')"""
    namespace = run_cell(cell, {"__name__": "__main__"})
    namespace["turns"] = turns = threading.Barrier(2)
    done = threading.Event()

    def subshell():
        turns.wait()
        exec("slider.value = 7", namespace)
        turns.wait()
        done.wait()

    threading.Thread(target=subshell, daemon=True).start()
    agent = Agent(model=ScriptedModel([py("turns.wait()\nturns.wait()\nn = limit"), "Done."]), namespace=namespace)
    run = agent.run("Go.")
    done.set()
    assert namespace["n"] == 7 and "limit" not in [change.name for change in run.changes]


def test_what_a_task_on_the_users_own_event_loop_changed_is_not_the_steps():
    cell = """import asyncio, threading, time
ticks, loop = [], asyncio.new_event_loop()
async def feed():
    while True:
        await asyncio.sleep(0.005)
        ticks.append(1)
threading.Thread(target=loop.run_forever, daemon=True).start()
task = asyncio.run_coroutine_threadsafe(feed(), loop)
while not ticks: time.sleep(0.005)"""
    namespace, _, run = started(cell, "n = len(ticks)\ntime.sleep(0.2)")
    namespace["task"].cancel()
    namespace["loop"].call_soon_threadsafe(namespace["loop"].stop)
    assert run.status == "done" and not run.changes


@pytest.mark.parametrize(
    "setup",
    [
        "import feeder\nticks = feeder.ticks\ndef tick(): feeder.tick()",
        "from feeder import tick, ticks",
        """ticks, log = [], logging.Logger('feed')
class Counting(logging.Handler):
    def emit(self, record): ticks.append(1)
log.addHandler(Counting())
def tick(): log.error('tick')""",
    ],
    ids=["module", "function of a module", "log handler"],
)
def test_what_the_users_thread_changed_through_their_other_code_is_not_the_steps(setup, tmp_path, monkeypatch):
    (tmp_path / "feeder.py").write_text("ticks = []\ndef tick(): ticks.append(1)\n")
    monkeypatch.syspath_prepend(tmp_path)
    cell = f"""import logging, threading
{setup}
go = threading.Event()
thread = threading.Thread(target=lambda: go.wait() and tick(), daemon=True)
thread.start()"""
    namespace, agent, run = started(cell, f"{LET_IT_WORK}n = sum(ticks)", approval="never")
    sys.modules.pop("feeder", None)
    agent.undo(run)
    assert namespace["ticks"] == [1]


@pytest.mark.parametrize(
    "backlog",
    [
        "thread.backlog = [[[[[n]]]] for n in range(25_000)]",
        "for each in neighbours: each.backlog = [[[[[n]]] for n in range(200)] for _ in range(200)]",
    ],
    ids=["its own", "its neighbours'"],
)
def test_a_large_backlog_hides_nothing_that_a_thread_reaches(backlog):
    cell = f"""import threading
ticks, go = [], threading.Event()
def call(inner): return lambda: inner()
jobs, ready = [call(call(call(call(lambda: ticks.append(1)))))], threading.Event()
def work():
    tick = jobs.pop()
    ready.set(), go.wait(), tick()
thread = threading.Thread(target=work, daemon=True)
neighbours = [threading.Thread(target=go.wait, daemon=True) for _ in range(4)]
{backlog}
for each in [thread, *neighbours]: each.start()
ready.wait()"""
    namespace, agent, run = started(cell, f"{LET_IT_WORK}n = sum(ticks)", approval="never")
    agent.undo(run)
    assert namespace["ticks"] == [1]


def test_what_a_callback_on_the_users_own_event_loop_changed_is_not_the_steps():
    cell = """import asyncio, threading, time
ticks, loop = [], asyncio.new_event_loop()
def tick():
    ticks.append(1)
    loop.call_later(0.05, tick)
loop.call_soon(tick)
threading.Thread(target=loop.run_forever, daemon=True).start()
while not ticks: time.sleep(0.005)"""
    namespace, _, run = started(cell, "n = sum(ticks)\ntime.sleep(0.3)")
    namespace["loop"].call_soon_threadsafe(namespace["loop"].stop)
    assert run.status == "done" and not run.changes
