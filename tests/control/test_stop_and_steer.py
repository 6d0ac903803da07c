import threading
from pathlib import Path

import psutil
import pytest

from jazz_nb import Agent, list_runs
from jazz_nb.loop import driver
from jazz_nb.record.events import Ended
from jazz_nb.testing import ScriptedModel

from support.history import check
from support.kernel import until
from support.provider import Answer, Refusal, busy, call, code
from support.script import play, py, results

NEVER = threading.Event()
BEGAN = "print('began'); open('began', 'w')\n"


def stop_when(condition):
    threading.Thread(target=lambda: until(condition) and list_runs()[0].stop(), daemon=True).start()


def state():
    return runs[0]._handle.state if (runs := list_runs()) else None


@pytest.mark.parametrize(
    "source",
    [
        "import time; time.sleep(600)",
        "while True: pass",
        "!sleep 600",
        "import os; os.system('sleep 600')",
        "import asyncio; await asyncio.sleep(600)",
    ],
)
def test_stop_ends_a_call_and_keeps_its_output(source):
    stop_when(Path("began").exists)
    run = play([py(BEGAN + source), py("1")], tool_timeout=0)
    cut_off, unstarted = results(run)
    assert run.status == "stopped" and cut_off.startswith("began") and "part-done" in cut_off and "Not run" in unstarted
    check(run.messages)


@pytest.mark.parametrize(
    ("script", "stuck"),
    [
        (Answer("Half way", hold=NEVER), lambda state: state.asked),
        (Refusal(429, headers={"Retry-After": 500}), lambda state: state.pause),
        (call("wait", seconds=600), lambda state: state.started),
        (busy(300, Answer("Notes", hold=NEVER)), lambda state: state.context.summarizing),
    ],
    ids=["stream", "retry", "wait", "summary"],
)
def test_stop_ends_any_wait_and_the_run_can_go_on(agent, provider, script, stuck):
    provider.play(script)
    stop_when(lambda: (now := state()) and stuck(now))
    run = agent(context_window="8k").run("Go.")
    assert run.status == "stopped"
    provider.play("ok")
    assert agent(context_window="8k").resume(run).answer == "ok" and "continuing" in provider.seen[-1].text


def test_stop_ends_the_calls_processes_and_no_others():
    earlier = "import subprocess; server = subprocess.Popen(['sleep', '600'])"
    spawning = (
        "import os, time\nos.system('sleep 600 & echo $! > orphan')\nchild = subprocess.Popen(['sleep', '600'])\n"
    )
    stop_when(Path("began").exists)
    play(py(earlier), py(spawning + BEGAN + "time.sleep(600)"), namespace=(namespace := {}))
    orphan = int(Path("orphan").read_text())
    assert until(lambda: not psutil.pid_exists(orphan) or psutil.Process(orphan).status() == "zombie", 10)
    assert namespace["child"].wait(10) < 0 and namespace["server"].poll() is None
    namespace["server"].kill()


def test_stopping_a_parked_run_ends_it_and_stopping_a_done_one_does_nothing():
    parked, done = play(py("open('x', 'w')"), approval="risky"), play()
    parked.stop()
    done.stop()
    assert (parked.status, done.status) == ("stopped", "done") and "Not run" in results(parked)[0]


def test_steering_waits_for_the_batch_and_comes_before_the_next_request(agent, provider):
    steer = "import jazz_nb; jazz_nb.list_runs()[0].steer('Look at Lima.')"
    provider.play(Answer(calls=[("python", {"code": steer}), ("python", {"code": "2"})]), "ok")
    agent().run("Go.")
    assert [message["role"] for message in provider.seen[1].messages[-3:]] == ["tool", "tool", "user"]
    assert provider.seen[1].notes == ["Look at Lima."]


def test_a_run_never_ends_done_with_steering_unread(monkeypatch):
    def decide_and_then_steer(now, decide=driver.decide):
        if isinstance(choice := decide(now), Ended) and now.replies == 1:
            list_runs()[0].steer("One more thing.")
        return choice

    monkeypatch.setattr(driver, "decide", decide_and_then_steer)
    run = Agent(model=ScriptedModel(["First.", lambda messages: messages[-1]["content"]])).run("Go.")
    assert (run.status, run.answer) == ("done", "One more thing.")
    with pytest.raises(ValueError, match="is done"):
        run.steer("Too late.")


def test_steering_stays_verbatim_through_compactions(agent, provider):
    provider.play(lambda seen: list_runs()[0].steer("Only Lima.") or code("1"), busy(150))
    agent(context_window="8k", max_iterations=40).run("Go.")
    assert any(seen.is_summary for seen in provider.seen) and provider.seen[-1].notes[0] == "Only Lima."


def test_steering_a_halted_run_is_heard_when_it_resumes():
    script = [py("1"), "Half done.", lambda messages: " ".join(message["content"] for message in messages[-2:])]
    run = Agent(model=ScriptedModel(script), max_iterations=2).run("Go.")
    run.steer("Try \udcff Lima.")
    for wrong in ("  ", "word " * 50_000):
        with pytest.raises(ValueError, match=r"empty|quarter"):
            run.steer(wrong)
    assert Agent(model=ScriptedModel(script), max_iterations=9).resume(run).answer.startswith("Try \\udcff Lima.")
