"""What the agent sees of the notebook: the cells, the last traceback, the Markdown, and what `read_cell` gives."""

import re
from pathlib import Path

import IPython
import nbformat
import pytest
from nbformat import v4

from jazz_nb import list_runs
from jazz_nb.notebook import cell_log

from support.provider import call, code

KEY = "sk-proj-4f9d2c7a1b8e6035d9c4a7f1"
SPELLED = f"'{KEY[:9]}' + '{KEY[9:]}'"


def reading(number):
    return lambda seen: "Read." if seen.results else call("read_cell", number=number)


def read(kernel, provider, number=1, flags=""):
    provider.play(reading(number))
    assert not kernel.run(f"%%agent --fresh {flags}\nLook.").error
    return provider.seen[-1].results[0]


def offered(seen):
    return [tool["function"]["name"] for tool in seen.body["tools"]]


def restart(kernel):
    kernel.run(
        "from jazz_nb import kernel_state\n"
        "kernel_state.current = kernel_state.KernelState(defaults=kernel_state.current.defaults)\n"
        "get_ipython().reset()"
    )


def test_the_first_request_has_the_cells_in_one_order_and_the_last_traceback(kernel, provider):
    provider.play("An answer.")
    kernel.run("import pandas as pd\nsales = pd.DataFrame({'eur': [1]})\nprint('un' + 'sent')")
    kernel.run("int('an older ' + 'message')")
    kernel.run("%%agent\nCount the rows.")
    kernel.run("sales['us' + 'd']")
    kernel.run("%%agent\nwhy?")
    text = provider.seen[-1].text
    assert re.findall(r"(?m)^Cell \d.*", text) == [
        "Cell 1:",
        "Cell 2, which failed with ValueError:",
        "Cell 3, a request to you: Count the rows.",
        "Cell 4, which failed with KeyError:",
    ]
    traceback = text.partition("The last traceback, from cell 4:")[2]
    assert "----> 1 sales['us' + 'd']" in traceback
    assert "KeyError: 'usd'" in traceback
    assert not re.search("site-packages|\x1b|x1b|unsent|older message", text)


@pytest.mark.parametrize("source", ["1 +", "import asyncio; await asyncio.sleep(0); 1 / 0"], ids=["syntax", "async"])
def test_any_kind_of_failure_is_seen(kernel, provider, source):
    kernel.run(source)
    kernel.run("%%agent\nwhy?")
    assert "Error" in provider.seen[0].text.partition("The last traceback")[2]


def test_a_cell_that_was_mended_or_deleted_is_no_longer_told(kernel, provider):
    kernel.run("1 / 0", "a")
    kernel.run("'to be deleted'", "b")
    kernel.run("1 / 1", "a")
    request = {"code": "%%agent\nGo.", "silent": False}
    kernel.send("execute_request", request, {"cellId": "c", "deletedCells": ["b"]})
    kernel.run("pass")
    assert re.findall(r"(?m)^Cell \d.*|traceback|deleted", provider.seen[0].text) == ["Cell 3:"]


def test_an_agent_cell_that_was_refused_is_told_with_its_error(kernel, provider):
    kernel.run("%%agent --reuse only\nCount.")
    kernel.run("%%agent\nwhy?")
    assert "Cell 1, a request to you: Count.\nIt raised Refusal: No run of this request" in provider.seen[0].text


def test_a_cell_with_our_own_lines_is_told_without_them(kernel, provider):
    kernel.run("%agent config max_cost=1.25\nrows = [1]  # loaded")
    kernel.run("%%agent\nGo.")
    assert "# loaded" in provider.seen[0].text
    assert "1.25" not in provider.seen[0].text


def test_the_line_at_which_a_cell_failed_is_known(kernel):
    kernel.run("def fail():\n    return 1 / 0")
    kernel.run("first = 1\nsecond = 2\nfail()\nlast = 3")
    asked = "from jazz_nb.notebook.cell_log import log_of; print(log_of(get_ipython()).executions()[-1].failed_at)"
    assert kernel.run(asked).printed == "3"


