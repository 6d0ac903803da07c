"""Reading the line after `%%agent` or `%agent`. Unlike a shell, it leaves backslashes and apostrophes alone."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from jazz_nb.commands.table import COMMANDS, Option
from jazz_nb.common.errors import UsageError, closest
from jazz_nb.settings.definitions import DEFINITIONS, canonical, flag
from jazz_nb.settings.parse import switch

CELL_OPTIONS = COMMANDS["run"].options_in("magic")
QUOTES = {'"': '"', "'": "'", "“": "”", "‘": "’"}
_BRACKETS = {"[": 1, "{": 1, "]": -1, "}": -1}


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    quoted: bool  # from its first character, so it is a value even if it looks like a flag

    @property
    def is_flag(self) -> bool:
        return not self.quoted and re.match(r"(--?|[—–])[A-Za-z]", self.text) is not None


@dataclass(slots=True)
class Parsed:
    flags: dict[str, str] = field(default_factory=dict)
    rest: list[str] = field(default_factory=list)


def parse(line: str, options: Mapping[str, Option]) -> Parsed:
    parsed = Parsed()
    words = list(split(line))[::-1]
    while words:
        word = words.pop()
        if not word.is_flag:
            parsed.rest.append(word.text)
            continue
        typed, equals, value = word.text.partition("=")
        name = canonical(typed.lstrip("-—–"))
        if name not in options:
            hint = f"Did you mean {flag(closest(name, options))}?" if options else "This command takes none."
            raise UsageError(f"{typed} is not a flag. {hint}")
        if not options[name].takes:
            if equals:
                raise UsageError(f"{flag(name)} takes no value. Write it alone, or leave it out.")
        elif not equals and words and not words[-1].is_flag:
            value = words.pop().text
            while name == "tools" and value.endswith(",") and words and not words[-1].is_flag:
                value += words.pop().text
        elif not equals and DEFINITIONS.get(name) and DEFINITIONS[name].read is switch:
            value = "on"
        elif not equals:
            raise UsageError(f"{flag(name)} needs a value, as in {options[name].usage}.")
        if name in ("allow", "tools") and name in parsed.flags:
            value = f"{parsed.flags[name]},{value}"
        parsed.flags[name] = value
    return parsed


def split(line: str) -> Iterator[Word]:
    """Yield the words of a line.

    Spaces part words, except in quotes and brackets. A `#` that starts a word starts a comment.
    """
    at = 0
    while (start := re.compile(r"\S").search(line, at)) and start[0] != "#":
        key = re.compile(r"[\w-]+=").match(line, start.start())
        prefix, at = (key[0], key.end()) if key else ("", start.start())
        if line[at : at + 1] in QUOTES:
            closing = re.compile(rf"{QUOTES[line[at]]}(?!\S)").search(line, at + 1)
            if closing is None:
                raise UsageError(f"The quote that starts {line[at : at + 30]} is never closed. Close it.")
            yield Word(prefix + line[at + 1 : closing.start()], quoted=not prefix)
            at = closing.end()
        else:
            end = _bare_end(line, at)
            yield Word(prefix + line[at:end], quoted=False)
            at = end


def _bare_end(line: str, start: int) -> int:
    depth = 0
    for at in range(start, len(line)):
        if line[at].isspace() and depth <= 0:
            return at
        depth += _BRACKETS.get(line[at], 0)
    if depth > 0:
        raise UsageError(f"A bracket in {line[start : start + 30]} is never closed. Close it, or quote the value.")
    return len(line)
