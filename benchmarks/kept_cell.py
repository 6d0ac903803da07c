"""What it costs to execute an agent cell that keeps its code, against that code in a plain cell, in a real kernel."""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.kernel import Kernel

ROUNDS = 5
SETUP = """%load_ext jazz_nb
import time, numpy as np, pandas as pd
chance = np.random.default_rng(0)
orders = pd.DataFrame({"shop": chance.integers(0, 5000, 10**6), "price": chance.random(10**6)})
orders.to_csv("orders.csv", index=False)"""
JOBS = {
    "waiting": "time.sleep(1)\nprint(len(orders))",
    "plain Python": "total = sum(n * n % 7 for n in range(30_000_000))\nprint(total)",
    "pandas": """raw = pd.read_csv("orders.csv")
clean = raw[raw.price > 0.1].assign(label=lambda t: t.shop.astype(str).str.zfill(6))
spread = clean.groupby("label").price.apply(lambda p: p.quantile(0.9) - p.median())
print(spread.describe())""",
}


def seconds(kernel: Kernel, source: str) -> float:
    start = time.perf_counter()
    assert not kernel.run(source, "cell").error
    return time.perf_counter() - start


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        kernel = Kernel(env=os.environ | {"HF_HUB_CACHE": folder})  # so that there is no model
        try:
            kernel.run(SETUP)
            for title, code in JOBS.items():
                kept = f"%%agent\nThe job of {title}.\n\n# Kept code\n{code}"
                seconds(kernel, kept)
                pairs = [(seconds(kernel, code), seconds(kernel, kept)) for _ in range(ROUNDS)]
                plain, in_the_cell = map(statistics.median, zip(*pairs, strict=True))
                print(f"{title}: {plain:.2f} s plain, {in_the_cell:.2f} s kept, {in_the_cell / plain:.2f} times")
        finally:
            kernel.close()
