"""The Resume and Run anew buttons, and a question that comes into view."""

import threading
from pathlib import Path

from playwright.sync_api import expect

from jazz_nb import list_runs

from support.kernel import until
from support.lab import KERNEL_IS_IDLE
from support.provider import Answer, call, code


def button(place, name):
    return place.get_by_role("button", name=name, exact=True)


def test_a_run_is_resumed_in_its_own_cell_after_a_stop_and_after_a_cap(lab, folder, provider):
    sleep = code("import time; open('sleeping', 'w').close(); time.sleep(600)")
    provider.play(sleep, "Halfway.", "All **finished**.")
    lab.run_all("%%agent --approval never --max-iterations 2 --into said\nGo.", "print('Got:', said)")
    cell, sources = lab.cells.nth(1), lab.sources()
    until(Path("sleeping").exists)
    button(lab.panel, "Stop").click()
    expect(cell).to_contain_text("RunNotDone")
    assert cell.locator(".jp-OutputArea").inner_text().lower().count("stop") == 1

    button(cell, "Resume").click()
    button(cell, "Resume, up to 4 iterations").click()
    expect(cell.locator("strong", has_text="finished")).to_be_visible()
    lab.page.wait_for_function(KERNEL_IS_IDLE)
    lab.command("notebook:run-all-cells")
    expect(lab.page.locator(".jp-Notebook")).to_contain_text("Got: All **finished**.", use_inner_text=True)
    assert (lab.sources(), len(provider.seen), [run.status for run in list_runs()]) == (sources, 3, ["done"])


def test_a_run_without_an_agent_cell_is_resumed_in_a_new_cell(lab, folder, provider):
    provider.play("Halfway.", "All **finished**.")
    lab.run_all("import jazz_nb\nrun = jazz_nb.Agent(max_iterations=1).run('Go.')")
    button(lab.cells.nth(1), "Resume, up to 4 iterations").click()
    expect(lab.cells.nth(2).locator("strong", has_text="finished")).to_be_visible()
    assert lab.sources()[2] == f"%agent resume {list_runs()[0].id} --max-iterations 4"


def test_a_halt_keeps_the_answer_and_its_undo_and_can_run_anew(lab, folder, provider):
    Path("rows.txt").write_text("1")
    append = code("with open('rows.txt', 'w') as file: file.write(rows + 'x')")
    provider.play(append, "Written once.", append, "Written again.")
    lab.run_all("rows = open('rows.txt').read()", "%%agent --approval never\nExtend {rows}.")
    cell = lab.cells.nth(2)
    expect(button(cell, "Undo")).to_be_visible()
    lab.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.session.kernel.restart()")
    lab.page.wait_for_function(KERNEL_IS_IDLE)
    lab.command("notebook:run-all-cells")
    expect(cell).to_contain_text("Refusal")
    expect(cell).to_contain_text("Written once.")
    expect(button(cell, "Undo")).to_be_visible()

    button(cell, "Run anew").click()
    button(lab.page.get_by_role("dialog"), "Run anew").click()
    expect(cell).to_contain_text("Written again.")
    assert Path("rows.txt").read_text() == "1xx" and "--fresh" not in lab.sources()[2]


def test_a_question_comes_into_view_and_is_typeset(lab, folder, provider):
    hold = threading.Event()
    question = call("ask_user", question="Rank by **which** column?", options=["`revenue`", "growth"])
    provider.play(Answer(calls=question.calls, hold=hold), code("open('ranked', 'w')"), "Ranked.")
    lab.run_all("%%agent\nRank them.", *["pass"] * 80)
    until(lambda: provider.seen)
    lab.cells.last.click()
    expect(lab.panel).not_to_be_in_viewport()
    hold.set()
    asked = lab.panel.get_by_role("group", name="The agent asks")
    expect(asked).to_be_in_viewport(ratio=1)
    expect(asked.locator("strong", has_text="which")).to_be_visible()
    expect(lab.panel).not_to_contain_text('["')
    asked.locator("button", has=lab.page.locator("code", has_text="revenue")).click()
    lab.page.mouse.move(0, 0)  # nothing scrolls while the pointer is on a button
    approval = lab.panel.get_by_role("group", name="Approval needed")
    expect(approval.locator(".s1").first).to_be_in_viewport()
