"""A run at a glance, for the lists of runs, and keeping that fresh at little cost."""

import logging
import threading
from functools import lru_cache

from jazz_nb.core.errors import JazzError, StoreError
from jazz_nb.core.events import Json
from jazz_nb.core.formatting import duration, money, one_line, printable
from jazz_nb.core.state import State
from jazz_nb.store import journal
from jazz_nb.store.folder import RunFolder
from jazz_nb.views import controls, wire
from jazz_nb.views.follower import Follower
from jazz_nb.views.transcript import Transcript

MOST_WATCHED = 1_000

log = logging.getLogger("jazz_nb")


def entry(folder: RunFolder) -> Json:
    """The run's card, or why there is none. Whatever is wrong with one run, the others are listed."""
    try:
        return watch(folder).card()
    except Exception as error:
        log.debug("Run %s could not be read", folder.id, exc_info=True)
        return unreadable(folder, error)


def unreadable(folder: RunFolder, error: Exception) -> Json:
    why = error if isinstance(error, JazzError) else f"It cannot be read ({error!r}). Restore its folder, or delete it."
    return {"id": folder.id, "error": printable(str(why))}


def card(transcript: Transcript) -> Json:
    state = transcript.state
    return {
        "id": transcript.folder.id,
        "name": printable(one_line(state.opened.name or "", 100)),
        "request": printable(one_line(state.opened.prompt, 300)),
        "status": transcript.status,
        "live": not (state.ended or transcript.crashed),
        "started": transcript.started,
        "iterations": state.root.iterations,
        "cost": "" if state.cost is None else money(state.cost),
        "took": duration(state.elapsed),
        "gauges": wire.gauges(transcript),
    }


class CardCache:
    """Replays only what is new. Of a run that nobody drives, it keeps the card and lets the transcript go."""

    def __init__(self, folder: RunFolder) -> None:
        self._folder, self._lock = folder, threading.Lock()
        self._follower: Follower | None = None
        self._card: Json = {}
        self._read = 0  # the newest record that the card takes in
        self._ended = False
        self._damage: tuple[object, str] = (None, "")  # the journal's stamp, and what was wrong with it then

    def card(self) -> Json:
        with self._lock:
            if self._damage[0] == (stamp := self._stamp()):
                raise StoreError(self._damage[1])
            try:
                if self._follower or not self._card or self._has_woken():
                    self._follow()
            except StoreError as error:
                self._damage, self._follower, self._card = (stamp, str(error)), None, {}
                raise
            return self._card

    def state(self) -> State:
        with self._lock:
            return self._follow()

    def _stamp(self) -> object:
        status = self._folder.journal.stat()
        return status.st_mtime_ns, status.st_ctime_ns, status.st_size

    def _has_woken(self) -> bool:
        news = journal.read(self._folder.journal, after=self._read, limit=1)
        return bool(news) or (not self._ended and self._folder.has_owner)

    def _follow(self) -> State:
        if follower := self._follower:
            follower.catch_up()
        else:
            follower = Follower(self._folder)
        record, state = follower.moment
        self._card = card(follower.transcript) | {"controls": controls.asking(state)}
        self._read, self._ended = record.seq, state.ended is not None
        self._follower = follower if self._card["live"] else None
        return state


watch = lru_cache(MOST_WATCHED)(CardCache)
