"""What this process knows of one run. The package passes this around, and wraps it in a `Run` for its users."""

from typing import Any, Self

from jazz_nb.core.events import Ended, Opened
from jazz_nb.core.state import State
from jazz_nb.runtime.control import Control
from jazz_nb.runtime.tools.result_type import ResultType
from jazz_nb.store import journal, replay
from jazz_nb.store.folder import RunFolder
from jazz_nb.views.transcript import answer_of, status_of, traced_of


class RunHandle:
    """Follows the run's journal: each look at `state` reads the records that are new."""

    def __init__(self, folder: RunFolder, moment: replay.Moment | None = None) -> None:
        self.folder = folder
        self.moment = moment  # the newest that has been read
        self.result_type: ResultType | None = None  # as this process defines it
        self.live_value: list[Any] = []  # the typed result, once this process has it. It may itself be None
        self.namespace: dict[str, Any] | None = None  # that it worked on, or was restored to, in this process
        self.was_driven = False  # by the launch that returned it, and not merely shown
        self._listed: tuple[Opened, Ended] | None = None  # of a run that is done, and so will stay as it is

    @classmethod
    def read(cls, folder: RunFolder) -> Self:
        """Read the journal now, so that damage raises here."""
        return cls(folder, replay.latest(folder))

    @classmethod
    def listed(cls, folder: RunFolder) -> Self:
        """Read no more than the journal's ends, if those say how the run stands for good."""
        opened, last = journal.ends(folder.journal)
        if not (isinstance(last.event, Ended) and last.event.status == "done"):
            return cls.read(folder)
        handle = cls(folder)
        handle._listed = opened, last.event
        return handle

    @property
    def opened(self) -> Opened:
        return self._listed[0] if self._listed else self.state.opened

    @property
    def id(self) -> str:
        return self.folder.id

    @property
    def state(self) -> State:
        if self.moment is None or self.folder.journal.exists():  # what was seen outlives a deleted store
            self.moment = replay.latest(self.folder, self.moment)
        return self.moment[1]

    @property
    def status(self) -> str:
        return self._listed[1].status if self._listed else status_of(*self._look())

    @property
    def answer(self) -> str:
        return answer_of(*self._look())

    @property
    def untraced(self) -> list[str]:
        state, crashed = self._look()
        return traced_of(self.folder, state, crashed).untraced(answer_of(state, crashed))

    @property
    def control(self) -> Control:
        return Control(self.folder, lambda: self.state)

    def value(self, namespace: dict[str, Any]) -> Any:
        """Return the typed result of a `done` run, or None. Raises `Refused` if its snapshot cannot be loaded."""
        from jazz_nb.kernel.snapshots.typed_result import TypedResult  # nothing else here needs the kernel's modules

        value = self.state.value
        if value is None or self.status != "done":
            return None
        if not self.live_value:
            self.live_value = [TypedResult(self.folder, namespace).load(value, self.result_type)]
        return self.live_value[0]

    def _look(self) -> tuple[State, bool]:
        """Return the state, and whether the run has crashed."""
        state = self.state
        if state.ended or self.folder.has_owner:
            return state, False
        state = self.state  # it may have ended between the two looks
        return state, not state.ended
