"""A named run's code runs again. The model is the real litellm against a server that plays a list of replies."""

import io
import os
import queue
import random
import shutil
import sqlite3
import time
import zipfile
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

from jazz_nb import Agent, list_runs, tool
from jazz_nb.common.errors import Refusal
from jazz_nb.reuse import recipes
from jazz_nb.testing import ScriptedModel
from jazz_nb.views import beside

from support.insides import transcript_of
from support.provider import call, code
from support.script import py
from support.store import cut_inside

CLEAN = "clean = [x for x in rows if x < 180]\nprint('sum:', sum(clean))"


@pytest.fixture
def job(agent, provider):
    """Executes the request on these variables. The model has these replies, and has to use them all."""

    def execute(namespace, *replies, prompt="Go.", returns=None, **settings):
        provider.play(*replies)
        run = agent(namespace=namespace, **settings).run(prompt, name="job", returns=returns)
        assert len(provider.seen) == len(replies), run.answer
        return run

    return execute


def approving(event):
    if event.kind == "approval_needed":
        event.run.approve()


def beside_the_answer(run):
    return {notice.kind: notice for notice in beside.notices(transcript_of(run))}


def test_the_same_results_reproduce_the_run_and_leave_its_variables(job):
    first = job({"rows": [41, 200]}, code(CLEAN), "It gave 41.")
    for last in (300, 400, 500):
        again = job(namespace := {"rows": [41, last]})
        assert (again, again.answer, namespace["clean"]) == (first, "It gave 41.", [41])
    assert list_runs() == [first]
    assert len(list(Path(".jazz/runs").glob("*/journal.db"))) == 2


def test_other_results_take_one_request_with_no_old_output(job, provider):
    namespace = {"rows": [4173, 200]}
    first = job(namespace, code("total = sum(rows)\nprint(total)", "About 4373, I expect."), "It is 4373.")
    namespace["rows"] = [5000, 200]
    second = job(namespace, "It is 5200.")
    [request] = provider.seen
    assert (request.results, request.may_call) == (["5200"], True)
    assert "4373" not in request.text
    assert (second.answer, second.untraced, second.iterations) == ("It is 5200.", [], 1)
    assert job({"rows": [4173, 200]}) == first
    assert job({"rows": [5000, 200]}) == second


def test_a_failure_is_taken_back_with_its_seeds_and_options_and_the_reader_sees_the_repair(job, provider):
    start = "import random, pandas as pd\nlog.append(1)\nrandom.seed(1)\npd.set_option('display.precision', 2)"
    with pd.option_context("display.precision", 6):
        job({"log": [], "row": {"price": 1}}, code(start), code("print(row['price'])"), code("last = 1"), "One.")
    seed, namespace = random.getstate(), {"log": [], "row": {"cost": 2}}

    def repair(seen):
        assert (namespace["log"], random.getstate(), pd.get_option("display.precision")) == ([], seed, 6)
        return code("log.append(1)\nprint(row['cost'])\nlast = 1")

    run = job(namespace, repair, "Two.")
    assert "KeyError" in provider.seen[0].text
    assert "last = 1" in provider.seen[0].text
    assert {"-print(row['price'])", "+print(row['cost'])"} <= {*beside_the_answer(run)["code_changed"].diff.split("\n")}
    assert job(later := {"log": [], "row": {"cost": 2}}) == run
    assert later["log"] == [1]


@pytest.mark.parametrize(
    "guard",
    [
        "assert len(set(ids)) == len(ids), 'twice'",
        "if len(set(ids)) < len(ids):\n    raise ValueError('twice')",
        "def check():\n    if len(set(ids)) < len(ids):\n        raise KeyError('twice')\ncheck()",
        "import pandas as pd\nt = pd.DataFrame({'id': ids})\nt = t.merge(t, validate='1:1')",
        "import sys\nif len(set(ids)) < len(ids):\n    sys.exit('twice')",
    ],
)
def test_a_guard_is_explained_and_never_weakened(job, provider, guard):
    first = job({"ids": [1, 2]}, code(f"{guard}\ntotal = len(ids)"), "Fine.")
    for reply in ("An id is there twice.", code("total = len(ids)")):
        run = job(namespace := {"ids": [1, 1]}, reply)
        assert (run.status, provider.seen[0].may_call, "total" in namespace) == ("failed", False, False)
    assert job({"ids": [1, 2]}) == first


