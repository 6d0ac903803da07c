"""Puts back what a cell's code did, so that it or its repair can run on the variables as the user left them.

Unlike an undo, this is no choice of the user's, and no later work can be in its way.
"""

from collections.abc import AsyncIterator, Iterator

from jazz_nb.common.shell import Namespace
from jazz_nb.observe.audit.files import Files
from jazz_nb.observe.ownership import Ownership
from jazz_nb.record.changes import RunChanges
from jazz_nb.store.folder import RunFolder
from jazz_nb.undo.file_reversal import FileReversal
from jazz_nb.undo.reversal import Reversal
from jazz_nb.values.handles import is_handle
from jazz_nb.values.parts import contents_of


def take_back(folder: RunFolder, ownership: Ownership, run_changes: RunChanges) -> list[str]:
    """Put the variables and the files back. Return the names of those that could not be."""
    variables = Reversal(ownership, folder, run_changes.without(run_changes.unclear))
    paths = FileReversal(Files(folder.store), folder, run_changes, force=False)
    variables.carry_out()
    try:
        paths.stage()
        if not (in_the_way := [*paths.conflicts, *paths.in_use]):
            paths.carry_out()
    finally:
        paths.discard_staged()
    lost = variables.unkept | variables.damaged | paths.unkept | paths.damaged
    return sorted({*in_the_way, *lost, *iterators_read(ownership.namespace, run_changes)})


def iterators_read(namespace: Namespace, run_changes: RunChanges) -> set[str]:
    """Return the user's variables that a run read, and that are iterators or hold open files."""
    values = {name: namespace.get(name) for name in run_changes.read}
    return {name for name, value in values.items() if _is_iterator(value) or _holds_a_file(value)}


def _is_iterator(value: object) -> bool:
    """A cursor does not count, since it starts afresh with each query."""
    return issubclass(type(value), Iterator | AsyncIterator) and not hasattr(type(value), "execute")


def _holds_a_file(value: object) -> bool:
    """Any other iterator inside a value is seen to change. A library's reader, as of a workbook, rewinds its file."""
    return any(_is_iterator(part) and is_handle(part) for part in contents_of(value))
