"""The answer reaches the notebook whatever becomes of the page, and a panel whose kernel is gone says so."""

import threading
import time
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

from jazz_nb.server.stand_ins import PATIENCE

from support.kernel import until
from support.provider import Answer, code

PLOT = "import matplotlib.pyplot as plt\nplt.plot([1, 2]);"
KERNEL = "jupyterapp.shell.currentWidget.sessionContext.session.kernel"


def kinds(path):
    """The richest MIME type of each output of the last cell, as the file has them."""
    outputs = nbformat.read(path, 4).cells[-1].outputs
    drawn = [[mime for mime in output.data if "jazz-nb" not in mime] for output in outputs if "data" in output]
    return [min(mimes, key=lambda mime: (mime == "text/plain", mime)) for mimes in drawn]


def has_the_answer(path):
    return kinds(path) == ["text/markdown", "text/html", "image/png", "text/html"] and "The pool." in path.read_text()


@pytest.fixture
def underway(lab, folder, provider):
    """A notebook whose run waits for the event, and which the user has not saved."""
    provider.play(code(PLOT), Answer("The pool.", hold=(hold := threading.Event())))
    path = lab.run_all("%%agent\nWhy?")
    expect(lab.panel.get_by_text("The", exact=True)).to_be_visible()
    expect(lab.page.locator(".lm-TabBar-tab.jp-mod-dirty")).to_have_count(0)
    assert "jazz_nb_underway" in path.read_text()
    yield path, hold
    hold.set()


def test_after_a_reload_the_cell_gets_its_outputs(lab, underway):
    path, hold = underway
    lab.page.reload()
    expect(lab.panel.get_by_role("progressbar", name="Iteration budget")).to_be_visible()
    hold.set()
    expect(lab.cells.last.get_by_text("Done", exact=True)).to_be_visible()
    expect(lab.cells.last.locator(".jp-RenderedMarkdown")).to_have_text("The pool.")
    lab.save()
    assert has_the_answer(path)


def test_with_the_tab_closed_the_file_gets_them(lab, underway):
    path, hold = underway
    address, left = lab.page.url, time.time()
    lab.page.goto("about:blank")
    hold.set()
    until(lambda: "The pool." in path.read_text())
    assert time.time() - left >= PATIENCE, "a page that only reconnects would report the save as a conflict"
    lab.page.goto(address)
    expect(lab.cells.last.locator(".jp-RenderedMarkdown")).to_have_text("The pool.")
    assert has_the_answer(path)


@pytest.mark.parametrize("comes_back", ["before the run starts", "after it has ended"])
def test_a_tab_that_is_closed_at_once_still_gets_the_answer_of_a_cell_just_typed(lab, folder, provider, comes_back):
    provider.play("The pool.")
    path = lab.open("%load_ext jazz_nb", "import os, time\nwhile not os.path.exists('go'): time.sleep(0.05)", "")
    lab.cells.last.locator(".cm-content").fill("%%agent\nWhy?")
    address = lab.page.url
    with lab.page.expect_response(lambda response: path.name in response.url and response.request.method == "PUT"):
        lab.command("notebook:run-all-cells")
    lab.page.goto("about:blank")
    if comes_back == "after it has ended":
        Path("go").touch()
        until(lambda: "The pool." in path.read_text())
    lab.page.goto(address)
    expect(lab.cells).to_have_count(3)
    Path("go").touch()
    expect(lab.cells.last).to_contain_text("The pool.")


def test_a_copy_that_was_saved_in_mid_run_gets_them_when_it_is_opened(lab, underway):
    path, hold = underway
    copy = nbformat.read(path, 4)
    hold.set()
    expect(lab.cells.last.get_by_text("Done", exact=True)).to_be_visible()
    lab.save()
    lab.page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
    lab.open_notebook(copy)
    expect(lab.cells.last.locator(".jp-RenderedMarkdown")).to_have_text("The pool.")
    expect(lab.cells.last.locator(".jp-RenderedImage img")).to_be_visible()


@pytest.mark.parametrize("ending", ["restart", "shutdown"])
def test_a_panel_whose_kernel_is_gone_says_how_to_go_on(lab, folder, provider, ending):
    provider.play(code("open('out', 'w')"))
    lab.run_all("%%agent\nWrite.")
    approve = lab.cells.last.get_by_role("button", name="Approve", exact=True)
    expect(approve).to_be_visible()
    lab.page.evaluate(f"{KERNEL}.{ending}()")
    expect(lab.cells.last.get_by_role("button", name="Resume")).to_be_visible()
    expect(lab.cells.last).to_contain_text("Kernel restarted or shut down")
    expect(approve).to_be_hidden()
    expect(lab.cells.last.get_by_role("timer")).to_be_hidden()


def test_after_the_kernels_death_the_cell_keeps_the_report(lab, folder, provider):
    provider.play(code("import os\nos.kill(os.getpid(), 9)"))
    lab.run_all("%%agent --approval never\nDie.")
    expect(lab.cells.last).to_contain_text("Step 1 may be part-done")
    expect(lab.cells.last.get_by_text("Crashed", exact=True)).to_be_attached()
