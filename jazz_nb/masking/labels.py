"""Finds the values that a label marks as secrets, in text of any language.

Theory of operation
-------------------
Settings, code, headers and commands all write a secret in the same three parts:

    label          separator   value
    DB_PASSWORD    =           hunter2
    'api_key       ':          'hunter2'
    --password     (a space)   hunter2

The label's grade decides which values count (`names.is_secret`). Two things are then left out: code or prose in the
place of a value (`password=args.password`), and a word that only follows a label (`Failed password for root`).

A label with no value beside it may have one on the indented lines below, or in the `value` field of the record that it
names, as in Kubernetes. A line is read without its *margin*: what `grep -n`, `cat -n` or a diff puts before it.

A *setting* has a line to itself, as in a `.env`, YAML or INI file. A log only mentions a secret, among other things.
"""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from jazz_nb.masking import names, shapes
from jazz_nb.masking.shapes import end_of

NEAR = 200  # characters that are read before a label's end, and of a bare value to judge it
FAR = 2_000  # characters that are read for a value that is apart from its label

_QUOTE = r"""(?:\\?["']|&quot;|&\#x27;|&\#39;)"""
_BREAK = re.compile(r"""\r?\n|(?:\\r)?\\n(?:["'],\s{1,9}["'])?""")  # also in the `repr` of a text, or of its lines
_FILE = r"""[^\s:"']+[:-](?=\d+[:-])|[^\s:"']*?[./]\w+[:-]"""
_MARGIN = re.compile(rf"(?:{_FILE})?(?:(?:-*>)? *+\d++(?: ?[|│]|[:\t→.-]|(?= )))?")  # a file, and a line's number
_INDENT = re.compile(r"(?:[+#]|-(?=  ))?[ \t]*")  # a diff's sign is part of it, unlike the dash of a list
_LINE_START = re.compile(rf"""(?:b?["'])?[ \t#{{+-]*+(?:(?:export|set|ENV|%env) )?{_QUOTE}?""")
_REST_OF_LINE = re.compile(r"(?:(?! +#|(?:\\r)?\\n)[^\r\n])*")

_SEPARATOR = re.compile(
    rf"""(?xi) (?P<closed> {_QUOTE} \]? | \*\*(?=:) )?
    (?: (?: \)[ ]or[ ] | (?:,[ ]|:[ ]str[ ]=[ ]field\()default= ) (?=["'])  # a default
      | (?<!["']) :[ ]?[a-z][\w\[\]|. ]{{1,30}}=[ ]? (?=["'])  # an annotation
      | [ \t]{{0,40}}+ (?> := | [=-]> | ==(?=[ ]?["']) | =(?!=) | :\*\*(?=[ ]) | [:\uff1a] ) [ \t]{{0,40}}+
      | (?<=[码碼])[是为為][ ]? | (?<=ド)は[ ]? | (?P<tag> >(?=.{{1,200}}</) )
      | (?P<loose> ,[ ]?(?=["'])
          | [ \t]{{1,40}}+ (?:(?:is|ist|es|est|é):?[ ] | \|[ ]{{1,40}}+)? | </t[dh]>\s{{0,40}}+<td> ) )"""
)
_QUOTED = re.compile(
    rf"""(?x) (?: SecretStr\( | \((?=["'][^"']{{1,200}}+["']\)) )? [rbf]?
    (?: (?P<long>"{{3}}|'{{3}}) \s*+ (?P<lines>[^"']{{0,10000}}+) (?P=long)
      | (?P<quote>`|{_QUOTE}) (?: (?P<line>(?:(?!(?P=quote))(?:\\.|.)){{0,10000}}+) (?P=quote) | (?P<cut>\S*) ) )"""
)
_UNPACKING = re.compile(r"\s*\w+, ?")  # in `user, password = "app", "…"`, the first value is another name's
_FIRST_OF_TWO = re.compile(r"""(["'])[^"'\n]{0,200}\1, ?(?=["'])""")
_BARE = re.compile(
    r"""(?x) (?: [^\s\\"'`&;,<)\uff0c。]++ | \\(?![nrt"']) | <(?!/)
               | [)"'`](?=\w) | [&;,](?![\w-]{1,30}+[=:]|\w+[ ]\w+=) )*+  # unless the next setting starts there"""
)
_WHOLE_LINE = re.compile(r"[a-z]+(?: [a-z]+){2,}(?= *(?:#|\r?\n|\Z))|(?!(?<==)\S*;[\w ]+=)[^\s。]+")

