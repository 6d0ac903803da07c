"""The paths that a step names. They are all that can be known of what native code will open."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from itertools import islice

LONGEST = 1_000
MOST_MATCHES = 10_000

_QUOTED = re.compile(r"""(?=(["'])([^"'\n]{1,255})\1)""")  # such as a path in SQL
_PATH_LIKE = re.compile(r"[\w*?\]]\.[A-Za-z]\w*$|[\w*][/\\]|[/\\]\w")
_WILDCARD = re.compile(r"[*?]")


def paths_in(texts: Iterable[str]) -> set[str]:
    """Return the texts that look like paths or patterns, and those that they quote."""
    found = {part for text in texts for part in (text, *(quoted for _, quoted in _QUOTED.findall(text)))}
    return {os.path.expanduser(text) for text in found if is_plausible(text) and _PATH_LIKE.search(text)}


def is_plausible(text: str) -> bool:
    return 0 < len(text) <= LONGEST and text.isprintable() and "://" not in text


def is_pattern(text: str) -> bool:
    """Whether it is a pattern that is narrow enough to be matched. `*` and `/*/*` are mostly prose or arithmetic."""
    return bool(_WILDCARD.search(text) and re.search(r"\w", text)) and not re.match(r"[/\\]\*", text)


def matches(pattern: str) -> Iterator[str]:
    return islice(glob.iglob(pattern, recursive=True), MOST_MATCHES)
