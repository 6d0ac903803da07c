"""A model that acts by fenced blocks, through the real litellm."""

import itertools
import threading
from pathlib import Path

import pytest

from jazz_nb import Agent, tool
from jazz_nb.common import prompts
from jazz_nb.models.choice import protocol_for
from jazz_nb.models.model import Facts
from jazz_nb.settings.definitions import Settings
from jazz_nb.testing import ScriptedModel

from support.provider import Answer, code
from support.script import fired, results


def block(source, lead="", language="python"):
    return f"{lead}```{language}\n{source}\n```"


HIT = block("hits.append(1)")


@pytest.fixture(params=[True, False], ids=["streamed", "whole"])
def played(request, agent, provider):
    def play(*replies, **settings):
        provider.play(*replies)
        hits = []
        return agent(namespace={"hits": hits}, protocol="code", stream=request.param, **settings).run("Go."), hits

    return play


def test_a_block_runs_and_its_output_comes_back_as_a_user_message(played, provider):
    run, _ = played(block("print(6 * 7)", "I will multiply.\n\n"), "It is 42.")
    assert (run.status, run.answer) == ("done", "It is 42.")
    assert provider.seen[1].messages[2:] == [
        {"role": "assistant", "content": block("print(6 * 7)", "I will multiply.\n\n")},
        {"role": "user", "content": f"Output:\n42\n\n{prompts.CODE_NEXT}"},
    ]


@pytest.mark.parametrize("early", ["@mean[value]", "The answer is 41.", "\n@r[r], where r is a number.\n"])
def test_an_answer_at_the_end_of_a_block_is_dropped(played, provider, early):
    played(block(f"print(6 * 7)\n{early}"), "It is 42.")
    assert provider.seen[1].messages[2:] == [
        {"role": "assistant", "content": block("print(6 * 7)")},
        {"role": "user", "content": f"Output:\n42\n\n{prompts.CODE_NEXT}"},
    ]


@pytest.mark.parametrize(
    "source",
    [
        "print(1)\nhits.append(1",
        "print(1)\ntotal = 1 +",
        "total = 1\n@mean[value]",
        "for n in [1, 2]:\n    print(n)\n    if n > 1 break",
    ],
)
def test_a_block_that_fails_is_followed_by_a_request_to_fix_it(played, provider, source):
    played(block(source), "Done.")
    said = provider.seen[1].messages[-1]["content"]
    assert "SyntaxError" in said
    assert said.endswith(prompts.CODE_FAILED)


def test_a_block_of_comments_is_no_step(played):
    run, _ = played(answer := block("# Output:\n# nothing", "It cannot be computed.\n\n"))
    assert (run.answer, run.iterations) == (answer, 1)


def test_a_block_that_got_a_data_note_is_not_taken_for_the_result(played, provider):
    played(block("import pandas as pd\ndays = pd.DataFrame({'sky': ['snow']})\ndays[days.sky == 'Snow']"), "Done.")
    assert provider.seen[1].messages[-1]["content"].endswith(prompts.CODE_NOTED)


def test_the_model_is_told_to_compute_after_the_request_and_after_an_invented_figure(played, provider):
    played("It is 812.44.", "I cannot say.")
    assert provider.seen[0].messages[-1]["content"].endswith(prompts.CODE_FIRST)
    assert provider.seen[1].messages[-1]["content"] == prompts.CODE_UNTRACED.format(figures="812.44")


def test_the_prompt_is_short_has_no_schemas_and_only_grows(played, provider):
    played(block("1"), block("2"), "Done.")
    assert not any("tools" in seen.body for seen in provider.seen)
    assert len(provider.seen[0].messages[0]["content"]) < 600
    for before, after in itertools.pairwise(provider.seen):
        assert after.messages[: len(before.messages)] == before.messages


def test_a_fence_inside_a_string_does_not_end_the_block(played):
    source = '# no \'\'\' here\nreport = """Run:\n```\nls\n```\nand wait."""\nprint(len(report))'
    run, _ = played(f"```python\n{source}\n```", "Done.")
    assert results(run) == ["25"]


def test_an_escaped_quote_does_not_end_a_string(played):
    run, _ = played(block(r'''print("""a \""" b""")'''), "Done.")
    assert results(run) == ['a """ b']


def test_the_closing_turn_has_no_reminder_to_go_on(played, provider):
    played(block("1 / 0"), "Stuck.", max_iterations=2)
    assert "ZeroDivisionError" in provider.seen[1].text
    assert prompts.CODE_FAILED not in provider.seen[1].text


def test_imagined_output_is_kept_nowhere(played, provider):
    run, _ = played(f"Now: {HIT}\nOutput:\n31337", "Done.")
    assert "31337" not in provider.seen[1].text
    assert "31337" not in run.export("run.json").read_text()


def test_the_stream_is_left_once_the_model_writes_on_past_its_block(agent, provider):
    never = threading.Event()
    provider.play(Answer("```python\nprint(1)\n```\nOutput: 31337", hold=never), "Done.")
    run = agent(protocol="code", hard_timeout=30).run("Go.")
    never.set()
    assert (run.status, results(run)) == ("done", ["1"])
    assert run.usage.input_tokens > provider.seen[1].tokens


