"""The functions of Python itself that pass values on in ways of their own."""

from types import FunctionType, MethodDescriptorType, WrapperDescriptorType

from jazz_nb.kernel.risk import attributes, callbacks, items, library_hazards, spelling
from jazz_nb.kernel.risk.findings import Judge
from jazz_nb.kernel.risk.libraries import Behaviour
from jazz_nb.kernel.risk.refs import (
    CONTAINERS,
    HOLE,
    NONE,
    PATH,
    TEXT,
    Args,
    Class,
    Data,
    Member,
    Named,
    Partial,
    Ref,
    Refs,
    Str,
    fresh,
    join,
    sequence,
    spellings,
)
from jazz_nb.kernel.risk.scopes import Function

METHODS = (FunctionType, MethodDescriptorType, WrapperDescriptorType)


def call(judge: Judge, name: str, arguments: Args) -> Refs:
    """Nothing, for a function that the tables describe well enough."""
    first, rest = arguments.get(0), arguments.without_first()
    if name in spelling.FUNCTIONS:
        return spelling.through(spelling.FUNCTIONS[name], first)
    match name.removeprefix("builtins."):
        case "enumerate":
            return fresh("list", sequence([fresh("scalar"), items.elements(judge, first)]))
        case "zip" | "itertools.zip_longest" | "itertools.product" if not arguments.spread:
            return fresh("list", sequence(items.elements(judge, each) for each in arguments.positional))
        case "zip" | "itertools.combinations" | "itertools.permutations" | "itertools.pairwise" | "itertools.batched":
            return fresh("list", fresh("tuple", items.elements(judge, first)))
        case "itertools.chain.from_iterable":
            return fresh("list", items.elements(judge, items.elements(judge, first)))
        case "itertools.groupby":
            callbacks.run(judge, (), arguments)
            return fresh("list", sequence([fresh("scalar"), fresh("list", items.elements(judge, first))]))
        case "itertools.tee":
            return fresh("tuple", fresh("list", items.elements(judge, first)))
        case "types.SimpleNamespace":
            return (Data(fields=dict(arguments.keywords), holds=arguments.spread_keywords),)
        case "collections.namedtuple" | "dataclasses.make_dataclass":
            return (Class(bases=()),)
        case "map":
            given = tuple(items.elements(judge, each) for each in rest.positional)
            return fresh("list", judge.call(first, Args(given, spread=rest.spread)))
        case "dict" | "collections.OrderedDict" | "collections.ChainMap":
            return (_dict(judge, arguments),)
        case "copy.copy":
            return shallow_copy(judge, first)
        case "functools.partial":
            judge.findings.stored.update(ref for ref in first if isinstance(ref, Named))
            return (Partial(callee=first, arguments=rest),)
        case "joblib.delayed" | "numpy.vectorize":
            return first
        case "asyncio.to_thread":
            return judge.call(first, rest)
        case "getattr":
            return join(*(_attribute(judge, first, each) for each in spellings(rest.get(0))), rest.get(1))
        case "setattr":
            for each in spellings(rest.get(0)):
                items.store(judge, first, rest.get(1), name=each)
            return NONE
        case "globals" | "locals" | "vars":
            return attributes.attribute(judge, first, "__dict__") if first else fresh("namespace")
        case "super":
            return _super(judge)
        case "pathlib.Path.cwd" | "pathlib.Path.home":
            return PATH
        case "timeit.timeit" | "timeit.repeat" | "timeit.Timer" if any(isinstance(ref, Str) for ref in arguments):
            library_hazards.note(judge, name, Behaviour("evaluate"), arguments)
    return ()


def _dict(judge: Judge, arguments: Args) -> Data:
    made = Data("dict", entries=dict(arguments.keywords.items()), holds=arguments.spread_keywords)
    for source in arguments.get(0):
        if isinstance(source, Data) and source.family == "dict":
            made.entries = judge.findings.lift.open(source).entries | made.entries
            made.holds, made.keys = join(made.holds, source.holds), join(made.keys, source.keys)
        else:
            pairs = items.elements(judge, (source,))
            made.holds, made.keys = join(made.holds, items.contents(judge, pairs)), fresh("scalar")
    return made


def shallow_copy(judge: Judge, value: Refs) -> Refs:
    def copy(ref: Ref) -> Ref:
        if not isinstance(ref, Data) or ref.family not in CONTAINERS:
            return Data(cls=ref.cls) if isinstance(ref, Data) else ref
        judge.findings.lift.open(ref)
        return Data(ref.family, entries=dict(ref.entries), holds=ref.holds, keys=ref.keys)

    return tuple(map(copy, value))


def _attribute(judge: Judge, value: Refs, name: str) -> Refs:
    """An attribute whose name is computed is harmless to read, and may be anything to call."""
    if HOLE not in name:
        return attributes.attribute(judge, value, name)
    return tuple(Member(within=(ref,), receiver=ref, name=HOLE, is_method=isinstance(ref, Named)) for ref in value)


def _super(judge: Judge) -> Refs:
    method = judge.scope.function
    parameters = getattr(getattr(method, "args", None), "args", None)
    instances = judge.scope.names.get(parameters[0].arg, ()) if parameters else ()
    views = [
        Data(ref.family, (ref,), label=ref.label, cls=Class(bases=home.bases), fields=ref.fields)
        for ref in instances
        if isinstance(ref, Data) and ref.cls
        for home in _lineage(ref.cls)
        if _defines(judge, home, method)
    ]
    return tuple(views) or fresh()


def _lineage(cls: Class) -> list[Class]:
    return [cls, *(above for base in cls.bases if isinstance(base, Class) for above in _lineage(base))]


def _defines(judge: Judge, cls: Class, method: object) -> bool:
    alone = Class(live=cls.live, fields=cls.fields, bases=())
    defined = attributes.inherited(judge, alone, getattr(method, "name", ""))
    return any(isinstance(ref, Function) and ref.node is method for ref in defined)


def namespace_method(judge: Judge, namespace: Data, name: str, arguments: Args) -> Refs:
    match name:
        case "get":
            return join(items.item(judge, (namespace,), arguments.get(0)), arguments.get(1))
        case "keys":
            return fresh("list", TEXT)
        case "values":
            return fresh("list", items.item(judge, (namespace,), TEXT))
        case "items":
            return fresh("list", sequence([TEXT, items.item(judge, (namespace,), TEXT)]))
        case "copy":
            return (namespace,)
    items.store(judge, (namespace,), (), key=TEXT)
    return fresh()
