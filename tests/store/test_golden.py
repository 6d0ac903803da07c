"""Stores that earlier releases wrote. If one of these fails, migrate; never make the store again."""

import json
import runpy
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import nbformat
import pytest

from jazz_nb import Agent, list_runs, open_run
from jazz_nb.store import journal
from jazz_nb.testing import ScriptedModel

from support.script import py, results

GOLDEN = Path(__file__).with_name("golden")
MAKER = runpy.run_path(GOLDEN / "make.py")


@pytest.fixture(params=range(1, journal.FORMAT + 1))
def expected(request, monkeypatch, tmp_path):
    source = GOLDEN / f"format-{request.param}"
    shutil.copytree(source / "store", ".jazz")
    monkeypatch.setenv("XDG_STATE_HOME", str(shutil.copytree(source / "state", tmp_path / "state")))
    return json.loads((source / "expected.json").read_text())


def test_no_field_was_added_without_a_new_format():
    stored = (GOLDEN / f"format-{journal.FORMAT}" / "fields.txt").read_text().split()
    assert MAKER["fields"]() == stored, "Raise journal.FORMAT, and write its golden store with golden/make.py."


def test_every_run_reads_as_it_did(expected):
    assert list(map(MAKER["described"], list_runs())) == expected


def test_every_run_exports_with_its_results_and_figures(expected):
    for run in list_runs():
        assert all(run.export(f"{run.id}.{kind}").stat().st_size for kind in ("ipynb", "html", "md", "json"))
    notebook = nbformat.read(f"{open_run('plain').id}.ipynb", 4)
    assert "image/png" in str(notebook) and "line 1999" in str(notebook)


def test_a_recorded_answer_is_still_found(expected):
    assert MAKER["agent"]().run("Add.", "plain").answer == "Six." and len(list_runs()) == len(expected)


def test_a_parked_run_goes_on_and_reads_its_inbox(expected):
    (run := open_run("parked")).approve()
    Agent(model=ScriptedModel(lambda messages: "Written.")).resume(run)
    assert run.status == "done" and Path("c").exists() and "still in the inbox" in str(run.messages)


def test_a_resumed_journal_says_that_it_has_the_newest_format(expected):
    run = MAKER["agent"](None, None, "Back.").resume("crashed")
    with closing(sqlite3.connect(f".jazz/runs/{run.id}/journal.db")) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (journal.FORMAT,)


def test_a_crashed_run_goes_on(expected):
    run = MAKER["agent"](None, None, py("total"), "Back.").resume("crashed")
    assert run.answer == "Back."
    assert results(run)[-1] == "6" if sys.version_info[:2] == (3, 11) else "saved with Python 3.11" in str(run.messages)
