"""The Run All table with nobody watching. `browser/test_restart.py` holds JupyterLab to the same."""

import copy
from contextlib import suppress
from pathlib import Path

import nbformat
import papermill
import pytest
from nbclient import NotebookClient
from nbclient.exceptions import DeadKernelError

from jazz_nb import list_runs

from support.provider import call, code
from support.run_all import ROWS, Table


def under_nbclient(notebook, folder):
    return NotebookClient(copy.deepcopy(notebook), resources={"metadata": {"path": folder}}).execute()


def under_papermill(notebook, folder):
    nbformat.write(notebook, folder / "in.ipynb")
    with suppress(papermill.PapermillExecutionError):  # at the end it complains of the errors that the tags allowed
        papermill.execute_notebook(folder / "in.ipynb", folder / "out.ipynb", cwd=folder, progress_bar=False)
    executed = nbformat.read(folder / "out.ipynb", 4)
    executed.cells = [cell for cell in executed.cells if cell.cell_type == "code"]
    return executed


@pytest.fixture(scope="module", params=[under_nbclient, under_papermill])
def twice(request, tmp_path_factory, _server):
    table = Table(tmp_path_factory.mktemp("table"), _server)
    with suppress(DeadKernelError):
        request.param(table.notebook, table.folder)
    table.between_executions()
    return table, request.param(table.notebook, table.folder)


@pytest.mark.parametrize("row", ROWS)
def test_each_row(twice, row):
    table, executed = twice
    table.check(row, executed, attended=False)


def restart(kernel):
    """As far as the magic can tell."""
    kernel.run("from jazz_nb.kernel_state import current as c; c.past, c.claims = [], []; get_ipython().reset()")


@pytest.mark.parametrize("ids", [("first", "second"), (None, None)])
def test_two_cells_with_one_text_are_two_runs_and_each_finds_its_own(kernel, provider, ids):
    provider.play("One.", "Two.")
    for _ in range(2):
        answers = [(kernel.run("%%agent --into it\nNext.", id_), kernel.run("print(it)").printed)[1] for id_ in ids]
        assert answers == ["One.", "Two."]
        restart(kernel)
    assert len(provider.seen) == 2


def test_a_cell_that_is_executed_again_shows_its_record_and_rerun_replaces_that(kernel, provider):
    provider.play("One.", "Two.")
    kernel.run("%%agent\nGo.", "cell")
    assert "Recorded answer" in kernel.run("%%agent\nGo.", "cell").shown["text/plain"]
    assert "Recorded" not in kernel.run("%agent rerun", "other").shown["text/plain"]
    kernel.run("%%agent --into it\nGo.", "cell")
    assert kernel.run("print(it)").printed == "Two." and len(provider.seen) == 2


def test_another_notebook_does_not_repeat_a_sub_agents_effect(kernel, provider):
    provider.play(call("delegate", task="Send it."), code("open('sent', 'a').write('x')"), "Sent.")
    try:
        kernel.run("import os; os.environ['JPY_SESSION_NAME'] = os.path.abspath('one.ipynb')")
        kernel.run("%%agent\nSend the report.", "cell")
        restart(kernel)
        kernel.run("import os; os.environ['JPY_SESSION_NAME'] = os.path.abspath('copy.ipynb')")
        error = kernel.run("%%agent\nSend the report.", "cell").error
    finally:
        kernel.run("import os; del os.environ['JPY_SESSION_NAME']")
    assert "one.ipynb" in error and "writes the file sent" in error and "--fresh" in error
    assert Path("sent").read_text() == "x"


@pytest.mark.parametrize(
    "change", ["--instructions 'Be brief.'\nAbout {day}.", "--tools len\nAbout {day}.", "--returns int\nAbout {day}."]
)
def test_each_stated_input_counts(kernel, provider, change):
    kernel.run("day = 1\ndef len(text: str) -> int: return 0")
    kernel.run("%%agent\nAbout {day}.", "cell")
    kernel.run(f"%%agent {change}", "cell")
    assert len(list_runs()) == 2


def test_a_variable_that_the_run_never_read_does_not_count(kernel, provider):
    provider.play(code("print(read)"), "Done.")
    for value in (1, 2):
        kernel.run(f"read, unread = 0, {value}")
        assert not kernel.run("%%agent\nGo.", "cell").error
    assert len(provider.seen) == 2


def test_reuse_only_never_starts_a_run(kernel, provider):
    assert "never starts a run" in kernel.run("%%agent --reuse only\nGo.").error
    assert not provider.seen and not list_runs()


def test_the_name_of_a_closed_file_neither_asks_nor_halts(kernel, provider):
    provider.play(code("with open('notes') as f: print(f.read())"), "Read.")
    for _ in range(2):
        kernel.run("with open('notes', 'w') as f: f.write('text')")
        cell = kernel.run("%%agent --approval risky\nGo.", "cell")
        assert not cell.error and "closed" not in cell.shown["text/plain"]
        restart(kernel)
    assert len(provider.seen) == 2


@pytest.mark.parametrize(
    ("source", "change"),
    [
        ("pd.read_parquet(f'{folder}/{day}.parquet')", "pd.DataFrame({'n': [2]}).to_parquet('1.parquet')"),
        ("load()", "pd.DataFrame({'n': [2]}).to_parquet('1.parquet')"),
        ("eval('day')", "day = 2"),
    ],
)
def test_what_is_read_indirectly_counts(kernel, provider, source, change):
    provider.play(lambda seen: "Done." if seen.results else code(source))
    kernel.run(
        "import pandas as pd; folder, day = '.', 1; pd.DataFrame({'n': [1]}).to_parquet('1.parquet')\n"
        "def load(): return pd.read_parquet(path=str(day) + '.parquet')"
    )
    kernel.run("%%agent\nGo.", "cell")
    assert not kernel.run("%%agent --reuse only\nGo.", "cell").error
    kernel.run(change)
    assert "inputs have changed" in kernel.run("%%agent --reuse only\nGo.", "cell").error
