"""Parameters: as a model is told of them, and as they are read back from its call."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import count
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from jazz_nb.common import prompts
from jazz_nb.common.formatting import clip
from jazz_nb.masking.secrets import mask
from jazz_nb.record.events import Json

NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")  # providers take no other
M = TypeVar("M", bound=BaseModel)

LONGEST_DEFAULT = 200
_BY_NAME = ("properties", "patternProperties", "$defs", "definitions")  # their keys are names, and may be "title"
_VALUES = ("default", "const", "enum", "examples")  # these hold data, and no schema
_ALTERNATIVES = ("anyOf", "oneOf", "allOf")


def of_tool(name: str, description: str, parameters: Json) -> Json:
    parameters = {"type": "object", "properties": {}, "required": []} | _flat(lean(parameters))
    if parameters.get("additionalProperties") is False:  # not every provider takes it, and we check it ourselves
        del parameters["additionalProperties"]
    function = {"name": name, "description": mask(description) or name, "parameters": parameters}
    return {"type": "function", "function": function}


def _flat(schema: Json) -> Json:
    """Merge a schema's alternatives, which providers refuse at the top. We check them ourselves."""
    flat = {key: value for key, value in schema.items() if key not in (*_ALTERNATIVES, "not", "enum")}
    for key in _ALTERNATIVES:
        for branch in (_followed(branch, schema) for branch in schema.get(key, ())):
            for name, offered in branch.get("properties", {}).items():
                known = flat.get("properties", {})
                is_rival = key != "allOf" and known.get(name, offered) != offered
                flat["properties"] = known | {name: {"anyOf": [known[name], offered]} if is_rival else offered}
            if key == "allOf":
                flat["required"] = list(dict.fromkeys([*flat.get("required", ()), *branch.get("required", ())]))
    return flat


def _followed(branch: object, schema: Json) -> Json:
    """Return an alternative, or the definition that it refers to."""
    if isinstance(branch, dict) and isinstance(ref := branch.get("$ref"), str):
        section, _, name = ref.removeprefix("#/").partition("/")
        branch = schema.get(section, {}).get(name) if section in _BY_NAME else None
    return branch if isinstance(branch, dict) else {}


def lean(schema: Any) -> Any:
    """Trim a schema. Titles are paid for in every request, and some providers refuse `anyOf` with null.

    OpenAI refuses an array without `items`: https://github.com/digitalocean-labs/mcp-digitalocean/issues/265
    """
    if not isinstance(schema, dict):
        return list(map(lean, schema)) if isinstance(schema, list) else schema
    kinds = [kind for kind in schema.get("anyOf", []) if kind != {"type": "null"}]
    if len(kinds) == 1 and isinstance(kinds[0], dict) and schema.get("default", ...) is None:
        schema = kinds[0] | {key: value for key, value in schema.items() if key != "anyOf"}
    found: Json = {}
    for key, value in schema.items():
        if key in _BY_NAME and isinstance(value, dict):
            found[key] = {name: lean(part) for name, part in value.items()}
        elif key == "description" and isinstance(value, str):
            found[key] = mask(value)
        elif key != "title" and (value is not None or key == "const") and (key != "default" or _may_show(value)):
            found[key] = value if key in _VALUES else lean(value)
    is_array = "array" in (kind if isinstance(kind := found.get("type"), list) else [kind])
    return found | {"items": found.get("items", {})} if is_array else found


def _may_show(default: object) -> bool:
    """Whether a default can go into a schema. A default may be a key, a whole table or infinity."""
    with suppress(ValueError):
        text = json.dumps(default, allow_nan=False, ensure_ascii=False)
        return len(text) <= LONGEST_DEFAULT and mask(text) == text
    return False


def read(parameters: type[M], arguments: Json) -> M:
    try:
        return parameters.model_validate_json(json.dumps(arguments))
    except Exception as error:  # a validator can raise anything
        raise ValueError(prompts.BAD_ARGUMENTS.format(why=complaint(error))) from None


def complaint(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return clip(mask(f"{type(error).__name__}: {error}"), 400)
    problems = ((".".join(map(str, item["loc"])), item["msg"]) for item in error.errors()[:20])
    return clip(mask("; ".join(": ".join(filter(None, problem)) for problem in problems)), 600)


# Aliases for the parameters whose names a provider would refuse, such as `$top`, `tags[]` or `größe`.
# One such name, in one tool, fails every request: https://github.com/anthropics/claude-code/issues/79418

_PLAIN = re.compile(r"[A-Za-z0-9_.-]{1,64}")


def aliases_for(schema: Json) -> dict[str, str]:
    """Return an alias for each name that needs one. None is a name that the schema has already."""
    names = list(dict.fromkeys(_parameter_names(schema)))
    taken = set(names)
    found = {}
    for name in (name for name in names if not _PLAIN.fullmatch(name)):
        stem = re.sub(r"[^A-Za-z0-9_.-]", "_", name)[:60] or "_"
        candidates = (f"{stem}{number if number > 1 else ''}" for number in count(1))
        found[name] = next(alias for alias in candidates if alias not in taken)
        taken.add(found[name])
    return found


def with_aliases(node: Any, aliases: Mapping[str, str]) -> Any:
    if not isinstance(node, dict):
        return [with_aliases(item, aliases) for item in node] if isinstance(node, list) else node
    found: Json = {}
    for key, value in node.items():
        if key == "properties" and isinstance(value, dict):
            found[key] = {aliases.get(name, name): with_aliases(part, aliases) for name, part in value.items()}
        elif key == "required" and isinstance(value, list):
            found[key] = [aliases.get(name, name) for name in value]
        else:
            found[key] = value if key in _VALUES else with_aliases(value, aliases)
    return found


def without_aliases(arguments: Any, aliases: Mapping[str, str]) -> Any:
    """Return a call's arguments under the names that the tool knows."""
    if isinstance(arguments, list):
        return [without_aliases(item, aliases) for item in arguments]
    if not isinstance(arguments, dict):
        return arguments
    originals = {alias: name for name, alias in aliases.items()}
    return {originals.get(key, key): without_aliases(value, aliases) for key, value in arguments.items()}


def _parameter_names(node: Any) -> Iterator[str]:
    if isinstance(node, list):
        for item in node:
            yield from _parameter_names(item)
    elif isinstance(node, dict):
        for key, value in node.items():
            if key == "properties" and isinstance(value, dict):
                yield from value
                yield from _parameter_names(list(value.values()))
            elif key not in _VALUES:
                yield from _parameter_names(value)
