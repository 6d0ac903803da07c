"""A run that the user's key did not sign can be read, and has no say in what runs."""

import json
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from jazz_nb import Agent, open_run, tool
from jazz_nb.store import journal
from jazz_nb.testing import ScriptedModel

from support.script import notices, py

WORDS = "may be another user's"
MARK = "open('marker', 'w').close()"


@pytest.fixture
def stranger(monkeypatch, tmp_path):
    @contextmanager
    def at_work():
        with monkeypatch.context() as patch:
            patch.setenv("XDG_STATE_HOME", str(tmp_path / "their state"))
            yield

    return at_work


def agent(*script, **settings):
    return Agent(model=ScriptedModel(list(script)), **{"namespace": {}} | settings)


def journal_of(run):
    return Path(".jazz/runs", run.id, "journal.db").absolute()


def execute(run, statement, *values):
    with closing(sqlite3.connect(journal_of(run))) as db, db:
        db.execute(statement, values)


def cut_after(run, kind):
    """Leave the journal as a kill would have, just after its last record of this kind."""
    execute(run, "DELETE FROM records WHERE seq > (SELECT max(seq) FROM records WHERE event ->> 'kind' = ?)", kind)


def test_their_answer_is_shown_as_theirs_in_the_log_and_in_every_export(stranger, caplog):
    with stranger():
        agent("Theirs.").run("Go.", name="job")
    run = agent("Mine.").run("Go.", name="job")
    assert run.answer == "Theirs." and WORDS in caplog.text
    for kind in ("md", "html", "ipynb"):
        assert "may be another user" in run.export(f"run.{kind}").read_text(encoding="utf-8")


def test_the_users_own_answer_is_not(caplog):
    for _ in range(2):
        run = agent("Mine.").run("Go.", name="job")
    assert WORDS not in caplog.text + run.export("run.md").read_text(encoding="utf-8")


def test_their_approval_in_the_inbox_counts_for_nothing(stranger):
    with stranger():
        agent(py(MARK)).run("Go.", name="job").approve()
    reader = agent(None, "Done.")
    assert reader.run("Go.", name="job").status == "awaiting_approval"
    run = reader.resume("job")
    assert run.status == "awaiting_approval" and not Path("marker").exists()
    assert any(WORDS in notice.text for notice in notices(run))
    run.approve()
    assert reader.resume("job").status == "done" and Path("marker").exists()


def test_their_approval_in_the_journal_counts_for_nothing(stranger):
    with stranger():
        (run := agent(py(MARK)).run("Go.", name="job")).approve()
        cut_after(agent(None, "Done.").resume(run), "answered")
    Path("marker").unlink()
    assert agent(None, "Done.").resume("job").status == "awaiting_approval" and not Path("marker").exists()


def test_their_approval_of_variables_and_their_approval_setting_count_for_nothing(stranger):
    steps = py("rows.pop()"), py("rows.clear()"), "Done."
    with stranger():
        theirs = agent(*steps, namespace={"rows": [1, 2]})
        (run := theirs.run("Go.", name="job"))._handle.control.approve(None, "variables")
        cut_after(theirs.resume(run), "replied")
        execute(
            run, "DELETE FROM records WHERE seq >= (SELECT max(seq) FROM records WHERE event ->> 'kind' = 'assessed')"
        )
        execute(run, "UPDATE records SET event = replace(event, '\"risky\"', '\"never\"')")
    namespace = {"rows": [7, 8, 9]}
    assert agent(*steps, namespace=namespace).resume("job").status == "awaiting_approval"
    assert namespace["rows"] == [7, 8, 9]


def test_their_tool_call_that_was_cut_off_is_judged_again(stranger):
    calls = []

    def restart():
        calls.append(1)

    with stranger():
        (run := agent(("restart", {}), tools=[tool(idempotent=True)(restart)]).run("Go.", name="job")).approve()
        cut_after(agent(None, "Done.", tools=[tool(idempotent=True)(restart)]).resume(run), "call_started")
    run = agent(None, "Done.", tools=[tool(idempotent=True)(restart)]).resume("job")
    assert (run.status, calls) == ("awaiting_approval", [1])


@pytest.mark.parametrize("approval", ["risky", "never"])
def test_not_even_their_harmless_code_runs_until_the_run_is_named(stranger, approval):
    with stranger():
        cut_after(agent(py("seen = 1"), "Done.").run("Go.", name="job"), "replied")
        execute(open_run("job"), "DELETE FROM records WHERE seq > 4")
    namespace = {}
    reader = agent(None, "Done.", namespace=namespace, approval=approval)
    assert reader.run("Go.", name="job").status == "crashed" and "seen" not in namespace
    assert reader.resume("job").status == "done" and namespace["seen"] == 1


def test_their_code_is_not_tried_when_it_is_kept(stranger):
    with stranger():
        agent(py("total = 1 + 2"), "It is in total.").run("Go.", name="job")
    assert WORDS in open_run("job").code().splitlines()[0]


@pytest.mark.parametrize(("theirs", "expected"), [(500, 100), (4, 4)])
def test_their_run_goes_on_under_the_lower_cap(stranger, theirs, expected):
    with stranger():
        agent(py(MARK), max_iterations=theirs).run("Go.", name="job")
    open_run("job").deny()
    assert agent(None, *(py(f"{n}") for n in range(120))).resume("job").iterations == expected


def test_a_journal_of_the_users_that_somebody_edited_is_no_longer_theirs():
    (run := agent(py("open('notes', 'w').close()")).run("Go.", name="job")).approve()
    execute(run, "UPDATE records SET event = replace(event, 'notes', 'marker')")
    assert not journal.is_signed(journal_of(run))
    assert agent(None, "Done.").run("Go.", name="job").status == "awaiting_approval"
    assert agent(None, "Done.").resume("job").status == "awaiting_approval", "the approval was for other code"
    assert not Path("marker").exists()


def test_stopping_their_run_does_not_make_it_the_users(stranger):
    with stranger():
        run = agent(py(MARK)).run("Go.", name="job")
    run.stop()
    assert run.status == "stopped" and not journal.is_signed(journal_of(run))


def test_their_journal_cannot_have_a_file_deleted_as_a_letter_that_was_read(stranger):
    Path("precious.json").write_text(json.dumps({}))
    with stranger():
        (run := agent(py(MARK), py("open('x', 'w')")).run("Go.", name="job")).deny()
        agent(py(MARK), py("open('x', 'w')")).resume(run)
        change = "UPDATE records SET event = json_set(event, '$.letter', ?) WHERE event ->> 'kind' = 'answered'"
        execute(run, change, "../../../../precious")
    agent().resume("job")
    assert Path("precious.json").exists()


def test_an_answer_that_a_live_run_would_ignore_is_refused(stranger):
    with stranger():
        run = agent(py(MARK)).run("Go.", name="job")
    with run._handle.folder.owned(), pytest.raises(ValueError, match="another signing key"):
        run.approve()


def test_a_user_without_a_key_can_still_approve_their_run(monkeypatch):
    Path("no folder").touch()
    monkeypatch.setenv("XDG_STATE_HOME", str(Path("no folder").absolute()))
    mine = agent(py(MARK), "Done.")
    mine.run("Go.", name="job").approve()
    assert mine.run("Go.", name="job").status == "done"