def test_an_error_inside_a_library_is_no_guard(job):
    job({"text": "1"}, code("import json\nprint(json.loads(text))"), "One.")
    assert job({"text": "{"}, code("print(text)"), "A brace.").status == "done"


@pytest.mark.parametrize("model", [None, "anthropic/claude-sonnet-4-5"], ids=["no model", "no key"])
def test_without_a_model_the_outputs_are_shown_or_the_error(job, model):
    first = job({"rows": [41]}, code(CLEAN), "It gave `{python} max(clean) + 1`.")

    def alone(rows):
        return Agent(model=model, namespace={"rows": rows}).run("Go.", name="job")

    assert alone([41]) == first
    bare = alone([52])
    assert (bare.status, bare.usage.total_tokens) == ("done", 0)
    assert "sum: 52" in bare.answer
    assert "max(clean) + 1: 53" in bare.answer
    failed = alone(["a"])
    assert failed.status == "failed"
    assert "TypeError" in failed.answer
    assert job({"rows": [52]}, "It gave 52.").answer == "It gave 52."


def test_the_answers_expressions_are_results(job, provider):
    first = job({"rows": [1, 2]}, code("top = max(rows)"), "The top is `{python} top`.")
    assert job({"rows": [0, 2]}) == first
    second = job({"rows": [1, 37]}, "It is now `{python} top`, up `{python} top - 2`.")
    assert "top: 37" in provider.seen[0].text
    assert second.answer == "It is now 37, up 35."
    assert job({"rows": [1, 2]}).answer == "The top is 2."


@pytest.mark.parametrize(
    "noise",
    [
        "print(object())",
        "%time total = sum(rows)",
        "import time\nt = time.perf_counter()\nprint(f'{time.perf_counter() - t:.9f}s')",
        "import time\nt = time.time()\nspent = time.time() - t\nprint('fitted in', round(spent, 9), 'seconds')",
        "import warnings\nif rows[0] == 1:\n    warnings.warn('old', FutureWarning)",
    ],
)
@pytest.mark.filterwarnings("always")
def test_timings_addresses_and_warnings_are_no_results(job, noise):
    first = job({"rows": [1, 2]}, code(f"{noise}\nprint(sum(rows))"), "Three.")
    assert job({"rows": [2, 1]}) == first


@pytest.mark.parametrize(
    "shown",
    [
        "f'p99 latency: {n} ms'",
        "f'the job took {n}.5 s'",
        "f'the median query took 0.{n} s'",
        "f'p95: 0.{n} s'",
        "f'{n} sessions'",
        "f'last seen 2031-01-31 10:20:{n}'",
        "f'{n} days'",
        "f'segfault at 0x{n}'",
        "f'id,qty\\r7,{n}'",
        "'peak at', peak",
    ],
)
def test_a_duration_or_a_time_in_the_data_is_a_result(job, shown):
    peak = "import datetime\npeak = datetime.datetime(2031, 1, 31, n).time()"
    timed = f"{peak}\nimport time\nt = time.time()\nprint({shown})\nprint(f'{{time.time() - t:.4f}} s')"
    first = job({"n": 11}, code(timed), "First.")
    assert job({"n": 22}, "Second.") != first


def test_a_wrong_turn_is_expected_to_fail_again_and_what_it_bound_is_there(job):
    steps = code("half = [x / 2 for x in rows]\nprint(rows.total)"), code("print(sum(half))")
    first = job({"rows": [4]}, *steps, "Two.")
    assert job(namespace := {"rows": [4]}) == first
    assert namespace["half"] == [2]


