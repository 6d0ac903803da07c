"""Makes the code of consecutive runs work together, whichever is kept first.

Code that is kept now also makes what later runs and cells have read. Code that was kept before them may lack some of
that. So a later run's code *borrows* the statements that were left out, if they would still give the same values.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from jazz_nb import kernel_state
from jazz_nb.analysis.python import read
from jazz_nb.common.errors import StoreError
from jazz_nb.common.formatting import listed
from jazz_nb.common.shell import Namespace, users_shell
from jazz_nb.handle import RunHandle
from jazz_nb.keep.slicing import steps
from jazz_nb.keep.slicing.backward import Program
from jazz_nb.keep.slicing.statements import Executed
from jazz_nb.notebook.cell_log import log_of
from jazz_nb.store.folder import Store
from jazz_nb.values.fingerprints import Reader

NEAREST = 8  # runs of the store, before and after. The kernel remembers only those that cells made


@dataclass(frozen=True, slots=True)
class HandedOver:
    run: RunHandle
    program: Program
    statements: set[Executed]


@dataclass(slots=True)
class Loan:
    inputs: dict[str, str]  # the variables that the code needs with it, by fingerprint
    lines: list[str] = field(default_factory=list)
    lack: str = ""  # a clause about what could not be borrowed


def neighbours(run: RunHandle) -> list[RunHandle]:
    runs = {item.run.folder: item.run for item in kernel_state.current.past}
    folders = sorted({run.folder, *Store(run.folder.store).runs()}, key=lambda folder: folder.id)
    place = folders.index(run.folder)
    for folder in set(folders[max(0, place - NEAREST) : place + NEAREST + 1]) - runs.keys():
        with suppress(StoreError):
            runs[folder] = RunHandle.read(folder)
    return [other for other in runs.values() if other.folder != run.folder]


def used_later(run: RunHandle, others: list[RunHandle]) -> Iterator[str]:
    """Yield the variables that later runs and cells have read. A repair of kept code must make all that it made."""
    own, recipe = run.state.run_changes, run.state.opened.recipe
    if recipe and not recipe.source:
        yield from read(recipe.steps[0].call.code or "").may_bind
    for later in (other.state.run_changes for other in others if other.id > run.id):
        yield from (name for name in later.read | later.perhaps_read if later.before.get(name) == own.fingerprint(name))
    numbers = [item.number for item in kernel_state.current.past if item.run.folder == run.folder]
    for cell in log_of(shell).executions() if numbers and (shell := users_shell()) else ():
        yield from read(cell.source).loads if cell.number > numbers[0] else ()


def loan_for(run: RunHandle, inputs: Mapping[str, str], namespace: Namespace) -> Loan:
    """Return the statements that make the run's inputs, where the code that was kept of earlier runs left them out."""
    loan = Loan(dict(inputs))
    for run_id, earlier in sorted(kernel_state.current.handed_over.items(), reverse=True):
        left = earlier.run.state.run_changes
        wanted = {name for name in left.saved if run_id < run.id and loan.inputs.get(name) == left.fingerprint(name)}
        left_out = [each for each in earlier.program.slice(wanted).statements if each not in earlier.statements]
        made = {name for each in left_out for name in each.may_bind}
        reads = sorted({name for each in left_out for name in each.reads} - made)
        needs = {name: fingerprint for name in reads if (fingerprint := left.fingerprint(name))}
        if _can_run_last(left_out, earlier) and _are_unchanged(needs, run, namespace):
            imports = steps.imports_of(left)
            loan.lines[:0] = [*(imports[name] for name in reads if name in imports), *(each.text for each in left_out)]
            loan.inputs = {name: found for name, found in loan.inputs.items() if name not in made} | needs
        else:
            names = sorted(name for name in wanted if any(name in each.binds | each.alters for each in left_out))
            loan.lack = f"the code that was kept of run {run_id} does not make {listed(names)}, so keep that run again"
    return loan


def _can_run_last(left_out: list[Executed], earlier: HandedOver) -> bool:
    """Whether they have no effect, and nothing that was kept has since changed what they use."""
    statements = earlier.program.statements
    for each in left_out:
        later = earlier.statements.intersection(statements[statements.index(each) :])
        changed = {thing for other in later for thing in other.binds | other.alters if thing.isidentifier()}
        if each.writes_a_file or changed & (each.reads | each.binds):
            return False
    return True


def _are_unchanged(fingerprints: Mapping[str, str], run: RunHandle, namespace: Namespace) -> bool:
    before, reader = run.state.run_changes.before, Reader(namespace)
    return all(
        before[name] == then if name in before else reader.compare(namespace.get(name), then) != "changed"
        for name, then in fingerprints.items()
    )
