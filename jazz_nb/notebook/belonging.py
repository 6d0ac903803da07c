"""A run belongs to a notebook, and follows it when it is renamed or moved. A copy is another notebook.

A run's first record names its notebook. If that has changed since, the file `notebook` in the run's folder says so.
The run itself stays in its store, from whose folder its files are named, and the notebook's new folder gets a signpost.

    moved in Jupyter      the server hears of it, and calls `follow`
    moved in another way  a notebook whose agent cells show the runs of one that is gone is that notebook: `recognize`
"""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from jazz_nb.common.errors import StoreError
from jazz_nb.notebook import origin, signposts
from jazz_nb.output.displays import metadata_of
from jazz_nb.record.events import Origin
from jazz_nb.store import journal
from jazz_nb.store.folder import RunFolder, Store

MOST_CACHED = 10_000


def notebook_of(run: RunFolder, first: Origin | None = None) -> Path | None:
    """`first` is from the run's first record. Without it the journal is read, which raises if that is damaged."""
    name = signposts.read(run.notebook) or (first or _first_origin(run)).notebook
    return Path(os.path.normpath(run.store.parent.resolve() / name)) if name else None


def name_of(run: RunFolder) -> str:
    return origin.named_from(run.store, notebook_of(run))


def this_notebook() -> Path | None:
    """Return this kernel's notebook, once it has the runs that it had under another path."""
    if notebook := origin.path():
        recognize(notebook)
    return notebook


def is_foreign(run: RunFolder) -> bool:
    """Whether a run is another notebook's. Where the run or this kernel has none, it is not."""
    ours = this_notebook()
    return ours is not None and notebook_of(run) not in (None, ours)


def is_elsewhere(run: RunFolder, theirs: Origin) -> bool:
    """Whether a run's variables are in another notebook or, where notebooks have no names, in another live kernel."""
    if theirs.kernel and theirs.kernel == origin.kernel_id():
        return False
    return this_notebook() != notebook_of(run) if theirs.notebook else origin.is_alive(theirs.process)


def is_orphaned(run: RunFolder) -> bool:
    """Whether its notebook is gone, and was not recognized under another name."""
    notebook = notebook_of(run)
    return notebook is not None and not notebook.exists()


def runs_here() -> list[RunFolder]:
    """Return the runs of this notebook's folder, wherever they are kept and whatever the working folder is now."""
    notebook = this_notebook()
    return signposts.executions_of(signposts.store_in(notebook.parent)) if notebook else []


def take(run: RunFolder) -> None:
    """Make a run this notebook's, since it goes on among this notebook's variables."""
    if notebook := origin.path():
        signposts.write(run.notebook, origin.named_from(run.store, notebook))


def follow(runs: Iterable[RunFolder], old: Path, new: Path) -> None:
    """Have those of these runs that belong to a notebook follow it. `old` may also be a folder above it."""
    for run in runs:
        with suppress(StoreError):
            if (notebook := notebook_of(run)) and notebook.is_relative_to(old):
                moved = new / notebook.relative_to(old)
                signposts.write(run.notebook, origin.named_from(run.store, moved))
                signposts.lead_from(moved.parent, run)


def recognize(notebook: Path, within: tuple[Path, ...] = ()) -> None:
    """Give a notebook the runs that it had under another path: all of them, or those `within` some folders.

    Its file is read once for each time that it is saved.
    """
    with suppress(OSError):
        if notebook.is_file():
            _recognize(notebook, within, notebook.stat().st_ctime_ns)


@lru_cache(MOST_CACHED)
def _recognize(notebook: Path, within: tuple[Path, ...], saved: int) -> None:
    def is_in_reach(run: RunFolder) -> bool:
        return run.journal.is_file() and (not within or any(map(run.path.resolve().is_relative_to, within)))

    stores = [signposts.store_in(notebook.parent), *signposts.known_stores()]
    for run_id in _runs_shown(notebook):
        with suppress(StoreError):
            run = next(filter(is_in_reach, (store.run(run_id) for store in stores)), None)
            if run and (old := notebook_of(run)) and not old.exists():
                for store in signposts.store_in(old.parent), Store(run.store):
                    follow(filter(is_in_reach, signposts.executions_of(store)), old, notebook)


def _runs_shown(notebook: Path) -> Iterator[str]:
    with suppress(ValueError, LookupError, TypeError, AttributeError):  # it is no notebook
        for cell in json.loads(notebook.read_bytes())["cells"]:
            if "".join(cell["source"]).lstrip().startswith("%%agent"):
                shown = {metadata_of(output).get("jazz_nb_run") for output in cell.get("outputs", ())}
                yield from map(str, filter(None, shown))


@lru_cache(MOST_CACHED)
def _first_origin(run: RunFolder) -> Origin:
    return journal.opening(run.journal).origin
