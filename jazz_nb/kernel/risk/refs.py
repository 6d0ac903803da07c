"""What an expression may refer to, as far as can be told without running it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import Any, Literal

HOLE = "\ufffc"  # stands in a text for a part that is not known
MOST_TEXTS = 16  # that one expression is followed as
ABSENT: Any = object()
CONTAINERS = ("list", "tuple", "dict")
CLIENTS = ("database", "remote", "foreign")

Family = Literal[
    "data",  # anything else that a known library makes
    "scalar",
    "slice",
    "tuple",
    "list",  # and sets, and queues
    "dict",
    "iterator",  # a live one, which reading uses up
    "array",
    "frame",
    "table",  # as a frame, but its methods give new ones
    "figure",
    "buffer",  # what is written to it stays in memory, or was asked about when it was opened
    "file",
    "archive",
    "database",
    "remote",
    "foreign",  # of a library that is in no table
    "namespace",
    "shell",
]


@dataclass(frozen=True)
class Str:
    text: str = HOLE
    is_path: bool = False


@dataclass(frozen=True)
class Constant:
    value: object


@dataclass(frozen=True)
class Named:
    """A module, or something in one, that is known by its dotted name alone."""

    name: str


@dataclass(eq=False)
class Data:
    """An object. What is stored in it is only ever added to, so the order of the stores does not matter."""

    family: Family = "data"
    within: "Refs" = ()  # what it is a part or a view of, and so changes with it
    live: Any = ABSENT  # the object itself, if it exists already
    label: str = ""  # the dotted name of its type
    cls: "Class | None" = None
    fields: "dict[str, Refs]" = field(default_factory=dict)
    entries: "dict[object, Refs]" = field(default_factory=dict)  # by index or key
    holds: "Refs" = ()  # at places that are not known
    keys: "Refs" = ()
    rest: "Data | None" = None  # stands for every item that nothing is known about
    opened: bool = False  # whether the items of `live` have been read in


@dataclass(eq=False, kw_only=True)
class Member(Data):
    """An attribute whose source is not read: a method if it is called, and otherwise a part."""

    receiver: "Ref"
    name: str
    is_method: bool = False


@dataclass(eq=False, kw_only=True)
class Class(Data):
    bases: "Refs"


@dataclass(eq=False, kw_only=True)
class Partial(Data):
    """A callable with some of its arguments, as a bound method is."""

    callee: "Refs"
    arguments: "Args"


Ref = Str | Constant | Named | Data
Refs = tuple[Ref, ...]  # any one of these

NONE: Refs = (Constant(None),)
TEXT: Refs = (Str(),)
PATH: Refs = (Str(is_path=True),)
URL: Refs = (Str(f"{HOLE}://{HOLE}"),)


@dataclass(frozen=True)
class Args:
    positional: tuple[Refs, ...] = ()
    keywords: dict[str, Refs] = field(default_factory=dict)
    spread: Refs = ()  # what `*args` of an unknown length may supply
    spread_keywords: Refs = ()

    def get(self, position: int | None, *names: str) -> Refs:
        """Nothing, if the argument is surely not given."""
        if position is not None and position < len(self.positional):
            return self.positional[position]
        for name in names:
            if name in self.keywords:
                return self.keywords[name]
        unplaced = (*(self.spread if position is not None else ()), *(self.spread_keywords if names else ()))
        return join(unplaced, fresh()) if unplaced else ()

    def after(self, *first: Refs) -> "Args":
        return Args((*first, *self.positional), self.keywords, self.spread, self.spread_keywords)

    def without_first(self) -> "Args":
        return Args(self.positional[1:], self.keywords, self.spread, self.spread_keywords)

    def __iter__(self) -> Iterator[Ref]:
        for value in (*self.positional, *self.keywords.values(), self.spread, self.spread_keywords):
            yield from value


def fresh(family: Family = "data", holds: Refs = ()) -> Refs:
    return (Data(family, holds=holds),)


def sequence(parts: Iterable[Refs], family: Family = "tuple") -> Refs:
    return (Data(family, entries=dict(enumerate(parts))),)


def join(*values: Refs) -> Refs:
    if len(values) == 1 and len(values[0]) < 2:
        return values[0]
    refs = list({_likeness(ref): ref for value in reversed(values) for ref in reversed(value)}.values())[::-1]
    surplus = [ref for ref in refs if isinstance(ref, Str)][MOST_TEXTS:]
    if not surplus:
        return tuple(refs)
    # A source that is remote must stay in sight, since a source that is unknown counts as a file.
    blurred = {Str(f"{HOLE}://{HOLE}" if "://" in ref.text else HOLE, ref.is_path) for ref in surplus}
    return tuple(dict.fromkeys([*(ref for ref in refs if ref not in surplus), *blurred]))


def _likeness(ref: Ref) -> object:
    """Results that nothing tells apart count as one, or each `if` would double their number."""
    is_plain = type(ref) is Data and ref.family in ("data", "scalar") and ref.live is ABSENT
    if is_plain and isinstance(ref, Data) and not (ref.within or ref.holds or ref.entries or ref.rest or ref.cls):
        return ref.family
    return (Constant, type(ref.value), ref.value) if isinstance(ref, Constant) else ref


def spellings(value: Refs) -> list[str]:
    """What `str` may make of it."""
    return list(dict.fromkeys(map(_spelling, value))) or [HOLE]


def _spelling(ref: Ref) -> str:
    if isinstance(ref, Constant) and isinstance(ref.value, int) and abs(ref.value) < 10**18:
        return str(ref.value)
    return ref.text if isinstance(ref, Str) else HOLE


def concatenated(parts: Iterable[Refs], is_path: bool = False) -> Refs:
    texts: Refs = (Str("", is_path),)
    for part in parts:
        pairs = product(spellings(texts), spellings(part))
        texts = join(tuple(text(start + end, is_path) for start, end in pairs))
    return texts


def text(content: str, is_path: bool = False) -> Str:
    """Of a very long text only the start is kept."""
    return Str(content if len(content) <= 20_000 else content[:200] + HOLE, is_path)


def literal(value: Refs) -> Any:
    """The one thing that it is, or ABSENT."""
    match value:
        case (Constant(constant),):
            return constant
        case (Str(content),) if HOLE not in content:
            return content
    return ABSENT


def derived(sources: Refs) -> Refs:
    """A text that is made from others in a way that is not followed. What is made from an address is one."""
    return URL if any(isinstance(ref, Str) and "://" in ref.text[:12] for ref in sources) else TEXT


def only(value: Refs, *families: str) -> tuple[Data, ...]:
    return tuple(ref for ref in value if isinstance(ref, Data) and ref.family in families)


def may_be_true(value: Refs) -> bool:
    return any(not isinstance(ref, Constant) or ref.value for ref in value)
