"""The slice: statements are added in the order in which they ran, and then searched from the last one back."""

import ast
import builtins
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from jazz_nb.slicing import alterations
from jazz_nb.slicing.handles import Handles
from jazz_nb.slicing.statements import ANYTHING, Statement
from jazz_nb.slicing.stores import Stores


@dataclass(frozen=True, slots=True)
class Slice:
    statements: list[Statement]
    inputs: set[str]  # the names that it reads and may not bind. Some are built in, or only words in a text


class Program:
    """The statements that ran, and what the earlier ones mean for the next."""

    def __init__(self) -> None:
        self.statements: list[Statement] = []
        self._deferred: dict[str, set[str]] = {}  # a variable -> what is read by using it
        self._sharing: dict[str, set[str]] = defaultdict(set)  # a variable -> those that change with it
        self._defined: dict[str, ast.FunctionDef | ast.AsyncFunctionDef] = {}
        self._imported: set[str] = set()
        self._handles = Handles()
        self._stores = Stores()

    def add(self, statement: Statement) -> None:
        """Add a statement, with what it reads and alters by way of other variables."""
        self._note_deferred(statement)
        self._note_alterations(statement)
        self._handles.follow(statement)
        if statement.is_an_import:
            self._imported |= statement.assigns
        else:
            self._imported -= statement.assigns
        if isinstance(statement.node, ast.FunctionDef | ast.AsyncFunctionDef):
            self._defined[statement.node.name] = statement.node
        self.statements.append(statement)

    def learn(self, statements: Iterable[Statement]) -> None:
        """Take in the modules and functions that some earlier code gave. That code is no part of any slice."""
        for statement in statements:
            self._stores.learn(statement)

    def observe_functions(self, through: Mapping[str, Iterable[str]]) -> None:
        """Take in which globals the functions inside some variables were seen to use."""
        for name, used in through.items():
            self._deferred[name] = {*used, *self._deferred.get(name, ())}

    def forget_functions(self, names: Iterable[str]) -> None:
        """Stop guessing that these variables hold a function. A step that uses them will have observed it."""
        for name in names:
            self._deferred.pop(name, None)

    def slice(self, wanted: Iterable[str], pinned: Collection[Statement] = (), whole_steps: bool = False) -> Slice:
        """Return the statements that make what is wanted, and the pinned ones with all that they need."""
        needed = self._with_deferred(wanted)
        assigned = {name for statement in self.statements for name in statement.assigns} | vars(builtins).keys()
        kept = []
        for statement in reversed(self.statements):
            gives = statement.binds | statement.alters
            is_unexplained = ANYTHING in gives and any(name.isidentifier() for name in needed - assigned)
            if statement in pinned or is_unexplained or (gives if ANYTHING in needed else gives & needed):
                kept.append(statement)
                needed -= statement.binds
                needed |= statement.reads
        steps = {statement.step for statement in kept if whole_steps}
        mates = {statement for statement in self.statements if statement.step in steps}
        if left_out := mates.union(*(statement.mates for statement in kept)).difference(kept):
            return self.slice(wanted, {*kept, *left_out}, whole_steps)
        return Slice(kept[::-1], {name for name in needed if name.isidentifier()})

    def _note_deferred(self, statement: Statement) -> None:
        direct = statement.reads
        statement.reads = self._with_deferred(direct)
        passed_on = statement.defers | (statement.reads - direct)
        for name in statement.binds:
            self._deferred.pop(name, None)
        for name in statement.assigns | statement.alters if passed_on else ():
            self._deferred[name] = passed_on | self._deferred.get(name, set())

    def _with_deferred(self, names: Iterable[str]) -> set[str]:
        found: set[str] = set()
        fresh = set(names)
        while fresh:
            found |= fresh
            fresh = {other for name in fresh for other in self._deferred.get(name, ())} - found
        return found

    def _note_alterations(self, statement: Statement) -> None:
        for call in statement.calls:
            function = self._defined.get(call.func.id) if isinstance(call.func, ast.Name) else None
            if function and (in_its_body := alterations.altered_by_calling(function)):
                statement.alters |= alterations.handed_to(call) | (in_its_body & statement.reads)
        self._stores.follow(statement)
        statement.acts_on -= self._imported
        altered = statement.stores | (statement.alters - self._imported)
        for name in statement.binds:
            for other in self._sharing.pop(name, ()):
                self._sharing[other].discard(name)
        shared = alterations.shared_by(statement.node) - self._imported
        for name in shared:
            self._sharing[name] |= shared - {name}
        statement.alters = altered.union(statement.may_assign, *(self._sharing[name] for name in altered))
