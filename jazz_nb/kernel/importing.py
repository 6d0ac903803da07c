"""Acting on a module as soon as it is there, without being the one to import it."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

from jazz_nb.kernel.swap import Replacement, swapped

Hook = Callable[[ModuleType], None]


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
