"""Which values a statement may change in place, as far as its text shows."""

import ast
import copy
import re
from collections.abc import Iterator

from jazz_nb.core import sql
from jazz_nb.core.programs import any_of
from jazz_nb.slicing.branches import names_in

SETTINGS = "<the settings>"  # of the process and its libraries, which any later statement may depend on
FOLDERS = "<the folders>"  # that code makes if they are missing, so that any later write may depend on them
CHANCE = "<the random numbers>"  # of the generators that `random` and NumPy keep

EVALUATING = ("eval", "exec")

_CHANGING = any_of(  # whatever is done with the result
    r"""add_\w+ create\w* execute\w* (partial_)?fit\w* heap\w+ next pop\w* read(lines?)? setdefault set_(?!index)\w+ sql
    to_sql train update_\w+ choices? integers normal permutation rand\w* uniform"""
)
_CHANGING_BY_ITSELF = any_of(  # in other libraries, these return a copy
    r"""add append(left)? clear close commit discard extend(left)? fill insert\w* put register remove\w* resize reverse
    seek (set|del)attr shuffle sort subtract update write(lines|rows?)?"""
)
_CHANGING_AN_ARGUMENT = any_of(r"heap\w+ put shuffle to_sql")
_SURELY_CHANGING = any_of(r"(partial_)?fit(_transform|_predict)? pop(item|left)? setdefault")
_CHANGING_THE_FIRST_ARGUMENT = any_of(r"copyto fill_diagonal heap\w+ insort\w* place put(mask)? shuffle (set|del)attr")
_REPORTING = any_of(r"assert\w* debug describe error head tail warn\w*")
_SHOWING = any_of(r"p?print display help info show \w*plot hist savefig sleep save\w* dump to_(?!sql)\w+ write_\w+")
_DRAWING_LIBRARIES = {"plt", "sns"}
_SETTING = re.compile(
    r"""(?x) \b (?: chdir | path\.(?:insert|append) | \w*seed | load_dotenv | putenv | environ\.(?:setdefault|update)
                  | set_(?:option|config|theme|style|context|palette) | style\.use | rcParams\.update )
             \( (?!['"]display)
           | \b (?: environ\[.*\] | rcParams\[.*\] | options\.(?!display)[\w.]+ | getcontext\(\)\.\w+ ) \s = \s
           | run_line_magic\('(?:cd|env|set_env|matplotlib)'
           | \b (?: from | import ) \s (?: __future__ | \w+\.experimental | hvplot | janitor | swifter ) \b"""
)
_MAKES_A_FOLDER = re.compile(r"\b(makedirs|mkdir)\b")
_DRAWS = re.compile(r"\b(random\.\w+|sample|shuffle|seed|train_test_split|rvs)\(")


def calls_in(node: ast.AST) -> list[ast.Call]:
    """Return the calls that the statement makes. Those in a function that it defines come later."""
    return [part for part in parts_of(node) if isinstance(part, ast.Call)]


def called(call: ast.Call) -> str:
    """Return the last word of what is called: `dropna` for `df.dropna()`."""
    return call.func.attr if isinstance(call.func, ast.Attribute) else getattr(call.func, "id", "")


def stored_objects(node: ast.AST) -> Iterator[ast.expr]:
    """Yield what it changes in so many words: by a store, with `inplace` or `out`, or in SQL."""
    for part in parts_of(node):
        match part:
            case ast.Attribute(whole, ctx=ast.Store() | ast.Del()) | ast.Subscript(whole, ctx=ast.Store() | ast.Del()):
                yield from () if ".options.display." in ast.unparse(part) else [whole]
            case ast.AugAssign(target, ast.Add() | ast.BitOr(), ast.List() | ast.ListComp() | ast.Set() | ast.Dict()):
                yield target  # any other may be a number, whose other names stay as they were
            case ast.Call(function, arguments, keywords) if _says_that_it_stores(part):
                outputs = [keyword.value for keyword in keywords if keyword.arg == "out"]
                yield from outputs or ([function.value] if isinstance(function, ast.Attribute) else arguments)


def stored_into(statement: ast.stmt) -> set[str]:
    """Return the variables and modules that it changes in so many words."""
    updated = (part.target for part in parts_of(statement) if isinstance(part, ast.AugAssign))
    return {name for each in (*stored_objects(statement), *updated) for name in root(each)}


def changed_by_name(call: ast.Call, is_unused: bool, is_of_a_module: bool) -> ast.expr | None:
    """Return what a call such as `rows.append(x)` or `heappush(rows, x)` is known to change."""
    name = called(call)
    receiver = call.func.value if isinstance(call.func, ast.Attribute) else None
    is_a_function = is_of_a_module or not receiver or name == "shuffle"
    if is_a_function and call.args and _CHANGING_THE_FIRST_ARGUMENT.fullmatch(name):
        return call.args[0] if is_unused or name.startswith("heap") else None
    if is_unused and _CHANGING_BY_ITSELF.fullmatch(name):
        return None if is_of_a_module and (isinstance(receiver, ast.Name) or name == "write") else receiver
    return receiver if _SURELY_CHANGING.fullmatch(name) and not is_of_a_module else None


def unused_calls(node: ast.AST) -> Iterator[ast.Call]:
    """Yield the calls whose results a statement throws away, also in `[rows.append(x) for x in xs]`."""
    pending = [node.value] if isinstance(node, ast.Expr) else []
    while pending:
        match pending.pop():
            case ast.Call() as call:
                yield call
            case ast.Await(value) | ast.ListComp(value) | ast.BoolOp(values=[*_, value]):
                pending.append(value)
            case ast.IfExp(_, first, second):
                pending += [first, second]


