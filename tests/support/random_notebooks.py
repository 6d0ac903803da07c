"""Generates a notebook from a seed, edits it, and executes each version twice: by agents, and as plain Python.

Each kernel is a fork of this process, so a restart forgets all that a real one does, and a kill is a real SIGKILL.
Run as a program, it prints a line of JSON for each execution of each seed.
"""

import io
import json
import logging
import os
import pickle
import random
import re
import signal
import sys
import tempfile
from contextlib import redirect_stdout
from dataclasses import dataclass, field, replace
from pathlib import Path

from jazz_nb import Agent
from jazz_nb.common import prompts
from jazz_nb.testing import ScriptedModel

from support.script import py
from support.witness import contents, differing, run_cell

VERSIONS = 6
FIRST = """import os, random
from pathlib import Path
import numpy as np, pandas as pd
rate, rows, grid = N, [{"n": 1}, {"n": 2}], np.arange(3)
df = pd.DataFrame({"x": [1.0, None, 3.0]})
tables = {"orders": df}
def scaled(x): return x * rate
os.environ["REGION"] = "eu"
random.seed(0)"""
USERS = [
    "rate = N",
    "rows.append({'n': N})",
    "grid[0] = N",
    "df['x'] += N",
    "df = df.assign(y=N)",
    "def scaled(x): return x + N",
    "os.environ['REGION'] = str(N)",
    "random.seed(N)",
    "extra = N",
    "total += N",
    "kept.append(N)",
    "draw = random.random()",
]
STEPS = [
    "print(scaled(10))",
    "total = sum(row['n'] for row in rows) * rate",
    "total += 1\nprint(total)",
    "kept = [row['n'] for row in rows]",
    "kept.append(rate)\nprint(kept)",
    "rows[0]['n'] += 1",
    "df.fillna(rate, inplace=True)",
    "df = df.dropna()",
    "print(tables['orders'].sum().to_dict())",
    "print(pd.eval('grid * rate').tolist())",
    "grid *= 2",
    "print(pd.read_csv('data/a.csv').x.sum())",
    "print(sorted(path.name for path in Path('data').glob('*.csv')))",
    "print(Path('data/b.csv').exists())",
    "print(os.environ['REGION'])",
    "os.environ['REGION'] += '!'",
    "print(globals().get('extra'))",
    "print(random.randrange(1000))",
    "random.seed(rate)",
    "def scaled(x): return x - rate",
    "rate = int(grid.sum())",
    "if len(rows) > 2:\n    rate = 1\nrate = rate * 3\nprint(rate)",
    "for row in rows[2:]:\n    rate = row['n']\nprint(rate)",
    "Path('out.txt').write_text(str(rate))",
]
CAVEATS = ("could not be checked", "Not restored", "Conflict", "separate copies", "No longer as")


@dataclass(frozen=True)
class Cell:
    sources: tuple[str, ...]
    name: str = ""  # of an agent's cell, whose sources are its steps
    number: int = 1  # in place of N

    @property
    def code(self):
        return [re.sub(r"\bN\b", str(self.number), source) for source in self.sources]


@dataclass
class Execution:
    variables: dict = field(default_factory=dict)
    answers: dict = field(default_factory=dict)
    paid: int = 0
    said: str = ""


def new_cell(chance):
    if chance.random() < 0.4:
        return Cell((chance.choice(USERS),))
    return Cell(tuple(chance.sample(STEPS, chance.randint(1, 3))), name=f"cell-{chance.getrandbits(32)}")


def edited(cells, files, chance):
    cells, files = list(cells), dict(files)
    place = chance.randrange(1, len(cells))
    match chance.choice(["number", "number", "move", "insert", "delete", "file", "nothing"]):
        case "number":
            place = chance.choice([place for place, cell in enumerate(cells) if not cell.name])
            cells[place] = replace(cells[place], number=3 - cells[place].number)
        case "move":
            cells.insert(chance.randrange(1, len(cells)), cells.pop(place))
        case "insert":
            cells.insert(place, new_cell(chance))
        case "delete" if len(cells) > 3:
            del cells[place]
        case "file":
            files[chance.choice("ab")] = chance.randint(1, 3)
    return cells, files


def write(files):
    Path("data").mkdir(exist_ok=True)
    for name, value in files.items():
        Path(f"data/{name}.csv").write_text(f"x\n{value}\n")


