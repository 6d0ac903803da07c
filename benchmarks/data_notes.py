"""How often ordinary code gets a data note, and what the notes cost on a large frame.

    python benchmarks/data_notes.py              the cost
    python benchmarks/data_notes.py FOLDER ...   the share of the steps of these notebooks that get a note

Notebooks are played as in `questions.py`, whose warnings apply. A cell that fails is not counted.
The cost is the least CPU time of a few rounds, with the notes and without. It is given as a share of the code's own
time, and of the whole step's, which also compares the variables that the code reaches.
"""

import argparse
import contextlib
import io
import re
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import questions

from jazz_nb import Agent
from jazz_nb.common.swap import swapped
from jazz_nb.data_notes.findings import Findings
from jazz_nb.data_notes.watching import watching
from jazz_nb.testing import ScriptedModel
from jazz_nb.values.adapters import adapter_for

ROUNDS = 5
CODES = [
    "frame.dropna()",
    "frame[frame.sky == 'sun']",
    "frame[frame.sky == 'Snow']",
    "frame[frame.x > 2]",
    "frame.merge(twice, on='sky')",
    "pd.to_numeric(frame.price, errors='coerce')",
    "frame.head(50_000).apply(lambda row: row.x + row['gaps'], axis=1)",
    "polar.drop_nulls()",
    "polar.filter(pl.col('sky') == 'Snow')",
    "polar.join(pl.from_pandas(twice), on='sky')",
    "polar.with_columns(pl.col('price').cast(float, strict=False))",
]


@contextlib.contextmanager
def noting():
    findings = Findings()
    with contextlib.ExitStack() as stack:
        for library in (pd, pl):
            for each in watching(library, adapter_for(library.DataFrame).watches(), findings, lambda: True):
                stack.enter_context(swapped(*each))
        yield findings


def cost(rows: int) -> None:
    dice = np.random.default_rng(0)
    x = dice.random(rows)
    texts = {"sky": dice.choice(["snow", "sun"], rows), "price": dice.choice(["1,200", "7", "8"], rows)}
    frame = pd.DataFrame({"x": x, "gaps": np.where(x < 0.9, np.nan, x), **texts})
    twice = pd.DataFrame({"sky": ["snow", "snow", "sun"], "code": [1, 2, 3]})
    namespace = {"pd": pd, "pl": pl, "frame": frame, "twice": twice, "polar": pl.from_pandas(frame)}

    def seconds(code: str, context) -> float:
        with context():
            started = time.process_time()
            eval(code, namespace)
            return time.process_time() - started

    def step_seconds(code: str) -> float:
        moments = []

        def script(messages: list[dict]) -> object:
            moments.append(time.process_time())
            return "Done." if len(moments) == 3 else ("python", {"code": f"len({code})"})

        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            Agent(model=ScriptedModel(script), namespace=dict(namespace), approval="never").run("Go.")
        return moments[2] - moments[1]  # the first step also takes in the variables

    for code in CODES:
        rounds = [(seconds(code, contextlib.nullcontext), seconds(code, noting)) for _ in range(ROUNDS)]
        plain, noted = map(min, zip(*rounds, strict=True))
        added, whole = noted - plain, min(step_seconds(code) for _ in range(2))
        print(f"{added * 1e3:+4.0f} ms: {added / noted:+4.0%} of the code, {added / whole:+4.0%} of the step  {code}")


def notes_of(code: str, shell) -> tuple[str, list[str]]:
    if any(hazard.kind == "network" for hazard in questions.assess(code, shell.user_ns, {})):
        raise questions.Refused  # native code would get past the guard
    source = shell.transform_cell(re.sub(r"(?m)^%matplotlib.*", "", code))
    with noting() as findings, contextlib.redirect_stdout(io.StringIO()):
        exec(compile(source, shell.compile.cache(source), "exec"), shell.user_ns)
    return code, [note.text for note in findings.notes]


def share(folders: list[Path], seconds: int) -> None:
    questions.prepare()
    for folder in folders:
        with tempfile.TemporaryDirectory(prefix="notes-") as scratch:
            paths = sorted(shutil.copytree(folder, Path(scratch).resolve() / "copy").rglob("*.ipynb"))
            steps = [step for path in paths for step in questions.steps_of(path, seconds, notes_of)]
        noted = [(code, notes) for code, notes in steps if notes]
        for code, notes in noted:
            print("---", *notes, code.strip(), sep="\n")
        print(f"{folder}, {len(paths)} notebooks: {len(noted)} of {len(steps)} steps get a note", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--seconds", type=int, default=2, help="of CPU, for each notebook")
    parser.add_argument("--rows", type=int, default=4_000_000)
    options = parser.parse_args()
    if options.folders:
        share(options.folders, options.seconds)
    else:
        cost(options.rows)


if __name__ == "__main__":
    main()
