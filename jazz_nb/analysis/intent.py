"""What a statement is there to change, as far as its text shows.

Observation says what a statement did to this data. It cannot say what the statement would do to other data:

    if late: rows.append(1)         a store in a branch that was not taken
    df.dropna(inplace=True)         a store that found nothing to do
    clean(df)                       unknown code that is called for no result

So this is the one guess about changes that remains. It errs towards a change.
"""

import ast
import builtins
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field

from jazz_nb.analysis import scopes, sql
from jazz_nb.analysis.programs import any_of
from jazz_nb.analysis.python import Statement
from jazz_nb.analysis.scopes import Def, last_word

DEEPEST_CALL = 30  # following calls further could exhaust the stack

_CHANGING = any_of(r"(partial_)?fit(_transform|_predict)? pop(item|left)? setdefault")
_CHANGING_ITS_ARGUMENT = any_of(r"heap\w+ next shuffle (set|del)attr")
_CHANGING_IF_UNUSED = any_of(  # in some libraries these return a copy
    r"add append(left)? clear discard extend(left)? fill insert\w* put remove\w* resize reverse sort update"
)
_GIVING_A_PART = any_of(
    r"cursor dict enumerate filter get getattr items iter list next ravel reshape reversed setdefault sorted tuple "
    r"values view zip"
)
_LOOKING = any_of(
    r"""p?print display help info show debug error warn\w* assert\w* sleep \w*plot hist save\w* dump to_(?!sql)\w+
    write_\w+ describe head tail glimpse value_counts n?unique isna isnull notna null_count duplicated count sum mean
    std min max all any len repr str int float round type range format fetch(one|all) score predict\w*"""
)


@dataclass
class Intent:
    stores: set[str] = field(default_factory=set)  # variables and modules that it changes in so many words
    hands_over: set[str] = field(default_factory=set)  # to unknown code, which it calls for no result


