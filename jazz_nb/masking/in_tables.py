"""Reads the columns of secrets in data files and databases. Rows get printed without their headings, as tuples do.

Of a table, the first 100,000 rows are read. Parquet and Feather need pyarrow, and Excel needs openpyxl. These are not
read: other formats, a database on a server, a temporary table, and a DuckDB file that the same step opens.
"""

import bz2
import gzip
import json
import lzma
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import lru_cache
from itertools import dropwhile, islice
from pathlib import Path
from typing import Any

from jazz_nb.common.decoding import decode
from jazz_nb.masking import names, secrets, tables
from jazz_nb.masking.in_variables import MOST_ROWS, cells_of
from jazz_nb.values import databases, kinds, servers

LONGEST_HEADING = 1 << 12  # bytes
LONGEST_TABLE = 1 << 22  # bytes that are read of a text, and that a workbook may have

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_SQLITE_COLUMNS = """
    select 'main', t.name, c.name from sqlite_master t, pragma_table_info(t.name) c
    where t.type = 'table' and t.sql not like 'create virtual%'
"""
_DUCKDB_COLUMNS = """
    select database_name, schema_name, table_name, column_name
    from duckdb_columns() semi join duckdb_tables() using (table_oid)
"""


def notice_file(path: Path) -> None:
    """Look in a file, if its name says that it is a table."""
    plain = path.with_suffix("") if path.suffix.lower() in _OPENERS else path
    if (read := _READERS.get(plain.suffix.lower())) and path.is_file():
        secrets.hold([], _in_file(read, path, (path.stat().st_ctime_ns, path.stat().st_size)))


def notice_connection(value: Any) -> None:
    """Look in the tables of a database in this process."""
    with suppress(Exception):  # it is closed, locked or another thread's
        files = databases.files(value)
        if files and (kinds.is_a(value, "duckdb", "DuckDBPyConnection") or kinds.is_module(value)):
            with value.cursor() as second:
                if databases.tables(second):  # it has none if it would have to ask a server
                    _read_columns(second, _DUCKDB_COLUMNS)
        elif files == [""] and kinds.is_a(value, "sqlite3", "Connection", "Cursor"):
            with closing(sqlite3.Cursor(getattr(value, "connection", value))) as cursor:
                _read_columns(cursor, _SQLITE_COLUMNS)
        elif files == [""] or (files and (engine := servers.engine_of(value)) and engine.dialect.name == "duckdb"):
            for driver in databases.drivers(value):  # opening DuckDB's file, and closing it, would drop its lock
                notice_connection(driver)
        else:
            for file in filter(None, files):
                notice_sqlite(file)


def notice_sqlite(file: str) -> None:
    with suppress(sqlite3.Error), closing(databases.read_only(Path(file))) as connection:
        _read_columns(connection, _SQLITE_COLUMNS)


def _read_columns(cursor: Any, listing: str) -> None:
    for parts in cursor.execute(listing).fetchall():
        if names.labels_a_column(parts[-1]):
            *table, column = ('"{}"'.format(part.replace('"', '""')) for part in parts)
            rows = cursor.execute(f"select {column} from {'.'.join(table)} limit {MOST_ROWS}").fetchall()
            secrets.hold([], names.secrets_under(parts[-1], [cell for (cell,) in rows]))


@lru_cache(maxsize=4)  # a step names a file, and then opens it
def _in_file(read: Callable[[Path], Iterator[object]], path: Path, version: object) -> list[object]:
    cells: list[object] = []
    with suppress(Exception):  # it is broken or cut off, or its reader is not installed
        cells.extend(read(path))
    return cells


def _text(path: Path) -> str:
    """Return the start of a file, or nothing if its first line names no secret."""
    with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
        start = file.read(LONGEST_HEADING)
        heading = decode(start, is_whole=False).text.partition("\n")[0]
        return decode(start + file.read(LONGEST_TABLE), is_whole=False).text if names.in_text(heading) else ""


def _in_delimited(path: Path) -> Iterator[object]:
    text = _text(path)
    yield from tables.to_learn(text, tables.secret_cells(text))


def _in_json_lines(path: Path) -> Iterator[object]:
    for line in filter(str.strip, _text(path).split("\n")):
        yield from cells_of([json.loads(line)])


def _in_parquet(path: Path) -> Iterator[object]:
    from pyarrow import parquet  # type: ignore[import-untyped]

    with path.open("rb") as file:
        table = parquet.ParquetFile(file)
        for name in filter(names.labels_a_column, table.schema_arrow.names):
            yield from names.secrets_under(name, next(table.iter_batches(MOST_ROWS, columns=[name]))[name].to_pylist())


def _in_feather(path: Path) -> Iterator[object]:
    from pyarrow import feather, ipc

    with path.open("rb") as file:
        for name in filter(names.labels_a_column, ipc.open_file(file).schema.names):
            yield from names.secrets_under(name, feather.read_table(file, columns=[name])[name][:MOST_ROWS].to_pylist())


def _in_workbook(path: Path) -> Iterator[object]:
    import openpyxl  # type: ignore[import-untyped]

    if path.stat().st_size > LONGEST_TABLE:
        return
    with closing(openpyxl.load_workbook(path, read_only=True, data_only=True, keep_links=False)) as book:
        for sheet in book.worksheets:
            rows = islice(sheet.iter_rows(values_only=True), MOST_ROWS)
            heading = next(dropwhile(lambda row: len(row) > 1 and sum(map(bool, row)) < 2, rows), ())  # below a title
            if any(names.labels_a_column(str(cell)) for cell in heading):
                yield from cells_of([dict(zip(heading, row, strict=False)) for row in rows])


_READERS = {
    **dict.fromkeys((".csv", ".tsv"), _in_delimited),
    **dict.fromkeys((".jsonl", ".ndjson"), _in_json_lines),
    **dict.fromkeys((".parquet", ".pq"), _in_parquet),
    **dict.fromkeys((".feather", ".arrow", ".ipc"), _in_feather),
    **dict.fromkeys((".xlsx", ".xlsm"), _in_workbook),
}