def test_a_wrong_turn_that_now_works_is_not_added_to_its_remedy(job, provider):
    steps = code("row['n'] = int(row['n']) * 100"), code("row['n'] = int(str(row['n']).strip('$')) * 100")
    job({"row": {"n": "$1"}}, *steps, "Done.")
    job(namespace := {"row": {"n": "2"}}, steps[1], "Done.")
    assert provider.seen[0].results == []
    assert namespace["row"] == {"n": 200}


def test_what_a_failed_step_lacked_is_noticed(job):
    job({"row": {}}, code("print(row['n'])"), "There is no n.")
    assert job({"row": {"n": 1}}, "It is 1.").answer == "It is 1."


def test_undo_takes_back_the_latest_execution(job, agent):
    first = job({"rows": [1], "log": []}, code("log.append(len(rows))"), "Logged.")
    again = job(namespace := {"rows": [1], "log": ["mine"]})
    assert (again, namespace["log"], [change.name for change in again.changes]) == (first, ["mine", 1], ["log"])
    agent(namespace=namespace).undo(first)
    assert namespace["log"] == ["mine"]
    assert job(namespace, "Asked anew.") != first


def test_a_deleted_run_is_not_kept_alive_by_its_reproduction(job):
    first = job({}, code("print(1)"), "One.")
    job({})
    shutil.rmtree(Path(".jazz/runs", first.id))
    assert job({}, "Anew.").answer == "Anew."


@pytest.mark.parametrize("approval", ["risky", "always"])
def test_what_was_approved_stays_approved(job, approval):
    step = code("rows.sort()\nbest = rows[-1]")
    first = job({"rows": [2, 1]}, step, "Sorted.", approval=approval, on_event=approving)
    for _ in range(2):
        assert job(namespace := {"rows": [3, 1]}, approval=approval) == first
        assert namespace["rows"] == [1, 3]


def test_what_only_ran_unasked_was_never_approved(job):
    job({"rows": [2, 1]}, code("rows.sort()"), "Sorted.")
    assert job(namespace := {"rows": [2, 1]}, approval="risky").status == "awaiting_approval"
    assert namespace["rows"] == [2, 1]


def test_its_own_variable_is_bound_again_unasked_and_the_users_of_that_name_is_not(job):
    first = job(namespace := {"rows": [1]}, code(CLEAN), "One.", prompt="Make `clean`.", approval="risky")
    assert job(namespace, prompt="Make `clean`.", approval="risky") == first
    assert job(mine := {"rows": [1], "clean": "mine"}, prompt="Make `clean`.", approval="risky").status != "done"
    assert mine["clean"] == "mine"


def test_a_branch_that_was_idle_asks_only_once_it_is_not(job):
    step = code("log.append(1)\nif min(rows) < 0:\n    open('rejects', 'a').write('x')\nprint(len(rows))")
    first = job({"rows": [1], "log": []}, step, "One.", approval="risky", on_event=approving)
    assert job({"rows": [2], "log": []}, approval="risky") == first
    parked = job(namespace := {"rows": [-1, 1], "log": []}, approval="risky")
    assert (parked.status, Path("rejects").exists(), namespace["log"]) == ("awaiting_approval", False, [])
    parked.approve()
    assert job(namespace, "Two.", approval="risky").answer == "Two."
    assert (Path("rejects").read_text(), namespace["log"]) == ("x", [1])
    with pytest.raises(Refusal, match="rejects"):
        job({"rows": [-2], "log": []})


def test_a_repair_does_not_repeat_an_effect_unasked(job):
    steps = code("for hook in hooks:\n    hook()"), code("print(row['a'])")
    job({"hooks": [], "row": {"a": 1}}, *steps, "One.")
    run = job(
        {"hooks": [partial(os.system, "echo sent >> mail")], "row": {}},
        code("import os\nos.system('echo sent >> mail')"),
    )
    assert run.status == "awaiting_approval"


