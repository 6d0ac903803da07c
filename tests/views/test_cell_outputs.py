"""What stays under a cell, and what user and model are told of the rest."""

import json
import re

import nbformat
import pytest

from jazz_nb.output import cuts
from jazz_nb.output.displays import PLOTLY, VEGA_LITE
from jazz_nb.views import cell_outputs
from jazz_nb.views.feed import Feed

from support.hostile import HOSTILE, dangers
from support.insides import transcript_of
from support.provider import code
from support.script import play, py, results

FRAME = "import pandas as pd\nframe = pd.DataFrame({'a': [1, 2]})\n"
REMOTE = "https://x.invalid/a.png"


def figures(count, start=0):
    plots = f"for n in range({start}, {start + count}): plt.figure(figsize=(1, 1)); plt.title(n); plt.show()"
    return py(f"import matplotlib.pyplot as plt\n{plots}")


def shown(run):
    """The data of the answer, of each display and of the footer."""
    outputs = cell_outputs.of_run(transcript_of(run), with_steps=True)
    nbformat.validate(nbformat.v4.new_code_cell(outputs=list(map(nbformat.from_dict, outputs))), "code_cell", 4, 5)
    *above, footer = [output["data"] for output in outputs]
    answer = above.pop(0) if above and "text/markdown" in above[0] else {}
    return answer, [data for data in above if not re.search(r"rom step \d+$", data["text/plain"])], footer


def test_the_latest_twelve_figures_are_shown_and_both_are_told_of_the_others():
    run = play(figures(3), figures(11, start=3))
    answer, displays, card = shown(run)
    assert answer["text/markdown"] == "Finished." and ["image/png" in data for data in displays] == [True] * 12
    for told in (card["text/html"], card["text/plain"], results(run)[1]):
        assert "2 figures of step 1 (only the latest 12" in told
    assert "will not see" not in results(run)[0]


def test_a_display_over_five_megabytes_is_named_and_leaves_room_for_the_others():
    run = play(figures(1), py("display({'application/json': ['x y'] * 1_000_000, 'text/plain': 'big'}, raw=True)"))
    _, (figure,), card = shown(run)
    assert "image/png" in figure and all("within 5 MB" in told for told in (card["text/plain"], results(run)[1]))


def test_charts_keep_their_specifications_whatever_the_renderer(monkeypatch):
    monkeypatch.setenv("PLOTLY_RENDERER", "notebook")
    plotly = "import plotly.express as px\npx.bar(x=['a'], y=[1], title='Sold').show()"
    run = play(py(plotly), py(f"{FRAME}import altair\naltair.Chart(frame).mark_bar().encode(y='a')"))
    _, (first, second), _ = shown(run)
    assert first.keys() == {PLOTLY, "text/plain"} and first[PLOTLY]["layout"]["title"]["text"] == "Sold"
    assert second.keys() == {VEGA_LITE, "text/plain"} and second[VEGA_LITE]["mark"] == {"type": "bar"}
    assert results(run) == ["[plotly chart]", "[Vega-Lite chart]"]


@pytest.mark.parametrize(
    ("data", "name"),
    [
        ({"application/vnd.jupyter.widget-view+json": {"model_id": "a"}}, "1 widget of step 1 (it needs a script"),
        ({"application/javascript": "alert(1)"}, "1 display of step 1 (it needs a script"),
        ({"text/html": "<iframe src='map.html'></iframe>"}, "1 display of step 1 (it needs a script"),
        ({"text/html": f"<img src='{REMOTE}'>"}, "1 display of step 1 (it would load"),
        ({PLOTLY: {"layout": {"images": [{"source": REMOTE}]}}}, "1 plotly chart of step 1 (it would load"),
        ({VEGA_LITE: {"encoding": {"url": {"field": "a"}}}}, "1 Vega-Lite chart of step 1 (it would load"),
    ],
)
def test_a_display_that_would_run_or_fetch_is_named_to_user_and_model(data, name):
    run = play(py(f"display({data}, raw=True)"))
    _, displays, card = shown(run)
    assert not displays and name in card["text/html"]
    assert results(run)[0].startswith(f"[The user will not see: {name}")


def test_displayed_markup_is_shown_and_stays_inert():
    svg = "<svg xmlns='http://www.w3.org/2000/svg' onload='alert(1)'/>"
    run = play(py(f"from IPython.display import *\ndisplay(HTML({HOSTILE!r}), Markdown({HOSTILE!r}), SVG({svg!r}))"))
    _, (page, report, drawing), _ = shown(run)
    assert not dangers(page["text/html"] + report["text/markdown"] + drawing["text/html"])


def test_a_table_is_a_result_if_it_was_displayed_or_the_run_ended_on_it():
    run = play(py(f"{FRAME}frame"), py("display(frame + 10)"), py("frame + 20"), py("frame + 30"))
    assert [re.findall(r"<td>(\d+)", data["text/html"])[0] for data in shown(run)[1]] == ["11", "31"]


def test_the_answer_and_the_card_stay_under_200_kb():
    steps = [["<&>" * 500, py(f"print('<&>' * 500, {n})")] for n in range(70)]
    answer, _, card = shown(play(*steps, "$5 <&>\n" * 50_000, context_window="10M"))
    assert len(json.dumps([answer, card])) < 200_000


def test_a_cut_keeps_values_under_their_headings_and_counts_all_that_is_missing():
    rows = [f"row{n:04}" + " 0.123456" * 60 for n in range(900)]
    run = play(py("for n in range(900): print(f'row{n:04}' + ' 0.123456' * 60)"))
    (output,) = transcript_of(run).steps[0].result.outputs
    for text in (output.node["text"], cuts.shortened(output.node["text"], 1_000)):
        head, count, tail = re.split(r"\n\[… ([\d,]+) characters left out …\]\n", text)
        assert all(line.startswith("row") for line in head.splitlines() + tail.splitlines())
        assert len((head + tail).replace("…", "")) + int(count.replace(",", "")) == len("\n".join(rows)) + 1


def test_a_resumed_panel_starts_with_the_earlier_steps():
    feed = Feed(transcript_of(play(py("1"), py("2"))), interactive=True)
    assert [row.step for row in feed.update(everything=False).rows if row.shape == "step"] == [1, 2]


def test_a_notebook_progress_bar_is_printed_to_its_end(kernel, provider):
    provider.play(code("from tqdm.auto import tqdm\nfor _ in tqdm(range(3)): pass"), "ok")
    kernel.run("%%agent\nGo.")
    (result,) = provider.seen[-1].results
    assert result.strip().startswith("100%|") and result.count("%") == 1
