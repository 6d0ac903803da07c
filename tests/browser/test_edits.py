"""Asking from a cell, and the edits and the kept code that come back into cells."""

import shutil
from pathlib import Path

import nbformat
from playwright.sync_api import expect

from support import lab as jupyter
from support.kernel import until
from support.provider import Answer, call, code

BROKEN = "DB_PASSWORD = 'tr0ub4dor-and-3'\ntotal = sum(price)"
WAITS = "import os, time\nopen('waiting', 'w').close()\nwhile not os.path.exists('go'): time.sleep(0.01)"


def button(place, name):
    return place.get_by_role("button", name=name, exact=True)


def select(lab, index):
    lab.cells.nth(index).locator(".jp-InputPrompt").click()


def type_at_the_end(lab, index, text):
    lab.cells.nth(index).locator(".cm-content").press("Control+End")
    lab.page.keyboard.type(text)


def run_all(lab):
    """The last cell is to show a value, which it has not shown before."""
    output = lab.cells.last.locator(".jp-OutputArea")
    before = output.text_content()
    lab.command("notebook:run-all-cells")
    until(lambda: output.text_content() not in ("", before))


def test_a_failed_cell_is_fixed_by_keyboard_without_the_magic_loaded_and_undo_takes_it_back(lab, folder, provider):
    provider.play(call("edit_cell", number=2, source="DB_PASSWORD = '[masked]'\ntotal = sum(prices)"), "A typo.")
    lab.open("prices = [1, 2]", BROKEN, "total")
    lab.command("notebook:run-all-cells")
    expect(button(lab.cells.nth(1), "Fix")).to_be_visible()
    expect(button(lab.page, "Fix")).to_have_count(1)
    select(lab, 1)
    lab.page.keyboard.press("Shift+F")
    expect(lab.cells.nth(3).locator(".cm-content")).to_be_focused()
    assert lab.sources()[2:4] == ["%load_ext jazz_nb", "%%agent\nFix the cell above."]
    lab.page.keyboard.press("Control+Enter")
    expect(lab.cells.nth(1).locator(".cm-deletedChunk")).to_have_text("total = sum(prices)")
    assert "name 'price' is not defined" in provider.seen[0].text and lab.sources()[1] == BROKEN

    lab.page.keyboard.press("Shift+G")
    expect(lab.cells.nth(1).locator(".jp-InputPrompt")).to_have_text("[4]:")
    assert lab.sources()[1] == BROKEN.replace("price", "prices")
    expect(lab.cells.nth(1).locator(".jz-strip, .cm-deletedChunk")).to_have_count(0)
    lab.page.keyboard.press("Control+z")
    until(lambda: lab.sources()[1] == BROKEN)
    assert len(provider.seen) == 2

    lab.command("jazz-nb:explain-cell")
    expect(lab.cells.nth(3).locator(".cm-content")).to_be_focused()
    lab.page.keyboard.press("Control+Enter")
    assert "which failed" not in until(lambda: provider.seen[2:])[0].text, "its newer execution took its place"


def test_edits_outlast_a_reload_wait_for_their_own_text_and_are_offered_once(lab, folder, provider):
    edits = [("edit_cell", {"number": number, "source": f"x{number} = 'new'"}) for number in (2, 3, 4)]
    provider.play(Answer(calls=edits), "Three edits.")
    path = lab.open("%load_ext jazz_nb", "x2 = 2", "x3 = 3", "x4 = 4", "%%agent\nChange them.", "x2")
    run_all(lab)
    expect(button(lab.page, "Accept")).to_have_count(3)
    lab.save()
    assert "jazz_nb_above" not in path.read_text()
    nbformat.validate(nbformat.read(path, 4))
    lab.page.reload()
    lab.page.wait_for_function(jupyter.KERNEL_IS_IDLE)

    button(lab.cells.nth(1), "Accept").click()
    button(lab.cells.nth(2), "Reject").press("Enter")
    expect(button(lab.page, "Accept")).to_have_count(1)
    type_at_the_end(lab, 3, "4")
    expect(lab.cells.nth(3)).to_contain_text("You have changed this cell since")
    lab.command("jazz-nb:accept-edit")
    expect(lab.cells.nth(3)).to_be_focused()
    assert lab.sources()[1:4] == ["x2 = 'new'", "x3 = 3", "x4 = 44"]
    lab.cells.nth(3).locator(".cm-content").press("Backspace")

    run_all(lab)
    expect(button(lab.page, "Accept")).to_have_count(1)
    expect(button(lab.cells.nth(3), "Accept")).to_be_visible()
    assert len(provider.seen) == 2


