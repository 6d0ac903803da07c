"""`Agent.map`, on its own processes, on a process pool and on a real Dask cluster."""

import dataclasses
import multiprocessing
import os
import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from distributed import Client, LocalCluster

from jazz_nb import Agent, list_runs, tool
from jazz_nb.testing import ScriptedModel

from support.kernel import until
from support.processes import is_gone, lines
from support.provider import Refusal, code
from support.script import py, results

EFFECT = "import os, time; print(n, os.getpid(), file=open('effects', 'a'), flush=True)"
HOLD = f"{EFFECT}\nwhile not os.path.exists('go'): time.sleep(0.05)"


def numbers(*values):
    return [{"n": value} for value in values]


def scripted(source, **settings):
    """Runs the code, and answers with what it was told of it."""
    model = ScriptedModel([py(source), lambda messages: messages[3]["content"]])
    return Agent(model=model, **{"approval": "never"} | settings)


def effects():
    return sorted(int(line.split()[0]) for line in lines("effects"))


def pids():
    return [int(line.split()[1]) for line in lines("effects")]


def test_each_item_has_a_process_and_calling_again_finishes_only_what_is_missing(agent, provider, capsys):
    def answer(seen):
        if not seen.results:
            return code(f"{EFFECT}\nn * n, os.environ['LITELLM_OFFLINE_MODE']")
        return Refusal(400) if "Square 2." in seen.text and is_first else seen.results[0]

    provider.play(answer)
    is_first, ended = True, []
    mapper = agent(max_cost=2, on_event=ended.append)
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("LITELLM_OFFLINE_MODE", raising=False)
        first = mapper.map("Square {n}.", numbers(1, 2, 3), name="squares")
    assert [run.status for run in first] == ["done", "failed", "done"]
    assert len(set(pids()) - {os.getpid()}) == 3
    assert re.match(r"3 runs can cost at most about \$6.*squares.*3/3", capsys.readouterr().err, re.DOTALL)
    assert {event.run for event in ended} == set(first)

    is_first = False
    again = mapper.map("Square {n}.", numbers(4, 3, 2, 1, 3), name="squares")
    assert [run.answer for run in again] == [f"({n * n}, 'true')" for n in (4, 3, 2, 1, 3)]
    assert again[1:4] == first[::-1]
    assert effects() == [1, 2, 3, 4]
    assert len(provider.seen) == 9


def test_items_run_at_once_and_no_process_outlives_the_batch():
    meet = f"{EFFECT}\nwhile len(open('effects').readlines()) < 8: time.sleep(0.05)\nos.getppid()"
    runs = scripted(meet).map("Meet.", numbers(*range(8)))
    assert {run.status for run in runs} == {"done"}
    until(lambda: all(map(is_gone, [*pids(), runs[0].answer])))


def test_a_run_is_found_by_name_prompt_and_values_unless_a_fresh_one_is_asked_for():
    def table(last):
        return [{"n": 1, "rows": pd.DataFrame({"ms": [1, last]})}]

    agent = scripted(f"{EFFECT}\nrows['ms'] *= 2")
    [first] = agent.map("Go.", table(2), "a")
    assert agent.map("Go.", iter([dict(reversed(table(2)[0].items()))]), "a") == [first]
    others = [*agent.map("Go.", table(3), "a"), *agent.map("Go.", table(2), "b"), *agent.map("Do.", table(2), "a")]
    others += scripted(EFFECT, reuse="never").map("Go.", table(2), "a")
    assert len({first, *others}) == len(effects()) == 5


def test_items_that_an_unsigned_run_with_effects_may_have_done_are_not_started(monkeypatch, tmp_path):
    agent = Agent(
        model=ScriptedModel([("python", {"code": "open('sent', 'a').write('x')"}), "Sent."]), approval="never"
    )
    with monkeypatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path / "earlier"))
        agent.run("Send it.", name="mail/named-otherwise")
    with pytest.raises(RuntimeError, match="which item it did cannot be told"):
        agent.map("Send it.", [{"n": 1}], name="mail")
    assert Path("sent").read_text() == "x"


