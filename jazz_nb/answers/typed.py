"""What the model typed into a call: the choices that its code works with, and all the rest, which it may echo."""

import ast
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import UnionType
from typing import Self

from jazz_nb.analysis import intent, sql
from jazz_nb.analysis.python import read
from jazz_nb.answers import moments
from jazz_nb.answers.figures import Figure
from jazz_nb.answers.moments import DateOrTime
from jazz_nb.answers.passages import Passage
from jazz_nb.answers.quantities import is_round
from jazz_nb.record import history
from jazz_nb.record.events import Call, TracedFigure

# These hand their arguments back, show them or write them.
_ECHOES = {
    *("print", "display", "write", "format", "str", "repr", "int", "float", "round", "dict", "list", "append"),
    *("array", "Series", "DataFrame", "Markdown", "HTML", "pprint", "dumps", "write_text", "writelines", "join"),
    *("dedent", "run_cell_magic", "system"),
}
_HOLDERS = {"pd", "pl", "np", "dict", "list", "round", "int", "float", "str"}  # to name these reads no data
_LOOKS = {"figsize", "dpi", "fontsize", "rotation"}  # keywords with no bearing on an answer


@dataclass(frozen=True, slots=True)
class Typed:
    text: str
    spelled: str  # the part of it that a result may echo
    choices: frozenset[float | DateOrTime] = frozenset()
    step: int | None = None

    @classmethod
    def of_call(cls, call: Call) -> Self:
        if call.code is not None and not read(call.code).problem:
            return cls.of_code(call.code, call.step)
        text = history.spelled_out(call)
        return cls(text, text, _choices(call.arguments.values() if call.code is None else (), keys=()), call.step)

    @classmethod
    def of_code(cls, code: str, step: int | None = None) -> Self:
        nodes = read(code).nodes
        filters = _filters(nodes)
        operands = _worked_with(nodes)
        rounds = (each for each in operands if isinstance(each.value, int | float) and is_round(each.value))
        silent = {*filters, *_of_appearance(nodes), *rounds}
        spelled = "\n".join(_spelled(node) for node in nodes if isinstance(node, ast.Constant) and node not in silent)
        return cls(code, spelled, _choices((each.value for each in operands), [each.value for each in filters]), step)

    def choices_among(self, figures: Sequence[Figure]) -> dict[Figure, TracedFigure]:
        """Return a verdict on each figure that is a choice of this call, or a name that it made up."""
        chosen = [each for each in figures if each.is_name or self.choices.intersection(each.exactly or each.readings)]
        found = Passage(self.text, self.step).sightings(chosen) if chosen else {}
        implied = {each: TracedFigure(start=each.start, end=each.end, seen=True, step=self.step) for each in chosen}
        verdicts = {each: verdict for each, verdict in implied.items() if not each.is_name} | found
        return {each: verdict.model_copy(update={"is_chosen": True}) for each, verdict in verdicts.items()}


def constants(codes: Iterable[str]) -> dict[str, list[float]]:
    """Return the variables that only ever hold what this code spells out, each with the numbers that it is made of."""
    statements = [each for code in codes for each in read(code).statements]
    names = (node for each in statements for node in each.nodes if isinstance(node, ast.Name))
    bound = Counter(name.id for name in names if isinstance(name.ctx, ast.Store))
    handled = {name for each in statements if not intent.only_looks(each) for name in each.loads}
    handled.update(*(each.defers for each in statements))
    known: dict[str, list[float]] = {}
    for each in statements:
        is_spelled_out = each.called <= _ECHOES and each.loads | each.defers <= known.keys() | _HOLDERS
        if is_spelled_out and isinstance(each.node, ast.Assign | ast.AnnAssign):
            can_change = each.calls or any(isinstance(node, ast.List | ast.Dict | ast.Set) for node in each.nodes)
            lasting = (name for name in each.binds if bound[name] == 1 and not (can_change and name in handled))
            known |= dict.fromkeys(lasting, _numbers(each.nodes, each.loads, known))
    return known


def made_of(source: str, reads: Sequence[str], known: Mapping[str, list[float]]) -> list[float] | None:
    """Return the numbers that an expression is made of, or None if it reads data: a variable, or a file by its name."""
    nodes = read(source).nodes
    firsts = (node.args[0] for node in nodes if isinstance(node, ast.Call) and node.args)
    names_a_file = any(str(each.value).strip("0123456789.,-") for each in _constants(firsts, str))
    numbers = _numbers(nodes, reads, known)
    return numbers if (numbers or reads) and known.keys() >= set(reads) and not names_a_file else None


