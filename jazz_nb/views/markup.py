"""Text from users, models and tools stays text: it is never run as HTML or script, and it loads nothing remote.

    Markdown --> read --+--> from_markdown --> HTML, for the panel, the inspector, a card and an exported page
                        +--> inert.py ------> Markdown again, for Jupyter and an exported notebook

    a tool's HTML --> sanitized --> HTML that can neither run, nor fetch, nor cover the page

No token that `read` returns holds HTML of the model's, or an image from elsewhere.
"""

import html
import re
import string
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import nh3
from markdown_it import MarkdownIt
from markdown_it.token import Token
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers.python import PythonLexer  # `pygments.lexers` imports lazily, which races with the preload

from jazz_nb.common.formatting import printable
from jazz_nb.views import formulas

DEEPEST = 10  # emphasis within emphasis. The parser sets no limit, and Python's stack does
MOST_HIGHLIGHTS = 0xFFF  # that get their HTML, since each needs a character of its own

_LINK = re.compile(r"(?i)https?:|mailto:|[^:]*$")
_IMAGE_BESIDE_THE_NOTEBOOK = re.compile(r"(?i)(?:\./)?(?:[\w%-][\w%.-]*/)*[\w%.-]+\.(?:png|jpe?g|gif|webp|svg)")

# A highlight goes through the parser as a pair of private characters: its number, and the end.
_END = "\U000f0000"
_MARKERS = re.compile("[\U000f0000-\U000f0fff]")
_PAIR = re.compile(f"([\U000f0001-\U000f0fff])([^\U000f0000-\U000f0fff]*){_END}")
# So does each character of a value that could mean something in Markdown, as a private twin of its own.
_TWINS = {ord(character): 0xF1000 + ord(character) for character in string.punctuation + "\n"}
_FROM_TWINS = {twin: character for character, twin in _TWINS.items()}
_TWINS_OF_TEX = set("\\{}_^&#$~".translate(_TWINS))
_PRIVATE = re.compile("[\U000f0000-\U000f107f]")

_STYLES = {"background", "background-color", "color", "font-style", "font-weight", "text-align", "white-space", "width"}
_FETCHING_STYLE = re.compile(r"(?i)url|src|image|\\")
_RULE_FOR_CELLS = re.compile(r"(?m)^(#T_\w+(?:, #T_\w+)*) \{([^{}]*)\}")  # as pandas' Styler writes them
_CELL = re.compile(r'<t[dh] id="(T_\w+)"')


@dataclass(frozen=True, slots=True)
class Highlight:
    """A stretch of a text, and the trusted HTML to put around it, outside blocks of code and links."""

    start: int
    end: int
    before: str
    after: str
    is_literal: bool = False  # the stretch is a value, in which nothing is Markdown
    is_a_warning: bool = False  # it has to be seen, so after a formula, a link or a block of code it is shown again


class _CarefulParser(MarkdownIt):
    def normalizeLink(self, url: str) -> str:
        return super().normalizeLink(_plain(url))

    def validateLink(self, url: str) -> bool:
        return bool(_LINK.match(url))


_PARSER = _CarefulParser("commonmark", {"html": False}).enable(["table", "strikethrough"]).use(formulas.plugin)


def with_highlights(text: str, highlights: Sequence[Highlight]) -> str:
    """Return the text with its highlights, which are in order, noted in it. It can then be cut, and read with them."""
    text = _PRIVATE.sub("\ufffd", text)
    parts = []
    done = 0
    for number, each in enumerate(highlights, 1):
        stretch = text[each.start : each.end]
        is_a_link = text[each.start - 1 : each.start] == "<" and text[each.end : each.end + 1] == ">"
        if each.is_literal:
            stretch = stretch.translate(_TWINS)
        if each.before and number <= MOST_HIGHLIGHTS and not is_a_link:
            stretch = chr(ord(_END) + number) + stretch + _END
        parts += [text[done : each.start], stretch]
        done = each.end
    return "".join(parts) + text[done:]


def read(text: str, highlights: Sequence[Highlight], keeps_images: bool) -> list[Token]:
    """Return the tokens. An image becomes a link, unless it is beside the notebook and those are kept."""
    tokens = []
    for token in _PARSER.parse(printable(text)):
        tokens.append(token)
        if token.children:
            token.children = list(_inline(token.children, highlights, keeps_images))
        elif warnings := list(_warnings(token.content, highlights)):
            inline = Token("inline", "", 0, children=warnings)
            tokens += [Token("paragraph_open", "p", 1), inline, Token("paragraph_close", "p", -1)]
        token.content = _plain(token.content)
    return tokens


def from_markdown(text: str, highlights: Sequence[Highlight] = (), *, typeset: bool) -> str:
    """Return it as HTML. Jupyter's sanitizer strips MathML, so a saved output shows a formula as its source."""
    tokens = read(text, highlights, keeps_images=False)
    for token in tokens:
        token.children = token.children and [_drawn(child, typeset) for child in token.children]
    return str(_PARSER.renderer.render(tokens, _PARSER.options, {}))


