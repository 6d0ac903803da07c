"""How often the tracer marks a figure that a step did compute, how often it catches an altered one, and its speed.

python benchmarks/tracing.py [--megabytes 100] [--verbose]
"""

import argparse
import re
import time
import tomllib
from collections.abc import Iterator
from pathlib import Path
from random import Random

from jazz_nb import answers
from jazz_nb.answers import Passage, typed
from jazz_nb.record.events import Call

RUNS = Path(__file__).with_name("tracing_runs.toml")
ALTERATIONS = 20  # of each answer

Span = tuple[int, int]


def unlabelled(answer: str) -> tuple[str, list[Span]]:
    """Return the answer without its «labels», and where the figures are that were worked out in the head."""
    labelled = enumerate(re.finditer("«.*?»", answer))
    return re.sub("[«»]", "", answer), [(m.start() - 2 * n, m.end() - 2 * n - 2) for n, m in labelled]


def marked(run: dict, answer: str) -> list[Span]:
    passages = [Passage([run["request"]])]
    for number, step in enumerate(run.get("steps", ()), 1):
        call = Call(step=number, wire_id="", name="python", arguments={"code": step["code"]})
        passages += [typed.passage(call, failed="outcome" in step), Passage([step["result"]], number)]
    verdicts = answers.trace(answers.figures_in(answer, run["request"]), passages)
    return [(verdict.start, verdict.end) for verdict in verdicts if not verdict.seen]


def overlaps(span: Span, others: list[Span]) -> bool:
    return any(start < span[1] and span[0] < end for start, end in others)


def altered(answer: str, dice: Random) -> Iterator[tuple[str, Span]]:
    """Yield the answer with one digit changed in a number of two digits or more. This does not ask the tracer."""
    prose = re.sub(r"(?s)```.*?```|`[^`]*[(=][^`]*`", lambda code: " " * len(code[0]), answer)
    numbers = [number for number in re.finditer(r"\d[\d,.]*\d", prose) if number[0] != "10"]
    for number in dice.choices(numbers, k=ALTERATIONS) if numbers else ():
        at = dice.choice([at for at in range(*number.span()) if answer[at].isdigit()])
        digits = "123456789" if at == number.start() else "0123456789"
        yield answer[:at] + dice.choice(digits.replace(answer[at], "")) + answer[at + 1 :], number.span()


def accuracy(runs: list[dict], verbose: bool) -> str:
    dice = Random(0)
    falsely_marked, in_the_head, caught = 0, [], []
    for run in runs:
        answer, mental = unlabelled(run["answer"])
        marks = marked(run, answer)
        false = [answer[start:end] for start, end in marks if not overlaps((start, end), mental)]
        falsely_marked += bool(false)
        in_the_head += [overlaps(span, marks) for span in mental]
        caught += [overlaps(span, marked(run, text)) for text, span in altered(answer, dice)]
        if verbose and false:
            print(f"  {run['request']} {false}")
    return (
        f"a false mark in {falsely_marked} of {len(runs)} answers; "
        f"{sum(in_the_head)} of {len(in_the_head)} figures from the head marked; "
        f"{sum(caught)} of {len(caught)} altered answers caught ({sum(caught) / len(caught):.1%})"
    )


def speed(megabytes: int, figures: int) -> float:
    """Return the CPU seconds for a table of numbers, with none of the figures in it."""
    dice = Random(0)
    piece = "\n".join(" ".join(f"{dice.random() * 999:9.5f}" for _ in range(10)) for _ in range(10_000))
    answer = ", ".join(f"{1000 + dice.random() * 1e6:.2f}" for _ in range(figures))
    started = time.process_time()
    answers.trace(answers.figures_in(answer), [Passage([piece] * megabytes, 1)])
    return time.process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--megabytes", type=int, default=100)
    parser.add_argument("--verbose", action="store_true", help="list the false marks")
    options = parser.parse_args()
    runs = tomllib.loads(RUNS.read_text(encoding="utf-8"))["runs"]
    print(accuracy(runs, options.verbose))
    for megabytes, figures in ((options.megabytes // 10, 10), (options.megabytes, 10), (options.megabytes, 10_000)):
        print(f"{megabytes} MB, {figures:,} figures: {speed(megabytes, figures):.1f} s")


if __name__ == "__main__":
    main()
