"""What a step's code and its variables say of inputs that raise no audit event."""

import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from jazz_nb.observe.audit.records import could_be_a_path, is_pattern, paths_in, paths_matching
from jazz_nb.observe.audit.step import Audit
from jazz_nb.record.changes import DATABASE, NETWORK, PROCESS
from jazz_nb.values import databases, kinds
from jazz_nb.values.fingerprints import ValueReading

# A client that is connected already, or written in C, raises no event.
_CLIENTS = {
    **dict.fromkeys(("sqlalchemy", "psycopg", "psycopg2", "asyncpg", "pymysql", "MySQLdb"), DATABASE),
    **dict.fromkeys(("duckdb", "_duckdb", "pyodbc", "oracledb", "pymongo", "redis", "snowflake", "pyspark"), DATABASE),
    **dict.fromkeys(("socket", "httpx", "aiohttp", "grpc", "paramiko", "openai", "anthropic"), NETWORK),
    "distributed": PROCESS,
}
_REMOTE = re.compile(r"\b(s3|gs|gcs|az|abfss?|hf|https?)://")


def note_texts(audit: Audit, texts: Iterable[str]) -> None:
    """Watch the files that these strings may name."""
    for path in paths_in(texts):
        audit.records.watch(path)


def note_value(audit: Audit, value: Any, reading: ValueReading, is_users: bool) -> None:
    """Note the database, the server or the files that are behind a variable."""
    if kinds.is_module(value):
        if source := _CLIENTS.get(value.__name__):
            audit.reads.note_unchecked(source)
        return
    if source := _CLIENTS.get(kinds.library(type(value))):
        audit.reads.note_unchecked(source)
    for path in databases.files(value):
        if path or is_users:  # one that the run made in memory holds only what the run put there
            audit.use_database(path)
    note_texts(audit, (reading.names - reading.globals) | reading.texts)
    for source in filter(could_be_a_path, reading.sources):
        with suppress(OSError, ValueError):
            if os.path.isfile(source):
                audit.records.watch(source)
            elif (os.path.isdir(source) and source.strip("./\\")) or (
                is_pattern(source) and any(paths_matching(source))
            ):
                audit.reads.note_source(source)
    if any(map(_REMOTE.search, reading.sources)):
        audit.reads.note_unchecked(NETWORK)


def note_tool(audit: Audit, function: object, its_globals: dict[str, Any]) -> None:
    """Note the clients among a tool's globals."""
    for name in kinds.globals_used(function, its_globals) & its_globals.keys():
        note_value(audit, its_globals[name], ValueReading(), is_users=True)


def note_modules(audit: Audit, names: Iterable[str]) -> None:
    """Note the files of the user's own modules among these, and of those that they use."""
    met = set()
    pending = list(names)
    while pending:
        name = pending.pop()
        if name not in met and kinds.is_users_module(name):
            met.add(name)
            audit.reads.note(vars(sys.modules[name])["__file__"])
            for member in list(vars(sys.modules[name]).values()):
                pending += _origins(member)


def _origins(member: Any) -> Iterable[str]:
    if kinds.is_module(member):
        return [vars(member).get("__name__", "")]
    if type(member) is type(_origins):  # it may import within its body
        return [member.__module__, *member.__code__.co_names]
    return [(member if issubclass(type(member), type) else type(member)).__module__]
