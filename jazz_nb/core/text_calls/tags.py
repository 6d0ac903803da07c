"""Read the formats that put each argument between tags: Qwen coder, XML and GLM."""

import re

from jazz_nb.core.events import Json
from jazz_nb.core.text_calls.arguments import Written, from_tag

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


def tagged(name: str, text: str, start: int, parameters: Json) -> tuple[Written, int]:
    """Return the call whose arguments begin at `start`, and where they end."""
    arguments: Json = {}
    at = start
    while opener := _NEXT_KEY.match(text, at):
        key = opener["key"] or opener["arg_key"]
        span = _value_end(text, opener.end(), parameters.keys() - {key})
        if span is None:
            return Written.broken(name, text[start:]), len(text)
        arguments[key] = from_tag(text[opener.end() : span[0]], parameters.get(key))
        at = span[1]
    if _HALF_A_KEY.match(text, at):
        return Written.broken(name, text[start:]), len(text)
    if not arguments and not _CLOSED.match(text, at):
        return Written.broken(name, ""), at
    return Written.of(name, arguments), at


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
