"""What a statement is there for, as far as its text shows.

Observation says what a statement did to this data. It cannot say what the statement would do to other data:

    if late: rows.append(1)         a store in a branch that was not taken
    df.dropna(inplace=True)         a store that found nothing to do
    clean(df)                       unknown code that is called for no result
    assert len(df)                  a guard that held

So this is the one guess that remains. The tables name what is known to be harmless, and all else is taken to matter.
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
PLOTTING = {"plt", "sns"}  # their functions change a figure, and leave their arguments as they are

_BUILT_IN = vars(builtins).keys() - {"print"}  # which writes, if it is given a file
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
    r"""p?print display help info show debug sleep describe head tail glimpse value_counts n?unique isna isnull notna
    null_count duplicated count sum mean std min max all any len repr str int float round type range format
    fetch(one|all) score predict\w*"""
)
_GIVING_OUT = any_of(r"error warn\w* assert\w* \w*plot hist save\w* dump to_(?!sql)\w+ (write|sink)_\w+")
_HALTING = any_of(r"assert\w* exit raise_\w+ (model_)?validate\w* verify\w* check(_(?!call|output)\w+)?")


@dataclass
class Intent:
    stores: set[str] = field(default_factory=set)  # variables and modules that it changes in so many words
    hands_over: set[str] = field(default_factory=set)  # to unknown code, which it calls for no result
    acts: bool = False  # it makes a call for no result, which may write, send or draw
    guards: bool = False  # it may raise on purpose


class Definitions:
    """The modules and the functions that earlier statements gave. A call of such a function is judged by its text."""

    def __init__(self) -> None:
        self.modules: set[str] = set()  # and what else all code shares: whatever was imported, and classes
        self._functions: dict[str, list[Def]] = defaultdict(list)  # methods too, since any class may be meant
        self._carried: dict[str, set[Def | ast.Lambda]] = {}  # a variable -> the code in it, which runs when it is used
        self._intents: dict[Def, Intent] = {}
        self._depth = 0

    def learn(self, statement: Statement) -> None:
        carried = self._code_in(statement)
        self.modules -= statement.binds
        for name in statement.binds:
            self._functions.pop(name, None)
            self._carried.pop(name, None)
        for name in statement.may_bind.union(
            *(root_of(each) for part in statement.parts for each in _stored_into(part))
        ):
            self._carried[name] = carried | self._carried.get(name, set())
        for part in statement.parts:
            match part:
                case ast.Import() | ast.ImportFrom():
                    self.modules |= scopes.names_of([part]).may_bind
                case ast.ClassDef(name, body=body):
                    self.modules.add(name)
                    self._functions[name] += (
                        each for each in body if isinstance(each, Def) and each.name == "__init__"
                    )
                case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                    self._functions[name].append(part)
                    self._intents.clear()

    def intent(self, statement: Statement, gave_a_value: bool = False, is_shown: bool = False) -> Intent:
        """If the statement is an expression, `gave_a_value` says that it was not None, and `is_shown` that it shows."""
        own = statement.node.value if isinstance(statement.node, ast.Expr) and gave_a_value else None
        intent = self._of(statement.parts, own, is_shown)
        for code in (code for name in statement.loads for code in self._carried.get(name, ())):
            if isinstance(code, ast.Lambda):
                intent.stores |= self._of(list(scopes.parts_of(code))).stores - scopes.parameters(code.args)
            else:
                intent.stores |= self._of_calling(code).stores - scopes.parameters(code.args)
        for function in (function for name in [*intent.stores] for function in self._functions.get(name, ())):
            intent.stores |= scopes.names_of([function]).defers  # as in `get_table()["x"] = 1`
        links = links_in(statement.parts)
        intent.stores, intent.hands_over = _with_origins(intent.stores, links), _with_origins(intent.hands_over, links)
        return intent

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
        intent = Intent(guards=any(isinstance(part, ast.Assert | ast.Raise) for part in parts))
        unused = {call for part in parts if isinstance(part, ast.Expr) for call in _unused_calls(part.value)}
        in_lambdas = {call for part in parts if isinstance(part, ast.Lambda) for call in _unused_calls(part.body)}
        for part in parts:
            intent.stores.update(*map(root_of, _stored_into(part)))
            if not isinstance(part, ast.Call):
                continue
            self._add_functions(part, intent)
            changed = self._changed_by_name(part, part in in_lambdas or (part in unused and part is not giving))
            intent.stores |= changed
            intent.guards |= bool(_HALTING.fullmatch(last_word(part)))
            intent.guards |= any(keyword.arg in ("validate", "verify_integrity") for keyword in part.keywords)
            if part in unused and not (part is giving and is_shown) and not self._is_known(part):
                intent.hands_over |= self._handed_over(part, gave_a_value=part is giving)
                intent.acts |= not (changed or _stored_into(part))
        return intent

    def _is_known(self, call: ast.Call) -> bool:
        """Whether it looks, is built in or has a text to go by. What a magic does is observed."""
        word = last_word(call)
        if word in self._functions or root_of(call.func) == {"get_ipython"}:
            return True
        return (_only_looks(call) and not _GIVING_OUT.fullmatch(word)) or (word in _BUILT_IN and not _receiver(call))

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
        if _only_looks(call) or root_of(call.func) & PLOTTING:
            return set()
        if (receiver := _receiver(call)) is None:
            return origins(call.func, *_arguments(call))
        if root_of(receiver) & self.modules:
            return origins(*_arguments(call))
        return set() if gave_a_value else origins(receiver)

    def _add_functions(self, call: ast.Call, intent: Intent) -> None:
        """Add the intent of the known function that is called, or passed on as in `df.apply(check)`."""
        words = [last_word(call), *(each.id for each in _arguments(call) if isinstance(each, ast.Name))]
        for function in (function for word in words for function in self._functions.get(word, ())):
            own, parameters = self._of_calling(function), scopes.parameters(function.args)
            intent.stores |= own.stores - parameters
            parameters -= {each.arg for each in function.args.args[:1] if function.name == "__init__"}
            intent.stores |= origins(_receiver(call), *_arguments(call)) if own.stores & parameters else set()
            intent.acts |= own.acts
            intent.guards |= own.guards

    def _of_calling(self, function: Def) -> Intent:
        """Its stores are the parameters and the globals that it may change. Its body is read from the end."""
        if function not in self._intents and self._depth < DEEPEST_CALL:
            changed: set[str] = set()
            whole = self._intents[function] = Intent()  # it may call itself
            self._depth += 1
            for node in reversed(function.body):
                parts = list(scopes.parts_of(node))
                intent, names = self._of(parts), scopes.names_of([node])
                changed = _with_origins(changed | intent.stores | intent.hands_over, links_in(parts))
                changed -= names.binds - origins(getattr(node, "value", None)) - intent.stores
                whole.acts |= intent.acts
                whole.guards |= intent.guards
            self._depth -= 1
            inside = scopes.names_of(function.body).may_bind
            declared = scopes.declared_global(function)
            whole.stores = changed - (inside - scopes.parameters(function.args)) | (inside & declared)
        return self._intents.get(function, Intent())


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
            return [whole]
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
    word, writes_to_a_file = last_word(call), any(each.arg == "file" for each in call.keywords)
    return bool(_LOOKING.fullmatch(word) or _GIVING_OUT.fullmatch(word)) and not writes_to_a_file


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


def root_of(node: ast.AST | None) -> set[str]:
    """Return the variable at the start of `a.b[c].d()`, if there is one."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return origins(node)
