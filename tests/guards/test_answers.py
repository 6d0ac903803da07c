import html
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from jazz_nb import Agent, open_run
from jazz_nb.output import results
from jazz_nb.testing import ScriptedModel

from support.command import PROGRAM
from support.provider import Answer, code
from support.script import fired, play, py


def checked(*replies, prompt="Go.", **settings):
    settings = {"approval": "never", "namespace": {"prices": [1200.5, 48210.25]}} | settings
    return Agent(model=ScriptedModel(list(replies)), **settings).run(prompt)


def test_an_invented_figure_is_asked_for_and_then_computed(agent, provider):
    provider.play(Answer("It is 51,300.25."), code("sum(prices)"), Answer("It is 49,410.75."))
    run = agent(namespace={"prices": [1200.5, 48210.25]}).run("Add them.")
    assert (run.status, run.answer, run.untraced) == ("done", "It is 49,410.75.", [])
    assert "51,300.25" in run.messages[3]["content"]


def test_the_model_is_asked_once_and_the_asking_is_no_evidence():
    run = checked("It is 22.", py("1"), "It is 22, or 23, or 22.", check_answer="ask")
    assert (run.status, run.untraced, fired(run)) == ("done", ["22", "23"], ["asked_to_compute"])


@pytest.mark.parametrize("cap", [{"max_iterations": 3}, {"max_total_tokens": 1}])
def test_asking_never_turns_an_answer_into_a_cap(cap):
    run = checked("It is 22.", check_answer="ask", **cap)
    assert (run.status, run.iterations, run.untraced) == ("done", 1, ["22"])


def test_a_script_is_marked_but_not_asked_and_off_does_neither():
    assert checked("It is 22.").untraced == ["22"]
    assert checked("It is 22.", check_answer="off").untraced == []


def test_the_middle_of_an_offloaded_result_is_evidence_wherever_it_is_cut(monkeypatch):
    monkeypatch.setattr(results, "CHUNK", 1001)
    figures = [f"{number * 1.25:.2f}" for number in range(4000, 5000)]
    run = checked(py("for n in range(9000): print(n * 1.25)"), f"They are {'; '.join(figures)}; not 5000.1.")
    assert run.untraced == ["5000.1"]


def test_the_verdict_outlives_the_results():
    run = checked(py("for n in range(9000): print(n * 1.25)"), "It is 5001.25.")
    shutil.rmtree(f".jazz/runs/{run.id}/results")
    assert open_run(run.id).untraced == []


def test_a_compacted_result_is_evidence_and_a_summary_is_not():
    steps = [py(f"print({n} * 1111.5, 'lorem ' * 350)") for n in range(2, 12)]
    summarizer = ScriptedModel(lambda messages: "The total was 777.25.")
    run = checked(*steps, "3334.5 and 777.25", context_window=6_000, summary_model=summarizer)
    assert "compaction" in fired(run)
    assert run.untraced == ["777.25"]


def test_a_sub_agents_results_are_evidence_and_its_word_is_not():
    run = checked(("delegate", {"task": "Find 555."}), py("sum(prices)"), "49410.75 and 666", "49410.75, 555 and 666")
    assert run.untraced == ["555", "666"]


def test_a_search_that_finds_the_models_own_remark_is_no_evidence():
    run = checked(["I expect 812.44.", py("1")], ("search_result", {"pattern": "expect"}), "It is 812.44.")
    assert run.untraced == ["812.44"]


def test_the_request_and_the_instructions_are_sources():
    assert checked("Over 250, in 1999.", prompt="Any over 250?", instructions="It is 1999.").untraced == []


def test_a_parked_runs_own_id_is_no_figure():
    run = play(py("open('made', 'w')"), approval="risky")
    assert run.id in run.answer
    assert run.untraced == []


def test_a_report_is_checked_only_where_it_quotes_the_model():
    run = checked(*[["So far 812.44.", py(f"{n}")] for n in range(13)], max_iterations=12)
    assert (run.status, run.untraced) == ("iteration_capped", ["812.44"])


def test_an_invented_figure_is_not_made_good_by_a_follow_up(kernel, provider):
    provider.play(Answer("It is 812.44."), Answer("As I said, 812.44."))
    kernel.run("%%agent --check-answer mark\nWhat is it?")
    kernel.run("%%agent --check-answer mark\nSay it again.")
    assert not kernel.run("assert _agent.untraced == ['812.44']; assert 'Not computed' in str(_agent.messages)").error


@pytest.mark.parametrize("suffix", ["ipynb", "md", "html", "json"])
def test_every_export_marks_the_figure_and_says_that_no_code_ran(suffix):
    invented = checked("It is 22.").export(f"invented.{suffix}").read_text()
    assert "Not computed" in invented
    assert "No code ran" in invented
    computed = checked(py("sum(prices)"), "It is 49,411.").export(f"computed.{suffix}").read_text()
    assert "Not computed" not in computed
    assert "No code ran" not in computed


def test_the_command_marks_the_figure():
    run = checked("It is 22.")
    assert "Not computed: 22" in subprocess.check_output([*PROGRAM, "show", run.id], text=True)
    assert json.loads(subprocess.check_output([*PROGRAM, "show", run.id, "--json"]))["untraced"] == ["22"]


def test_a_page_links_a_traced_figure_and_marks_another_in_place():
    run = checked(
        py('sum(prices)  # "><b>'), "| a | b |\n|-|-|\n| **49,411** | `22` |\n\n\U000f0001x\U000f0000 <b>33</b>"
    )
    page = Path(run.export("run.html")).read_text()
    title = re.search(f'<a href="#jazz-{run.id}-1" data-step="1" title="([^"<>]*)"', page)[1]
    assert html.unescape(title) == 'From step 1: sum(prices)  # "><b>'
    assert f'id="jazz-{run.id}-1"' in page
    assert "<code>22</code> <small>not&nbsp;computed</small></span>" in page
    assert "<b>33" not in page
