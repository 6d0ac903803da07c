"""Starts a run's MCP servers. Only a run that has some imports the SDK."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager

from jazz_nb.core.errors import UsageError
from jazz_nb.runtime.mcp.addresses import Address
from jazz_nb.runtime.tools.functions import GivenTool


@contextmanager
def connected(servers: Mapping[str, Address]) -> Iterator[list[GivenTool]]:
    if not servers:
        yield []
        return
    try:
        from jazz_nb.runtime.mcp.served_tools import McpServer
    except ImportError:
        raise UsageError("The mcp setting needs the MCP SDK. Install jazz-nb with the extra mcp.") from None
    with ExitStack() as stack:
        started = [stack.enter_context(closing(McpServer(name, address))) for name, address in servers.items()]
        yield [tool for server in started for tool in server.tools()]
