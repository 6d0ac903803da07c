"""Whether an output gets a widget, and taking that out again when the notebook is saved."""

import sys
from typing import Any

from jazz_nb.core.events import Json
from jazz_nb.kernel.clicks import is_attended
from jazz_nb.runtime.output.displays import WIDGET
from jazz_nb.views.inspector.handler import InspectorHandler

Bundle = tuple[Json, Json]  # an output's data and metadata

_MARK = {"transient": WIDGET}


def can_show_widgets() -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return is_attended(getattr(shell, "kernel", None))


def bundle(twin: Json, handler: InspectorHandler | None) -> Bundle:
    if handler is None:
        return twin, {}
    from jazz_nb.views.inspector.widget import InspectorWidget  # only a kernel needs ipywidgets

    data, metadata = InspectorWidget(handler)._repr_mimebundle_() or ({}, {})
    return data | twin, metadata | {"jazz_nb": _MARK}


def drop_widgets(notebook: Any) -> None:
    """Take the inspector's widgets out of a notebook. With one, an output reopens as "model not found"."""
    for cell in notebook.get("cells", ()):
        for output in cell.get("outputs", ()):
            if output.get("metadata", {}).get("jazz_nb") == _MARK:
                output["data"].pop(_MARK["transient"], None)
