"""The inspector and the table of runs, by mouse and by keyboard."""

import threading
from contextlib import contextmanager

import nbformat
from playwright.sync_api import expect

from jazz_nb import Agent, list_runs
from jazz_nb.testing import ScriptedModel

from support import damage
from support.displays import rich_run
from support.kernel import until
from support.script import play, py


def button(place, name):
    return place.get_by_role("button", name=name, exact=True)


def test_scrubbing_through_a_run(lab, folder):
    steps = [py(f"print('row {n}', 'lorem ' * 300)") for n in range(3, 26)]
    first = ["The culprit is INC-48213.", py("print(*range(9_000), sep=' ms\\n')")]
    run = play(first, py("6 * 7"), *steps, context_window=8_000, max_iterations=28, price={"input": 1, "output": 2})
    path = lab.run_all("%agent show")
    inspector = lab.inspector
    slider, shown = inspector.get_by_role("slider", name="Iteration"), inspector.get_by_role("tabpanel")
    expect(shown).to_contain_text("Finished.")
    expect(inspector.get_by_role("img", name="Cost over the run")).to_be_visible()

    slider.press("Home")
    slider.press("ArrowRight")
    expect(shown).to_contain_text("6 * 7")
    expect(inspector.get_by_role("progressbar", name="Iteration budget")).to_have_attribute("aria-valuenow", "2")
    expect(inspector.get_by_role("list", name="Meltdown window").get_by_role("listitem")).to_have_text(["A", "B"])
    for key in ("d", "d", "ArrowUp", "ArrowDown"):  # none of them is taken for a notebook's shortcut
        lab.page.keyboard.press(key)
    expect(slider).to_be_focused()
    slider.click(position={"x": slider.bounding_box()["width"] * 0.6, "y": 20})
    expect(shown).to_contain_text("row 16")
    button(inspector, "Next iteration").click()
    expect(shown).to_contain_text("row 17")
    button(inspector, "Previous iteration").click()
    expect(shown).to_contain_text("row 16")

    button(inspector, "Offload ×1").click()
    shown.get_by_role("button", name="[context optimized]").click()
    pager = inspector.get_by_role("group", name="Result r1")
    search = pager.get_by_role("textbox", name="Search")
    search.fill("888 MS")
    search.press("Shift+Enter")
    expect(pager.get_by_role("status")).to_have_text("Match 9 of 9")
    expect(pager.locator("mark")).to_have_text("888 ms")
    expect(pager.locator("mark")).to_be_in_viewport()
    button(pager, "Previous match").click()
    expect(pager.get_by_role("status")).to_have_text("Match 8 of 9")
    button(pager, "Next match").click()
    expect(pager.get_by_role("status")).to_have_text("Match 9 of 9")
    button(pager, "Previous page").click()
    expect(pager.locator("pre")).not_to_contain_text("8888 ms")
    button(pager, "Next page").click()
    expect(pager.locator("pre")).to_contain_text("8000 ms")
    button(pager, "Previous match").click()
    expect(pager.get_by_role("status")).to_have_text("Match 8 of 9")
    button(pager, "Previous page").click()
    expect(pager.get_by_role("status")).to_be_empty()
    button(pager, "End").click()
    expect(button(pager, "End")).to_be_disabled()
    lab.page.keyboard.press("Escape")
    expect(pager).to_be_hidden()

    button(inspector, "Next event").click()
    expect(shown).to_contain_text("Context warning")
    button(inspector, "Previous event").click()
    expect(inspector).to_contain_text("Iteration 1 of 26")
    inspector.get_by_role("tab", name="What it did").press("ArrowLeft")
    button(shown, "Next summary").click()
    expect(shown).to_contain_text("of the main agent's history")
    expect(shown.get_by_role("group", name="What it replaced")).to_contain_text("6 * 7")
    expect(shown.get_by_role("group", name="What took its place")).to_contain_text("1 identifier put back")
    expect(shown.get_by_role("group", name="What took its place")).to_contain_text("INC-48213")

    slider.press("End")
    inspector.get_by_role("tab", name="What it was sent").click()
    expect(shown).to_contain_text("Budget pressure, on this request only")
    button(shown, "Open as JSON").click()
    expect(inspector.get_by_role("group", name="Result request 26")).to_contain_text('"role": "system"')

    for label, suffix in {"Notebook": "ipynb", "HTML": "html", "Markdown": "md", "JSON": "json"}.items():
        button(inspector.get_by_role("group", name="Export"), label).click()
        expect(inspector).to_contain_text(f"Wrote run-{run.id}.{suffix}")
        assert "INC-48213" in (folder / f"run-{run.id}.{suffix}").read_text()

    with lab.page.expect_response(lambda response: path.name in response.url and response.request.method == "PUT"):
        slider.press("ControlOrMeta+s")
    assert nbformat.read(path, 4).cells[1].outputs[0].data.keys() == {"text/html", "text/plain"}


