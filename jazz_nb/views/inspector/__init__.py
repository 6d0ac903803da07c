"""The inspector and the table of runs. Each is a widget where a person can use one, over a static twin.

    front end --questions--> widget -> handler -> payloads, documents -> timeline -> the journal

A question asks for one frame or one page, so no message grows with the run.
"""

from jazz_nb.store.folder import Store
from jazz_nb.views import cards, html, text
from jazz_nb.views.inspector.handler import InspectorHandler
from jazz_nb.views.inspector.showing import Bundle, bundle, can_show_widgets
from jazz_nb.views.transcript import Transcript

MOST_RUNS = 100  # in the static twin of the table


class Inspector:
    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript

    def __repr__(self) -> str:
        return text.saved(self._transcript, with_steps=True)

    def _repr_mimebundle_(self, **_: object) -> Bundle:
        folder = self._transcript.folder
        has_widget = can_show_widgets()
        twin = {"text/html": html.inspected(self._transcript, has_widget), "text/plain": repr(self)}
        data, metadata = bundle(twin, InspectorHandler(folder) if has_widget else None)
        return data, metadata | cards.OutputMetadata(jazz_nb_run=folder.id).to_json()


class RunTable:
    """The table of runs. Only the newest are read at first, so that a large store lists as quickly as a small one."""

    def __init__(self, store: Store) -> None:
        runs = store.runs()
        self._store = store
        self._total = len(runs)
        self._newest = [cards.listed_run(folder) for folder in runs[:MOST_RUNS]]

    def __repr__(self) -> str:
        return text.run_table(self._newest, self._total)

    def _repr_mimebundle_(self, **_: object) -> Bundle:
        table = {"text/html": html.run_table(self._newest, self._total)} if self._total else {}
        twin = table | {"text/plain": repr(self)}
        return bundle(twin, InspectorHandler(self._store) if can_show_widgets() else None)
