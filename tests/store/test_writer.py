import os
import sys
from pathlib import Path

import pytest

from jazz_nb import Agent, tool
from jazz_nb.masking import secrets
from jazz_nb.record.events import Call, CallFinished, Opened, Output, Replied
from jazz_nb.store import encryption, writer
from jazz_nb.testing import ScriptedModel

from support.script import py

SECRET = "q7Zp2LmX9vRt4KbN8wYc3HdF"


@pytest.fixture(autouse=True)
def _secrets(monkeypatch):
    monkeypatch.setenv("WAREHOUSE_TOKEN", SECRET)
    monkeypatch.setenv("DB_PASSWORD", "Grüße-2024")
    monkeypatch.setattr(secrets, "_known", secrets.KnownSecrets())


@pytest.fixture
def written():
    """Each path in the store that is opened for writing or linked to, and the module of ours that does it."""
    store = Path(".jazz").absolute()
    found = {}
    events = {"open", "os.link"}

    def hear(event, arguments):
        if event not in events or (event == "open" and not arguments[2] & (os.O_WRONLY | os.O_RDWR)):
            return
        path = arguments[0] if event == "open" else arguments[1]
        frame = sys._getframe(1)
        while frame and not frame.f_globals.get("__name__", "").startswith(("jazz_nb.", "filelock")):
            frame = frame.f_back
        if frame and not isinstance(path, int) and (path := Path(os.fsdecode(path)).absolute()).is_relative_to(store):
            found[path] = frame.f_globals["__name__"]

    sys.addaudithook(hear)
    yield found
    events.clear()  # a hook cannot be removed


def test_no_module_puts_content_into_the_store_but_the_writer(written):
    @tool(risk="high")
    def ship() -> str:
        return "shipped"

    Path("a.txt").write_text("old")
    namespace = {"rows": [1]}
    source = "rows.append(2); open('a.txt', 'w').write('new'); print('x y ' * 50_000)"
    display = "from IPython.display import HTML; HTML('<b>x</b>' * 1000)"
    model = ScriptedModel([py(source), py(display), ("ship", {}), "Done."])
    agent = Agent(model=model, namespace=namespace, tools=[ship], approval="irreversible")
    run = agent.run("Go.")
    run.steer("Hurry.")
    run.approve()
    agent.resume(run)
    namespace["rows"].append(3)
    agent.undo(run, force=True)
    around = [path for path, module in written.items() if not module.startswith((writer.__name__, "filelock"))]
    assert [path for path in around if not path.exists() or (path.is_file() and path.read_bytes())] == []
    assert {path.parent.name for path in written} >= {"results", "outputs", "variables", "former", "replaced", "inbox"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be", "utf-32", "utf-32-be"])
@pytest.mark.parametrize("secret", [SECRET, "Grüße-2024", "ghp_" + "a1" * 18])
def test_bytes_that_hold_a_secret_are_refused(secret, encoding):
    with pytest.raises(writer.HoldsASecret):
        writer.write_bytes(Path("file"), b"\x89\xff " + secret.encode(encoding) + b" \xfe")
    assert not Path("file").exists()


def test_every_text_of_an_event_is_masked():
    output = Output(node={SECRET: [{"text": "password: hunter2"}]})
    event = CallFinished(step=1, outcome="ok", text=SECRET, tokens=1, outputs=(output,), skill=SECRET)
    stored = secrets.masked(event).model_dump_json()
    assert SECRET not in stored and "hunter2" not in stored


def test_what_must_go_back_unchanged_is_not_masked_for_its_looks():
    call = Call(step=1, wire_id="token=a1b2c3d4e5f6", name="python", arguments={"code": "password = 'abc123'"})
    reply = Replied(text="Try password: abc123", calls=(call,), extra={"signature": "AIza" + "b2" * 17})
    opened = Opened(prompt="Go.", template="Go.", history=(), folder="data/token=a1b2c3d4e5f6a7b8")
    assert secrets.masked(reply) == reply and secrets.masked(opened) == opened


def test_signed_thinking_that_holds_a_secret_is_left_out_whole():
    assert secrets.masked(Replied(extra={"thinking": f"It is {SECRET}.", "signature": "c2ln"})).extra == {}


@pytest.mark.parametrize("size", [0, 17, encryption.CHUNK + 17])
def test_an_encrypted_file_can_be_read_from_any_place(size):
    content, key = os.urandom(size), os.urandom(32)
    file = writer.EncryptedFile(Path("folder"), b"", key)
    file.write(content[:5])
    file.write(content[5:])
    file.publish("file")
    with Path("folder/file").open("rb") as raw:
        decrypted = encryption.Decrypted(raw, key)
        for start in (size // 3, 0, size):
            decrypted.seek(start)
            assert decrypted.readall() == content[start:]
