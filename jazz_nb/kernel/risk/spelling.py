"""Following texts and paths through the operations that build a command, a query or a file name."""

import posixpath
import re
import shlex
import string
import textwrap
from collections.abc import Callable, Iterable
from itertools import count, product
from operator import methodcaller
from pathlib import PurePosixPath

from jazz_nb.kernel.risk.containers import elements
from jazz_nb.kernel.risk.values import HOLE, Args, Family, Guess, concatenated, join, sequence, text

FUNCTIONS: dict[str, Callable[[str], str | list[str]]] = {
    "builtins.str": str,
    "shlex.quote": shlex.quote,
    "shlex.split": shlex.split,
    "textwrap.dedent": textwrap.dedent,
}


def through(function: Callable[[str], str | list[str]], value: Guess) -> Guess:
    try:
        results = [function(spelling) for spelling in value.spellings]
    except (TypeError, ValueError):
        return text()
    return join(*(text(each) if isinstance(each, str) else sequence(map(text, each), "list") for each in results))


def joined(parts: Iterable[Guess], family: Family = "path") -> Guess:
    paths = text("")
    for part in parts:
        paths = text(*(posixpath.join(start, end) for start, end in product(paths.texts, part.spellings)))
    return text(*(path or "." for path in paths.texts), family=family)


def interpolated(template: Guess) -> Guess:
    """Return what `%` makes of a text."""
    return text(*(re.sub(r"%(\(\w+\))?[\d.]*[a-z]", HOLE, spelling) for spelling in template.spellings))


def text_method(receiver: Guess, name: str, arguments: Args) -> Guess:
    match name:
        case "format":
            return join(*(_formatted(template, arguments) for template in receiver.spellings))
        case "lower" | "lstrip" | "removesuffix" | "replace" | "rstrip" | "split" | "strip" | "upper":
            if not arguments.keywords and all(each.family == "text" and len(each.texts) == 1 for each in arguments):
                return through(methodcaller(name, *(each.texts[0] for each in arguments)), receiver)
        case "join" if words := arguments.first.parts:
            return concatenated([part for word in words for part in (receiver, word)][1:])
        case "join":
            return concatenated([elements(arguments.first), text()])
    return Guess("list", [text()]) if "split" in name else text()


def path_method(path: Guess, name: str, arguments: Args) -> Guess | None:
    match name:
        case "joinpath":
            return joined((path, *arguments))
        case "glob" | "rglob" | "iterdir":
            return Guess("list", [joined((path, text()))])
        case "absolute" | "expanduser" | "resolve":
            return path
        case "as_posix":
            return text(*path.texts)
        case "with_name" | "with_stem" | "with_suffix":
            pairs = product(map(PurePosixPath, path.spellings), arguments.first.spellings)
            try:
                return text(*(str(getattr(old, name)(new)) for old, new in pairs), family="path")
            except ValueError:
                return text(family="path")
    return None


def _formatted(template: str, arguments: Args) -> Guess:
    pieces: list[Guess] = []
    positions = count()
    try:
        for before, field, specification, conversion in string.Formatter().parse(template):
            pieces.append(text(before))
            if field is not None:
                position = int(field) if field.isdecimal() else None if field else next(positions)
                given = None if specification or conversion else arguments.get(position, field)
                pieces.append(given or text())
    except ValueError:
        return text()
    return concatenated(pieces)
