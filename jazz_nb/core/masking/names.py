"""Which names label a secret. The last word decides: `access_token` holds one, and `token_count` is about one."""

import re
from enum import Enum
from functools import lru_cache

from jazz_nb.core.masking import shapes

# Every label holds one of these, in some case. Nothing else is searched for.
STEMS = ("pass", "pw", "secret", "token", "key", "auth", "credential", "webhook", "_pat")
# Labels that only a space links to their value, as it does a flag. None is a word, so none is part of a sentence.
DIRECTIVES = ("requirepass", "masterauth", "rootpw", "bindpw")


class Label(Enum):
    """How sure a name is to hold a secret. The less sure, the more its value has to look like one."""

    SURE = "any value"  # password, client_secret, api_key
    LIKELY = "a value that is no word"  # pwd, credentials
    VAGUE = "a value that is neither a word nor data"  # token, webhook
    DOUBTFUL = "a login, a key or a password"  # auth, which is also the name of a service
    POSSIBLE = "a value that looks like a key"  # STRIPE_KEY

    def fits(self, value: str) -> bool:
        if shapes.is_a_stand_in(value):
            return False
        if self is Label.DOUBTFUL:
            return shapes.is_an_encoded_login(value) or (Label.VAGUE.fits(value) and _is_a_login_or_key(value))
        if self is Label.VAGUE:
            return Label.LIKELY.fits(value) and not shapes.is_data(value)
        if self is Label.LIKELY:
            is_a_name = shapes.is_words(value) and not (value.isalpha() and value.islower())
            is_plain = is_a_name or _OF_A_SENTENCE.fullmatch(value)
            return shapes.is_distinctive(value) and not is_plain and _ONE_PIECE.fullmatch(value) is not None
        return self is Label.SURE or shapes.is_random(value) or _LONG_AND_NO_NAME.fullmatch(value) is not None


_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_ONE_PIECE = re.compile(r"[^\W_][^\s()\[\]{}|\\]*|[_+/-][\w+/=.-]{20,}")  # unlike a pattern, a colour or a sentence
_OF_A_SENTENCE = re.compile(  # what a tokenizer gives: `covid-19`, `shouldn't`, `internationalization`
    r"""(?x)
    [^\W\d_]+-\d\d | [^\W\d_]+['\u2019][^\W\d_]+
    | [a-z]{8,20}(?:[st]ion|ment|ness|it(?:y|ie)|ly|ing|ed|is[mt]|ble|al|ive|ous|ic|[ae]nce)s?
    """
)
_LONG_AND_NO_NAME = re.compile(r"(?!.*\d{4}-\d\d-)(?=.*[\d-])[A-Za-z\d-]{16,}")
_LOGIN = re.compile(r"(?!.*auth.*:)[\w.@-]+:(?!//|v?[\d.]+$)[^:]+")  # unlike a host and its port, or an image's tag
_OF_A_PASSWORD = re.compile(  # `p@ss`, `summer24`, `horse-staple-42`
    r"\w[!#$&*^@]|[a-z]{5}\d|[a-z]{5}-[a-z]{5,20}-\d\d"
)
_UUID = re.compile(r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")
_OWNER = "db|database|pg|postgres|mysql|mongo|redis|sql|smtp|mail|email|ftp|ssh|ldap|proxy|admin|root|user|login"
_SERVICE = "app|client|service|server|license|admin|openai|anthropic|gemini|google|maps|azure|aws|stripe|sendgrid"
_ALSO_OF_RECORDS = "account|master|subscription"  # a warehouse joins on `account_key`

# These match a name's words, in lower case and joined by `_`.
_VARIANT = re.compile(r"(_(prod|production|dev|staging|test|local|old|new|backup|value|(?<=key_)base|str|b|v|ro|rw))+$")
_NONE = re.compile(
    r"""(?x)
    ^(has|is|use|needs?|requires?|show|ask|no|num|n|max|min)_
    | _(files?|path|dir|name|type|limit|header|prefix|col|column|field|ids?|count|hash|at|env|var)$
    | _(reset|by|pattern|regex|policy|status|strength|method)$
    | (^|_)(reset|forgot|change)_?password$
    | (?<!webhook)_(url|uri|address)$
    | (^|_)(public|primary|foreign|sort|partition|join|group|merge|index|lookup)_?key$
    | (^|_)(config|cache|row|object|routing|idempotency|s)_?key$  # `s` is what is left of S3
    | ^(model|metric|dataset|experiment|feature|label|target|column|date|order|product|record)_?key$
    | (^|_)(next|page|continuation|pagination|cursor|sync|resume)_?token$
    | (^|_)(pad|padding|eos|bos|sos|unk|unknown|oov|sep|cls|mask|start|end|stop|special|split|null|image)_?token$
    | ^(pass|old_?pwd)$
    """
)
_CONSTANT = re.compile(r"(key|_pat)$|(^|_)(key|token)_")
_LABELS = {
    Label.SURE: re.compile(
        rf"""(?x)
        (pass_?(word|wd|phrase|code) | secret | (^|_)({_OWNER})_?(pass|pwd?) | password_({_OWNER})(?<!user)(?<!login)
        | (api|secret|access|private|encryption|signing|auth)_?key
        | (api|access|auth|refresh|bearer|bot)_?token | {"|".join(DIRECTIVES)})$
        """
    ),
    Label.DOUBTFUL: re.compile(r"^((user|svc|service)_)?auth$"),
    Label.LIKELY: re.compile(r"(credentials?|(^|_)(pass|pwd?))$"),
    Label.VAGUE: re.compile(r"(token|authorization|_auth|webhook(_url)?)$"),
    Label.POSSIBLE: re.compile(rf"({_SERVICE}|{_ALSO_OF_RECORDS})_?key$|(^|_)(password|secret|api_?key)_"),
}


@lru_cache(maxsize=4096)
def label_of(name: str) -> Label | None:
    words = _VARIANT.sub("", "_".join(_WORD.findall(name[-100:])).lower())
    if name == "pass":  # a setting, unlike a test's `PASS`
        return Label.LIKELY
    if name == "PWD" or _NONE.search(words):
        return None
    if name.isupper() and words.endswith(("_token", "_pwd")):  # of a service, unlike a tokenizer's
        return Label.SURE
    is_a_constant = name.isupper() and _CONSTANT.search(words)  # a record's `order_key` is the user's data
    otherwise = Label.POSSIBLE if is_a_constant else None
    return next((label for label, pattern in _LABELS.items() if pattern.search(words)), otherwise)


def _is_a_login_or_key(value: str) -> bool:
    """Whether it is `user:password`, holds a key, or mixes its characters as a password does."""
    has_both_cases = value not in (value.lower(), value.upper())
    is_a_password = _OF_A_PASSWORD.search(value) or (has_both_cases and shapes.has_mixed_characters(value))
    holds_a_key = _UUID.fullmatch(value) or any(map(shapes.is_random, re.split(r"[\W_]+", value)))
    return bool(is_a_password or holds_a_key or _LOGIN.fullmatch(value[:200]))
