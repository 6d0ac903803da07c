"""Reads a model's Markdown into tokens, none of which holds HTML of the model's or an image from elsewhere."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from jazz_nb.core.formatting import printable
from jazz_nb.views.markup import formulas
from jazz_nb.views.markup.sanitizing import escape

DEEPEST = 10  # emphasis within emphasis. The parser sets no limit, and Python's stack does

_LINK = re.compile(r"(?i)https?:|mailto:|[^:]*$")
_IMAGE_BESIDE_THE_NOTEBOOK = re.compile(r"(?i)(?:\./)?(?:[\w%-][\w%.-]*/)*[\w%.-]+\.(?:png|jpe?g|gif|webp|svg)")

# A highlight goes through the parser as a pair of private characters: its number, and the end.
_END = "\U000f0000"
_PRIVATE = re.compile("[\U000f0000-\U000f0fff]")
_PAIR = re.compile(f"([\U000f0001-\U000f0fff])([^\U000f0000-\U000f0fff]*){_END}")


@dataclass(frozen=True, slots=True)
class Highlight:
    """A stretch of a text, and the trusted HTML to put around it, outside blocks of code and links."""

    start: int
    end: int
    before: str
    after: str


class _CarefulParser(MarkdownIt):
    def normalizeLink(self, url: str) -> str:
        return super().normalizeLink(_PRIVATE.sub("", url))

    def validateLink(self, url: str) -> bool:
        return bool(_LINK.match(url))


_PARSER = _CarefulParser("commonmark", {"html": False}).enable(["table", "strikethrough"]).use(formulas.plugin)


def with_highlights(text: str, highlights: Sequence[Highlight]) -> str:
    """Return the text with its highlights, which are in order, noted in it. It can then be cut, and read with them."""
    text = _PRIVATE.sub("\ufffd", text)
    parts = []
    done = 0
    for number, each in enumerate(highlights, 1):
        if text[each.start - 1 : each.start] == "<" and text[each.end : each.end + 1] == ">":  # it would be no link
            continue
        parts += [text[done : each.start], chr(ord(_END) + number), text[each.start : each.end], _END]
        done = each.end
    return "".join(parts) + text[done:]


def read(text: str, highlights: Sequence[Highlight], keeps_images: bool) -> list[Token]:
    """Return the tokens. An image becomes a link, unless it is beside the notebook and those are kept."""
    tokens = _PARSER.parse(printable(text))
    for token in tokens:
        token.content = _PRIVATE.sub("", token.content)
        if token.children:
            token.children = list(_inline(token.children, highlights, keeps_images))
    return tokens


def from_markdown(text: str, highlights: Sequence[Highlight] = ()) -> str:
    """Return it as HTML. Nothing typesets that, so a formula is shown as its source."""
    tokens = read(text, highlights, keeps_images=False)
    return str(_PARSER.renderer.render(tokens, _PARSER.options, {}))


def _inline(tokens: list[Token], highlights: Sequence[Highlight], keeps_images: bool) -> Iterator[Token]:
    in_a_link = False
    depth = 0
    for token in tokens:
        if token.tag in ("em", "strong", "s"):
            depth += token.nesting
            if max(depth, depth - token.nesting) > DEEPEST:
                continue
        if token.type in ("text", "code_inline") and not in_a_link:
            yield from _highlighted(token, highlights)
            continue
        token.content = _PRIVATE.sub("", token.content)
        if token.type in ("link_open", "link_close"):
            in_a_link = token.type == "link_open"
        if token.type == "image" and not (keeps_images and _IMAGE_BESIDE_THE_NOTEBOOK.fullmatch(_source(token))):
            label = _text(f"{token.content or 'Image'} (image not loaded)")
            link = Token("link_open", "a", 1, attrs={"href": _source(token)})
            yield from [label] if in_a_link else [link, label, Token("link_close", "a", -1)]
        else:
            yield token


def _highlighted(token: Token, highlights: Sequence[Highlight]) -> Iterator[Token]:
    """Split prose or a code span at its highlights, which go around the pieces and so are never inside code."""
    text = token.content

    def piece(content: str) -> list[Token]:
        return [token.copy(content=_PRIVATE.sub("", content))] if content else []

    done = 0
    for pair in _PAIR.finditer(text) if highlights else ():
        each = highlights[ord(pair[1]) - ord(_END) - 1]
        yield from (*piece(text[done : pair.start()]), _html(each.before), *piece(pair[2]), _html(each.after))
        done = pair.end()
    yield from piece(text[done:])


def _source(image: Token) -> str:
    return str(image.attrs["src"])


def _text(content: str) -> Token:
    return Token("text", "", 0, content=_PRIVATE.sub("", content))


def _html(content: str) -> Token:
    return Token("html_inline", "", 0, content=content)


def _draw_formula(_: object, tokens: Sequence[Token], index: int, *__: Any) -> str:
    return f"<code>{escape(tokens[index].content)}</code>"


def _draw_link(_: object, tokens: Sequence[Token], index: int, *__: Any) -> str:
    return f'<a href="{escape(str(tokens[index].attrs["href"]))}" target="_blank" rel="noopener noreferrer">'


_PARSER.add_render_rule("formula", _draw_formula)
_PARSER.add_render_rule("link_open", _draw_link)
