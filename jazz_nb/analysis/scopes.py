"""Which global variables a statement loads and binds.

A name is *surely* bound if every way through the statement binds it. A name is *loaded* if some way reads it before
binding it. So a branch that is not taken hides no read:

    if strict: rate = 1         loads strict, and may bind rate
    rate = rate * 100           loads rate, and surely binds it

A function's body runs later, so the globals that it uses are *deferred*. A lambda or a generator may run now or later,
and counts as both.
"""

import ast
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field

Def = ast.FunctionDef | ast.AsyncFunctionDef

_LEAVING = (ast.Raise, ast.Continue, ast.Break, ast.Return)
_SWALLOWING = {"suppress", "raises"}  # context managers after which code goes on, although their block has failed


@dataclass
class Names:
    loads: set[str] = field(default_factory=set)
    binds: set[str] = field(default_factory=set)  # surely. Deleting a name counts as binding it
    may_bind: set[str] = field(default_factory=set)  # on any way
    defers: set[str] = field(default_factory=set)

    def then(self, later: "Names") -> None:
        """Add code that runs next."""
        self.perhaps(later)
        self.binds |= later.binds

    def perhaps(self, later: "Names") -> None:
        """Add code that may run next, or may not."""
        self.loads |= later.loads - self.binds
        self.may_bind |= later.may_bind
        self.defers |= later.defers


def names_of(block: Iterable[ast.AST], given: Set[str] = frozenset()) -> Names:
    """`given` are bound as the block is entered, as the variable of a loop is."""
    names = Names(binds=set(given), may_bind=set(given))
    for node in block:
        names.then(_of(node))
    return names


def parts_of(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the nodes that run with this one, and so none from the body of a function."""
    pending = [node]
    while pending:
        yield (part := pending.pop())
        pending += [*part.decorator_list, part.args] if isinstance(part, Def) else ast.iter_child_nodes(part)


def last_word(call: ast.Call) -> str:
    """Return the last word of what is called: `dropna` for `df.dropna()`."""
    return call.func.attr if isinstance(call.func, ast.Attribute) else getattr(call.func, "id", "")


def parameters(arguments: ast.arguments) -> set[str]:
    return {each.arg for each in ast.walk(arguments) if isinstance(each, ast.arg)}


def declared_global(node: ast.AST) -> set[str]:
    return {name for part in ast.walk(node) if isinstance(part, ast.Global) for name in part.names}


def _of(node: ast.AST) -> Names:
    match node:
        case ast.If():
            return _of_branches(node)
        case ast.While(test, body, orelse):
            return _any_of(_of(test), [names_of(body), names_of(orelse)])
        case ast.For(target, items, body, orelse) | ast.AsyncFor(target, items, body, orelse):
            return _any_of(_of(items), [names_of([target, *body]), names_of(orelse)])
        case ast.With(items, body) | ast.AsyncWith(items, body):
            opening = names_of(items)
            calls = (each.context_expr for each in items if isinstance(each.context_expr, ast.Call))
            (opening.then if _SWALLOWING.isdisjoint(map(last_word, calls)) else opening.perhaps)(names_of(body))
            return opening
        case ast.Try(body, handlers, orelse, last) | ast.TryStar(body, handlers, orelse, last):
            ways = [(body + orelse, names_of(body + orelse)), *((each.body, _of(each)) for each in handlers)]
            finally_ = names_of(last)  # it may run before the others have bound anything
            names = _one_of(_any_of(Names(), [finally_]), ways)
            names.binds |= finally_.binds
            return names
        case ast.ExceptHandler(kind, name, body):
            return names_of([*filter(None, [kind]), *body], {name} if name else set())
        case ast.Match(subject, cases):
            ways_in = ([each.pattern, *filter(None, [each.guard]), *each.body] for each in cases)
            return _any_of(_of(subject), map(names_of, ways_in))
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            names = names_of([*node.decorator_list, node.args, *filter(None, [node.returns])])
            names.then(Names(binds={node.name}, may_bind={node.name}, defers=_globals_of(node)))
            return names
        case ast.ClassDef(name, bases, keywords, body, decorators):
            names, inside = names_of([*decorators, *bases, *keywords]), names_of(body)
            names.then(Names(inside.loads, {name}, {name}, inside.defers))
            return names
        case ast.Import(aliases) | ast.ImportFrom(names=aliases):
            given = {each.asname or each.name for each in aliases} - {"*"}
            whole = {name for name in given if "." not in name}  # `import a.b` only adds to `a`
            return Names(binds=whole, may_bind={name.partition(".")[0] for name in given})
        case ast.AnnAssign(ast.Name(), annotation, None):
            return _of(annotation)
    return _of_simple(node)


def _of_branches(node: ast.If) -> Names:
    """Each `elif` is nested in the branch before it, so a long chain is deep, and this is a loop."""
    tests, blocks, rest = [], [], list[ast.stmt]([node])
    while len(rest) == 1 and isinstance(branch := rest[0], ast.If):
        tests.append(branch.test)
        blocks.append(branch.body)
        rest = branch.orelse
    return _one_of(names_of(tests), [(block, names_of(block)) for block in (*blocks, rest)])


def _any_of(opening: Names, blocks: Iterable[Names]) -> Names:
    """Return the names of some code after which each of these blocks may run or not."""
    for block in blocks:
        opening.perhaps(block)
    return opening


def _one_of(opening: Names, ways: Sequence[tuple[list[ast.stmt], Names]]) -> Names:
    """Return the names of some code after which one of these blocks runs to its end, or leaves."""
    names = _any_of(opening, (way for _, way in ways))
    if going_on := [way.binds for block, way in ways if not (block and isinstance(block[-1], _LEAVING))]:
        names.binds |= set.intersection(*going_on)
    return names


def _globals_of(function: Def) -> set[str]:
    inside = names_of(function.body)
    return (inside.loads | inside.defers) - inside.may_bind - parameters(function.args) | declared_global(function)


def _of_simple(node: ast.AST) -> Names:
    """Return the names of an expression, or of a statement that has no block. A long sum is deep, so this is a loop."""
    names = Names()
    pending: list[tuple[ast.AST, Set[str], bool]] = [(node, frozenset(), False)]
    while pending:
        part, local, is_lazy = pending.pop()
        children = list(ast.iter_child_nodes(part))
        match part:
            case ast.Name(name, ast.Load()) | ast.AugAssign(ast.Name(name)) if name not in local:
                names.loads.add(name)
                names.defers.update([name] if is_lazy else [])
            case ast.Name(name) | ast.MatchAs(name=str(name)) | ast.MatchStar(str(name)) if name not in local:
                names.binds.add(name)
            case ast.MatchMapping(rest=str(name)):
                names.binds.add(name)
            case ast.NamedExpr(ast.Name(name), value):
                names.may_bind.add(name)
                children = [value]
            case ast.Lambda(arguments, body):
                pending.append((body, local | parameters(arguments), True))
                children = [arguments]
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                pending.append((part.generators[0].iter, local, is_lazy))
                local = local | names_of(loop.target for loop in part.generators).binds
                is_lazy |= isinstance(part, ast.GeneratorExp)
                children = [*(each for each in children if each is not part.generators[0]), *part.generators[0].ifs]
        pending += ((child, local, is_lazy) for child in children)
    names.may_bind |= names.binds
    return names
