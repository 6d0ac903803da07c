"""Steering, stopping and answering a run, from any thread or process."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from jazz_nb.common.errors import UsageError
from jazz_nb.common.formatting import printable, rough_tokens
from jazz_nb.loop import driver
from jazz_nb.loop.stop import STOPPED
from jazz_nb.record.state import State
from jazz_nb.store import journal
from jazz_nb.store.folder import RunFolder, writing
from jazz_nb.store.inbox import Inbox, Letter, Scope

LONGEST_SHARE = 0.25  # of the window, for steering or a note. Steering is never compacted


@dataclass(frozen=True, slots=True)
class Control:
    folder: RunFolder
    look: Callable[[], State]

    def steer(self, text: str) -> None:
        with self._posting() as (inbox, state):
            if not isinstance(text, str) or not text.strip():
                raise UsageError("The steering is empty. Write what the agent should know, as text.")
            if state.ended and state.ended.status == "done":
                raise UsageError(f"Run {self.folder.id} is done, so nobody would read that. Ask a follow-up instead.")
            self._post(inbox, Letter(kind="steer", text=_checked(text, state)))

    def approve(self, step: int | None, scope: Scope = "once") -> None:
        with self._posting() as (inbox, state):
            step = self._pending(step, state)
            self._post(inbox, Letter(kind="approve", step=step, scope=scope, call=state.waiting[0].key))

    def deny(self, step: int | None, note: str) -> None:
        with self._posting() as (inbox, state):
            self._post(inbox, Letter(kind="deny", step=self._pending(step, state), text=_checked(note, state)))

    def stop(self) -> None:
        with self._posting() as (inbox, state):
            if not state.ended and self.folder.has_owner:
                inbox.post_stop()
                return
        with writing(self.folder.path):
            if not state.ended or state.parked:  # nobody drives it, so it falls to us to end it
                driver.halt(self.folder, STOPPED)

    @contextmanager
    def _posting(self) -> Iterator[tuple[Inbox, State]]:
        with writing(self.folder.path), (inbox := Inbox(self.folder)).locked():
            yield inbox, self.look()

    def _post(self, inbox: Inbox, letter: Letter) -> None:
        if self.folder.has_owner and not journal.is_signed(self.folder.journal):
            raise UsageError(
                f"Run {self.folder.id} is driven under another signing key, so it would ignore that. Answer it where "
                "it runs, or give both processes the same user and XDG_STATE_HOME."
            )
        inbox.post(letter)

    def _pending(self, step: int | None, state: State) -> int:
        """Find the step that an answer is for.

        An answer names one step, so that a late one can approve nothing else.
        """
        if (request := state.question) is None:
            raise UsageError(f"Run {self.folder.id} is not waiting for approval, so there is nothing to answer.")
        if step not in (None, request.step):
            raise UsageError(f"Run {self.folder.id} is waiting for an answer on step {request.step}, not step {step}.")
        return request.step


def _checked(text: str, state: State) -> str:
    if rough_tokens(text) > LONGEST_SHARE * state.limits.window:
        raise UsageError("That text would fill over a quarter of the window. Put it in a file, and name the file.")
    return printable(text.replace("\r\n", "\n").strip())
