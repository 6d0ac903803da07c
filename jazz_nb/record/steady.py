"""The part of an output that two executions must agree on: all but timings, addresses, warnings and progress bars.

To take data for a timing would let a stale answer stand. To miss a timing costs only a model request. So a duration
counts as data, as a latency of 120 ms is, unless the code shows that it measured that itself.
"""

import ast
import re
from collections.abc import Iterator

from jazz_nb.analysis.python import read
from jazz_nb.analysis.scopes import last_word

_INCIDENTAL = re.compile(
    r"""(?xm)
      (?<=\ at\ )0x[0-9a-fA-F]{8,}
    | ipykernel_\d+[/\\]\d+ | <code\ \w+>                                   # the names of cells and steps
    | ^(?:CPU\ times|Wall\ time):\ .* | ^.{1,60}\ per\ loop\ \(mean.*       # %time and %timeit
    | ^(?:Date|Time):\ {5,}(?:\w{3},\ \d\d\ \w{3}\ \d{4}|\d\d:\d\d:\d\d)    # when statsmodels wrote a summary
    | ^.{1,300}:\d+:\ \w*Warning:\ (?:.*\n){1,12}?\ \ \S.*\n                # Python shows each only once
    """
)
_REDRAWN = re.compile(r"^\r(?!\n).*", re.MULTILINE)  # a progress bar
_DURATION = r"\d[\d.:]*(?:e-\d+)?"
_CLOCKS = {"time", "perf_counter", "monotonic", "process_time", "default_timer", "now"}
_FORMATTING = {"round", "int", "float", "str", "total_seconds"}


def steady(text: str, code: str = "") -> str:
    """`code` printed the text."""
    text = _INCIDENTAL.sub("", _REDRAWN.sub("", text) if "\r" in text else text)
    for pattern in _printed_timings(code):
        text = re.sub(pattern, "", text, flags=re.MULTILINE)
    return text


def _printed_timings(code: str) -> Iterator[str]:
    """Yield a pattern for each timing that the code prints. It has to follow a word of its own, or open its line."""
    nodes = read(code).nodes
    clocks: set[str] = set()
    assignments = sorted((node for node in nodes if isinstance(node, ast.Assign)), key=lambda node: node.lineno)
    for each in assignments:
        if _is_from_the_clock(each.value, clocks):
            clocks.update(target.id for target in each.targets if isinstance(target, ast.Name))
    for node in nodes if clocks else ():
        match node:
            case ast.JoinedStr(parts):
                yield from _patterns(parts, "", clocks)
            case ast.Call(ast.Name("print"), parts):
                yield from _patterns(parts, " ", clocks)


def _patterns(parts: list[ast.expr], separator: str, clocks: set[str]) -> Iterator[str]:
    words = ["", *(str(part.value) if isinstance(part, ast.Constant) else "" for part in parts), ""]
    for before, part, after in zip(words, parts, words[2:], strict=False):
        if _is_from_the_clock(part, clocks) and (before.strip() or after.strip()):
            line_start = "" if any(map(str.isalpha, before)) else "^"
            label = re.escape(before + separator) if before else ""
            unit = re.escape(separator + after) if after else ""
            word_end = r"\b" if after[-1:].isalpha() else ""  # or "12 s" would be found in "12 sessions"
            yield line_start + label + _DURATION + unit + word_end


def _is_from_the_clock(node: ast.AST, clocks: set[str]) -> bool:
    """Whether it is a clock's reading, or arithmetic on such readings and on plain numbers."""
    match node:
        case ast.Name(name):
            return name in clocks
        case ast.BinOp(left, _, right):
            sides = [side for side in (left, right) if not isinstance(side, ast.Constant)]
            return bool(sides) and all(_is_from_the_clock(side, clocks) for side in sides)
        case ast.Call(ast.Attribute(owner, "time"), []):  # a timestamp has that method too
            return ast.unparse(owner) == "time"
        case ast.Call(args=[]) if last_word(node) in _CLOCKS:
            return True
        case ast.Call(ast.Attribute(inner), []) | ast.Call(args=[inner, *_]) if last_word(node) in _FORMATTING:
            return _is_from_the_clock(inner, clocks)
    return isinstance(node, ast.FormattedValue) and _is_from_the_clock(node.value, clocks)
