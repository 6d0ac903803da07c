"""Secrets that their format gives away. A vendor's prefix is the one that its own documentation gives."""

import re
from collections.abc import Iterator, Sequence

from jazz_nb.masking import shapes

# Text that every match holds, which is quick to look for, and a pattern whose group is the secret.
KeyFormat = tuple[str, str]

_SLUG = r"(?<=[/-]sk-)(?:[a-z]{1,15}\d?-|\d{1,4}-){3}"  # of an address, as in `/sk-hynix-reports-q3-results`
_BEFORE_A_HOST = r":(?!//)((?:[^\s:'\"=]{1,50}+:){0,3}[^\s:'\"]{1,200})"
_LOGIN = r":(?<=\w:)(?<!mailto:)(?!//|\d+/)"  # the colon of `user:password@host`
_HOST = r"(?!sha\d+:)(?:[A-Za-z][\w.-]*+|\d+(?:\.\d+){3})"
_NO_MAILBOX = r"(?=[^\s@]{0,100}(?:[!#$^&*]|\d[a-z]*[A-Z]|[A-Z]\w*\d[a-z]))"  # unlike `from:Ann.Lee2@example.org`

# A pattern looks behind only after its fixed text, which makes the search many times quicker.
KEYS: list[KeyFormat] = [
    ("sk-", r"(sk-(?:ant-[a-z]+\d\d|proj|svcacct|admin|or-v1)-[\w-]{16,})"),  # Anthropic, OpenAI, OpenRouter
    ("sk-", rf"(sk-(?<![A-Za-z]sk-)(?!{_SLUG})(?=[A-Za-z_-]{{0,60}}\d)[\w-]{{20,}})"),
    ("k_live_", r"([sr]k_live_\w{16,})"),  # Stripe
    ("gsk_", r"(gsk_[A-Za-z0-9]{30,})"),  # Groq
    ("xai-", r"(xai-[A-Za-z0-9]{40,})"),
    ("hf_", r"(hf_[A-Za-z0-9]{30,})"),  # Hugging Face
    ("AIza", r"(AIza[\w-]{30,})"),  # Google
    ("AKIA", r"(AKIA(?<![A-Z]AKIA)[A-Z0-9]{16})(?![A-Z0-9])"),  # AWS, unlike the end of a protein
    ("ASIA", r"(ASIA(?=[A-Z]{0,15}\d)[A-Z0-9]{16})(?![A-Z0-9])"),
    ("gh", r"(gh[pousr]_[A-Za-z0-9]{30,})"),  # GitHub
    ("github_pat_", r"(github_pat_\w{30,})"),
    ("glpat-", r"(glpat-[\w-]{20,})"),  # GitLab
    ("xox", r"(xox[abeprs]-[\w-]{10,})"),  # Slack
    ("PRIVATE KEY-", r"PRIVATE KEY-----(?:\s|\\[nr])*+((?:[A-Za-z0-9+/=]{16,}+(?:\s|\\[nr])*+)+[A-Za-z0-9+/=]*)"),
]
ALL: list[KeyFormat] = [
    *KEYS,
    ("@", r"://[^\s:/@'\"]{0,100}+:(?!\d+/)([^\s/'\"]{1,200})@(?=[\w\[/{$])"),  # a password in a URL
    ("@", r"://[^\s:/@'\"\[]{1,100}+:(?!\d+/)([^\s@/'\"]{0,100}+/[^\s@'\",?]{0,100}+)@(?=\w)"),  # with a slash
    ("@", rf"://(?<!http://)(?<!https://)\w{{1,100}}+:(\d+/[^\s@'\",?]{{1,100}}+)@{_HOST}[:/]"),  # and like a port
    ("@", rf"{_LOGIN}([^\s:'\",]{{1,100}})@{_HOST}(?::\d{{2,5}}\b|/\w)"),  # without a scheme, before a port or a path
    ("@", rf"{_LOGIN}{_NO_MAILBOX}([^\s:'\",]{{6,100}})@{_HOST}"),
    ("@", rf"{_LOGIN}(?=[^\s@]{{0,100}}\d)([^\s:'\",]{{6,100}})@(?!sha\d)[a-z][\w-]*+(?![.(]\w)"),  # no mail's domain
    *((f"@{way}(", rf"{_BEFORE_A_HOST}@{way}\(") for way in ("tcp", "unix")),  # and in Go's address of a MySQL server
    (".eyJ", r"(eyJ(?<![\w-]eyJ)[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,})"),  # a JSON Web Token
    ("Bearer ", r"Bearer ((?=[A-Za-z._~+/-]{0,60}\d)[\w.~+/-]{20,}=*)"),
    ("Cookie", r"Cookie['\"]?: ['\"]?([\w.-]{1,100}=[^\r\n'\"\\]{8,})"),
    *((port, rf"(?m)^[\w.*-]+{re.escape(port)}(?:[\w.@*-]+:){{2}}(\S+)") for port in (":5432:", ":*:")),  # .pgpass
    ("machine ", r"machine \S+\s+login \S+\s+password (\S+)"),  # .netrc
    ("hooks.slack", r"hooks\.slack\.com/services/([\w/]{20,})"),
    ("sig=", r"sig=(?<=[?&]sig=)([\w%+/=]{30,})"),  # Azure's shared access signature
    ("curl ", r"curl [^\n]{0,300}?(?<= )(?:-u|--user) ?['\"]?[^\s:'\"]{1,100}:([^\s'\"]{1,200})"),
    ("mysql", r"mysql(?:dump|admin)?(?=[^\n]{0,300} --?[uh]) [^\n|;]{0,300}?(?<= )-p['\"]?([^\s'\"]{1,200})"),
    ("IDENTIFIED BY", r"IDENTIFIED BY '([^'\n]{1,200})'"),
    (".login(", r"\.login\([^,()\n]{1,100}, ?['\"]([^'\"\n]{1,200})['\"]\)"),  # smtplib, imaplib and ftplib
    ("%3", r"(?i)(?:pass\w{0,6}|pwd?|secret|token|\wkey|auth)%3D((?:(?!%3B|%26)[^\s&\"'])++)"),  # percent-encoded
    ("PWD={", r"; ?PWD=\{(?![A-Za-z_.]+\}|\w+[\[(]|\{)([^}\n]{1,200})\}"),  # ODBC, unlike an f-string's field
    ('"username"', r'\{"username": ?"[^"\n]{1,100}", ?"key": ?"([0-9a-f]{32})"\}'),  # kaggle.json
    ("uth", r"uth(?:=\(|\(| = \()['\"][^'\"\n]{1,100}['\"], ?['\"]([^'\"\n]{1,200})['\"]\)"),  # requests' `auth=(…)`
]


def find(text: str, among: Sequence[KeyFormat] = ALL) -> Iterator[tuple[int, int]]:
    """Yield the start and the end of each secret."""
    for mark, pattern in among:
        if mark in text:
            yield from (each.span(1) for each in re.finditer(pattern, text) if not shapes.is_a_stand_in(each[1]))
