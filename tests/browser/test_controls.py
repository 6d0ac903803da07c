"""Each control, clicked while the cell is running."""

import threading

from playwright.sync_api import expect

from support.kernel import until
from support.provider import Answer, code

SPY = """
window.told = [];
window.Notification = class {
  static permission = "granted";
  static requestPermission = async () => "granted";
  constructor(title) { told.push(title); }
};
"""


def button(lab, name):
    return lab.panel.get_by_role("button", name=name, exact=True)


def asked(lab, step):
    expect(lab.panel.get_by_role("group", name="Approval needed")).to_contain_text(f"Step {step} needs approval")


def test_approve_deny_allow_steer_and_stop(lab, provider):
    spin = "import os\nwhile not os.path.exists('go'): pass"
    writes = [f"Path('{name}').touch()" for name in ("a", "b", "out/c", "out/d", "e", "f")]
    provider.play(*map(code, writes), code(spin), code("open('spinning', 'w')\nwhile True: pass"))
    (lab.root / "out").mkdir()
    lab.page.add_init_script(SPY)
    lab.run_all("from pathlib import Path", "%%agent\nGo.", "open('later', 'w')")

    asked(lab, 1)
    expect(lab.panel.get_by_role("group", name="Approval needed")).to_contain_text("writes the file a")
    lab.panel.get_by_role("checkbox", name="Notify me").check()
    button(lab, "Approve").click()
    asked(lab, 2)
    lab.panel.get_by_role("textbox", name="Note for the agent").fill("Not b.")
    button(lab, "Deny").click()
    asked(lab, 3)
    button(lab, "Always allow write:out/").click()
    asked(lab, 5)
    expect(button(lab, "Allow the rest")).to_be_enabled()
    button(lab, "Allow the rest").press("Enter")

    until(lambda: len(provider.seen) == 7)
    steer = lab.panel.get_by_role("textbox", name="Steer")
    steer.press_sequentially("Look at Lima, dd.")
    steer.press("Shift+Enter")
    expect(lab.panel.get_by_text("Look at Lima, dd.")).to_be_visible()
    (lab.root / "go").touch()
    until((lab.root / "spinning").exists)
    button(lab, "Stop").click()
    expect(lab.page.get_by_role("button", name="Resume")).to_be_visible()

    assert [name for name in ("a", "b", "out/c", "out/d", "e", "f", "later") if not (lab.root / name).exists()] == [
        "b",
        "later",
    ]
    assert provider.seen[-1].notes == ["Look at Lima, dd."] and "Not b." in provider.seen[-1].results[1]
    assert lab.page.evaluate("told") == ["The agent needs approval"] * 3 + ["The agent's run has ended"]


def test_the_buttons_work_after_a_reload(lab, provider):
    hold = threading.Event()
    provider.play(code("open('reloaded', 'w')"), Answer("All **finished**.", hold=hold))
    lab.run_all("%%agent\nGo on after a reload.")
    asked(lab, 1)
    lab.save()
    lab.page.reload()
    button(lab, "Approve").click()
    expect(lab.panel.get_by_text("All", exact=True)).to_be_visible()
    hold.set()
    expect(lab.page.locator("strong", has_text="finished")).to_be_visible()
    assert (lab.root / "reloaded").exists()


def test_the_panel_says_when_code_cannot_be_stopped(lab, provider):
    stubborn = """
import os, signal, time
signal.signal(signal.SIGINT, signal.SIG_IGN)
print("deaf" + " now")
while not os.path.exists("relent"): time.sleep(0.05)
"""
    provider.play(code(stubborn))
    lab.run_all("%%agent --approval never\nBe stubborn.")
    expect(lab.panel.get_by_text("deaf now")).to_be_visible()
    button(lab, "Stop").click()
    expect(lab.panel.get_by_text("cannot be stopped")).to_be_visible()
    (lab.root / "relent").touch()
    expect(lab.page.get_by_role("button", name="Resume")).to_be_visible()