def test_a_change_in_place_is_not_made_twice(job):
    namespace = {"df": (df := pd.DataFrame({"price": [1]})), "factor": 2}
    first = job(namespace, code("df['price'] *= factor\nprint(df.price.sum())"), "Two.")
    assert (job(namespace), job(namespace), df.price.tolist()) == (first, first, [2])
    namespace["factor"] = 3
    job(namespace, "Three.")
    assert (namespace["df"] is df, df.price.tolist()) == (True, [3])
    namespace["df"] = pd.DataFrame({"price": [3]})  # loaded anew, and by chance as the run left it
    job(namespace, "Nine.")
    assert namespace["df"].price.tolist() == [9]


def test_a_change_that_later_work_rests_on_is_left_as_it_is(job, caplog):
    namespace = {"prices": [1], "factor": 2}
    first = job(namespace, code("prices[0] *= factor"), "Done.")
    namespace["prices"].append(7)
    assert (job(namespace), namespace["prices"]) == (first, [2, 7])
    assert "First run the cell that makes prices" in caplog.text
    namespace["factor"] = 3
    with pytest.raises(Refusal, match="the variable factor"):
        job(namespace)


@pytest.mark.parametrize("make", [lambda: (n for n in [1, 2]), lambda: iter([1, 2]), lambda: io.StringIO("1\n2")])
def test_an_iterator_gets_no_second_pass(job, make):
    namespace = {"stream": make(), "row": {"a": 1}}
    first = job(namespace, code("print(sum(map(int, stream)))"), code("print(row['a'])"), "Three.")
    assert job(namespace) == first
    assert job({"stream": make(), "row": {"a": 1}}) == first
    broken = job({"stream": make(), "row": {}})
    assert broken.status == "failed"
    assert "stream could not be put back" in broken.answer


@pytest.mark.parametrize(
    "source", ["rows = cursor.fetchall()", "rows = [waiting.get_nowait()]", "rows = list(streams['north'])"]
)
def test_what_is_used_up_unseen_gets_no_second_pass(job, caplog, source):
    namespace = {"cursor": sqlite3.connect(":memory:").execute("select 1"), "streams": {"north": (n for n in [1])}}
    namespace["waiting"] = queue.Queue()
    namespace["waiting"].put(1)
    first = job(namespace, code(f"{source}\nprint(len(rows))"), "One.")
    assert (job(namespace), len(namespace["rows"])) == (first, 1)
    assert "First run the cell that makes" in caplog.text


@pytest.mark.parametrize(
    ("holder", "file"), [(lambda file: {"a": [file]}, "held['a'][0]"), (lambda file: SimpleNamespace(a=file), "held.a")]
)
def test_an_open_file_inside_a_value_gets_no_second_pass(job, caplog, holder, file):
    Path("rows.txt").write_text("1\n2\n")
    with Path("rows.txt").open() as rows:
        first = job(namespace := {"held": holder(rows)}, code(f"count = len(list({file}))\nprint(count)"), "Two.")
        assert (job(namespace), namespace["count"]) == (first, 2)
    assert "First run the cell that makes held" in caplog.text


def test_a_reader_that_rewinds_its_file_is_not_used_up(job, caplog):
    with zipfile.ZipFile("rows.zip", "w") as archive:
        archive.writestr("rows.txt", "1")
    with zipfile.ZipFile("rows.zip") as archive:
        job(namespace := {"archives": [archive]}, code("print(archives[0].read('rows.txt'))"), "One.")
        job(namespace)
    assert "First run the cell that makes" not in caplog.text


def test_a_cursor_that_the_code_queries_itself_is_not_used_up(job):
    (cursor := sqlite3.connect(":memory:").cursor()).execute("create table t as select 1 as n")
    job(namespace := {"cursor": cursor}, code("cursor.execute('select n from t')\nprint(cursor.fetchall())"), "One.")
    cursor.executescript("update t set n = 2")
    assert job(namespace, "Two.").answer == "Two."


