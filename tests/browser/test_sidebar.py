"""What the sidebar's cards say, and which runs have one."""

import threading
from pathlib import Path

from playwright.sync_api import expect

from support.provider import Answer, Refusal, code
from support.script import play, py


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
