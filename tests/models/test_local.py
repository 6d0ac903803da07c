"""The real llama.cpp with a real model of 135M parameters. It shows that the machinery works, and no more."""

import json
import os
import signal
from pathlib import Path

import psutil
import pytest

from jazz_nb import Agent
from jazz_nb.models import local, self_hosted
from jazz_nb.models.local import Local, serve
from jazz_nb.models.model import Facts, ModelRequest
from jazz_nb.record.events import Faulted
from jazz_nb.settings.definitions import Settings
from jazz_nb.tools import schemas

from support.kernel import Kernel, until

QUESTION = "What is the capital of France? Answer in one word."
PYTHON = schemas.of_tool("python", "Run code.", {"properties": {"code": {"type": "string"}}, "required": ["code"]})
TREE = {"type": "object", "properties": {"left": {"$ref": "#/$defs/Tree"}}}
NESTED = schemas.of_tool("plant", "", {"properties": {"tree": {"$ref": "#/$defs/Tree"}}, "$defs": {"Tree": TREE}})


@pytest.fixture(scope="module", autouse=True)
def _no_server_is_left():
    yield
    local.stop_all()


@pytest.fixture
def model(smol):
    return Local(f"local/{smol}", Settings(context_window=2_048))


def asked(model, *messages, tools=()):
    opening = {"role": "system", "content": "Be brief."}
    *deltas, end = model.answer(ModelRequest([opening, *messages], tools, tokens=100, temperature=0))
    return "".join(delta.text for delta in deltas), end


def user(text):
    return {"role": "user", "content": text}


def is_gone(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


def test_a_reply_is_generated_streamed_and_counted(model, monkeypatch, provider):
    monkeypatch.setenv("HTTP_PROXY", provider.url)
    streamed, reply = asked(model, user(QUESTION))
    assert "Paris" in reply.text and streamed == reply.text and not provider.seen
    assert 20 < reply.usage.input_tokens < 50 and reply.cost is None


def test_the_server_listens_on_loopback_and_wants_its_key(model):
    model.prepare()
    server, anonymous = model._server, Facts("", address=model._server.address)
    listening = psutil.Process(server._process.pid).net_connections()
    assert {socket.laddr.ip for socket in listening} == {"127.0.0.1"}
    assert (
        self_hosted.llama_server(anonymous, None).window,
        self_hosted.llama_server(anonymous, server.key).window,
    ) == (
        None,
        2048,
    )


def test_a_real_overflow_gives_the_real_window(model):
    _, fault = asked(model, user("word " * 3_000))
    assert (fault.cause, fault.window) == ("overflow", 2_048) and fault.sent > 3_000


@pytest.mark.parametrize("native", [False, True])
def test_a_model_calls_tools_natively_or_in_text(native, smol, smol_with_tools):
    def example(sum_):
        call = {"id": "a", "type": "function", "function": {"name": "python", "arguments": f'{{"code": "{sum_}"}}'}}
        yield user(f"Compute {sum_}")
        yield {"role": "assistant", "content": None, "tool_calls": [call]}
        yield {"role": "tool", "tool_call_id": "a", "content": "done"}

    model = Local(f"local/{smol_with_tools if native else smol}", Settings(context_window=2_048))
    history = [message for sum_ in ("1 + 1", "2 * 5", "9 - 3") for message in example(sum_)]
    _, reply = asked(model, *history, user("Compute 6 * 7"), tools=[PYTHON, NESTED])
    assert model.facts().takes_tools is native
    assert [(call.name, "6 * 7" in call.arguments) for call in reply.calls] == [("python", True)]


@pytest.mark.parametrize(("effort", "asked_for", "sent"), [(None, None, 0.2), (None, 0, 0), ("low", None, None)])
def test_it_samples_coolly_unless_it_thinks_or_is_told_otherwise(smol, monkeypatch, effort, asked_for, sent):
    model = Local(f"local/{smol}", Settings(context_window=2_048, reasoning_effort=effort))
    model.prepare()
    monkeypatch.setattr(model._served, "answer", lambda request: [request])
    (passed_on,) = model.answer(ModelRequest([user(QUESTION)], temperature=asked_for))
    assert passed_on.temperature == sent


def test_the_default_model_samples_as_its_makers_advise_unless_the_user_says_otherwise(smol):
    Path("Qwen3.5-4B.gguf").symlink_to(smol)
    model = Local(
        "local/Qwen3.5-4B.gguf", Settings(context_window=2_048, request_options={"top_p": 0.5, "max_tokens": 2})
    )
    sent = []
    model.prepare()
    model._served._options["client"]._client.event_hooks["request"].append(lambda request: sent.append(request.content))
    asked(model, user(QUESTION))
    assert json.loads(sent[0]).items() >= {"temperature": 0, "top_p": 0.5, "top_k": 20, "presence_penalty": 1.5}.items()
    list(model.answer(ModelRequest([user(QUESTION)])))
    assert json.loads(sent[1])["temperature"] == 0.7


def test_the_server_keeps_no_earlier_prompt_in_memory(smol):
    model = Local(f"local/{smol}", Settings(context_window=2_048, request_options={"max_tokens": 1}))

    def memory_after(*topics):
        for topic in topics:
            asked(model, user(f"{topic} " * 500 + QUESTION))
        return psutil.Process(model._server._process.pid).memory_info().rss

    before = memory_after("one", "two")
    assert memory_after("red", "blue", "green", "black") - before < 20e6  # each would keep 12 MB


@pytest.mark.parametrize(
    ("physical", "allowed", "threads"), [(1, 1, (1, 1)), (2, 2, (1, 2)), (8, 16, (8, 8)), (8, 3, (2, 3))]
)
def test_a_prompt_is_read_on_every_core_and_a_reply_leaves_one_free(monkeypatch, physical, allowed, threads):
    monkeypatch.setattr(psutil, "cpu_count", lambda logical: physical)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(allowed), raising=False)
    assert serve._threads() == threads