class Definitions:
    """The modules and the functions that earlier statements gave. A call of such a function is judged by its text."""

    def __init__(self) -> None:
        self.modules: set[str] = set()  # and all else that was imported
        self._functions: dict[str, list[Def]] = defaultdict(list)  # methods too, since any class may be meant
        self._carried: dict[str, set[Def | ast.Lambda]] = {}  # a variable -> the code in it, which runs when it is used
        self._changed: dict[Def, set[str]] = {}
        self._depth = 0

    def learn(self, statement: Statement) -> None:
        carried = self._code_in(statement)
        self.modules -= statement.binds
        for name in statement.binds:
            self._functions.pop(name, None)
            self._carried.pop(name, None)
        for name in statement.may_bind.union(*(_root(each) for part in statement.parts for each in _stored_into(part))):
            self._carried[name] = carried | self._carried.get(name, set())
        for part in statement.parts:
            match part:
                case ast.Import() | ast.ImportFrom():
                    self.modules |= scopes.names_of([part]).may_bind
                case ast.ClassDef(name, body=body):
                    self._functions[name] += (
                        each for each in body if isinstance(each, Def) and each.name == "__init__"
                    )
                case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                    self._functions[name].append(part)
                    self._changed.clear()

    def intent(self, statement: Statement, gave_a_value: bool = False, is_shown: bool = False) -> Intent:
        """If the statement is an expression, `gave_a_value` says that it was not None, and `is_shown` that it shows."""
        own = statement.node.value if isinstance(statement.node, ast.Expr) and gave_a_value else None
        intent = self._of(statement.parts, own, is_shown)
        for code in (code for name in statement.loads for code in self._carried.get(name, ())):
            if isinstance(code, ast.Lambda):
                intent.stores |= self._of(list(scopes.parts_of(code))).stores - scopes.parameters(code.args)
            else:
                intent.stores |= self._changed_by_calling(code) - scopes.parameters(code.args)
        for function in (function for name in [*intent.stores] for function in self._functions.get(name, ())):
            intent.stores |= scopes.names_of([function]).defers  # as in `get_table()["x"] = 1`
        links = links_in(statement.parts)
        return Intent(_with_origins(intent.stores, links), _with_origins(intent.hands_over, links))

    def _code_in(self, statement: Statement) -> set[Def | ast.Lambda]:
        """Return the code that its values may hold: lambdas, generators, and functions that it only names."""
        callees = {call.func for call in statement.calls}
        arguments = {each for call in statement.calls for each in _arguments(call)}
        found: set[Def | ast.Lambda] = set()
        for part in statement.parts:
            if isinstance(part, ast.Lambda) and part not in arguments:
                found.add(part)
            elif isinstance(part, ast.Name) and isinstance(part.ctx, ast.Load):
                functions = self._functions.get(part.id, ())
                found.update(each for each in functions if part not in callees or _is_a_generator(each))
                found.update(self._carried.get(part.id, ()) if part not in callees else ())
        return found

    def _of(self, parts: Sequence[ast.AST], giving: ast.expr | None = None, is_shown: bool = False) -> Intent:
        intent = Intent()
        unused = {call for part in parts if isinstance(part, ast.Expr) for call in _unused_calls(part.value)}
        in_lambdas = {call for part in parts if isinstance(part, ast.Lambda) for call in _unused_calls(part.body)}
        for part in parts:
            intent.stores.update(*map(_root, _stored_into(part)))
            if not isinstance(part, ast.Call):
                continue
            intent.stores |= self._changed_by_functions(part)
            is_unused = part in in_lambdas or (part in unused and part is not giving)
            intent.stores |= self._changed_by_name(part, is_unused)
            if part in unused and not (part is giving and is_shown):
                intent.hands_over |= self._handed_over(part, gave_a_value=part is giving)
        return intent

    def _changed_by_name(self, call: ast.Call, is_unused: bool) -> set[str]:
        """Return what a call such as `rows.append(x)` or `heappush(rows, x)` is known to change."""
        word, receiver = last_word(call), _receiver(call)
        if _CHANGING_ITS_ARGUMENT.fullmatch(word) and call.args:
            return origins(call.args[0])
        if is_unused and _CHANGING_IF_UNUSED.fullmatch(word):  # `sys.path.append` changes `sys`, and `np.put` does not
            is_a_function = isinstance(receiver, ast.Name) and receiver.id in self.modules
            return set() if is_a_function else origins(receiver)
        return origins(receiver) - self.modules if _CHANGING.fullmatch(word) else set()

    def _handed_over(self, call: ast.Call, gave_a_value: bool) -> set[str]:
        """A method that gives a value is a look, as `df.nlargest(2)` is. One that gives none is there for a change."""
        word, receiver = last_word(call), _receiver(call)
        if _only_looks(call) or word in self._functions or _root(call.func) & {"plt", "sns"}:
            return set()
        if receiver is None:
            return set() if word in vars(builtins) else origins(call.func, *_arguments(call))
        if _root(receiver) & self.modules:
            return origins(*_arguments(call))
        return set() if gave_a_value else origins(receiver)

    def _changed_by_functions(self, call: ast.Call) -> set[str]:
        """Return what is changed by the known function that is called, or passed on as in `df.apply(check)`."""
        words = [last_word(call), *(each.id for each in _arguments(call) if isinstance(each, ast.Name))]
        found: set[str] = set()
        for function in (function for word in words for function in self._functions.get(word, ())):
            changed, parameters = self._changed_by_calling(function), scopes.parameters(function.args)
            found |= changed - parameters
            changed = changed - {each.arg for each in function.args.args[:1] if function.name == "__init__"}
            found |= origins(_receiver(call), *_arguments(call)) if changed & parameters else set()
        return found

    def _changed_by_calling(self, function: Def) -> set[str]:
        """Return the parameters and the globals that it may change. Its body is read from the end, as for a slice."""
        if function not in self._changed and self._depth < DEEPEST_CALL:
            changed: set[str] = set()
            self._changed[function] = set()  # it may call itself
            self._depth += 1
            for node in reversed(function.body):
                parts = list(scopes.parts_of(node))
                intent, names = self._of(parts), scopes.names_of([node])
                changed = _with_origins(changed | intent.stores | intent.hands_over, links_in(parts))
                changed -= names.binds - origins(getattr(node, "value", None)) - intent.stores
            self._depth -= 1
            inside = scopes.names_of(function.body).may_bind
            declared = scopes.declared_global(function)
            self._changed[function] = changed - (inside - scopes.parameters(function.args)) | (inside & declared)
        return self._changed.get(function, set())


def only_looks(statement: Statement) -> bool:
    """Whether it stores into nothing, and calls only what is known to leave a value as it is."""
    stores = any(target for part in statement.parts for target in _stored_into(part))
    loops = any(isinstance(part, ast.For | ast.AsyncFor | ast.comprehension) for part in statement.parts)
    return not (stores or loops) and all(map(_only_looks, statement.calls))


