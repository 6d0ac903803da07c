"""Calls into libraries: what they give, what they change in place, and which functions they may call back."""

import re
import shlex
import textwrap
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from pathlib import PurePosixPath
from typing import Any

from jazz_nb.analysis import web
from jazz_nb.analysis.programs import any_of
from jazz_nb.risk import guess, libraries, live, objects
from jazz_nb.risk.findings import Findings, server_at, temporary_path
from jazz_nb.risk.guess import CONTAINERS, Args, Function, Guess, Method, join, many, sequence, text
from jazz_nb.risk.libraries import Behaviour

_OF_TEXTS: dict[str, Callable[[str], Any]] = {
    "builtins.str": str,
    "shlex.quote": shlex.quote,
    "shlex.split": shlex.split,
    "textwrap.dedent": textwrap.dedent,
}
_GIVES_ROWS = any_of(r"all arrow collect df (fetch|get_|one|scalar|to_arrow|to_d)\w* first pl toPandas")
_TAKES_ITEMS = any_of(r"__next__ fetch\w* send")
_ONLY_OF_PATHS = any_of("r?glob iterdir joinpath with_(name|stem|suffix)")
_FIELD = re.compile(r"(?<!\{)\{([^{}]*)\}")
_CONNECTED = ("database", "opaque", "server")


