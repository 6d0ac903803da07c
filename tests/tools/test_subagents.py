"""Sub-agents."""

import re
import signal
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

from jazz_nb import Agent, list_runs, open_run, tool
from jazz_nb.testing import ScriptedModel
from jazz_nb.views import text

from support.command import PROGRAM, model_flags
from support.history import check
from support.insides import folder_of, transcript_of
from support.provider import Answer, Refusal, busy, call, code
from support.script import play, py, results
from support.store import cut, events

PRICE = {"input": 1, "output": 0}
EFFECT = "with open('effects', 'a') as file: file.write('x')"


def delegate(task):
    return ("delegate", {"task": task})


def is_child(seen):
    return "hands you a task" in seen.said("user")[0]


def tools_of(seen):
    return [each["function"]["name"] for each in seen.body["tools"]]


def with_child(child):
    """A parent that delegates once, and then answers."""
    return lambda seen: child(seen) if is_child(seen) else "Done." if seen.results else call("delegate", task="Dig.")


def test_a_sub_agent_has_the_tools_and_variables_but_only_its_answer_comes_back(agent, provider):
    @tool(risk="read_only")
    def owner():
        return "team-a"

    digging = Answer(calls=[py("total = sum(rows); 'a detail'"), ("owner", {})])
    provider.play(call("delegate", task="Add up rows."), digging, "It is in total.", call("submit", expression="total"))
    run = agent(tools=[owner], namespace={"rows": [1, 2]}, price=PRICE).run("The request of the user.", returns=int)
    _, first, second, last = provider.seen
    assert "> The request of the user." in first.text and "rows" in first.text and "submit" not in tools_of(first)
    assert second.results[1] == "team-a" and last.results == ["It is in total."] and "a detail" not in last.text
    assert (run.value, run.iterations) == (3, 2)
    assert run.cost_usd == pytest.approx(sum(seen.tokens for seen in provider.seen) / 1e6)


def test_a_priced_child_under_an_unpriced_parent_gives_a_figure(agent, provider):
    provider.play(call("delegate", task="Dig."), Refusal(400))
    run = agent().run("Go.")
    assert (run.status, run.cost_usd) == ("failed", None)
    provider.play("Dug.", Refusal(400))
    agent(price=PRICE).resume(run)
    child, _ = provider.seen
    assert run.cost_usd == pytest.approx(child.tokens / 1e6)
    provider.play("Done.")
    assert agent().resume(run).status == "done"
    assert run.cost_usd == pytest.approx((child.tokens + provider.seen[-1].tokens) / 1e6)  # a resume keeps the price


def test_sub_agents_go_three_deep(agent, provider):
    provider.play(lambda seen: f"<{seen.results[0][:40]}>" if seen.results else call("delegate", task="Deeper."))
    run = agent().run("Go.")
    assert ["delegate" in tools_of(seen) for seen in provider.seen[:4]] == [True, True, True, False]
    assert run.answer.startswith("<<<<Not run") and len(provider.seen) == 8


def test_a_sub_agent_has_thirty_iterations_of_its_own_and_no_tool_timeout(agent, provider):
    provider.play(with_child(busy()))
    run = agent(max_iterations=3, tool_timeout=0.5).run("Go.")
    assert (run.status, run.iterations, sum(map(is_child, provider.seen))) == ("done", 2, 30)
    assert "iteration_capped" in results(run)[0] and "Half done." in results(run)[0]


@pytest.mark.parametrize(
    ("cap", "status"), [({"max_total_tokens": 8_000}, "token_capped"), ({"max_cost": 0.008}, "cost_capped")]
)
def test_sub_agents_share_the_runs_caps_and_it_has_one_closing_turn(agent, provider, cap, status):
    child = busy()
    both = Answer(calls=[delegate("First."), delegate("Second.")])
    provider.play(lambda seen: child(seen) if is_child(seen) else both if seen.may_call else "The report.")
    run = agent(price=PRICE, **cap).run("Go.")
    assert run.status == status and run.answer.startswith("The report.")
    assert [seen.may_call for seen in provider.seen].count(False) == 1 and results(run)[1].startswith("Not run")
    assert sum(seen.tokens for seen in provider.seen[:-2]) < 8_000


def test_no_sub_agent_starts_from_seventy_percent_of_the_iterations():
    run = play(*(py(str(number)) for number in range(6)), delegate("Late."), max_iterations=10)
    assert run.status == "done" and "too little of the budget" in results(run)[-1]


def test_a_sub_agent_that_stalls_or_says_nothing_is_an_error_for_its_parent(agent, provider):
    for child, status in [(lambda seen: code("1") if seen.may_call else "Stuck.", "stalled"), (lambda _: "", "empty")]:
        provider.play(with_child(child))
        run = agent().run("Go.")
        assert run.status == "done" and f"ended as {status}" in results(run)[0]


def test_a_long_answer_is_offloaded_and_a_bad_task_is_turned_down():
    run = play([delegate(""), ("delegate", {}), delegate("Write.")], "many words " * 5_000)
    assert [told[:7] for told in results(run)] == ["Not run", "Not run", "[contex"]


def test_a_sub_agents_history_is_compacted_and_its_parents_is_left_alone(agent, provider):
    provider.play(lambda seen: "Notes." if seen.is_summary else script(seen))
    script = with_child(busy(words=400))
    run = agent(context_window=12_000).run("Go.")
    assert run.status == "done" and any(seen.is_summary for seen in provider.seen)
    assert provider.seen[-1].messages[:2] == provider.seen[0].messages and "Notes." not in provider.seen[-1].said(
        "user"
    )


