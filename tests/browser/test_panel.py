import threading

import nbformat
import pytest
from playwright.sync_api import expect

from support.provider import Answer, call, code

LOAD = (
    "import pandas as pd\nlogs = pd.DataFrame({'ms': range(60_000)})\nraw = logs.to_json(orient='records', lines=True)"
)
HOSTILE = "<img src=/remote.png onerror='window.ran=1'><script>window.ran=1</script> ![x](/remote.png)"
LONG = """
from jazz_nb import Agent
from jazz_nb.testing import ScriptedModel
sources = [*(f"print({n})" for n in range(1, 1001)), "open('last', 'w')"]
model = ScriptedModel([*(("python", {"code": source}) for source in sources), "Counted."])
Agent(model=model, max_iterations=1100).run("Count.");
"""


def test_an_investigation_is_shown_live_and_then_saved(lab, provider):
    hold = threading.Event()
    provider.play(
        code("print(raw)", "First the **log**."),
        call("search_result", ref="r1", pattern="59999"),
        code("logs.ms.plot();"),
        *[code("logs.head(2)")] * 2,
        Answer("Slowest was **59999** ms: $5 to $7.", reasoning="Pondering.", hold=hold),
    )
    path = lab.run_all(LOAD, "%%agent --max-iterations 20 --into answer\nHow slow?", "print(len(answer))")
    panel = lab.panel
    expect(panel.get_by_text("Slowest", exact=True)).to_be_visible()
    expect(panel.get_by_text("Pondering.")).to_be_visible()
    expect(panel.get_by_role("progressbar", name="Iteration budget")).to_have_attribute("aria-valuenow", "6")
    assert int(panel.get_by_role("progressbar", name="Token pressure").get_attribute("aria-valuenow")) > 1_000
    expect(panel.get_by_role("img", name="Pressure over 6 iterations")).to_be_visible()
    expect(panel.get_by_role("list", name="Meltdown window").get_by_role("listitem")).to_have_text(list("ABCDD"))
    expect(panel.get_by_role("img", name="figure")).to_be_visible()
    expect(panel.get_by_role("table")).to_have_count(2)

    panel.get_by_role("button", name="[context optimized]").press("Enter")
    pager = panel.get_by_role("group", name="Result r1")
    expect(pager).to_contain_text('{"ms":1000}')
    lab.page.keyboard.press("ArrowDown")
    lab.page.wait_for_function("document.activeElement.matches('.jz-pager pre') && document.activeElement.scrollTop")
    pager.get_by_role("button", name="End").click()
    expect(pager).to_contain_text('{"ms":59000}')
    pager.get_by_role("button", name="Close").click()
    expect(pager).to_be_hidden()

    lab.page.set_viewport_size({"width": 800, "height": 1300})
    assert panel.evaluate("box => box.scrollWidth <= box.clientWidth")

    hold.set()
    expect(lab.page.locator(".jp-OutputArea").last).to_have_text("35")
    lab.save()
    *_, saved = nbformat.read(path, 4).cells[2].outputs
    assert saved.data.keys() == {"text/html", "text/plain"}
    assert (lab.root / ".jazz/runs" / saved.metadata.jazz_nb_run).is_dir()
    lab.page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
    lab.page.reload()
    expect(lab.page.get_by_text("Slowest was 59999 ms: $5 to $7.")).to_be_visible()
    expect(lab.page.locator(".jp-RenderedImage img")).to_be_visible()


def test_text_stays_inert_and_sub_agents_are_nested(lab, folder, provider):
    fetched = []
    lab.page.on("request", lambda request: "remote.png" in request.url and fetched.append(request.url))
    show = code(f"from IPython.display import HTML\nprint({HOSTILE!r}); HTML({HOSTILE!r})", HOSTILE)
    hold = threading.Event()
    provider.play(call("delegate", task=HOSTILE), show, HOSTILE, Answer("Nearly " + HOSTILE, hold=hold))
    lab.run_all(f"%%agent\n{HOSTILE}", "%agent show", "%agent runs")
    expect(lab.panel.get_by_text("Nearly")).to_be_visible()
    outer, inner = (step.bounding_box()["x"] for step in lab.panel.locator(".jz-step").all())
    assert inner > outer
    expect(lab.panel.get_by_role("group", name="Sub-agent at depth 1")).to_have_count(3)

    hold.set()
    inspector = lab.inspector.first
    expect(inspector.get_by_role("tabpanel")).to_contain_text("Nearly " + HOSTILE.partition(" !")[0])
    inspector.get_by_role("slider").fill("2")
    expect(inspector).to_contain_text("Request 2 of 4 iteration 1, sub-agent's 1")
    expect(inspector.get_by_role("group", name="Sub-agent at depth 1")).to_have_count(2)
    inspector.get_by_role("tab", name="What it was sent").click()
    expect(inspector.get_by_role("tabpanel")).to_contain_text(HOSTILE)
    expect(lab.inspector.last.get_by_role("table")).to_contain_text(HOSTILE)
    lab.page.get_by_role("tab", name="Agent runs").click()
    expect(lab.sidebar).to_contain_text(HOSTILE)
    assert lab.page.evaluate("window.ran") is None and not fetched


@pytest.mark.timeout(600)
def test_a_thousand_steps_keep_the_messages_and_the_page_small(lab, folder):
    sizes = []
    lab.page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: sizes.append(len(frame))))
    lab.run_all(LONG, "%agent show")
    expect(lab.panel.get_by_role("group", name="Approval needed")).to_contain_text("Step 1001", timeout=480_000)
    expect(lab.panel.get_by_text("1000", exact=True).last).to_be_in_viewport()
    expect(lab.panel.locator(".jz-row")).to_have_count(30)
    assert lab.panel.locator("*").count() < 600 and max(sizes) < 60_000
    for count in (60, 90, 120, 150):
        lab.panel.get_by_role("button", name="Show earlier steps").click()
        expect(lab.panel.locator(".jz-row")).to_have_count(count)
    expect(lab.panel.get_by_text("open this run as a notebook")).to_be_attached()

    lab.panel.get_by_role("button", name="Approve", exact=True).click()
    expect(lab.inspector).to_contain_text("Iteration 1,002 of 1,002")
    sizes.clear()
    lab.inspector.get_by_role("slider").fill("777")
    expect(lab.inspector.get_by_role("tabpanel")).to_contain_text("print(777)")
    lab.inspector.get_by_role("tab", name="What it was sent").click()
    expect(lab.inspector.get_by_role("tabpanel")).to_contain_text("print(776)")
    assert lab.inspector.locator("*").count() < 600 and max(sizes) < 60_000
