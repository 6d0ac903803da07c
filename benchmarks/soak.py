"""Kill runs at random moments with SIGKILL, resume them, and count what was repeated or lost.

Each run takes 30 steps through litellm, in a window so small that it has to compact. Steps call `python`, a tool of
high risk, or three tools at once. Each call appends a line to a file, and `python` also adds to a variable. So that
200 kills take minutes, the runs' processes are forked from one that has made a run already.
"""

import argparse
import contextlib
import multiprocessing
import random
import re
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from loopback import Answer, Seen, Server, call, code

from jazz_nb import Agent, open_run, tool
from jazz_nb.core.events import Json
from jazz_nb.run import handle_of
from jazz_nb.store import journal

STEPS = 30
LONGEST_LIFE = 0.3  # of the time that a run takes when it is left alone
FORK = multiprocessing.get_context("fork")


def leave_a_mark(mark: str) -> str:
    with Path("effects").open("a") as file:
        file.write(f"{mark}\n")
    time.sleep(0.005)
    return f"mark {mark} " * 40


def drive(url: str) -> None:
    tools = [tool(_named("page")), tool(risk="low")(_named("note"))]
    settings: Json = {"model": "openai/scripted", "api_base": url, "approval": "never", "context_window": 8_000}
    variables: Json = {"leave_a_mark": leave_a_mark}
    Agent(tools=tools, namespace=variables, **settings).run("Go.", name="soak")
    Path("kept").write_text(" ".join(map(str, variables.get("kept", ()))))


def _named(name: str) -> object:
    def function(mark: str) -> str:
        return leave_a_mark(mark)

    function.__name__ = name
    return function


def script(seen: Seen) -> Answer | str:
    """Count on from the highest step that the request shows, so that a reply that was lost would be given again."""
    step = max(map(int, re.findall(r"step-(\d+)", str(seen.messages))), default=0) + 1
    if seen.is_summary:
        return f"Done up to step-{step - 1}."
    if step > STEPS:
        return "Done."
    mark = f"step-{step}"
    return [
        code(f"kept = [*vars().get('kept', []), {step}]; leave_a_mark({mark!r})"),
        call("page", mark=mark),
        Answer(calls=[("note", {"mark": mark + part}) for part in "abc"]),
    ][step % 3]


def one_run(url: str, life: Callable[[], float], totals: Counter[str]) -> None:
    while True:
        process = FORK.Process(target=drive, args=(url,))
        process.start()
        process.join(life())
        process.kill()
        process.join()
        if process.exitcode == 0 and open_run("soak").status == "done":
            return audit(totals)
        assert process.exitcode in (0, -9), "the run's process raised"
        totals["kills" if process.exitcode else "ended as failed after three fruitless resumes"] += 1


def timed_run(url: str) -> float:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        start = time.monotonic()
        drive(url)
        return time.monotonic() - start


def audit(totals: Counter[str]) -> None:
    events = [record.event for record in journal.read(handle_of("soak").folder.journal)]
    calls = {call.step: call for event in events if event.kind == "replied" for call in event.calls}
    marks = {step: re.findall(r"step-\w+", str(call.arguments))[0] for step, call in calls.items()}
    outcomes = {event.step: event.outcome for event in events if event.kind == "call_finished"}
    finished = [step for step, outcome in outcomes.items() if outcome == "ok"]
    effects = Counter(Path("effects").read_text().split())
    kept = Path("kept").read_text().split()
    totals["runs finished"] += 1
    totals["resumes"] += sum(event.kind == "resumed" for event in events)
    totals["compactions"] += sum(event.kind == "compacted" for event in events)
    totals["calls reported as unknown"] += sum(outcome == "unknown" for outcome in outcomes.values())
    totals["FAULT: effects repeated"] += effects.total() - len(effects)
    totals["FAULT: stored replies asked for again"] += len(marks) - len(set(marks.values()))
    totals["FAULT: finished calls without their effect"] += sum(marks[step] not in effects for step in finished)
    expected = [marks[step].removeprefix("step-") for step in finished if calls[step].code]
    totals["FAULT: variables wrong at the end"] += int(kept != expected)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with Server(script) as server:  # not the one below, or the children would share this connection to it
        whole = min(timed_run(server.url) for _ in range(2))
    chance = random.Random(options.seed)
    totals = Counter[str]()
    server = Server(script)
    with server.socket:
        FORK.Process(target=server.serve_forever, daemon=True).start()  # a process that forks should have no threads
        while totals["kills"] < options.kills:
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                one_run(server.url, lambda: chance.uniform(0, LONGEST_LIFE * whole), totals)
    for what, number in sorted(totals.items()):
        print(f"{number:6} {what}")
    sys.exit(any(number for what, number in totals.items() if what.startswith("FAULT")))


if __name__ == "__main__":
    main()
