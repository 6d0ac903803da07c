"""Calls: into the user's and the agent's own functions by their source, and into libraries by the tables."""

import ast
import re
import sys

from jazz_nb.core.hazards import TOOL_REASON
from jazz_nb.kernel.risk import (
    attributes,
    builtin,
    callbacks,
    items,
    libraries,
    library_hazards,
    methods,
    objects,
    spelling,
)
from jazz_nb.kernel.risk.findings import Judge, TooMuch
from jazz_nb.kernel.risk.refs import (
    CLIENTS,
    HOLE,
    NONE,
    TEXT,
    Args,
    Class,
    Data,
    Member,
    Named,
    Partial,
    Ref,
    Refs,
    derived,
    fresh,
    join,
    spellings,
)
from jazz_nb.kernel.risk.scopes import Function, NameScope
from jazz_nb.runtime.tools.functions import marking_of

DEEPEST = 25  # calls within calls
_READER = re.compile(r"\.(read_|scan_|open_|load|imread|dataset|Dataset|\w*File$)\w*$")


def call(judge: Judge, callee: Ref, arguments: Args) -> Refs:
    judge.findings.spend()
    match callee:
        case Named() if callee.name in sys.modules:  # a body rebuilt from bytecode calls modules too
            return fresh()
        case Member(name=name) if name == HOLE:
            judge.findings.add("escape", "getattr", "calls something whose name is computed, through {}")
        case Named():
            judge.findings.called.add(callee)
            if _READER.search(callee.name):
                given = spellings(arguments.get(0, "path", "source", "filename", "filename_or_obj"))
                judge.findings.paths.update(path for path in given if path and HOLE not in path)
            return _library(judge, callee.name, arguments)
        case Function() if marking := marking_of(callee.live):  # the user has said what it risks
            if marking["risk"] == "high":
                judge.findings.add("tool", callee.live.__name__, TOOL_REASON)
            return fresh()
        case Function():
            return _function(judge, callee, arguments)
        case Class():
            return _instance(judge, callee, arguments)
        case Partial(callee=inner, arguments=first):
            rest = arguments.after(*first.positional)
            spread = join(first.spread, rest.spread), join(first.spread_keywords, rest.spread_keywords)
            return judge.call(inner, Args(rest.positional, first.keywords | rest.keywords, *spread))
        case Member():
            return methods.call(judge, callee.receiver, callee.name, arguments)
        case Data(cls=Class()):
            if own := attributes.special(judge, (callee,), "forward", *arguments.positional):
                return own
            return judge.call(attributes.attribute(judge, (callee,), "__call__"), arguments)
        case Data():
            return methods.call(judge, callee, "__call__", arguments)
    return fresh()


def _function(judge: Judge, function: Function, arguments: Args) -> Refs:
    running = judge.findings.running
    if running.count(function.node) > 1:  # once more than the first time, for arguments that differ
        return fresh()
    if len(running) > DEEPEST:
        raise TooMuch
    scope = NameScope(function.scope, _parameters(function, arguments), function=function.node)
    running.append(function.node)
    result = judge.walk(function.node.body, scope)
    running.pop()
    return fresh("list", scope.yielded) if scope.yielded else result or NONE


def _parameters(function: Function, arguments: Args) -> dict[str, Refs]:
    signature = function.node.args
    ordered = [parameter.arg for parameter in (*signature.posonlyargs, *signature.args)]
    places = [*enumerate(ordered), *((None, parameter.arg) for parameter in signature.kwonlyargs)]
    names = {name: arguments.get(at, name) or function.defaults.get(name) or fresh() for at, name in places}
    if signature.vararg:
        extra = dict[object, Refs](enumerate(arguments.positional[len(ordered) :]))
        names[signature.vararg.arg] = (Data("tuple", entries=extra, holds=arguments.spread),)
    if signature.kwarg:
        extra = {name: value for name, value in arguments.keywords.items() if name not in names}
        names[signature.kwarg.arg] = (Data("dict", entries=extra, holds=arguments.spread_keywords),)
    return names


