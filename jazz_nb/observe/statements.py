"""Records what each top-level statement of a step reads, binds, changes, writes and shows.

The variables that a statement can reach are fingerprinted before and after it. That would make a step of many
statements on a large value slow. So a large value is compared only once, when the step ends. If it has changed, each
statement that reached it *perhaps changed* it.
"""

import sys
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field

from jazz_nb.analysis import intent
from jazz_nb.analysis.python import Statement
from jazz_nb.common.shell import Namespace
from jazz_nb.execution.execute import Onlooker
from jazz_nb.observe.audit.step import Audit
from jazz_nb.record.changes import StatementRecord
from jazz_nb.values import kinds, parts
from jazz_nb.values.adapters import adapter_for
from jazz_nb.values.fingerprints import Reader, ValueReading, is_partial

MOST_HASHED = 1 << 23  # bytes of one variable, over all the statements of a step
PART = 1 << 10  # bytes that take about as long to hash as one small object


@dataclass
class Entry:
    """A statement's record while it is being made. `StatementRecord` explains the fields that it shares."""

    statement: Statement
    read: set[str]
    reached: set[str]  # also by a word in its strings
    bound: set[str] = field(default_factory=set)
    changed: set[str] = field(default_factory=set)
    too_large: set[str] = field(default_factory=set)
    opaque: set[str] = field(default_factory=set)
    aliases: dict[str, tuple[str, ...]] = field(default_factory=dict)
    files_written: set[str] = field(default_factory=set)
    files_read: set[str] = field(default_factory=set)
    printed: bool = False
    lines: int = 0
    displayed: bool = False
    gave_a_value: bool = False
    is_finished: bool = False


