"""One connection to an MCP server, through the official SDK."""

import asyncio
import os
import sys
import tempfile
from concurrent.futures import Future, wait
from contextlib import AsyncExitStack
from typing import Any

import httpx2
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from jazz_nb.core.events import Json
from jazz_nb.core.formatting import one_line
from jazz_nb.runtime.mcp import watchdog
from jazz_nb.runtime.mcp.addresses import Address
from jazz_nb.runtime.secrets import mask
from jazz_nb.runtime.stop import GRACE
from jazz_nb.runtime.tools.loop import BackgroundLoop

START_SECONDS = 60
CLOSE_SECONDS = 15
MOST_PAGES = 1_000
LAST_BYTES = 20_000  # of what a server wrote to stderr

_loop = BackgroundLoop("jazz_nb mcp")  # not that of the user's tools, which one of them may block


class Connection:
    """It starts to connect at once. What goes wrong is raised as a ConnectionError that says why."""

    def __init__(self, address: Address) -> None:
        self.is_broken = False
        self._address = address
        self._listed: Future[list[types.Tool]] = Future()
        self._gone: Future[str] = Future()  # why it ended
        # The server shares our offset in the file, so it has to append.
        self._stderr: Any = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self._holder = _loop.submit(self._hold())

    def close(self, hurried: bool = False) -> None:
        """A server may take seconds to end. In a hurry, that is left to happen in the background."""
        self._holder.cancel()
        wait([self._gone], GRACE if hurried else CLOSE_SECONDS)
        self._stderr.close()

    def tools(self) -> list[types.Tool]:
        either: list[Future[Any]] = [self._listed, self._gone]
        wait(either, START_SECONDS, "FIRST_COMPLETED")
        if not self._listed.done():
            raise self._failure(self._gone.result() if self._gone.done() else f"no answer in {START_SECONDS} s")
        return self._listed.result()

    def instructions(self) -> str:
        """Return what the server says of itself. Its tools have to be listed first."""
        return self._client.instructions or ""

    async def call(self, name: str, arguments: Json) -> types.CallToolResult:
        await self._unless_gone(self._listed)
        call = _loop.submit(self._client.call_tool(name, arguments))
        try:
            await self._unless_gone(call)
        finally:
            call.cancel()
        if error := call.exception():
            self.is_broken = type(error) is not MCPError  # that one is the server's own answer
            raise self._failure(_cause(error))
        return call.result()

    async def _unless_gone(self, future: Future[Any]) -> None:
        while not (future.done() or self._gone.done()):
            await asyncio.sleep(0.005)
        if not future.done():
            raise self._failure(self._gone.result())

    async def _hold(self) -> None:
        """The SDK has to be entered and left in one task."""
        why = "the connection was closed"
        try:
            async with AsyncExitStack() as stack:
                self._client = await stack.enter_async_context(Client(await self._transport(stack)))
                self._listed.set_result(await self._list())
                await asyncio.Event().wait()
        except Exception as error:
            why = _cause(error)
        finally:
            self.is_broken = True
            self._gone.set_result(why)

    async def _transport(self, stack: AsyncExitStack) -> Any:
        address = self._address
        if address.url:
            patient = httpx2.Timeout(START_SECONDS, read=None)  # a call's own timeout applies
            client = await stack.enter_async_context(httpx2.AsyncClient(headers=address.headers, timeout=patient))
            return streamable_http_client(address.url, http_client=client)
        program, *arguments = [address.command, *address.args]
        if os.name == "posix":  # on Windows the SDK has a job object for this
            program, *arguments = [sys.executable, "-I", "-S", watchdog.__file__, str(os.getpid()), program, *arguments]
        parameters = StdioServerParameters(command=program, args=arguments, env=address.env, cwd=address.cwd)
        return stdio_client(parameters, errlog=self._stderr)

    async def _list(self) -> list[types.Tool]:
        if self._client.server_capabilities.tools is None:
            return []
        tools = []
        cursor = None
        for _ in range(MOST_PAGES):
            page = await self._client.list_tools(cursor=cursor)
            tools += page.tools
            if not (cursor := page.next_cursor):
                return tools
        raise ValueError(f"its list of tools has over {MOST_PAGES:,} pages")

    def _failure(self, why: str) -> ConnectionError:
        self._stderr.seek(max(0, self._stderr.seek(0, os.SEEK_END) - LAST_BYTES))
        lines = mask(self._stderr.read().decode(errors="replace")).strip().splitlines()
        return ConnectionError(f"{why}; its last words: {one_line(lines[-1], 300)}" if lines else why)


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return one_line(mask(f"{type(error).__name__}: {error}"), 300)
