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


def of_tool(name: str, description: str, parameters: Json) -> Json:
    parameters = {"type": "object", "properties": {}, "required": []} | lean(parameters)
    if parameters.get("additionalProperties") is False:  # not every provider takes it, and we check it ourselves
        del parameters["additionalProperties"]
    function = {"name": name, "description": mask(description) or name, "parameters": parameters}
    return {"type": "function", "function": function}


def lean(schema: Any) -> Any:
    """Trim a schema. Titles are paid for in every request, and some providers refuse `anyOf` with null."""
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
        elif key != "title" and value is not None and (key != "default" or _may_show(value)):
            found[key] = value if key in ("default", "const", "enum", "examples") else lean(value)
    return found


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
