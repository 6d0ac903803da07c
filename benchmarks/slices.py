"""How often a slice gives its run's values, whether it says so truthfully, how short it is, and whether exports run.

Each run of `tests/keep/runs.txt` is made by `%%agent` in a kernel of its own. Its slice's values are compared here, by
other means than the product's, and its export is executed in a new kernel.

With `--jobs`, each job of `tests/keep/jobs.txt` is run on one month's files, and its kept code on the next month's.
"""

import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

import nbclient
import nbformat
from nbclient.exceptions import CellExecutionError
from nbformat import v4

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.jobs import Job, fault, jobs, write_data
from support.sample_runs import Sample, are_equal, samples, write_orders
from support.script import play


def kept_and_exported(sample: Sample) -> str:
    cells = [
        "%load_ext jazz_nb\nfrom jazz_nb.testing import ScriptedModel",
        f"script = ScriptedModel({[*sample.replies, 'Done.']})",
        sample.cell,
        "%%agent --model {script} --approval never\nGo.",
        f"_agent.export('out.ipynb')\nprint(_agent.code(*{sample.names}))",
    ]
    done = nbclient.execute(v4.new_notebook(cells=list(map(v4.new_code_cell, cells))))
    return str(done.cells[-1].outputs[0].text)


def gives_the_values(sample: Sample, code: str) -> bool:
    exec(sample.cell, expected := {"__name__": "__main__"})
    play(*sample.replies, namespace=expected)
    exec(sample.cell, found := {"__name__": "__main__"})
    exec(code, found)
    return all(are_equal(found[name], expected[name]) for name in sample.names)


def export_runs() -> bool:
    try:
        nbclient.execute(nbformat.read("out.ipynb", 4))
    except CellExecutionError as error:
        print(f"  Its export stopped at {error.ename}: {error.evalue}", flush=True)
        return False
    return True


def lines(code: str) -> int:
    return sum(bool(line.strip()) and not line.startswith("#") for line in code.splitlines())


def measure(sample: Sample) -> dict[str, int]:
    write_orders(1)
    code = kept_and_exported(sample)
    first_line = code.partition("\n")[0]
    print(f"{sample.title}: {first_line}", flush=True)
    counts = {"runs": 1, "exports that ran": export_runs()}
    counts |= {"lines of steps": lines("\n".join(sample.steps)), "lines of slices": lines(code)}
    if not sample.names:
        return counts | {"runs that only display": 1, "of those, with every display": " came, " in first_line}
    is_right = gives_the_values(sample, code)
    is_verified = first_line.startswith("# Verified")
    return counts | {
        "slices with the values": is_right,
        "verified": is_verified,
        "falsely": is_verified and not is_right,
    }


def measure_job(job: Job) -> dict[str, int]:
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
    for each in jobs() if "--jobs" in sys.argv else samples():
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            counts = measure_job(each) if isinstance(each, Job) else measure(each)
            totals.update({name: int(count) for name, count in counts.items()})
    print(*(f"{name}: {count}" for name, count in totals.items()), sep="\n")
