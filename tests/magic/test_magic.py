"""`%%agent` and `%agent`, in a real kernel."""

import subprocess
import sys
from pathlib import Path

import pytest

from jazz_nb import list_runs
from jazz_nb.models import tokens
from jazz_nb.settings.definitions import DEFINITIONS, flag

from support.provider import Refusal, call, code


def test_the_agent_works_on_the_users_variables_and_the_answer_lands_in_one(kernel, provider):
    kernel.run("import pandas as pd\nsales = pd.DataFrame({'eur': range(5)})\ncity = 'Lima'")
    provider.play(code("total = int(sales.eur.sum()); total"), lambda seen: f"It is **{seen.results[0]}**.")
    cell = kernel.run("%%agent --into answer --name sum-{city}\nAdd up the sales in {city}.")
    assert "**10**" in cell.shown["text/markdown"] and cell.shown.keys() >= {"text/markdown", "text/html", "text/plain"}
    assert kernel.run("print(total, answer, _agent.name, _agent.status)").printed == "10 It is **10**. sum-Lima done"
    assert provider.seen[0].text.endswith("Add up the sales in Lima.")


@pytest.mark.parametrize(
    ("context", "variables", "cells"), [("none", False, False), ("variables", True, False), ("notebook", True, True)]
)
def test_context_says_how_much_of_the_kernel_the_model_is_told(kernel, provider, context, variables, cells):
    kernel.run("rows = [1, 2]  # from the warehouse")
    kernel.run(f"%%agent --context {context}\nGo.")
    text = provider.seen[0].text
    assert ("rows: list of 2 items" in text, "warehouse" in text) == (variables, cells)
    assert "- In:" not in text and "%%agent" not in text


@pytest.mark.parametrize("wrapper", ["%%time", "%%capture"])
def test_it_works_under_another_magic(kernel, provider, wrapper):
    provider.play(code("print('inner')"), lambda seen: seen.results[0])
    assert not kernel.run(f"{wrapper}\n%%agent --into answer\nGo.").error
    assert kernel.run("print(answer)").printed == "inner"


def test_a_follow_up_is_told_of_earlier_requests_newest_first(kernel, provider):
    provider.play(code("'a detail'"), "Answer one.", "Answer two.", "ok")
    for source in ("\nQuestion one?", "\nQuestion two?", "\nQuestion three?", " --new\nQuestion four?"):
        kernel.run("%%agent" + source)
    third, fourth = (seen.text for seen in provider.seen[-2:])
    assert third.index("Question two?") < third.index("Answer two.") < third.index("Answer one.")
    assert "a detail" not in third and "Answer" not in fourth


def test_earlier_requests_get_a_tenth_of_the_window(kernel, provider):
    provider.play("An old answer.", "The start. " + "word " * 3_000 + "The end.", "ok")
    for _ in range(3):
        kernel.run("%%agent --context none --context-window 8k\nGo.")
    (request,) = provider.seen[-1].said("user")
    assert "The start." in request and "The end." in request and "old answer" not in request
    assert tokens.count(request) <= 810


def test_a_cell_that_is_run_again_is_not_told_its_own_answer(kernel, provider):
    provider.play("The first answer.")
    for cell_id in ("a", "a", "b"):
        kernel.run("%%agent --fresh\nGo.", cell_id)
    assert ["first answer" in seen.text for seen in provider.seen] == [False, False, True]


def test_continue_carries_the_history_with_its_references(kernel, provider):
    provider.play(
        code("print('x ' * 9000, 'NEE' + 'DLE')"), "One.", call("search_result", ref="r1", pattern="NEEDLE"), "Two."
    )
    kernel.run("%%agent\nFirst.")
    kernel.run("%%agent --continue\nSecond.")
    assert provider.seen[2].messages[:4] == provider.seen[1].messages
    assert "offset=18001" in provider.seen[3].results[1]
    assert [run.iterations for run in list_runs()] == [2, 2]


@pytest.mark.parametrize("protocol", ["tools", "code"])
def test_a_dry_run_shows_the_first_request_and_sends_nothing(kernel, provider, protocol):
    kernel.run(f"n = 3\n%agent config protocol={protocol}")
    shown = kernel.run("%%agent --dry-run\nCount to {n}.").printed
    assert not provider.seen and not Path(".jazz").exists()
    kernel.run("%%agent\nCount to {n}.")
    assert all(message["content"] in shown for message in provider.seen[0].messages)
    assert ("read_result" in shown) == ("tools" in provider.seen[0].body) == (protocol == "tools")


