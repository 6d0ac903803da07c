"""A piece of code as top-level statements, and what the text of each says that it reads, binds and alters."""

import ast
import copy
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from IPython.core.inputtransformer2 import TransformerManager

from jazz_nb.kernel.watch.usage import ends_in_a_semicolon, usage_of
from jazz_nb.slicing import alterations, branches

ANYTHING = "<anything>"  # what `globals()` reads, and what `%run` and `import *` may bind

_WRAPPING_MAGICS = ("time", "capture", "prun")
_NAME_IN_A_TEXT = re.compile(r"(?i)(?:[@${]|\b(?:from|join)\s+)([^\W\d]\w*)")  # in a query, a command or SQL
_SHOWING = frozenset({"print", "pprint", "display", "show"})
_DRAWS = re.compile(r"^(plt|sns)\.|plots?\b|\bplot_|\b(hist|[fF]igure|bar|scatter|imshow)$")
_BINDS_ANYTHING = re.compile(r"import \*|run_line_magic\('(run|store)'|\bexec\(")


@dataclass(eq=False)
class Statement:
    """The sets start as what its text says. Its step, and the statements before it, correct them."""

    text: str  # with its comments
    node: ast.stmt
    last_line: int
    reads: set[str] = field(default_factory=set)
    binds: set[str] = field(default_factory=set)  # surely and whole, so that no earlier value matters
    alters: set[str] = field(default_factory=set)  # in place, or only in some of its branches
    stores: set[str] = field(default_factory=set)  # those that it alters even if, on this data, nothing came of it
    acts_on: set[str] = field(default_factory=set)  # handed to unknown code, which it calls for no result
    mates: set["Statement"] = field(default_factory=set)  # do one job with it, so they are kept whenever it is
    defers: set[str] = field(default_factory=set)  # read by whoever uses its value, as a function's globals are
    assigns: frozenset[str] = frozenset()  # in any of its branches
    is_shown: bool = False  # it is last, and its value may have been shown
    gave_nothing: bool = False  # it is last, and its value was None
    step: int | None = None

    @cached_property
    def calls(self) -> list[ast.Call]:
        return alterations.calls_in(self.node)

    @cached_property
    def called(self) -> set[str]:
        return set(map(alterations.called, self.calls))

    @property
    def is_an_import(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    @property
    def may_assign(self) -> frozenset[str]:
        """The variables that it binds only in some of its branches."""
        return self.assigns - self.binds

    @property
    def shows(self) -> bool:
        return bool(self.called & _SHOWING)

    @property
    def does_more_than_print(self) -> bool:
        return bool(self.called - {"print"})

    @cached_property
    def draws(self) -> bool:
        return any(_DRAWS.search(ast.unparse(call.func)) for call in self.calls)

    @property
    def may_display(self) -> bool:
        if isinstance(self.node, ast.Assign | ast.AnnAssign):
            return self.draws
        return self.draws or (bool(self.calls) and self.called & _SHOWING != {"print"})


def statements_of(code: str, ends_in_a_value: bool = True) -> list[Statement]:
    """Return the statements of a cell, as plain Python. One that cannot be parsed has none."""
    with warnings.catch_warnings(action="ignore"):  # they were shown when the code ran
        try:
            return list(_statements(TransformerManager().transform_cell(code), ends_in_a_value))
        except (SyntaxError, ValueError, RecursionError):
            return []


def _statements(source: str, ends_in_a_value: bool) -> Iterator[Statement]:
    nodes = ast.parse(source).body
    for node, text in zip(nodes, _texts(source, nodes), strict=True):
        last_line = node.end_lineno or node.lineno
        if wrapped := _wrapped_by_a_magic(node):
            for statement in statements_of(wrapped, ends_in_a_value):
                statement.last_line = last_line
                yield statement
        else:
            statement = Statement(text, node, last_line)
            if node is nodes[-1]:
                statement.is_shown = ends_in_a_value
                statement.gave_nothing = not ends_in_a_value and not ends_in_a_semicolon(source)
            yield _read(statement)


def _texts(source: str, nodes: list[ast.stmt]) -> Iterator[str]:
    """Yield each statement's lines with the comments above them or, if it shares a line, only its own part."""
    lines = re.split(r"\r\n|\r|\n", source)
    ends = [0, *(node.end_lineno or node.lineno for node in nodes)]
    for index, node in enumerate(nodes):
        start, end = ends[index : index + 2]
        if start == node.lineno or any(following.lineno == end for following in nodes[index + 1 : index + 2]):
            own = [line.encode() for line in lines[node.lineno - 1 : end]]  # columns count bytes
            own[-1] = own[-1][: node.end_col_offset]
            yield b"\n".join(own)[node.col_offset :].decode()
        else:
            yield "\n".join(lines[start:end]).strip()


def _wrapped_by_a_magic(node: ast.stmt) -> str:
    match node:
        case ast.Expr(ast.Call(ast.Attribute(_, "run_line_magic" | "run_cell_magic"), arguments)):
            name, *_, code = (getattr(each, "value", "") for each in arguments)
            return str(code) if name in _WRAPPING_MAGICS else ""
    return ""


def _read(statement: Statement) -> Statement:
    node = statement.node
    usage = usage_of(statement.text)
    without_bodies = ast.unparse(_WithoutBodies().visit(copy.deepcopy(node))) if "def " in statement.text else ""
    at_once = usage_of(without_bodies) if without_bodies else usage
    pattern = re.compile(r"\w+") if statement.called.intersection(alterations.EVALUATING) else _NAME_IN_A_TEXT
    quoted = {name for text in usage.texts for name in pattern.findall(text)}
    declared = alterations.declared_global(node)

    statement.assigns = usage.bound
    statement.binds, read_unbound = branches.bound_and_read(node)
    statement.reads = {*at_once.read_first, *(usage.bound if isinstance(node, ast.Delete) else ())}
    statement.reads |= read_unbound & usage.bound
    statement.defers = {*(usage.loaded if without_bodies or "lambda" in statement.text else ()), *declared}
    (statement.reads if statement.calls else statement.defers).update(quoted)
    statement.stores = alterations.stored_into(node)
    statement.alters = {*alterations.altered_by(node, statement.is_shown), *alterations.process_state_of(node)}
    statement.reads |= {alterations.SETTINGS, *statement.alters & {alterations.CHANCE}}
    if at_once.loaded & {"globals", "locals"}:
        statement.reads.add(ANYTHING)
    if _BINDS_ANYTHING.search(statement.text):
        statement.alters.add(ANYTHING)
    return statement


class _WithoutBodies(ast.NodeTransformer):
    """Leaves what runs when a function is defined."""

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> ast.AST:
        node.body = [ast.Pass()]
        return node

    visit_AsyncFunctionDef = visit_FunctionDef
