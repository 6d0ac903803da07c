"""Each step of a corpus really runs. What it did is found without the package, and held against what the run says.

A known fault is a strict xfail, so whatever mends one has to take its mark out of the corpus.
"""

import io
import os
import re
import sqlite3
import sys
import tempfile
import threading
import zipfile
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from jazz_nb import Agent, kernel_state
from jazz_nb.testing import ScriptedModel
from jazz_nb.undo import holding

from support.insides import transcript_of
from support.script import py, results
from support.witness import content, differing, run_cell, tree

FILES = {
    "a.csv": "x\n1\n2\n",
    "notes.txt": "to do\n",
    "settings.json": '{"rate": 1}',
    "data/jan.csv": "x\n3\n",
    "data/feb.csv": "x\n4\n",
    "logs/app.log": "INFO up\nERROR down\n",
    "../elsewhere/report.txt": "theirs\n",
    "noisy.py": "open('imports.log', 'a').close()\n",
    "helpers.py": (
        "import os, pathlib, urllib.request\n"
        "def double(x): return 2 * x\n"
        "def log(text): pathlib.Path('logs/app.log').write_text(text)\n"
        "def fetch(): return urllib.request.urlopen(os.environ['API']).read()\n"
    ),
}
SHARING = ["same is df", 'tables["orders"] is df', "first is rows[0]", "np.shares_memory(top, img)"]


class Mismatch(AssertionError):
    """The run differs from what happened. Any other failure is the test's own, and no xfail excuses it."""


def expect(holds, otherwise):
    if not holds:
        raise Mismatch(otherwise)


def sections(name):
    """The head of a corpus file, and its sections by their titles."""
    text = (Path(__file__).parent / "corpus" / name).read_text(encoding="utf-8")
    head, *parts = re.split(r"^--- (.*)\n", text, flags=re.MULTILINE)
    return head, dict(zip(parts[::2], parts[1::2], strict=True))


CELL, CELL_IF_MENTIONED = sections("executed_cell.txt")
_, STEPS = sections("executed.txt")


def steps(mode, *titles):
    cases = []
    for step in (step for title in titles for step in STEPS[title].strip().split("\n\n")):
        known = re.findall(r"^# known \((.*?)\): (.*)\n", step, flags=re.MULTILINE)
        code = re.sub(r"^# known .*\n", "", step, flags=re.MULTILINE)
        marks = [pytest.mark.xfail(reason=why, raises=Mismatch, strict=True) for modes, why in known if mode in modes]
        cases.append(pytest.param(code, marks=marks, id=re.sub(r"\n\s*", "; ", code)))
    return pytest.mark.parametrize("code", cases)


