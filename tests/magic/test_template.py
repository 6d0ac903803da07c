import pytest
from hypothesis import given
from hypothesis import strategies as st

from jazz_nb.common.template import expand

VALUES = {"a": "1", "b": "{a}", "df.shape": "(2, 3)", "été": "summer"}


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{a} and ({a})", "1 and (1)"),
        ("{b}", "{a}"),
        ("{df.shape}", "(2, 3)"),
        ("{été}", "summer"),
        ("{{a}}", "{a}"),
        ("请分析{a}的值和{{a}}", "请分析1的值和{a}"),
        ("データー{a}を 값은{a}입니다 ค่า{a}", "データー1を 값은1입니다 ค่า1"),
        ("`x` {a} `y`", "`x` 1 `y`"),
        ("a lone ` and {a}", "a lone ` and 1"),
        ("one `\n\n{a} `", "one `\n\n1 `"),
        ("```\n{a}\n```\n{a}", "```\n{a}\n```\n1"),
        ('{"key": {a}}', '{"key": 1}'),
    ],
)
def test_a_variable_in_braces_is_replaced_once(template, expected):
    assert expand(template, VALUES.get) == expected


@pytest.mark.parametrize(
    "text",
    [
        r"\frac{a}{a} x^{a} y_{a} 2{a}",
        "${a} $a",
        "é{a} ж{a} 值_{a} 值`{a}`",
        'up{job="api"} {"a": {"b": 1}}',
        "{missing} {{pod}} {df.nothing} { a } {a!r} {a:>3} {} { }",
        "`{a}` ``{a} ` {a}``",
        "```python\nprint(f'{a}')\n\n{a}",
    ],
)
def test_everything_else_arrives_unchanged(text):
    assert expand(text, VALUES.get) == text


@given(st.text("ab{}`$\n ._\\"))
def test_without_variables_no_text_changes(text):
    assert expand(text, lambda _: None) == text