def _choices(operands: Iterable[object], keys: Sequence[object]) -> frozenset[float | DateOrTime]:
    operands = list(operands)
    text = "\n".join(each for each in (*operands, *keys) if isinstance(each, str))
    numbers = [each for each in operands if isinstance(each, int | float)]
    numbers += [bound for line in text.splitlines() for bound in sql.bounds(line)]
    rounds = {abs(number) for number in numbers if is_round(number)}
    rests = {round(1 - share, 12) for share in rounds if share < 1}  # a test set of 0.2 leaves 80%
    whole_keys = {key for key in keys if isinstance(key, int)}  # the 503 of `df.status == 503`
    telling = {*rounds, *rests, *whole_keys} - {0, 1}  # nearly all code has those, and 1 would pass for any 100%
    return frozenset([*telling, *(each for told, _ in moments.seen_in(text) for each in told)])


def _spelled(constant: ast.Constant) -> str:
    is_huge = isinstance(constant.value, int) and constant.value.bit_length() > 1_000  # Python refuses to print it
    return "" if is_huge else str(constant.value)


def _numbers(nodes: Sequence[ast.AST], reads: Iterable[str], known: Mapping[str, list[float]]) -> list[float]:
    own = (each for each in set(nodes) - _of_appearance(nodes) if isinstance(each, ast.Constant) and _spelled(each))
    values = [*(each.value for each in own), *(number for name in reads for number in known.get(name, ()))]
    return [value for value in values if isinstance(value, int | float) and not isinstance(value, bool)]


def _of_appearance(nodes: Sequence[ast.AST]) -> set[ast.AST]:
    """Return the nodes that only say how something looks: a format, a figure's size, the length of a rule."""
    found: set[ast.AST] = set()
    for node in nodes:
        match node:
            case ast.FormattedValue(format_spec=ast.expr() as part) | ast.BinOp(ast.Constant(str()), ast.Mult(), part):
                found.update(ast.walk(part))
            case ast.keyword(name, part) if name in _LOOKS:
                found.update(ast.walk(part))
    return found


def _filters(nodes: Sequence[ast.AST]) -> set[ast.Constant]:
    """Return the constants that only pick data out. Rows that come back with them are no echo."""
    found: set[ast.Constant] = set()
    for node in nodes:
        match node:
            case ast.Compare(left=ast.Attribute() | ast.Subscript()):
                found |= _constants(node.comparators, int | str)
            case ast.Compare() | ast.Slice():
                found |= _constants(_operands(node), str)
            case ast.Subscript(slice=key, ctx=ast.Load()) | ast.Call(ast.Attribute(attr="isin" | "eq"), [key]):
                found |= _constants([key], int | str)
    return found


def _constants(nodes: Iterable[ast.expr], kind: type | UnionType) -> set[ast.Constant]:
    leaves = (leaf for node in nodes for leaf in _leaves(node))
    return {leaf for leaf in leaves if isinstance(leaf, ast.Constant) and isinstance(leaf.value, kind)}


def _worked_with(nodes: Sequence[ast.AST]) -> set[ast.Constant]:
    """Return the constants that are compared, computed with or passed on, by themselves or through a variable."""
    bindings = list(_bindings(nodes))
    literals = {name for name, value in bindings if isinstance(value, ast.Constant)}
    with_data = (node for node in nodes if not _is_arithmetic_on(literals, node))
    operands = [leaf for node in with_data for operand in _operands(node) for leaf in _leaves(operand)]
    names = {leaf.id for leaf in operands if isinstance(leaf, ast.Name)}
    operands += [leaf for name, value in bindings if name in names for leaf in _leaves(value)]
    return {leaf for leaf in operands if isinstance(leaf, ast.Constant)} - _of_appearance(nodes)


def _bindings(nodes: Sequence[ast.AST]) -> Iterator[tuple[str, ast.expr]]:
    for node in nodes:
        match node:
            case ast.Assign(targets=[ast.Name(name)], value=value) | ast.For(target=ast.Name(name), iter=value):
                yield name, value
            case ast.comprehension(target=ast.Name(name), iter=value):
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
        case ast.BinOp() if not _constants([node.left, node.right], str):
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
