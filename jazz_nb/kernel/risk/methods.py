"""Methods whose source is not read, judged by the family of their object and by their name."""

from jazz_nb.kernel.risk import builtin, callbacks, items, libraries, library_hazards, magics, spelling
from jazz_nb.kernel.risk.findings import Judge
from jazz_nb.kernel.risk.libraries import Behaviour
from jazz_nb.kernel.risk.refs import (
    ABSENT,
    CONTAINERS,
    TEXT,
    Args,
    Data,
    Member,
    Named,
    Ref,
    Refs,
    Str,
    fresh,
    join,
    may_be_true,
    sequence,
)

_PASSIVE = libraries.words("begin connect cursor raw_connection")  # of a database: nothing is sent yet
_RESULTS = libraries.words(
    "__iter__ all arrow collect df first keys mappings one pl result scalar scalars show to_dataframe toPandas"
)


def call(judge: Judge, receiver: Ref, name: str, arguments: Args) -> Refs:
    if isinstance(receiver, Str) and (result := spelling.method(judge, receiver, name, arguments)):
        return result
    if not isinstance(receiver, Data):
        receiver = Data("scalar")
    label = f"{receiver.label}.{name}".lstrip(".")
    match receiver.family:
        case "shell":
            return magics.call(judge, name, arguments)
        case "database":
            return _database(judge, receiver, name, arguments)
        case "remote" | "foreign":
            library_hazards.note(
                judge, label, Behaviour("network" if receiver.family == "remote" else "unknown"), arguments
            )
            return fresh()
        case "namespace":
            return builtin.namespace_method(judge, receiver, name, arguments)
        case "file" if not name.startswith(("read", "seek", "tell", "flush", "__iter__")):
            judge.findings.change((receiver,) if name == "close" else ())
            library_hazards.written(judge, () if name == "close" else (receiver,))
            return fresh()
        case "archive" if name.startswith("extract") and name != "extractfile":
            library_hazards.written(judge, TEXT)  # an archive chooses its own paths
        case "archive" if receiver.live is not ABSENT and name.startswith(("write", "add")):
            library_hazards.written(judge, TEXT)
        case "data" | "scalar" if spelling.is_path_call(name, arguments):
            return spelling.method(judge, Str(is_path=True), name, arguments)
        case "data" | "scalar" if name == "open":
            library_hazards.opened(judge, TEXT, arguments.get(0, "mode"))
            return fresh("buffer")
    is_plain = receiver.family in (*CONTAINERS, "buffer", "archive", "file")
    behaviour = Behaviour("compute") if is_plain else libraries.behaviour_of_method(name)
    library_hazards.note(judge, label, behaviour, arguments)
    if behaviour.operation == "change":
        judge.findings.change(arguments.get(0, "x"))
    if name == "pipe" or name == "submit":
        rest = arguments.without_first()
        result = judge.call(arguments.get(0), rest.after((receiver,)) if name == "pipe" else rest)
        return result if name == "pipe" else fresh(holds=result)
    result = _result(judge, receiver, name, arguments, behaviour)
    if _changes(receiver, name) or is_in_place(arguments):
        items.put(judge, receiver, _added(judge, name, arguments))
    return result


def _changes(receiver: Data, method: str) -> bool:
    if isinstance(receiver, Member) and receiver.family == "frame" and receiver.name in ("columns", "index"):
        return False  # an index is immutable, and its `insert` makes a new one
    return libraries.changes_in_place(receiver.family, method)


def _added(judge: Judge, method: str, arguments: Args) -> Refs:
    if method in ("extend", "extendleft", "update"):
        return join(items.contents(judge, arguments.get(0)), *arguments.keywords.values())
    adds = method in ("add", "append", "appendleft", "insert", "put", "setdefault")
    return arguments.positional[-1] if adds and arguments.positional else ()


def _result(judge: Judge, receiver: Data, name: str, arguments: Args, behaviour: Behaviour) -> Refs:
    whole = (receiver,)
    is_container = receiver.family in CONTAINERS or (receiver.family == "data" and receiver.rest)
    if name in ("append", "add", "insert", "setdefault") and is_container:
        results: Refs = ()  # a function that is put in a container is judged when it is taken out and called
        judge.findings.stored.update(ref for ref in arguments if isinstance(ref, Named))
    else:
        results = callbacks.run(judge, whole, arguments)
    if is_container or (receiver.family == "data" and (receiver.holds or receiver.within)):
        match name:
            case "get" | "pop" | "popleft" | "setdefault" | "result":
                return join(items.item(judge, whole, arguments.get(0)), arguments.get(1, "default"))
            case "values":
                return fresh("list", items.contents(judge, whole))
            case "keys":
                return fresh("list", items.keys(judge, receiver))
            case "items":
                return fresh("list", sequence([items.keys(judge, receiver), items.contents(judge, whole)]))
            case "copy" if receiver.family != "data":
                return builtin.shallow_copy(judge, whole)
    if name in ("fit", "partial_fit", "set_params", "set_output", "to", "eval") and receiver.family == "data":
        return whole
    shares = "copy" in arguments.keywords and not may_be_true(arguments.keywords["copy"])
    if shares or (behaviour.operation == "view" and "copy" not in arguments.keywords):
        return (Data("array" if name == "to_numpy" else receiver.family, whole),)
    return fresh("scalar" if name in ("argmax", "argmin", "idxmax", "idxmin", "index", "item") else "data", results)


def _database(judge: Judge, receiver: Data, name: str, arguments: Args) -> Refs:
    findings = judge.findings
    if name in ("close", "dispose", "stop"):
        findings.change((receiver,))
    elif name in ("commit", "rollback"):
        findings.add("sql", name.upper(), "runs the SQL {}")
    elif name.startswith("exec") or name in ("sql", "query"):
        library_hazards.note(judge, name, Behaviour("sql"), arguments)
    elif (name.startswith("fetch") or name in _RESULTS) and findings.has("sql"):
        return fresh()  # the rows of a query that is asked about
    elif name not in _PASSIVE:
        library_hazards.note(judge, f"{receiver.label}.{name}".lstrip("."), Behaviour("database"), arguments)
    return (Data("database", label=receiver.label),)


def is_in_place(arguments: Args) -> bool:
    return any(may_be_true(arguments.keywords.get(name, ())) for name in ("inplace", "in_place"))
