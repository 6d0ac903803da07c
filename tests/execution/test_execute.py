"""The `python` tool. Each behaviour is checked in a plain process and in a real kernel."""

import faulthandler
import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest

from support.kernel import until
from support.provider import Answer, code
from support.script import play, py, results, told


@pytest.fixture(params=["process", "kernel"])
def told_of(request):
    if request.param == "process":
        return told
    kernel, provider = request.getfixturevalue("kernel"), request.getfixturevalue("provider")

    def in_kernel(*sources):
        provider.play(*map(code, sources), "ok")
        cell = kernel.run("%%agent\nGo.")
        assert {output.output_type for output in cell.outputs} == {"display_data"}, "an output leaked into the cell"
        return provider.seen[-1].results

    return in_kernel


EXACTLY = {
    "x = 6\nx * 7": "42",
    "x * 7;": "(no output)",
    "x * 7 ;  # silenced\n\n# still": "(no output)",
    "x; ';'  # shown;": "';'",
    "None": "(no output)",
    "# nothing": "(no output)",
    "print('a', end=''); 'b'": "a\n'b'",
    "!echo shell {x}": "shell 6",
    "lines = !echo a b\nlines[0]": "'a b'",
    "%%bash\necho bash >&2": "bash",
    "%%capture c\nprint('hidden')": "(no output)",
    "c.stdout": "'hidden\\n'",
    "import asyncio\nawait asyncio.sleep(0, 'awaited')": "'awaited'",
    "import os, sys\nos.system('echo a'); print('b'); os.system('echo c >/dev/stderr');": "a\nb\nc",
    "import subprocess\nsubprocess.run(['echo', 'handed'], stdout=sys.stdout);": "handed",
    "import ctypes\nctypes.CDLL(None).puts(b'from C');": "from C",
    "from threading import Thread\nt = Thread(target=print, args=['thread']); t.start(); t.join()": "thread",
    "for n in range(1000): print(f'\\r{n} of 999', end='', file=sys.stderr)": "999 of 999",
    "print('\\x1b[31mred\\x1b[0m', end='\\r\\n')": "red",
    "from IPython.display import *\ndisplay(Markdown('**md**'), HTML('<b>a &amp; b</b>'))": "**md**\na & b",
    "display(HTML('<img src=\"data:image/png;base64,iVBORw0KGgo=\">'))": "<IPython.core.display.HTML object>",
    "h = display('old', display_id=True); h.update('new')": "'new'",
    "print('gone'); clear_output(wait=True); print('kept'); clear_output(wait=True)": "kept",
    "if __name__ == '__main__': print('main')": "main",
    "import dataclasses\n@dataclasses.dataclass\nclass P: n: int\nP(1)": "P(n=1)",
    "subprocess.run(['cat'], capture_output=True).stdout": "b''",
}


def test_it_takes_what_a_cell_takes(told_of):
    assert dict(zip(EXACTLY, told_of(*EXACTLY), strict=True)) == EXACTLY


ENDINGS = {
    "1 / 0": "ZeroDivisionError: division by zero",
    "def f(:": "SyntaxError: invalid syntax",
    "%nonsense": "not found.",
    "input('Name?')": "Make an assumption and go on.",
    "import getpass; getpass.getpass()": "Make an assumption and go on.",
    "exit()": "just give your answer.",
    "quit(3)": "just give your answer.",
    "import sys; sys.exit(3)": "SystemExit: 3",
    "raise KeyboardInterrupt": "KeyboardInterrupt",
    "def f(): f()\nf()": "maximum recursion depth exceeded",
    "class Bad(Exception):\n    def __str__(self): 1 / 0\nraise Bad": "<exception str() failed>",
    "class Shy:\n    def __repr__(self): raise ValueError('no repr')\nShy()": "ValueError: no repr",
    "open('s.py', 'w').write('[][0]')\n%run s.py": "IndexError: list index out of range",
    "import io; sys.stdout.close(); sys.stdout = io.StringIO()": "(no output)",
    "print('still here')": "still here",
}


