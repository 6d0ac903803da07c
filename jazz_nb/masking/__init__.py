"""Keeping secrets out of text. It has to come before any cut, because half a key no longer looks like one.

Theory of operation
-------------------
There are three ways to tell that some text is a secret:

    by its format    `sk-proj-…`, or the password's place in a URL          `key_formats`
    by its label     `DB_PASSWORD=…`, `{"api_key": "…"}`, `--token …`       `labels`, with `names` and `shapes`
                     or the heading of its column                           `tables`
    by its value     it is *known*: a variable or a file holds it           `masking.secrets` remembers these

The first two mask one place. A known secret is masked everywhere, so only a *distinctive* value becomes known:
`POSTGRES_PASSWORD=postgres` is masked where it stands, and the word `postgres` is left alone everywhere else.

Each way yields spans of the same text, and spans that overlap become one mask. So no way hides part of a secret from
another. Each first looks for a fixed piece of text, and reads only a bounded stretch around it: time is linear.

A mask is no value, and must never take the place of one. `write_back` finds the code that would put it there.
"""

import html
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self
from urllib.parse import quote_plus, unquote

from jazz_nb.masking import key_formats, labels, names, shapes, tables
from jazz_nb.masking.names import is_secret as is_secret
from jazz_nb.masking.shapes import HEAD, Span

_ZERO = r"\x00"
_KEY_HEAD = re.compile(rf"[\w+/=-]{{{HEAD}}}")  # unlike a key, an address starts as others do
_CONNECTION = re.compile(r"(?i)(?:host|dbname|server|driver|data source|defaultendpointsprotocol)=.*|[\w+:]+://\S+")
_STRING = re.compile(r"""(["'])((?:(?!\1)(?:\\.|.)){0,2000}+)\1""")


@dataclass(frozen=True, slots=True)
class Masker:
    known: Mapping[str, str]  # a secret -> the name that its mask shows, if any

    @classmethod
    def of(cls, environment: Mapping[str, str]) -> Self:
        held = ((name, found) for name, value in sorted(environment.items()) for found in held_by(name, value))
        return cls({secret: name for name, found in held for secret in found.spellings})

    def __call__(self, text: str) -> str:
        labelled = (each[:2] for each in labels.find(text))
        cells = (cell[:2] for cell in tables.secret_cells(text))
        return self.masked(text, [*labelled, *cells, *key_formats.find(text)])

    def present(self, text: str) -> dict[str, str]:
        known = self.known
        if _ZERO in text:  # as UTF-16 or UTF-32 looks when it is printed as bytes
            known = {(_ZERO * zeros).join(secret): name for secret, name in known.items() for zeros in (0, 1, 3)}
        return {secret: name for secret, name in known.items() if secret[:HEAD] in text}

    def masked(self, text: str, found: Iterable[Span] = ()) -> str:
        """Mask the known secrets, and what has been found in other ways."""
        spans = [(*span, name) for secret, name in self.present(text).items() for span in _places(secret, text)]
        spans += [(*span, "") for span in found]
        pieces, done = [], 0
        for start, end, name in sorted(spans, key=lambda span: (span[0], -span[1], not span[2])):
            if start >= done:
                pieces += [text[done:start], f"[masked {name}]" if name else "[masked]"]
            done = max(done, end)
        return "".join([*pieces, text[done:]])


class Secret(NamedTuple):
    """A distinctive secret, which may be masked everywhere."""

    label: str
    value: str

    @property
    def spellings(self) -> list[str]:
        """The ways in which it gets printed: as it is, escaped, and line by line."""
        lines = [line for line in map(str.strip, self.value.splitlines()) if len(line) >= HEAD]
        escaped = repr(self.value)[1:-1], json.dumps(self.value)[1:-1], html.escape(self.value, quote=False)
        in_a_url = quote_plus(self.value, errors="replace"), unquote(self.value)
        return [self.value, *escaped, *filter(shapes.is_distinctive, in_a_url), *filter(shapes.is_random, lines)]


def held_by(name: str, value: str) -> list[Secret]:
    """Return the secrets in a variable's text: all of it if its name says so, its keys, and those of its settings."""
    value = value.strip()
    spans = list(key_formats.find(value))
    if is_secret(name, value):
        spans.append((shapes.end_of(names.SCHEME, value, 0), len(value)))
    is_no_log = _CONNECTION.fullmatch(value) or (value.startswith("{") and "}\n{" not in value)
    settings = [each for each in labels.find(value) if each.is_a_setting or is_no_log]
    return distinctive(value, [*settings, *(labels.Labelled(*span, name, is_a_setting=True) for span in spans)])


def typed_in(source: str) -> list[Secret]:
    """Return the secrets that a cell's source spells out."""
    in_strings = (each for string in _STRING.finditer(source) for each in held_by("", string[2]))
    return [*distinctive(source, labels.find(source)), *in_strings, *held_by("", source)]


def distinctive(text: str, labelled: Iterable[labels.Labelled]) -> list[Secret]:
    found = (Secret(each.name, text[each.start : each.end]) for each in labelled)
    return [each for each in found if shapes.is_distinctive(each.value) and not names.is_in_doubt(*each)]


def _places(secret: str, text: str) -> Iterator[Span]:
    """Yield where a known secret stands, whole or with its end cut off."""
    head = secret[:HEAD] if _KEY_HEAD.match(secret) and not shapes.is_words(secret[:HEAD]) else secret
    end = 0
    while (start := text.find(head, end)) >= 0:
        end = start + len(secret if text.startswith(secret, start) else head)
        while end - start < len(secret) and text.startswith(secret[end - start], end):
            end += 1
        if not (secret.isdigit() and (text[start - 1 : start].isdigit() or text[end : end + 1].isdigit())):
            yield start, end
