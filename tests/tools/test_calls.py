"""Calling the user's tools: together, in time, and whatever they return or raise."""

import asyncio
import datetime
import functools
import os
import sqlite3
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from jazz_nb import Agent, list_runs, step_id, tool
from jazz_nb.testing import ScriptedModel
from jazz_nb.tools import parallel

from support.provider import Answer, call
from support.script import play, results
from support.store import cut_inside


def calls(name, count):
    return [(name, {"number": number}) for number in range(count)]


def test_ten_calls_run_at_once_sync_or_async_and_their_results_keep_the_order_of_the_calls(agent, provider):
    together, running, most = threading.Barrier(10, timeout=60), set(), []
    threads = ThreadPoolExecutor(10)

    @tool(risk="read_only")
    def plain(number: int):
        running.add(number)
        most.append(len(running))
        together.wait()
        running.remove(number)
        return number

    @tool(risk="low")
    async def awaited(number: int):
        return await asyncio.wrap_future(threads.submit(plain, number))

    provider.play(Answer(calls=[(("plain", "awaited")[n % 2], {"number": n}) for n in range(20)]), "Done.")
    assert agent(tools=[plain, awaited], approval="risky").run("Go.").status == "done"
    assert provider.seen[-1].results == list(map(str, range(20))) and max(most) == 10


def test_a_high_risk_call_runs_alone_and_in_its_place():
    log = []

    def note(number: int):
        log.append(number)
        time.sleep(0.02)
        log.append(number)

    write, read = tool(note), tool(risk="read_only")(functools.wraps(note)(lambda number: note(number)))
    read.__name__ = "read"
    play([("read", {"number": 0}), *calls("note", 3)[1:], ("read", {"number": 3})], tools=[write, read])
    assert log == [0, 0, 1, 1, 2, 2, 3, 3]


def test_a_tool_needs_approval_unless_it_is_marked_or_allowed():
    restarted = []

    def restart(service: str):
        restarted.append(service)

    agent = Agent(model=ScriptedModel([("restart", {"service": "cart"}), "Done."]), tools=[restart])
    run = agent.run("Go.")
    assert run.status == "awaiting_approval" and "restart(service='cart')" in run.answer and not restarted
    run.approve()
    assert agent.resume(run).status == "done" and restarted == ["cart"]
    assert (
        play(("restart", {"service": "auth"}), tools=[restart], approval="risky", allow="tool:restart").status == "done"
    )


def test_a_call_that_is_alone_can_use_the_users_sqlite_connection():
    database = sqlite3.connect(":memory:")
    database.row_factory = sqlite3.Row

    def query(sql: str):
        return database.execute(sql).fetchall()

    assert results(play(("query", {"sql": "select 1 as one"}), tools=[query])) == ['[{"one": 1}]']


class Unprintable:
    def __repr__(self):
        raise RuntimeError


circle = []
circle.append(circle)


