"""What each expression may refer to, and what happens on the way."""

import ast
import builtins
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

from jazz_nb.kernel.risk import attributes, callees, items, spelling
from jazz_nb.kernel.risk.findings import Findings
from jazz_nb.kernel.risk.refs import (
    ABSENT,
    CONTAINERS,
    TEXT,
    Args,
    Constant,
    Data,
    Family,
    Named,
    Refs,
    Str,
    concatenated,
    derived,
    fresh,
    join,
    literal,
    only,
    sequence,
    spellings,
)
from jazz_nb.kernel.risk.scopes import Function, NameScope
from jazz_nb.kernel.risk.sources import FunctionNode

_PROVIDED = {"get_ipython": "IPython.get_ipython", "display": "IPython.display.display"}
_OPERATORS: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.BitOr: "or",
    ast.LShift: "lshift",
    ast.RShift: "rshift",
}


class Expressions(ABC):
    def __init__(self, findings: Findings) -> None:
        self.findings = findings
        self.scope = findings.top

    @abstractmethod
    def walk(self, body: list[ast.stmt] | ast.expr, scope: NameScope) -> Refs: ...

    @abstractmethod
    def assign(self, name: str, value: Refs) -> None: ...

    @abstractmethod
    def _bind(self, target: ast.expr, value: Refs) -> None: ...

    @contextmanager
    def _inside(self, scope: NameScope) -> Iterator[None]:
        outer, self.scope = self.scope, scope
        try:
            yield
        finally:
            self.scope = outer

    def call(self, callee: Refs, arguments: Args) -> Refs:
        return join(*(callees.call(self, ref, arguments) for ref in callee))

    def evaluate(self, node: ast.expr) -> Refs:
        self.findings.spend()
        return self._evaluate(node) or fresh()

    def _evaluate(self, node: ast.expr) -> Refs:
        match node:
            case ast.Name(name):
                return self._look_up(name)
            case ast.Constant(constant):
                return self.findings.lift(constant)
            case ast.Attribute(value, name):
                return attributes.attribute(self, self.evaluate(value), name)
            case ast.Call(function):
                callee, arguments = self.evaluate(function), self._arguments(node)
                if isinstance(function, ast.Attribute) and function.attr in ("query", "eval"):
                    self._mentioned(arguments.get(0, "expr"))
                return self.call(callee, arguments)
            case ast.Subscript(value, key):
                return self._subscript(self.evaluate(value), self.evaluate(key))
            case ast.List(elements) | ast.Tuple(elements) | ast.Set(elements):
                known, spread = self._unpacked(elements)
                family: Family = "tuple" if isinstance(node, ast.Tuple) else "list"
                return fresh(family, join(*known, spread)) if spread else sequence(known, family)
            case ast.Dict():
                return self._dict(node)
            case ast.JoinedStr(pieces):
                return concatenated([self.evaluate(piece) for piece in pieces])
            case ast.FormattedValue(value, conversion, specification):
                inner = self.evaluate(value)
                return TEXT if (specification and self.evaluate(specification)) or conversion != -1 else inner
            case ast.BinOp(left, operator, right):
                return self._operation(self.evaluate(left), operator, self.evaluate(right))
            case ast.BoolOp(_, options):
                return join(*map(self.evaluate, options))
            case ast.IfExp(test, yes, no):
                outcome = self._test(test)
                return join(*map(self.evaluate, [yes, no] if outcome is None else [yes if outcome else no]))
            case ast.Lambda():
                return self._function(node)
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                return self._comprehension(node)
            case ast.NamedExpr(target, value):
                result, scope = self.evaluate(value), self.scope
                while scope.is_comprehension and scope.parent:
                    scope = scope.parent
                with self._inside(scope):
                    self.assign(target.id, result)
                return result
            case ast.Await(value) | ast.Starred(value):
                return self.evaluate(value)
            case ast.Yield(ast.expr() as value) | ast.YieldFrom(value):
                result = self.evaluate(value)
                yielded = result if isinstance(node, ast.Yield) else items.elements(self, result)
                self.scope.yielded = join(self.scope.yielded, yielded)
                return ()
            case ast.UnaryOp(ast.USub(), ast.Constant(int(number))):
                return (Constant(-number),)
        self._children(node)
        return fresh("slice") if isinstance(node, ast.Slice) else ()

    def _children(self, node: ast.AST) -> None:
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.expr):
                self.evaluate(child)

    def _look_up(self, name: str) -> Refs:
        holder = self.scope.holder(name)
        if holder is self.findings.top and name in holder.live:
            self.findings.reads.add(name)
        if name in holder.names:
            return holder.names[name]
        if name in holder.live and name not in _PROVIDED:
            return self.findings.lift(holder.live[name])
        # A name that is not there yet may be by the time that this runs, so it is taken for the module it names.
        return (Named(_PROVIDED.get(name, f"builtins.{name}" if name in vars(builtins) else name)),)

    def _mentioned(self, query: Refs) -> None:
        """pandas finds `@name` in the caller's variables."""
        for name in re.findall(r"@(\w+)", " ".join(spellings(query))):
            self._look_up(name)

    def _subscript(self, container: Refs, key: Refs) -> Refs:
        self.call(tuple(ref for ref in key if isinstance(ref, Function)), Args())  # `df.loc[lambda d: ...]`
        return items.item(self, container, key)

    def _arguments(self, call: ast.Call) -> Args:
        positional, spread = self._unpacked(call.args)
        keywords: dict[str, Refs] = {}
        unplaced: Refs = ()
        for keyword in call.keywords:
            value = self.evaluate(keyword.value)
            match keyword.arg, value:
                case str(name), _:
                    keywords[name] = value
                case _, (Data(family="dict") as mapping,):
                    keywords |= {str(key): each for key, each in self.findings.lift.open(mapping).entries.items()}
                    unplaced = join(unplaced, mapping.holds)
                case _:
                    unplaced = join(unplaced, items.contents(self, value))
        return Args(tuple(positional), keywords, spread, unplaced)

    def _unpacked(self, elements: list[ast.expr]) -> tuple[list[Refs], Refs]:
        """The items whose place is known, and the others."""
        known: list[Refs] = []
        spread: Refs = ()
        for item in elements:
            value = self.evaluate(item)
            parts: list[Refs] | None = [value]
            if isinstance(item, ast.Starred):
                parts = items.parts(self, value[0]) if len(value) == 1 else None
            if parts is None or spread:
                spread = join(spread, *(parts or [items.elements(self, value)]))
            else:
                known += parts
        return known, spread

    def _dict(self, node: ast.Dict) -> Refs:
        made = Data("dict")
        for key_node, value_node in zip(node.keys, node.values, strict=True):
            key, value = self.evaluate(key_node) if key_node else (), self.evaluate(value_node)
            if (place := literal(key)) is not ABSENT:
                made.entries[place] = value
            elif not key and len(value) == 1 and isinstance(value[0], Data) and value[0].family == "dict":
                made.entries |= self.findings.lift.open(value[0]).entries
                made.keys, made.holds = join(made.keys, value[0].keys), join(made.holds, value[0].holds)
            else:
                made.keys = join(made.keys, key or fresh("scalar"))
                made.holds = join(made.holds, value if key else items.contents(self, value))
        return (made,)

    def _operation(self, left: Refs, operator: ast.operator, right: Refs) -> Refs:
        attributes.special(self, left, f"__{_OPERATORS.get(type(operator), 'op')}__", right)
        strings = [ref for ref in (*left, *right) if isinstance(ref, Str)]
        containers = only((*left, *right), *CONTAINERS)
        match operator:
            case ast.Div() if any(ref != Str() for ref in strings):
                return spelling.joined((left, right))
            case ast.Add() if strings:
                return concatenated((left, right))
            case ast.Mod() if strings:
                return derived((*strings, *items.contents(self, containers)))
            case ast.Add() if len(left) == len(right) == 1 and len(containers) == 2:
                start, end = items.parts(self, left[0]), items.parts(self, right[0])
                if start is not None and end is not None:
                    return sequence([*start, *end], "list")
        if containers:
            return fresh(containers[0].family, items.contents(self, containers))
        is_scalar = all(not isinstance(ref, Data) or ref.family == "scalar" for ref in (*left, *right))
        return fresh("scalar" if is_scalar and not isinstance(operator, ast.BitAnd | ast.BitOr) else "data")

    def _test(self, test: ast.expr) -> bool | None:
        """The outcome, where an argument decides it, as `save=None` does for `if save:`."""
        match test:
            case ast.UnaryOp(ast.Not(), inner):
                return None if (outcome := self._test(inner)) is None else not outcome
            case ast.Name(name) if (given := self._argument(name)) is not ABSENT:
                return bool(given)
            case ast.Compare(ast.Name(name), [ast.Is() | ast.IsNot() as operator], [ast.Constant(None)]):
                if (given := self._argument(name)) is not ABSENT:
                    return (given is None) == isinstance(operator, ast.Is)
        self.evaluate(test)
        return None

    def _argument(self, name: str) -> object:
        given = literal(self.scope.names.get(name, ()))
        return given if given is not ABSENT and self.scope.is_fixed(name) else ABSENT

    def _function(self, node: FunctionNode) -> Refs:
        signature = node.args
        ordered = reversed([*signature.posonlyargs, *signature.args])
        pairs = [
            *zip(ordered, reversed(signature.defaults), strict=False),
            *zip(signature.kwonlyargs, signature.kw_defaults, strict=True),
        ]
        defaults = {parameter.arg: self.evaluate(default) for parameter, default in pairs if default}
        scope = self.scope.parent if self.scope.is_class and self.scope.parent else self.scope
        return (Function(node=node, scope=scope, defaults=defaults),)

    def _comprehension(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> Refs:
        with self._inside(NameScope(self.scope, is_comprehension=True)):
            for loop in node.generators:
                self._bind(loop.target, items.elements(self, self.evaluate(loop.iter)))
                for condition in loop.ifs:
                    self.evaluate(condition)
            if isinstance(node, ast.DictComp):
                return (Data("dict", keys=self.evaluate(node.key), holds=self.evaluate(node.value)),)
            return fresh("list", self.evaluate(node.elt))
