"""The run that the soak kills: what its model says, what it works on, and what its process does.

It takes 30 steps through litellm, in a window so small that it has to compact. In turn, a step changes variables, calls
a tool of high risk, calls three tools at once, changes files, or asks the user.

The process tells the soak what it does through the *ledger*, a file that it inherits open. So the product does not see
those writes, and neither a resume nor an undo can tidy them away.
"""

import json
import os
import re
import tempfile
import time
from pathlib import Path

from loopback import Answer, Seen

from jazz_nb import Agent, tool
from jazz_nb.common import prompts
from jazz_nb.common.formatting import fenced
from jazz_nb.launch.observers import RunEvent
from jazz_nb.record.events import Json

NAME = "soak"
STORE = ".jazz"
STEPS = 30
KINDS = ("variables", "tool", "tools", "files", "question")
LEDGER = os.open(os.devnull, os.O_WRONLY)  # a number that stays the same, since the user's function is an input

CHANGE_VARIABLES = "kept = [*vars().get('kept', []), {step}]; tally['steps'].append({step}); leave_a_mark({mark!r})"
CHANGE_FILES = """\
import pathlib
pathlib.Path("page-{step}.txt").write_text("rewritten")
pathlib.Path("out/{step}").mkdir(parents=True)
pathlib.Path("out/{step}/made.txt").write_text("made")
pathlib.Path("old-{step}.txt").unlink()
with open("log.txt", "a") as log:
    print({step}, file=log)
del log
pathlib.Path("inbox-{step}.txt").rename("out/{step}/moved.txt")
leave_a_mark({mark!r})"""


def kind_of(step: int) -> str:
    return KINDS[step % len(KINDS)]


def steps_of(kind: str) -> list[int]:
    return [step for step in range(1, STEPS + 1) if kind_of(step) == kind]


def files_before(step: int) -> dict[str, str]:
    return {f"{name}-{step}.txt": f"{name} {step}" for name in ("page", "old", "inbox")}


def files_after(step: int) -> dict[str, str]:
    return {f"page-{step}.txt": "rewritten", f"out/{step}/made.txt": "made", f"out/{step}/moved.txt": f"inbox {step}"}


def users_files() -> dict[str, str]:
    return {"log.txt": "0\n"} | {name: text for step in steps_of("files") for name, text in files_before(step).items()}


def answer_to(mark: str) -> str:
    return f"Take the second one at {mark}."


def script(seen: Seen) -> Answer | str:
    """Count on from the highest step that the request shows, so that a reply that was lost would be given again."""
    step = max(map(int, re.findall(r"step-(\d+)", str(seen.messages))), default=0) + 1
    if seen.said("system")[0].startswith(prompts.SUMMARIZER[:40]):
        return f"Done up to step-{step - 1}."
    if step > STEPS:
        return "Done."
    calls = calls_of(step)
    return Answer(calls=calls) if "tools" in seen.body else fenced("\n".join(map(_as_code, calls)), "python")


def calls_of(step: int) -> list[tuple[str, Json]]:
    mark = f"step-{step}"
    return {
        "variables": [("python", {"code": CHANGE_VARIABLES.format(step=step, mark=mark)})],
        "tool": [("page", {"mark": mark})],
        "tools": [("note", {"mark": mark + part}) for part in "abc"],
        "files": [("python", {"code": CHANGE_FILES.format(step=step, mark=mark)})],
        "question": [("ask_user", {"question": mark})],
    }[kind_of(step)]


def _as_code(call: tuple[str, Json]) -> str:
    name, arguments = call
    return arguments.get("code") or f"{name}({', '.join(f'{key}={value!r}' for key, value in arguments.items())})"


class Ledger:
    """The soak's end. Making one starts the ledger afresh."""

    def __init__(self) -> None:
        self.entries: list[tuple[str, str]] = []
        self._read = 0
        with tempfile.TemporaryFile("a+b") as file:
            os.dup2(file.fileno(), LEDGER)

    def news(self) -> list[tuple[str, str]]:
        text = os.pread(LEDGER, 1 << 20, self._read)
        lines = text[: text.rfind(b"\n") + 1]
        self._read += len(lines)
        self.entries += (news := [tuple(json.loads(line)) for line in lines.splitlines()])
        return news

    def all(self, kind: str) -> list[str]:
        self.news()
        return [what for found, what in self.entries if found == kind]


def enter(kind: str, what: object) -> None:
    os.write(LEDGER, f"{json.dumps([kind, what])}\n".encode())


def leave_a_mark(mark: str) -> str:
    enter("effect", mark)
    time.sleep(0.002)
    return f"mark {mark} " * 50


def work(url: str, protocol: str) -> None:
    """Start the run, resume it, or take its recorded answer."""
    agent, variables = _session(url, protocol)
    if agent.run("Go.", name=NAME).status == "done":
        enter("variables when done", _described(variables))


def undo(url: str, restores: bool) -> None:
    """With `restores`, the process first takes the recorded answer, so that there are variables to take back."""
    agent, variables = _session(url, "tools")
    if restores:
        agent.run("Go.", name=NAME)
        enter("variables when done", _described(variables))
    agent.undo(NAME)
    enter("variables when undone", _described(variables))


def lay_out() -> None:
    for name, text in users_files().items():
        Path(name).write_text(text)


def _session(url: str, protocol: str) -> tuple[Agent, Json]:
    tally: Json = {"steps": []}
    variables = {"leave_a_mark": leave_a_mark, "tally": tally, "alias": tally}
    agent = Agent(
        tools=[tool(_named("page")), tool(risk="low")(_named("note"))],
        namespace=variables,
        on_event=_enter_questions,
        model="openai/scripted",
        api_base=url,
        protocol=protocol,
        store=STORE,
        approval="never",
        context_window=8_000,
        max_iterations=1_000,
        question_timeout="1h",
    )
    return agent, variables


def _described(variables: Json) -> Json:
    is_aliased = variables["alias"] is variables["tally"]
    return {"kept": variables.get("kept", []), "tally": variables["tally"]["steps"], "is_aliased": is_aliased}


def _enter_questions(event: RunEvent) -> None:
    if event.kind == "question":
        enter("asked", event.question)


def _named(name: str) -> object:
    def function(mark: str) -> str:
        return leave_a_mark(mark)

    function.__name__ = name
    return function
