"""A real MCP server, from the official SDK. It lists its tools two to a page, and can be told to die or to hang.

python mcp_server.py           over stdio
python mcp_server.py http      on a free port of loopback, which it prints. `http PORT` chooses one
python mcp_server.py odd       with instructions, and other tools. `bare` has no tools at all
"""

import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import uvicorn
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

NAMES = ["echo", "fail", "die", "wait", "freeze", "spawn", "mixed", "pods.list", "a.b", "a_b", "long" * 20, "whoami"]
ECHO = {"type": "object", "properties": {"title": {"type": "string", "title": "Title"}}, "required": ["title"]}

ODD = {  # valid, and refused by one provider or another
    "type": "object",
    "properties": {
        "$top": {"type": "integer"},
        "_top": {"const": None},
        "filter": {"type": "object", "properties": {"tags[]": {"type": "array"}}},
    },
    "required": ["$top"],
    "oneOf": [{"properties": {"id": {"type": "string"}}, "required": ["id"]}, {"required": ["filter"]}],
}


async def list_odd_tools(context, params):
    schemas = {"query": ODD, "users": {"type": "object"}, "twice": {"type": "object"}}
    return types.ListToolsResult(tools=[types.Tool(name=name, input_schema=each) for name, each in schemas.items()])


async def list_tools(context, params):
    start = int(params.cursor) if params and params.cursor else 0
    tools = [
        types.Tool(name=name, description=f"Does {name}.", input_schema=ECHO if name == "echo" else {"type": "object"})
        for name in NAMES[start : start + 2]
    ]
    return types.ListToolsResult(tools=tools, next_cursor=str(start + 2) if start + 2 < len(NAMES) else None)


async def call_tool(context, params):
    def said(text, *more, **options):
        return types.CallToolResult(content=[types.TextContent(type="text", text=text), *more], **options)

    match params.name:
        case "echo":
            return said(params.arguments["title"])
        case "fail":
            return said("No such pod.", is_error=True)
        case "die":
            print("out of memory", file=sys.stderr, flush=True)
            os._exit(1)
        case "wait":
            await asyncio.sleep(600)
        case "freeze":
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            Path("frozen").touch()
            time.sleep(600)
        case "spawn":
            note(subprocess.Popen(["sleep", "600"]).pid)
        case "mixed":
            file = types.TextResourceContents(uri="file:///notes", text="a resource")
            image = types.ImageContent(type="image", data="AAAA", mime_type="image/png")
            return said("a text", types.EmbeddedResource(type="resource", resource=file), image)
        case "query":
            return said(json.dumps(params.arguments))
        case "users":
            return said("Found one user.", structured_content={"ids": ["u-17"]})
        case "twice":
            return said('{"n":  1}', structured_content={"n": 1})
        case "whoami":
            team = context.request.headers.get("team") if context.request else os.environ.get("TEAM")
            return types.CallToolResult(content=[], structured_content={"team": team, "key": os.getenv("SHOP_TOKEN")})
    return said(params.name)


def note(pid):
    with Path("pids").open("a") as file:
        print(pid, file=file)


async def over_stdio(server):
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


if __name__ == "__main__":
    note(os.getpid())
    server = Server("test", on_list_tools=list_tools, on_call_tool=call_tool)
    if sys.argv[1:] == ["odd"]:
        server = Server("test", instructions="Query first.", on_list_tools=list_odd_tools, on_call_tool=call_tool)
    if sys.argv[1:] == ["bare"]:
        server = Server("test")
    if sys.argv[1:2] == ["http"]:
        listening = socket.create_server(("127.0.0.1", int(sys.argv[2]) if sys.argv[2:] else 0))
        print(listening.getsockname()[1], flush=True)
        uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="error")).run([listening])
    else:
        asyncio.run(over_stdio(server))
