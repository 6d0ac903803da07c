"""Whether kept code does the whole job on next month's files, whether it is called verified, and how short it is.

Each job of `tests/keep/jobs.txt` is run on one month's files. Its kept code is then compared with all of its steps on
the next month's, by other means than the product's.
"""

import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.jobs import Job, fault, jobs, write_data


def lines(code: str) -> int:
    return sum(bool(line.strip()) for line in code.splitlines())


def measure(job: Job) -> dict[str, int]:
    write_data(1)
    first_line, _, code = job.run(job.after_the_cell()).code().partition("\n")
    write_data(2)
    wrong = fault(job, code)
    print(f"{job.title}: {wrong or 'right'}. {first_line}", flush=True)
    return {
        "jobs": 1,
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
