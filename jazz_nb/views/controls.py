"""What a person can do to a run, for the panel and the sidebar alike."""

from jazz_nb.core.errors import UsageError
from jazz_nb.core.events import Json
from jazz_nb.core.formatting import one_line
from jazz_nb.core.state import State
from jazz_nb.runtime.control import Control
from jazz_nb.store.folder import RunFolder
from jazz_nb.store.inbox import Inbox
from jazz_nb.views import wire

MOST_QUEUED = 3


def asking(state: State) -> Json:
    return {
        "question": wire.question(state),
        "asked": state.at if state.question else 0,  # tells a lapsed question from the one before it
    }


def posted(folder: RunFolder) -> Json:
    """What has been said to the run, and it has yet to read."""
    inbox = Inbox(folder)
    letters = [letter for _, letter in inbox.letters()]
    answers = [{"step": letter.step, "kind": letter.kind} for letter in letters if letter.kind in ("approve", "deny")]
    return {
        "queued": [one_line(letter.text, 300) for letter in letters if letter.kind == "steer"][-MOST_QUEUED:],
        "answer": answers[0] if answers else None,
        "stopping": inbox.says_stop,
    }


def obey(control: Control, request: object) -> None:
    match request:
        case {"type": "stop"}:
            control.stop()
        case {"type": "steer", "text": str(text)}:
            control.steer(text)
        case {"type": "approve", "step": int(step), "scope": "once" | "like" | "rest" as scope}:
            control.approve(step, scope)
        case {"type": "deny", "step": int(step), "note": str(note)}:
            control.deny(step, note)
        case _:
            raise UsageError("That is not a stop, a steer, an approval or a denial. Reload the page.")
