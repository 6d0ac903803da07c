"""Taps on the clients of databases and of HTTP, so that what is really sent raises an audit event first.

Theory of operation
-------------------
A connection that is open raises no event, and one that is being opened does not say what it is for. So each client is
tapped at the last place where a statement or a request is still whole, however the code had built or wrapped it:

    SQLAlchemy, with any driver; psycopg; jupysql       a statement, and its server
    urllib3 (so requests), httpx, http.client (urllib)  a method, and its host. A redirect is a request of its own

A statement's text cannot show that a function or a view writes. So on PostgreSQL a query runs behind a *fence*: in a
read-only savepoint or transaction, which is rolled back. If the server refuses it there, it is a write. A query that
fails or is stopped takes only its savepoint with it, so the transaction around it goes on. Where there can be no
fence, a query that calls a function of the user's is taken for a write.

The taps stay once they are installed, and do nothing on a thread that works for no step.
"""

import functools
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from typing import Any
from weakref import WeakKeyDictionary

from jazz_nb.analysis import sql, web
from jazz_nb.common.swap import once_imported
from jazz_nb.execution import threads
from jazz_nb.observe.audit.step import Blocked
from jazz_nb.values import servers

QUERY = "jazz_nb.query"  # with the server, and what can cancel it
STATEMENT = "jazz_nb.statement"  # one that may write: with its text too
REQUEST = "jazz_nb.request"  # with the method and the host

_READ_ONLY_VIOLATION = "25006"

_is_judged = ContextVar("is_judged", default=False)
_installed: set[object] = set()  # the modules that are tapped
_turns: WeakKeyDictionary[Any, AbstractContextManager[bool]] = WeakKeyDictionary()  # one fence at a time on each


def is_judged() -> bool:
    """Whether a tap further out has let this through. Its sockets, and the taps further in, then have no say."""
    return _is_judged.get()


@contextmanager
def _judged() -> Iterator[None]:
    token = _is_judged.set(True)
    try:
        yield
    finally:
        _is_judged.reset(token)


def _tap(owner: type, name: str, tap: Callable[..., Any]) -> None:
    """Have a step's calls of a method go to `tap`, which is given the call itself and then its arguments."""
    method = getattr(owner, name)

    @functools.wraps(method)
    def tapped(*arguments: Any, **options: Any) -> Any:
        if not threads.working_for():
            return method(*arguments, **options)
        return tap(functools.partial(method, *arguments, **options), *arguments, **options)

    setattr(owner, name, tapped)


# Statements


def _send(send: Callable[[], Any], text: str, source: str, cursor: Any, can_be_fenced: bool = False) -> Any:
    """Send a statement as a query if it is one, and otherwise as a write. An empty source is in this process."""
    connection: Any = getattr(cursor, "connection", None)
    cancellable = connection if hasattr(connection, "cancel") else cursor
    is_fenced = can_be_fenced and servers.is_libpq(connection)
    is_lazy = bool(getattr(cursor, "name", None))  # a cursor on the server runs its query only as it is fetched from
    if source:  # a pipeline, which `executemany` uses too, cannot be fenced and is there for writing
        is_query = sql.reads_a_server(text, source.partition(":")[0]) and not getattr(connection, "_pipeline", None)
        is_query = is_query and ((is_fenced and not is_lazy) or not sql.calls_own_functions(text))
    else:
        is_query = sql.only_reads(text) or sql.verb(text) == "begin"  # as SQLAlchemy's recipe for SQLite sends
    with _judged():
        if is_query:
            sys.audit(QUERY, source, cancellable)
            if not is_fenced:
                return send()
            try:
                with _turns.setdefault(connection, threading.RLock()), _fence(connection, is_lazy):
                    return send()
            except connection.DatabaseError as error:
                if error.diag.sqlstate != _READ_ONLY_VIOLATION:
                    raise
        sys.audit(STATEMENT, source, cancellable, text)
        return send()


@contextmanager
def _fence(connection: Any, keeps_a_cursor: bool) -> Iterator[None]:
    """A rollback would close a cursor on the server, so its fence is rolled back only if the query has failed."""
    if connection.autocommit and servers.status(connection) == servers.IDLE:
        begin, keep, take_back = "begin read only", "commit", "rollback"
    else:
        begin, keep = "savepoint jazz_nb; set transaction read only", "release jazz_nb"
        take_back = f"rollback to jazz_nb; {keep}"
    options = {"prepare": False} if servers.is_psycopg_3(connection) else {}
    connection.cursor().execute(begin, **options)
    try:
        yield
    finally:
        if (status := servers.status(connection)) in (servers.IN_TRANSACTION, servers.FAILED):  # else it is lost
            connection.cursor().execute(keep if keeps_a_cursor and status != servers.FAILED else take_back, **options)