def test_accept_and_run_makes_a_change_that_was_tried_only_once(lab, folder, provider):
    provider.play(code("rows = rows[1:]"), call("edit_cell", number=3, source="rows = rows[1:]"), "Done.")
    setup = "%agent config approval=never\nrows = list(range(20))"
    lab.run_all(setup, "rows = rows[:]", "%%agent\nDrop the first.", "len(rows)")
    expect(lab.cells.nth(2)).to_contain_text("runs; rows 20 → 19 items")
    expect(lab.cells.last.locator(".jp-OutputArea")).to_have_text("[5]:19")
    button(lab.cells.nth(2), "Accept and run").click()
    expect(lab.cells.nth(2).locator(".jp-InputPrompt")).to_have_text("[6]:")
    lab.cells.last.locator(".cm-content").press("Control+Enter")
    expect(lab.cells.last.locator(".jp-OutputArea")).to_have_text("[7]:19")


def test_an_edit_that_replaces_another_undoes_both_tries(lab, folder, provider):
    first, second = (
        [code(source), call("edit_cell", number=3, source=source), "Done."]
        for source in ("del rows[0]", "del rows[:2]")
    )
    provider.play(*first, *second)
    setup = "%agent config approval=never\nrows = list(range(20))"
    lab.run_all(setup, "rows.sort()", "%%agent\nDrop one.", "%%agent\nNo, two.", "len(rows)")
    expect(lab.cells.nth(2)).to_contain_text("19 → 17 items")
    button(lab.cells.nth(2), "Accept and run").click()
    expect(lab.cells.nth(2).locator(".jp-InputPrompt")).to_have_text("[7]:")
    lab.cells.last.locator(".cm-content").press("Control+Enter")
    expect(lab.cells.last.locator(".jp-OutputArea")).to_have_text("[8]:18")


def test_to_accept_an_edit_leaves_what_its_run_did_after_a_resume(lab, folder, provider):
    edit = call("edit_cell", number=3, source="del rows[0]")
    provider.play(code("del rows[0]"), edit, code("1"), "Not yet.", code("other.append(3)"), "Done.")
    request = "%%agent --approval never --max-iterations 4\nDrop one, and add one."
    lab.run_all("rows, other = [1, 2], []", "rows.sort()", request, "other")
    expect(lab.cells.nth(2)).to_contain_text("[1, 2] → [2]")
    button(lab.cells.nth(3), "Resume, up to 8 iterations").click()
    expect(lab.cells.nth(2)).to_contain_text("What the run did to other, rows stays")
    button(lab.cells.nth(2), "Accept").click()
    expect(lab.cells.nth(2).locator(".jz-strip")).to_have_count(0)
    lab.cells.last.locator(".cm-content").press("Control+Enter")
    expect(lab.cells.last.locator(".jp-OutputArea")).to_contain_text(":[3]")


def test_a_try_whose_run_was_deleted_is_said_to_stay(lab, folder, provider):
    provider.play(code("del rows[0]"), call("edit_cell", number=3, source="del rows[0]"), "Done.")
    lab.run_all("rows = [1, 2]", "rows.sort()", "%%agent --approval never\nDrop one.", "len(rows)")
    expect(lab.cells.last.locator(".jp-OutputArea")).to_have_text("[5]:1")
    shutil.rmtree(".jazz")
    button(lab.cells.nth(2), "Reject").click()
    expect(lab.page.get_by_text("was not put back")).to_be_visible()


