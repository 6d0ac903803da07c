"""The runs of `tests/keep/runs.txt`, and a comparison of values that owes nothing to the product's fingerprints."""

import pickle
import random
import re
from dataclasses import dataclass
from pathlib import Path

from support.script import py


@dataclass(frozen=True)
class Sample:
    title: str
    names: list
    cell: str
    steps: list

    @property
    def replies(self):
        return [py(step, timeout=1) if "sleep(600)" in step else py(step) for step in self.steps]


def samples():
    text = (Path(__file__).parents[1] / "keep" / "runs.txt").read_text()
    for run in text.split("\n=== ")[1:]:
        heading, body = run.split("\n", 1)
        title, names = heading.split(":")
        cell, *steps = re.split(r"(?m)^---\n", body)
        yield Sample(title, names.split(), cell.strip(), [step.strip() for step in steps])


def write_orders(month):
    chance = random.Random(month)
    lines = ["id,day,region,price,qty"]
    for number in range(60 + month):
        region = chance.choice(["north", "North ", "south", " SOUTH", "east"])
        price = chance.choice([f"${chance.randint(1, 99)}.50"] * 9 + ["unknown"])
        lines.append(f"{number},2025-{month:02}-{chance.randint(1, 28):02},{region},{price},{chance.randint(1, 9)}")
    Path("orders.csv").write_text("\n".join(lines) + "\n")


def are_equal(first, second):
    if hasattr(first, "equals"):
        return first.equals(second)
    if hasattr(first, "fit"):
        return pickle.dumps(first) == pickle.dumps(second)
    same = first == second
    return bool(same.all()) if hasattr(same, "all") else same
