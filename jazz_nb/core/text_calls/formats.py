"""The ways in which model families write a call. Each is an opener and a reader of what follows it.

A reader never gives back text that it has looked through, which keeps a scan linear and keeps a call that is quoted
in another call's code from being found.
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass

from jazz_nb.core.text_calls.arguments import PYTHON_TOKEN, Tools, Written, bracket_end, decoded, from_json, from_python
from jazz_nb.core.text_calls.tags import tagged

Read = tuple[list[Written], int]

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
    return from_python(source, tools) or [Written.broken(opener["name"], source)], end


def _envelopes(opener: re.Match[str], tools: Tools) -> Read:
    end = bracket_end(opener.string, opener.end())
    source = opener.string[opener.end() : end]
    value = decoded(source)
    if isinstance(value, str):
        return [_broken_envelope(source)], _past_fence(opener, end)
    items = value if isinstance(value, list) else [value]
    return [_envelope(item, marked=bool(opener[0])) for item in items], _past_fence(opener, end)


def _envelope(item: object, marked: bool) -> Written:
    match item:
        case {"function": {"name": str()} as inner}:
            item = inner
    match item:
        case {"name": str(name), **rest} if marked or (rest.keys() <= _ENVELOPE and rest.keys() - {"id", "type"}):
            arguments = rest.get("arguments", rest.get("parameters", {}))
            name = name.removeprefix("functions.")
            return from_json(name, arguments) if isinstance(arguments, str) else Written.of(name, arguments)
    return Written.broken("", "")


def _broken_envelope(source: str) -> Written:
    key = _ARGUMENTS_KEY.search(source)
    name = _NAME_KEY.search(source, 0, key.start() if key else len(source)) or _NAME_KEY.search(source)
    return from_json(name["name"] if name else "", source[key.end() :] if key else source)


def _nameless(opener: re.Match[str], tools: Tools) -> Read:
    return [Written.broken("", "")], opener.end()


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


def read_at(text: str, start: int, tools: Tools) -> tuple[list[Written], int, bool] | None:
    """Return the calls that begin at `start`, where they end, and whether a marker says that they are calls."""
    for each in FORMATS:
        if opener := each.opener.match(text, start):
            calls, end = each.read(opener, tools)
            return (calls if each.marked or _fit(calls, tools) else []), end, each.marked
    return None


def _fit(calls: list[Written], tools: Tools) -> bool:
    """Whether the arguments fit the tool. Data can have a tool's name, but hardly one of its parameters too."""
    return any(
        call.name in tools
        and (call.arguments == "{}" or any(_mentions(call, parameter) for parameter in tools[call.name]))
        for call in calls
    )


def _mentions(call: Written, parameter: str) -> bool:
    return json.dumps(parameter, ensure_ascii=False) + ":" in call.arguments or f"({parameter}=" in call.arguments