def test_to_reject_an_edit_that_was_typed_and_run_by_hand_leaves_its_result(lab, folder, provider):
    provider.play(code("rows = rows[1:]"), call("edit_cell", number=3, source="rows = rows[1:]"), "Done.")
    lab.run_all("rows = list(range(20))", "rows = rows[:]", "%%agent --approval never\nDrop the first.", "len(rows)")
    expect(lab.cells.last.locator(".jp-OutputArea")).to_have_text("[5]:19")
    type_at_the_end(lab, 2, "[1:]")
    lab.page.keyboard.press("Control+Enter")
    expect(lab.cells.nth(2).locator(".jp-InputPrompt")).to_have_text("[6]:")
    button(lab.cells.nth(2), "Reject").click()
    expect(lab.cells.nth(2).locator(".jz-strip")).to_have_count(0)
    lab.cells.last.locator(".cm-content").press("Control+Enter")
    expect(lab.cells.last.locator(".jp-OutputArea")).to_have_text("[7]:19")


def test_in_notebook_7_a_cell_that_never_ran_is_changed(chromium, provider, monkeypatch):
    provider.play(call("edit_cell", number=0, source="total = 20 + 22"), "Changed.")
    monkeypatch.setenv("JAZZ_NB_MODEL", "openai/mock")
    monkeypatch.setenv("JAZZ_NB_API_BASE", provider.url)
    nbformat.write(jupyter.notebook("total = 20 - 22"), "case.ipynb")
    with jupyter.server(Path.cwd(), ["-m", "notebook"]) as where, chromium.new_page() as page:
        lab = jupyter.Lab(page, Path.cwd(), *where)
        lab.visit("/notebooks/case.ipynb")
        select(lab, 0)
        page.keyboard.press("Shift+C")
        expect(lab.cells.nth(2).locator(".cm-content")).to_be_focused()
        page.keyboard.type("add")
        page.keyboard.press("Control+Enter")
        button(lab.cells.first, "Accept").click()
        until(lambda: lab.sources()[0] == "total = 20 + 22")
    assert "total = 20 - 22" in provider.seen[0].text and "Change the cell above: add" in provider.seen[0].text


def test_one_command_keeps_all_code_in_place_and_says_what_it_could_not(lab, folder, provider):
    provider.play(code("print(prices)"), code("total = sum(prices) if prices else 0"), "It is in `total`.", "Hello.")
    lab.open("%load_ext jazz_nb", "prices = [1, 2]", "%%agent\nAdd them, **if** any.", "%%agent\nGreet me.", "total")
    run_all(lab)
    lab.palette("Keep the Code of All Agent Cells")
    expect(lab.page.get_by_role("dialog").filter(has_text="Kept the code of 1 of 2")).to_contain_text("Greet me.")
    request, kept = lab.sources()[2].split("\n\n", 1)
    assert request == "%%agent\nAdd them, **if** any." and kept.startswith("# Kept code") and "sum(prices)" in kept
    assert lab.sources()[3:] == ["%%agent\nGreet me.", "total"]
    keyword = lab.cells.nth(2).locator(".cm-line span").get_by_text("else", exact=True)
    expect(keyword).to_have_css("font-weight", "700")


def test_kept_code_never_replaces_what_was_typed_meanwhile_and_a_repair_is_proposed(lab, folder, provider):
    provider.play(code(WAITS), code("total = row['eur']"), "It is in `total`.")
    lab.run_all("row = {'eur': 3}", "%%agent --keep --approval never\nGet the total.")
    until(Path("waiting").exists)
    type_at_the_end(lab, 2, " Thanks.")
    Path("go").touch()
    expect(lab.cells.nth(2)).to_contain_text("You typed in this cell meanwhile")
    assert lab.sources()[2].endswith("Get the total. Thanks.")
    button(lab.cells.nth(2), "Accept").click()
    until(lambda: "Get the total. Thanks.\n\n# Kept code" in lab.sources()[2])

    provider.play(code("total = row['eur']"), "It is in `total`.")
    lab.run_all("row = {'eur': 3}", "%%agent --keep\nGet the sum.")
    until(lambda: "row['eur']" in lab.sources()[2])
    provider.play(code("total = row['euro']"), "The key is `euro` now. It is in `total`.")
    lab.cells.nth(1).locator(".cm-content").fill("row = {'euro': 4}")
    lab.command("notebook:run-all-cells")
    expect(lab.cells.nth(2).locator(".cm-deletedChunk").last).to_contain_text("row['euro']")
    assert "row['euro']" not in lab.sources()[2]
    button(lab.cells.nth(2), "Accept").click()
    until(lambda: "row['euro']" in lab.sources()[2])
