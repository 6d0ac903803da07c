"""Generated runs through the real driver, journal and tools, against a model that does its worst."""

import json
import random
import tempfile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from jazz_nb import Agent, list_runs
from jazz_nb.common import prompts
from jazz_nb.models import tokens
from jazz_nb.models.model import Completion, Facts, Model, RawCall
from jazz_nb.record.events import Faulted, Usage

from support.history import check

PRESSURE = (prompts.PACE, prompts.CONSOLIDATE, prompts.FINISH, prompts.CONTINUE, prompts.CLOSING[-40:])


class Adversary(Model):
    def __init__(self, seed, window, density, store):
        self.store, self.steering = store, []
        self.dice, self.window, self.density = random.Random(seed), window, density
        self.requests, self.overflows, self.replies = [], [], 0

    def facts(self):
        return Facts("adversary")

    def size(self, request):
        parts = [json.dumps(request.tools)]
        for message in request.messages:
            parts += [
                message["content"] or "",
                *(call["function"]["arguments"] for call in message.get("tool_calls", ())),
            ]
        return int(self.density * sum(tokens.count(part) + 3 for part in parts))

    def answer(self, request):
        self.requests.append(request)
        dice, size = self.dice, self.size(request)
        if dice.random() < 0.1:
            self.steering.append(f"Steering {len(self.steering)}.")
            list_runs(self.store)[0].steer(self.steering[-1])
        if size > self.window:
            self.overflows.append(self.replies)
            yield Faulted(
                cause="overflow", text="Too long.", **dice.choice([{}, {"window": self.window, "sent": size}])
            )
        elif dice.random() < (0.1 if request.tools else 0.3):
            yield Faulted(cause="fatal" if dice.random() < 0.03 else "transient", text="Down.")
        else:
            self.replies += 1
            text, calls = self.reply() if request.tools else ("Notes. " * dice.choice([0, 5, 50, 5_000]), [])
            yield Completion(text=text, calls=calls, usage=Usage(input_tokens=size, output_tokens=10))

    def reply(self):
        dice = self.dice
        if dice.random() < 0.1:
            return dice.choice(
                ["", "Let me check the logs.", '<tool_call>{"name": "python", "arguments": {"code": "1"}}']
            ), []
        remark = dice.choice(["", f"See req-{dice.getrandbits(40):x}.", "word " * dice.choice([10, 300, 300, 6_000])])
        return remark, [self.call() for _ in range(dice.choice([1, 1, 1, 2, 3, 12]))]

    def call(self):
        dice = self.dice
        name, arguments = dice.choice(
            [("python", json.dumps({"code": f"print('{dice.random()} ' * {dice.choice([1, 30, 100, 3_000])})"}))] * 6
            + [("python", '{"code": "1 / 0"}'), ("python", '{"code": '), ("nothing", "{}"), ("wait", '{"seconds": 0}')]
            + [("search_result", '{"pattern": "0"}'), ("read_result", '{"ref": "r1"}')]
        )
        return RawCall(dice.choice(["", "same", f"id{dice.random()}"]), name, arguments)


@pytest.mark.usefixtures("hurried")
@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    seed=st.integers(0, 10**6),
    window=st.integers(2_000, 40_000),
    promised=st.sampled_from([1, 1, 1, 5]),
    density=st.sampled_from([0.7, 1, 1.8]),
    compact_at=st.sampled_from([0.3, 0.65, 0.65, 0.99]),
    iterations=st.integers(1, 30),
)
def test_every_request_is_valid_and_fits_and_every_run_ends(seed, window, promised, density, compact_at, iterations):
    with tempfile.TemporaryDirectory() as store:
        model = Adversary(seed, window, density, store)
        options = {"context_window": window * promised, "warn_at": compact_at - 0.15, "compact_at": compact_at}
        run = Agent(model=model, max_iterations=iterations, store=store, approval="never", **options).run(
            "The request."
        )
        history = run.messages

    assert (
        run.status in ("done", "iteration_capped", "stalled", "empty")
        or "Down." in run.answer
        or "fill the window" in run.answer
    )
    assert run.answer and run.iterations <= iterations
    for request in model.requests:
        check(request.messages)
        assert not request.tools or request.messages[1]["content"].endswith("The request.")
    for messages in [history, *(request.messages[:-1] for request in model.requests)]:
        assert not any(text in (message["content"] or "") for message in messages for text in PRESSURE)
    heard = [message["content"] for message in history if (message["content"] or "").startswith("Steering")]
    assert heard == model.steering[: len(heard)] and (heard == model.steering or run.status != "done")
    if promised == 1:
        assert not any(model.overflows), "once a reply has calibrated the count, every request fits"
