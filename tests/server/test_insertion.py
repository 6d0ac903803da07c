"""The cells that "Insert code" adds, run in a kernel in any order."""

from pathlib import Path

import pytest

from jazz_nb.server.insertion import cells_of
from jazz_nb.views.transcript import Transcript

from support.script import play, py


def sources(run):
    return [cell.source for cell in cells_of(Transcript.read(run._handle.folder))]


def agreeing(agreement):
    return agreement.replace("= False", "= True")


def test_code_with_nothing_to_agree_to_is_inserted_as_it_is():
    run = play(py("total = sum(rows)"), py("exit()"), py("total += 1"), namespace={"rows": [1]})
    assert sources(run) == ["total = sum(rows)", "total += 1"]


@pytest.mark.parametrize(
    "source",
    [
        "open('made', 'w').close()",
        "\n%%writefile made\ntext",
        "    x = 1\n    open('made', 'w').close()",
        "from __future__ import annotations\n!touch made",
    ],
)
def test_no_cell_has_its_effect_before_the_user_agrees(kernel, source):
    agreement, cell = sources(play(py(source)))
    Path("made").unlink()
    assert all(kernel.run(each).error for each in (cell, agreement, cell)) and not Path("made").exists()
    assert not any(kernel.run(each).error for each in (agreeing(agreement), cell)) and Path("made").exists()


def test_a_cell_that_was_harmless_in_the_run_waits_too(kernel):
    once = "import os\nif not os.path.exists('made'): open('made', 'w').close()"
    agreement, _, second = sources(play(py(once), py(f"{once}  # again")))
    Path("made").unlink()
    assert "made" in agreement and kernel.run(second).error and not Path("made").exists()


def test_agreeing_to_one_runs_code_agrees_to_no_others(kernel):
    (agreement, _), (_, other) = (sources(play(py("open('made', 'w').close()"))) for _ in range(2))
    Path("made").unlink()
    assert not kernel.run(agreeing(agreement)).error
    assert kernel.run(other).error and not Path("made").exists()


@pytest.mark.parametrize("source", ["rows.append(2)", "rows = []", "del rows", "grow()"])
def test_a_change_to_a_users_variable_is_listed_and_waits(kernel, source):
    rows = [1]
    agreement, cell = sources(play(py(source), namespace={"rows": rows, "grow": lambda: rows.append(2)}))
    kernel.run("rows = [1]; grow = lambda: rows.append(2)")
    assert "rows" in agreement and kernel.run(cell).error and not kernel.run("assert rows == [1]").error
