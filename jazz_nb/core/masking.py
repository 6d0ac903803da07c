"""Keeping secrets out of text. It has to come before any cut, because half a key no longer looks like one."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import takewhile
from typing import Self

HEAD = 16  # characters that give a secret away, even if pandas or a logger dropped the rest
SHORTEST = 8  # masking a shorter value would blank out ordinary words
SHORTEST_PASSWORD = 6

_SECRET_NAME = re.compile(
    r"(?i)(KEY|TOKEN|SECRET|PASS(WORD|WD|PHRASE)|CREDENTIALS?)(_|\d|$)|_(PASS|PWD|PAT|AUTH)$|WEBHOOK"
)
_ABOUT_A_SECRET = re.compile(
    r"(?i)_(FILE|PATH|DIR|NAME|TYPE|LIMIT|HEADER|PREFIX|COLUMN)$|(PUBLIC|PRIMARY|SORT|PARTITION|CONFIG)_KEY"
)
_HARMLESS = re.compile(r"(?i)(~|\.{0,2}|[a-z]:)([/\\][\w .@-]{1,24})+|true|false|enabled|disabled|default|required")

# Each pattern comes with text that every match holds, which is much faster to look for. Its group is the secret.
_FORMATS = [
    (mark, re.compile(pattern))
    for mark, pattern in [
        ("sk-", r"(sk-(?:ant-[a-z]+\d\d|proj|svcacct|admin|or-v1)-[\w-]{16,})"),
        ("sk-", r"(?<![A-Za-z])(sk-(?=[A-Za-z_-]{0,60}\d)[\w-]{20,})"),
        ("k_live_", r"([sr]k_live_\w{16,})"),
        ("gsk_", r"(gsk_[A-Za-z0-9]{30,})"),
        ("xai-", r"(xai-[A-Za-z0-9]{40,})"),
        ("hf_", r"(hf_[A-Za-z0-9]{30,})"),
        ("AIza", r"(AIza[\w-]{30,})"),
        ("IA", r"(A[KS]IA[A-Z0-9]{16})(?![A-Z0-9])"),
        ("gh", r"(gh[pousr]_[A-Za-z0-9]{30,})"),
        ("github_pat_", r"(github_pat_\w{30,})"),
        ("glpat-", r"(glpat-[\w-]{20,})"),
        ("xox", r"(xox[abeprs]-[\w-]{10,})"),
        (".eyJ", r"(?<![\w-])(eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,})"),
        ("Bearer ", r"Bearer ((?=[A-Za-z._~+/-]{0,60}\d)[\w.~+/-]{20,}=*)"),
        ("PRIVATE KEY-", r"PRIVATE KEY-----(?:\s|\\[nr])*+((?:[A-Za-z0-9+/=]{16,}+(?:\s|\\[nr])*+)+[A-Za-z0-9+/=]*)"),
        ("@", r"://[^\s:/@'\"]{0,100}+:(?!\[masked)(?!\$?\{)(?!\d+/)([^\s/'\"]{1,200})@(?=[\w\[/])"),
        *(
            (f"{word}=", rf"[\s;?&'\"]{word}=(?![\[{{$]|\w+[.(\[]|None)([^\s;&'\",)]{{1,200}})")
            for word in ("password", "Password", "PASSWORD", "pwd", "Pwd", "AccountKey")
        ),
        ("PWD=", r";\s?PWD=(?!\[masked)([^\s;'\"]{1,200})"),
    ]
]


@dataclass(frozen=True, slots=True)
class Masker:
    known: Mapping[str, str]  # a secret -> the environment variable that holds it, longest first

    @classmethod
    def of(cls, environment: Mapping[str, str]) -> Self:
        found = {secret: name for name, value in sorted(environment.items()) for secret in _secrets_in(name, value)}
        return cls(dict(sorted(found.items(), key=lambda item: -len(item[0]))))

    def __call__(self, text: str) -> str:
        for secret, name in self.known.items():
            text = _without(text, secret, f"[masked {name}]")
        for mark, pattern in _FORMATS:
            if mark in text:
                text = pattern.sub(_masked, text)
        return text


def _secrets_in(name: str, value: str) -> Iterator[str]:
    value = value.strip()
    if password := re.search(r"://[^\s:/@]*:([^\s/]{8,})@", value):
        yield password[1]
    if not _SECRET_NAME.search(name) or _ABOUT_A_SECRET.search(name) or _HARMLESS.fullmatch(value):
        return
    if len(value) >= (SHORTEST_PASSWORD if "PASS" in name.upper() else SHORTEST):
        yield value
        yield repr(value)[1:-1]
        yield from (line.strip() for line in value.splitlines() if len(line.strip()) >= HEAD and "-----" not in line)


def _without(text: str, secret: str, label: str) -> str:
    text = text.replace(secret, label)
    head = secret[:HEAD]
    if head not in text or not re.fullmatch(r"[\w+/=-]+", head) or head in label:  # an address starts as others do
        return text
    first, *rest = text.split(head)
    shared = (takewhile(lambda pair: pair[0] == pair[1], zip(part, secret[HEAD:], strict=False)) for part in rest)
    return label.join([first, *(part[len(list(same)) :] for part, same in zip(rest, shared, strict=True))])


def _masked(match: re.Match[str]) -> str:
    return match.string[match.start() : match.start(1)] + "[masked]" + match.string[match.end(1) : match.end()]
