"""The loop. It keeps nothing: what it knows is in the state, and the state is what the journal holds."""

from contextlib import closing

from jazz_nb.loop.actions import Action
from jazz_nb.loop.decide import decide
from jazz_nb.loop.ports import Observer, World
from jazz_nb.record.events import Assessed, CallFinished, Event, Halted
from jazz_nb.record.state import State
from jazz_nb.record.transitions import apply
from jazz_nb.store import replay
from jazz_nb.store.folder import RunFolder
from jazz_nb.store.journal import Journal


def drive(state: State, journal: Journal, world: World, observer: Observer) -> State:
    while not state.ended:
        for event in world.arrivals(state):
            state = commit(state, journal, observer, event)
        # `perform` yields its intent before it acts, and is not resumed until that is on disk.
        for event in world.perform(decide(state), state):
            state = commit(state, journal, observer, event)
    return state


def commit(state: State, journal: Journal, observer: Observer, event: Event) -> State:
    with journal.appending(event) as record:
        state = apply(state, record)  # an illegal record raises here, before it is stored
    if not _shares_the_next_sync(event, state):
        journal.sync()
    observer.recorded(record, state)
    return state


def _shares_the_next_sync(event: Event, state: State) -> bool:
    """Whether this event can wait for the next sync.

    An assessment can be made again, and a turn's last result is followed at once by the next intent.
    """
    is_last_result = isinstance(event, CallFinished) and not (
        state.waiting or state.value or state.halted or state.recipe
    )
    return is_last_result or isinstance(event, Assessed)


def halt(folder: RunFolder, halted: Halted) -> None:
    """End a run that nobody drives. A halted run needs no world, because all that is left to it is verdicts."""
    with folder.owned(), closing(Journal(folder.journal)) as journal:
        state = replay.latest(folder)[1]
        if not state.ended or state.parked:
            state = commit(state, journal, Observer(), halted)
        while not state.ended:
            verdict = decide(state)
            assert not isinstance(verdict, Action)
            state = commit(state, journal, Observer(), verdict)
