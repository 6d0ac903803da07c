"""Writes a golden store for the current format: python make.py FOLDER.

A golden store is never made again. When the format changes, make a new one beside the old ones. Results name their
own path, so choose a FOLDER that says nothing of your machine.
"""

import json
import os
import shutil
import sys
from pathlib import Path

from pydantic import TypeAdapter

from jazz_nb import Agent, list_runs, tool
from jazz_nb.record.events import Event
from jazz_nb.store import journal
from jazz_nb.testing import ScriptedModel


@tool(risk="read_only")
def errors(service: str) -> int:
    return len(service)


def py(code):
    return ("python", {"code": code})


def agent(*script, **settings):
    return Agent(model=ScriptedModel(list(script)), namespace={"rows": [1, 2, 3]}, tools=[errors], **settings)


def make():
    figure = "import matplotlib.pyplot as plt; plt.figure(figsize=(1, 1)).gca().plot(rows)"
    steps = [py("total = sum(rows)\nfor n in range(2000): print('line', n)"), py(figure), py("1 / 0")]
    parallel = [("errors", {"service": name}) for name in ("cart", "search")]
    whole = agent(*steps, parallel, ("delegate", {"task": "Look."}), py("2"), "Seen.", "Six.").run("Add.", "plain")
    agent("Forked.").fork(whole, at=1, prompt="Again.")

    long = [[f"Ticket OPS-{100 + n} matters.", py(f"print({n}, 'lorem ' * 350)")] for n in range(9)]
    prices = {"price": {"input": 1, "output": 2}, "context_window": 6_000}
    agent(*long, *[py("0")] * 5, "So far.", max_iterations=15, **prices).run("Read.", "long")

    asking = agent(py("open('a', 'w').close()"), py("open('b', 'w').close()"), py("open('c', 'w').close()"))
    run = asking.run("Write.", "parked")
    run.approve()
    asking.resume(run).deny("Not that one.")
    run.steer("Be careful.")
    asking.resume(run).steer("This one is still in the inbox.")

    submit = ("submit", {"expression": "{'service': 'cart', 'errors': 4}"})
    agent(submit).run("Blame.", "typed", returns=dict[str, str | int])
    checked = agent("It is 77.", "```python\nsum(rows) * 11\n```", "66, not 77.", check_answer="ask", protocol="code")
    checked.run("Multiply.", "checked")
    tidy = agent(py("rows.pop()\nopen('tidy.txt', 'w').close()"), "Tidied.", approval="irreversible")
    tidy.undo(tidy.run("Tidy.", "undone"))
    Path(".agents/skills/sums").mkdir(parents=True)
    Path(".agents/skills/sums/SKILL.md").write_text("---\nname: sums\ndescription: How to add.\n---\nCarry the one.")
    planning = agent(
        ("read_skill", {"name": "sums"}), ("plan", {"items": [{"text": "Add"}]}), "Later.", max_iterations=3
    )
    planning.run("Plan.", "planned")
    for _ in range(2):  # the second time, it is reproduced
        agent(py("total = sum(rows)"), "It is `{python} total`.").run("Total.", "reproduced")
    agent().run("Fail.", "failed")
    if (child := os.fork()) == 0:
        agent(py("total = sum(rows)"), py("import os; os.kill(os.getpid(), 9)"), approval="never").run(
            "Die.", "crashed"
        )
    os.waitpid(child, 0)


def described(run):
    attributes = {name: getattr(run, name) for name in ("id", "name", "status", "iterations", "cost_usd", "value")}
    answer = run.answer if run.status != "crashed" else None  # a later release may word that report anew
    return attributes | {"answer": answer, "tokens": run.usage.total_tokens, "messages": run.messages}


def fields():
    """Return the name of each field and fixed value that a record can hold."""
    names = set()
    for model, schema in TypeAdapter(Event).json_schema()["$defs"].items():
        for field, kind in schema.get("properties", {}).items():
            names |= {f"{model}.{field}", *(f"{model}.{field}={value}" for value in kind.get("enum", ()))}
    return sorted(names)


if __name__ == "__main__":
    target = Path(__file__).absolute().with_name(f"format-{journal.FORMAT}")
    (folder := Path(sys.argv[1])).mkdir(parents=True)
    os.chdir(folder)
    os.environ["XDG_STATE_HOME"] = str(folder.absolute() / "state")
    make()
    shutil.copytree(".jazz", target / "store", ignore=shutil.ignore_patterns(".gitignore", "*lock", "*-journal"))
    # The key that signed this store, and nothing else.
    shutil.copytree("state", target / "state", ignore=shutil.ignore_patterns("*lock"))
    (target / "expected.json").write_text(json.dumps(list(map(described, list_runs())), indent=1) + "\n")
    (target / "fields.txt").write_text("\n".join(fields()) + "\n")
