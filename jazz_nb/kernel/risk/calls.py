"""Calls into libraries: what they give, what they change in place, and which functions they may call back."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from jazz_nb.core.programs import any_of
from jazz_nb.kernel.risk import containers, libraries, library_hazards, live_values, spelling
from jazz_nb.kernel.risk.containers import contents, elements
from jazz_nb.kernel.risk.findings import Findings
from jazz_nb.kernel.risk.values import CONTAINERS, Args, Guess, join, sequence, text

_ACTS = ("command", "delete", "move", "store", "tool")  # a function of a library that matters as a callback
_GIVES_ROWS = any_of(r"all arrow collect df (fetch|get_|one|scalar|to_arrow|to_d)\w* first pl toPandas")
_ONLY_OF_PATHS = ("glob", "iterdir", "joinpath", "rglob", "with_name", "with_stem", "with_suffix")


class LibraryCalls:
    def __init__(self, findings: Findings, call: Callable[[Guess, Args], Guess]) -> None:
        self._findings = findings
        self._call = call

    def function(self, name: str, arguments: Args) -> Guess:
        if result := self._built_in(name, arguments):
            if result.family in CONTAINERS:  # as with `map` and `zip`
                self._use_up(arguments.positional)
            return result
        module, _, last = name.rpartition(".")
        if module == "duckdb" and last != "connect":  # its functions are the methods of a default connection
            return self.method(Guess("database", label=module), last, arguments)
        if module == "pathlib.Path":
            return self.method(text(*arguments.first.texts, family="path"), last, arguments.rest)
        behaviour = libraries.behaviour_of_function(name)
        library_hazards.note(self._findings, name, behaviour, arguments)
        if behaviour.operation == "inspect":
            return Guess(behaviour.makes)
        results = [] if name == "builtins.print" else self._call_back(arguments)
        first = arguments.first
        if arguments.is_set("inplace", "in_place", "overwrite_a"):
            self._findings.change(first)
        match behaviour.operation:
            case "path":
                return spelling.joined(arguments.positional, "path" if module.startswith("pathlib") else "text")
            case "temporary":
                return _temporary(last)
            case "copy":
                sources = [value for value in arguments.positional if not (value.functions or value.names)]
                return Guess("list", [*map(elements, sources)] or [Guess("scalar")])
            case "pick":
                return (
                    join(*arguments.positional) if len(arguments.positional) > 1 and last != "next" else elements(first)
                )
            case "view" if module.startswith("numpy") and not first.functions:
                return Guess("array", within=() if first.family in CONTAINERS else first.within)
            case "view":
                return arguments.get(0, "bind") or Guess()
            case "wrap":
                return Guess(within=join(*arguments, *map(contents, arguments), contents(contents(first))).within)
            case "connect" if library_hazards.connects_to_server(name, behaviour, arguments):
                return Guess("server", label=name)
        return Guess(behaviour.makes, results, label=name)

    def _built_in(self, name: str, arguments: Args) -> Guess | None:
        """Return the result of a function that passes values on in a way of its own."""
        first, rest = arguments.first, arguments.rest
        if name in spelling.FUNCTIONS:
            return spelling.through(spelling.FUNCTIONS[name], first)
        match name.removeprefix("builtins."):
            case "range":
                return Guess("list", [Guess("scalar")])
            case "enumerate":
                return Guess("list", [sequence([Guess("scalar"), elements(first)])])
            case "zip" | "itertools.product":
                return Guess("list", [sequence(map(elements, arguments.positional))])
            case "map":
                return Guess("list", [self._call(first, Args(tuple(map(elements, rest.positional))))])
            case "dict" | "collections.OrderedDict" | "collections.defaultdict":
                made = containers.shallow_copy(first) if first.family == "dict" else Guess("dict")
                made.held += [contents(elements(first))] if first.family == "list" else []
                made.held += [self._call(first, Args())] if name.endswith("defaultdict") else []
                made.entries |= {key: [value] for key, value in arguments.keywords.items()}
                return made
            case "copy.copy":
                return containers.shallow_copy(first)
            case "types.SimpleNamespace":
                return Guess(fields={key: [value] for key, value in arguments.keywords.items()})
            case "functools.partial":
                return live_values.bound(first, *rest.positional)
            case "getattr":
                return join(
                    *(live_values.attribute(first, each) for each in rest.first.spellings), *rest.positional[1:]
                )
            case "setattr":
                self._findings.change(first)
                return Guess()
            case "globals" | "locals" | "vars":
                return (
                    Guess("dict", [Guess(within=first.within)], first.within) if any(arguments) else Guess("namespace")
                )
            case "pathlib.Path.cwd":
                return text(".", family="path")
        return None

    def method(self, receiver: Guess, name: str, arguments: Args) -> Guess:
        family = receiver.family
        if family in ("data", "scalar") and (name in _ONLY_OF_PATHS or _moves_to_a_path(name, arguments)):
            return self.method(text(family="path"), name, arguments)
        if family == "text" and not hasattr(str, name):  # a column plus a text is taken for a text
            return self.method(Guess(), name, arguments)
        behaviour = libraries.behaviour_of_method(family, name)
        concerns_receiver = family in ("path", "file") or behaviour.operation in ("sql", "unknown")
        given = arguments.after(receiver) if concerns_receiver else arguments
        library_hazards.note(self._findings, f"{receiver.label or family}.{name}", behaviour, given)
        is_index = family == "frame" and receiver.method and receiver.method[1] in ("columns", "index")
        if (libraries.changes_in_place(family, name) and not is_index) or arguments.is_set("inplace", "in_place"):
            self._findings.change(receiver)
        match family:
            case "text":
                return spelling.text_method(receiver, name, arguments)
            case "path":
                return spelling.path_method(receiver, name, arguments) or Guess(behaviour.makes)
            case "namespace" if name not in ("copy", "get", "items", "keys", "values"):
                self._findings.add("escape", "globals", "changes variables through {}()")
            case "database" | "server" | "query":
                return Guess() if _GIVES_ROWS.fullmatch(name) else Guess(family, label=receiver.label)
        is_container = family in CONTAINERS or (family == "data" and name in ("get", "items", "values"))
        if is_container and (result := _container_method(receiver, name, arguments)):
            return result
        if name == "pipe":
            return self._call(arguments.first, arguments.rest.after(receiver))
        results = self._call_back(arguments, receiver)
        if name in ("fit", "partial_fit", "set_params", "set_output", "to", "eval") and family == "data":
            return receiver
        shares = not arguments.is_set("copy") and (behaviour.operation == "view" or "copy" in arguments.keywords)
        if shares:
            return Guess("array" if name == "to_numpy" else family, within=receiver.within)
        is_position = name in ("argmax", "argmin", "idxmax", "idxmin", "index", "item")
        return Guess("scalar" if is_position else behaviour.makes, results, label=receiver.label)

    def _use_up(self, arguments: Iterable[Guess]) -> None:
        for value in arguments:
            if value.family == "iterator":
                self._findings.change(value)

    def _call_back(self, arguments: Args, *receiver: Guess) -> list[Guess]:
        """A library may call any function that it is given, with the items of whatever else it is given."""
        wholes = [value for value in (*receiver, *arguments) if value.family in CONTAINERS]
        self._use_up(arguments)
        candidates = join(*arguments, *map(contents, wholes))
        callback = Guess(functions=candidates.functions, names=tuple(filter(_acts, candidates.names)))
        if not (callback.functions or callback.names):
            return []
        each = replace(join(*map(elements, wholes)), functions=(), names=())
        return [self._call(callback, Args((each,), arguments.keywords))]


def _acts(name: str) -> bool:
    return name == "pathlib.Path.unlink" or libraries.behaviour_of_function(name).operation in _ACTS


def _moves_to_a_path(method: str, arguments: Args) -> bool:
    return method in ("rename", "replace") and arguments.first.family == "path"


def _temporary(function: str) -> Guess:
    path = text(library_hazards.temporary_path())
    if function == "mkstemp":
        return sequence([Guess("buffer"), path])
    return Guess("buffer" if function.endswith("File") else "text", fields={"name": [path]}, texts=path.texts)


def _container_method(whole: Guess, name: str, arguments: Args) -> Guess | None:
    match name:
        case "add" | "append" | "appendleft" | "insert" | "put" if arguments.positional:
            containers.put(whole, arguments.positional[-1], arguments.first if name == "insert" else None)
            return Guess()
        case "extend" | "update":
            containers.put(whole, join(*map(contents, arguments.positional), *arguments.keywords.values()))
            return Guess()
        case "get" | "pop" | "popleft" | "setdefault":
            default = arguments.get(1, "default")
            if default and name == "setdefault":
                containers.put(whole, default)
            return join(containers.item(whole, arguments.first), *filter(None, [default]))
        case "keys":
            return Guess("list", [elements(whole)])
        case "values":
            return Guess("list", [contents(whole)])
        case "items":
            return Guess(
                "list", [sequence([elements(whole) if whole.family == "dict" else Guess("scalar"), contents(whole)])]
            )
        case "copy":
            return containers.shallow_copy(whole)
    return None
