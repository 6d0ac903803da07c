"""How often a right figure is marked, how often an invented one passes, and what the check costs.

python benchmarks/tracing.py [--verbose]

Each job of `answer_jobs.toml` is really run, with a scripted model. Then its answer is replaced by invented figures,
which follow a large output: the whole table, which is offloaded, or as many rows as are still sent in full.
"""

import argparse
import tempfile
import time
import tomllib
from collections import Counter
from contextlib import chdir
from pathlib import Path
from random import Random

import answer_data

from jazz_nb import Agent, answers
from jazz_nb.answers import expressions
from jazz_nb.run import handle_of
from jazz_nb.testing import ScriptedModel

JOBS = Path(__file__).with_name("answer_jobs.toml")
LARGE_OUTPUTS = {
    "offloaded": "print(pd.concat([df] * 20).head(3000).to_string())",
    "in full": "print(df.head(60).to_string())",
}
INVENTIONS = 3  # of each shape, for each job


def played(job: dict, steps: list[str], answer: str, check: str = "mark"):
    namespace = {"pd": answer_data.pd, "np": answer_data.np, "df": eval(job["data"], vars(answer_data))}
    model = ScriptedModel([*(("python", {"code": code}) for code in steps), answer, answer, answer])  # it stands firm
    return Agent(model=model, namespace=namespace, approval="never", check_answer=check).run(job["request"])


def right_figures(jobs: list[dict], verbose: bool) -> str:
    counts: Counter[str] = Counter()
    for job in jobs:
        run = played(job, job["steps"], job["answer"], check="ask")
        state = handle_of(run).state
        places = expressions.places_in(run.answer, state)
        marked = [run.answer[each.start : each.end] for each in state.traced.figures if not each.seen]
        starts = {each.start for each in state.traced.figures}
        counts["computed"] += sum(each.start not in starts and not each.evaluated.outputs for each in places)
        counts["seen"] += sum(each.seen for each in state.traced.figures)
        counts["marked"] += len(marked) + len(state.traced.in_files)
        counts["sent back"] += state.asked_to_compute or state.asked_to_mend
        if verbose and run.untraced:
            print(f"  {job['request']} {run.untraced}", *(each.problem for each in state.evaluated if each.problem))
    total = counts["computed"] + counts["seen"] + counts["marked"]
    return (
        f"{total} right figures: {counts['computed']} computed, {counts['seen']} seen, {counts['marked']} marked "
        f"({counts['marked'] / total:.1%}). {counts['sent back']} of {len(jobs)} answers are sent back."
    )


def invented(dice: Random) -> list[str]:
    """Return one figure of each shape that answers have most."""
    return [
        f"{dice.uniform(1, 99):.1f}%",
        f"{dice.randint(11, 99)}%",
        f"{dice.randint(11, 99)}",
        f"{dice.randint(100, 9999):,}",
        f"{dice.uniform(1, 99):.1f}",
        f"{dice.uniform(0, 1):.2f}",
        f"${dice.uniform(100, 9999):,.2f}",
        f"{dice.uniform(1, 99):.1f}k",
    ]


def invented_figures(jobs: list[dict], code: str, seed: int) -> str:
    dice = Random(seed)
    passed = total = 0
    for job in jobs:
        figures = [figure for _ in range(INVENTIONS) for figure in invented(dice)]
        run = played(job, [code], f"They are {'; '.join(figures)}.")
        passed += sum(figure not in run.untraced for figure in figures)
        total += len(figures)
    return f"{passed} of {total} invented figures pass as seen ({passed / total:.1%})."


def speed(results: int) -> str:
    """Trace figures that are nowhere, through results of about 1,000 tokens each."""
    dice = Random(0)
    table = "\n".join(" ".join(f"{dice.random() * 999:9.5f}" for _ in range(10)) for _ in range(20))
    figures = answers.figures_in(", ".join(f"{1000 + dice.random() * 1e6:.2f}" for _ in range(100)))
    started = time.process_time()
    answers.trace(figures, [answers.Passage(table, step) for step in range(results)])
    return f"100 figures in {results:,} results take {time.process_time() - started:.1f} s of CPU."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--verbose", action="store_true", help="list the false marks")
    parser.add_argument("--seed", type=int, default=0, help="of the invented figures")
    options = parser.parse_args()
    jobs = tomllib.loads(JOBS.read_text(encoding="utf-8"))["jobs"]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        print(right_figures(jobs, options.verbose))
        for name, code in LARGE_OUTPUTS.items():
            print(f"After a large output, {name}: {invented_figures(jobs, code, options.seed)}")
    print(speed(1_000))


if __name__ == "__main__":
    main()