@pytest.mark.skipif(IPython.version_info < (9,), reason="an older IPython keeps neither errors nor what was printed")
def test_cells_from_before_the_extension_was_loaded_are_read_from_ipython(kernel, provider):
    kernel.run("print('ear' + 'ly'); 1 / 0")
    kernel.run("from jazz_nb.notebook.cell_log import log_of; del log_of(get_ipython())._logged[1]")
    result = read(kernel, provider)
    assert "ZeroDivisionError" in provider.seen[0].text
    assert "early" in result
    assert "There may have been more" in result


@pytest.mark.parametrize("is_saved", [True, False])
def test_the_markdown_near_the_cell_comes_from_the_saved_notebook(kernel, provider, is_saved):
    cells = [
        v4.new_markdown_cell("Far above."),
        *(v4.new_code_cell("pass") for _ in range(10)),
        v4.new_markdown_cell(f"Prices are in cents. {KEY} ![](data:image/png;base64,QUJDRA==)"),
        v4.new_code_cell("prices = [1]"),
        *([v4.new_code_cell("%%agent\nGo.")] if is_saved else []),
        v4.new_markdown_cell("Right below."),
        v4.new_code_cell("later = 1"),
        v4.new_markdown_cell("Far below."),
    ]
    nbformat.write(v4.new_notebook(cells=cells), "here.ipynb")
    kernel.run("__vsc_ipynb_file__ = __import__('os').path.abspath('here.ipynb')")
    kernel.run("prices = [1]")
    kernel.run("%%agent\nGo.")
    assert "> Prices are in cents. [masked] ![](data:image/png)\n\n> Right below." in provider.seen[0].text
    assert "Far " not in provider.seen[0].text


def test_a_notebook_that_cannot_be_read_is_left_out(kernel, provider):
    Path("here.ipynb").write_text('{"cells": [')
    kernel.run("__vsc_ipynb_file__ = __import__('os').path.abspath('here.ipynb')")
    assert not kernel.run("%%agent\nGo.").error


def test_read_cell_gives_the_source_and_what_the_user_sees(kernel, provider):
    kernel.run(
        "import os, sys, pandas as pd\nfrom IPython.display import Markdown, clear_output\n"
        "print('wi' + 'ped'); clear_output()\n"
        "print('o' + 'ut'); print('e' + 'rr', file=sys.stderr)\n"
        "display(Markdown('**bo' + 'ld**'), pd.DataFrame({'styled': [4 * 1111]}).style)\n"
        "display({'application/json': {'a': 'pars' + 'ed'}}, raw=True)\n"
        "display({'application/vnd.plotly.v1+json': {'data': []}}, raw=True)\n"
        "6 * 7"
    )
    source, _, outputs = read(kernel, provider).partition("Its outputs:")
    assert "clear_output()" in source
    assert all(text in outputs for text in ("out\n", "err\n", "**bold**", "4444", "parsed", "plotly", "42"))
    assert "wiped" not in outputs


def test_a_display_is_read_as_it_was_last_updated(kernel, provider):
    kernel.run("display(6 * 1111, display_id=True).update(7 * 1111)")
    assert read(kernel, provider).endswith("Its outputs:\n7777")


def test_a_model_with_vision_sees_a_cells_figure_and_the_user_not_twice(kernel, provider):
    kernel.run("%matplotlib inline\nimport matplotlib.pyplot as plt\nplt.plot([1, 2]);")
    provider.play(reading(1))
    cell = kernel.run("%%agent --model openai/gpt-4o\nLook.")
    assert provider.seen[-1].messages[-1]["content"][1]["image_url"]["url"].startswith("data:image/png;base64,iVBOR")
    assert "iVBOR" not in str(cell.outputs)


def test_secrets_are_masked_even_where_a_long_output_was_cut(kernel, provider):
    kernel.run(f"print(({SPELLED} + ' ') * 30_001)\nraise ValueError({SPELLED})")
    read(kernel, provider)
    (offloaded,) = Path(".jazz").glob("runs/*/results/*")
    text = offloaded.read_text() + provider.seen[-1].text
    assert cell_log.CUT in text
    assert set(re.findall(r"\S*(?:4a7f1|sk-proj-4f9)\S*", text)) <= {f"'{KEY[9:]}'", f"'{KEY[9:]}')"}


