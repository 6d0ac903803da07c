"""No button moves under the pointer, and a click answers only a question that the user has seen."""

import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect

from jazz_nb import Agent
from jazz_nb.testing import ScriptedModel

from support.provider import Answer, code
from support.script import py

# Presses each Approve in the very moment that it is drawn, as a click that was meant for something else would.
HASTY = """
window.pressed = 0;
new MutationObserver(() => {
  for (const button of document.querySelectorAll(".jz-primary:not([data-pressed])")) {
    button.dataset.pressed = ++pressed;
    button.click();
  }
}).observe(document.body, { subtree: true, childList: true });
"""


def button(place, name):
    return place.get_by_role("button", name=name, exact=True)


def parked(request):
    return Agent(model=ScriptedModel([py("open('made', 'w')"), "Made."]), approval="risky").run(request)


def card(lab, request):
    return lab.sidebar.get_by_role("article", name=request)


def show_sidebar(lab):
    lab.page.get_by_role("tab", name="Agent runs").click()


def point_at(target):
    """Rests the pointer on a button, and returns where that is."""
    expect(target).to_be_enabled()
    target.hover()
    return target.bounding_box()


def assert_still_at(target, box):
    assert target.bounding_box() == pytest.approx(box, abs=1)


def test_a_second_waiting_run_queues_behind_the_first(lab, folder):
    parked("First.")
    lab.open("")
    show_sidebar(lab)
    approve = button(card(lab, "First."), "Approve")
    expect(approve).to_be_enabled()
    box = approve.bounding_box()
    parked("Second.")
    expect(lab.sidebar).to_contain_text("2 waiting")
    assert_still_at(approve, box)


def test_cards_keep_their_order_until_the_pointer_leaves(lab, folder):
    Agent(model=ScriptedModel([py("made = 1"), "Made."])).run("Finished.")
    lab.open("")
    show_sidebar(lab)
    undo = button(card(lab, "Finished."), "Undo")
    box = point_at(undo)
    parked("Urgent.")
    expect(card(lab, "Urgent.")).to_contain_text("needs approval")
    assert_still_at(undo, box)
    lab.cells.first.hover()
    expect(lab.sidebar.get_by_role("article").first).to_contain_text("Urgent.")


@pytest.mark.parametrize("change", ["grows", "shrinks"])
def test_a_button_stays_under_the_pointer_while_the_card_above_it_changes(lab, folder, change):
    parked("Lower.")
    upper = parked("Upper.")
    lab.open("")
    show_sidebar(lab)
    approve = button(card(lab, "Lower."), "Approve")
    box = point_at(approve)
    if change == "grows":
        upper.steer("Look at Lima. " * 15)
    else:
        upper.stop()
    expect(card(lab, "Upper.")).to_contain_text("Look at Lima." if change == "grows" else "Stopped")
    assert_still_at(approve, box)


def test_nothing_takes_the_place_of_a_question_that_was_just_answered(lab, folder):
    parked("Lower.")
    parked("Upper.")
    lab.open("")
    show_sidebar(lab)
    others = [button(card(lab, "Upper."), "Stop"), button(card(lab, "Lower."), "Approve")]
    point_at(button(card(lab, "Upper."), "Approve"))
    boxes = [other.bounding_box() for other in others]
    lab.page.mouse.down()
    lab.page.mouse.up()
    expect(card(lab, "Upper.")).to_contain_text("Step 1 is approved")
    for other, box in zip(others, boxes, strict=True):
        assert_still_at(other, box)


@pytest.mark.parametrize("view", ["panel", "sidebar"])
def test_the_second_half_of_a_double_click_does_not_approve_the_next_step(lab, folder, provider, view):
    provider.play(code("open('a', 'w')"), code("open('b', 'w')"), "Done.")
    lab.run_all("%%agent\nGo.")
    show_sidebar(lab)
    place = getattr(lab, view)
    button(place, "Approve").click()
    expect(place).to_contain_text("Step 2 needs approval")
    point_at(button(place, "Approve"))
    lab.page.mouse.down(click_count=2)
    lab.page.mouse.up(click_count=2)
    button(place, "Deny").click()
    expect(lab.cells.last).to_contain_text("Done.")
    assert Path("a").exists() and not Path("b").exists()


def test_a_click_in_the_moment_that_a_question_appears_approves_nothing(lab, folder, provider):
    provider.play(code("open('a', 'w')"), "Done.")
    lab.open("%load_ext jazz_nb", "%%agent\nGo.")
    show_sidebar(lab)
    lab.page.evaluate(f"() => {{ {HASTY} }}")
    lab.command("notebook:run-all-cells")
    lab.page.wait_for_function("pressed >= 2")
    button(lab.panel, "Deny").click()
    expect(lab.cells.last).to_contain_text("Done.")
    assert not Path("a").exists()


def test_stop_stays_under_the_pointer_while_the_panel_grows(lab, folder, provider):
    hold = threading.Event()
    provider.play(Answer("Looking.", hold=hold, calls=code("open('a', 'w')").calls))
    lab.run_all("%%agent\nGo.")
    expect(lab.panel.get_by_role("progressbar", name="Iteration budget")).to_be_visible()
    stop = button(lab.panel, "Stop")
    box = point_at(stop)
    hold.set()
    expect(button(lab.panel, "Approve")).to_be_enabled()
    assert_still_at(stop, box)
