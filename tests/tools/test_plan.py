from itertools import count

import pytest

from jazz_nb import Agent, tool
from jazz_nb.testing import ScriptedModel
from jazz_nb.views import cards, marks
from jazz_nb.views.transcript import Transcript

from support.provider import Refusal, call, code
from support.script import fired, play, py, results

ITEMS = [
    {"text": "Count the errors", "status": "done"},
    {"text": "Rule out the <b>deploy</b>", "status": "doing"},
    {"text": "Check the pool", "status": "todo"},
]
PLAN = ("plan", {"items": ITEMS})


def transcript(run):
    return Transcript.read(run._handle.folder)


def shown(run):
    return [item.model_dump() for item in transcript(run).state.root.plan] or None


def test_the_newest_plan_is_shown_and_asks_nobody():
    run = play(("plan", {"items": [{"id": 1, "text": "Look\n  around"}]}), PLAN, approval="risky")
    assert (run.answer, shown(run)) == ("Finished.", ITEMS)
    assert cards.card_of(transcript(run)).gauges.plan is None
    assert cards.card_of(transcript(play(PLAN, max_iterations=2))).gauges.plan.text == "1 of 3 done"
    assert shown(play(PLAN, ("plan", {"items": []}))) is None


def test_an_item_stays_text_in_the_saved_card(tmp_path):
    play(PLAN).export("run.html")
    assert "Rule out the &lt;b&gt;deploy" in (tmp_path / "run.html").read_text()


@pytest.mark.parametrize("items", [[{"text": "A", "status": "soon"}], ["A"], [{"text": " "}], [{"text": "A"}] * 51])
def test_a_wrong_plan_leaves_the_last_one(items):
    run = play(PLAN, ("plan", {"items": items}))
    assert "do not fit" in results(run)[1] and shown(run) == ITEMS


def test_a_plan_may_take_only_a_tenth_of_the_window():
    run = play(("plan", {"items": [{"text": "lorem ipsum " * 20}] * 20}), context_window=6_000)
    assert "too long" in results(run)[0] and shown(run) is None


@pytest.mark.parametrize("last", ["So far.", py("1")], ids=["by the model", "from the record"])
def test_a_closing_report_names_what_is_left(last):
    run = play(PLAN, last, max_iterations=2)
    assert run.status == "iteration_capped"
    left = run.answer.partition("Left of the agent's plan")[2]
    assert "(doing) Rule out" in left and "(todo) Check the pool" in left and "Count the errors" not in left


def test_it_survives_compactions_word_for_word_and_a_fork(agent, provider):
    steps = count()

    def answer(seen):
        if seen.is_summary:
            return "Some work."
        step = next(steps)
        return call("plan", items=ITEMS) if step == 0 else code(f"{step}, 'lorem ' * 400") if step < 25 else "ok"

    provider.play(answer)
    run = agent(context_window="8k").run("Go.")
    assert fired(run).count("compaction") > 1
    assert all(provider.seen[-1].text.count(f"({item['status']}) {item['text']}") == 1 for item in ITEMS)
    assert shown(agent(context_window="8k").fork(run, at=20)) == ITEMS


def test_a_sub_agents_plan_is_its_own():
    assert shown(play(PLAN, ("delegate", {"task": "Look."}), ("plan", {"items": [{"text": "Mine"}]}), "Seen.")) == ITEMS


def test_a_run_that_ends_inside_a_sub_agent_names_what_is_left_of_its_own_plan(agent, provider):
    provider.play(call("plan", items=ITEMS), call("delegate", task="Look."), Refusal(401))
    run = agent().run("Go.")
    assert run.status == "failed" and "(todo) Check the pool" in run.answer


def test_a_plan_is_no_evidence_and_no_code():
    run = play(("plan", {"items": [{"text": "Found 4,812 errors", "status": "done"}]}), "There were 4,812 errors.")
    assert run.untraced == ["4,812"] and "no_code" in [notice.kind for notice in marks.notices(transcript(run))]


@pytest.mark.parametrize("answer", ["<plan>\nRoll back.\n</plan>", "My plan (in short): roll back.", "plan: roll back"])
def test_an_answer_may_speak_of_a_plan(answer):
    assert Agent(model=ScriptedModel([answer])).run("Go.").answer == answer


def test_a_users_tool_keeps_the_name():
    @tool(risk="read_only")
    def plan(workspace: str) -> str:
        return f"No changes in {workspace}."

    run = play(("plan", {"workspace": "prod"}), tools=[plan])
    assert results(run) == ["No changes in prod."] and shown(run) is None
