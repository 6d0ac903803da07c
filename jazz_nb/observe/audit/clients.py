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
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from jazz_nb.analysis import sql, web
from jazz_nb.common.swap import once_imported
from jazz_nb.execution import threads
from jazz_nb.observe.audit.step import Blocked
from jazz_nb.values import servers

QUERY = "jazz_nb.query"  # with the server, and what can cancel it
STATEMENT = "jazz_nb.statement"  # one that may write: with its text too
REQUEST = "jazz_nb.request"  # with the method and the host

_READ_ONLY_VIOLATION = "25006"
_BEGIN_ALONE, _END_ALONE = "begin read only", "rollback"
_BEGIN_INSIDE = "savepoint jazz_nb; set transaction read only"
_END_INSIDE = "rollback to savepoint jazz_nb; release savepoint jazz_nb"

_is_judged = ContextVar("is_judged", default=False)
_installed: set[object] = set()  # the modules that are tapped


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
    # A cursor on the server runs its query only as it is fetched from, and a pipeline waits for no answer.
    is_fenced = can_be_fenced and servers.is_libpq(connection)
    is_fenced = is_fenced and not (getattr(cursor, "name", None) or getattr(connection, "_pipeline", None))
    if not source:
        is_query = sql.only_reads(text) or sql.verb(text) == "begin"  # as SQLAlchemy's recipe for SQLite sends
    else:
        is_query = sql.reads_a_server(text, source.partition(":")[0]) and (
            is_fenced or not sql.calls_own_functions(text)
        )
    with _judged():
        if is_query:
            sys.audit(QUERY, source, cancellable)
            if not is_fenced:
                return send()
            try:
                with _fence(connection):
                    return send()
            except connection.DatabaseError as error:
                if error.diag.sqlstate != _READ_ONLY_VIOLATION:
                    raise
        sys.audit(STATEMENT, source, cancellable, text)
        return send()


@contextmanager
def _fence(connection: Any) -> Iterator[None]:
    is_alone = connection.autocommit and servers.status(connection) == servers.IDLE
    connection.cursor().execute(_BEGIN_ALONE if is_alone else _BEGIN_INSIDE)
    try:
        yield
    finally:
        if servers.status(connection) in (servers.IN_TRANSACTION, servers.FAILED):  # else it is lost
            connection.cursor().execute(_END_ALONE if is_alone else _END_INSIDE)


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
        _send(send, text, servers.source_of(rest[-1].root_connection), cursor, method != "do_executemany")
        return True

    def keep_connection(context: Any) -> None:
        """SQLAlchemy drops a connection that was interrupted, and its transaction with it. These are still sound."""
        error = context.original_exception
        with suppress(Exception):  # there is no connection
            is_cancelled = isinstance(error, KeyboardInterrupt) and bool(threads.working_for())
            status = is_cancelled and servers.status(context.connection.connection.dbapi_connection)
            if isinstance(error, Blocked) or (is_cancelled and status in (servers.IDLE, servers.IN_TRANSACTION)):
                context.is_disconnect = False

    _tap(module.engine.Engine, "raw_connection", connect)
    for method in ("do_execute", "do_execute_no_params", "do_executemany"):
        module.event.listen(module.engine.Engine, method, functools.partial(execute, method))
    module.event.listen(module.engine.Engine, "handle_error", keep_connection)


def _tap_psycopg(module: Any) -> None:
    def execute(call: Callable[[], Any], cursor: Any, query: Any, *_: object, **__: object) -> Any:
        text = query.as_string(cursor) if isinstance(query, module.sql.Composable) else query
        if is_judged() or not isinstance(text, str):
            return call()
        return _send(call, text, _source(cursor), cursor, can_be_fenced=True)

    def convert(call: Callable[[], Any], cursor: Any, *_: object, **__: object) -> Any:
        """Every other way to send one comes through here: `copy`, `stream`, `executemany` and the async ones."""
        converted = call()
        if not is_judged():
            _send(lambda: None, converted.query.decode(errors="replace"), _source(cursor), cursor)
        return converted

    def _source(cursor: Any) -> str:
        info = cursor.connection.info
        return servers.source_at("postgresql", info.host, info.port, info.dbname)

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


def _announce(method: str, host: str, port: int | None, target: str = "") -> None:
    """`target` is what the request asks for. That is a whole address, if the host is only a proxy."""
    name = f"[{host}]" if ":" in host and not host.startswith("[") else host
    address = target if target.lower().startswith("http") else f"http://{name}:{port or 80}"
    sys.audit(REQUEST, method.upper(), web.host_of(address) or name)


def _tap_http_client(module: Any) -> None:
    def put_request(call: Callable[[], Any], connection: Any, method: str, url: str, *_: object, **__: object) -> Any:
        if not is_judged():
            is_tunnel = connection._tunnel_host
            place = (
                (connection._tunnel_host, connection._tunnel_port) if is_tunnel else (connection.host, connection.port)
            )
            _announce(method, *place, url)
        return call()

    _tap(module.HTTPConnection, "putrequest", put_request)


def _tap_urllib3(module: Any) -> None:
    def open_url(call: Callable[[], Any], pool: Any, method: str, url: str, *_: object, **__: object) -> Any:
        _announce(method, pool.host, pool.port, url if pool.proxy else "")
        with _judged():
            return call()

    _tap(module.HTTPConnectionPool, "urlopen", open_url)


def _tap_httpx(module: Any) -> None:
    def handle(call: Callable[[], Any], transport: Any, request: Any) -> Any:
        _announce(request.method, request.url.host, request.url.port)
        with _judged():
            return call()

    async def handle_async(call: Callable[[], Any], transport: Any, request: Any) -> Any:
        _announce(request.method, request.url.host, request.url.port)
        with _judged():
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
