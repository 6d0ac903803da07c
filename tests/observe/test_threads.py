"""A step answers for its own threads and jobs, and for none of the user's."""

import asyncio
import os
import queue
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.pool import ThreadPool
from pathlib import Path

import psutil
import pytest
from IPython.display import display

from jazz_nb.execution import threads
from jazz_nb.execution.workspace import KernelWorkspace

from support.kernel import until
from support.provider import code as code_reply
from support.script import play, py, results

pytestmark = pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")  # of blocked threads


@pytest.fixture
def unforeseen(monkeypatch):
    """Nothing asks in advance, so only observation stands between a step and its effect."""
    monkeypatch.setattr(KernelWorkspace, "assess", lambda *_: ())


def save():
    print("saving")
    Path("out.txt").write_text("x")


def in_the_middle(action):
    """Return a function with which a step waits while a thread of the user's does something."""
    go, done = threading.Event(), threading.Event()
    threading.Thread(target=lambda: go.wait(60) and (action(), done.set()), daemon=True).start()
    return lambda: (go.set(), done.wait(20))[1]


@pytest.fixture
def workers():
    """The user's pools, event loop and queue, and a check that all of them still work."""
    loop, jobs = asyncio.new_event_loop(), queue.Queue()

    def serve():
        while job := jobs.get():
            try:
                job()
            except Exception as error:
                print(error)
            jobs.task_done()

    async def save_async():
        save()

    turning, serving = threading.Thread(target=loop.run_forever), threading.Thread(target=serve, daemon=True)
    turning.start()
    serving.start()
    with ThreadPoolExecutor(1) as pool, ThreadPool(1) as old_pool:
        pool.submit(int).result()
        named = {"pool": pool, "old_pool": old_pool, "loop": loop, "jobs": jobs, "save": save, "save_async": save_async}
        yield {"get": named.get}
        assert pool.submit(int).result(20) == old_pool.apply_async(int).get(20) == 0 and serving.is_alive()
    jobs.put(None)
    loop.call_soon_threadsafe(loop.stop)
    turning.join()
    loop.close()


SENT_AWAY = {
    "a thread": "import threading\nt = threading.Thread(target=get('save')); t.start(); t.join()",
    "a thread's thread": (
        "import threading\n"
        "def relay():\n    t = threading.Timer(0, get('save')); t.start(); t.join()\n"
        "t = threading.Thread(target=relay); t.start(); t.join()"
    ),
    "the user's pool": "get('pool').submit(get('save')).result()",
    "the user's ThreadPool": "get('old_pool').apply_async(func=get('save')).get()",
    "the user's loop": "import asyncio\nasyncio.run_coroutine_threadsafe(get('save_async')(), get('loop')).result()",
    "the user's queue": "get('jobs').put(lambda: get('save')()); get('jobs').join()",
    "a pool's initializer": (
        "from concurrent.futures import ThreadPoolExecutor\n"
        "with ThreadPoolExecutor(1, initializer=get('save')) as own: own.submit(int)"
    ),
}
sent_away = pytest.mark.parametrize("code", SENT_AWAY.values(), ids=SENT_AWAY)


@sent_away
def test_what_a_step_sends_to_another_thread_is_blocked(code, workers, unforeseen):
    run = play(py(code), namespace=workers, approval="risky")
    assert "out.txt, which was not approved" in results(run)[0] and not Path("out.txt").exists()


@sent_away
def test_what_a_step_sends_to_another_thread_is_captured_and_listed(code, workers):
    run = play(py(code), namespace=workers)
    assert "saving" in results(run)[0]
    assert [change.name for change in run.changes if change.kind == "file"] == ["out.txt"]


def test_a_callback_from_native_code_is_the_steps(unforeseen):
    def shout(value):
        save()
        return value

    code = "import polars as pl\npl.LazyFrame({'x': [1]}).map_batches(get()).collect(engine='streaming')"
    run = play(py(code), namespace={"get": lambda: shout}, approval="risky")
    assert "saving" in results(run)[0] and not Path("out.txt").exists()


def test_a_file_that_the_users_thread_writes_is_not_the_steps_even_if_native_code_reads_it():
    Path("out.txt").write_text("old")
    code = "import duckdb\nmeanwhile(); duckdb.sql(\"from read_csv('out.txt')\").fetchall()"
    assert not play(py(code), namespace={"meanwhile": in_the_middle(save)}).changes


