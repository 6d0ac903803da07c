"""Signposts lead to runs that are kept away from their notebook: its kernel has done `%cd`, or it has been moved.

<the notebook's folder>/.jazz/elsewhere/<id>    the path from that folder to the run's store
<the user's state folder>/stores/<digest>       the path of a store that one of their notebooks has used
"""

import os
import secrets
from contextlib import suppress
from pathlib import Path

import platformdirs

from jazz_nb.common.errors import StoreError
from jazz_nb.common.formatting import digest
from jazz_nb.notebook import origin
from jazz_nb.settings.definitions import Settings
from jazz_nb.store import home, writer
from jazz_nb.store.folder import RunFolder, Store

LONGEST = 4_096  # bytes of a path
_CANNOT_POINT = OSError, StoreError, ValueError, writer.HoldsASecret  # on Windows, no path leads to another drive


def store_in(folder: Path) -> Store:
    return Store(folder / Settings().store)


def place_in(folder: Path) -> Path:
    return store_in(folder).path / "elsewhere"


def put_up(run: RunFolder) -> None:
    """Point to a run of this kernel's notebook. Where that fails, the run goes on without."""
    if notebook := origin.path():
        write(_stores() / digest(str(run.store)), str(run.store))
        if notebook.parent != home.folder():
            lead_from(notebook.parent, run)


def lead_from(folder: Path, run: RunFolder) -> None:
    with suppress(*_CANNOT_POINT):
        if folder.is_dir() and run.store.resolve() != store_in(folder).path:
            store_in(folder).prepare()
            write(place_in(folder) / run.id, os.path.relpath(run.store.resolve(), folder))


def runs_from(folder: Path) -> list[RunFolder]:
    """Return the runs that this folder's signposts name. They may be anywhere, or gone."""
    stores = {sign.name: read(sign) for sign in place_in(folder).glob("[!.]*")}
    return [Store(os.path.normpath(folder / store)).run(run) for run, store in stores.items() if store]


def executions_of(store: Store) -> list[RunFolder]:
    """Return a store's runs, and those that its signposts lead to, newest first."""
    folder = store.path.parent
    signposted = runs_from(folder) if store.path == store_in(folder).path else []
    runs = {run.id: run for run in [*(run for run in signposted if run.journal.is_file()), *store.executions()]}
    return [runs[run] for run in sorted(runs, reverse=True)]


def runs_of(store: Store) -> list[RunFolder]:
    """Return the same, without those that only reproduced another."""
    return [run for run in executions_of(store) if not run.reproduces]


def known_stores() -> list[Store]:
    return [Store(path) for sign in _stores().glob("[!.]*") if (path := read(sign))]


def write(sign: Path, path: str) -> None:
    """A sign is replaced whole, so a reader never finds half of one, and a link in its place is not followed."""
    with suppress(*_CANNOT_POINT):
        if read(sign) != path:
            sign.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            draft = sign.with_name(f".{secrets.token_hex(8)}")
            writer.write_bytes(draft, os.fsencode(path))
            draft.replace(sign)


def read(sign: Path) -> str:
    with suppress(OSError):
        if sign.is_file() and not sign.is_symlink() and sign.stat().st_size <= LONGEST:
            return os.fsdecode(sign.read_bytes().replace(b"\0", b""))
    return ""


def _stores() -> Path:
    return platformdirs.user_state_path("jazz_nb") / "stores"
