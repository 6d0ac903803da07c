import json
import subprocess
from pathlib import Path

import pytest

from jazz_nb import Agent
from jazz_nb.common.errors import Refusal
from jazz_nb.testing import ScriptedModel

from support.command import PROGRAM
from support.provider import call, code
from support.script import py
from support.store import cut_inside, events

BULK = "import os; blob = os.urandom(50_000); print(blob.hex(), day); open('sent', 'a').write('x')"


def job(name, day=1, **settings):
    model = ScriptedModel([py(BULK), py("1"), "Done."])
    return Agent(model=model, approval="never", namespace={"day": day}, **settings).run("Go.", name=name)


def gc(*flags):
    return json.loads(subprocess.run([*PROGRAM, "gc", "--json", *flags], capture_output=True, check=True).stdout)


def test_a_fork_has_the_history_and_its_results_but_not_the_variables(agent, provider):
    provider.play(code("made = 1; print('needle', 'x' * 50_000)"), code("print('later')"), "Done.")
    original = agent().run("Go.")
    before = events(original)
    provider.play(call("read_result", ref="r1", limit=6), code("made"), "Forked.")
    fork = agent().fork(original, at=1, prompt="Try another way.")
    first = provider.seen[0]
    assert len(first.results) == 1 and "variables" in first.notes[0] and first.notes[-1] == "Try another way."
    assert "needle" in provider.seen[1].results[-1] and "NameError" in provider.seen[2].results[-1]
    assert (fork.answer, events(original)) == ("Forked.", before) and fork != original


@pytest.mark.parametrize("at", [4, -1, "one", None, 1.5])
def test_a_fork_at_no_iteration_names_those_that_there_are(at):
    with pytest.raises(ValueError, match="0 to 3"):
        Agent(model=ScriptedModel([])).fork(job("job"), at=at)


def test_gc_frees_the_bulk_and_remembers_the_effects():
    run = job("job")
    assert gc()["bytes"] == 0
    assert gc("--older-than", "0", "--dry-run")["bytes"] > 150_000 and run._handle.folder.results()
    assert gc("--older-than", "0")["runs"] == [run.id] and not run._handle.folder.results()
    assert job("job") == run and run.answer == "Done."
    with pytest.raises(Refusal, match="writes the file sent"):
        job("job", day=2)
    assert Path("sent").read_text() == "x"


def test_gc_takes_the_variables_of_a_replaced_run_and_spares_one_that_may_go_on():
    replaced, newest, crashed = job("job"), job("job", reuse="never"), job("other")
    cut_inside(crashed, 2)
    assert gc()["runs"] == [replaced.id] and replaced._handle.folder.results()
    assert gc("--older-than", "0")["runs"] == [newest.id, replaced.id]
    assert crashed._handle.folder.results() and any(crashed._handle.folder.variables.iterdir())
