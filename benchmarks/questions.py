"""Count the harmless steps of public notebooks that the static check would ask about.

Give it folders of notebooks, or of scripts whose cells start with `# %%`. Each cell is judged as a step, with every
variable of the cells before it taken for the user's, and is then run to see what it really does. It is harmless if it
writes no file, and rebinds, deletes or changes none of those variables.

A notebook ends at its first cell that fails, reaches for the network, starts a process or overruns the time. Such a
cell is not counted. The code runs with your permissions, so give it only notebooks that you trust.
"""

import argparse
import contextlib
import io
import linecache
import multiprocessing
import os
import re
import signal
import sys
import tempfile
import warnings
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from types import ModuleType

import joblib
import matplotlib
import nbformat
from matplotlib.artist import Artist

from jazz_nb.kernel.risk import assess

PRELOADED = ["matplotlib.pyplot", "pandas", "scipy.stats", "sklearn.ensemble", "statsmodels.api"]
REFUSED = re.compile(
    r"socket\.(connect|bind|get\w+by\w+|getaddrinfo|send\w+)|subprocess\.|os\.(system|fork|exec|\w*spawn)"
)
CHANGES_FILES = ("os.mkdir", "os.remove", "os.rename", "os.rmdir")


@dataclass
class Step:
    code: str
    reasons: list[str]
    is_harmless: bool


class Refused(BaseException):
    """Ends a notebook."""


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


def step_of(code: str, name: str, namespace: dict) -> Step:
    before = {key: value for key, value in namespace.items() if not key.startswith("__")}
    found = assess(code, namespace, before)
    watched = before.keys() & {*re.findall(r"\w+", code), *found.binds}
    digests = {key: digest(before[key]) for key in watched}
    files_before = files()
    source = re.sub(r"(?m)^%(matplotlib|config) .*", "", code)
    linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
    exec(compile(source, name, "exec"), namespace)
    rebinds = any(key not in namespace or namespace[key] is not value for key, value in before.items())
    changes = any(digest(before[key]) != digests[key] for key in watched)
    return Step(code, [hazard.reason for hazard in found.hazards], not (rebinds or changes or files() != files_before))


def play(path: Path, folder: str, seconds: int, results: Connection) -> None:
    cells = cells_of(path)
    os.chdir(folder)
    sys.dont_write_bytecode = True
    sys.stdout = sys.stderr = io.StringIO()
    warnings.simplefilter("ignore")
    sys.addaudithook(guard)
    signal.alarm(seconds)
    namespace = {"__name__": "__main__"}
    with contextlib.suppress(BaseException):
        for number, code in enumerate(cells):
            results.send(step_of(code, f"<cell {number}>", namespace))


def steps_of(path: Path, seconds: int) -> Iterator[Step]:
    context = multiprocessing.get_context("fork")
    reader, writer = context.Pipe(duplex=False)
    with tempfile.TemporaryDirectory(prefix="questions-") as folder, reader:
        child = context.Process(target=play, args=(path, folder, seconds, writer))
        child.start()
        writer.close()
        with contextlib.suppress(EOFError):
            while True:
                yield reader.recv()
        child.join()


def report(title: str, steps: list[Step]) -> None:
    harmless = [bool(step.reasons) for step in steps if step.is_harmless]
    others = [bool(step.reasons) for step in steps if not step.is_harmless]
    share = sum(harmless) / max(len(harmless), 1)
    print(f"{title}: {sum(harmless)} of {len(harmless)} harmless steps ask ({share:.1%})", end="")
    print(f", and {sum(others)} of the other {len(others)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--held-out", action="store_true", help="the two thirds that are not for tuning")
    parser.add_argument("--seconds", type=int, default=2, help="for each notebook")
    options = parser.parse_args()
    matplotlib.use("agg")
    for module in PRELOADED:
        __import__(module)
    everything = []
    for folder in options.folders:
        paths = sorted(path.resolve() for path in folder.rglob("*") if path.suffix in (".ipynb", ".py"))
        chosen = [path for path in paths if is_held_out(path) == options.held_out and cells_of(path)]
        steps = [step for path in chosen for step in steps_of(path, options.seconds)]
        for step in steps:
            if step.is_harmless and step.reasons and not options.held_out:
                print(f"--- {'; '.join(step.reasons)}\n{step.code.strip()}")
        report(f"{folder}, {len(chosen)} notebooks", steps)
        everything += steps
    report("All", everything)


if __name__ == "__main__":
    main()
