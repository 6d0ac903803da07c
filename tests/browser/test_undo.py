"""The changes, the one answer for variables, and the Undo button."""

import threading
from pathlib import Path
from urllib.parse import quote

import nbformat
from nbformat import v4
from playwright.sync_api import expect

from jazz_nb import list_runs

from support import lab as jupyter
from support.provider import Answer, code
from support.script import play, py


def button(place, name):
    return place.get_by_role("button", name=name, exact=True)


def confirm(lab, says, label):
    dialog = lab.page.get_by_role("dialog").filter(has_text=says)
    dialog.locator(".jp-Dialog-button", has_text=label).click()
    expect(dialog).to_be_hidden()


def printed(lab, source):
    return lab.page.evaluate(
        """async (code) => {
            let text = "";
            const future = jupyterapp.shell.currentWidget.sessionContext.session.kernel.requestExecute({ code });
            future.onIOPub = ({ content }) => void (text += content.text ?? content.evalue ?? "");
            await future.done;
            return text.trim();
        }""",
        source,
    )


def test_one_answer_covers_a_variable_and_undo_puts_it_back(lab, folder, provider):
    hold = threading.Event()
    provider.play(code("rows.append(2)"), code("rows.append(3)\ntotal = sum(rows)"), Answer("Added.", hold=hold))
    path = lab.run_all("rows = [1]", "%%agent\nAdd rows.")
    expect(lab.panel.get_by_role("group", name="Approval needed")).to_be_visible()
    expect(lab.panel.get_by_role("button", name="Always allow")).to_have_count(0)
    button(lab.panel, "Approve changes to rows for this run").click()
    expect(lab.panel.get_by_role("group", name="Changes")).to_contain_text("[1] → [1, 2, 3]")
    expect(button(lab.panel, "Undo")).to_have_count(0)
    hold.set()

    output = lab.cells.last
    button(output, "Undo").click()
    expect(output.get_by_text("%agent undo")).to_be_hidden()
    confirm(lab, "Undo this run?", "Cancel")
    assert printed(lab, "print(rows)") == "[1, 2, 3]"
    button(output, "Undo").click()
    confirm(lab, "Undo this run?", "Undo")
    confirm(lab, "Put back: rows", "Ok")
    assert printed(lab, "print(rows, 'total' in globals())") == "[1] False"

    expect(output).to_contain_text("Put back: rows")
    expect(button(output, "Undo")).to_have_count(0)
    lab.save()
    *_, saved = nbformat.read(path, 4).cells[-1].outputs
    assert all("Put back: rows" in text and "%agent undo" not in text for text in saved.data.values())


def test_undo_works_in_a_new_kernel_and_untrusted_and_is_forced_only_when_asked(lab, folder, provider):
    notes = Path("notes.txt")
    notes.write_text("first")
    provider.play(code("with open('notes.txt', 'w') as f: f.write('second')"), "Written.")
    path = lab.run_all("%%agent --approval never\nWrite.")
    expect(button(lab.cells.last, "Undo")).to_be_visible()
    lab.save()
    lab.page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
    lab.page.goto("about:blank")
    edited = nbformat.read(path, 4)
    edited.cells[0].source = "# edited elsewhere, so nobody has signed it"
    nbformat.write(edited, path)
    lab.visit(f"/lab/workspaces/anew/tree/{quote(path.relative_to(lab.root).as_posix())}")
    notes.write_text("third")

    for answer, left in [("Cancel", "third"), ("Undo anyway", "first")]:
        button(lab.cells.last, "Undo").click()
        confirm(lab, "Undo this run?", "Undo")
        expect(lab.page.get_by_role("dialog").filter(has_text="notes.txt")).not_to_contain_text("--force")
        confirm(lab, "notes.txt", answer)
        if answer != "Cancel":
            confirm(lab, "Put back: notes.txt", "Ok")
        assert notes.read_text() == left
    expect(lab.cells.last).to_contain_text("Put back: notes.txt")


def test_a_typed_undo_shows_under_the_runs_cell_and_in_the_inspector(lab, folder, provider):
    provider.play(code("made = 1"), "Made.")
    lab.run_all("%%agent\nMake.", "%agent show")
    expect(button(lab.inspector, "Undo")).to_be_visible()
    assert "Removed: made" in printed(lab, "%agent undo")
    expect(lab.cells.nth(1)).to_contain_text("Removed: made")
    expect(lab.inspector).to_contain_text("Done, then undone")


def test_a_run_that_ended_after_a_reload_shows_its_undo(lab, folder, provider):
    provider.play(code("open('made', 'w').close()"), "Made.")
    lab.run_all("%%agent\nMake.")
    expect(button(lab.panel, "Approve")).to_be_visible()
    lab.save()
    lab.page.reload()
    button(lab.panel, "Approve").click()
    button(lab.cells.last, "Undo").click()
    confirm(lab, "Undo this run?", "Undo")
    confirm(lab, "Removed: made", "Ok")
    expect(lab.cells.last).to_contain_text("Removed: made")


def test_the_sidebar_answers_for_variables_and_undoes_a_stopped_run(lab, folder, provider):
    provider.play(code("rows.append(2)"), code("rows.append(3)"), code("open('a', 'w')"))
    lab.run_all("rows = [1]", "%%agent\nAdd rows.")
    lab.page.get_by_role("tab", name="Agent runs").click()
    button(lab.sidebar, "Approve changes to rows for this run").click()
    expect(lab.sidebar).to_contain_text("Step 3 needs approval")
    button(lab.sidebar, "Stop").click()
    expect(lab.sidebar).to_contain_text(f"%agent resume {list_runs()[0].id}")
    button(lab.sidebar, "Undo").click()
    confirm(lab, "Undo this run?", "Undo")
    confirm(lab, "Put back: rows", "Ok")
    expect(lab.sidebar).to_contain_text("Stopped, then undone")
    expect(lab.sidebar).not_to_contain_text("%agent resume")


def test_a_button_that_names_no_run_does_nothing_and_a_failure_is_told(lab, folder):
    run = play(py("x = 1"))
    values = {"Odd": f"{run.id}\nopen('ran', 'w')", "Gone": "20200101-000000-00000"}
    buttons = "".join(f'<button class="jazz-nb-undo" value="{value}">{name}</button>' for name, value in values.items())
    notebook = jupyter.notebook("")
    notebook.cells[0].outputs = [v4.new_output("display_data", {"text/html": buttons})]
    lab.open_notebook(notebook)
    button(lab.cells, "Odd").click()
    button(lab.cells, "Gone").click()
    confirm(lab, "Undo this run?", "Undo")
    confirm(lab, "There is no run", "Ok")
    assert not Path("ran").exists()
