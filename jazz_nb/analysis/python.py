"""Reads a step or a cell, once for all who need to know what it says.

`read` gives its top-level statements as plain Python, in which IPython's syntax has become calls on `get_ipython()`.
A magic such as `%time` *wraps* other code. That code is read too, and counts as part of the magic's statement.

Readings are cached, so their nodes are shared: never change one.
"""

import ast
import functools
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from jazz_nb.analysis import scopes

WORD = re.compile(r"[^\W\d]\w*")
WRAPPING_MAGICS = frozenset({"capture", "prun", "time", "timeit"})

MOST_REREAD = 3_000_000  # characters. IPython reads the whole cell again for each magic in it

_OPTIONS = re.compile(r"\s*(?:(?:-[nrpslvDT]\s*[\w.]+|-[tcqor]+|--[\w-]+)(?:\s+|$))*")
_LINE_BREAK = re.compile(r"\r\n|\r|\n")
_READS_ANY_NAME = {"globals", "locals", "vars", "eval", "exec"}
_BINDS_ANY_NAME = {"run", "store", "load_ext", "pylab"}  # magics


@dataclass(frozen=True)
class Magic:
    """A call of a line magic or a cell magic."""

    name: str
    line: str
    body: str = ""

    @property
    def wrapped(self) -> tuple["Statement", ...]:
        """The Python that it runs."""
        if self.name not in WRAPPING_MAGICS:
            return ()
        line = "" if self.name == "capture" else _OPTIONS.sub("", self.line, count=1)
        return (*read(line).statements, *read(self.body).statements)

    @property
    def binds(self) -> set[str]:
        """The variable that the magic itself gives a value, as `%%capture out` does."""
        return set(filter(str.isidentifier, self.line.split())) if self.name == "capture" else set()


@dataclass(frozen=True, eq=False)
class Statement:
    """A top-level statement. `scopes` says what it means to load, to bind and to defer a name."""

    node: ast.stmt
    text: str  # with the comments above it

    @property
    def loads(self) -> set[str]:
        return self.variables.loads

    @property
    def binds(self) -> set[str]:
        return self.variables.binds

    @property
    def may_bind(self) -> set[str]:
        return self.variables.may_bind

    @property
    def defers(self) -> set[str]:
        return self.variables.defers

    @property
    def last_line(self) -> int:
        return self.node.end_lineno or self.node.lineno

    @cached_property
    def parts(self) -> list[ast.AST]:
        """The nodes that run with it: none from the body of a function, and all that its magics wrap."""
        return [*scopes.parts_of(self.node), *(part for each in self._wrapped for part in each.parts)]

    @cached_property
    def nodes(self) -> list[ast.AST]:
        """All its nodes, those of its functions too. The code that a magic wraps stands in place of its text."""
        own = list(ast.walk(self.node))
        wrapping = (node for node in own if isinstance(node, ast.Call) and (magic := magic_of(node)) and magic.wrapped)
        texts = {argument for call in wrapping for argument in call.args}
        return [*(node for node in own if node not in texts), *(node for each in self._wrapped for node in each.nodes)]

    @cached_property
    def calls(self) -> list[ast.Call]:
        return [part for part in self.parts if isinstance(part, ast.Call)]

    @cached_property
    def called(self) -> set[str]:
        """The last word of each call."""
        return set(map(scopes.last_word, self.calls))

    @cached_property
    def magics(self) -> list[Magic]:
        return list(filter(None, map(magic_of, ast.walk(self.node))))

    @cached_property
    def strings(self) -> set[str]:
        """Its strings. One that is put together has a `*` for each part that is computed."""
        pieces = (node for node in self.nodes if isinstance(node, ast.Constant | ast.JoinedStr | ast.BinOp))
        return {text for text in map(_spelled, pieces) if text.strip("*")}

    @cached_property
    def quoted(self) -> set[str]:
        """The words in its strings, which a query or a magic may look up. Keys, as in `df["a"]`, are left out."""
        keys = {node.slice for node in self.nodes if isinstance(node, ast.Subscript)}
        constants = (node.value for node in self.nodes if isinstance(node, ast.Constant) and node not in keys)
        return {word for text in constants if isinstance(text, str) for word in WORD.findall(text)}

    @cached_property
    def names(self) -> set[str]:
        """All its identifiers: variables, attributes, and what it imports."""
        return {name for node in self.nodes for name in _identifiers(node)}

    @property
    def may_load_any_name(self) -> bool:
        shares_its_variables = any(magic.name == "run" and "-i" in magic.line.split() for magic in self.magics)
        return shares_its_variables or "user_ns" in self.names or bool(_READS_ANY_NAME & (self.loads | self.defers))

    @property
    def may_bind_any_name(self) -> bool:
        runs_a_script = any(magic.name in _BINDS_ANY_NAME for magic in self.magics)
        return runs_a_script or "*" in self.names or "exec" in self.loads

    @cached_property
    def _wrapped(self) -> list["Statement"]:
        return [statement for magic in self.magics for statement in magic.wrapped]

    @cached_property
    def variables(self) -> scopes.Names:
        """All that it does with variables, also in the code that its magics wrap."""
        names = scopes.names_of([self.node])
        for magic in self.magics:
            inside = scopes.Names()
            for each in magic.wrapped:
                inside.then(each.variables)
            inside.then(scopes.Names(binds=magic.binds, may_bind=magic.binds))
            is_sure = isinstance(self.node, ast.Expr) and magic.name != "timeit"  # which runs its code in a function
            inside.binds = inside.binds if is_sure else set()
            inside.then(names)
            names = inside
        return names


