"""A run, as seen from any thread or process."""

import copy
import json
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from jazz_nb import config
from jazz_nb.core import nesting, prompt
from jazz_nb.core.errors import StoreError, UnknownRun
from jazz_nb.core.events import Usage
from jazz_nb.core.state import State
from jazz_nb.core.text import one_line
from jazz_nb.runtime.control import Control
from jazz_nb.runtime.tools.shapes import Shape
from jazz_nb.store import journal, replay
from jazz_nb.store.folder import RunFolder
from jazz_nb.views.export import export
from jazz_nb.views.transcript import Transcript, answer_of, status_of, traced_of

T = TypeVar("T")


class Run:
    """A live view of a run's journal. Get one from `Agent.run`, `open_run` or `list_runs`."""

    def __init__(self, _folder: RunFolder, _moment: replay.Moment | None = None) -> None:
        self._folder, self._moment = _folder, _moment
        self._shape: Shape | None = None  # the result's type, as this process defines it
        self._values: list[Any] = []  # the result, once this process has it

    @classmethod
    def _opened(cls, folder: RunFolder) -> "Run":
        return cls(folder, replay.latest(folder))

    @property
    def id(self) -> str:
        return self._folder.id

    @property
    def name(self) -> str | None:
        return self._state.opened.name

    @property
    def status(self) -> str:
        """`running`, `done`, or why it ended otherwise. Later releases may add more."""
        return status_of(*self._look())

    @property
    def answer(self) -> str:
        """The answer or, unless the run is `done`, what was finished and what is pending. Empty while it runs."""
        return answer_of(*self._look())

    @property
    def untraced(self) -> list[str]:
        """The figures of the answer that no result showed, as they are written and in order."""
        state, crashed = self._look()
        return traced_of(self._folder, state, crashed).untraced(answer_of(state, crashed))

    @property
    def value(self) -> Any:
        """The typed result of a `done` run that was given `returns`, and otherwise None."""
        from jazz_nb.kernel.keep.vault import Refused  # nothing else here needs the kernel's modules

        try:
            return self._value({})
        except Refused as why:
            if (value := self._state.value) is None or value.as_json is None:
                raise StoreError(f"The result of run {self.id} cannot be restored: {why}. Run it again.") from None
            warnings.warn(f"The result of run {self.id} is given as plain data, because {why}.", stacklevel=2)
            return json.loads(value.as_json)

    @property
    def iterations(self) -> int:
        return self._state.root.iterations

    @property
    def usage(self) -> Usage:
        """`input_tokens`, `output_tokens`, `cached_tokens` (a part of the input) and `total_tokens`."""
        return self._state.usage

    @property
    def cost_usd(self) -> float | None:
        """None when nothing is priced."""
        return self._state.cost

    @property
    def messages(self) -> list[dict[str, Any]]:
        """The history as it stands, in OpenAI's chat format."""
        return copy.deepcopy(prompt.messages(nesting.as_the_root_saw_it(self._state), self._folder.figure_url))

    def steer(self, text: str) -> None:
        """Tell the agent something. It hears it before its next request, which may be after a resume."""
        self._control.steer(text)

    def stop(self) -> None:
        """Returns at once. A run that has already ended is left as it is."""
        self._control.stop()

    def approve(self, step: int | None = None) -> None:
        """Raises a ValueError unless a step, or this `step`, is waiting for approval."""
        self._control.approve(step)

    def deny(self, note: str = "", step: int | None = None) -> None:
        """The step does not run, and the agent is told `note`."""
        self._control.deny(step, note)

    def export(self, path: str | os.PathLike[str], *, chain: bool = False, overwrite: bool = False) -> Path:
        """Write the run as `.ipynb`, `.html`, `.md` or `.json`. With `chain`, the runs that it follows come first."""
        chained = [Transcript.read(self._folder)]
        while chain and (earlier := chained[0].state.opened.follows) and earlier < chained[0].folder.id:
            chained.insert(0, Transcript.read(self._folder.sibling(earlier)))
        export(chained, target := Path(path).expanduser(), overwrite)
        return target

    def inspect(self) -> object:
        """A widget that scrubs through the run. Make it a cell's last line, or pass it to `display`."""
        from jazz_nb.views.inspector import Inspector  # only a kernel needs ipywidgets

        return Inspector(Transcript.read(self._folder))

    def __repr__(self) -> str:
        return f"<Run {self.name or self.id} {self.status}: {one_line(self._state.opened.prompt, 60)!r}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Run) and self._folder == other._folder

    def __hash__(self) -> int:
        return hash(self._folder)

    @property
    def _control(self) -> Control:
        return Control(self._folder, lambda: self._state)

    @property
    def _state(self) -> State:
        if self._moment is None or self._folder.journal.exists():  # what was seen outlives a deleted store
            self._moment = replay.latest(self._folder, self._moment)
        return self._moment[1]

    def _value(self, namespace: dict[str, Any]) -> Any:
        from jazz_nb.kernel.keep.results import Results

        if (value := self._state.value) is None or self.status != "done":
            return None
        self._values = self._values or [Results(self._folder, namespace).load(value, self._shape)]
        return self._values[0]

    def _look(self) -> tuple[State, bool]:
        """The state, and whether the run has crashed."""
        if (state := self._state).ended or self._folder.has_owner:
            return state, False
        return (state := self._state), not state.ended  # it may have ended between the two looks


def open_run(id_or_name: str, store: str | os.PathLike[str] | None = None) -> Run:
    """The run with this id, or the newest with this name."""
    found = config.find_store(store)
    for folder in found.runs():
        if folder.id == id_or_name:
            return Run._opened(folder)
    for folder, opened in _readable(found.runs(), lambda folder: (folder, journal.opening(folder.journal))):
        if opened.name == id_or_name:
            return Run._opened(folder)
    raise UnknownRun(f"There is no run {id_or_name!r} in {found.path}. list_runs() and %agent runs show what there is.")


def list_runs(store: str | os.PathLike[str] | None = None) -> list[Run]:
    """Newest first. A run that cannot be read is named in a warning, and does not hide the others."""
    return list(_readable(config.find_store(store).runs(), Run._opened))


def transcripts(store: str | None) -> list[Transcript]:
    """Of the same runs."""
    return list(_readable(config.find_store(store).runs(), Transcript.read))


def _readable(folders: Iterable[RunFolder], read: Callable[[RunFolder], T]) -> Iterator[T]:
    for folder in folders:
        try:
            yield read(folder)
        except StoreError as error:
            warnings.warn(str(error), stacklevel=3)
