"""In a notebook: `--into`, the variables that the user takes over, and where a run can be undone."""

from pathlib import Path

import pytest

from jazz_nb import Agent
from jazz_nb.testing import ScriptedModel

from support.provider import call, code
from support.script import py

FORGET = "from jazz_nb import kernel_state as ks\nks.current = ks.KernelState(defaults=ks.current.defaults)"
RESTART = f"{FORGET}\nget_ipython().reset()"
LISTED = "print([change.name for change in _agent.changes])"


def submit(expression):
    return call("submit", expression=expression)


def value(kernel, expression):
    """Looks without leaving a cell that uses the variable."""
    return kernel.run(f"print(eval({expression!r}))").printed


@pytest.mark.parametrize("between", ["pass", FORGET])
def test_into_is_listed_and_undone(kernel, provider, between):
    provider.play(submit("rows[:1]"))
    kernel.run("rows = [1, 2, 3]")
    assert "rows" in kernel.run("%%agent --returns list --into rows\nGo.").shown["text/plain"]
    assert kernel.run(f"{LISTED}; print(rows)").printed == "['rows']\n[1]"
    kernel.run(between)
    assert "Put back: rows" in kernel.run("%agent undo").printed
    assert value(kernel, "rows") == "[1, 2, 3]"


def test_undo_removes_a_new_variable_that_got_the_answer(kernel, provider):
    provider.play("Found.")
    kernel.run("%%agent --into cause\nGo.")
    kernel.run("%agent undo")
    assert value(kernel, "'cause' in globals()") == "False"


def test_a_recorded_answer_that_replaces_a_later_value_can_be_undone(kernel, provider):
    provider.play("Found.")
    kernel.run("%%agent --into cause\nGo.", "a")
    kernel.run("cause = ['my notes']")
    kernel.run("%%agent --into cause\nGo.", "a")
    assert (value(kernel, "cause"), len(provider.seen)) == ("Found.", 1)
    kernel.run("%agent undo")
    assert value(kernel, "cause") == "['my notes']"


def test_run_all_sets_only_the_variable_that_the_cell_now_names(kernel, provider):
    provider.play(submit("rows[:1]"))
    for into in ("rows", "first"):
        kernel.run(RESTART)
        kernel.run("rows = [1, 2, 3]")
        assert not kernel.run(f"%%agent --returns list --into {into}\nGo.").error
    assert (value(kernel, "rows, first"), len(provider.seen)) == ("([1, 2, 3], [1])", 1)


def test_into_does_not_replace_what_undo_could_not_bring_back(kernel, provider):
    provider.play("Found.")
    kernel.run("big = list(range(10_000))")
    error = kernel.run("%%agent --into big --snapshot-limit 1kB --approval risky\nGo.").error
    assert "undo could not bring it back" in error and value(kernel, "len(big)") == "10000"
    kernel.run("del big")
    kernel.run("%agent resume")
    assert value(kernel, "big") == "Found."


@pytest.mark.parametrize(
    ("first", "cell", "second", "asks"),
    [
        ("Tidy up.", "print(len(clean))", "Go on.", True),
        ("Tidy up.", "def report(): return clean", "Go on.", True),
        ("Tidy up.", "%time len(clean)", "Go on.", True),
        ("Tidy up.", "def wash():\n    for clean in []: print(clean)", "Go on.", False),
        ("Make `clean`.", "pass", "Go on.", True),
        ("请生成clean列表", "pass", "Go on.", True),
        ("Tidy up.", "pass", "What is the mean of {clean}?", True),
        ("Tidy up.", "print('clean')\ndef wash(clean): return clean", "Go on.", False),
    ],
)
def test_a_variable_is_the_users_once_they_use_it_or_name_it(kernel, provider, first, cell, second, asks):
    provider.play(code("clean = [1, 2, 3, 4]"), code("clean.pop()"), "Made.", code("clean.pop()"), "Popped.")
    assert not kernel.run(f"%%agent --approval irreversible\n{first}").error
    kernel.run(cell)
    kernel.run(f"%%agent --approval irreversible\n{second}")
    assert kernel.run(LISTED).printed == ("['clean']" if asks else "[]")


def test_a_later_run_asks_before_it_changes_what_the_user_asked_for_but_the_first_does_not(kernel, provider):
    write = code("open('x', 'w').close()")
    provider.play(code("clean = [1, 2, 3]"), write, code("clean.pop()"), "Made.", code("clean.pop()"))
    kernel.run("from jazz_nb import Agent\nagent = Agent(approval='risky', namespace={})")
    kernel.run("import jazz_nb.views.panel as panel; panel.Panel.ask, ask = lambda *_: False, panel.Panel.ask")
    try:
        kernel.run("run = agent.run('Make `clean`.'); run.approve(); agent.resume(run); later = agent.run('Go on.')")
    finally:
        kernel.run("panel.Panel.ask = ask")
    assert value(kernel, "run.status, later.status") == "('done', 'awaiting_approval')"


