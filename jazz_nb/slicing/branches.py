"""What a statement binds whichever of its branches runs, and what one of them may read before it is bound."""

import ast
from collections.abc import Iterable

Suite = list[ast.stmt]

_LEAVING = (ast.Raise, ast.Continue, ast.Break, ast.Return)
_DEFINING = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def divided(node: ast.AST) -> tuple[list[ast.AST], list[Suite]]:
    """Return the parts of a statement that are outside its blocks, and the blocks. A definition is one part."""
    match node:
        case ast.If(test, body, orelse) | ast.While(test, body, orelse):
            return [test], [body, orelse]
        case ast.For(_, items, body, orelse) | ast.AsyncFor(_, items, body, orelse):
            return [items], [body, orelse]
        case ast.With(items, body) | ast.AsyncWith(items, body):
            return [*items], [body]
        case ast.Try(body, handlers, orelse, last) | ast.TryStar(body, handlers, orelse, last):
            return [], [body + orelse, *(handler.body for handler in handlers), last]
        case ast.Match(subject, cases):
            return [subject, *(case.guard for case in cases if case.guard)], [case.body for case in cases]
    return [node], []


def bound_and_read(node: ast.stmt) -> tuple[set[str], set[str]]:
    """Return what it surely binds, and what some way through it loads unbound, as `else` may what its `if` binds."""
    read: set[str] = set()
    return _follow([node], set(), read), read


def names_in(nodes: Iterable[ast.AST], *contexts: type[ast.expr_context]) -> set[str]:
    parts = (part for node in nodes for part in ast.walk(node))
    return {part.id for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, contexts)}


def _follow(block: Suite, bound: set[str], read: set[str]) -> set[str]:
    """Return what the block surely adds to `bound`, which is left as it was. What it reads besides goes into `read`."""
    added: set[str] = set()
    for node in block:
        parts, blocks = divided(node)
        if not isinstance(node, _DEFINING):
            read |= _loaded(parts) - bound
        fresh = _bound_by(node) - bound
        inside = names_in([node.target], ast.Store) - bound if isinstance(node, ast.For | ast.AsyncFor) else set()
        bound |= fresh | inside
        by_block = [_follow(each, bound, read) for each in blocks]
        bound -= inside
        fresh |= _on_every_way(node, blocks, by_block)
        bound |= fresh
        added |= fresh
    bound -= added
    return added


def _loaded(parts: list[ast.AST]) -> set[str]:
    """Return the names that they load from the scope around them."""
    found: set[str] = set()
    pending: list[tuple[ast.AST, set[str]]] = [(part, set()) for part in parts]
    while pending:
        part, own = pending.pop()
        inside = own
        match part:
            case ast.Name(name, ast.Load()) if name not in own:
                found.add(name)
            case ast.AugAssign(ast.Name(name)):
                found.add(name)
            case ast.Lambda(parameters):
                pending.append((parameters, own))  # for their defaults
                inside = own | {each.arg for each in ast.walk(parameters) if isinstance(each, ast.arg)}
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                pending.append((part.generators[0].iter, own))
                inside = own | names_in((loop.target for loop in part.generators), ast.Store)
        pending += ((child, inside) for child in ast.iter_child_nodes(part))
    return found


def _on_every_way(node: ast.stmt, blocks: list[Suite], by_block: list[set[str]]) -> set[str]:
    if isinstance(node, ast.With | ast.AsyncWith):
        return set() if any("suppress(" in ast.unparse(item) for item in node.items) else by_block[0]
    if not isinstance(node, ast.If | ast.Try):
        return set()
    ways = list(zip(blocks, by_block, strict=True))
    at_last = ways.pop()[1] if isinstance(node, ast.Try) else set()
    going_on = [names for block, names in ways if not (block and isinstance(block[-1], _LEAVING))]
    return at_last | (set.intersection(*going_on) if going_on else set())


def _bound_by(node: ast.stmt) -> set[str]:
    match node:
        case ast.Assign(targets) | ast.Delete(targets):
            return names_in(targets, ast.Store, ast.Del)
        case ast.AnnAssign(ast.Name(name), _, ast.expr()):
            return {name}
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            return {name}
        case ast.Import(names) | ast.ImportFrom(_, names):  # `import a.b` only adds to `a`
            return {each.asname or each.name for each in names if each.asname or each.name.isidentifier()}
        case ast.With(items):
            return {item.optional_vars.id for item in items if isinstance(item.optional_vars, ast.Name)}
    return set()
