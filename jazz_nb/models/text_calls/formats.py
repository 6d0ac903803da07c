"""The ways in which model families write a call. Each is an opener and a reader of what follows it.

A reader never gives back text that it has looked through, which keeps a scan linear and keeps a call that is quoted
in another call's code from being found. `FORMATS`, near the end, lists them.
"""

import ast
import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from jazz_nb.record.events import Json

# Arguments, written as JSON, as Python literals or as the text of a tag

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
class WrittenCall:
    name: str
    arguments: str
    whole: bool = True

    @classmethod
    def of(cls, name: str, arguments: object) -> "WrittenCall":
        try:
            return cls(name, json.dumps(arguments, ensure_ascii=False))
        except (TypeError, ValueError, RecursionError):
            return cls.broken(name, "")

    @classmethod
    def broken(cls, name: str, raw: str) -> "WrittenCall":
        """Make a call that can never run. Empty arguments are read as `{}`, with which a tool might run."""
        return cls(name, raw.strip() or "{", whole=False)


def all_whole(calls: Sequence[WrittenCall]) -> bool:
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


def from_json(name: str, raw: str) -> WrittenCall:
    value = decoded(raw)
    if isinstance(value, str):
        value = decoded(value)
    return WrittenCall.of(name, value) if isinstance(value, dict) else WrittenCall.broken(name, raw)


def from_python(source: str, tools: Tools) -> list[WrittenCall]:
    """Return the calls in `[f(x=1), g()]`, or none unless all of it is calls with literal arguments."""
    try:
        match ast.parse(_LITERAL.sub(_escaped, source), mode="eval").body:
            case ast.List(elts=nodes):
                return [python_call(node, tools) for node in nodes]
            case _:
                return []
    except (SyntaxError, ValueError, TypeError, OverflowError, RecursionError, MemoryError):
        return []


def python_call(node: ast.expr, tools: Tools) -> WrittenCall:
    """Raises a ValueError unless `node` is a call with literal arguments."""
    match node:
        case ast.Call(func=ast.Name(id=name)) if all(keyword.arg for keyword in node.keywords):
            given = dict(zip(list(tools.get(name, {}))[: len(node.args)], node.args, strict=True))
            given |= {str(keyword.arg): keyword.value for keyword in node.keywords}
            return WrittenCall.of(name, {key: ast.literal_eval(value) for key, value in given.items()})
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


# Calls that put each argument between tags: Qwen coder, XML and GLM

_KEY = (
    r"""<parameter(?:=| name=)["']?(?P<key>[\w.-]++)["']?[^<>\n]*+>"""
    r"|<arg_key>\s*+(?P<arg_key>[\w.-]++)\s*+(?:</arg_key>\s*+)?<arg_value>"
)
_CALL_END = r"</(?:function|invoke|tool_call)>"
_VALUE_END = r"</(?:parameter|arg_value)>"
_CALL_START = r"<(?:tool_call>|function=|invoke )"

_NEXT_KEY = re.compile(rf"\s*+(?:{_KEY})")
_CLOSED = re.compile(rf"\s*+{_CALL_END}")
_HALF_A_KEY = re.compile(r"\s*+<(?:parameter|arg_key|[pa]\w*+\Z)")
_BOUNDARY = re.compile(
    rf"(?:(?P<value_end>{_VALUE_END})|(?P<call_end>{_CALL_END}))(?:\s*+{_CALL_END})*+|{_KEY}|{_CALL_START}"
)


def with_last_value_closed(text: str) -> str:
    """Add the tag that a last value lacks. Only for a model that stopped by itself, since then the value is whole."""
    *before, last_value = re.split("<parameter|<arg_value>", text)
    return f"{text}</parameter>" if before and not re.search("</[a-z_]+>", last_value) else text


