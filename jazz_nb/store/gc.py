"""Freeing space. A journal is never deleted, because it is what remembers that a run had outside effects."""

import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from jazz_nb.common.errors import RunBusy, StoreError
from jazz_nb.record.events import Undone
from jazz_nb.store import replay
from jazz_nb.store.folder import RunFolder, Store, writing


@dataclass
class Freed:
    bytes: int = 0
    runs: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # why, for each that could not be read


def collect(store: Store, older_than: float, dry_run: bool) -> Freed:
    freed = Freed()
    places = set[object]()
    for folder in store.executions():
        try:
            with writing(folder.path), folder.owned():
                deletable = _deletable(folder, older_than, places)
                paths = [path for path in deletable if path.is_dir() and not path.is_symlink()]
                if size := sum(file.lstat().st_size for path in paths for file in path.rglob("*") if not file.is_dir()):
                    freed.bytes += size
                    freed.runs.append(folder.id)
                for path in () if dry_run else paths:
                    shutil.rmtree(path)
        except RunBusy:
            continue
        except StoreError as error:
            freed.skipped.append(str(error))
    return freed


def _deletable(folder: RunFolder, older_than: float, places: set[object]) -> Iterator[Path]:
    """Find what of a run can be deleted. `places` are the names and the cells that have a newer run."""
    state = replay.latest(folder)[1]
    opened = state.opened
    origin = opened.origin
    place = opened.key and (opened.name or (opened.key, origin.notebook, origin.cell_id, origin.twin))
    is_replaced = bool(place) and place in places
    places.add(place)
    if folder.replaced.is_dir() and time.time() - folder.replaced.stat().st_mtime >= older_than:
        yield folder.replaced
    if (state.ended is None or state.parked) and not isinstance(state.undo, Undone):  # it is waiting to go on
        return
    if time.time() - state.at >= older_than:
        yield from (folder.variables, folder.former, folder.path / "results", folder.path / "outputs")
    elif is_replaced and state.ended and state.ended.status == "done":
        yield folder.variables
