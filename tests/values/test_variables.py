import numpy as np
import pandas as pd
import pytest

from jazz_nb.models import tokens
from jazz_nb.values.variables import describe, value_as_text


class Remote:
    """Like a lazy frame, which starts a job when it is looked at."""

    def __getattr__(self, name):
        raise SystemExit(f"{name} was read")

    def __len__(self):
        raise SystemExit("it was measured")


def lookup(host, token="secret"):
    """Find a host."""


@pytest.mark.parametrize(
    ("value", "description"),
    [
        (pd.DataFrame({"ms": [1.5, 2], "n": [1, 2]}), "pandas.DataFrame, 2 rows × 2 columns: ms (float64), n (int64)"),
        (pd.Series([1.0]), "pandas.Series, shape (1,), float64"),
        (np.zeros((3, 4)), "numpy.ndarray, shape (3, 4), float64"),
        ("secret", "str of 6 characters"),
        ({"secret": 1}, "dict of 1 item"),
        (4711, "int"),
        (lookup, "function(host, token) Find a host."),
    ],
)
def test_a_description_has_the_shape_and_no_contents(value, description):
    assert describe(value) == description


def test_describing_runs_none_of_the_objects_code():
    assert describe(Remote()).endswith("Remote")


def test_a_small_value_is_spelled_out_and_a_large_one_described():
    namespace = {"s": "as is", "n": [1, 2], "raw": "x" * 10**6, "df": pd.DataFrame({"ms": range(10**4)}), "kind": int}
    assert [value_as_text(namespace, path) for path in ("s", "n", "df.shape", "kind")] == [
        "as is",
        "[1, 2]",
        "(10000, 1)",
        "<class 'int'>",
    ]
    assert value_as_text(namespace, "raw") == "`raw` (str of 1,000,000 characters)"
    assert value_as_text(namespace, "df").startswith("`df` (pandas.DataFrame, 10,000 rows")
    assert value_as_text(namespace, "df.nothing") is value_as_text(namespace, "nothing") is None


def test_a_crowded_namespace_is_bounded_and_starts_with_what_the_prompt_names(agent, provider):
    wide = pd.DataFrame(np.zeros((1, 5_000))).add_prefix("sensor_")
    agent(namespace={"wanted": 1, "wide": wide} | {f"v{n}": n for n in range(5_000)}).run("Look at wanted.")
    (request,) = provider.seen[0].said("user")
    assert tokens.count(request) < 2_100
    assert "more variables left out" in request
    assert request.index("- wanted: int") < request.index("sensor_0") < request.index("- v4999: int")
