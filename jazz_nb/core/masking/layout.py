"""Finds a value that stands apart from its label. Whether it is a secret is for `labels` to say.

    in a field of the label's record       below the label
    - name: DB_PASSWORD                    DB_PASSWORD = (
      value: hunter2                           "hunter2"

Both go by indentation, so a line is read without its *margin*: what `grep -n`, `cat -n` or a diff puts before it.
"""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Literal, NamedTuple

Writing = Literal["bare", "quoted", "block"]  # YAML's block, after `|` or `>`, is taken letter for letter

REACH = 1_000  # characters that are read after a label
LONGEST_LEAD = 300  # and before its end
MOST_LINES = 12
QUOTE = r"""(?:\\?["']|&quot;|&\#x27;|&\#39;)"""

_NAME = r"(?:parameter_?)?(?:name|key)"
_BREAK = re.compile(r"""\r?\n|(?:\\r)?\\n(?:["'],\s{1,9}["'])?""")  # also in the `repr` of a text, or of its lines
_REPR_START = re.compile(r"""[^"']*+["']""")
_MARGIN = re.compile(
    r"""(?x)
    (?: [^\s:"']+ [:-] (?=\d+[:-]) | [^\s:"']*?[./]\w+ [:-] )?  # a file
    (?: (?:-*>)? [ ]*+ \d++ (?: [ ]?[|│] | [:\t→.-] | (?=[ ]) ) )?  # a line's number
    """
)
_INDENT = re.compile(r"(?:[+#]|-(?=  ))?[ \t]*")  # a diff's sign is part of it, unlike the dash of a list
_TRAILING = re.compile(r"[ \t,]*+(?:#[^\r\n\\]*+)?")
_KEY_ALONE = re.compile(r"""[ \t+-]*+["']?[\w.-]++""")  # unlike the line `if not password:`

# A label names a record if it opens one, or is the value of its `name`.
_OPENING = re.compile(rf"(?:{QUOTE}[ ]?[:=]?|[ ]?[:=])[ ]?\{{|(?P<colon>:)(?=[ ]{{0,40}}+(?:{_BREAK.pattern}))")
_NAMING = re.compile(rf"(?i)(?:{QUOTE}|<)?\b{_NAME}{QUOTE}? *+[:=>] *+{QUOTE}?[\w/.:-]++\Z")
_CLOSING = re.compile(rf"{QUOTE}|</\w{{1,20}}>")
_KEY = re.compile(rf"[ \t,]*+(?:{QUOTE}|<)?(?P<key>[A-Za-z_]\w*+)(?={QUOTE}?[ \t]*+[:=>])")
_SCALAR = re.compile(rf"{QUOTE}?[ \t]*+[:=][ \t]*+(?:(?P<quote>{QUOTE}).*?(?P=quote)|[^\s,\\(){{}}\[\]]++)")
_NAME_KEY = re.compile(rf"(?i){_NAME}")
_VALUE_KEY = re.compile(r"(?i)(?:parameter|string|default)?_?value|default")
_NEXT_IS_VALUE = re.compile(rf"(?i){QUOTE}?,?\s{{1,40}}+{QUOTE}?value(?={QUOTE}? ?[:=])")
_INDENTED_OR_A_FIELD = re.compile(r"(?i)^(?:\S++[ \t])?[ \t]|^\S++\t|value|default")

_GOES_ON = re.compile(
    rf"""(?x) {QUOTE}? \]? [ ]?
    (?: (?P<colon>:) (?P<block>[ ][|>][+-]?)? | (?::[ ]?\w{{1,30}}[ ]?)? = [ ]? (?P<bracket>\()? \\?? )
    (?=[ ]{{0,40}}+(?:[#]|{_BREAK.pattern}))"""
)
_ALONE = re.compile(
    r"""(?x) (?: [rbf]?(?P<quote>["']) (?P<quoted>(?:(?!(?P=quote))(?:\\.|.))*+) (?P=quote) (?P<comma>,)? [;)]?
               | (?P<bare>[^\s"'\#]\S*+(?:[ ][a-z]++)*+) (?<![:,]) )
    (?:[ ]+\#.*)? \s*\Z"""
)


class _Line(NamedTuple):
    start: int  # of what follows its margin and its indentation
    end: int
    indent: int


