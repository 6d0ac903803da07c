"""Connections to database servers: which server each leads to. Nothing here sends anything, or imports a library."""

import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from jazz_nb.common.formatting import printable
from jazz_nb.values import handles
from jazz_nb.values.kinds import is_a, library

IDLE, ACTIVE, IN_TRANSACTION, FAILED = range(4)  # libpq's statuses of a connection

_USUAL_PORT = "5432"  # a driver fills it in, where an address leaves it out


def source_of(client: Any) -> str:
    """Name the server behind an engine, a connection or the like, with no user or password. Empty if there is none."""
    with suppress(Exception):  # it is closed, or is some other object of a driver's
        if engine := engine_of(client):
            return source_at(engine.dialect.name, engine.url.host, engine.url.port, engine.url.database)
        if is_a(client, "psycopg", "Cursor", "ServerCursor") or is_a(client, "psycopg2.extensions", "cursor"):
            client = client.connection
        if is_libpq(client) or is_a(client, "psycopg", "AsyncConnection"):
            return source_at("postgresql", client.info.host, client.info.port, client.info.dbname)
        if handles.is_in(type(client).__module__, handles.SERVERS) and library(type(client)) != "sqlalchemy":
            stored = getattr(client, "__dict__", {})
            return source_at(library(type(client)), stored.get("host"), stored.get("port"), "")
    return ""


def source_at(dialect: str, host: object, port: object, database: object) -> str:
    if dialect in handles.IN_PROCESS.split():
        return ""
    at_port = f":{port}" if port and str(port) != _USUAL_PORT else ""
    return printable(f"{'postgresql' if dialect == 'postgres' else dialect}://{host or ''}{at_port}/{database or ''}")


def engine_of(client: Any) -> Any:
    """Return SQLAlchemy's engine behind one of its own objects, or None."""
    if is_a(client, "sqlalchemy.orm", "Session"):
        client = client.bind
    elif is_a(client, "sqlalchemy.engine", "Inspector"):
        client = client.engine
    return client.engine if is_a(client, "sqlalchemy.engine", "Engine", "Connection") else None


def is_libpq(connection: object) -> bool:
    """Whether it is a connection to PostgreSQL through psycopg, of either version."""
    return is_psycopg_3(connection) or is_a(connection, "psycopg2.extensions", "connection")


def is_psycopg_3(connection: object) -> bool:
    return is_a(connection, "psycopg", "Connection")


def status(connection: Any) -> int | None:
    return int(connection.info.transaction_status) if is_libpq(connection) else None


def of_jupysql() -> tuple[str, Any]:
    """Return the alias of the connection that `%sql` uses, and that connection, or None."""
    manager = getattr(sys.modules.get("sql.connection"), "ConnectionManager", None)
    current = manager and manager.current
    return (str(current.alias), current._connection) if current else ("", None)


def reopening(client: Any) -> Callable[[], Any] | None:
    """Return a function that opens another engine or connection like this one. It holds the password.

    An engine that gets its connections from a function of the user's has none, since that may hand out their own.
    """
    if is_a(client, "sqlalchemy.engine", "Engine") and source_of(client):
        if getattr(client.pool._creator, "__module__", "") != "sqlalchemy.engine.create":
            return None
        return partial(sys.modules["sqlalchemy"].create_engine, client.url.render_as_string(hide_password=False))
    if not is_libpq(client) or client.closed:
        return None
    driver = "psycopg" if is_psycopg_3(client) else "psycopg2"
    parameters = client.info.get_parameters() if driver == "psycopg" else client.info.dsn_parameters
    return partial(sys.modules[driver].connect, **parameters, password=client.info.password or None)


@dataclass(frozen=True)
class Reopened:
    """Stands for a client in a pickle, which opens another when it is loaded."""

    opening: Callable[[], Any]

    def __reduce__(self) -> tuple[Callable[[], Any], tuple[()]]:
        return self.opening, ()


def for_another_process(value: object) -> object:
    if (engine := engine_of(value)) and engine is not value and (opening := reopening(engine)):
        make: Any = type(engine).connect if is_a(value, "sqlalchemy.engine", "Connection") else type(value)
        return Reopened(partial(make, Reopened(opening)))
    return Reopened(opening) if (opening := reopening(value)) else value
