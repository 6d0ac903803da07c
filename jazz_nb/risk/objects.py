"""Looking at live objects without running any of their code.

Even `isinstance` can run some, through `__class__`, so types are compared here with `issubclass`.
"""

import gc
import importlib.util
import inspect
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES
from itertools import chain, islice
from pathlib import Path
from types import GetSetDescriptorType, MemberDescriptorType, ModuleType
from typing import Any

from jazz_nb.values import kinds

ABSENT: Any = object()

_ALIASES = {"posix": "os", "nt": "os", "posixpath": "os.path", "ntpath": "os.path", "genericpath": "os.path"}
_FIGURES = ("matplotlib.artist.", "matplotlib.colorbar.", "seaborn.axisgrid.")


def is_a(thing: object, classes: type | tuple[type, ...]) -> bool:
    return issubclass(type(thing), classes)


def static(thing: object, name: str) -> Any:
    """Return an attribute as it is stored: a property stays a property. Slots and fields that C keeps are read."""
    found = inspect.getattr_static(thing, name, ABSENT)
    is_read_by_c = is_a(found, GetSetDescriptorType) and (
        is_cython_function(thing) or found.__objclass__.__module__ in ("builtins", "_io", "numpy")
    )
    if (is_read_by_c or is_a(found, MemberDescriptorType)) and not is_a(thing, type):
        with suppress(AttributeError, TypeError, ValueError):
            return found.__get__(thing)
        return ABSENT
    return found


def is_cython_function(thing: object) -> bool:
    return "cython_function" in type(thing).__name__


def public_module(module: object) -> str:
    """Return the name by which people import a module, such as `os` for `posix`."""
    return _ALIASES.get(str(module), str(module).lstrip("_").removesuffix("._local"))


def class_name(kind: type) -> str:
    return f"{public_module(kind.__module__)}.{kind.__name__}"


def is_own_module(name: object) -> bool:
    """Whether it is the notebook or a file of the user's, whose source is worth reading."""
    return name == "__main__" or kinds.is_users_module(name)


def imported(name: str) -> Any:
    """Return what a dotted name stands for, if it has been imported."""
    if name in sys.modules:
        return sys.modules[name]
    parent, _, last = name.rpartition(".")
    holder = imported(parent) if parent else ABSENT
    return static(holder, "__dict__").get(last, ABSENT) if is_a(holder, ModuleType) else ABSENT


def exported(module: str) -> list[str]:
    """Return the names that `import *` binds, if the module has been imported."""
    members = static(sys.modules[module], "__dict__") if module in sys.modules else {}
    return list(members.get("__all__") or (name for name in members if not name.startswith("_")))


def is_installed(module: str) -> bool:
    package = module.partition(".")[0]
    return package in sys.modules or importlib.util.find_spec(package) is not None


@cache
def is_native(module: str) -> bool:
    """Whether its package has compiled code, whose effects Python does not see."""
    with suppress(ImportError, ValueError):
        if spec := importlib.util.find_spec(module.partition(".")[0]):
            files = (path for folder in spec.submodule_search_locations or () for path in Path(folder).rglob("*"))
            return any(str(path).endswith(tuple(EXTENSION_SUFFIXES)) for path in chain([spec.origin], files))
    return False


def items(container: Any) -> Iterable[tuple[Any, Any]]:
    """Return the keys or indices of a built-in container, with what is there."""
    if is_a(container, dict):
        return dict.items(container)
    classes: tuple[Any, ...] = (list, tuple, set, frozenset, deque)
    return next((enumerate(kind.__iter__(container)) for kind in classes if is_a(container, kind)), ())


def is_figure(thing: object) -> bool:
    """Whether it is a figure, or its axes. Every plot overwrites `fig`, `ax` and `axes`, and nobody minds."""
    is_array = class_name(type(thing)) == "numpy.ndarray"
    parts = [*islice(static(thing, "flat") if is_array else (part for _, part in items(thing)), 100)] or [thing]
    return all(any(class_name(base).startswith(_FIGURES) for base in type(part).__mro__) for part in parts)


def aliases(thing: object, namespace: dict[str, Any]) -> Iterator[str]:
    """Yield the names whose value is `thing`, holds it directly, or is an array on the same memory.

    `values.parts.Index` looks deeper, but would miss the last items of a large container.
    """
    memory = _memory(thing)
    for name, value in namespace.items():
        if _memory(value) is memory or id(thing) in map(id, _held(value)):
            yield name


def _memory(thing: object) -> object:
    base = static(thing, "base") if kinds.is_a(thing, "numpy", "ndarray") else None
    return thing if base is None else base


def _held(value: object) -> list[object]:
    if is_a(value, (type, ModuleType)) or callable(value):
        return []
    held = gc.get_referents(value)
    if is_a(value, (list, tuple, dict, set, deque)):
        return held
    return [*held, *gc.get_referents(*(part for part in held if type(part) is dict))]  # an instance's attributes
