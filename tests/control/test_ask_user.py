"""`ask_user`: who is asked, what answers, and that nobody is asked twice."""

import threading

import pytest

from jazz_nb import Agent, list_runs, open_run, tool
from jazz_nb.record.events import Record
from jazz_nb.record.transitions import apply, begin
from jazz_nb.testing import ScriptedModel

from support.kernel import until
from support.provider import Answer, call
from support.script import play, results
from support.store import cut, events

BEST = {"question": "Best by what?", "options": ["revenue", "growth"]}
ASK = ("ask_user", BEST)


def answering(*answers):
    """An `on_event` that gives these answers in turn, and keeps the questions in `asked`."""

    def on_event(event):
        if event.kind == "question":
            on_event.asked.append((event.question, event.options))
            event.run.steer(answers[len(on_event.asked) - 1])

    on_event.asked = []
    return on_event


def offered(seen):
    return [each["function"]["name"] for each in seen.body["tools"]]


def killed_after(kind):
    run = play(ASK, question_timeout=60, on_event=answering("growth"))
    cut(run._handle.folder.journal, [event.kind for event in events(run)].index(kind) + 1)
    return open_run(run.id)


def resumed(run, **settings):
    return Agent(model=ScriptedModel(lambda messages: "Back."), **settings).resume(run)


def test_steering_answers_and_comes_with_its_question():
    user = answering("2, EU only")
    run = play(ASK, question_timeout=60, on_event=user)
    assert user.asked == [("Best by what?", ("revenue", "growth"))]
    assert results(run) == ["The user answered: 2, EU only"]
    assert run.messages[-2] == {
        "role": "user",
        "content": "The question was: Best by what?\n1. revenue\n2. growth\n\nMy answer: 2, EU only",
    }


@pytest.mark.parametrize(
    ("settings", "is_offered"), [({}, False), ({"question_timeout": 0}, False), ({"question_timeout": "1m"}, True)]
)
def test_with_nobody_watching_it_is_offered_only_on_request(agent, provider, settings, is_offered):
    provider.play("Fine.")
    agent(**settings).run("Go.")
    assert ("ask_user" in offered(provider.seen[0])) == is_offered
    assert ("ask_user" in provider.seen[0].text) == is_offered


def test_a_watched_cell_is_asked_and_on_event_is_not_told(kernel, provider):
    provider.play(call("ask_user", **BEST), "Fine.")
    cell = kernel.start(
        "from jazz_nb import Agent\nkinds = []\nAgent(on_event=lambda e: kinds.append(e.kind)).run('Go.')"
    )
    run = until(lambda: [run for run in list_runs() if run._handle.state.inquiry])[0]
    assert (run.status, run._handle.state.inquiry.options) == ("running", ("revenue", "growth"))
    run.steer("growth")
    assert not kernel.finish(cell).error
    assert provider.seen[1].results == ["The user answered: growth"]
    assert kernel.run("print(kinds)").printed == "['ended']"


def test_a_timeout_of_zero_takes_it_away_from_a_watched_cell(kernel, provider):
    provider.play("Fine.")
    kernel.run("%%agent --question-timeout 0\nGo.")
    assert "ask_user" not in offered(provider.seen[0])


def test_without_an_answer_the_model_is_told_to_assume():
    run = play(ASK, question_timeout=0.05)
    assert run.status == "done"
    assert "assumption" in results(run)[0]


def test_the_wait_is_no_part_of_the_duration():
    told = events(play(ASK, question_timeout=60, on_event=answering("growth")))
    answered = [event.kind for event in told].index("steered")
    records = [Record(seq, 0 if seq < answered else 500, event) for seq, event in enumerate(told)]
    state = begin(*records[:2])
    for record in records[2:]:
        state = apply(state, record)
    assert state.elapsed == 0


def test_stop_ends_the_wait_and_leaves_no_doubt():
    def stop(event):
        threading.Thread(target=event.run.stop).start()

    run = play(ASK, question_timeout="1h", on_event=stop)
    assert (run.status, results(run)) == ("stopped", ["The run ended before the user answered."])
    assert run._handle.state.inquiry is None
    assert not run._handle.state.uncertain


def test_after_a_kill_an_answered_question_is_not_asked_again():
    user = answering()
    run = resumed(killed_after("steered"), question_timeout=60, on_event=user)
    assert (results(run), user.asked) == (["The user answered: growth"], [])


