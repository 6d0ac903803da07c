"""MCP, against a real server in a process of its own."""

import json
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from jazz_nb import Agent, list_runs
from jazz_nb.common.formatting import digest
from jazz_nb.testing import ScriptedModel
from jazz_nb.tools.mcp import connection

from support.insides import state_of
from support.kernel import until
from support.processes import is_gone, lines
from support.provider import Answer, call
from support.script import notices, play, py, results
from support.wires import Anthropic, Gemini, Responses

SERVER = str(Path(__file__).parents[1] / "support" / "mcp_server.py")
STDIO = {"command": sys.executable, "args": [SERVER]}
ODD = {"command": sys.executable, "args": [SERVER, "odd"]}
BEHIND_A_SHELL = {"command": "sh", "args": ["-c", '"$0" "$1"; true', sys.executable, SERVER]}
ECHO = ("ops__echo", {"title": "hello"})


@pytest.fixture
def serve():
    def start(*port):
        process = subprocess.Popen([sys.executable, SERVER, "http", *map(str, port)], stdout=subprocess.PIPE)
        stack.enter_context(process)
        stack.callback(process.kill)
        return {"url": f"http://127.0.0.1:{int(process.stdout.readline())}/mcp"}

    with ExitStack() as stack:
        yield start


@pytest.fixture(params=["stdio", "http"])
def server(request, serve):
    return STDIO if request.param == "stdio" else serve()


def use(*names):
    return [(f"ops__{name}", {}) for name in names]


def all_gone():
    return lines("pids") and all(map(is_gone, lines("pids")))


def test_every_page_of_a_servers_tools_reaches_the_model_and_can_be_called(agent, provider, server, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "for the kernel alone")
    told = {"env": {"TEAM": "sre"}} if "command" in server else {"headers": {"team": "sre"}}
    provider.play(Answer(calls=[ECHO, *use("echo", "fail", "mixed", "whoami")]), "Done.")
    assert agent(mcp={"ops": server | told}).run("Go.").status == "done"
    tools = [each["function"] for each in provider.seen[0].body["tools"] if each["function"]["name"][:5] == "ops__"]
    assert len(tools) == 12 and tools[0]["description"] == "Does echo."
    assert tools[0]["parameters"]["properties"] == {"title": {"type": "string"}}
    echoed, unfit, failed, mixed, identity = provider.seen[-1].results
    assert (echoed, failed, mixed) == ("hello", "No such pod.", "a text\na resource\n[image image/png]")
    assert unfit.startswith("Not run") and "title" in unfit and json.loads(identity) == {"team": "sre", "key": None}


def test_names_that_a_provider_would_refuse_are_mended_and_stay_distinct(agent, provider):
    def call_them(seen):
        return Answer(calls=[(each["function"]["name"], {}) for each in seen.body["tools"][-5:-1]])

    provider.play(call_them, "Done.")
    run = agent(mcp={"ops": STDIO}).run("Go.")
    assert results(run) == ["pods.list", "a.b", "a_b", "long" * 20]
    assert run.messages[2]["tool_calls"][0]["function"]["name"] == "ops__pods_list"


@pytest.mark.parametrize("kind", [Anthropic, Responses, Gemini])
def test_a_schema_that_a_provider_would_refuse_is_mended_and_the_server_gets_its_own_names(kind, monkeypatch):
    monkeypatch.setenv(kind.key_variable, kind.key)
    with kind() as wire:
        wire.play(call("ops__query", _top2=3, filter={"tags__": ["a"]}), call("ops__query", _top2=3), "Done.")
        run = Agent(model=wire.model, api_base=wire.url, approval="never", mcp={"ops": ODD}).run("Go.")
    assert (run.status, wire.broken) == ("done", [])
    assert json.loads(results(run)[0]) == {"$top": 3, "filter": {"tags[]": ["a"]}} and "Not run" in results(run)[1]
    assert {"_top", "_top2", "id"} <= wire.heard[0].tools["ops__query"]["properties"].keys()


def test_a_servers_instructions_structures_and_nulls_reach_the_model(agent, provider):
    provider.play(Answer(calls=use("users", "twice")), "Done.")
    run = agent(mcp={"ops": ODD}).run("Go.")
    assert results(run) == ['Found one user.\n{"ids": ["u-17"]}', '{"n":  1}']
    assert "Query first." in provider.seen[0].said("system")[0]
    assert provider.seen[0].body["tools"][-3]["function"]["parameters"]["properties"]["_top"] == {"const": None}


def test_the_user_picks_among_a_servers_tools():
    run = play(mcp={"ops": STDIO | {"tools": ["echo", "a*"]}})
    assert list(state_of(run).config.traits) == ["ops__echo", "ops__a_b_" + digest("a.b")[:4], "ops__a_b"]
    with pytest.raises(ValueError, match=r"no tool 'ecko'\. Did you mean echo"):
        play(mcp={"ops": STDIO | {"tools": ["ecko"]}})


def test_a_server_without_tools_is_warned_of():
    run = play(mcp={"ops": {"command": sys.executable, "args": [SERVER, "bare"]}})
    assert run.status == "done" and "ops offers no tools" in notices(run)[0].text


