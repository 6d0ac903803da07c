"""What the model typed into a call: the choices that its code works with, and all the rest, which it may echo."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator

from jazz_nb.core import history
from jazz_nb.core.events import Call
from jazz_nb.core.tracing import Passage, moments
from jazz_nb.core.tracing.readings import DateOrTime

CHOICE_DIGITS = 2  # people choose 30, 0.25 and 1,500, but not 812.44

# These hand their arguments back, or show them.
_ECHOES = {
    *("print", "display", "write", "format", "str", "repr", "int", "float", "round", "dict", "list", "append"),
    *("array", "Series", "DataFrame", "Markdown", "HTML", "pprint", "dumps"),
}
_IN_A_QUERY = re.compile(r"(?:[<>]=?|\bLIMIT|\bBETWEEN|\bAND) *(\d+(?:\.\d+)?)\b", re.IGNORECASE)


def passage(call: Call, failed: bool) -> Passage:
    """Return what the call spells out. All of its code counts if it failed, since a traceback shows that."""
    tree = _parsed(call.code)
    if tree is None:
        text = history.spelled_out(call)
        given = [value for value in call.arguments.values() if isinstance(value, int | float) and call.code is None]
        return Passage([text], call.step, typed=True, choices=_choices(given, text, []))
    filters = _filters(tree)
    text = call.code or "" if failed else "\n".join(_spelled(node) for node in ast.walk(tree) if node not in filters)
    choices = _choices(_worked_with(tree), text, [str(node.value) for node in filters])
    return Passage([text], call.step, typed=True, choices=choices)


def _choices(numbers: Iterable[float], text: str, filters: Iterable[str]) -> frozenset[float | DateOrTime]:
    rounds = {abs(number) for number in [*numbers, *map(float, _IN_A_QUERY.findall(text))] if _is_round(number)}
    rests = {round(1 - share, 12) for share in rounds if share < 1}  # a test set of 0.2 leaves 80%
    return frozenset([*rounds, *rests, *moments.seen_in("\n".join(filters))])


def _spelled(node: ast.AST) -> str:
    match node:
        case ast.Name(name):
            return name
        case ast.Constant(int(number)) if number.bit_length() > 1_000:  # Python refuses to print it
            return ""
        case ast.Constant(value):
            return str(value)
    return ""


def _filters(tree: ast.Module) -> set[ast.Constant]:
    """Return the constants that only pick data out. Rows that come back with them are no echo."""
    found: set[ast.Constant] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Compare | ast.Slice):
            found |= _constants(_operands(node), str)
        elif isinstance(node, ast.Subscript):
            found |= _constants(_leaves(node.slice), int)
    return found


def _constants(nodes: Iterable[ast.expr], kind: type) -> set[ast.Constant]:
    return {node for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, kind)}


def _parsed(code: str | None) -> ast.Module | None:
    if code is None:
        return None
    without_magics = re.sub(r"(?m)^%(?!%).*", "", code)
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(without_magics)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _worked_with(tree: ast.Module) -> Iterator[float]:
    """Yield the numbers that are compared, computed with or passed on, by themselves or through a variable."""
    operands = [leaf for node in ast.walk(tree) for operand in _operands(node) for leaf in _leaves(operand)]
    names = {leaf.id for leaf in operands if isinstance(leaf, ast.Name)}
    for node in ast.walk(tree):
        match node:
            case ast.Assign(targets=[ast.Name(name)], value=value) | ast.For(target=ast.Name(name), iter=value):
                operands += _leaves(value) if name in names else ()
    for leaf in operands:
        if isinstance(leaf, ast.Constant) and isinstance(leaf.value, int | float):
            yield leaf.value


def _operands(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.Compare():
            return [node.left, *node.comparators]
        case ast.BinOp():
            return [node.left, node.right]
        case ast.Slice():
            return [bound for bound in (node.lower, node.upper) if bound]
        case ast.Call(func=ast.Name(name) | ast.Attribute(attr=name)) if name not in _ECHOES:
            return [*node.args, *(keyword.value for keyword in node.keywords)]
    return []


def _leaves(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.List | ast.Tuple):
        return [leaf for element in node.elts for leaf in _leaves(element)]
    return [node.operand if isinstance(node, ast.UnaryOp) else node]


def _is_round(number: float) -> bool:
    return abs(number) < 1e15 and float(f"{number:.{CHOICE_DIGITS}g}") == number
