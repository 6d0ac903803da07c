"""What the inspector's front end is told of a run."""

import json
import re
import shutil
import threading
from functools import partial
from pathlib import Path

import pytest

from jazz_nb import list_runs
from jazz_nb.common.errors import UsageError
from jazz_nb.output import results
from jazz_nb.store import gc
from jazz_nb.store.folder import Store
from jazz_nb.views import paging
from jazz_nb.views.inspector import RunTable
from jazz_nb.views.inspector.handler import InspectorHandler

from support import damage
from support.insides import folder_of
from support.kernel import news, until
from support.provider import Answer, Refusal, busy, call, code
from support.script import play, py

R1 = {"kind": "result", "name": "r1"}
NOISE = "import numpy, matplotlib.pyplot as plt; plt.figure(figsize=(9, 7)); plt.imshow(numpy.random.rand(300, 400));"


class Reader:
    def __init__(self, run):
        self._run, self._handler = run, InspectorHandler(folder_of(run))

    def ask(self, kind, **more):
        return self._handler.answer({"type": kind, "run": self._run.id, **more}).to_json()

    def frame(self, number, tab="calls", page=0):
        """With the fields of its tab."""
        frame = self.ask("frame", number=number, tab=tab, page=page)
        return frame | frame["content"]

    def lanes(self):
        return {lane["kind"]: lane["marks"] for lane in self.ask("overview")["lanes"]}

    def text(self, kind, **which):
        read = partial(self.ask, "read", reference={"kind": kind, **which})
        return "".join(read(offset=offset)["text"] for offset in range(0, read(offset=0)["total"], paging.PAGE))


def gist(messages):
    """Without what litellm adds or drops on the way."""
    return [
        (each["role"], each.get("content") or "", each.get("tool_calls"), each.get("tool_call_id")) for each in messages
    ]


def test_each_request_is_shown_as_the_provider_got_it(agent, provider):
    provider.play(code("1"), call("delegate", task="Count."), code("2"), "Two.", busy(words=300))
    run = agent(context_window=8_000, max_iterations=30).run("Go.")
    got, reader = [seen for seen in provider.seen if not seen.is_summary], Reader(run)
    assert {"compaction", "budget_pressure", "context_warning", "sub_agent"} <= reader.lanes().keys()
    assert reader.ask("overview")["count"] == len(got) == 32
    for number, seen in enumerate(got, 1):
        shown = json.loads(reader.text("request", request=number))
        assert gist(shown["messages"]) == gist(seen.messages)
        assert (shown["tools"], shown["may_call_tools"]) == (seen.body["tools"], seen.may_call)
    assert reader.frame(32, "sent")["messages"][-1]["pressure"]
    assert not reader.frame(2, "sent")["messages"][-1]["pressure"]


def test_sub_agents_have_their_own_requests_gauges_and_depth():
    down = [("delegate", {"task": "Go down."})]
    reader = Reader(play(py("1"), down, down, py("3"), "Deepest.", "Deep."))
    frames = [reader.frame(number) for number in range(1, 8)]
    assert [frame["iterations"] for frame in frames] == [[1], [2], [2, 1], [2, 1, 1], [2, 1, 2], [2, 2], [3]]
    assert [frame["rows"][0]["depth"] for frame in frames] == [0, 0, 1, 2, 2, 1, 0]
    assert [frame["gauges"]["budget"]["max"] for frame in frames] == [100, 100, 30, 30, 30, 30, 100]
    assert "Deep." in frames[1]["rows"][0]["outputs"][0]["content"]
    assert reader.ask("overview")["unit"] == "request" and reader.lanes() == {"sub_agent": [2, 3]}


def test_a_retry_is_marked_and_is_no_new_request(agent, provider, hurried):
    provider.play(code("1"), Refusal(503), Refusal(503), "ok")
    overview = Reader(agent().run("Go.")).ask("overview")
    assert overview["count"] == 2
    assert overview["lanes"] == [{"kind": "retry", "title": "Retry", "count": 2, "marks": [2]}]


def test_a_meltdown_is_seen_in_the_window_that_set_it_off():
    reader = Reader(play(py("0"), *[py("1")] * 5))
    (number,) = reader.lanes()["meltdown"]
    assert [slot["letter"] for slot in reader.frame(number)["gauges"]["window"]["slots"]] == ["A", *"B" * (number - 1)]
    assert (reader.frame(1)["next"], reader.frame(number + 1)["previous"]) == (number, number)