def only_shows(call: ast.Call) -> bool:
    """Tell whether its name says that it prints, draws, saves or checks."""
    return _shows(call) or bool(_REPORTING.fullmatch(called(call))) or ".plot." in ast.unparse(call.func)


def altered_by(statement: ast.stmt, is_shown: bool) -> set[str]:
    found = stored_into(statement)
    for part in parts_of(statement):
        match part:
            case ast.Expr(ast.Call() as call) if _is_made_for_its_change(call, is_shown and part is statement):
                found |= handed_to(call)
            case ast.Call() if _CHANGING.fullmatch(called(part)) and _query_of(part) is None:
                found |= handed_to(part)
    return found


def altered_by_calling(function: ast.FunctionDef | ast.AsyncFunctionDef) -> set[str]:
    """Return the names that its body may change: its parameters, its own variables and globals."""
    return declared_global(function).union(*(altered_by(statement, is_shown=False) for statement in function.body))


def declared_global(node: ast.AST) -> set[str]:
    return {name for part in ast.walk(node) if isinstance(part, ast.Global) for name in part.names}


def globals_bound(function: ast.FunctionDef | ast.AsyncFunctionDef) -> set[str]:
    return declared_global(function) & names_in(function.body, ast.Store, ast.Del)


def process_state_of(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return set()
    code = _without_quoted_code(statement)
    found = {
        SETTINGS: _SETTING.search(code),
        CHANCE: _DRAWS.search(code),
        FOLDERS: _MAKES_A_FOLDER.search(ast.unparse(statement)),  # also in the text of a command
    }
    return {thing for thing, match in found.items() if match}


def handed_to(call: ast.Call) -> set[str]:
    """Return the variables that a call could change. `model.fit(X)` and `rows.append(x)` change only their receiver."""
    receiver = [call.func.value] if isinstance(call.func, ast.Attribute) else []
    name = called(call)
    is_known = _CHANGING.fullmatch(name) or _CHANGING_BY_ITSELF.fullmatch(name) or "inplace" in _keywords(call)
    spares_its_arguments = receiver and is_known and not _CHANGING_AN_ARGUMENT.fullmatch(name)
    arguments = [] if spares_its_arguments else [*call.args, *(keyword.value for keyword in call.keywords)]
    outputs = [keyword.value for keyword in call.keywords if keyword.arg == "out"]
    return {name for each in (*receiver, *arguments, *outputs) for name in root(each)}


def shared_by(statement: ast.stmt) -> set[str]:
    """Return the variables that may have a part in common afterwards, as after `rows = table["rows"]`."""
    match statement:
        case ast.Assign(targets, ast.Call(ast.Attribute(connection, "cursor"))):
            return {*root(connection), *(name for target in targets for name in root(target))}
        case ast.Assign([ast.Tuple() as targets], ast.Call() as call) if called(call) == "subplots":
            return {part.id for part in ast.walk(targets) if isinstance(part, ast.Name)}
        case ast.Assign(targets, value) if not calls_in(value):
            held = value.values if isinstance(value, ast.Dict) else getattr(value, "elts", [value])
            return {name for each in (*targets, *held) for name in root(each)}
        case ast.For(target, items):
            return {part.id for each in (target, items) for part in ast.walk(each) if isinstance(part, ast.Name)}
    return set()


def _without_quoted_code(statement: ast.stmt) -> str:
    """Return its source with each text cut to its first word, unless it runs a text. A mention changes nothing."""
    shortened = copy.deepcopy(statement)
    if not any(called(call) in EVALUATING for call in calls_in(statement)):
        for part in ast.walk(shortened):
            if isinstance(part, ast.Constant) and isinstance(part.value, str):
                part.value = re.split(r"\W", part.value, maxsplit=1)[0]
    return ast.unparse(shortened)


def _says_that_it_stores(call: ast.Call) -> bool:
    if (query := _query_of(call)) is not None:
        return not sql.only_reads(query)
    return bool(_keywords(call) & {"inplace", "out"})


def _query_of(call: ast.Call) -> str | None:
    match call:
        case ast.Call(args=[ast.Constant(str(query)), *_]) if called(call) in ("execute", "sql"):
            return query
    return None


def _keywords(call: ast.Call) -> set[str | None]:
    return {keyword.arg for keyword in call.keywords}


def _is_made_for_its_change(call: ast.Call, is_shown: bool) -> bool:
    """A call that is a statement by itself is there to change something, unless its value is shown."""
    return not _shows(call) and (not is_shown or bool(_CHANGING_BY_ITSELF.fullmatch(called(call))))


def _shows(call: ast.Call) -> bool:
    return bool(_SHOWING.fullmatch(called(call)) or root(call.func) & _DRAWING_LIBRARIES)


def root(node: ast.AST) -> set[str]:
    """Return the variable at the start of `a.b[c].d()`, if there is one."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Starred | ast.Call):
        if isinstance(node, ast.Call) and not isinstance(node.func, ast.Attribute):
            return set()
        node = node.func if isinstance(node, ast.Call) else node.value
    return {node.id} if isinstance(node, ast.Name) else set()


def parts_of(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the nodes that run with it, and so none from the body of a function."""
    pending = [node]
    while pending:
        yield (part := pending.pop())
        is_function = isinstance(part, ast.FunctionDef | ast.AsyncFunctionDef)
        pending += getattr(part, "decorator_list", ()) if is_function else ast.iter_child_nodes(part)