def test_read_only_tools_sub_agents_and_answers_are_covered(job, provider):
    prices = {"tea": 1}

    @tool(risk="read_only")
    def price(item: str) -> int:
        """The price."""
        return prices[item]

    def answering(event):
        if event.kind == "question":
            event.run.steer("In euros.")

    settings = {"tools": [price], "on_event": answering, "question_timeout": "5s"}
    replies = call("ask_user", question="Which currency?"), call("price", item="tea"), call("delegate", task="Count.")
    first = job({"rows": [1]}, *replies, code("count = len(rows)"), "One row.", "Tea is 1.", **settings)
    assert job(namespace := {"rows": [1]}, **settings) == first
    assert namespace["count"] == 1
    prices["tea"] = 22
    job({"rows": [1]}, "Tea is 22.", **settings)
    assert provider.seen[0].results[0] == "22"
    assert "In euros." in provider.seen[0].text


def test_a_typed_result_is_submitted_again(job):
    submit = call("submit", expression="sum(rows)")
    first = job({"rows": [1, 2]}, submit, returns=int)
    again = job({"rows": [2, 1]}, returns=int)
    assert (again, again.value) == (first, 3)
    assert job({"rows": [5]}, submit, returns=int).value == 5
    alone = Agent(namespace={"rows": [7]}).run("Go.", name="job", returns=int)
    assert alone.value == 7, alone.answer


def test_a_tool_with_a_risk_keeps_its_run_from_running_again(job):
    calls = []

    @tool(risk="low")
    def note() -> None:
        """Notes it."""
        calls.append(1)

    first = job({}, call("note"), "Noted.", tools=[note])
    assert (job({}, tools=[note]), calls) == (first, [1])


def test_slow_code_runs_again_only_when_an_input_has_changed(job, monkeypatch, caplog):
    monkeypatch.setattr(recipes, "QUICK", 0.0)
    step = code("import time\nwhen = time.time()\nprint(sum(rows))")
    first = job(before := {"rows": [1]}, step, "One.")
    time.sleep(0.01)
    assert job(same := {"rows": [1]}) == first
    assert same["when"] == before["when"]
    assert "could not be checked" in caplog.text
    assert job({"rows": [2]}, "Two.").answer == "Two."


def test_a_script_is_played_from_its_start_and_a_try_leaves_no_trace():
    def ask(prices):
        script = [py("prices[0] *= 2\nprint('line ' * 9000, prices)"), ("read_result", {"ref": "r1", "offset": -5})]
        model = ScriptedModel([*script, lambda messages: messages[-1]["content"]])
        return Agent(model=model, namespace={"prices": prices}, approval="never").run("Go.", name="job")

    first = ask([1])
    assert ask([1]) == first
    assert "[10]" in ask(prices := [5]).answer
    assert (prices, len(list_runs())) == ([10], 2)


def test_an_unfinished_run_on_other_data_does_not_keep_the_code_from_running_again(job):
    step = code("print(sum(rows), source.rate)")
    (source := type(os)("source")).rate = 11
    job({"rows": [1], "source": source}, step, "First.")
    assert job({"rows": [2], "source": source}, code("print(0)"), max_iterations=1).status != "done"
    source.rate = 22
    assert job({"rows": [1], "source": source}, "Second.").answer == "Second."


def test_code_that_was_killed_while_it_ran_again_needs_no_model(job):
    first = job({"rows": [41]}, code("rows.append(1)"), code(CLEAN), "It gave 42.")
    killed = job({"rows": [52]}, "It gave 53.")
    cut_inside(killed, 2)
    alone = Agent(namespace=(namespace := {"rows": [52]}), approval="never").run("Go.", name="job")
    assert (alone.status, "sum: 53" in alone.answer, namespace["rows"]) == ("done", True, [52, 1])
    assert job({"rows": [41]}) == first


def test_a_change_to_a_variable_that_a_text_names_is_not_made_twice(job):
    first = job(namespace := {"prices": [1]}, code("globals()['prices'][0] *= 2"), "Done.")
    assert (job(namespace), namespace["prices"]) == (first, [2])


def test_a_repair_binds_the_codes_own_variable_unasked(job):
    settings = {"prompt": "Make `clean`.", "approval": "risky"}
    job(namespace := {"row": {"a": 1}}, code("clean = [row['a']]"), "One.", **settings)
    namespace["row"] = {"b": 2}
    assert job(namespace, code("clean = [row['b']]"), "Two.", **settings).status == "done"
