"""A run's input variables, as it found them: live if they still are, and otherwise from a snapshot."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from jazz_nb.core.changes import RunChanges
from jazz_nb.core.errors import StoreError
from jazz_nb.handle import RunHandle
from jazz_nb.kernel.fingerprints import Reader
from jazz_nb.kernel.shell import Namespace
from jazz_nb.kernel.snapshots.restoring import Loader
from jazz_nb.kernel.snapshots.signed_files import Refused, SignedFiles
from jazz_nb.kernel.variables import visible


def as_found(names: Collection[str], run: RunHandle, namespace: Namespace, others: Sequence[RunHandle]) -> Namespace:
    """Return those that can be had. One of the `others` may have made a value, or kept it before it changed it."""
    run_changes = run.state.run_changes
    before = run_changes.before
    reader = Reader(namespace)
    live = visible(namespace)

    def is_live(name: str) -> bool:
        verdict = reader.compare(live[name], before[name])
        return verdict == "same" or (verdict == "unknown" and name not in run_changes.latest)

    values = {name: live[name] for name in before.keys() & live.keys() if is_live(name)}
    for records, files in _snapshots([run, *others]) if not values.keys() >= set(names) else ():
        present = {name: values[name] for name in values if records.fingerprint(name) in (None, before[name])}
        loader = Loader(namespace, records, files, present)
        for name in set(names) - values.keys():
            with suppress(Refused):
                if records.fingerprint(name) == before[name]:
                    values[name] = loader.value(name)
    return {name: values[name] for name in names if name in values}


def _snapshots(runs: Sequence[RunHandle]) -> Iterator[tuple[RunChanges, SignedFiles]]:
    for run in runs:
        with suppress(StoreError):
            run_changes = run.state.run_changes
            former = {name: kept.saved for name, kept in run_changes.former.items()}
            yield RunChanges(latest=former), SignedFiles(run.folder.former)
            yield RunChanges(latest=run_changes.latest), SignedFiles(run.folder.variables)