def test_an_error_goes_to_the_model_and_the_session_goes_on(told_of):
    for (source, ending), result in zip(ENDINGS.items(), told_of(*ENDINGS), strict=True):
        assert result.endswith(ending), source
        assert "\x1b" not in result, source
        assert "jazz_nb/" not in result, source


def test_a_traceback_shows_the_lines_of_earlier_steps(told_of):
    assert "return {}['key']" in told_of("def f():\n    return {}['key']", "f()")[1]


def test_a_flood_of_text_keeps_its_order_among_other_outputs():
    flood = "import os, sys\nfrom IPython.display import clear_output\nfor n in range(3_000): print('gone', n)\n"
    rest = "print('a'); os.system('echo b'); print('c'); print('d', file=sys.stderr); display(5); print('f')"
    assert told(f"{flood}if n: print(n); clear_output(); {rest}") == ["a\nb\nc\nd\n5\nf"]


def test_help_and_timing_are_output(told_of):
    help_text, timed = told_of("len?", "%%time\ny = 5\ny + 1")
    assert "Return the number of items" in help_text
    assert "Wall time" in timed
    assert timed.endswith("6")


@pytest.mark.parametrize("ending", ["pass", "sys.exit(0)", "exit()", "1 / 0"])
def test_a_forked_child_never_returns_into_the_loop(told_of, ending):
    fork = f"import os, sys\nif pid := os.fork(): os.waitpid(pid, 0)\nelse: print('child'); {ending}"
    assert "child" in told_of(fork, "with open('log', 'a') as log: log.write('once')")[0]
    assert Path("log").read_text() == "once"


def test_each_figure_is_shown_once(told_of):
    found = told_of(
        "import matplotlib.pyplot as plt\nplt.plot([1, 2]); plt.show(); print('between'); plt.plot([2, 1]);",
        "figure, axes = plt.subplots(); axes.plot([1, 3]); figure",
        "plt.title('$\\\\broken$');",
        "plt.get_fignums()",
    )
    assert [result.count("[figure") for result in found[:2]] == [2, 1]
    assert "]\nbetween\n[" in found[0]
    assert "ValueError" in found[2]
    assert found[3] == "[]"


def test_a_server_that_a_call_starts_outlives_it(told_of):
    start = "import subprocess, time\nserver = subprocess.Popen('sleep 0.3; echo late; exit 7', shell=True)"
    assert told_of(start, "server.wait()")[1] == "7"


def test_a_slow_call_is_cut_off_with_its_children():
    child = "import subprocess\np = subprocess.Popen(['sleep', '600']); print(p.pid, flush=True); p.wait()"
    sources = [
        child,
        "while True: pass",
        "!sleep 600",
        "import os; os.system('sleep 600')",
        "import asyncio; await asyncio.sleep(600)",
    ]
    found = told(*sources, tool_timeout=0.3)
    assert all("timed out" in result for result in found)
    pid = int(found[0].split()[0])
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


@pytest.mark.parametrize(
    ("cause", "timeout", "status"),
    [("pass", 1, "done"), ("import jazz_nb; jazz_nb.list_runs()[0].stop()", 60, "stopped")],
    ids=["a timeout", "Stop"],
)
def test_a_sleep_is_woken_as_on_windows(monkeypatch, cause, timeout, status):
    """There, a sleep waits for an event that only the signal's handler in C sets.

    `faulthandler` stands in for that handler: it too hears only of a real signal, and then writes to a pipe.
    """
    monkeypatch.delattr(signal, "pthread_kill")
    event, setter = os.pipe()
    sleep = (
        "import faulthandler, select, signal\n"
        f"faulthandler.register(signal.SIGINT, {setter}, all_threads=False, chain=True)\n"
        f"{cause}\n"
        f"select.select([{event}], [], [], 30)\n"
        "while True: pass"
    )
    try:
        run = play(py(sleep, timeout=timeout))
    finally:
        faulthandler.unregister(signal.SIGINT)
        os.close(setter)
    with os.fdopen(event, "rb") as pipe:
        assert pipe.read(), "the sleep was waited out"
    assert run.status == status
    assert "part-done" in results(run)[0]


def test_the_model_may_ask_for_a_longer_timeout():
    assert results(play(py("import time; time.sleep(0.4); 1", timeout=30), tool_timeout=0.1)) == ["1"]


