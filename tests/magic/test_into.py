"""A run remembers its `--into`."""

import pytest

from support.provider import Refusal

RESTART = "kernel_state.current = kernel_state.KernelState(defaults=kernel_state.current.defaults)"


@pytest.mark.parametrize("between", ["pass", f"from jazz_nb import kernel_state\n{RESTART}"], ids=["same", "restarted"])
@pytest.mark.parametrize("command", ["resume", "rerun"])
def test_going_on_sets_the_cells_variable(kernel, provider, command, between):
    provider.play(Refusal(401), "found")
    assert "To go on: %agent resume " in kernel.run("%%agent --into cause\nGo.").error
    kernel.run(between)
    assert not kernel.run(f"%agent {command}").error
    assert kernel.run("print(cause)").printed == "found"


def test_the_variable_that_was_named_last_gets_the_answer(kernel, provider):
    provider.play(Refusal(401), Refusal(401), "found")
    kernel.run("%%agent --into first\nGo.")
    kernel.run("%agent resume --into second")
    kernel.run(f"from jazz_nb import kernel_state\n{RESTART}")
    kernel.run("%agent resume")
    assert kernel.run("print(second, 'first' in dir())").printed == "found False"


def test_a_cell_that_only_shows_its_report_can_name_another_variable(kernel, provider):
    provider.play("", "", "found")
    kernel.run("%%agent --into first\nGo.", "a")
    assert "empty" in kernel.run("%%agent --into second\nGo.", "a").error
    kernel.run("%agent resume")
    assert kernel.run("print(second, 'first' in dir())").printed == "found False"
