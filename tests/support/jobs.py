"""The model-written jobs of `tests/keep/jobs.txt`, two months of data for them, and a judge of their kept code.

The judge owes nothing to the product: it executes all of a job's steps, and then only its kept code, on the same files.
"""

import contextlib
import io
import json
import random
import re
import shutil
import warnings
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import matplotlib.pyplot as plt

from jazz_nb import Agent
from jazz_nb.testing import ScriptedModel

from support.sample_runs import are_equal
from support.script import py

NUMBER = re.compile(r"(?<![\w.])\d[\d,]*(?:\.\d+)?(?:e[-+]\d+)?")


@dataclass(frozen=True)
class Job:
    title: str
    names: list  # the variables that the user would go on with
    request: str
    cell: str
    steps: list
    answer: str  # an f-string's text, so that its figures are those of the data

    def after_the_cell(self):
        exec(self.cell, namespace := {"__name__": "__main__"})
        return namespace

    def answer_in(self, namespace):
        return eval(f'f"""{self.answer}"""', namespace)

    def run(self, namespace, computes_its_figures=False, name=None):
        inline = re.sub(r"\{[^{}]+\}", lambda field: f'`{{python}} f"{field[0]}"`', self.answer)
        answer = inline if computes_its_figures else lambda _: self.answer_in(namespace)
        model = ScriptedModel([*map(py, self.steps), answer])
        agent = Agent(model=model, namespace=namespace, approval="never", check_answer="mark")
        return agent.run(self.request, name=name)


def jobs():
    for text in (Path(__file__).parents[1] / "keep" / "jobs.txt").read_text().split("\n=== ")[1:]:
        heading, request, body = text.split("\n", 2)
        title, names = heading.split(":")
        cell, *steps, answer = (part.strip() for part in re.split(r"(?m)^---\n", body))
        yield Job(title, names.split(), request, cell, steps, answer)


def write_data(month):
    """Fills `data/`. The second month has dirt that the first lacks, and one rate twice."""
    chance, is_second = random.Random(month), month == 2
    Path("data").mkdir(exist_ok=True)

    def write(name, heading, rows):
        Path("data", name).write_text("".join(f"{line}\n" for line in [*filter(None, [heading]), *rows]))

    def order(number):
        region = chance.choice(["north", "North ", "south", " SOUTH", "east", "West"] + ["", "N"] * is_second)
        prices = [f"${chance.uniform(5, 900):.2f}"] * 25 + ["unknown"] + ['"$1,250.00"', "-"] * is_second
        qty = chance.choice([*range(1, 10)] * 3 + [-1, 0, 400] * is_second)
        when = f"2025-{month:02}-{chance.randint(1, 28):02}"
        customer, currency = chance.randint(1, 40 + 4 * is_second), chance.choice(["USD", "EUR", "GBP"])
        return f"{number},{when},{customer},{region},{chance.choice('ABCDE')},{chance.choice(prices)},{qty},{currency}"

    orders = [order(1000 * month + number) for number in range(420 - 190 * is_second)]
    write("orders.csv", "id,day,customer,region,sku,price,qty,currency", orders + orders[:9] * is_second)
    segments = ["retail", "trade", "online"]
    write("customers.csv", "customer,segment,age", [f"{n},{chance.choice(segments)},{20 + n}" for n in range(1, 41)])
    write("rates.csv", "currency,rate", ["USD,1", f"EUR,1.0{month}", "GBP,1.27"] + ["EUR,1.09"] * is_second)
    write(
        "stock.csv",
        "sku,stock,cost",
        [f"{sku},{chance.randint(300, 900) // month},{n + 3}" for n, sku in enumerate("ABCDE")],
    )
    heat = []
    for hour in range(300):
        value = chance.choice([f"{20 + hour / 99 + chance.gauss(0, 2):.2f}"] * 30 + [""] + ["-999"] * is_second)
        heat.append(f"2025-{month:02}-{1 + hour // 24:02} {hour % 24:02}:00,{'ab'[hour % 2]},{value}")
    write("sensors.csv", "at,sensor,temp", heat[::-1] if is_second else heat)
    statuses, paths = [200] * 12 + [404, 500] + [503] * is_second, ["/cart", "/search", "/pay"]
    log = [f"GET {chance.choice(paths)} {chance.choice(statuses)} {chance.randint(9, 1900)}ms" for _ in range(500)]
    write("app.log", "", log + ["-- rotated --"] * is_second)
    tickets = [
        {"id": n, "team": chance.choice(["billing", "infra", "apps"]), "hours": round(chance.expovariate(0.05), 1)}
        for n in range(150)
    ]
    write("tickets.jsonl", "", map(json.dumps, tickets + [{"id": 999, "team": "apps"}] * is_second))


@dataclass
class Outcome:
    namespace: dict
    printed: str
    files: dict
    charts: int
    errors: list  # of each source, or None


def executed(job, sources):
    """Executes each source after the user's cell, as a step is: one that fails does not stop the next."""
    for path in set(Path().iterdir()) - {Path("data"), *Path().glob(".*")}:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    namespace, errors, charts = job.after_the_cell(), [], []

    def show():
        charts.extend(number for number in plt.get_fignums() if plt.figure(number).axes)
        plt.close("all")

    with (
        contextlib.redirect_stdout(printed := io.StringIO()),
        warnings.catch_warnings(action="ignore"),
        mock.patch.object(plt, "show", show),
        mock.patch("plotly.basedatatypes.BaseFigure.show", lambda chart: charts.append(chart)),
        mock.patch("IPython.display.display", lambda it: charts.append(it) if hasattr(it, "layout") else print(it)),
    ):
        for source in sources:
            try:
                exec(source, namespace)
                errors.append(None)
                show()
            except Exception as error:
                errors.append(error)
                plt.close("all")
    written = (path for path in Path().rglob("*") if path.is_file() and not str(path).startswith((".", "data")))
    return Outcome(namespace, printed.getvalue(), {path: path.read_bytes() for path in written}, len(charts), errors)


def fault(job, code):
    """Returns how the code differs from all of the job's steps, on the files that are there. Only "raised" is loud."""
    expected, found = executed(job, job.steps), executed(job, [code])
    halts = [error for error in expected.errors if isinstance(error, AssertionError | RuntimeError)]
    [error] = found.errors
    if halts:
        return "" if repr(error) == repr(halts[0]) else f"went past the guard {halts[0]!r}"
    if error:
        return f"raised {error!r}"
    if wrong := [name for name in job.names if not are_equal(expected.namespace[name], found.namespace.get(name))]:
        return f"gave another {wrong}"
    if found.files != expected.files:
        return f"left other files: {list(found.files)} for {list(expected.files)}"
    if found.charts < expected.charts:
        return f"drew {found.charts} of {expected.charts} charts"
    printed = [float(number.replace(",", "")) for number in NUMBER.findall(found.printed)]
    for figure in NUMBER.findall(job.answer_in(expected.namespace)):
        value, places = float(figure.replace(",", "")), len(figure.partition(".")[2])
        is_printed = any(abs(each * scale - value) <= 0.51 / 10**places for each in printed for scale in (1, 100))
        if not is_printed and figure not in job.answer:
            return f"did not print {figure}"
    return ""