def _drawn(token: Token, typeset: bool) -> Token:
    if token.type == "link_open":
        token.attrs |= {"target": "_blank", "rel": "noopener noreferrer"}
    if token.type != "formula":
        return token
    source = escape(token.content)
    math = typeset and formulas.as_mathml(token.content, is_displayed=token.markup == "$$")
    return _html(f'<span title="{source}">{math}</span>' if math else f"<code>{source}</code>")


def _inline(tokens: list[Token], highlights: Sequence[Highlight], keeps_images: bool) -> Iterator[Token]:
    in_a_link = False
    depth = 0
    due: list[Token] = []  # the warnings that could not stand in their places
    for token in tokens:
        if token.tag in ("em", "strong", "s"):
            depth += token.nesting
            if max(depth, depth - token.nesting) > DEEPEST:
                continue
        if token.type == "formula" and _TWINS_OF_TEX.intersection(token.content):  # a value would be read as TeX
            token.type, token.tag = "code_inline", "code"
        if token.type in ("text", "code_inline") and not in_a_link:
            yield from _highlighted(token, highlights)
            continue
        due += _warnings(token.content, highlights)
        token.content = _plain(token.content)
        if token.type in ("link_open", "link_close"):
            in_a_link = token.type == "link_open"
        source = str(token.attrs.get("src"))
        if token.type == "image" and not (keeps_images and _IMAGE_BESIDE_THE_NOTEBOOK.fullmatch(source)):
            label = Token("text", "", 0, content=f"{token.content or 'Image'} (image not loaded)")
            link = Token("link_open", "a", 1, attrs={"href": source})
            yield from [label] if in_a_link else [link, label, Token("link_close", "a", -1)]
        else:
            yield token
        if not in_a_link:
            yield from due
            due = []


def _warnings(content: str, highlights: Sequence[Highlight]) -> Iterator[Token]:
    for pair in _PAIR.finditer(content) if highlights else ():
        if highlights[ord(pair[1]) - ord(_END) - 1].is_a_warning:
            yield from _highlighted(Token("text", "", 0, content=f" {pair[0]}"), highlights)


def _plain(content: str) -> str:
    return _MARKERS.sub("", content).translate(_FROM_TWINS)


def _highlighted(token: Token, highlights: Sequence[Highlight]) -> Iterator[Token]:
    """Split prose or a code span at its highlights, which go around the pieces and so are never inside code."""
    text = token.content

    def piece(content: str) -> list[Token]:
        return [token.copy(content=_plain(content))] if content else []

    done = 0
    for pair in _PAIR.finditer(text) if highlights else ():
        each = highlights[ord(pair[1]) - ord(_END) - 1]
        yield from (*piece(text[done : pair.start()]), _html(each.before), *piece(pair[2]), _html(each.after))
        done = pair.end()
    yield from piece(text[done:])


def _html(content: str) -> Token:
    return Token("html_inline", "", 0, content=content)


def as_plain_line(markdown: str) -> str:
    """Return its words without their markup, for where there is only text."""
    words = []
    for block in _PARSER.parse(markdown):
        pieces = (" " if token.type.endswith("break") else token.content for token in block.children or [block])
        words += "".join(pieces).split()
    return " ".join(words)


def escape(text: str) -> str:
    return html.escape(printable(text))


def highlighted(code: str) -> str:
    markup: str = highlight(printable(code), PythonLexer(), HtmlFormatter(nowrap=True))
    return markup.rstrip("\n")


def sanitized(markup: str) -> str:
    """Return a tool's HTML, such as a DataFrame's table, less all that could run, fetch or cover the page."""
    attributes = {tag: set(names) for tag, names in nh3.ALLOWED_ATTRIBUTES.items()} | {"*": {"style"}}
    return nh3.clean(
        _with_inline_styles(printable(markup)),
        tags=nh3.ALLOWED_TAGS - {"map", "area"},
        attributes=attributes,
        allowed_classes={"table": {"dataframe"}},
        attribute_filter=_local_only,
        filter_style_properties=_STYLES,
        url_schemes={"http", "https", "mailto", "data"},
        set_tag_attribute_values={"a": {"target": "_blank"}},
    )


def _with_inline_styles(markup: str) -> str:
    """Move a styled table's colours into its cells, since no <style> survives."""
    styles: dict[str, str] = defaultdict(str)
    for selectors, declarations in _RULE_FOR_CELLS.findall(markup):
        for selector in selectors.split(", "):
            styles[selector[1:]] += declarations
    return _CELL.sub(
        lambda cell: f'{cell[0]} style="{escape(styles[cell[1]])}"' if styles[cell[1]] else cell[0], markup
    )


def _local_only(tag: str, name: str, value: str) -> str | None:
    if name == "src":
        return value if value.startswith("data:image/") else None
    if name == "style" and _FETCHING_STYLE.search(value):
        return None
    return None if re.sub(r"\s", "", value).lower().startswith("data:") else value