def test_a_summary_stands_beside_what_it_replaced_and_what_was_put_back(agent, provider):
    provider.play(code("sum([40, 2])", "The culprit is INC-48213."), busy(words=300, summary="Nothing much."))
    reader = Reader(agent(context_window=8_000, max_iterations=25).run("Go."))
    first, second, *_ = reader.lanes()["compaction"]
    assert reader.frame(first - 1, "summary")["summary"] is None
    frame = reader.frame(first, "summary")
    summary = frame["summary"]
    assert (summary["written"]["text"], summary["restored"], frame["later"]) == ("Nothing much.", 1, second)
    assert (
        "sum([40, 2])" in summary["replaced"]["text"] and "The culprit is INC-48213." in summary["identifiers"]["text"]
    )
    replaced = reader.text("replaced", summary=2)
    assert "Nothing much." in replaced and "sum([40, 2])" not in replaced
    assert "INC-48213" in reader.text("summary", summary=1)


def test_a_live_run_grows_and_then_ends(agent, provider):
    holds = [threading.Event(), threading.Event()]
    provider.play(Answer("One", [("wait", {"seconds": 0})], hold=holds[0]), Answer("The end.", hold=holds[1]))
    (driver := threading.Thread(target=agent().run, args=["Go."])).start()
    until(lambda: provider.seen)
    reader = Reader(list_runs()[0])
    assert reader.ask("overview")["card"]["live"] and reader.frame(1)["rows"] == []
    holds[0].set()
    until(lambda: reader.ask("overview")["count"] == 2)
    assert (reader.frame(2)["last_finished"]["number"], reader.frame(1)["last_finished"]) == (1, None)
    holds[1].set()
    driver.join()
    assert reader.ask("overview")["card"]["status"] == "done" and "The end." in reader.frame(2)["answer"]["html"]


def test_a_crashed_run_shows_the_call_that_it_died_in():
    damage.crash_in_the_last_call(run := play(py("1"), py("2")))
    reader = Reader(run)
    assert reader.ask("overview")["card"]["status"] == "crashed"
    (row,) = reader.frame(2)["rows"]
    assert (row["step"], row["phase"], row["verdict"]) == (2, "unknown", "outcome unknown")
    assert "can be resumed" in reader.frame(2)["answer"]["html"]


@pytest.mark.parametrize("suffix", [".html", ".md", ".ipynb"])
def test_no_step_of_a_crashed_run_is_running_in_an_export(suffix):
    damage.crash_in_the_last_call(run := play(("delegate", {"task": "Go down."}), py("2"), "Deep."))
    exported = run.export(f"out{suffix}").read_text()
    assert "outcome unknown" in exported and not re.search(r"(: |>)running", exported)


def test_a_step_whose_sub_agent_is_parked_is_waiting():
    reader = Reader(play(("delegate", {"task": "Go down."}), py("open('made', 'w')"), approval="risky"))
    assert [reader.frame(number)["rows"][0]["phase"] for number in (1, 2)] == ["waiting", "needs_approval"]


def test_a_step_is_running_again_once_its_run_has_an_owner():
    damage.crash_in_the_last_call(run := play(py("1")))
    reader = Reader(run)
    assert reader.frame(1)["rows"][0]["phase"] == "unknown"
    with folder_of(run).owned():
        reader.ask("overview")
        assert reader.frame(1)["rows"][0]["phase"] == "running"


def test_a_summary_says_whose_history_it_replaced(agent, provider):
    provider.play(code("1"), call("delegate", task="Count."), busy(words=300))
    reader = Reader(agent(context_window=8_000, max_iterations=25).run("Go."))
    summaries = [reader.frame(number, "summary")["summary"] for number in reader.lanes()["compaction"]]
    assert (summaries[0]["delegated_by"], summaries[-1]["delegated_by"]) == (2, None)


def test_a_row_that_was_cut_says_so_and_can_be_had_whole():
    displays = "from IPython.display import display\nfor n in range(30): display(f'shown {n}')"
    run = play(["word " * 2_000, py(displays)], py(f"# {'long ' * 2_000}"), py(NOISE), py("1"), context_window="1M")
    reader = Reader(run)
    *cut, short = (row for number in range(1, 5) for row in reader.frame(number)["rows"])
    assert [row["is_cut"] for row in [*cut, short]] == [True, True, True, True, False]
    remark, many, long, figure = whole = [reader.ask("row", index=row["index"])["row"] for row in cut]
    assert not any(row["is_cut"] for row in whole)
    assert (remark["html"].count("word"), len(many["outputs"]), long["code"].count("long")) == (2_000, 30, 2_000)
    assert len(figure["outputs"][-1]["content"]) > len(cut[-1]["outputs"][-1]["content"])


