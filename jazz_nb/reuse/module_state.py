"""Which of the user's modules may hold other values than their files say, as after a cell's `config.RATE = 0.3`."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from types import FunctionType
from typing import Any

from jazz_nb.values import kinds


def with_state(paths: Iterable[Path]) -> list[Path]:
    """Return the Python files among these, but for those whose module is seen to hold nothing but code.

    One that is not loaded counts, since nothing shows what it held in an earlier kernel.
    """
    sources = [path for path in paths if path.suffix == ".py"]
    if not sources:  # as for most runs, and a kernel has thousands of modules
        return []
    loaded = [vars(module) for name, module in list(sys.modules.items()) if kinds.is_users_module(name)]
    plain: dict[str, bool] = {}  # a file may be loaded under several names
    for members in loaded:
        file = os.path.realpath(members["__file__"])
        own = [member for name, member in list(members.items()) if not name.startswith("__")]
        plain[file] = plain.get(file, True) and all(map(_is_code, own))
    return [path for path in sources if not plain.get(os.path.realpath(path))]


def _is_code(member: Any) -> bool:
    """Whether it is a module, a function that no cell put there, or a library's class. The user's have attributes."""
    if type(member) is FunctionType:
        return kinds.is_importable(member)
    if issubclass(type(member), type):
        return kinds.is_importable(member) and not kinds.is_users_module(member.__module__)
    return kinds.is_module(member) or type(member).__module__ == "__future__"
