"""Measure the meltdown detector on recorded runs.

    python benchmarks/meltdown.py RUNS.jsonl.gz

Each line is a run: `source`, `solved`, and `steps` as `[tool, arguments, result, failed]`. "Saved" is the share of
unsolved runs' steps that come after the first alarm. "False alarms" is the share of solved runs that get an alarm.
"""

import argparse
import gzip
import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from jazz_nb.record.meltdown_detector import Alarm, MeltdownDetector


@dataclass(frozen=True)
class Run:
    source: str
    solved: bool
    steps: int
    first_broken: dict[Alarm, int]

    def alarm_at(self, rules: Collection[Alarm]) -> int | None:
        return min((step for rule, step in self.first_broken.items() if rule in rules), default=None)


def replay(line: str) -> Run:
    run = json.loads(line)
    detector = MeltdownDetector()
    first_broken: dict[Alarm, int] = {}
    for number, step in enumerate(run["steps"], start=1):
        detector = detector.after(*step)
        for rule in detector.broken:
            first_broken.setdefault(rule, number)
    return Run(run["source"], run["solved"], len(run["steps"]), first_broken)


def row(label: str, runs: Sequence[Run], rules: Collection[Alarm] = tuple(Alarm)) -> str:
    solved = [run for run in runs if run.solved]
    unsolved = [run for run in runs if not run.solved]
    saved = sum(run.steps - at for run in unsolved if (at := run.alarm_at(rules)))
    alarmed = sum(run.alarm_at(rules) is not None for run in solved)
    steps = sum(run.steps for run in unsolved)
    return f"{label:40}{share(saved, steps):>8}{share(alarmed, len(solved)):>14}  {alarmed} of {len(solved)}"


def share(part: int, whole: int) -> str:
    return f"{part / whole:.2%}" if whole else "-"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("runs", type=Path, help="a .jsonl.gz of recorded runs")
    with gzip.open(parser.parse_args().runs, "rt", encoding="utf-8") as lines:
        runs = [replay(line) for line in lines]
    sources = sorted({run.source for run in runs})
    sections = [
        [f"{'':40}{'saved':>8}{'false alarms':>14}", row("all", runs)],
        [row(source, [run for run in runs if run.source == source]) for source in sources],
        [row(f"without {source}", [run for run in runs if run.source != source]) for source in sources],
        [row(f"only {rule}", runs, {rule}) for rule in Alarm],
        [row(f"without {rule}", runs, set(Alarm) - {rule}) for rule in Alarm],
    ]
    print("\n\n".join("\n".join(section) for section in sections))


if __name__ == "__main__":
    main()
