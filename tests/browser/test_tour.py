"""What a newcomer sees of the tour on a laptop, with nothing but Run All."""

from pathlib import Path

from playwright.sync_api import expect

from support import lab as jupyter
from support.command import PROGRAM
from support.kernel import until

HAS_AN_EDIT = "jupyterapp.shell.currentWidget.model.sharedModel.cells.some((cell) => cell.metadata.jazz_nb_edit)"

# Notes what is on the screen as it goes by, so that a slow machine misses none of it.
WATCH = """() => {
    window.seen = {};
    const note = (name, value) => (seen[name] = [...new Set([...(seen[name] ?? []), value])]);
    const isOnScreen = (element) => {
        const { x, y, height } = element.getBoundingClientRect();
        return height && element.contains(document.elementFromPoint(x + 2, y + height / 2));
    };
    new MutationObserver(() => requestAnimationFrame(() => {
        const shown = (selector) =>
            [...document.querySelectorAll(`[aria-label="Agent run"] ${selector}`)].filter(isOnScreen);
        shown("[role=progressbar]").forEach((bar) => note(bar.ariaLabel, bar.ariaValueNow));
        shown("[aria-label='Meltdown window']").forEach((list) => note("Meltdown window", list.textContent));
        shown(".jz-chip, .jz-notice strong, .jz-controls button")
            .forEach((element) => note("words", element.textContent));
    })).observe(document.body, { subtree: true, childList: true, characterData: true });
}"""


def test_run_all_shows_the_gauges_moving_a_meltdown_a_chip_and_an_edit(chromium):
    with (
        jupyter.server(Path.cwd(), [*PROGRAM[1:], "lab"], settings=jupyter.QUIET) as where,
        chromium.new_page(viewport={"width": 1440, "height": 900}) as page,
    ):
        lab = jupyter.Lab(page, Path.cwd(), *where)
        lab.visit("/")
        expect(page.get_by_role("heading", name="A tour of jazz_nb")).to_be_visible()
        expect(lab.cells.filter(has_text="Checkout feels slow")).to_be_in_viewport(ratio=1)
        page.evaluate(WATCH)
        lab.command("notebook:run-all-cells")
        expect(page.locator(".jp-OutputArea").get_by_text("times slower").first).to_be_attached(timeout=200_000)
        until(lambda: page.evaluate(HAS_AN_EDIT))
        seen = page.evaluate("seen")
        page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
    assert Path("jazz_nb_tour.ipynb").exists()
    assert all(len(seen[gauge]) > 3 for gauge in ("Iteration budget", "Token pressure", "Meltdown window")), seen
    assert {"Meltdown", "Stop"} <= {*seen["words"]} and any("[context optimized]" in words for words in seen["words"])