def test_a_file_that_the_step_and_the_users_thread_both_write_is_unclear():
    run = play(py("open('out.txt', 'w').close(); meanwhile()"), namespace={"meanwhile": in_the_middle(save)})
    assert "may have" in run.changes[0].summary


def test_the_traceback_of_a_steps_thread_goes_to_the_model(monkeypatch):
    monkeypatch.setattr(threading, "excepthook", threading.__excepthook__)
    code = "import threading\nt = threading.Thread(target=lambda: 1 / 0); t.start(); t.join()"
    assert "ZeroDivisionError" in results(play(py(code)))[0]


def in_a_timer():
    timer = threading.Timer(0, save)
    timer.start()
    timer.join()


def in_a_pool():
    with ThreadPoolExecutor(1) as pool:
        pool.submit(save).result()


@pytest.mark.parametrize("action", [save, in_a_timer, in_a_pool])
def test_what_the_users_threads_do_is_neither_blocked_nor_captured_nor_listed(action, unforeseen, capsys):
    run = play(py("meanwhile()"), namespace={"meanwhile": in_the_middle(action)}, approval="risky")
    assert results(run) == ["True"] and not run.changes
    assert Path("out.txt").exists() and "saving" in capsys.readouterr().out


def test_what_the_users_thread_displays_is_not_sent():
    run = play(py("meanwhile()"), namespace={"meanwhile": in_the_middle(lambda: display("patient 4711"))})
    assert results(run) == ["True"]


def test_the_users_job_is_the_users_on_a_worker_that_the_step_started(unforeseen):
    with ThreadPoolExecutor(1) as pool:
        namespace = {"get": lambda: pool, "meanwhile": in_the_middle(lambda: pool.submit(save).result())}
        run = play(py("get().submit(int).result(); meanwhile()"), namespace=namespace, approval="risky")
    assert results(run) == ["True"] and Path("out.txt").exists()


def test_after_the_run_the_user_may_use_the_agents_pool_and_function(unforeseen):
    code = (
        "from concurrent.futures import ThreadPoolExecutor\n"
        "pool = ThreadPoolExecutor(1); pool.submit(int).result()\n"
        "def touch(): open('out.txt', 'w').close()"
    )
    play(py(code), namespace=(namespace := {}), approval="risky")
    with namespace["pool"] as pool:
        pool.submit(namespace["touch"]).result()
    assert Path("out.txt").exists()


LATE = "import threading\nlate = threading.Thread(target=get('later')); late.start()"


@pytest.fixture
def late():
    go = threading.Event()
    return {"get": {"go": go, "later": lambda: go.wait(20) and save()}.get}


@pytest.mark.parametrize("approval", ["risky", "irreversible"])
def test_a_thread_that_outlives_the_run_keeps_the_permit_of_its_step(approval, late, unforeseen):
    play(py(LATE), namespace=late, approval=approval)
    late["get"]("go").set()
    late["late"].join()
    assert not Path("out.txt").exists()


def test_a_task_that_outlives_the_run_keeps_the_permit_of_its_step(workers, unforeseen):
    go = threading.Event()
    workers["get"]("loop").call_soon_threadsafe(go.wait, 20)
    code = "import asyncio\nlate = asyncio.run_coroutine_threadsafe(get('save_async')(), get('loop'))"
    play(py(code), namespace=workers, approval="risky")
    go.set()
    assert "not approved" in str(workers["late"].exception(20)) and not Path("out.txt").exists()


def test_a_later_step_reports_what_an_earlier_steps_thread_did(late):
    run = play(py(LATE), py("get('go').set(); late.join()"), namespace=late)
    assert "saving" in results(run)[1]
    assert [change.name for change in run.changes if change.kind == "file"] == ["out.txt"]
    assert "leaves a thread running" in [effect.reason for effect in run._handle.state.effects]


def test_the_end_of_the_run_reports_what_a_thread_did_after_the_last_step(late):
    def answer(messages):
        late["get"]("go").set()
        late["late"].join()
        return "Done."

    run = play(py(LATE), answer, namespace=late)
    assert [change.name for change in run.changes if change.kind == "file"] == ["out.txt"]


def test_only_the_users_threads_are_listed_as_theirs(late):
    before = set(threads.users_threads())
    play(py(LATE), namespace=late)
    (mine := threading.Thread(target=late["get"]("go").wait)).start()
    assert set(threads.users_threads()) - before == {mine}
    late["get"]("go").set()
    late["late"].join()


