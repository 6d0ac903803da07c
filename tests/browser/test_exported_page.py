"""An exported page draws its charts in a browser that has no network."""

import pytest
from playwright.sync_api import expect

from support.script import play, py

TITLE = "</script><script>window.injected = 1</script><!--"
CHARTS = f"""import altair as alt, pandas as pd, plotly.express as px
rows = pd.DataFrame({{"name": [{TITLE!r}, "b", "c"], "n": [3, 1, 2]}})
display(px.bar(rows, x="name", y="n", title={TITLE!r}))
display(alt.Chart(rows, title={TITLE!r}).mark_bar().encode(x="name", y="n"))
display(px.choropleth(locations=["FRA"], color=[1]))"""


@pytest.mark.parametrize("transcript", ["answer", "steps"])
def test_plotly_and_altair_are_drawn_and_their_titles_stay_text(chromium, transcript):
    path = play(py(CHARTS)).export("out.html", transcript=transcript).absolute()
    with chromium.new_context(offline=True) as context:
        page = context.new_page()
        answered = []
        page.on("response", lambda response: answered.append(response.url))
        page.goto(path.as_uri())
        expect(page.locator(".plotly .barlayer .point")).to_have_count(3)
        expect(page.locator(".vega .mark-rect path")).to_have_count(3)
        expect(page.locator(".gtitle").first).to_have_text(TITLE)
        expect(page.locator(".vega .role-title-text")).to_have_text(TITLE)
        expect(page.locator("figure").last).to_contain_text("cannot be drawn here")  # its map is on the network
        assert page.evaluate("window.injected") is None and answered == [path.as_uri()]
