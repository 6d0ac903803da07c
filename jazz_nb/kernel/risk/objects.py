"""Looking at live objects without running any of their code.

Even `isinstance` can run some, through `__class__`, so types are compared here with `issubclass`.
"""

import gc
import importlib.util
import inspect
import site
import sys
import sysconfig
from collections import deque
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES
from itertools import islice
from pathlib import Path
from types import GetSetDescriptorType, MemberDescriptorType, ModuleType
from typing import Any

from jazz_nb.kernel.risk import libraries
from jazz_nb.kernel.risk.values import ABSENT, Family

_INSTALLED = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages(), "<frozen")
_HEAP_TYPE = 1 << 9


def is_a(thing: object, kinds: type | tuple[type, ...]) -> bool:
    return issubclass(type(thing), kinds)


def static(thing: object, name: str) -> Any:
    """An attribute as it is stored: a property stays a property. Slots and fields that C keeps are read."""
    found = inspect.getattr_static(thing, name, ABSENT)
    if is_a(found, (MemberDescriptorType, GetSetDescriptorType)) and not is_a(thing, type):
        is_inert = is_a(found, MemberDescriptorType) or is_cython_function(thing)
        if is_inert or _module_of(found.__objclass__) in ("builtins", "io", "numpy"):
            try:
                return found.__get__(thing)
            except (AttributeError, TypeError, ValueError):
                return ABSENT
    return found


def is_cython_function(thing: object) -> bool:
    return "cython_function" in of_class(type(thing), "__name__")


def of_class(cls: type, name: str) -> Any:
    """Past any metaclass."""
    return vars(type)[name].__get__(cls)


def class_name(cls: type) -> str:
    return f"{_module_of(cls)}.{of_class(cls, '__name__')}"


def _module_of(cls: type) -> str:
    module = of_class(cls, "__module__")
    return libraries.canonical(module) if type(module) is str else "?"


def family(thing: object) -> Family:
    lineage = (class_name(base) for base in of_class(type(thing), "__mro__") if not is_own_class(base))
    found = libraries.family_of(*lineage)
    return "database" if found == "server" and _is_in_process(thing) else found


def _is_in_process(client: object) -> bool:
    """Whether an engine of SQLAlchemy's, or a session or connection on one, is SQLite's or DuckDB's."""
    for name in ("bind", "dialect"):
        if (inner := static(client, name)) is not ABSENT:
            client = inner
    name = static(client, "name")
    return type(name) is str and name in libraries.IN_PROCESS.split()


def imported(name: str) -> Any:
    """What a dotted name stands for, if it has been imported."""
    if name in sys.modules:
        return sys.modules[name]
    parent, _, last = name.rpartition(".")
    holder = imported(parent) if parent else ABSENT
    return static(holder, "__dict__").get(last, ABSENT) if is_a(holder, ModuleType) else ABSENT


def is_own_module(name: str) -> bool:
    """Whether it is the notebook or a file of the user's, whose source is worth reading, and no installed library."""
    if name == "__main__":
        return True
    file = static(sys.modules.get(name), "__file__")
    is_library = libraries.is_listed(name) or name.partition(".")[0] == "jazz_nb"
    return type(file) is str and not (is_library or file.startswith(_INSTALLED) or "site-packages" in file)


@cache
def is_native(package: str) -> bool:
    """Whether an installed package has compiled code, whose effects Python does not see."""
    try:
        spec = importlib.util.find_spec(package)
    except (ImportError, ValueError):
        return False
    if spec is None:
        return False
    files = (path.name for folder in spec.submodule_search_locations or () for path in Path(folder).rglob("*"))
    suffixes = tuple(EXTENSION_SUFFIXES)
    return str(spec.origin).endswith(suffixes) or any(name.endswith(suffixes) for name in files)


def is_own_class(cls: type) -> bool:
    module = of_class(cls, "__module__")
    if module == "builtins":  # as it is for a class made where `__name__` is not set
        return bool(of_class(cls, "__flags__") & _HEAP_TYPE) and "__doc__" in of_class(cls, "__dict__")
    return type(module) is str and is_own_module(module)


def items(container: object) -> Iterable[tuple[Any, Any]]:
    """The keys or indices of a built-in container, with what is there."""
    if is_a(container, dict):
        return dict.items(container)  # type: ignore[arg-type]
    kinds: tuple[Any, ...] = (list, tuple, set, frozenset, deque)
    return next((enumerate(kind.__iter__(container)) for kind in kinds if is_a(container, kind)), ())


def is_writable(file: object) -> bool:
    mode = static(file, "mode")
    return type(mode) is str and bool(set(mode) & set("wax+"))


def is_scratch_figure(thing: object) -> bool:
    """`fig`, `ax` and `axes` are overwritten by every plot, and nobody minds."""
    if class_name(type(thing)) == "numpy.ndarray":
        parts = list(islice(static(thing, "flat"), 100))
    else:
        parts = [part for _, part in islice(items(thing), 100)]
    return all(family(part) == "figure" for part in parts or [thing])


def sharing(thing: object, namespace: dict[str, Any]) -> Iterator[str]:
    """The names whose value is `thing`, holds it directly, or is an array on the same memory."""
    memory = _memory(thing)
    for name, value in namespace.items():
        if value is thing or (memory is not None and _memory(value) is memory) or id(thing) in map(id, _held(value)):
            yield name


def _memory(thing: object) -> object:
    ndarray = imported("numpy.ndarray")
    if ndarray is ABSENT or not is_a(thing, ndarray):
        return None
    base = ndarray.base.__get__(thing)
    return thing if base is None else base


def _held(value: object) -> list[object]:
    if is_a(value, (type, ModuleType)) or callable(value):
        return []
    held = gc.get_referents(value)
    if is_a(value, (list, tuple, dict, set, deque)):
        return held
    # An instance refers to its attributes, or to a dict of them.
    return [*held, *gc.get_referents(*(part for part in held if type(part) is dict))]
