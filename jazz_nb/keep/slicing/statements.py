"""A statement that ran, with the things that it reads, binds and alters."""

import ast
import re
from collections.abc import Iterator
from functools import cached_property

from jazz_nb.analysis import sql
from jazz_nb.analysis.python import WORD, Statement, magic_of, read
from jazz_nb.record.changes import StatementRecord

ANYTHING = "<anything>"  # what `globals()` reads, and what `%run` and `import *` may bind
SETTINGS = "<the settings>"  # of the process and its libraries, which any later statement may depend on
FOLDERS = "<the folders>"  # that code makes if they are missing, so that any later write may depend on them
CHANCE = "<the random numbers>"  # of the generators that `random` and NumPy keep

_NAME_IN_A_TEXT = re.compile(r"[@${]([^\W\d]\w*)")  # in a query or a command
_SHOWING = frozenset({"print", "pprint", "display", "show"})
_DRAWS = re.compile(r"^(plt|sns)\.|plots?\b|\bplot_|\b(hist|[fF]igure|bar|scatter|imshow)$")
_OF_THE_PROCESS = {
    SETTINGS: re.compile(
        r"""(?x) \b (?: chdir | path\.(?:insert|append) | \w*seed | load_dotenv | putenv
                      | environ\.(?:setdefault|update) | set_(?:option|config|theme|style|context|palette)
                      | style\.use | rcParams\.update )
                 \( (?!['"]display)
               | \b (?: environ\[.*\] | rcParams\[.*\] | options\.(?!display)[\w.]+ | getcontext\(\)\.\w+ ) \s = \s
               | run_line_magic\('(?:cd|env|set_env|matplotlib)'
               | \b (?: from | import ) \s (?: __future__ | \w+\.experimental | hvplot | janitor | swifter ) \b"""
    ),
    CHANCE: re.compile(r"\b(random\.\w+|sample|shuffle|seed|train_test_split|rvs)\("),
}
_MAKES_A_FOLDER = re.compile(r"\b(makedirs|mkdir)\b")


class Executed:
    """Its sets start as what its text says. Its record, and the statements before it, add to them."""

    def __init__(self, statement: Statement, step: int | None = None) -> None:
        self.statement = statement
        self.step = step
        self.record: StatementRecord | None = None
        self.is_shown = False  # it is last, and its value was shown
        self.reads = {SETTINGS, *statement.loads, *(statement.binds if isinstance(self.node, ast.Delete) else ())}
        self.binds = set(statement.binds)  # surely and whole, so that no earlier value matters
        self.alters = {*(statement.may_bind - statement.binds), *_state_of_the_process(statement)}
        self.stores: set[str] = set()  # those that it is there to alter, even if on this data nothing came of it
        self.defers = set(statement.defers)  # read by whoever uses its value, as a function's globals are
        self.mates: set[Executed] = set()  # do one job with it, so they are kept whenever it is
        (self.reads if statement.calls else self.defers).update(_named_in_texts(statement))
        self.reads |= self.alters & {CHANCE}
        if statement.loads & {"globals", "locals"}:
            self.reads.add(ANYTHING)
        if statement.may_bind_any_name:
            self.alters.add(ANYTHING)

    @property
    def text(self) -> str:
        return self.statement.text

    @property
    def node(self) -> ast.stmt:
        return self.statement.node

    @property
    def called(self) -> set[str]:
        return self.statement.called

    @property
    def may_bind(self) -> set[str]:
        return self.statement.may_bind

    @property
    def is_an_import(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    @property
    def shows(self) -> bool:
        """Whether it printed, or would on other data."""
        return bool(self.called & _SHOWING or (self.record and self.record.printed))

    @cached_property
    def draws(self) -> bool:
        return any(_DRAWS.search(ast.unparse(call.func)) for call in self.statement.calls)

    @property
    def may_display(self) -> bool:
        """A figure of pyplot's is displayed when its step ends, so no record says which statements drew it."""
        if self.draws or (self.record and self.record.displayed):
            return True
        is_an_assignment = isinstance(self.node, ast.Assign | ast.AnnAssign)
        return bool(self.called) and not is_an_assignment and self.called & _SHOWING != {"print"}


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
    pattern = WORD if statement.called & {"eval", "exec"} else _NAME_IN_A_TEXT
    return {name for text in statement.strings for name in (*pattern.findall(text), *sql.tables_named(text))}


def _state_of_the_process(statement: Statement) -> set[str]:
    """Return what it sets or uses up. A mention in a string changes nothing, unless that is run."""
    if isinstance(statement.node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return set()
    try:
        code = ast.unparse(statement.node)
    except RecursionError:  # a sum of hundreds of terms
        code = statement.text
    found = {FOLDERS} if _MAKES_A_FOLDER.search(code) else set()  # also in the text of a command
    if not statement.called & {"eval", "exec"}:
        for text in statement.strings:
            code = code.replace(repr(text), repr(re.split(r"\W", text, maxsplit=1)[0]))
    return found | {thing for thing, pattern in _OF_THE_PROCESS.items() if pattern.search(code)}
