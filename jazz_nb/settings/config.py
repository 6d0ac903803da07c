"""Where settings come from, besides the caller: the kernel's defaults, the environment and two files."""

import os
import re
import tomllib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import platformdirs

from jazz_nb import kernel_state
from jazz_nb.common.decoding import decode
from jazz_nb.common.environment import copy_of_environment
from jazz_nb.common.errors import UsageError
from jazz_nb.settings.definitions import Settings, canonical, variable
from jazz_nb.settings.precedence import SettingsSource, resolve
from jazz_nb.store import home
from jazz_nb.store.folder import Store

FILE = "jazz_nb.toml"
AGENTS_FILE = "AGENTS.md"
LARGEST_FILE = 10**7  # bytes

_STRING_OR_NO_BREAK_SPACE = re.compile(
    r"""(\#.* | ("{3}|'{3})(?s:.*?)\2 | "(?:\\.|[^"\n])*+" | '[^'\n]*+') | \xa0""", re.X
)


def load(*given: SettingsSource) -> Settings:
    return resolve(*given, *sources())


def sources() -> list[SettingsSource]:
    prefix = variable("")
    environment = {
        name.removeprefix(prefix): value
        for name, value in copy_of_environment().items()
        if name.startswith(prefix) and value
    }
    own = platformdirs.user_config_path("jazz_nb", appauthor=False)
    return [
        SettingsSource(kernel_state.current.defaults, " in %agent config", is_standing=True),
        SettingsSource(environment, spell=variable, is_standing=True),
        _file(home.folder(), trusted=home.folder() == own.resolve()),
        _file(own, trusted=True),
    ]


def with_kernel_rules(settings: Settings) -> Settings:
    return replace(settings, allow=(*settings.allow, *sorted(kernel_state.current.rules)))


def find_store(store: str | os.PathLike[str] | None) -> Store:
    return Store(load().store if store is None else store)


def agents_file() -> str:
    path = find_file(home.folder(), AGENTS_FILE)
    if path.is_file() and path.resolve().suffix.lower() != ".md":  # its text is sent to the provider
        raise UsageError(f"{path} is a link to {path.resolve()}, which is not Markdown. Remove it, or make it a copy.")
    return read_text(path)


def find_file(folder: Path, name: str) -> Path:
    """Return the folder's file of this name. Failing that, take one that differs in case or has `-` for `_`."""
    if not os.path.lexists(folder / name):
        with suppress(OSError):
            alike = (path for path in folder.iterdir() if path.name.lower().replace("-", "_") == name.lower())
            return min(alike, default=folder / name)
    return folder / name


def read_text(path: Path) -> str:
    """Return the file's text, however an editor saved it. What is no file, such as a pipe, is empty."""
    try:
        if not path.is_file():
            return ""
        if path.stat().st_size > LARGEST_FILE:
            raise UsageError(f"{path} is over {LARGEST_FILE // 10**6} MB. Shorten it.")
        data = path.read_bytes()
    except OSError as error:
        raise UsageError(f"{path} cannot be read ({error.strerror}). Fix its permissions, or remove it.") from None
    decoded = decode(data)
    if decoded.is_damaged:
        raise UsageError(f"{path} is not text, or is damaged. Save it as UTF-8.")
    return re.sub(r"\r{1,2}\n|\r", "\n", decoded.text)


def _with_plain_spaces(toml: str) -> str:
    """Replace the no-break spaces that come with pasted text, except in strings, where TOML takes them."""
    return _STRING_OR_NO_BREAK_SPACE.sub(lambda match: match[1] or " ", toml)


def _file(folder: Path, trusted: bool) -> SettingsSource:
    path = find_file(folder, FILE)
    try:
        table = tomllib.loads(_with_plain_spaces(read_text(path)))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f'{path} is not valid TOML: {error}. Write lines such as max_duration = "30m".') from None
    match list(table.items()):
        case [(heading, dict(under))] if canonical(heading) == "jazz_nb":
            table = under
    return SettingsSource(table, f" in {path}", trusted=trusted, is_standing=True)
