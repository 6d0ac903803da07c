"""A run's OpenTelemetry spans, as the real SDK exports them."""

import json
import random
import subprocess
import sys
import threading

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import SpanProcessor

from jazz_nb import Agent, list_runs, tool
from jazz_nb.common.errors import StoreError
from jazz_nb.store.journal import Journal
from jazz_nb.telemetry.content import OPT_IN
from jazz_nb.testing import ScriptedModel

from support.provider import Answer, Refusal, busy, call, code
from support.script import play, py, told
from support.spans import collecting
from support.store import cut_inside

pytestmark = pytest.mark.usefixtures("hurried")

RUN = "invoke_agent jazz_nb"
CHAT = "chat scripted model"
DELEGATE = ("delegate", {"task": "Look."})
WRITE = py("open('out.txt', 'w').write('x')")


@pytest.fixture
def spans(monkeypatch):
    monkeypatch.delenv(OPT_IN, raising=False)
    with collecting() as collected:
        yield collected
    assert trace.get_current_span() is trace.INVALID_SPAN


def own_span(name):
    with trace.get_tracer("user").start_as_current_span(name):
        pass


def test_a_run_has_a_span_for_each_request_and_each_call(spans, agent, provider):
    provider.play(code("6 * 7"), Answer("It is 42.", cached=30))
    run = agent(price={"input": 1, "output": 2}).run("Go.")
    assert spans.tree() == [RUN, "  chat mock", "  execute_tool python", "  chat mock"]
    whole, first, step, last = spans.all
    assert [span.kind.name for span in spans.all] == ["INTERNAL", "CLIENT", "INTERNAL", "CLIENT"]
    assert {span.attributes["gen_ai.conversation.id"] for span in spans.all} == {run.id}
    assert whole.start_time <= first.start_time < first.end_time <= step.start_time < last.end_time <= whole.end_time
    assert last.attributes.items() >= {
        ("gen_ai.operation.name", "chat"),
        ("gen_ai.provider.name", "openai"),
        ("gen_ai.request.model", "mock"),
        ("server.address", "127.0.0.1"),
        ("gen_ai.response.finish_reasons", ("stop",)),
        ("gen_ai.usage.input_tokens", provider.seen[1].tokens),
        ("gen_ai.usage.cache_read.input_tokens", 30),
    }
    assert step.attributes.items() >= {("gen_ai.tool.name", "python"), ("gen_ai.tool.call.id", "call_1_0")}
    assert whole.attributes.items() >= {
        ("gen_ai.usage.input_tokens", run.usage.input_tokens),
        ("gen_ai.usage.output_tokens", run.usage.output_tokens),
        ("jazz_nb.cost_usd", run.cost_usd),
        ("jazz_nb.outcome", "done"),
    }


def test_each_try_is_a_span_with_its_fault(spans, agent, provider):
    provider.play(Refusal(503), code("1 / 0"), Refusal(401))
    assert agent().run("Go.").status == "failed"
    tried = ["  chat mock !transient", "  chat mock", "  execute_tool python !error", "  chat mock !fatal"]
    assert spans.tree() == [f"{RUN} !failed", *tried]
    assert spans.events["jazz_nb.retrying"]["jazz_nb.wait"] > 0
    assert "gen_ai.usage.input_tokens" not in spans.all[1].attributes


def test_a_summary_is_a_chat_with_its_own_model_and_guards_are_events(spans, agent, provider):
    summaries = iter([Refusal(500)])
    provider.play(busy(150, summary=lambda seen: next(summaries, "Notes.")))
    run = agent(context_window="8k", max_iterations=25, summary_model="openai/small").run("Go.")
    failed, made, *_ = spans.named("chat small")
    assert failed.attributes["error.type"] == "transient" and made.attributes["jazz_nb.summary"]
    assert sum(span.attributes.get("gen_ai.usage.input_tokens", 0) for span in spans.named("chat")) == (
        run.usage.input_tokens
    )
    assert spans.events.keys() >= {"jazz_nb.note.context", "jazz_nb.compacted", "jazz_nb.pressure"}
    assert spans.events["jazz_nb.closing"] == {"jazz_nb.status": "iteration_capped"}


def test_a_meltdown_an_offload_and_a_call_that_never_ran_are_events(spans):
    play(py("print('word ' * 9000)"), ("made_up", {}), *[py("1")] * 6)
    assert spans.events.keys() >= {"jazz_nb.offloaded", "jazz_nb.call_invalid", "jazz_nb.note.meltdown"}
    assert "made_up" not in spans.text