_GOES_ON = re.compile(
    rf"{_QUOTE}?\]? ?(?::(?P<block> [|>][+-]?)?|(?::[\w ]+)?(?P<code>=) ?\(?\\??) *(?=#|{_BREAK.pattern})"
)
_NAME = rf"\b(?:parameter_?)?(?:name|key){_QUOTE}? *[:=>]"
_NAMES_A_RECORD = re.compile(rf"(?i){_NAME} *{_QUOTE}?[\w/.:-]*\Z")
_OPENS_A_RECORD = re.compile(rf"(?i)(?:{_QUOTE} ?[:=]?| ?[:=]) ?\{{|{_QUOTE}?,?\s{{1,40}}+(?={_QUOTE}?value\b)")
_IN_A_RECORD = re.compile(
    rf"""(?xi) (?<!\d)[:=][ ]*+"[^"\n]*" | \{{[^{{}}]*+\}} | :\s++name  # what belongs to another field
    | (?<=value:)[ ][^\s"']++(?=\r?\n)  # a value, in which a brace ends nothing
    | (?P<end> \}} | (?<!/)(?-x:{_NAME}) )
    | (?P<field> (?<![\w/.])(?:(?:parameter|string|default)?_?value|default) ) (?={_QUOTE}?[ \t]*+[:=>])"""
)
_KEYRING = re.compile(r"""["']? ?[:=] ?[\[{][^\]}]*|\]\r?\n[^\[]*""")  # a list, a dict or a section
_ITEM = re.compile(r"""(?<![\w+/.-])(?<!name: )(?<!id: )[\w+/-]{16,}+=*+(?!["']? ?[:=]|\.\w)""")

_SECTION = re.compile(r"(?m)^\[[\w .:-]+\]\r?$")
_CALL = re.compile(r"(?!\w+[(\[]\w*[)\]]\w)(?:[(\[{*]|[^\W\d][\w.]*[(\[])")  # unlike `Pa(ss)w0rd`
_DOTTED = re.compile(r"[^\W\d]\w+(?:\.[^\W\d]\w+)+")
_VARIABLE = re.compile(r"_?(?:\w+_|[a-z]+(?=[A-Z]))?(?i:pass(?:word|wd|phrase)?|pwd?|secret|token|key|auth|value)\d?")
_SNAKE = re.compile(r"[a-z]+\d{0,2}(?:_[a-z]+\d{0,2})+|[a-z]{1,2}\d")
_TYPE = re.compile(r"\w*(?:Str|Type|Bytes|Key|Token|Secret|Password|Credentials?|Auth)")
_PROSE = re.compile(r"\b(?:the|an?|to|of|for|is|not|or|and|if|in|be|with|was|has|that|used?|your?|this|must|none)\b")


class Labelled(NamedTuple):
    start: int
    end: int
    name: str
    is_a_setting: bool


class _Label(NamedTuple):
    name: str
    end: int
    before: str = ""  # its line up to the name, without the margin
    has_a_margin: bool = False
    starts_its_line: bool = True
    has_the_line: bool = True  # so its value ends only at a space


def find(text: str) -> Iterator[Labelled]:
    text = names.ungarbled(text)
    done = 0
    for label in (_label_at(text, name, end) for name, end in names.in_text(text) if end > done):
        if names.KEYRING.search(label.name):
            yield from _in_keyring(text, label)
        elif names.label_of(label.name):
            found = _beside(text, label)
            done = found.end if found else done
            yield from [found] if found else [*_below(text, label), *_in_record(text, label)]


