"""The `code` protocol: the model gets no schemas, and acts by writing a fenced Python block.

Small models do badly with JSON calls, and well with code. The protocol is only another way of writing the same history:
a block is read as a `python` call on the way in, and each call is written as a block on the way out. So the journal and
the guards know nothing of it, and a run can be resumed under either protocol.

    a reply with a Python block     ends there. What follows is output that the model imagined, or a second block
    a last line that is no Python   is the answer, written too early. It is dropped, if a `print` stands before it
    a block that is not closed      is a call that never runs
    a line such as `submit(df)`     is a call of that tool, in its place among the block's other lines
    a reply that repeats itself     is dropped, and so counts as empty
    any other reply                 is the answer. Blocks in other languages and in thinking are only text
"""

import ast
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

from jazz_nb.analysis import python
from jazz_nb.common import prompts
from jazz_nb.common.formatting import clip, fenced, one_line
from jazz_nb.models.model import Completion, RawCall

# From the package: two threads that enter one by different modules, as the preload and a cell may, can deadlock.
from jazz_nb.models.text_calls import Block, Tools, by_name, fragments, python_call
from jazz_nb.record.events import CODE_ARGUMENTS, Call, Json, Replied

JUNK_LENGTH = 2_000  # characters that have to be one piece of text over and over
JUNK_PERIOD = 500  # the longest such piece
UNCLOSED_KEPT = 300  # characters of a block that never ran, in the history


def system_prompt(named: Sequence[Json]) -> str:
    """Return the system prompt, with a line for each tool that the model should know by name."""
    lines = [_signature(tool["function"]) for tool in named]
    return "\n".join([prompts.CODE_SYSTEM, *([prompts.CODE_TOOLS, *lines] if lines else [])])


def _signature(function: Json) -> str:
    parameters = ", ".join((function.get("parameters") or {}).get("properties") or {})
    return f"- {function['name']}({parameters}): {one_line(function.get('description') or '', 1_000)}"


def written(reply: Replied) -> str:
    """Return a reply as the model wrote it, which lets a server keep what it has computed of it."""
    if not reply.calls:
        return reply.text
    block = fenced("\n".join(map(_source, reply.calls)), "python")
    return f"{reply.text}{block}" if reply.text[-1:] in ("", "\n", " ") else f"{reply.text}\n{block}"


def _source(call: Call) -> str:
    if call.code is None:
        return f"{call.name}({', '.join(f'{name}={value!r}' for name, value in call.arguments.items())})"
    return call.code if call.name == "python" else f"{call.name}({call.code})"


def is_over(text: str) -> bool:
    """Whether the rest of a reply that is still streaming would be thrown away.

    That takes a word after the block, so that a model which stops there by itself gets to report its usage.
    """
    if _is_junk(text):
        return True
    if "```" not in text[-200:] and "~~~" not in text[-200:]:  # or each piece would cost the whole reply's length
        return False
    text = _unix(text)
    block = _first_block(text)
    return block is not None and block.closed and bool(text[block.end :].strip())


def read(reply: Completion, tools: Sequence[Json]) -> Completion:
    """Return the reply with its block as calls, and without whatever came after that."""
    text = _unix(reply.text)
    block = _first_block(text)
    if reply.calls or not (block or _is_junk(text)):
        return reply
    if block is None:
        return replace(reply, text="", cut_off=True)
    if block.closed:
        calls = _calls(_without_early_answer(block.code), by_name(tools))
        return replace(reply, text=text[: block.start], calls=calls, cut_off=False)
    half = replace(_python(clip(block.code, UNCLOSED_KEPT)), problem=prompts.UNCLOSED)
    return replace(reply, text=text[: block.start], calls=[half])


def _unix(text: str) -> str:
    return text.replace("\r\n", "\n")


def _first_block(text: str) -> Block | None:
    return next((passage.block for passage in fragments(text, {}) if passage.block), None)


def _is_junk(text: str) -> bool:
    tail = text[-JUNK_LENGTH:]
    return len(tail) == JUNK_LENGTH and tail.find(tail[:-JUNK_PERIOD], 1) > 0


def _without_early_answer(code: str) -> str:
    """A small model often goes on to the form that the request asks for, before it has closed its block.

    A line that is indented, or that calls or assigns something, was meant as code, and gets its syntax error.
    """
    before, _, last = code.rstrip().rpartition("\n")
    if not python.read(code).problem or last.startswith((" ", "\t")) or "(" in last or "=" in last:
        return code
    statements = python.read(before).statements
    return before if statements and "print" in statements[-1].called else code


def _calls(code: str, tools: Tools) -> list[RawCall]:
    """Split a block at each line that calls one of the other tools."""
    lines = code.split("\n")
    calls: list[RawCall] = []
    done = 0
    for statement, call in _tool_calls(code, tools):
        calls += [_python("\n".join(lines[done : statement.lineno - 1])), call]
        done = statement.end_lineno or statement.lineno
    calls.append(_python("\n".join(lines[done:])))
    return [call for call in calls if call != _python("")]


def _tool_calls(code: str, tools: Tools) -> Iterator[tuple[ast.stmt, RawCall]]:
    if not any(f"{name}(" in code for name in tools):
        return
    block = python.read(code)
    if block.source != code:  # it has magics, so its statements are on other lines
        return
    own = {node.name for node in block.nodes if isinstance(node, ast.FunctionDef | ast.alias)}
    statements = [each.node for each in block.statements]
    others = {name: tools[name] for name in tools.keys() - own - {"python"}}
    joined = {statement.lineno for statement in statements if statement.col_offset}  # by a semicolon
    for statement in statements:
        if not isinstance(statement, ast.Expr) or joined & {statement.lineno, statement.end_lineno}:
            continue
        if call := _tool_call(statement.value, others):
            yield statement, call


def _tool_call(node: ast.expr, tools: Tools) -> RawCall | None:
    match node:
        case ast.Call(func=ast.Name(id="print"), args=[inner], keywords=[]):
            return _tool_call(inner, tools)
        case ast.Call(func=ast.Name(id=name), args=[value], keywords=[]) if name in tools and name in CODE_ARGUMENTS:
            return RawCall("", name, json.dumps({CODE_ARGUMENTS[name]: ast.unparse(value)}))
        case ast.Call(func=ast.Name(id=name)) if name in tools:
            try:
                return RawCall("", name, python_call(node, tools).arguments)
            except (ValueError, TypeError):  # its arguments are no literals, so only the session can work them out
                return None
    return None


def _python(code: str) -> RawCall:
    return RawCall("", "python", json.dumps({"code": code.strip("\n")}))
