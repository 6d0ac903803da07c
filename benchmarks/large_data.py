"""What watching a step costs on large data, as ratios of CPU time: large_data.py [TIMES ...].

Each measure is taken at its usual size multiplied by each of TIMES, in a process of its own.
"""

import os
import pickle
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from jazz_nb import Agent, list_runs
from jazz_nb.testing import ScriptedModel


def cpu(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def run(variables: dict[str, Any], *codes: str, store: str = ".jazz") -> float:
    model = ScriptedModel([*(("python", {"code": code}) for code in codes), "Done."])
    return cpu(lambda: Agent(model=model, namespace=variables, approval="never", store=store).run("Go."))


def peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def text_frame(times: int) -> str:
    names = pd.Series([f"customer-{number:07}" for number in range(100_000)])
    text = pd.concat([names + str(part % 10) for part in range(40 * times)], ignore_index=True).to_frame()
    size = text.memory_usage(deep=True).sum()
    numbers = pd.DataFrame({"x": np.arange(size // 8)}, copy=False)
    before = peak_memory()
    ratio = run({"df": text}, "df.shape") / run({"df": numbers}, "df.shape")
    added = (peak_memory() - before) / size
    return (
        f"{len(text):,} rows of text over numbers of that size: {ratio:.2f}; memory added over the frame: {added:.3f}"
    )


def records(times: int) -> str:
    rows = [{"id": number, "name": f"user {number}", "tags": [number]} for number in range(300_000 * times)]
    ratio = run({"rows": rows}, "len(rows)") / cpu(lambda: pickle.dumps(rows))
    return f"{len(rows):,} records over pickling them: {ratio:.1f}"


def many_variables(times: int) -> str:
    counts = 300 * times, 3_000 * times
    few, many = (run({}, f"globals().update((f'v{{n}}', [n]) for n in range({count}))") for count in counts)
    return f"{counts[1]:,} variables over {counts[0]:,}: {many / few:.1f}"


def listing(times: int) -> str:
    steps = [f"print({number})" for number in range(20)]
    made = sum(run({}, *steps, store="many") for _ in range(100 * times))
    listed = cpu(lambda: [(each.name, each.status) for each in list_runs("many")])
    return f"listing {100 * times:,} runs over making them: {listed / made:.4f}"


def many_files(times: int) -> str:
    Path("logs").mkdir()
    for number in range(50_000 * times):
        Path(f"logs/{number}.json").write_text(f'{{"id": {number}, "level": "info", "text": "{"served " * 20}"}}')
    code = "import json, pathlib\nprint(sum(json.loads(p.read_text())['id'] for p in pathlib.Path('logs').iterdir()))"
    alone = min(cpu(lambda: exec(code.replace("print", ""), {})) for _ in range(2))
    return f"reading {50_000 * times:,} files over reading them without the agent: {run({}, code) / alone:.2f}"


MEASURES = {measure.__name__: measure for measure in (text_frame, records, many_variables, listing, many_files)}

if __name__ == "__main__":
    if sys.argv[1:2] and sys.argv[1] in MEASURES:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            os.environ["XDG_STATE_HOME"] = folder
            run({"df": pd.DataFrame({"x": ["warming up"]})}, "df.shape")
            print(MEASURES[sys.argv[1]](int(sys.argv[2])))
    else:
        for times in sys.argv[1:] or ["1", "10"]:
            for name in MEASURES:
                subprocess.run([sys.executable, __file__, name, times], check=True)