def test_a_killed_run_shows_its_question_and_can_be_answered_before_it_is_resumed():
    run = killed_after("inquired")
    assert "> 2. growth" in run.answer
    run.steer("revenue")
    assert results(resumed(run)) == ["The user answered: revenue"]


def test_after_a_kill_the_same_question_goes_on_waiting():
    run = resumed(killed_after("inquired"), question_timeout=60, on_event=answering("revenue"))
    assert results(run) == ["The user answered: revenue"]
    assert [event.kind for event in events(run)].count("inquired") == 1


@pytest.mark.parametrize("kind", ["replied", "inquired"])
def test_a_resume_that_nobody_watches_does_not_wait(kind):
    run = resumed(killed_after(kind))
    assert run.status == "done"
    assert "assumption" in results(run)[0]


def test_a_recorded_answer_asks_nothing():
    user = answering("growth")
    runs = [
        Agent(model=ScriptedModel([ASK, "Fine."]), question_timeout=60, on_event=user).run("Go.", name="best")
        for _ in range(2)
    ]
    assert runs[0] == runs[1] == Agent(model=ScriptedModel([])).run("Go.", name="best")
    assert len(user.asked) == 1


def test_each_question_of_a_turn_gets_its_own_answer(agent, provider):
    provider.play(Answer(calls=[ASK, ("ask_user", {"question": "Which year?", "options": [2024, " ", 2024]})]), "Fine.")
    user = answering("growth", "last year")
    run = agent(question_timeout=60, on_event=user).run("Go.")
    assert results(run) == ["The user answered: growth", "The user answered: last year"]
    assert user.asked[1] == ("Which year?", ("2024",))


def test_steering_that_came_first_is_read_before_anyone_is_asked(agent, provider):
    def steered_meanwhile(seen):
        list_runs()[0].steer("By growth.")
        return call("ask_user", **BEST)

    provider.play(steered_meanwhile, "Fine.")
    user = answering()
    run = agent(question_timeout=60, on_event=user).run("Go.")
    assert "Not asked" in results(run)[0]
    assert (provider.seen[1].notes, user.asked) == (["By growth."], [])


@pytest.mark.parametrize("arguments", [{}, {"question": " "}, {"question": "Which?", "options": "a, b"}])
def test_a_malformed_question_is_not_asked(arguments):
    assert "do not fit" in results(play(("ask_user", arguments), question_timeout="1h"))[0]


def test_a_sub_agent_asks_and_its_parent_hears_question_and_answer(agent, provider):
    provider.play(call("delegate", task="Rank."), call("ask_user", **BEST), "Ranked.", "Fine.")
    assert agent(question_timeout=60, on_event=answering("2")).run("Go.").status == "done"
    assert provider.seen[2].results == ["The user answered: 2"]
    assert "2. growth\n\nMy answer: 2" in provider.seen[3].notes[0]


def test_under_the_code_protocol_a_block_asks(agent, provider):
    provider.play("```python\nask_user('Best by what?', ['revenue', 'growth'])\n```", "Fine.")
    run = agent(protocol="code", question_timeout=60, on_event=answering("growth")).run("Go.")
    assert "- ask_user(question, options)" in provider.seen[0].text
    assert results(run) == ["The user answered: growth"]


def test_a_users_tool_keeps_the_name(agent, provider):
    @tool(risk="low")
    def ask_user(question: str) -> str:
        return "Asked on the pager."

    provider.play(call("ask_user", question="Which?"), "Fine.")
    assert results(agent(tools=[ask_user], question_timeout="1h").run("Go.")) == ["Asked on the pager."]
    assert offered(provider.seen[0]).count("ask_user") == 1


def test_a_model_that_offers_options_in_place_of_a_result_is_pointed_to_it(agent, provider):
    provider.play("1. revenue, or 2. growth?", call("ask_user", **BEST), call("submit", expression="'growth'"))
    run = agent(question_timeout=60, on_event=answering("2")).run("Go.", returns=str)
    assert "`ask_user`" in provider.seen[1].notes[0]
    assert run.value == "growth"


def test_it_is_not_pointed_there_again_when_nobody_answered():
    run = Agent(model=ScriptedModel([ASK, "Which?", "Well?"]), question_timeout=0.01).run("Go.", returns=str)
    assert "submit" in run.messages[-2]["content"]
    assert "ask_user" not in run.messages[-2]["content"]