@pytest.mark.parametrize("approves", [True, False])
def test_a_parked_sub_agent_parks_the_run_which_goes_on_inside_it(approves):
    model = ScriptedModel([delegate("Write."), py(EFFECT), lambda messages: messages[3]["content"], "Done."])
    asked = []
    run = Agent(model=model, on_event=asked.append).run("Go.")
    assert run.status == "awaiting_approval" and asked[0].code == EFFECT and not Path("effects").exists()
    check([*run.messages])
    run.approve() if approves else run.deny("Not today.")
    assert Agent(model=model).resume(run).status == "done"
    assert Path("effects").exists() == approves and ("Not today." in results(run)[0]) != approves


def test_a_sub_agents_effects_keep_a_changed_request_from_running_again():
    agent = Agent(model=ScriptedModel([delegate("Write."), py(EFFECT), "Written.", "Done."]), approval="never")
    agent.run("Go.", name="job")
    with pytest.raises(RuntimeError, match=r"effects.*reuse=.never"):
        agent.run("Go again.", name="job")


def test_steering_reaches_the_sub_agent_and_then_its_parent(agent, provider):
    def steer(seen):
        list_runs()[0].steer("Only the cart.")
        return code("1")

    provider.play(call("delegate", task="Dig."), steer, "Dug.", "Done.")
    assert agent().run("Go.").status == "done"
    assert [seen.notes for seen in provider.seen[2:]] == [["Only the cart."]] * 2


def test_a_stop_inside_a_sub_agent_ends_the_run_and_a_resume_goes_on_there(agent, provider):
    def stop():
        list_runs()[0].stop()

    provider.play(call("delegate", task="Dig."), call("stop"))
    run = agent(tools=[stop]).run("Go.")
    assert run.status == "stopped" and "sub-agent of step 1" in run.answer
    provider.play("Dug.", "Done.")
    assert agent(tools=[stop]).resume(run).answer == "Done." and is_child(provider.seen[0])


def test_a_kill_two_sub_agents_down_repeats_no_request_and_no_effect(agent, provider):
    die = f"{EFFECT}\nimport os; os.kill(os.getpid(), 9)"
    provider.play(call("delegate", task="Dig."), call("delegate", task="Deeper."), code("found = 42"), code(die))
    command = [*PROGRAM, "run", "Go.", "--name", "job", "--approval", "never", *model_flags(provider)]
    assert subprocess.run(command, stdin=subprocess.DEVNULL, stderr=sys.stdout).returncode == -signal.SIGKILL
    assert open_run("job").status == "crashed"

    provider.play(code("found"), lambda seen: seen.results[-1], lambda seen: seen.results[-1], "Done.")
    run = agent().resume("job")
    assert (run.status, results(run), Path("effects").read_text()) == ("done", ["42"], "x")
    assert "Deeper." in provider.seen[0].text and "unknown" in provider.seen[0].results[-1]


def test_a_journal_that_ends_at_any_record_resumes_to_the_same_answer():
    @tool(risk="read_only")
    def look():
        return "seen"

    script = [[delegate("A."), ("look", {}), delegate("B.")], delegate("C."), ("look", {}), "c", "a", "b", "Done."]
    agent = Agent(model=ScriptedModel(script), tools=[look])
    for kept in range(2, len(events(agent.run("Go.")))):
        cut(folder_of(run := agent.run("Go.")).journal, kept)
        run = agent.resume(run.id)
        assert (run.answer, results(run)) == ("Done.", ["a", "seen", "b"]), kept


def test_a_fork_counts_the_roots_iterations():
    run = play(delegate("Dig."), py("1"), "Dug.", py("2"))
    assert results(Agent(model=ScriptedModel(["Forked."])).fork(run, at=1)) == ["Dug."]


NESTED = [
    [delegate("First."), py("b = a + 1"), delegate("Second."), ("nothing", {})],
    *[py("a = 1"), "Made a."],
    *[delegate("Third."), py("c = b + 1"), "Made c.", "Had c made."],
    py("d = c + 1"),
]


def test_a_sub_agents_steps_are_shown_under_the_step_that_started_it():
    lines = [line for line in map(text.line, transcript_of(play(*NESTED)).steps) if "nothing" not in line]
    shown = [(line.count("│"), re.search(r"\d+ (.{5})", line)[1]) for line in lines]
    expected = [(0, "deleg"), (1, "a = 1"), (0, "b = a"), (0, "deleg"), (1, "deleg"), (2, "c = b"), (0, "d = c")]
    assert shown == expected


def test_the_export_has_the_sub_agents_code_in_the_order_in_which_it_ran():
    run = play(*NESTED)
    cells = nbformat.read(run.export("run.ipynb"), 4).cells
    exec("\n".join(cell.source for cell in cells if cell.cell_type == "code"), variables := {})
    headings = [cell.source for cell in cells if re.fullmatch(r"#+ Sub-agent", cell.source)]
    assert variables["d"] == 4 and headings == ["### Sub-agent", "### Sub-agent", "#### Sub-agent"]


def test_the_saved_output_of_a_cell_nests_the_sub_agents_steps(kernel, provider):
    provider.play(call("delegate", task="Dig."), code("depth = 1"), "Dug.", "Done.")
    shown = kernel.run("%%agent\nGo.").shown
    assert "│   2 depth = 1" in kernel.run("%agent show").shown["text/plain"]
    assert "border-left:2px solid" in shown["text/html"]
