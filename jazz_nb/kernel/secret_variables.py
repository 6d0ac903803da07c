"""Looks for secrets where settings are kept, so that they are masked even when they are printed without their label.

    when the user has had the kernel   in all variables
    before a step                      in the files of settings that its code names
    before each output of a step       in the variables that its code names, if they have been bound anew
    before a value or a file is saved  in that

Settings are short texts, small containers and objects' attributes. Tables, long texts and long lists are the user's
data. The search runs none of a value's code, and covers a bounded part of each.
"""

import re
import sys
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePath
from types import FunctionType, MemberDescriptorType, ModuleType
from typing import Any

from jazz_nb.core import masking
from jazz_nb.core.events import Json
from jazz_nb.core.masking import names, shapes
from jazz_nb.kernel import kinds
from jazz_nb.runtime import secrets
from jazz_nb.runtime.ports import Sink

LONGEST_TEXT = 1 << 15  # characters, of all the texts in one variable
MOST_PARTS = 300  # of one variable
LONGEST_COMMAND = 1_000
DEEPEST = 6
MOST_ALIKE = 10  # secrets under one name. More than that are a column of records
MOST_ROWS = 100_000  # that are searched for a text
MOST_LOOKS = 200  # in one step

_NO_SETTINGS = (type, ModuleType, FunctionType)
_SETTINGS_FILE = re.compile(r"(?i)(\.(env(\.\w+)?|ya?ml|toml|ini|cfg|conf|cnf|json|properties|tf|tfvars)|credentials)$")
_KEYRING = re.compile(r"(?i)(api_?keys|secrets)$")  # its items have no label of their own
_NO_TEXT = frozenset({int, float, bool, complex, type(None)})


def notice(variables: Mapping[str, Any], beside: Mapping[str, Any] | None = None) -> None:
    """Hold the secrets in these variables. `beside` is their namespace, whose data may show that a text is none."""
    for name, value in variables.items():
        with suppress(Exception):  # any object can be in a namespace, and another thread may be changing it
            texts = list(_texts(name, value))
            if texts and masking.may_hold_any(texts):
                found = dict.fromkeys(each for label, text in texts for each in masking.held_by(label, text))
                alike = Counter(each.label for each in found)
                few = (each for each in found if alike[each.label] <= MOST_ALIKE)
                secrets.hold([each for each in few if not _is_from_data(each, beside or variables)], name)


def notice_files(texts: Iterable[object]) -> None:
    """Look in the files of settings that these texts or paths name, alone or in a command."""
    for text in (str(each) for each in texts if type(each) is str or issubclass(type(each), PurePath)):
        words = {text, *re.split(r"[\s;|<>'\"]+", text)} if len(text) <= LONGEST_COMMAND else ()
        for name in filter(_SETTINGS_FILE.search, words):
            with suppress(OSError, ValueError, RuntimeError):
                path = Path(name).expanduser()
                if path.is_file() and path.stat().st_size <= LONGEST_TEXT:
                    notice_file(name, path.read_bytes())


def notice_file(name: str, content: bytes) -> None:
    notice({f"the file {name}": [content]})  # in a list, since a file's name is no label


def _is_from_data(found: masking.Secret, namespace: Mapping[str, Any]) -> bool:
    """Whether it is one of many, as `token` is after `for token in tokens`, or in a row that was taken from a table."""
    if names.label_of(found.label) in (None, names.Label.SURE) or found.value in secrets.unsavable():
        return False
    return any(found.value in _column(value, found.label) for value in list(namespace.values()))


def _column(data: Any, label: str) -> list[str]:
    """Return the texts of a long list, or those that a table or a list of records has under this name."""
    cells: Iterable[object] = ()
    if type(data) in (list, tuple) and len(data) > MOST_ALIKE:
        cells = (dict.get(item, label) if type(item) is dict else item for item in data[:MOST_ROWS])
    elif kinds.is_a(data, "pandas", "DataFrame") or kinds.is_a(data, "polars", "DataFrame"):
        with suppress(Exception):  # it has no such column
            cells = data[label].head(MOST_ROWS).to_list()
    return [cell for cell in cells if type(cell) is str]


def _texts(name: str, value: object) -> Iterator[tuple[str, str]]:
    """Yield the texts in a value, each with the name of the variable, key or attribute that holds it."""
    due: deque[tuple[str, Any, int]] = deque([(name, _own_attributes(value) or value, 0)])
    parts = MOST_PARTS
    room = LONGEST_TEXT
    while due:
        label, part, depth = due.popleft()
        if type(part) in (str, bytes):
            if shapes.SHORTEST <= len(part) <= room:
                room -= len(part)
                yield label, part if type(part) is str else part.decode("utf-8-sig", "replace")
        elif depth < DEEPEST and parts > 0 and type(part) not in _NO_TEXT:
            inner = _inside(label, part)
            parts -= len(inner)
            due.extend((key, item, depth + 1) for key, item in inner)


def _inside(label: str, part: Any) -> list[tuple[str, Any]]:
    kind = type(part)
    if kind in (dict, list, tuple) and len(part) <= MOST_ALIKE and _KEYRING.search(label):
        items: Iterable[tuple[Any, Any]] = part.items() if kind is dict else enumerate(part)
        return [(key if type(key) is str and names.label_of(key) else "app_key", item) for key, item in items]
    if issubclass(kind, dict):
        items = dict.items(part) if dict.__len__(part) <= MOST_PARTS else ()
        return [(key if type(key) is str else "", item) for key, item in items]
    if issubclass(kind, tuple) and (fields := getattr(kind, "_fields", None)):
        return list(zip(fields, tuple.__iter__(part), strict=False))
    if kind is tuple and label.lower().endswith(("auth", "credentials", "creds")) and len(part) == 2:
        is_a_report = any(type(each) in (int, float) or (type(each) is str and shapes.is_data(each)) for each in part)
        return [(label if is_a_report else "password", part[1])]
    if kind in (list, tuple):
        return [("", item) for item in part] if len(part) <= MOST_PARTS else []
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


class NoticingSink:
    """Implements `runtime.ports.Sink`. A step may load a secret and print it, so this looks before each output."""

    def __init__(self, sink: Sink, namespace: Mapping[str, Any], names: Iterable[str]) -> None:
        self._sink = sink
        self._namespace = namespace
        self._looked_at = dict.fromkeys(names, 0)  # a name that the step uses -> the id of its value
        self._looks = MOST_LOOKS
        self.remark = sink.remark
        self.clear = sink.clear

    def stream(self, name: str, text: str) -> None:
        self._look()
        self._sink.stream(name, text)

    def value(self, data: Json, metadata: Json) -> None:
        self._look()
        self._sink.value(data, metadata)

    def display(self, data: Json, metadata: Json, display_id: str | None = None, update: bool = False) -> None:
        self._look()
        self._sink.display(data, metadata, display_id, update)

    def error(self, name: str, message: str, traceback: str) -> None:
        self._look()
        self._sink.error(name, message, traceback)

    def _look(self) -> None:
        if self._looks <= 0:
            return
        self._looks -= 1
        for name, known in self._looked_at.items():
            if id(value := self._namespace.get(name)) != known:
                self._looked_at[name] = id(value)
                notice({name: value}, self._namespace)