def origins(*nodes: ast.AST | None) -> set[str]:
    """Return the variables that these values may be, be a part of, or hold. Most calls make a new value."""
    found: set[str] = set()
    pending = list(nodes)
    while pending:
        match node := pending.pop():
            case ast.Name(name):
                found.add(name)
            case ast.Attribute(whole) | ast.Subscript(whole) | ast.Starred(whole) | ast.NamedExpr(value=whole):
                pending.append(whole)
            case ast.List(items) | ast.Tuple(items) | ast.Dict(values=items) | ast.BoolOp(values=items):
                pending += items
            case ast.IfExp(_, first, second):
                pending += [first, second]
            case ast.ListComp(item, loops) | ast.GeneratorExp(item, loops) | ast.DictComp(_, item, loops):
                pending += [item, *(loop.iter for loop in loops)] if origins(item) else []
            case ast.Call() if _GIVING_A_PART.fullmatch(last_word(node)):
                pending += [_receiver(node)] if _receiver(node) else node.args
    return found


def links_in(parts: Iterable[ast.AST]) -> dict[str, set[str]]:
    """Return, for each variable that is given a value here, the variables from which it may come."""
    links: dict[str, set[str]] = defaultdict(set)
    for part in parts:
        match part:
            case ast.Assign(targets, value):
                pass
            case (
                ast.For(target, value)
                | ast.comprehension(target, value)
                | ast.AnnAssign(target, _, ast.expr() as value)
            ):
                targets = [target]
            case _:
                continue
        for name in scopes.names_of(targets).binds:
            links[name] |= origins(value)
    return links


def _with_origins(names: Set[str], links: dict[str, set[str]]) -> set[str]:
    found: set[str] = set()
    while fresh := names - found:
        found |= fresh
        names = {origin for name in fresh for origin in links.get(name, ())}
    return found


def _stored_into(part: ast.AST) -> Sequence[ast.expr | None]:
    """Return what this node changes in so many words: by a store, with `inplace` or `out`, or in SQL."""
    match part:
        case ast.Attribute(whole, ctx=ast.Store() | ast.Del()) | ast.Subscript(whole, ctx=ast.Store() | ast.Del()):
            return [] if ".options.display." in ast.unparse(part) else [whole]
        case ast.AugAssign(target):
            return [target]
        case ast.Call(keywords=keywords) if outputs := [each.value for each in keywords if each.arg == "out"]:
            return outputs
        case ast.Call(keywords=keywords) if any(each.arg == "inplace" for each in keywords):
            return [_receiver(part)] if _receiver(part) else part.args
        case ast.Call() if (query := _query_of(part)) and not sql.only_reads(query):
            return [_receiver(part)]
    return []


def _unused_calls(value: ast.expr) -> Iterator[ast.Call]:
    """Yield the calls whose results are thrown away with this value, also in `[rows.append(x) for x in xs]`."""
    pending = [value]
    while pending:
        match pending.pop():
            case ast.Call() as call:
                yield call
            case ast.Await(inner) | ast.ListComp(inner) | ast.BoolOp(values=[*_, inner]):
                pending.append(inner)
            case ast.IfExp(_, first, second):
                pending += [first, second]


def _only_looks(call: ast.Call) -> bool:
    if query := _query_of(call):
        return sql.only_reads(query)
    writes_to_a_file = any(each.arg == "file" for each in call.keywords)
    return bool(_LOOKING.fullmatch(last_word(call))) and not writes_to_a_file


def _query_of(call: ast.Call) -> str:
    match call:
        case ast.Call(args=[ast.Constant(str(query)), *_]) if last_word(call) in ("execute", "executemany", "sql"):
            return query
    return ""


def _is_a_generator(function: Def) -> bool:
    return any(isinstance(part, ast.Yield | ast.YieldFrom) for part in ast.walk(function))


def _receiver(call: ast.Call) -> ast.expr | None:
    return call.func.value if isinstance(call.func, ast.Attribute) else None


def _arguments(call: ast.Call) -> list[ast.expr]:
    return [*call.args, *(keyword.value for keyword in call.keywords)]


def _root(node: ast.AST | None) -> set[str]:
    """Return the variable at the start of `a.b[c].d()`, if there is one."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return origins(node)
