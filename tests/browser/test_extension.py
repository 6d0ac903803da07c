"""The sidebar, the commands and the highlighting."""

from pathlib import Path

import nbformat
from nbformat import v4
from playwright.sync_api import expect

from jazz_nb import Agent
from jazz_nb.testing import ScriptedModel

from support import damage
from support import lab as jupyter
from support.kernel import until
from support.provider import code
from support.script import play, py

SPIN = "import os\nopen('spinning', 'w')\nwhile not os.path.exists('go'): pass"


def button(place, name):
    return place.get_by_role("button", name=name, exact=True)


def last_lines(lab):
    """An inserted run's agreement comes out as "agreement"."""
    return ["agreement" if source.startswith("# The cells") else source.split("\n")[-1] for source in lab.sources()]


def toolbar(lab, cell, command):
    lab.cells.nth(cell).locator(".jp-InputPrompt").click()
    return lab.cells.nth(cell).locator(f".jp-cell-toolbar [data-command='jazz-nb:{command}']")


def test_a_live_run_is_controlled_from_the_sidebar_after_a_reload(lab, folder, provider):
    provider.play(code("open('a', 'w')"), code("open('b', 'w')"), code(SPIN), code("while True: pass"))
    lab.run_all("%%agent\nWhy is checkout slow?")
    lab.palette("Show Agent Runs")
    card = lab.sidebar.get_by_role("article", name="Why is checkout slow?")
    expect(card).to_contain_text("Step 1 needs approval")
    with lab.page.expect_response(
        lambda response: "api/workspaces" in response.url and response.request.method == "PUT"
    ):
        lab.save()
        lab.command("application:toggle-right-area")
    lab.page.reload()

    button(card, "Approve").click()
    expect(card).to_contain_text("Step 2 needs approval")
    card.get_by_role("textbox", name="Note for the agent").fill("Not b.")
    button(card, "Deny").click()
    expect(card).to_contain_text("Step 3 needs approval")
    button(card, "Allow the rest").click()
    until(Path("spinning").exists)
    expect(card.get_by_role("progressbar", name="Iteration budget")).to_have_attribute("aria-valuenow", "3")
    card.get_by_role("textbox", name="Steer").fill("Look at Lima.")
    card.get_by_role("textbox", name="Steer").press("Enter")
    expect(card).to_contain_text("Queued for the next request: Look at Lima.")
    Path("go").touch()
    until(lambda: len(provider.seen) == 4)
    button(card, "Stop").click()
    expect(card).to_contain_text("Stopped")
    assert Path("a").exists() and not Path("b").exists()
    assert provider.seen[-1].notes == ["Look at Lima."] and "Not b." in provider.seen[-1].results[1]


def test_the_sidebar_outlives_the_kernel(lab, folder, provider):
    provider.play(code("6 * 7"), code("import os\nos.kill(os.getpid(), 9)"))
    lab.open("%load_ext jazz_nb", "%%agent --approval never\nEnd badly.")
    lab.page.get_by_role("tab", name="Agent runs").click()
    expect(lab.sidebar).to_contain_text("This folder has no runs yet")
    lab.command("notebook:run-all-cells")
    expect(lab.sidebar).to_contain_text("Crashed")
    expect(button(lab.sidebar, "Resume")).to_be_visible()
    expect(lab.sidebar.get_by_role("progressbar", name="Iteration budget")).to_have_attribute("aria-valuenow", "2")
    lab.page.get_by_role("dialog").get_by_role("button", name="Ok").click()
    lab.page.wait_for_function(jupyter.KERNEL_IS_IDLE)  # Jupyter fails to shut a kernel down while it restarts


def test_recorded_runs_are_listed_opened_and_inserted(lab, folder):
    for _ in range(19):
        play()
    damage.overwrite(play())
    Agent(model=ScriptedModel([py("x = 6"), py("x * 7"), "42"])).run("Multiply.", name="product")
    parked = play(py("open('made', 'w')"), approval="risky")
    lab.open("'first'", "'last'")
    lab.page.get_by_role("tab", name="Agent runs").click()
    cards = lab.sidebar.get_by_role("article")
    expect(cards).to_have_count(19)
    expect(lab.sidebar).to_contain_text("cannot be read")
    button(lab.sidebar, "Show older runs").click()
    expect(cards).to_have_count(21)

    button(cards.first, "Always allow write:made").click()
    expect(cards.first).to_contain_text("Step 1 is approved")
    button(cards.first, "Stop").click()
    expect(cards.first).to_contain_text("Stopped")
    assert parked.status == "stopped" and not Path("made").exists()

    product = lab.sidebar.get_by_role("article", name="product")
    button(product, "Details").click()
    expect(product.get_by_role("list", name="Meltdown window").get_by_role("listitem")).to_have_count(2)
    button(product, "Insert code").click()
    expect(lab.cells).to_have_count(5)
    assert last_lines(lab) == ["'first'", "agreement", "x = 6", "x * 7", "'last'"]
    button(product, "Open as notebook").click()
    expect(lab.page.get_by_role("tab", name="product.ipynb")).to_be_visible()
    nbformat.validate(nbformat.read("product.ipynb", 4))


