"""The `mcp` setting, and starting the servers that it names. Only a run that has some imports the SDK."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from jazz_nb.common.errors import UsageError
from jazz_nb.loop.stop import StopSignal
from jazz_nb.tools import schemas
from jazz_nb.tools.functions import GivenTool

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
    type: str = ""  # ignored. Other programs' settings files have it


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


@dataclass(frozen=True, slots=True)
class Served:
    """What a run's servers offer."""

    tools: list[GivenTool] = field(default_factory=list)
    instructions: list[str] = field(default_factory=list)  # for the system prompt
    warnings: list[str] = field(default_factory=list)


@contextmanager
def connected(servers: Mapping[str, Address], stop_signal: StopSignal) -> Iterator[Served]:
    if not servers:
        yield Served()
        return
    try:
        from jazz_nb.tools.mcp.connection import McpServer
    except ImportError:
        raise UsageError("The mcp setting needs the MCP SDK. Install jazz-nb with the extra mcp.") from None

    def close(server: McpServer) -> None:
        server.close(hurried=bool(stop_signal.halt) or isinstance(sys.exception(), KeyboardInterrupt))

    with ExitStack() as stack:
        started = []
        for name, address in servers.items():
            started.append(McpServer(name, address))
            stack.callback(close, started[-1])
        served = Served()
        for server in started:
            if not (tools := server.tools()):
                served.warnings.append(f"The mcp server {server.name} offers no tools, so the agent cannot use it.")
            elif instructions := server.instructions():
                served.instructions.append(instructions)
            served.tools.extend(tools)
        yield served
