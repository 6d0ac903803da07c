"""What the loop needs from the layers above it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Literal, Protocol

from jazz_nb.data_notes.findings import Findings
from jazz_nb.guards.approval import Permit
from jazz_nb.loop.actions import Choice
from jazz_nb.models.model import Delta
from jazz_nb.record.cells import CellOutput, ExecutedCell
from jazz_nb.record.changes import Lineage, RunChanges, Saved, StepChanges
from jazz_nb.record.events import Event, Json, Record
from jazz_nb.record.hazards import Hazard
from jazz_nb.record.state import State


@dataclass(frozen=True, slots=True)
class Scene:
    """Lines on what is around the agent, each kind in the order in which they deserve room."""

    host: Sequence[str]
    variables: Iterable[str]
    files: Sequence[str]


class Notebook(Protocol):
    """The user's notebook. All its text is masked."""

    @property
    def cells(self) -> Sequence[ExecutedCell]:
        """Those that ran before the request's own, oldest first."""

    @property
    def above(self) -> ExecutedCell | None:
        """The one of them that stands above the request's own, if the front end says which that is."""

    @property
    def has_ids(self) -> bool:
        """Whether the front end says which cell it runs."""

    def outputs(self, cell: ExecutedCell) -> list[CellOutput]: ...

    def traceback(self, cell: ExecutedCell) -> str:
        """Return a failed cell's traceback, without the frames of libraries."""

    def markdown(self) -> list[str]:
        """Return the Markdown cells near the request's own."""


class Sink(Protocol):
    """Takes a call's outputs as they appear, from any thread."""

    def stream(self, name: str, text: str) -> None: ...
    def value(self, data: Json, metadata: Json) -> None: ...
    def display(self, data: Json, metadata: Json, display_id: str | None = None, update: bool = False) -> None: ...
    def error(self, name: str, message: str, traceback: str, is_a_guard: bool = False) -> None: ...
    def remark(self, text: str) -> None: ...
    def clear(self, wait: bool) -> None: ...

    def before_masking(self, look: Callable[[], None]) -> None:
        """Have `look` called before any output is masked, so that it can learn secrets in time."""


Execution = Literal["ok", "error", "interactive", "interrupted"]


class StepWatch(Protocol):
    """What a step reads and changes."""

    users: set[str]  # the variables that are the user's

    def start(self) -> StepChanges:
        """Return what is to be on record before it runs."""

    def changes(self, error: str = "") -> StepChanges:
        """Save the variables that changed, and return what was read and changed. `error` is a traceback."""


class CodeWatch(StepWatch, Protocol):
    def changes(self, error: str = "", was_cut_off: bool = False) -> StepChanges: ...

    def lineage(self) -> Lineage: ...


class LookWatch(Protocol):
    """Watches code that may only look."""

    @property
    def hazards(self) -> tuple[Hazard, ...]:
        """What it is foreseen to change, even if that is the agent's own."""

    @property
    def reads(self) -> tuple[str, ...]:
        """The variables that it names, less what was imported."""

    def start(self) -> StepChanges: ...

    def put_back(self) -> tuple[list[str], StepChanges]:
        """Put back what it changed. Return the names of that, and what it read or left changed all the same."""


class Workspace(Protocol):
    def assess(self, code: str, run_changes: RunChanges, met: Hazard | None = None) -> tuple[Hazard, ...]:
        """Hold what `code` can reach, and return what it may do that needs approval. None of it is run.

        `met` is what the same code was stopped from doing. Each hazard says whether undo could take it back.
        """

    def inputs(self, code: str) -> dict[str, str]:
        """Return a fingerprint of each variable that `code` may read or replace."""

    def changed_inputs(self, code: str, inputs: Mapping[str, str]) -> set[str]:
        """Return the variables for which what `inputs` once gave no longer holds."""

    def watch(
        self, step: int, code: str, run_changes: RunChanges, permit: Permit, hazards: Sequence[Hazard]
    ) -> CodeWatch:
        """Watch the code that is executed next, and hold it to its permit. `hazards` are those that were assessed."""

    def look(self, code: str, run_changes: RunChanges) -> LookWatch:
        """Watch the code that is executed next, which may have no effect at all."""

    def scene(self, request: str) -> Scene | None:
        """Return what a first request says of the kernel, if the settings let it say anything."""

    def execute(
        self,
        code: str,
        sink: Sink,
        must_stop: Callable[[], bool],
        accept: Callable[[object], None] | None = None,
        findings: Findings | None = None,
    ) -> Execution | Hazard:
        """Run `code` on this thread, and pass its value to `accept`. Return how it ended, or what was blocked.

        `must_stop` is polled from another thread, and interrupts the code once it is true. `findings` gets its notes.
        """

    def call(self, function: Callable[[], None], must_stop: Callable[[], bool]) -> bool:
        """Run a function as `execute` runs code. Returns False if it was interrupted."""

    def watch_tools(self, functions: Sequence[object], run_changes: RunChanges) -> StepWatch:
        """Watch the variables that these tools use."""

    def recording_tool(
        self, function: object, run_changes: RunChanges
    ) -> AbstractContextManager[Callable[[], StepChanges]]:
        """Record what a tool reads from outside the kernel, on this thread or in this task."""

    def save_value(self, value: object) -> Saved: ...

    def sweep(self, run_changes: RunChanges) -> StepChanges:
        """Save and return the changes in place that no step's watch caught."""

    def prune(self, run_changes: RunChanges, at_end: bool = False) -> None:
        """Delete the snapshots that these changes, which are on disk by now, no longer need."""

    def take_back(self, run_changes: RunChanges) -> list[str]:
        """Put back the variables, files, seeds and options. Return the names of what could not be."""

    def check_store(self) -> None:
        """Raises if a variable went unsaved because the store could not be written."""


class World(Protocol):
    def arrivals(self, state: State) -> Iterator[Event]: ...
    def perform(self, choice: Choice, state: State) -> Iterator[Event]: ...


class Observer:
    """Is told of a run as it happens. In this base class, every method does nothing."""

    def recorded(self, record: Record, state: State) -> None:
        """`state` already includes `record`."""

    def streamed(self, delta: Delta) -> None:
        """The model has written some more."""

    def printed(self, tail: str) -> None:
        """The running call has printed some more, and its output now ends like this. Called from another thread."""

    def ask(self, state: State, has_news: Callable[[], bool]) -> bool:
        """Put the state's question or inquiry to a person, whose answer goes to the inbox. False if nobody is there.

        Otherwise it returns once `has_news()`, at the latest.
        """
        return False
