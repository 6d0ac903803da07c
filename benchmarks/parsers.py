"""Look for inputs that crash a parser, or that take it more than linear time.

Each input repeats a few of the parser's own special pieces, at two lengths. The slowest for each parser is printed.
"""

import argparse
import contextlib
import random
import time
from collections.abc import Callable

from jazz_nb.commands.magic import line
from jazz_nb.common import template
from jazz_nb.common.errors import UsageError
from jazz_nb.masking import Masker
from jazz_nb.models import text_calls
from jazz_nb.record import identifiers
from jazz_nb.risk import assess
from jazz_nb.tools.python import PYTHON

COMMON = [" ", "\n", "a", "1", "{", "}", "[", "]", "(", ")", '"', "'", "\\", "`", ".", "-", "=", ":", ",", "/"]
CALLS = "<tool_call> </tool_call> <function=python> <parameter=code> [TOOL_CALLS] [ARGS] <think> ``` ```python "
CALLS += '<invoke name="python"> {"name":"python","arguments": python( <|channel|> to=functions.python Let me <arg_key>'
CODE = "x x=  lambda: if else for in def f(): ! % %% df not + open( import f' ; @ * \t"
PARSERS: dict[str, tuple[Callable[[str], object], list[str]]] = {
    "prose": (
        lambda text: (
            text_calls.calls_in(text, [PYTHON.schema], cut_off=False),
            text_calls.needs_reminder(text, [PYTHON.schema]),
        ),
        CALLS.split(),
    ),
    "line": (lambda text: line.parse(text, line.CELL_OPTIONS), ["--name", "--tools", "#", "“", "a=", "--new "]),
    "template": (lambda text: template.expand(text, str.upper), ["{a}", "{{", "``", "```", "\n```\n", "a.", "$"]),
    "risk": (lambda text: assess(text, {"df": [1]}, {"df"}), [*CODE.split(" "), "x = [x, x]\n", "df.a", "f(f)\n"]),
    "masking": (Masker({}), ["sk-", "://", "@", "eyJ", ".eyJ", "Bearer ", " password=", "PRIVATE KEY-----", "AKIA"]),
    "identifiers": (lambda text: list(identifiers.lines_with_any(text)), ["http://", "ab12", "2026-01-01", "T", "_"]),
}


def seconds(parser: Callable[[str], object], text: str) -> float:
    start = time.process_time()
    with contextlib.suppress(UsageError):
        parser(text)
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(PARSERS))
    parser.add_argument("--inputs", type=int, default=1_000)
    parser.add_argument("--length", type=int, default=20_000)
    options = parser.parse_args()
    chance = random.Random(1)
    for name in options.names:
        read, own = PARSERS[name]
        units = {"".join(chance.choices(own + COMMON, k=chance.randint(1, 4))) or " " for _ in range(options.inputs)}
        starts = {unit: chance.choice(["", *own]) for unit in sorted(units)}
        texts = {(start, unit): start + unit * (options.length // len(unit)) for unit, start in starts.items()}
        timed = sorted(((seconds(read, text), key) for key, text in texts.items()), reverse=True)
        for short, (start, unit) in timed[:3]:
            long = seconds(read, start + unit * (5 * options.length // len(unit)))
            print(f"{name}: {start!r} + {unit!r} repeated: {short:.2f} s, and {long:.2f} s at five times the length")


if __name__ == "__main__":
    main()
