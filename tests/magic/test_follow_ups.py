"""What a cell is told of the kernel's earlier runs, and what it can look up."""

import re
import shutil

from jazz_nb import list_runs
from jazz_nb.models import tokens

from support.kernel import until
from support.provider import call, code

OPTIONS = "Which?\n1. revenue\n2. growth"


def test_it_knows_the_code_that_changed_variables_and_no_probe(kernel, provider):
    provider.play(code("print('a probe')"), code("rate = 2\n1 / 0"), code("total = rate * 3"), "Done.")
    kernel.run("%%agent\nFirst.")
    kernel.run("%%agent\nSecond.")
    assert (
        "```python\n# This step did not run to its end:\nrate = 2\n1 / 0\n\ntotal = rate * 3\n```"
        in provider.seen[-1].text
    )
    assert "a probe" not in provider.seen[-1].text


def test_the_code_of_an_undone_run_is_not_told(kernel, provider):
    provider.play(code("total = 6"), "Done.")
    for source in ("%%agent\nFirst.", "%agent undo", "%%agent\nSecond."):
        kernel.run(source)
    assert "since undone" in provider.seen[-1].text
    assert "total" not in provider.seen[-1].text


def test_it_knows_a_question_with_its_options_and_its_answer(kernel, provider):
    provider.play(call("ask_user", question="Which?", options=["revenue", "growth"]), "Done.")
    cell = kernel.start("%%agent\nRank.")
    until(lambda: [run for run in list_runs() if run._handle.state.inquiry])[0].steer("1")
    kernel.finish(cell)
    kernel.run("%%agent\n2, EU only")
    assert f"Request (cell 1): Rank.\nYou asked: {OPTIONS}\nThe user said: 1\nAnswer (done)" in provider.seen[-1].text


def test_it_knows_the_options_of_a_run_that_stalled_on_them(kernel, provider):
    provider.play(OPTIONS, "I need your choice first.", "Done.")
    assert "stalled" in kernel.run("%%agent --returns int\nRank.").error
    kernel.run("%%agent\n2, EU only")
    assert OPTIONS in provider.seen[-1].text


def test_much_code_stays_within_the_tenth_and_leaves_the_answers(kernel, provider):
    steps = [code(f"value_{number} = {list(range(30))}") for number in range(12)]
    provider.play("An old answer.", *steps, "A new answer.")
    for _ in range(3):
        kernel.run("%%agent --context none --context-window 16k\nGo.")
    (request,) = provider.seen[-1].said("user")
    assert all(text in request for text in ("An old answer.", "A new answer.", "value_11", "earlier steps left out"))
    assert tokens.count(request) <= 1_600


def test_it_searches_and_reads_earlier_results_also_in_another_folder(kernel, provider):
    def read_on(seen):
        return call("read_result", ref=re.search(r"\[(\S+) offset", seen.results[0])[1], offset=-20)

    provider.play(
        code("print('x ' * 9000, 'total', 81244 / 100)"),
        "Done.",
        call("search_result", pattern=r"total \d"),
        read_on,
        "It was 812.44.",
    )
    kernel.run("%%agent\nFirst.")
    kernel.run("import os; os.mkdir('elsewhere'); os.chdir('elsewhere')")
    kernel.run("%%agent\nWhat was it?")
    assert all("total 812.44" in result for result in provider.seen[-1].results)
    assert kernel.run("print(_agent.iterations, _agent.untraced)").printed == "3 []"


def test_what_an_earlier_run_only_said_is_found_but_is_no_evidence(kernel, provider):
    provider.play(code("1", "I guess 812.44."), "Done.", call("search_result", pattern="I guess"), "It was 812.44.")
    kernel.run("%%agent\nFirst.")
    kernel.run("%%agent --check-answer mark\nWhat was it?")
    assert "I guess 812.44" in provider.seen[-1].results[0]
    assert list_runs()[0].untraced == ["812.44"]


def test_new_is_told_and_finds_nothing(kernel, provider):
    provider.play(code("print('NEE' + 'DLE')"), "Done.", call("search_result", pattern="NEEDLE"), "No.")
    kernel.run("%%agent\nFirst.")
    kernel.run("%%agent --new\nSecond.")
    assert provider.seen[-1].results == ["No match."]
    assert "First." not in provider.seen[-1].text


def test_an_earlier_run_that_was_deleted_is_still_told_of(kernel, provider):
    provider.play("An answer.", call("search_result", pattern="NEEDLE"), "No.")
    kernel.run("%%agent\nFirst.")
    shutil.rmtree(".jazz")
    assert not kernel.run("%%agent\nSecond.").error
    assert "An answer." in provider.seen[-1].text
