"""Which objects a variable may refer to, as far as the text shows. A store through one name so reaches the others."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from jazz_nb.slicing import branches
from jazz_nb.slicing.alterations import called

_INDEXERS = {"loc", "iloc", "at", "iat"}  # `df.loc` stands for `df`
_GIVING_A_PART = {"get", "setdefault", "cursor"}
_GIVING_THE_SAME_PARTS = {"list", "tuple", "sorted", "reversed", "enumerate", "zip", "values", "items"}


@dataclass(frozen=True, slots=True)
class Original:
    """The object that a variable had before any code that was followed, or the objects inside it."""

    name: str
    is_inside: bool = False


@dataclass(frozen=True, slots=True)
class Identity:
    """What is known of a value. An object is a `Original`, or any other token for one that the code made."""

    changes: frozenset[object] = frozenset()  # the objects that it may be, or be a part of
    changed_by: frozenset[object] = frozenset()  # those that it may be, or hold
    parts: frozenset[object] = frozenset()  # those that a part of it may be, or be a part of

    @property
    def part(self) -> "Identity":
        return Identity(self.changes | self.parts)

    @property
    def holder(self) -> "Identity":
        return Identity(changed_by=self.changed_by, parts=self.changes | self.parts)


def _any_of(identities: Iterable[Identity]) -> Identity:
    each = list(identities)
    return Identity(
        frozenset().union(*(one.changes for one in each)),
        frozenset().union(*(one.changed_by for one in each)),
        frozenset().union(*(one.parts for one in each)),
    )


class Identities:
    def __init__(self) -> None:
        self._known: dict[str, Identity] = {}
        self._holders: dict[object, set[str]] = defaultdict(set)  # an object -> the variables that change with it
        self._keys: set[str] = set()  # as an index, these pick one item. Any other may be a mask, which gives a copy

    def of(self, node: ast.AST) -> Identity:
        match node:
            case ast.Name(name):
                return self.named(name)
            case ast.Attribute(whole, name):
                return self.of(whole) if name in _INDEXERS else self.of(whole).part
            case ast.Subscript(whole, index) if self._picks_one(index):
                return self.of(whole).part
            case ast.List(items) | ast.Tuple(items) | ast.Dict(values=items):
                return _any_of(map(self.of, items)).holder
            case ast.IfExp(_, first, second):
                return _any_of(map(self.of, [first, second]))
            case ast.Starred(whole):
                return self.of(whole).part
            case ast.Call(ast.Attribute(whole, name)) if name in _GIVING_A_PART:
                return self.of(whole).part
            case ast.Call(function, arguments) if called(node) in _GIVING_THE_SAME_PARTS:
                wholes = [function.value] if isinstance(function, ast.Attribute) else arguments
                return Identity(parts=_any_of(map(self.of, wholes)).part.changes)
        return Identity()

    def named(self, name: str) -> Identity:
        if name not in self._known:
            itself = frozenset({Original(name)})
            self._set(name, Identity(itself, itself, frozenset({Original(name, is_inside=True)})))
        return self._known[name]

    def holders(self, thing: object) -> set[str]:
        return self._holders[thing]

    def follow(self, node: ast.stmt) -> Iterator[ast.AST]:
        """Yield the statement's parts in order. While one is handled, the variables are as that part finds them."""
        return self._follow(node, {})

    def _follow(self, node: ast.stmt, former: dict[str, Identity]) -> Iterator[ast.AST]:
        """`former` gets the identity that each variable had before the enclosing block bound it."""
        parts, blocks = branches.divided(node)
        for part in parts:
            hidden: dict[str, Identity] = {}
            for loop in (each for each in ast.walk(part) if isinstance(each, ast.comprehension)):
                self._bind(loop.target, self.of(loop.iter).part, hidden, is_a_key=True)
            yield part
            for name, identity in hidden.items():
                self._set(name, identity)
        self._note_bindings(node, former)
        for block in blocks:
            before: dict[str, Identity] = {}
            for inner in block:
                yield from self._follow(inner, before)
            for name, identity in before.items():  # the block may not have run
                former.setdefault(name, identity)
                self._set(name, _any_of([identity, self.named(name)]))

    def _note_bindings(self, node: ast.stmt, former: dict[str, Identity]) -> None:
        match node:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if len(targets) == len(values):
                for target, identity in zip(targets, list(map(self.of, values)), strict=True):
                    self._bind(target, identity, former)
            case ast.Assign(targets, value):
                identity = _any_of([self.of(value), _new()]) if len(targets) > 1 else self.of(value)
                for target in targets:
                    self._bind(target, identity, former, is_a_key=isinstance(value, ast.Constant))
            case ast.AnnAssign(target, _, ast.expr() as value):
                self._bind(target, self.of(value), former)
            case ast.For(target, items):
                self._bind(target, self.of(items).part, former, is_a_key=True)
            case ast.With(items):
                for item in items:
                    self._bind(item.optional_vars, Identity(), former)
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), "append"), [item])):
                self._put(name, self.of(item))

    def _bind(
        self, target: ast.AST | None, identity: Identity, former: dict[str, Identity], is_a_key: bool = False
    ) -> None:
        match target:
            case ast.Name(name):
                former.setdefault(name, self.named(name))
                self._set(name, identity if identity.changed_by & identity.changes else _any_of([identity, _new()]))
                (self._keys.add if is_a_key else self._keys.discard)(name)
            case ast.Tuple(targets) | ast.List(targets):
                for each in targets:
                    self._bind(each, identity.part, former, is_a_key)
            case ast.Subscript(ast.Name(name)) | ast.Attribute(ast.Name(name)):
                self._put(name, identity)

    def _put(self, name: str, item: Identity) -> None:
        """A table copies what is put into it, so only a store into a part of the whole is taken to reach the item."""
        whole = self.named(name)
        if not item.changes <= whole.parts:
            self._known[name] = Identity(whole.changes, whole.changed_by, whole.parts | item.changes)

    def _set(self, name: str, identity: Identity) -> None:
        for thing in self._known.get(name, Identity()).changed_by:
            self._holders[thing].discard(name)
        self._known[name] = identity
        for thing in identity.changed_by:
            self._holders[thing].add(name)

    def _picks_one(self, index: ast.expr) -> bool:
        match index:
            case ast.Constant() | ast.JoinedStr() | ast.UnaryOp(ast.USub()):
                return True
        return isinstance(index, ast.Name) and index.id in self._keys


def _new() -> Identity:
    itself = frozenset({object()})
    return Identity(itself, itself)