def _label_at(text: str, name: str, end: int) -> _Label:
    *escaped, line = _BREAK.split(text[max(0, end - NEAR) : end].rpartition("\n")[2])
    margin = end_of(_MARGIN, line, 0)
    before = line[margin : -len(name)]
    name = "app_key" if name.lower() == "key" and before.endswith(("?", "&", "login(")) else name
    name = "pwd" if name == "PWD" and before.endswith((";", "; ")) else name  # a connection's, and no folder
    return _Label(
        name, end, before, margin > 0, bool(_LINE_START.fullmatch(before)), not (escaped or before.strip(" +-"))
    )


def _beside(text: str, label: _Label) -> Labelled | None:
    separator = _SEPARATOR.match(text, label.end)
    if not separator or (label.name == "PASS" and "=" not in separator[0]):  # that is a test's result
        return None
    at = end_of(_FIRST_OF_TWO, text, separator.end()) if _UNPACKING.fullmatch(label.before) else separator.end()
    is_loose = separator["loose"] and not (label.name.startswith("-") or label.name in names.DIRECTIVES)
    has_the_line = label.has_the_line and not (separator["closed"] or separator["tag"] or is_loose)
    quoted = _QUOTED.match(text, at)
    first = quoted.start(quoted.lastindex or 0) if quoted else at
    start = end_of(names.SCHEME, text, first)
    end = quoted.end(quoted.lastindex or 0) if quoted else _bare_end(text, start, start + NEAR, has_the_line)
    if not names.is_secret(label.name, text[first:end]):
        return None
    value, following = text[start:end], _rest_of_line(text, end)
    if is_loose:
        is_a_value = _stands_out(label, separator[0], value, following)
    elif quoted:  # unless the quote ends a string, as in `input("Password: ")`
        is_a_value = bool(separator["closed"]) or value[0].isalnum() or label.before.count(text[at]) % 2 == 0
    else:
        is_marked = start > first or bool(separator["tag"])  # by `Bearer`, or by the tags around it
        is_a_value = is_marked or not _is_code_or_prose(text, label, separator[0], value, following)
    if not is_a_value:
        return None
    is_a_setting = label.starts_its_line and not is_loose and not following.strip(" \t\\\"',;}")
    return Labelled(start, end if quoted else _bare_end(text, start, len(text), has_the_line), label.name, is_a_setting)


def _bare_end(text: str, start: int, limit: int, has_the_line: bool) -> int:
    """On a line of its own, a value may hold any sign, or be a passphrase."""
    whole = _WHOLE_LINE.match(text, start, limit) if has_the_line else None
    if whole and not (" " in whole[0] and _PROSE.search(whole[0])):
        return start + len(whole[0].rstrip(","))
    return start + len(text[start : end_of(_BARE, text, start, limit)].rstrip(",;:]}>."))


def _stands_out(label: _Label, separator: str, value: str, following: str) -> bool:
    """Whether a value is a secret although it only follows its label, as in a sentence, a table or a pair."""
    if "," in separator:  # `setdefault("DB_PASSWORD", "…")`, unlike a list of columns
        return label.before[-2:-1] + following[1:2] in ("()", "[]") and shapes.is_distinctive(value)
    if label.name == "PASSWORD" and following.startswith(("'", '"')):  # as SQL writes it
        return True
    if label.before.endswith("=") or _is_an_expression(value, following):  # `method=password user123`
        return False
    is_a_password = names.label_of(label.name) == "sure" and not re.search("(?i)key|token|secret$", label.name)
    return shapes.is_random(value) or (is_a_password and shapes.is_distinctive(value) and bool(re.search(r"\d", value)))


def _is_code_or_prose(text: str, label: _Label, separator: str, value: str, following: str) -> bool:
    """Judge a value without quotes. `following` is the rest of its line."""
    if _is_an_expression(value, following):
        return True
    if separator.isspace():  # after a flag
        return value.startswith("--") or bool(_PROSE.fullmatch(value)) or value == label.name.strip("-").upper()
    if value.replace(".", "", 1).lstrip("-").isdigit():  # a count, unless it is long
        return not value.isdigit() or len(value) < (4 if label.starts_its_line else shapes.SHORTEST)
    if not (shapes.is_words(value.strip("_")) or _VARIABLE.fullmatch(value) or _SNAKE.fullmatch(value)):
        return False
    # A word may as well name a variable or a type, or start a sentence.
    if separator == "=" or (label.starts_its_line and _SECTION.search(text, label.end - FAR, label.end)):
        is_an_argument = following.startswith((",", ")")) or label.before.endswith(("(", ", "))
        return is_an_argument or bool(label.before.isspace() and _VARIABLE.fullmatch(value))
    ends_an_entry = following.startswith(("'", '"')) or (following.startswith(("}", ", ")) and "{" in label.before)
    if separator.startswith(("'", '"')) or (following and not ends_an_entry):
        return True
    if "=" in separator:
        return "_" in value or "." in label.name or bool(_VARIABLE.fullmatch(value)) or len(value) < 4
    return bool(_TYPE.fullmatch(value) or _PROSE.fullmatch(value))


