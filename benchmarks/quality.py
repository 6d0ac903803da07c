"""How often an agent gets exact answers right, and what that takes.

    python benchmarks/quality.py --model provider/name [--easy | --medium | --hard | --dabench FOLDER] [--out FILE]

Other settings come from JAZZ_NB_* variables. The model's code runs on this machine, in a temporary folder.
Caps apply to each task. Code that needs approval asks for it on a terminal, and elsewhere its task counts as wrong.

An answer counts only if it is written as `@answer[value]` and is right, to within 0.000001 for a number. Letter case
counts in a text. The summary also says how many answers hold the right values in any form, which a lucky word can do.

    by default             32 tasks on generated files, from `quality_tasks.py`. They need the extra `tour`
    --easy                 twelve questions on real files, from `quality_easy.py`. They need the dependency group `easy`
    --medium, --hard       twelve more each, from `quality_harder.py`. An odd `--seed` asks about held-out files
    --agent without_notes  the same tasks for jazz_nb without its data notes
    --agent smolagents     for its `CodeAgent`. It needs the group `peers`, and a server in JAZZ_NB_API_BASE

`--out` gets each finished task with its transcript. The same command then goes on with the tasks that the file lacks.

`--dabench` takes InfiAgent-DABench: https://github.com/InfiAgent/InfiAgent/tree/main/examples/DA-Agent. Its data is
licensed CC BY-NC 4.0, and is not included. A question counts only if all its parts are right. No second model reformats
the answers, so the score may be lower than a published one. The reader is tested only on a small folder in that format.
"""

import argparse
import contextlib
import json
import math
import re
import shutil
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from importlib.metadata import PackageNotFoundError
from pathlib import Path

from quality_agents import AGENTS, Attempt
from quality_easy import easy
from quality_tasks import Task, generate


@dataclass(frozen=True)
class Result:
    task: str
    correct: bool
    seconds: float
    expected: dict[str, str]
    attempt: Attempt
    setup: str = ""  # the model, the agent, the questions and the seed


def dabench(folder: Path) -> Iterator[Task]:
    def records(name: str) -> list[dict]:
        return [json.loads(line) for line in (folder / name).read_text("utf-8-sig").split("\n") if line.strip()]

    labels = {label["id"]: dict(label["common_answers"]) for label in records("da-dev-labels.jsonl")}
    for item in records("da-dev-questions.jsonl"):
        table = (folder / "da-dev-tables" / item["file_name"]).resolve(strict=True)
        question = f"{item['question']}\n\n{item['constraints']}"
        yield Task(str(item["id"]), question, item["format"], (table,), labels[item["id"]])


def is_correct(answer: str, expected: dict[str, str]) -> bool:
    """Each `@name[value]` has to be right. Where a name comes twice, the last counts."""
    given = dict(re.findall(r"@(\w+)\[((?:[^\[\]]|\[[^\[\]]*\])*)\]", answer))
    return all(name in given and _same(given[name].strip(), str(value).strip()) for name, value in expected.items())


def has_values(answer: str, expected: dict[str, str]) -> bool:
    """Whether each right value stands somewhere in the answer. This forgives its form, and a lucky word too."""
    words = re.findall(r"-?\d+(?:\.\d+)?|\w+", answer.lower().replace(",", ""))
    return all(any(_same(word, str(value).lower()) for word in words) for value in expected.values())


def _same(given: str, expected: str) -> bool:
    try:
        return given == expected or math.isclose(float(given), float(expected), rel_tol=0, abs_tol=1e-6)
    except ValueError:
        return False


def try_task(task: Task, agent: str, model: str, setup: str = "") -> Result:
    files = " and ".join(path.name for path in task.files)
    prompt = f"Use {files}, in the working folder. {task.question}\n\nEnd your answer with: {task.form}"
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for path in task.files:
            shutil.copy(path, folder)
        started = time.monotonic()
        attempt = AGENTS[agent](prompt, model)
    seconds = round(time.monotonic() - started, 1)
    return Result(task.name, is_correct(attempt.answer, task.expected), seconds, task.expected, attempt, setup)


