"""The slice: statements are added in the order in which they ran, and then searched from the last one back."""

import ast
import builtins
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from jazz_nb.analysis import intent
from jazz_nb.keep.slicing.statements import ANYTHING, Executed

_OPENS_FOR_WRITING = re.compile(
    r"""(?x) \b (?: open | \w+File ) \( .* ["'] (?: [wax] | r\+ ) [bt+]* ["']
           | \b (?: \w+Writer | PdfPages | Workbook ) \("""
)
_ONLY_GIVES_OUT = {"display", "save", "savefig", "show", "write_html", "write_image"}


@dataclass(frozen=True, slots=True)
class Slice:
    statements: list[Executed]
    inputs: set[str]  # the names that it reads and may not bind. Some are built in, or only words in a text


class Program:
    """The statements that ran, and what the earlier ones mean for the next."""

    def __init__(self) -> None:
        self.statements: list[Executed] = []
        self.definitions = intent.Definitions()  # may also learn of earlier code, which is no part of any slice
        self._deferred: dict[str, set[str]] = {}  # a variable -> what is read by using it
        self._aliases: dict[str, set[str]] = defaultdict(set)  # a variable -> those that change with it
        self._handles = _Handles()

    def add(self, executed: Executed) -> None:
        """Add a statement, with what it reads and alters by way of other variables."""
        self._note_intent(executed)
        self._note_deferred(executed)
        self._note_aliases(executed)
        self._handles.follow(executed)
        self.definitions.learn(executed.statement)
        self.statements.append(executed)

    def slice(self, wanted: Iterable[str], pinned: Collection[Executed] = (), whole_steps: bool = False) -> Slice:
        """Return the statements that make what is wanted, and the pinned ones with all that they need."""
        needed = self._with_deferred(wanted)
        assigned = {name for each in self.statements for name in each.may_bind} | vars(builtins).keys()
        kept = []
        for each in reversed(self.statements):
            gives = each.binds | each.alters
            is_unexplained = ANYTHING in gives and any(name.isidentifier() for name in needed - assigned)
            if each in pinned or is_unexplained or (gives if ANYTHING in needed else gives & needed):
                kept.append(each)
                needed -= each.binds
                needed |= each.reads
        steps = {each.step for each in kept if whole_steps}
        mates = {each for each in self.statements if each.step in steps}
        if left_out := mates.union(*(each.mates for each in kept)).difference(kept):
            return self.slice(wanted, {*kept, *left_out}, whole_steps)
        return Slice(kept[::-1], {name for name in needed if name.isidentifier()})

    def _note_intent(self, executed: Executed) -> None:
        """Add what it is there to change. Unknown code may also change the globals that it was seen to use."""
        record = executed.record
        if not (record and record.was_cut_short):
            gave_a_value = record.gave_a_value if record else executed.is_shown
            meant = self.definitions.intent(executed.statement, gave_a_value, executed.is_shown)
            through = set(record.read) - executed.statement.loads if record and meant.hands_over else set()
            executed.stores = self._with_aliases(meant.stores)
            executed.alters |= meant.stores | (meant.hands_over | through) - self.definitions.modules

    def _note_deferred(self, executed: Executed) -> None:
        through = self._with_deferred(executed.reads) - executed.reads
        executed.reads |= through
        for name in executed.binds:
            self._deferred.pop(name, None)
        for name in executed.may_bind | executed.alters if executed.defers or through else ():
            self._deferred[name] = executed.defers | through | self._deferred.get(name, set())

    def _with_deferred(self, names: Iterable[str]) -> set[str]:
        found: set[str] = set()
        fresh = set(names)
        while fresh:
            found |= fresh
            fresh = {other for name in fresh for other in self._deferred.get(name, ())} - found
        return found

    def _note_aliases(self, executed: Executed) -> None:
        """Its text says what a variable may share on other data. If it was seen to share nothing, it has a copy."""
        rebound = executed.may_bind - executed.stores
        links = intent.links_in(executed.statement.parts)
        if record := executed.record:
            copies = executed.binds.difference(record.aliases)
            links = defaultdict(set, {name: links[name] for name in links.keys() - copies})
            for name, seen in record.aliases.items():
                links[name].update(seen)
        new = {name: self._with_aliases(others - self.definitions.modules) - {name} for name, others in links.items()}
        executed.alters |= self._with_aliases(executed.alters - rebound)
        for name in executed.binds & rebound:
            for other in self._aliases.pop(name, ()):
                self._aliases[other].discard(name)
        for name, others in new.items():
            self._aliases[name] |= others
            for other in others:
                self._aliases[other].add(name)

    def _with_aliases(self, names: Collection[str]) -> set[str]:
        return set(names).union(*(self._aliases.get(name, ()) for name in names))


class _Handles:
    """Figures, and files that are open for writing. What is done with one belongs to the statement that opened it.

    Observation cannot link them: `close()` changes no variable, and a buffered write changes no file.
    """

    def __init__(self) -> None:
        self._openers: dict[str, set[Executed]] = {}  # of each handle, and of what is made from it, such as its axes
        self._latest: set[Executed] = set()  # pyplot draws on the latest figure of its step

    def follow(self, statement: Executed) -> None:
        """Make the statement a mate of those that opened the handles which it uses."""
        openers = {opener for name in statement.reads for opener in self._openers.get(name, ())}
        current = {each for each in self._latest if statement.draws and each.step and each.step == statement.step}
        if _may_change_a_handle(statement):
            for opener in openers | current:
                opener.mates.add(statement)
        if isinstance(statement.node, ast.Assign) and (statement.draws or _OPENS_FOR_WRITING.search(statement.text)):
            openers.add(statement)
            self._latest = {statement} if statement.draws else self._latest
        self._openers |= dict.fromkeys(statement.may_bind, openers)


def _may_change_a_handle(statement: Executed) -> bool:
    match statement.node:
        case ast.Expr(ast.Call(ast.Name("print"), keywords=keywords)):
            return any(keyword.arg == "file" for keyword in keywords)
        case ast.Expr(ast.Call(ast.Name(name) | ast.Attribute(attr=name))):
            return name not in _ONLY_GIVES_OUT
    return bool(statement.called or statement.stores)
