"""How jazz_nb holds up in long runs and with large results: scale.py [MEASURE ...]."""

import argparse
import contextlib
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import loops
import psutil
from jupyter_client.manager import run_kernel
from loopback import Server, printing


def long_runs() -> Iterator[str]:
    for steps in (1_000, 10_000):
        yield _long_run(steps)


def _long_run(steps: int) -> str:
    memory: dict[int, float] = {}

    def note(step: int) -> None:
        if step in (1_000, steps):
            memory[step] = psutil.Process(process.pid).memory_info().rss / 1e6

    with Server(printing(steps, note)) as server:
        process = subprocess.Popen([sys.executable, loops.__file__, "jazz_nb", server.url], stderr=subprocess.PIPE)
        complaint = process.communicate()[1]
    assert process.returncode == 0, complaint
    stored = max(Path(".jazz").glob("runs/*/journal.db")).stat().st_size / 1e6
    return (
        f"{steps:,} steps: {server.mean_step(steps):.1f} ms a step, late over early {server.late_over_early():.2f}, "
        f"{stored:.1f} MB stored, memory {memory[steps] - memory[1_000]:+.0f} MB since step 1,000"
    )


def panel() -> Iterator[str]:
    """In a real kernel, with the panel and with a view that shows nothing, in turns."""
    unseen = "import jazz_nb.agent, jazz_nb.views.live as live; jazz_nb.agent.view_for = lambda *_, **__: live.Unseen()"
    rounds = [[_in_a_kernel(setup, 1_000) for setup in ("", unseen)] for _ in range(3)]
    shown, hidden = (statistics.median(each[side][0] for each in rounds) for side in (0, 1))
    yield f"1,000 steps: {shown:.1f} ms a step with the panel, {hidden:.1f} without: {shown / hidden - 1:+.0%}"
    sizes = rounds[0][0][1]
    yield f"{len(sizes):,} messages to the panel, the largest of {max(sizes) / 1e3:.0f} kB"


def _in_a_kernel(setup: str, steps: int) -> tuple[float, list[int]]:
    sizes: list[int] = []

    def note(message: dict[str, Any]) -> None:
        if message["msg_type"] == "comm_msg" and message["content"]["data"].get("method") == "custom":
            sizes.append(len(str(message["content"])))

    with Server(printing(steps)) as server, run_kernel() as kernel:
        program = f"{setup}\nimport runpy; runpy.run_path({loops.__file__!r})['jazz_nb']({server.url!r})"
        assert kernel.execute_interactive(program, output_hook=note, allow_stdin=True)["content"]["status"] == "ok"
    return server.mean_step(steps), sizes


def loading() -> Iterator[str]:
    shell = "from IPython import InteractiveShell; shell = InteractiveShell.instance()"
    offline = "import os; os.environ.update(LITELLM_LOCAL_MODEL_COST_MAP='True', LITELLM_OFFLINE_MODE='true')"
    ours = statistics.median(_seconds(shell, "shell.run_line_magic('load_ext', 'jazz_nb')") for _ in range(3))
    theirs = statistics.median(_seconds(offline, "import litellm") for _ in range(3))
    yield f"%load_ext: {ours:.2f} s, which is {ours / theirs:.3f} of importing litellm ({theirs:.1f} s)"


def reopening() -> Iterator[str]:
    setup = (
        "from jazz_nb import Agent, open_run; from jazz_nb.testing import ScriptedModel\n"
        "steps = [('python', {'code': f'print({n}, \"batch \" * 75)'}) for n in range(999)]\n"
        "model = ScriptedModel([*steps, 'So far.', 'Done.']); Agent(model=ScriptedModel(['Warm.'])).run('Go.')"
    )
    _seconds(setup, "Agent(model=model, max_iterations=1000).run('Go.', name='long')")
    opening = _seconds(setup, "assert open_run('long').iterations == 1000")
    resuming = _seconds(setup, "assert Agent(model=model, max_iterations=2000).resume('long').status == 'done'")
    yield f"A run of 1,000 steps: opened in {opening:.2f} s, resumed and finished in {resuming:.2f} s"


def large_results() -> Iterator[str]:
    for megabytes in (1, 10, 100):
        code = f"for _ in range({megabytes * 10}): print(('x' * 99 + chr(10)) * 1000, end='')"
        calls = [("python", {"code": code}), ("search_result", {"pattern": "y"}), ("read_result", {"ref": "r1"})]
        peak = _printed(
            "import resource; from jazz_nb import Agent; from jazz_nb.testing import ScriptedModel\n"
            f"run = Agent(model=ScriptedModel([*{calls!r}, 'Done.'])).run('Go.')\n"
            f"assert run.status == 'done' and '{megabytes},000,000 characters' in str(run.messages)\n"
            "print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3)"
        )
        yield f"A result of {megabytes} MB, printed, searched and read: {peak:.0f} MB of memory at the peak"


def _seconds(setup: str, statement: str) -> float:
    return _printed(
        f"import time\n{setup}\nstart = time.perf_counter()\n{statement}\nprint(time.perf_counter() - start)"
    )


def _printed(program: str) -> float:
    return float(subprocess.check_output([sys.executable, "-c", program]))


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (long_runs, panel, loading, reopening, large_results)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="*", default=list(measures), help=", ".join(measures))
    for name in parser.parse_args().measures:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            for line in measures[name]():
                print(line, flush=True)
