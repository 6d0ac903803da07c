"""From a request's folder and run to paths, none of which leads out of the server's root."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from jupyter_core.paths import is_hidden

from jazz_nb.common.errors import JazzError, UnknownRun, UsageError
from jazz_nb.notebook import signposts
from jazz_nb.settings import config
from jazz_nb.settings.definitions import Settings, canonical
from jazz_nb.settings.precedence import resolve
from jazz_nb.store.folder import RunFolder, Store


class OutOfBounds(JazzError):
    """A path that the server does not serve."""


@dataclass(frozen=True, slots=True)
class Place:
    """A folder of notebooks, and the store that a kernel started in it would use."""

    root: Path
    folder: Path
    store: Store
    allows_hidden: bool

    @classmethod
    def find(cls, root_dir: str, folder: str, allow_hidden: bool) -> "Place":
        root = Path(root_dir).expanduser().resolve()
        path = _inside(root, root / folder.strip("/"), "That folder")
        if not path.is_dir() or (not allow_hidden and is_hidden(str(path), str(root))):
            raise UnknownRun(f"There is no folder {folder!r} on this server. Open a notebook in another.")
        store = _inside(root, path / Path(_store()).expanduser(), "This folder's store")
        _inside(root, store / "runs", "This folder's store")
        return cls(root, path, Store(store), allow_hidden)

    def with_store(self, path: str) -> "Place":
        """Return this place with the store that an output names. Its kernel may have been in another folder."""
        store = _inside(self.root, self.root / path, "That run's store")
        _inside(self.root, store / "runs", "That run's store")
        is_hidden_away = store != self.root and store.parent.is_dir() and is_hidden(str(store.parent), str(self.root))
        if is_hidden_away and not self.allows_hidden:
            raise UnknownRun("That run's store is in a hidden folder. Use %agent show.")
        return replace(self, store=Store(store))

    def runs(self) -> list[RunFolder]:
        """Return those of the store, and those that the folder's kernels keep elsewhere. None is checked yet."""
        return list({run.id: run for run in [*self._signposted(), *self.store.runs()]}.values())

    def run(self, run_id: str, with_files: bool = False) -> RunFolder:
        """Return the run, once it has passed `check`."""
        for folder in self.runs():
            if folder.id == run_id:
                self.check(folder, with_files)
                return folder
        raise UnknownRun(f"There is no run {run_id!r} in this folder's store. It may have been deleted.")

    def served_as(self, file: Path) -> str:
        """Return the path by which the front end knows a file, or nothing if this server has no such file."""
        with suppress(JazzError, OSError):
            if (found := _inside(self.root, file, "It")).is_file():
                return found.relative_to(self.root).as_posix()
        return ""

    def check(self, run: RunFolder, with_files: bool = False) -> None:
        """Refuse a run whose folder holds a link or a pipe. jazz_nb makes none there, so none is followed.

        Results and outputs are checked only `with_files`, because a poll does not open them.
        """
        _inside(self.root, run.path, f"Run {run.id}")
        if run.store != self.store.path:
            self.with_store(str(run.store))
        pending = [run.path]
        while pending:
            with os.scandir(pending.pop()) as entries:
                for entry in entries:
                    if entry.is_dir(follow_symlinks=False):
                        if with_files or entry.name == "inbox":
                            pending.append(Path(entry))
                    elif not entry.is_file(follow_symlinks=False):
                        raise OutOfBounds(
                            f"In run {run.id}, {entry.name} is a link or a special file, which the server does not "
                            "open. Replace it with a copy, or use %agent show."
                        )

    def _signposted(self) -> list[RunFolder]:
        """Return the runs kept elsewhere, less the deleted ones. `check` refuses those outside the root."""
        with suppress(JazzError):
            _inside(self.root, signposts.place_in(self.folder), "This folder's store")
            return [run for run in signposts.runs_from(self.folder) if not self._is_gone(run)]
        return []

    def _is_gone(self, run: RunFolder) -> bool:
        with suppress(JazzError, OSError):
            return not _inside(self.root, run.journal, "It").exists()
        return False


def _inside(root: Path, path: Path, what: str) -> Path:
    try:
        resolved = path.resolve()
    except (OSError, RuntimeError, ValueError):  # a loop of links, or a character that no path can hold
        raise UnknownRun(f"{what} has a path that cannot be followed. Open a notebook in another folder.") from None
    if not resolved.is_relative_to(root):
        raise OutOfBounds(
            f"{what} is outside the server's root. Start Jupyter in a folder that holds it, or use %agent runs."
        )
    return resolved


def _store() -> str:
    """Return the `store` setting. The others are not read, so that a wrong one does not hide the runs."""
    with suppress(UsageError):
        for source in config.sources():
            for key, value in source.raw.items():
                if source.trusted and canonical(key) == "store":
                    return resolve(replace(source, raw={key: value})).store
    return Settings().store
