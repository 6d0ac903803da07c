import re
import threading
import uuid
from itertools import count, pairwise

import pytest

from jazz_nb import Agent
from jazz_nb.common import prompts
from jazz_nb.loop import summarizer
from jazz_nb.models import tokens
from jazz_nb.record import identifiers
from jazz_nb.testing import ScriptedModel

from support.provider import Answer, Refusal, busy, call, code
from support.script import fired, notices, py

pytestmark = pytest.mark.usefixtures("hurried")


def an_id(number):
    return str(uuid.uuid5(uuid.NAMESPACE_OID, str(number)))


def requests(provider, summaries):
    return [seen for seen in provider.seen if seen.is_summary == summaries]


def test_a_cycle_is_a_warning_then_a_summary_then_a_word_to_go_on(agent, provider):
    numbers = count(1)
    provider.play(busy(150, summary=lambda seen: f"Notes {next(numbers)}."))
    run = agent(context_window="8k", max_iterations=60, price={"input": 1, "output": 0}).run("Find the cause.")
    cycle = [kind for kind in fired(run) if kind in ("context_warning", "compaction", "no_compression")]
    assert cycle[:6] == ["context_warning", "compaction"] * 3
    assert run.iterations == 60 and run.cost_usd == pytest.approx(sum(seen.tokens for seen in provider.seen) * 1e-6)
    for before, after in pairwise(provider.seen):
        if before.is_summary and not after.is_summary:
            assert after.said("user")[0].endswith("Find the cause.")
            assert after.notes[-1] in (
                prompts.CONTINUE,
                provider.seen[-1].notes[-1],
            )
            assert after.results and after.tokens < 0.5 * 8_000
    first, second, *_ = requests(provider, summaries=True)
    assert [message["role"] for message in first.messages] == ["system", "user"] and first.body["temperature"] == 0
    assert "step 7919 " in first.text and "Notes 1." in second.text and "step 7919 " not in second.text
    assert all(seen.text.count(prompts.CONTEXT_WARNING) <= 1 for seen in provider.seen)


def test_an_identifier_outlives_a_summary_that_kept_it_and_one_that_did_not(agent, provider):
    notes = iter(["The culprit is INC-4471, and INC-99 is not."])
    provider.play(
        code("1", "Suspect INC-4471 at 14:05.\nNot INC-447."), busy(150, lambda seen: next(notes, "Things happened."))
    )
    agent(context_window="8k", max_iterations=60).run("Go.")
    summaries = list(dict.fromkeys(seen.notes[0] for seen in provider.seen if prompts.SUMMARIZED in seen.text))
    assert "Not INC-447." in summaries[0], "a longer id in the summary does not stand for this one"
    assert summaries[-1].endswith("Not INC-447.\nSuspect INC-4471 at 14:05.")


def test_compacted_history_stays_searchable(agent, provider):
    work = busy(150)
    provider.play(
        lambda seen: (
            call("search_result", pattern="step 15838")
            if prompts.CONTINUE in seen.text
            else "ok"
            if "Matches" in seen.text
            else work(seen)
        )
    )
    agent(context_window="8k").run("Go.")
    assert (
        "step 15838" not in provider.seen[-2].text and "[r2 offset=0] step 15838 lorem" in provider.seen[-1].results[-1]
    )


def test_a_small_summarizer_reads_all_of_the_history_in_chunks(agent, provider):
    provider.play(busy(900, summary=lambda seen: " ".join(re.findall(r"step \d+", seen.said("user")[0]))))
    run = agent(context_window="40k", summary_model="openai/gpt-4", max_iterations=30).run("Go.")
    chunks = requests(provider, summaries=True)
    assert len(chunks) > 2 * fired(run).count("compaction") > 0 and max(seen.tokens for seen in chunks) < 8_192
    assert all(f"step {n * 7919}" in provider.seen[-1].text for n in range(1, 30))


@pytest.mark.parametrize("failure", [Refusal(500), Refusal(401), "", Answer("Slow", hold=threading.Event())])
def test_after_three_failed_summaries_the_agent_is_told_and_only_a_trim_drops_anything(
    agent, provider, failure, monkeypatch
):
    monkeypatch.setattr(summarizer, "SECONDS", 1)
    provider.play(code("1", f"Suspect {an_id(1)}."), busy(150, failure), window=8_000)
    run = agent(context_window="8k", max_iterations=40).run("Go.")
    assert (len(requests(provider, summaries=True)), provider.overflows, run.status) == (3, 0, "iteration_capped")
    told = [seen for seen in provider.seen if "compression is unavailable" in seen.text]
    assert "step 7919 " in told[0].text and told[-1] is provider.seen[-1]
    assert all("step 7919 " in seen.text or prompts.TRIMMED in seen.text for seen in told)
    assert "trim" in fired(run) and an_id(1) in provider.seen[-1].text


