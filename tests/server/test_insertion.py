"""The cells that "Insert code" adds, run in a kernel in any order."""

from pathlib import Path

import pytest

from jazz_nb.views.export.code import to_insert
from jazz_nb.views.transcript import Transcript

from support.script import play, py


def sources(run):
    return [cell.source for cell in to_insert(Transcript.read(run._handle.folder))]


def agreeing(agreement):
    return agreement.replace("= False", "= True")


def test_a_variable_that_the_run_made_may_be_the_users_by_now(kernel):
    agreement, *cells = sources(play(py("total = sum(rows)"), py("exit()"), py("total += 1"), namespace={"rows": [1]}))
    assert "sets or changes total (step 1)" in agreement and len(cells) == 2
    kernel.run("rows = [5]; total = 100")
    assert all(kernel.run(each).error for each in (agreement, *cells)) and not kernel.run("assert total == 100").error
    assert not any(kernel.run(each).error for each in (agreeing(agreement), *cells, "assert total == 6"))


def test_a_change_that_the_run_had_no_cause_to_make_waits_too(kernel):
    _, cell = sources(play(py("if len(rows) > 1: getattr(rows, 'cl' + 'ear')()"), namespace={"rows": [1]}))
    kernel.run("rows = [1, 2]")
    assert kernel.run(cell).error and not kernel.run("assert rows == [1, 2]").error


def test_of_a_step_that_was_cut_off_it_has_what_later_steps_need(kernel):
    agreement, *cells = sources(play(py("rows = [42]\nexit()"), py("total = sum(rows)")))
    assert not any(kernel.run(each).error for each in (agreeing(agreement), *cells, "assert total == 42"))


def test_a_run_without_code_has_no_cells():
    assert sources(play()) == []


@pytest.mark.parametrize("body", ["one\ntwo", "a \\n \\", '""" and ' + "'" * 3 + ' and "', "?\n!x\n%y\n>>> z"])
def test_a_cell_magic_keeps_its_lines_and_its_meaning(kernel, body):
    agreement, cell = sources(play(py(f"%%writefile made\n{body}")))
    written = Path("made").read_text()
    Path("made").unlink()
    assert not any(kernel.run(each).error for each in (agreeing(agreement), cell))
    assert Path("made").read_text() == written and ("one" not in body or body in cell)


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
