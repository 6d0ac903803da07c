"""Keeping secrets out of text. It has to come before any cut, because half a key no longer looks like one.

Theory of operation
-------------------
There are three ways to tell that some text is a secret:

    by its format    `sk-proj-…`, or the password's place in a URL          `key_formats`
    by its label     `DB_PASSWORD=…`, `{"api_key": "…"}`, `--token …`       `labels`, with `names`, `shapes`, `layout`
    by its value     it is *known*: the environment or a variable holds it  `runtime.secrets` remembers these

The first two mask one place. A known secret is masked everywhere, so only a *distinctive* value becomes known:
`POSTGRES_PASSWORD=postgres` is masked where it stands, and the word `postgres` is left alone everywhere else.

Each way yields spans of the same text, and spans that overlap become one mask. So no way hides part of a secret from
another. Each first looks for a fixed piece of text, and reads only a bounded stretch around it: time is linear.

A mask is no value, and must never take the place of one. `write_back` finds the code that would put it there.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from jazz_nb.core.masking import key_formats, labels, names, shapes
from jazz_nb.core.masking.labels import Labelled

HEAD = 16  # characters that give a secret away, even if pandas or a logger dropped the rest

_KEY_HEAD = re.compile(rf"[\w+/=-]{{{HEAD}}}")  # unlike a key, an address starts as others do
_SCHEME = re.compile(r"(?i)^(?:bearer|basic|token) +")
_CONNECTION = re.compile(r"(?i)^(?:host|dbname|server|driver|data source|defaultendpointsprotocol)=|^[\w+:]+://\S+$")
_BARE_OR_SET = re.compile(r"[\s#-]*+(?:export )?(?:\S++ (?:= )?)?\S++(?: +#.*)?\s*")  # a value by itself, or a setting
_STRING = re.compile(r"""(["'])((?:(?!\1)(?:\\.|.)){0,2000}+)\1""")


@dataclass(frozen=True, slots=True)
class Masker:
    known: Mapping[str, str]  # a secret -> the name that its mask shows, if any

    @classmethod
    def of(cls, environment: Mapping[str, str]) -> Self:
        held = ((name, found) for name, value in sorted(environment.items()) for found in held_by(name, value))
        return cls({secret: name for name, found in held for secret in found.spellings})

    def __call__(self, text: str) -> str:
        return self.masked(text, labels.find(text))

    def masked(self, text: str, labelled: Iterable[Labelled]) -> str:
        """Mask a text whose labelled values have been found already."""
        spans = [
            (*span, name)
            for secret, name in self.known.items()
            if secret[:HEAD] in text
            for span in _places(secret, text)
        ]
        spans += [(start, end, "") for start, end in key_formats.find(text)]
        spans += [(each.start, each.end, "") for each in labelled]
        return _with_masks(text, spans) if spans else text


class Secret(NamedTuple):
    """A distinctive secret, which may be masked everywhere."""

    label: str
    value: str

    @property
    def spellings(self) -> list[str]:
        """The ways in which it gets printed: as it is, escaped, and line by line."""
        lines = [
            line for line in map(str.strip, self.value.splitlines()) if len(line) >= HEAD and shapes.is_random(line)
        ]
        return [self.value, repr(self.value)[1:-1], *lines]


def is_secret(name: str, value: str) -> bool:
    """Whether a key or a variable of this name makes this value a secret."""
    label = names.label_of(name)
    if label is names.Label.DOUBTFUL and _SCHEME.match(value):
        label = names.Label.VAGUE
    return label is not None and label.fits(_SCHEME.sub("", value))


def may_hold_any(texts: Sequence[tuple[str, str]]) -> bool:
    """Whether `held_by` may find something in one of these names and texts. One look at all is much quicker."""
    joined = "\n".join(text for _, text in texts)
    return any(names.label_of(name) for name, _ in texts) or any(labels.find(joined)) or any(key_formats.find(joined))


def held_by(name: str, value: str) -> Iterator[Secret]:
    """Yield the secrets in a variable's text: all of it if its name says so, and those of the settings in it.

    What a line of a log mentions is left out.
    """
    value = value.strip()
    if is_secret(name, value):
        yield from _if_distinctive(name, _SCHEME.sub("", value))
    is_one_line = "\n" not in value
    is_a_connection = is_one_line and _CONNECTION.search(value) is not None
    is_json = value.startswith("{") and "}\n{" not in value  # one object, and not a log of them
    found = labels.find(value)
    yield from distinctive(
        value, (each for each in found if each.is_a_setting or is_a_connection or (is_json and each.is_quoted))
    )
    for line in value.splitlines() if any(key_formats.find(value)) else ():
        if _BARE_OR_SET.fullmatch(line):
            yield from (
                each for start, end in key_formats.find(line) for each in _if_distinctive(name, line[start:end])
            )


def typed_in(source: str) -> Iterator[Secret]:
    """Yield the secrets that a cell's source spells out: in its assignments, keywords, dicts, strings and magics."""
    strings = {each.start(2): each[2] for each in _STRING.finditer(source)}
    yield from distinctive(source, (each for each in labels.find(source) if each.start in strings or each.is_a_setting))
    for text in strings.values():
        yield from held_by("", text) if len(text) > shapes.SHORTEST_KEY else ()
    for command in re.findall(r"(?m)^[ \t]*[!%].*", source):
        yield from distinctive(command, labels.find(command))


def distinctive(text: str, labelled: Iterable[Labelled]) -> Iterator[Secret]:
    for each in labelled:
        yield from _if_distinctive(each.name, text[each.start : each.end])


def _if_distinctive(name: str, value: str) -> list[Secret]:
    is_vague = name.lower() in ("token", "auth", "credentials")  # as in `for token in sentence`, or `auth: oauth2`
    is_in_doubt = is_vague and len(value) < HEAD and not shapes.is_random(value)
    return [Secret(name, value)] if shapes.is_distinctive(value) and not is_in_doubt else []


def _places(secret: str, text: str) -> Iterator[tuple[int, int]]:
    """Yield where a known secret stands, whole or with its end cut off."""
    head = secret[:HEAD] if _KEY_HEAD.match(secret) and not shapes.is_words(secret[:HEAD]) else secret
    end = 0
    while (start := text.find(head, end)) >= 0:
        end = start + len(secret if text.startswith(secret, start) else head)
        while end - start < len(secret) and text.startswith(secret[end - start], end):
            end += 1
        if not (secret.isdigit() and (text[start - 1 : start].isdigit() or text[end : end + 1].isdigit())):
            yield start, end


def _with_masks(text: str, spans: list[tuple[int, int, str]]) -> str:
    pieces = []
    done = 0
    for start, end, name in sorted(spans, key=lambda span: (span[0], -span[1], not span[2])):
        if start >= done:
            pieces += [text[done:start], f"[masked {name}]" if name else "[masked]"]
        done = max(done, end)
    return "".join([*pieces, text[done:]])
