r"""Writes a model's Markdown anew, so that every renderer reads it alike and none finds a tag in it.

Theory of operation
-------------------
Jupyter runs the HTML in a Markdown output, and its renderers disagree about where code and formulas begin. JupyterLab
and nbconvert cut formulas out before they parse, and MathJax looks for them again afterwards. So text that one parser
takes for code can be a tag to the next, and two prices can be a formula.

The invariant is that what is written is harmless even if it is misread:

    prose        `<` and `![` are entities. `$` and `\` each stand in a <span>, across which MathJax does not look
    a formula    is on one line between dollars, with a space after `<`. One that could do more than draw is code
    a code span  is written in entities, as HTML, if it would not be harmless as prose

The one exception is a fence at the top level. With an empty line on each side, it is the same to all of them. So a
fence in a list or a quotation is moved out to there if it would not be harmless, with what follows it in its item.
"""

import re
from collections.abc import Sequence
from urllib.parse import quote

from markdown_it.tree import SyntaxTreeNode as Node

from jazz_nb.common.formatting import fenced, printable
from jazz_nb.views import formulas
from jazz_nb.views.markup import Highlight, read

_LIVE = re.compile(r"<[A-Za-z/!?]|!\[|\$|\\[(\[]|\\begin")  # what starts a tag, an image or a formula
_SPECIAL = re.compile(
    r"""(?x)
      (?P<delimiter> \$ (?:[\d.,]*\d)? | \\ )
    | <(?![\s\d=]) | &(?=\#?\w+;) | [*`|] | (?<!/)~ | (?<![^\W_])_ | _(?![^\W_]) | \](?=[(\[:]) | (?<=!)\[
    """
)
_STARTS_A_BLOCK = re.compile(r"(?m)^(?:[#>+=-](?=[\s#=-]|$)|>|(\d+)[.)](?=\s|$))")
_MOVED_OUT = "\0"  # stands on each side of such a fence. No text holds it, since all has been made printable
_DRAWN_LANGUAGES = ("mermaid", "math")  # their fences are drawn, and can load what they name
_RULERS = {"text-align:left": ":--", "text-align:center": ":-:", "text-align:right": "--:"}


def inert(markdown: str, highlights: Sequence[Highlight] = ()) -> str:
    """Return Markdown that reads the same, in which no renderer can find a tag or a remote image."""
    written = _blocks(Node(read(markdown, highlights, keeps_images=True)))
    return re.sub(f"\n*{_MOVED_OUT}\n*", "\n\n", written).strip("\n")


def literal(text: str) -> str:
    """Return Markdown that reads as this line of text, with no emphasis, link, formula or tag."""

    def escaped(special: re.Match[str]) -> str:
        return f"<span>\\{special[0]}</span>" if special["delimiter"] else _entity(special[0])

    return _SPECIAL.sub(escaped, printable(text))


def code_span(text: str) -> str:
    code = " ".join(printable(text).split())
    is_plain = code and not re.search(r"[`|]|\\$", code) and not _LIVE.search(code)
    return f"`{code}`" if is_plain else f"<code>{in_entities(code)}</code>"


def in_entities(text: str) -> str:
    """Return HTML for this text in which Markdown has nothing to read."""
    return re.sub(r"[^\w .,:()=]|_", lambda found: _entity(found[0]), printable(text))


def _blocks(parent: Node, gap: str = "\n\n") -> str:
    return gap.join(map(_block, parent.children))


def _block(node: Node) -> str:
    match node.type:
        case "heading":
            return f"{'#' * int(node.tag[1])} {_line(node)}"
        case "blockquote":
            return _indented(_blocks(node), "> ", "> ")
        case "bullet_list" | "ordered_list":
            return _list(node)
        case "fence" | "code_block":
            return _fence(node)
        case "table":
            return _table(node)
        case "hr":
            return "***"
    return _STARTS_A_BLOCK.sub(lambda start: (start[1] or "") + _entity(start[0][-1]), _inlines(node))


def _list(node: Node) -> str:
    blocks = [block for item in node.children for block in item.children]
    is_tight = all(block.hidden if block.type == "paragraph" else block.type.endswith("list") for block in blocks)
    gap = "\n" if is_tight else "\n\n"
    items = []
    for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
        bullet = f"{number}{node.markup} " if node.type == "ordered_list" else f"{node.markup} "
        items.append(_indented(_blocks(item, gap), bullet, " " * len(bullet)))
    return gap.join(items)


def _fence(node: Node) -> str:
    language = re.split(r"[^\w+-]", node.info.strip())[0]
    fence = fenced(node.content, "" if language.lower().startswith(_DRAWN_LANGUAGES) else language)
    return f"{_MOVED_OUT}{fence}{_MOVED_OUT}" if node.level and _LIVE.search(node.content) else fence


def _table(node: Node) -> str:
    heading, *body = [row for part in node.children for row in part.children]
    rulers = [_RULERS.get(str(cell.attrs.get("style")), "---") for cell in heading.children]
    rows = [list(map(_line, heading.children)), rulers, *(list(map(_line, row.children)) for row in body)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in rows)


def _indented(text: str, first: str, others: str) -> str:
    inside, mark, moved_out = text.partition(_MOVED_OUT)
    return first + inside.rstrip("\n").replace("\n", f"\n{others}") + mark + moved_out


def _line(node: Node) -> str:
    return _inlines(node).replace("\n", " ")


def _inlines(parent: Node) -> str:
    text = ""
    for part in filter(None, map(_inline, parent.children)):
        if text[-1:] + part[0] in ("![", "](", "$$", "``"):  # side by side, two parts could spell a third
            text += "<span></span>"
        text += part
    return text


def _inline(node: Node) -> str:
    match node.type:
        case "text":
            return literal(node.content.replace("\n", " "))
        case "softbreak":
            return "\n"
        case "hardbreak":
            return "  \n"
        case "code_inline":
            return code_span(node.content)
        case "formula":
            return _formula(node)
        case "html_inline":
            return node.content
        case "link":
            return f"[{_inlines(node)}]({_url(node, 'href')})"
        case "image":
            return f"![{in_entities(node.content)}]({_url(node, 'src')})"
        case "em" | "strong" | "s":
            inside = _inlines(node)
            touches_a_tag = inside.startswith("<") or inside.endswith(">")  # where asterisks may not count
            return f"<{node.tag}>{inside}</{node.tag}>" if touches_a_tag else f"{node.markup}{inside}{node.markup}"
    return _inlines(node)


def _formula(node: Node) -> str:
    tex = re.sub(r"(\\.)|([%$])", lambda found: found[1] or f"\\{found[2]}", node.content)
    if tex.endswith("\\") or not formulas.is_safe(tex):
        return code_span(node.content)
    tex = re.sub(r"<(?=\S)|!(?=\[)|\](?=\()|\\\\(?=[(\[])", r"\g<0> ", tex)
    if _is_in_a_table(node):
        tex = tex.replace(r"\|", r"\Vert{}").replace("|", r"\vert{}")
    return f"{node.markup}{tex}{node.markup}"


def _is_in_a_table(node: Node) -> bool:
    return node.parent is not None and (node.parent.type == "table" or _is_in_a_table(node.parent))


def _url(node: Node, attribute: str) -> str:
    return quote(str(node.attrs[attribute]), safe="%/:?#=&@+,~")  # with no `;`, it holds no entity


def _entity(character: str) -> str:
    return "&lt;" if character == "<" else f"&#{ord(character)};"
