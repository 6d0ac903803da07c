"""What a value looks like: ordinary words or data, something that a machine made, or a stand-in for a secret."""

import re

Span = tuple[int, int]

HEAD = 16  # characters that give a secret away, even if pandas or a logger dropped the rest
SHORTEST = 6  # characters. Masking a shorter value everywhere would blank out parts of others
SHORTEST_NUMBER = 8
SHORTEST_KEY = 12
LONGEST_WORDS = 15  # characters. More words than that are a passphrase
LONGEST_DATA = 100

_WORDS = re.compile(r"[^\W\d_]+(?:[ _./-]+[^\W\d_]+)*")
_UNSPEAKABLE = re.compile(
    r"(?i:[b-df-hj-np-tv-xz]{6})|[a-z][A-Z]{1,9}[a-z][A-Z]|[a-z][A-Z]{2,3}[a-z]|(?:[a-z][A-Z][a-z]?){3}"
)
_MADE_UP = re.compile(r"[a-z-]+(?:secret|password)[a-z-]*|(?:secret|password)-[a-z-]+|\w+(?:-\w+){2,}")  # `topsecret`
MIXED = re.compile(r"[A-Za-z]\d++[A-Za-z]++\d|\d[A-Za-z]++\d++[A-Za-z]")  # letters and digits take turns in no name
_DATE_OR_FILE = re.compile(r"\d{4}-\d\d-\d\d|\.(?:csv|json|parquet|txt|gz|py|pem|ya?ml)\b")
_STAND_IN = re.compile(
    r"""(?x)
    \[mask.* | \[\w+\] | <.*> | <[A-Za-z_-]+>? | [\W_]* | [xX*]{3,} | \W*(?i:redacted|hidden|masked)\W*
    | \$?\{.*\}.* | \$\{.* | \{\{.* | \$\(.* | \$(?:[A-Z_][A-Z\d_]*|[a-z_]+|\d(?:::\w+)?)
    | %\(.* | %[srv] | %\w+% | .*\{[\w.\[\]'"]*\}.*
    | (?:~|\.{0,2}|[A-Za-z]:)(?:[/\\][\w .@-]{1,24})+/?  # a path
    | (?:VAR)?CHAR\(\d+\) | os\.environ/\w+
    | (?i:true|false|yes|no|on|off|none|null|nil|nan|n/a|undefined|enabled|disabled|default|required|optional|empty
       |invalid|valid|incorrect|wrong|missing|expired|failed|ok|set|unset|str|string|bytes|bool|int|any|object|text
       |(?:u?int|float)(?:8|16|32|64)|datetime64.*|varchar|category|count|nunique|sha(?:1|256|512)|oauth2|saml2?(?:\.0)?)
    """
)
_DATA = re.compile(
    r"""(?x)
    (?:\d[\d.,]*+[ ]?(?:[nuµm]?s|sec|min|[mhd%]|[kKMGT]i?B?|[kmg]b|[rq]ps)(?:/s)?)++ | \d++(?:[,/]\d++)++  # a quantity
    | v?\d{1,4}(?:\.\d{1,4}){1,3}(?:[+-][a-z\d.+-]{1,20})?  # a version
    | (?:\d{4}[/-]\d\d[/-]\d\d[T ]?)?(?:\d\d?:\d\d[\d:.,]*+(?:Z|[+-][\d:]++)?)?  # a date or a time
    | (?:[a-z]++://)?(?: [\d.]{7,15}+[:/]\d{1,5} | [a-z\d]++[.-][a-z\d.-]++:\d{2,5}  # an address
                       | [a-z\d.-]+\.(?:com|net|org|io|svc|local|internal) )
    | [a-z][a-z-]+-(?:[a-f\d]{8,10}-[a-z\d]{5} | (?:[b-z\d]{8,10}-)?[b-df-hj-np-tv-xz24-9]{5})  # a pod's name
    """
)
_ONE_PIECE = re.compile(r"[^\W_][^\s()\[\]{}|\\]*|[_+/-][\w+/=.-]{20,}")  # unlike a pattern, a colour or a sentence
_OF_A_SENTENCE = re.compile(  # what a tokenizer gives: `covid-19`, `shouldn't`, `internationalization`
    r"[^\W\d_]+(?:-\d\d|['\u2019][^\W\d_]+)"
    r"|[a-z]{8,20}(?:[st]ion|ment|ness|it(?:y|ie)|ly|ing|ed|is[mt]|ble|al|ive|ous|ic|[ae]nce)s?"
)
_LONG_AND_NO_NAME = re.compile(r"(?!.*\d{4}-\d\d-)(?=.*[\d-])[A-Za-z\d-]{16,}")


def is_a_stand_in(value: str) -> bool:
    """Whether it only says where a secret is, or how it fared: `${DB_PASSWORD}`, `****`, a path, `invalid`."""
    return _STAND_IN.fullmatch(value[:200]) is not None


def is_words(value: str) -> bool:
    """Whether it reads as words: `postgres`, `customer_id`, `Content-Type`."""
    return _WORDS.fullmatch(value) is not None and not _UNSPEAKABLE.search(value)


def is_data(value: str) -> bool:
    """Whether it is what gets reported of a service: `142.7ms`, `v2.14.3`, a time, an address, a pod's name."""
    return len(value) <= LONGEST_DATA and _DATA.fullmatch(value) is not None


def is_random(value: str) -> bool:
    """Whether a machine made it, as it makes a key."""
    if len(value) < SHORTEST_KEY or " " in value or _DATE_OR_FILE.search(value):
        return False
    is_unbroken = value.isalnum() and not value.isdigit() and len(value) > LONGEST_WORDS
    return bool(MIXED.search(value)) or (is_unbroken and not is_words(value))


def is_distinctive(value: str) -> bool:
    """Whether it is so unlike ordinary text and data that it can be masked wherever it stands."""
    if len(value) < SHORTEST or is_a_stand_in(value):
        return False
    if value.replace(".", "", 1).isdigit():
        return value.isdigit() and len(value) >= SHORTEST_NUMBER
    return len(value) > LONGEST_WORDS or not is_words(value) or _MADE_UP.fullmatch(value) is not None


def looks_secret(value: str) -> bool:
    """Whether it is a key, or else distinctive and neither a name nor a part of a sentence."""
    if is_random(value) or _LONG_AND_NO_NAME.fullmatch(value):
        return True
    is_plain = (is_words(value) and not (value.isalpha() and value.islower())) or _OF_A_SENTENCE.fullmatch(value)
    return is_distinctive(value) and not is_plain and _ONE_PIECE.fullmatch(value) is not None


def end_of(pattern: re.Pattern[str], text: str, start: int, limit: int | None = None) -> int:
    found = pattern.match(text, start, len(text) if limit is None else limit)
    return found.end() if found else start
