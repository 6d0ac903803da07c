"""One file for each library, and `others` for those that need a few lines.

Every subclass of `Adapter` in this folder is found, so no list has to be kept.
"""

import functools
import importlib
import pkgutil
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import TypeVar

from jazz_nb.values.adapter import Adapter

T = TypeVar("T")


def once_per_type(function: Callable[[type], T]) -> Callable[[type], T]:
    return functools.lru_cache(maxsize=1024)(function)


@functools.cache
def all_adapters() -> list[Adapter]:
    """Return them in the order in which they are tried: those that serve a whole library come last."""
    modules = (importlib.import_module(f"{__name__}.{file.name}") for file in pkgutil.iter_modules(__path__))
    classes = (member for module in modules for member in vars(module).values() if isinstance(member, type))
    found = [kind() for kind in classes if issubclass(kind, Adapter) and hasattr(kind, "library")]
    return sorted(found, key=lambda each: (each.types == Adapter.types, -each.library.count(".")))


@once_per_type
def adapter_for(kind: type) -> Adapter | None:
    """Return the adapter of a type, or of one that it inherits from."""
    return next((each for each in all_adapters() if any(_is_named(base, each) for base in kind.__mro__)), None)


@once_per_type
def exact_adapter_for(kind: type) -> Adapter | None:
    """Return the adapter of a type, unless the type only inherits it."""
    adapter = adapter_for(kind)
    return adapter if adapter and _is_named(kind, adapter) else None


def _is_named(kind: type, adapter: Adapter) -> bool:
    module = str(kind.__module__).lstrip("_")  # DuckDB's classes come from `_duckdb`
    is_in_module = f"{module}.".startswith(f"{adapter.library}.")
    return is_in_module and any(fnmatchcase(kind.__name__, name) for name in adapter.types)
