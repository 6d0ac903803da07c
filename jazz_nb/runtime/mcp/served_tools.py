"""An MCP server's tools, as tools of a run."""

import asyncio
import json
import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

import jsonschema  # type: ignore[import-untyped]
import referencing
from mcp import types

from jazz_nb.core import prompts, reuse
from jazz_nb.core.errors import UsageError, closest
from jazz_nb.core.events import RISKY, Json
from jazz_nb.core.formatting import clip
from jazz_nb.runtime.mcp.addresses import Address
from jazz_nb.runtime.mcp.connection import Connection
from jazz_nb.runtime.secrets import mask
from jazz_nb.runtime.tools import schemas
from jazz_nb.runtime.tools.functions import GivenTool
from jazz_nb.runtime.tools.returned import ToolError

LONGEST_DESCRIPTION = 2_000
LONGEST_INSTRUCTIONS = 4_000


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
        return f"{name[:59]}_{reuse.digest(theirs)[:4]}" if is_taken or not schemas.NAME.fullmatch(name) else name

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