def test_the_table_has_the_runs_that_the_store_has_now():
    handler = InspectorHandler(Store(".jazz"))

    def listed():
        return [entry.id for entry in handler.answer({"type": "runs", "page": 1}).entries]

    assert listed() == []
    run = play()
    assert listed() == [run.id] and handler.answer({"type": "overview", "run": run.id}).card.status == "done"
    shutil.rmtree(folder_of(run).path)
    assert listed() == []


def test_a_run_whose_files_were_collected_still_shows_and_exports():
    run = play(py("print('word ' * 9_000)"), py("import matplotlib.pyplot as plt\nplt.plot([1, 2]);"))
    reader = Reader(run)
    assert reader.frame(2)["rows"][0]["outputs"][-1]["kind"] == "image"
    gc.collect(Store(".jazz"), older_than=0, dry_run=False)
    assert "gc" in reader.text(**R1)
    assert "gc" in reader.ask("find", reference=R1, query="word", number=1)["text"]
    assert reader.frame(2)["rows"][0]["outputs"][-1]["kind"] == "text"
    assert reader.frame(3, "sent")["count"] == 6
    assert all(Path(reader.ask("export", suffix=suffix)["name"]).stat().st_size for suffix in (".ipynb", ".html"))


@pytest.mark.parametrize(("harm", "words"), damage.HARMS)
def test_a_run_that_cannot_be_read_is_listed_beside_the_others(harm, words):
    good, bad = play(py("1")), play(py("1"))
    harm(bad)
    store = Store(".jazz")
    entries = InspectorHandler(store).answer({"type": "runs", "page": 0}).to_json()["entries"]
    assert words in entries[0]["error"] and entries[1]["id"] == good.id
    for static in RunTable(store)._repr_mimebundle_()[0].values():
        assert words in static and good.id in static


def test_search_finds_every_match_across_chunks_and_wraps_around(monkeypatch):
    monkeypatch.setattr(results, "CHUNK", 7)
    (path := Path("result")).write_text("😀 A.B aXb " * 50, encoding="utf-8")

    def search(query, number):
        request = paging.FindRequest(type="find", reference=R1, query=query, number=number)
        return paging.page_for(request, lambda _: path).search

    assert [search("a.b", number).at for number in (1, 2, 51, 0)] == [2, 12, 2, 492]
    assert (search("a.b", 1).count, search("(", 1).count) == (50, 0)


def test_a_reference_leads_to_its_text():
    reader = Reader(play(py("6 * 7")))
    assert (reader.text("prompt"), reader.text("answer")) == ("Go.", "Finished.")
    assert reader.text("message", request=2, message=4) == "42"
    assert "python" in [tool["function"]["name"] for tool in json.loads(reader.text("tools", request=1))]


def test_an_export_by_a_click_never_overwrites():
    reader = Reader(run := play(py("1")))
    Path(f"run-{run.id}.md").write_text("mine")
    assert reader.ask("export", suffix=".md")["name"] == f"run-{run.id}-2.md"
    assert Path(f"run-{run.id}.md").read_text() == "mine"


def test_a_wrong_question_is_refused_by_name():
    reader = Reader(play())
    with pytest.raises(UsageError, match="Choose one from 1 to 1"):
        reader.frame(2)
    with pytest.raises(UsageError, match="does not name a format"):
        reader.ask("export", suffix="/../x")
    with pytest.raises(UsageError, match="does not have"):
        reader.ask("overview", run="another")
    with pytest.raises(UsageError, match="does not have"):
        reader.ask("read", reference="request 1", offset=0)


def test_without_a_person_the_inspector_is_static_and_inert():
    data, _ = play(py("print('<script>')"), "![x](http://127.0.0.1/x.png)").inspect()._repr_mimebundle_()
    assert data.keys() == {"text/html", "text/plain"}
    assert "&lt;script&gt;" in data["text/html"] and "<img" not in data["text/html"]


def test_the_inspector_answers_while_an_agent_holds_the_kernel(kernel, provider):
    provider.play("First.", code("import os\nwhile not os.path.exists('go'): pass"), "Second.")
    kernel.run("%%agent\nOne.")
    comm_id = kernel.run("%agent show").shown["application/vnd.jupyter.widget-view+json"]["model_id"]
    cell = kernel.start("%%agent\nTwo.")
    until(lambda: len(provider.seen) == 2)
    question = {"type": "start", "ticket": "7"}
    kernel.send("comm_msg", {"comm_id": comm_id, "data": {"method": "custom", "content": question}})
    reply = news(kernel.expect(cell, lambda message: news(message).get("ticket") == "7"))
    assert reply["answer"] == {"run": list_runs()[1].id}
    Path("go").touch()
    kernel.finish(cell)