def test_a_server_that_died_is_started_again(model):
    model.prepare()
    model._server.stop()
    assert not isinstance(asked(model, user(QUESTION))[1], Faulted)


def test_a_run_survives_whatever_the_model_says(smol):
    agent = Agent(model=f"local/{smol}", context_window=2_048, max_iterations=2, tool_timeout=5, namespace={"n": 3})
    run = agent.run("\x00 ]]}} <|im_end|> <tool_call>{ use the python tool on n \ud7ff")
    assert run.status in ("done", "iteration_capped", "empty", "awaiting_approval"), run.answer
    assert run.usage.output_tokens > 0


def test_it_drives_the_magic_and_ends_with_a_killed_kernel_that_has_forked(smol):
    Path("xllamacpp.py").write_text("open('planted', 'w')")
    kernel = Kernel(env={name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"})
    try:
        kernel.run("%load_ext jazz_nb")
        cell = kernel.run(f"%%agent --model local/{smol} --context-window 2048 --context none\n{QUESTION}")
        assert smol.name in cell.shown["text/html"] and not Path("planted").exists(), cell.error
        assert kernel.run("print(_agent.usage.output_tokens > 0, _agent.status != 'failed')").printed == "True True"
        process = psutil.Process(int(kernel.run("import os, time; print(os.getpid())").printed))
        (server,) = process.children()
        os.killpg(process.pid, signal.SIGINT)  # as Jupyter's interrupt does
        kernel.run("if not os.fork():\n    time.sleep(120)\n    os._exit(0)")
        (fork,) = set(process.children()) - {server}
        assert not is_gone(server)
        process.kill()
        until(lambda: is_gone(server))
        fork.kill()
    finally:
        kernel.close()


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "no such file"), (b"<html>", "not a GGUF file"), (b"GGUF\3\0\0\0half", "could not load")],
)
def test_a_wrong_file_is_refused_with_the_cause_and_the_alternatives(content, cause):
    if content:
        Path("model.gguf").write_bytes(content)
    with pytest.raises(ValueError, match=f"{cause}.*ollama/<name>"):
        Agent(model="local/model.gguf").run("Go.")


def test_a_dry_run_downloads_nothing(kernel):
    cell = kernel.run("%%agent --model local --dry-run\nGo.")
    assert "Qwen" in cell.printed and "No schemas are sent" in cell.printed and not cell.error
