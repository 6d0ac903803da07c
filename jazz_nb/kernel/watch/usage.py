"""The names and the texts in a step's code."""

import ast
import dis
import functools
import io
import re
import tokenize
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from IPython.core.inputtransformer2 import TransformerManager

from jazz_nb.kernel import kinds, parts

_WORD = re.compile(r"[^\W\d]\w*")
_ANY_NAME = {"globals", "locals", "vars", "eval", "exec"}
_EVALUATING = {"query", "eval", "evaluate", "sql", "sqldf", "execute"}  # they look up variables that a text names
_LOOKED_FOR = re.compile(
    r"""["'](\w+)["']\s+(?:not\s+)?in\s+(?:globals|locals|vars|dir)\(\)|(?:globals|locals|vars)\(\)\.get\(\s*["'](\w+)"""
)


@dataclass(frozen=True, slots=True)
class CodeUsage:
    read_first: frozenset[str] = frozenset()  # globals that are loaded before the code binds them
    loaded: frozenset[str] = frozenset()
    bound: frozenset[str] = frozenset()  # or deleted
    quoted: frozenset[str] = frozenset()  # the words in its strings, which a query or a magic may look up
    names: frozenset[str] = frozenset()  # all of them: attributes and modules too
    texts: frozenset[str] = frozenset()  # its strings, with a `*` for each part that is computed
    looked_for: frozenset[str] = frozenset()  # as in `"df" in globals()`
    may_use_any_name: bool = False
    evaluated: frozenset[str] = frozenset()  # variables from which it takes the text of a query or an expression

    def named_in(self, variables: Mapping[str, object]) -> set[str]:
        """Return the words in the texts that it takes from these variables. A library may look each up."""
        texts = (text for name in self.evaluated if name in variables for text in parts.texts_in(variables[name]))
        return {word for text in texts for word in _WORD.findall(text)}


@functools.lru_cache(maxsize=4)
def usage_of(code: str) -> CodeUsage:
    with warnings.catch_warnings(action="ignore"):  # they are shown when the code runs
        try:
            tree = _parse(code)
            program = compile(tree, "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
        except (SyntaxError, ValueError, RecursionError, MemoryError):  # an automagic, or code that will not run
            return CodeUsage(quoted=frozenset(re.findall(r"\w+", code)), texts=frozenset(code.split()))
    read_first: set[str] = set()
    bound: set[str] = set()
    for step in dis.get_instructions(program):
        if step.opname in ("STORE_NAME", "STORE_GLOBAL", "DELETE_NAME"):
            bound.add(step.argval)
        elif step.opname in ("LOAD_NAME", "LOAD_GLOBAL") and step.argval not in bound:
            read_first.add(step.argval)
        elif step.opname == "LOAD_CONST" and isinstance(step.argval, type(program)):
            read_first |= kinds.globals_loaded(step.argval) - bound
    loaded = kinds.globals_loaded(program)
    nodes = list(ast.walk(tree))
    texts = frozenset(_texts(nodes))
    return CodeUsage(
        read_first=frozenset(read_first),
        loaded=loaded,
        bound=frozenset(bound),
        quoted=frozenset(_WORD.findall(" ".join(texts - _keys(nodes)))),
        names=frozenset(name for each in kinds.nested(program) for name in each.co_names),
        texts=texts,
        looked_for=frozenset("".join(groups) for groups in _LOOKED_FOR.findall(code)),
        may_use_any_name=not _ANY_NAME.isdisjoint(loaded) or "user_ns" in code,
        evaluated=frozenset(_evaluated(nodes)),
    )


def ends_in_a_semicolon(source: str) -> bool:
    """Whether it hides the value of its last expression, as a cell does with a `;`."""
    if ";" not in source:
        return False
    tokens = tokenize.generate_tokens(io.StringIO(source, newline=None).readline)
    return [token.string for token in tokens if token.string.strip() and token.type != tokenize.COMMENT][-1] == ";"


def _parse(code: str) -> ast.Module:
    try:
        return ast.parse(code)
    except SyntaxError:
        return ast.parse(TransformerManager().transform_cell(code))


def _evaluated(nodes: list[ast.AST]) -> set[str]:
    """Return the names in the first argument of each call such as `df.query`, and those that they were bound from."""
    fresh: set[str] = set()
    sources: dict[str, list[ast.expr]] = defaultdict(list)
    for node in nodes:
        match node:
            case ast.Call(ast.Attribute(_, name) | ast.Name(name), [first, *_]) if name in _EVALUATING:
                fresh |= _names(first)
            case ast.Assign([target, *_], source) | ast.For(target, source) | ast.comprehension(target, source):
                for name in _names(target):
                    sources[name].append(source)
    found: set[str] = set()
    while fresh:
        found |= fresh
        fresh = {other for name in fresh for source in sources[name] for other in _names(source)} - found
    return found


def _names(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}


def _texts(nodes: list[ast.AST]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Constant | ast.JoinedStr | ast.BinOp) and (text := _spelled(node)).strip("*"):
            yield re.sub(r"\*+", "*", text) if not isinstance(node, ast.Constant) else text


def _spelled(node: ast.AST, depth: int = 0) -> str:
    match node:
        case ast.Constant(str(text)):
            return text
        case ast.JoinedStr(values):
            return "".join(map(_spelled, values))
        case ast.BinOp(left, ast.Add(), right) if depth < 10:
            return _spelled(left, depth + 1) + _spelled(right, depth + 1)
    return "*"


def _keys(nodes: list[ast.AST]) -> set[str]:
    """Return the strings that only pick an item. In `df["total"]`, the variable `total` plays no part."""
    strings = [node for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    picking = {id(node.slice) for node in nodes if isinstance(node, ast.Subscript)}
    return {str(node.value) for node in strings} - {str(node.value) for node in strings if id(node) not in picking}