def test_an_item_whose_process_dies_is_resumed_without_its_effect():
    runs = scripted(f"{EFFECT}\nif n == 2: os.kill(os.getpid(), 9)\nn").map("Go.", numbers(1, 2))
    assert [run.status for run in runs] == ["done"] * 2
    assert "unknown" in runs[1].answer
    assert effects() == [1, 2]


def test_an_item_that_kills_every_process_or_cannot_be_loaded_does_not_sink_the_batch():
    class Unloadable:
        def __reduce__(self):
            return int, ("no number",)

    model = ScriptedModel(lambda messages: os._exit(1) if "Item 2." in messages[1]["content"] else "Fine.")
    runs = Agent(model=model).map("Item {n}.", numbers(1, 2, Unloadable()))
    assert [run.status for run in runs] == ["done", "failed", "failed"]
    assert "died" in runs[1].answer
    assert "no number" in runs[2].answer


def test_an_item_that_needs_approval_parks_and_goes_on_at_the_next_call():
    agent = scripted(EFFECT, approval="risky")
    first, second = agent.map("Go.", numbers(1, 2))
    assert first.status == second.status == "awaiting_approval"
    second.approve()
    assert [run.status for run in agent.map("Go.", numbers(1, 2))] == ["awaiting_approval", "done"]
    assert effects() == [2]


def test_tools_keep_their_risk_and_typed_results_come_back():
    @dataclasses.dataclass
    class Finding:
        square: int
        table: pd.DataFrame

    @tool(risk="read_only")
    async def square(number: int):
        return number * number

    def submit(messages):
        return ("submit", {"expression": f"{{'square': {messages[-1]['content']}, 'table': rows}}"})

    agent = Agent(model=ScriptedModel([("square", {"number": 3}), submit]), tools=[square])
    [run] = agent.map("Go.", [{"rows": pd.DataFrame({"ms": [1]})}], returns=Finding)
    assert type(run.value) is Finding
    assert run.value.square == 9
    assert run.value.table.ms[0] == 1


@pytest.mark.parametrize(
    ("items", "options", "said"),
    [
        ({"n": 1}, {}, "list of dicts"),
        (pd.DataFrame({"n": [1]}), {}, "to_dict"),
        ([{"n": 1}, 2], {}, r"items\[1\] has to be a dict"),
        ([{"n": 1}, {"n": threading.Lock()}], {}, r"items\[1\] cannot be sent"),
        ([{"n": 1}], {"executor": 4}, "Executor"),
    ],
)
def test_what_cannot_be_mapped_is_refused_before_any_run(items, options, said):
    with pytest.raises(ValueError, match=said):
        scripted("1").map("Go.", items, **options)
    assert scripted("1").map("Go.", []) == list_runs() == []


def test_a_tool_that_cannot_travel_is_named():
    lock = threading.Lock()

    def locked():
        return lock.locked()

    with pytest.raises(ValueError, match="The tool locked cannot be sent"):
        scripted("1", tools=[locked]).map("Go.", numbers(1))


def test_a_worker_that_does_not_see_the_store_is_refused():
    elsewhere = ThreadPoolExecutor(1, initializer=lambda: Path(".jazz").rename("the caller's disk"))
    with elsewhere, pytest.raises(OSError, match="cannot see the store"):
        scripted(EFFECT).map("Go.", numbers(1), executor=elsewhere)
    assert not effects()


SCRIPT = """
from __future__ import annotations
import dataclasses, enum, typing
from jazz_nb import Agent, tool
from jazz_nb.testing import ScriptedModel
from helpers import double

class Level(enum.Enum):
    HIGH = 'high'

@dataclasses.dataclass
class Finding:
    level: Level
    n: typing.Annotated[int, 'doubled']

@tool(risk='read_only')
def alerts(level: Level) -> int:
    return double(len(level.value))

print('started')
submit = lambda messages: ('submit', {'expression': f"{{'level': 'high', 'n': n * {messages[-1]['content']}}}"})
agent = Agent(model=ScriptedModel([('alerts', {'level': 'high'}), submit]), tools=[alerts])
runs = agent.map('Go.', [{'n': 1}, {'n': 2}], returns=Finding)
print([run.value for run in runs] == [Finding(Level.HIGH, 8), Finding(Level.HIGH, 16)] or [run.answer for run in runs])
"""