def in_a_new_kernel(work):
    """Return what `work` does, or None if it raised or was killed."""
    with tempfile.TemporaryFile() as pipe:
        if not (child := os.fork()):
            try:
                pickle.dump(work(), pipe)
                pipe.flush()
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        pipe.seek(0)
        return pickle.loads(data) if (data := pipe.read()) else None


def state_of(namespace):
    return contents(namespace) | {"$REGION": os.environ["REGION"], "$seed": random.getstate()}


def as_plain_python(cells, files):
    execution, namespace = Execution(), {"__name__": "__main__"}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write(files)
        for cell in cells:
            with redirect_stdout(io.StringIO()) as printed:
                for code in cell.code:
                    run_cell(code, namespace)
            execution.answers[cell.name] = printed.getvalue().split()
    execution.variables = state_of(namespace)
    return execution


def without_the_remark(result):
    """A step that changes a variable of the user's is told so, before its output."""
    return result.partition("\n")[2].lstrip() if result.startswith(prompts.CHANGED.partition("{")[0]) else result


def by_agents(cells, files, namespace, dies_at=None):
    execution, log = Execution(), io.StringIO()
    logging.getLogger("jazz_nb").handlers = [logging.StreamHandler(log)]
    write(files)

    def model_of(cell):
        def reply(messages):
            execution.paid += 1
            if execution.paid == dies_at:
                os.kill(os.getpid(), signal.SIGKILL)
            results = [message["content"] for message in messages if message["role"] == "tool"]
            if len(results) < len(cell.code):
                return py(cell.code[len(results)])
            printed = (
                without_the_remark(result).split("\n")[0]
                for code, result in zip(cell.code, results, strict=True)
                if "print" in code
            )
            return " ".join(["Printed:", *printed])

        return ScriptedModel(reply)

    for cell in cells:
        if not cell.name:
            run_cell(cell.code[0], namespace)
            execution.answers[""] = []
            continue
        try:
            agent = Agent(model=model_of(cell), namespace=namespace, approval="never", check_answer="off")
            execution.answers[cell.name] = agent.run("Go.", name=cell.name).answer.split()[1:]
        except RuntimeError as halt:
            return replace(execution, said=f"halted: {halt}")
    said = [caveat for caveat in CAVEATS if caveat in log.getvalue()]
    return replace(execution, variables=state_of(namespace), said=", ".join(said))


def versions(chance):
    """Yield versions of one notebook that run without an error, each with its plain execution."""
    last = None
    for _ in range(30 * VERSIONS):
        first = [Cell((FIRST,)), *(new_cell(chance) for _ in range(5))], {"a": 1}
        version = edited(*last, chance) if last else first
        if expected := in_a_new_kernel(lambda version=version: as_plain_python(*version)):
            last = version
            yield version, expected


def trial(seed):
    chance = random.Random(seed)
    before = None
    for _, (version, expected) in zip(range(VERSIONS), versions(chance), strict=False):
        how = chance.choice(["restart", "same kernel", "kill"]) if before else "restart"
        dies_at = chance.randint(1, 4)

        def execute(version=version, before=before, how=how):
            namespace = {"__name__": "__main__"}
            if how == "same kernel":
                by_agents(*before, namespace)
            return by_agents(*version, namespace)

        if how == "kill":
            in_a_new_kernel(lambda at=dies_at, version=version: by_agents(*version, {"__name__": "__main__"}, at))
        found = in_a_new_kernel(execute)
        found_variables = {name: found.variables.get(name) for name in expected.variables}
        yield {
            "notebook": [cell.code for cell in version[0]],
            "how": how,
            "is_unchanged": version == before,
            "paid": found.paid,
            "said": found.said,
            "wrong": sorted(
                differing(expected.variables, found_variables) | differing(expected.answers, found.answers)
            ),
        }
        before = version


if __name__ == "__main__":
    Agent(model=ScriptedModel([py("1"), "Warm."]), namespace={}).run("Load what a run needs, once.")
    for seed in map(int, sys.argv[1:]):
        Path(str(seed)).mkdir()
        for line in in_a_new_kernel(lambda seed=seed: os.chdir(str(seed)) or list(trial(seed))):
            print(json.dumps({"seed": seed, **line}))