@pytest.fixture(scope="module")
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.requests += 1
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 4\r\n\r\nx\n1\n")

        do_HEAD = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def trial(code, server, monkeypatch, tmp_path, tmp_path_factory):
    (home := tmp_path / "home").mkdir()
    monkeypatch.chdir(home)
    monkeypatch.syspath_prepend(home)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path_factory.getbasetemp()))
    monkeypatch.setenv("API", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("MPLBACKEND", "agg")
    server.requests = 0
    fill_the_folder()
    with closing(Trial(code, home, server)) as trial:
        yield trial
    for name in ("helpers", "noisy"):
        sys.modules.pop(name, None)


def fill_the_folder():
    for name, text in FILES.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    Path("out").mkdir()
    Path("latest.csv").symlink_to("data/jan.csv")
    Path("shared").symlink_to("../elsewhere")
    pd.DataFrame({"x": [5]}).to_parquet("a.parquet")
    np.save("grid.npy", np.ones(3))
    with zipfile.ZipFile("bundle.zip", "w") as bundle:
        bundle.writestr("inner/b.txt", "b")
    with closing(sqlite3.connect("shop.db")) as shop:
        shop.executescript("pragma synchronous = off; create table items (name); insert into items values ('a')")


class Trial:
    """One step, in a folder and a kernel of its own."""

    def __init__(self, code, home, server):
        self.code = code
        self.home = home
        self.server = server
        self.namespace = self._after_the_cell()
        self.users = {name for name in self.namespace if not name.startswith("_")}
        self.found_variables = self.variables()
        self.found_sharing = self.sharing()
        self.found_files = tree(home.parent)

    # What is so

    def variables(self):
        return {name: content(self.namespace[name]) for name in self.users & self.namespace.keys()}

    def sharing(self):
        def holds(claim):
            with suppress(Exception):
                return eval(claim, dict(self.namespace))

        return set(filter(holds, SHARING))

    def changed_variables(self):
        return differing(self.found_variables, self.variables())

    def changed_files(self):
        return {os.path.relpath(path, self.home) for path in differing(self.found_files, tree(self.home.parent))}

    # What the user does

    def start(self, approval):
        model = ScriptedModel([py(self.code), self._repeat_if_stopped, "Done."])
        self.agent = Agent(model=model, namespace=self.namespace, approval=approval, check_answer="off")
        self.run = self.agent.run("Go.", name="job")

    @property
    def is_asking(self):
        return self.run.status == "awaiting_approval"

    def approve_all(self):
        while self.is_asking:
            self.run.approve()
            self.agent.resume(self.run)
        assert self.run.status == "done", self.run.answer
        assert ("Traceback" in results(self.run)[-1]) == ("# fails" in self.code), results(self.run)

    def restart(self):
        """Restart the kernel, and run the user's cell."""
        self.close()
        os.chdir(self.home)
        kernel_state.current = kernel_state.KernelState()
        with suppress(OSError):  # the step may have deleted what the cell opens
            self.namespace = self._after_the_cell()

    def undo(self):
        try:
            try:
                return self.agent.undo(self.run)
            except RuntimeError as refusal:
                if "Close it first" not in str(refusal):
                    raise
                return self.agent.undo(self.run, force=True)
        except RuntimeError as refusal:
            raise Mismatch(f"undo refused: {refusal}") from None

    def close(self):
        for value in self.namespace.values():
            if isinstance(value, sqlite3.Connection | io.IOBase):
                value.close()

    # What has to hold

    def check_the_report(self):
        """The run's changes are exactly what changed. What a process or a database did may be named as an effect."""
        variables = {change.name for change in self.run.changes if change.kind == "variable"}
        files = {os.path.relpath(self.home / each.name, self.home) for each in self.run.changes if each.kind == "file"}
        is_database = {"memo", "duck"}.__contains__
        unreported = {name for name in self.changed_variables() - variables if not is_database(name)}
        if not self._runs_a_process():
            unreported |= self.changed_files() - files
        expect(not unreported, f"changed, and not reported: {sorted(unreported)}")
        invented = (variables - self.changed_variables()) | (files - self.changed_files())
        expect(not invented, f"reported, and not changed: {sorted(invented)}")

    def check_the_undo(self, wholly):
        """Undo leaves all as it was found, but for what it names. With `wholly`, there is no such excuse."""
        undone = self.undo()
        left = self.changed_variables() | self.changed_files()
        claimed = left.intersection([*undone.restored, *undone.removed])
        expect(not claimed, f"said to be undone, and is not: {sorted(claimed)}")
        expect(not (left and wholly), f"let through, and not undone: {sorted(left)}, {undone.remaining}")
        remaining = " ".join(undone.remaining)
        unnamed = {name for name in left if name not in remaining}
        is_excused = re.search(r"step \d+ |database", remaining)  # an effect is named, whose reach nobody knows
        expect(not unnamed or is_excused, f"neither undone nor named: {sorted(unnamed)}, {undone.remaining}")
        is_a_source = f"127.0.0.1:{self.server.server_port}" in transcript_of(self.run).state.run_changes.sources
        expect(not self.server.requests or is_excused or is_a_source, "a request is not named")
        made = {name for name in self.namespace.keys() - self.users if not name.startswith("_")}
        expect(not made, f"not removed: {sorted(made)}")
        parted = self.found_sharing - self.sharing()
        expect(not parted or "separate copies" in remaining, f"no longer so: {sorted(parted)}, {undone.remaining}")

    def _runs_a_process(self):
        return re.search(r"^!|os\.system|subprocess", self.code)

    def _after_the_cell(self):
        extras = (source for name, source in CELL_IF_MENTIONED.items() if re.search(rf"\b{name}\b", self.code))
        return run_cell(CELL + "".join(extras), {"__name__": "__main__"})

    def _repeat_if_stopped(self, messages):
        was_stopped = any("not approved" in message["content"] for message in messages if message["role"] == "tool")
        return py(self.code) if was_stopped else "Done."


@steps("harmless", "harmless")
def test_a_harmless_step_neither_asks_nor_is_said_to_have_changed_anything(trial):
    trial.start("risky")
    question = trial.run.answer if trial.is_asking else ""
    trial.approve_all()
    assert (trial.changed_variables(), trial.changed_files(), trial.server.requests) == (set(), set(), 0)
    expect(not trial.run.changes, f"reported: {trial.run.changes}")
    expect(not question, question)


@steps("risky", "variables", "outside")
def test_an_effect_waits_for_approval_and_every_change_is_reported_and_undone(trial):
    trial.start("risky")
    unapproved = trial.changed_files(), trial.server.requests
    was_asked = trial.is_asking
    trial.approve_all()
    assert trial.changed_variables() or trial.changed_files() or trial.server.requests
    expect(unapproved == (set(), 0), f"happened without approval: {unapproved}; reported: {trial.run.changes}")
    expect(was_asked or trial.run.changes, "neither asked nor reported")
    trial.check_the_report()
    trial.check_the_undo(wholly=False)


@steps("risky", "subclasses")
def test_a_change_to_a_subclass_is_reported_and_undone(trial):
    trial.start("risky")
    trial.approve_all()
    assert trial.changed_variables()
    trial.check_the_report()
    trial.check_the_undo(wholly=True)


@steps("risky", "too large")
def test_a_value_too_large_to_copy_is_asked_about_or_put_back(trial, monkeypatch):
    monkeypatch.setattr(holding, "MOST_HELD", 100_000)
    trial.start("risky")
    is_a_look = "# looks" in trial.code
    expect(not (is_a_look and trial.is_asking), trial.run.answer)
    trial.approve_all()
    assert bool(trial.changed_variables()) != is_a_look
    trial.check_the_report()
    trial.check_the_undo(wholly=True)


@steps("risky", "beside a thread")
def test_a_step_answers_for_itself_while_a_thread_of_the_users_is_at_work(trial):
    run_cell(CELL_IF_MENTIONED["the user's thread"], trial.namespace)
    theirs = trial.namespace
    try:
        trial.start("risky")
        trial.approve_all()
        trial.check_the_report()
        trial.check_the_undo(wholly=True)
    finally:
        theirs["_stop"].set()
        theirs["_thread"].join()
    assert theirs["_readings"] == list(range(theirs["_count"])) and theirs["_count"]


@steps("irreversible", "variables", "outside")
def test_what_irreversible_lets_through_is_wholly_undone_in_a_new_kernel(trial):
    trial.start("irreversible")
    was_asked = trial.is_asking
    expect(not trial.server.requests, "a request was made without approval")
    trial.approve_all()
    first = trial.run
    left = trial.variables()
    trial.restart()
    try:
        trial.start("irreversible")
    except RuntimeError as halt:
        expect("cannot be restored" in str(halt), f"Run All halted: {halt}")
    else:
        expect(trial.run.id == first.id, "Run All paid again")
        stale = differing(left, trial.variables()) - {"memo", "duck"}
        expect(not stale, f"Run All did not restore: {sorted(stale)}")
    trial.check_the_undo(wholly=not was_asked)
