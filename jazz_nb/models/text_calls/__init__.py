"""Recognise the calls that a model wrote as text, and the actions that it announced and did not take.

There is one rule. A model that seems to have meant to act is reminded of the format, once. After that, a reply that
ends in a call or a Python block is a call, since a model that wants a result stops to wait for it.
"""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import takewhile

from jazz_nb.models.model import RawCall
from jazz_nb.models.text_calls.formats import (
    Tools,
    WrittenCall,
    all_whole,
    by_name,
    python_call,
    read_at,
    with_last_value_closed,
)
from jazz_nb.record.events import Json

__all__ = ["Block", "Tools", "by_name", "calls_in", "fragments", "needs_reminder", "python_call", "spoken"]

# A reply is split into prose and the calls and code blocks that it leads up to, without the thinking. That takes one
# pass from the left, since whatever opens first decides what the rest is: code can mention `<think>`, and thinking can
# hold a call.

_THINKING = {
    "<think>": re.compile("</think>"),
    "<thinking>": re.compile("</thinking>"),
    "[THINK]": re.compile(r"\[/THINK\]"),
    "<|channel|>analysis": re.compile(r"<\|end\|>|(?=<\|start\|>|<\|channel\|>final)"),
}
_THOUGHT_END = re.compile(r"</think(?:ing)?>|\[/THINK\]")
_UNQUOTED_THOUGHT_END = re.compile(rf"""(?<!["'`])(?:{_THOUGHT_END.pattern})(?!["'`])""")
_WRAPPER = re.compile(
    r"</(?:tool_call|function|invoke)>|</?(?:function_calls|tool_calls|\w++:tool_call)>|</s>"
    r"|<\|start\|>assistant|<\|channel\|>\w++|<\|\w++\|>|<｜[\w▁]++｜>"
)
_TOKEN = re.compile(
    rf"(?P<thinking>{'|'.join(map(re.escape, _THINKING))})|(?P<thought>{_THOUGHT_END.pattern})"
    r"|(?P<fence>`{3,}+|(?<!~)~{3,}+)[ \t]*+(?P<language>[\w+-]*+)[^`~\n]{0,80}+\n"
    r"|(?P<inline>``(?!`)(?:[^`\n]|`(?!`))*+``|`++(?:[^`\n]*+`++)?)"
    r"""|<(?=[\w/|｜])|\[(?=\s*+[\w{])|\{(?=\s*+")"""
)
_FENCE_END = re.compile(r"^[ \t]*+(`{3,}+|~{3,}+)[ \t\r]*+$", re.M)
_FENCE_END_OR_STRING = re.compile(
    "|".join(
        [
            _FENCE_END.pattern,
            r"""("{3}|'{3})(?s:\\.|.)*?(?:\2|\Z)""",
            r"""(["'])(?:\\.|.)*?(?:\3|$)""",  # a string of one line, and a comment, may hold three quotes
            r"#.*",
        ]
    ),
    re.M,
)
_GAP = re.compile(r"[\s,;]*+")
_NO_CODE = re.compile(r"(?:\s|#.*+)*+")  # a small model ends its answer with a block of comments
_PYTHON = {"python", "python3", "py", "ipython"}


class Kind(Enum):
    MARKED = auto()  # calls with a model family's marker
    BARE = auto()  # calls without one, or in a fence
    CODE = auto()  # any other fenced block
    END = auto()


@dataclass(frozen=True, slots=True)
class Block:
    """A fenced block of Python, and where it stands in the reply."""

    code: str
    start: int
    end: int
    closed: bool


@dataclass(slots=True)
class Fragment:
    lead: str
    kind: Kind
    calls: list[WrittenCall] = field(default_factory=list)
    block: Block | None = None


def fragments(text: str, tools: Tools) -> list[Fragment]:
    """Split a reply. The last fragment is the `END`, whose lead is the prose that closes the reply."""
    text = text.replace("\r\n", "\n")
    found: list[Fragment] = []
    prose: list[str] = []
    at = 0
    while token := _TOKEN.search(text, at):
        start, end = token.span()
        prose.append(text[at:start])
        kind: Kind | None = None
        calls: list[WrittenCall] = []
        block: Block | None = None
        if token["thinking"]:
            close = _THINKING[token[0]].search(text, end)
            end = close.end() if close else len(text)
        elif token["thought"]:
            found = []
            prose = []
        elif token["inline"]:
            prose.append("`code`")
        elif token["fence"]:
            kind, calls, block, end = _fenced(token, tools)
        elif read := read_at(text, start, tools):
            calls, end, marked = read
            kind = Kind.MARKED if marked else Kind.BARE if calls else None
            prose.append("" if kind else "`data`")
        elif wrapper := _WRAPPER.match(text, start):
            end = wrapper.end()
        else:
            prose.append(token[0])
        sealed = token["thinking"] or token["inline"] or (kind is not Kind.CODE and all_whole(calls))
        if not sealed and (thought := _swallowed_thought(text, start, end)):
            found = []
            prose = []
            end = thought
        elif kind:
            _add(found, Fragment("".join(prose), kind, calls, block))
            prose = []
        at = end
    return [*found, Fragment("".join(prose) + text[at:], Kind.END)]


def _add(found: list[Fragment], fragment: Fragment) -> None:
    """Add a fragment. Calls that follow each other share their lead, and so their fate."""
    if found and found[-1].kind is fragment.kind is not Kind.CODE and _GAP.fullmatch(fragment.lead):
        found[-1].calls += fragment.calls
    else:
        found.append(fragment)


def _swallowed_thought(text: str, start: int, end: int) -> int | None:
    """Return where thinking ends, if a call or a fence that it left open has run over its closing tag."""
    return max((tag.end() for tag in _UNQUOTED_THOUGHT_END.finditer(text, start, end)), default=None)