def test_sub_agents_nest(spans):
    run = play(DELEGATE, py("1"), "Seen.")
    inner = [f"      {CHAT}", "      execute_tool python", f"      {CHAT}"]
    outer = [f"  {CHAT}", "  execute_tool delegate", "    invoke_agent sub-agent", *inner, f"  {CHAT}"]
    assert spans.tree() == [RUN, *outer]
    whole, part = (span.attributes["gen_ai.usage.input_tokens"] for span in spans.named("invoke_agent"))
    assert 0 < part < whole == run.usage.input_tokens


def test_the_users_spans_nest_around_the_run_and_inside_its_requests_and_calls(spans):
    together = threading.Barrier(2)

    @tool(risk="low")
    def fetch(name: str):
        together.wait(30)
        own_span(name)

    @tool(risk="low")
    async def poll():
        own_span("polled")

    calls = [("fetch", {"name": "a"}), ("fetch", {"name": "b"}), ("poll", {})]
    with trace.get_tracer("user").start_as_current_span("caller") as caller:
        script = (lambda _: own_span("request") or calls), py("own_span('code')")
        play(*script, tools=[fetch, poll], namespace={"own_span": own_span})
        assert trace.get_current_span() is caller
    assert spans.tree() == [
        "caller",
        f"  {RUN}",
        f"    {CHAT}",
        "      request",
        "    execute_tool fetch",
        "      a",
        "    execute_tool fetch",
        "      b",
        "    execute_tool poll",
        "      polled",
        f"    {CHAT}",
        "    execute_tool python",
        "      code",
        f"    {CHAT}",
    ]


def test_a_resume_is_a_new_span_of_the_same_conversation_even_inside_a_sub_agent(spans):
    agent = Agent(model=ScriptedModel([DELEGATE, WRITE, "Written.", "Finished."]))
    run = agent.run("Go.")
    delegated = ["  execute_tool delegate", "    invoke_agent sub-agent"]
    parked = [RUN, f"  {CHAT}", *delegated, f"      {CHAT}"]
    assert spans.tree() == parked and spans.all[0].attributes["jazz_nb.outcome"] == "awaiting_approval"
    run.approve()
    run = agent.resume(run)
    assert spans.tree() == [*parked, RUN, *delegated, "      execute_tool python", f"      {CHAT}", f"  {CHAT}"]
    assert {span.attributes["gen_ai.conversation.id"] for span in spans.all} == {run.id}
    assert sum(span.attributes["gen_ai.usage.input_tokens"] for span in spans.named(RUN)) == run.usage.input_tokens
    assert spans.events["jazz_nb.answered"]["jazz_nb.approved"] is True


def test_a_call_that_a_kill_cut_off_is_unknown(spans):
    run = play(WRITE)
    cut_inside(run, 1)
    Agent(model=ScriptedModel(lambda _: "Back.")).resume(run)
    assert spans.tree()[4:] == [RUN, "  execute_tool python !unknown", f"  {CHAT}"]


def test_a_stop_ends_the_request_that_is_out(spans):
    released = threading.Event()

    def stalled(messages):
        list_runs()[0].stop()
        released.wait(60)
        return "Too late."

    assert play(stalled).status == "stopped"
    released.set()
    assert [span.attributes["jazz_nb.outcome"] for span in spans.all] == ["stopped", "stopped"]


def test_an_exception_ends_every_span(spans, monkeypatch):
    def full(journal):
        raise StoreError("The disk is full.")

    with pytest.raises(StoreError):
        play(DELEGATE, lambda _: monkeypatch.setattr(Journal, "sync", full) or "Seen.")
    assert [line.partition(" !")[2] for line in spans.tree()] == ["StoreError", "", *["StoreError"] * 3]


def test_a_steps_seed_repeats_no_id_and_a_span_takes_none_of_its_numbers(spans):
    seed = "import random; random.seed(0)"
    assert told(seed, seed, "random.random()")[-1] == str(random.Random(0).random())
    assert len(set(spans.started)) == 8


def test_a_recorded_answer_makes_no_spans(spans):
    first = Agent(model=ScriptedModel([py("1"), "Finished."])).run("Go.", name="once")
    assert Agent(reuse="only").run("Go.", name="once") == first
    assert len(spans.all) == 4


def test_the_caller_makes_the_spans_of_a_batch_and_only_once(spans):
    agent = Agent(model=ScriptedModel([py("n"), "Finished."]))
    for _ in range(2):
        with trace.get_tracer("user").start_as_current_span("caller"):
            runs = agent.map("Go.", [{"n": 1}, {"n": 2}], name="batch")
    item = [f"  {RUN}", f"    {CHAT}", "    execute_tool python", f"    {CHAT}"]
    assert spans.tree() == ["caller", *item, *item, "caller"]
    assert {span.attributes["gen_ai.conversation.id"] for span in spans.named(RUN)} == {run.id for run in runs}
    assert all(span.start_time < span.end_time for span in spans.all)


