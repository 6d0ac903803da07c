"""Finds the values that a label marks as secrets, in text of any language.

Theory of operation
-------------------
Settings, code, headers and commands all write a secret in the same three parts:

    name           link        value
    DB_PASSWORD    =           hunter2
    'api_key       ':          'hunter2'
    --password     (a space)   hunter2

The search is for the stem of a name with a link after it. `names` then says whether the whole name is a label. A value
in quotes is taken at its word. A bare one may as well be code (`password=args.password`) or prose (`Wrong password: try
again`), and `_is_a_bare_secret` tells which. `layout` finds a value that is further from its label.

A *setting* has a line to itself, as in a `.env`, YAML or INI file. A log only mentions a secret, among other things.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from jazz_nb.core.masking import layout, shapes
from jazz_nb.core.masking.layout import QUOTE
from jazz_nb.core.masking.names import DIRECTIVES, STEMS, Label, label_of

BEHIND = 120  # characters that are read before a name's end
AHEAD = 200  # and of a bare value, to judge it
SECTION = 1_000  # characters, within which the heading of an INI file's section counts

_LINK = rf"""(?x:
    (?P<default> (?: ["']\)[ ]or[ ] | (?:["'],[ ] | :[ ]str[ ]=[ ]field\( ) default= ) (?=["']) )
  | (?P<bold> (?: :\*\* | \*\*: ) [ ] )
  | (?P<closed> {QUOTE} \]? )? (?:
        (?P<typed> (?<!["']) :[ ]?[a-z][\w\[\]|. ]{{1,30}}=[ ]? (?=["']) )
      | [ \t]{{0,40}}+ (?P<sign> (?> := | [=-]> | ==? | : ) ) [ \t]{{0,40}}+
      | (?P<comma> ,[ ]? (?=["']) )
      | (?P<tag> > )
      | (?P<space> [ \t]{{1,40}}+ (?:is:?[ ] | \|[ ]{{1,40}}+)? | </t[dh]>\s{{0,40}}+<td> )
    )
)"""
_AFTER_A_NAME = rf"""(?=(?P<link>{_LINK})\S|["'&,<\\\r\n]|[ ]?[:=])""".encode()  # a link, or what `layout` reads
_AFTER_A_KEY = re.compile(_AFTER_A_NAME)
_STEMS = [stem.encode() for stem in STEMS]
_NAME_BACKWARDS = re.compile(r"(?:(?![nt]\\)[\w.-])*")  # `\n` ends a line, in a `repr`
_LINE_START = re.compile(rf"""(?:.*\\n|b?["'])?[ \t#{{-]*+(?:(?:export|set|ENV|%env) )?{QUOTE}?""")
_QUOTED = re.compile(
    rf"""(?x) (?: SecretStr\( | \((?=["'][^"']{{1,200}}+["']\)) )? [rbf]?
    (?: (?P<long>"{{3}}|'{{3}}) \s*+ (?P<lines>[^"']{{0,10000}}+) (?P=long)
      | (?P<quote>`|{QUOTE}) (?: (?P<line>(?:(?!(?P=quote))(?:\\.|.)){{0,10000}}+) (?P=quote) | (?P<cut>\S*) ) )"""
)
_BARE = re.compile(
    r"""(?:[^\s\\"'`&;,<)]++|\)(?=\w)|\\(?![nrt"'])|["'`](?=\w)|[&;,](?![\w-]{1,30}+[=:]|\w+ \w+=)|<(?!/))++"""
)
_COLLECTION = re.compile(
    rb"""(?x) (?:api_?keys|secrets) (?P<items>
        ["']?[ ]?[:=][ ]?[\[{] [^\]}]{0,2000}+
      | :\r?\n (?P<indent>[ ]{1,40}+) .{0,300}+ (?:\n(?P=indent).{0,300}+){0,30}+
      | \]\r?\n [^\[]{0,2000}+ )"""
)
_ITEM = re.compile(r"""(?<![\w+/.-])(?<!name: )(?<!id: )([\w+/-]{16,}+=*+)(?!["']? ?[:=]|\.\w)""")
_UNBROKEN = re.compile(r"\S+")
_SCHEME = re.compile(r"(?i)(?:bearer|basic|token|api-?key) +")
_REST_OF_LINE = re.compile(r"(?:(?! +#|\\n)[^\r\n])*")
_SECTION = re.compile(r"(?m)^\[[\w .:-]+\]\r?$")

_CALL = re.compile(r"[(\[{*]|[^\W\d][\w.]*[(\[]")
_NO_CODE = re.compile(r"^\w+[(\[]\w*[)\]]\w")  # nothing follows a call that closely
_DOTTED = re.compile(r"[^\W\d]\w+(?:\.[^\W\d]\w+)+")
_VARIABLE = re.compile(r"_?(?:\w+_|[a-z]+(?=[A-Z]))?(?i:pass(?:word|wd|phrase)?|pwd?|secret|token|key|auth|value)\d?")
_SNAKE = re.compile(r"[a-z]+\d{0,2}(?:_[a-z]+\d{0,2})+|[a-z]{1,2}\d")
_TYPE = re.compile(r"\w*(?:Str|Type|Bytes|Key|Token|Secret|Password|Credentials?|Auth)")
_PROSE = re.compile(r"\b(?:the|an?|to|of|for|is|not|or|and|if|in|be|with|was|has|that|used?|your?|this|must|none)\b")


class Labelled(NamedTuple):
    start: int
    end: int
    name: str
    is_quoted: bool
    is_a_setting: bool


class _LabelPlace(NamedTuple):
    """A label and its link, in a text."""

    text: str
    before: str  # the line, up to the name
    name: str
    label: Label
    link: re.Match[bytes]

    @property
    def starts_its_line(self) -> bool:
        is_linked = not self.link["space"] or self.name in DIRECTIVES
        return is_linked and _LINE_START.fullmatch(self.before) is not None

    @property
    def is_an_option(self) -> bool:
        """Whether the next word is its value, as that of a flag is."""
        return self.name.startswith("-") or self.name in DIRECTIVES

    @property
    def is_tight(self) -> bool:
        return self.link["link"] == b"="

    @property
    def is_in_a_section(self) -> bool:
        return _SECTION.search(self.text, max(0, self.link.start() - SECTION), self.link.start()) is not None


def find(text: str) -> Iterator[Labelled]:
    lowered = text.encode("ascii", "replace").lower()  # which, unlike `str.lower`, keeps every offset
    for stem in _STEMS:
        if lowered.find(stem) < 0:
            continue
        done = 0
        for link in _linked(stem).finditer(lowered):
            if link.start() >= done and (place := _place(text, link)):
                for found in _values(place, lowered):
                    done = found.end
                    yield found
    if any(name in lowered for name in (b"api_keys", b"apikeys", b"secrets")):
        yield from _in_collections(text, lowered)


def _in_collections(text: str, lowered: bytes) -> Iterator[Labelled]:
    """Yield the keys in a list, a dict or a section whose own name is the only label: `api_keys: {maps: …}`."""
    for collection in _COLLECTION.finditer(lowered):
        for item in _ITEM.finditer(text, *collection.span("items")):
            if shapes.is_random(item[1]) and not shapes.is_a_stand_in(item[1]):
                is_quoted = text[item.start(1) - 1] in "\"'"
                yield Labelled(*item.span(1), "api_key", is_quoted, is_a_setting=True)


@cache
def _linked(stem: bytes) -> re.Pattern[bytes]:
    return re.compile(stem + rb"[a-z\d_-]{0,30}+" + _AFTER_A_NAME)


def _place(text: str, link: re.Match[bytes]) -> _LabelPlace | None:
    """Return the place of this link, if the name before it is a label."""
    before, name = _name_at(text, link.end())
    label = label_of(name)
    if name.lower() == "key" and before.lower().endswith(("?", "&", "api ", "access ", "secret ", "login(")):
        label = Label.POSSIBLE
    elif name.lower() == "pwd" and before.endswith((";", "; ")):  # in a connection string
        label = Label.SURE
    elif (name, link["link"]) in (("PWD", b" = "), ("PASS", b" = "), ("PASS", b"=")):  # no shell's folder, no verdict
        label = Label.LIKELY
    return _LabelPlace(text, before, name, label, link) if label else None


def _name_at(text: str, end: int) -> tuple[str, str]:
    """Return the line up to the name that ends here, and that name."""
    line = text[max(0, end - BEHIND) : end].rpartition("\n")[2]
    name = _matched(_NAME_BACKWARDS, line[::-1], 0)[::-1]
    return line.removesuffix(name), name


def _values(place: _LabelPlace, lowered: bytes) -> Iterator[Labelled]:
    """A record's field is judged as if its key were the label."""
    fields = [
        place._replace(before=_name_at(place.text, end)[0], link=link)
        for end in layout.value_fields(place.text, place.link.end())
        if (link := _AFTER_A_KEY.match(lowered, end))
    ]
    for each in fields or [place]:
        found = _value(each) if each.link["link"] else None
        yield from [found] if found else _below(each)


def _below(place: _LabelPlace) -> Iterator[Labelled]:
    for start, end, writing in layout.values_below(place.text, place.link.end()):
        value = place.text[start:end]
        if writing == "block":
            is_plain = False
        elif writing == "quoted":
            is_plain = _is_a_sentence_or_name(place, value)
        else:
            is_prose = not _is_a_passphrase(value) if " " in value else _PROSE.fullmatch(value) is not None
            is_code = _is_an_expression(value, "") or _TYPE.fullmatch(value) is not None
            is_plain = is_prose or is_code or (value.isdigit() and len(value) < shapes.SHORTEST)
        if is_plain or not place.label.fits(value):
            return
        yield Labelled(start, end, place.name, writing == "quoted", is_a_setting=True)


def _value(place: _LabelPlace) -> Labelled | None:
    text = place.text
    start = place.link.end("link")
    quoted = _QUOTED.match(text, start)
    if quoted and (last := _last_of_a_pair(place, quoted)):
        quoted = last
    if quoted:
        start, end = next(quoted.span(part) for part in ("lines", "line", "cut") if quoted[part] is not None)
    else:
        end = _bare_end(place, start, start + AHEAD)
    if scheme := _SCHEME.match(text, start, end if quoted else start + AHEAD):
        start = scheme.end()
        end = end if quoted else _bare_end(place, start, start + AHEAD)
        is_secret = _is_a_credential(text[start:end])
    elif quoted:
        is_secret = _is_a_quoted_secret(place, text[start:end], text[quoted.end() : quoted.end() + 1])
    else:
        is_secret = _is_a_bare_secret(place, text[start:end], _matched(_REST_OF_LINE, text, end).rstrip())
    if not is_secret:
        return None
    end = end if quoted else _bare_end(place, start, len(text))
    ends_its_line = not _matched(_REST_OF_LINE, text, end).strip(" \t\"',;}")
    return Labelled(start, end, place.name, bool(quoted), place.starts_its_line and ends_its_line)


def _last_of_a_pair(place: _LabelPlace, first: re.Match[str]) -> re.Match[str] | None:
    """In `user, password = "app", "…"`, the value that follows the label belongs to another name."""
    is_unpacked = place.link["sign"] == b"=" and re.fullmatch(r"\s*\w+, ?", place.before)
    comma = re.match(", ?", place.text[first.end() : first.end() + 2]) if is_unpacked else None
    return _QUOTED.match(place.text, first.end() + comma.end()) if comma else None


def _bare_end(place: _LabelPlace, start: int, limit: int) -> int:
    """Return where a value without quotes ends. On a line of its own it may hold anything, even spaces."""
    text = place.text
    has_the_line = (
        place.starts_its_line and not place.link["closed"] and not place.before.strip(" -") and not place.link["tag"]
    )
    if has_the_line and _is_a_passphrase(line := _matched(_REST_OF_LINE, text, start).rstrip()):
        return start + len(line)
    is_of_a_connection = ";" in _matched(_UNBROKEN, text, start) and text.count("=", start, start + AHEAD)
    found = (_UNBROKEN if has_the_line and not is_of_a_connection else _BARE).match(text, start, limit)
    value = found[0] if found else ""
    return start + len(value.rstrip("," if has_the_line else ",;:]}>."))


def _is_a_passphrase(line: str) -> bool:
    return line.count(" ") >= 2 and line.islower() and line.replace(" ", "").isalpha() and not _PROSE.search(line)


def _is_a_credential(value: str) -> bool:
    """Whether it is more than a word, as what follows `Bearer` or `Basic` is."""
    return (
        len(value) >= 8
        and " " not in value
        and not shapes.is_a_stand_in(value)
        and not (value.isalpha() and value[1:].islower())
    )


def _is_a_quoted_secret(place: _LabelPlace, value: str, following: str) -> bool:
    if not place.label.fits(value):
        return False
    link = place.link
    quote = place.text[link.end("link")]
    if not link["closed"] and place.before.count(quote) % 2 and not value[0].isalnum():  # as in `input("Password: ")`
        return False
    if link["comma"]:  # as in `os.environ.setdefault("DB_PASSWORD", "…")`, but not in a list of columns
        brackets = place.before[-2:-1] + following
        is_a_pair = brackets == "()" or (brackets == "[]" and place.name.isupper())
        return is_a_pair and shapes.is_distinctive(value) and not _VARIABLE.fullmatch(value)
    if link["space"] and not place.is_an_option:
        return place.name == "PASSWORD" or _stands_out(place, value)
    return not (_is_a_sentence_or_name(place, value) or link["tag"])


def _is_a_sentence_or_name(place: _LabelPlace, value: str) -> bool:
    is_a_sentence = " " in value and value[0].isupper() and shapes.is_words(value.rstrip(".:!? ").replace("'", ""))
    is_a_name = "_" in value and shapes.is_words(value) and (value.isupper() or value == place.name.lower())
    return is_a_sentence or is_a_name


def _is_a_bare_secret(place: _LabelPlace, value: str, following: str) -> bool:
    """`following` is the rest of the value's line."""
    link = place.link
    if not place.label.fits(value) or link["sign"] == b"==":
        return False
    if link["tag"]:
        return place.before.endswith("<") and following.startswith("</")
    if _is_an_expression(value, following):
        return False
    if link["space"] and (not place.is_an_option or (following and place.name in DIRECTIVES)):
        return _stands_out(place, value)
    if link["space"]:
        return not (value.startswith("-") or _PROSE.fullmatch(value) or (value.isupper() and shapes.is_words(value)))
    if value.replace(".", "", 1).lstrip("-").isdigit():  # a count, unless it is long
        return value.isdigit() and len(value) >= (4 if place.starts_its_line else 6)
    if place.starts_its_line and (place.is_tight or place.is_in_a_section) and not following.startswith((",", ")")):
        return not (place.before.isspace() and _VARIABLE.fullmatch(value))
    if not (shapes.is_words(value.strip("_")) or _VARIABLE.fullmatch(value) or _SNAKE.fullmatch(value)):
        return link["link"] != b":" or (shapes.is_distinctive(value) and not place.before.endswith(":"))
    return not link["closed"] and _are_words_a_secret(place, value, following)


def _are_words_a_secret(place: _LabelPlace, value: str, following: str) -> bool:
    """Words may as well name a variable or a type, or start a sentence."""
    if place.is_tight:
        return not (following.startswith((",", ")")) or place.before.endswith(("(", ", ")))
    ends_a_header = place.before.endswith(("'", '"')) and following.startswith(place.before[-1])
    ends_an_entry = following.startswith(("}", ", ")) and "{" in place.before
    if following and not (ends_a_header or ends_an_entry):
        return False
    if place.link["sign"] == b":":
        return not (_TYPE.fullmatch(value) or place.link["link"] == b":" or _PROSE.fullmatch(value))
    return place.link["sign"] is None or not (
        "_" in value or "." in place.name or _VARIABLE.fullmatch(value) or len(value) < 4
    )


def _is_an_expression(value: str, following: str) -> bool:
    """Whether it is a call, a look-up or an attribute. A password may hold a bracket or a dot too."""
    if call := _CALL.match(value):
        is_closed = any(bracket in value + following for bracket in ")]}") or value[-1] in "([{" or following == ","
        return is_closed and not shapes.has_mixed_characters(call[0]) and not _NO_CODE.search(value)
    return (
        _DOTTED.fullmatch(value) is not None
        and not shapes.has_mixed_characters(value)
        and ("_" in value or not value[-1].isdigit())
    )


def _stands_out(place: _LabelPlace, value: str) -> bool:
    """Whether a value is a secret although only a space links it to its label, as in a sentence or a table."""
    if place.before.endswith("="):  # as in `method=password user123`, where the label is itself a value
        return False
    if b"|" in place.link["link"] and place.before.strip() != "|":  # only a row's first cell labels the next
        return False
    if place.label is Label.SURE and "pass" in place.name.lower():
        return shapes.is_distinctive(value) and shapes.has_letters_and_digits(value)
    return (place.label is not Label.POSSIBLE or place.name.lower() == "key") and shapes.is_random(value)


def _matched(pattern: re.Pattern[str], text: str, start: int) -> str:
    found = pattern.match(text, start, start + AHEAD)
    return found[0] if found else ""