def recorded(out: Path | None, setup: str) -> dict[str, Result]:
    """Return the results that the file already has of this setup, by task."""
    lines = out.read_text("utf-8").splitlines() if out and out.exists() else []
    results = (Result(**each | {"attempt": Attempt(**each["attempt"])}) for each in map(json.loads, lines))
    return {result.task: result for result in results if result.setup == setup}


def summary(results: list[Result]) -> str:
    attempts = [result.attempt for result in results]

    def mean(field: str) -> float:
        return statistics.mean(getattr(attempt, field) for attempt in attempts)

    score = sum(result.correct for result in results)
    in_any_form = sum(result.correct or has_values(result.attempt.answer, result.expected) for result in results)
    costs = [attempt.cost for attempt in attempts if attempt.cost is not None]
    statuses = Counter(attempt.status for attempt in attempts).most_common()
    return "\n".join(
        [
            f"score     {score} of {len(results)} ({score / len(results):.0%})",
            f"values    right in {in_any_form}, in whatever form",
            f"untraced  {_untraced(results)}",
            f"steps     {mean('iterations'):.1f} iterations and {mean('calls'):.1f} tool calls a task",
            f"tokens    {mean('tokens'):,.0f} a task",
            f"cost      ${sum(costs):.4f} in all" if costs else "cost      not priced",
            f"ended     {', '.join(f'{count} {status}' for status, count in statuses)}",
        ]
    )


def _untraced(results: list[Result]) -> str:
    if any(result.attempt.untraced is None for result in results):
        return "not checked"
    marked = sum(bool(result.attempt.untraced) for result in results)
    wrong = [result for result in results if not result.correct]
    unmarked = sum(not result.attempt.untraced for result in wrong)
    return f"figures in {marked} of {len(results)} answers; none in {unmarked} of the {len(wrong)} wrong ones"


def _tasks(options: argparse.Namespace, folder: Path) -> Iterator[Task]:
    if options.dabench:
        return dabench(options.dabench)
    if options.level in ("medium", "hard"):
        from quality_harder import harder  # it needs scipy

        return harder(options.level, options.seed)
    return easy(options.seed) if options.level else generate(folder, options.seed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", required=True)
    parser.add_argument("--agent", choices=AGENTS, default="jazz_nb")
    source = parser.add_mutually_exclusive_group()
    for level in ("easy", "medium", "hard"):
        source.add_argument(f"--{level}", dest="level", action="store_const", const=level, help="on real CSV files")
    source.add_argument("--dabench", type=Path, help="a folder with da-dev-questions.jsonl, its labels and its tables")
    parser.add_argument("--seed", type=int, default=0, help="of the generated data, or of the questions")
    parser.add_argument("--limit", type=int, help="only the first N tasks")
    parser.add_argument("--out", type=Path, help="add a line of JSON for each task to this file")
    options = parser.parse_args()
    if options.limit is not None and options.limit < 1:
        parser.error("--limit takes 1 or more")
    if options.agent == "smolagents" and options.model.partition("/")[0] == "local":
        parser.error("smolagents cannot reach the embedded server. Start llama-server, and set JAZZ_NB_API_BASE")
    with tempfile.TemporaryDirectory() as data:
        try:
            tasks = list(_tasks(options, Path(data)))
        except PackageNotFoundError as error:
            parser.error(f"--{options.level} needs the files of {error.name}. Install the dependency group easy")
        except (OSError, ValueError, KeyError) as error:
            parser.error(f"{options.dabench} is not laid out as DABench's data folder is: {error!r}")
        setup = f"{options.model} {options.agent} {options.level or options.dabench or 'generated'} {options.seed}"
        results = recorded(options.out, setup)
        for task in (task for task in tasks[: options.limit] if task.name not in results):
            try:
                results[task.name] = result = try_task(task, options.agent, options.model, setup)
            except ValueError as error:  # a wrong setting
                parser.error(str(error))
            if result.attempt.status == "stopped":
                sys.exit(f"{task.name} was interrupted, and is not counted.")
            print(f"{task.name}: {'right' if result.correct else 'wrong'}", file=sys.stderr)
            if options.out:
                with options.out.open("a", encoding="utf-8") as out:
                    print(json.dumps(asdict(result)), file=out)
    print(summary(list(results.values())) if results else "There are no tasks.")


if __name__ == "__main__":
    main()