def test_the_cell_toolbar_asks_about_a_cell_and_inserts_the_runs_code(lab, folder, provider):
    provider.play(code("sorted(prices)"), "The key is missing.")
    lab.open("prices = {'tea': 3}", "key = 'milk'\nprices[f'{key}']")
    lab.command("notebook:run-all-cells")
    expect(lab.cells.last).to_contain_text("KeyError")
    expect(toolbar(lab, 0, "insert-agent-cell")).to_be_visible()
    toolbar(lab, 1, "explain-cell").click()
    expect(lab.cells.nth(3).locator(".cm-content")).to_be_focused()
    assert lab.sources()[2] == "%load_ext jazz_nb" and not provider.seen

    for cell in (2, 3):
        lab.cells.nth(cell).locator(".cm-content").press("Control+Enter")
    expect(lab.cells.nth(3)).to_contain_text("Done")
    request = provider.seen[0].text
    assert "```python\nkey = 'milk'\nprices[f'{key}']\n```" in request and "KeyError: 'milk'" in request
    toolbar(lab, 3, "insert-run-code").click()
    expect(lab.cells).to_have_count(6)
    expect(lab.cells.nth(4)).to_be_focused()
    toolbar(lab, 3, "insert-agent-cell").click()
    expect(lab.cells.nth(4).locator(".cm-content")).to_be_focused()
    lab.page.keyboard.type("And now?")
    assert lab.sources()[4] == "%%agent\nAnd now?" and last_lines(lab)[5:] == ["agreement", "sorted(prices)"]


def test_a_saved_output_names_its_run_in_its_metadata_or_in_an_old_footer(lab, folder):
    new, old = play(py("'new'")), play(py("'old'"))
    notebook = jupyter.notebook("%%agent\nOne.", "%%agent\nTwo.")
    notebook.cells[0].outputs = [v4.new_output("display_data", {"text/plain": "ok"}, metadata={"jazz_nb_run": new.id})]
    footer = f"ok\n\nDone · scripted model · 1k tokens · 0.1 s · run {old.id}\nIteration budget 2 of 100"
    notebook.cells[1].outputs = [v4.new_output("display_data", {"text/plain": footer})]
    lab.open_notebook(notebook)
    toolbar(lab, 1, "insert-run-code").click()
    expect(lab.cells).to_have_count(4)
    toolbar(lab, 0, "insert-run-code").click()
    expect(lab.cells).to_have_count(6)
    assert last_lines(lab)[2::3] == ["'new'", "'old'"]


def test_the_palette_has_each_command(lab, folder):
    lab.open("1 / 0")
    dialog = lab.page.get_by_role("dialog")
    lab.palette("Insert an Agent Run's Code as Cells")
    expect(dialog).to_contain_text("This folder has no runs yet")
    dialog.locator(".jp-mod-accept, .jp-mod-reject").last.click()

    run = play(py("6 * 7"))
    lab.command("notebook:run-cell")
    expect(lab.cells.first).to_contain_text("ZeroDivisionError")
    lab.palette("Ask the Agent to Fix This Cell")
    expect(lab.cells.nth(2).locator(".cm-content")).to_be_focused()
    lab.palette("Insert an Agent Run's Code as Cells")
    dialog.locator(".jp-mod-accept").click()
    expect(lab.cells).to_have_count(5)
    lab.palette("Insert Agent Cell Below")
    expect(lab.cells).to_have_count(6)
    assert "Fix the cell" in lab.sources()[2] and lab.sources()[4] == "%%agent\n" and last_lines(lab)[5] == "6 * 7"
    lab.palette("Open an Agent Run as a Notebook")
    dialog.locator(".jp-mod-accept").click()
    expect(lab.page.get_by_role("tab", name=f"run-{run.id}.ipynb")).to_be_visible()


def test_a_prompt_is_markdown_for_as_long_as_its_cell_starts_with_the_magic(lab):
    lab.open("%%agent --into x\nFind **which** rows, if any.", "import os")
    editor = lab.cells.first.locator(".cm-content")
    strong, keyword = (editor.locator(".cm-line span").get_by_text(word, exact=True) for word in ("which", "if"))
    expect(lab.cells.last.get_by_text("import", exact=True)).to_have_css("font-weight", "700")
    expect(strong).to_have_css("font-weight", "700")
    expect(keyword).to_have_count(0)
    editor.press("Control+Home")
    editor.press("Delete")
    expect(keyword).to_have_css("font-weight", "700")
    editor.press("%")
    expect(keyword).to_have_count(0)


def test_notebook_7_has_the_sidebar_the_commands_and_the_inspector(chromium):
    play(py("6 * 7"))
    nbformat.write(jupyter.notebook("%load_ext jazz_nb", "%agent show", "%%agent --dry-run\n**Bold**"), "case.ipynb")
    with jupyter.server(Path.cwd(), ["-m", "notebook"]) as where, chromium.new_page() as page:
        lab = jupyter.Lab(page, Path.cwd(), *where)
        lab.visit("/notebooks/case.ipynb")
        expect(lab.cells.last.get_by_text("Bold", exact=True)).to_have_css("font-weight", "700")
        lab.command("notebook:run-all-cells")
        expect(lab.inspector).to_contain_text("Iteration 2 of 2")
        lab.palette("Show Agent Runs")
        button(lab.sidebar, "Insert code").click()
        expect(lab.cells).to_have_count(5)
        toolbar(lab, 2, "insert-agent-cell").click()
        expect(lab.cells).to_have_count(6)
        assert lab.sources()[3] == "%%agent\n" and last_lines(lab)[4:] == ["agreement", "6 * 7"]
        with page.expect_popup() as opened:
            button(lab.sidebar, "Open as notebook").click()
        expect(opened.value.get_by_role("heading", name="Request")).to_be_visible()
