"""A model's Markdown, as the renderers of Jupyter read it once it has been written anew."""

import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from nbconvert.filters.markdown_mistune import markdown2html_mistune

from jazz_nb.views import markup
from jazz_nb.views.inert import inert

from support.hostile import dangers

commonmark = MarkdownIt("commonmark", {"html": True}).enable(["table", "strikethrough"]).render
PIECES = [
    *[
        "`",
        "``",
        "```",
        "~~~",
        "\n",
        "\n\n",
        "    ",
        "- ",
        "1. ",
        "> ",
        "\\",
        "!",
        "|",
        "x",
        "*",
        "[",
        "]",
        "&#60;",
        "<",
    ],
    *["$", "$$", r"\(", r"\)", r"\[", r"\]", r"\begin{a}", r"\end{a}", "{", "}", "|a|\n|-|\n"],
    *["[a](http://x.invalid)", "(//x.invalid/a.png)", "<img src=x>", "img src=x>"],
]


def words(page):
    return html.unescape(re.sub("<[^>]*>", "", page)).strip()


@given(st.lists(st.sampled_from(PIECES), min_size=4).map("".join))
def test_no_markdown_smuggles_a_tag_or_an_image(source):
    written = inert(source)
    assert not dangers(commonmark(written)) and not dangers(markdown2html_mistune(written))
    assert not dangers(markup.from_markdown(source, typeset=False))


@pytest.mark.parametrize(
    "source",
    [
        "# Title\n\nIf `a < b` and **c** > 1, see [this](https://example.com).\n\n```python\nprint('<b>', '$')\n```",
        "- one_two\n  - *three* [1, 2]\n- four\n\n> ~~five~~\n\n3. six",
        "1. Run:\n   \n   ```sql\n   SELECT 1 WHERE a < b\n   ```",
        "| a | b |\n| :-- | --: |\n| 1 | $x^2$ |\n\n![A plot](out/plot.png)",
    ],
)
def test_harmless_markdown_is_left_as_it_is(source):
    assert inert(source) == source


@pytest.mark.parametrize(
    ("source", "written"),
    [
        (r"so \( \hat{y}_i = a_1 * b_2 \)", r"so $\hat{y}_i = a_1 * b_2$"),
        (r"$t_{obs}<t_{crit}$", r"$t_{obs}< t_{crit}$"),
        ("It is\n\\[\na\n- b\n\\]\nhere", "It is\n\n$$a - b$$\n\nhere"),
        (r"\begin{align} a &= 1 \\ b &= 2 \end{align}", r"$$\begin{align} a &= 1 \\ b &= 2 \end{align}$$"),
        (r"$ \alpha $ of \(5%\)", r"$\alpha$ of $5\%$"),
        ("costs $5, and $x$ too", r"costs <span>\$5</span>, and $x$ too"),
    ],
)
def test_a_formula_is_written_between_dollars(source, written):
    assert inert(source) == written


@pytest.mark.parametrize(
    "text",
    [
        "$5 now and $7 at peak",
        "$5-$7, US$9 or 3$/h and 4$/h",
        "Price ($) against cost ($)",
        r"$HOME/$USER and C:\data\new",
        "a <b> tag, AT&T and 2 * 3 * 4",
    ],
)
def test_prose_reads_the_same_and_holds_no_pair_of_dollars_for_mathjax(text):
    for render in (commonmark, markdown2html_mistune):
        page = render(inert(text))
        assert words(page) == text and not re.search(r"\$[^<]*\$", page)


@pytest.mark.parametrize("tex", [r"\href{javascript:x}{y}", r"\bbox[background:url(//x.invalid)]{y}", r"\frac{a}{b"])
def test_a_formula_that_could_do_more_than_draw_is_code(tex):
    assert commonmark(inert(f"${tex}$")).strip() == f"<p><code>{tex}</code></p>"


def test_code_that_holds_a_tag_is_moved_out_of_its_list_whole():
    written = inert("1. Run:\n   ```python\n   print('<b>$a</b>')\n   ```\n   Then wait.\n2. Look.")
    assert written == "1. Run:\n\n```python\nprint('<b>$a</b>')\n```\n\nThen wait.\n\n2. Look."


def test_a_diagram_is_shown_as_its_source_because_it_could_load_an_image():
    assert inert("```mermaid\nflowchart\n```") == "```\nflowchart\n```"


def test_a_highlight_marks_prose_and_spoils_no_formula_or_link():
    source = "42, $x = 42$, `42`, [42](https://a.example/42) and <https://b.example>"
    found = re.finditer(r"42|https://b\.example", source)
    highlights = [markup.Highlight(each.start(), each.end(), "<u>", "</u>") for each in found]
    assert inert(markup.with_highlights(source, highlights), highlights) == (
        "<u>42</u>, $x = 42$, <u>`42`</u>, [42](https://a.example/42) and [https://b.example](https://b.example)"
    )


def test_emphasis_of_any_depth_can_be_written():
    assert words(commonmark(inert("**" * 1_000 + "x" + "**" * 1_000))) == "x"
