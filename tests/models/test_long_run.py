"""The short form of `benchmarks/providers.py`."""

import pytest

from support.long_run import Findings, Scenario
from support.wires import HOSTED, Anthropic, OpenAI, OpenRouter


@pytest.mark.parametrize("kind", HOSTED, ids=lambda kind: kind.__name__)
def test_a_long_run_ends_as_done_and_is_refused_nothing(serve, kind):
    wire = serve(kind)
    run = Scenario(steps=54, figures=10, window=13_000).play(wire)
    found = Findings.of(run, wire)
    assert (found.status, found.steps) == ("done", 54), run.answer
    assert found.compactions >= 2 and found.pressed and found.steered and found.resumed
    assert found.refusals == []
    assert found.cached > 0.6 or kind not in (Anthropic, OpenAI, OpenRouter)