def test_a_busy_loop_times_out_on_any_thread():
    found = []
    thread = threading.Thread(target=lambda: found.extend(told("print('began')\nwhile True: pass", tool_timeout=0.2)))
    thread.start()
    thread.join()
    assert found[0].startswith("began")
    assert "timed out" in found[0]


def test_the_hosting_program_is_left_as_it_was():
    program = """
import builtins, logging, signal, sys, IPython
from jazz_nb import Agent
from jazz_nb.testing import ScriptedModel
def look():
    return sys.modules["__main__"], sys.stdout, sys.stdin, sys.excepthook, set(vars(builtins)), signal.getsignal(2)
before, namespace = look(), {}
step = ("python", {"code": "import logging; logging.basicConfig(); logging.warning('inside'); n = 1"})
Agent(model=ScriptedModel([step, "ok"]), namespace=namespace, approval="never").run("Go.")
logging.warning("outside")
print(look() == before, IPython.get_ipython(), [name for name in namespace if not name.startswith("__")])
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("True None ['logging', 'n']\n", "WARNING:root:outside\n")


def test_the_code_runs_on_the_cells_thread_and_leaves_its_history_alone(kernel, provider):
    kernel.run("import sqlite3; db = sqlite3.connect(':memory:')")
    provider.play(code("import asyncio; await asyncio.sleep(0); db.execute('select 43').fetchone()"), "ok")
    look = "print(len(In), len(Out), get_ipython().execution_count)"
    before = list(map(int, kernel.run(look).printed.split()))
    kernel.run("%%agent\nGo.")
    assert provider.seen[-1].results == ["(43,)"]
    assert list(map(int, kernel.run(look).printed.split())) == [before[0] + 2, before[1], before[2] + 2]


def test_the_users_own_plots_still_appear_afterwards(kernel, provider):
    provider.play(code("import matplotlib.pyplot as plt\nfrom matplotlib.pyplot import show\nplt.plot([1]);"), "ok")
    kernel.run("%%agent\nGo.")
    assert "image/png" in kernel.run("plt.plot([2]); show()").shown


def test_another_namespace_in_a_kernel_is_kept_apart(kernel, provider):
    provider.play(code("%time y = x + 1\nz = !echo {y}"), "ok")
    cell = kernel.run(
        "from jazz_nb import Agent; own = {'x': 1}; Agent(namespace=own).run('Go.'); print(own['z'], 'y' in dir())"
    )
    assert cell.printed == "['2'] False"


def test_jupyters_interrupt_stops_a_call_and_leaves_a_valid_history(kernel, provider):
    sleeping = "print('began'); open('asleep', 'w'); import time; time.sleep(600)"
    provider.play(Answer(calls=[("python", {"code": sleeping}), ("python", {"code": "1"})]))
    cell = kernel.start("%%agent\nGo.")
    until(Path("asleep").exists)
    kernel.manager.interrupt_kernel()
    assert "stopped" in kernel.finish(cell).error
    cut_off, unstarted = json.loads(kernel.run("import json; print(json.dumps(_agent.messages[-2:]))").printed)
    assert cut_off["content"].startswith("began")
    assert "part-done" in cut_off["content"]
    assert "Not run" in unstarted["content"]


def test_jupyters_interrupt_leaves_a_stalled_stream_and_keeps_its_text(kernel, provider):
    provider.play(Answer("Halfway there.", hold=(hold := threading.Event())))
    cell = kernel.start("%%agent\nGo.")
    kernel.expect(cell, lambda message: "Halfway" in str(message["content"]))
    kernel.manager.interrupt_kernel()
    assert "Halfway" in kernel.finish(cell).shown["text/plain"]
    assert "stopped" in cell.error
    hold.set()


def test_no_descriptor_or_thread_is_leaked():
    told("1")
    descriptors, threads = psutil.Process(os.getpid()).num_fds(), threading.active_count()
    told(*(f"print({n})" for n in range(30)))
    assert until(lambda: psutil.Process().num_fds() <= descriptors and threading.active_count() <= threads, 10)
