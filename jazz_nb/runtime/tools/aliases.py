"""Other names for the parameters that a provider would refuse, such as `$top`, `tags[]` or `größe`.

One such name, in one tool, fails every request: https://github.com/anthropics/claude-code/issues/79418
"""

import re
from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any

from jazz_nb.core.events import Json

_PLAIN = re.compile(r"[A-Za-z0-9_.-]{1,64}")
_VALUES = ("default", "const", "enum", "examples")  # these hold data, and no schema


def choose(schema: Json) -> dict[str, str]:
    """Return an alias for each name that needs one. None is a name that the schema has already."""
    names = list(dict.fromkeys(_names(schema)))
    taken = set(names)
    found = {}
    for name in (name for name in names if not _PLAIN.fullmatch(name)):
        stem = re.sub(r"[^A-Za-z0-9_.-]", "_", name)[:60] or "_"
        candidates = (f"{stem}{number if number > 1 else ''}" for number in count(1))
        found[name] = next(alias for alias in candidates if alias not in taken)
        taken.add(found[name])
    return found


def in_schema(node: Any, aliases: Mapping[str, str]) -> Any:
    if not isinstance(node, dict):
        return [in_schema(item, aliases) for item in node] if isinstance(node, list) else node
    found: Json = {}
    for key, value in node.items():
        if key == "properties" and isinstance(value, dict):
            found[key] = {aliases.get(name, name): in_schema(part, aliases) for name, part in value.items()}
        elif key == "required" and isinstance(value, list):
            found[key] = [aliases.get(name, name) for name in value]
        else:
            found[key] = value if key in _VALUES else in_schema(value, aliases)
    return found


def undone(arguments: Any, aliases: Mapping[str, str]) -> Any:
    """Return a call's arguments under the names that the tool knows."""
    if isinstance(arguments, list):
        return [undone(item, aliases) for item in arguments]
    if not isinstance(arguments, dict):
        return arguments
    originals = {alias: name for name, alias in aliases.items()}
    return {originals.get(key, key): undone(value, aliases) for key, value in arguments.items()}


def _names(node: Any) -> Iterator[str]:
    if isinstance(node, list):
        for item in node:
            yield from _names(item)
    elif isinstance(node, dict):
        for key, value in node.items():
            if key == "properties" and isinstance(value, dict):
                yield from value
                yield from _names(list(value.values()))
            elif key not in _VALUES:
                yield from _names(value)
