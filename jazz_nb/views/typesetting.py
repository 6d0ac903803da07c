"""Markdown as HTML whose formulas are MathML, which a browser draws with no script and no network.

It is for the widgets and for an exported page. A saved output cannot hold it, because Jupyter's sanitizer strips it.
A formula that cannot be drawn whole is shown as its source.
"""

import html
import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markdown_it.token import Token

from jazz_nb.views.markup import Highlight, escape, formulas
from jazz_nb.views.markup.reading import read

_TAGS = {  # those that every browser draws
    *("math", "mrow", "mi", "mn", "mo", "mtext", "mspace", "mstyle", "mpadded", "mphantom", "mfrac", "msqrt", "mroot"),
    *("msub", "msup", "msubsup", "munder", "mover", "munderover", "mtable", "mtr", "mtd"),
}
_ATTRIBUTES = {"accent", "display", "displaystyle", "form", "linethickness", "mathvariant", "stretchy", "width"}
_RESPELLINGS = {
    r"(?<!\\)%": r"\\%",  # a model means a percentage, and TeX a comment
    r"\\(begin|end)\{(?:aligned|eqnarray|align)\*?\}": r"\\\1{align*}",
    r"\\(?:begin|end)\{equation\*?\}": "",
}
_WRITER = MarkdownIt()


def typeset(markdown: str, highlights: Sequence[Highlight] = ()) -> str:
    tokens = read(markdown, highlights, keeps_images=False)
    for token in tokens:
        token.children = token.children and list(map(_drawn, token.children))
    return str(_WRITER.renderer.render(tokens, _WRITER.options, {}))


def _drawn(token: Token) -> Token:
    if token.type == "link_open":
        token.attrs |= {"target": "_blank", "rel": "noopener noreferrer"}
    if token.type == "formula":
        return Token("html_inline", "", 0, content=_formula(token.content, is_displayed=token.markup == "$$"))
    return token


def _formula(source: str, is_displayed: bool) -> str:
    tex = source
    for pattern, replacement in _RESPELLINGS.items():
        tex = re.sub(pattern, replacement, tex)
    if formulas.is_safe(tex):
        try:
            math = _written(convert_to_element(tex, display="block" if is_displayed else "inline"))
            return f'<span title="{escape(source)}">{math}</span>'
        except Exception:  # the converter's errors have no common base
            pass
    return f"<code>{escape(source)}</code>"


def _written(element: Element) -> str:
    """Return the element's markup. The converter's own writer would let the words of a formula through as tags."""
    text = re.sub(r"\\([%$&#_{}])", r"\1", element.text or "")
    inside = escape(html.unescape(text)) + "".join(map(_written, element))
    if element.get("notation") == "box":
        return f'<mrow style="border:1px solid;padding:2px">{inside}</mrow>'
    if element.tag not in _TAGS or "\\" in text:
        raise ValueError(f"A browser cannot draw {text or element.tag}.")
    attributes = "".join(f' {name}="{escape(value)}"' for name, value in element.items() if name in _ATTRIBUTES)
    return f"<{element.tag}{attributes}>{inside}</{element.tag}>"
