"""HTML that can neither run, nor fetch, nor cover the page."""

import html
import re
from collections import defaultdict

import nh3
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers.python import PythonLexer  # the package loads lazily, which races with the preload

from jazz_nb.core.formatting import printable

_STYLES = {"background", "background-color", "color", "font-style", "font-weight", "text-align", "white-space", "width"}
_FETCHING_STYLE = re.compile(r"(?i)url|src|image|\\")
_RULE_FOR_CELLS = re.compile(r"(?m)^(#T_\w+(?:, #T_\w+)*) \{([^{}]*)\}")  # as pandas' Styler writes them
_CELL = re.compile(r'<t[dh] id="(T_\w+)"')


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
