"""The public face of a run, and finding runs in a store."""

import copy
import json
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from jazz_nb.common.errors import StoreError, UnknownRun
from jazz_nb.common.formatting import one_line
from jazz_nb.handle import RunHandle
from jazz_nb.loop import messages
from jazz_nb.notebook import belonging
from jazz_nb.record import nesting
from jazz_nb.record.events import Usage
from jazz_nb.settings import config
from jazz_nb.store import journal
from jazz_nb.store.folder import RunFolder
from jazz_nb.undo.summaries import Change, changes_of
from jazz_nb.views.export import export
from jazz_nb.views.transcript import Transcript

T = TypeVar("T")
StorePath = str | os.PathLike[str] | None


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """A live view of a run's journal. Get one from `Agent.run`, `open_run` or `list_runs`."""

    _handle: RunHandle

    @property
    def id(self) -> str:
        return self._handle.folder.id

    @property
    def name(self) -> str | None:
        return self._handle.opened.name

    @property
    def status(self) -> str:
        """`running`, `done`, or why it ended otherwise. Later releases may add more."""
        return self._handle.status

    @property
    def answer(self) -> str:
        """The answer or, unless the run is `done`, what was finished and what is pending. Empty while it runs."""
        return self._handle.answer

    @property
    def untraced(self) -> list[str]:
        """The figures of the answer that no result showed, as they are written and in order."""
        return self._handle.untraced

    @property
    def value(self) -> Any:
        """The typed result of a `done` run that was given `returns`, and otherwise None."""
        from jazz_nb.store.signed_files import Refused  # nothing else here needs the kernel's modules

        try:
            return self._handle.value({})
        except Refused as why:
            if (value := self._handle.state.value) is None or value.as_json is None:
                raise StoreError(f"The result of run {self.id} cannot be restored: {why}. Run it again.") from None
            warnings.warn(f"The result of run {self.id} is given as plain data, because {why}.", stacklevel=2)
            return json.loads(value.as_json)

    @property
    def changes(self) -> list[Change]:
        """Your variables, and the files, that the run changed, made or deleted. Each has a `name` and a `summary`."""
        return changes_of(self._handle.latest.state.all_changes)

    @property
    def iterations(self) -> int:
        return self._handle.state.root.iterations

    @property
    def usage(self) -> Usage:
        """`input_tokens`, `output_tokens`, `cached_tokens`, `cache_write_tokens` and `total_tokens`."""
        return self._handle.state.usage

    @property
    def cost_usd(self) -> float | None:
        """None when nothing is priced."""
        return self._handle.state.cost

    @property
    def messages(self) -> list[dict[str, Any]]:
        """The history as it stands, in OpenAI's chat format."""
        return copy.deepcopy(
            messages.messages(nesting.as_the_root_saw_it(self._handle.state), self._handle.folder.figure_url)
        )

    def steer(self, text: str) -> None:
        """Tell the agent something. It hears it before its next request, which may be after a resume."""
        self._handle.control.steer(text)

    def stop(self) -> None:
        """Returns at once. A run that has already ended is left as it is."""
        self._handle.control.stop()

    def approve(self, step: int | None = None) -> None:
        """Raises a ValueError unless a step, or this `step`, is waiting for approval."""
        self._handle.control.approve(step)

    def deny(self, note: str = "", step: int | None = None) -> None:
        """Deny the step that is waiting, and tell the agent `note`."""
        self._handle.control.deny(step, note)

    def code(self, *names: str) -> str:
        """Return plain Python that makes these variables, or by default the run's result, changes and displays.

        If it has no outside effects, it is first tried in another process. Its first line says what came of that.
        """
        from jazz_nb.keep.kept_code import KeptCode  # nothing else here needs the kernel's modules

        return KeptCode(self._handle.latest, names).verified()

    def export(
        self, path: str | os.PathLike[str], *, chain: bool = False, overwrite: bool = False, transcript: str = "steps"
    ) -> Path:
        """Write the run as `.ipynb`, `.html`, `.md` or `.json`. With `chain`, the runs that it follows come first.

        `transcript="answer"` makes it a report: the answer with its tables and charts, and no drafts or steps.
        """
        export(Transcript.read(self._handle.folder), target := Path(path).expanduser(), overwrite, chain, transcript)
        return target

    def inspect(self) -> object:
        """Return a widget that scrubs through the run. Make it a cell's last line, or pass it to `display`."""
        from jazz_nb.views.inspector import Inspector  # only a kernel needs ipywidgets

        return Inspector(Transcript.read(self._handle.folder))

    def __repr__(self) -> str:
        return f"<Run {self.name or self.id} {self.status}: {one_line(self._handle.opened.prompt, 60)!r}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Run) and self._handle.folder == handle_of(other).folder

    def __hash__(self) -> int:
        return hash(self._handle.folder)


def open_run(id_or_name: str, store: StorePath = None) -> Run:
    """Return the run with this id, or the newest with this name."""
    return Run(handle_of(id_or_name, store))


def list_runs(store: StorePath = None) -> list[Run]:
    """Return the runs, newest first. One that cannot be read is named in a warning, and does not hide the others."""
    return [Run(handle) for handle in _readable(config.find_store(store).runs(), RunHandle.listed)]


def handle_of(run: Run | str, store: StorePath = None) -> RunHandle:
    """Return the handle of a run that a user gave, or named by its id or its name."""
    match run:
        case Run(handle):
            return handle
    found = config.find_store(store)
    for folder in [*found.executions(), *(belonging.runs_here() if store is None else ())]:
        if folder.id == run:
            return RunHandle.read(folder)
    for folder, opened in _readable(found.runs(), lambda folder: (folder, journal.opening(folder.journal))):
        if opened.name == run:
            return RunHandle.read(folder)
    raise UnknownRun(f"There is no run {run!r} in {found.path}. See list_runs(), %agent runs or jazz-nb runs.")


def transcripts(store: StorePath) -> list[Transcript]:
    """Return a transcript of each readable run, newest first."""
    return list(_readable(config.find_store(store).runs(), Transcript.read))


def _readable(folders: Iterable[RunFolder], read: Callable[[RunFolder], T]) -> Iterator[T]:
    for folder in folders:
        try:
            yield read(folder)
        except StoreError as error:
            warnings.warn(str(error), stacklevel=3)
