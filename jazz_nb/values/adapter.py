"""What an adapter can say about the values of a library. To support one more, add a file to `adapters/`.

Theory of operation
-------------------
Any value can be handled with no adapter. It is described by its type, compared by the state that pickle would save, and
held by its attributes or on disk. An adapter overrides what its library can do better or more cheaply:

    describe                 its shape and columns, for the scene, `{name}` and the list of changes
    digest                   what counts as its content
    parts, hold, rewind      how it is put back
    widen                    how it is printed for a model
    watches, labels          what gets a data note, and the labels that a failed look-up could have used
    facets                   the library's own options and seeds, which a resumed run gets back

`digest` is a shortcut, and so it is taken only for the exact types that the adapter names. A subclass may have content
that the adapter knows nothing of, and goes by its whole state. All else serves subclasses too.

Every adapter is loaded in every kernel, so none imports its library. It reaches that through `module`.
"""

import sys
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from jazz_nb.common.swap import Replacement
from jazz_nb.data_notes.watching import Watch
from jazz_nb.values.display import UsersOptions

ROWS = 1 << 16  # of a table, that are converted at a time, so that little memory is added

UNREAD = object()  # stands in a value's content for what cannot be read. Such a value is never "the same"

Entries = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Layout:
    """An array's shape and type, or a frame's shape and columns. A lazy frame has only columns."""

    shape: tuple[int, ...] = ()
    dtype: object = None
    names: Collection[object] | None = None  # of its columns
    dtypes: Iterable[object] = ()
    index: Sequence[object] = ()  # the names of its index


class Columns(list[object]):
    """A frame's columns, among its content. The list of changes tells which of them have changed."""


@dataclass(frozen=True, slots=True)
class Facet:
    """Some state that a module keeps for the whole process. Both functions are given that module."""

    name: str  # as the user is told it, and as journals have it
    module: str
    read: Callable[[Any], Entries]
    write: Callable[[Any, Entries], object]
    is_a_generator: bool = False  # of random numbers


class Adapter:
    """Serves some types of one library.

    Of several that would serve a type, one that names its `types` wins, then one of a subpackage, and then the first.
    """

    library: ClassVar[str]  # the package or the module that defines the types, as it is imported
    types: ClassVar[tuple[str, ...]] = ("*",)  # the names of its classes, or patterns for them

    is_table: ClassVar[bool] = False  # a frame, a column or an array, which may be very large
    is_lazy: ClassVar[bool] = False  # a plan for a frame. It must not be run
    is_scalar: ClassVar[bool] = False  # as small and as constant as a number. Its `digest` gives only plain data
    incidental: ClassVar[tuple[str, ...]] = ()  # attributes that are no content, such as caches
    own: ClassVar[tuple[str, ...] | None] = None  # the attributes that the library sets, if users can add others
    facets: ClassVar[tuple[Facet, ...]] = ()

    @property
    def module(self) -> Any:
        return sys.modules[self.library]

    # Describing

    def describe(self, value: Any) -> Layout | None:
        """Return the layout of an array or a frame, without reading its cells. Its type has to have a `shape`."""
        return Layout(tuple(value.shape), value.dtype) if hasattr(type(value), "shape") else None

    def survey(self, frame: Any) -> Iterable[tuple[object, int]]:
        """Return the type of each column's cells, and how many are missing. Without this, no columns are listed."""
        return ()

    # Comparing

    def digest(self, value: Any) -> Iterable[object] | None:
        """Return the value's content, as other values to hash. None if it is to go by its pickled state.

        Equal values have to give equal content, however they are laid out in memory.
        """
        return None

    def trim(self, value: Any, state: Any) -> Any:
        """Return what counts of the state that pickle would save."""
        return state

    def added_attributes(self, value: Any) -> dict[str, Any]:
        """Return the attributes that a subclass or a user has put on the value, which its pickle may leave out."""
        if self.own is None:
            return {}
        found = without_caches(type(value), getattr(value, "__dict__", {}))
        return {name: part for name, part in found.items() if name not in self.own}

    # Holding

    def parts(self, value: Any) -> Iterable[object] | None:
        """Return the objects inside the value that can change by themselves. None to open it like any other object.

        If they are given, all other state of the value must be in its attributes, be constant, or be kept by `hold`.
        """
        return None

    def base(self, value: Any) -> object:
        """Return the value whose memory this one is a view of, if any."""
        return None

    def file(self, value: Any) -> str:
        """Return the file that a write to the value would reach, if any."""
        return ""

    def size(self, value: Any) -> int:
        """Return the bytes that the value takes, without its parts."""
        return 0

    def cost(self, value: Any) -> int:
        """Return the bytes that `hold` would add."""
        return 0

    def hold(self, value: Any) -> Any:
        """Return a state that no later change to the value reaches. None if there is nothing to hold."""
        return None

    def rewind(self, value: Any, state: Any) -> None:
        """Give the value a state that `hold` returned. That state may be needed again."""

    # Printing

    def widen(self, users: UsersOptions) -> Iterable[Replacement]:
        """Return replacements for the methods that print a table, which print all its columns. They last one step."""
        return ()

    # Data notes

    def watches(self) -> Iterable[Watch]:
        """Return the library's functions that drop, filter, join or convert, each with what measures its calls."""
        return ()

    def labels(self, value: Any) -> list[object]:
        """Return what the value can be subscripted with, such as a frame's columns. Of very many, return a sample."""
        return []


class Leaf(Adapter):
    """Serves values that have no parts: nothing inside them can change by itself."""

    def parts(self, value: Any) -> Iterable[object]:
        return ()


def without_caches(kind: type, attributes: dict[Any, Any]) -> dict[Any, Any]:
    """Leave out what a descriptor of the class has stored for next time, as `cached_property` does."""

    def is_cache(name: Any) -> bool:
        member = next((vars(base)[name] for base in kind.__mro__ if name in vars(base)), None)
        return hasattr(type(member), "__get__") and not (hasattr(type(member), "__set__") or callable(member))

    return {name: part for name, part in attributes.items() if not is_cache(name)}
