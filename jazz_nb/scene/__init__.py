"""Describes the kernel for a run's first request: names, types and columns, never contents.

What cannot be read is left out, and nothing is changed by being read.
"""

import importlib.metadata
import os
from collections.abc import Iterable, Set
from datetime import datetime
from functools import cache
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

from jazz_nb.common import prompts
from jazz_nb.common.formatting import digest
from jazz_nb.common.shell import Namespace
from jazz_nb.guards.approval import Permit
from jazz_nb.loop.ports import Scene
from jazz_nb.masking.names import is_private
from jazz_nb.masking.secrets import mask
from jazz_nb.scene import datafiles, namespace
from jazz_nb.scene.deadline import Deadline
from jazz_nb.values import kinds

FILES = "the files"  # stands among the names of variables
SECONDS = 3.0  # for all files together. A local one takes milliseconds, but a mount can hang

MOST_LISTED = 8
MOST_COUNTED = 1_000

# Each costs every request six tokens.
_LIBRARIES = "pandas polars numpy scipy duckdb xarray pyspark sklearn statsmodels torch matplotlib"
_INSTALLED_AS = {"sklearn": "scikit-learn"}


def survey(variables: Namespace, users: Set[str], request: str, permit: Permit = Permit()) -> Scene:  # noqa: B008 - it is frozen
    """Describe the host, the files that the request names, and the variables. `users` are those that no agent made."""
    deadline = Deadline(SECONDS)
    return Scene(
        host=list(filter(None, [_libraries(), _today(), deadline.attempt(working_folder)])),
        files=list(datafiles.descriptions(request, deadline)),
        variables=namespace.descriptions(variables, users, request, deadline, permit),
    )


def digests(variables: Namespace, names: Iterable[str], request: str) -> dict[str, str]:
    """Return a digest of what a scene says of each of these variables, and of the files. A run may answer from it."""
    deadline = Deadline(SECONDS)
    texts = {
        name: namespace.describe(variables[name], is_private(name), deadline)
        for name in names
        if not kinds.is_module(variables[name])
    }
    if files := "\n".join(datafiles.descriptions(request, deadline)):
        texts[FILES] = files
    return {name: digest(text)[:8] for name, text in texts.items()}


# The host: its libraries, its date and its working folder


def _libraries() -> str:
    """The data libraries that are installed, each with its major and minor version. None is imported."""
    found = " ".join(filter(None, map(_installed, _LIBRARIES.split())))
    return prompts.LIBRARIES.format(libraries=found) if found else ""


def _today() -> str:
    """The date and the time zone. The time of day would keep any two requests from sharing a prefix."""
    now = datetime.now().astimezone()
    zone = "UTC" if now.tzname() == "UTC" else f"{now:%Z} (UTC{now:%z})"
    return prompts.TODAY.format(now=now, zone=zone)


def working_folder() -> str:
    """The working folder and what it holds: data files first, then folders. Hidden names are left out."""
    with os.scandir() as scan:
        entries = list(islice(scan, MOST_COUNTED))
    names = [entry.name + "/" if entry.is_dir() else entry.name for entry in entries]
    names = [name for name in names if not name.startswith((".", "__pycache__"))]
    names.sort(key=lambda name: (not datafiles.SUFFIX.search(name), not name.endswith("/"), name))
    shown = [mask(name) if name.isprintable() else repr(mask(name)) for name in names[:MOST_LISTED]]
    if len(entries) == MOST_COUNTED:
        shown.append("and many more")
    elif len(names) > MOST_LISTED:
        shown.append(f"and {len(names) - MOST_LISTED} more")
    return prompts.FOLDER.format(path=Path.cwd(), names=", ".join(shown) or prompts.NO_CONTENTS)


def _installed(module: str) -> str | None:
    try:
        spec = find_spec(module)
        if spec is None or spec.origin is None:
            return None
        return f"{module} {_version(module, Path(spec.origin).stat().st_mtime_ns)}"
    except (ImportError, OSError, ValueError):
        return None


@cache
def _version(module: str, installed_at: int) -> str:
    """Parsing a package's metadata takes milliseconds, so it is done once for each time that it was installed."""
    return ".".join(importlib.metadata.version(_INSTALLED_AS.get(module, module)).split(".")[:2])
