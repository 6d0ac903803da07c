"""The time that the agent adds to a step of ordinary notebook code, beside that of another checkout.

    git worktree add /tmp/other COMMIT && python benchmarks/added_time.py --other /tmp/other

A scripted model plays one analysis, step by step. A step's time runs from one request to the next, so it holds the
checks, the journal and the snapshots. The same code is then run without an agent, and its time is taken off. The
checkouts take turns, each in a process of its own, and the median of the steps and of the rounds counts.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

SET_UP = """
import numpy as np, pandas as pd
chance = np.random.default_rng(1)
df = pd.DataFrame({
    "day": pd.date_range("2026-01-01", periods=2_000, freq="h"),
    "shop": chance.choice(["north", "south", "east", "west"], 2_000),
    "units": chance.integers(1, 40, 2_000),
    "price": chance.uniform(2, 90, 2_000).round(2),
})
"""
STEPS = """
df.head()
df.shape, df.dtypes
df.isna().sum()
df.describe()
df["shop"].value_counts()
sales = df.assign(revenue=df["units"] * df["price"])
by_shop = sales.groupby("shop")["revenue"].agg(["sum", "mean"]); print(by_shop)
best = by_shop["sum"].idxmax(); print(f"The best shop is {best}")
daily = sales.set_index("day")["revenue"].resample("D").sum(); daily.tail(3)
large = sales[sales["units"] > 30].sort_values("revenue", ascending=False); len(large)
sales[["units", "price", "revenue"]].corr()
def share(part): return round(part.sum() / sales["revenue"].sum(), 3)
{shop: share(rows["revenue"]) for shop, rows in sales.groupby("shop")}
slope, intercept = np.polyfit(np.arange(len(daily)), daily.to_numpy(), 1); print(slope, intercept)
table = sales.pivot_table(index=sales["day"].dt.month, columns="shop", values="revenue", aggfunc="sum"); table
names = sorted({shop.title() for shop in df["shop"]}); names
import math; math.sqrt(len(df))
""".strip().splitlines()


def added_to_a_step(passes: int) -> float:
    """Return the median in milliseconds. The first pass, in which libraries still load, does not count."""
    from jazz_nb import Agent
    from jazz_nb.testing import ScriptedModel

    steps = [f"{code}  # {number}" for number in range(passes) for code in STEPS]
    asked: list[float] = []

    def reply(messages: object) -> object:
        asked.append(time.perf_counter())
        return ("python", {"code": steps[len(asked) - 1]}) if len(asked) <= len(steps) else "Done."

    exec(SET_UP, namespace := {})
    settings = {"approval": "never", "max_iterations": 10_000, "context_window": 1_000_000}
    assert Agent(model=ScriptedModel(reply), namespace=namespace, **settings).run("Analyse df.").status == "done"
    added = [after - before - alone for (before, after), alone in zip(pairwise(asked), unwatched(steps), strict=True)]
    return 1000 * statistics.median(added[len(STEPS) :])


def unwatched(steps: list[str]) -> list[float]:
    """Return the seconds that each step takes as a cell of IPython's, which formats its value too."""
    from IPython.core.interactiveshell import InteractiveShell

    shell = InteractiveShell.instance()
    shell.run_cell(SET_UP)
    moments = [time.perf_counter()]
    for code in steps:
        shell.run_cell(code).raise_error()
        moments.append(time.perf_counter())
    return [after - before for before, after in pairwise(moments)]


def measure(checkout: Path, passes: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, Path(__file__).absolute(), "--here", f"--passes={passes}"]
        environment = os.environ | {"PYTHONPATH": str(checkout.absolute())}
        printed = subprocess.check_output(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, text=True)
    return float(printed.split()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--other", type=Path, help="A checkout to compare with.")
    parser.add_argument("--passes", type=int, default=5)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.here:
        print(added_to_a_step(options.passes))
        return
    checkouts = [Path(__file__).parents[1], *filter(None, [options.other])]
    rounds = [[measure(checkout, options.passes) for checkout in checkouts] for _ in range(options.rounds)]
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    for checkout, median in zip(checkouts, medians, strict=True):
        print(f"{median:5.1f} ms added to a step, {median / medians[-1]:.2f} of the last: {checkout}")


if __name__ == "__main__":
    main()