def with_texts_everywhere(agent, provider, word):
    """Run a script in which each text that a user, a model, a tool or a provider can write has this word."""

    def on_event(event):
        if event.kind == "question":
            event.run.steer(f"{word} steering")
        elif event.kind == "approval_needed":
            event.run.deny(f"{word} denial")

    provider.play(
        Refusal(503, f"{word} fault"),
        Answer(f"{word} remark", [("python", {"code": f"print('{word} result')"})], reasoning=f"{word} thought"),
        code(f"assert not '{word}', '{word} error'"),
        call("ask_user", question=f"{word} question", options=[word, "no"]),
        code(f"open('{word}', 'w')"),
        call("delegate", task=f"{word} task"),
        f"{word} report",
        f"{word} answer",
    )
    settings = {"approval": "risky", "question_timeout": 60, "check_answer": "mark", "on_event": on_event}
    run = agent(**settings, instructions=f"{word} instructions").run(f"{word} request", name=f"{word} name")
    assert run.status == "done", run.answer


@pytest.mark.parametrize("choice", ["", "false", "NO_CONTENT", "EVENT_ONLY"])
def test_no_text_is_sent_unless_the_user_opts_in(spans, agent, provider, monkeypatch, choice):
    monkeypatch.setenv(OPT_IN, choice)
    with_texts_everywhere(agent, provider, "zebra")
    assert len(spans.all) == 14 and "zebra" not in spans.text


@pytest.mark.parametrize("choice", ["true", "SPAN_ONLY", "span_and_event"])
def test_content_has_the_shape_of_the_conventions(spans, agent, provider, monkeypatch, choice):
    monkeypatch.setenv(OPT_IN, choice)
    provider.play(code("6 * 7", "Let me see."), "It is 42.")
    agent().run("Go.")
    whole, first, step, last = (span.attributes for span in spans.all)
    made = {"type": "tool_call", "id": "call_1_0", "name": "python", "arguments": {"code": "6 * 7"}}
    reply = {"role": "assistant", "parts": [{"type": "text", "content": "Let me see."}, made]}
    result = {"role": "tool", "parts": [{"type": "tool_call_response", "id": "call_1_0", "response": "42"}]}
    assert json.loads(first["gen_ai.output.messages"]) == [reply | {"finish_reason": "tool_call"}]
    assert json.loads(last["gen_ai.input.messages"])[2:] == [reply, result]
    assert (step["gen_ai.tool.call.arguments"], step["gen_ai.tool.call.result"]) == ('{"code": "6 * 7"}', "42")
    assert whole["gen_ai.output.messages"] == last["gen_ai.output.messages"]
    assert json.loads(whole["gen_ai.input.messages"])[0]["parts"] == [{"type": "text", "content": "Go."}]
    assert json.loads(whole["gen_ai.tool.definitions"])[0].items() >= {("type", "function"), ("name", "python")}


def test_content_is_masked(spans, agent, provider, monkeypatch):
    monkeypatch.setenv(OPT_IN, "true")
    # A key that only its format gives away. A call that holds a known secret would not be run.
    with_texts_everywhere(agent, provider, "ghp_" + "zebra4f9A1c77e2Kq8Xw3Lm5Rt0Bv6Nd1Hs9Z")
    assert "zebra" not in spans.text
    for text in ("fault", "remark", "thought", "error", "question", "steering", "denial", "task", "report", "answer"):
        assert f"] {text}" in spans.text


@pytest.mark.parametrize("method", ["on_start", "on_end"])
@pytest.mark.parametrize("error", [ConnectionError, SystemExit])
def test_a_broken_processor_is_named_and_does_no_harm(caplog, method, error):
    def broken(*arguments, **options):
        raise error("The collector is gone.")

    with collecting(type("Broken", (SpanProcessor,), {method: broken})()) as spans:
        assert play(DELEGATE, py("1"), "Seen.").status == "done"
        assert len(spans.started) == 8 and (method == "on_start" or len(spans.all) == 8)
    assert "The collector is gone." in caplog.text and caplog.text.count("OpenTelemetry raised") <= 1


def test_a_process_without_a_provider_does_not_import_opentelemetry():
    program = """
import sys
from IPython.core.interactiveshell import InteractiveShell
from jazz_nb.testing import ScriptedModel
shell = InteractiveShell.instance()
shell.run_line_magic("load_ext", "jazz_nb")
shell.push({"m": ScriptedModel([("python", {"code": "1 + 1"}), "Two."])})
shell.run_cell("%%agent --model {m}\\nGo.")
import jazz_nb.models.litellm
print("opentelemetry" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "Two.\nFalse\n"