def test_a_servers_tools_need_approval_unless_allowed_and_a_resume_starts_it_again():
    model = ScriptedModel([ECHO, use("mixed"), "Done."])
    agent = Agent(model=model, mcp={"ops": STDIO}, allow="tool:ops__echo")
    run = agent.run("Go.")
    assert run.status == "awaiting_approval" and "ops__mixed" in run.answer and results(run) == ["hello"]
    assert all_gone()
    run.approve()
    with pytest.raises(RuntimeError, match="the tool ops__echo"):
        Agent(model=model).resume(run)
    assert agent.resume(run).status == "done" and len(lines("pids")) == 2


def test_a_recorded_answer_starts_no_server():
    agent = Agent(model=ScriptedModel([ECHO, "Done."]), mcp={"ops": STDIO}, approval="never")
    assert agent.run("Go.", "job") == agent.run("Go.", "job") and len(lines("pids")) == 1


def test_a_server_that_dies_is_an_error_for_the_model(server):
    run = play(use("die"), ECHO, py("1 + 1"), mcp={"ops": server})
    died, afterwards, own = results(run)
    assert run.status == "done" and "The server ops failed" in died and "server ops" in afterwards and own == "2"
    assert "out of memory" in died or "url" in server


def test_a_server_at_a_url_serves_again_once_it_is_back(serve):
    address = serve()

    def restart():
        until(all_gone)
        serve(urlsplit(address["url"]).port)

    assert results(play(use("die"), ("restart", {}), ECHO, mcp={"ops": address}, tools=[restart]))[-1] == "hello"


def test_a_call_that_hangs_times_out_and_the_server_serves_on(server):
    waited, echoed = results(play(use("wait"), ECHO, mcp={"ops": server}, tool_timeout=4))
    assert "timed out" in waited and echoed == "hello"


def test_neither_a_server_nor_what_it_started_outlives_the_run():
    assert play(use("spawn"), mcp={"ops": STDIO}).status == "done" and len(lines("pids")) == 2
    until(all_gone)


def test_a_frozen_server_does_not_outlive_the_run():
    run = play(use("freeze"), mcp={"ops": BEHIND_A_SHELL}, tool_timeout=2)
    assert run.status == "done" and "timed out" in results(run)[0]
    until(all_gone)


def test_a_frozen_server_behind_a_shell_does_not_outlive_a_kill():
    program = (
        "from jazz_nb import Agent; from jazz_nb.testing import ScriptedModel\n"
        f"model = ScriptedModel({use('spawn', 'freeze')})\n"
        f"Agent(model=model, approval='never', mcp=dict(ops={BEHIND_A_SHELL})).run('Go.')"
    )
    with subprocess.Popen([sys.executable, "-c", program]) as owner:
        until(Path("frozen").exists)
        owner.kill()
        until(all_gone)


def closed_port():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        return {"url": f"http://127.0.0.1:{listening.getsockname()[1]}/mcp"}


@pytest.mark.parametrize(
    ("address", "said"),
    [
        (lambda: {"command": "no-such-program"}, "no-such-program: No such file"),
        (lambda: {"command": sys.executable, "args": ["-c", "exit('no token is set')"]}, "no token is set"),
        (lambda: STDIO | {"cwd": "nowhere"}, "nowhere"),
        (closed_port, "ConnectError"),
    ],
)
def test_a_server_that_cannot_start_is_refused_before_any_request(agent, provider, address, said):
    with pytest.raises(ValueError, match=f"server bad did not start.*{said}"):
        agent(mcp={"bad": address()}).run("Go.")
    assert not provider.seen and not list_runs()


def test_a_server_that_never_answers_is_given_up_and_ended(monkeypatch):
    monkeypatch.setattr(connection, "START_SECONDS", 2)
    with pytest.raises(ValueError, match="no answer in 2 s"):
        play(mcp={"mute": {"command": "sh", "args": ["-c", "echo $$ > pids; exec sleep 600"]}})
    assert all(map(is_gone, lines("pids")))


@pytest.mark.parametrize(
    "setting",
    [{"a b": STDIO}, {"ops": "npx"}, {"ops": {}}, {"ops": {"url": "ftp://x"}}, {"ops": {"comand": "x"}}],
    ids=str,
)
def test_a_wrong_setting_is_refused_with_its_form(setting):
    with pytest.raises(ValueError, match=r'is wrong.*Write {"command"'):
        Agent(model=ScriptedModel([]), mcp=setting)


def test_a_name_that_a_server_and_a_function_share_is_refused():
    def ops__echo(): ...

    with pytest.raises(ValueError, match="already a tool named ops__echo"):
        play(mcp={"ops": STDIO}, tools=[ops__echo])
    until(all_gone)


def test_a_cell_can_use_a_server(kernel, provider):
    provider.play(call("ops__echo", title="hello"), "Done.")
    kernel.run(f"servers = { {'ops': STDIO} }")
    assert not kernel.run("%%agent --mcp {servers}\nGo.").error and provider.seen[-1].results == ["hello"]
    assert all_gone()
