"""Finds a mask where a value is meant. A model that rewrites a file from what it saw would put it over the secret."""

import ast
import re
from collections.abc import Iterator

from jazz_nb.analysis.python import read

MASK = re.compile(r"\[masked(?: [\w.-]+)?\]")

# Text that is only looked for, or shown, goes nowhere.
_LOOKING = {
    *("print", "display", "contains", "count", "find", "index", "startswith", "endswith", "eq", "ne", "isin"),
    *("search", "match", "fullmatch", "findall"),
}


def mask_in_code(code: str) -> str | None:
    """Return the first mask that this code may put somewhere. `rows[masked]` is none, nor is one in a comment."""
    if not MASK.search(code):
        return None
    step = read(code)
    if step.problem or step.source != code:  # it has magics or shell commands
        return mask_in([code[found.start() :][:100] for found in _outside_subscripts(code)][:1])
    harmless = {part for node in step.nodes for part in _only_looked_at(node)}
    return mask_in([node.value for node in step.nodes if isinstance(node, ast.Constant) and node not in harmless])


def mask_in(value: object) -> str | None:
    """Return the first mask in a text, or in the texts of some JSON."""
    if isinstance(value, dict | list):
        return next(filter(None, map(mask_in, value.values() if isinstance(value, dict) else value)), None)
    text = value.decode("latin-1") if isinstance(value, bytes) else value
    found = MASK.search(text) if isinstance(text, str) else None
    return found[0] if found else None


def _outside_subscripts(code: str) -> Iterator[re.Match[str]]:
    for found in MASK.finditer(code):
        before = code[max(0, found.start() - 3) : found.start()]
        if before == " -p" or not re.search(r"[\w)\]]\Z", before):
            yield found


def _only_looked_at(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.Compare(left, _, others):
            return [left, *others]
        case ast.Call(ast.Attribute(attr="replace"), [old, _, *_]):
            return [old]
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name), arguments, keywords) if name in _LOOKING:
            if all(keyword.arg != "file" for keyword in keywords):
                return [
                    *arguments,
                    *(part for each in arguments if isinstance(each, ast.JoinedStr) for part in each.values),
                ]
    return []
