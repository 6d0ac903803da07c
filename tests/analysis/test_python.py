"""What the text of a step says that it loads and binds."""

import pytest

from jazz_nb.analysis.python import read


@pytest.mark.parametrize(
    ("code", "loads", "binds", "may_bind"),
    [
        ("x = y", "y", "x", ""),
        ("x += 1", "x", "x", ""),
        ("x[k] = 1", "x k", "", ""),
        ("x: int", "int", "", ""),
        ("del x", "", "x", ""),
        ("if a:\n    x = 1", "a", "", "x"),
        ("if a:\n    x = 1\nelse:\n    x = x", "a x", "x", ""),
        ("if a:\n    x = 1\nelse:\n    raise E", "a E", "x", ""),
        ("for i in a:\n    x = i", "a", "", "i x"),
        ("while a:\n    y = x\n    x = 1", "a x", "", "x y"),
        ("with a as f:\n    x = f", "a", "f x", ""),
        ("with suppress(E):\n    x = 1", "suppress E", "", "x"),
        ("try:\n    x = f()\nexcept E as e:\n    x = e", "f E", "x", "e"),
        ("try:\n    x = f()\nfinally:\n    y = x", "f x", "x y", ""),
        ("match a:\n    case [x, *rest]:\n        y = x", "a", "", "x rest y"),
        ("x = [x for x in x if y]", "x y", "x", ""),
        ("a and (x := 1)", "a", "", "x"),
        ("f = lambda x, k=k: x + y", "k y", "f", ""),
        ("import a.b, c as d", "", "d", "a"),
        ("@wrap\ndef f(x=y):\n    return z", "wrap y", "f", ""),
        ("class A(B):\n    x = 1\n    y = x + z", "B z", "A", ""),
        ("%time x = y", "get_ipython y", "x", ""),
        ("%timeit -n 3 -r2 x = y", "get_ipython y", "", "x"),
        ("%prun -q -s cumulative rows.sort()", "get_ipython rows", "", ""),
        ("%%capture --no-stderr out\nx = 1\ny = x", "get_ipython", "out x y", ""),
        ("if a:\n    %time x = y", "a get_ipython y", "", "x"),
    ],
)
def test_a_statement_loads_and_binds(code, loads, binds, may_bind):
    (statement,) = read(code).statements
    assert (statement.loads, statement.binds) == (set(loads.split()), set(binds.split()))
    assert statement.may_bind - statement.binds == set(may_bind.split())


def test_the_globals_of_a_function_are_deferred():
    code = "def f(a):\n    global n\n    n = b = a + c\n    def g():\n        return b + d"
    assert read(code).statements[0].defers == {"n", "c", "d"}


def test_a_store_in_a_branch_hides_no_later_read():
    assert read("if strict: rate = 1\nrate = rate * 100").loads == {"strict", "rate"}
    assert read("rate = 1\nrate = rate * 100").loads == set()


def test_a_key_names_no_variable_and_a_query_may():
    (statement,) = read("df['total'].query(f'n > @cut and {x}')").statements
    assert (statement.quoted, "n > @cut and *" in statement.strings) == ({"n", "cut", "and"}, True)


@pytest.mark.parametrize(("code", "hides"), [("é;", True), ("(x\n) ;  # no", True), ("x  # ;", False), ("x; y", False)])
def test_a_semicolon_hides_the_value(code, hides):
    assert read(code).hides_its_value == hides


@pytest.mark.parametrize("code", ["x = (", "\0", "'\ud800'", "(" * 500, "!ls\n" * 5_000], ids=range(5))
def test_code_that_cannot_be_read_has_a_problem(code):
    assert read(code).problem and not read(code).statements


def test_a_very_long_sum_and_a_long_chain_of_branches_are_read():
    assert read("x = " + " + ".join(["a"] * 900)).loads == {"a"}
    assert read("if a: x = 0\n" + "elif b: x = 1\n" * 600 + "else: x = 2").statements[0].binds == {"x"}
