"""The parts of an answer that need no source: code, proposals, numbering and the conventions of statistics."""

import math
import re
from collections.abc import Sequence

from jazz_nb.answers.quantities import is_round

_FENCE = re.compile(
    r"^[ \t>]*+(?P<fence>`{3,}+|~{3,}+)(?P<label>[^\n`]*+)\n(?P<body>.*?)(?:^[ \t>]*+(?P=fence)|\Z)", re.M | re.S
)
_OUTPUT_LABELS = ("text", "txt", "plaintext", "output", "json")
_SIGN_OF_CODE = re.compile(
    r""" \w[(\[]                         # a call or an index
       | \S= | =\s*+[^\s\d.+-]           # an option or an assignment, unlike the result `r = 0.83`
       | \s--?[a-z] | ^[$%!](?!\d)       # a flag, a prompt or a magic
       | ^[a-z]+[ ][a-z./]               # a command and its first word
       | \b(?:SELECT|import)\b | ^\{python\}""",
    re.M | re.VERBOSE,
)
_CODE_SPAN = re.compile(r"(?<!`)(`{1,2}+)(?P<body>[^`\n]++)\1(?!`)")
_COMPARISON = re.compile(r"\s[<>]\s")
_NO_FIGURE = re.compile(
    r""" \]\([^()\n]*+\) | &\#?\w++;                                  # a link's target, and an HTML entity
       | ^\#++[ *]++\d\d?(?:\.\d)*+(?:\.|(?<=\.\d))(?=[ ][A-Z])       # a section's number
       | \b[Ss]teps?[ ]\d++\b(?![.,]\d)
       | \b\d[05](?:[/:]\d[05]){1,2}(?=[ ](?:train|split))            # an 80/20 split
       | \b[Ss]plit[ ](?:[a-z]++[ ]){0,3}\d[05](?:[/:]\d[05]){1,2}\b
       | (?<=\d{4})-?Q[1-4]\b | ['’]\d0s\b                            # a year's quarter, and the '60s
       | \b24/7\b | \b50/50\b | \bS&P[ ]500\b""",
    re.M | re.VERBOSE,
)
_DEGREES_OF_FREEDOM = re.compile(r"(?<=F\()(\d++),(?=\d++\))")
_NUMBERING = re.compile(r"^[ \t>#*|(]*+(\d{1,6})(?=\**+(?:[.)]\**+\s| *+\|))", re.M)

_USUAL = re.compile(
    r"(?:1|2\.5|5|10|25|50|75|90|95|97\.5|99|99\.9)(?:%|th|st)|0?[.,](?:0*1|0*5|[27]5|9[59]?)|1\.96|1\.5"
)
_STATISTICS = re.compile(
    r""" \bCIs?\b | interval | [\d%][ ]levels?\b | significance | significant[ ]at | alpha | α
       | \bp(?:-value)?s?\W*(?:<|≤|>|below|under) | [kc]onfi(?:den|an) | 置信 | 信頼
       | percentile | quantile | quartile | \bIQR | \bz\b""",
    re.I | re.VERBOSE,
)
_BASE = re.compile(r"1[0,]*[%kKM]?")
_RATE = re.compile(r"\b(?:per|each|every|extra|additional|out of|sums? to|adds? up to) \W?$")
_BOUND_OF_P = re.compile(r"[<≤] ?0?[.,]0+[15]$")
NEARBY = 30  # characters


def blanked(answer: str) -> tuple[str, set[int]]:
    """Return the answer with spaces in place of its code and numbering, and the places that are still in backticks."""
    text = _FENCE.sub(_unless_output, answer)
    text = _CODE_SPAN.sub(_unless_value, text)
    text = _NO_FIGURE.sub(_blank, text)
    text = _DEGREES_OF_FREEDOM.sub(r"\1;", text)  # F(2,339) holds two numbers
    following = {0, 1}

    def unless_out_of_turn(item: re.Match[str]) -> str:
        if int(item[1]) not in following:
            return item[0]
        following.add(int(item[1]) + 1)
        return _blank(item)

    in_backticks = {place for span in _CODE_SPAN.finditer(text) for place in range(*span.span())}
    return _NUMBERING.sub(unless_out_of_turn, text), in_backticks


def is_a_setting(exactly: Sequence[float]) -> bool:
    """Whether a number between backticks is one that people propose, as `45`, `0.25` and `512` are, and not `0.83`."""
    number = exactly[0] if exactly else math.nan
    if number >= 1 and number.is_integer():
        return is_round(number) or math.log2(number).is_integer()
    return is_round(number) and (f"{number:g}".endswith("5") or float(f"{number:.1g}") == number)


def is_convention(text: str, start: int, end: int) -> bool:
    """Whether the number at this place is a level, a quantile or the base of a rate, as in "per 1,000"."""
    written = re.sub(r"[\s\\]", "", text[start:end])
    before = text[max(0, start - NEARBY) : start]
    if (_BASE.fullmatch(written) and _RATE.search(before)) or _BOUND_OF_P.search(before + written):
        return True
    return bool(_USUAL.fullmatch(written) and _STATISTICS.search(before + text[start : end + NEARBY]))


def _unless_output(fence: re.Match[str]) -> str:
    """Blank a fenced block, unless it holds output. A model that imagines a result fences that too."""
    label = fence["label"].strip().lower()
    is_output = label in _OUTPUT_LABELS if label else not _SIGN_OF_CODE.search(fence["body"])
    return fence[0] if is_output else _blank(fence)


def _unless_value(span: re.Match[str]) -> str:
    """Blank a code span, unless it holds a value. People put results between backticks too."""
    is_code = span[1] == "``" or _SIGN_OF_CODE.search(span["body"]) or _COMPARISON.search(span["body"])
    return _blank(span) if is_code else span[0]


def _blank(match: re.Match[str]) -> str:
    return " " * len(match[0])
