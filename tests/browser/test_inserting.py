"""Inserted cells: where they land, which has the focus, and what Shift+Enter then does."""

from pathlib import Path

import nbformat
import pytest
from nbformat import v4
from playwright.sync_api import expect

from support import lab as jupyter
from support.kernel import until
from support.provider import call, code
from support.script import play, py


def button(place, name):
    return place.get_by_role("button", name=name, exact=True)


@pytest.mark.parametrize("is_hidden", [False, True])
def test_shift_enter_through_inserted_code_has_no_effect_until_the_user_agrees(lab, folder, is_hidden):
    notes = Path("notes.txt")
    play(py("text = 'theirs'"), py("with open('notes.txt', 'w') as f: f.write(text)"))
    notes.write_text("mine")
    lab.open("\n".join(["# a long cell"] * 150))
    if is_hidden:
        lab.command("docmanager:open", {"path": f"{folder.name}/notes.txt"})
        expect(lab.cells).to_have_count(0)
    lab.page.get_by_role("tab", name="Agent runs").click()
    button(lab.sidebar, "Insert code").click()
    agreement = lab.cells.nth(1)
    expect(agreement).to_be_focused()
    expect(agreement).to_be_in_viewport()
    for index in (1, 2, 3):
        expect(lab.cells.nth(index)).to_be_focused()
        lab.page.keyboard.press("Shift+Enter")
        expect(lab.cells.nth(index).locator(".jp-OutputArea")).to_contain_text("Agree first")
    assert notes.read_text() == "mine"

    agreement.locator(".cm-content").fill(lab.sources()[1].replace("False", "True"))
    lab.command("notebook:run-all-cells")
    expect(lab.cells.nth(3).locator(".jp-InputPrompt")).to_have_text("[7]:")
    assert notes.read_text() == "theirs"


def test_shift_enter_through_an_opened_run_has_no_effect_until_the_user_agrees(lab, folder):
    notes = Path("notes.txt")
    run = play(py("text = 'theirs'"), py("%%writefile other.txt\ntheirs"), py("open('notes.txt', 'w').write(text)"))
    notes.write_text("mine")
    Path("other.txt").unlink()
    lab.open("")
    lab.page.get_by_role("tab", name="Agent runs").click()
    button(lab.sidebar, "Open as notebook").click()
    expect(lab.cells.first).to_contain_text("AGREED = False")
    lab.page.wait_for_function(jupyter.KERNEL_IS_IDLE)
    lab.cells.first.locator(".jp-InputPrompt").click()
    for _ in nbformat.read(f"run-{run.id}.ipynb", 4).cells:
        lab.page.keyboard.press("Shift+Enter")
    expect(lab.cells.locator(".jp-OutputArea", has_text="Agree first")).to_have_count(4)
    assert notes.read_text() == "mine" and not Path("other.txt").exists()

    lab.cells.first.locator(".cm-content").fill(lab.sources()[0].replace("AGREED = False", "AGREED = True"))
    lab.command("notebook:run-all-cells")
    until(lambda: notes.read_text() == "theirs")
    assert Path("other.txt").read_text() == "theirs\n"


def test_inserted_code_does_not_replace_a_variable_that_has_become_the_users(lab, folder):
    play(py("clean = 'theirs'"))
    lab.open("clean = 'mine'", "clean.upper()")
    lab.command("notebook:run-cell")
    lab.page.get_by_role("tab", name="Agent runs").click()
    button(lab.sidebar, "Insert code").click()
    expect(lab.cells.nth(1)).to_contain_text("sets or changes clean")
    for index in (1, 2):
        expect(lab.cells.nth(index)).to_be_focused()
        lab.page.keyboard.press("Shift+Enter")
        expect(lab.cells.nth(index).locator(".jp-OutputArea")).to_contain_text("Agree first")
    lab.page.keyboard.press("Control+Enter")
    expect(lab.cells.last.locator(".jp-OutputArea")).to_contain_text("MINE")


def test_a_question_about_an_error_runs_in_a_notebook_that_only_mentions_the_loader(lab, folder, provider):
    provider.play("Nothing divides by zero.")
    notebook = jupyter.notebook("1 / 0")
    notebook.cells.insert(0, v4.new_markdown_cell("Start with\n\n    %load_ext jazz_nb"))
    lab.open_notebook(notebook)
    lab.command("notebook:run-all-cells")
    expect(lab.cells.last).to_contain_text("ZeroDivisionError")
    lab.command("jazz-nb:ask-about-error")
    expect(lab.cells.nth(3).locator(".cm-content")).to_be_focused()
    lab.page.keyboard.press("Shift+Enter")
    expect(lab.cells.nth(3)).to_contain_text("Nothing divides by zero.")
    assert lab.sources()[2] == "%load_ext jazz_nb"


def test_the_keep_button_puts_the_code_into_its_agent_cell_once(lab, folder, provider):
    provider.play(code("print(prices)"), code("total = sum(prices)"), "It is in `total`.")
    lab.run_all("prices = [1, 2]", "%%agent\nAdd them up.", "'last'")
    expect(lab.cells.last.locator(".jp-OutputArea")).to_have_text("[4]:'last'")
    for _ in range(2):
        button(lab.cells.nth(2), "Keep code").click()
        expect(lab.cells.nth(2)).to_be_focused()
    _, _, kept, _ = lab.sources()
    assert kept.startswith("%%agent\nAdd them up.\n\n# Kept code") and kept.count("total = sum(prices)") == 1
    assert "print(prices)" not in kept


def test_added_cells_arrive_one_by_one_unrun_and_run_all_adds_no_copy(lab, folder, provider):
    note = call("add_cell", source="# Notes", kind="markdown")
    provider.play(note, call("add_cell", source="print('first')"), call("add_cell", source="2 * 21"), "Added.")
    lab.run_all("%%agent\nGive me cells.", "'last'")
    expected = ["%%agent\nGive me cells.", "# Notes", "print('first')", "2 * 21", "'last'"]
    until(lambda: [source.strip() for source in lab.sources()[1:]] == expected)
    expect(lab.cells.nth(2)).to_contain_class("jp-MarkdownCell")
    expect(lab.cells.nth(3).locator(".jp-InputPrompt")).to_have_text("[ ]:")

    lab.command("notebook:run-all-cells")
    expect(lab.cells.last.locator(".jp-InputPrompt")).to_have_text("[8]:")
    assert [source.strip() for source in lab.sources()[1:]] == expected
