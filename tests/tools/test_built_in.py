"""A built-in tool that says nothing of its traits is taken for a risky one."""

import pytest

from jazz_nb import Agent
from jazz_nb.record.events import READ_ONLY, RISKY
from jazz_nb.testing import ScriptedModel
from jazz_nb.tools import toolbox
from jazz_nb.tools.define import Parameters, Tool

from support.script import play
from support.store import cut_inside


@pytest.fixture
def add_tool(monkeypatch):
    def add(**traits):
        calls = []

        def ring(arguments, invocation):
            calls.append(invocation.call.step)
            return invocation.finished("Rang.")

        monkeypatch.setattr(toolbox, "BUILT_IN", (*toolbox.BUILT_IN, Tool("ring", "Ring.", Parameters, ring, **traits)))
        return calls

    return add


@pytest.mark.parametrize(("traits", "status"), [({}, "awaiting_approval"), ({"traits": READ_ONLY}, "done")])
def test_a_new_tool_asks_unless_it_is_read_only(add_tool, traits, status):
    calls = add_tool(**traits)
    assert play(("ring", {}), approval="risky").status == status
    assert len(calls) == (status == "done")


@pytest.mark.parametrize(("traits", "times"), [(RISKY, 1), (READ_ONLY, 2)])
def test_a_new_tool_is_repeated_after_a_crash_only_if_it_is_read_only(add_tool, traits, times):
    calls = add_tool(traits=traits)
    cut_inside(run := play(("ring", {})), 1)
    assert Agent(model=ScriptedModel(lambda messages: "Back."), approval="never").resume(run).status == "done"
    assert len(calls) == times