def value_fields(text: str, name_end: int) -> list[int]:
    """Return where the key `value` or `default` ends, in the record that a label names. A diff shows two."""
    keys = takewhile(lambda key: not _NAME_KEY.fullmatch(key["key"]), _keys_of_record(text, name_end))
    if ends := [key.end() for key in keys if _VALUE_KEY.fullmatch(key["key"])]:
        return ends
    adjacent = _NEXT_IS_VALUE.match(text, name_end)  # which needs no record around it
    return [adjacent.end()] if adjacent else []


def values_below(text: str, name_end: int) -> Iterator[tuple[int, int, Writing]]:
    """Yield the start and end of each line of a value that begins below its label, and how it is written."""
    if not (link := _GOES_ON.match(text, name_end)):
        return
    lead, has_margins = _lead(text, name_end)
    if link["colon"] and not (link["block"] or _KEY_ALONE.fullmatch(lead)):
        return
    for line in _lines_after(text, link.end(), has_margins):
        if line.indent <= _end_of(_INDENT, lead, 0):
            return
        if link["block"]:
            yield line.start, line.start + len(text[line.start : line.end].rstrip()), "block"
            continue
        if not (value := _ALONE.match(text, line.start, line.end)):
            return
        if (value["bare"] and not link["colon"]) or (value["comma"] and link["bracket"]):  # code, or a tuple
            return
        writing: Writing = "bare" if value["bare"] else "quoted"
        yield *value.span(writing), writing


def may_go_on(text: str) -> bool:
    """Whether it starts as a value apart from its label does: indented, or as a record's field."""
    return _INDENTED_OR_A_FIELD.search(text[:LONGEST_LEAD].partition("\n")[0]) is not None


def _keys_of_record(text: str, name_end: int) -> Iterator[re.Match[str]]:
    lead, has_margins = _lead(text, name_end)
    opening = _OPENING.match(text, name_end)
    if opening and (not opening["colon"] or _KEY_ALONE.fullmatch(lead)):
        yield from _keys(text, opening.end(), has_margins, _end_of(_INDENT, lead, 0) + 1)
    elif naming := _NAMING.search(lead):
        yield from _keys(text, _end_of(_CLOSING, text, name_end), has_margins, naming.start())


def _keys(text: str, at: int, has_margins: bool, least_indent: int) -> Iterator[re.Match[str]]:
    """Yield a record's keys from `at` on: those in the rest of this line, and the first of each line that lines up."""
    limit = at + REACH
    while key := _KEY.match(text, at, limit):
        yield key
        at = _end_of(_SCALAR, text, key.end(), limit)
    indent = None
    for line in _lines_after(text, at, has_margins):
        indent = max(line.indent, least_indent) if indent is None else indent
        if line.indent > indent:  # it is part of the field above
            continue
        if line.indent < indent or not (key := _KEY.match(text, line.start, line.end)):
            return
        yield key


def _lead(text: str, name_end: int) -> tuple[str, bool]:
    """Return a line up to the end of its label, without its margin, and whether it has one."""
    line = text[max(0, name_end - LONGEST_LEAD) : name_end].rpartition("\n")[2]
    if "\\n" in line:
        line = _BREAK.split(line)[-1]
    elif text.startswith("\\n", name_end):
        line = line[_end_of(_REPR_START, line, 0) :]
    margin = _end_of(_MARGIN, line, 0)
    return line[margin:], margin > 0


def _lines_after(text: str, at: int, has_margins: bool) -> Iterator[_Line]:
    """Yield the next lines that are not blank, if this one ends at `at`."""
    limit = min(len(text), at + REACH)
    found = _BREAK.match(text, _end_of(_TRAILING, text, at, limit))
    for _ in range(MOST_LINES):
        if not found:
            return
        start = found.end()
        found = _BREAK.search(text, start, limit)
        end = found.start() if found else limit
        margin = _end_of(_MARGIN, text, start, end) if has_margins else start
        if (content := _end_of(_INDENT, text, margin, end)) < end:
            yield _Line(content, end, content - margin)


def _end_of(pattern: re.Pattern[str], text: str, start: int, limit: int | None = None) -> int:
    found = pattern.match(text, start, len(text) if limit is None else limit)
    return found.end() if found else start
