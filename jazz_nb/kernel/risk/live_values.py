"""The values of what exists already: objects, their attributes, and functions whose source can be read."""

import ast
import functools
import linecache
import os
import sys
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import PurePath
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any

from jazz_nb.kernel.risk import libraries, objects
from jazz_nb.kernel.risk.objects import is_a, static
from jazz_nb.kernel.risk.values import (
    ABSENT,
    CONTAINERS,
    Function,
    FunctionNode,
    Guess,
    NameScope,
    constant,
    join,
    settled,
    text,
)
from jazz_nb.runtime.tools.marking import marking_of

DEEPEST = 3  # containers within containers
MOST_ENTRIES = 12  # a larger container is judged by a sample
MOST_SAMPLED = 200

_MEASURES = ("dtype", "itemsize", "nbytes", "ndim", "shape", "size")


def value_of(thing: Any, within: tuple[object, ...] = (), depth: int = 0) -> Guess:
    kind = type(thing)
    if is_a(thing, str):
        return constant(str.__str__(thing))
    if thing is None or kind in (bool, int, float):
        return constant(thing)
    if is_a(thing, PurePath) and objects.class_name(kind).startswith("pathlib."):
        return text(str(thing), family="path")
    if kind is FunctionType and (marking := marking_of(thing)):  # the user has said what it risks
        return Guess(names=(f"{libraries.TOOLS}.{thing.__name__}",) if marking["risk"] == "high" else ())
    if name := _library_name(thing):
        return Guess(names=(name,))
    if callable(thing) and (routine := _routine(thing)):
        return routine
    family = objects.family(thing)
    if family == "scalar":
        return Guess("scalar")
    found = Guess(family, within=(*within, thing), live=thing, label=objects.class_name(kind))
    if family in CONTAINERS:
        _read_items(found, depth)
    return found


def _library_name(thing: Any) -> str | None:
    for name, known in (("os.environ", os.environ), ("sys.stdout", sys.stdout), ("sys.stderr", sys.stderr)):
        if thing is known:
            return name
    if is_a(thing, ModuleType):
        return libraries.canonical(str(static(thing, "__name__")))
    if is_a(thing, type):
        return None if objects.is_own_class(thing) else objects.class_name(thing)
    is_built_in = type(thing) is BuiltinFunctionType and thing.__module__ is not None
    is_function = is_built_in or type(thing) is FunctionType or objects.is_cython_function(thing)
    home = static(thing, "__module__") if callable(thing) else None
    if type(home) is not str or not (is_built_in or _is_installed(home)):
        return None
    module = libraries.canonical(home)
    package = module.partition(".")[0]
    exported = static(sys.modules[package], "__dict__") if package in sys.modules else {}
    if public := next((name for name, each in exported.items() if each is thing and name[0] != "_"), None):
        return f"{package}.{public}"
    return f"{module}.{static(thing, '__name__')}" if is_function else None


def _is_installed(module: str | None) -> bool:
    return module is not None and module in sys.modules and not objects.is_own_module(module)


def _routine(thing: Any) -> Guess | None:
    kind = type(thing)
    if is_a(thing, type):
        return Guess("class", live=thing)
    if kind is FunctionType and not _is_installed(thing.__globals__.get("__name__")):
        return _function(thing)
    if kind is functools.partial:
        return bound(value_of(thing.func), *map(value_of, thing.args))
    if kind in (MethodType, BuiltinFunctionType):
        name = static(thing.__func__ if kind is MethodType else thing, "__name__")
        return attribute(value_of(thing.__self__), str(name))
    wrapped = static(thing, "__wrapped__")  # as a library's decorator keeps it
    return value_of(wrapped) if type(wrapped) is FunctionType else None


