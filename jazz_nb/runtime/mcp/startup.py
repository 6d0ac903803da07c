"""Starts a run's MCP servers. Only a run that has some imports the SDK."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from jazz_nb.core.errors import UsageError
from jazz_nb.runtime.mcp.addresses import Address
from jazz_nb.runtime.stop import StopSignal
from jazz_nb.runtime.tools.functions import GivenTool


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
        from jazz_nb.runtime.mcp.served_tools import McpServer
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
