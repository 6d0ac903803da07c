"""The store's layout, and who owns a run.

<store>/runs/<id>/journal.db    the records
                  lock          held by the process that drives the run
                  results/      offloaded results, as UTF-8 text
                  outputs/      figures and other large outputs
                  variables/    snapshots of what the agent's code bound or changed
                  former/       what the run's variables and files held before it, for undo
                  replaced/     what an undo put aside
                  value/        snapshots of the typed result, and of its type
                  known.secrets  what was known to be secret when snapshots were saved, encrypted
                  inbox/        steering and answers on their way to the owner
                  cells.json    the notebook's cells that had run, for an export's set-up
                  notebook      the path of its notebook, if that is no longer the one in the first record
                  tracebacks.txt  of errors that we did not foresee
                  key-<digest>  says what the run is found by, even if its journal is damaged
                  reproduces-<id>  says that it only ran that run's code again, and got the same results
"""

import base64
import errno
import glob
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, Timeout

from jazz_nb.common.errors import RunBusy, StoreError
from jazz_nb.store import home, writer

NO_LOCKS = "Some network shares and mounted buckets have no locks. Set store, or JAZZ_NB_STORE, to a local folder."
_NO_ROOM = "Make room or fix its permissions, or choose another folder with --store."


@dataclass(frozen=True, slots=True)
class RunFolder:
    path: Path

    @property
    def id(self) -> str:
        return self.path.name

    @property
    def store(self) -> Path:
        return self.path.parents[1]

    @property
    def journal(self) -> Path:
        return self.path / "journal.db"

    @property
    def variables(self) -> Path:
        return self.path / "variables"

    @property
    def former(self) -> Path:
        return self.path / "former"

    @property
    def replaced(self) -> Path:
        return self.path / "replaced"

    @property
    def value(self) -> Path:
        return self.path / "value"

    @property
    def past_cells(self) -> Path:
        return self.path / "cells.json"

    @property
    def notebook(self) -> Path:
        return self.path / "notebook"

    @property
    def tracebacks(self) -> Path:
        return self.path / "tracebacks.txt"

    def mark(self, key: str) -> None:
        """Mark the run with its key. This comes after the journal, so that a mark without one means damage."""
        (self.path / f"key-{key}").touch()
        writer.sync_folder(self.path)

    def has_key(self, key: str) -> bool:
        return (self.path / f"key-{key}").exists()

    def mark_as_reproduction(self, of: "RunFolder") -> None:
        (self.path / f"reproduces-{of.id}").touch()

    @property
    def reproduces(self) -> str:
        """The id of the run whose answer stands for this one, if any."""
        return next((mark.name.removeprefix("reproduces-") for mark in self.path.glob("reproduces-*")), "")

    def reproductions(self) -> list["RunFolder"]:
        return [RunFolder(mark.parent) for mark in self.path.parent.glob(f"*/reproduces-{glob.escape(self.id)}")]

    def sibling(self, run_id: str) -> "RunFolder":
        return RunFolder(self.path.parent / _plain(run_id))

    def earlier(self, reference: str) -> "RunFolder":
        """Return a run that this one names by its id or, in another store, by its path."""
        return RunFolder(Path(reference)) if Path(reference).is_absolute() else self.sibling(reference)

    def result(self, ref: str) -> Path:
        return self.path / "results" / f"{_plain(ref)}.txt"

    def results(self) -> list[str]:
        """Return the references of the offloaded results, oldest first."""
        return sorted((path.stem for path in self.path.glob("results/*.txt")), key=lambda ref: (len(ref), ref))

    def output(self, name: str) -> Path:
        return self.path / "outputs" / _plain(name)

    def figure_url(self, name: str) -> str | None:
        try:
            return data_url(self.output(name).read_bytes(), name.rpartition(".")[2])
        except OSError:
            return None

    def inherit(self, other: "RunFolder", steps: int) -> None:
        """Take on the files of another run's first steps, so that a carried history's references outlive that run."""
        for source in [*other.path.glob("results/*"), *other.path.glob("outputs/*")]:
            if (step := re.search(r"\d+", source.name)) and int(step[0]) <= steps:
                writer.link(source, self.path / source.relative_to(other.path))

    @contextmanager
    def owned(self) -> Iterator[None]:
        try:
            held = FileLock(self.path / "lock").acquire(timeout=1)  # a reader holds it for a moment
        except Timeout:
            raise self.busy() from None
        with held:
            yield

    def delete(self) -> None:
        """Remove the run, unless it has an owner. Its marks go first, since a mark without a journal means damage."""
        if self.path.is_symlink():
            raise StoreError(f"{self.path} is a link, so nothing was deleted. Remove it by hand.")
        with writing(self.path):
            with self.owned():
                for path in (*self.path.glob("key-*"), self.journal):
                    path.unlink()
            shutil.rmtree(self.path)  # Windows cannot remove a lock that is held

    def busy(self) -> RunBusy:
        return RunBusy(
            f"Run {self.id} is running in another process or thread. Wait for it, or stop it: jazz-nb stop {self.id}"
        )

    @property
    def has_owner(self) -> bool:
        try:
            with FileLock(self.path / "lock", timeout=0.05, poll_interval=0.01):  # so may another reader
                return False
        except Timeout:
            return True
        except OSError:  # a read-only store
            return False