class StatementLog(Onlooker):
    """`readings` are those of the variables that the step of `count` statements can reach, as it finds them."""

    def __init__(self, namespace: Namespace, readings: Mapping[str, ValueReading], count: int, audit: Audit) -> None:
        self.entries: list[Entry] = []
        self._namespace = namespace
        self._readings = dict(readings)  # between two statements. A large value gets no new one
        self._largest = MOST_HASHED // max(count, 1)
        self._audit = audit
        self._is_small: dict[str, bool] = {}  # of each variable that a statement has reached
        self._ids: dict[str, int] = {}  # of the values, as the current statement found them

    def began(self, statement: Statement) -> None:
        self.close(Reader(self._namespace))
        self._ids = self._ids if self.entries else self._current_ids()
        read = self._through(statement.loads)
        reached = read | self._through(self._readings if statement.may_load_any_name else statement.quoted)
        self.entries.append(Entry(statement, read, reached))

    def printed(self, text: str) -> None:
        if self.entries:
            self.entries[-1].printed = True
            self.entries[-1].lines += text.count("\n")

    def displayed(self) -> None:
        if self.entries and not self.entries[-1].is_finished:
            self.entries[-1].displayed = True

    def finished(self, gave_a_value: bool) -> None:
        self.entries[-1].is_finished = True
        self.entries[-1].gave_a_value = gave_a_value

    def close(self, reader: Reader) -> None:
        """Find out what the latest statement did. The reader must not have read anything before that ended."""
        if not self.entries:
            return
        entry, ids = self.entries[-1], self._current_ids()
        entry.bound |= {name for name, _ in self._ids.items() ^ ids.items() if _is_a_variable(name)}
        entry.bound |= entry.statement.binds if entry.is_finished else set()
        for name in (entry.reached & self._is_small.keys()) - entry.bound:
            self._compare(name, entry, reader)
        for name in entry.bound | entry.statement.may_bind:  # a new value may have the id of the one that it replaced
            self._is_small.pop(name, None)
            self._readings.pop(name, None)
        entry.aliases = self._aliases(entry)
        written, read = self._audit.take_touched()
        entry.files_written |= written
        entry.files_read |= read
        self._ids = ids

    def may_have_changed(self) -> set[str]:
        """Return the variables that were reached by a statement which does more than look."""
        return {name for each in self.entries if not intent.only_looks(each.statement) for name in each.reached}

    def records(self, changed: Set[str], aliases: Mapping[str, Iterable[str]]) -> tuple[StatementRecord, ...]:
        """`changed` are the variables that the step as a whole bound or changed. Some did so as `aliases` of others."""
        own_files = set(self._audit.reads.of_own_files)

        def with_aliases(names: Set[str]) -> tuple[str, ...]:
            return tuple(sorted(set(names).union(*(aliases.get(name, ()) for name in names))))

        return tuple(
            StatementRecord(
                read=tuple(sorted(each.read)),
                bound=tuple(sorted(each.bound)),
                changed=with_aliases(each.changed),
                perhaps_changed=with_aliases(each.opaque | (each.too_large & changed)),
                aliases=each.aliases,
                wrote=tuple(sorted(each.files_written)),
                reread=tuple(sorted(own_files & each.files_read)),
                printed=each.printed,
                lines=each.lines,
                displayed=each.displayed,
                gave_a_value=each.gave_a_value,
                was_cut_short=not each.is_finished,
            )
            for each in self.entries
        )

    def _current_ids(self) -> dict[str, int]:
        variables = self._namespace.copy()  # in one go, since another thread may bind a name
        return dict(zip(variables, map(id, variables.values()), strict=True))

    def _through(self, names: Iterable[str]) -> set[str]:
        """Return these variables and the globals of the functions in them, and measure each."""
        found: set[str] = set()
        pending = list(names)
        while pending:
            name = pending.pop()
            if name not in found and name in self._ids and _is_a_variable(name):
                found.add(name)
                if name not in self._is_small:
                    self._measure(name)
                value, reading = self._namespace.get(name), self._readings.get(name)
                pending += reading.globals if reading else kinds.globals_used(value, self._namespace)
        return found

    def _measure(self, name: str) -> None:
        """Decide whether a variable is small enough to be compared after each statement, and if so read it."""
        value = self._namespace.get(name)
        found = parts.parts_of(value, self._largest // PART + 1).values()
        is_sealed = any(map(parts.is_sealed, found))  # so it may hide any amount
        sizes = (max(_size(part), PART) for part in found or [value])
        self._is_small[name] = not is_sealed and sum(sizes) < self._largest
        if self._is_small[name] and name not in self._readings:
            self._readings[name] = Reader(self._namespace).read(value)

    def _compare(self, name: str, entry: Entry, reader: Reader) -> None:
        value, before = self._namespace.get(name), self._readings.get(name)
        if type(value) in kinds.ATOMS or kinds.is_module(value):
            return
        if kinds.is_stream(type(value)):  # even a look uses it up
            entry.changed.update({name} & entry.read)
        elif before and is_partial(before.fingerprint):
            entry.opaque.add(name)
        if not (self._is_small[name] and before):
            entry.too_large.add(name)
        elif (reading := reader.read(value)).fingerprint != before.fingerprint:
            entry.changed.add(name)
            self._readings[name] = reading
            self._measure(name)

    def _aliases(self, entry: Entry) -> dict[str, tuple[str, ...]]:
        """Return, for each variable that the statement gave a value, the others that share a part with it.

        A variable that cannot be searched whole is taken to share one. A method, and a name that is bound from its own
        old value, get an entry even if it is empty, because only the statement's text can tell what they came from.
        """
        given = entry.statement.may_bind | (entry.changed & entry.statement.loads)
        found = {name: parts.parts_of(self._namespace.get(name), parts.SEARCHED) for name in given}
        if not (given := {name for name in given if found[name] or callable(self._namespace.get(name))}):
            return {}
        found |= {name: parts.parts_of(self._namespace.get(name), parts.SEARCHED) for name in entry.read - found.keys()}
        unsure = entry.opaque | {name for name in entry.read if not _is_searched_whole(found[name])}
        shared = {
            name: tuple(
                other for other in sorted(found.keys() - {name}) if other in unsure or found[name].keys() & found[other]
            )
            for name in sorted(given)
        }
        return {
            name: others
            for name, others in shared.items()
            if others or not found[name] or name in entry.read & entry.bound
        }


def _is_a_variable(name: object) -> bool:
    return isinstance(name, str) and not name.startswith("__")


def _is_searched_whole(found: parts.Parts) -> bool:
    return len(found) < parts.SEARCHED // 2 and not any(map(parts.is_sealed, found.values()))


def _size(part: object) -> int:
    kind: type = type(part)
    if adapter := adapter_for(kind):
        return adapter.size(part)
    return sys.getsizeof(part) if kind.__module__ == "builtins" else 0
