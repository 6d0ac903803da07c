"""Whether kept code does the whole job on next month's files, whether it is called verified, and how short it is.

Each job of `tests/keep/jobs.txt` is run on one month's files. Its kept code is then compared with all of its steps on
the next month's, by other means than the product's. So is the run that its request gets on those files.
"""

import os
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

from jazz_nb import Agent
from jazz_nb.common.errors import Refusal
from jazz_nb.models.model import Facts
from jazz_nb.testing import ScriptedModel

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.jobs import Job, executed, fault, jobs, write_data
from support.sample_runs import are_equal


def lines(code: str) -> int:
    return sum(bool(line.strip()) for line in code.splitlines())


class Writer(ScriptedModel):
    """It only answers, and is not known for a script, so it is turned to as a real model is."""

    def facts(self) -> Facts:
        return replace(super().facts(), scripted=False)


def run_again(job: Job) -> str:
    """Return how the request fares on the files that are there."""
    expected = executed(job, job.steps)
    is_guarded = any(isinstance(error, AssertionError | RuntimeError) for error in expected.errors)
    namespace = job.after_the_cell()
    try:
        run = Agent(model=Writer(["Written."]), namespace=namespace, approval="never").run(job.request, name="job")
    except Refusal:
        return "halted for its effects"
    if is_guarded:
        return "stopped by its guard" if run.status == "failed" else "silently wrong"
    if "has been taken back" in str(run.messages):
        return "sent for repair"
    is_right = all(are_equal(expected.namespace[name], namespace.get(name)) for name in job.names)
    return "right" if is_right and run.status == "done" else "silently wrong"


def measure(job: Job) -> dict[str, int]:
    write_data(1)
    first_line, _, code = job.run(job.after_the_cell(), name="job").code().partition("\n")
    write_data(2)
    wrong = fault(job, code)
    again = run_again(job)
    print(f"{job.title}: {wrong or 'right'}; run again, {again}. {first_line}", flush=True)
    return {
        "jobs": 1,
        f"run again, {again}": 1,
        "right on the next month": not wrong,
        "silently wrong": bool(wrong) and not wrong.startswith("raised"),
        "with a probe": "# probe" in code,
        "verified": first_line.startswith("# Verified"),
        "lines of steps": lines("\n".join(job.steps)),
        "lines of kept code": lines(code),
    }


if __name__ == "__main__":
    totals: Counter[str] = Counter()
    for each in jobs():
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            totals.update({name: int(count) for name, count in measure(each).items()})
    print(*(f"{name}: {count}" for name, count in totals.items()), sep="\n")
