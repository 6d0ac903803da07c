"""Finding the strings that a summary must not lose, round or shorten."""

import re
from collections.abc import Iterator

LONGEST_LINE = 300  # a longer one is taken in pieces, so that one paragraph does not use up the room

_WORD = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d[\w:.+-]*+|(?:\.{1,2}(?=/))?[\w/~#][\w@./:\\~%+=?&#-]*+")
_IDENTIFIER = re.compile(
    r"""
      \w++://.+                                   # a URL
    | (?:~|\.{1,2})?/[\w.-]++.* | \w:\\.+         # a path from a root
    | .*[\w-]\.[a-z][a-z0-9]{1,7}(?::\d++)?       # a file, a host or an address
    | [\w.-]++(?:/[\w.-]++){2,}/?                 # a relative path
    | .*\d:\d\d.* | \d{4}-\d\d-\d\d               # a time or a date
    | v?\d++(?:\.\d++){2,}.*                      # a version or an IP address
    | \#\d{2,} | \d{5,}                           # a long number
    | [0-9a-f-]{16,}
    | (?=.*\d)(?=.*[A-Za-z])(?!\d++(?:\.\d++)?-?[A-Za-z]{1,4}$|\d++-[a-z]++$).{5,}   # a hash, a ticket; not 250ms
    """,
    re.VERBOSE,
)


def find(text: str) -> list[str]:
    words = (word.rstrip(".:?-_=").lstrip("_") for word in _WORD.findall(text))
    return [word for word in words if len(word) <= 2_000 and _IDENTIFIER.fullmatch(word)]


def lines_with_any(text: str) -> Iterator[str]:
    for line in text.splitlines():
        for piece in re.findall(rf"\S.{{0,{LONGEST_LINE - 1}}}(?=\s|$)|\S+", line):
            if find(piece):
                yield piece.rstrip()
