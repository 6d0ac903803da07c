import time
from pathlib import Path

import nbclient
import nbformat
import papermill
import pytest

from jazz_nb import Agent, list_runs
from jazz_nb.testing import ScriptedModel

from support.lab import notebook
from support.provider import code
from support.script import fired, play, py, results

WRITE = "print('once', file=open('log', 'a'), flush=True)"


def written():
    return Path("log").read_text().split() if Path("log").exists() else []


def scripted(*replies, **settings):
    return Agent(model=ScriptedModel([*replies, "Finished."]), **settings)


def answering(answer, asked=None):
    def on_event(event):
        if event.kind == "approval_needed":
            (asked if asked is not None else []).append(event.step)
            answer(event.run)

    return on_event


@pytest.mark.parametrize(
    ("source", "settings", "asks"),
    [
        ("sum(rows)", {}, False),
        ("sum(rows)", {"approval": "always"}, True),
        (WRITE, {}, True),
        (WRITE, {"approval": "never"}, False),
        (WRITE, {"allow": "write:log"}, False),
        (WRITE, {"allow": "tool:python"}, False),
        (WRITE + "; rows.clear()", {"allow": "write:log"}, True),
        ("rows.clear()", {"allow": "var:rows"}, False),
        ("!echo a", {"allow": "echo"}, False),
        ("!echo a; touch log", {"allow": "echo"}, True),
    ],
)
def test_only_what_the_policy_names_is_asked(source, settings, asks):
    run = scripted(py(source), namespace={"rows": (rows := [1])}, **settings).run("Go.")
    assert run.status == ("awaiting_approval" if asks else "done")
    assert not asks or (rows == [1] and not written() and source in run.answer and "jazz-nb approve" in run.answer)


def test_the_agents_own_variables_are_its_to_change_until_the_user_rebinds_them():
    agent = scripted(py("found = [1]"), py("found.append(2)"), namespace=(namespace := {}))
    assert [agent.run("Go.").status for _ in range(2)] == ["done", "done"]
    namespace["found"] = ["mine"]
    assert agent.run("Go.").status == "awaiting_approval"


def test_a_parked_run_stays_parked_until_it_is_answered_and_resumed():
    agent = scripted([py("1"), py(WRITE), py("3")])
    run = agent.run("Go.")
    assert agent.resume(run).status == "awaiting_approval"
    run.approve()
    assert (run.status, written()) == ("awaiting_approval", [])
    assert agent.resume(run.id).status == "done"
    assert (written(), results(run), run.iterations) == (["once"], ["1", "(no output)", "3"], 2)


def test_a_denial_reaches_the_model_with_its_note():
    run = scripted(py(WRITE), on_event=answering(lambda run: run.deny("Use staging."))).run("Go.")
    assert (run.status, written()) == ("done", []) and results(run)[0].endswith("Use staging.")


def test_an_answer_names_one_step():
    agent = scripted(py(WRITE), py(WRITE + " # again"))
    run = agent.run("Go.")
    run.approve(step=1)
    run.approve(step=1)
    assert (agent.resume(run).status, written()) == ("awaiting_approval", ["once"])
    with pytest.raises(ValueError, match="on step 2, not step 1"):
        run.approve(step=1)
    with pytest.raises(ValueError, match="not waiting"):
        play().approve()


def test_an_approval_lapses_when_what_the_step_reads_has_changed():
    agent = scripted(py("open(path, 'w')"), namespace=(namespace := {"path": "harmless"}))
    run = agent.run("Go.")
    run.approve()
    namespace["path"] = "precious"
    assert agent.resume(run).status == "awaiting_approval" and not Path("precious").exists()
    assert "approval_lapsed" in fired(run) and "precious" in run.answer


