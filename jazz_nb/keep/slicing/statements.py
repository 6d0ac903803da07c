"""A statement that ran, with the things that it reads, binds and alters."""

import ast
import re
from collections.abc import Iterator

from jazz_nb.analysis import intent, sql
from jazz_nb.analysis.python import Statement, magic_of, read
from jazz_nb.record.changes import StatementRecord

ANYTHING = "<anything>"  # what `globals()` reads, and what `%run` and `import *` may bind
SETTINGS = "<the settings>"  # of the process and its libraries, which any later statement may depend on
CHANCE = "<the random numbers>"  # of the generators that `random` and NumPy keep
FILE = "<the file> "  # and its key

_NAME_IN_A_TEXT = re.compile(r"[@${]([^\W\d]\w*)")  # in a query or a command
_EVALUATING = {"eval", "exec", "execute", "sql"}
_SHOWING = {"print", "pprint", "display", "show"}
_BY_CHANCE = {"random", "sample", "shuffle", "train_test_split", "rvs"}


class Executed:
    """Its sets start as what its text says. Its record, and the statements before it, add to them."""

    def __init__(self, statement: Statement, step: int | None = None) -> None:
        self.statement = statement
        self.node, self.text = statement.node, statement.text
        self.called, self.may_bind = statement.called, statement.may_bind
        self.step = step
        self.record: StatementRecord | None = None
        self.is_shown = False  # it is last, and its value was shown
        self.output = ""  # what it printed, and the text of that value
        self.intent = intent.Intent()  # what it is there for, even if on this data nothing came of it
        self.reads = {SETTINGS, *statement.loads, *(statement.binds if isinstance(self.node, ast.Delete) else ())}
        self.binds = set(statement.binds)  # surely and whole, so that no earlier value matters
        self.alters = statement.may_bind - statement.binds
        self.defers = set(statement.defers)  # read by whoever uses its value, as a function's globals are
        self.mates: set[Executed] = set()  # do one job with it, so they are kept whenever it is
        (self.reads if statement.calls else self.defers).update(_named_in_texts(statement))
        if statement.calls and statement.names & _BY_CHANCE:
            self.changes(CHANCE)
        if statement.loads & {"globals", "locals"}:
            self.reads.add(ANYTHING)
        if statement.may_bind_any_name:
            self.alters.add(ANYTHING)

    def changes(self, thing: str) -> None:
        self.reads.add(thing)
        self.alters.add(thing)

    @property
    def is_an_import(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    @property
    def shows(self) -> bool:
        """Whether it printed, or would on other data."""
        return bool(self.called & _SHOWING or self.output)

    @property
    def has_one_line(self) -> bool:
        """Whether its output is one line, and so no table."""
        return len(self.output.strip().splitlines()) == 1

    @property
    def only_looks(self) -> bool:
        return intent.only_looks(self.statement) and not self.intent.acts

    @property
    def writes_a_file(self) -> bool:
        return any(thing.startswith(FILE) for thing in self.binds | self.alters)


def top_level(code: str) -> tuple[Statement, ...]:
    """Return the statements of a cell, on the lines that IPython gives them: it drops blank lines at the start."""
    return read(re.sub(r"\A\s*\n", "", code)).statements


def unwrapped(statement: Statement) -> Iterator[Statement]:
    """Yield the code under a magic that only times or silences it. Any other statement stands for itself."""
    magic = magic_of(statement.node.value) if isinstance(statement.node, ast.Expr) else None
    if magic and magic.wrapped and magic.name != "timeit" and not magic.binds:
        for inner in magic.wrapped:
            yield from unwrapped(inner)
    else:
        yield statement


def _named_in_texts(statement: Statement) -> set[str]:
    """Return the variables that its strings may name. A string that is only assigned may be a later query's table."""
    names = {name for text in statement.strings for name in (*_NAME_IN_A_TEXT.findall(text), *sql.tables_named(text))}
    if statement.called & _EVALUATING:
        return names | statement.quoted
    return names if statement.calls else names | (statement.quoted & statement.strings)
