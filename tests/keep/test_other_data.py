"""Logic that had nothing to do on the run's data is kept, since other data will need it. Looks are still dropped."""

import pytest

from jazz_nb.code_to_keep.kept_code import KeptCode

from support.script import play, py

CELL = "import numpy as np, pandas as pd\ndf = pd.DataFrame({{'id': {}, 'x': {}}})\n"
TIDY = CELL.format([1, 2, 3], [10.0, 20.0, 30.0])
UNTIDY = CELL.format([3, 3, 1, 2], [500.0, 500.0, -7.0, 20.0])
LOOKS = "df.head()", "print(df.shape)\ndf.describe()\ndf.info()"


def after(*sources):
    exec("\n".join(sources), namespace := {"__name__": "__main__"})
    return namespace


def kept(steps, cell="", names=("out",), answer="Finished."):
    run = play(*map(py, steps), answer, namespace=after(TIDY, cell))
    return KeptCode(run._handle, names).unverified


def assert_works_on_other_data(steps, cell=""):
    code = kept([*steps[:-1], *LOOKS, steps[-1]], cell)
    expected = after(UNTIDY, cell, *steps)["out"]
    assert after(UNTIDY, cell, code)["out"] == expected, code
    assert not any(look in code for look in ("head", "shape", "describe", "info")), code


@pytest.mark.parametrize(
    "steps",
    [
        ["d = df.copy()", "if d.id.duplicated().any():\n    d = d.drop_duplicates('id')", "out = d.x.sum()"],
        ["state = 'healthy'", "if df.x.sum() > 100:\n    state = 'over budget'", "out = state"],
        ["top = 100", "for v in df.x:\n    if v > top:\n        top = v", "out = top"],
        ["n = df.x.sum()", "while n > 100:\n    n = n / 2", "out = n"],
        ["ok = True", "try:\n    df.set_index('id').loc[3].x.item()\nexcept ValueError:\n    ok = False", "out = ok"],
        ["size = 'small'", "match len(df):\n    case 4:\n        size = 'large'", "out = size"],
        ["last = None", "for last in df.x[df.x < 0]:\n    pass", "out = last"],
        ["n = 0", "if len(df) > 3:\n    n = len(df)\nelse:\n    n = 0", "out = n"],
        ["rate = 2", "if len(df) < 4:\n    rate = 1\n    n = 0\nelse:\n    n = rate * 5", "out = n"],
    ],
)
def test_a_branch_that_was_not_taken_is_kept(steps):
    assert_works_on_other_data(steps)


def test_what_every_branch_binds_anew_is_a_wrong_turn():
    step = "if len(df) > 3:\n    out = 1\nelif len(df):\n    out = 2\nelse:\n    raise ValueError"
    assert kept(["out = 0", step]) == step


def test_a_variable_of_the_users_that_only_a_branch_sets_can_be_named_and_is_an_input():
    step = "if df.x.sum() > 100:\n    state = 'over budget'"
    code = play(py(step), namespace=after(TIDY, "state = 'healthy'")).code("state")
    assert code.startswith("# Verified") and code.endswith(f"# It needs df, state.\n{step}\n")


def test_a_change_that_was_not_needed_does_not_drop_the_printing():
    steps = "if df.id.duplicated().any():\n    df = df.drop_duplicates()", "print(df.x.sum() * 7)"
    assert kept(steps, names=(), answer="It is 420.") == "\n\n".join(steps)
