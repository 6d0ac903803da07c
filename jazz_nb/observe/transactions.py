"""Keeps a step from ending a transaction of the user's unasked, and from leaving one of its own open on a server.

Theory of operation
-------------------
A look can end a transaction in many ways. `with con:` and `executescript` commit. pandas rolls back after a mistyped
query. In DuckDB and PostgreSQL, a query that fails is enough to abort one. So the ways are not listed. Each connection
that a step can reach is dealt with in one of two ways:

    guarded     SQLite shows each statement to an *authorizer* before it runs it. A COMMIT or a ROLLBACK of the user's
                transaction does nothing, and a write needs a permit. psycopg's `commit` and `rollback` do nothing
                either, its writes are judged by `audit.clients`, and the whole step runs in a savepoint
    asked       no other connection can be guarded. If it is in a transaction of the user's, the step asks first

A step that is foreseen to write or to commit asks about an open transaction too, and then runs without the guard.

A query begins a transaction, which holds its locks until it ends. So one that a step has begun on a server is rolled
back after that step. If the step has written, that would lose its work, so the model is told to end it.
"""

import ast
import gc
import re
import sqlite3
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

from jazz_nb.analysis import sql
from jazz_nb.analysis.programs import any_of
from jazz_nb.analysis.python import read
from jazz_nb.common.shell import Namespace
from jazz_nb.common.swap import swapped
from jazz_nb.execution import threads
from jazz_nb.observe.audit.step import Audit
from jazz_nb.record.hazards import Hazard
from jazz_nb.values import servers
from jazz_nb.values.handles import Reached, is_connection, search
from jazz_nb.values.kinds import is_a
from jazz_nb.values.variables import visible

MAY_END = "may commit or roll back the transaction that is open in {name}"
WRITES = "changes the database {name}"
LEFT_OPEN = "A {verb} was skipped: the transaction in {name} stays open, until a step is approved to end it."
YOURS_IS_OPEN = (
    "The transaction that you began in {name} is still open, and holds its locks. Commit it, or roll it back."
)
JUPYSQL = "%sql"  # stands among the names of variables

_WRITING_ACTIONS = {
    code: name.split("_")[1].lower()
    for name, code in vars(sqlite3).items()
    if re.fullmatch(r"SQLITE_(INSERT|UPDATE|DELETE|ALTER_TABLE|ANALYZE|ATTACH|(CREATE|DROP)_\w+)", name)
}
_CATALOGUES = ("sqlite_master", "sqlite_temp_master")  # reading a virtual table passes for an update of these
_FETCHING = any_of(r"arrow description df fetch\w* pl to_arrow\w*")
_QUERYING = any_of(
    r"""append begin checkpoint close commit cursor eval exec\w* from_\w+ getattr \w+_extension query read_\w+
    (un)?register rollback \w*sql table(_function)? values view"""
)