def test_memory_is_bounded_and_what_was_dropped_is_said_to_be(kernel, provider):
    kernel.run("print('old')")
    kernel.run("for n in range(12): display({'image/png': 'A' * 4_000_000}, raw=True)")
    kernel.run("from jazz_nb.notebook.cell_log import log_of")
    held = "print(sum(e.size for e in log_of(get_ipython())._logged.values()))"
    assert int(kernel.run(held).printed) <= cell_log.MOST_HELD
    assert read(kernel, provider).endswith("There may have been more:")


def test_an_unknown_number_is_answered_with_the_known_ones(kernel, provider):
    kernel.run("1")
    kernel.run("2")
    assert read(kernel, provider, 9) == "There is no cell 9. The cells, newest first: 2, 1."


@pytest.mark.parametrize(
    "request_",
    ["%%agent --context variables\nGo.", "from jazz_nb import Agent; Agent(namespace={}).run('Go.')"],
    ids=["variables", "another namespace"],
)
def test_without_a_notebook_nothing_of_it_is_told_or_offered(kernel, provider, request_):
    kernel.run("1 / 0")
    kernel.run(request_)
    assert "read_cell" not in offered(provider.seen[0])
    assert "ZeroDivisionError" not in provider.seen[0].text


def test_a_users_tool_keeps_the_name(kernel, provider):
    kernel.run("def read_cell(number: int): return 'the battery'")
    assert read(kernel, provider, flags="--tools read_cell") == "the battery"


SHOWS = "%%time\nimport sys; print(open('shown').read(), object()); print(f'\\r{id(object())}', file=sys.stderr)"


@pytest.mark.parametrize(
    ("shown", "source", "cell_id", "runs", "unchecked"),
    [
        ("one", SHOWS, "a", 1, False),
        ("one", SHOWS, None, 1, False),
        ("two", SHOWS, "a", 2, False),
        ("one", "print('edited')", "a", 2, False),
        ("one", "print('edited')", None, 2, False),
        ("one", "print('another cell')", "z", 1, True),
    ],
    ids=["same", "same without ids", "other output", "edited", "edited without ids", "not run"],
)
def test_a_cell_that_was_read_is_an_input(kernel, provider, shown, source, cell_id, runs, unchecked):
    provider.play(reading(2))
    Path("shown").write_text("one")
    kernel.run("'scratch'")
    kernel.run(SHOWS, "a")
    kernel.run("%%agent\nLook.", "b")
    restart(kernel)
    Path("shown").write_text(shown)
    kernel.run("'scratch'")
    kernel.run(source, cell_id)
    cell = kernel.run("%%agent\nLook.", cell_id and "b")
    assert len(list_runs()) == runs
    assert ("could not be checked" in str(cell.outputs)) == unchecked


def test_cells_that_were_only_listed_are_no_input(kernel, provider):
    provider.play(code("open('sent', 'a').write('x')"), "Sent.")
    kernel.run("a_typo")
    kernel.run("%%agent\nSend it.", "b")
    restart(kernel)
    kernel.run("print('something else')")
    assert not kernel.run("%%agent\nSend it.", "b").error
    assert len(provider.seen) == 2


def test_why_is_asked_anew_of_another_error_or_once_the_cell_is_mended(kernel, provider):
    counts = []
    kernel.run("an_older_typo", "z")
    for source in ("1 / 0", "1 / 0", "[][1]", "1 / 1"):
        kernel.run(source, "a")
        kernel.run("%%agent\nwhy?", "b")
        counts.append(len(provider.seen))
    assert counts == [1, 1, 2, 3]


def test_a_step_that_tries_to_add_a_cell_is_told_that_it_did_not(kernel, provider):
    provider.play(code("get_ipython().set_next_input('x = 1')"), "Fine.")
    kernel.run("%%agent\nWrite me a cell.")
    assert "no cell was added" in provider.seen[1].results[0]
