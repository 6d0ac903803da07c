"""What the panel says and hears, at the level of the kernel's protocol."""

import json
import threading
from pathlib import Path

import pytest

from jazz_nb import list_runs
from jazz_nb.output.displays import metadata_of

from support.kernel import news, until
from support.provider import Answer, call, code


def part(message, name):
    """A part of an update, which is null where it has not changed."""
    return news(message).get(name) or {}


def read(name, offset):
    return {"type": "read", "reference": {"kind": "result", "name": name}, "offset": offset}


def test_the_panel_is_answered_while_the_code_is_busy_and_other_cells_wait(kernel, provider):
    busy = "import os\nprint('spin' + 'ning')\nwhile not os.path.exists('go'): pass\norder = ['agent']"
    provider.play(code("print('word ' * 9_000)"), code(busy), "ok")
    cell = kernel.start("%%agent\nGo.")
    kernel.expect(cell, lambda message: "spinning" in part(message, "live").get("output", ""))
    later = [kernel.start(f"order.append({n})") for n in range(3)]
    kernel.click(cell, read("r1", 44_990))
    page = news(kernel.expect(cell, lambda message: "page" in news(message)))["page"]
    assert (page["text"], page["total"]) == ("word word \n", 45_001)
    Path("go").touch()
    kernel.finish(later[-1])
    assert kernel.run("print(order)").printed == "['agent', 0, 1, 2]"


def test_the_panel_is_sent_changes_and_never_the_whole_transcript(kernel, provider):
    hold = threading.Event()
    provider.play(*(code(f"print('row {n} ' * 50)") for n in range(60)), Answer("Nearly done.", hold=hold))
    cell = kernel.start("%%agent --context-window 1M\nGo.")
    kernel.expect(cell, lambda message: part(message, "live").get("text") == "Nearly")
    updates = list(filter(None, map(news, cell.messages)))
    sent = [row["index"] for update in updates for row in update["rows"]]
    assert max(map(sent.count, sent)) <= 3, "a step is sent as waiting, as running and as finished"

    kernel.click(cell, {"type": "sync"})
    snapshot = news(kernel.expect(cell, lambda message: part(message, "controls") and news(message) not in updates))
    assert snapshot["chart"]["count"] == 61
    assert [row["step"] for row in snapshot["rows"]] == list(range(31, 61)) and len(json.dumps(snapshot)) < 40_000
    hold.set()
    kernel.finish(cell)


def test_a_wrong_message_from_the_front_end_harms_nothing(kernel, provider):
    provider.play(Answer("All fine.", hold=(hold := threading.Event())))
    cell = kernel.start("%%agent\nGo.")
    for request in ("text", None, {"type": "read"}, read("../journal.db", 0)):
        kernel.click(cell, request)
    assert "cannot be read" in news(kernel.expect(cell, lambda message: "page" in news(message)))["page"]["text"]
    hold.set()
    assert not kernel.finish(cell).error


def test_hundreds_of_clicks_among_executions_are_neither_lost_nor_reordered(kernel, provider):
    provider.play(code("import os\nwhile not os.path.exists('go'): pass\norder = []"), "ok")
    cell = kernel.start("%%agent\nGo.")
    until(lambda: provider.seen)
    for number in range(300):
        kernel.click(cell, {"type": "steer", "text": f"click {number}"})
        last = kernel.start(f"order.append({number})")
    kernel.expect(cell, lambda message: "click 299" in str(news(message)))
    Path("go").touch()
    kernel.finish(last)
    assert provider.seen[-1].notes == [f"click {number}" for number in range(300)]
    assert kernel.run("print(order == list(range(300)))").printed == "True"


def test_buttons_approve_deny_and_stop_and_a_late_click_approves_nothing(kernel, provider):
    def question(step):
        kernel.expect(cell, lambda message: (part(message, "controls").get("question") or {}).get("step") == step)

    provider.play(code("open('one', 'w')"), code("open('two', 'w')"), code("open('three', 'w')\nwhile True: pass"))
    cell = kernel.start("%%agent --approval risky\nGo.")
    question(1)
    kernel.click(cell, {"type": "approve", "step": 1, "scope": "once"})
    question(2)
    kernel.click(cell, {"type": "approve", "step": 1, "scope": "once"})
    kernel.click(cell, {"type": "deny", "step": 2, "note": "Not that one."})
    question(3)
    kernel.click(cell, {"type": "approve", "step": 3, "scope": "once"})
    until(Path("three").exists)
    kernel.click(cell, {"type": "stop"})
    assert "stopped" in kernel.finish(cell).error
    assert Path("one").exists() and not Path("two").exists() and "Not that one." in provider.seen[-1].results[1]