def _function(function: FunctionType) -> Guess:
    code = function.__code__
    closure = NameScope(NameScope(live=function.__globals__))
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # the cell is empty
            closure.live[name] = cell.cell_contents
    parameters = code.co_varnames[: code.co_argcount]
    given = zip(reversed(parameters), reversed(function.__defaults__ or ()), strict=False)
    defaults = NameScope(live=dict(given) | (function.__kwdefaults__ or {}))
    definitions = _definitions("".join(linecache.getlines(code.co_filename)))
    nodes = definitions.get((code.co_name, code.co_firstlineno, parameters), [])  # lambdas may share a line
    return Guess(functions=tuple(Function(node, closure, defaults) for node in nodes))


@functools.lru_cache(maxsize=256)
def _definitions(source: str) -> dict[tuple[str, int, tuple[str, ...]], list[FunctionNode]]:
    found: dict[tuple[str, int, tuple[str, ...]], list[FunctionNode]] = {}
    with suppress(SyntaxError):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, FunctionNode):
                line = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
                found.setdefault((getattr(node, "name", "<lambda>"), line, parameters_of(node)), []).append(node)
    return found


def parameters_of(node: FunctionNode) -> tuple[str, ...]:
    return tuple(parameter.arg for parameter in (*node.args.posonlyargs, *node.args.args))


def _read_items(container: Guess, depth: int) -> None:
    items = list(islice(objects.items(container.live), MOST_SAMPLED))
    is_small = len(items) <= MOST_ENTRIES and all(type(key) in (str, int) for key, _ in items)
    if depth == DEEPEST:
        container.held = [Guess(within=container.within)]
    elif is_small:
        container.entries = {key: [value_of(item, container.within, depth + 1)] for key, item in items}
    else:
        sample = {id(type(item)): item for _, item in reversed(items) if type(item) is not str}
        container.held = [value_of(item, container.within, depth + 1) for item in sample.values()]
        if len(items) == MOST_SAMPLED or any(value.texts for value in container.held):
            container.held.append(Guess("scalar"))  # the sample does not spell them all
        if texts := [item for _, item in items if type(item) is str]:
            container.held.append(text(*texts))


def named(name: str) -> Guess:
    """Return what a dotted name stands for. Nothing is imported for it."""
    found = objects.imported(name)
    is_own = found is not ABSENT and objects.is_own_module(name.rpartition(".")[0])
    return value_of(found) if is_own or type(found) in (str, int) else Guess(names=(name,))


def attribute(whole: Guess, name: str) -> Guess:
    if whole.names:
        return join(*(named(f"{module}.{name}") for module in whole.names))
    if name in ("__globals__", "f_globals", "f_locals", "user_ns"):
        return Guess("namespace")
    if whole.family in ("array", "frame") and name in _MEASURES:
        return Guess("scalar")
    if whole.family == "path" and name in ("name", "parts", "stem", "suffix", "suffixes"):
        return text()
    if own := own_attribute(whole, name):
        return own
    family = "data" if whole.family in (*CONTAINERS, "text", "scalar") else whole.family
    return Guess(family, within=whole.within, label=whole.label, method=(whole, name))


def own_attribute(whole: Guess, name: str) -> Guess | None:
    """Return an attribute that is stored as data, or that a class of the user's or the agent's defines."""
    found = _stored(whole, name)
    if found and whole.family != "class" and any(parameters_of(each.node)[:1] == ("self",) for each in found.functions):
        return bound(found, whole)
    return found


def _stored(whole: Guess, name: str) -> Guess | None:
    if name in whole.fields:
        return settled(whole.fields[name])
    found = ABSENT if whole.live is ABSENT else static(whole.live, name)
    if is_a(found, (staticmethod, classmethod)):
        found = found.__func__
    is_data = static(type(found), "__get__") is ABSENT and whole.family in ("data", "class", "foreign")
    is_own_method = type(found) is FunctionType and not _library_name(found)
    if found is not ABSENT and (is_data or is_own_method):
        return value_of(found, whole.within)
    return next(filter(None, (_stored(parent, name) for parent in whole.inherits)), None)


def bound(callee: Guess, *first: Guess) -> Guess:
    return replace(callee, functions=tuple(replace(each, bound=each.bound + first) for each in callee.functions))
