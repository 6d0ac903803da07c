"""Replacing attributes for the length of a block, also in a module that the block has yet to import."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

Replacement = tuple[object, str, object]  # an owner, the name of its attribute, and the value for the block

_ABSENT = object()

Hook = Callable[[ModuleType], None]


@contextmanager
def swapped(owner: object, name: str, value: object) -> Iterator[None]:
    """Set an attribute for the block. One that the owner only inherited is deleted afterwards, and inherited again."""
    managed = hasattr(getattr(type(owner), name, None), "__set__")  # a property or a trait
    before = getattr(owner, name) if managed else vars(owner).get(name, _ABSENT)
    setattr(owner, name, value)
    try:
        yield
    finally:
        if before is not _ABSENT:
            setattr(owner, name, before)
        elif name in vars(owner):
            delattr(owner, name)


class SharedSwaps:
    """Replacements that hold while any block needs them. Tools run side by side, and end in any order."""

    def __init__(self, *replacements: Replacement) -> None:
        self._replacements = replacements
        self._swaps = ExitStack()
        self._blocks = 0
        self._lock = threading.Lock()

    def __enter__(self) -> None:
        with self._lock:
            if not self._blocks:
                for replacement in self._replacements:
                    self._swaps.enter_context(swapped(*replacement))
            self._blocks += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._blocks -= 1
            if not self._blocks:
                self._swaps.close()


# Acting on a module as soon as it is there, without being the one to import it


@contextmanager
def once_imported(hooks: Mapping[str, Hook]) -> Iterator[None]:
    """Calls each hook with its module: now if that is loaded, or else when code in the block has imported it."""
    for name, hook in hooks.items():
        if module := sys.modules.get(name):
            hook(module)
    with ExitStack() as stack:
        finder = _Finder(hooks, stack)
        sys.meta_path.insert(sys.meta_path.index(PathFinder), finder)
        stack.callback(finder.retire)
        yield


@contextmanager
def adapted(adapters: Mapping[str, Callable[[ModuleType], Iterable[Replacement]]]) -> Iterator[None]:
    """Makes each adapter's replacements in its module, from when that is there to the end of the block."""
    with ExitStack() as stack:

        def adapt(name: str, module: ModuleType) -> None:
            with suppress(AttributeError, LookupError, TypeError):  # another version, or a user's module of that name
                for replacement in adapters[name](module):
                    stack.enter_context(swapped(*replacement))

        stack.enter_context(once_imported({name: partial(adapt, name) for name in adapters}))
        yield


class _Finder:
    """Finds what the path finder would, and follows its loading with the hook."""

    def __init__(self, hooks: Mapping[str, Hook], stack: ExitStack) -> None:
        self._hooks = hooks
        self._stack = stack

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target) if name in self._hooks else None
        if spec is None or spec.loader is None:
            return None
        load = spec.loader.exec_module

        def load_and_hook(module: ModuleType) -> None:
            load(module)
            if hook := self._hooks.get(module.__name__):
                hook(module)

        self._stack.enter_context(swapped(spec.loader, "exec_module", load_and_hook))
        return spec

    def retire(self) -> None:
        self._hooks = {}  # another thread may still be importing
        if self in sys.meta_path:
            sys.meta_path.remove(self)