def test_a_summary_that_fails_twice_is_still_made(agent, provider):
    attempts = count(1)
    provider.play(busy(150, lambda seen: Refusal(503) if next(attempts) % 3 else "Notes."))
    run = agent(context_window="8k", max_iterations=50).run("Go.")
    assert fired(run).count("compaction") >= 2 and "no_compression" not in fired(run)


@pytest.mark.parametrize("says_its_size", [True, False])
def test_the_real_window_is_learned_from_an_overflow(agent, provider, says_its_size):
    work = busy(150)

    def vague(seen):
        return Refusal(400, "The context window was exceeded.") if seen.tokens > 8_000 else work(seen)

    provider.play(work, window=8_000) if says_its_size else provider.play(vague)
    run = agent(context_window="100k", max_iterations=60).run("Go.")
    assert (run.status, fired(run).count("smaller_window")) == ("iteration_capped", 1)
    assert 6_000 < run._handle.state.limits.window <= 8_000


def test_a_request_that_can_never_fit_fails_with_the_reason(agent, provider):
    provider.play("ok", window=2_000)
    run = agent().run("word " * 3_000)
    assert (run.status, provider.overflows) == ("failed", 1) and "larger window" in run.answer


def test_a_summary_model_of_another_provider_does_not_get_the_api_base(agent):
    from jazz_nb.models import choice

    def bases(**settings):
        return [
            (model._name, model._settings.api_base) for model in choice.connect(agent(**settings)._settings).summarizers
        ]

    assert bases(summary_model="mistral/mistral-small-latest") == [("mistral/mistral-small-latest", None)]
    assert [name for name, _ in bases()] == ["openai/mock"]
    assert [name for name, _ in bases(api_base=None)] == [choice.PROVIDERS["openai"].small, "openai/mock"]


def noting(every, iterations, **settings):
    steps = count(1)

    def script(messages):
        step = next(steps)
        remark = [f"Suspect: {an_id(step)}"] if step % every == 0 else []
        return [*remark, py(f"print({step}, 'lorem ipsum ' * 100)")] if step < iterations else "Finished."

    run = Agent(model=ScriptedModel(script), max_iterations=2 * iterations, **settings).run("Go.")
    assert (run.status, run.iterations) == ("done", iterations)
    return run, [an_id(step) for step in range(every, iterations, every)]


def test_a_thousand_iterations_in_32k_keep_every_identifier_that_was_noted():
    run, noted = noting(every=6, iterations=1_000, context_window=32_000)
    text = "\n".join(message["content"] or "" for message in run.messages)
    assert fired(run).count("compaction") > 10 and [word for word in noted if word not in text] == []
    assert tokens.count(run.messages[2]["content"].partition(prompts.PUT_BACK)[2]) <= 0.15 * 32_000


def test_past_their_share_the_newest_identifiers_stay_and_the_loss_is_told():
    run, noted = noting(every=1, iterations=120, context_window=8_000)
    kept = run.messages[2]["content"].partition(prompts.PUT_BACK)[2]
    found = [word for word in noted if word in kept]
    assert " ".join(found) in " ".join(noted) and noted[0] not in found and f"Suspect: {found[-1]}" in kept
    assert tokens.count(kept) <= 0.15 * 8_000 and "no room" in kept
    assert any("no room for" in notice.text for notice in notices(run))


@pytest.mark.parametrize(
    "word",
    [
        *["3f2b8c1e-9d4a-4e6b-8a7c-5d1e2f3a4b5c", "9fceb02", "INC-4471", "req_8Hx2k", "#1234", "cart-5f8b576878-slnpb"],
        *[
            "/var/log/app.log",
            "./out",
            "../a/b",
            "data/raw.csv",
            r"C:\logs\a.txt",
            "s3://bucket/key",
            "https://example.com/a?b=1&c=2",
        ],
        *[
            "2026-03-02T14:05:33.120Z",
            "2026-03-02 14:05:33",
            "14:05",
            "2026-03-02",
            "10.0.3.17",
            "v1.2.3",
            "1742214812400",
        ],
    ],
)
def test_an_identifier_is_found_whole(word):
    for frame in ("See {}.", "(`{}`)", "**{}**, then", "id: {}"):
        assert identifiers.find(frame.format(word)) == [word]


def test_ordinary_prose_has_no_identifiers():
    assert (
        identifiers.find(
            "The p95 rose 2.5x, e.g. to 250ms in 30-minute bins and/or 1,200 rows. I/O is 45.67% well-known."
        )
        == []
    )
