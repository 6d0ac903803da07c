"""Going through statements in the order that they would run, taking every branch."""

import ast
from collections.abc import Iterator
from contextlib import contextmanager

from jazz_nb.kernel.risk import attributes, callbacks, callees, items, libraries, objects
from jazz_nb.kernel.risk.expressions import Expressions
from jazz_nb.kernel.risk.refs import (
    ABSENT,
    CONTAINERS,
    Args,
    Class,
    Data,
    Named,
    Ref,
    Refs,
    fresh,
    join,
    only,
)
from jazz_nb.kernel.risk.scopes import Function, NameScope


class Walker(Expressions):
    def walk(self, body: list[ast.stmt] | ast.expr, scope: NameScope) -> Refs:
        with self._inside(scope):
            if isinstance(body, ast.expr):
                return self.evaluate(body)
            self._block(body)
            return scope.returned

    def finish(self) -> None:
        """A library function that was stored and not seen to be called may be called in some way that is not seen."""
        for ref in sorted(self.findings.stored - self.findings.called, key=lambda ref: ref.name):
            if callbacks.is_callable(ref) and libraries.behaviour_of_function(ref.name).operation != "unknown":
                self.call((ref,), Args())

    def _block(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            self._statement(statement)

    def _statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Expr(value):
                self.evaluate(value)
            case ast.Assign(targets, value):
                result = self.evaluate(value)
                for target in targets:
                    self._bind(target, result)
            case ast.AnnAssign(target, _, given):
                if given:
                    self._bind(target, self.evaluate(given))
            case ast.AugAssign():
                self._augment(node)
            case ast.Delete(targets):
                for target in targets:
                    self._delete(target)
            case ast.Import() | ast.ImportFrom():
                self._import(node)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                self._define(node)
            case ast.Return(ast.expr() as value):
                self.scope.returned = join(self.scope.returned, self.evaluate(value))
            case ast.If(test, body, otherwise):
                outcome = self._test(test)
                self._either(*([body, otherwise] if outcome is None else [body if outcome else otherwise]))
            case ast.For() | ast.AsyncFor() | ast.While():
                self._loop(node)
            case ast.With(managers, body) | ast.AsyncWith(managers, body):
                for item in managers:
                    self._enter(item)
                self._block(body)
            case ast.Try() | ast.TryStar():
                self._try(node)
            case ast.Match():
                self._match(node)
            case ast.Global(names):
                self.scope.declared |= dict.fromkeys(names, self.scope.module)
            case ast.Nonlocal(names) if outer := self.scope.parent:
                self.scope.declared |= {name: outer.holder(name) for name in names}
            case _:
                self._children(node)

    @contextmanager
    def _perhaps(self) -> Iterator[None]:
        before = dict(self.scope.names)
        yield
        self.scope.merge(before, self.findings.lift)

    def _either(self, first: list[ast.stmt], second: list[ast.stmt] | None = None) -> None:
        before = dict(self.scope.names)
        self._block(first)
        if second is not None:
            after, self.scope.names = self.scope.names, before
            self._block(second)
            self.scope.merge(after, self.findings.lift)

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While) -> None:
        source = () if isinstance(node, ast.While) else self.evaluate(node.iter)
        for _ in range(2):  # the second round sees what the first left behind
            with self._perhaps():
                if isinstance(node, ast.While):
                    self.evaluate(node.test)
                else:
                    self._bind(node.target, items.elements(self, source))
                self._block(node.body)
        self._either(node.orelse, [])

    def _try(self, node: ast.Try | ast.TryStar) -> None:
        failed = [dict(self.scope.names)]
        for statement in node.body:
            self._statement(statement)
            failed.append(dict(self.scope.names))
        self._block(node.orelse)
        for handler in node.handlers:
            with self._perhaps():
                for names in failed:
                    self.scope.merge(names, self.findings.lift)
                if handler.type:
                    self.evaluate(handler.type)
                if handler.name:
                    self.assign(handler.name, fresh())
                self._block(handler.body)
        self._block(node.finalbody)

    def _match(self, node: ast.Match) -> None:
        subject = self.evaluate(node.subject)
        for case in node.cases:
            with self._perhaps():
                for pattern in ast.walk(case.pattern):
                    if name := getattr(pattern, "name", None) or getattr(pattern, "rest", None):
                        self.assign(name, join(subject, items.contents(self, subject)))
                if case.guard:
                    self.evaluate(case.guard)
                self._block(case.body)

    def _enter(self, item: ast.withitem) -> None:
        manager = self.evaluate(item.context_expr)
        entered = join(*(attributes.special(self, manager, name) for name in ("__enter__", "__aenter__")))
        for name in ("__exit__", "__aexit__"):
            attributes.special(self, manager, name)
        # A function with `@contextmanager` is taken for the generator that it is written as.
        yielded = (ref.holds for ref in manager if isinstance(ref, Data) and ref.family == "list")
        if item.optional_vars:
            self._bind(item.optional_vars, entered or join(manager, *yielded))

    def assign(self, name: str, value: Refs, reason: str | None = "replaces your variable {}") -> None:
        holder = self.scope.declared.get(name, self.scope)
        if holder is self.findings.top:
            self.findings.bind(name, reason)
        # Only the current scope follows the branches, so another keeps what it had as well.
        holder.names[name] = value if holder is self.scope else join(self._look_up(name), value)

    def _bind(self, target: ast.expr, value: Refs) -> None:
        inside = (ref for whole in only(value, *CONTAINERS) for entry in whole.entries.values() for ref in entry)
        self.findings.stored.update(ref for ref in (*value, *inside) if isinstance(ref, Named))
        match target:
            case ast.Name(name):
                self.assign(name, value)
            case ast.Attribute(whole, name):
                items.store(self, self.evaluate(whole), value, name=name)
            case ast.Subscript(whole, key):
                items.store(self, self.evaluate(whole), value, key=self.evaluate(key))
            case ast.Starred(inner):
                self._bind(inner, fresh("list", value))
            case ast.Tuple(targets) | ast.List(targets):
                rows = [self._spread(ref, targets) for ref in value]
                for position, inner in enumerate(targets):
                    self._bind(inner, join(*(row[position] for row in rows)) or fresh())

    def _spread(self, ref: Ref, targets: list[ast.expr]) -> list[Refs]:
        parts = items.parts(self, ref)
        if parts is not None and len(parts) == len(targets):
            return parts
        if isinstance(ref, Data) and ref.family == "scalar":  # an item of a result, which may be made of anything
            return [fresh() for _ in targets]
        return [items.contents(self, (ref,))] * len(targets)

    def _augment(self, node: ast.AugAssign) -> None:
        before, operand = self.evaluate(node.target), self.evaluate(node.value)
        mutable = [ref for ref in before if isinstance(ref, Data) and _changes_in_place(ref)]
        for ref in mutable:
            attributes.special(self, (ref,), "__iadd__", operand)
            items.put(self, ref, items.contents(self, operand) if ref.family in ("list", "dict") else ())
        others = tuple(ref for ref in before if ref not in mutable)
        self._bind(node.target, join(tuple(mutable), self._operation(others, node.op, operand) if others else ()))

    def _delete(self, target: ast.expr) -> None:
        if isinstance(target, ast.Name):
            self.assign(target.id, fresh(), "deletes your variable {}")
        elif isinstance(target, ast.Tuple | ast.List):
            for inner in target.elts:
                self._delete(inner)
        else:
            self._bind(target, fresh())

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            if isinstance(node, ast.Import):
                name = alias.name if alias.asname else alias.name.partition(".")[0]
            else:
                name = f"{'.' * node.level}{node.module or ''}.{alias.name}"
            if alias.name == "*":
                self.findings.add("unknown", name, "imports {}, which may replace any variable")
                continue
            bound, value = alias.asname or name.rpartition(".")[2], attributes.named(self, name)
            held = self.findings.top.live.get(bound, ABSENT)
            is_same = held is not ABSENT and (held is objects.imported(name) or self.findings.lift(held) == value)
            self.assign(bound, value, None if is_same else "replaces your variable {}")

    def _define(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> None:
        if isinstance(node, ast.ClassDef):
            bases = join(
                *(self.evaluate(base.value if isinstance(base, ast.Subscript) else base) for base in node.bases)
            )
            body = NameScope(self.scope, is_class=True)
            self.walk(node.body, body)
            value: Refs = (Class(bases=bases, fields=body.names),)
        else:
            value = self._function(node)
        for decorator in reversed(node.decorator_list):
            if isinstance(decorator, ast.Attribute) and decorator.attr in ("setter", "deleter"):
                value = self._look_up(node.name)
            else:
                value = callees.decorated(self, value, decorator)
        self.assign(node.name, value)


def _changes_in_place(ref: Data) -> bool:
    """`+=` on anything else makes a new object, as it does on a number."""
    return not isinstance(ref, Function) and (ref.family in ("list", "dict", "array", "frame") or ref.cls is not None)