@pytest.mark.parametrize(
    ("value", "told"),
    [
        (None, "null"),
        ("", "(no output)"),
        ({"on": datetime.date(2026, 3, 2), "é": {1}}, '{"on": "2026-03-02", "é": [1]}'),
        ({"mean": np.float32(0.5), "all": np.arange(2)}, '{"mean": 0.5, "all": [0, 1]}'),
        (pd.DataFrame({"ms": [3]}, ["cart"]), ",ms\ncart,3"),
        ((number for number in range(2)), "[0, 1]"),
        (b"\xff", "b'\\xff'"),
        ("\ud800", "\\ud800"),
        (threading.Lock(), "lock object"),
        (circle, "[[...]]"),
        ([Unprintable()], "cannot be shown"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_whatever_a_tool_returns_is_a_result_and_no_error(value, told):
    def get():
        return value

    (result,) = results(play(("get", {}), tools=[get]))
    assert told in result and "Traceback" not in result


def test_a_large_result_is_offloaded_whole_and_a_secret_in_it_is_masked(monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", secret := "q81hd72kfl09sm3x")

    def rows():
        return {"rows": pd.DataFrame({"id": [f"row-{n}" for n in range(5_000)]}), "token": secret}

    run = play(("rows", {}), ("search_result", {"pattern": "row-2500"}), tools=[rows])
    assert "[context optimized]" in results(run)[0] and "Matches: 1" in results(run)[1]
    assert not any(secret.encode() in path.read_bytes() for path in Path(".jazz").rglob("*.*"))


@pytest.mark.parametrize("error", [ValueError("no"), SystemExit(3), KeyboardInterrupt(), asyncio.CancelledError()])
def test_whatever_a_tool_raises_is_a_result(error):
    @tool(risk="low")
    def plain():
        raise error

    @tool(risk="low")
    async def awaited():
        raise error

    @tool(risk="low")
    def lazy():
        yield plain()

    run = play(("plain", {}), [("plain", {}), ("awaited", {}), ("lazy", {})], tools=[plain, awaited, lazy])
    assert run.status == "done" and len(results(run)) == 4
    assert all(type(error).__name__ in told and "runtime/tools" not in told for told in results(run))


def test_a_task_that_exits_does_not_end_the_loop_of_the_async_tools():
    async def leave():
        sys.exit()

    async def careless():
        await asyncio.create_task(leave())

    async def pages():
        yield 1

    first, second = results(play(("careless", {}), ("pages", {}), tools=[careless, pages]))
    assert "SystemExit" in first and second == "[1]"


def test_async_tools_work_inside_a_running_loop_and_keep_their_own_between_calls():
    loops = []

    async def remember():
        loops.append(asyncio.get_running_loop())

    def wrapping():
        return asyncio.run(asyncio.sleep(0, "slept"))

    async def main():
        return play(("remember", {}), ("remember", {}), ("wrapping", {}), tools=[remember, wrapping])

    assert results(asyncio.run(main()))[-1] == "slept" and len(loops) == 2 and loops[0] is loops[1]


@pytest.fixture
def never():
    yield (event := threading.Event())
    event.set()


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("on_main", [True, False])
def test_a_call_that_hangs_times_out_and_the_run_goes_on(never, count, on_main):
    @tool(risk="low", timeout=0.2)
    def hang(number: int):
        never.wait()

    go = functools.partial(play, calls("hang", count), tools=[hang])
    run = go() if on_main else ThreadPoolExecutor().submit(go).result(60)
    assert run.status == "done" and ["timed out after 0.2 s" in told for told in results(run)] == [True] * count


def test_a_call_that_timed_out_does_not_work_on_in_the_background():
    ended = threading.Semaphore(0)

    @tool(risk="low")
    def poll():
        try:
            while True:
                time.sleep(0.01)
        finally:
            ended.release()

    @tool(risk="low")
    async def listen():
        try:
            await asyncio.Event().wait()
        finally:
            ended.release()

    play([("poll", {}), ("listen", {})], tools=[poll, listen], tool_timeout=1)
    assert ended.acquire(timeout=60) and ended.acquire(timeout=60)


def test_an_async_tool_that_blocks_holds_up_no_later_call(never, monkeypatch):
    monkeypatch.setattr(parallel, "PATIENCE", 0.2)

    @tool(timeout=1)
    async def block():
        never.wait()

    async def fine():
        return "fine"

    blocked, later = results(play(("block", {}), ("fine", {}), tools=[block, fine], tool_timeout=30))
    assert "timed out" in blocked and later == "fine"


def test_a_timeout_of_zero_lifts_tool_timeout():
    @tool(timeout=0)
    def slow():
        time.sleep(0.3)
        return "finished"

    assert results(play(("slow", {}), tools=[slow], tool_timeout=0.05)) == ["finished"]


def test_stop_cuts_off_the_running_calls_and_starts_no_more(never):
    together = threading.Barrier(10, action=lambda: list_runs()[0].stop(), timeout=60)

    @tool(risk="low")
    def hang(number: int):
        together.wait()
        never.wait()

    run = play(calls("hang", 12), tools=[hang])
    assert run.status == "stopped"
    assert ["part-done" in told for told in results(run)] == [True] * 10 + [False] * 2


def test_a_child_that_a_tool_forks_never_returns_into_the_loop():
    def fork():
        if child := os.fork():
            os.waitpid(child, 0)

    def effect():
        with Path("effects").open("a") as file:
            file.write("x")

    play(("fork", {}), ("effect", {}), tools=[fork, effect])
    assert Path("effects").read_text() == "x"


def test_step_ids_differ_between_calls_and_runs_and_stay_the_same_on_resume():
    @tool(risk="low", idempotent=True)
    def plain():
        return step_id()

    @tool(risk="low", idempotent=True)
    async def awaited():
        return step_id()

    model = ScriptedModel([[("plain", {}), ("plain", {}), ("awaited", {})], "Done."])
    agent = Agent(model=model, tools=[plain, awaited])
    ids = results(run := agent.run("Go."))
    assert len({*ids, *results(agent.run("Go."))}) == 6
    cut_inside(run, 3)
    assert results(agent.resume(run)) == ids
    with pytest.raises(ValueError, match="only inside a tool"):
        step_id()


def test_the_magic_takes_functions_methods_lists_and_partials_from_the_notebook(kernel, provider):
    kernel.run(
        "import asyncio, functools\n"
        "def pods(cluster, service: str): return f'{service} in {cluster}'\n"
        "async def ping(): return await asyncio.sleep(0, 'pong')\n"
        "staging, live = functools.partial(pods, 'staging'), functools.partial(pods, 'live')\n"
        "class Team:\n    def on_call(self): return 'nobody'\n"
        "team, more = Team(), [ping]"
    )
    service = {"service": "cart"}
    provider.play(Answer(calls=[("staging", service), ("live", service), ("on_call", {}), ("ping", {})]), "Done.")
    assert not kernel.run("%%agent --tools staging,live, team.on_call,more\nGo.").error
    assert provider.seen[-1].results == ["cart in staging", "cart in live", "nobody", "pong"]
    assert "did you mean staging?" in kernel.run("%%agent --tools stagin\nGo.").error
    assert "is a module" in kernel.run("%%agent --tools asyncio\nGo.").error


def test_the_magic_resumes_with_the_tools_that_the_run_had(kernel, provider):
    kernel.run("import functools\ndef pods(cluster): return cluster\nstaging = functools.partial(pods, 'staging')")
    provider.play(call("staging"), "Half done.", call("staging"), "Done.")
    assert "iteration_capped" in kernel.run("%%agent --tools staging --max-iterations 2\nGo.").error
    assert not kernel.run("%agent resume --max-iterations 9").error
    assert provider.seen[-1].results == ["staging", "staging"]


def test_jupyters_interrupt_stops_a_tool_that_hangs(kernel, provider):
    kernel.run("import time\ndef hang():\n    print('hanging', flush=True)\n    time.sleep(600)")
    provider.play(call("hang"))
    cell = kernel.start("%%agent --tools hang\nGo.")
    kernel.expect(cell, lambda message: "hanging" in message["content"].get("text", ""))
    kernel.manager.interrupt_kernel()
    assert "stopped" in kernel.finish(cell).error and "part-done" in results(list_runs()[0])[0]
