"""A change in place is never made twice in one kernel.

`df["price"] *= 2` would double the prices at each execution of its cell. So before that code runs again, a variable
that still *carries* its change is put back as the last execution found it. One that the user has loaded anew carries
nothing. If later work rests on the change, or an iterator was used up, nothing can be put back, and the code must wait.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from jazz_nb.analysis.python import read
from jazz_nb.common.shell import Namespace
from jazz_nb.handle import RunHandle
from jazz_nb.notebook import belonging
from jazz_nb.notebook.users_notebook import notebook_of
from jazz_nb.observe.ownership import Ownership
from jazz_nb.record.changes import RunChanges
from jazz_nb.store import journal
from jazz_nb.store.folder import RunFolder
from jazz_nb.undo.reversal import Reversal
from jazz_nb.undo.taking_back import iterators_read
from jazz_nb.values.fingerprints import Reader, is_partial
from jazz_nb.values.variables import executed


@dataclass(frozen=True, slots=True)
class Execution:
    """A run that was driven or restored on a namespace."""

    folder: RunFolder
    run_changes: RunChanges
    objects: dict[str, int]  # the id of what it left in each variable that it both read and changed
    cells: int  # that had been executed by then


_executions: WeakKeyDictionary[Ownership, list[Execution]] = WeakKeyDictionary()  # oldest first


def note(run: RunHandle, ownership: Ownership) -> None:
    namespace, run_changes = ownership.namespace, run.state.run_changes
    unseen = {name for name in run_changes.former if is_partial(run_changes.before.get(name, ""))}  # such as a cursor
    updated = run_changes.read & {*run_changes.changed, *unseen} | iterators_read(namespace, run_changes)
    objects = {name: id(namespace[name]) for name in updated if name in namespace}
    if objects or run.opened.key:
        others = [each for each in _executions.get(ownership, ()) if each.folder != run.folder]
        _executions[ownership] = [*others, Execution(run.folder, run_changes, objects, len(executed(namespace)))]


def bound_here(folders: Collection[RunFolder], ownership: Ownership) -> set[str]:
    """Return the variables that these runs have bound anew on this namespace. Like any cell, they may do so again."""
    own = (each.run_changes for each in _executions.get(ownership, ()) if each.folder in folders)
    return {name for run_changes in own for name in run_changes.latest.keys() - run_changes.read}


def put_back(folders: Collection[RunFolder], ownership: Ownership) -> list[str]:
    """Put back what the latest execution of these runs changed in place, or else return the variables in the way."""
    namespace, executions = ownership.namespace, _executions.get(ownership, [])
    place = next((place for place, each in reversed(list(enumerate(executions))) if each.folder in folders), None)
    if place is None:
        return []
    last, later = executions[place], executions[place + 1 :]
    run_changes, reader = last.run_changes, Reader(namespace)
    carried = {name for name in last.objects.keys() & namespace.keys() if _carries(name, namespace, last, later)}
    if used_up := carried & iterators_read(namespace, run_changes):
        return sorted(used_up)
    carried = {name for name in carried if reader.compare(namespace[name], run_changes.before[name]) != "same"}
    present = (name for name in run_changes.changed if name in namespace)
    as_left = {name for name in present if not reader.differs(namespace[name], run_changes.fingerprint(name))}
    if built_on := carried - as_left:
        return sorted(built_on)
    if carried:
        left_alone = (run_changes.latest.keys() - as_left) | (last.objects.keys() - carried)  # or loaded anew
        reversal = Reversal(ownership, last.folder, run_changes.without(left_alone))
        if lost := carried & (reversal.unkept | reversal.damaged).keys():
            return sorted(lost)
        reversal.carry_out()
    return []


def _carries(name: str, namespace: Namespace, last: Execution, later: Iterable[Execution]) -> bool:
    """Whether a variable holds what an execution left in it, or something that was made from that.

    A new value may get the address of an old one. So a cell that surely bound the variable counts for more than that.
    """
    cells = enumerate(map(read, executed(namespace)[last.cells :]), last.cells)
    for each in later:
        if name in each.objects and each.run_changes.before[name] == last.run_changes.fingerprint(name):
            last = each
    if is_the_same := id(namespace[name]) == last.objects[name]:
        past = notebook.past_cells({}) if (notebook := notebook_of(namespace)) else ()
        failed = {cell.number for cell in past if cell.failed_at is not None}
        binding = [code for n, code in cells if n not in failed and any(name in each.binds for each in code.statements)]
    else:
        binding = [code for _, code in cells if name in code.may_bind]
    return all(name in code.loads for code in binding) if binding else is_the_same


def latest(folder: RunFolder, ownership: Ownership) -> RunFolder:
    """Return the run that an undo of this one has to take back: its newest reproduction here, or else itself."""
    in_this_kernel = (each.folder for each in _executions.get(ownership, ()) if each.folder.reproduces == folder.id)
    reproductions = sorted({*in_this_kernel, *folder.reproductions()}, key=lambda each: each.id, reverse=True)
    own = (each for each in reproductions if not belonging.is_elsewhere(each, journal.opening(each.journal).origin))
    return next(own, folder)