class Transactions:
    """Lasts as long as the user runs no cell, so a transaction that begins in that time is not the user's."""

    def __init__(self, namespace: Namespace) -> None:
        self._namespace = namespace
        self._not_the_users: set[int] = set()  # the ids of the connections whose transaction cannot be the user's

    def hazards(self, code: str, foreseen: Sequence[Hazard]) -> tuple[Hazard, ...]:
        """Return one for each transaction of the user's that the step could end. `foreseen` are its other hazards."""
        reached = self._reached(code)
        may_close = not reached.names.isdisjoint(("close", "closing", "invalidate", "reset"))  # which no guard can skip
        changed = {hazard.subject for hazard in foreseen if hazard.kind == "variable"}  # `with con:` may close it
        may_end = {"begin", "commit", "rollback", "autocommit"} & reached.names

        def is_safe(name: str, connection: object) -> bool:
            return _can_be_guarded(connection) or (_is_fenced(connection) and not may_end and name not in changed)

        names = [
            name
            for name, connection in reached.found
            if (_writes(foreseen) or may_close or not is_safe(name, connection))
            and self._has_users_work(connection, name, code, reached.names)
        ]
        reasons = (MAY_END.format(name=name) for name in dict.fromkeys(names))
        return tuple(Hazard(kind="sql", subject="rollback", reason=reason) for reason in reasons)

    def open_for(self, code: str) -> set[str]:
        """Return the variables through which the step can reach an open transaction, whoever began it."""
        reached = self._reached(code)
        return {name for name, connection in reached.found if self._is_open(connection, name, code, reached.names)}

    @contextmanager
    def guarding(self, code: str, foreseen: Sequence[Hazard], audit: Audit) -> Iterator[None]:
        """Guard the connections while the step runs, and then end what it has begun on servers."""
        found = self._reached(code).found
        begun = {id(connection) for _, connection in found if servers.source_of(connection) and _has_begun(connection)}
        may_end = any(hazard.kind == "sql" for hazard in foreseen)
        with ExitStack() as stack:
            stack.callback(self._after_a_step, code, audit, {id(connection) for _, connection in found}, begun)
            for name, connection in found:
                if not _writes(foreseen) and _can_be_guarded(connection):
                    stack.enter_context(_Guard(connection, name, audit.allows))
                elif not may_end and _is_fenced(connection) and self._has_users_work(connection, name, code, set()):
                    for verb in ("commit", "rollback"):
                        stack.enter_context(swapped(*threads.diversion(connection, verb, partial(_skip, verb, name))))
                    if servers.status(connection) == servers.IN_TRANSACTION:
                        stack.enter_context(_in_a_savepoint(connection, audit))
            yield

    def cancel(self, code: str, audit: Audit) -> None:
        """Cancel the queries of the clients that the step has used or can reach. An interrupt wakes few drivers."""
        reached = (connection for _, connection in self._reached(code).found if servers.source_of(connection))
        querying: dict[int, Any] = audit.querying.copy()
        interrupted = querying.pop(audit.thread, None)
        waiting = (client for client in (interrupted, *reached) if not servers.is_psycopg_3(client))  # which wakes up
        for client in {*querying.values(), *waiting}:
            with suppress(Exception):  # it is closed, or cannot cancel
                if servers.status(client) in (servers.ACTIVE, None):
                    client.cancel()

    def _after_a_step(self, code: str, audit: Audit, older: set[int], begun: set[int]) -> None:
        """`older` are the ids of the connections that were there before it, and `begun` of those in a transaction."""
        if not (audit.uses_a_server or audit.writes_sql):  # no other step can begin a transaction
            return
        for name, connection in self._reached(code).found:
            if id(connection) not in older:
                self._not_the_users.add(id(connection))
            if id(connection) in begun or not (servers.source_of(connection) and _has_begun(connection)):
                continue
            with suppress(Exception):  # the connection is lost
                if not audit.writes_sql or servers.status(connection) == servers.FAILED:
                    connection.rollback()
                elif servers.status(connection) == servers.IN_TRANSACTION:
                    print(YOURS_IS_OPEN.format(name=name), file=sys.stderr)

    def _has_users_work(self, connection: Any, name: str, code: str, names: set[str]) -> bool:
        if id(connection) in self._not_the_users:
            return False
        is_open = self._is_open(connection, name, code, names)
        if is_open is False:
            self._not_the_users.add(id(connection))
        return bool(is_open)

    def _is_open(self, connection: Any, name: str, code: str, names: set[str]) -> bool | None:
        """Return None if that does not matter: the connection cannot be used, or the step only fetches its result."""
        with suppress(Exception):
            if not _is_duckdb(connection):
                return _is_in_transaction(connection)
            if self._only_fetches(connection, code, names):
                return None
            if connection.description and self._namespace.get(name) is connection and _fetches_first(name, code):
                return True  # to be safe, since asking DuckDB would discard the result that the step wants
            return _probe_duckdb(connection, code)
        return None

    def _only_fetches(self, connection: Any, code: str, names: set[str]) -> bool:
        """`names` are all that the step and the functions that it reaches mention."""
        nodes = read(code).nodes
        receivers = {node.value for node in nodes if isinstance(node, ast.Attribute)}
        passed_on = (
            self._namespace.get(node.id) for node in nodes if isinstance(node, ast.Name) and node not in receivers
        )
        may_query = any(value is connection for value in passed_on) or any(map(_QUERYING.fullmatch, names))
        return not may_query and any(map(_FETCHING.fullmatch, names))

    def _reached(self, code: str) -> Reached:
        step = read(code)
        uses_any = any(statement.may_load_any_name for statement in step.statements)
        names = step.names.union(*(statement.quoted for statement in step.statements))
        roots: dict[str, object] = {name: sys.modules[name] for name in sorted(step.names) if name in sys.modules}
        variables = visible(self._namespace)
        roots |= {name: value for name, value in variables.items() if uses_any or name in names}
        if any(magic.name.startswith("sql") for statement in step.statements for magic in statement.magics):
            roots[JUPYSQL] = servers.of_jupysql()[1]
        if any(is_a(value, "duckdb", "DuckDBPyRelation") for value in roots.values()):  # it may hide its connection
            roots |= {name: value for name, value in variables.items() if _is_duckdb(value)}
            return search(roots, is_connection, {*step.names, "sql"})  # fetching from a relation runs its query
        return search(roots, is_connection, step.names)


