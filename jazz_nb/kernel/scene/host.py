"""The machine that the kernel runs on: its libraries, its date and its working folder."""

import importlib.metadata
import os
from datetime import datetime
from functools import cache
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

from jazz_nb.core import prompts
from jazz_nb.kernel.scene import mentions
from jazz_nb.runtime.secrets import mask

MOST_LISTED = 8
MOST_COUNTED = 1_000

# The name to import, and the name to install. Each costs every request six tokens.
_LIBRARIES = {
    "pandas": "pandas",
    "polars": "polars",
    "numpy": "numpy",
    "scipy": "scipy",
    "duckdb": "duckdb",
    "xarray": "xarray",
    "pyspark": "pyspark",
    "sklearn": "scikit-learn",
    "statsmodels": "statsmodels",
    "torch": "torch",
    "matplotlib": "matplotlib",
}


def libraries() -> str:
    """The data libraries that are installed, each with its major and minor version. None is imported."""
    found = " ".join(filter(None, map(_installed, _LIBRARIES)))
    return prompts.LIBRARIES.format(libraries=found) if found else ""


def today() -> str:
    """The date and the time zone. The time of day would keep any two requests from sharing a prefix."""
    now = datetime.now().astimezone()
    zone = "UTC" if now.tzname() == "UTC" else f"{now:%Z} (UTC{now:%z})"
    return prompts.TODAY.format(now=now, zone=zone)


def folder() -> str:
    """The working folder and what it holds: data files first, then folders. Hidden names are left out."""
    with os.scandir() as scan:
        entries = list(islice(scan, MOST_COUNTED))
    names = [entry.name + "/" if entry.is_dir() else entry.name for entry in entries]
    names = [name for name in names if not name.startswith((".", "__pycache__"))]
    names.sort(key=lambda name: (not mentions.SUFFIX.search(name), not name.endswith("/"), name))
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
    return ".".join(importlib.metadata.version(_LIBRARIES[module]).split(".")[:2])
