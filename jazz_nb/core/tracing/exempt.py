"""The parts of an answer that need no source: code, numbering and the conventions of statistics."""

import re

_FENCE = re.compile(
    r"^[ \t>]*+(?P<fence>`{3,}+|~{3,}+)(?P<label>[^\n`]*+)\n(?P<body>.*?)(?:^[ \t>]*+(?P=fence)|\Z)", re.M | re.S
)
_OUTPUT_LABELS = ("", "text", "txt", "plaintext", "output")
_SIGN_OF_CODE = re.compile(r"=|\w\(|\s--?[a-z]|^\$|^[a-z]+ [a-z./]|\b(?:SELECT|import)\b", re.M)
_CODE_SPAN = re.compile(r"(?<!`)(`{1,2}+)(?P<body>[^`\n]++)\1(?!`)")
_ONE_VALUE = re.compile(r"[-+$€£#]?[\w.,:/@~%-]++(?: [\d:.]++)?")
_LINK_TARGET = re.compile(r"\]\([^()\n]*+\)|&#?\w++;")
_SECTION = re.compile(r"^#++[ *]++\d++(?:\.\d++)*+(?:\.|(?<=\.\d))(?= \w)|\b[Ss]teps? \d++\b(?![.,]\d)", re.M)
_SPLIT = re.compile(r"\b\d[05](?:[/:]\d[05]){1,2}(?= (?:train|split))")
_NUMBERING = re.compile(r"^[ \t>#*|(]*+(\d{1,6})(?=\**+(?:[.)]\**+\s| *+\|))", re.M)

_ALWAYS = ("95%", "0.05", ".05")
_USUAL = re.compile(r"(?:1|2\.5|5|10|25|50|75|90|95|97\.5|99|99\.9)(?:%|th|st)|0?\.(?:0*1|0*5|[27]5|9[59]?)|1\.96|1\.5")
_STATISTICS = re.compile(
    r"confiden|\bCIs?\b|interval|\blevel|significan|alpha|α|\bp(?:-value)?s?\W*(?:<|≤|>|below|under)|percentile"
    r"|quantile|quartile|\bIQR|\bz\b",
    re.I,
)
_RATE = re.compile(r"\b(?:per|each|every|extra|additional|out of|sums? to|adds? up to) \W?$")
NEARBY = 30  # characters


def blanked(answer: str) -> str:
    """Return the answer with spaces in place of its code and numbering, so that what is left keeps its place."""
    text = _FENCE.sub(_unless_output, answer)
    text = _CODE_SPAN.sub(lambda span: span[0] if _ONE_VALUE.fullmatch(span["body"]) else _blank(span), text)
    for pattern in (_LINK_TARGET, _SECTION, _SPLIT):
        text = pattern.sub(_blank, text)
    following = {0, 1}

    def unless_out_of_turn(item: re.Match[str]) -> str:
        if int(item[1]) not in following:
            return item[0]
        following.add(int(item[1]) + 1)
        return _blank(item)

    return _NUMBERING.sub(unless_out_of_turn, text)


def is_convention(text: str, start: int, end: int) -> bool:
    """Whether the number at this place is a level, a quantile or the base of a rate, as in "per 1,000"."""
    written = re.sub(r"[\s\\]", "", text[start:end])
    before = text[max(0, start - NEARBY) : start]
    if written in _ALWAYS or (re.fullmatch(r"1[0,]+%?", written) and _RATE.search(before)):
        return True
    return bool(_USUAL.fullmatch(written) and _STATISTICS.search(before + text[start : end + NEARBY]))


def _unless_output(fence: re.Match[str]) -> str:
    """A model that imagines what its code prints puts that in a fence too."""
    is_output = fence["label"].strip().lower() in _OUTPUT_LABELS and not _SIGN_OF_CODE.search(fence["body"])
    return fence[0] if is_output else _blank(fence)


def _blank(match: re.Match[str]) -> str:
    return " " * len(match[0])
