"""A figure of the answer leads to its step."""

from playwright.sync_api import expect

from support.provider import Answer, code


def test_a_figure_opens_its_step_under_the_cell_and_in_the_inspector(lab, folder, provider):
    answer = "The orders come to **$49,488**, or $16,495.92 each. That is 12.5% more than last year."
    answer += "\n\nThe largest is `{python} max(prices)`."
    adding = code("print(sum(prices), sum(prices) / len(prices))")
    provider.play(code("len(prices)"), adding, Answer(answer), Answer(answer))
    lab.run_all("prices = [1200.5, 48210.25, 77.0]", "%%agent\nWhat do the orders come to?", "%agent show")
    saved = lab.cells.nth(2)
    result = saved.locator("pre").get_by_text("49487.75 16495.9")
    expect(lab.inspector).to_contain_text("12.5% not computed")
    expect(saved).to_contain_text("12.5% not computed")
    expect(result).to_be_hidden()
    saved.get_by_role("link", name="$49,488").click()
    expect(result).to_be_visible()
    expect(saved.locator(".jazz-figure-note")).to_contain_text("$49,488 Typed, and seen in step 2: 49487.75 16495.9")
    saved.get_by_title("Computed: max(prices)").click()
    expect(saved.locator(".jazz-figure-note")).to_have_text("48210.25 Computed: max(prices)")
    lab.inspector.get_by_role("link", name="$16,495.92").click()
    expect(lab.inspector.get_by_role("tabpanel")).to_contain_text("49487.75 16495.9")
