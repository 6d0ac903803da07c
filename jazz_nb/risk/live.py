"""Guesses for what exists already: objects, their attributes, and functions whose source can be read."""

import ast
import io
import linecache
import os
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import PurePath
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any

from jazz_nb.analysis import web
from jazz_nb.analysis.python import read
from jazz_nb.risk import libraries, objects
from jazz_nb.risk.guess import (
    ANYWHERE,
    CONTAINERS,
    HOLE,
    Family,
    Function,
    FunctionNode,
    Guess,
    Method,
    Place,
    Scope,
    constant,
    join,
    settled,
    text,
)
from jazz_nb.risk.objects import ABSENT, class_name, is_a, static
from jazz_nb.tools.signatures import marking_of
from jazz_nb.values import handles, kinds, servers

DEEPEST = 3  # containers within containers
MOST_ITEMS = 12  # a larger container is judged by a sample
MOST_SAMPLED = 200


def guess_of(thing: Any, within: tuple[object, ...] = (), depth: int = 0) -> Guess:
    kind = type(thing)
    if is_a(thing, str):
        return constant(str.__str__(thing))
    if thing is None or kind in (bool, int, float):
        return constant(thing)
    if is_a(thing, PurePath) and not kinds.is_own_class(kind):
        return text(str(thing), family="path")
    if kind is FunctionType and (marking := marking_of(thing)):  # the user has said what it risks
        return Guess(callees=(f"{libraries.TOOLS}.{thing.__name__}",) if marking["risk"] == "high" else ())
    if name := _library_name(thing):
        return Guess(callees=(name,))
    if callable(thing) and (routine := _routine(thing)):
        return routine
    family = _family(thing)
    found = Guess(family, live=thing, within=() if family == "scalar" else (*within, thing), label=class_name(kind))
    if family in CONTAINERS:
        found.items = _items(thing, found.within, depth)
    elif family == "file":
        found.texts = _path_if_writable(thing)
    elif family == "server" and not kinds.is_own_class(kind):
        found.source = servers.source_of(thing)
    elif kinds.is_a(thing, "httpx", "Client", "AsyncClient"):
        found.source = web.host_of(str(static(thing, "_base_url")))
    return found


def is_iterator(value: Guess) -> bool:
    """Whether it is a live one, which reading uses up. A cursor is one if it has a result."""
    if is_kind_of(value, "Cursor", "CursorResult"):
        return static(value.live, "description") is not None
    return value.family == "data" and is_a(value.live, Iterator)


def is_kind_of(value: Guess, *endings: str) -> bool:
    """Whether it is live, and the name of its class or of a base has one of these endings."""
    return any(base.__name__.endswith(endings) for base in type(value.live).__mro__)


def _family(thing: object) -> Family:
    lineage = [class_name(base) for base in type(thing).__mro__ if not kinds.is_own_class(base)]
    family = libraries.family_of(*lineage)
    if family == "server" and _dialect(thing) in handles.IN_PROCESS.split():
        return "database"
    if family != "data" or libraries.is_listed(lineage[0]):
        return family
    is_opaque = objects.is_native(lineage[0]) or handles.search({"": thing}, _is_connected).found
    return "opaque" if is_opaque else "data"


def _is_connected(kind: type) -> bool:
    return handles.is_connection(kind) or handles.is_in(str(kind.__module__), f"{handles.SERVERS} {handles.REMOTES}")


def _dialect(client: object) -> str:
    """Return that of an engine of SQLAlchemy's, or of a session or a connection on one."""
    for name in ("bind", "dialect", "name"):
        if (inner := static(client, name)) is not ABSENT:
            client = inner
    return client if type(client) is str else ""


def _path_if_writable(file: Any) -> tuple[str, ...]:
    if class_name(type(file)).endswith(("BytesIO", "StringIO", "OutStream")) or static(file, "mode") in ("r", "rb"):
        return ()
    if is_a(file, io.IOBase) and not kinds.is_own_class(type(file)) and (file.closed or not file.writable()):
        return ()
    path = static(file, "name")
    return (path if type(path) is str else HOLE,)


def _items(container: object, within: tuple[object, ...], depth: int) -> dict[object, Place]:
    if depth == DEEPEST:
        return {ANYWHERE: [Guess(within=within)]}
    items = list(islice(objects.items(container), MOST_SAMPLED))
    if len(items) <= MOST_ITEMS and all(type(key) in (str, int) for key, _ in items):
        return {key: [guess_of(item, within, depth + 1)] for key, item in items}
    one_of_each = {id(type(item)): item for _, item in reversed(items) if type(item) is not str}
    sample = [guess_of(item, within, depth + 1) for item in one_of_each.values()]
    if len(items) == MOST_SAMPLED or any(value.texts for value in sample):
        sample.append(Guess("scalar"))  # the sample does not spell them all
    if texts := [item for _, item in items if type(item) is str]:
        sample.append(text(*texts))
    return {ANYWHERE: sample}


# Functions


