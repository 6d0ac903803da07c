"""Going through statements in the order that they would run, taking every branch."""

import ast
import re
import sqlite3

from jazz_nb.kernel.risk import containers, libraries, live_values, objects
from jazz_nb.kernel.risk.expressions import Expressions, operation
from jazz_nb.kernel.risk.values import ABSENT, Args, Guess, NameScope, join

_REPLACES = "replaces your variable {}"
_SETTING = re.compile(r"\.(options|rc|defaults|templates|renderers|config|backends)")  # of a library, such as its style


class Walker(Expressions):
    def walk(self, statements: list[ast.stmt]) -> Guess:
        """Return the value of the last statement, as a cell does."""
        last = None
        for statement in statements:
            last = self._statement(statement)
        return last or Guess()

    def _statement(self, node: ast.stmt) -> Guess | None:
        match node:
            case ast.Expr(value):
                return self.evaluate(value)
            case ast.Assign(targets, value):
                result = self.evaluate(value)
                for target in targets:
                    self.bind(target, result)
            case ast.AnnAssign(target, _, ast.expr() as value):
                self.bind(target, self.evaluate(value))
            case ast.AugAssign():
                self._augment(node)
            case ast.Delete(targets):
                for target in targets:
                    self.bind(target, Guess(), "deletes your variable {}")
            case ast.Import() | ast.ImportFrom():
                self._import(node)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                self._define(node)
            case ast.Return(ast.expr() as value):
                self.scope.returned.append(self.evaluate(value))
            case ast.If(test, body, otherwise):
                outcome = self.test(test)
                self._either(*([body, otherwise] if outcome is None else [body if outcome else otherwise]))
            case ast.For() | ast.AsyncFor() | ast.While():
                self._loop(node)
            case ast.With(managers, body) | ast.AsyncWith(managers, body):
                for item in managers:
                    self._enter_context(item)
                self.walk(body)
            case ast.Try() | ast.TryStar():
                self._try(node)
            case ast.Match(subject, cases):
                self.evaluate(subject)
                self._either([], *(case.body for case in cases))
            case ast.Global(names):
                self.scope.declared |= dict.fromkeys(names, self.scope.module)
            case ast.Nonlocal(names) if outer := self.scope.parent:
                self.scope.declared |= {name: outer.holder(name) for name in names}
            case _:
                self.evaluate_children(node)
        return None

    def _either(self, *branches: list[ast.stmt]) -> None:
        """Walk each from the same start. Afterwards a name may be what any of them left it as."""
        scope = self.scope
        before = scope.names
        ends = []
        for branch in branches:
            scope.names = dict(before)
            self.walk(branch)
            ends.append(scope.names)
        scope.names = before
        for name in {name for end in ends for name in end if end[name] is not before.get(name)}:
            earlier = self.look_up(name) if name in before or name in scope.live else None
            before[name] = join(*filter(None, (end.get(name, earlier) for end in ends)))

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While) -> None:
        each = self.evaluate(node.test) if isinstance(node, ast.While) else self.iterate(node.iter)
        for _ in range(2):  # the second round sees what the first left behind
            if not isinstance(node, ast.While):
                self.bind(node.target, each)
            self._either(node.body, [])
        self._either(node.orelse, [])

    def _try(self, node: ast.Try | ast.TryStar) -> None:
        self._either([*node.body, *node.orelse], [])
        for handler in node.handlers:
            if handler.name:
                self._assign(handler.name, Guess(), _REPLACES)
            self._either(handler.body, [])
        self.walk(node.finalbody)

    def _enter_context(self, item: ast.withitem) -> None:
        manager = self.evaluate(item.context_expr)
        entered = self.call_own(manager, "__enter__", Args())
        self.call_own(manager, "__exit__", Args())
        only_commits = objects.is_a(manager.live, sqlite3.Connection)  # any other that can be closed, is
        if libraries.changes_in_place(manager.family, "close") and not only_commits:
            self.findings.change(manager)
        if manager.family == "list":  # a function with `@contextmanager` is taken for the generator that it is
            entered = containers.contents(manager)
        if item.optional_vars:
            self.bind(item.optional_vars, entered or manager)

    def bind(self, target: ast.expr, value: Guess, reason: str = _REPLACES) -> None:
        match target:
            case ast.Name(name):
                self._assign(name, value, reason)
            case ast.Attribute(whole, name):
                self._changed(whole, f".{name}").fields.setdefault(name, []).append(value)
            case ast.Subscript(whole, key):
                containers.put(self._changed(whole, ""), value, self.evaluate(key))
            case ast.Starred(inner):
                self.bind(inner, Guess("list", [value]))
            case ast.Tuple(targets) | ast.List(targets):
                parts = value.parts
                if parts is None or len(parts) != len(targets):
                    parts = [containers.contents(value)] * len(targets)
                for inner, part in zip(targets, parts, strict=True):
                    self.bind(inner, part, reason)

    def _assign(self, name: str, value: Guess, reason: str | None) -> None:
        holder = self.holder(name) if name in self.scope.declared else self.scope
        if holder is self.top:
            self.findings.bind(name, reason)
        holder.names[name] = value

    def _changed(self, node: ast.expr, attribute: str) -> Guess:
        """Return what an item or an attribute is stored in, and note that it changes."""
        whole = self.evaluate(node)
        self.findings.change(whole)
        if whole.family == "namespace":
            self.findings.add("escape", "globals", "changes variables through {}()")
        for name in whole.names:
            if not _SETTING.search(name + attribute):
                self.findings.add("escape", name + attribute, "changes {} for the whole kernel")
        return whole

    def _augment(self, node: ast.AugAssign) -> None:
        before = self.evaluate(node.target)
        operand = self.evaluate(node.value)
        if before.family in ("list", "dict", "array", "frame"):
            self.findings.change(before)
            containers.put(before, containers.contents(operand))
            self.bind(node.target, before)
        else:
            self.bind(node.target, operation(before, node.op, operand))

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            if alias.name == "*":
                continue
            if isinstance(node, ast.Import):
                name = alias.name if alias.asname else alias.name.partition(".")[0]
            else:
                name = f"{node.module}.{alias.name}"
            bound = alias.asname or name.rpartition(".")[2]
            held = self.top.live.get(bound, ABSENT)
            is_same = held is objects.imported(name) or live_values.value_of(held).names == (name,)
            self._assign(bound, live_values.named(name), None if is_same and held is not ABSENT else _REPLACES)

    def _define(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> None:
        value = self._class(node) if isinstance(node, ast.ClassDef) else self.function(node)
        for decorator in reversed(node.decorator_list):
            wrapper = self.evaluate(decorator)
            if wrapper.functions:  # any other is taken to leave a function doing what it did
                value = self.call(wrapper, Args((value,)))
        self._assign(node.name, value, _REPLACES)

    def _class(self, node: ast.ClassDef) -> Guess:
        body = NameScope(self.scope)
        with self.inside(body):
            self.walk(node.body)
        fields = {name: [value] for name, value in body.names.items()}
        body.names = {}  # its methods do not see them
        return Guess("class", fields=fields, inherits=tuple(map(self.evaluate, node.bases)))