def test_taking_a_variable_over_does_not_block_its_restore(kernel, provider):
    provider.play(code("clean = [1, 2, 3]"), "Made.", code("clean.pop()"), "Popped.")
    kernel.run("%%agent\nMake `clean`.", "a")
    kernel.run("len(clean)")
    kernel.run("%%agent\nDrop one.", "b")
    shown = kernel.run("%%agent\nMake `clean`.", "a").shown["text/plain"]
    assert value(kernel, "clean") == "[1, 2, 3]" and "Conflict" not in shown


@pytest.fixture
def notebook(kernel):
    """Makes the kernel pass for a new one, of the notebook with this name."""

    def become(name, kernel_id):
        kernel.run(f"import os; os.environ['JPY_SESSION_NAME'] = {str(Path(name).absolute())!r}")
        kernel.run(f"get_ipython().kernel.parent.connection_file = 'kernel-{kernel_id}.json'\n{FORGET}")

    real = value(kernel, "get_ipython().kernel.parent.connection_file")
    yield become
    kernel.run(f"import os; del os.environ['JPY_SESSION_NAME']; get_ipython().kernel.parent.connection_file = {real!r}")


@pytest.fixture
def doubled(kernel, provider, notebook):
    provider.play(code("prices[0] *= 2"), "Doubled.")
    Path("prices.ipynb").touch()
    notebook("prices.ipynb", "one")
    kernel.run("prices = [85]")
    kernel.run("%%agent --name double\nGo.")


@pytest.mark.parametrize("command", ["%agent undo double", "%agent undo double --force"])
def test_undo_is_refused_in_another_notebook_and_is_not_used_up(kernel, notebook, doubled, command):
    notebook("copy.ipynb", "two")
    kernel.run("%%agent --name double --reuse only\nGo.")
    assert "belongs to the notebook prices.ipynb" in kernel.run(command).error
    notebook("prices.ipynb", "three")
    assert not kernel.run(command).error and value(kernel, "prices") == "[85]"


def test_a_copy_of_the_notebook_cannot_put_its_variable_into_the_originals_undo(kernel, provider, notebook):
    provider.play("Found.")
    notebook("a.ipynb", "one")
    kernel.run("notes = [1]")
    kernel.run("%%agent --name job --into notes\nGo.")
    notebook("b.ipynb", "two")
    kernel.run("notes = [7]")
    assert "--fresh" in kernel.run("%%agent --name job --into notes\nGo.").error and value(kernel, "notes") == "[7]"
    notebook("a.ipynb", "one")
    kernel.run("notes = 'Found.'")
    assert not kernel.run("%agent undo job").error and value(kernel, "notes") == "[1]"


def test_a_run_whose_kernel_is_alive_is_not_undone_from_a_script(kernel, provider):
    provider.play(code("prices[0] *= 2"), "Doubled.")
    kernel.run("prices = [85]")
    kernel.run("%%agent --name double\nGo.")
    with pytest.raises(RuntimeError, match="another kernel"):
        Agent(model=ScriptedModel([]), namespace={}).undo("double")
    assert not kernel.run("%agent undo").error and value(kernel, "prices") == "[85]"


@pytest.mark.parametrize(
    ("prompt", "step", "asks"),
    [
        ("What is the mean?", "mean = 7 / len([1, 2])", False),
        ("Set `mean`.", "mean = 7 / len([1, 2])", True),
        ("Make X and y.", "X = [1]", True),
    ],
)
def test_a_number_is_named_only_as_code_and_data_by_any_word(prompt, step, asks):
    agent = Agent(model=ScriptedModel([py(step), "Done."]), namespace={})
    assert [agent.run(prompt).status for _ in range(2)] == ["done", "awaiting_approval" if asks else "done"]


def test_a_renamed_notebook_can_undo_its_run(kernel, notebook, doubled):
    Path("prices.ipynb").rename("new.ipynb")
    notebook("new.ipynb", "two")
    assert "first run `%agent resume" in kernel.run("%agent undo double").error
    kernel.run("%agent resume double")
    assert not kernel.run("%agent undo double").error and value(kernel, "prices") == "[85]"


def test_a_run_on_a_dict_of_its_own_is_not_undone_in_the_kernels_variables(kernel, provider):
    provider.play(code("rows.pop()"), "Popped.")
    kernel.run(
        "from jazz_nb import Agent\nown = {'rows': [1, 2]}\nagent = Agent(namespace=own)\nrun = agent.run('Go.')"
    )
    assert "the dict that it was given" in kernel.run("%agent undo").error
    kernel.run("agent.undo(run)")
    assert value(kernel, "own['rows'], 'rows' in globals()") == "([1, 2], False)"
