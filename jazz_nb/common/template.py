"""The prompt is text: `{name}` is replaced only where it can mean nothing else."""

from collections.abc import Callable

import regex

# A letter of a script that puts no space between a name and the words around it.
UNSPACED = r"[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"

_PATH = r"[^\W\d]\w*+(?:\.[^\W\d]\w*+)*+"
_PIECE = regex.compile(
    rf"""
      ^[ \t]*+(?P<fence>`{{3,}}+)[^`\n]*+\n(?s:.*?)(?:^[ \t]*+(?P=fence)`*+[ \t]*+$|\Z)   # a code block
    | (?<!`)(?P<ticks>`{{1,9}}+)(?!`)(?:[^\n]|\n(?![ \t]*+\n))*?(?<!`)(?P=ticks)(?!`)    # a code span
    | (?:(?<![\w}}$^{{])|(?<={UNSPACED}))(?:\{{\{{(?P<escaped>{_PATH})\}}\}}|\{{(?P<path>{_PATH})\}})
    """,
    regex.VERBOSE | regex.MULTILINE,
)


def expand(template: str, lookup: Callable[[str], str | None]) -> str:
    """Replace each `{name}`.

    `lookup` gives the text for `name` or `name.attr`, or None where there is no such thing.
    """

    def replace(match: regex.Match[str]) -> str:
        path = match["path"] or match["escaped"]
        if path is None or (value := lookup(path)) is None:
            return match[0]
        return value if match["path"] else f"{{{path}}}"

    return _PIECE.sub(replace, template)


def words_in(text: str) -> set[str]:
    """Return the words of a text, and the Latin names that touch a script which has no spaces."""
    return {*regex.findall(r"\w+", text), *regex.findall(r"\w+", regex.sub(UNSPACED, " ", text))}


def names_as_code_in(text: str) -> set[str]:
    """Return the names that are no ordinary words: those in backticks or braces, and those with an underscore."""
    return {*regex.findall(r"[`{](\w+)", text), *(word for word in words_in(text) if "_" in word)}


def names_in(text: str) -> set[str]:
    """Return the words that may name a variable. One of a letter or two counts only as code, since it may be a word."""
    return names_as_code_in(text).union(word for word in words_in(text) if len(word) > 2 or word == "df")
