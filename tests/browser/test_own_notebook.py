"""A run belongs to a notebook: it names it, follows it, and its buttons act only in that notebook's kernel."""

import shutil
import threading
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

from jazz_nb import list_runs

from support import lab as jupyter
from support.insides import state_of
from support.kernel import until
from support.provider import Answer, code
from support.script import play, py

CELLS = "%load_ext jazz_nb", "rows = [1]", "%%agent --approval never\nAdd a row."


def button(place, name):
    return place.get_by_role("button", name=name, exact=True)


def confirm(lab, says, label):
    dialog = lab.page.get_by_role("dialog").filter(has_text=says)
    dialog.locator(".jp-Dialog-button", has_text=label).click()
    expect(dialog).to_be_hidden()


def is_undone():
    (run,) = list_runs()
    return state_of(run).undo is not None


def finish(lab, provider):
    provider.play(code("rows.append(2)"), "Added.")
    lab.command("notebook:run-all-cells")
    expect(button(lab.cells.last, "Undo")).to_be_visible()
    lab.save()


def switch_to(lab, path):
    lab.command("docmanager:open", {"path": path.relative_to(lab.root).as_posix()})
    lab.page.wait_for_function("(name) => jupyterapp.shell.currentWidget?.title.label === name", arg=path.name)
    lab.page.wait_for_function(jupyter.KERNEL_IS_IDLE)


def rows(lab):
    """Returns what the current notebook's kernel has under that name."""
    return lab.page.evaluate(
        """async () => {
            const { kernel } = jupyterapp.shell.currentWidget.sessionContext.session;
            const request = { code: "", user_expressions: { rows: "globals().get('rows')" } };
            return (await kernel.requestExecute(request).done).content.user_expressions.rows.data["text/plain"];
        }"""
    )


def undo_from(lab, place, notebook):
    button(place, "Undo").click()
    confirm(lab, f"in the kernel of {notebook.name}", "Undo")
    confirm(lab, "Put back: rows", "Ok")


@pytest.fixture
def own(lab, folder, provider):
    """The notebook of a finished run, which is open beside the sidebar."""
    path = lab.open(*CELLS)
    finish(lab, provider)
    lab.page.get_by_role("tab", name="Agent runs").click()
    return path


def test_a_duplicates_buttons_refuse_and_the_sidebar_reaches_the_original(lab, own):
    switch_to(lab, shutil.copy(own, own.with_name("copy.ipynb")))
    for label in ("Undo", "Keep code"):
        button(lab.cells.last, label).click()
        confirm(lab, f"This run belongs to {lab.folder.name}/{own.name}", "Cancel")
    assert len(lab.sources()) == len(CELLS) and not is_undone()
    undo_from(lab, lab.sidebar, own)
    assert rows(lab) == "None" and is_undone()
    switch_to(lab, own)
    assert rows(lab) == "[1]"


def test_with_its_notebook_closed_undo_refuses_and_offers_to_open_it(lab, own):
    copy = shutil.copy(own, own.with_name("copy.ipynb"))
    lab.page.evaluate("jupyterapp.shell.currentWidget.dispose()")
    switch_to(lab, copy)
    button(lab.sidebar, "Undo").click()
    confirm(lab, "This run belongs to", f"Open {own.name}")
    switch_to(lab, own)
    assert rows(lab) == "[1, 2]"
    undo_from(lab, lab.sidebar, own)
    assert rows(lab) == "[1]"


def test_a_renamed_notebook_keeps_its_run_although_another_takes_its_name(lab, own):
    renamed = own.with_name("renamed.ipynb")
    lab.page.evaluate("(name) => jupyterapp.shell.currentWidget.context.rename(name)", renamed.name)
    switch_to(lab, shutil.copy(renamed, own))
    undo_from(lab, lab.sidebar, renamed)
    switch_to(lab, renamed)
    assert rows(lab) == "[1]"


def active_cell(lab):
    return lab.page.evaluate(
        """() => {
            const { title, content } = jupyterapp.shell.currentWidget;
            return [title.label, content.activeCellIndex];
        }"""
    )


