"""The user's working folder, in which the store and the settings are looked for.

It is the process's working folder, unless an agent's code has moved that. Otherwise a run that called `os.chdir` would
hide its own record, and executing its cell again would repeat its effects.
"""

import os
from pathlib import Path

from jazz_nb.common.errors import UsageError

_moved: dict[Path | None, Path] = {}  # the folder that an agent changed to (None if it is gone) -> the user's


def folder() -> Path:
    if found := _moved.get(current(), current()):
        return found
    raise UsageError("The working folder no longer exists. Change to one that does, with %cd or os.chdir.")


def absolute(path: str | os.PathLike[str]) -> Path:
    given = Path(path).expanduser()
    return given if given.is_absolute() else folder() / given


def stay_at(home: Path) -> None:
    """Keep `home` as the user's working folder, since it was the agent's code that changed directory."""
    _moved.clear()
    if current() != home:
        _moved.update({current(): home, None: home})


def current() -> Path | None:
    try:
        return Path.cwd()
    except OSError:
        return None
