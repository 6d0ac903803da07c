"""The `mcp` setting: which servers to use."""

import os
import re
from collections.abc import Mapping
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from jazz_nb.core.errors import UsageError
from jazz_nb.runtime.tools import schemas

_Text = Annotated[str, BeforeValidator(lambda value: str(value) if isinstance(value, os.PathLike | int) else value)]


class Address(BaseModel):
    model_config = ConfigDict(extra="forbid")

    command: _Text = ""
    args: list[_Text] = []
    env: dict[str, _Text] = {}
    cwd: _Text | None = None
    url: str = ""
    headers: dict[str, _Text] = {}
    tools: list[str] | None = None  # patterns for the names of those to offer
    type: str = ""  # other programs' files have it, and it says nothing that the rest does not


def addresses(setting: Mapping[str, object] | None) -> dict[str, Address]:
    found = {}
    for name, raw in (setting or {}).items():
        try:
            found[name] = address = Address.model_validate(raw)
        except ValidationError as error:
            why = schemas.complaint(error)
        else:
            if not re.fullmatch(r"[A-Za-z0-9_-]{1,32}", name):
                why = "its name may have up to 32 ASCII letters, digits, dashes or underscores"
            elif bool(address.command) == bool(address.url) or not re.match("$|https?://", address.url):
                why = "it takes a command or an http(s) url, and not both"
            else:
                continue
        raise UsageError(
            f'The mcp server {name!r} is wrong: {why}. Write {{"command": ..., "args": [...]}} or {{"url": ...}}.'
        )
    return found
