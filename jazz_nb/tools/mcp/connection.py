"""One MCP server: the connection to it, through the official SDK, and its tools as tools of a run."""

import asyncio
import json
import os
import re
import sys
import tempfile
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import Future, wait
from contextlib import AsyncExitStack, suppress
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

import httpx2
import jsonschema  # type: ignore[import-untyped]
import referencing
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from jazz_nb.common import platforms, prompts
from jazz_nb.common.errors import UsageError, closest
from jazz_nb.common.formatting import clip, digest, one_line
from jazz_nb.loop.stop import GRACE
from jazz_nb.masking.secrets import mask
from jazz_nb.record.events import RISKY, Json
from jazz_nb.tools import schemas
from jazz_nb.tools.functions import GivenTool
from jazz_nb.tools.mcp import Address, watchdog
from jazz_nb.tools.parallel import BackgroundLoop, ToolError

START_SECONDS = 60
CLOSE_SECONDS = 15
MOST_PAGES = 1_000
LONGEST_DESCRIPTION = 2_000
LONGEST_INSTRUCTIONS = 4_000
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
        if platforms.IS_POSIX:  # on Windows the SDK has a job object for this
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


class McpServer:
    def __init__(self, name: str, address: Address) -> None:
        self.name = name
        self._address = address
        self._connection = Connection(address)

    def close(self, hurried: bool) -> None:
        self._connection.close(hurried)

    def tools(self) -> list[GivenTool]:
        try:
            listed = {tool.name: tool for tool in self._connection.tools()}
        except ConnectionError as why:
            raise UsageError(f"The mcp server {self.name} did not start ({why}). Check its command or url.") from None
        picked = self._picked(listed)
        return [self._tool(self._name_for(name, listed), tool) for name, tool in listed.items() if name in picked]

    def instructions(self) -> str:
        text = clip(mask(self._connection.instructions()).strip(), LONGEST_INSTRUCTIONS)
        return text and prompts.SERVER_INSTRUCTIONS.format(name=self.name, text=text)

    def _picked(self, names: Collection[str]) -> set[str]:
        if self._address.tools is None:
            return set(names)
        picked = set()
        for pattern in self._address.tools:
            if not (matches := {name for name in names if fnmatchcase(name, pattern)}):
                hint = f"Did you mean {closest(pattern, names)}?" if names else "It has none at all."
                raise UsageError(f"The mcp server {self.name} has no tool {pattern!r}. {hint}")
            picked |= matches
        return picked

    def _name_for(self, theirs: str, others: Iterable[str]) -> str:
        """Return our name for a server's tool.

        Their names may have dots and slashes. One that is then too long, or taken, ends in a digest.
        """
        name = f"{self.name}__{_plain(theirs)}"
        is_taken = _plain(theirs) != theirs and [*map(_plain, others)].count(_plain(theirs)) > 1
        return f"{name[:59]}_{digest(theirs)[:4]}" if is_taken or not schemas.NAME.fullmatch(name) else name

    def _tool(self, name: str, tool: types.Tool) -> GivenTool:
        schema = schemas.of_tool(name, clip(mask(tool.description or ""), LONGEST_DESCRIPTION), tool.input_schema)
        return GivenTool(name, schema, RISKY, partial(self._read, tool)).with_plain_names()

    def _read(self, tool: types.Tool, arguments: Json) -> Callable[[], Any]:
        problem = None
        with suppress(Exception):  # a schema that we cannot use is left to its server
            kind = jsonschema.validators.validator_for(tool.input_schema)
            validator = kind(tool.input_schema, registry=referencing.Registry())  # so that it fetches no `$ref`
            problem = jsonschema.exceptions.best_match(validator.iter_errors(arguments))
        if problem:
            raise ValueError(prompts.BAD_ARGUMENTS.format(why=clip(f"{problem.json_path}: {problem.message}", 400)))
        return partial(self._call, tool.name, arguments)

    async def _call(self, name: str, arguments: Json) -> str:
        # A run can outlast a network fault. But a program that died would come back without its state, unnoticed.
        if self._address.url and self._connection.is_broken:
            broken = self._connection
            self._connection = Connection(self._address)
            await asyncio.to_thread(broken.close)
        try:
            result = await self._connection.call(name, arguments)
        except ConnectionError as why:
            raise ToolError(prompts.SERVER_FAILED.format(name=self.name, why=why)) from None
        texts = list(map(_as_text, result.content))
        if result.structured_content is not None and not _says_the_same(texts, result.structured_content):
            texts.append(json.dumps(result.structured_content, ensure_ascii=False))
        text = "\n".join(texts)
        if result.is_error:
            raise ToolError(text or prompts.SERVER_FAILED.format(name=self.name, why="it gave no reason"))
        return text


def _plain(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


def _says_the_same(texts: list[str], structure: object) -> bool:
    """Whether a result's text is its structure. The SDK wraps what is no object, and gives a list a text an item."""
    value = structure["result"] if isinstance(structure, dict) and structure.keys() == {"result"} else structure
    parsed = list(map(_parsed, texts))
    return bool(texts) and (value in (texts, parsed) or value in texts or value in parsed or structure in parsed)


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _as_text(block: Any) -> str:
    inner = getattr(block, "resource", block)
    text = getattr(inner, "text", None)
    return text if isinstance(text, str) else f"[{block.type} {getattr(inner, 'uri', None) or inner.mime_type}]"
