"""What each expression may be, and what happens on the way."""

import ast
import builtins
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

from jazz_nb.kernel.risk import containers, live_values, magics, spelling
from jazz_nb.kernel.risk.calls import LibraryCalls
from jazz_nb.kernel.risk.findings import Findings, TooMuch
from jazz_nb.kernel.risk.values import (
    ABSENT,
    CONTAINERS,
    Args,
    Family,
    Function,
    FunctionNode,
    Guess,
    NameScope,
    concatenated,
    constant,
    join,
    sequence,
    settled,
)

MOST_WORK = 30_000  # expressions


class Expressions(ABC):
    def __init__(self, findings: Findings) -> None:
        self.findings = findings
        self.scope = self.top = NameScope(live=findings.namespace)
        self._libraries = LibraryCalls(findings, self.call)
        self._running: list[FunctionNode] = []
        self._work = 0

    @abstractmethod
    def walk(self, statements: list[ast.stmt]) -> Guess: ...

    @abstractmethod
    def bind(self, target: ast.expr, value: Guess) -> None: ...

    @contextmanager
    def inside(self, scope: NameScope) -> Iterator[None]:
        outer, self.scope = self.scope, scope
        try:
            yield
        finally:
            self.scope = outer

    def evaluate(self, node: ast.expr) -> Guess:
        self._work += 1
        if self._work > MOST_WORK:
            raise TooMuch
        match node:
            case ast.Name(name):
                return self.look_up(name) or Guess()
            case ast.Constant(thing):
                return constant(thing)
            case ast.UnaryOp(ast.USub(), ast.Constant(int(number))):
                return constant(-number)
            case ast.Attribute(whole, name):
                return live_values.attribute(self.evaluate(whole), name)
            case ast.Call(callee):
                return self.call(self.evaluate(callee), self._arguments(node))
            case ast.Subscript(whole, key):
                return self._subscript(self.evaluate(whole), self.evaluate(key))
            case ast.List(items) | ast.Tuple(items) | ast.Set(items):
                known, spread = self._unpacked(items)
                family: Family = "tuple" if isinstance(node, ast.Tuple) else "list"
                return sequence(known, family, spread)
            case ast.Dict():
                return self._dict(node)
            case ast.JoinedStr(pieces):
                return concatenated(map(self.evaluate, pieces))
            case ast.FormattedValue(inner, -1, None) | ast.Await(inner) | ast.Starred(inner):
                return self.evaluate(inner)
            case ast.BinOp(left, operator, right):
                return operation(self.evaluate(left), operator, self.evaluate(right))
            case ast.BoolOp(_, options):
                return join(*map(self.evaluate, options))
            case ast.IfExp(test, yes, no):
                outcome = self.test(test)
                return join(*map(self.evaluate, [yes, no] if outcome is None else [yes if outcome else no]))
            case ast.Lambda():
                return self.function(node)
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                return self._comprehension(node)
            case ast.NamedExpr(target, inner):
                value = self.evaluate(inner)
                self.bind(target, value)
                return value
            case ast.Yield(ast.expr() as inner):
                self.scope.returned.append(Guess("list", [self.evaluate(inner)]))
                return Guess()
        self.evaluate_children(node)
        return Guess("slice" if isinstance(node, ast.Slice) else "data")

    def evaluate_children(self, node: ast.AST) -> None:
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.expr):
                self.evaluate(child)

    def look_up(self, name: str, scope: NameScope | None = None) -> Guess | None:
        holder = self.holder(name, scope)
        if name == "get_ipython":
            return Guess(names=("IPython.get_ipython",))
        if name not in holder.names and name in holder.live:
            holder.names[name] = live_values.value_of(holder.live[name])
        return holder.names.get(name) or (Guess(names=(f"builtins.{name}",)) if name in vars(builtins) else None)

    def holder(self, name: str, scope: NameScope | None = None) -> NameScope:
        """A live function has a scope of its own for its module, which is most often the notebook."""
        found = (scope or self.scope).holder(name)
        return self.top if found.live is self.top.live else found

    def iterate(self, node: ast.expr) -> Guess:
        whole = self.evaluate(node)
        if whole.family == "iterator":
            self.findings.change(whole)
        return containers.elements(whole)

    def test(self, test: ast.expr) -> bool | None:
        """Return the outcome where an argument decides it, as `save=None` does for `if save:`."""
        match test:
            case ast.UnaryOp(ast.Not(), inner):
                outcome = self.test(inner)
                return None if outcome is None else not outcome
            case ast.Name(name) if (given := self._argument(name)) is not ABSENT:
                return bool(given)
            case ast.Compare(ast.Name(name), [ast.Is() | ast.IsNot() as operator], [ast.Constant(None)]):
                if (given := self._argument(name)) is not ABSENT:
                    return (given is None) == isinstance(operator, ast.Is)
        self.evaluate(test)
        return None

    def _argument(self, name: str) -> object:
        given = self.scope.arguments.get(name)
        return given.constant if given and given is self.scope.names.get(name) else ABSENT

    def _subscript(self, whole: Guess, key: Guess) -> Guess:
        if whole.family == "namespace" and isinstance(key.constant, str):
            return self.look_up(key.constant, self.top) or Guess()
        return containers.item(whole, key)

    def _dict(self, node: ast.Dict) -> Guess:
        made = Guess("dict")
        for key, item in zip(node.keys, node.values, strict=True):
            value = self.evaluate(item)
            if key:
                containers.put(made, value, self.evaluate(key))
            else:
                made.entries |= containers.shallow_copy(value).entries
                made.held += value.held
        return made

    def _comprehension(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> Guess:
        with self.inside(NameScope(self.scope)):
            for loop in node.generators:
                self.bind(loop.target, self.iterate(loop.iter))
                for condition in loop.ifs:
                    self.evaluate(condition)
            if isinstance(node, ast.DictComp):
                self.evaluate(node.key)
                return Guess("dict", [self.evaluate(node.value)])
            return Guess("list", [self.evaluate(node.elt)])

    def _unpacked(self, items: list[ast.expr]) -> tuple[list[Guess], Guess | None]:
        """Return the items whose place is known, and the others."""
        known: list[Guess] = []
        others: list[Guess] = []
        for item in items:
            value = self.evaluate(item)
            parts = value.parts if isinstance(item, ast.Starred) else [value]
            if parts is None or others:
                others += parts or [containers.elements(value)]
            else:
                known += parts
        return known, join(*others) if others else None

    # Calls

    def _arguments(self, call: ast.Call) -> Args:
        positional, spread = self._unpacked(call.args)
        keywords: dict[str, Guess] = {}
        for keyword in call.keywords:
            value = self.evaluate(keyword.value)
            unpacked = {str(key): settled(stored) for key, stored in value.entries.items()}
            keywords |= {keyword.arg: value} if keyword.arg else unpacked
        return Args(tuple(positional), keywords, spread)

    def call(self, callee: Guess, arguments: Args) -> Guess:
        if callee.names or callee.functions:
            of_libraries = [self._libraries.function(name, arguments) for name in callee.names]
            return join(*of_libraries, *(self._enter(function, arguments) for function in callee.functions))
        receiver, name = callee.method or (callee, "__call__")
        if receiver.family == "shell":
            return self.walk(magics.call(self.findings, name, arguments, self._field))
        if callee.method:
            return self._libraries.method(receiver, name, arguments)
        if callee.family == "class":
            instance = Guess(inherits=(callee,), fields={key: [value] for key, value in arguments.keywords.items()})
            self.call_own(instance, "__init__", arguments)
            return instance
        return self.call_own(callee, name, arguments) or self._libraries.method(callee, name, arguments)

    def call_own(self, receiver: Guess, name: str, arguments: Args) -> Guess | None:
        """Call a method, if the user or the agent wrote it."""
        method = live_values.own_attribute(receiver, name)
        return self.call(method, arguments) if method and method.functions else None

    def _field(self, node: ast.expr) -> Guess | None:
        return self.look_up(node.id) if isinstance(node, ast.Name) else self.evaluate(node)

    def function(self, node: FunctionNode) -> Guess:
        signature = node.args
        pairs = [
            *zip(reversed(live_values.parameters_of(node)), reversed(signature.defaults), strict=False),
            *zip((parameter.arg for parameter in signature.kwonlyargs), signature.kw_defaults, strict=True),
        ]
        defaults = NameScope(names={name: self.evaluate(default) for name, default in pairs if default})
        return Guess(functions=(Function(node, self.scope, defaults),))

    def _enter(self, function: Function, arguments: Args) -> Guess:
        node = function.node
        if node in self._running:
            return Guess()
        given = self._parameters(function, arguments.after(*function.bound))
        scope = NameScope(function.scope, dict(given), arguments=given)
        self._running.append(node)
        with self.inside(scope):
            self.walk([ast.Return(node.body)] if isinstance(node, ast.Lambda) else node.body)
        self._running.pop()
        return join(*scope.returned)

    def _parameters(self, function: Function, arguments: Args) -> dict[str, Guess]:
        signature = function.node.args
        ordered = live_values.parameters_of(function.node)
        places = [*enumerate(ordered), *((None, parameter.arg) for parameter in signature.kwonlyargs)]
        given = {
            name: arguments.get(at, name) or self.look_up(name, function.defaults) or Guess() for at, name in places
        }
        if signature.vararg:
            given[signature.vararg.arg] = sequence(arguments.positional[len(ordered) :], rest=arguments.spread)
        if signature.kwarg:
            keywords = arguments.keywords.items()
            given[signature.kwarg.arg] = Guess(
                "dict", entries={key: [each] for key, each in keywords if key not in given}
            )
        return given


def operation(left: Guess, operator: ast.operator, right: Guess) -> Guess:
    families = {left.family, right.family}
    match operator:
        case ast.Div() if "path" in families or isinstance(right.constant, str):
            return spelling.joined((left, right))
        case ast.Add() if "text" in families:
            return concatenated((left, right))
        case ast.Mod() if left.family == "text":
            return spelling.interpolated(left)
        case ast.Add() if left.parts is not None and right.parts is not None:
            return sequence([*left.parts, *right.parts], "list")
        case ast.Add() if left.parts is not None and right.family not in ("array", "frame"):
            return sequence(left.parts, "list", containers.contents(right))
    if wholes := [value for value in (left, right) if value.family in CONTAINERS]:
        return Guess(wholes[0].family, [*map(containers.contents, wholes)])
    return Guess("scalar" if families == {"scalar"} else "data")
