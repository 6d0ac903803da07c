"""A bare `pytest` runs what the table of slow tests says, and CI runs the rest."""

import re
from pathlib import Path

from support.selection import BY_DEFAULT

TESTS = Path(__file__).parent
CI = TESTS.parent / ".ci/run"


def test_each_line_of_the_table_names_a_test():
    tests = [
        f"{module.relative_to(TESTS).as_posix()}::{function}"
        for module in TESTS.rglob("test_*.py")
        for function in re.findall(r"^def (test_\w+)", module.read_text(encoding="utf-8"), re.MULTILINE)
    ]
    stale = [line for line in BY_DEFAULT if not any(test.startswith(line) for test in tests)]
    assert stale == [], "Correct or delete these lines of tests/support/selection.py."


def test_ci_runs_all_that_a_bare_pytest_leaves_out(pytestconfig):
    (rest,) = re.findall(r'pytest -n 2 -m "(.+)"$', CI.read_text(), re.MULTILINE)
    assert pytestconfig.getini("default_selection") == f"not ({rest})"
