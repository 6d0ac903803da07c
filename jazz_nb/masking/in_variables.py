"""Looks for secrets where settings are kept, so that they are masked even when they are printed without their label.

    when the user has had the kernel   in all variables
    before a step's output is masked   in the variables that its code names, if they have been bound anew
    before a value is saved            in that

Settings are short texts, small containers and objects' attributes. Of the user's data, only the columns that are named
as secrets count. The search runs none of a value's code, and covers a bounded part of each.
"""

import sqlite3
import sys
from collections import Counter, deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from itertools import chain
from types import FunctionType, MemberDescriptorType, ModuleType
from typing import Any

from jazz_nb import masking
from jazz_nb.common.decoding import decode
from jazz_nb.masking import names, secrets, shapes
from jazz_nb.values import kinds, servers

LONGEST_TEXT = 1 << 15  # characters, of all the texts in one variable
CHARACTERS_A_PART = 100  # so a variable is searched in about 300 parts
MOST_ITEMS = 300
DEEPEST = 8
MOST_ALIKE = 10  # secrets under one name. More than that are a column of records
MOST_ROWS = 100_000  # at each end of a column

_NO_SETTINGS = (type, ModuleType, FunctionType)
_NO_TEXT = frozenset({int, float, bool, complex, type(None)})


def notice(variables: Mapping[str, Any], beside: Mapping[str, Any] | None = None) -> None:
    """Hold the secrets in these variables. `beside` is their namespace, whose data may show that a text is none."""
    for name, value in variables.items():
        with suppress(Exception):  # any object can be in a namespace, and another thread may be changing it
            found, cells = search(name, value)
            secrets.hold([each for each in found if not _is_from_data(each, beside or variables)], cells)


def holds_a_secret(name: str, value: object) -> bool:
    """It does even if the secret is too plain to be masked everywhere."""
    with suppress(Exception):
        return any(search(name, value)) or any(names.is_secret(*each) for each in _parts(name, value, LONGEST_TEXT)[0])
    return True


def lookout(namespace: Mapping[str, Any], used: Iterable[str]) -> Callable[[], None]:
    """Return what looks in the variables that a step uses. It may load a secret and print it at once."""
    looked_at = dict.fromkeys(used, 0)  # a name -> the id of its value

    def look() -> None:
        for name, known in looked_at.items():
            if id(value := namespace.get(name)) != known:
                looked_at[name] = id(value)
                notice({name: value}, namespace)

    return look


def search(name: str, value: object, room: int = LONGEST_TEXT) -> tuple[list[masking.Secret], list[object]]:
    """Return the secrets of a value's settings, and the cells of its columns of secrets."""
    texts, cells = _parts(name, value, room)
    found = dict.fromkeys(each for label, text in texts for each in masking.held_by(label, text))
    alike = Counter(each.label for each in found)
    cells += [each.value for each in found if alike[each.label] > MOST_ALIKE and names.labels_a_column(each.label)]
    # Those of the environment count too, since the next kernel's may lack them.
    known = secrets.masker().present("\n".join(text for _, text in texts))
    few = [each for each in found if alike[each.label] <= MOST_ALIKE]
    return [*few, *(masking.Secret("", each) for each, variable in known.items() if variable)], cells


def _parts(name: str, value: object, room: int) -> tuple[list[tuple[str, str]], list[object]]:
    """Return a value's texts, each with the name of the variable, key or attribute that holds it, and its cells."""
    texts, cells = [], []
    due: deque[tuple[str, Any, int]] = deque([(name, _own_attributes(value) or value, 0)])
    parts = room // CHARACTERS_A_PART
    while due:
        label, part, depth = due.popleft()
        if type(part) in (str, bytes):
            if shapes.SHORTEST <= len(part) <= room:
                room -= len(part)
                texts.append((label, part if type(part) is str else decode(part).text))
        elif depth < DEEPEST and parts > 0 and type(part) not in _NO_TEXT:
            cells += cells_of(part, label)
            inner = _inside(label, part)
            parts -= len(inner)
            due.extend((key, item, depth + 1) for key, item in inner)
    return texts, cells


def _is_from_data(found: masking.Secret, namespace: Mapping[str, Any]) -> bool:
    """Whether it is one of many, as `token` is after `for token in tokens`, or in a row that was taken from a table."""
    if names.label_of(found.label) != "vague" or found.value in secrets.masker().known:
        return False
    values = list(namespace.values())
    lists = (_ends(each) for each in values if type(each) in (list, tuple) and len(each) > MOST_ALIKE)
    columns = (_column(each, found.label) for each in values if found.label in _headings(each))
    return any(type(cell) is str and cell == found.value for cells in chain(lists, columns) for cell in cells)


