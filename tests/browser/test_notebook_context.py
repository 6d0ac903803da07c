"""What JupyterLab itself tells the kernel of its notebook reaches the model."""

from nbformat import v4
from playwright.sync_api import expect

from support.kernel import until
from support.lab import notebook


def test_why_under_a_failed_cell_is_told_the_traceback_the_markdown_and_no_deleted_cell(lab, folder, provider):
    content = notebook("%load_ext jazz_nb", "'to be deleted'", "prices = {}\nprices['EUR']", "%%agent\nwhy?")
    content.cells.insert(2, v4.new_markdown_cell("Prices are in cents."))
    lab.open_notebook(content)
    lab.command("notebook:run-all-cells")
    expect(lab.cells.nth(3)).to_contain_text("KeyError")
    for index, command in [(1, "notebook:delete-cell"), (3, "notebook:run-cell")]:
        lab.page.evaluate("(index) => void (jupyterapp.shell.currentWidget.content.activeCellIndex = index)", index)
        lab.command(command)
    text = until(lambda: provider.seen)[0].text
    assert "KeyError: 'EUR'" in text
    assert "> Prices are in cents." in text
    assert "to be deleted" not in text
