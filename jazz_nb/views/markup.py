"""Text from users, models and tools stays text: it is never run as HTML or script, and it loads nothing remote."""

import html
import re
from collections.abc import Sequence

import nh3
from markdown_it import MarkdownIt
from markdown_it.token import Token
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers.python import PythonLexer  # the package loads lazily, which races with the preload

from jazz_nb.core.formatting import fenced, printable

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("image")
_LIVE = re.compile(r"<(?=[A-Za-z/!?])|(?<=!)\[")  # what starts a tag, or an image
_CODE_SPAN = re.compile(r"(?<![`\\])(`++)([^`\n]*+)\1(?!`)")
_STYLES = {"background-color", "color", "font-style", "font-weight", "text-align", "white-space"}


def escape(text: str) -> str:
    return html.escape(printable(text))


def from_markdown(text: str) -> str:
    return sanitized(_MARKDOWN.render(printable(text)))


def sanitized(markup: str) -> str:
    """Return a tool's HTML, such as a DataFrame's table, less all that could run, fetch or cover the page."""
    attributes = {tag: set(names) for tag, names in nh3.ALLOWED_ATTRIBUTES.items()} | {"*": {"style"}}
    return nh3.clean(
        printable(markup),
        tags=nh3.ALLOWED_TAGS - {"map", "area"},
        attributes=attributes,
        attribute_filter=_local_images_only,
        filter_style_properties=_STYLES,
        url_schemes={"http", "https", "mailto", "data"},
        set_tag_attribute_values={"a": {"target": "_blank"}},
    )


def _local_images_only(tag: str, name: str, value: str) -> str | None:
    if name == "src":
        return value if value.startswith("data:image/") else None
    return None if re.sub(r"\s", "", value).lower().startswith("data:") else value


def highlighted(code: str) -> str:
    markup: str = highlight(printable(code), PythonLexer(), HtmlFormatter(nowrap=True))
    return markup.rstrip("\n")


def inert(markdown: str) -> str:
    """Return Markdown that reads the same, in which no renderer can find a tag or an image.

    Renderers disagree about where code starts, so only a fence at the top level is trusted, and it is written anew.
    """
    lines = printable(markdown).split("\n")
    parts = []
    done = 0
    for fence in _top_level_fences(_MARKDOWN.parse("\n".join(lines))):
        assert fence.map is not None
        language = re.match(r"[\w+-]*", fence.info.strip())
        parts += [_inert_prose(lines[done : fence.map[0]]), fenced(fence.content, language[0] if language else "")]
        done = fence.map[1]
    return "\n\n".join(filter(None, [*parts, _inert_prose(lines[done:])]))


def code_span(text: str) -> str:
    return _inert_span(" ".join(printable(text).split()))


def _top_level_fences(tokens: Sequence[Token]) -> list[Token]:
    return [token for token in tokens if token.type == "fence" and token.level == 0]


def _inert_prose(lines: list[str]) -> str:
    pieces = _CODE_SPAN.split("\n".join(lines).strip("\n"))
    prose = [_LIVE.sub(lambda match: _entity(match[0]), piece) for piece in pieces[::3]]
    spans = [_inert_span(piece) for piece in pieces[2::3]]
    return "".join(text + span for text, span in zip(prose, [*spans, ""], strict=True))


def _inert_span(code: str) -> str:
    if "`" not in code and not _LIVE.search(code):
        return f"`{code}`"
    return f"<code>{re.sub(r'[^A-Za-z0-9 .,()=]', lambda match: _entity(match[0]), code)}</code>"


def _entity(character: str) -> str:
    return "&lt;" if character == "<" else f"&#{ord(character)};"
