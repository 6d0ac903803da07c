"""The inspector and the table of runs. Each is a static view, and a widget too where a person can use one.

    front end --questions--> widget -> handler -> payloads -> timeline -> the journal

A question asks for one frame or one page, so no message grows with the run.
"""

import sys
from typing import Any

from jazz_nb.notebook import belonging, signposts
from jazz_nb.notebook.clicks import is_attended
from jazz_nb.output.displays import WIDGET
from jazz_nb.record.events import Json
from jazz_nb.store.folder import Store
from jazz_nb.views import cards, html, text
from jazz_nb.views.inspector.handler import InspectorHandler
from jazz_nb.views.transcript import Transcript

MOST_RUNS = 100  # in the static view of the table
Bundle = tuple[Json, Json]  # an output's data and metadata

_MARK = {"transient": WIDGET}


class Inspector:
    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript

    def __repr__(self) -> str:
        return text.saved(text.whole(self._transcript))

    def _repr_mimebundle_(self, **_: object) -> Bundle:
        folder = self._transcript.folder
        has_widget = _can_show_widgets()
        static = {"text/html": html.inspected(self._transcript, has_widget), "text/plain": repr(self)}
        data, metadata = _bundle(static, InspectorHandler(folder) if has_widget else None)
        return data, metadata | cards.OutputMetadata(jazz_nb_run=folder.id).to_json()


class RunTable:
    """The table of runs. Only the newest are read at first, so that a large store lists as quickly as a small one."""

    def __init__(self, store: Store) -> None:
        belonging.this_notebook()  # which takes up the runs that it had under another path
        runs = signposts.runs_of(store)
        self._store = store
        self._total = len(runs)
        self._newest = [cards.listed_run(folder) for folder in runs[:MOST_RUNS]]

    def __repr__(self) -> str:
        return text.run_table(self._newest, self._total)

    def _repr_mimebundle_(self, **_: object) -> Bundle:
        table = {"text/html": html.run_table(self._newest, self._total)} if self._total else {}
        static = table | {"text/plain": repr(self)}
        return _bundle(static, InspectorHandler(self._store) if _can_show_widgets() else None)


def _can_show_widgets() -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return is_attended(getattr(shell, "kernel", None))


def _bundle(static: Json, handler: InspectorHandler | None) -> Bundle:
    if handler is None:
        return static, {}
    from jazz_nb.views.inspector.widget import InspectorWidget  # only a kernel needs ipywidgets

    data, metadata = InspectorWidget(handler)._repr_mimebundle_() or ({}, {})
    return data | static, metadata | {"jazz_nb": _MARK}


def drop_widgets(notebook: Any) -> None:
    """Take the inspector's widgets out of a notebook. With one, an output reopens as "model not found"."""
    for cell in notebook.get("cells", ()):
        for output in cell.get("outputs", ()):
            if output.get("metadata", {}).get("jazz_nb") == _MARK:
                output["data"].pop(_MARK["transient"], None)
