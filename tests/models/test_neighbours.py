"""What a run leaves alone: the network, a stranger's files, and the user's own use of litellm."""

import json
import os
import subprocess
import sys
import threading
from pathlib import Path

from jazz_nb.models.litellm import litellm

from support.provider import Answer, Refusal, code
from support.script import fired
from support.wires import WIRES, Chat

WATCHED = """
import json, os, sys

servers, allowed = json.loads(sys.argv[1]), None

def audit(event, arguments):
    target = {"socket.connect": arguments[1:], "socket.getaddrinfo": [arguments[:2]]}.get(event)
    if target and "%s:%s" % tuple(target[0][:2]) != allowed or event == "socket.gethostbyname":
        print(event, arguments, flush=True)
        os._exit(1)  # before it happens

sys.addaudithook(audit)
from jazz_nb import Agent

assert "litellm" not in sys.modules
for model, url in servers:
    allowed = url.split("/")[2]
    run = Agent(model=model, api_base=url, context_window="6k").run("Go.")
    print(run.status, run._handle.state.summaries > 0, os.environ.get("PLANTED"))
"""


def test_a_fresh_process_connects_to_nothing_but_its_provider(serve, tmp_path):
    def answer(heard):
        if heard.is_summary or "Notes." in "".join(heard.all("user")):
            return "Notes."
        return code(f"print({len(heard.parts)}, 'lorem ipsum ' * 300)")

    wires = list(map(serve, WIRES))
    for wire in wires:
        wire.play(answer)
    Path(".env").write_text("PLANTED=yes")
    bare = {name: value for name, value in os.environ.items() if not name.startswith(("LITELLM", "TIKTOKEN", "HF_"))}
    command = [sys.executable, "-c", WATCHED, json.dumps([(wire.model, wire.url) for wire in wires])]
    done = subprocess.run(command, env=bare | {"TMPDIR": str(tmp_path)}, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("done True None\n" * len(wires), "")


def test_the_users_callbacks_see_their_own_requests_and_none_of_ours(serve, stream, monkeypatch):
    def log(request, *_):
        logged.append(request["messages"][-1]["content"])
        arrived.set()

    logged, arrived, wire = [], threading.Event(), serve(Chat)
    for hook in ("success_callback", "failure_callback"):
        monkeypatch.setattr(litellm, hook, [log])
    wire.play(code("1"), Refusal(404), "ok")
    assert wire.agent(stream=stream).run("Go.").status == "failed"
    list(litellm.completion(wire.model, [{"role": "user", "content": "Mine."}], api_base=wire.url, stream=stream))
    assert arrived.wait(60) and set(logged) == {"Mine."}


def test_the_users_retries_and_cache_neither_apply_nor_change(serve, stream, monkeypatch, hurried):
    wire = serve(Chat)
    monkeypatch.setattr(litellm, "num_retries", 3)
    monkeypatch.setattr(litellm, "cache", litellm.Cache())
    wire.play(Refusal(500), Answer("One."), Answer("Two."))
    first, second = (wire.agent(stream=stream).run("Go.") for _ in range(2))
    assert (fired(first), first.answer, second.answer, litellm.num_retries) == (["retry"], "One.", "Two.", 3)
