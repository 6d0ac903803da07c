"""A run's results, as JupyterLab draws them."""

import threading

from playwright.sync_api import expect

from support.provider import Answer, call, code

ANSWER = r"""From $5 an hour to $7 an hour, as \( \hat{y} = \beta x \) and $t_{obs}<t_{crit}$ say.

| a | b |
| --- | --- |
| one | two |

1. Run it:
   ```python
   def cheap(price): return price < 3
   ```

![local](dot.png) ![remote](/remote.png) $\href{javascript:window.ran=1}{x}$ <img src=/remote.png>"""
FIGURES = """
import matplotlib.pyplot as plt
plt.figure(figsize=(1, 1)); plt.savefig("dot.png"); plt.close()
for n in range(5):
    plt.figure(figsize=(9, 2), dpi=100); plt.plot([0, n]); plt.show()
"""
CHARTS = """
import altair as alt, pandas as pd, plotly.express as px
from IPython.display import Markdown
sales = pd.DataFrame({"city": ["Lima", "Oslo"], "sold": [3, 5]})
px.bar(sales, x="city", y="sold").show()
display(Markdown("## The report"), sales.style.map(lambda _: "background-color: #ff0000"))
alt.Chart(sales).mark_bar().encode(x="city", y="sold")
"""


def test_an_answer_figures_and_charts_are_drawn_as_the_users_own_would_be(lab, folder, provider):
    fetched = []
    lab.page.on("request", lambda request: "remote.png" in request.url and fetched.append(request.url))
    provider.play(code(FIGURES), code(CHARTS), ANSWER)
    lab.run_all("%%agent --approval never --check-answer off\nShow me.")
    cell = lab.cells.last
    answer = cell.locator(".jp-RenderedMarkdown").first
    expect(answer).to_contain_text("From $5 an hour to $7 an hour", timeout=120_000)
    expect(answer.locator("mjx-container")).to_have_count(2)
    expect(answer.locator("mjx-merror")).to_have_count(0)
    expect(answer.get_by_role("cell", name="two")).to_be_visible()
    expect(answer.locator("li pre span", has_text="def").first).to_be_visible()
    expect(answer.locator("li pre")).to_contain_text("price < 3")
    expect(answer.get_by_role("img", name="local")).to_have_js_property("naturalWidth", 100)
    expect(answer.get_by_role("link", name="remote (image not loaded)")).to_be_visible()

    expect(cell.locator(".jp-RenderedImage img")).to_have_count(5)
    assert all(figure.bounding_box()["width"] > 700 for figure in cell.locator(".jp-RenderedImage img").all())
    expect(cell.locator(".js-plotly-plot").get_by_text("Oslo")).to_be_visible()
    expect(cell.locator(".vega-embed canvas")).to_be_visible()
    expect(cell.get_by_role("heading", name="The report")).to_be_visible()
    expect(cell.get_by_role("cell", name="Lima")).to_have_css("background-color", "rgb(255, 0, 0)")
    assert not fetched and not cell.locator("[href^=javascript]").count()


def test_a_chip_opens_its_result_after_the_run_and_without_a_kernel(lab, folder, provider):
    provider.play(code("print(*range(20_000), sep='\\n')"), "Counted.")
    lab.run_all("%%agent\nCount.")
    lab.cells.last.get_by_text("Done · 1 step").click(position={"x": 20, "y": 8})
    lab.page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
    lab.cells.last.get_by_role("button", name="[context optimized]").click()
    pager = lab.cells.last.get_by_role("group", name="Result r1")
    pager.get_by_role("button", name="End").click()
    expect(pager).to_contain_text("19999")
    pager.get_by_role("button", name="Close").click()
    expect(pager).to_be_hidden()


def test_a_question_is_answered_by_a_button_in_the_panel_or_the_sidebar_or_in_words(lab, folder, provider):
    questions = [call("ask_user", question=f"Best by <b>{n}</b>?", options=["revenue", "growth"]) for n in range(3)]
    provider.play(*questions, "Ranked.")
    lab.run_all("%%agent\nRank them.")
    lab.page.get_by_role("tab", name="Agent runs").click()
    in_panel, in_sidebar = (place.get_by_role("group", name="The agent asks") for place in (lab.panel, lab.sidebar))
    expect(in_panel).to_contain_text("Best by <b>0</b>?")
    in_panel.get_by_role("button", name="growth", exact=True).click()
    expect(in_sidebar).to_contain_text("Best by <b>1</b>?")
    in_sidebar.get_by_role("button", name="revenue", exact=True).click()
    expect(in_panel).to_contain_text("Best by <b>2</b>?")
    lab.panel.get_by_role("textbox", name="Steer").fill("By margin.")
    lab.page.keyboard.press("Enter")
    expect(lab.cells.last.locator(".jp-RenderedMarkdown")).to_have_text("Ranked.")
    assert [result.rpartition(": ")[2] for result in provider.seen[-1].results] == ["growth", "revenue", "By margin."]


def test_steering_that_is_half_typed_at_the_end_is_kept(lab, folder, provider):
    provider.play(Answer("All done.", hold=(hold := threading.Event())))
    lab.run_all("%%agent\nGo.")
    lab.page.get_by_role("tab", name="Agent runs").click()
    lab.panel.get_by_role("textbox", name="Steer").press_sequentially("Leave out <Lima>")
    lab.sidebar.get_by_role("textbox", name="Steer").press_sequentially("And Oslo")
    hold.set()
    expect(lab.cells.last.get_by_text("Leave out <Lima>")).to_contain_text("Not sent")
    expect(lab.sidebar.get_by_text("And Oslo")).to_contain_text("Not sent")