@pytest.mark.parametrize(
    "text",
    [
        f"{HIT}\n{block('hits.append(2)')}",
        f"{block('hits.append(2)', language='bash')}\nThen:\n{HIT}",
        f"<think>{block('hits.append(2)')}</think>{HIT}",
        f"Sure.\n{HIT}\nOutput".replace("\n", "\r\n"),
        "1. First:\n   ```py\n   hits.append(1)\n   ```",
        "````python\nhits.append(len('''\n```\n''') - 4)\n````",
    ],
    ids=["two blocks", "another language first", "thinking first", "windows", "indented", "a fence inside"],
)
def test_only_the_first_python_block_runs(played, text):
    assert played(text, "Done.")[1] == [1]


@pytest.mark.parametrize(
    "text",
    [
        block("rm -r cache", "To free the space:\n", "bash"),
        block("hits.append(1)", "This is the code, not run:\n", "text"),
        block("hits.append(1)", language=""),
        f"<think>{HIT}</think>It is fine.",
    ],
)
def test_a_reply_without_a_python_block_is_the_answer(played, provider, text):
    run, hits = played(text)
    assert (run.status, hits, len(provider.seen)) == ("done", [], 1)


def test_an_announced_block_in_another_language_gets_a_reminder(played, provider):
    _, hits = played(block("ls", "Let me run this:\n", "bash"), HIT, "Done.")
    assert "only a ```python block" in provider.seen[1].messages[-1]["content"]
    assert hits == [1]


@pytest.mark.parametrize("finish", ["stop", "length"])
def test_an_unclosed_block_never_runs(played, provider, finish):
    run, hits = played(Answer("```python\nhits.append(1)", finish=finish), "Done.")
    assert (run.status, hits) == ("done", [])
    assert "not closed" in provider.seen[1].messages[-1]["content"]


@pytest.mark.parametrize("junk", ["the answer is " * 2_000, "```python\n" + "hits.append(1)\n" * 2_000])
def test_repeated_junk_is_neither_run_nor_kept_nor_the_answer(played, provider, junk):
    run, hits = played(Answer(junk, finish="length"))
    assert run.status in ("empty", "stalled")
    assert hits == []
    assert provider.seen[1].tokens < 1_000


def test_code_that_was_only_asked_to_be_shown_still_needs_approval_for_its_effects(played):
    run, _ = played(block("open('report.txt', 'w')", "This would write it:\n"), approval="risky")
    assert run.status == "awaiting_approval"
    assert not Path("report.txt").exists()


def test_a_meltdown_is_caught(played):
    run, _ = played(HIT)
    assert run.status == "stalled"
    assert "meltdown" in fired(run)


def test_a_block_in_the_closing_turn_does_not_run(played):
    run, hits = played(HIT, max_iterations=2)
    assert (run.status, hits) == ("iteration_capped", [1])


def test_an_offloaded_result_can_be_searched_and_read(played):
    searching = block("print(search_result('needle', ref='r1'))\nread_result('r1', 0, 3)")
    run, _ = played(block("print('hay ' * 9000 + 'needle' + ' hay' * 9000)"), searching, "Found.")
    offloaded, found, page = results(run)
    assert "[context optimized] ref=r1" in offloaded
    assert "Matches: 1" in found
    assert page.endswith("\nhay")


def test_history_is_compacted(agent, provider):
    steps = itertools.count()

    def model(seen):
        if "working notes" in seen.messages[0]["content"]:
            return "Some steps were taken."
        return block(f"print({step}, 'lorem ' * 200)") if (step := next(steps)) < 20 else "Done."

    provider.play(model, window=6_000)
    run = agent(protocol="code", context_window=6_000).run("Go.")
    assert (run.status, provider.overflows) == ("done", 0)
    assert "compaction" in fired(run)


def test_a_run_is_resumed_under_the_other_protocol(agent, provider):
    provider.play(code("print('first')"), "Half done.", block("print('second')"), "Done.")
    run = agent(max_iterations=2).run("Go.")
    agent(protocol="code", max_iterations=9).resume(run)
    assert (run.status, results(run)) == ("done", ["first", "second"])
    assert block("print('first')") in provider.seen[-1].said("assistant")


def test_a_line_that_calls_a_tool_is_that_tools_call_with_its_risk(played, provider):
    paged = []

    @tool
    def page(team: str) -> str:
        """Wake a team."""
        paged.append(team)
        return "sent"

    run, hits = played(block("print('before')\npage('payments')\nhits.append(1)"), tools=[page], approval="risky")
    assert "page(team): Wake a team." in provider.seen[0].messages[0]["content"]
    assert (run.status, paged, hits) == ("awaiting_approval", [], [])


def test_a_typed_result_is_submitted_from_a_block():
    model = ScriptedModel([block("rows = [1, 2]\nsubmit([n * 2 for n in rows])")])
    assert Agent(model=model, protocol="code", namespace={}).run("Go.", returns=list[int]).value == [2, 4]


@pytest.mark.parametrize("source", ["def wait(n): hits.append(n)\nwait(1)", "wait = hits.append; wait(1)"])
def test_the_blocks_own_function_is_not_taken_for_a_tool(played, source):
    assert played(block(source), "Done.")[1] == [1]


@pytest.mark.parametrize(
    ("setting", "facts", "has_tools", "protocol"),
    [
        ("auto", Facts("m", "local", takes_tools=True), False, "code"),
        ("auto", Facts("m", "openai", takes_tools=False), False, "code"),
        ("auto", Facts("m", "openai"), False, "tools"),
        ("auto", Facts("m", "local"), True, "tools"),
        ("tools", Facts("m", "local"), False, "tools"),
        ("code", Facts("m", "openai"), True, "code"),
    ],
)
def test_auto_chooses_by_the_model(setting, facts, has_tools, protocol):
    assert protocol_for(Settings(protocol=setting), facts, has_tools) == protocol
