"""From a request's folder and run to paths, none of which leads out of what the server serves.

Jupyter serves a folder that is a link to anywhere, as a hub's shared disk often is. So a request's folder is checked
as Jupyter checks it, by its name. A store can come from anyone, so from there on each link must stay within bounds.
"""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from jupyter_core.paths import is_hidden
from jupyter_server.serverapp import ServerApp

from jazz_nb.common.errors import JazzError, UnknownRun, UsageError
from jazz_nb.notebook import signposts
from jazz_nb.settings import config
from jazz_nb.settings.definitions import Settings, canonical
from jazz_nb.settings.precedence import resolve
from jazz_nb.store.folder import RunFolder, Store

OUTSIDE = "{} is outside the server's root. Start Jupyter in a folder that holds it, or use %agent runs."


class OutOfBounds(JazzError):
    """A path that the server does not serve."""


@dataclass(frozen=True, slots=True)
class Place:
    """A folder of notebooks, and the store that a kernel started in it would use."""

    root: Path
    bounds: dict[Path, Path]  # where each folder from the root down to this one is -> its path in the root
    folder: Path
    store: Store
    allows_hidden: bool

    @classmethod
    def find(cls, root_dir: str, folder: str, allow_hidden: bool) -> "Place":
        root = Path(root_dir).expanduser().resolve()
        path = Path(os.path.normpath(root / folder.strip("/")))
        if not path.is_relative_to(root):
            raise OutOfBounds(OUTSIDE.format("That folder"))
        if not path.is_dir() or (not allow_hidden and is_hidden(str(path), str(root))):
            raise UnknownRun(f"There is no folder {folder!r} on this server. Open a notebook in another.")
        served = path.relative_to(root)
        bounds = {(root / each).resolve(): each for each in [*reversed(served.parents), served]}
        place = cls(root, bounds, path.resolve(), Store(path), allow_hidden)
        return replace(place, store=place._store_at(path / Path(_store()).expanduser(), "This folder's store"))

    @classmethod
    def around(cls, server: ServerApp, path: str) -> "Place":
        """Return the place that holds a file of the server's."""
        return cls.find(server.root_dir, path.rpartition("/")[0], server.contents_manager.allow_hidden)

    def with_store(self, path: str) -> "Place":
        """Return this place with the store that an output names. Its kernel may have been in another folder."""
        store = self._store_at(self.root / path, "That run's store")
        above = self.root / self._served(store.path, "That run's store").parent
        if not self.allows_hidden and above.is_dir() and is_hidden(str(above), str(self.root)):
            raise UnknownRun("That run's store is in a hidden folder. Use %agent show.")
        return replace(self, store=store)

    def executions(self) -> list[RunFolder]:
        """Return those of the store, and those that the folder's notebooks have elsewhere. None is checked yet."""
        return list({run.id: run for run in [*self._signposted(), *self.store.executions()]}.values())

    def run(self, run_id: str, with_files: bool = False) -> RunFolder:
        """Return the run, once it has passed `check`."""
        own = self.store.run(run_id)
        for folder in [own] if own.journal.exists() else self._signposted():
            if folder.id == run_id:
                self.check(folder, with_files)
                return folder
        raise UnknownRun(f"There is no run {run_id!r} in this folder's store. It may have been deleted.")

    def notebook(self, name: str) -> Path:
        return self.folder / Path(name).name

    def served_as(self, file: Path | None) -> str:
        """Return the path by which the front end knows a file, or nothing if this server has no such file."""
        with suppress(JazzError, OSError):
            if file and (self.root / (served := self._served(file.parent, "It") / file.name)).is_file():
                return served.as_posix()
        return ""

    def check(self, run: RunFolder, with_files: bool = False) -> None:
        """Refuse a run whose folder holds a link or a pipe. jazz_nb makes none there, so none is followed.

        Results and outputs are checked only `with_files`, because a poll does not open them.
        """
        self._served(run.path, f"Run {run.id}")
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
            self._served(signposts.place_in(self.folder), "This folder's store")
            return [run for run in signposts.runs_from(self.folder) if not self._is_gone(run)]
        return []

    def _is_gone(self, run: RunFolder) -> bool:
        with suppress(JazzError, OSError):
            return not (self.root / self._served(run.journal, "It")).exists()
        return False

    def _store_at(self, path: Path, what: str) -> Store:
        self._served(path, what)
        self._served(path / "runs", what)
        return Store(path.resolve())

    def _served(self, path: Path, what: str) -> Path:
        """Return the path in the root that leads to the same file. Raises if there is none."""
        try:
            resolved = path.resolve()
        except (OSError, RuntimeError, ValueError):  # a loop of links, or a character that no path can hold
            raise UnknownRun(f"{what} has a path that cannot be followed. Open a notebook elsewhere.") from None
        for bound, served in reversed(self.bounds.items()):
            if resolved.is_relative_to(bound):
                return served / resolved.relative_to(bound)
        raise OutOfBounds(OUTSIDE.format(what))


@dataclass(frozen=True, slots=True)
class Request:
    """What a route is asked, in the folder that the query names."""

    place: Place
    run_id: str
    query: dict[str, str]
    body: object

    def run(self, with_files: bool = False) -> RunFolder:
        return self.place.run(self.run_id, with_files)


def _store() -> str:
    """Return the `store` setting. The others are not read, so that a wrong one does not hide the runs."""
    with suppress(UsageError):
        for source in config.sources():
            for key, value in source.raw.items():
                if source.trusted and canonical(key) == "store":
                    return resolve(replace(source, raw={key: value})).store
    return Settings().store