def tagged(name: str, text: str, start: int, parameters: Json) -> tuple[WrittenCall, int]:
    """Return the call whose arguments begin at `start`, and where they end."""
    arguments: Json = {}
    at = start
    while opener := _NEXT_KEY.match(text, at):
        key = opener["key"] or opener["arg_key"]
        span = _value_end(text, opener.end(), parameters.keys() - {key})
        if span is None:
            return WrittenCall.broken(name, text[start:]), len(text)
        arguments[key] = from_tag(text[opener.end() : span[0]], parameters.get(key))
        at = span[1]
    if _HALF_A_KEY.match(text, at):
        return WrittenCall.broken(name, text[start:]), len(text)
    if not arguments and not _CLOSED.match(text, at):
        return WrittenCall.broken(name, ""), at
    return WrittenCall.of(name, arguments), at


def _value_end(text: str, start: int, other_keys: set[str]) -> tuple[int, int] | None:
    """Return where a value ends and where to read on.

    With no tag after it, nothing tells a whole value from a cut one.
    """
    # Code can hold a call's closing tag, so that counts only once the value's own has failed to come.
    fallback = None
    for tag in _BOUNDARY.finditer(text, start):
        in_a_string = text.startswith(('"', "'", "\\"), tag.end())
        if tag["value_end"]:
            if not in_a_string:
                return tag.span("value_end")
        elif tag["call_end"]:
            if not in_a_string:
                fallback = fallback or (tag.start(), tag.start())
        elif fallback:
            break
        elif text[tag.start() - 1] == "\n" or (tag["key"] or tag["arg_key"]) in other_keys:
            return tag.start(), tag.start()
    return fallback


# The formats

Read = tuple[list[WrittenCall], int]

_NAME = r"(?:functions\.)?(?P<name>[\w.-]++)"
_MARKER = r"(?:<tool_call>|<\|python_tag\|>|<\|python_start\|>|\[TOOL_CALLS\])\s*+"
_JSON_START = r"(?=(?:\[\s*+)?\{)"
_PYTHON_START = r"(?=\[\s*+(?P<name>\w++)\()"
_JSON_FENCE = r"(?:```(?:json)?\s*+)?"

_NAME_KEY = re.compile(rf"""["']name["']\s*+:\s*+["']{_NAME}["']""")
_ARGUMENTS_KEY = re.compile(r"""["'](?:arguments|parameters)["']\s*+:""")
_NOT_JSON = re.compile(r'(?![{"])[^<\n]*+')
_FENCE_END = re.compile(r"(?:\s*+```(?!\w))?")
_ENVELOPE = {"name", "arguments", "parameters", "id", "type"}


@dataclass(frozen=True, slots=True)
class Format:
    opener: re.Pattern[str]
    read: Callable[[re.Match[str], Tools], Read]
    marked: bool


def _json_arguments(opener: re.Match[str], tools: Tools) -> Read:
    text = opener.string
    start = opener.end()
    junk = _NOT_JSON.match(text, start)
    end = junk.end() if junk else bracket_end(text, start)
    return [from_json(opener["name"], text[start:end])], _past_fence(opener, end)


def _tag_arguments(opener: re.Match[str], tools: Tools) -> Read:
    call, end = tagged(opener["name"], opener.string, opener.end(), tools.get(opener["name"], {}))
    return [call], end


def _python_list(opener: re.Match[str], tools: Tools) -> Read:
    end = bracket_end(opener.string, opener.end(), PYTHON_TOKEN)
    source = opener.string[opener.end() : end]
    return from_python(source, tools) or [WrittenCall.broken(opener["name"], source)], end


def _envelopes(opener: re.Match[str], tools: Tools) -> Read:
    end = bracket_end(opener.string, opener.end())
    source = opener.string[opener.end() : end]
    value = decoded(source)
    if isinstance(value, str):
        return [_broken_envelope(source)], _past_fence(opener, end)
    items = value if isinstance(value, list) else [value]
    return [_envelope(item, marked=bool(opener[0])) for item in items], _past_fence(opener, end)


def _envelope(item: object, marked: bool) -> WrittenCall:
    match item:
        case {"function": {"name": str()} as inner}:
            item = inner
    match item:
        case {"name": str(name), **rest} if marked or (rest.keys() <= _ENVELOPE and rest.keys() - {"id", "type"}):
            arguments = rest.get("arguments", rest.get("parameters", {}))
            name = name.removeprefix("functions.")
            return from_json(name, arguments) if isinstance(arguments, str) else WrittenCall.of(name, arguments)
    return WrittenCall.broken("", "")


