"""The tables and columns of databases that run in this process, and how a model is told those of any database.

Where it can be, the catalogue is read through a second connection, which cannot end the user's transaction, take a
lock inside it or replace a pending result.
"""

import os
import re
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import Any

from jazz_nb.common import platforms, prompts
from jazz_nb.values.kinds import is_a, is_module
from jazz_nb.values.variables import column_list, dtype_label, label

Tables = dict[str, list[str]]  # each column as `column` writes it

MOST_TABLES = 40
MOST_DESCRIBED = 4_400  # characters of tables with their columns
MOST_NAMED = 500  # and of further tables' names

_SQLITE_TABLES = """
    select name, sql like 'create virtual%' from "{schema}".sqlite_master
    where type in ('table', 'view') and name not like 'sqlite!_%' escape '!'
"""
_SQLITE_COLUMNS = """
    select c.name, c.type, c.pk, k."table", k."to" from pragma_table_info(?1, ?2) c
    left join pragma_foreign_key_list(?1, ?2) k on k."from" = c.name group by c.cid
"""
_DUCKDB_REMOTE = """
    select 1 from duckdb_databases() where type not in ('duckdb', 'sqlite') or regexp_matches(path, '://|^md:')
"""
_DUCKDB_FILES = "select path from duckdb_databases() where not internal"
_DUCKDB_COLUMNS = """
    select
        concat_ws('.', nullif(database_name, current_database()), nullif(schema_name, 'main'), table_name) as name,
        list([column_name, data_type] order by column_index)
    from duckdb_columns() where not internal group by name order by name
"""


def tables(value: Any) -> Tables | None:
    """Each table's columns, or None if this is no connection to a database in this process."""
    if is_a(value, "sqlite3", "Connection"):
        return _sqlite(value)
    if is_a(value, "duckdb", "DuckDBPyConnection"):
        return _duckdb(value)
    if is_a(value, "sqlalchemy.orm", "Session"):
        return tables(value.bind)
    if is_a(value, "sqlalchemy.engine", "Engine", "Connection") and value.dialect.name in ("sqlite", "duckdb"):
        return _sqlalchemy(value)
    return None


def files(value: Any) -> list[str]:
    """Return the file of each database behind a connection in this process, and an empty text for one in memory."""
    with suppress(Exception):  # it is closed, or another thread's
        if is_a(value, "sqlite3", "Cursor"):
            return files(value.connection)
        if is_a(value, "sqlite3", "Connection"):
            return [file for _, schema, file in _fetch(value, "pragma database_list") if schema != "temp"]
        if is_a(value, "duckdb", "DuckDBPyConnection"):
            with value.cursor() as second:
                return [path or "" for (path,) in second.execute(_DUCKDB_FILES).fetchall()]
        if is_a(value, "sqlalchemy.engine", "Engine", "Connection") and value.dialect.name in ("sqlite", "duckdb"):
            return [(value.engine.url.database or "").removeprefix(":memory:")]
        if is_module(value) and value.__name__ == "duckdb":  # its functions work on a database of the module's own
            return [""]
    return []


def suggested(names: Iterable[str], words: Set[str], comments: Mapping[str, str] = {}) -> list[str]:
    """Return the names of tables: first those that a request spells out, then by the words that they share with it."""
    wanted = _stems(" ".join(words))
    spelled = {word.lower() for word in words}

    def fit(name: str) -> tuple[bool, int, int]:
        is_spelled = name.rpartition(".")[2].lower() in spelled
        return is_spelled, len(_stems(name) & wanted), len(_stems(comments.get(name, "")) & wanted)

    return sorted(names, key=fit, reverse=True)


def _stems(text: str) -> set[str]:
    return {re.sub("(ies|e?s|[ey])$", "", word) for word in re.findall(r"[^\W_]{3,}", text.lower())}


def summary(found: Tables, comments: Mapping[str, str] = {}, search: str = "") -> str:
    """Give the first tables with their columns, the next by name, and a count of the rest."""
    if not found:
        return prompts.NO_TABLES
    described = _leading(
        (
            f"{label(name)} ({column_list(found[name], labeller=str)}) {comments.get(name, '')}".strip()
            for name in islice(found, MOST_TABLES)
        ),
        MOST_DESCRIBED,
    )
    named = _leading(map(label, islice(found, len(described), None)), MOST_NAMED)
    rest = len(found) - len(described) - len(named)
    text = prompts.TABLES.format(tables=", ".join(described))
    text += prompts.ONLY_NAMED.format(names=", ".join(named)) if named else ""
    return text + (prompts.MORE_TABLES.format(count=rest, search=search) if rest else "")


