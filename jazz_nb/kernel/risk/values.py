"""A guess at the value of an expression: all that it may be, as far as can be told without running it."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import product
from os.path import commonprefix
from typing import Any, Literal, get_args

HOLE = "\ufffc"  # stands in a text for a part that is not known
MOST_TEXTS = 16  # that one expression is followed as
LONGEST_TEXT = 20_000
ABSENT: Any = object()

# A value that may be of several families is taken for the first of them.
Family = Literal[
    "server",  # a database in another process
    "database",  # SQLite or DuckDB
    "remote",
    "shell",
    "namespace",
    "file",  # one that is open already
    "archive",
    "buffer",  # what is written to it stays in memory, or was asked about when it was opened
    "iterator",  # a live one, which reading uses up
    "frame",
    "table",  # as a frame, but its methods give new ones
    "array",
    "dict",
    "list",  # and sets, and queues
    "tuple",
    "foreign",  # of a library that is in no table
    "class",
    "figure",
    "query",  # one that SQLAlchemy builds
    "path",
    "text",
    "data",  # anything else
    "slice",
    "scalar",
]
CONTAINERS = ("list", "tuple", "dict")
_PRECEDENCE = get_args(Family)

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

# Whatever was put in one place. Nothing is taken out, so the order of the stores does not matter.
Guesses = list["Guess"]


@dataclass(eq=False)
class Guess:
    family: Family = "data"
    held: Guesses = field(default_factory=list)  # its items whose place is not known
    within: tuple[object, ...] = ()  # the live objects that change with it: itself, and what it is a part or a view of
    entries: dict[object, Guesses] = field(default_factory=dict)  # its items by index or key
    fields: dict[str, Guesses] = field(default_factory=dict)  # the attributes that the code has set
    texts: tuple[str, ...] = ()
    constant: Any = ABSENT
    live: Any = ABSENT  # the object itself, if it exists already
    label: str = ""  # the dotted name of its type
    names: tuple[str, ...] = ()  # the dotted names of the modules and library functions that it may be
    functions: "tuple[Function, ...]" = ()
    method: "tuple[Guess, str] | None" = None  # the object and the name, of an attribute that is not looked into
    inherits: "tuple[Guess, ...]" = ()  # an instance's class, or a class's bases

    @property
    def spellings(self) -> tuple[str, ...]:
        """What `str` may make of it."""
        return self.texts or (HOLE,)

    @property
    def may_be_true(self) -> bool:
        return self.constant is ABSENT or bool(self.constant)

    @property
    def parts(self) -> "list[Guess] | None":
        """The items of a sequence in order, if all are known."""
        is_known = self.family in ("list", "tuple") and not self.held
        return [settled(stored) for stored in self.entries.values()] if is_known else None


@dataclass(eq=False)
class NameScope:
    parent: "NameScope | None" = None
    names: dict[str, Guess] = field(default_factory=dict)
    live: dict[str, Any] = field(default_factory=dict)  # what its names are before the code runs
    declared: "dict[str, NameScope]" = field(default_factory=dict)  # by `global` and `nonlocal`
    arguments: dict[str, Guess] = field(default_factory=dict)
    returned: Guesses = field(default_factory=list)

    @property
    def module(self) -> "NameScope":
        return self.parent.module if self.parent else self

    def holder(self, name: str) -> "NameScope":
        """Return the scope in which `name` is looked up."""
        if name in self.declared:
            return self.declared[name]
        return self if name in self.names or name in self.live or not self.parent else self.parent.holder(name)


@dataclass(frozen=True)
class Function:
    """A function whose body can be walked."""

    node: FunctionNode
    scope: NameScope  # where it was defined
    defaults: NameScope
    bound: tuple[Guess, ...] = ()  # its first arguments


@dataclass(frozen=True)
class Args:
    positional: tuple[Guess, ...] = ()
    keywords: dict[str, Guess] = field(default_factory=dict)
    spread: Guess | None = None  # what `*args` of an unknown length may supply

    def get(self, position: int | None, *names: str) -> Guess | None:
        if position is not None and position < len(self.positional):
            return self.positional[position]
        by_name = next((self.keywords[name] for name in names if name in self.keywords), None)
        return by_name or (self.spread if position is not None else None)

    @property
    def first(self) -> Guess:
        return self.get(0) or Guess()

    @property
    def rest(self) -> "Args":
        return Args(self.positional[1:], self.keywords, self.spread)

    def after(self, *first: Guess) -> "Args":
        return Args((*first, *self.positional), self.keywords, self.spread)

    def is_set(self, *keywords: str) -> bool:
        return any(self.keywords[name].may_be_true for name in keywords if name in self.keywords)

    def __iter__(self) -> Iterator[Guess]:
        return filter(None, (*self.positional, *self.keywords.values(), self.spread))


def constant(thing: object) -> Guess:
    if isinstance(thing, str):
        return text(thing, known=thing)
    is_spelled = type(thing) is int and abs(thing) < 10**18
    return Guess("scalar", constant=thing, texts=(str(thing),) if is_spelled else ())


def text(*spellings: str, family: Family = "text", known: object = ABSENT) -> Guess:
    """Of too many texts, or too long a one, only the start is kept. It tells a query, a command and a URL."""
    texts = tuple(dict.fromkeys(spellings)) or (HOLE,)
    if len(texts) > MOST_TEXTS or max(map(len, texts)) > LONGEST_TEXT:
        texts = (commonprefix(texts)[:200] + HOLE,)  # noqa: RUF071
    return Guess(family, texts=texts, constant=known)


def concatenated(parts: Iterable[Guess]) -> Guess:
    whole = text("")
    for part in parts:
        whole = text(*map("".join, product(whole.texts, part.spellings)))
    return whole


def sequence(parts: Iterable[Guess], family: Family = "tuple", rest: Guess | None = None) -> Guess:
    return Guess(family, [rest] if rest else [], entries={index: [part] for index, part in enumerate(parts)})


def join(*given: Guess) -> Guess:
    """Return a value that may be any of these."""
    values = list(dict.fromkeys(value for value in given if value.constant is not None)) or list(given)
    if len(values) <= 1 and len(set(given)) <= 1:
        return values[0] if values else Guess()
    chief = min(values, key=lambda value: _PRECEDENCE.index(value.family))
    joined = Guess(chief.family, live=chief.live, label=chief.label, method=chief.method, inherits=chief.inherits)
    joined.within = tuple({id(thing): thing for value in values for thing in value.within}.values())
    joined.names = tuple(dict.fromkeys(name for value in values for name in value.names))
    joined.functions = tuple(dict.fromkeys(function for value in values for function in value.functions))
    joined.held = list(dict.fromkeys(item for value in values for item in value.held))
    if any(value.texts for value in values):
        joined.texts = text(*(spelling for value in values for spelling in value.spellings)).texts
    for value in values:
        for key, stored in value.entries.items():
            joined.entries[key] = list(dict.fromkeys(joined.entries.get(key, []) + stored))
        joined.fields |= value.fields
    return joined


def settled(stored: Guesses) -> Guess:
    """Return it as one value, which is found there again with whatever is then put in it."""
    stored[:] = [join(*stored)]
    return stored[0]
