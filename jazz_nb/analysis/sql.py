"""What a text of SQL does. This is the one reader of SQL.

sqlglot splits it into tokens, so that strings, comments and quoted names hide nothing and are taken for nothing. It is
not parsed: a query with a typo, with a part that is not known yet or in a newer dialect reads no less harmlessly.
A statement reads if it starts as a query does, and has no keyword or function that writes. Most of those keywords can
also name a column, as in `select copy from books`, and the words beside one tell which it is.

No text shows what a function of the user's does. Only a server can tell that, and otherwise such a call is no read.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from jazz_nb.analysis.programs import any_of

READING_VERBS = frozenset({"select", "show", "describe", "explain"})
VERB = any_of(
    """select show describe explain abort alter analy[sz]e attach begin call checkpoint cluster comment commit copy
    create deallocate declare delete detach discard do drop end exec execute export grant import insert install listen
    load lock merge notify optimize pragma prepare put refresh reindex release rename replace reset revoke rollback
    savepoint set start truncate unload update upsert use vacuum"""
)

_SYNONYMS = {
    **dict.fromkeys(("(", "from", "pivot", "table", "unpivot", "values", "with"), "select"),
    **dict.fromkeys(("desc", "summarize"), "describe"),
}
_WRITING_KEYWORD = any_of("alter copy create delete drop exec execute grant insert into merge revoke truncate update")
_BEFORE_A_NAME = any_of(r"select distinct as from join by where having when and or not [,.=<>+/|-]+")
_AFTER_A_NAME = any_of(
    r"as from where group order limit join on is in like between and then else end asc desc [),.;=<>!+*/|-]+"
)
_WRITING_FUNCTION = any_of(
    r"""(force_)?checkpoint d[bs]d?gen dblink\w* (en|dis)able_\w+ lo_\w+ load_extension nextval query_to_xml\w*
    pg_(cancel|terminate)_backend pg_(try_)?advisory_\w+ pg_(backup|copy|create|drop|file|logical|replication)_\w+
    pg_(notify|promote|reload_conf|rotate_logfile|switch_wal|wal_replay_\w+) pg_stat_\w*reset\w*
    (mysql|postgres|sqlite)_(attach|execute|query) set_config setval write_?file"""
)
_LOOKING_PRAGMA = any_of(r"\w+_x?info \w+_list (foreign_key|integrity|quick)_check show\w* database_size")
_SETTING_PRAGMA = any_of(  # without a value, these show theirs
    r"compile_options encoding foreign_keys freelist_count journal_mode page_(count|size) (\w+_)?version"
)
_READS_FILES = any_of(r"from join glob read_\w+ \w+_scan parquet_\w+ sniff_csv")
_BEFORE_A_TARGET = {"copy": ("to",), "export": ("database", "to"), "vacuum": ("into",)}  # by the verb
_BEFORE_A_BOUND = any_of("[<>]=? limit between and")
_HIDES_CODE = re.compile(r"/\*M?!")  # MySQL runs what such a comment holds
_NEXT_VALUE = re.compile(r"(?i)\.\s*nextval\b|\bnext\s+value\s+for\b")  # of a sequence, without a call


class SqlToken(NamedTuple):
    written: str  # empty for a string or a quoted name
    quoted: str = ""

    @property
    def word(self) -> str:
        return self.written.lower()


SqlStatement = tuple[SqlToken, ...]


def only_reads(text: str) -> bool:
    """Whether SQLite or DuckDB would change nothing by running it."""
    readings = [_statements(text, dialect) for dialect in ("sqlite", "duckdb")]
    return any(readings) and all(_reads(statement) for statements in readings for statement in statements)


def reads_a_server(text: str, dialect: str) -> bool:
    """Whether each statement is a query. `dialect` is SQLAlchemy's name for it, or empty if it is not known."""
    readings = [
        _statements(text, each) for each in (("postgres",) if dialect == "postgresql" else ("postgres", "mysql"))
    ]
    is_plain = all(readings) and not (_HIDES_CODE.search(text) or _NEXT_VALUE.search(text))
    return is_plain and all(_verb(statement) in READING_VERBS for statements in readings for statement in statements)


