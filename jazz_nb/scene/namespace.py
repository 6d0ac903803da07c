"""A line for each variable: its type and shape, its columns, keys or value, and who made it."""

from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from itertools import islice
from typing import Any

from jazz_nb.common import prompts, template
from jazz_nb.common.shell import Namespace
from jazz_nb.guards.approval import Permit
from jazz_nb.masking.names import is_private
from jazz_nb.record.hazards import is_waived, read_of
from jazz_nb.scene import schemas
from jazz_nb.scene.deadline import Deadline
from jazz_nb.values import databases, handles, kinds, servers, variables
from jazz_nb.values.adapters import adapter_for

MOST_KEYS = 12
LONGEST_NUMBER = 40  # characters

_NUMBERS = (bool, int, float, complex, Decimal, Fraction)


def descriptions(
    namespace: Namespace, users: Set[str], request: str, deadline: Deadline, permit: Permit
) -> Iterator[str]:
    """Yield a line for each variable: those that the request names, then tables, then the rest, newest first.

    A server is asked for its tables if a request has named its connection, or a rule allows reading it.
    """
    words = template.words_in(request)
    for_servers = Deadline(schemas.SECONDS)

    def describe_any(value: Any, is_wanted: bool, is_secret: bool = False) -> str:
        if not (handles.is_database(value) and (source := servers.source_of(value))):
            return describe(value, is_secret, deadline, words)
        may_look = is_wanted or schemas.is_known(value) or is_waived(read_of("select", source), permit.rules)
        tables = schemas.describe(value, words, for_servers) if may_look else prompts.NOT_LOOKED_AT
        return prompts.SERVER.format(kind=variables.type_name(type(value)), source=source, tables=tables)

    public = {name: value for name, value in variables.visible(namespace).items() if not name.startswith("_")}
    modules = {name: value for name, value in public.items() if kinds.is_module(value)}
    yield from _modules(modules)
    found = {name: value for name, value in public.items() if name not in modules}
    secrets = {id(value) for name, value in found.items() if is_private(name)}
    alias, of_jupysql = servers.of_jupysql()
    if of_jupysql and "get_ipython" in namespace:  # so these are the notebook's own variables
        is_wanted = permit.everything or not words.isdisjoint((alias, "sql", "SQL"))  # it has no variable to name
        yield f"- {prompts.JUPYSQL}: {describe_any(of_jupysql, is_wanted)}"
    first_names: dict[int, str] = {}
    newest_first = reversed(found)
    for name in sorted(newest_first, key=lambda name: (name not in words, not variables.is_eager(found[name]))):
        value = found[name]
        first = first_names.setdefault(id(value), name)
        if first != name and kinds.has_identity(value):
            text = prompts.ALIAS.format(name=first)
        else:
            is_secret = is_private(name) or (id(value) in secrets and not _is_shared(value))
            text = describe_any(value, name in words, is_secret)
        yield f"- {name if name in users else prompts.AGENTS_OWN.format(name=name)}: {text}"


def _modules(modules: Namespace) -> Iterator[str]:
    if modules:
        names = (
            name if name == module.__name__ else f"{module.__name__} as {name}" for name, module in modules.items()
        )
        yield f"- imported: {', '.join(names)}"
    for name, module in modules.items():
        if module.__name__ == "duckdb":  # its functions work on a database of the module's own
            with suppress(Exception):
                if tables := databases.tables(module.default_connection()):
                    yield f"- {name}: {databases.summary(tables)}"


def describe(value: Any, is_secret: bool, deadline: Deadline, words: Set[str] = frozenset()) -> str:
    with suppress(Exception):  # any object can be in a namespace, such as a connection that is closed
        kind = variables.type_name(type(value)).lstrip("_")  # DuckDB's classes come from `_duckdb`
        if value is None:
            return "None"
        if type(value) in _NUMBERS or kinds.is_a(value, "numpy", "number", "bool_"):
            return f"{kind} {prompts.MASKED}" if is_secret else _number(kind, value)
        if issubclass(type(value), dict) and not is_secret and (keys := _keys(value)):
            return f"{variables.describe(value)}, keys {keys}"
        if (tables := databases.tables(value)) is not None:
            dialect = f" to {engine.dialect.name}" if (engine := servers.engine_of(value)) else ""
            ordered = {name: tables[name] for name in databases.suggested(tables, words)}
            return f"{kind}{dialect}, {databases.summary(ordered)}"
        if columns := _lazy_columns(value, deadline):
            return f"{kind}, {prompts.COLUMNS.format(names=columns)}"
    return variables.describe(value, variables.label)


def _number(kind: str, value: object) -> str:
    text = str(value)
    return f"{kind} {text}" if len(text) <= LONGEST_NUMBER else kind


def _keys(mapping: dict[Any, Any]) -> str:
    """List a dict's first few keys, if they are plain. The `repr` of any other key could run code."""
    keys: Sequence[object] = list(islice(dict.keys(mapping), MOST_KEYS))
    if not all(type(key) in kinds.ATOMS for key in keys):
        return ""
    more = ", …" if dict.__len__(mapping) > MOST_KEYS else ""
    return ", ".join(map(variables.label, keys)) + more


def _is_shared(value: object) -> bool:
    """Whether Python has only one object for this value, so that two names for it need have nothing in common."""
    return isinstance(value, int) and -5 <= value <= 256


def _lazy_columns(value: Any, deadline: Deadline) -> str | None:
    """Read them from a lazy frame's plan, which is not run. None if that needs the network or the user's code."""
    adapter = adapter_for(type(value))
    layout = deadline.attempt(lambda: adapter.describe(value)) if adapter and adapter.is_lazy else None
    return variables.column_list(layout.names, layout.dtypes) if layout and layout.names else None