def _leading(texts: Iterable[str], room: int) -> list[str]:
    kept: list[str] = []
    for text in texts:
        if (room := room - len(text)) < 0 and kept:
            break
        kept.append(text)
    return kept


def column(name: str, kind: str, *facts: str) -> str:
    said = ", ".join(filter(None, (dtype_label(kind), *facts)))
    return f"{label(name)} ({said})" if said else label(name)


def reference(*path: str | None) -> str:
    return prompts.REFERENCES.format(column=label(".".join(filter(None, path))))


def sqlite_file(path: Path) -> Tables:
    """Return the committed tables of an SQLite file."""
    with closing(read_only(path)) as connection:
        return _sqlite_schema(connection, "main")


def read_only(path: Path) -> sqlite3.Connection:
    """If nobody is writing, the file is opened as immutable, or SQLite would leave files beside it."""
    is_in_use = any(Path(f"{path}-{suffix}").exists() for suffix in ("wal", "journal"))
    address = platforms.sqlite_address(path, "mode=ro" if is_in_use else "mode=ro&immutable=1")
    return sqlite3.connect(address, uri=True, timeout=0)


def _sqlite(connection: sqlite3.Connection) -> Tables:
    found: Tables = {}
    for _, schema, file in _fetch(connection, "pragma database_list"):
        prefix = "" if schema in ("main", "temp") else f"{schema}."
        own = sqlite_file(Path(file)) if file else _sqlite_schema(connection, schema)
        found |= {prefix + name: columns for name, columns in own.items()}
    return found


def _sqlite_schema(connection: sqlite3.Connection, schema: str) -> Tables:
    found: Tables = {}
    for name, is_virtual in _fetch(connection, _SQLITE_TABLES.format(schema=schema.replace('"', '""'))):
        found[name] = []
        if is_virtual:  # a virtual table may connect to anything
            continue
        with suppress(sqlite3.Error):  # a view of a table that is gone
            found[name] = [
                column(own, kind, prompts.PRIMARY_KEY if is_key else "", reference(table, to) if table else "")
                for own, kind, is_key, table, to in _fetch(connection, _SQLITE_COLUMNS, name, schema)
            ]
    return found


def _fetch(connection: sqlite3.Connection, query: str, *parameters: str) -> list[list[Any]]:
    """Plain rows, whatever factories the user has set."""
    with closing(sqlite3.Cursor(connection)) as cursor:
        rows = cursor.execute(query, parameters).fetchall()
    return [[os.fsdecode(cell) if isinstance(cell, bytes) else cell for cell in row] for row in rows]


def _duckdb(connection: Any) -> Tables | None:
    with connection.cursor() as second:
        if second.execute(_DUCKDB_REMOTE).fetchall():  # listing columns would ask every attached database
            return None
        rows = second.execute(_DUCKDB_COLUMNS).fetchall()
    return {name: [column(*each) for each in columns] for name, columns in rows}


def _sqlalchemy(value: Any) -> Tables | None:
    """Return the tables behind an engine or a connection.

    Nothing is taken from the pool, because giving a shared connection back rolls its transaction back.
    """
    if driver := next(drivers(value), None):
        return tables(driver)
    path = Path(value.engine.url.database or "")
    return sqlite_file(path) if value.dialect.name == "sqlite" and path.is_file() else None


def drivers(value: Any) -> Iterator[Any]:
    """The driver's connections that are open already. Pools have no public way to look at theirs."""
    if is_a(value, "sqlalchemy.engine", "Connection") and not (value.closed or value.invalidated):
        yield _unwrapped(value.connection.dbapi_connection)
    pool = vars(value.engine.pool)
    records = [pool.get("connection"), *pool.get("_all_conns", ()), *getattr(pool.get("_pool"), "queue", ())]
    yield from (_unwrapped(record.dbapi_connection) for record in records if record and record.dbapi_connection)


def _unwrapped(driver: Any) -> Any:
    """DuckDB's dialect wraps its connection."""
    parts = getattr(driver, "__dict__", {}).values()
    return next((part for part in parts if is_a(part, "duckdb", "DuckDBPyConnection")), driver)