def _broken_envelope(source: str) -> WrittenCall:
    key = _ARGUMENTS_KEY.search(source)
    name = _NAME_KEY.search(source, 0, key.start() if key else len(source)) or _NAME_KEY.search(source)
    return from_json(name["name"] if name else "", source[key.end() :] if key else source)


def _nameless(opener: re.Match[str], tools: Tools) -> Read:
    return [WrittenCall.broken("", "")], opener.end()


def _past_fence(opener: re.Match[str], end: int) -> int:
    fence = _FENCE_END.match(opener.string, end)
    return fence.end() if fence and "```" in opener[0] else end


def _format(opener: str, read: Callable[[re.Match[str], Tools], Read], marked: bool = True) -> Format:
    return Format(re.compile(opener), read, marked)


FORMATS = (
    # Hermes, Qwen, Llama and Mistral
    _format(_MARKER + _JSON_FENCE + _JSON_START, _envelopes),
    _format(_MARKER + _PYTHON_START, _python_list),
    _format(rf"(?:<tool_call>\s*+)?<function={_NAME}>\s*+(?=\{{)", _json_arguments),
    _format(rf"\[TOOL_CALLS\]\s*+{_NAME}(?:\[CALL_ID\]\w++)?(?:\[ARGS\]\s*+|(?=\{{))", _json_arguments),
    # DeepSeek
    _format(rf"<｜tool▁call▁begin｜>function<｜tool▁sep｜>{_NAME}\s*+{_JSON_FENCE}", _json_arguments),
    _format(rf"<｜tool▁call▁begin｜>{_NAME}<｜tool▁sep｜>\s*+", _json_arguments),
    # gpt-oss
    _format(
        rf"(?:<\|channel\|>commentary|<\|start\|>assistant) to={_NAME}(?:<\|channel\|>commentary)?"
        r"\s*+(?:<\|constrain\|>)?\s*+\w*+\s*+<\|message\|>\s*+",
        _json_arguments,
    ),
    # Kimi
    _format(rf"<\|tool_call_begin\|>\s*+{_NAME}(?::\d++)?\s*+<\|tool_call_argument_begin\|>\s*+", _json_arguments),
    # Qwen coder, XML and GLM
    _format(rf"(?:<tool_call>\s*+)?<function={_NAME}>", _tag_arguments),
    _format(rf"""<invoke name=["']{_NAME}["']\s*+>""", _tag_arguments),
    _format(rf"<tool_call>\s*+{_NAME}(?=\s*+(?:<arg_|</tool_call>))", _tag_arguments),
    # A line that starts as a call and goes on in no known way
    _format(rf"(?<![^\n])(?:{_MARKER}|<function=|<\|tool_call_begin\|>|<｜tool▁call▁begin｜>).*+", _nameless),
    # Without a marker, a call looks much like data
    _format(r"""(?=(?:\[\s*+)?\{\s*+")""", _envelopes, marked=False),
    _format(_PYTHON_START, _python_list, marked=False),
)


def read_at(text: str, start: int, tools: Tools) -> tuple[list[WrittenCall], int, bool] | None:
    """Return the calls that begin at `start`, where they end, and whether a marker says that they are calls."""
    for each in FORMATS:
        if opener := each.opener.match(text, start):
            calls, end = each.read(opener, tools)
            return (calls if each.marked or _fit(calls, tools) else []), end, each.marked
    return None


def _fit(calls: list[WrittenCall], tools: Tools) -> bool:
    """Whether the arguments fit the tool. Data can have a tool's name, but hardly one of its parameters too."""
    return any(
        call.name in tools
        and (call.arguments == "{}" or any(_mentions(call, parameter) for parameter in tools[call.name]))
        for call in calls
    )


def _mentions(call: WrittenCall, parameter: str) -> bool:
    return json.dumps(parameter, ensure_ascii=False) + ":" in call.arguments or f"({parameter}=" in call.arguments
