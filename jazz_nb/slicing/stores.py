"""What a statement is there to change, whether or not the data that it ran on gave it anything to do."""

import ast
import builtins
from collections import defaultdict
from collections.abc import Iterator

from jazz_nb.slicing import alterations
from jazz_nb.slicing.identities import Identities, Identity, Original
from jazz_nb.slicing.statements import Statement

Def = ast.FunctionDef | ast.AsyncFunctionDef
Touch = tuple[object, bool]  # an object, and whether it is surely stored into, or only handed to an unknown call

_DEEPEST_CALL = 30  # following calls further could exhaust the stack


class Stores:
    """Follows a store through other names for its object, and out of the functions whose text is known."""

    def __init__(self) -> None:
        self._modules: set[str] = set()
        self._identities = Identities()
        self._functions: dict[str, Def] = {}
        self._methods: dict[str, dict[str, Def]] = defaultdict(dict)  # by name, and then by class
        self._touches: dict[Def, set[Touch]] = {}
        self._depth = 0

    def follow(self, statement: Statement) -> None:
        """Fill in its `stores` and `acts_on`."""
        node = statement.node
        shown = node.value if statement.is_shown and isinstance(node, ast.Expr) else None
        for part in self._identities.follow(node):
            may_be_a_look = part is node and not statement.gave_nothing
            for thing, is_sure in self._touched(part, self._identities, shown, may_be_a_look):
                if is_sure or not shown:
                    (statement.stores if is_sure else statement.acts_on).update(self._identities.holders(thing))
        self.learn(statement)

    def learn(self, statement: Statement) -> None:
        """Take in the modules, functions and methods that it gives."""
        for name in statement.binds:
            self._functions.pop(name, None)
            self._modules.discard(name)
        for node in alterations.parts_of(statement.node):
            match node:
                case ast.Import(names) | ast.ImportFrom(_, names):
                    self._modules.update(each.asname or each.name.partition(".")[0] for each in names)
                case ast.ClassDef(name, body=body):
                    for method in (each for each in body if isinstance(each, Def)):
                        self._methods[name if method.name == "__init__" else method.name][name] = method
                    self._touches.clear()
                case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) if not isinstance(statement.node, ast.ClassDef):
                    self._functions[name] = node
                    self._touches.clear()

    def _touched(self, part: ast.AST, known: Identities, shown: ast.AST | None, may_be_a_look: bool) -> Iterator[Touch]:
        """An unknown method may be a look, as `df.head()` is, unless it is in a block or was seen to give nothing."""
        for target in alterations.stored_objects(part):
            yield from _each(_reached(target, known), is_sure=True)
        unused = set(alterations.unused_calls(part)) - {shown}
        for node in alterations.parts_of(part):
            if isinstance(node, ast.Name) and (function := self._functions.get(node.id)):  # as in `df.apply(check)`
                yield from self._touched_by(function, {}, known)
            elif isinstance(node, ast.Call):
                yield from self._touched_by_a_call(node, known, node in unused, may_be_a_look)

    def _touched_by_a_call(
        self, call: ast.Call, known: Identities, is_unused: bool, may_be_a_look: bool
    ) -> Iterator[Touch]:
        name = alterations.called(call)
        receiver = call.func.value if isinstance(call.func, ast.Attribute) else None
        if not receiver and (function := self._functions.get(name)):
            yield from self._touched_by(function, _arguments(function, call, [], known), known)
            return
        methods = self._methods.get(name, {}).values()
        for method in methods:
            itself = known.of(receiver) if receiver else Identity()
            yield from self._touched_by(method, _arguments(method, call, [itself], known), known)
        is_of_a_module = bool(receiver and alterations.root(receiver) & self._modules)
        if target := alterations.changed_by_name(call, is_unused, is_of_a_module):
            yield from _each(_reached(target, known), is_sure=True)
        elif is_unused and not methods and not alterations.only_shows(call):
            arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
            if is_of_a_module:
                handed = arguments
            elif receiver:
                handed = [] if may_be_a_look else [receiver]
            else:
                handed = [] if name in vars(builtins) else [call.func, *arguments]
            for each in handed:
                yield from _each(known.of(each).part, is_sure=False)

    def _touched_by(self, function: Def, arguments: dict[str, Identity], known: Identities) -> Iterator[Touch]:
        """Yield what a call touches of its arguments and of the globals."""
        parameters = _parameters(function)
        for thing, is_sure in self._touches_of(function):
            if isinstance(thing, Original):
                whole = arguments.get(thing.name, Identity()) if thing.name in parameters else known.named(thing.name)
                yield from _each(whole.part if thing.is_inside else whole, is_sure)

    def _touches_of(self, function: Def) -> set[Touch]:
        if function not in self._touches and self._depth < _DEEPEST_CALL:
            self._touches[function] = set()  # it may call itself
            self._depth += 1
            known = Identities()
            parts = (part for node in function.body for part in known.follow(node))
            found = {touch for part in parts for touch in self._touched(part, known, None, may_be_a_look=False)}
            self._touches[function] = found | {(Original(name), True) for name in alterations.globals_bound(function)}
            self._depth -= 1
        return self._touches.get(function, set())


def _each(identity: Identity, is_sure: bool) -> Iterator[Touch]:
    return ((thing, is_sure) for thing in identity.changes)


def _reached(target: ast.expr, known: Identities) -> Identity:
    """What the text cannot trace, such as `groups[key(row)]`, is some part of the variable at its start."""
    identity = known.of(target)
    return (
        identity if identity.changes else next((known.named(name).part for name in alterations.root(target)), identity)
    )


def _parameters(function: Def) -> set[str]:
    return {each.arg for each in ast.walk(function.args) if isinstance(each, ast.arg)}


def _arguments(function: Def, call: ast.Call, first: list[Identity], known: Identities) -> dict[str, Identity]:
    """Return what each parameter gets. `first` has a method's receiver."""
    is_static = any(getattr(each, "id", "") == "staticmethod" for each in function.decorator_list)
    first = [] if is_static else first
    names = [each.arg for each in (*function.args.posonlyargs, *function.args.args)]
    given = dict(zip(names, [*first, *map(known.of, call.args)], strict=False))
    if function.args.vararg:
        given[function.args.vararg.arg] = known.of(ast.Tuple(call.args[max(len(names) - len(first), 0) :]))
    return given | {keyword.arg: known.of(keyword.value) for keyword in call.keywords if keyword.arg}
