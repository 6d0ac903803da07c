"""Jupyter's interrupt, in a real kernel. Each wait here is longer than the test's patience."""

import threading
from pathlib import Path

import pytest

from jazz_nb import list_runs

from support.kernel import until
from support.processes import is_gone, lines
from support.provider import Refusal, busy, call, code

SERVER = str(Path(__file__).parents[1] / "support" / "mcp_server.py")
SETUP = f"""
import sys, time
ops = {{"ops": {{"command": sys.executable, "args": [{SERVER!r}]}}}}
mute = {{"mute": {{"command": "sh", "args": ["-c", "echo $$ > pids; exec sleep 600"]}}}}
async def blocking():
    open("began", "w").close()
    time.sleep(600)
"""


@pytest.fixture
def released():
    yield (event := threading.Event())
    event.set()


def interrupted(kernel, flags, is_waiting):
    kernel.run(SETUP)
    cell = kernel.start(f"%%agent --context none {flags}\nGo.")
    until(lambda: (runs := list_runs()) and is_waiting(runs[0]._handle.state))
    kernel.manager.interrupt_kernel()
    return kernel.finish(cell)


def test_it_ends_a_wait_for_a_silent_model(kernel, provider, released):
    provider.play(lambda seen: released.wait(600) and "Late.")
    cell = interrupted(kernel, "", lambda state: provider.seen)
    assert cell.error.endswith(f": The run ended as stopped. To go on: %agent resume {list_runs()[0].id}")


@pytest.mark.parametrize(
    ("script", "flags", "is_waiting"),
    [
        (Refusal(429, headers={"Retry-After": 500}), "", lambda state: state.pause),
        (call("wait", seconds=600), "", lambda state: state.started),
        (call("ask_user", question="Which?"), "", lambda state: state.inquiry),
        (code("1"), "--approval always", lambda state: state.question),
        (call("blocking"), "--tools blocking", lambda state: Path("began").exists()),
    ],
    ids=["retry", "wait", "question", "approval", "async tool"],
)
def test_it_ends_any_other_wait(kernel, provider, script, flags, is_waiting):
    provider.play(script)
    assert "stopped" in interrupted(kernel, flags, is_waiting).error


def test_it_ends_a_wait_for_a_summary(kernel, provider, released):
    provider.play(busy(300, lambda seen: released.wait(600) and "Notes."))
    assert "stopped" in interrupted(kernel, "--context-window 8k", lambda state: state.context.summarizing).error


def test_it_ends_a_wait_for_a_frozen_server_which_still_ends(kernel, provider):
    provider.play(call("ops__freeze"))
    assert "stopped" in interrupted(kernel, "--mcp {ops}", lambda state: Path("frozen").exists()).error
    until(lambda: all(map(is_gone, lines("pids"))))


def test_it_ends_a_wait_for_a_server_to_start(kernel):
    kernel.run(SETUP)
    cell = kernel.start("%%agent --mcp {mute}\nGo.")
    until(lambda: lines("pids"))
    kernel.manager.interrupt_kernel()
    assert kernel.finish(cell).error == "RunNotDone: Interrupted, while no run was under way."
    assert not list_runs()
    until(lambda: all(map(is_gone, lines("pids"))))
