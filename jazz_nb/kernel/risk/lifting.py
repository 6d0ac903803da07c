"""From live objects to the values that the walk works with."""

import functools
import os
import sys
from contextlib import suppress
from itertools import islice
from pathlib import PurePath
from types import BuiltinFunctionType, FunctionType, MethodDescriptorType, MethodType, ModuleType
from typing import Any

from jazz_nb.kernel.risk import libraries, objects, sources
from jazz_nb.kernel.risk.objects import is_a, static
from jazz_nb.kernel.risk.refs import (
    ABSENT,
    PATH,
    Args,
    Class,
    Constant,
    Data,
    Member,
    Named,
    Partial,
    Refs,
    Str,
    fresh,
    join,
    text,
)
from jazz_nb.kernel.risk.scopes import Function, NameScope

MOST_ENTRIES = 12  # a larger container is judged by a sample
MOST_SAMPLED = 200


class Lifter:
    """Gives the same object the same value each time, so that what the code stores in it is found again."""

    def __init__(self, top: NameScope) -> None:
        self._modules = {id(top.live): top}
        self._lifted: dict[int, tuple[object, Refs]] = {}  # keeps the object, or its id could be reused

    def __call__(self, thing: object) -> Refs:
        if is_a(thing, str):
            return (text(str.__str__(thing)),)
        if thing is None or type(thing) in (bool, int, float):
            return (Constant(thing),)
        if id(thing) not in self._lifted:
            self._lifted[id(thing)] = (thing, fresh())  # for an object that leads back to itself
            self._lifted[id(thing)] = (thing, self._lift(thing))
        return self._lifted[id(thing)][1]

    def part(self, thing: object, whole: Data) -> Refs:
        value = self(thing)
        for ref in value:
            if isinstance(ref, Data) and ref.family != "scalar" and whole not in ref.within:
                ref.within += (whole,)
        return value

    def open(self, container: Data) -> Data:
        """Reads in the items of a live container."""
        if container.live is ABSENT or container.opened:
            return container
        container.opened = True
        items = list(islice(objects.items(container.live), MOST_SAMPLED))
        if len(items) <= MOST_ENTRIES and all(type(key) in (str, int) for key, _ in items):
            container.entries = {key: self.part(item, container) for key, item in items}
        elif items:
            # Texts are told apart by whether they are remote, and the rest by type.
            sample = {(id(type(item)), type(item) is str and "://" in item): item for _, item in reversed(items)}
            unsampled = Data(within=(container,))
            container.holds = join(*(self.part(item, container) for item in sample.values()), (unsampled,))
            container.keys = join(self(items[0][0]), fresh("scalar"))
            if container.family == "dict":
                container.entries = {key: self(item) for key, item in items if type(key) is type(item) is str}
        return container

    def _lift(self, thing: Any) -> Refs:
        kind = type(thing)
        for name, known in (("os.environ", os.environ), ("sys.stdout", sys.stdout), ("sys.stderr", sys.stderr)):
            if thing is known:
                return (Named(name),)
        if id(thing) in self._modules:
            return fresh("namespace")
        if is_a(thing, ModuleType):
            return (Named(libraries.canonical(str(static(thing, "__name__")))),)
        if is_a(thing, PurePath):
            return (Str(str(thing), is_path=True),) if objects.class_name(kind).startswith("pathlib.") else PATH
        if is_a(thing, type):
            return self._class(thing)
        if callable(thing) and (routine := self._routine(thing)):
            return routine
        family, label = objects.family(kind), objects.class_name(kind)
        if family == "scalar" and not objects.is_own_class(kind):
            return fresh("scalar")
        cls = next((ref for ref in self(kind) if isinstance(ref, Class)), None)
        return (Data(family, live=thing, label=label, cls=cls),)

    def _class(self, cls: type) -> Refs:
        if not objects.is_own_class(cls):
            return (Named(objects.class_name(cls)),)
        return (Class(live=cls, bases=join(*map(self, objects.of_class(cls, "__bases__")))),)

    def _routine(self, thing: Any) -> Refs:
        kind = type(thing)
        if kind is FunctionType:
            return self._function(thing)
        if kind is functools.partial:
            keywords = {name: self(value) for name, value in thing.keywords.items()}
            arguments = Args(tuple(map(self, thing.args)), keywords)
            return (Partial(callee=self(thing.func), arguments=arguments),)
        if kind is MethodType and any(isinstance(ref, Function) for ref in self(thing.__func__)):
            return (Partial(callee=self(thing.__func__), arguments=Args((self(thing.__self__),))),)
        if kind is MethodDescriptorType:
            return (Named(f"{objects.class_name(thing.__objclass__)}.{thing.__name__}"),)
        if kind is BuiltinFunctionType and (thing.__self__ is None or is_a(thing.__self__, ModuleType)):
            return (Named(f"{libraries.canonical(thing.__module__ or '?')}.{thing.__name__}"),)
        if kind in (MethodType, BuiltinFunctionType):
            name = str(static(thing.__func__ if kind is MethodType else thing, "__name__"))
            return tuple(
                Named(f"{ref.name}.{name}")
                if isinstance(ref, Named)
                else Member(receiver=ref, name=name, is_method=True)
                for ref in self(thing.__self__)
            )
        if objects.is_cython_function(thing):
            return (Named(f"{static(thing, '__module__')}.{static(thing, '__name__')}"),)
        if not libraries.is_known(objects.class_name(kind)) or objects.is_own_class(kind):
            return ()
        for name in ("__wrapped__", "pyfunc"):  # as `lru_cache` and `np.vectorize` keep it
            if (wrapped := static(thing, name)) is not ABSENT:
                return self(wrapped)
        return ()

    def _function(self, function: FunctionType) -> Refs:
        home = function.__globals__.get("__name__", "__main__")  # `__module__` may be copied from what it wraps
        if id(function.__globals__) not in self._modules and not objects.is_own_module(home):
            if (libraries.is_known(home) or home.startswith("IPython.")) and "__wrapped__" in vars(function):  # `open`
                return self(vars(function)["__wrapped__"])
            return (Named(f"{libraries.canonical(home)}.{function.__name__}"),)
        if function.__module__ not in (home, None) and not objects.is_own_module(function.__module__):
            return (Named(f"{function.__module__}.{function.__name__}"),)
        code = function.__code__
        module = self._modules.setdefault(id(function.__globals__), NameScope(live=function.__globals__))
        given = zip(reversed(code.co_varnames[: code.co_argcount]), reversed(function.__defaults__ or ()), strict=False)
        defaults = {name: self(value) for name, value in (*given, *(function.__kwdefaults__ or {}).items())}
        closure = NameScope(module)
        found = [Function(live=function, node=node, scope=closure, defaults=defaults) for node in sources.of(code)]
        self._lifted[id(function)] = (function, tuple(found))
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # the cell is empty
                closure.names[name] = self.part(cell.cell_contents, found[0])
        return tuple(found)
