"""Which names label a secret. The last word decides: `access_token` holds one, and `token_count` is about one.

A *sure* label, such as `password`, makes any value a secret. A *vague* one has other meanings too, as `token`, `auth`
and `account_key` do, so its value has to look like a secret, and not like what is reported of a service or an id.
"""

import re
from functools import lru_cache
from typing import Literal

from jazz_nb.masking import shapes

LONGEST_NAME = 100

_PASSWORD_ABROAD = (
    *("passwort", "kennwort", "wachtwoord", "passord", "lösenord", "adgangskode", "salasana", "jelszó", "şifre"),
    *("contraseña", "contrasena", "mot_de_passe", "motdepasse", "senha", "hasło", "haslo", "heslo", "lozinka"),
    *("kata_sandi", "mật_khẩu", "пароль", "סיסמה", "كلمة_المرور", "密码", "密碼", "パスワード", "비밀번호"),
    *("palavra_passe", "κωδικός_πρόσβασης", "رمز_عبور", "पासवर्ड", "รหัสผ่าน"),
)
_STEMS = (  # every label holds one, so nothing else is searched for
    *("pass", "pw", "secret", "token", "key", "auth", "credential", "webhook", "_pat", "parola"),
    *(word.rpartition("_")[2] for word in _PASSWORD_ABROAD if "pass" not in word),
)
_ACCENTED = "|".join(word for word in _PASSWORD_ABROAD if re.search("[a-z]", word) and not word.isascii())
_GARBLED = re.compile("(?i)" + re.sub("[^ -~]", lambda _: r"(?:(?:\\x..){1,3}|\ufffd)", _ACCENTED))
_PHRASES = (
    "api key",
    "access key",
    "secret key",
    *(word.replace("_", " ") for word in _PASSWORD_ABROAD if "_" in word),
)
_NAME_BACKWARDS = re.compile(r"(?:(?![nt]\\)[\w\u0900-\u0e7f.-])*")  # `\n` ends a line, in a `repr`
DIRECTIVES = ("requirepass", "masterauth", "rootpw", "bindpw")  # like a flag, each takes the next word
KEYRING = re.compile(r"(?i)(api_?keys|secrets)$")  # a collection, whose items need no label of their own
SCHEME = re.compile(r"(?i)(?:bearer|basic|token|api-?key) +")

_WORD = re.compile(r"(?:[^\W\d_]|[\u0900-\u0e7f])+")  # from Hindi to Thai, a vowel's sign counts as no letter
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_OWNER = "db|database|pg|postgres|mysql|mongo|redis|sql|smtp|mail|email|ftp|ssh|ldap|proxy|admin|root|user|login"
_SERVICE = "app|client|service|server|license|admin|openai|anthropic|gemini|google|maps|azure|aws|stripe|sendgrid"
_ABROAD = f"(?<!re)({'|'.join(_PASSWORD_ABROAD)})"  # a `resenha` is a review

# These match a name's words, in lower case and joined by `_`.
_VARIANT = re.compile(r"(_(prod|production|dev|staging|test|local|old|new|backup|value|(?<=key_)base|str|b|v|ro|rw))+$")
_NO_LABEL = re.compile(
    r"""(?x) ^(has|is|use|needs?|requires?|show|ask|no|num|n|max|min)_
    | _(files?|path|dir|name|type|limit|header|prefix|col|column|field|ids?|count|hash|at|env|var)$
    | _(reset|by|pattern|regex|policy|status|strength|method)$ | (?<!webhook)_(url|uri|address)$
    | (^|_)(reset|forgot|change)_?password$ | ^old_?pwd$
    | (^|_)(public|primary|foreign|sort|partition|join|group|merge|index|lookup)_?key$
    | (^|_)(config|cache|row|object|routing|idempotency|s)_?key$  # `s` is what is left of S3
    | ^(model|metric|dataset|experiment|feature|label|target|column|date|order|product|record)_?key$
    | (^|_)(next|page|continuation|pagination|cursor|sync|resume)_?token$
    | (^|_)(pad|padding|eos|bos|sos|unk|unknown|oov|sep|cls|mask|start|end|stop|special|split|null|image)_?token$"""
)
_SURE = re.compile(
    rf"""(?x) (pass_?(word|wd|phrase|code) | secret | ^pwd? | (^|_)({_OWNER})_?(pass|pwd?)
    | password_({_OWNER})(?<!user)(?<!login) | {_ABROAD}(_({_OWNER}|bd|banco))? | {"|".join(DIRECTIVES)}
    | (api|secret|access|private|encryption|signing|auth)_?key | (api|access|auth|refresh|bearer|bot)_?token)$"""
)
_VAGUE = re.compile(
    rf"""(?x) (token | authorization | webhook(_url)? | credentials? | (^|_)(auth|pass|pwd?|parola)
    | ({_SERVICE}|account|master|subscription)_?key)$ | (^|_)(password|secret|api_?key|{_ABROAD})_"""
)
_CONSTANT = re.compile(r"(key|_pat)$|(^|_)(key|token)_")  # in capitals only: a record's `order_key` is data
_PRIVATE = re.compile(
    r"(^|_)(pins?|pincode|pass|pwd|key|auth|token|t?otp|[mt]fa|cv[cv]|ssn|card|iban|\w*passwords|secrets|api_?keys)"
    r"(_(code|number|num|no))?$"
)
_KUBERNETES_SECRET = re.compile(r"(^|existing_\w*|(tls|ssl|cert|pull|credentials|password)_)secret$")
_NAME_OF_A_THING = re.compile(r"[a-z][a-z\d]*(?:[._-][a-z\d]+)+")  # of a host or of such a secret: `pg-auth-prod1`
_ID = re.compile(
    r"(?i)[a-z]{0,4}-?\d+|[a-f\d]{7}|[a-z]+(?:[_-][a-z]+)+-?\d|[a-z]\d+=.*|localhost:\d+|.*\.\w+/[\w./:-]+"
)


