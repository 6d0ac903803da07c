"""A kernel knows its notebook's runs on any front end, and after the notebook has been moved."""

import os
import shutil
from pathlib import Path

import nbformat
import pytest
from nbformat import v4

from jazz_nb import list_runs

from support.provider import code

REQUEST = "%%agent\nSend the report."
FORGET = "from jazz_nb import kernel_state; kernel_state.current.past.clear(); kernel_state.current.claims.clear()"


@pytest.fixture
def sent(provider):
    """The file to which each run adds a letter."""
    path = Path("sent").absolute()
    provider.play(*[code(f"open({str(path)!r}, 'a').write('x')"), "Sent."] * 2)
    return path


def open_in_vs_code(kernel, path):
    kernel.run(f"{FORGET}\n__vsc_ipynb_file__ = {str(path)!r}\nimport os; os.chdir({str(path.parent)!r})")


def test_a_colab_cell_that_is_run_again_is_the_same_cell(kernel, sent):
    for _ in range(2):
        kernel.run(REQUEST, colab={"cell_id": "Xy12"})
    assert sent.read_text() == "x"


@pytest.mark.parametrize("twins", [1, 2])
def test_a_cell_that_vs_code_numbers_anew_at_a_reload_is_the_same_cell(kernel, provider, sent, monkeypatch, twins):
    for cells_above in range(3):
        monkeypatch.setattr(kernel.client.session, "session", f"window {cells_above}")
        for position in range(cells_above, cells_above + twins):
            assert not kernel.run(REQUEST, f"vscode-notebook-cell:/orders.ipynb#W{position}sZmlsZQ%3D%3D").error
        assert sent.read_text() == "x" * twins


def test_a_servers_kernel_that_vs_code_joined_and_restarted_has_the_same_notebook(kernel, sent, tmp_path):
    cell_id = "vscode-notebook-cell:/orders.ipynb#W1sZmlsZQ%3D%3D"
    open_in_vs_code(kernel, tmp_path / "orders.ipynb")
    kernel.run(REQUEST, cell_id)
    name = str(tmp_path / "orders-4d0b6ed7-46e3-4fb5-9986-432a14769bd3.ipynb")
    kernel.run(f"{FORGET}\ndel __vsc_ipynb_file__\nos.environ['JPY_SESSION_NAME'] = {name!r}")
    error = kernel.run(REQUEST, cell_id).error
    kernel.run("del os.environ['JPY_SESSION_NAME']")
    assert not error and sent.read_text() == "x"


@pytest.mark.parametrize("folder", ["", "deep"])
def test_a_moved_notebook_has_its_record_and_a_copy_is_another_notebook(kernel, sent, tmp_path, folder):
    first, copy, moved = tmp_path / "first.ipynb", tmp_path / "copy.ipynb", tmp_path / folder / "moved.ipynb"
    open_in_vs_code(kernel, first)
    outputs = kernel.run(REQUEST, "cell").outputs
    nbformat.write(v4.new_notebook(cells=[v4.new_code_cell(REQUEST, outputs=outputs)]), first)
    open_in_vs_code(kernel, shutil.copy(first, copy))
    assert "another notebook, first.ipynb" in kernel.run(REQUEST, "cell").error

    os.renames(first, moved)
    open_in_vs_code(kernel, moved)
    assert "moved.ipynb" in kernel.run("%agent runs").shown["text/plain"]
    assert "another notebook" not in kernel.run(REQUEST, "cell").error
    assert sent.read_text() == "x"


def test_a_kernel_goes_on_after_its_last_run_is_deleted(kernel, provider, sent):
    kernel.run(REQUEST, "cell")
    list_runs()[0]._handle.folder.delete()
    assert not kernel.run(REQUEST, "cell").error and sent.read_text() == "xx"
    list_runs()[0]._handle.folder.delete()
    provider.play("Yes.")
    assert not kernel.run("%%agent\nWas it sent?", "other").error


def test_a_cell_that_is_run_again_stays_one_run_in_the_list_and_starts_afresh_once_that_is_deleted(kernel, provider):
    provider.play(*[code("print(6 * 7)"), "It is 42."] * 2)
    for _ in range(3):
        kernel.run("%%agent\nMultiply.", "cell")
    assert kernel.run("%agent runs").shown["text/plain"].count("Multiply.") == 1 and len(provider.seen) == 2
    list_runs()[0]._handle.folder.delete()
    assert not kernel.run("%%agent\nMultiply.", "cell").error and len(provider.seen) == 4
