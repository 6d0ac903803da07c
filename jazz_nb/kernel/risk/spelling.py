"""Following strings and paths through the operations that build a command, a query or a file name."""

import posixpath
import shlex
import string
import textwrap
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path

from jazz_nb.kernel.risk import items, libraries, library_hazards
from jazz_nb.kernel.risk.findings import Judge
from jazz_nb.kernel.risk.libraries import Behaviour
from jazz_nb.kernel.risk.refs import (
    HOLE,
    PATH,
    TEXT,
    Args,
    Refs,
    Str,
    concatenated,
    derived,
    fresh,
    join,
    sequence,
    spellings,
    text,
)

FUNCTIONS: dict[str, Callable[[str], str | list[str]]] = {
    "builtins.str": str,
    "shlex.split": shlex.split,
    "shlex.quote": shlex.quote,
    "textwrap.dedent": textwrap.dedent,
}

_PATH_EFFECTS = {
    **dict.fromkeys(("unlink", "rmdir"), Behaviour("delete")),
    **dict.fromkeys(("rename", "replace", "move", "move_into"), Behaviour("move")),
    **dict.fromkeys(("copy", "copy_into"), Behaviour("store", 1)),
    "open": Behaviour("open", makes="buffer"),
}
_ONLY_OF_PATHS = libraries.words("expanduser glob iterdir joinpath rglob with_name with_stem with_suffix")
_GIVE_PATHS = libraries.words("absolute expanduser readlink relative_to resolve with_name with_stem with_suffix")


def through(function: Callable[[str], str | list[str]], value: Refs) -> Refs:
    def result(spelling: str) -> Refs:
        if HOLE in spelling:  # which may be any number of words
            return (text(spelling),) if function in (str, str.strip, textwrap.dedent) else fresh()
        with suppress(ValueError):
            made = function(spelling)
            return (text(made),) if isinstance(made, str) else sequence(((text(word),) for word in made), "list")
        return fresh()

    return join(*map(result, spellings(value)))


def joined(parts: tuple[Refs, ...], is_path: bool = True) -> Refs:
    paths: Refs = (Str("" if parts else ".", is_path),)
    for part in parts:
        pairs = ((start, end) for start in spellings(paths) for end in spellings(part))
        paths = join(tuple(text(posixpath.join(start, end), is_path) for start, end in pairs))
    return paths


def is_path_call(name: str, arguments: Args) -> bool:
    """Whether a method can only be a path's, whatever it is called on."""
    takes_path = any(isinstance(ref, Str) and ref.is_path for ref in arguments.get(0, "target"))
    return name in _ONLY_OF_PATHS or (name in ("rename", "replace") and takes_path)


def method(judge: Judge, receiver: Str, name: str, arguments: Args) -> Refs:
    """Nothing, if it is no method of a text: a column plus a text is taken for one."""
    if receiver.is_path and (hasattr(Path, name) or name in _PATH_EFFECTS):
        return _path_method(judge, receiver, name, arguments)
    if not hasattr(str, name):
        return ()
    match name:
        case "format":
            return _formatted(receiver.text, arguments)
        case "strip" | "split" if not any(arguments):
            return through(str.strip if name == "strip" else str.split, (receiver,))
        case "join" if len(given := arguments.get(0)) == 1 and (words := items.parts(judge, given[0])):
            return concatenated([part for word in words for part in ((receiver,), word)][1:])
        case "split" | "rsplit" | "splitlines":
            return fresh("list", TEXT)
    return derived((receiver, *arguments))


def _path_method(judge: Judge, path: Str, name: str, arguments: Args) -> Refs:
    stores = libraries.behaviour_of_method(name).operation == "store"
    behaviour = _PATH_EFFECTS.get(name, Behaviour("store" if stores else "compute"))
    library_hazards.note(judge, f"pathlib.Path.{name}", behaviour, arguments.after((path,)))
    if name == "joinpath":
        return joined(((path,), *arguments.positional, *([TEXT] if arguments.spread else [])))
    if name in ("glob", "rglob", "iterdir"):
        return fresh("list", joined(((path,), TEXT)))
    return PATH if name in _GIVE_PATHS else fresh(behaviour.makes)


def _formatted(template: str, arguments: Args) -> Refs:
    pieces: list[Refs] = []
    positions = count()
    try:
        for before, field, specification, conversion in string.Formatter().parse(template):
            pieces.append((Str(before),))
            if field is not None:
                position = int(field) if field.isdecimal() else None if field else next(positions)
                pieces.append(TEXT if specification or conversion else arguments.get(position, field))
    except ValueError:
        return TEXT
    return concatenated(pieces)