def test_two_notebooks_ask_the_same_at_once_and_each_card_and_row_leads_to_its_cell(lab, folder, provider):
    provider.play(Answer("North.", hold=(hold := threading.Event())), "South.")
    for name in ("north.ipynb", "south.ipynb"):
        nbformat.write(jupyter.notebook("%load_ext jazz_nb", "%%agent\nGo.", "%agent runs"), name)
    lab.open("")
    lab.page.get_by_role("tab", name="Agent runs").click()
    cards = lab.sidebar.get_by_role("article")
    for count, name in enumerate(["north.ipynb", "south.ipynb"], 1):
        switch_to(lab, folder / name)
        lab.command("notebook:run-all-cells")
        until(lambda count=count: len(provider.seen) == count)
    expect(lab.cells.nth(1)).to_contain_text("South.")
    hold.set()
    expect(cards).to_contain_text(["south.ipynb", "north.ipynb"])

    button(lab.cells.last.get_by_role("table", name="Runs"), "north.ipynb").click()
    until(lambda: active_cell(lab) == ["north.ipynb", 1])
    expect(cards).to_contain_text(["north.ipynb", "south.ipynb"])
    lab.page.evaluate("[...jupyterapp.shell.widgets()].find(({ title }) => title.label === 'south.ipynb').dispose()")
    button(cards.last, "south.ipynb").click()
    until(lambda: active_cell(lab) == ["south.ipynb", 1])


def test_a_notebook_that_is_moved_keeps_its_runs_and_its_kernel_knows_its_new_name(lab, own, provider):
    Path("deep").mkdir()
    paths = [f"{lab.folder.name}/{name}" for name in (own.name, "deep/moved.ipynb")]
    lab.page.evaluate("(paths) => jupyterapp.serviceManager.contents.rename(...paths)", paths)
    expect(lab.sidebar).to_contain_text("/deep")
    expect(button(lab.sidebar, "moved.ipynb")).to_have_count(1)
    provider.play("Fine.")
    lab.command("jazz-nb:insert-agent-cell")
    expect(lab.page.locator(".jp-mod-editMode .cm-content:focus")).to_contain_text("%%agent")
    lab.page.keyboard.type("And now?")
    lab.page.keyboard.press("Control+Enter")
    expect(button(lab.sidebar, "moved.ipynb")).to_have_count(2)
    expect(lab.sidebar.get_by_role("article").first).to_contain_text("Fine.")


def test_the_sidebar_picks_no_kernel_for_a_run_of_a_script(lab, folder):
    play(py("rows.append(2)"), namespace={"rows": [1]})
    lab.open("")
    lab.page.get_by_role("tab", name="Agent runs").click()
    button(lab.sidebar, "Undo").click()
    expect(lab.page.get_by_role("dialog")).to_contain_text("not made in a notebook")
    assert rows(lab) == "None" and not is_undone()


def test_in_notebook_7_only_the_page_of_the_runs_notebook_undoes_it(chromium, provider, monkeypatch):
    monkeypatch.setenv("JAZZ_NB_MODEL", "openai/mock")
    monkeypatch.setenv("JAZZ_NB_API_BASE", provider.url)
    nbformat.write(jupyter.notebook(*CELLS), "own.ipynb")
    nbformat.write(jupyter.notebook(""), "other.ipynb")
    with jupyter.server(Path.cwd(), ["-m", "notebook"]) as where, chromium.new_page() as page:
        lab = jupyter.Lab(page, Path.cwd(), *where)
        lab.visit("/notebooks/own.ipynb")
        finish(lab, provider)
        lab.visit("/notebooks/other.ipynb")
        lab.command("jazz-nb:show-runs")
        button(lab.sidebar, "Undo").click()
        confirm(lab, "This run belongs to own.ipynb", "Cancel")
        assert rows(lab) == "None" and not is_undone()
        lab.visit("/notebooks/own.ipynb")
        lab.command("jazz-nb:show-runs")
        undo_from(lab, lab.sidebar, Path("own.ipynb"))
        assert rows(lab) == "[1]"