def test_the_table_opens_live_crashed_and_older_runs(lab, folder):
    for _ in range(14):
        play()
    damage.overwrite(play())
    damage.crash_in_the_last_call(play(py("6 * 7")))
    hold = threading.Event()
    model = ScriptedModel([lambda messages: hold.wait(200) and ("wait", {"seconds": 0}), "Over at last."])
    (driver := threading.Thread(target=Agent(model=model).run, args=["Take a while."])).start()
    try:
        until(lambda: len(list(folder.glob(".jazz/runs/*/journal.db"))) == 17)
        lab.run_all("%agent runs")
        inspector = lab.inspector
        rows = inspector.get_by_role("row")
        expect(rows).to_contain_text(["Request", "Running", "Crashed", "cannot be read", "Done"])
        button(inspector, "Older runs").click()
        expect(rows).to_have_count(3)
        button(inspector, "Newer runs").click()

        rows.filter(has_text="Crashed").get_by_role("button").click()
        expect(inspector.get_by_role("tabpanel")).to_contain_text("It can be resumed")
        expect(inspector.locator(".jz-verdict")).to_have_text("outcome unknown")
        button(inspector, "All runs").click()
        button(inspector, "Take a while.").click()
        expect(inspector).to_contain_text("Iteration 1 of 1")
    finally:
        hold.set()
        driver.join()
    expect(inspector).to_contain_text("Iteration 2 of 2")
    expect(inspector.get_by_role("tabpanel")).to_contain_text("Over at last.")


@contextmanager
def waiting_for_its_second_reply():
    hold = threading.Event()
    model = ScriptedModel([py("print('first result')"), lambda messages: hold.wait(200) and "Over at last."])
    (driver := threading.Thread(target=Agent(model=model).run, args=["Take a while."])).start()
    try:
        until(lambda: list_runs() and list_runs()[0].iterations == 2)
        yield
    finally:
        hold.set()
        driver.join()


def test_a_live_run_keeps_its_last_step_in_view_and_a_click_exports_it_once(lab, folder):
    with waiting_for_its_second_reply():
        lab.run_all("%agent show")
        last = lab.inspector.get_by_role("group", name="The last finished step")
        expect(lab.inspector).to_contain_text("Iteration 2 of 2")
        expect(last).to_contain_text("from iteration 1")
        expect(last).to_contain_text("first result")
        for suffix in ("", *(f"-{number}" for number in range(2, 9))):
            button(lab.inspector, "Markdown").click()
            expect(lab.inspector).to_contain_text(f"{list_runs()[0].id}{suffix}.md in")
    expect(lab.inspector.get_by_role("tabpanel")).to_contain_text("Over at last.")
    expect(last).to_have_count(0)
    assert len(list(folder.glob("*.md"))) == 8


def test_the_table_follows_a_store_that_was_empty(lab, folder):
    lab.run_all("%agent runs")
    expect(lab.inspector).to_contain_text("There are no runs yet")
    play(py("6 * 7"))
    expect(lab.inspector.get_by_role("row")).to_contain_text(["Request", "Done"])
    play(py("open('made', 'w')"), approval="risky").approve()
    expect(lab.inspector.get_by_role("row")).to_contain_text(["Request", "Approved, resume to go on", "Done"])
    button(lab.inspector, "Go.").first.click()
    expect(lab.inspector.get_by_role("tabpanel")).to_contain_text("needs approval")


def test_no_request_stands_under_anothers_number_while_the_kernel_is_busy_or_gone(lab, folder):
    play(py("'first'"), py("'second'"))
    lab.run_all("%agent show", "import time; time.sleep(0)")
    inspector = lab.inspector
    expect(inspector.get_by_role("tabpanel")).to_contain_text("Finished.")
    lab.page.evaluate(
        "void jupyterapp.shell.currentWidget.sessionContext.session.kernel.requestExecute({code: 'while 1: pass'})"
    )
    inspector.get_by_role("slider").press("Home")
    expect(inspector).to_contain_text("Waiting for the kernel")
    expect(inspector).to_contain_text("Iteration 3 of 3")

    lab.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    expect(inspector).to_contain_text("The kernel is gone")
    inspector.get_by_role("slider").press("ArrowRight")
    expect(inspector).to_contain_text("Iteration 2 of 3")
    expect(inspector).to_contain_text("The kernel is gone")
    expect(inspector.get_by_role("tabpanel")).to_have_count(0)


MISHAPS = """
from jazz_nb.views.inspector.handler import InspectorHandler
from jazz_nb.views.inspector.widget import InspectorWidget

def but_first(mishap, method):
    turns = iter([mishap])
    return lambda *arguments: next(turns, method)(*arguments)

InspectorWidget._heard = but_first(lambda *_: None, InspectorWidget._heard)
InspectorHandler.answer = but_first(lambda *_: 1 / 0, InspectorHandler.answer)
"""


def test_a_start_that_is_lost_and_then_fails_is_tried_again(lab, folder):
    play(py("6 * 7"))
    lab.run_all(MISHAPS, "%agent show")
    expect(lab.inspector.get_by_role("tabpanel")).to_contain_text("Finished.")


def test_formulas_arguments_tables_and_charts_are_drawn_or_named(lab, folder):
    rich_run()
    lab.run_all("%agent show")
    shown = lab.inspector.get_by_role("tabpanel")
    expect(shown.locator("math")).to_have_count(2)
    expect(shown).to_contain_text("$5 now and $7 at peak")
    expect(shown.locator("li pre")).to_have_text("if a < b and c: print('$x')")
    expect(shown.get_by_role("link", name="https://example.com/a?b=1&c=2")).to_be_visible()

    lab.inspector.get_by_role("slider").press("Home")
    expect(shown).to_contain_text("ORDER BY the_last_clause")
    expect(shown).to_contain_text('A plotly chart titled "Sales", which is not drawn here')
    expect(shown.locator("mfrac")).to_be_visible()
    cell = shown.get_by_role("cell", name="1399", exact=True)
    expect(cell).to_have_count(0)
    button(shown, "Show all of it").click()
    expect(cell).to_have_css("background-color", "rgb(255, 255, 0)")
