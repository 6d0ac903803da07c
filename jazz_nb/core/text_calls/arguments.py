"""Read a call's arguments, whether they are written as JSON, as Python literals or as the text between tags."""

import ast
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from jazz_nb.core.events import Json

Tools = Mapping[str, Json]  # each tool's parameters, by name

_JSON_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_PYTHON_STRING = "|".join(
    [
        *(rf"{quote * 3}(?:[^{quote}\\]++|\\.|{quote}(?!{quote * 2}))*+(?:{quote * 3})?" for quote in "\"'"),
        *(rf"{quote}(?:[^{quote}\\]++|\\.)*+{quote}?" for quote in "\"'"),
    ]
)
JSON_TOKEN = re.compile(rf"(?P<stop><[/|｜]|<tool_call>|\[TOOL_CALLS\]|```)|{_JSON_STRING}|[\[\]{{}}]", re.S)
PYTHON_TOKEN = re.compile(rf"(?P<stop><[/|]|```)|{_PYTHON_STRING}|[\[\]{{}}]", re.S)
_LITERAL = re.compile(rf"(?P<raw>\b[rR])?(?P<string>{_PYTHON_STRING})", re.S)
_ESCAPE = re.compile(r"""(\\[\n\\'"abfnrtv0-7xuUN])|[\\\n]""")
_PYTHON_WORDS = {"True": True, "False": False, "None": None}


@dataclass(frozen=True, slots=True)
class Written:
    name: str
    arguments: str
    whole: bool = True

    @classmethod
    def of(cls, name: str, arguments: object) -> "Written":
        try:
            return cls(name, json.dumps(arguments, ensure_ascii=False))
        except (TypeError, ValueError, RecursionError):
            return cls.broken(name, "")

    @classmethod
    def broken(cls, name: str, raw: str) -> "Written":
        """Make a call that can never run. Empty arguments are read as `{}`, with which a tool might run."""
        return cls(name, raw.strip() or "{", whole=False)


def all_whole(calls: Sequence[Written]) -> bool:
    return bool(calls) and all(call.whole for call in calls)


def by_name(tools: Sequence[Json]) -> Tools:
    functions = (tool["function"] for tool in tools)
    return {function["name"]: (function.get("parameters") or {}).get("properties") or {} for function in functions}


def bracket_end(text: str, start: int, tokens: re.Pattern[str] = JSON_TOKEN) -> int:
    """Return where the bracket at `start` closes or breaks off.

    A decoder's errors would each cost the whole text's length.
    """
    depth = 0
    for token in tokens.finditer(text, start):
        if token["stop"]:
            return token.start()
        depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
        if depth == 0:
            return token.end()
    return len(text)


def decoded(text: str) -> object:
    """Return the JSON value, or the text itself if it is none."""
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return text


def from_json(name: str, raw: str) -> Written:
    value = decoded(raw)
    if isinstance(value, str):
        value = decoded(value)
    return Written.of(name, value) if isinstance(value, dict) else Written.broken(name, raw)


def from_python(source: str, tools: Tools) -> list[Written]:
    """Return the calls in `[f(x=1), g()]`, or none unless all of it is calls with literal arguments."""
    try:
        match ast.parse(_LITERAL.sub(_escaped, source), mode="eval").body:
            case ast.List(elts=nodes):
                return [python_call(node, tools) for node in nodes]
            case _:
                return []
    except (SyntaxError, ValueError, TypeError, OverflowError, RecursionError, MemoryError):
        return []


def python_call(node: ast.expr, tools: Tools) -> Written:
    """Raises a ValueError unless `node` is a call with literal arguments."""
    match node:
        case ast.Call(func=ast.Name(id=name)) if all(keyword.arg for keyword in node.keywords):
            given = dict(zip(list(tools.get(name, {}))[: len(node.args)], node.args, strict=True))
            given |= {str(keyword.arg): keyword.value for keyword in node.keywords}
            return Written.of(name, {key: ast.literal_eval(value) for key, value in given.items()})
    raise ValueError("not a call")


def _escaped(literal: re.Match[str]) -> str:
    """Make a model's strings legal Python.

    Python refuses a raw newline in a string, and prints a warning about an escape that it does not know.
    """
    if literal["raw"]:
        return literal[0]
    return _ESCAPE.sub(lambda match: match[1] or repr(match[0])[1:-1], literal[0])


def from_tag(text: str, schema: object) -> object:
    """Read the value in a tag. Only the schema can tell the number 1 from the string "1"."""
    if not _may_be_string(schema):
        word = text.strip()
        if (value := _PYTHON_WORDS.get(word, decoded(word))) != word:
            return value
    return re.sub(r"\A\r?\n|\r?\n\Z", "", text)


def _may_be_string(schema: object) -> bool:
    match schema:
        case {"type": kind}:
            return kind == "string" or (isinstance(kind, list) and "string" in kind)
        case {"anyOf": list(kinds)} | {"oneOf": list(kinds)}:
            return any(map(_may_be_string, kinds))
        case {"enum": list(choices)}:
            return any(isinstance(choice, str) for choice in choices)
    return False
