"""A report has the answer with its tables and charts, and nothing of the drafts and the steps."""

import json
from pathlib import Path

import nbclient
import nbformat
import pandas as pd
import pytest

from jazz_nb import Agent
from jazz_nb.testing import ScriptedModel
from jazz_nb.views.export import page

from support.hostile import HOSTILE, dangers
from support.provider import code
from support.script import play, py

SUFFIXES = ["html", "md", "ipynb", "json"]
WORK = """import plotly.express as px, matplotlib.pyplot as plt
print('a probe', sales.amount.max())
plt.plot(sales.amount)
by_region = sales.groupby('region').amount.sum().to_frame()
chart = px.bar(by_region, title='By region')"""
ANSWER = """The total is `{python} sales.amount.sum()`, and the largest sale is 4,321.

`{python} by_region`

Between them.

`{python} chart`

The end."""


@pytest.fixture
def run():
    sales = pd.DataFrame({"region": ["north", "so|uth", "north"], "amount": [1000, 4321, 2002]})
    model = ScriptedModel([["A remark.", py(WORK)], "A draft says 51,300.25.", ANSWER])
    return Agent(model=model, namespace={"sales": sales}, check_answer="ask").run("Sum up {sales}.")


def in_order(text, *parts):
    return [text.index(part) for part in parts] == sorted(text.index(part) for part in parts)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_it_has_the_request_as_typed_and_no_drafts_or_steps(run, suffix):
    whole = run.export(f"all.{suffix}").read_text()
    assert all(part in whole for part in ("a probe", "A draft", "A remark"))
    text = run.export(f"report.{suffix}", transcript="answer").read_text().partition("<script")[0]
    assert all(part in text for part in ("Sum up {sales}.", "7323", "3002", "4,321"))
    assert not [part for part in ("a probe", "51,300", "A remark", "groupby", "image/png", "#jazz-") if part in text]


def test_tables_and_charts_stand_in_their_places(run):
    html, markdown = (run.export(f"out.{suffix}", transcript="answer").read_text() for suffix in ("html", "md"))
    assert in_order(html, "The total", "<table", "Between them", '<figure class="plotly"', "The end")
    table = "| region | amount |\n| --- | --- |\n| north | 3002 |\n| so&#124;uth | 4321 |"
    assert in_order(markdown, "The total", table, "Between them", "A plotly chart", "The end")
    notebook = nbformat.read(run.export("out.ipynb", transcript="answer"), 4)
    nbformat.validate(notebook)
    _, _, table, _, chart, _ = notebook.cells
    assert "3002" in table.outputs[0].data["text/html"] and "application/vnd.plotly.v1+json" in chart.outputs[0].data
    assert len(json.loads(run.export("out.json", transcript="answer").read_text())["displays"]) == 2


def test_a_whole_notebook_computes_the_answer_again(run):
    notebook = nbformat.read(run.export("out.ipynb"), 4)
    given = "import pandas as pd\nsales = pd.DataFrame({'region': ['east', 'east'], 'amount': [20, 22]})"
    notebook.cells.insert(0, nbformat.v4.new_code_cell(given))
    *_, figures, table, chart = (cell.outputs for cell in nbclient.execute(notebook).cells if cell.cell_type == "code")
    assert figures[0].text == "42\n" and "east" in table[0].data["text/html"] and "east" in json.dumps(chart)


def test_an_answer_that_places_nothing_is_followed_by_all_the_displays():
    run = play(*(py(f"import matplotlib.pyplot as plt\nplt.plot([0, {n}]);") for n in range(14)))
    text = run.export("out.html", transcript="answer").read_text()
    assert text.count("data:image/png") == 14 and "plt.plot" not in text and not dangers(text)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_figure_that_was_not_computed_stays_marked(suffix):
    run = play(py("print(1)"), "It is 51,300.25.", "It is 51,300.25.")
    assert "Not computed" in run.export(f"out.{suffix}", transcript="answer").read_text()


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_run_that_was_capped_says_so_and_lists_no_steps(suffix):
    run = play(py("print('a probe')"), "So far, so good.", max_iterations=2)
    text = run.export(f"out.{suffix}", transcript="answer").read_text()
    assert "So far, so good." in text and "iteration" in text
    silent = play(py("print('a probe')"), max_iterations=1)
    assert "a probe" in silent.answer and "a probe" not in silent.export(f"b.{suffix}", transcript="answer").read_text()


@pytest.mark.parametrize("suffix", ["html", "md", "ipynb"])
def test_with_its_steps_an_answer_that_was_sent_back_is_not_there_twice(suffix):
    document = "# A post-mortem\n\n" + "Words. " * 50 + "The last line{}."
    run = play(py("print(1)"), document.format(" says 51,300.25"), document.format(""), check_answer="ask")
    text = run.export(f"out.{suffix}").read_text()
    assert text.count("The last line") == 1 and "Draft: " in text and "Asked to compute" in text


def test_markdown_has_an_altair_chart_as_a_figure():
    run = play(py("import altair as alt\nalt.Chart(alt.Data(values=[{'n': 1}])).mark_bar().encode(y='n:Q')"))
    assert "![A figure" in run.export("out.md", transcript="answer").read_text()
    assert next(Path("out.md.files").iterdir()).read_bytes().startswith(b"\x89PNG")


def test_a_chart_adds_no_tag_and_a_missing_library_is_named(monkeypatch):
    run = play(py(f"import plotly.express as px\npx.bar(x=[{HOSTILE!r}], y=[1], title={HOSTILE!r})"))
    assert dangers(run.export("out.html", transcript="answer").read_text()) == ["script", "script"]  # plotly, and ours
    monkeypatch.setattr(page, "find_spec", lambda name: None)
    text = run.export("without.html", transcript="answer").read_text()
    assert "pip install plotly" in text and not dangers(text)


def test_the_magic_reports_a_chain_without_what_was_undone(kernel, provider):
    provider.play(code("a = 'a probe'"), "The first.", code("b = a"), "The second.", "The third.")
    for source in ("%%agent\nOne.", "%%agent\nTwo.", "%agent undo", "%%agent\nThree."):
        kernel.run(source)
    assert not kernel.run("%agent export out.md --chain --transcript answer").error
    text = Path("out.md").read_text()
    assert in_order(text, "One.", "The first.", "Three.", "The third.")
    assert not [part for part in ("The second.", "a probe", "word alone") if part in text]


def test_another_value_is_refused_before_anything_is_written():
    with pytest.raises(ValueError, match="steps for the whole run, or answer"):
        play().export("out.md", transcript="report")
    assert not Path("out.md").exists()