def test_a_dry_run_under_code_shows_earlier_steps_as_the_blocks_that_are_sent(kernel, provider):
    provider.play("```python\nprint(6 * 7)\n```", "It is 42.")
    kernel.run("%agent config protocol=code")
    kernel.run("%%agent\nMultiply.")
    shown = kernel.run("%%agent --continue --dry-run\nAgain.").printed
    kernel.run("%%agent --continue\nAgain.")
    sent = "\n\n".join(f"── {message['role']} ──\n{message['content']}" for message in provider.seen[-1].messages)
    assert sent in shown and "Output:\n42" in sent


@pytest.mark.parametrize(
    ("source", "named"),
    [
        ("%%agent --max-iteration 5\nGo.", "--max-iterations"),
        ("%%agent --max-duration soon\nGo.", "--max-duration cannot be 'soon'"),
        ("%%agent --into 2x\nGo.", "--into"),
        ("%%agent what is this\nGo.", "below %%agent"),
        ("%%agent --continue\nGo.", "no earlier run"),
        ("%%agent\n  \n", "empty"),
        ("%%agent --model none\nGo.", "No model is set"),
        ("%%agent --store /dev/null/runs\nGo.", "store cannot be written"),
        ("%agent confg", "config"),
        ("%agent config max_cots=1", "max_cost"),
        ("%agent export nothing out.md", "no run 'nothing'"),
    ],
)
def test_bad_input_gets_one_line_and_no_traceback(kernel, provider, source, named):
    cell = kernel.run(source)
    (line,) = (cell.error + cell.printed).splitlines()
    assert named in line and len(cell.outputs) == 1 and not provider.seen


def test_a_run_that_is_not_done_shows_its_report_and_halts_run_all(kernel, provider):
    provider.play(code("1", "Found one."), Refusal(404, "no such model"))
    cell = kernel.run("%%agent --into answer\nGo.")
    assert "Found one." in cell.shown["text/html"]
    assert "failed" in cell.error and "no such model" in cell.error and "\n" not in cell.error
    assert kernel.run("print('answer' in dir(), _agent.status)").printed == "False failed"


def test_config_sets_defaults_below_flags(kernel):
    def cap(flags=""):
        kernel.run(f"%%agent {flags}\nGo.")
        return list_runs()[0]._handle.state.limits.max_iterations

    kernel.run("%agent config max-iterations=7")
    assert (cap(), cap("--max-iterations 9")) == (7, 9)
    assert ["max_iterations", "7", "%agent", "config"] in map(
        str.split, kernel.run("%agent config").printed.splitlines()
    )
    kernel.run("%agent config max_iterations=")
    assert cap() == 100


def test_runs_are_listed_and_exported(kernel):
    kernel.run("%%agent --name triage\nWhy?")
    assert kernel.run("%agent runs").shown["text/plain"].splitlines()[1].split()[1:] == ["triage", "done", "1", "Why?"]
    kernel.run("%agent export last.md\n%agent export triage named.md")
    assert Path("last.md").read_text() == Path("named.md").read_text()


def test_the_help_has_every_flag(kernel):
    text = kernel.run("print(get_ipython().find_cell_magic('agent').__doc__)").printed
    assert all(flag(name) in text for name in [*DEFINITIONS, "into", "dry_run", "continue"])


def test_loading_imports_nothing_heavy_and_a_terminal_gets_text():
    program = """
import sys
from IPython.core.interactiveshell import InteractiveShell
from unittest import mock
shell = InteractiveShell.instance()
with mock.patch("threading.Timer"):
    shell.run_line_magic("load_ext", "jazz_nb")
print(sorted({"litellm", "tiktoken", "nbformat", "ipywidgets"} & set(sys.modules)))
from jazz_nb.testing import ScriptedModel
shell.push({"m": ScriptedModel([["Adding.\\x1b[2J", ("python", {"code": "1 + 1"})], "Two."])})
shell.run_cell("%%agent --model {m}\\nGo.")
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "[]\nTwo.\n"
    assert "scripted model" in done.stderr and "1 + 1" in done.stderr and "\x1b" not in done.stderr
