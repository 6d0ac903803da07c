"""What the soak counts. The journal says what happened, and the ledger and the folder have to agree with it."""

import re
from collections import Counter
from pathlib import Path

import soak_work as work

from jazz_nb import list_runs
from jazz_nb.record.effects import UNLESS_KILLED_FIRST
from jazz_nb.run import handle_of
from jazz_nb.store import journal

FAULT = "FAULT: "


class Story:
    """A run's journal, by the marks of its calls."""

    def __init__(self) -> None:
        self.run = handle_of(work.NAME, work.STORE)
        self.events = [record.event for record in journal.read(self.run.folder.journal)]
        self.calls = [call for event in self.of("replied") for call in event.calls]
        self.marks = {call.step: _mark(call.arguments) for call in self.calls}
        self.results = {self.marks[event.step]: event for event in self.of("call_finished")}
        self.started = {self.marks[event.step] for event in self.of("call_started")}
        self.ok = {mark for mark, result in self.results.items() if result.outcome == "ok"}

    def of(self, kind: str) -> list:
        return [event for event in self.events if event.kind == kind]

    def steps_that_worked(self, kind: str) -> list[int]:
        return [step for step in work.steps_of(kind) if f"step-{step}" in self.ok]


def of_the_run(ledger: work.Ledger) -> Counter[str]:
    """Audit a run that is done, or that a kill has left."""
    story = Story()
    outcomes = Counter(result.outcome for result in story.results.values())
    counts = Counter(
        {
            "resumes": len(story.of("resumed")),
            "compactions": len(story.of("compacted")),
            "calls that worked": outcomes["ok"],
            "calls reported as unknown": outcomes["unknown"],
            "calls reported as not run": outcomes["skipped"],
            "runs halted by three fruitless resumes, and resumed": len(story.of("halted")),
            "questions answered": len(ledger.all("answered")),
        }
    )
    faults = _of_steps(story, ledger) | _of_questions(story, ledger) | _of_files(story)
    counts.update({FAULT + what: int(number) for what, number in faults.items()})
    return counts


def of_the_variables(ledger: work.Ledger) -> Counter[str]:
    steps = Story().steps_that_worked("variables")
    counts = Counter[str]()
    for when, expected in (("done", steps), ("undone", [])):
        found = ledger.all(f"variables when {when}")
        right = {"kept": expected, "tally": expected, "is_aliased": True}
        counts[f"checks of the variables when {when}"] = len(found)
        counts[f"{FAULT}variables wrong when {when}"] = sum(each != right for each in found)
    return counts


def of_the_undo(ledger: work.Ledger, effects_before: int) -> Counter[str]:
    story = Story()
    remaining = story.of("undone")[0].remaining
    named = {story.marks[int(step)] for step in re.findall(r"step (\d+) calls the high-risk tool", str(remaining))}
    paged = {f"step-{step}" for step in work.steps_of("tool")}.intersection(ledger.all("effect"))
    faults = {
        "undos that left the folder other than it was": _files() != work.users_files() or Path("out").exists(),
        "effects that an undo left, and did not name": len(paged - named),
        "things that an undo wrongly said it left": sum(
            not (each.endswith(UNLESS_KILLED_FIRST) or "high-risk tool" in each) for each in remaining
        ),
        "effects during an undo": len(ledger.all("effect")) - effects_before,
    }
    counts = Counter({"undos finished": 1, "undos cut off half-way, and repeated": len(story.of("undo_started")) - 1})
    counts.update({FAULT + what: int(number) for what, number in faults.items()})
    return counts


def _of_steps(story: Story, ledger: work.Ledger) -> dict[str, int]:
    effects = Counter(ledger.all("effect"))
    planned = {_mark(arguments) for step in range(1, work.STEPS + 1) for _, arguments in work.calls_of(step)}
    # Only a kill in the call excuses `unknown`, and only a halt excuses `skipped`.
    excused = {"unknown": story.started, "skipped": planned - story.started if story.of("halted") else set()}
    failed = [
        mark for mark in story.results.keys() - story.ok if mark not in excused.get(story.results[mark].outcome, ())
    ]
    return {
        "effects repeated": effects.total() - len(effects),
        "effects of calls that are not on record as started": len(effects.keys() - story.started),
        "finished calls without their effect": len((story.ok & story.started) - effects.keys()),
        "stored replies asked for again": len(story.marks) - len(set(story.marks.values())),
        "steps lost": len(planned - story.results.keys()) if story.run.status == "done" else 0,
        "calls that failed": len(failed),
        "runs begun again": sum(run.iterations > 0 for run in list_runs(work.STORE)) > 1,
    }


def _of_questions(story: Story, ledger: work.Ledger) -> dict[str, int]:
    answered = ledger.all("answered")
    asked_again = sum(
        ("answered", what) in ledger.entries[:place]
        for place, (kind, what) in enumerate(ledger.entries)
        if kind == "asked"
    )
    heard = "\n".join(note.text for note in story.of("note") if note.source == "steering")
    due = answered if story.run.status == "done" else []
    return {
        "questions asked again once answered": asked_again,
        "answers lost, or told twice": sum(
            heard.count(work.answer_to(mark)) != 1 or work.answer_to(mark) not in story.results[mark].text
            for mark in due
        ),
    }


def _of_files(story: Story) -> dict[str, int]:
    """A step that was cut off may have done any part of its work."""
    found = _files()
    logged = Counter(found["log.txt"].split())
    wrong = 0
    for step in work.steps_of("files"):
        before, after = work.files_before(step), work.files_after(step)
        now = {name: found[name] for name in before | after if name in found}, logged[str(step)]
        if f"step-{step}" in story.ok:
            wrong += now != (after, 1)
        elif f"step-{step}" not in story.started:
            wrong += now != (before, 0)
        else:
            wrong += logged[str(step)] > 1
    return {"steps whose files are wrong": wrong}


def _files() -> dict[str, str]:
    paths = (path for path in Path().rglob("*") if path.is_file() and path.parts[0] != work.STORE)
    return {path.as_posix(): path.read_text() for path in paths}


def _mark(arguments: object) -> str:
    return re.findall(r"step-\w+", str(arguments))[0]
