"""A guess at the value of an expression: all that it may be, as far as can be told without running it."""

import ast
import math
import posixpath
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from os.path import commonprefix
from typing import Any, Literal, NamedTuple, get_args

from jazz_nb.risk.objects import ABSENT, static
from jazz_nb.values.kinds import ATOMS

HOLE = "\ufffc"  # stands in a text for a part that is not known
ANYWHERE = object()  # the key of the items whose place is not known
MOST_TEXTS = 16  # that one expression is followed as
LONGEST_TEXT = 20_000

# A value that may be of several families is taken for the first of them.
Family = Literal[
    "server",  # a database in another process
    "database",  # one in this process, or a query that is being built
    "opaque",  # nobody can tell what its methods do: a server's client, or an object of unknown native code
    "file",  # an open one, or a buffer. It spells its path if it was opened for writing before the step
    "frame",
    "array",
    "dict",
    "list",  # and tuples, sets and queues
    "class",  # of the user's or the agent's
    "path",
    "text",
    "data",  # anything else
    "scalar",
]
CONTAINERS = ("list", "dict")

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
Place = list["Guess"]  # whatever was put there. Nothing is taken out, so the order of the stores does not matter


class TooMuch(Exception):
    """The code is too large or too deep to judge."""


@dataclass(eq=False)
class Guess:
    family: Family = "data"
    texts: tuple[str, ...] = ()
    live: Any = ABSENT  # the object itself, if it is a constant or exists already
    within: tuple[object, ...] = ()  # the live objects that change with it: itself, and what it is a part or a view of
    items: dict[object, Place] = field(default_factory=dict)  # by index or key
    fields: dict[str, Place] = field(default_factory=dict)  # the attributes that the code has set
    callees: "tuple[str | Function | Method, ...]" = ()  # a text is the dotted name of something of a library's
    label: str = ""  # the dotted name of its type
    source: str = ""  # the server or the host that it is a client of

    @property
    def spellings(self) -> tuple[str, ...]:
        """What `str` may make of it."""
        return self.texts or (HOLE,)

    @property
    def names(self) -> list[str]:
        return [callee for callee in self.callees if isinstance(callee, str)]

    @property
    def functions(self) -> "list[Function]":
        return [callee for callee in self.callees if isinstance(callee, Function)]

    @property
    def is_constant(self) -> bool:
        return type(self.live) in ATOMS

    @property
    def parts(self) -> "list[Guess] | None":
        """The items of a sequence in order, if all are known."""
        is_known = self.family == "list" and ANYWHERE not in self.items
        return [settled(place) for place in self.items.values()] if is_known else None

    def contents(self) -> "Guess":
        """Return all that a subscript may give."""
        if self.family in ("text", "path", "scalar"):
            return text(family=self.family)
        if self.family == "array" and static(self.live, "ndim") == 1:
            return Guess("scalar")
        if not self.items:
            family = self.family if self.family in ("array", "opaque") else "data"
            within = () if self.family in CONTAINERS else self.within
            self.items[ANYWHERE] = [Guess(family, within=within, label=self.label)]
        return join(*map(settled, self.items.values()))

    def elements(self) -> "Guess":
        """Return what iterating gives."""
        if self.family == "dict" and self.items:
            return join(*(Guess("scalar") if key is ANYWHERE else constant(key) for key in self.items))
        return Guess("scalar") if self.family in ("dict", "frame") else self.contents()

    def item(self, key: "Guess") -> "Guess":
        if key.is_constant and key.live in self.items:
            return join(settled(self.items[key.live]), *self.items.get(ANYWHERE, ()))
        return self.contents()

    def put(self, added: "Guess", key: "Guess | None" = None) -> None:
        """Store an item at a key, or else at the end. Frames and arrays copy what they are given."""
        if self.family == "list" and key:
            self.items = {ANYWHERE: [self.contents(), added]}
        elif self.family in CONTAINERS:
            self.items.setdefault(key.live if key and key.is_constant else ANYWHERE, []).append(added)

    def shallow_copy(self) -> "Guess":
        items = {key: list(place) for key, place in self.items.items()} if self.family in CONTAINERS else {}
        return Guess(self.family, items=items, label=self.label)


