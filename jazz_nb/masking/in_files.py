"""Learns the secrets in the files that a step uses, before it can print them.

A file's name says which parser reads it. Its text is searched for labels too, and so is that of any small file.

A step uses the first 1,000 files that it opens, those that a command names, and the settings that `grep` or `find` may
reach within three levels. A label in a script other than Latin is not recognized once it is printed as bytes, so its
value is masked only if it was learned here.
"""

import configparser
import io
import json
import os
import re
import tomllib
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice, pairwise
from pathlib import Path, PurePath
from typing import Any

import dotenv.parser
import yaml

from jazz_nb.common.decoding import decode
from jazz_nb.masking import Secret, in_tables, in_variables, names, secrets

LONGEST_SETTINGS = 1 << 18  # bytes
LONGEST_OTHER = 1 << 12  # of a file whose name does not say that it has settings
LONGEST_COMMAND = 1_000
MOST_NAMED = 100  # files, by one word of a command
MOST_SEARCHED = 1_000  # files, in one folder

_WORD = re.compile(r"""[^\s;|&<>()='"]+""")
_LONE_STAR = re.compile(r"(?<![\w/])\*(?![\w.])")  # as in `select *`, which names no files
_SEARCHES = re.compile(r"\b(?:[ez]?grep|rg|ag|find)\b")
_ABOUT_A_LOGIN = re.compile(r"(?i)(host|port|user|name)$")


def _ini(text: str) -> object:
    parser = configparser.RawConfigParser(strict=False, allow_no_value=True)
    parser.read_string(f"[top]\n{text}")
    return [{key: value and value.strip("'\"") for key, value in section.items()} for section in parser.values()]


def _dotenv(text: str) -> object:
    return [{binding.key: binding.value} for binding in dotenv.parser.parse_stream(io.StringIO(text))]


def _pgpass(text: str) -> object:
    found = re.findall(r"(?m)^(?:(?:\\.|[^:\n])*+:){4}([^\r\n]+)", text)
    return [{"password": password} for escaped in found for password in (escaped, re.sub(r"\\(.)", r"\1", escaped))]


_PARSERS: dict[str, Callable[[str], object]] = {
    r"\.toml": tomllib.loads,
    r"\.json": json.loads,
    r"\.ya?ml|^config": lambda text: list(yaml.load_all(text, yaml.BaseLoader)),  # which makes only plain data
    r"\.env(rc|[.-][\w.-]+)?": _dotenv,
    r"pgpass(\.\w+)?": _pgpass,
    r"netrc": lambda text: [{"password": each} for each in re.findall(r'password\s+"?((?<=")[^"]+|\S+)', text)],
    r"\.(ini|cfg|conf|cnf|properties|tf|tfvars|\w+rc)|credentials|^(settings|secrets)": _ini,
}


def notice_used(values: Iterable[object]) -> None:
    """Look in what a step's strings and variables name: files, alone or in a command, and databases."""
    for value in values:
        if issubclass(type(value), PurePath) or (type(value) is str and len(value) <= LONGEST_COMMAND):
            for path in [str(value), *_named(_LONE_STAR.sub("", str(value)), os.curdir)]:
                notice(path)
        else:
            in_tables.notice_connection(value)


def notice_command(line: str, folder: str) -> None:
    """Look in the files that a command names, and in the settings of the folders that it searches."""
    for path in [*_named(line[:LONGEST_COMMAND], folder), Path(folder)]:
        notice(path)
        with suppress(OSError, ValueError):
            if "sqlite3" in line and path.suffix.startswith((".db", ".sqlite")):
                in_tables.notice_sqlite(str(path))
            nearest_first = chain(path.glob("*"), path.glob("*/*"), path.glob("*/*/*"))
            for inner in islice(nearest_first, MOST_SEARCHED if _SEARCHES.search(line) else 0):
                _notice_settings(inner)


def notice(name: Any) -> None:
    """Look in a file, if it is small or its name says that it may hold secrets."""
    with suppress(OSError, ValueError, TypeError, RuntimeError):
        path = Path(os.fsdecode(name)).expanduser().absolute()
        in_tables.notice_file(path)
        _notice_settings(path)


def _named(line: str, folder: str) -> list[Path]:
    """A word may be a pattern, or the folder that the next words are in, as after `cd`."""
    here = Path(folder)
    paths: list[Path] = []
    for before, word in pairwise(["", *_WORD.findall(line)]):
        with suppress(OSError, ValueError, RuntimeError):
            path = here / Path(os.path.expandvars(word)).expanduser()
            here = path if before == "cd" else here
            paths += islice(path.parent.glob(path.name), MOST_NAMED) if "*" in path.name else [path]
    return paths


def _notice_settings(path: Path) -> None:
    longest = LONGEST_SETTINGS if _parser(path.name) or _label(path) else LONGEST_OTHER
    with suppress(OSError):
        if path.is_file() and path.stat().st_size <= longest:
            secrets.hold(*_in_settings(path.read_bytes(), path.name, _label(path)))


@lru_cache(maxsize=32)
def _in_settings(content: bytes, name: str, label: str) -> tuple[list[Secret], list[object]]:
    text = decode(content).text
    settings: list[object] = [{"" if "\n" in text.strip() else label: text}]
    if (parse := _parser(name)) and (names.in_text(text) or parse is _pgpass):
        with suppress(Exception):  # each parser has errors of its own
            settings.append(parse(text))
    return in_variables.search("", settings, room=3 * LONGEST_SETTINGS)


def _parser(name: str) -> Callable[[str], object] | None:
    return next((parse for ending, parse in _PARSERS.items() if re.search(f"(?i)({ending})$", name)), None)


def _label(path: Path) -> str:
    """Return the label of a file that is one secret, such as `db_password` or `/run/secrets/shop`."""
    name = path.name.removesuffix(".txt")
    is_among_secrets = path.parent.name.endswith("secrets") and not _ABOUT_A_LOGIN.search(name)
    return name if names.label_of(name) else "secret" if is_among_secrets else ""
