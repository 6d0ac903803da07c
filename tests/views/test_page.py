"""What arrives in an exported page."""

import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jazz_nb.views.markup import from_markdown

from support.displays import QUERY, rich_run
from support.hostile import HOSTILE, dangers


def typeset(source):
    return from_markdown(source, typeset=True)


def words(page):
    return html.unescape(re.sub("<[^>]*>", "", page)).replace("\xa0", " ").strip()


def test_code_prices_links_and_arguments_arrive_whole_and_formulas_typeset():
    page = rich_run().export("out.html").read_text(encoding="utf-8").partition("<script nonce")[0]
    assert all(part in words(page) for part in ("$5 now and $7 at peak", "if a < b and c: print('$x')", QUERY))
    assert 'href="https://example.com/a?b=1&amp;c=2"' in page
    assert page.count("<math") == 3 and "\\frac" not in words(page).replace('Math(r"\\frac', "")
    assert not dangers(page)


def test_a_styled_table_is_drawn_and_what_cannot_be_is_named():
    page = rich_run().export("out.html").read_text(encoding="utf-8").partition("<script nonce")[0]
    assert re.search(r"<td[^>]*background-color: ?yellow[^>]*>1399<", page)
    named = re.findall(r"\[A (.*?)(?:, which is not drawn| is not shown)", words(page))
    assert named == ["display", "display of the type application/pdf"]
    assert re.findall(r'<figure class="(\w+)"', page) == ["plotly", "vega"]


@pytest.mark.parametrize(
    ("source", "drawn"),
    [
        (r"\(5% + x\)", "5%+x"),
        (r"$\text{if x<y, 5\% of \$3}$", "if x<y, 5% of $3"),
        (r"$\boxed{a}$", "a"),
        (r"\begin{aligned} a &= 1 \\ b &= 2 \end{aligned}", "a=1b=2"),
    ],
)
def test_a_formula_loses_nothing(source, drawn):
    assert "<math" in typeset(source) and words(typeset(source)) == drawn


@pytest.mark.parametrize("tex", [r"\unheard{x}", r"\cancel{x}", r"x^1^2", r"\href{javascript:x}{y}"])
def test_a_formula_that_cannot_be_drawn_whole_is_its_source(tex):
    assert typeset(f"${tex}$").strip() == f"<p><code>{tex}</code></p>"


@given(st.lists(st.sampled_from([HOSTILE, r"\text{", r"\color{", r"\hspace{", "}", '"', "&lt;", "<"])).map("".join))
def test_no_formula_smuggles_a_tag(tex):
    assert not dangers(typeset(rf"\(\text{{{tex}}}\) and \({tex}\)"))