def _instance(judge: Judge, cls: Class, arguments: Args) -> Refs:
    bases = [base.name for base in _library_bases(cls)]
    instance = Data(libraries.family_of(*bases), label=next(iter(bases), ""), cls=cls)
    if instance.family in CLIENTS:
        methods.call(judge, instance, "__init__", arguments)
    own_new = tuple(ref for ref in attributes.inherited(judge, cls, "__new__") if isinstance(ref, Function))
    judge.call(own_new, arguments.after((cls,)))
    if initializer := attributes.inherited(judge, cls, "__init__"):
        judge.call(initializer, arguments.after((instance,)))
    else:
        instance.fields = dict(arguments.keywords)
        instance.holds = join(*arguments.positional, arguments.spread, arguments.spread_keywords)
        attributes.special(judge, (instance,), "__post_init__")
    return (instance,)


def _library_bases(cls: Class) -> list[Named]:
    inherited = (_library_bases(base) if isinstance(base, Class) else [base] for base in cls.bases)
    return [base for bases in inherited for base in bases if isinstance(base, Named)]


def _library(judge: Judge, name: str, arguments: Args) -> Refs:
    if result := builtin.call(judge, name, arguments):
        return result
    holder, _, last = name.rpartition(".")
    if objects.is_a(cls := objects.imported(holder), type) and objects.is_a(objects.static(cls, last), builtin.METHODS):
        # `list.sort(rows)` is `rows.sort()`.
        first = arguments.get(0) or fresh()
        return join(*(methods.call(judge, ref, last, arguments.without_first()) for ref in first))
    behaviour = libraries.behaviour_of_function(name)
    library_hazards.note(judge, name, behaviour, arguments)
    if behaviour.operation == "inspect":
        return fresh(behaviour.makes)
    if methods.is_in_place(arguments):
        judge.findings.change(arguments.get(0))
    results = () if name == "builtins.print" else callbacks.run(judge, (), arguments)
    first = arguments.get(0)
    match behaviour.operation:
        case "change":
            judge.findings.change(arguments.get(behaviour.at, "x", "a", "dst"))
        case "path":
            return spelling.joined((*arguments.positional, *([TEXT] if arguments.spread else [])), holder != "os.path")
        case "copy":
            return fresh(
                behaviour.makes,
                items.elements(judge, callbacks.data_in(join(*arguments.positional))) or fresh("scalar"),
            )
        case "pick":
            return join(items.elements(judge, first), *arguments.positional[1:], arguments.keywords.get("default", ()))
        case "view":
            return tuple(_view(ref) if holder.startswith("numpy") else ref for ref in first) or fresh()
        case "wrap":
            steps = items.contents(judge, tuple(arguments))
            return (Data(within=join(tuple(arguments), steps, items.contents(judge, steps))),)
        case "address":
            return derived(tuple(arguments))
        case "unknown":
            return fresh()  # it has been asked about, and a second question would add nothing
    return fresh(behaviour.makes, results)


def _view(ref: Ref) -> Ref:
    """An array is made anew from a list, and shares the memory of another array."""
    return Data("array", (ref,) if isinstance(ref, Data) and ref.family not in ("list", "tuple") else ())


def decorated(judge: Judge, definition: Refs, decorator: ast.expr) -> Refs:
    """A decorator from a known library leaves a function doing what it did."""
    maker = decorator.func if isinstance(decorator, ast.Call) else decorator
    match judge.evaluate(maker), definition:
        case (Named(name),), (Function() as function,) if name.endswith(("property", "staticmethod", "classmethod")):
            function.binding = name.rpartition(".")[2].removeprefix("cached_")
            return definition
        case (Named(name),), _ if libraries.is_known(name):
            return definition
    return join(judge.call(judge.evaluate(decorator), Args((definition,))))
