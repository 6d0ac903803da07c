"""Recorded runs, as things that a notebook can show: a widget where a person can use one, over a static twin."""

from collections.abc import Sequence

from jazz_nb.core.events import Json
from jazz_nb.store.folder import RunFolder
from jazz_nb.views import cards, html, text
from jazz_nb.views.inspector import static
from jazz_nb.views.inspector.handler import Handler
from jazz_nb.views.inspector.showing import Bundle, bundle, can_show_widgets
from jazz_nb.views.transcript import Transcript


class Inspector:
    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript

    def __repr__(self) -> str:
        return text.saved(self._transcript, True)

    def _repr_mimebundle_(self, **_: object) -> Bundle:
        transcript, is_live = self._transcript, can_show_widgets()
        page = static.request(transcript) + html.saved(transcript, with_steps=not is_live)
        twin: Json = {"text/html": page + static.HINT * is_live, "text/plain": repr(self)}
        return bundle(twin, Handler([transcript.folder], is_table=False) if is_live else None)


class RunTable:
    """Only the newest are read at first, so that a large store lists as quickly as a small one."""

    def __init__(self, runs: Sequence[RunFolder]) -> None:
        self._runs, self._newest = runs, list(map(cards.entry, runs[: static.MOST_RUNS]))

    def __repr__(self) -> str:
        return static.lines(self._newest, len(self._runs))

    def _repr_mimebundle_(self, **_: object) -> Bundle:
        if not self._runs:
            return bundle({"text/plain": repr(self)}, None)
        twin: Json = {"text/html": static.table(self._newest, len(self._runs)), "text/plain": repr(self)}
        return bundle(twin, Handler(self._runs, is_table=True) if can_show_widgets() else None)