def _writes(foreseen: Sequence[Hazard]) -> bool:
    return any(hazard.kind == "sql" and hazard.unseen for hazard in foreseen)


# Whether a transaction is open


def _has_begun(connection: Any) -> bool:
    """Whether a client of a server takes itself to be in a transaction, even in one that has failed or is empty."""
    with suppress(Exception):
        if servers.engine_of(connection):
            return bool(connection.in_transaction())
        return servers.status(connection) == servers.FAILED or _is_in_transaction(connection)
    return False


def _is_in_transaction(connection: Any) -> bool:
    """Ask the driver, never the server. A transaction that has only read counts, and so does one that is in doubt."""
    if is_a(connection, "sqlalchemy.orm", "Session"):  # its connections are judged by themselves
        return bool(connection.new or connection.dirty or connection.deleted)
    if is_a(connection, "sqlalchemy.engine", "Connection"):
        return bool(connection.in_transaction()) and _is_in_transaction(connection.connection.dbapi_connection)
    if (status := getattr(getattr(connection, "info", None), "transaction_status", None)) is not None:
        return bool(status == servers.IN_TRANSACTION)
    for attribute in ("in_transaction", "transaction_in_progress"):
        if isinstance(flag := getattr(connection, attribute, None), bool):
            return flag
    is_a_wrapper = len(search({"": connection}, is_connection).found) > 1  # what it wraps is judged by itself
    return not (is_a_wrapper or getattr(connection, "autocommit", False) is True)


def _is_duckdb(value: object) -> bool:
    return is_a(value, "duckdb", "DuckDBPyConnection")


def _fetches_first(name: str, code: str) -> bool:
    first_use = re.search(rf"\b{name}\.(execute|sql|(fetch|df|pl\b|arrow|to_arrow))", code)
    return bool(first_use and first_use[2])


def _probe_duckdb(connection: Any, code: str) -> bool:
    """DuckDB tells only by a query. That ends an unfinished result, as a query of the step's would."""
    run = connection.execute if "execute" in read(code).names else connection.sql
    first, second = (run("select txid_current()").fetchall() for _ in range(2))
    return bool(first == second)


# The guard


def _is_fenced(connection: Any) -> bool:
    """Whether it is psycopg's connection, or SQLAlchemy's on one of those."""
    if is_a(connection, "sqlalchemy.engine", "Connection"):
        return bool(connection.dialect.driver == "psycopg")
    return servers.is_psycopg_3(connection)


