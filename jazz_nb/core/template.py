"""The prompt is text: `{name}` is replaced only where it can mean nothing else."""

import re
from collections.abc import Callable

_PATH = r"[^\W\d]\w*+(?:\.[^\W\d]\w*+)*+"
_PIECE = re.compile(
    rf"""
      ^[ \t]*+(?P<fence>`{{3,}}+)[^`\n]*+\n(?s:.*?)(?:^[ \t]*+(?P=fence)`*+[ \t]*+$|\Z)   # a code block
    | (?<!`)(?P<ticks>`{{1,9}}+)(?!`)(?:[^\n]|\n(?![ \t]*+\n))*?(?<!`)(?P=ticks)(?!`)    # a code span
    | (?<![\w}}$^{{])(?:\{{\{{(?P<escaped>{_PATH})\}}\}}|\{{(?P<path>{_PATH})\}})
    """,
    re.VERBOSE | re.MULTILINE,
)


def expand(template: str, lookup: Callable[[str], str | None]) -> str:
    """Replace each `{name}`.

    `lookup` gives the text for `name` or `name.attr`, or None where there is no such thing.
    """

    def replace(match: re.Match[str]) -> str:
        path = match["path"] or match["escaped"]
        if path is None or (value := lookup(path)) is None:
            return match[0]
        return value if match["path"] else f"{{{path}}}"

    return _PIECE.sub(replace, template)