@pytest.fixture
def helpers():
    Path("helpers.py").write_text("def double(number): return 2 * number")


def test_a_script_needs_no_main_guard_and_its_own_functions_and_classes_travel(helpers):
    Path("script.py").write_text(SCRIPT)
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert done.stdout == "started\nTrue\n", done.stderr


def test_a_cell_can_map_and_keeps_its_progress_bar_as_text(kernel, helpers):
    cell = kernel.run(SCRIPT)
    assert re.fullmatch(r"started\n2 runs can cost.*2/2.*done=2.*True", cell.printed, re.DOTALL), cell.error


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
def test_the_runs_of_a_batch_that_is_cut_short_halt_and_the_next_call_finishes_them(sent):
    program = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from jazz_nb import Agent; from jazz_nb.testing import ScriptedModel\n"
        f"Agent(model=ScriptedModel([{py(HOLD)}]), approval='never').map('Go.', {numbers(*range(9))})"
    )
    with subprocess.Popen([sys.executable, "-c", program], stderr=subprocess.DEVNULL) as caller:
        until(lambda: len(effects()) == 8)
        caller.send_signal(sent)
    until(lambda: all(map(is_gone, pids())))
    assert [run.status for run in list_runs()] == ["failed"] * 8
    Path("go").touch()
    assert {run.status for run in scripted(HOLD).map("Go.", numbers(*range(9)))} == {"done"}
    assert effects() == list(range(9))


def test_a_process_pool_works_and_one_that_breaks_leaves_runs_that_resume():
    agent, context = scripted(HOLD), multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context) as pool, ThreadPoolExecutor() as beside:
        worker = pool.submit(os.getpid).result()
        batch = beside.submit(agent.map, "Go.", numbers(1, 2), executor=pool)
        until(effects)
        os.kill(worker, signal.SIGKILL)
        cut_off, waiting = batch.result()
    assert cut_off.status == waiting.status == "failed"
    assert "did not run" in waiting.answer
    Path("go").touch()
    with ProcessPoolExecutor(2, context) as pool:
        runs = agent.map("Go.", numbers(1, 2), executor=pool)
    assert [run.status for run in runs] == ["done"] * 2
    assert runs[0] == cut_off
    assert effects() == [1, 2]


@pytest.mark.parametrize("with_its_run", [False, True])
def test_killing_a_dask_worker_in_the_middle_of_a_run_repeats_no_effect(agent, provider, with_its_run):
    provider.play(lambda seen: "Done." if seen.results else code(HOLD))
    cluster = LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0")
    with cluster, Client(cluster) as client, ThreadPoolExecutor() as beside:
        [worker] = client.run(os.getpid).values()
        executor = client if with_its_run else client.get_executor()
        batch = beside.submit(agent().map, "Item {n}.", numbers(1, 2, 3), executor=executor)
        try:
            until(lambda: len(effects()) == 2, 120)
            cut_off = pids()
            victims = cut_off if with_its_run else []
            for pid in victims:  # or they could notice, and halt
                os.kill(pid, signal.SIGSTOP)
            for pid in [worker, *victims]:
                os.kill(pid, signal.SIGKILL)
            until(lambda: all(map(is_gone, cut_off)))
        finally:
            Path("go").touch()
        runs = batch.result()
    assert [run.answer for run in runs] == ["Done."] * 3
    assert effects() == [1, 2, 3]
    assert len(provider.seen) == 6
    assert sum(bool(re.search("unknown|part-done", results(run)[0])) for run in runs) == 2
