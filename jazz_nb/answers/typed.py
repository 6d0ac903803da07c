"""What the model typed into a call: the choices that its code works with, and all the rest, which it may echo."""

import ast
from collections.abc import Collection, Iterable, Iterator, Sequence
from types import UnionType

from jazz_nb.analysis import sql
from jazz_nb.analysis.python import read
from jazz_nb.answers import Passage, moments
from jazz_nb.answers.readings import DateOrTime
from jazz_nb.record import history
from jazz_nb.record.events import Call

CHOICE_DIGITS = 2  # people choose 30, 0.25 and 1,500, but not 812.44

# These hand their arguments back, or show them.
_ECHOES = {
    *("print", "display", "write", "format", "str", "repr", "int", "float", "round", "dict", "list", "append"),
    *("array", "Series", "DataFrame", "Markdown", "HTML", "pprint", "dumps"),
}
_LOOKS = {"figsize", "dpi", "fontsize", "rotation"}  # keywords that have no bearing on an answer


def passage(call: Call, failed: bool) -> Passage:
    """Return what the call spells out. All of its code counts if it failed, since a traceback shows that."""
    if call.code is None or read(call.code).problem:
        text = history.spelled_out(call)
        given = [value for value in call.arguments.values() if isinstance(value, int | float) and call.code is None]
        return Passage([text], call.step, typed=True, choices=_choices(given, text, []))
    nodes = read(call.code).nodes
    filters = _filters(nodes)
    text = str(call.code) if failed else "\n".join(_spelled(node) for node in nodes if node not in filters)
    choices = _choices(_worked_with(nodes), text, [constant.value for constant in filters])
    return Passage([text], call.step, typed=True, choices=choices)


def _choices(numbers: Iterable[float], text: str, filters: Collection[object]) -> frozenset[float | DateOrTime]:
    bounds = (bound for line in text.splitlines() for bound in sql.bounds(line))
    rounds = {abs(number) for number in [*numbers, *bounds] if _is_round(number)}
    rests = {round(1 - share, 12) for share in rounds if share < 1}  # a test set of 0.2 leaves 80%
    keys = {key for key in filters if isinstance(key, int)}  # the 503 of `df.status == 503`
    dates = moments.seen_in("\n".join(key for key in filters if isinstance(key, str)))
    return frozenset([*rounds, *rests, *keys, *dates])


def _spelled(node: ast.AST) -> str:
    match node:
        case ast.Name(name):
            return name
        case ast.Constant(int(number)) if number.bit_length() > 1_000:  # Python refuses to print it
            return ""
        case ast.Constant(value):
            return str(value)
    return ""


def _filters(nodes: Sequence[ast.AST]) -> set[ast.Constant]:
    """Return the constants that only pick data out. Rows that come back with them are no echo."""
    found: set[ast.Constant] = set()
    for node in nodes:
        match node:
            case ast.Compare(left=ast.Attribute() | ast.Subscript(), ops=[ast.Eq() | ast.NotEq() | ast.In()]):
                found |= _constants(node.comparators, int | str)
            case ast.Compare() | ast.Slice():
                found |= _constants(_operands(node), str)
            case ast.Subscript(slice=key, ctx=ast.Load()) | ast.Call(ast.Attribute(attr="isin" | "eq"), [key]):
                found |= _constants([key], int | str)
    return found


def _constants(nodes: Iterable[ast.expr], kind: type | UnionType) -> set[ast.Constant]:
    leaves = (leaf for node in nodes for leaf in _leaves(node))
    return {leaf for leaf in leaves if isinstance(leaf, ast.Constant) and isinstance(leaf.value, kind)}


def _worked_with(nodes: Sequence[ast.AST]) -> Iterator[float]:
    """Yield the numbers that are compared, computed with or passed on, by themselves or through a variable."""
    bindings = list(_bindings(nodes))
    literals = {name for name, value in bindings if isinstance(value, ast.Constant)}
    with_data = (node for node in nodes if not _is_arithmetic_on(literals, node))
    operands = [leaf for node in with_data for operand in _operands(node) for leaf in _leaves(operand)]
    names = {leaf.id for leaf in operands if isinstance(leaf, ast.Name)}
    operands += [leaf for name, value in bindings if name in names for leaf in _leaves(value)]
    for leaf in operands:
        if isinstance(leaf, ast.Constant) and isinstance(leaf.value, int | float):
            yield leaf.value


def _bindings(nodes: Sequence[ast.AST]) -> Iterator[tuple[str, ast.expr]]:
    for node in nodes:
        match node:
            case ast.Assign(targets=[ast.Name(name)], value=value) | ast.For(target=ast.Name(name), iter=value):
                yield name, value


def _is_arithmetic_on(literals: set[str], node: ast.AST) -> bool:
    """Whether this only restates what was typed, as `rate = 0.062; rate * 100` does."""
    return isinstance(node, ast.BinOp) and all(
        isinstance(side, ast.Constant) or (isinstance(side, ast.Name) and side.id in literals)
        for side in (node.left, node.right)
    )


def _operands(node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.Compare():
            return [node.left, *node.comparators]
        case ast.BinOp(op=ast.Mult(), right=ast.Constant(100)):  # it only makes a percentage
            return [node.left]
        case ast.BinOp():
            return [node.left, node.right]
        case ast.Slice():
            return [bound for bound in (node.lower, node.upper) if bound]
        case ast.Call(func=ast.Name(name) | ast.Attribute(attr=name)) if name not in _ECHOES:
            return [*node.args, *(keyword.value for keyword in node.keywords if keyword.arg not in _LOOKS)]
    return []


def _leaves(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.List | ast.Tuple):
        return [leaf for element in node.elts for leaf in _leaves(element)]
    return [node.operand if isinstance(node, ast.UnaryOp) else node]


def _is_round(number: float) -> bool:
    return abs(number) < 1e15 and float(f"{number:.{CHOICE_DIGITS}g}") == number