def is_alive(pid):
    return psutil.pid_exists(pid) and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE


@pytest.mark.parametrize(
    "start",
    [
        "import subprocess; subprocess.run('echo $$ > pid; exec sleep 600', shell=True)",
        "import os; os.system('echo $$ > pid; exec sleep 600')",
        "!echo $$ > pid; exec sleep 600",
        "import os, time; os.system('sleep 600 & echo $! > pid'); time.sleep(600)",
    ],
)
def test_a_timeout_kills_the_steps_processes_and_spares_the_users(start):
    users = []
    meanwhile = in_the_middle(lambda: users.append(subprocess.Popen(["sleep", "600"])))
    try:
        run = play(py(f"meanwhile()\n{start}"), namespace={"meanwhile": meanwhile}, tool_timeout=2)
        assert "timed out" in results(run)[0] and is_alive(users[0].pid)
        assert until(lambda: not is_alive(int(Path("pid").read_text())), 10)
    finally:
        users[0].kill()
        users[0].wait()


@pytest.mark.parametrize("command", ["exit 0", "exit 3", "kill -TERM $$"])
def test_os_system_returns_in_a_step_what_it_returns_outside(command):
    assert results(play(py(f"import os; os.system({command!r})"))) == [str(os.system(command))]


PROGRAM = """
import os, subprocess, threading
from jazz_nb import Agent
from jazz_nb.testing import ScriptedModel
go = threading.Event()
def talk():
    go.wait(); print("printed", flush=True); subprocess.run(["echo", "child"]); os.system("echo system")
    if not (child := os.fork()): print("forked"); os._exit(0)
    os.waitpid(child, 0)
(talker := threading.Thread(target=talk)).start()
model = ScriptedModel([("python", {"code": "meanwhile(); print('own')"}), "Done."])
namespace = {"meanwhile": lambda: (go.set(), talker.join())}
print("told:", Agent(model=model, approval="never", namespace=namespace).run("Go.").messages[-2]["content"])
"""


@pytest.mark.slow
def test_in_a_script_the_users_thread_and_its_children_print_to_the_real_stdout():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert done.stdout.splitlines()[:5] == ["printed", "child", "system", "forked", "told: own"], done.stderr


USERS_THREADS = "from jazz_nb.execution import threads; [t for t in threads.users_threads() if t.name not in of_bash]"
BEATING = """
import threading
of_bash = [t.name for t in threading.enumerate() if "run_forever" in t.name]  # an earlier test's %%bash leaves one
go = threading.Event()
beat = threading.Thread(target=lambda: go.wait() and (print("patient 4711"), display("patient 4712")))
beat.start()
def meanwhile(): go.set(); beat.join()
"""


def test_in_a_kernel_the_users_thread_prints_to_the_notebook(kernel, provider):
    provider.play(code_reply("meanwhile(); print('own')"), code_reply(USERS_THREADS), "ok")
    cells = [kernel.run(source) for source in (BEATING, "%%agent\nGo.", "print(flush=True)")]
    shown = str([cell.outputs for cell in cells])  # which of them gets it is up to ipykernel
    assert provider.seen[-1].results == ["own", "[]"] and "patient 4711" in shown and "patient 4712" in shown


def test_after_a_step_in_a_kernel_the_users_cells_and_tasks_are_free(kernel, provider):
    step = "import asyncio, ipywidgets\ndisplay(ipywidgets.IntSlider()); print('x'); await asyncio.sleep(0)"
    provider.play(code_reply(step), "ok")
    kernel.run("%%agent --approval risky\nGo.")
    cell = kernel.run("async def save(): open('out.txt', 'w').close()\nawait asyncio.create_task(save())")
    assert not cell.error and Path("out.txt").exists()


LISTING_AMID_GARBAGE = """
import gc, threading
from jazz_nb.execution.threads import frames

def listing():
    for threshold in range(1, 40):
        gc.set_threshold(threshold)
        for _ in range(200):
            garbage = [threading.local()]
            garbage.append(garbage)
            del garbage
            assert (lambda: frames())()

listing()
"""


def test_listing_the_threads_does_not_freeze_when_a_collection_is_due():
    assert subprocess.run([sys.executable, "-c", LISTING_AMID_GARBAGE], timeout=60).returncode == 0
