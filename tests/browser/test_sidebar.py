"""What the sidebar's cards say, and which runs have one."""

import re
import threading
from pathlib import Path

import nbformat
from playwright.sync_api import expect

from jazz_nb import list_runs

from support import lab as jupyter
from support.provider import Answer, Refusal, code
from support.script import play, py

WAIT = "import os, time\nwhile not os.path.exists('go'): time.sleep(0.05)"


def button(place, name):
    return place.get_by_role("button", name=name, exact=True)


def test_a_run_after_a_change_of_folder_is_listed_ticks_and_is_undone_from_anywhere(lab, folder, provider):
    hold = threading.Event()
    provider.play(code("made = 1"), Answer("It is **made**.", hold=hold))
    Path("data").mkdir()
    lab.run_all("%cd data", "%%agent\nMake.", "%cd ..")
    lab.page.get_by_role("tab", name="Agent runs").click()
    card = lab.sidebar.get_by_role("article", name="Make.")
    facts = card.get_by_text("2 iterations")
    expect(facts).not_to_have_text(facts.inner_text())
    hold.set()
    expect(card.get_by_role("group", name="Answer")).to_have_text("It is made.")

    button(card, "Undo").click()
    lab.page.locator(".jp-Dialog-button", has_text="Undo").click()
    expect(lab.page.get_by_role("dialog")).to_contain_text("Removed: made")


def test_a_parked_run_comes_first_and_a_failed_one_has_its_reason(lab, folder, provider, agent):
    play(py("open('made', 'w')"), approval="risky")
    for _ in range(20):
        play()
    provider.play(Refusal(401))
    failed = agent().run("Fail.")
    lab.open("")
    lab.page.get_by_role("tab", name="Agent runs").click()
    cards = lab.sidebar.get_by_role("article")
    expect(cards.nth(1).get_by_role("group", name="Reason")).to_have_text(failed._handle.state.halted.reason)
    button(cards.first, "Approve").click()
    expect(cards.first).to_contain_text("Approved, resume to go on")
    expect(cards.first).not_to_contain_text("Awaiting approval")


def test_whoever_comes_back_finds_a_badge_and_the_question_or_the_step_above_the_gauges(lab, folder, provider):
    def is_above_the_gauges(what):
        return what.bounding_box()["y"] < card.get_by_role("progressbar").first.bounding_box()["y"]

    provider.play(code("open('made', 'w')"), code(WAIT), "Made.")
    path = lab.run_all("%%agent\nMake.")
    tab = lab.page.get_by_role("tab", name="Agent runs")
    expect(tab).to_have_accessible_name("Agent runs: 1 waiting for you")
    assert "1" in tab.evaluate("(tab) => getComputedStyle(tab, '::before').content")
    nbformat.write(jupyter.notebook(""), lab.root / "away.ipynb")
    lab.command("docmanager:open", {"path": "away.ipynb"})
    tab.click()
    expect(lab.sidebar).to_contain_text("A run waits for you in")
    expect(tab).to_have_accessible_name("Agent runs: 1 waiting for you")
    button(lab.sidebar, path.name).click()
    card = lab.sidebar.get_by_role("article")
    assert is_above_the_gauges(button(card, "Approve"))
    button(card, "Approve").click()
    expect(tab).to_have_accessible_name("Agent runs")
    assert is_above_the_gauges(card.get_by_text("Step 2: while not os.path.exists"))
    expect(button(card, "Delete")).to_be_disabled()
    Path("go").touch()
    expect(button(card, "Delete")).to_be_enabled()


def test_a_capped_run_is_resumed_from_its_card_into_its_own_cell(lab, folder, provider):
    provider.play(code("1"), code("2"), code("3"), "Not found yet.", "It is the pool.")
    lab.run_all("%%agent --max-iterations 4\nWhy?")
    lab.page.get_by_role("tab", name="Agent runs").click()
    expect(button(lab.cells.last, "Resume, up to 8 iterations")).to_be_visible()
    button(lab.sidebar, "Resume, up to 8 iterations").click()
    expect(lab.sidebar.get_by_role("group", name="Answer")).to_contain_text("It is the pool.")
    expect(lab.cells.nth(1)).to_contain_text("It is the pool.")


def test_an_old_run_is_found_inspected_with_no_kernel_and_deleted(lab, folder):
    old = play(py("print(6 * 7)"), "It is the pool.")
    others = [play() for _ in range(20)]
    lab.open("")
    lab.page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
    lab.page.get_by_role("tab", name="Agent runs").click()
    cards = lab.sidebar.get_by_role("article")
    expect(cards).to_have_count(20)
    lab.sidebar.get_by_role("textbox", name="Search runs").click()
    lab.page.keyboard.type("pool")
    expect(cards).to_have_count(1)

    button(cards, "Inspect").click()
    button(lab.inspector, "Previous iteration").click()
    expect(lab.inspector).to_contain_text("print(6 * 7)")
    button(lab.inspector, "Markdown").click()
    expect(lab.inspector).to_contain_text(f"Wrote run-{old.id}.md")

    dialog = lab.page.get_by_role("dialog")
    for answer, left in (("Cancel", 21), ("Delete", 20)):
        button(cards, "Delete").click()
        expect(dialog).to_contain_text(re.compile("no longer be undone.*effects from being repeated", re.DOTALL))
        dialog.locator(".jp-Dialog-button", has_text=answer).click()
        expect(cards).to_have_count(left - 20)
        assert len(list_runs()) == left
    expect(lab.sidebar).to_contain_text("No run in this folder has those words")
    assert set(list_runs()) == set(others)


def test_a_card_says_that_its_run_may_be_another_users(lab, folder, monkeypatch):
    play(py("'own'"))
    monkeypatch.setenv("XDG_STATE_HOME", str(Path("another user").absolute()))
    play(py("'theirs'"))
    lab.open("")
    lab.page.get_by_role("tab", name="Agent runs").click()
    cards = lab.sidebar.get_by_role("article")
    expect(cards.first).to_contain_text("may be another user's")
    expect(cards.last).not_to_contain_text("may be another user's")
    button(cards.first, "Insert code").click()
    expect(lab.cells.nth(1)).to_contain_text("may be another user's")
