"""The tables of a database server, by SQLAlchemy's inspector. It reads the catalogue, and no rows.

It looks through a connection of its own, so the user's transaction is neither used nor ended. What it has learned of
an engine or a connection is kept for as long as that lives: first every table's name, and then the columns of those
tables that a request has suggested.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Set
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any
from weakref import WeakKeyDictionary

from jazz_nb.common import prompts
from jazz_nb.common.formatting import one_line
from jazz_nb.masking.secrets import mask
from jazz_nb.scene.deadline import Deadline
from jazz_nb.values import databases, servers

SECONDS = 5.0  # for all servers together
LONGEST_COMMENT = 200  # characters

_SYSTEM_SCHEMAS = ("information_schema", "mysql", "performance_schema", "sys")


@dataclass
class Catalogue:
    places: dict[str, tuple[str | None, str]] = field(default_factory=dict)  # a full name -> its schema and own name
    comments: dict[str, str] = field(default_factory=dict)
    columns: databases.Tables = field(default_factory=dict)


_known: WeakKeyDictionary[Any, Catalogue] = WeakKeyDictionary()


def is_known(client: Any) -> bool:
    return _holder(client) in _known


def describe(client: Any, words: Set[str], deadline: Deadline) -> str:
    """Return the server's tables, with those that the request's `words` suggest first, or why they were not read."""
    if not (find_spec("sqlalchemy") and servers.reopening(_holder(client))):
        return prompts.NOT_LOOKED_AT
    return deadline.attempt(lambda: _tables(client, words)) or prompts.SERVER_IS_SLOW.format(seconds=SECONDS)


def _holder(client: Any) -> Any:
    return servers.engine_of(client) or client


def _tables(client: Any, words: Set[str]) -> str:
    holder = _holder(client)
    try:
        catalogue = _known[holder] = _known.get(holder) or _listed(holder)
        names = databases.suggested(catalogue.places, words, catalogue.comments)
        if unread := [name for name in names[: databases.MOST_TABLES] if name not in catalogue.columns]:
            catalogue.columns |= _columns(holder, {catalogue.places[name]: name for name in unread})
    except Exception as error:  # each driver has its own
        return prompts.SERVER_REFUSED.format(why=one_line(mask(str(getattr(error, "orig", error))), LONGEST_COMMENT))
    found = {name: catalogue.columns.get(name, []) for name in names}
    comments = {name: _comment(text) for name, text in catalogue.comments.items()}
    return databases.summary(found, comments, prompts.SEARCH_A_SERVER) + prompts.COMMENTS_ARE_DATA


@contextmanager
def _inspecting(holder: Any) -> Iterator[Any]:
    """It has a pool of its own: the user's may be full, or may hand out the connection that they use."""
    import sqlalchemy

    if servers.is_libpq(holder):
        driver = "psycopg" if servers.is_psycopg_3(holder) else "psycopg2"
        engine = sqlalchemy.create_engine(f"postgresql+{driver}://", creator=servers.reopening(holder))
    else:
        engine = sqlalchemy.engine.Engine(holder.pool.recreate(), holder.dialect, holder.url)
    try:
        with engine.connect() as connection:
            yield sqlalchemy.inspect(connection)
    finally:
        engine.dispose()


def _listed(holder: Any) -> Catalogue:
    catalogue = Catalogue()
    with _inspecting(holder) as inspector:
        others = (name for name in inspector.get_schema_names() if name.lower() not in _SYSTEM_SCHEMAS)
        for schema in (None, *(name for name in others if name != inspector.default_schema_name)):
            comments = _ask(inspector.get_multi_table_comment, schema)
            for own in (*inspector.get_table_names(schema), *inspector.get_view_names(schema), *comments):
                name = f"{schema}.{own}" if schema else own
                catalogue.places[name] = schema, own
                if text := comments.get(own, {}).get("text"):
                    catalogue.comments[name] = text
    return catalogue


def _columns(holder: Any, names: dict[tuple[str | None, str], str]) -> databases.Tables:
    found: databases.Tables = {name: [] for name in names.values()}
    by_schema = defaultdict(list)
    for schema, own in names:
        by_schema[schema].append(own)
    with _inspecting(holder) as inspector:
        for schema, wanted in by_schema.items():
            primary = _ask(inspector.get_multi_pk_constraint, schema, wanted)
            foreign = _ask(inspector.get_multi_foreign_keys, schema, wanted)
            for own, columns in _ask(inspector.get_multi_columns, schema, wanted).items():
                keys = _keys(primary.get(own, {}), foreign.get(own, ()))
                found[names[schema, own]] = [_column(each, keys[each["name"]], inspector.dialect) for each in columns]
    return found


def _ask(question: Any, schema: str | None, names: list[str] | None = None) -> dict[str, Any]:
    """Ask the inspector about many tables and views at once."""
    from sqlalchemy.engine import ObjectKind

    try:
        answers = question(schema=schema, filter_names=names, kind=ObjectKind.ANY)
    except NotImplementedError:  # by this dialect
        return {}
    return {name: answer for (_, name), answer in answers.items()}


def _keys(primary: dict[str, Any], foreign: Iterable[dict[str, Any]]) -> dict[str, list[str]]:
    keys = defaultdict(list, {name: [prompts.PRIMARY_KEY] for name in primary.get("constrained_columns", ())})
    for key in foreign:
        for name, other in zip(key["constrained_columns"], key["referred_columns"], strict=False):
            keys[name].append(databases.reference(key["referred_schema"], key["referred_table"], other))
    return keys


def _column(found: dict[str, Any], keys: list[str], dialect: Any) -> str:
    kind = "" if type(found["type"]).__name__ == "NullType" else str(found["type"].compile(dialect))
    return databases.column(found["name"], kind, *keys, _comment(found.get("comment")))


def _comment(text: str | None) -> str:
    """Anyone who can make a table can write one, so it is quoted."""
    return prompts.COMMENT.format(text=one_line(mask(text), LONGEST_COMMENT)) if text else ""
