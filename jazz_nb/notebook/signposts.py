"""Signposts lead from a notebook's folder to the runs that its kernel keeps elsewhere, as it does after `%cd`.

<the notebook's folder>/.jazz/elsewhere/<id>    the path from that folder to the run's store
"""

import os
from contextlib import suppress
from pathlib import Path

from jazz_nb.common.errors import StoreError
from jazz_nb.settings.definitions import Settings
from jazz_nb.store import home, writer
from jazz_nb.store.folder import RunFolder, Store

LONGEST = 4_096  # bytes of a path


def place_in(folder: Path) -> Path:
    return _store_in(folder).path / "elsewhere"


def put_up(run: RunFolder) -> None:
    """Point to the run, if this kernel has left its notebook's folder. Where that fails, the run goes on without."""
    folder = home.of_the_notebook()
    if folder is None or folder == home.folder() or run.store == _store_in(folder).path:
        return
    with suppress(OSError, StoreError, ValueError, writer.HoldsASecret):  # on Windows, no path leads to another drive
        path = os.path.relpath(run.store.resolve(), folder)
        _store_in(folder).prepare()
        writer.write_bytes(place_in(folder) / run.id, os.fsencode(path))


def runs_from(folder: Path) -> list[RunFolder]:
    """Return the runs that this folder's signposts name. They may be anywhere, or gone."""
    found = []
    with suppress(OSError), os.scandir(place_in(folder)) as entries:
        for entry in entries:
            if entry.is_file(follow_symlinks=False) and entry.stat().st_size <= LONGEST:
                store = os.path.normpath(folder / os.fsdecode(Path(entry).read_bytes()))
                found.append(RunFolder(Path(store, "runs", entry.name)))
    return found


def of_this_notebook() -> list[RunFolder]:
    """Return the runs of this kernel's notebook, wherever its working folder is now."""
    folder = home.of_the_notebook()
    if folder is None:
        return []
    return [*_store_in(folder).runs(), *(run for run in runs_from(folder) if run.journal.is_file())]


def _store_in(folder: Path) -> Store:
    return Store(folder / Settings().store)