def _fenced(opener: re.Match[str], tools: Tools) -> tuple[Kind, list[WrittenCall], Block | None, int]:
    text = opener.string
    close = _closing_fence(opener)
    body, end = (text[opener.end() : close.start()], close.end()) if close else (text[opener.end() :], len(text))
    if calls := _only_calls(body, tools):
        return Kind.BARE, calls, None, end
    if opener["language"].lower() not in _PYTHON or (close and _NO_CODE.fullmatch(body)):
        return Kind.CODE, [], None, end
    code = textwrap.dedent(body) if body.startswith((" ", "\t")) else body
    block = Block(code.rstrip(), opener.start(), end, closed=close is not None)
    return Kind.CODE, [WrittenCall.of("python", {"code": block.code})] if close else [], block, end


def _closing_fence(opener: re.Match[str]) -> re.Match[str] | None:
    """Find the line that closes a block. Python that writes a report may hold a fence of its own, in a string."""
    pattern = _FENCE_END_OR_STRING if opener["language"].lower() in _PYTHON else _FENCE_END
    found = pattern.finditer(opener.string, opener.end())
    return next((line for line in found if opener["fence"] in (line[1] or "")), None)


def _only_calls(body: str, tools: Tools) -> list[WrittenCall]:
    calls: list[WrittenCall] = []
    at = 0
    while (gap := _GAP.match(body, at)) and gap.end() < len(body):
        if (read := read_at(body, gap.end(), tools)) and read[0]:
            calls += read[0]
            at = read[1]
        elif wrapper := _WRAPPER.match(body, gap.end()):
            at = wrapper.end()
        else:
            return []
    return calls


# What the fragments mean

_OPENING_THOUGHT = re.compile(r"\A\s*+(?:<think(?:ing)?>|\[THINK\]).*?(?:</think(?:ing)?>|\[/THINK\]|\Z)", re.DOTALL)


def spoken(text: str) -> str:
    """Return a reply without the thinking that some servers leave at its start."""
    return _OPENING_THOUGHT.sub("", text).strip()


def needs_reminder(text: str, tools: Sequence[Json]) -> bool:
    """Whether a reply without calls holds one as text, announces a block, or ends by announcing an action."""
    *written, end = fragments(text, by_name(tools))
    if any(map(_was_meant_to_run, written)):
        return True
    if end.lead.strip() or not written:
        return _announces(end.lead)
    return written[-1].kind is Kind.BARE and not _shows_an_example(written[-1].lead)


def calls_in(text: str, tools: Sequence[Json], *, cut_off: bool) -> list[RawCall]:
    """Return the calls to known tools that a reply ends in, in order. Broken arguments stay broken."""
    known = by_name(tools)
    *written, end = fragments(text if cut_off else with_last_value_closed(text), known)
    if end.lead.strip() or not written or not _is_call(written[-1]):
        return []
    earlier = list(takewhile(_leads_up_to_the_last, reversed(written[:-1])))
    calls = (call for fragment in [*reversed(earlier), written[-1]] for call in fragment.calls)
    return [RawCall("", call.name, call.arguments) for call in calls if call.name in known]


def _was_meant_to_run(fragment: Fragment) -> bool:
    return not _shows_an_example(fragment.lead) if fragment.kind is Kind.MARKED else _announces(fragment.lead)


def _is_call(fragment: Fragment) -> bool:
    """Whether this is a call. Without a marker, what is broken may as well be data."""
    return not _shows_an_example(fragment.lead) and (fragment.kind is Kind.MARKED or all_whole(fragment.calls))


def _leads_up_to_the_last(fragment: Fragment) -> bool:
    return _is_call(fragment) and _was_meant_to_run(fragment)


# Whether a reply was meant to act.
#
# Words are a poor guide, so little rests on them. `_announces` only decides whether the model is reminded of the
# format, which costs one request. Add no pattern here without the transcript of a real model that needs it.

_TAIL = 400  # characters, which bounds the work of every pattern here

_ANNOUNCES = re.compile(
    r"(?:^\W*|[,—] |\b(?:so|now|next) )(?:let me|let's|i'll|i will|i(?:'m| am) (?:now )?going to|i need to) "
    r"(?!know|be |not |leave|keep|stop|explain|show|say|summari)"
    r"|^\w+ing\b.*(?:\.\.\.| now\.)$"
)
_NOT_NOW = re.compile(r"^(?:if|once|after|with|given)\b|\b(?:if you|once|when|but|next time|from now on)\b|\?$")
_SHOWS = re.compile(r"\b(?:example|snippet|yourself|like this|format(?= is:)|you (?:can|could|would)|the code)\b|^>")
_ASKS_THE_USER = re.compile(r"\bplease (?!wait|hold|bear|give me a)|\byour?\b[^.!?]*\?|\b(?:once|if) you\b|let me know")
_SENTENCE_BREAK = re.compile(r"(?<=[.!?]) +|\n")


def _announces(prose: str) -> bool:
    """Whether the last sentence says that the model is about to act. After asking the user for something, it waits."""
    if _ASKS_THE_USER.search(prose.rstrip()[-_TAIL:].lower().rpartition("\n\n")[2]):
        return False
    sentence = _last_sentence(prose)
    return bool(_ANNOUNCES.search(sentence)) and not (_NOT_NOW.search(sentence) or _SHOWS.search(sentence))


def _shows_an_example(prose: str) -> bool:
    """Whether the last sentence presents what follows it as an example."""
    return bool(_SHOWS.search(_last_sentence(prose)))


def _last_sentence(prose: str) -> str:
    tail = prose.rstrip()[-_TAIL:].lower().replace("’", "'")
    return _SENTENCE_BREAK.split(tail)[-1]
