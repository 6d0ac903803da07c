"""Count the harmless steps of public notebooks that the early warning would ask about.

Give it folders of notebooks with their data, or of scripts whose cells start with `# %%`. Each folder is copied. Each
cell is judged as a step, with every variable of the cells before it taken for the user's, and is then run to see what
it really does. It is harmless if it writes no file, and rebinds, deletes or changes none of those variables.

Each other step that would not ask is printed, to be checked by hand: a cache that fills passes for a change.
A cell that fails, reaches for the network or starts a process is not counted. A notebook ends when its time is up.
The code runs with your permissions, so give it only notebooks that you trust.
"""

import argparse
import contextlib
import io
import multiprocessing
import os
import re
import shutil
import signal
import sys
import tempfile
import warnings
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from types import ModuleType

import joblib
import matplotlib
import nbformat
from IPython.core.interactiveshell import InteractiveShell
from matplotlib.artist import Artist
from traitlets.config import Config

from jazz_nb.risk import assess
from jazz_nb.risk.objects import is_figure

PRELOADED = ["matplotlib.pyplot", "pandas", "scipy.stats", "sklearn.ensemble", "statsmodels.api"]
REFUSED = re.compile(
    r"socket\.(connect|bind|get\w+by\w+|getaddrinfo|send\w+)|subprocess\.|os\.(system|fork|exec|kill|\w*spawn)"
)
CHANGES_FILES = ("os.mkdir", "os.remove", "os.rename", "os.rmdir")


@dataclass
class Step:
    code: str
    reasons: list[str]
    did: list[str]  # nothing, if it is harmless


class Refused(BaseException):
    """Ends a cell."""


def cells_of(path: Path) -> list[str]:
    if path.suffix == ".ipynb":
        cells = [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    else:
        cells = re.split(r"^# %%.*\n", path.read_text(), flags=re.MULTILINE)
        cells = cells if len(cells) > 1 else []
    return [cell for cell in cells if re.sub(r'(?s)r?""".*?"""|#[^\n]*', "", cell).strip()]


def is_held_out(path: Path) -> bool:
    return zlib.crc32(path.name.encode()) % 3 != 0


def digest(value: object) -> str | None:
    if not isinstance(value, Artist | ModuleType):
        with contextlib.suppress(Exception):
            return joblib.hash(value)
    return None


def guard(event: str, arguments: tuple) -> None:
    writes = event in CHANGES_FILES or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR))
    is_outside = (
        writes
        and not isinstance(arguments[0], int)
        and not Path(os.fsdecode(arguments[0])).resolve().is_relative_to(Path.cwd())
    )
    if REFUSED.match(event) or is_outside:
        raise Refused


def files() -> dict[Path, int]:
    return {path: path.stat().st_mtime_ns for path in Path().rglob("*")}


def step_of(code: str, shell: InteractiveShell) -> Step:
    namespace = shell.user_ns
    before = {key: value for key, value in namespace.items() if key not in shell.user_ns_hidden and key[0] != "_"}
    hazards = assess(code, namespace, before)
    watched = before.keys() & {*re.findall(r"\w+", code), *(hazard.subject for hazard in hazards)}
    digests = {key: digest(before[key]) for key in watched}
    files_before = files()
    if any(hazard.kind == "network" for hazard in hazards):  # native code would get past the guard
        raise Refused
    source = shell.transform_cell(re.sub(r"(?m)^%matplotlib.*", "", code))
    exec(compile(source, shell.compile.cache(source), "exec"), namespace)
    rebound = [key for key, value in before.items() if key not in namespace or namespace[key] is not value]
    did = [f"rebinds {'a figure' if is_figure(before[key]) else key}" for key in rebound]
    did += [f"changes {key}" for key in sorted(watched) if digest(before[key]) != digests[key]]
    did += ["writes a file"] if files() != files_before else []
    return Step(code, [hazard.reason for hazard in hazards], did)


def play(path: Path, seconds: int, results: Connection, take: Callable) -> None:
    cells = cells_of(path)
    os.chdir(path.parent)
    sys.path.insert(0, str(path.parent))
    sys.dont_write_bytecode = True
    sys.stdout = sys.stderr = io.StringIO()
    warnings.simplefilter("ignore")
    sys.addaudithook(guard)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    signal.alarm(30 * seconds)  # for a cell that waits
    for code in cells:
        with contextlib.suppress(BaseException):
            results.send(take(code, InteractiveShell.instance()))


def steps_of(path: Path, seconds: int, take: Callable = step_of) -> Iterator:
    """Yield what `take` makes of each cell, which it runs."""
    context = multiprocessing.get_context("fork")
    reader, writer = context.Pipe(duplex=False)
    with reader:
        child = context.Process(target=play, args=(path, seconds, writer, take))
        child.start()
        writer.close()
        with contextlib.suppress(EOFError):
            while True:
                yield reader.recv()
        child.join()


def report(title: str, steps: list[Step]) -> None:
    harmless = [bool(step.reasons) for step in steps if not step.did]
    others = [bool(step.reasons) for step in steps if step.did]
    share = sum(harmless) / max(len(harmless), 1)
    print(f"{title}: {sum(harmless)} of {len(harmless)} harmless steps ask ({share:.1%})", end="")
    print(f", and {sum(others)} of the other {len(others)}", flush=True)


def prepare() -> None:
    matplotlib.use("agg")
    for module in PRELOADED:
        __import__(module)
    InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--held-out", action="store_true", help="the two thirds that are not for tuning")
    parser.add_argument("--seconds", type=int, default=2, help="of CPU, for each notebook")
    options = parser.parse_args()
    prepare()
    everything = []
    for folder in options.folders:
        with tempfile.TemporaryDirectory(prefix="questions-") as scratch:
            copy = shutil.copytree(folder, Path(scratch).resolve() / "copy")
            paths = sorted(path for path in copy.rglob("*") if path.suffix in (".ipynb", ".py"))
            chosen = [path for path in paths if is_held_out(path) == options.held_out and cells_of(path)]
            steps = [step for path in chosen for step in steps_of(path, options.seconds)]
        for step in steps:
            if step.did and not step.reasons:
                print(f"--- unasked: {'; '.join(step.did)}\n{step.code.strip()}")
            elif step.reasons and not (step.did or options.held_out):
                print(f"--- needless: {'; '.join(step.reasons)}\n{step.code.strip()}")
        report(f"{folder}, {len(chosen)} notebooks", steps)
        everything += steps
    report("All", everything)


if __name__ == "__main__":
    main()
