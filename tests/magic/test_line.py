from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jazz_nb.commands.magic import line
from jazz_nb.common.errors import UsageError

OPTIONS = line.CELL_OPTIONS


@pytest.mark.parametrize(
    ("typed", "flags"),
    [
        ("", {}),
        ("--max-cost $2  # don't overspend", {"max_cost": "$2"}),
        ("--max_cost=2 --NEW", {"max_cost": "2", "new": ""}),
        (r"--store C:\Users\me\runs\ --name bob's#1", {"store": "C:\\Users\\me\\runs\\", "name": "bob's#1"}),
        (r'--store "C:\My Runs\"', {"store": "C:\\My Runs\\"}),
        ("--instructions 'Don't guess # ever' --name=\"a b\"", {"instructions": "Don't guess # ever", "name": "a b"}),
        ("—name “pasted from a doc”", {"name": "pasted from a doc"}),
        ('--name "--new"', {"name": "--new"}),
        ('--price {"input": 1, "output": 2}', {"price": '{"input": 1, "output": 2}'}),
        ("--stream --into x", {"stream": "on", "into": "x"}),
        ("--stream off", {"stream": "off"}),
        ("--allow 'kubectl get' --allow var:df", {"allow": "kubectl get,var:df"}),
    ],
)
def test_a_line_is_read_as_it_was_meant(typed, flags):
    assert line.parse(typed, OPTIONS) == line.Parsed(flags, [])


@pytest.mark.parametrize(
    ("typed", "complaint"),
    [
        ("--max-iteration 5", "Did you mean --max-iterations"),
        ("--into", "needs a value"),
        ("--into --new", "needs a value"),
        ("--new=no", "takes no value"),
        ("--name 'open", "never closed"),
        ("--price {1 --new", "never closed"),
    ],
)
def test_a_wrong_line_names_the_cause(typed, complaint):
    with pytest.raises(UsageError, match=complaint):
        line.parse(typed, OPTIONS)


@given(st.lists(st.sampled_from([*" =-#'\"[]{}\\x", "--name", "--new", "--stream"])).map("".join))
def test_any_line_is_read_or_refused(typed):
    with suppress(UsageError):
        assert line.parse(typed, OPTIONS).flags.keys() <= OPTIONS.keys()