def _tap_sqlalchemy(module: Any) -> None:
    def connect(call: Callable[[], Any], engine: Any, *_: object) -> Any:
        """What a pool sends to set a connection up, or to try it, is a part of connecting."""
        if not (source := servers.source_of(engine)):
            return call()
        sys.audit(QUERY, source, None)
        with _judged():
            return call()

    def execute(method: str, cursor: Any, text: str, *rest: Any) -> bool:
        """Returns whether it has sent the statement. The last of the arguments is its context."""
        if is_judged() or not threads.working_for() or not rest[-1]:
            return False
        send = functools.partial(getattr(rest[-1].dialect, method), cursor, text, *rest)
        _send(send, text, servers.source_of(rest[-1].root_connection), cursor, can_be_fenced=True)
        return True

    def keep_connection(context: Any) -> None:
        """SQLAlchemy drops a connection that was interrupted, and its transaction with it. These are still sound."""
        if isinstance(context.original_exception, Blocked):
            context.is_disconnect = False
        elif isinstance(context.original_exception, KeyboardInterrupt) and threads.working_for():
            with suppress(Exception):  # there is no connection
                status = servers.status(context.connection.connection.dbapi_connection)
                context.is_disconnect = status not in (servers.IDLE, servers.IN_TRANSACTION)

    _tap(module.engine.Engine, "raw_connection", connect)
    for method in ("do_execute", "do_execute_no_params", "do_executemany"):
        module.event.listen(module.engine.Engine, method, functools.partial(execute, method))
    module.event.listen(module.engine.Engine, "handle_error", keep_connection)


def _tap_psycopg(module: Any) -> None:
    def execute(call: Callable[[], Any], cursor: Any, query: Any, *_: object, **__: object) -> Any:
        text = query.as_string(cursor) if isinstance(query, module.sql.Composable) else query
        text = text.decode(errors="replace") if isinstance(text, bytes) else text
        if is_judged() or not isinstance(text, str):
            return call()
        return _send(call, text, servers.source_of(cursor.connection), cursor, can_be_fenced=True)

    def convert(call: Callable[[], Any], cursor: Any, *_: object, **__: object) -> Any:
        """Every other way to send one comes through here: `copy`, `stream`, `executemany` and the async ones."""
        converted = call()
        if not is_judged():
            _send(lambda: None, converted.query.decode(errors="replace"), servers.source_of(cursor.connection), cursor)
        return converted

    _tap(module.Cursor, "execute", execute)
    _tap(module.ServerCursor, "execute", execute)
    _tap(next(base for base in module.Cursor.__mro__ if base.__name__ == "BaseCursor"), "_convert_query", convert)


def _tap_jupysql(module: Any) -> None:
    def execute(call: Callable[[], Any], own: Any, query: str, *_: object, **__: object) -> Any:
        """It uses SQLAlchemy, unless it was given a driver's connection."""
        if servers.is_psycopg_3(own._connection):
            return call()
        return _send(call, query, servers.source_of(own._connection), own._connection)

    _tap(module.DBAPIConnection, "raw_execute", execute)


# Requests


def _request(method: str, host: str, port: int | None, target: str = "") -> AbstractContextManager[None]:
    """Announce one, to be sent in the block. `target` is a whole address if the host is only a proxy."""
    name = f"[{host}]" if ":" in host and not host.startswith("[") else host
    address = target if target.lower().startswith("http") else f"http://{name}:{port or 80}"
    sys.audit(REQUEST, method.upper(), web.host_of(address) or name)
    return _judged()


def _tap_http_client(module: Any) -> None:
    def put_request(call: Callable[[], Any], client: Any, method: str, url: str, *_: object, **__: object) -> Any:
        if is_judged():
            return call()
        with _request(method, client._tunnel_host or client.host, client._tunnel_port or client.port, url):
            return call()

    _tap(module.HTTPConnection, "putrequest", put_request)


def _tap_urllib3(module: Any) -> None:
    def open_url(call: Callable[[], Any], pool: Any, method: str, url: str, *_: object, **__: object) -> Any:
        with _request(method, pool.host, pool.port, url if pool.proxy else ""):
            return call()

    _tap(module.HTTPConnectionPool, "urlopen", open_url)


def _tap_httpx(module: Any) -> None:
    def handle(call: Callable[[], Any], transport: Any, request: Any) -> Any:
        with _request(request.method, request.url.host, request.url.port):
            return call()

    async def handle_async(call: Callable[[], Any], transport: Any, request: Any) -> Any:
        with _request(request.method, request.url.host, request.url.port):
            return await call()

    _tap(module.HTTPTransport, "handle_request", handle)
    _tap(module.AsyncHTTPTransport, "handle_async_request", handle_async)


_TAPS = {
    "sqlalchemy": _tap_sqlalchemy,
    "psycopg": _tap_psycopg,
    "sql.connection": _tap_jupysql,
    "http.client": _tap_http_client,
    "urllib3": _tap_urllib3,
    **dict.fromkeys(("httpx", "httpx2"), _tap_httpx),
}


def tapped() -> AbstractContextManager[None]:
    """Tap the clients that are loaded, and those that the block imports."""
    return once_imported(dict.fromkeys(_TAPS, _install))


def _install(module: Any) -> None:
    with suppress(AttributeError):  # another thread is still importing it, or it is a module of the user's
        if module not in _installed:
            _TAPS[module.__name__](module)
            _installed.add(module)
