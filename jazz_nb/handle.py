"""What this process knows of one run. The package passes this around, and wraps it in a `Run` for its users."""

from typing import Any, Self

from jazz_nb.loop.control import Control
from jazz_nb.record.events import Ended, Opened
from jazz_nb.record.state import State
from jazz_nb.store import journal, replay
from jazz_nb.store.folder import RunFolder
from jazz_nb.tools.result_type import ResultType
from jazz_nb.views.transcript import Standing


class RunHandle:
    """Follows the run's journal: each look at `state` reads the records that are new."""

    def __init__(self, folder: RunFolder, moment: replay.Moment | None = None) -> None:
        self.folder = folder
        self.moment = moment  # the newest that has been read
        self.result_type: ResultType | None = None  # as this process defines it
        self.live_value: list[Any] = []  # the typed result, once this process has it. It may itself be None
        self.namespace: dict[str, Any] | None = None  # where it ran, or was restored, in this process
        self.was_driven = False  # whether the launch that returned it ran it, and did not only show it
        self.latest = self  # its latest execution in this process, which may be a reproduction
        self._listed: tuple[Opened, Ended] | None = None  # of a run that is done, and so will stay as it is

    @classmethod
    def read(cls, folder: RunFolder) -> Self:
        """Read the journal now, so that damage raises here."""
        return cls(folder, replay.latest(folder))

    @classmethod
    def listed(cls, folder: RunFolder) -> Self:
        """Read no more than the journal's ends, if those show that the run is done."""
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
        return self._listed[1].status if self._listed else self._standing().status

    @property
    def answer(self) -> str:
        return self._standing().answer

    @property
    def untraced(self) -> list[str]:
        return self._standing().untraced

    @property
    def is_signed(self) -> bool:
        """Whether this user's key signed its journal. A run that it did not sign goes on only if it is named."""
        return journal.is_signed(self.folder.journal)

    @property
    def control(self) -> Control:
        return Control(self.folder, lambda: self.state)

    def value(self, namespace: dict[str, Any]) -> Any:
        """Return the typed result of a `done` run, or None. Raises `Refused` if its snapshot cannot be loaded."""
        from jazz_nb.execution.typed_result import TypedResult  # nothing else here needs the kernel's modules

        value = self.state.value
        if value is None or self.status != "done":
            return None
        if not self.live_value:
            self.live_value = [TypedResult(self.folder, namespace).load(value, self.result_type)]
        return self.live_value[0]

    def _standing(self) -> Standing:
        state = self.state
        if state.ended or self.folder.has_owner:
            return Standing(self.folder, state, crashed=False)
        return Standing(self.folder, self.state, crashed=True)  # read again, since it may have ended meanwhile
