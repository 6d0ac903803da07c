"""Going through the code in the order in which it would run, taking every branch."""

import ast
import builtins
import re
from collections.abc import Iterator
from contextlib import contextmanager
from types import FunctionType

from jazz_nb.analysis.python import WRAPPING_MAGICS, Magic
from jazz_nb.risk import guess, libraries, live, objects
from jazz_nb.risk.calls import LibraryCalls
from jazz_nb.risk.findings import Findings, magic_in
from jazz_nb.risk.guess import (
    CONTAINERS,
    HOLE,
    Args,
    Function,
    FunctionNode,
    Guess,
    Method,
    Scope,
    TooMuch,
    constant,
    join,
    many,
    sequence,
    settled,
    text,
)

MOST_WORK = 30_000  # expressions

_REPLACES = "replaces {}"
_SETTING = re.compile(r"\.(options|rc|defaults|templates|renderers|config|backends)")  # of a library, such as its style


class Walker:
    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self._scope = self._top = Scope(live=findings.namespace)
        self._libraries = LibraryCalls(findings, self._call)
        self._running: list[FunctionNode] = []
        self._work = 0

    # Statements

    def walk(self, statements: list[ast.stmt]) -> Guess:
        """Return the value of the last statement, as a cell does."""
        last = None
        for statement in statements:
            last = self._statement(statement)
        return last or Guess()

    def _statement(self, node: ast.stmt) -> Guess | None:
        match node:
            case ast.Expr(value):
                return self._evaluate(value)
            case ast.Assign(targets, value):
                result = self._evaluate(value)
                for target in targets:
                    self._bind(target, result)
            case ast.AnnAssign(target, _, ast.expr() as value):
                self._bind(target, self._evaluate(value))
            case ast.AugAssign():
                self._augment(node)
            case ast.Delete(targets):
                for target in targets:
                    self._bind(target, Guess(), "deletes {}")
            case ast.Import() | ast.ImportFrom():
                self._import(node)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                self._define(node)
            case ast.Return(ast.expr() as value):
                self._scope.returned.append(self._evaluate(value))
            case ast.If(test, body, otherwise):
                outcome = self._test(test)
                self._either(*([body, otherwise] if outcome is None else [body if outcome else otherwise]))
            case ast.For() | ast.AsyncFor() | ast.While():
                self._loop(node)
            case ast.With(managers, body) | ast.AsyncWith(managers, body):
                for manager in managers:
                    self._enter_context(manager)
                self.walk(body)
            case ast.Try() | ast.TryStar():
                self._try(node)
            case ast.Match(subject, cases):
                self._evaluate(subject)
                self._either([], *(case.body for case in cases))
            case ast.Global(names):
                self._scope.declared_global.update(names)
            case _:
                self._evaluate_children(node)
        return None

    def _either(self, *branches: list[ast.stmt]) -> None:
        """Walk each from the same start. Afterwards a name may be what any of them left it as."""
        scope = self._scope
        before = scope.names
        ends = []
        for branch in branches:
            scope.names = dict(before)
            self.walk(branch)
            ends.append(scope.names)
        scope.names = before
        for name in {name for end in ends for name in end if end[name] is not before.get(name)}:
            earlier = self._look_up(name) if name in before or name in scope.live else None
            before[name] = join(*filter(None, (end.get(name, earlier) for end in ends)))

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While) -> None:
        source = self._evaluate(node.test if isinstance(node, ast.While) else node.iter)
        for _ in range(2):  # the second round sees what the first left behind
            if not isinstance(node, ast.While):
                self._bind(node.target, self._libraries.iterate(source))
            self._either(node.body, [])
        self._either(node.orelse, [])

    def _try(self, node: ast.Try | ast.TryStar) -> None:
        self._either([*node.body, *node.orelse], [])
        for handler in () if all(map(_imports_what_is_installed, node.body)) else node.handlers:
            if handler.name:
                self._assign(handler.name, Guess())
            self._either(handler.body, [])
        self.walk(node.finalbody)

    def _enter_context(self, node: ast.withitem) -> None:
        manager = self._evaluate(node.context_expr)
        entered = self._call_own(manager, "__enter__", Args())
        self._call_own(manager, "__exit__", Args())
        stays_open = manager.label.startswith(("sqlite3.", "polars."))
        if libraries.changes_in_place(manager.family, manager.label, "close") and not stays_open:
            self._findings.change(manager)
        if manager.family == "list":  # a function with `@contextmanager` is taken for the generator that it is
            entered = manager.contents()
        if node.optional_vars:
            self._bind(node.optional_vars, entered or manager)

    def _augment(self, node: ast.AugAssign) -> None:
        before, operand = self._evaluate(node.target), self._evaluate(node.value)
        if before.family in (*CONTAINERS, "array", "frame"):
            self._findings.change(before)
            before.put(operand.contents())
            self._bind(node.target, before)
        else:
            self._bind(node.target, _operation(before, node.op, operand))

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        aliases = node.names
        if isinstance(node, ast.ImportFrom) and aliases[0].name == "*":
            aliases = [ast.alias(name) for name in objects.exported(str(node.module))]
        for alias in aliases:
            if isinstance(node, ast.Import):
                name = alias.name if alias.asname else alias.name.partition(".")[0]
            else:
                name = f"{node.module}.{alias.name}"
            bound = alias.asname or name.rpartition(".")[2]
            is_same = self._top.live.get(bound, objects.ABSENT) is objects.imported(name)
            self._assign(bound, live.named(name), "" if is_same else _REPLACES)

    def _define(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> None:
        value = self._class(node) if isinstance(node, ast.ClassDef) else self._function(node)
        for decorator in reversed(node.decorator_list):
            wrapper = self._evaluate(decorator)
            if wrapper.functions:  # a library's decorator is taken to leave the function as it is
                value = self._call(wrapper, Args((value,)))
        self._assign(node.name, value)

    def _class(self, node: ast.ClassDef) -> Guess:
        bases = join(*map(self._evaluate, node.bases))
        with self._inside(Scope(self._scope)) as body:
            self.walk(node.body)
        fields = {name: [value] for name, value in body.names.items()}
        body.names = {}  # its methods do not see them
        return Guess("class", live=bases.live, fields=bases.fields | fields)

    # Names

    @contextmanager
    def _inside(self, scope: Scope) -> Iterator[Scope]:
        outer, self._scope = self._scope, scope
        yield scope
        self._scope = outer

    def _holder(self, name: str, scope: Scope) -> Scope:
        """Return the scope in which a name is looked up. A live function's module is most often the notebook."""
        is_global = name in scope.declared_global
        while scope.parent and (is_global or not (name in scope.names or name in scope.live)):
            scope = scope.parent
        return self._top if scope.live is self._top.live else scope

    def _look_up(self, name: str, scope: Scope | None = None) -> Guess | None:
        if name == "get_ipython":
            return live.named("IPython.get_ipython")
        holder = self._holder(name, scope or self._scope)
        if name not in holder.names and name in holder.live:
            holder.names[name] = live.guess_of(holder.live[name])
        return holder.names.get(name) or (Guess(callees=(f"builtins.{name}",)) if name in vars(builtins) else None)

    def _bind(self, target: ast.expr, value: Guess, reason: str = _REPLACES) -> None:
        match target:
            case ast.Name(name):
                self._assign(name, value, reason)
            case ast.Attribute(whole, name):
                self._changed(whole, f".{name}").fields.setdefault(name, []).append(value)
            case ast.Subscript(whole, key):
                self._changed(whole, "").put(value, self._evaluate(key))
            case ast.Starred(inner):
                self._bind(inner, many(value))
            case ast.Tuple(targets) | ast.List(targets):
                parts = value.parts
                if parts is None or len(parts) != len(targets):
                    parts = [value.contents()] * len(targets)
                for inner, part in zip(targets, parts, strict=True):
                    self._bind(inner, part, reason)

    def _assign(self, name: str, value: Guess, reason: str = _REPLACES) -> None:
        holder = self._holder(name, self._scope) if name in self._scope.declared_global else self._scope
        if holder is self._top and reason and not _is_same(value, holder.live.get(name, objects.ABSENT)):
            self._findings.bind(name, reason)
        holder.names[name] = value

    def _changed(self, node: ast.expr, attribute: str) -> Guess:
        """Return what an item or an attribute is stored in, and note that it changes."""
        whole = self._evaluate(node)
        self._findings.change(whole)
        for name in whole.names:
            if not _SETTING.search(name + attribute):
                self._findings.add("escape", name + attribute, "changes {} for the whole kernel")
        return whole

    # Expressions

    def _evaluate(self, node: ast.expr) -> Guess:
        self._work += 1
        if self._work > MOST_WORK:
            raise TooMuch
        match node:
            case ast.Name(name):
                return self._look_up(name) or Guess()
            case ast.Constant(thing):
                return constant(thing)
            case ast.UnaryOp(ast.USub(), ast.Constant(int(number))):
                return constant(-number)
            case ast.Attribute(whole, name):
                return live.attribute(self._evaluate(whole), name)
            case ast.Call() if magic := magic_in(node):
                return self._magic(magic)
            case ast.Call(callee):
                return self._call(self._evaluate(callee), self._arguments(node))
            case ast.Subscript(whole, key):
                return self._subscript(self._evaluate(whole), key.elts if isinstance(key, ast.Tuple) else [key])
            case ast.List(items) | ast.Tuple(items) | ast.Set(items):
                return sequence(*self._unpacked(items))
            case ast.Dict():
                return self._dict(node)
            case ast.JoinedStr(pieces):
                return guess.concatenated(*map(self._evaluate, pieces))
            case ast.FormattedValue(inner, -1, None) | ast.Await(inner) | ast.Starred(inner):
                return self._evaluate(inner)
            case ast.BinOp(left, operator, right):
                return _operation(self._evaluate(left), operator, self._evaluate(right))
            case ast.BoolOp(_, options):
                return join(*map(self._evaluate, options))
            case ast.IfExp(test, yes, no):
                outcome = self._test(test)
                return join(*map(self._evaluate, [yes, no] if outcome is None else [yes if outcome else no]))
            case ast.Lambda():
                return self._function(node)
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                return self._comprehension(node)
            case ast.NamedExpr(target, inner):
                self._bind(target, value := self._evaluate(inner))
                return value
            case ast.Yield(ast.expr() as inner):
                self._scope.returned.append(many(self._evaluate(inner)))
                return Guess()
        self._evaluate_children(node)
        return Guess("scalar" if isinstance(node, ast.Slice) else "data")

    def _evaluate_children(self, node: ast.AST) -> None:
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.expr):
                self._evaluate(child)

    def _test(self, test: ast.expr) -> bool | None:
        """Return the outcome where an argument decides it, as `save=None` does for `if save:`."""
        match test:
            case ast.UnaryOp(ast.Not(), inner):
                outcome = self._test(inner)
                return None if outcome is None else not outcome
            case ast.Name(name) if given := self._constant_argument(name):
                return bool(given.live)
            case ast.Compare(ast.Name(name), [ast.Is() | ast.IsNot() as operator], [ast.Constant(None)]):
                if given := self._constant_argument(name):
                    return (given.live is None) == isinstance(operator, ast.Is)
        self._evaluate(test)
        return None

    def _constant_argument(self, name: str) -> Guess | None:
        given = self._scope.arguments.get(name)
        return given if given and given.is_constant and given is self._scope.names.get(name) else None

    def _subscript(self, whole: Guess, axes: list[ast.expr]) -> Guess:
        """For a frame or an array, it matters whether this gives a view or a copy."""
        keys = [*map(self._evaluate, axes)]
        key = keys[0] if len(keys) == 1 else Guess()
        is_slice = any(isinstance(axis, ast.Slice) for axis in axes)
        match whole.family:
            case _ if libraries.GLOBALS in whole.names and key.family == "text":
                return join(*(self._look_up(name, self._top) or Guess() for name in key.texts))
            case "list" if is_slice:
                return many(whole.contents())
            case "frame" | "array" if any(each.family not in ("scalar", "text") for each in keys):
                return Guess(whole.family, label=whole.label)  # a mask or a list of positions gives a copy
            case "array" if is_slice:
                return Guess("array", within=whole.within)
            case "array" if objects.static(whole.live, "ndim") == len(axes):
                return Guess("scalar")
            case "frame":
                is_column = not (is_slice or whole.callees or whole.label.endswith(".Series") or type(key.live) is int)
                return Guess("frame", within=whole.within if is_column else ())
        return whole.item(key)

    def _dict(self, node: ast.Dict) -> Guess:
        made = Guess("dict")
        for key, value in zip(node.keys, map(self._evaluate, node.values), strict=True):
            if key:
                made.put(value, self._evaluate(key))
            else:
                made.items = join(made, value.shallow_copy()).items
        return made

    def _comprehension(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> Guess:
        with self._inside(Scope(self._scope)):
            for loop in node.generators:
                self._bind(loop.target, self._libraries.iterate(self._evaluate(loop.iter)))
                for condition in loop.ifs:
                    self._evaluate(condition)
            if isinstance(node, ast.DictComp):
                self._evaluate(node.key)
                return many(self._evaluate(node.value), family="dict")
            return many(self._evaluate(node.elt))

    def _unpacked(self, nodes: list[ast.expr]) -> tuple[list[Guess], Guess | None]:
        """Return the items whose place is known, and the others."""
        known: list[Guess] = []
        others: list[Guess] = []
        for node in nodes:
            value = self._evaluate(node)
            parts = value.parts if isinstance(node, ast.Starred) else [value]
            if parts is None or others:
                others += parts or [value.elements()]
            else:
                known += parts
        return known, join(*others) if others else None

    # Calls

    def _magic(self, magic: Magic) -> Guess:
        if magic.name not in WRAPPING_MAGICS:
            self._findings.magic(magic, self._field)
            return Guess()
        for name in magic.binds:
            self._assign(name, Guess())
        with self._inside(Scope(self._scope) if magic.name == "timeit" else self._scope):  # it runs in a function
            return self.walk([statement.node for statement in magic.wrapped])

    def _field(self, node: ast.expr) -> Guess | None:
        return self._look_up(node.id) if isinstance(node, ast.Name) else self._evaluate(node)

    def _arguments(self, call: ast.Call) -> Args:
        positional, spread = self._unpacked(call.args)
        keywords: dict[str, Guess] = {}
        for keyword in call.keywords:
            value = self._evaluate(keyword.value)
            unpacked = {key: settled(place) for key, place in value.items.items() if isinstance(key, str)}
            keywords |= {keyword.arg: value} if keyword.arg else unpacked
        return Args(tuple(positional), keywords, spread)

    def _call(self, callee: Guess, arguments: Args) -> Guess:
        if callee.callees:
            return join(*(self._call_one(each, arguments) for each in callee.callees))
        if callee.family == "class":
            given = {key: [value] for key, value in arguments.keywords.items()}
            instance = Guess(live=callee.live, fields=callee.fields | given)
            self._call_own(instance, "__init__", arguments)
            return instance
        return self._call_own(callee, "__call__", arguments) or self._libraries.method(callee, "__call__", arguments)

    def _call_one(self, callee: str | Function | Method, arguments: Args) -> Guess:
        match callee:
            case str():
                self._look_inside(objects.imported(callee), arguments)
                return self._libraries.function(callee, arguments)
            case Method(receiver, name):
                self._look_inside(objects.static(receiver.live, name), arguments.after(receiver))
                return self._libraries.method(receiver, name, arguments)
        if callee.node in self._running:
            return Guess()
        given = self._parameters(callee, arguments.after(*callee.bound))
        self._running.append(node := callee.node)
        with self._inside(Scope(callee.scope, dict(given), arguments=given)) as scope:
            self.walk([ast.Return(node.body)] if isinstance(node, ast.Lambda) else node.body)
        self._running.pop()
        return join(*scope.returned)

    def _look_inside(self, function: object, arguments: Args) -> None:
        """Read a library that is in no table one call deep, for what it changes in place. The rest is observed."""
        if type(function) is not FunctionType or libraries.is_listed(function.__module__ or ""):
            return
        if any(value.within for value in arguments) and not self._findings.is_inside_a_library:
            self._findings.is_inside_a_library = True
            self._call(live.guess_of_source(function), arguments)
            self._findings.is_inside_a_library = False

    def _call_own(self, receiver: Guess, name: str, arguments: Args) -> Guess | None:
        """Call a method, if the user or the agent wrote it."""
        method = live.own_attribute(receiver, name)
        return self._call(method, arguments) if method and method.functions else None

    def _function(self, node: FunctionNode) -> Guess:
        signature = node.args
        pairs = [
            *zip(reversed(live.parameters_of(node)), reversed(signature.defaults), strict=False),
            *zip((parameter.arg for parameter in signature.kwonlyargs), signature.kw_defaults, strict=True),
        ]
        defaults = Scope(names={name: self._evaluate(default) for name, default in pairs if default})
        return Guess(callees=(Function(node, self._scope, defaults),))

    def _parameters(self, function: Function, arguments: Args) -> dict[str, Guess]:
        signature = function.node.args
        ordered = live.parameters_of(function.node)
        places = [*enumerate(ordered), *((None, parameter.arg) for parameter in signature.kwonlyargs)]
        given = {
            name: arguments.get(at, name) or self._look_up(name, function.defaults) or Guess() for at, name in places
        }
        if signature.vararg:
            given[signature.vararg.arg] = sequence(arguments.positional[len(ordered) :], arguments.spread)
        if signature.kwarg:
            others = arguments.keywords.keys() - given.keys()
            given[signature.kwarg.arg] = Guess("dict", items={key: [arguments.keywords[key]] for key in sorted(others)})
        return given


def _imports_what_is_installed(node: ast.stmt) -> bool:
    match node:
        case ast.Import(aliases):
            return all(objects.is_installed(alias.name) for alias in aliases)
        case ast.ImportFrom(str(module), level=0):
            return objects.is_installed(module)
    return False


def _is_same(value: Guess, held: object) -> bool:
    """Whether a variable is given the very constant, or the very thing of a library's, that it has already."""
    if value.is_constant:
        return type(held) is type(value.live) and held == value.live
    return len(value.names) == 1 and held is not objects.ABSENT and live.guess_of(held).callees == value.callees


def _operation(left: Guess, operator: ast.operator, right: Guess) -> Guess:
    families = {left.family, right.family}
    match operator:
        case ast.Div() if "path" in families or isinstance(right.live, str):
            return guess.joined_path(left, right)
        case ast.Add() if "text" in families:
            return guess.concatenated(left, right)
        case ast.Mod() if left.family == "text":
            return text(*(re.sub(r"%(\(\w+\))?[\d.]*[a-z]", HOLE, template) for template in left.spellings))
        case ast.Add() if left.parts is not None and right.family not in ("array", "frame"):
            return sequence(left.parts + (right.parts or []), right.contents() if right.parts is None else None)
    if wholes := [value for value in (left, right) if value.family in CONTAINERS]:
        return many(*map(Guess.contents, wholes), family=wholes[0].family)
    return Guess("scalar" if families == {"scalar"} else "data")
