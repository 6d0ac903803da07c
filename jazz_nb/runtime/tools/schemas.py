"""Parameters: as a model is told of them, and as they are read back from its call."""

import json
import re
from contextlib import suppress
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from jazz_nb.core import prompts
from jazz_nb.core.events import Json
from jazz_nb.core.formatting import clip
from jazz_nb.runtime.secrets import mask

NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")  # providers take no other
M = TypeVar("M", bound=BaseModel)

LONGEST_DEFAULT = 200
_BY_NAME = ("properties", "patternProperties", "$defs", "definitions")  # their keys are names, and may be "title"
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
            found[key] = value if key in ("default", "const", "enum", "examples") else lean(value)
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