class LibraryCalls:
    def __init__(self, findings: Findings, call: Callable[[Guess, Args], Guess]) -> None:
        self._findings = findings
        self._call = call
        self._queried: set[int] = set()  # the ids of the live cursors that the step has given a query of its own

    def function(self, name: str, arguments: Args) -> Guess:
        module, _, last = name.rpartition(".")
        if module == "duckdb" and last != "connect":  # its functions are the methods of a default connection
            return self.method(Guess("database", label=module), last, arguments)
        if module == "pathlib.Path":
            return self.method(text(*arguments.first.texts, family="path"), last, arguments.rest)
        if result := self._built_in(name, arguments):
            return result
        behaviour = libraries.behaviour_of_function(name) or _behaviour_of_unknown(name, arguments)
        self._findings.call(name, behaviour, arguments)
        calls_back = behaviour.does != "inspect" and name != "builtins.print"
        results = self._call_back(arguments) if calls_back else []
        first = arguments.first
        if arguments.is_set("inplace", "in_place", "overwrite_a"):
            self._findings.change(first)
        match behaviour.gives:
            case "path" | "text":
                return guess.joined_path(*arguments.positional, family=behaviour.gives)
            case "items":
                sources = [value for value in arguments.positional if not (value.functions or value.names)]
                return many(*[*map(Guess.elements, sources)] or [Guess("scalar")])
            case "item":
                return join(*arguments.positional) if arguments.rest.positional and last != "next" else first.elements()
            case "view" if module.startswith("numpy") and not first.functions:
                return Guess("array", within=() if first.family in CONTAINERS else first.within)
            case "view":
                seen = arguments.get(0, "bind") or Guess()
                is_a_session = seen.family == "server" and module.startswith("sqlalchemy")
                return Guess("server", label=name, source=seen.source) if is_a_session else seen  # it closes no engine
            case "holder":
                steps = first.contents().contents()  # a pipeline is given pairs of a name and a step
                return Guess(within=join(*arguments, *map(Guess.contents, arguments), steps).within)
        if behaviour.does == "connect" and (source := server_at(name, behaviour, arguments)) is not None:
            return Guess("server", label=name, source=source)
        base = (arguments.get(None, "base_url") or text()).spellings[0]
        return replace(many(*results, family=behaviour.gives), label=name, source=web.host_of(base))

    def _built_in(self, name: str, arguments: Args) -> Guess | None:
        """Return the result of a function that passes values on in a way of its own."""
        first, rest = arguments.first, arguments.rest
        if name in _OF_TEXTS:
            return guess.applied(_OF_TEXTS[name], first)
        match name.removeprefix("builtins."):
            case "range":
                return many(Guess("scalar"))
            case "enumerate":
                return many(sequence([Guess("scalar"), self.iterate(first)]))
            case "zip" | "itertools.product":
                return many(sequence(map(self.iterate, arguments.positional)))
            case "map":
                return many(self._call(first, Args(tuple(map(self.iterate, rest.positional)))))
            case "collections.defaultdict":
                return many(self._call(first, Args()), family="dict")
            case "dict" | "collections.OrderedDict":
                made = first.shallow_copy() if first.family == "dict" else Guess("dict")
                made.items |= {key: [value] for key, value in arguments.keywords.items()}
                return made
            case "types.SimpleNamespace":
                return Guess(fields={key: [value] for key, value in arguments.keywords.items()})
            case "getattr":
                return join(*(live.attribute(first, each) for each in rest.first.spellings), *rest.positional[1:])
            case "vars" if arguments.positional:
                return replace(many(Guess(within=first.within), family="dict"), within=first.within)
            case "globals" | "locals" | "vars":
                return Guess(callees=(libraries.GLOBALS,))
            case "IPython.get_ipython":
                return Guess(callees=(libraries.SHELL,))
            case "tempfile.mkstemp":
                return sequence([Guess("file"), text(temporary_path())])
            case _ if name.startswith(("tempfile.mk", "tempfile.Named", "tempfile.Spooled", "tempfile.Temporary")):
                path = text(temporary_path())
                return Guess("file" if name.endswith("File") else "text", path.texts, fields={"name": [path]})
        return None

    def method(self, receiver: Guess, name: str, arguments: Args) -> Guess:
        family = receiver.family
        moves_to_a_path = name in ("rename", "replace") and arguments.first.family == "path"
        if family in ("data", "scalar") and (_ONLY_OF_PATHS.fullmatch(name) or moves_to_a_path):
            return self.method(text(family="path"), name, arguments)
        if family == "text" and not hasattr(str, name):  # a column plus a text is taken for a text
            return self.method(Guess(), name, arguments)
        behaviour = self._note_method(receiver, name, arguments)
        match family:
            case "text":
                return _text_method(receiver, name, arguments)
            case "path" if result := _path_method(receiver, name, arguments):
                return result
            case "database" | "server":
                label = "driver" if name == "raw_connection" else receiver.label
                return Guess() if _GIVES_ROWS.fullmatch(name) else Guess(family, label=label, source=receiver.source)
        is_container = family in CONTAINERS or (family == "data" and name in ("get", "items", "values"))
        if is_container and (result := _container_method(receiver, name, arguments)):
            return result
        if name == "pipe":
            return self._call(arguments.first, arguments.rest.after(receiver))
        results = self._call_back(arguments, receiver)
        if not arguments.is_set("copy") and (behaviour.gives == "view" or "copy" in arguments.keywords):
            return Guess("array" if name == "to_numpy" else family, within=receiver.within, label=receiver.label)
        gives = behaviour.gives if behaviour.gives in ("file", "opaque", "scalar") else "data"
        return replace(many(*results, family=gives), label=receiver.label)

    def _note_method(self, receiver: Guess, name: str, arguments: Args) -> Behaviour:
        family = receiver.family
        behaviour = libraries.behaviour_of_method(family, receiver.label, name)
        full_name = f"{family if family == 'file' else receiver.label or family}.{name}"
        concerns_receiver = family in ("path", "file") or behaviour.does in ("fetch", "query", "select")
        self._findings.call(full_name, behaviour, arguments.after(receiver) if concerns_receiver else arguments)
        is_in_place = libraries.changes_in_place(family, receiver.label, name)
        takes_a_job = name in ("get", "get_nowait") and live.is_kind_of(receiver, "Queue")
        if is_in_place or takes_a_job or arguments.is_set("inplace", "in_place"):
            self._findings.change(receiver)
        if behaviour.does == "query":
            self._queried.add(id(receiver.live))
        elif _TAKES_ITEMS.fullmatch(name):
            self._use_up(receiver)
        return behaviour

    def iterate(self, whole: Guess) -> Guess:
        self._use_up(whole)
        return whole.elements()

    def _use_up(self, value: Guess) -> None:
        if live.is_iterator(value) and id(value.live) not in self._queried:
            self._findings.change(value)

    def _call_back(self, arguments: Args, *receiver: Guess) -> list[Guess]:
        """A library may use up an iterator, and call any function that it is given with the items of the rest."""
        for value in arguments:
            self._use_up(value)
        wholes = [value for value in (*receiver, *arguments) if value.family in CONTAINERS]
        candidates = join(*arguments, *map(Guess.contents, wholes))
        callees = tuple(filter(_matters_as_a_callback, candidates.callees))
        if not callees:
            return []
        each = replace(join(*map(Guess.elements, wholes)), callees=())
        return [self._call(Guess(callees=callees), Args((each,), arguments.keywords))]