def calls_own_functions(text: str) -> bool:
    """Whether it calls a function that is no part of SQL, and so may be the user's."""
    from sqlglot import Dialect

    spoken = Dialect.get_or_raise("postgres")
    parser = spoken.parser_class
    known = {*parser.FUNCTIONS, *parser.FUNCTION_PARSERS, *" ".join(spoken.tokenizer_class.KEYWORDS).split(), "GROUP"}
    text = re.sub(r"\bpg_catalog\.\w+(?=\()", "abs", text)  # those are PostgreSQL's own
    return any(
        token.quoted or (token.word.isidentifier() and (before.word == "." or token.word.upper() not in known))
        for statement in _statements(text, "postgres")
        for before, token, after in zip((SqlToken(""), *statement), statement, statement[1:], strict=False)
        if after.word == "("
    )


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


def tables_named(text: str) -> set[str]:
    """Return the names that follow FROM and JOIN. DuckDB looks each of them up among the variables."""
    names = set()
    for statement in _statements(text, "duckdb"):
        clauses = [""]  # the one that is being read, within each open bracket
        for before, token in pairwise((SqlToken(""), *statement)):
            if before.word in ("from", "join") or (before.word == "," and clauses[-1] == "from"):
                names.add(token.quoted or token.written)
            if token.word == "(":
                clauses.append("")
            elif token.word == ")":
                clauses = clauses[:-1] or [""]
            elif token.word in ("select", "from", "group", "order"):
                clauses[-1] = token.word
    return set(filter(str.isidentifier, names))


def bounds(text: str) -> list[float]:
    """Return the numbers by which a query, or a condition alone, limits its rows."""
    if not _BEFORE_A_BOUND.search(text.lower()):
        return []  # importing the tokenizer is slow
    pairs = (pair for statement in _statements(text, "duckdb") for pair in pairwise(_words(statement)))
    numbers = (word for before, word in pairs if _BEFORE_A_BOUND.fullmatch(before))
    return [float(word) for word in numbers if re.fullmatch(r"\d+(\.\d+)?", word)]


def _words(statement: SqlStatement) -> list[str]:
    return [token.word for token in statement]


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
            statement += map(SqlToken, token.text.split())
    return tuple(tuple(statement) for statement in statements if statement)


def _verb(statement: SqlStatement) -> str | None:
    words = _words(statement)
    called = (token.word or token.quoted for token, after in pairwise(statement) if after.word == "(")
    if any(map(_WRITING_FUNCTION.fullmatch, called)):
        return None
    if words[:2] == ["show", "create"]:
        words = ["show", *words[2:]]
    neighbours = zip(["", *words], words, [*words[1:], ";"], strict=False)
    writing = {word for before, word, after in neighbours if _writes(before, word, after)}
    first = min(writing - {"into"}, default="with") if words[0] == "with" else words[0]
    own = {first, "into"} if first in ("insert", "merge", "replace") else {first}
    return _SYNONYMS.get(first, first) if writing <= own else None


def _writes(before: str, word: str, after: str) -> bool:
    """Whether it is a keyword that writes, and not the name of a column or a table."""
    if not _WRITING_KEYWORD.fullmatch(word):
        return False
    if word == "into" or (word, after) == ("delete", "from") or before in ("for", "key"):  # FOR UPDATE takes locks
        return True
    return not (_BEFORE_A_NAME.fullmatch(before) or _AFTER_A_NAME.fullmatch(after))


def _reads(statement: SqlStatement) -> bool:
    match _words(statement):
        case ["pragma", _, ".", name, *value] | ["pragma" | "call", name, *value]:
            return bool(_LOOKING_PRAGMA.fullmatch(name) or (_SETTING_PRAGMA.fullmatch(name) and not value))
        case ["explain", "analyze" | "analyse", _, *_]:  # which runs the rest
            return _reads(statement[2:])
    return _verb(statement) in READING_VERBS
