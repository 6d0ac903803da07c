"""From a journal on disk to the states that its run went through."""

from collections import deque
from collections.abc import Iterator
from itertools import islice

from jazz_nb.common.errors import UsageError
from jazz_nb.common.formatting import plural
from jazz_nb.record.events import (
    CallFinished,
    Delegated,
    Extracted,
    Note,
    Opened,
    Recalled,
    Record,
    Replied,
    Summary,
    Turn,
)
from jazz_nb.record.state import State
from jazz_nb.record.transitions import IllegalRecord, apply, begin
from jazz_nb.store import journal
from jazz_nb.store.folder import RunFolder

Moment = tuple[Record, State]  # a record, and the state that it left
Said = Note | Summary | Replied | Extracted | Recalled | CallFinished | Delegated


def moments(folder: RunFolder, since: Moment | None = None) -> Iterator[Moment]:
    """Yield every moment after `since`, or from the start."""
    records = journal.scan(folder.journal, after=since[0].seq if since else 0)
    try:
        if since:
            state = since[1]
        elif len(first := list(islice(records, 2))) < 2:
            raise IllegalRecord("its first records are missing")
        else:
            yield first[1], (state := begin(*first))
        for record in records:
            yield record, (state := apply(state, record))
    except IllegalRecord as error:
        raise journal.damaged(folder.journal, str(error)) from None


def latest(folder: RunFolder, since: Moment | None = None) -> Moment:
    newest = deque([since] if since else [], maxlen=1)
    newest.extend(moments(folder, since))
    return newest[0]


def after_iteration(folder: RunFolder, number: object) -> State:
    """Return the state once that iteration of the root agent had all its results."""
    last = 0
    for _, state in moments(folder):
        if state.parent is None and not state.waiting and (last := state.replies) == number:
            return state
    raise UsageError(
        f"at cannot be {number!r}: run {folder.id} finished {plural(last, 'iteration')}. Choose 0 to {last}."
    )


def said(folder: RunFolder) -> Iterator[Said]:
    """Yield all that was ever in the history of the run or of a sub-agent, oldest first."""
    for record in journal.scan(folder.journal):
        if isinstance(record.event, Opened):
            for entry in record.event.history:
                if isinstance(entry, Turn):
                    yield entry.reply
                    yield from entry.results
                else:
                    yield entry
        elif isinstance(record.event, Said):
            yield record.event