def _behaviour_of_unknown(name: str, arguments: Args) -> Behaviour:
    """What pure Python does is observed. What native code does, or anything does on an open connection, is not."""
    is_given_a_connection = any(value.family in _CONNECTED for value in arguments)
    return libraries.UNJUDGED if is_given_a_connection or objects.is_native(name) else Behaviour()


def _matters_as_a_callback(callee: str | Function | Method) -> bool:
    """Most functions of a library that are passed along are types or formulas, as `np.mean` is."""
    if not isinstance(callee, str):
        return isinstance(callee, Function) or callee.name.startswith("execute")
    behaviour = libraries.behaviour_of_function(callee) or Behaviour()
    return behaviour.does in ("delete", "move", "run") or callee.startswith((libraries.TOOLS, "pathlib.Path."))


def _container_method(whole: Guess, name: str, arguments: Args) -> Guess | None:
    match name:
        case "add" | "append" | "appendleft" | "insert" | "put" if arguments.positional:
            whole.put(arguments.positional[-1], arguments.first if name == "insert" else None)
            return Guess()
        case "extend" | "update":
            whole.put(join(*map(Guess.contents, arguments.positional), *arguments.keywords.values()))
            return Guess()
        case "setdefault":
            whole.put(arguments.rest.first)
            return whole.contents()
        case "get" | "pop" | "popleft":
            return whole.item(arguments.first)
        case "values":
            return many(whole.contents())
        case "items":
            return many(sequence([whole.elements() if whole.family == "dict" else Guess("scalar"), whole.contents()]))
        case "copy":
            return whole.shallow_copy()
    return None


def _text_method(receiver: Guess, name: str, arguments: Args) -> Guess:
    match name:
        case "format":
            return join(*(_formatted(template, arguments) for template in receiver.spellings))
        case "lower" | "lstrip" | "removesuffix" | "replace" | "rstrip" | "split" | "strip" | "upper":
            return guess.applied(getattr(str, name), receiver, *arguments)
        case "join" if words := arguments.first.parts:
            return guess.applied(lambda separator, *texts: separator.join(texts), receiver, *words)
        case "join":
            return guess.concatenated(arguments.first.elements(), text())
    return many(text()) if "split" in name else text()


def _path_method(path: Guess, name: str, arguments: Args) -> Guess | None:
    match name:
        case "glob" | "rglob" | "iterdir":
            return many(guess.joined_path(path, text()))
        case "absolute" | "expanduser" | "resolve":
            return path
        case "joinpath" | "with_name" | "with_stem" | "with_suffix":
            return guess.applied(
                lambda old, *new: getattr(PurePosixPath(old), name)(*new), path, *arguments, family="path"
            )
    return None


def _formatted(template: str, arguments: Args) -> Guess:
    first, *rest = _FIELD.split(template)
    pieces = [text(first)]
    positions = count()
    for field, after in zip(rest[::2], rest[1::2], strict=True):
        position = int(field) if field.isdecimal() else None if field[:1].isalnum() else next(positions)
        is_plain = not field or field.isidentifier() or field.isdecimal()
        pieces += [(is_plain and arguments.get(position, field)) or text(), text(after)]
    return guess.concatenated(*pieces)