@dataclass(eq=False)
class Scope:
    parent: "Scope | None" = None
    names: dict[str, Guess] = field(default_factory=dict)
    live: dict[str, Any] = field(default_factory=dict)  # what its names are before the code runs
    declared_global: set[str] = field(default_factory=set)
    arguments: dict[str, Guess] = field(default_factory=dict)
    returned: Place = field(default_factory=list)


class Function(NamedTuple):
    """A function whose body can be walked."""

    node: FunctionNode
    scope: Scope  # where it was defined
    defaults: Scope
    bound: tuple[Guess, ...] = ()  # its first arguments


class Method(NamedTuple):
    """An attribute that is not looked into."""

    receiver: Guess
    name: str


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
        given = (self.keywords[name] for name in keywords if name in self.keywords)
        return any(not value.is_constant or value.live for value in given)

    def __iter__(self) -> Iterator[Guess]:
        return filter(None, (*self.positional, *self.keywords.values(), self.spread))


def constant(thing: object) -> Guess:
    if isinstance(thing, str):
        return Guess("text", text(thing).texts, thing)
    is_spelled = type(thing) is int and abs(thing) < 10**18
    return Guess("scalar", (str(thing),) if is_spelled else (), thing)


def text(*spellings: str, family: Family = "text") -> Guess:
    """If the texts are too many or too long, keep their common start. That still shows a verb or a host."""
    texts = tuple(dict.fromkeys(spellings)) or (HOLE,)
    if len(texts) > MOST_TEXTS or max(map(len, texts)) > LONGEST_TEXT:
        texts = (commonprefix(texts)[:200] + HOLE,)  # noqa: RUF071
    return Guess(family, texts)


def sequence(parts: Iterable[Guess], rest: Guess | None = None) -> Guess:
    known: dict[object, Place] = {index: [part] for index, part in enumerate(parts)}
    return Guess("list", items=known | ({ANYWHERE: [rest]} if rest else {}))


def many(*items: Guess, family: Family = "list") -> Guess:
    """Return a container with any number of these."""
    return Guess(family, items={ANYWHERE: list(items)} if items else {})


def join(*given: Guess) -> Guess:
    """Return a value that may be any of these."""
    if len(set(given)) <= 1:
        return given[0] if given else Guess()
    values = list(dict.fromkeys(value for value in given if value.live is not None)) or list(given)
    chief = min(values, key=lambda value: get_args(Family).index(value.family))
    joined = Guess(chief.family, live=ABSENT if chief.is_constant else chief.live, label=chief.label)
    joined.source = chief.source if all(value.source == chief.source for value in values) else ""
    joined.within = tuple({id(thing): thing for value in values for thing in value.within}.values())
    joined.callees = tuple(dict.fromkeys(callee for value in values for callee in value.callees))
    if any(value.texts for value in values):
        joined.texts = text(*(spelling for value in values for spelling in value.spellings)).texts
    for value in values:
        for key, place in value.items.items():
            joined.items[key] = list(dict.fromkeys(joined.items.get(key, []) + place))
        joined.fields |= value.fields
    return joined


def settled(place: Place) -> Guess:
    """Join all that is in the place into one guess, and keep that there, so that later stores into it are not lost."""
    place[:] = [join(*place)]
    return place[0]


# Texts and paths, through the operations that build a command, a query or a file name


def choices(values: Sequence[Guess]) -> list[tuple[str, ...]]:
    """Return each way to spell them all. If there are too many, what varies is a hole."""
    options = [value.spellings for value in values]
    if math.prod(map(len, options)) > MOST_TEXTS:
        options = [each if len(each) == 1 else (HOLE,) for each in options]
    return list(product(*options))


def applied(function: Callable[..., Any], *values: Guess, family: Family = "text") -> Guess:
    """Return what a pure function of texts may give. A hole goes through it as any character would."""
    try:
        results = [function(*choice) for choice in choices(values)]
    except (TypeError, ValueError):
        return text(family=family)
    if isinstance(results[0], list):
        return join(*(sequence(map(text, words)) for words in results))
    return text(*map(str, results), family=family)


def concatenated(*parts: Guess) -> Guess:
    return applied(lambda *texts: "".join(texts), *parts)


def joined_path(*parts: Guess, family: Family = "path") -> Guess:
    return applied(lambda *texts: posixpath.join("", *texts) or ".", *parts, family=family)