def _library_name(thing: Any) -> str | None:
    for name, known in (("os.environ", os.environ), ("sys.stdout", sys.stdout), ("sys.stderr", sys.stderr)):
        if thing is known:
            return name
    if is_a(thing, ModuleType):
        return objects.public_module(static(thing, "__name__"))
    if is_a(thing, type):
        return None if kinds.is_own_class(thing) else class_name(thing)
    home = static(thing, "__module__") if callable(thing) else None
    if not _is_library(home):
        return None
    module = objects.public_module(home)
    package = module.partition(".")[0]
    exported = static(sys.modules[package], "__dict__") if package in sys.modules else {}
    if public := next((name for name, each in exported.items() if each is thing and name[0] != "_"), None):
        return f"{package}.{public}"
    is_function = type(thing) in (BuiltinFunctionType, FunctionType) or objects.is_cython_function(thing)
    return f"{module}.{static(thing, '__name__')}" if is_function else None


def _is_library(module: object) -> bool:
    return type(module) is str and module in sys.modules and not objects.is_own_module(module)


def _routine(thing: Any) -> Guess | None:
    kind = type(thing)
    if is_a(thing, type):
        return Guess("class", live=thing)
    if kind is FunctionType and not _is_library(thing.__globals__.get("__name__")):
        return guess_of_source(thing)
    if kind in (MethodType, BuiltinFunctionType):
        name = static(thing.__func__ if kind is MethodType else thing, "__name__")
        return attribute(guess_of(thing.__self__), str(name))
    wrapped = static(thing, "__wrapped__")  # as a library's decorator keeps it
    return guess_of(wrapped) if type(wrapped) is FunctionType else None


def guess_of_source(function: FunctionType) -> Guess:
    code = function.__code__
    cells = dict(zip(code.co_freevars, kinds.closed_over(function), strict=True))
    closure = Scope(Scope(live=function.__globals__), live=cells)
    parameters = code.co_varnames[: code.co_argcount]
    given = zip(reversed(parameters), reversed(function.__defaults__ or ()), strict=False)
    defaults = Scope(live=dict(given) | (function.__kwdefaults__ or {}))
    source = read("".join(linecache.getlines(code.co_filename)))
    nodes = (node for node in source.nodes if isinstance(node, FunctionNode))
    place = (code.co_name, code.co_firstlineno, parameters)  # lambdas may share a line
    return Guess(callees=tuple(Function(node, closure, defaults) for node in nodes if _place_of(node) == place))


def _place_of(node: FunctionNode) -> tuple[str, int, tuple[str, ...]]:
    first: ast.AST = next(iter(getattr(node, "decorator_list", ())), node)
    return getattr(node, "name", "<lambda>"), first.lineno, parameters_of(node)  # type: ignore[attr-defined]


def parameters_of(node: FunctionNode) -> tuple[str, ...]:
    return tuple(parameter.arg for parameter in (*node.args.posonlyargs, *node.args.args))


# Attributes


def named(name: str) -> Guess:
    """Return what a dotted name stands for. Nothing is imported for it."""
    found = objects.imported(name)
    if found is not ABSENT and objects.is_own_module(module := name.rpartition(".")[0]):
        return guess_of(found, within=(sys.modules.get(module),))
    return guess_of(found) if type(found) in (str, int) else Guess(callees=(name,))


def attribute(whole: Guess, name: str) -> Guess:
    if whole.names:
        return join(*(named(f"{module}.{name}") for module in whole.names))
    if whole.family in ("array", "frame") and name in ("dtype", "itemsize", "nbytes", "ndim", "shape", "size"):
        return Guess("scalar")
    if whole.family == "path" and name in ("name", "parts", "stem", "suffix", "suffixes"):
        return text()
    family = "data" if whole.family in (*CONTAINERS, "text", "scalar") else whole.family
    label = "pandas.Index" if family == "frame" and name in ("columns", "index") else libraries.label_of(whole, name)
    part = Guess(family, within=whole.within, callees=(Method(whole, name),), label=label, source=whole.source)
    return own_attribute(whole, name) or part


def own_attribute(whole: Guess, name: str) -> Guess | None:
    """Return an attribute that is stored as data, or that a class of the user's or the agent's defines."""
    found = settled(whole.fields[name]) if name in whole.fields else _stored(whole, name)
    if found and whole.family != "class" and any(parameters_of(each.node)[:1] == ("self",) for each in found.functions):
        return Guess(callees=tuple(each._replace(bound=(whole,)) for each in found.functions))
    return found


def _stored(whole: Guess, name: str) -> Guess | None:
    found = ABSENT if whole.live is ABSENT or whole.is_constant else static(whole.live, name)
    if is_a(found, (staticmethod, classmethod)):
        found = found.__func__
    is_data = static(type(found), "__get__") is ABSENT and whole.family in ("data", "class", "opaque")
    is_own_method = type(found) is FunctionType and not _library_name(found)
    return guess_of(found, whole.within) if found is not ABSENT and (is_data or is_own_method) else None
