"""Whatever is wrong with the store, the user is told, no effect repeats and the other runs stay readable."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from jazz_nb import Agent, list_runs, open_run
from jazz_nb.common.errors import StoreError
from jazz_nb.loop import admission
from jazz_nb.testing import ScriptedModel

from support.command import PROGRAM
from support.script import notices, py, results
from support.store import alter, cut_inside

SEND = "with open('sent', 'a') as file: file.write('{}')"
# Root ignores permissions, unless it gives that power up.
UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.geteuid() == 0 else []


def job(*replies, name="job", **settings):
    return Agent(model=ScriptedModel([*replies, "Done."]), approval="never", **settings).run("Go.", name=name)


def job_elsewhere(replies, prefix=()):
    program = (
        "from jazz_nb import Agent; from jazz_nb.testing import ScriptedModel\n"
        f"run = Agent(model=ScriptedModel({[*replies, 'Done.']!r}), approval='never').run('Go.', name='job')\n"
        "print(run.status, run.answer)"
    )
    done = subprocess.run([*prefix, sys.executable, "-c", program], capture_output=True, text=True)
    return done.stdout or done.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("room", "step"),
    [(100, "1"), (200_000, "print('x' * 300_000)"), (200_000, "import os; blob = os.urandom(300_000)")],
    ids=["for the journal", "for a result", "for a variable"],
)
def test_with_no_room_the_run_stops_before_its_next_effect_and_goes_on_later(room, step):
    fill = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, -1))"
    replies = [py(f"{SEND.format('a')}\n{fill}\n{step}"), py(SEND.format("b"))]
    said = job_elsewhere(replies)
    assert "cannot be written" in said and "Make room" in said
    assert Path("sent").read_text() == "a"
    assert job(*replies).status == "done"
    assert Path("sent").read_text() == "ab"


@pytest.mark.parametrize("is_done", [True, False])
def test_a_read_only_store_can_be_read_but_nothing_is_run(is_done):
    replies = [py(SEND.format("a")), py(SEND.format("b"))]
    run = job(*replies)
    if not is_done:
        cut_inside(run, 1)
    subprocess.run(["chmod", "-R", "a-w", ".jazz"], check=True)
    try:
        said = job_elsewhere(replies, UNPRIVILEGED)
        listed = subprocess.run([*UNPRIVILEGED, *PROGRAM, "runs", "--json"], capture_output=True)
    finally:
        subprocess.run(["chmod", "-R", "u+w", ".jazz"], check=True)
    assert said == "done Done.\n" if is_done else "cannot be written" in said and "permissions" in said
    assert json.loads(listed.stdout)[0]["status"] == ("done" if is_done else "crashed")
    assert Path("sent").read_text() == "ab"


HARMS = {
    "emptied": lambda path: path.write_bytes(b""),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:-3000]),
    "halved": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 8192 * 4096]),
    "overwritten": lambda path: path.write_bytes(path.read_bytes()[:4096] + b"\xff" * (path.stat().st_size - 4096)),
    "a record lost": lambda path: alter(path, "DELETE FROM records WHERE seq = 5"),
    "a record garbled": lambda path: alter(path, "UPDATE records SET event = '{\"kind\":' WHERE seq = 5"),
    "a record out of place": lambda path: alter(
        path, "UPDATE records SET event = ? WHERE seq = 3", '{"kind":"replied"}'
    ),
    "newer": lambda path: alter(path, "PRAGMA user_version = 99"),
    "deleted": Path.unlink,
}


@pytest.mark.parametrize("harm", HARMS)
def test_a_damaged_journal_is_reported_and_left_as_it_is(harm, recwarn):
    other, journal = job(name="other"), job(py(SEND.format("a")))._handle.folder.journal
    HARMS[harm](journal)
    damaged = journal.exists() and journal.read_bytes()

    with pytest.raises(StoreError, match=r"(Upgrade jazz-nb|Restore it).*reuse=.never"):
        job(py(SEND.format("a")))
    assert Path("sent").read_text() == "a" and damaged == (journal.exists() and journal.read_bytes())
    if harm != "a record out of place":  # a list does not replay the runs that are done
        assert [(run.name, run.status) for run in list_runs()] == [("other", "done")]
        assert harm == "deleted" or str(journal) in str(recwarn.pop().message)
    assert open_run("other") == other
    assert job(reuse="never").status == job().status == "done"


def test_a_missing_result_is_an_error_for_the_model_and_exports_go_on():
    replies = [py("print('x' * 50_000)"), py("1"), ("read_result", {"ref": "r1"}), ("search_result", {"pattern": "x"})]
    cut_inside(run := job(*replies), 2)
    run._handle.folder.result("r1").unlink()
    assert job(*replies).status == "done"
    assert "r1" in results(run)[2] and "missing" in results(run)[2]
    assert all(run.export(f"run.{kind}").stat().st_size for kind in ("ipynb", "html", "md", "json"))


@pytest.mark.parametrize(("harm", "why"), [("foreign", "another user"), ("damaged", "damaged"), ("gone", "missing")])
def test_a_snapshot_that_cannot_be_trusted_is_named_and_the_run_goes_on(harm, why, monkeypatch, tmp_path):
    replies = [py("total = 6"), py("1"), lambda messages: messages[-1]["content"]]
    cut_inside(run := job(*replies), 2)
    (snapshot,) = run._handle.folder.variables.iterdir()
    if harm == "foreign":
        monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "another user"))
    elif harm == "damaged":
        snapshot.write_bytes(snapshot.read_bytes()[:-1])
    else:
        snapshot.unlink()
    resumer = Agent(model=ScriptedModel(replies), namespace=(variables := {}), approval="never")
    assert resumer.resume("job").status == "done" and "total" not in variables
    assert "total" in run.answer and why in run.answer
    assert any("total" in notice.text and why in notice.text for notice in notices(run))
    assert snapshot.exists() == (harm != "gone")


@pytest.mark.parametrize(
    "event",
    [
        '{"kind":"asked","iteration":1,"mood":"fine"}',
        '{"kind":"dreamed"}',
        '{"kind":"note","source":"oracle","text":"","tokens":0}',
    ],
)
def test_a_record_of_a_later_release_is_not_taken_for_damage(event):
    run = job()
    alter(run._handle.folder.journal, "UPDATE records SET event = ? WHERE seq = 3", event)
    with pytest.raises(StoreError, match="Upgrade jazz-nb") as refusal:
        open_run(run.id)
    assert "delete" not in str(refusal.value)


def test_the_traceback_of_an_unforeseen_error_is_kept_masked(monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", "tok-4f9a81c2e7d05b36")

    def broken(*_):
        raise KeyError(os.environ["SERVICE_TOKEN"])

    monkeypatch.setattr(admission, "admit", broken)
    run = job()
    kept = run._handle.folder.tracebacks
    assert run.status == "failed"
    assert str(kept) in run.answer
    assert "in broken" in kept.read_text()
    assert "4f9a81c2e7d05b36" not in kept.read_text() + run.answer