def test_an_output_that_shows_a_run_names_it_in_its_metadata(kernel, provider):
    provider.play("ok")
    sources = ["%%agent --name job\nGo.", "%%agent --name job\nGo.", "%agent show"]  # live, recorded, inspected
    for cell in map(kernel.run, sources):
        shown = [message["content"] for message in cell.messages if message["msg_type"].endswith("display_data")]
        assert metadata_of(shown[-1])["jazz_nb_run"] == list_runs()[0].id


def test_no_update_changes_a_displays_metadata_so_vs_code_keeps_the_answer(kernel, provider):
    provider.play("ok")
    cell = kernel.run("%%agent\nGo.")
    shown = [message["content"] for message in cell.messages if message["content"].get("transient")]
    first, stand_in, answer = shown
    assert first["metadata"] == stand_in["metadata"] == answer["metadata"]
    assert metadata_of(stand_in)["jazz_nb_underway"]["run"] == list_runs()[0].id
    assert metadata_of(answer) == {"jazz_nb_run": list_runs()[0].id}


def as_vs_code_may_show(cell):
    """It has forgotten the panel's display id, so it drops each update."""
    shown = []
    for message in cell.messages:
        if message["msg_type"] == "clear_output":
            shown.clear()
        elif message["msg_type"] in ("stream", "display_data"):
            content = message["content"]
            shown.append(content.get("text") or content["data"]["text/plain"])
    return shown


def test_in_vs_code_the_answer_needs_no_update_and_no_other_output_is_cleared(kernel, provider):
    provider.play("All fine.")
    cell_id = "vscode-notebook-cell:/home/ana/orders.ipynb#W1sZmlsZQ%3D%3D"
    answer, footer = as_vs_code_may_show(kernel.run("%%agent\nGo.", cell_id))
    assert answer == "All fine." and "Done" in footer

    cell = kernel.run("print('Mine.')\nget_ipython().run_cell_magic('agent', '', 'Go on.')", cell_id)
    assert {"Mine.\n", "All fine."} <= set(as_vs_code_may_show(cell))
    assert cell.shown["text/plain"].strip().startswith("All fine."), "an update that is heard empties the panel"


WITHOUT_HOOKS = """
from unittest import mock
import contextlib
with mock.patch("jazz_nb.notebook.clicks.listening", lambda *_: contextlib.nullcontext(False)):
    get_ipython().run_cell_magic("agent", "--approval risky", "Go.")
"""


@pytest.mark.parametrize("source", [WITHOUT_HOOKS, "%%capture\n%%agent --approval risky\nGo."])
def test_without_buttons_approval_is_typed(kernel, provider, source):
    provider.play(code("open('one', 'w')"), "ok")
    cell = kernel.start(source)
    assert "open('one', 'w')" in kernel.client.get_stdin_msg(timeout=60)["content"]["prompt"]
    if source is WITHOUT_HOOKS:
        kernel.expect(cell, lambda message: part(message, "controls").get("interactive") is False)
    kernel.client.input("yes")
    kernel.finish(cell)
    assert Path("one").exists() and list_runs()[0].status == "done"


def test_a_kernel_that_lacks_the_private_hooks_is_left_alone():
    from jazz_nb.notebook import clicks

    with clicks.listening(object(), "id", print) as hearing:
        assert not hearing


def test_one_typed_answer_covers_a_variable_for_the_run(kernel, provider):
    provider.play(code("rows.append(2)"), code("rows.append(3)"), "ok")
    kernel.run("rows = [1]")
    cell = kernel.start(WITHOUT_HOOKS)
    prompt = kernel.client.get_stdin_msg(timeout=60)["content"]["prompt"]
    assert "[v]ariables for this run (rows)" in prompt and "[a]lways" not in prompt
    kernel.client.input("v")
    assert "Step 1, and changes to rows for this run." in kernel.finish(cell).shown["text/html"]
    assert kernel.run("print(rows)").printed == "[1, 2, 3]"


def test_a_front_end_that_draws_no_panel_is_asked_by_typing(kernel, provider, monkeypatch):
    monkeypatch.setattr(kernel.client.session, "session", "a console")
    kernel.run("from jazz_nb.views import panel; usual, panel.DRAWN_WITHIN = panel.DRAWN_WITHIN, 0.1")
    provider.play(code("open('one', 'w')"), call("ask_user", question="Which?", options=["Lima", "Oslo"]), "ok")
    cell = kernel.start("%%agent --approval risky\nGo.")
    for prompt, typed in [("Run it?", "y"), ("2. Oslo", ""), ("2. Oslo", "2")]:
        assert prompt in kernel.client.get_stdin_msg(timeout=60)["content"]["prompt"]
        kernel.client.input(typed)
    kernel.finish(cell)
    kernel.run("panel.DRAWN_WITHIN = usual")
    assert Path("one").exists() and provider.seen[-1].results[1].endswith("Oslo")
