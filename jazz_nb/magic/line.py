"""Reading the line after `%%agent` or `%agent`. Unlike a shell, it leaves backslashes and apostrophes alone."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from jazz_nb.core.errors import UsageError, closest
from jazz_nb.core.settings.definitions import DEFINITIONS, canonical, flag
from jazz_nb.core.settings.parse import switch

QUOTES = {'"': '"', "'": "'", "“": "”", "‘": "’"}
_BRACKETS = {"[": 1, "{": 1, "]": -1, "}": -1}


@dataclass(frozen=True, slots=True)
class Option:
    takes: str  # a word for its value in the help; nothing for a switch
    meaning: str


CELL_OPTIONS = {
    "name": Option("NAME", "A name to find the run by, in place of its text."),
    "into": Option("VAR", "The variable that gets the answer, or the typed result."),
    "returns": Option("TYPE", "The type of the result, such as list[str] or pd.DataFrame."),
    "tools": Option("F,G", "Functions in the notebook that the agent may call."),
    "continue": Option("", "Carry the previous run's whole history."),
    "new": Option("", "Tell the model nothing of earlier requests."),
    "fresh": Option("", "Short for --reuse never."),
    "dry_run": Option("", "Show the first request, and send nothing."),
    "no_stream": Option("", "Short for --stream off."),
}
SETTING_OPTIONS = {name: Option("VALUE", definition.meaning) for name, definition in DEFINITIONS.items()}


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
    parsed, words = Parsed(), list(split(line))[::-1]
    while words:
        if not (word := words.pop()).is_flag:
            parsed.rest.append(word.text)
            continue
        typed, equals, value = word.text.partition("=")
        if (name := canonical(typed.lstrip("-—–"))) not in options:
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
            raise UsageError(f"{flag(name)} needs a value, as in {flag(name)} {options[name].takes}.")
        parsed.flags[name] = (
            f"{parsed.flags[name]},{value}" if name in ("allow", "tools") and name in parsed.flags else value
        )
    return parsed


def split(line: str) -> Iterator[Word]:
    """Spaces part words, except in quotes and brackets. A `#` that starts a word starts a comment."""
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


def describe(options: Mapping[str, Option]) -> str:
    lines = []
    for name, option in options.items():
        default = f" Default: {DEFINITIONS[name].default}." if name in DEFINITIONS else ""
        lines += [f"{flag(name)} {option.takes}".rstrip(), f"    {option.meaning}{default}"]
    return "\n".join(lines)
