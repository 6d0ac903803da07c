"""Whether a reply without calls was meant to act.

Words are a poor guide, so little rests on them. `announces` only decides whether the model is reminded of the format,
which costs one request. Add no pattern here without the transcript of a real model that needs it.
"""

import re

_TAIL = 400  # characters, which bounds the work of every pattern here

_ANNOUNCES = re.compile(
    r"(?:^\W*|[,—] |\b(?:so|now|next) )(?:let me|let's|i'll|i will|i(?:'m| am) (?:now )?going to|i need to) "
    r"(?!know|be |not |leave|keep|stop|explain|show|say|summari)"
    r"|^\w+ing\b.*(?:\.\.\.| now\.)$"
)
_NOT_NOW = re.compile(r"^(?:if|once|after|with|given)\b|\b(?:if you|once|when|but|next time|from now on)\b|\?$")
_SHOWS = re.compile(r"\b(?:example|snippet|yourself|like this|format(?= is:)|you (?:can|could|would)|the code)\b|^>")
_SENTENCE_BREAK = re.compile(r"(?<=[.!?]) +|\n")


def announces(prose: str) -> bool:
    """Whether the last sentence says that the model is about to act."""
    sentence = _last_sentence(prose)
    return bool(_ANNOUNCES.search(sentence)) and not (_NOT_NOW.search(sentence) or _SHOWS.search(sentence))


def shows(prose: str) -> bool:
    """Whether the last sentence presents what follows it as an example."""
    return bool(_SHOWS.search(_last_sentence(prose)))


def _last_sentence(prose: str) -> str:
    tail = prose.rstrip()[-_TAIL:].lower().replace("’", "'")
    return _SENTENCE_BREAK.split(tail)[-1]
