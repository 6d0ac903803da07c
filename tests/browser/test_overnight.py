"""What somebody sees who comes back to a long run."""

from playwright.sync_api import expect

from support.provider import Refusal, call, code

HURRIED = "from jazz_nb.guards import faults; faults.FIRST_WAIT = 0.0001"
ITEMS = [
    {"text": "Count the errors by service", "status": "done"},
    {"text": "Rule out the <b>deploy</b> at 14:02", "status": "doing"},
    {"text": "Check the connection pool of checkout-db", "status": "todo"},
]


def test_the_plan_and_an_outage_show_in_the_panel_and_the_sidebar(lab, folder, provider):
    provider.play(call("plan", items=ITEMS), code("print(41)"), Refusal(503, "Upstream is down"))
    lab.run_all(HURRIED, "%%agent\nWhy is checkout slow?")
    lab.page.get_by_role("tab", name="Agent runs").click()
    for place in (lab.panel, lab.sidebar):
        expect(place).to_contain_text("Waiting for the provider")
        items = place.get_by_role("list", name="Plan").get_by_role("listitem")
        expect(items).to_contain_text([item["text"] for item in ITEMS])
        expect(items.get_by_role("img", name="doing")).to_have_count(1)

    lab.panel.get_by_role("button", name="Stop").click()
    expect(lab.cells.nth(2)).to_contain_text("Stopped")
    expect(lab.cells.nth(2)).to_contain_text("Plan 1 of 3 done")
