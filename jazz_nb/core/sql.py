"""What a text of SQL does.

sqlglot splits it into tokens, so that strings, comments and quoted names hide nothing and are taken for nothing. It is
not parsed: a query with a typo, with a part that is not known yet or in a newer dialect reads no less harmlessly.
A statement reads if it starts as a query does, and has no keyword or function that writes.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from jazz_nb.core.programs import any_of

READING_VERBS = frozenset({"select", "show", "describe", "explain"})

_SYNONYMS = {
    **dict.fromkeys(("(", "from", "pivot", "table", "unpivot", "values", "with"), "select"),
    **dict.fromkeys(("desc", "summarize"), "describe"),
}
_WRITING_KEYWORD = any_of("alter copy create delete drop exec execute grant insert into merge revoke truncate update")
_WRITING_FUNCTION = any_of(
    r"""(force_)?checkpoint d[bs]d?gen dblink\w* (en|dis)able_\w+ lo_(export|import|unlink) load_extension nextval
    pg_(cancel|terminate)_backend (mysql|postgres|sqlite)_(attach|execute|query) set_config setval write_?file"""
)
_LOOKING_PRAGMA = any_of(r"\w+_x?info \w+_list (foreign_key|integrity|quick)_check show\w* database_size")
_SETTING_PRAGMA = any_of(  # without a value, these show theirs
    r"compile_options encoding foreign_keys freelist_count journal_mode page_(count|size) (\w+_)?version"
)
_READS_FILES = any_of(r"from join glob read_\w+ \w+_scan parquet_\w+ sniff_csv")
_BEFORE_A_TARGET = {"copy": ("to",), "export": ("database", "to"), "vacuum": ("into",)}  # by the verb
_HIDES_CODE = re.compile(r"/\*M?!")  # MySQL runs what such a comment holds


class SqlToken(NamedTuple):
    word: str  # in lower case; empty for a string or a quoted name
    quoted: str = ""


SqlStatement = tuple[SqlToken, ...]


def only_reads(text: str) -> bool:
    """Whether SQLite or DuckDB would change nothing by running it."""
    readings = [_statements(text, dialect) for dialect in ("sqlite", "duckdb")]
    return any(readings) and all(_reads(statement) for statements in readings for statement in statements)


def verb(text: str) -> str | None:
    """Return what it does, if any database would take it for one statement that does one thing."""
    readings = [_statements(text, dialect) for dialect in ("postgres", "mysql")]
    if _HIDES_CODE.search(text) or any(len(statements) != 1 for statements in readings):
        return None
    verbs = {_verb(statement) for (statement,) in readings}
    return verbs.pop() if len(verbs) == 1 else None


def files_read(text: str) -> list[str]:
    """Return the paths, globs and URLs that DuckDB would read as tables."""
    quoted = (pair for statement in _statements(text, "duckdb") for pair in _quoted(statement))
    return [name for before, name in quoted if _READS_FILES.fullmatch(before)]


def files_written(text: str) -> list[str]:
    """Return the files and folders that it writes. The verb tells a path from a table, since either may lack a dot."""
    paths = []
    for statement in _statements(text, "duckdb"):
        first = next((token.word for token in statement if token.word not in ("explain", "analyze", "analyse")), "")
        paths += [name for before, name in _quoted(statement) if before in _BEFORE_A_TARGET.get(first, ())]
    return paths


def _quoted(statement: SqlStatement) -> Iterator[tuple[str, str]]:
    """Yield each string or quoted name, after the last word before it."""
    before = ""
    for token in statement:
        if token.quoted:
            yield before, token.quoted
        elif token.word not in ("(", "[", ","):
            before = token.word


@lru_cache(maxsize=256)
def _statements(text: str, dialect: str) -> tuple[SqlStatement, ...]:
    """Return none if a quote or a comment is left open."""
    from sqlglot import Dialect, TokenError, TokenType

    spoken = Dialect.get_or_raise(dialect)
    commands = spoken.tokenizer_class.COMMANDS
    try:
        tokens = spoken.tokenize(text)
    except TokenError:
        return ()
    statements: list[list[SqlToken]] = [[]]
    for before, token in zip([None, *tokens], tokens, strict=False):
        kind, statement = token.token_type, statements[-1]
        if kind is TokenType.SEMICOLON:
            statements.append([])
        elif kind is TokenType.STRING and len(statement) == 1 and before and before.token_type in commands:
            # sqlglot leaves whatever follows a verb such as EXPLAIN in one piece.
            statement += [each for rest in _statements(token.text, dialect) for each in rest]
        elif kind is TokenType.IDENTIFIER or kind.name.endswith("STRING"):
            statement.append(SqlToken("", token.text))
        else:
            statement += map(SqlToken, token.text.lower().split())
    return tuple(tuple(statement) for statement in statements if statement)


def _verb(statement: SqlStatement) -> str | None:
    words = [token.word for token in statement]
    if any(_WRITING_FUNCTION.fullmatch(word) and after == "(" for word, after in pairwise(words)):
        return None
    if words[:2] == ["show", "create"]:
        words = ["show", *words[2:]]
    writing = set(filter(_WRITING_KEYWORD.fullmatch, words))
    first = min(writing - {"into"}, default="with") if words[0] == "with" else words[0]
    own = {first, "into"} if first in ("insert", "merge", "replace") else {first}
    return _SYNONYMS.get(first, first) if writing <= own else None


def _reads(statement: SqlStatement) -> bool:
    match [token.word for token in statement]:
        case ["pragma", _, ".", name, *value] | ["pragma" | "call", name, *value]:
            return bool(_LOOKING_PRAGMA.fullmatch(name) or (_SETTING_PRAGMA.fullmatch(name) and not value))
        case ["explain", "analyze" | "analyse", _, *_]:  # which runs the rest
            return _reads(statement[2:])
    return _verb(statement) in READING_VERBS