def test_always_allow_covers_the_like_in_later_runs_and_nothing_else():
    Path("out").mkdir()
    always = answering(lambda run: run._handle.control.approve(None, "like"), asked := [])
    scripted(py("open('out/a', 'w')"), py("open('out/b', 'w')"), on_event=always).run("Go.")
    assert asked == [1] and scripted(py("open('out/c', 'w')")).run("Go.").status == "done"
    assert scripted(py("open('d', 'w')")).run("Go.").status == "awaiting_approval"


def test_approving_the_rest_lasts_until_the_run_next_halts():
    steps = [py(f"{WRITE} # {n}") for n in range(5)]
    run = scripted(
        *steps, max_iterations=3, on_event=answering(lambda run: run._handle.control.approve(None, "rest"))
    ).run("Go.")
    assert (run.status, len(written())) == ("iteration_capped", 2)
    assert (scripted(*steps, max_iterations=9).resume(run).status, len(written())) == ("awaiting_approval", 2)


def test_repeating_a_risky_call_that_was_cut_off_asks_whatever_the_settings():
    slow = f"{WRITE}; import time; time.sleep(600)"
    run = play(py(slow), py(slow, timeout=900), tool_timeout=0.2, allow="tool:python")
    assert (run.status, written()) == ("awaiting_approval", ["once"]) and "repeats step 1" in run.answer


def test_waiting_for_a_person_is_not_the_runs_time():
    slowly = answering(lambda run: time.sleep(2.1) or run.approve())
    assert scripted(py(WRITE), max_duration=2, on_event=slowly).run("Go.").status == "done"


def test_on_event_hears_of_approvals_and_the_end_and_cannot_harm_the_run():
    def on_event(event):
        heard.append((event.kind, event.status, event.code, event.reason))
        if event.step:
            event.run.approve()
        raise RuntimeError("a broken hook")

    heard = []
    assert scripted(py(WRITE), on_event=on_event).run("Go.").status == "done"
    assert heard == [
        ("approval_needed", "awaiting_approval", WRITE, "writes the file log"),
        ("ended", "done", None, None),
    ]


@pytest.mark.parametrize("runner", ["nbclient", "papermill"])
def test_with_nobody_to_ask_a_notebook_parks_and_halts(provider, runner, monkeypatch):
    provider.play(code(WRITE), "ok")
    monkeypatch.setenv("JAZZ_NB_MODEL", "openai/mock")
    monkeypatch.setenv("JAZZ_NB_API_BASE", provider.url)
    nbformat.write(cells := notebook("%load_ext jazz_nb", "%%agent\nGo."), "in.ipynb")
    with pytest.raises(Exception, match="awaiting_approval"):
        nbclient.execute(cells) if runner == "nbclient" else papermill.execute_notebook("in.ipynb", "out.ipynb")
    assert (list_runs()[0].status, written()) == ("awaiting_approval", [])


def test_outside_effects_are_listed_beside_the_answer_and_guard_an_export():
    run = play(py("open('a\\nimport os', 'w');"), py(WRITE), py("1"))
    assert "log" in [change.name for change in run.changes]
    assert "made, 1 line" in run.export("out.html").read_text(encoding="utf-8")
    exported = nbformat.read(run.export("out.ipynb"), 4)
    assert "writes the file log" in exported.cells[0].source and "\nimport os" not in exported.cells[0].source
    with pytest.raises(nbclient.exceptions.CellExecutionError, match="outside effects"):
        nbclient.execute(exported)
    assert written() == ["once"]
    exported.cells[0].source = exported.cells[0].source.replace("AGREED = False", "AGREED = True")
    nbclient.execute(exported)
    assert written() == ["once", "once"]


def test_denied_code_is_exported_as_markdown_and_needs_no_guard():
    run = scripted(py(WRITE), on_event=answering(lambda run: run.deny())).run("Go.")
    cells = nbformat.read(run.export("out.ipynb"), 4).cells
    assert {cell.cell_type for cell in cells} == {"markdown"} and any(WRITE in cell.source for cell in cells)
