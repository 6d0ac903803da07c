"""The cells that a kernel had executed when a run began. An export takes its set-up from them, with no kernel."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from pydantic import TypeAdapter

from jazz_nb.record.cells import PastCell
from jazz_nb.store import writer
from jazz_nb.store.folder import RunFolder

MOST_KEPT = 500_000  # characters


_CELLS = TypeAdapter(list[PastCell])


def write(folder: RunFolder, cells: Sequence[PastCell]) -> None:
    """Keep the newest that fit."""
    kept = []
    room = MOST_KEPT
    for cell in reversed(cells):
        if len(cell.source) <= room:
            kept.append(cell)
            room -= len(cell.source)
    if kept:
        writer.write_record(folder.past_cells, kept[::-1], partial(_CELLS.dump_json, exclude_defaults=True))


def read(folder: RunFolder) -> list[PastCell]:
    """A run from outside a notebook has none. Then, or if they are lost, an export names what it needs."""
    with suppress(OSError, ValueError):
        return _CELLS.validate_json(folder.past_cells.read_bytes())
    return []