@contextmanager
def _in_a_savepoint(connection: Any, audit: Audit) -> Iterator[None]:
    """A query can fail outside its fence, as rows are fetched from a stream. The transaction outlasts that too."""
    connection.pgconn.exec_(b"savepoint jazz_nb_step")
    try:
        yield
    finally:
        status = servers.status(connection)
        if status == servers.FAILED:
            connection.pgconn.exec_(b"rollback to jazz_nb_step; release jazz_nb_step")
        elif status == servers.IN_TRANSACTION and not audit.writes_sql:  # a write may have ended the savepoint
            connection.pgconn.exec_(b"release jazz_nb_step")


def _skip(verb: str, name: str) -> None:
    print(LEFT_OPEN.format(verb=verb.upper(), name=name), file=sys.stderr)


def _can_be_guarded(connection: object) -> bool:
    """Whether it is an open connection to SQLite that only this thread can use.

    On one that threads share, an authorizer could wait for the GIL while its holder waits for SQLite's lock.
    """
    if not (issubclass(type(connection), sqlite3.Connection) and _is_usable(connection)):
        return False
    with ThreadPoolExecutor(1, "jazz_nb") as other_thread:
        return not other_thread.submit(_is_usable, connection).result()


def _is_usable(connection: Any) -> bool:
    with suppress(sqlite3.ProgrammingError):
        sqlite3.Connection.cursor(connection).close()
        return True
    return False


def _writing_verb(action: int, subject: str | None, value: str | None) -> str | None:
    if action == sqlite3.SQLITE_PRAGMA:
        return "pragma" if value and not sql.only_reads(f"pragma {subject} = 1") else None
    return None if subject in _CATALOGUES else _WRITING_ACTIONS.get(action)


class _Guard:
    """The authorizer of one connection, for one step.

    It skips a COMMIT or a ROLLBACK, and does not refuse it, because a pool closes a connection that refuses one.
    """

    def __init__(self, connection: sqlite3.Connection, name: str, allow: Callable[[Hazard], bool]) -> None:
        self._connection = connection
        self._name = name
        self._allow = allow
        self._users_own: Callable[..., int] | None = None
        self._keeps_open = connection.in_transaction
        self._has_told = False
        self._of_rtrees: set[str] = set()  # their tables. A query on an R-tree prepares writes to these, and runs none

    def __enter__(self) -> None:
        # An authorizer of the user's cannot be read. It is what the connection no longer refers to afterwards.
        before = gc.get_referents(self._connection)
        self._connection.set_authorizer(self)
        after = {id(each) for each in gc.get_referents(self._connection)}
        self._users_own = next((each for each in before if id(each) not in after), None)

    def __exit__(self, *error: object) -> None:
        with suppress(sqlite3.ProgrammingError):  # the step has closed it
            self._connection.set_authorizer(self)  # or a skipped COMMIT would stay in SQLite's cache
            self._connection.set_authorizer(self._users_own)

    def __call__(self, action: int, subject: str | None, *details: str | None) -> int:
        if action in (sqlite3.SQLITE_TRANSACTION, sqlite3.SQLITE_SAVEPOINT) and self._keeps_open:
            if subject != "BEGIN" and not self._has_told:
                _skip(str(subject), self._name)
                self._has_told = True
            return sqlite3.SQLITE_IGNORE
        if action == sqlite3.SQLITE_READ and details[0] == "nodeno" and subject and subject.endswith("_node"):
            self._of_rtrees |= {subject.removesuffix("node") + part for part in ("node", "parent", "rowid")}
        verb = None if subject in self._of_rtrees else _writing_verb(action, subject, details[0])
        if verb and not self._allow(Hazard(kind="sql", subject=verb, reason=WRITES.format(name=self._name))):
            return sqlite3.SQLITE_DENY
        return self._users_own(action, subject, *details) if self._users_own else sqlite3.SQLITE_OK
