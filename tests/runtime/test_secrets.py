import os
from pathlib import Path

import pytest

from jazz_nb import tool
from jazz_nb.core.masking import Masker

from support.provider import Refusal, call, code
from support.script import told

SECRET = "q7Zp2LmX9vRt4KbN8wYc3HdF"
PIECES = [SECRET[:16], SECRET[-12:]]


@pytest.fixture(autouse=True)
def _a_secret(monkeypatch):
    monkeypatch.setenv("WAREHOUSE_TOKEN", SECRET)


def leaks(provider, *folders):
    files = [path for folder in folders for path in Path(folder).rglob("*") if path.is_file()]
    places = {str(path): path.read_bytes().decode("latin-1") for path in files}
    places["the model"] = "".join(str(seen.body) for seen in provider.seen)
    return [place for place, text in places.items() if any(piece in text for piece in PIECES)]


@pytest.mark.parametrize(
    "source",
    [
        "print(token)",
        "for letter in token: print(letter, end='', flush=True)",
        "raise ValueError('x' * 280 + token)",
        "print(('x' * 977 + token) * 300)",
        "!printenv WAREHOUSE_TOKEN",
        "import pandas as pd; pd.DataFrame({'value': ['y' * 28 + token]})",
        "from IPython.display import HTML, JSON; display(HTML(token), JSON({token: [token]}))",
        "copy = {'headers': [token]}",
    ],
)
def test_what_code_puts_out_reaches_neither_model_nor_store_nor_export(agent, provider, source):
    provider.play(code(source), "Done.")
    run = agent(namespace={"token": SECRET}).run("Go.")
    for kind in ("ipynb", "html", "md", "json"):
        run.export(f"run.{kind}")
    assert run.status == "done" and leaks(provider, ".") == []


def test_requests_instructions_steering_notes_and_tools_are_masked_too(agent, provider):
    @tool
    def login() -> str:
        return SECRET

    Path("AGENTS.md").write_text(f"Use {SECRET}.")
    provider.play(call("login"), call("login"), Refusal(401, f"Wrong key {SECRET}"))
    made = agent(tools=[login], approval="risky", instructions=f"Or {SECRET}.")
    run = made.run(f"Log in with {SECRET}.")
    run.deny(f"Not with {SECRET}.")
    run.steer(f"Try {SECRET}.")
    assert leaks(provider, ".jazz") == []
    made.resume(run).approve()
    assert made.resume(run).status == "failed" and leaks(provider, ".jazz") == []


def test_cells_and_interpolated_values_are_masked(kernel, provider):
    kernel.run(f"url = 'postgresql://app:{SECRET}@db/shop'")
    cell = kernel.run("%%agent\nLook at {url}.")
    assert "postgresql://app:[masked]@db/shop" in provider.seen[0].text
    assert leaks(provider, ".") == [] and PIECES[0] not in str(cell.messages[2:])


def test_a_secret_that_the_code_itself_loads_is_masked_at_once(monkeypatch):
    monkeypatch.setenv("LATE_API_KEY", "")
    source = "import os; os.environ['LATE_API_KEY'] = 'ab' * 9; print('ab' * 9)"
    assert told(source) == ["[masked LATE_API_KEY]"]


@pytest.mark.parametrize(
    "key", ["sk-proj-" + "aB3" * 12, "AKIA" + "A1" * 8, "ghp_" + "a1" * 18, "AIza" + "b2" * 17, "xoxb-" + "12-" * 6]
)
def test_well_known_formats_need_no_variable(key):
    assert Masker({})(f"key={key};") == "key=[masked];"


@pytest.mark.parametrize(
    "text", ["task-list-of-the-week-2026-final", "http://host:8080/a@b", "connect(password=secret.value)", "/home/app"]
)
def test_ordinary_text_is_left_alone(text):
    assert Masker.of({"PWD": "/home/app", "KEY_FILE": "/home/app", "USE_TOKEN": "true"})(text) == text


def test_a_variable_that_vanishes_while_the_environment_is_read_breaks_nothing(monkeypatch):
    listed = type(os.environ).__iter__
    monkeypatch.setattr(type(os.environ), "__iter__", lambda environ: iter([*listed(environ), "JUST_REMOVED"]))
    monkeypatch.setenv("NEW_TOKEN", "tok-4f9a81c2e7d05b36")
    assert "4f9a" not in told("print('tok-4f9a' + '81c2e7d05b36')")[0]