@dataclass(frozen=True, eq=False)
class Code:
    """A step or a cell. Its sets are those of its statements, as they run one after the other."""

    source: str  # plain Python, in which the nodes have their lines
    statements: tuple[Statement, ...] = ()
    problem: Exception | None = None  # why it could not be read

    @cached_property
    def loads(self) -> set[str]:
        """What it may read before it has bound it, also in the functions that it defines."""
        found: set[str] = set()
        bound: set[str] = set()
        for each in self.statements:
            found |= (each.loads - bound) | (each.defers - bound - each.binds)
            bound |= each.binds
        return found

    @cached_property
    def uses(self) -> set[str]:
        """What it may read at any time."""
        return {name for each in self.statements for name in each.loads | each.defers}

    @cached_property
    def may_bind(self) -> set[str]:
        return {name for each in self.statements for name in each.may_bind}

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return [node for each in self.statements for node in each.nodes]

    @cached_property
    def strings(self) -> set[str]:
        return {*self.source.split()} if self.problem else {text for each in self.statements for text in each.strings}

    @cached_property
    def unread_words(self) -> set[str]:
        """The words in what only a shell can interpret. Any of them may be a variable that is read, or changed."""
        magics = (magic for each in self.statements for magic in each.magics if not magic.wrapped)
        texts = [self.source] if self.problem else [f"{magic.line} {magic.body}" for magic in magics]
        return {word for text in texts for word in WORD.findall(text)}

    @cached_property
    def names(self) -> set[str]:
        return {name for each in self.statements for name in each.names}

    @property
    def hides_its_value(self) -> bool:
        """Whether a `;` follows its last statement."""
        if not self.statements:
            return False
        last = self.statements[-1]
        line, *below = _LINE_BREAK.split(self.source)[last.last_line - 1 :]
        rest = "\n".join([line.encode()[last.node.end_col_offset :].decode(), *below])
        return rest.lstrip(" \t\\\n").startswith(";")


@functools.lru_cache(maxsize=256)
def read(code: str) -> Code:
    """Never raises. Code that cannot be parsed has a `problem`, and no statements."""
    source = code
    with warnings.catch_warnings(action="ignore"):  # they are shown when the code runs
        try:
            try:
                nodes = ast.parse(source).body
            except SyntaxError:
                source = _without_ipythons_syntax(code)
                nodes = ast.parse(source).body
        except (SyntaxError, ValueError, RecursionError, MemoryError, RuntimeError) as problem:
            return Code(source, problem=problem.with_traceback(None))
    return Code(source, tuple(map(Statement, nodes, _texts(source, nodes))))


def magic_of(node: ast.AST) -> Magic | None:
    match node:
        case ast.Call(ast.Attribute(_, "run_line_magic" | "run_cell_magic"), [_, _, *_] as arguments):
            texts = [each.value for each in arguments if isinstance(each, ast.Constant) and isinstance(each.value, str)]
            return Magic(*texts[:3]) if len(texts) == len(arguments) else None
    return None


def _without_ipythons_syntax(code: str) -> str:
    from IPython.core.inputtransformer2 import TransformerManager  # slow to import, and most code is plain Python

    if len(code) * len(re.findall(r"(?m)(?:^|=)[ \t]*[%!?]", code)) > MOST_REREAD and not code.startswith("%%"):
        raise MemoryError("it has too many magics to be read")
    return str(TransformerManager().transform_cell(code))


def _texts(source: str, nodes: list[ast.stmt]) -> Iterator[str]:
    """Yield each statement's lines with the comments above them or, if it shares a line, only its own part."""
    lines = _LINE_BREAK.split(source)
    ends = [0, *(node.end_lineno or node.lineno for node in nodes)]
    for index, node in enumerate(nodes):
        start, end = ends[index : index + 2]
        if start == node.lineno or any(following.lineno == end for following in nodes[index + 1 : index + 2]):
            own = [line.encode() for line in lines[node.lineno - 1 : end]]  # columns count bytes
            own[-1] = own[-1][: node.end_col_offset]
            yield b"\n".join(own)[node.col_offset :].decode()
        else:
            yield "\n".join(lines[start:end]).strip()


def _identifiers(node: ast.AST) -> list[str]:
    match node:
        case ast.Name(name) | ast.Attribute(attr=name) | ast.alias(name) | ast.ImportFrom(str(name)):
            return [name]
    return []


def _spelled(node: ast.AST, depth: int = 0) -> str:
    match node:
        case ast.Constant(str(text)):
            return text
        case ast.JoinedStr(values):
            return re.sub(r"\*+", "*", "".join(map(_spelled, values)))
        case ast.BinOp(left, ast.Add(), right) if depth < 10:
            return re.sub(r"\*+", "*", _spelled(left, depth + 1) + _spelled(right, depth + 1))
    return "*"
