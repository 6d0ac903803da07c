import html
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from jazz_nb import Agent, open_run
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


@pytest.mark.parametrize(
    ("more", "is_sent_back"), [("on port 22", False), ("or 22.4", True), ("or 22, 23 or 24", True), ("or 1,200", False)]
)
def test_a_few_rough_figures_among_many_are_marked_without_another_request(more, is_sent_back):
    answer = f"They are 101, 102, 103, 104 and 105, {more}."
    run = checked(py("list(range(len(prices) + 99, 106))"), answer, answer, check_answer="ask")
    assert run.untraced and fired(run) == ["asked_to_compute"] * is_sent_back


@pytest.mark.parametrize("cap", [{"max_iterations": 3}, {"max_total_tokens": 1}])
def test_asking_never_turns_an_answer_into_a_cap(cap):
    run = checked("It is 22.", check_answer="ask", **cap)
    assert (run.status, run.iterations, run.untraced) == ("done", 1, ["22"])


def test_a_script_is_marked_but_not_asked_and_off_does_neither():
    assert checked("It is 22.").untraced == ["22"]
    assert checked("It is 22.", check_answer="off").untraced == []


def test_of_an_offloaded_result_only_what_the_model_was_sent_is_evidence():
    dump = py("for n in range(9000): print(n * 1.25)")
    answer = "It ends with 11248.75, and has 5001.25."
    assert checked(dump, answer).untraced == ["5001.25"]
    assert checked(dump, ("search_result", {"pattern": "5001"}), answer).untraced == []
    run = checked(dump, ("read_result", {"ref": "r1", "offset": 27_000, "limit": 3_000}), answer)
    shutil.rmtree(f".jazz/runs/{run.id}/results")
    assert open_run(run.id).untraced == []


def test_a_traceback_does_not_make_its_code_evidence_and_our_own_prompt_is_none():
    assert checked(py("assert len(prices) == 812"), "There are 812, or 12.").untraced == ["812", "12"]


def test_what_the_model_typed_into_a_report_is_checked():
    write = py("open('report.md', 'w').write(f'Total {sum(prices):.0f}, top 48,210.25.\\nThe mean is 812.44.')")
    run = checked(py("prices"), write, "Written.", "Written.", check_answer="ask")
    assert run.untraced == ["812.44"]
    assert "812.44 (in report.md)" in run.messages[-2]["content"]
    assert "812.44, in report.md" in Path(run.export("run.html")).read_text()
    assert checked(py("%%writefile notes.txt\nThe mean is 812.44."), "Written.").untraced == ["812.44"]
    assert checked(write, py("open('report.md', 'w').write('Nothing.')"), "Written.").untraced == []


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
    provider.play(Answer("It is `{python} len('a' * 7) * n`."), Answer("As I said, 91."))
    kernel.run("n = 13")
    kernel.run("%%agent --check-answer mark\nAnd now?")
    kernel.run("%%agent --check-answer mark --continue\nSay that again.")
    assert not kernel.run("assert _agent.untraced == [] and 'n = 91' in str(_agent.messages)").error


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
        py("print(sum(prices), '\"><b>')"),
        "| a | b |\n|-|-|\n| **49,411** | `223` |\n\n\U000f0001x\U000f0000 <b>33</b>",
    )
    page = Path(run.export("run.html")).read_text()
    title = re.search(f'<a href="#jazz-{run.id}-1" data-step="1" title="([^"<>]*)"', page)[1]
    assert html.unescape(title) == 'Typed, and seen in step 1: 49410.75 "><b>'
    assert f'id="jazz-{run.id}-1"' in page
    assert "<code>223</code> <small>not&nbsp;computed</small></span>" in page
    assert "<b>33" not in page


@pytest.mark.parametrize(
    "answer", ["So $r^2 = 0.83$.", "See [all 0.83](https://example.com).", "Out:\n```\nr  0.83\n```\nSo."]
)
def test_a_figure_that_cannot_be_marked_in_its_place_is_marked_right_after_it(answer):
    page = Path(checked(py("1"), answer).export("run.html")).read_text()
    assert "0.83 <small>not&nbsp;computed</small>" in page
