"""Handles: values that stand for something outside themselves, such as a connection, a thread or an open file.

A handle has no content that could be compared, or held and put back. So it is judged by what is done through it.
"""

import builtins
import functools
import gc
import io
import sys
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice
from types import FrameType, FunctionType, ModuleType
from typing import Any

from jazz_nb.common.libraries import is_library_file
from jazz_nb.values import kinds
from jazz_nb.values.adapters import once_per_type

# The libraries of databases and of other servers. Their clients, sessions and cursors are handles.
IN_PROCESS = "duckdb sqlite sqlite3"
SERVERS = """aiosqlite asyncpg clickhouse_connect clickhouse_driver cx_Oracle databricks google.cloud.bigquery ibis
    mysql MySQLdb oracledb psycopg psycopg2 pymssql pymysql pyodbc pyspark snowflake sqlalchemy.engine
    sqlalchemy.orm.session trino"""
REMOTES = """aiohttp anthropic azure boto3 botocore distributed docker elasticsearch ftplib gcsfs google grpc
    http.client httpx huggingface_hub imaplib kafka kubernetes openai paramiko pymongo redis requests s3fs slack_sdk
    smtplib socket urllib.request urllib3 webbrowser websocket websockets xmlrpc"""

_OF_THE_PROCESS = """asyncio concurrent.futures dbm h5py mmap multiprocessing pyarrow.parquet shelve sqlalchemy.pool
    subprocess tarfile tempfile thread threading zipfile"""
_RESULTS = ("Error", "Exception", "Response", "Row", "CompletedProcess", "Info")  # endings of class names

MOST_OBJECTS = 3_000  # for each value. The nearest come first
MOST_ITEMS = 200  # of one container

_CONTAINERS: tuple[Any, ...] = (list, tuple, set, deque)


def is_handle(value: object) -> bool:
    """Goes by the value's type, so none of its code runs."""
    return _is_handle(type(value))


@once_per_type
def is_connection(kind: type) -> bool:
    """Whether the class can run a query and end a transaction, as a connection of the DB-API or of SQLAlchemy does."""
    methods = {name for base in kind.__mro__ for name in vars(base)}
    return {"commit", "rollback"} <= methods and not methods.isdisjoint(("cursor", "execute"))


def is_database(value: object) -> bool:
    return is_connection(type(value)) or kinds.is_a(value, "sqlalchemy.engine", "Engine")


def is_in(module: str, libraries: str) -> bool:
    """Whether the module is one of these, or a part of one."""
    return f"{module.lstrip('_')}.".startswith(_prefixes(libraries))


def is_result_class(class_name: str) -> bool:
    """Whether a client's library uses this class for results, which are plain data and not handles."""
    return class_name.endswith(_RESULTS)


@once_per_type
def _is_handle(kind: type) -> bool:
    if is_connection(kind):
        return True
    if issubclass(kind, io.IOBase):
        return not issubclass(kind, io.StringIO | io.BytesIO)
    if issubclass(kind, type | dict | list | tuple) or is_result_class(kind.__name__):
        return False
    libraries = f"{IN_PROCESS} {SERVERS} {REMOTES} {_OF_THE_PROCESS}"
    return any(is_in(str(base.__module__), libraries) for base in kind.__mro__)


@functools.lru_cache(maxsize=256)
def _prefixes(libraries: str) -> tuple[str, ...]:
    return tuple(f"{library}." for library in libraries.split())


@dataclass
class Reached:
    found: list[tuple[str, Any]] = field(default_factory=list)  # each object, after the name that leads to it
    names: set[str] = field(default_factory=set)  # all that the code, and the user's functions on the way, mention


def search(roots: Mapping[str, object], is_wanted: Callable[[type], bool], names: Iterable[str] = ()) -> Reached:
    """Find the handles of some kind that code can get at, given the values that it names. None of their code is run.

    The search follows what the garbage collector knows: items, attributes, closures and defaults. It also follows the
    globals that the user's own functions mention. A library's modules and classes lead everywhere, and are not entered.
    """
    reached = Reached(names=set(names))
    met: dict[int, object] = {}  # keeps each object, or its id could be used again
    for name, root in roots.items():
        queue = [root]
        for thing in queue:
            if id(thing) in met:
                continue
            met[id(thing)] = thing
            if is_wanted(type(thing)):
                reached.found.append((name, thing))
            if len(queue) < MOST_OBJECTS:
                queue += (part for part in _parts(thing, reached.names) if type(part) not in kinds.ATOMS)
    return reached


def _parts(thing: Any, names: set[str]) -> Iterable[object]:
    kind = type(thing)
    if kind is dict:
        is_of_globals = "__builtins__" in thing or thing is vars(builtins)
        return () if is_of_globals else [*islice(thing.values(), MOST_ITEMS)]
    if kind in _CONTAINERS:
        return [*islice(thing, MOST_ITEMS)]
    if kind is FunctionType and not is_library_file(thing.__code__.co_filename):
        mentioned = kinds.names_used(thing.__code__)
        names |= mentioned
        used = [scope.get(name) for scope in (thing.__globals__, sys.modules) for name in sorted(mentioned)]
        return [*used, *gc.get_referents(thing)]
    if issubclass(kind, ModuleType):
        return _of_module(thing)
    if issubclass(kind, type):
        return [*vars(thing).values(), *thing.__bases__] if kinds.is_own_class(thing) else ()
    if kinds.is_a(thing, "sqlalchemy.orm", "InstanceState"):  # a row of the ORM loads through its session
        return [thing.session]
    if kinds.is_a(thing, "sqlalchemy.pool", "QueuePool"):  # nobody is using what it holds, but it may get the user's
        return [thing._creator]
    is_a_figure = kinds.is_a(thing, "matplotlib.artist", "Artist")  # thousands of objects, and none that code would use
    return () if kind is FrameType or kinds.is_table(thing) or is_a_figure else gc.get_referents(thing)[-MOST_ITEMS:]


def _of_module(module: Any) -> Iterable[object]:
    name = vars(module).get("__name__")
    if name == "duckdb":  # its functions work on a connection of the module's own
        return [module.default_connection()]
    return [*vars(module).values()] if kinds.is_users_module(name) else ()