class Store:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = home.absolute(path)

    def runs(self) -> list[RunFolder]:
        """Return the runs, newest first, without those that only reproduced another."""
        reproductions = {mark.parent for mark in self.path.glob("runs/*/reproduces-*")}
        return [folder for folder in self.executions() if folder.path not in reproductions]

    def executions(self) -> list[RunFolder]:
        """Return all runs, newest first."""
        return [RunFolder(path.parent) for path in sorted(self.path.glob("runs/*/journal.db"), reverse=True)]

    def run(self, run_id: str) -> RunFolder:
        return RunFolder(self.path / "runs" / _plain(run_id))

    def reference_to(self, folder: RunFolder) -> str:
        """Return how a run of this store names another, for `RunFolder.earlier`."""
        return folder.id if folder.store == self.path else str(folder.path)

    def keyed(self, key: str) -> list[RunFolder]:
        """Return the runs that have this key, newest first."""
        return [RunFolder(path.parent) for path in sorted(self.path.glob(f"runs/*/key-{key}"), reverse=True)]

    def locked(self) -> AbstractContextManager[object]:
        """Lock the store, from the last look for a recorded run until a new one is there to be found."""
        return FileLock(self.path / "runs" / ".lock", poll_interval=0.01)

    def prepare(self) -> None:
        with writing(self.path):
            # A folder that already holds other things is the user's: only our part of it is made private and ignored.
            if not self.path.exists() or not any(self.path.iterdir()):
                _make_private(self.path)
            _make_private(self.path / "runs")

    def new_run(self) -> RunFolder:
        with writing(self.path):
            while True:
                now = datetime.now(UTC)
                path = self.path / "runs" / f"{now:%Y%m%d-%H%M%S}-{now.microsecond:05x}"
                with suppress(FileExistsError):
                    path.mkdir(mode=0o700)
                    return RunFolder(path)


def data_url(image: bytes, suffix: str) -> str:
    kind = {"jpg": "jpeg", "svg": "svg+xml"}.get(suffix, suffix)
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except StoreError:
        raise
    except OSError as error:
        advice = NO_LOCKS if error.errno in (errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP) else _NO_ROOM
        raise StoreError(f"The store cannot be written at {path} ({error.strerror or error}). {advice}") from None


def _make_private(path: Path) -> None:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not (ignore := path / ".gitignore").exists():
        writer.append_text(ignore, "*\n")


def _plain(name: str) -> str:
    """Refuse a name that would lead out of the run's folder, since a journal may come from anywhere."""
    return re.sub(r"[^\w.-]|^\.", "_", name)[:100]
