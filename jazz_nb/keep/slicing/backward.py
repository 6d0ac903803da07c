"""The slice: statements are added in the order in which they ran, and then searched from the last one back."""

import ast
import builtins
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from jazz_nb.analysis import intent
from jazz_nb.analysis.programs import any_of
from jazz_nb.analysis.scopes import last_word
from jazz_nb.keep.slicing.statements import ANYTHING, SETTINGS, Executed

_SETTING = any_of(r"set(_\w+|default|err)? \w*seed use (en|dis)able\w* config\w* chdir load_dotenv putenv")
_SETTING_MAGICS = {"cd", "env", "set_env", "matplotlib"}
_SETTING_IMPORTS = {"__future__", "experimental", "hvplot", "janitor", "swifter"}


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
        self._makers: dict[str, Executed] = {}  # the statement that last bound each variable

    def add(self, executed: Executed) -> None:
        """Add a statement, with what it reads and alters by way of other variables."""
        self._note_intent(executed)
        self._note_deferred(executed)
        self._note_aliases(executed)
        self._note_mates(executed)
        self.definitions.learn(executed.statement)
        self.statements.append(executed)

    def slice(self, wanted: Iterable[str], pinned: Collection[Executed] = ()) -> Slice:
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
        if left_out := {mate for each in kept for mate in each.mates}.difference(kept):
            return self.slice(wanted, {*kept, *left_out})
        return Slice(kept[::-1], {name for name in needed if name.isidentifier()})

    def _note_intent(self, executed: Executed) -> None:
        """Add what its text is meant to change. A call of unknown code may also change the globals that it read."""
        record = executed.record
        if record and record.was_cut_short:
            return
        gave_a_value = record.gave_a_value if record else executed.is_shown
        meant = executed.intent = self.definitions.intent(executed.statement, gave_a_value, executed.is_shown)
        through = set(record.read) - executed.statement.loads if record and meant.hands_over else set()
        executed.alters |= meant.stores | (meant.hands_over | through) - self.definitions.modules
        executed.alters |= {SETTINGS} if self._is_a_setting(executed) else set()
        meant.stores = self._with_aliases(meant.stores)

    def _is_a_setting(self, executed: Executed) -> bool:
        """Whether it stores into a library or a class, or calls one to no effect that could be seen."""
        statement, record, shared = executed.statement, executed.record, self.definitions.modules
        if executed.is_an_import:
            return any(_SETTING_IMPORTS.intersection(name.split(".")) for name in statement.names)
        if executed.intent.stores & shared or _SETTING_MAGICS & {magic.name for magic in statement.magics}:
            return True
        match executed.node:
            case ast.Assign([ast.Attribute(ast.Name(name))]):  # one that came from outside may be a class
                return name not in self._makers
            case ast.Expr(ast.Call(function) as call) if (root := intent.root_of(function)) <= shared and root:
                if _SETTING.fullmatch(last_word(call)) and set(ast.walk(function)).isdisjoint(statement.calls):
                    return True
                had_no_effect = record and not (record.changed or record.wrote or record.gave_a_value or executed.shows)
                return bool(
                    had_no_effect
                    and executed.intent.acts
                    and not (root & intent.PLOTTING or intent.only_looks(statement))
                )
        return "exec" in statement.loads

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
        """Note which variables share data. The text suggests that, unless the statement was seen to make a copy."""
        rebound = executed.may_bind - executed.intent.stores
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

    def _note_mates(self, executed: Executed) -> None:
        """What is done to a file, a figure or a pool belongs to the statement that made it, up to its `close()`."""
        if executed.called and not isinstance(executed.node, ast.Assign):
            for name in (executed.alters - executed.intent.stores - executed.may_bind) & self._makers.keys():
                self._makers[name].mates.add(executed)
        self._makers |= dict.fromkeys(executed.may_bind, executed)

    def _with_aliases(self, names: Collection[str]) -> set[str]:
        return set(names).union(*(self._aliases.get(name, ()) for name in names))
