"""A run with a bit of everything, resumed from every position in its journal."""

import shutil
from itertools import count
from pathlib import Path

from jazz_nb import list_runs, open_run, step_id, tool

from support.provider import Answer, call, code
from support.store import cut, events

STEER = "Mind the euro accounts."
LONG = "print({!r}, 'lorem ipsum ' * 130)"
SCRIPT = [
    Answer("Three at once.", [("note", {"label": label}) for label in "abc"]),
    code("done.append('d'); total = 3"),
    call("page", label="e"),
    call("delegate", task="Look closer."),
    call("page", label="f"),
    "The sub-agent's findings.",
    *(code(LONG.format(number)) for number in range(7)),
    Answer("Mixed.", [("note", {"label": "g"}), ("page", {"label": "h"}), ("note", {"label": "i"})]),
    "All done.",
]


class Stage:
    def __init__(self, agent, provider, store, replies=0):
        self.done, self.keys, self.summaries, self._store = [], {}, 0, store
        self._replies, self._steers = count(replies), replies == 0
        provider.play(self.answer)

        def act(label):
            self.done.append(label)
            self.keys[label] = step_id()

        @tool(risk="low")
        def note(label: str) -> None:
            act(label)

        @tool
        def page(label: str) -> None:
            act(label)

        self.agent = agent(
            store=store,
            tools=[note, page],
            namespace={"done": Log(self.done)},
            approval="risky",
            allow="var:done",
            context_window=7_000,
            on_event=lambda event: event.kind == "approval_needed" and event.run.approve(event.step),
        )

    def answer(self, seen):
        if seen.is_summary:
            self.summaries += 1
            return "So far, so good."
        number = next(self._replies)
        if number == 1 and self._steers:
            list_runs(self._store)[0].steer(STEER)
        return SCRIPT[number]


class Log:
    """Outside the run's reach, as a real effect is: a snapshot does not bring its entries back."""

    def __init__(self, entries):
        self.append = lambda label: entries.append(label)


def labels(prefix):
    """Of the effects that had started."""
    calls = {call.step: call for event in prefix if event.kind == "replied" for call in event.calls}
    started = (calls[event.step] for event in prefix if event.kind == "call_started")
    return {call.arguments.get("label") or ("d" if "done" in (call.code or "") else "") for call in started} - {""}


def test_no_effect_and_no_finished_request_repeats_wherever_the_journal_ends(agent, provider):
    first = Stage(agent, provider, "whole")
    whole = first.agent.run("Go.")
    record = events(whole)
    kinds = [event.kind for event in record]
    assert whole.status == "done" and sorted(first.done) == list("abcdefghi")
    assert {"compacted", "steered", "answered", "delegated"} <= set(kinds)

    for position in range(2, len(record)):
        prefix, before = record[:position], kinds[:position]
        shutil.copytree("whole", store := Path(f"cut{position}"))
        cut(store / "runs" / whole.id / "journal.db", position)
        assert open_run(whole.id, store).status == "crashed"

        stage = Stage(agent, provider, store, before.count("replied"))
        run = stage.agent.resume(whole.id)

        after = [event.kind for event in events(run)]
        assert (run.status, run.answer, provider.invalid) == ("done", "All done.", []), position
        assert sorted([*labels(prefix), *stage.done]) == list("abcdefghi"), position
        assert stage.keys.items() <= first.keys.items(), position
        assert len(provider.seen) - stage.summaries == len(SCRIPT) - before.count("replied"), position
        assert stage.summaries == after.count("summarized") - before.count("summarized"), position
        assert after.count("answered") == kinds.count("answered"), position
        assert "steered" not in before or [m["content"] for m in run.messages].count(STEER) == 1, position