def cells_of(data: Any, label: str = "") -> list[object]:
    """Return the secrets in a table, a list of records, or a column that stands by itself under `label`."""
    is_a_series = kinds.is_a(data, "pandas", "Series") or kinds.is_a(data, "polars", "Series")
    if is_a_series or (type(data) in (list, tuple) and not names.KEYRING.search(label)):
        for name in filter(names.labels_a_column, (label.removesuffix("s"), str(data.name) if is_a_series else "")):
            return names.secrets_under(name, _ends(data))
    if kinds.is_a(data, "pandas", "DataFrame") and any(map(names.labels_a_column, map(str, data.index.names))):
        data = data.reset_index(allow_duplicates=True)
    wanted = (each for each in _headings(data) if type(each) is str and names.labels_a_column(each))
    return [cell for each in wanted for cell in names.secrets_under(each, _column(data, each))]


def _headings(data: Any) -> Iterable[object]:
    if kinds.is_a(data, "pandas", "DataFrame") or kinds.is_a(data, "polars", "DataFrame"):
        return list(data.columns)
    if kinds.is_a(data, "numpy", "ndarray"):
        return data.dtype.names or ()
    if kinds.is_a(data, "pyarrow", "Table"):
        return list(data.column_names)
    return _record(data[0]) if type(data) in (list, tuple) and data else ()


def _column(data: Any, name: str) -> list[object]:
    return [_record(row).get(name) for row in _ends(data)] if type(data) in (list, tuple) else _ends(data[name])


def _record(row: Any) -> dict[Any, Any]:
    if type(row) is sqlite3.Row:
        return dict(row)
    if issubclass(type(row), tuple) or kinds.is_a(row, "sqlalchemy.engine", "Row"):
        return dict(zip(getattr(row, "_fields", ()), row, strict=False))
    return row if type(row) is dict else {}


def _ends(column: Any) -> list[object]:
    rows = column.iloc if kinds.is_a(column, "pandas", "Series") else column
    ends = rows[:MOST_ROWS], rows[max(MOST_ROWS, len(column) - MOST_ROWS) :]
    if kinds.is_a(column, "pyarrow", "ChunkedArray"):
        return [cell for end in ends for cell in end.to_pylist()]
    return [cell for end in ends for cell in (end.tolist() if hasattr(end, "tolist") else end)]


def _inside(label: str, part: Any) -> list[tuple[str, Any]]:
    kind = type(part)
    if kind in (dict, list, tuple) and len(part) <= MOST_ALIKE and names.KEYRING.search(label):
        items: Iterable[tuple[Any, Any]] = part.items() if kind is dict else enumerate(part)
        return [(key if type(key) is str and names.label_of(key) else "app_key", item) for key, item in items]
    if issubclass(kind, dict):
        items = dict.items(part) if dict.__len__(part) <= MOST_ITEMS else ()
        named = dict.get(part, "name")  # as in `{"name": "DB_PASSWORD", "value": …}`
        labels = {"value": named if type(named) is str else ""}
        return [(labels.get(key, key) if type(key) is str else "", item) for key, item in items]
    if issubclass(kind, tuple) and (fields := getattr(kind, "_fields", None)):
        return list(zip(fields, tuple.__iter__(part), strict=False))
    if kind is tuple and label.lower().endswith(("auth", "credentials", "creds")) and len(part) == 2:
        is_a_report = any(type(each) in (int, float) or (type(each) is str and shapes.is_data(each)) for each in part)
        return [(label if is_a_report else "password", part[1])]
    if kind in (list, tuple):
        return [("", item) for item in part] if len(part) <= MOST_ITEMS else []
    if servers.is_libpq(part) and not part.closed:  # its password is kept in native code
        return [("password", part.info.password)]
    if kinds.is_a(part, "ipywidgets", "Password"):
        return [("password", part.value)]
    if issubclass(kind, _NO_SETTINGS) or kinds.is_table(part):
        return []
    with suppress(AttributeError):
        return _inside(label, object.__getattribute__(part, "__dict__"))
    with suppress(AttributeError):
        slots = vars(kind).items() if "__slots__" in vars(kind) else ()
        return [(name, slot.__get__(part)) for name, slot in slots if type(slot) is MemberDescriptorType]
    return []


def _own_attributes(value: Any) -> dict[str, Any]:
    """Return what a class or a module holds, such as `settings.py`, unless it is a library's."""
    if not issubclass(type(value), type | ModuleType):
        return {}
    module = value if type(value) is ModuleType else sys.modules.get(value.__module__)
    about = getattr(module, "__dict__", {})
    if about.get("__name__") != "__main__" and str(about.get("__file__")).startswith((sys.prefix, sys.base_prefix)):
        return {}
    return {name: item for name, item in vars(value).items() if not name.startswith("__")}
