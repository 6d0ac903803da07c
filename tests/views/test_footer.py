"""Under an answer stands one line, and only what needs the user stays open."""

import re

import pandas as pd
import pytest
from bs4 import BeautifulSoup

from jazz_nb import Agent
from jazz_nb.testing import ScriptedModel
from jazz_nb.views import beside, cell_outputs, text
from jazz_nb.views.controls import asking_of
from jazz_nb.views.notices import Notice
from jazz_nb.views.resuming import higher_cap

from support import damage
from support.insides import transcript_of
from support.script import play, py

PLOT = "import matplotlib.pyplot as plt\nchart = plt.figure(figsize=(1, 1)); plt.title({!r}); plt.show()"


def bundles(run):
    return [output["data"] for output in cell_outputs.of_run(transcript_of(run), with_steps=True)]


def in_sight(run):
    """What can be read under the cell without unfolding anything, a block on each line."""
    *above, footer = bundles(run)
    page = BeautifulSoup(footer["text/html"], "html.parser")
    for hidden in page.select("details > div, button"):
        hidden.extract()
    blocks = [" ".join(block.get_text().split()) for block in page.div.children]
    return [*(data["text/plain"] for data in above), *blocks]


def buttons(run):
    return [button.text for button in BeautifulSoup(bundles(run)[-1]["text/html"], "html.parser")("button")]


def test_a_finished_answer_has_one_line_which_unfolds_into_the_gauges_and_the_steps():
    plan = ("plan", {"items": [{"text": "Read it", "status": "todo"}]})
    run = play(plan, py("import json\nfor row in 'ab':\n    with open(json.__file__) as file: file.read()"), "Read.")
    answer, line = in_sight(run)
    assert answer == "Read." and re.fullmatch(r"Done · 2 steps · [\d.]+ s", line)
    footer = bundles(run)[-1]
    assert all(part in footer["text/html"] for part in ("Iteration budget", "import json", f"run {run.id}"))
    assert not any(part in footer["text/html"] for part in ("own variables", "Not saved", "Plan</span>"))
    assert "\n" not in footer["text/plain"]


def test_changes_stay_open_with_their_undo():
    run = play(py("rows.append(2)"), namespace={"rows": [1]})
    assert "rows [1] → [1, 2]" in in_sight(run)[1] and buttons(run) == ["Undo", "Keep code"]


def test_a_notices_tone_gives_it_its_place(monkeypatch):
    remarks = [Notice.of("resumed", "A detail."), Notice.of("warning", "Look.", diff="-old\n+<new>")]
    monkeypatch.setattr(beside, "notices", lambda transcript, is_whole: remarks)
    run = play(py("1"))
    _, warning, line = in_sight(run)
    assert warning == "Warning Look.-old+<new>" and line.endswith(" · Resumed")
    exported = [run.export(f"run.{suffix}").read_text() for suffix in ("html", "md", "ipynb")]
    for view in (*bundles(run)[-1].values(), text.whole(transcript_of(run)), *exported):
        assert "A detail." in view and "-old" in view


def test_a_stopped_run_says_so_once():
    run = play(py("import os, signal, time\nos.kill(os.getpid(), signal.SIGINT)\ntime.sleep(60)"))
    assert " ".join(in_sight(run)).lower().count("stop") == 1 and buttons(run)[0] == "Resume"


def test_a_crashed_run_says_so_once_and_names_the_step_that_may_be_part_done():
    run = play(py("6 * 7"))
    damage.crash_in_the_last_call(run)
    unknown, line, way_on = in_sight(run)
    assert unknown == "Outcome unknown Step 1 may be part-done: 6 * 7" and line.startswith("Crashed · 1 step")
    assert way_on == f"To go on: %agent resume {run.id}"


def test_a_capped_run_keeps_the_models_report_and_offers_a_higher_cap():
    run = play(py("1"), "I got halfway.", max_iterations=2)
    report, line, way_on = in_sight(run)
    assert report == "I got halfway." and line.startswith("Out of iterations")
    assert way_on.endswith(f"{run.id} --max-iterations 4") and buttons(run)[0] == "Resume, up to 4 iterations"


def test_the_higher_cap_is_above_what_has_been_spent():
    run = play(py("1"), "Spent.", max_total_tokens=10)
    assert run.status == "token_capped" and int(higher_cap(transcript_of(run).state).value) > run.usage.total_tokens


def test_a_reason_stays_open_where_the_status_does_not_say_it_all():
    run = play("", "")
    assert in_sight(run)[0].startswith("Why it ended The model's reply was empty")


@pytest.mark.parametrize(("returns", "value"), [(pd.DataFrame, pd.DataFrame({"a": [31337]})), (list[int], [31337])])
def test_a_typed_result_shows_once(returns, value):
    model = ScriptedModel([("submit", {"expression": "value"})])
    run = Agent(model=model, namespace={"value": value}).run("Give it.", returns=returns)
    assert " ".join(in_sight(run)).count("31337") == 1


def test_displays_carry_their_step_unless_the_answer_has_its_own():
    drafts = py(PLOT.format("draft")), py(PLOT.format("final"))
    captions = [line for line in in_sight(play(*drafts)) if "from step" in line]
    assert captions == ["Figure from step 1", "Figure from step 2"]
    before, chart, after, footer = bundles(play(*drafts, "Here:\n\n`{python} chart`\n\nThat is all."))
    assert (before["text/plain"], "image/png" in chart, after["text/plain"]) == ("Here:", True, "That is all.")
    assert footer["text/html"].count("<img") == 2


def test_an_approval_shows_code_highlighted_and_a_tools_arguments_as_they_read():
    def send(to: list[str], body: str) -> None:
        """Send a mail."""

    (code,) = asking_of(transcript_of(play(py("open('a', 'w')"), approval="risky")).state).call
    assert '<span class="nb">open</span>' in code.html
    run = play(("send", {"to": ["ops"], "body": "Dear all,\n<b>"}), tools=[send], approval="always")
    name, to, body = asking_of(transcript_of(run).state).call
    assert (name.html, to.heading, body.html) == ("send", "to", "Dear all,\n&lt;b&gt;")


def test_a_question_is_no_raw_markdown_or_json_among_the_steps():
    run = play(("ask_user", {"question": "By **which**\ncolumn?\n\n- `a`", "options": ["x"]}), question_timeout=0.01)
    footer = bundles(run)[-1]["text/html"]
    assert "ask_user: By which column? a<" in footer and "options" not in footer