def _is_an_expression(value: str, following: str) -> bool:
    """Whether it is a call, a look-up or an attribute. A password may hold a bracket or a dot too."""
    if call := _CALL.match(value):
        is_closed = any(bracket in value + following for bracket in ")]}") or value[-1] in "([{" or following == ","
        return (is_closed or value.startswith(('{"', "{'"))) and not shapes.MIXED.search(call[0])
    return bool(_DOTTED.fullmatch(value)) and not shapes.MIXED.search(value) and ("_" in value or value[-1].isalpha())


def _below(text: str, label: _Label) -> Iterator[Labelled]:
    """Each line of a value below its label is judged as if it stood beside it. YAML's block is taken as it is."""
    for start, end, goes_on in _lines_below(text, label):
        line = text[start:end].rstrip()
        if goes_on["block"] and names.is_secret(label.name, line):
            yield Labelled(start, start + len(line), label.name, is_a_setting=True)
            continue
        found = _beside(f": {line}", _Label(label.name, 0))
        if not (found and found.is_a_setting) or line.endswith(":") or (goes_on["code"] and found.start == 2):
            return
        yield found._replace(start=start + found.start - 2, end=start + found.end - 2)


def _in_record(text: str, label: _Label) -> Iterator[Labelled]:
    """Each `value` or `default` of the record that a label names is judged as if it were the label."""
    start = end_of(_OPENS_A_RECORD, text, label.end)
    is_named = start > label.end or _NAMES_A_RECORD.search(label.before)
    limit = start + FAR if is_named else max((end for _, end, _ in _lines_below(text, label)), default=start)
    for piece in takewhile(lambda piece: not piece["end"], _IN_A_RECORD.finditer(text, start, limit)):
        if piece["field"]:
            field = _label_at(text, piece[0], piece.end())._replace(name=label.name)
            yield from [found] if (found := _beside(text, field)) else _below(text, field)


def _in_keyring(text: str, label: _Label) -> Iterator[Labelled]:
    """Yield the keys in a collection whose own name is the only label: `api_keys: {maps: …}`."""
    ends = [end_of(_KEYRING, text, label.end, label.end + FAR), *(end for _, end, _ in _lines_below(text, label))]
    for item in _ITEM.finditer(text, label.end, max(ends)):
        if shapes.is_random(item[0]) and not shapes.is_a_stand_in(item[0]):
            yield Labelled(*item.span(), "api_key", is_a_setting=True)


def _lines_below(text: str, label: _Label) -> Iterator[tuple[int, int, re.Match[str]]]:
    """If a label's line ends with its separator, yield the lines that are indented under it, and that separator."""
    limit = min(len(text), label.end + FAR)
    goes_on = _GOES_ON.match(text, label.end, limit)
    if not (goes_on and (goes_on["block"] or goes_on["code"] or label.starts_its_line)):  # unlike `if not password:`
        return
    line_break = _BREAK.search(text, label.end, limit)
    while line_break:
        start = line_break.end()
        line_break = _BREAK.search(text, start, limit)
        end = line_break.start() if line_break else limit
        margin = end_of(_MARGIN, text, start, end) if label.has_a_margin else start
        if (content := end_of(_INDENT, text, margin, end)) < end:
            if content - margin <= end_of(_INDENT, label.before, 0):
                return
            yield content, end, goes_on


def _rest_of_line(text: str, start: int) -> str:
    return text[start : end_of(_REST_OF_LINE, text, start, start + NEAR)].rstrip()
