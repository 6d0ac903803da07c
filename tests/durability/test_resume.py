"""Resuming, mostly after a real SIGKILL."""

import json
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest

from jazz_nb import Agent, list_runs, open_run, step_id, tool
from jazz_nb.common.errors import Refusal, RunBusy
from jazz_nb.testing import ScriptedModel

from support.command import PROGRAM, model_flags
from support.kernel import Kernel, until
from support.processes import KILLED
from support.provider import Answer, call, code
from support.script import notices, py
from support.store import alter, cut_inside, events

DIE = "import os; os.kill(os.getpid(), 9)"


def killed(*sources, setup="", **settings):
    """Runs the pieces of code as steps, in a process that the last of them kills."""
    program = (
        "from jazz_nb import Agent; from jazz_nb.testing import ScriptedModel\n"
        f"variables = {{}}; exec({setup!r}, variables)\n"
        f"model = ScriptedModel({[py(source) for source in sources]!r})\n"
        f"Agent(model=model, namespace=variables, approval='never', **{settings!r}).run('Go.', name='job')"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == KILLED
    return open_run("job")


def test_variables_of_every_kind_come_back_without_running_code(agent, provider):
    made = """
import numpy as np, pandas as pd
from sklearn.linear_model import LinearRegression
open('ran', 'a').write('x')
frame = pd.DataFrame({'x': [1.0, 2.0, 3.0], 'y': [2.0, 4.0, 6.0]}); same = frame
fit = LinearRegression().fit(frame[['x']].to_numpy(), frame.y)
class Box:
    def __init__(self, value): self.value = value
def scaled(value): return value * factor
box, factor, lazy = Box(np.arange(3)), 10, (n for n in range(3))
"""
    run = killed(made, DIE)
    check = "print(same is frame, round(fit.predict([[4]])[0]), isinstance(box, Box), scaled(box.value).sum(), pd.NA)"
    provider.play(code(check), "Done.")
    assert run.status == "crashed"

    assert agent().resume(run).status == "done"
    assert provider.seen[-1].results[-1].strip() == "True 8 True 30 <NA>"
    assert Path("ran").read_text() == "x"
    assert "unknown" in provider.seen[0].results[-1]
    assert "lazy" in provider.seen[0].notes[-1] and any("lazy" in notice.text for notice in notices(run))


def test_the_users_own_value_is_kept_and_named(agent, provider):
    run = killed("a = b = c = 'after'", DIE, setup="a = b = c = 'before'")
    variables = {"a": "before", "b": "after", "c": "mine"}
    agent(namespace=variables).resume(run)
    assert [variables[name] for name in "abc"] == ["after", "after", "mine"]
    assert any("kept in c" in notice.text for notice in notices(run))


def test_a_value_over_the_limit_is_named(agent, provider):
    run = killed("import os; small, large = 1, os.urandom(200_000)", DIE, snapshot_limit="100kB")
    agent(namespace=(variables := {})).resume(run)
    assert variables["small"] == 1 and "large" not in variables
    assert "large" in provider.seen[0].notes[-1]


def test_the_repeat_of_a_cut_off_effect_needs_approval_whatever_the_setting(agent, provider):
    charge = f"import os\nwith open('charges', 'a') as f: f.write('x')\nif not os.path.exists('safe'): {DIE}"
    run = killed(charge)
    Path("safe").touch()
    provider.play(code(charge), "Done.")
    assert agent().resume(run).status == "awaiting_approval"
    assert Path("charges").read_text() == "x"
    run.approve()
    assert agent().resume(run).status == "done"
    assert Path("charges").read_text() == "xx"


@pytest.mark.parametrize(
    ("traits", "runs"), [({"idempotent": True}, 2), ({"risk": "read_only"}, 2), ({"risk": "low"}, 1), ({}, 1)]
)
def test_only_a_tool_that_says_so_is_run_again_and_with_the_same_key(agent, provider, traits, runs):
    keys = []

    @tool(**traits)
    def act() -> None:
        keys.append(step_id())

    provider.play(call("act"), "Done.")
    cut_inside(run := agent(tools=[act]).run("Go."), 1)
    assert agent(tools=[act]).resume(run).status == "done"
    assert keys == keys[:1] * runs


def test_an_approved_repeat_keeps_its_step_id(agent, provider):
    keys = []

    def charge() -> None:
        keys.append(step_id())

    provider.play(call("charge"), "Done.", call("charge"), "Done.")
    cut_inside(run := agent(tools=[charge]).run("Go."), 1)
    agent(tools=[charge]).resume(run).approve()
    assert agent(tools=[charge]).resume(run).status == "done"
    assert len(keys) == 2 and keys[0] == keys[1]


def test_three_resumes_that_die_without_progress_end_as_failed():
    program = (
        "import os; from jazz_nb import Agent; from jazz_nb.testing import ScriptedModel\n"
        "Agent(model=ScriptedModel(lambda _: os.kill(os.getpid(), 9))).run('Go.', name='job')"
    )
    exits = [subprocess.run([sys.executable, "-c", program]).returncode for _ in range(5)]
    assert exits == [KILLED] * 4 + [0]
    assert open_run("job").status == "failed" and "died 3 times" in open_run("job").answer


def test_the_command_line_resumes_and_refuses_what_it_lacks(provider):
    run = killed("total = 6", DIE)
    provider.play(code("print(total)"), "Six.")
    done = subprocess.run([*PROGRAM, "resume", "job", "--json", *model_flags(provider)], capture_output=True)
    assert (done.returncode, json.loads(done.stdout)["answer"]) == (0, "Six.")
    assert provider.seen[-1].results[-1].strip() == "6"

    run = killed("total = sum(rows)", DIE, setup="rows = [1, 2]", reuse="never")
    before = events(run)
    refused = subprocess.run([*PROGRAM, "resume", run.id, *model_flags(provider)], capture_output=True, text=True)
    assert refused.returncode and "the variable rows" in refused.stderr and "Traceback" not in refused.stderr
    assert events(run) == before


def test_a_resume_names_the_tool_that_it_lacks(agent, provider):
    def query() -> int:
        return 1

    provider.play(call("query"), "Done.")
    cut_inside(run := agent(tools=[query]).run("Go."), 1)
    with pytest.raises(Refusal, match="the tool query"):
        agent().resume(run)


def test_the_magic_resumes_the_newest_run_into_a_variable(kernel, provider):
    killed("total = 6", DIE)
    provider.play("Six.")
    assert not kernel.run("%agent resume --into answer").error
    assert kernel.run("print(total, answer)").printed == "6 Six."


def test_a_second_driver_is_refused_and_the_first_goes_on(agent, provider, kernel):
    provider.play(Answer("Nearly there.", hold=(hold := threading.Event())))
    cell = kernel.start("%%agent --name job\nGo.")
    until(lambda: provider.seen)
    for drive in (lambda: agent().run("Go.", name="job"), lambda: agent().resume("job")):
        with pytest.raises(RunBusy, match="another process"):
            drive()
    hold.set()
    assert not kernel.finish(cell).error
    assert len(provider.seen) == len(list_runs()) == 1


def test_downtime_is_not_the_runs_time():
    agent = Agent(model=ScriptedModel([py("1"), py("2"), "Finished."]), max_duration="1h", hard_timeout="1h")
    run = agent.run("Go.")
    cut_inside(run, 1)
    alter(run._handle.folder.journal, "UPDATE records SET at = at - 86400")
    assert agent.resume(run.id).status == "done"


def test_the_resuming_agents_settings_apply():
    script = ScriptedModel([py("1"), "Half.", py("2"), "Whole."])
    run = Agent(model=script, max_iterations=2).run("Go.")
    assert Agent(model=script, max_iterations=2).resume(run).status == "iteration_capped"
    assert Agent(model=script, max_iterations=20).resume(run).answer == "Whole."


@pytest.mark.parametrize("now", [False, True])
@pytest.mark.kernel
@pytest.mark.parametrize(
    "reply", [py("import time; open('busy', 'w').close(); time.sleep(600)"), "Slow " * 600], ids=["call", "reply"]
)
def test_a_restart_is_no_stop_although_it_begins_with_an_interrupt(reply, now):
    with closing(Kernel()) as kernel:
        kernel.start(
            "from jazz_nb import Agent; from jazz_nb.testing import ScriptedModel\n"
            f"Agent(model=ScriptedModel([{reply!r}], delay=0.5), approval='never').run('Go.', name='job')"
        )
        until(lambda: Path("busy").exists() or (isinstance(reply, str) and any(run.iterations for run in list_runs())))
        kernel.manager.restart_kernel(now=now)
    assert open_run("job").status == "crashed"
    assert Agent(model=ScriptedModel(lambda messages: "Done.")).run("Go.", name="job").status == "done"
