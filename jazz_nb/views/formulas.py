r"""Tells formulas from prices, in each of the ways in which models write them, and typesets them.

    in a line    $x$     \(x\)
    displayed    $$x$$   \[x\]   \begin{align} x \end{align}

A pair of single dollars is a formula by Pandoc's rule: each hugs what is inside, and no digit follows the second. So
"$5 to $7" and "$5-$7" are prices.
"""

import html
import re
from contextlib import suppress
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

from jazz_nb.common.formatting import printable

LONGEST = 4_000  # characters, which also bounds the search for a formula's end
MOST_LINES = 40

_TEX = r"(?:\\.|[^\\$`])"
_NO_PRICE = r"(?![\d\U000f0001-\U000f0fff])"  # after a dollar: no digit, and no value that `markup` highlights
_DISPLAYED = re.compile(
    rf"""(?sx)
      \$\$ ({_TEX}+?) \$\$
    | \\\[ (?! [\w\s,.-]* (?<!\s) \\\] ) (.+?) \\\]      # but \[1\] is an escaped bracket
    | ( \\begin\{{ (?P<environment>[a-zA-Z]+\*?) \}} .+? \\end\{{ (?P=environment) \}} )
    """
)
_IN_A_LINE = re.compile(
    rf"""(?sx)
      (?<![A-Za-z0-9]) \$ (?![\s)/,]) ({_TEX}+?) (?<![\s(/:]) \$ {_NO_PRICE}      # not US$5, ($), $/h or $HOME/$USER
    | \$ [ ] (?= [^$]* (?: \\[a-zA-Z] | \^ ) ) ({_TEX}+?) [ ] \$ (?!\d)      # padded, where it is plainly TeX
    | \\\( (.+?) \\\)
    """
)
# Commands that link, style or load, and those that could define one which does.
_UNSAFE = re.compile(
    r"\\(?:href|url|style|class|cssId|data|html[A-Z]\w*|bbox|enclose|unicode|mmlToken|includegraphics|require|setOptions"
    r"|[gex]?def|let|(?:re)?new\w+|Declare\w+|definecolor|csname)(?![a-zA-Z])|url\(|`"
)
_BRACKET = re.compile(r"\\(begin|end)\{([^{}]*)\}|\\.|([{}])")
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


def plugin(parser: MarkdownIt) -> None:
    """Add the token `formula`. Its content is TeX on one line, and its markup the dollars to put around that."""
    parser.inline.ruler.before("escape", "formula", _inline_rule)
    parser.block.ruler.before("lheading", "formula", _block_rule, {"alt": ["paragraph"]})


def is_safe(tex: str) -> bool:
    """Whether a typesetter would only draw it, and every renderer would find its end in the same place."""
    opened: list[str] = []
    for command, environment, brace in _BRACKET.findall(tex):
        if command == "begin" or brace == "{":
            opened.append(environment)
        elif (command or brace) and (not opened or opened.pop() != environment):
            return False
    return not opened and not _UNSAFE.search(tex)


def _inline_rule(state: StateInline, silent: bool) -> bool:
    end = min(state.posMax, state.pos + LONGEST)
    for pattern, dollars in ((_DISPLAYED, "$$"), (_IN_A_LINE, "$")):
        found = pattern.match(state.src, state.pos, end)
        if found and (tex := _tex(found)):
            if not silent:
                token = state.push("formula", "", 0)
                token.content, token.markup = tex, dollars
            state.pos = found.end()
            return True
    return False


def _block_rule(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Make a paragraph of a displayed formula's lines, or one that begins with `-` or `=` would cut it in two."""
    text = ""
    for line in range(start, min(end, start + MOST_LINES)):
        text += state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]].rstrip()
        if not text.startswith(("$$", r"\[", r"\begin{")) or state.isEmpty(line) or len(text) > LONGEST:
            return False
        if text.endswith(("$$", r"\]", "}")) and (found := _DISPLAYED.match(text)):
            if found.end() < len(text):
                return False
            if not silent:
                state.push("paragraph_open", "p", 1)
                inline = state.push("inline", "", 0)
                inline.content, inline.children = text, []
                state.push("paragraph_close", "p", -1)
                state.line = line + 1
            return True
        text += "\n"
    return False


def _tex(found: re.Match[str]) -> str:
    return " ".join(next(filter(None, found.groups())).split())


def as_mathml(tex: str, is_displayed: bool) -> str | None:
    """Return MathML, which a browser draws with no script and no network, or None if it cannot be drawn whole."""
    for pattern, replacement in _RESPELLINGS.items():
        tex = re.sub(pattern, replacement, tex)
    if is_safe(tex):
        with suppress(Exception):  # the converter's errors have no common base
            return _written(convert_to_element(tex, display="block" if is_displayed else "inline"))
    return None


def _written(element: Element) -> str:
    """Return the element's markup. The converter's own writer would let the words of a formula through as tags."""
    text = re.sub(r"\\([%$&#_{}])", r"\1", element.text or "")
    inside = html.escape(printable(html.unescape(text))) + "".join(map(_written, element))
    if element.get("notation") == "box":
        return f'<mrow style="border:1px solid;padding:2px">{inside}</mrow>'
    if element.tag not in _TAGS or "\\" in text:
        raise ValueError(f"A browser cannot draw {text or element.tag}.")
    attributes = "".join(f' {name}="{html.escape(value)}"' for name, value in element.items() if name in _ATTRIBUTES)
    return f"<{element.tag}{attributes}>{inside}</{element.tag}>"