@lru_cache(maxsize=4096)
def label_of(name: str) -> Literal["sure", "vague"] | None:
    words = _words(name)
    if not any(stem in words for stem in _STEMS) or _NO_LABEL.search(words):
        return None
    if _SURE.search(words) or (name.isupper() and words.endswith(("_token", "_pwd"))):  # no tokenizer's, in capitals
        return "sure"
    return "vague" if _VAGUE.search(words) or (name.isupper() and _CONSTANT.search(words)) else None


def is_secret(name: str, value: str) -> bool:
    """Whether a key or a variable of this name makes this value a secret."""
    label = label_of(name)
    if label is None or (name == "PWD" and re.match(r"/|[A-Z]:[/\\]", value)):  # that is the working folder
        return False
    if scheme := SCHEME.match(value):
        value = value[scheme.end() :]
    if label == "sure" or shapes.is_a_stand_in(value):
        return not shapes.is_a_stand_in(value)
    if scheme:  # unless it is a sentence, as in `Bearer token`
        return " " not in value and not (value.isalpha() and value[1:].islower() and not shapes.is_distinctive(value))
    is_of_a_service = re.search("(?i)token|auth|webhook", name) and shapes.is_data(value)
    is_an_id = re.search("(?i)^auth$|key$", name) and _ID.fullmatch(value[:200]) and not shapes.is_random(value)
    return shapes.looks_secret(value) and not (is_of_a_service or is_an_id)


def is_in_doubt(name: str, value: str) -> bool:
    """Whether a secret may be something else after all. To mask that wherever it stands would break a job."""
    if name.lower() in ("token", "auth", "credentials") and len(value) < shapes.HEAD:  # `for token in sentence`
        return not shapes.is_random(value)
    return _may_name_things(name) and bool(_NAME_OF_A_THING.fullmatch(value)) and not shapes.is_random(value)


def secrets_under(heading: str, cells: list[object]) -> list[object]:
    if not _may_name_things(heading):  # which spares a look at each cell
        return cells
    return [cell for cell in cells if type(cell) is str and is_secret(heading, cell) and not is_in_doubt(heading, cell)]


@lru_cache(maxsize=4096)
def _may_name_things(name: str) -> bool:
    is_vague = label_of(name) == "vague" and name.lower() != "authorization"
    return is_vague or _KUBERNETES_SECRET.search(_words(name)) is not None


def labels_a_column(name: str) -> bool:
    """A column that is called `token` or `credentials` is more likely the user's data."""
    return label_of(name) == "sure" or name.lower() == "pass"


def is_private(name: str) -> bool:
    """Whether a variable of this name is not shown, even if it is only a number: a label, a PIN or a card's number."""
    words = _words(name)
    return label_of(name) is not None or bool(_PRIVATE.search(words) and not words.startswith(("n_", "num_")))


@lru_cache(maxsize=1)  # a text is searched for labels, and then for headings
def in_text(text: str) -> list[tuple[str, int]]:
    """Return each name that may be a label, and where it ends."""
    lowered = _lowered(text)
    patterns = [stem + r"[a-z\d_-]{0,30}+" for stem in _STEMS if stem in lowered]
    found = []
    for end in sorted({match.end() for pattern in patterns for match in re.finditer(pattern, lowered)}):
        name = text[end - shapes.end_of(_NAME_BACKWARDS, text[max(0, end - LONGEST_NAME) : end][::-1], 0) : end]
        if lowered.endswith(_PHRASES, 0, end):
            name = next(phrase for phrase in _PHRASES if lowered.endswith(phrase, 0, end))
        if label_of(name) or KEYRING.search(name) or name.lower() == "key":
            found.append((name, end))
    return found


def ungarbled(text: str) -> str:
    r"""Return a text of the same length, with an English label for one that was printed as `contrase\xf1a`."""
    is_garbled = "\ufffd" in text or re.search(r"\\x[c-f]", text)
    return _GARBLED.sub(lambda word: "passwd"[: len(word[0])].rjust(len(word[0]), "_"), text) if is_garbled else text


def _lowered(text: str) -> str:
    return text.replace("İ", "i").lower()  # that letter alone would become two, and move the rest


def _words(name: str) -> str:
    return _VARIANT.sub("", "_".join(_WORD.findall(_lowered(_CAMEL_HUMP.sub("_", name[-LONGEST_NAME:])))))
